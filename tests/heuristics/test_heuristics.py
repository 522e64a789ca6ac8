import subprocess
import sys
from functools import cache
from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import satred
from satred.discernibility.coverage import Coverage
from satred.heuristics.deleter import Deleter
from satred.heuristics.heuristic_input import NotApplicableError
from satred.heuristics.registry import HEURISTICS
from satred.runtime.execution import ExecutionContext
from satred.runtime.status import Status
from tests.definitions import heuristics as published
from tests.definitions import tolerance
from tests.tables import draw_rows_and_decisions, make_hypergraph, make_table

COMPLETE = st.integers(0, 2)
SETS = st.frozensets(st.sampled_from("abc"), min_size=1)
TABLES = st.one_of(*(draw_rows_and_decisions(cells, 12) for cells in (COMPLETE, COMPLETE | st.none(), SETS)))


def select_attributes(name, source, criterion=None, **options):
    return set(map(int, satred.heuristic(name, source, criterion, **options).attributes))


def assert_matches_published_methods(
    source, criterion, attribute_count, granules, clauses, is_conflict, is_entropy_conflict
):
    def is_preserving(subset):
        return all(clause & subset for clause in clauses)

    expected = {
        "information-tree": published.build_information_tree(clauses)[1],
        "max-discernibility": published.find_greedy_cover(clauses),
        "johnson": published.run_johnson(clauses),
        "deletion": published.run_deletion(range(attribute_count), is_preserving),
        "quickreduct": published.run_quickreduct(attribute_count, granules, is_conflict),
        "entropy": published.run_entropy(attribute_count, granules, is_entropy_conflict),
    }
    assert {name: select_attributes(name, source, criterion) for name in expected} == expected


def assert_tolerance_heuristics(rows, decisions, criterion):
    attribute_count, object_count = len(rows[0]), len(rows)
    full_granules = tolerance.compute_granules(rows, range(attribute_count))
    is_required = {
        "indiscernibility": lambda x, y: y not in full_granules[x],
        "generalized-decision": lambda x, y: decisions[y] not in {decisions[z] for z in full_granules[x]},
        "decision-relative": lambda x, y: decisions[x] != decisions[y],
        "positive-region": lambda x, y: (
            {decisions[z] for z in full_granules[x]} == {decisions[x]} != {decisions[y]}
        ),
    }[criterion]
    clauses = [
        {a for a in range(attribute_count) if not tolerance.are_tolerant(rows[x][a], rows[y][a], "wildcard")}
        for x, y in combinations(range(object_count), 2)
        if is_required(x, y) or is_required(y, x)
    ]
    is_conflict = (
        is_required if criterion == "indiscernibility" else lambda x, y: decisions[x] != decisions[y]
    )
    is_partition = all(isinstance(cell, int) for row in rows for cell in row)
    assert_matches_published_methods(
        make_table(rows, decisions),
        criterion,
        attribute_count,
        lambda subset: tolerance.compute_granules(rows, subset),
        [clause for clause in clauses if clause],
        is_conflict,
        is_conflict if is_partition else lambda x, y: is_required(x, y) and y not in full_granules[x],
    )


@pytest.mark.parametrize(
    "criterion", ["indiscernibility", "generalized-decision", "positive-region", "decision-relative"]
)
@settings(max_examples=60)
@given(TABLES)
def test_tolerance_criteria_match_published_methods(criterion, table_data):
    assert_tolerance_heuristics(*table_data, criterion)


@settings(max_examples=60)
@given(draw_rows_and_decisions(COMPLETE | st.none(), 8))
def test_deletion_preserves_a_nonmonotone_criterion(table_data):
    rows, decisions = table_data
    attribute_count, source = len(rows[0]), make_table(rows, decisions)

    def compute_distributions(subset):
        return tolerance.PRESERVED["distribution"](tolerance.compute_granules(rows, subset), decisions)

    def is_preserving(subset):
        return compute_distributions(subset) == compute_distributions(range(attribute_count))

    assert select_attributes("deletion", source, "distribution") == published.run_deletion(
        range(attribute_count), is_preserving
    )
    assert is_preserving(select_attributes("genetic", source, "distribution"))


