"""Users' criteria, against brute force and through every command."""

import random
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import satred
from satred import Criterion, CriterionError
from tests import answers
from tests.criteria.assertions import assert_matches_definition
from tests.definitions.reducts import find_minimal_sets, find_minimal_transversals, list_subsets
from tests.definitions.tolerance import PRESERVED
from tests.tables import generate_edges, make_table, to_index_sets


def reduce_with_predicate(attribute_count, accepts, monotone=True, **options):
    """Return the reduction, and a counter of the predicate's calls by set."""
    calls = Counter()

    def preserves(table, attributes):
        calls[attributes] += 1
        return accepts(frozenset(map(int, attributes)))

    table = make_table([[0] * attribute_count] * 2, [0, 1])
    return satred.reduce(
        table, Criterion.from_predicate("own", preserves, monotone=monotone), **options
    ), calls


@pytest.mark.parametrize("seed", range(6))
def test_monotone_predicate_matches_brute_force(seed):
    edges = generate_edges(seed, 6, seed + seed % 2, 1 + seed % 3)

    def accepts(subset):
        return all(subset & set(edge) for edge in edges)

    expected = find_minimal_transversals(6, edges)
    for engine in ("sat", "ilp", "search", "auto"):
        reduction, _ = reduce_with_predicate(6, accepts)
        answers.assert_minima(reduction, expected, [engine], [3, 0, 1, 2, 2, 1] if seed % 2 else None)
    answers.assert_relevance(reduce_with_predicate(6, accepts)[0], expected)
    for engine in ("sat", "search"):
        answers.assert_lists(reduce_with_predicate(6, accepts)[0], expected, [engine], max_size=2)
        reduction, calls = reduce_with_predicate(6, accepts)
        answers.assert_lists(reduction, expected, [engine])
    function = satred.discernibility_function(reduce_with_predicate(6, accepts)[0])
    assert to_index_sets(function.clauses) == find_minimal_transversals(6, expected)
    answers.assert_checks(reduction, expected, accepts)
    assert set(calls.values()) == {1}


@pytest.mark.parametrize("seed", range(6))
def test_non_monotone_predicate_matches_brute_force(seed):
    accepted = set(random.Random(seed).sample(list_subsets(4)[1:], 1 + seed))
    expected = find_minimal_sets(4, accepted.__contains__)
    reduction, calls = reduce_with_predicate(4, accepted.__contains__, monotone=False)
    answers.assert_minima(reduction, expected, ("sat", "ilp", "auto"), [2, 0, 1, 1] if seed % 2 else None)
    answers.assert_lists(reduction, expected, ("sat", "auto"))
    answers.assert_relevance(reduction, expected)
    answers.assert_checks(reduction, expected, accepted.__contains__)
    assert set(calls.values()) == {1}


def test_predicate_that_no_set_satisfies():
    reduction, _ = reduce_with_predicate(3, lambda subset: False, monotone=False)
    assert reduction.count() == 0
    with pytest.raises(satred.NoReductError, match="no set preserves own"):
        reduction.minimum()
    with pytest.raises(CriterionError, match="false for the full attribute set"):
        reduce_with_predicate(3, lambda subset: False)[0].minimum()
    with pytest.raises(satred.NoReductError, match="constraints"):
        reduce_with_predicate(3, lambda subset: subset == {0}, monotone=False, require="1")[0].minimum()


def test_predicate_with_constraints():
    reduction, _ = reduce_with_predicate(5, lambda subset: len(subset) >= 2, require="0", forbid="1")
    assert to_index_sets(reduction.reducts()) == {frozenset({0, other}) for other in (2, 3, 4)}


def test_predicate_is_called_far_less_than_once_per_attribute_and_clause():
    edges = [{3, 70}, {150}, {20, 99, 180}]
    reduction, calls = reduce_with_predicate(200, lambda subset: all(subset & edge for edge in edges))
    assert reduction.count() == 6 and calls.total() < 200


@pytest.mark.parametrize(
    ("run_query", "necessary_call_count"),
    [
        (lambda reduction: reduction.core == (), 31),
        (lambda reduction: not reduction.check(["0", "1"]), 2),
        (lambda reduction: reduction.check(map(str, range(15))), 17),
        (lambda reduction: satred.heuristic("deletion", reduction).minimal, 46),
    ],
    ids=["core", "failing-set", "reduct", "deletion"],
)
def test_yes_no_queries_grow_no_failing_set(run_query, necessary_call_count):
    reduction, calls = reduce_with_predicate(30, lambda subset: len(subset) >= 15)
    assert run_query(reduction)
    max_spot_check_count = 12 + calls.total() // 20
    assert calls.total() <= necessary_call_count + max_spot_check_count


def test_an_exception_cites_the_line_of_the_predicate():
    reduction, _ = reduce_with_predicate(2, lambda subset: np.column_stack([]))
    with pytest.raises(CriterionError, match=r"test_custom\.py, line"):
        reduction.minimum()


