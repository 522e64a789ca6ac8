"""The measure-based criteria against their definitions, with every engine."""

import random
from dataclasses import replace

import pytest

import satred
from tests.answers import assert_checks, assert_lists, assert_minima, assert_relevance
from tests.definitions.measures import DEFINITIONS
from tests.definitions.reducts import find_minimal_sets
from tests.tables import make_table, to_index_sets

pytestmark = pytest.mark.filterwarnings("ignore::satred.TrivialReductWarning")

EPSILONS = ["0.1", "0.125", "0.25", "0.5"]
NORMALIZATIONS = ["range", "std", "none"]
DELTAS = ["0.2", "0.25", "0.3", "0.5", "0.5", "1", "1.5"]
# A criterion, and the values from which each parameter is drawn.
CASES = [
    *(
        (
            "positive-region",
            {"metric": [metric], "epsilon": epsilons, "delta": DELTAS, "normalize": NORMALIZATIONS},
        )
        for metric in ("euclidean", "manhattan", "chebyshev")
        for epsilons in (["0"], EPSILONS)
    ),
    ("positive-region", {"epsilon": EPSILONS}),
    ("positive-region", {"delta": ["0"], "epsilon": ["0", "0.25"]}),
    *(
        ("fuzzy-positive-region", {"t_norm": [t_norm], "epsilon": epsilons, "normalize": NORMALIZATIONS})
        for t_norm in ("lukasiewicz", "minimum", "product")
        for epsilons in (["0"], EPSILONS)
    ),
    *((name, {"epsilon": ["0", *EPSILONS]}) for name in ("entropy", "gini", "majority")),
    *((name, {"beta": ["0.6", "0.75", "0.8", "1"]}) for name in ("beta-lower", "beta-dependency")),
    ("dominance-consistency", {"consistency_threshold": ["0", "0.1", "0.25", "0.5"]}),
]
CASE_IDS = ["-".join([name, *(values[0] for values in choices.values())]) for name, choices in CASES]
SEED_COUNT = 10
COARSE_DOMAINS = [[0, 1], [0, 1, 2], ["a", "b"], ["a", "b", None], [7]]
# Tenths give ties that floating point misjudges, and the last two domains give near ties.
FINE_DOMAINS = [
    *COARSE_DOMAINS,
    [0, 1, 2, 3, 4],
    [0.1, 0.2, 0.3, 0.4, 0.6, 1.1],
    [0.1, 0.2, 0.3, 0.4, 0.6, 1.1, None],
    [index / 100 for index in range(101)],
    [0, 0.1 + 0.2, 0.3, 0.5, 0.5 + 2**-53, 1],
    [10**18 + offset for offset in (0, 1, 2, 4)],
]


def build_table(rows, decisions, missing="wildcard"):
    table = make_table(rows, decisions, missing=missing)
    columns = (
        replace(column, kind="nominal", preference="none") if {*column.values} & {"a", "b"} else column
        for column in table.columns
    )
    return replace(table, columns=tuple(columns))


def draw_case(rng, criterion, choices, attribute_count, max_row_count):
    """A table, the parameters, and the predicate of the definition."""
    parameters = {name: rng.choice(values) for name, values in choices.items()}
    uses_classes = not ("positive" in criterion or "dominance" in criterion)
    domains = rng.choices(FINE_DOMAINS if "normalize" in choices else COARSE_DOMAINS, k=attribute_count)
    rows = [
        [*map(rng.choice, domains)] for _ in range(rng.randint(2, max_row_count * (2 if uses_classes else 1)))
    ]
    decisions = rng.choices(range(rng.choice([2, 3])), k=len(rows))
    missing = "value" if uses_classes else rng.choice(["value", "wildcard"])
    preserves = DEFINITIONS[criterion](rows, decisions, missing, **parameters)
    return build_table(rows, decisions, missing), parameters, preserves


@pytest.mark.parametrize(("criterion", "choices"), CASES, ids=CASE_IDS)
def test_every_engine_agrees_with_the_definition(criterion, choices):
    for seed in range(SEED_COUNT):
        rng = random.Random(f"{criterion} {choices} {seed}")
        table, parameters, preserves = draw_case(rng, criterion, choices, 5, 9)
        reduction, expected = (
            satred.reduce(table, criterion, jobs=1, **parameters),
            find_minimal_sets(5, preserves),
        )
        assert_lists(reduction, expected, ("sat", "search"))
        assert_minima(reduction, expected, ("sat", "ilp", "search") if seed < 3 else ("auto",))
        assert_relevance(reduction, expected)
        if seed < 2:
            assert_checks(reduction, expected, preserves)


@pytest.mark.parametrize(("criterion", "choices"), CASES, ids=CASE_IDS)
def test_costs_and_constraints_agree_with_the_definition(criterion, choices):
    for seed in range(SEED_COUNT // 3):
        rng = random.Random(f"constrained {criterion} {choices} {seed}")
        table, parameters, preserves = draw_case(rng, criterion, choices, 7, 8)
        required, forbidden = rng.sample(range(7), 2)
        reduction = satred.reduce(
            table, criterion, require=str(required), forbid=str(forbidden), jobs=1, **parameters
        )
        expected = find_minimal_sets(
            7,
            lambda subset: required in subset and forbidden not in subset and preserves(subset),  # noqa: B023
        )
        if not expected:
            with pytest.raises(satred.NoReductError):
                reduction.minimum()
            continue
        costs = [rng.choice([0, 1, 2, 5]) * rng.choice([1, 1, 10**20 if seed == 2 else 1]) for _ in range(7)]
        assert_lists(reduction, expected, ("sat", "search"), max_size=3)
        assert_minima(reduction, expected, ("sat", "search") if seed else ("ilp", "search"), costs)
        assert_relevance(reduction, expected)
        ranking = reduction.minimum(costs, top=3)
        assert to_index_sets(ranking.reducts) <= expected
        assert [*ranking.costs] == sorted(sum(costs[a] for a in reduct) for reduct in expected)[:3]