@pytest.mark.parametrize("missing", [0, 0.1])
def test_impurity_heuristics_across_several_tiles(missing):
    rng = np.random.default_rng(1)
    cells = rng.integers(4, size=(530, 3)).astype(object)
    decisions = (cells[:, 2] + (cells[:, 0] > 1)).tolist()
    cells[:, 1][rng.random(530) < missing] = None
    rows, source = cells.tolist(), make_table(cells.tolist(), decisions)
    granules = cache(lambda subset: tolerance.compute_granules(rows, subset))
    for name, run_published in {
        "quickreduct": published.run_quickreduct,
        "entropy": published.run_entropy,
    }.items():
        expected = run_published(
            3, lambda subset: granules(frozenset(subset)), lambda x, y: decisions[x] != decisions[y]
        )
        assert select_attributes(name, source) == expected == {0, 2}


@settings(max_examples=60)
@given(draw_rows_and_decisions(COMPLETE | st.none(), 10))
def test_dominance_matches_published_methods(table_data):
    rows, decisions = table_data
    attribute_count, objects = len(rows[0]), range(len(rows))

    def find_better_attributes(x, y):
        return {
            a for a, (p, q) in enumerate(zip(rows[x], rows[y], strict=True)) if None not in (p, q) and p > q
        }

    def compute_cones(subset):
        return [{y for y in objects if not find_better_attributes(x, y) & subset} for x in objects]

    def is_required(x, y):
        return all(decisions[z] > decisions[y] for z in objects if not find_better_attributes(x, z))

    clauses = [find_better_attributes(x, y) for x, y in permutations(objects, 2) if is_required(x, y)]
    assert_matches_published_methods(
        make_table(rows, decisions),
        "dominance-lower",
        attribute_count,
        compute_cones,
        clauses,
        is_required,
        is_required,
    )


def test_information_tree_matches_the_published_example():
    ordered = satred.example("ordered")
    problem = satred.reduce(ordered).build_problem(ExecutionContext())
    raw_clauses = (
        Coverage(problem, ExecutionContext()).build_raw_clauses(ExecutionContext()).clauses[:, 0].tolist()
    )
    paths, selected = published.build_information_tree(
        [[a for a in range(5) if clause >> a & 1] for clause in raw_clauses]
    )
    assert {"".join("abcde"[a] for a in path) for path in paths} == {"a", "bcde", "be", "cd"}
    assert selected == {0, 1, 2}
    assert satred.heuristic("information-tree", ordered).attributes == ("a", "b", "c")


def test_pair_count_of_speaking_matches_the_published_example():
    reduction = satred.reduce(satred.example("languages"))
    coverage = Coverage(reduction.build_problem(ExecutionContext()), ExecutionContext())
    assert (
        coverage.count_required(ExecutionContext())
        - coverage.count_unseparated(reduction.encode_subset("Speaking"), ExecutionContext())
        == 5
    )
    selection = satred.heuristic("max-discernibility", reduction)
    assert selection.preserves and "Speaking" in selection.attributes


def test_a_superset_is_not_pruned():
    edges = [[0, 1], [0, 2], [0, 3], [1, 4], [2, 5], [3, 6]]
    selection = satred.heuristic("johnson", make_hypergraph(7, edges))
    assert (selection.attributes, selection.preserves, selection.minimal) == (
        ("0", "1", "2", "3"),
        True,
        False,
    )
    assert "not a reduct" in str(selection)


def test_quickreduct_may_stop_before_the_criterion_is_preserved():
    selection = satred.heuristic("quickreduct", make_table([[0], [0], [1], [1]], [0, 1, 1, 2]))
    assert (selection.attributes, selection.preserves) == ((), False)


