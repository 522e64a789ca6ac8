"""The cheapest reducts in order of cost, from enumerations under a growing budget."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.cnf.constraints import compute_total_costs
from satred.engines.common import thresholds
from satred.engines.common.bounds import Bounds
from satred.runtime.execution import ExecutionContext


def rank_by_budgets(
    iterate_within_budget: Callable[[int], Iterator[Bits]],
    costs: Sequence[int],
    groups: Sequence[int],
    min_cost: int,
    count: int,
    execution: ExecutionContext,
    bounds: Bounds | None = None,
) -> Iterator[int]:
    """Up to `count` reducts, each as soon as no remaining one can be cheaper. `min_cost` is the minimum.

    With `bounds`, `iterate_within_budget` yields minimal hitting sets of its known clauses, to be checked.
    """
    # The `count` cheapest so far, with their costs. Those below `reported_below` have been yielded.
    ranked: dict[int, int] = {}
    reported_below = budget = min_cost
    increment = max(1, min_cost // thresholds.RANKING_INCREMENT_DIVISOR)

    def get_cutoff() -> int:
        """The cost below which a reduct enters `ranked`."""
        return min(budget + 1, next(reversed(ranked.values()))) if len(ranked) == count else budget + 1

    def count_clauses() -> int:
        return 0 if bounds is None else len(bounds.clauses)

    def run_pass() -> bool:
        """Return whether the enumeration ended, with no new clause that might hide a reduct."""
        nonlocal ranked
        clause_count, pass_budget, discarded_count = count_clauses(), get_cutoff() - 1, 0
        for batch in iterate_within_budget(pass_budget):
            set_costs = compute_total_costs(batch, costs, groups)
            order = np.argsort(set_costs, kind="stable")
            order = order[set_costs[order] < get_cutoff()]
            if bounds is None:
                order = order[set_costs[order] >= reported_below][:count]
            accepted: dict[int, int] = {}
            for subset, cost in zip(bits.to_subsets(batch[order]), set_costs[order].tolist(), strict=True):
                execution.check()
                if len(accepted) < count and (
                    bounds is None or subset in ranked or bounds.is_preserving(subset, execution)
                ):
                    accepted[subset] = cost
            if accepted:
                ranked = dict(sorted((ranked | accepted).items(), key=lambda entry: entry[1])[:count])
            discarded_count += len(batch) - len(accepted)
            should_lower_budget = get_cutoff() <= pass_budget and (
                discarded_count > thresholds.MAX_DISCARDED_SETS or get_cutoff() <= reported_below
            )
            if (
                should_lower_budget
                or count_clauses() > thresholds.CLAUSE_GROWTH_RESTART_FACTOR * clause_count
            ):
                return False
        return count_clauses() == clause_count

    while True:
        while get_cutoff() > reported_below and not run_pass():
            pass
        if len(ranked) == count or budget >= sum(costs):
            yield from (subset for subset, cost in ranked.items() if cost >= reported_below)
            return
        new_reducts = [subset for subset, cost in ranked.items() if reported_below <= cost <= budget]
        yield from new_reducts
        reported_below, budget = budget + 1, budget + increment
        # With fewer than `count` reducts, a constant increment would take a pass per attribute.
        if increment > 1 or max(costs) != 1 or not new_reducts:
            increment *= 2
