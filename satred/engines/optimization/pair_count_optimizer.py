"""The optimizer for approximate problems that have too many clauses to build."""

from collections.abc import Iterator, Sequence
from functools import partial

from satred.bitsets.bits import Bits
from satred.cnf.problem import ThresholdForm
from satred.engines.optimization.optimizer import Optimizer
from satred.engines.optimization.ranking import rank_by_budgets
from satred.engines.search.covering import CoverageSearch
from satred.measures.pair_count import PairCounter
from satred.runtime.execution import ExecutionContext


class PairCountOptimizer(Optimizer):
    engine = "search"

    def __init__(self, form: ThresholdForm[PairCounter], costs: Sequence[int], groups: Sequence[int]) -> None:
        self._max_unseparated = form.max_unseparated
        self._search = CoverageSearch.from_threshold_form(form, costs, groups)

    @property
    def best_subset(self) -> int | None:
        return None if self._search.incumbent is None else self._search.incumbent.subset

    @property
    def lower_bound(self) -> int:
        return self._search.lower_bound

    @property
    def is_optimal(self) -> bool:
        return self._search.incumbent is not None and self.lower_bound >= self._search.incumbent.cost

    def minimize(self, execution: ExecutionContext) -> None:
        self._search.find_minimum(self._max_unseparated, execution)

    def iterate_ties(self, execution: ExecutionContext) -> Iterator[Bits]:
        return self._search.iterate_reducts(self._max_unseparated, self.lower_bound, execution)

    def iterate_cheapest(self, count: int, execution: ExecutionContext) -> Iterator[int]:
        search = self._search
        iterate_within_budget = partial(search.iterate_reducts, self._max_unseparated, execution=execution)
        return rank_by_budgets(
            iterate_within_budget, search.costs, search.groups, self.lower_bound, count, execution
        )