def test_deletion_generates_clauses_missing_from_the_sample(monkeypatch):
    monkeypatch.setattr("satred.discernibility.pairs.SAMPLE_CLAUSES", 4)
    rng = np.random.default_rng(2)
    rows, decisions = rng.integers(3, size=(30, 70)), rng.integers(2, size=30)
    clauses = [
        set(np.flatnonzero(rows[x] != rows[y]).tolist())
        for x, y in combinations(range(30), 2)
        if decisions[x] != decisions[y]
    ]
    problem = satred.reduce(make_table(rows.tolist(), decisions.tolist())).build_problem(ExecutionContext())
    deleter = Deleter(problem, ExecutionContext())
    assert not problem.sample_clauses(ExecutionContext()).complete
    for _ in range(10):
        order = rng.permutation(70)
        retained = published.run_deletion(
            order.tolist(), lambda subset: all(subset & clause for clause in clauses)
        )
        assert deleter.delete_attributes(order) == sum(1 << attribute for attribute in retained)


def test_genetic_is_deterministic_and_improves_on_random_orders():
    rng = np.random.default_rng(3)
    hypergraph = make_hypergraph(40, [rng.choice(40, 4, replace=False).tolist() for _ in range(120)])
    reduction = satred.reduce(hypergraph)
    selections = [satred.heuristic("genetic", reduction, seed=seed) for seed in (0, 0, 1, 2)]
    assert selections[0].attributes == selections[1].attributes
    assert len({selection.attributes for selection in selections}) > 1 and all(
        selection.minimal for selection in selections
    )
    deleter = Deleter(reduction.build_problem(ExecutionContext()), ExecutionContext())
    random_search_sizes = [
        min(deleter.delete_attributes(rng.permutation(40)).bit_count() for _ in range(40)) for _ in selections
    ]
    assert sum(selection.size for selection in selections) < sum(random_search_sizes)


@pytest.mark.parametrize("example", satred.example_names())
def test_every_heuristic_runs_or_raises_not_applicable(example):
    reduction = satred.reduce(satred.example(example))
    reducts, monotone = set(reduction.reducts()), reduction.build_problem(ExecutionContext()).monotone
    for name in HEURISTICS:
        try:
            selection = satred.heuristic(name, reduction)
        except NotApplicableError:
            assert name not in ("deletion", "genetic")
            continue
        assert selection.minimal == (selection.attributes in reducts)
        assert selection.preserves or name in ("quickreduct", "entropy")
        if monotone and name in ("deletion", "genetic", "information-tree"):
            assert selection.minimal


def test_hypergraph_edge_cases():
    with pytest.raises(NotApplicableError, match="entropy needs pairs of objects"):
        satred.heuristic("entropy", make_hypergraph(2, [[0, 1]]))
    for name in HEURISTICS:
        with pytest.raises(satred.NoReductError):
            satred.heuristic(name, make_hypergraph(2, [[0, 1], []]))
    for name in ("johnson", "deletion", "genetic"):
        assert (
            select_attributes(name, make_hypergraph(2, []))
            == select_attributes(name, make_hypergraph(0, []))
            == set()
        )


def test_command_output_and_exit_status(cli):
    command_result = cli("heuristic", "information-tree", "--example", "ordered", "--json")
    assert command_result.status == 0
    assert command_result.json["reducts"] == [["a", "b", "c"]] and command_result.json["minimal"]
    assert cli("heuristic", "deletion", "--example", "ordered").out == "a,d,e\n"
    assert "did you mean 'johnson'" in cli("heuristic", "jonson", "--example", "ordered").err
    assert cli("heuristic", "genetic", "--example", "ordered", "--seed", "-1").status == 2


def test_timed_out_selection_is_marked_partial():
    selection = satred.heuristic("genetic", satred.example("ordered"), time_limit=0)
    assert not selection.complete and selection.preserves is None and "PARTIAL" in str(selection)
    assert selection.status is selection.heuristic_status is Status.TIMED_OUT


def test_constraints_are_rejected():
    with pytest.raises(satred.InputError, match="takes none of"):
        satred.heuristic("entropy", satred.example("ordered"), forbid="b")


def test_registry_imports_no_heuristic():
    script = "import sys, satred.heuristics.registry; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
