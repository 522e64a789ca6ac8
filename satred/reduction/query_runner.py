"""How the queries of a Reduction run: their execution settings, partial results and monitored counts."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from typing import Any

from satred.criteria.criterion import Criterion
from satred.data.annotation import warn_about_identifiers
from satred.data.hypergraph import Hypergraph
from satred.data.options import check_counts
from satred.data.table import Table
from satred.engines import selection
from satred.engines.enumeration import Enumeration
from satred.engines.estimation.monitor import EnumerationMonitor, EstimateRequest
from satred.errors import ExecutorError, TimeLimitError
from satred.formatting.messages import format_count
from satred.reduction.estimate import DEFAULT_ESTIMATE_SECONDS, build_estimate_fields
from satred.reduction.formulation import EmptyClauseError, Formulation
from satred.reduction.results import Count, Interrupted, Metadata
from satred.runtime.execution import ExecutionContext
from satred.runtime.pausing_deadline import start_pausing_deadline
from satred.runtime.status import Status
lazy from satred.engines.estimation.estimator import CountEstimator


class QueryRunner(Formulation):
    """A formulation with the engine, time limit, threads and progress callback of its queries."""

    def __init__(
        self,
        source: Table | Hypergraph,
        criterion: str | Criterion | None = None,
        engine: str = "auto",
        time_limit: float | None = None,
        jobs: int | None = None,
        executor: Executor | None = None,
        progress: Callable[[str], None] | None = None,
        *,
        warn: bool = True,
        **formulation_options: Any,
    ) -> None:
        """The parameters are those of `reduce`. `warn=False` suppresses the TrivialReductWarning."""
        self.engine = selection.validate_engine(engine)
        self._time_limit = time_limit
        self._create_execution = partial(ExecutionContext, jobs=jobs, executor=executor, progress=progress)
        self._progress = progress
        # Validates time_limit and jobs.
        self._create_execution(time_limit)
        self._is_warning_pending = warn
        discretization_execution = ExecutionContext(time_limit, progress=progress)
        super().__init__(source, criterion, discretization_execution, **formulation_options)

    def start_execution(self, time_limit: float | None = None) -> ExecutionContext:
        """Start the deadline of one query. The first query issues the TrivialReductWarning, if any."""
        if self._is_warning_pending:
            self._is_warning_pending = False
            warn_about_identifiers(self.source.source, self.notes)
        return self._create_execution(self._time_limit if time_limit is None else time_limit)

    def resolve_engine(self, engine: str | None) -> str:
        return self.engine if engine is None else selection.validate_engine(engine)

    def create_enumeration(self, engine: str | None, max_size: int | None) -> Enumeration:
        return Enumeration(self.resolve_engine(engine), max_size)

    def run_count[ResultType](
        self,
        enumeration: Enumeration,
        build_result: Callable[[Metadata, Status], ResultType],
        time_limit: float | None,
    ) -> ResultType:
        """Count the reducts with `enumeration`, then call `build_result` with how the count ended."""
        monitor = self._create_monitor(enumeration)
        return self._run_monitored_count(monitor, build_result, self.start_execution(time_limit))

    def run_estimate[ResultType](
        self,
        enumeration: Enumeration,
        build_result: Callable[[dict[str, Any], CountEstimator | None], ResultType],
        time_limit: float | None,
        seed: int,
        *,
        counts_attributes: bool,
    ) -> ResultType:
        """Count and sample, then call `build_result` with the fields of an Estimate and their estimator."""
        check_counts(seed=seed)
        execution = self.start_execution(time_limit)
        if time_limit is None:
            time_limit = self._time_limit
        request = EstimateRequest(
            DEFAULT_ESTIMATE_SECONDS if time_limit is None else time_limit, int(seed), counts_attributes
        )
        monitor = self._create_monitor(enumeration, request)

        def build_estimate(metadata: Metadata, status: Status) -> ResultType:
            fields = build_estimate_fields(Count(metadata, status, enumeration.by_size), monitor)
            return build_result(fields | {"seed": request.seed}, monitor.estimator)

        if time_limit is not None:
            return self._run_monitored_count(monitor, build_estimate, execution)
        with start_pausing_deadline(request.time_limit) as execution.deadline:
            return self._run_monitored_count(monitor, build_estimate, execution)

    def _create_monitor(
        self, enumeration: Enumeration, request: EstimateRequest | None = None
    ) -> EnumerationMonitor:
        return EnumerationMonitor(enumeration, self._compiler.compile_copy, self._progress, request)

    def _run_monitored_count[ResultType](
        self,
        monitor: EnumerationMonitor,
        build_result: Callable[[Metadata, Status], ResultType],
        execution: ExecutionContext,
    ) -> ResultType:
        enumeration = monitor.enumeration

        def count_reducts() -> None:
            with suppress(EmptyClauseError):
                problem = self._build_enumerable_problem(execution)
                monitor.watch_count(problem, execution)
                execution.progress.status = lambda: (
                    f"counting: {format_count(enumeration.partial_count, 'reduct')} so far"
                )
                enumeration.count_reducts(problem, execution)

        return run_interruptibly(
            count_reducts,
            lambda status: build_result(self._build_metadata(enumeration.engine, execution), status),
        )


def run_interruptibly[ResultType](
    task: Callable[[], None], build_result: Callable[[Status], ResultType]
) -> ResultType:
    """Run `task`, then call `build_result` with how it ended.

    After a timeout, the partial result is returned. After Ctrl-C or an executor failure, it is attached
    to the exception as `partial`.
    """
    try:
        task()
    except TimeLimitError:
        return build_result(Status.TIMED_OUT)
    except KeyboardInterrupt:
        raise Interrupted(build_result(Status.INTERRUPTED)) from None
    except ExecutorError as error:
        error.partial = build_result(Status.INTERRUPTED)
        raise
    return build_result(Status.COMPLETE)
