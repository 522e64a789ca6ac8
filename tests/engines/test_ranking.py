"""Ranking reducts by passes under a growing budget."""

from satred.bitsets import bits
from satred.engines.optimization.ranking import rank_by_budgets
from satred.runtime.execution import ExecutionContext


def test_fewer_reducts_than_requested_take_logarithmically_many_passes():
    attribute_count, budgets = 1000, []
    reducts = [bits.make_subset(range(start, stop)) for start, stop in [(0, 2), (2, 5), (5, 45), (45, 86)]]

    def iterate_within_budget(budget):
        budgets.append(budget)
        within_budget = [reduct for reduct in reversed(reducts) if reduct.bit_count() <= budget]
        yield bits.from_subsets(within_budget, attribute_count)

    ranking = rank_by_budgets(iterate_within_budget, [1] * attribute_count, [], 2, 5, ExecutionContext())
    assert list(ranking) == reducts
    assert len(budgets) < 20
