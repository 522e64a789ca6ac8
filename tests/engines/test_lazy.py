"""Enumeration and relevance with lazy clauses, against the clauses built first and against brute force."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import satred
from satred.bitsets import bits
from satred.criteria.registry import CRITERIA
from satred.discernibility.pairs import PairProblem
from satred.discernibility.separators import separate_unequal
from satred.engines.common import thresholds
from satred.engines.enumeration import Enumeration
from satred.heuristics import johnson
from satred.runtime import scheduler
from satred.runtime.execution import ExecutionContext
from tests import answers
from tests.definitions import tolerance
from tests.definitions.reducts import find_reducts
from tests.discernibility.test_pairs import KINDS, compute_minimal_clauses, make_random_table
from tests.tables import make_table, to_index_sets

SETS = [frozenset(members) for members in ("a", "b", "c", "ab", "bc")]
CELLS = {"complete": [0, 1, 2], "missing": [0, 1, 2, 0, 1, 2, None], "sets": SETS, "binary": [0, 1]}
PAIR_CRITERIA = [name for name, criterion in CRITERIA.items() if criterion.always_has_pairs]


def force_lazy_clauses(monkeypatch, leaf_size=2, build_factor=0):
    """Make small tables take the paths of large ones. With a `build_factor`, the clauses arrive midway."""
    for name, value in {
        "MAX_LISTING_ABSORPTION_STEPS": 0,
        "MAX_ABSORPTION_STEPS": 0,
        "BUILD_STEPS_PER_QUERY_STEP": build_factor,
        "BUILD_STEPS_PER_SEARCH_STEP": 0,
        "MAX_LEAF_UNHIT_WORDS": 2 * leaf_size,
        "MIN_LEAF_CLAUSES": leaf_size,
        "LEAF_CRITICAL_FACTOR": 2,
        "CRITICAL_SAMPLE_CLAUSES": 1,
        "POOL_CLAUSES_PER_NODE": 1,
        "STEPS_PER_TASK": 2000,
    }.items():
        monkeypatch.setattr(thresholds, name, value)


def generate_table(rng, kind, row_count=16, attribute_count=8):
    rows = [rng.choices(CELLS[kind], k=attribute_count) for _ in range(row_count)]
    # Duplicates make the table inconsistent.
    rows += rows[:2]
    return make_table(rows, rng.choices(range(3), k=len(rows)))


def assert_lazy_answers(make_reduction, expected, is_lazy_throughout=True):
    min_size = min(map(len, expected))
    reduction = make_reduction()
    for max_size in (None, max(0, min_size - 1), min_size, min_size + 1):
        answers.assert_lists(reduction, expected, ["sat", "search"], max_size)
        reduction = reduction if is_lazy_throughout else make_reduction()
    answers.assert_relevance(reduction, expected)
    assert reduction.relevance().clauses is None or not is_lazy_throughout


@pytest.mark.parametrize("seed", range(12))
def test_lazy_reducts_match_brute_force(seed, monkeypatch):
    rng = random.Random(seed)
    rows = [rng.choices(CELLS["missing" if seed % 2 else "complete"], k=8) for _ in range(6 + seed)]
    # A constant, a duplicate and a nearly unique column.
    rows = [[*row[:6], 0, row[0], max(2, index)] for index, row in enumerate(rows)]
    expected = find_reducts(9, lambda subset: tolerance.compute_granules(rows, subset))
    force_lazy_clauses(monkeypatch, leaf_size=1 + seed, build_factor=0 if seed % 3 else 0.005)
    monkeypatch.setattr(scheduler, "SERIAL_SECONDS", 0 if seed % 4 == 0 else 1)
    assert_lazy_answers(
        lambda: satred.reduce(make_table(rows), "indiscernibility", jobs=2), expected, seed % 3
    )


@pytest.mark.parametrize("seed", range(8))
def test_size_bound_holds_with_a_pool_that_cannot_grow(seed, monkeypatch):
    rows = np.random.default_rng(seed).integers(0, 2 + seed % 2, (24, 5)).tolist()
    rows = [[*row, row[0]] for row in rows]
    expected = find_reducts(6, lambda subset: tolerance.compute_granules(rows, subset))
    force_lazy_clauses(monkeypatch, leaf_size=1)
    monkeypatch.setattr(thresholds, "MAX_POOL_WORDS", 0)
    answers.assert_lists(
        satred.reduce(make_table(rows), "indiscernibility"), expected, ["search"], max_size=5
    )


@pytest.mark.parametrize("criterion", PAIR_CRITERIA)
def test_lazy_and_eager_reducts_agree_under_every_pair_criterion(criterion, monkeypatch):
    options = {"beta": 0.6} if "beta" in CRITERIA[criterion].parameter_names else {}
    relation, rng = CRITERIA[criterion].relation, random.Random(criterion)
    kinds = {"tolerance": ["complete", "missing", "sets"], "dominance": ["complete"], "context": ["binary"]}
    for kind in ["complete"] if options else kinds[relation]:
        table = generate_table(rng, kind, row_count=6 if relation == "context" else 12)
        expected = to_index_sets(satred.reduce(table, criterion, **options).reducts())
        with monkeypatch.context() as patch:
            force_lazy_clauses(patch, leaf_size=rng.choice([2, 8]))
            assert_lazy_answers(
                lambda table=table: satred.reduce(table, criterion, jobs=1, **options), expected
            )


@pytest.mark.parametrize("value_count", [4, 6])
@pytest.mark.parametrize(
    "options",
    [
        {"require": "1"},
        {"forbid": ["0", "5"]},
        {"require": ["2", "3"], "forbid": "7"},
        {"radius": 1},
        {"bins": "width:3"},
    ],
    ids=str,
)
def test_lazy_and_eager_reducts_agree_under_every_option(options, value_count, monkeypatch):
    rng = random.Random(value_count)
    rows = [rng.choices([*range(value_count), None][: 6 + value_count // 6], k=9) for _ in range(14)]
    rows = [
        [cell if cell is not None or column < 3 else 0 for column, cell in enumerate(row)] for row in rows
    ]
    table = make_table(rows, rng.choices(range(3), k=len(rows)))
    expected = to_index_sets(satred.reduce(table, "generalized-decision", **options).reducts())
    assert len(expected) > 1
    force_lazy_clauses(monkeypatch, leaf_size=value_count - 2)
    assert_lazy_answers(lambda: satred.reduce(table, "generalized-decision", jobs=1, **options), expected)


def test_lazy_and_eager_answers_agree_beyond_one_word(monkeypatch):
    table = make_table(np.random.default_rng(0).integers(0, 11, (12, 70)).tolist(), [0, 1] + [2] * 10)
    expected = to_index_sets(satred.reduce(table).reducts())
    expected_keys = set(satred.Relation(table).keys())
    expected_records = satred.profile(satred.reduce(table)).build_records()
    force_lazy_clauses(monkeypatch, leaf_size=20)
    with ThreadPoolExecutor(2) as executor:
        assert_lazy_answers(lambda: satred.reduce(table, executor=executor), expected)
    keys = satred.Relation(table).keys()
    assert sorted(keys) == sorted(expected_keys) and keys.metadata.clauses is None
    assert satred.profile(satred.reduce(table)).build_records() == expected_records


@pytest.mark.parametrize("kinds", KINDS, ids="+".join)
def test_lazy_clause_queries_match_the_pairs(kinds):
    attributes, matrices, decisions = make_random_table(4, kinds, 560, 7, 6)
    selected = decisions[:, None] != decisions
    clauses = set(np.unique(sum(matrix[selected] << a for a, matrix in enumerate(matrices))).tolist()) - {0}
    problem = PairProblem(attributes, [separate_unequal(decisions)], 560)
    lazy_clauses = problem.open_lazy_clauses(0, ExecutionContext(jobs=2))
    for subset in (0b1, 0b110, 0b1011010, 0b1111110, 0b1111111):
        expected = {clause for clause in clauses if not clause & subset}
        assert set(bits.to_subsets(lazy_clauses.list_unhit_clauses(subset, 400_000))) == expected
        assert bool(len(lazy_clauses.list_unhit_clauses(subset, 0))) == bool(expected)
    for attribute in (0, 1, 2):
        batches = lazy_clauses.iterate_clauses_with(attribute, bits.make_empty_matrix(7))
        actual = set(bits.to_subsets(np.concatenate([*batches])))
        assert actual == {clause for clause in clauses if clause >> attribute & 1}
    assert problem.get_clause_count() is None and lazy_clauses.resume_building(1 << 60, 0)
    assert problem.get_clause_count() == len(compute_minimal_clauses(matrices, selected))


@pytest.mark.parametrize("kind", ["complete", "missing"])
def test_johnson_selects_by_pairs_only_while_they_are_too_many(kind, monkeypatch):
    table = generate_table(random.Random(3), kind, row_count=40, attribute_count=18)

    def run_heuristic(name):
        return satred.heuristic(name, table, "generalized-decision")

    eager, by_pairs = run_heuristic("johnson"), run_heuristic("max-discernibility")
    assert eager.clauses > 1 and eager.attributes != by_pairs.attributes
    monkeypatch.setattr(johnson, "MAX_ABSORPTION_STEPS", 0)
    assert run_heuristic("johnson").attributes == eager.attributes
    monkeypatch.setattr(johnson, "MAX_UNHIT_CLAUSES", 0)
    assert run_heuristic("johnson").attributes == by_pairs.attributes
    monkeypatch.setattr(johnson, "MAX_UNHIT_CLAUSES", 50)
    selection = run_heuristic("johnson")
    assert selection.preserves and selection.clauses is None


def test_lazy_count_restarts_when_all_clauses_are_built(monkeypatch):
    table = generate_table(random.Random(5), "complete", row_count=20, attribute_count=12)
    expected = satred.profile(satred.reduce(table))
    force_lazy_clauses(monkeypatch, build_factor=1e-4)
    discarded_counts, clear_counts = [], Enumeration._clear_counts

    def record_restart(enumeration):
        discarded_counts.append(enumeration.partial_count)
        clear_counts(enumeration)

    monkeypatch.setattr(Enumeration, "_clear_counts", record_restart)
    actual = satred.profile(satred.reduce(table))
    assert actual.build_records() == expected.build_records() and actual.clauses == expected.clauses
    assert len(discarded_counts) == 1 and discarded_counts[0] > 0


def test_dense_table_is_listed_without_all_its_clauses():
    cells = np.random.default_rng(1).integers(0, 3, (1500, 61))
    reduction = satred.reduce(make_table(cells[:, :-1].tolist(), cells[:, -1].tolist()))
    listing = reduction.reducts(limit=2000)
    reducts = list(listing)
    assert len(set(reducts)) == 2000 and listing.metadata.clauses is None and not listing.complete
    assert all(reduction.check(reduct).minimal for reduct in reducts[::400])
    assert len(reduction.relevance().useful) == 60
