import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import satred
from satred.bitsets import bits
from satred.discernibility import contingency, pair_counts
from satred.discernibility.coverage import Coverage
from satred.discernibility.pairs import PairProblem
from satred.discernibility.separators import separate_greater
from satred.runtime.execution import ExecutionContext
from tests.definitions.pairs import list_tolerance_pairs
from tests.definitions.reducts import list_subsets
from tests.definitions.tolerance import PRESERVED
from tests.tables import draw_rows_and_decisions, make_table

CELLS = {
    "complete": st.integers(0, 1),
    "incomplete": st.sampled_from([0, 1, 2, None]),
    "sets": st.frozensets(st.sampled_from("abc"), min_size=1),
}


def assert_pair_counts(problem, pairs, subsets):
    execution, expected_counts = ExecutionContext(), Counter(map(bits.make_subset, pairs.values()))
    coverage = Coverage(problem, execution)

    def count_expected(subset):
        return sum(count for clause, count in expected_counts.items() if not clause & subset)

    assert coverage.count_required(execution) == len(pairs)
    for subset in map(bits.make_subset, subsets):
        assert coverage.count_unseparated(subset, execution) == count_expected(subset)
        expected_extensions = [count_expected(subset | 1 << a) for a in range(problem.attribute_count)]
        assert coverage.count_unseparated_with_each(subset, execution).tolist() == expected_extensions
    clauses, counts = coverage.build_raw_clauses(execution)
    assert (
        len(clauses) == len(expected_counts)
        and dict(zip(bits.to_subsets(clauses), counts, strict=True)) == expected_counts
    )
    assert (
        not expected_counts
        or coverage.build_raw_clauses(execution, max_clauses=len(expected_counts) - 1) is None
    )


@pytest.mark.parametrize("criterion", [name for name in PRESERVED if not name.endswith("distribution")])
@pytest.mark.parametrize("kind", CELLS)
@settings(max_examples=25)
@given(data=st.data())
def test_pair_counts_match_the_definition_on_small_tables(criterion, kind, data):
    rows, decisions = data.draw(draw_rows_and_decisions(CELLS[kind], max_rows=12, max_attribute_count=4))
    problem = satred.reduce(make_table(rows, decisions), criterion).build_problem(ExecutionContext())
    assert_pair_counts(
        problem, list_tolerance_pairs(rows, decisions, criterion), list_subsets(problem.attribute_count)
    )


@pytest.mark.parametrize("cells", [[0, 1, 2], [0, 1, 2, 0, 1, 2, None]])
def test_pair_counts_with_duplicate_rows_across_tiles(cells, monkeypatch):
    monkeypatch.setattr(pair_counts, "_STEPS_PER_CALL", 3000)
    monkeypatch.setattr(contingency, "_STEPS_PER_CALL", 300)
    rng = random.Random(0)
    rows = [[rng.randrange(2), *(rng.choice(cells) for _ in range(5))] for _ in range(750)]
    decisions = [rng.randrange(4) for _ in rows]
    problem = satred.reduce(make_table(rows, decisions)).build_problem(ExecutionContext())
    assert_pair_counts(
        problem, list_tolerance_pairs(rows, decisions, "generalized-decision"), [[], [0], [0, 3], [2]]
    )


@pytest.mark.parametrize("attribute_count", [3, 70])
def test_pairs_are_ordered_under_dominance(attribute_count):
    codes = np.random.default_rng(0).integers(0, 3, (attribute_count + 1, 60))
    problem = PairProblem([*map(separate_greater, codes[:-1])], [separate_greater(codes[-1])], 60)
    pairs = {
        (x, y): clause
        for x in range(60)
        for y in range(60)
        if codes[-1, x] > codes[-1, y]
        and (clause := {a for a in range(attribute_count) if codes[a, x] > codes[a, y]})
    }
    assert_pair_counts(problem, pairs, [[], [1], [0, attribute_count - 1]])
