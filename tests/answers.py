"""Comparing every answer of a Reduction, by every engine, with a known set of reducts."""

from collections import Counter

from tests.definitions.reducts import list_subsets
from tests.tables import to_index_sets


def assert_lists(reduction, expected, engines=("sat", "search", "auto"), max_size=None):
    expected_within_size = {reduct for reduct in expected if max_size is None or len(reduct) <= max_size}
    for engine in engines:
        listing = reduction.reducts(max_size, engine=engine)
        assert to_index_sets(listing) == expected_within_size and listing.complete
        count = reduction.count(max_size, engine=engine)
        assert count.complete and count.by_size == Counter(map(len, expected_within_size))


def assert_minima(reduction, expected, engines=("sat", "ilp", "search", "auto"), costs=None):
    def compute_cost(reduct):
        return len(reduct) if costs is None else sum(costs[a] for a in reduct)

    minimum_cost = min(map(compute_cost, expected))
    cheapest = {reduct for reduct in expected if compute_cost(reduct) == minimum_cost}
    for engine in engines:
        minimum = reduction.minimum(costs, engine=engine)
        assert minimum.optimal and minimum.cost == minimum.lower_bound == minimum_cost
        assert len(minimum.reducts) == 1 and to_index_sets(minimum.reducts) <= cheapest
        assert to_index_sets(reduction.minimum(costs, all=True, engine=engine).reducts) == cheapest


def assert_relevance(reduction, expected):
    relevance = reduction.relevance()
    core, used = frozenset.intersection(*expected), frozenset.union(*expected)
    assert to_index_sets([relevance.core]) == {core}
    assert to_index_sets([relevance.useful]) == {used - core}
    assert to_index_sets([relevance.redundant]) == {frozenset(range(len(reduction.attributes))) - used}


def assert_checks(reduction, expected, preserves):
    for subset in list_subsets(len(reduction.attributes)):
        check = reduction.check(map(str, subset))
        assert check.preserves == preserves(subset)
        assert check.minimal == (subset in expected)
        if check.smaller is not None:
            (smaller,) = to_index_sets([check.smaller])
            assert smaller < subset and smaller in expected