def test_a_relation_refuses_numbers_that_float64_merges():
    criterion = Criterion.from_relation("unequal", lambda column, x, y: x != y)
    with pytest.raises(CriterionError, match="as one float64"):
        satred.reduce(make_table([[2**60], [2**60 + 1]], [0, 1]), criterion).minimum()


@pytest.mark.parametrize(
    "accepts",
    [
        lambda subset: len(subset) % 2 == 0,
        lambda subset: len(subset) in (2, 6),
        lambda subset: 0 in subset and (1 in subset) == (2 in subset),
    ],
)
@pytest.mark.parametrize("engine", ["sat", "ilp", "search"])
def test_violation_of_monotonicity_fails_every_later_query(accepts, engine):
    reduction, _ = reduce_with_predicate(6, accepts, engine=engine)
    for query in (reduction.minimum, reduction.minimum, reduction.relevance):
        with pytest.raises(
            CriterionError, match=r"not monotone: it is true for .* but false for the superset"
        ):
            query()


@pytest.mark.parametrize("error", [ZeroDivisionError, StopIteration, satred.TimeLimitError, SystemExit])
@pytest.mark.parametrize("monotone", [True, False])
def test_exception_of_predicate_is_reported(error, monotone):
    def accepts(subset):
        if len(subset) < 3:
            raise error("too few")
        return True

    reduction, _ = reduce_with_predicate(4, accepts, monotone)
    for query in (reduction.minimum, reduction.count):
        with pytest.raises(
            CriterionError, match=f"raised {error.__name__}: too few .test_custom.py"
        ) as caught:
            query()
        assert isinstance(caught.value.__cause__, error)


@pytest.mark.parametrize("result", [None, 0.5, np.array([True])])
def test_predicate_must_return_a_boolean(result):
    with pytest.raises(CriterionError, match="must return True or False"):
        reduce_with_predicate(2, lambda subset: result)[0].minimum()


def test_predicate_and_plugin_get_the_values_of_the_rows_with_a_decision():
    table = satred.read([[1.5, "a", "p"], [9, "b", None], [None, None, "q"]])
    tables = []
    satred.reduce(table, Criterion.from_predicate("own", lambda table, _: not tables.append(table))).minimum()
    assert tables[0].decision == ("a3",) and tables[0].row_names == ["1", "3"]
    for owner in (tables[0], satred.Task(satred.reduce(table, bins="width:2"))):
        np.testing.assert_array_equal(owner.get_values("a1"), [1.5, np.nan])
        assert [owner.get_values(name).tolist() for name in ("a2", "a3")] == [["a", None], ["p", "q"]]


RELATIONS = {
    "partition": lambda x, y: x % 2 != y % 2,
    "ranges": lambda x, y: abs(x - y) > 1,
    "asymmetric ranges": lambda x, y: x > y + 1,
    "sets": lambda x, y: abs(x - y) % 3 == 1,
    "asymmetric sets": lambda x, y: (x - y) % 5 >= 3,
}


@pytest.mark.parametrize("relation", RELATIONS)
@pytest.mark.parametrize(
    "base", ["indiscernibility", "generalized-decision", "positive-region", "decision-relative"]
)
@pytest.mark.parametrize("missing", ["wildcard", "value"])
def test_relation_matches_definition(relation, base, missing):
    generator, separates = random.Random(relation + base + missing), RELATIONS[relation]
    rows = [[generator.choice([0, 1, 2, 3, 4, 5, None]) for _ in range(4)] for _ in range(10)]
    decisions = [generator.randrange(3) for _ in rows]

    def is_separated(a, b):
        return missing == "value" and a is not b if None in (a, b) else separates(a, b)

    def compute_granules(subset):
        return [
            {y for y, other in enumerate(rows) if not any(is_separated(row[a], other[a]) for a in subset)}
            for row in rows
        ]

    criterion = Criterion.from_relation("own", lambda column, x, y: separates(x, y), base=base)
    table = make_table(rows, decisions, missing=missing)
    reduction = satred.reduce(table, criterion)
    assert_matches_definition(reduction, lambda subset: PRESERVED[base](compute_granules(subset), decisions))
    for (x, y), entry in satred.matrix(reduction).entries.items():
        assert entry == tuple(str(a) for a in range(4) if is_separated(rows[x][a], rows[y][a]))
    granules = satred.granules(table, relation=criterion)
    assert [{int(y) - 1 for y in granules[x + 1]} for x in range(10)] == compute_granules(range(4))


