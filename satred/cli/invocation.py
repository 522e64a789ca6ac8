"""The state of one command invocation, and the handling of partial results."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import cast

from satred.cli.console import Console
from satred.cli.exit_status import ExitStatus
from satred.cli.flags import FlagTranslator
from satred.cli.watchdog import Watchdog
from satred.errors import ExecutorError, TimeLimitError
from satred.runtime.compilation import observe_compilation
from satred.runtime.forecast import ForecastReport
from satred.runtime.progress import ProgressReport
from satred.runtime.status import Status
lazy from satred.reduction.results import Interrupted

_FINISHED_STATUSES = (Status.COMPLETE, Status.TRUNCATED)


class Invocation:
    """Connects the library to the console and the watchdog, and records why a computation stopped."""

    def __init__(self, translator: FlagTranslator | None = None) -> None:
        self.console = Console()
        self.watchdog = Watchdog(lambda: self.console.is_writing)
        self.translator = translator or FlagTranslator()
        # Closed when the command ends.
        self.resources = ExitStack()
        self.has_compiled = False
        # Set by a command whose search, run under a time limit, stopped at a size limit.
        self.size_limit_cause: str | None = None
        self.last_report = ""
        self._executor_error: ExecutorError | None = None

    @contextmanager
    def install_handlers(self, time_limit: float | None) -> Iterator[None]:
        """Handle signals, compilation events and the library's log records inside the block."""
        logger = logging.getLogger("satred")
        log_handler = _SummaryLogHandler(self)
        logger.addHandler(log_handler)
        try:
            with (
                self.watchdog.enforce_limit(time_limit),
                observe_compilation(self._record_compilation),
                self.resources,
            ):
                yield
        finally:
            logger.removeHandler(log_handler)

    def _record_compilation(self) -> None:
        self.has_compiled = True

    @property
    def remaining_seconds(self) -> float | None:
        """The `time_limit` for the next library call: --time-limit covers the command, reading included."""
        return self.watchdog.remaining_seconds

    def report_progress(self, report: str) -> None:
        """The library's `progress` callback, and the point at which Ctrl-C stops a computation cleanly."""
        if self.watchdog.interrupted:
            raise KeyboardInterrupt
        self.last_report = report
        fraction = report.fraction if isinstance(report, ProgressReport) else None
        is_forecast = isinstance(report, ForecastReport)
        self.console.show_progress(report, fraction, self.watchdog.elapsed_seconds, is_forecast)

    def format_error(self, error: Exception) -> str:
        """The message of a library exception, with flags in place of parameters."""
        return self.translator.translate_message(str(error))

    def end_computation(self) -> None:
        """The result is available; printing it is not subject to the time limit."""
        self.watchdog.stop_enforcing()
        self.console.erase_progress()

    def compute_result[Result](self, compute: Callable[[], Result]) -> Result:
        """The result of `compute`, or its partial result after Ctrl-C or a cluster failure."""
        try:
            return compute()
        except Interrupted as interruption:
            return cast(Result, interruption.partial)
        except ExecutorError as error:
            if error.partial is None:
                raise
            self._executor_error = error
            return cast(Result, error.partial)
        finally:
            self.end_computation()

    def stream_listing[Batch](
        self, batches: Iterable[Batch], print_batch: Callable[[Batch], None], is_complete: Callable[[], bool]
    ) -> Status:
        """Print `batches` as they are computed, until they end or the computation is stopped.

        If they end and `is_complete` returns False, they were truncated by --limit.
        """
        try:
            for batch in batches:
                print_batch(batch)
            status = Status.COMPLETE if is_complete() else Status.TRUNCATED
        except KeyboardInterrupt, TimeLimitError:
            status = self.get_stop_status()
        except ExecutorError as error:
            self._executor_error, status = error, Status.INTERRUPTED
        self.end_computation()
        return status

    def get_stop_status(self) -> Status:
        """The status of a computation that was stopped. The watchdog raises KeyboardInterrupt for both."""
        is_timed_out = not self.watchdog.interrupted and self.remaining_seconds == 0
        return Status.TIMED_OUT if is_timed_out or self.size_limit_cause else Status.INTERRUPTED

    def get_result_status(self, complete: bool, truncated: bool = False) -> Status:
        if complete:
            return Status.COMPLETE
        return Status.TRUNCATED if truncated else self.get_stop_status()

    def get_exit_status(self, status: Status) -> ExitStatus:
        if status in _FINISHED_STATUSES:
            return ExitStatus.SUCCESS
        if self._executor_error:
            return ExitStatus.ERROR
        return ExitStatus.TIME_LIMIT if status == Status.TIMED_OUT else ExitStatus.INTERRUPTED

    def format_stop_cause(self, status: Status) -> str:
        """Why a result with this `status`, which is not COMPLETE, is partial."""
        if status == Status.TRUNCATED:
            return "stopped at --limit"
        if self._executor_error:
            return "stopped by a cluster failure"
        if status == Status.TIMED_OUT:
            return self.size_limit_cause or "stopped by the time limit"
        return "interrupted"

    def append_stop_cause(self, summary: str, status: Status) -> str:
        return summary if status == Status.COMPLETE else f"{summary} ({self.format_stop_cause(status)})"

    def format_listing_status(self, count_text: str, status: Status) -> str:
        if status == Status.COMPLETE:
            return f"{count_text}: complete"
        return f"PARTIAL, {self.format_stop_cause(status)}: {count_text} so far"

    def report_partial_result(self, exit_status: ExitStatus) -> None:
        """Mark a partial result on standard error, even with --quiet."""
        if self._executor_error:
            self.console.print_error(f"PARTIAL: {self.format_error(self._executor_error)}")
        elif exit_status == ExitStatus.TIME_LIMIT and self.has_compiled:
            self.console.print_error(
                "PARTIAL: some of the time went to compiling kernels, so a second run may get further"
            )
        elif exit_status in (ExitStatus.TIME_LIMIT, ExitStatus.INTERRUPTED) and self.console.quiet:
            # `compare` limits each step, so it can time out although the watchdog has no time limit.
            status = Status.TIMED_OUT if exit_status == ExitStatus.TIME_LIMIT else Status.INTERRUPTED
            self.console.print_error(f"PARTIAL: {self.format_stop_cause(status)}")


class _SummaryLogHandler(logging.Handler):
    def __init__(self, invocation: Invocation) -> None:
        super().__init__()
        self._invocation = invocation

    def emit(self, record: logging.LogRecord) -> None:
        message = self._invocation.translator.translate_message(record.getMessage())
        self._invocation.console.print_summary_line(message)
