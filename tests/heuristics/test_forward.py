"""Forward selection on each measure, against a literal greedy loop."""

import math
import random
from collections import Counter
from fractions import Fraction
from functools import partial
from itertools import product

import pytest

import satred
from tests.tables import make_table

pytestmark = pytest.mark.filterwarnings("ignore::satred.TrivialReductWarning")


def list_class_counts(rows, decisions, subset):
    classes = {}
    for row, decision in zip(rows, decisions, strict=True):
        classes.setdefault(tuple(row[a] for a in subset), Counter())[decision] += 1
    return [[*counts.values()] for counts in classes.values()]


def compute_entropy(*arguments):
    classes = list_class_counts(*arguments)
    return round(sum(count * math.log(sum(counts) / count) for counts in classes for count in counts), 9)


def compute_gini(*arguments):
    return -sum(
        Fraction(count**2, sum(counts)) for counts in list_class_counts(*arguments) for count in counts
    )


def compute_majority(*arguments):
    return -sum(map(max, list_class_counts(*arguments)))


def compute_dependency(rows, decisions, subset, max_square=4):
    """Every column has the range 4, so delta 0.5 is a distance of 2."""
    return sum(
        any(
            sum((row[a] - other[a]) ** 2 for a in subset) <= max_square
            for other in list_opponents(rows, decisions, x)
        )
        for x, row in enumerate(rows)
    )


def compute_fuzzy_dependency(rows, decisions, subset):
    return -sum(
        min(
            min(4, sum(abs(row[a] - other[a]) for a in subset))
            for other in list_opponents(rows, decisions, x)
        )
        for x, row in enumerate(rows)
    )


def list_opponents(rows, decisions, x):
    return [row for row, decision in zip(rows, decisions, strict=True) if decision != decisions[x]]


CASES = [
    (partial(compute_dependency, max_square=0), {"criterion": "positive-region", "epsilon": 0}),
    (compute_dependency, {"criterion": "positive-region", "delta": 0.5}),
    (compute_dependency, {"criterion": "positive-region", "delta": 0.5, "epsilon": 0.2}),
    (compute_fuzzy_dependency, {"criterion": "fuzzy-positive-region", "normalize": "range"}),
    (compute_entropy, {"criterion": "entropy"}),
    (compute_entropy, {"criterion": "entropy", "epsilon": 0.2}),
    (compute_gini, {"criterion": "gini"}),
    (compute_majority, {"criterion": "majority", "epsilon": 0.1}),
]


@pytest.mark.parametrize(("compute_loss", "settings"), CASES, ids=[str(case[1]) for case in CASES])
@pytest.mark.parametrize("seed", range(3))
def test_forward_matches_definition(compute_loss, settings, seed):
    generator = random.Random(seed)
    rows = [[0] * 7, [4] * 7, *([generator.randrange(5) for _ in range(7)] for _ in range(22))]
    decisions = [generator.randrange(3) for _ in rows]
    reduction, selected = satred.reduce(make_table(rows, decisions), **settings), []
    while not reduction.check(map(str, selected)).preserves:
        candidates = (a for a in range(7) if a not in selected)
        selected.append(min(candidates, key=lambda a: compute_loss(rows, decisions, [*selected, a])))
    assert satred.heuristic("forward", reduction).attributes == tuple(map(str, sorted(selected)))


def test_forward_ranks_exactly_where_floats_cannot():
    rows = [[0, 0, "p"], [0, 1, "q"], [1e11, 0, "p"]]
    reduction = satred.reduce(rows, "positive-region", delta=0.1, normalize="none")
    assert satred.heuristic("forward", reduction).attributes == ("a2",)


@pytest.mark.parametrize("seed", range(3))
def test_forward_under_dominance_counts_the_lost_memberships(seed):
    generator = random.Random(seed)
    rows = [[generator.randrange(4) for _ in range(7)] for _ in range(24)]
    decisions = [(sum(row[:4]) + generator.randrange(3)) // 5 for row in rows]

    def count_memberships(subset):
        count = 0
        for bound, sign in product(set(decisions), (1, -1)):
            outside = [row for row, d in zip(rows, decisions, strict=True) if sign * d < sign * bound]
            for row in (row for row, d in zip(rows, decisions, strict=True) if sign * d >= sign * bound):
                cone = [other for other in outside if all(sign * other[a] >= sign * row[a] for a in subset)]
                count += 10 * len(cone) <= len(outside)
        return count

    selected = []
    while count_memberships(selected) < count_memberships(range(7)):
        candidates = (a for a in range(7) if a not in selected)
        selected.append(max(candidates, key=lambda a: count_memberships([*selected, a])))
    reduction = satred.reduce(make_table(rows, decisions), "dominance-consistency", consistency_threshold=0.1)
    assert satred.heuristic("forward", reduction).attributes == tuple(map(str, sorted(selected)))


def test_forward_adds_no_constant_column_at_zero_gain():
    rows = [[7, 0, 0, "p"], [7, 0, 1, "q"], [7, 1, 0, "q"], [7, 1, 1, "p"]]
    assert satred.heuristic("forward", satred.reduce(rows, "gini")).attributes == ("a2", "a3")
