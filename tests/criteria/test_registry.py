import random
from dataclasses import replace

import pytest

import satred
from satred.criteria.registry import resolve_criterion
from satred.discernibility.pairs import PairProblem
from satred.runtime.execution import ExecutionContext
from tests.tables import make_table


def get_required_parameters(criterion):
    return {"beta": 0.7} if "beta" in criterion.parameter_names else {}


def test_criteria_command_lists_one_criterion_per_line(cli):
    assert [line.split()[0] for line in cli("criteria").out.splitlines()] == list(satred.CRITERIA)
    rows_by_name = {row["name"]: row for row in cli("criteria", "--json").json["criteria"]}
    assert rows_by_name["weak-distribution-matrix"]["stands_for"] == "weak-distribution"
    assert rows_by_name["lattice"]["family"] == "formal contexts" and not rows_by_name["lattice"]["decision"]


@pytest.mark.parametrize(
    "criterion", [name for name, entry in satred.CRITERIA.items() if entry.needs_decision]
)
@pytest.mark.parametrize("decisions", [[[None, None]], [[None, 1], [0, None]]])
def test_empty_set_is_the_reduct_when_all_decisions_are_missing(criterion, decisions):
    table, parameters = (
        make_table([[0, 1], [1, 0]], *decisions),
        get_required_parameters(satred.CRITERIA[criterion]),
    )
    assert list(satred.reduce(table, criterion, **parameters).reducts()) == [()]


@pytest.mark.parametrize("criterion", satred.CRITERIA.values(), ids=satred.CRITERIA)
def test_declared_capabilities_match_the_compiled_problems(criterion):
    rng = random.Random(criterion.name)
    cells = [0, 1] if criterion.relation == "context" else [0, 1, 2, None]
    tables = [
        make_table([rng.choices(cells, k=4) for _ in range(9)], *(rng.choices([0, 1], k=9) for _ in range(2)))
        for _ in range(10)
    ]
    tables.append(make_table([[0, 1], [0, 1]], [0, 1]))
    parameters = get_required_parameters(criterion)
    if criterion.parameter_names and not criterion.rule_conclusion:
        tables = [make_table([rng.choices([0, 1], k=4) for _ in range(9)], rng.choices([0, 1], k=9))]
        parameters = {criterion.parameter_names[-1]: 0.7}
    problems = [
        satred.reduce(table, criterion, **parameters).build_problem(ExecutionContext()) for table in tables
    ]
    assert criterion.always_monotone == all(problem.monotone for problem in problems)
    assert criterion.always_has_pairs == all(isinstance(problem, PairProblem) for problem in problems)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("ordered", {}, "dominance-lower"),
        ("ordered", {"no_decision": True}, "dominance"),
        ("cars", {"decision": "Size"}, "generalized-decision"),
        ("languages", {"no_decision": True}, "indiscernibility"),
        ("decision-context", {"no_decision": True}, "lattice"),
        ("three-way", {"decision": "e"}, "oe-lattice"),
    ],
)
def test_declared_criterion_is_fitted_to_the_decision(name, options, expected):
    assert resolve_criterion(satred.example(name, **options)).name == expected


def test_reduce_accepts_an_unregistered_criterion_object():
    criterion = replace(satred.CRITERIA["positive-region"], name="certain-rows")
    assert isinstance(criterion, satred.Criterion)
    reduction = satred.reduce(satred.example("cars-rated"), criterion)
    assert reduction.criterion_definition is criterion
    minimum = reduction.minimum()
    assert (minimum.criterion, minimum.reduct) == ("certain-rows", ("Max-Speed",))
    local_reduction = satred.reduce(satred.example("cars-rated"), criterion, object="x2")
    assert sorted(local_reduction.reducts()) == [("Max-Speed",), ("Price",)]
