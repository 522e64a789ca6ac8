"""The context of one computation: its deadline, its progress reporter and its scheduler."""

from collections.abc import Callable
from concurrent.futures import Executor
from copy import copy

from satred.errors import TimeLimitError
from satred.runtime.deadline import Deadline
from satred.runtime.progress import ProgressReporter
from satred.runtime.scheduler import Scheduler


class ExecutionContext:
    """Long computations call `check` many times a second; that is where they are stopped and reported."""

    def __init__(
        self,
        time_limit: float | None = None,
        jobs: int | None = 1,
        executor: Executor | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> None:
        self.deadline = Deadline(time_limit)
        self.progress = ProgressReporter(progress)
        self.scheduler = Scheduler(jobs, executor, self.check)

    def check(self, status: str | None = None) -> None:
        """Raise TimeLimitError if the deadline has expired, and report progress if a report is due."""
        if status is not None:
            self.progress.status = status
        self.deadline.check()
        self.progress.report_if_due()

    def fork(self, jobs: int) -> ExecutionContext:
        """A context for other threads: it has a copy of the deadline, no executor, and reports nothing."""
        forked = ExecutionContext(jobs=jobs)
        forked.deadline = copy(self.deadline)
        return forked

    def run_with_timeout(self, timeout: float, task: Callable[[ExecutionContext], object]) -> None:
        """Run `task` for at most `timeout` seconds. Only this context's own deadline raises an error."""
        limited = copy(self)
        limited.deadline = self.deadline.with_timeout(timeout)
        limited.scheduler = Scheduler(self.scheduler.jobs, self.scheduler.executor, limited.check)
        try:
            task(limited)
        except TimeLimitError:
            self.check()