@pytest.mark.parametrize("permutation", [[0, 1, 2, 3, 4, 5], [3, 0, 5, 1, 4, 2]], ids=["ranges", "sets"])
def test_relation_gets_every_feature_of_a_pair_criterion(permutation, tmp_path):
    rng = np.random.default_rng(0)
    rows, decisions = rng.integers(6, size=(25, 5)), rng.integers(3, size=25).tolist()
    inverse = np.argsort(permutation)
    criterion = Criterion.from_relation(
        "own", lambda column, x, y: abs(inverse[x.astype(int)] - inverse[y.astype(int)]) > 1
    )

    def compute_results(table, **options):
        reduction = satred.reduce(table, **options)
        satred.encode(reduction, tmp_path / "problem.dat")
        return (
            (tmp_path / "problem.dat").read_text(),
            sorted(satred.reduce(table, tolerate=0.05, **options).reducts()),
            sorted(satred.reduce(table, object=3, **options).reducts()),
            [point.unseparated for point in reduction.coverage().points],
            sorted((rule.row, rule.support, rule.matching) for rule in satred.decision_rules(reduction)),
            satred.matrix(reduction).entries,
            [
                satred.heuristic(name, reduction).attributes
                for name in ("johnson", "max-discernibility", "quickreduct", "entropy", "genetic")
            ],
        )

    actual = compute_results(make_table(np.array(permutation)[rows].tolist(), decisions), criterion=criterion)
    assert actual == compute_results(make_table(rows.tolist(), decisions), radius=1)


@pytest.mark.parametrize(
    ("separates", "message"),
    [
        (lambda column, x, y: x >= y, "separates '0' from itself"),
        (lambda column, x, y: x - y, "must return a Boolean array"),
        (lambda column, x, y: True, "must return a Boolean array"),
        (lambda column, x, y: x > y or y > x, "column '0': .* raised ValueError"),
    ],
)
def test_invalid_relation_is_reported(separates, message):
    with pytest.raises(CriterionError, match=message):
        satred.reduce(make_table([[0], [1]], [0, 1]), Criterion.from_relation("own", separates)).minimum()


def test_invalid_definitions_are_rejected():
    table = satred.example("cars-rated")
    for call, message in [
        (lambda: Criterion.from_predicate(len, "own"), "`name`"),
        (lambda: Criterion.from_relation("own", 3), "`separates` must be a function"),
        (lambda: Criterion.from_relation("own", len, base="lattice"), "`base` takes one of"),
        (lambda: satred.reduce(table, Criterion.from_predicate("positive-region", len)), "built-in"),
        (lambda: satred.reduce(table, Criterion.from_relation("own", len), radius=1), "`radius`"),
        (lambda: satred.reduce(table, "os:getcwd"), "pass it instead of its name"),
    ]:
        with pytest.raises(satred.InputError, match=message):
            call()


@pytest.fixture
def user_module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    path = Path("own_criteria.py")
    path.write_text(
        "import satred\n"
        "unequal = satred.Criterion.from_relation('unequal', lambda column, x, y: x != y)\n"
        "pair = satred.Criterion.from_predicate('pair', lambda table, names: len(names) >= 2)\n"
        "broken = satred.Criterion.from_predicate('broken', lambda table, names: 1 / len(names) > 0)\n"
    )
    yield path
    sys.modules.pop(path.stem, None)


@pytest.mark.parametrize(
    "command",
    [
        "all",
        "count",
        "core",
        "coverage",
        "check Size Max-Speed",
        "heuristic johnson",
        "matrix",
        "approximate",
    ],
)
def test_commands_take_a_relation(command, user_module, cli):
    arguments = [*command.split(), "--example", "cars-rated"]
    actual = cli(*arguments, "--criterion", "own_criteria:unequal")
    assert actual.status == 0
    assert sorted(actual.out.splitlines()) == sorted(cli(*arguments).out.splitlines())


def test_commands_take_a_predicate(user_module, cli):
    def run_command(command, name="pair"):
        return cli(*command.split(), "--example", "cars-rated", "--criterion", f"{user_module}:{name}")

    assert run_command("count --json").json["count"] == 6
    assert run_command("minimum --json").json["size"] == 2
    assert run_command("encode -o pair.cnf --json").json["clauses"] == 4
    assert "pair needs one of" in run_command("check Size").out
    assert run_command("heuristic deletion").out == "Size,Max-Speed\n"
    assert "if Max-Speed ~ " in run_command("rules", "unequal").out
    for command in ("rules", "matrix", "coverage", "approximate", "all --certificate x", "all --tolerate 1%"):
        assert run_command(command).status == 2
    for name, message in [
        ("broken", "ZeroDivisionError"),
        ("satred", "is module"),
        ("other", "has no other"),
    ]:
        result = run_command("minimum", name)
        assert (result.status, result.out) == (2, "") and message in result.err


def test_certificate_imports_no_criterion(user_module, cli):
    assert cli("all", "--example", "cars-rated", "--certificate", "all.cert").status == 0
    path = Path("all.cert")
    path.write_text(path.read_text().replace("generalized-decision", "own_criteria:unequal"))
    result = cli("verify", "all.cert", "--example", "cars-rated")
    assert result.status == 2 and "do not support" in result.err and user_module.stem not in sys.modules
