"""One request for a minimum: a single cheapest reduct, all its ties, or a ranking."""

from collections.abc import Iterator, Sequence

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.cnf.problem import Problem
from satred.engines import selection
from satred.engines.optimization.clause_optimizer import ClauseOptimizer
from satred.engines.optimization.optimizer import Optimizer
from satred.engines.optimization.pair_count_optimizer import PairCountOptimizer
from satred.formatting.messages import format_count
from satred.runtime.execution import ExecutionContext
from satred.runtime.status import LimitedBatches, Status
lazy from satred.engines.optimization.measure_optimizer import MeasureOptimizer


class MinimumSearch:
    """The attributes and properties are valid however `solve` ends, and also before it starts.

    `costs` has a non-negative integer per attribute, then a fee for each subset in `groups`. `all_ties`
    requests every cheapest reduct, up to `limit` of them; `top` requests that many reducts in order of cost.
    """

    def __init__(
        self,
        costs: Sequence[int],
        groups: Sequence[int],
        engine: str,
        *,
        all_ties: bool = False,
        limit: int | None = None,
        top: int | None = None,
    ) -> None:
        self._costs, self._groups, self._requested_engine = costs, groups, engine
        self.all_ties, self._limit, self.top = all_ties, limit, top
        self._optimizer: Optimizer | None = None
        self._ties: LimitedBatches[Bits] | None = None
        self._tie_batches: list[Bits] = []
        self._ranking: list[int] = []

    def solve(self, problem: Problem, execution: ExecutionContext) -> None:
        """`problem` must have a reduct."""
        self._ties = LimitedBatches(self._optimize(problem, execution), self._limit)
        self._tie_batches.extend(self._ties)

    def _optimize(self, problem: Problem, execution: ExecutionContext) -> Iterator[Bits]:
        """Prove the minimum, then yield its ties or fill the ranking, as requested."""
        optimizer = self._optimizer = self._create_optimizer(problem, execution)
        if self.top is not None:
            # Ranking needs a bit matrix, so one that is too large is refused before any search.
            problem.sample_clauses(execution)
        optimizer.minimize(execution)
        if self.all_ties:
            yield from optimizer.iterate_ties(execution)
        elif self.top is not None:
            execution.progress.status = lambda: (
                f"ranking: {format_count(len(self._ranking), 'reduct')} so far"
            )
            self._ranking.extend(optimizer.iterate_cheapest(self.top, execution))

    def _create_optimizer(self, problem: Problem, execution: ExecutionContext) -> Optimizer:
        if self._requested_engine in ("auto", "search") and (
            form := selection.select_threshold_form(problem, execution)
        ):
            return PairCountOptimizer(form, self._costs, self._groups)
        if self._requested_engine in ("auto", "search") and (measure_form := problem.get_measure_form()):
            return MeasureOptimizer(measure_form, self._costs, self._groups)
        return ClauseOptimizer(problem, self._costs, self._groups, self._requested_engine)

    @property
    def status(self) -> Status:
        """RUNNING also if `solve` was never called, or ended with an error of the executor."""
        return self._ties.status if self._ties else Status.RUNNING

    @property
    def engine(self) -> str:
        return (
            self._optimizer.engine
            if self._optimizer
            else selection.select_minimum_engine(self._requested_engine, [])
        )

    @property
    def best_subset(self) -> int | None:
        return self._optimizer.best_subset if self._optimizer else None

    @property
    def lower_bound(self) -> int:
        return self._optimizer.lower_bound if self._optimizer else 0

    @property
    def is_optimal(self) -> bool:
        return self._optimizer is not None and self._optimizer.is_optimal

    @property
    def is_complete(self) -> bool:
        """Whether the minimum is proved, and no requested tie or ranked reduct is missing."""
        requests_several = self.all_ties or self.top is not None
        return self.status is Status.COMPLETE if requests_several else self.is_optimal

    @property
    def ranked_subsets(self) -> list[int]:
        """The ranking so far or, without one, `best_subset` alone."""
        return self._ranking or ([] if self.best_subset is None else [self.best_subset])

    @property
    def batches(self) -> list[Bits]:
        """The ties so far or, without any, `ranked_subsets`, in non-empty batches."""
        if self._tie_batches or not (subsets := self.ranked_subsets):
            return self._tie_batches
        return [bits.from_subsets(subsets, len(self._costs) - len(self._groups))]
