"""Assertions that compare a Reduction with a brute-force definition."""

from functools import cache

from hypothesis import strategies as st

from satred.runtime.execution import ExecutionContext
from tests import answers
from tests.definitions.reducts import find_reducts

COSTS = st.none() | st.lists(st.integers(0, 3), min_size=8, max_size=8)


def assert_matches_definition(reduction, compute_value, costs=None):
    """Check every query on every applicable engine. A set preserves if `compute_value` is unchanged."""
    attribute_count, compute_value = len(reduction.attributes), cache(compute_value)
    expected = find_reducts(attribute_count, compute_value)
    full_value = compute_value(frozenset(range(attribute_count)))
    monotone_engines = ("search",) if reduction.build_problem(ExecutionContext()).monotone else ()
    answers.assert_lists(reduction, expected, ("sat", "auto", *monotone_engines))
    answers.assert_lists(reduction, expected, ("auto",), max_size=2)
    answers.assert_minima(
        reduction, expected, ("sat", "ilp", "auto", *monotone_engines), costs and costs[:attribute_count]
    )
    answers.assert_relevance(reduction, expected)
    answers.assert_checks(reduction, expected, lambda subset: compute_value(subset) == full_value)
