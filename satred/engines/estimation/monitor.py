"""Sampling beside an enumeration, in time slices that are taken at its progress reports."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

from satred.cnf.problem import Problem
from satred.cnf.simplify import decompose_clauses
from satred.engines.enumeration import Enumeration
from satred.runtime.execution import ExecutionContext
from satred.runtime.forecast import Forecast, ForecastReport
from satred.runtime.progress import ProgressReporter
from satred.runtime.scheduler import Scheduler
lazy from satred.engines.estimation.estimator import CountEstimator, SamplingOptions
lazy from satred.engines.estimation.query_tree import create_lazy_query, create_violation_query
lazy from satred.engines.estimation.statistics import MIN_SAMPLE_COUNT

# For progress reports: the enumeration's time before any sampling, and the sampling time per second of it.
_PROGRESS_DELAY_SECONDS = 2.0
_PROGRESS_TIME_RATIO = 0.03
# They need no more samples once the interval's bounds are within this factor.
_SUFFICIENT_BOUND_RATIO = 1.05
# The same for a requested estimate. Lower ratios apply if the count may end in time, and before it starts.
_ESTIMATE_DELAY_SECONDS = 0.1
_ESTIMATE_TIME_RATIO = 3.0
_FALLBACK_TIME_RATIO = 0.1
_BUILDING_TIME_RATIO = 1.0
# The exact count may end in time unless it is forecast to take this multiple of the remaining time.
_FORECAST_ERROR_FACTOR = 1.5
_MIN_SLICE_SECONDS, _MAX_SLICE_SECONDS = 0.02, 0.2


class EstimateRequest(NamedTuple):
    time_limit: float
    seed: int
    counts_attributes: bool


class EnumerationMonitor:
    """Adds a forecast to the reports for `callback`. With a `request`, sampling gets most of the time."""

    def __init__(
        self,
        enumeration: Enumeration,
        compile_problem: Callable[[ExecutionContext], Problem],
        callback: Callable[[str], None] | None,
        request: EstimateRequest | None = None,
    ) -> None:
        """`compile_problem` returns a new copy of the enumeration's problem."""
        self.enumeration, self._compile_problem = enumeration, compile_problem
        self._callback, self._request = callback, request
        # The estimator for the result, and the one that samples. They differ briefly after a restart.
        self.estimator: CountEstimator | None = None
        self._active_estimator: CountEstimator | None = None
        self._is_decomposed = False
        self.is_monotone = self._can_sample = True
        self._count_listed: Callable[[], int] | None = None
        self._limit: int | None = None
        # The time at which the search last resumed, its duration before that, and the time owed to sampling.
        self._resume_time: float | None = None
        self._search_seconds = self._credit_seconds = 0.0
        # The estimated number of reducts to be found, and its interval's upper bound over its lower one.
        self._total_count: int | None = None
        self._bound_ratio = math.inf

    def watch_count(self, problem: Problem, execution: ExecutionContext) -> None:
        """Take over the progress reports of `execution`, in which the enumeration is about to start."""
        self._problem, self._deadline = problem, execution.deadline
        self.is_monotone = problem.monotone
        self._thread_count = execution.scheduler.local_thread_count if self._request else 1
        self._setup_seconds = execution.deadline.elapsed_seconds
        if self._callback or self._request:
            execution.progress = ProgressReporter(self._handle_report)

    def watch_listing(
        self,
        problem: Problem,
        execution: ExecutionContext,
        count_listed: Callable[[], int],
        limit: int | None,
    ) -> None:
        self._count_listed, self._limit = count_listed, limit
        self.watch_count(problem, execution)

    def _handle_report(self, report: str) -> None:
        # A requested estimate does not wait for the clauses, if the table can supply them.
        is_ready = self.enumeration.is_searching or (self._request and self._problem.has_lazy_clauses)
        if is_ready and self._can_sample:
            if self.enumeration.decomposition and not self._is_decomposed:
                # Sampling restarts once all clauses are built, as does a count that began without them.
                self._is_decomposed, self._active_estimator, self._total_count = True, None, None
                self._search_seconds, self._bound_ratio = 0, math.inf
            now = time.perf_counter()
            search_seconds = now - (self._resume_time or now)
            self._search_seconds += search_seconds
            self._credit_seconds += search_seconds * self._select_time_ratio()
            if self._is_slice_due():
                self._sample_for(min(self._credit_seconds, _MAX_SLICE_SECONDS))
            self._resume_time = time.perf_counter()
            self._credit_seconds -= self._resume_time - now
        if self._callback:
            # A requested estimate ends at its time limit, and not with the enumeration.
            forecast = None if self._request else self._compute_forecast()
            self._callback(report if forecast is None else ForecastReport(report, forecast))

    def _select_time_ratio(self) -> float:
        if self._request is None:
            return _PROGRESS_TIME_RATIO if self._bound_ratio > _SUFFICIENT_BOUND_RATIO else 0
        if not self.enumeration.is_searching:
            return _BUILDING_TIME_RATIO
        forecast, remaining_seconds = self._compute_forecast(), self._request.time_limit
        remaining_seconds -= self._deadline.elapsed_seconds
        may_finish = (
            forecast and float(forecast.remaining_seconds) < _FORECAST_ERROR_FACTOR * remaining_seconds
        )
        return _FALLBACK_TIME_RATIO if may_finish else _ESTIMATE_TIME_RATIO

    def _is_slice_due(self) -> bool:
        if self._request:
            return (
                self._search_seconds >= _ESTIMATE_DELAY_SECONDS and self._credit_seconds > _MIN_SLICE_SECONDS
            )
        needs_copy = not (self.estimator or self._is_decomposed or self._problem.has_lazy_clauses)
        min_credit = max(_MIN_SLICE_SECONDS, self._setup_seconds if needs_copy else 0)
        return self._search_seconds >= _PROGRESS_DELAY_SECONDS and self._credit_seconds > min_credit

    def _sample_for(self, seconds: float) -> None:
        self._active_estimator = estimator = self._active_estimator or self._create_estimator()
        if estimator is None:
            self._can_sample = False
            return
        self.estimator = self.estimator or estimator
        end_time, previous_count = time.perf_counter() + seconds, estimator.sample_count
        scheduler = Scheduler(self._thread_count, None, self._deadline.check)
        estimator.sample_while(lambda: time.perf_counter() < end_time, scheduler)
        if estimator.sample_count >= min(MIN_SAMPLE_COUNT, self.estimator.sample_count):
            self.estimator = estimator
        if estimator.sample_count > previous_count:
            self._total_count, interval = estimator.estimate_total()
            self._bound_ratio = interval[1] / interval[0] if interval and interval[0] else math.inf
            if self._is_decomposed and not self._count_listed:
                # A count searches each component once, and never expands their product.
                self._total_count = sum(estimator.estimate_by_component())

    def _create_estimator(self) -> CountEstimator | None:
        """None if the problem is not monotone, or if its only reduct is empty."""
        problem, decomposition, request = self._problem, self.enumeration.decomposition, self._request
        options = SamplingOptions(self.enumeration.max_size, *(request[1:] if request else ()))
        # A context without progress reports, which would re-enter this monitor.
        execution = ExecutionContext()
        execution.deadline = self._deadline
        if decomposition is None and problem.has_lazy_clauses:
            sources = [problem.open_lazy_clauses(0, execution) for _ in range(self._thread_count)]
            if queries := [create_lazy_query(source) for source in sources if source]:
                return CountEstimator.from_table_queries(queries, problem.attribute_count, options)
            clauses = problem.build_all_clauses(execution)
            assert clauses is not None
            decomposition = decompose_clauses(clauses, problem.attribute_count)
        if decomposition is not None:
            return CountEstimator.from_decomposition(decomposition, problem.attribute_count, options)
        if not problem.monotone:
            return None
        # The enumeration is suspended inside a call of its problem, which need not be reentrant.
        problem, self._thread_count = self._compile_problem(execution), 1
        if problem.is_preserving(0, execution):
            return None
        queries = [create_violation_query(problem, execution)]
        return CountEstimator.from_queries(queries, problem.attribute_count, options)

    def _compute_forecast(self) -> Forecast | None:
        done_count = self._count_listed() if self._count_listed else self.enumeration.searched_count
        if not (done_count and self._total_count):
            return None
        total_count = min(self._total_count, self._limit or self._total_count)
        return Forecast(done_count, total_count, self._search_seconds, self._bound_ratio < math.inf)
