"""The optimizer for a threshold on a measure: a greedy incumbent, then searches under growing budgets."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import gcd

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.cnf.constraints import compute_total_cost, compute_total_costs
from satred.cnf.problem import MeasureForm
from satred.engines.optimization.optimizer import Optimizer
from satred.engines.optimization.ranking import rank_by_budgets
from satred.engines.search.measure_greedy import find_core, find_greedy_reduct
from satred.engines.search.measure_search import MeasureSearch
from satred.measures.measure import Measure
from satred.runtime.execution import ExecutionContext

# The gap between the first bounds is closed in about this many rounds, at most.
_GAP_DIVISOR = 16


class MeasureOptimizer(Optimizer):
    engine = "search"

    def __init__(self, form: MeasureForm[Measure], costs: Sequence[int], groups: Sequence[int]) -> None:
        self._form, self._costs, self._groups = form, costs, groups
        self._search = MeasureSearch(form, costs, groups)
        self._incumbent: int | None = None
        self._lower, self._upper = compute_total_cost(form.required, costs, groups), sum(costs) + 1

    @property
    def best_subset(self) -> int | None:
        return self._incumbent

    @property
    def lower_bound(self) -> int:
        return self._lower

    @property
    def is_optimal(self) -> bool:
        return self._lower >= self._upper

    def minimize(self, execution: ExecutionContext) -> None:
        if self._form.measure.monotone:
            reduct = find_greedy_reduct(self._form, self._costs, execution)
            self._submit_reduct(reduct)
            core = find_core(self._form, reduct, execution)
            self._search = MeasureSearch(self._form._replace(required=core), self._costs, self._groups)
            self._lower = compute_total_cost(core, self._costs, self._groups)
        unit = gcd(*self._costs) or 1
        min_cost = min((cost for cost in self._costs if cost), default=1)
        increment = max(min_cost, (self._upper - self._lower) // _GAP_DIVISOR // unit * unit)
        while not self.is_optimal:
            limit = min(self._lower + increment, self._upper) - 1
            for batch in self._search.iterate_reducts(limit, execution, expects_few=True):
                if len(batch):
                    cheapest = compute_total_costs(batch, self._costs, self._groups).argmin()
                    self._submit_reduct(bits.to_subsets(batch[[cheapest]])[0])
                if self.is_optimal:
                    return
                self._search.max_cost = min(limit, self._upper - 1)
            self._lower = min(limit + 1, self._upper)

    def _submit_reduct(self, reduct: int) -> None:
        if (cost := compute_total_cost(reduct, self._costs, self._groups)) < self._upper:
            self._incumbent, self._upper = reduct, cost

    def iterate_ties(self, execution: ExecutionContext) -> Iterator[Bits]:
        return self._search.iterate_reducts(self._upper, execution)

    def iterate_cheapest(self, count: int, execution: ExecutionContext) -> Iterator[int]:
        iterate_within_budget = partial(self._search.iterate_reducts, execution=execution)
        return rank_by_budgets(
            iterate_within_budget, self._costs, self._groups, self._upper, count, execution
        )
