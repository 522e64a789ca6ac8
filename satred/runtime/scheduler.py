"""Running tasks on threads or on an executor, while the calling thread stays interruptible."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from numbers import Integral
from threading import Thread

from satred.errors import ExecutorError, InputError

POLL_SECONDS = 0.05
# How long a cancelled solver call is awaited.
GRACE_SECONDS = 0.3
# Work that ends within this time is shorter than the overhead of starting threads.
SERIAL_SECONDS = 0.005


def count_cores() -> int:
    return os.process_cpu_count() or 1


class Scheduler:
    """`checkpoint` is called on the calling thread between tasks, and stops the work by raising."""

    def __init__(self, jobs: int | None, executor: Executor | None, checkpoint: Callable[[], None]) -> None:
        if jobs is not None and not (isinstance(jobs, Integral) and jobs >= 1):
            raise InputError(f"`jobs` must be an integer of at least 1, not {jobs!r}", value=jobs)
        self.jobs = jobs or count_cores()
        self.executor = executor
        self._checkpoint = checkpoint

    @property
    def local_thread_count(self) -> int:
        """With an `executor`, `jobs` counts its threads, which may be far more than this machine's."""
        return min(self.jobs, count_cores()) if self.executor else self.jobs

    def call_interruptibly[Result](
        self, call: Callable[[], Result], cancel: Callable[[], None], poll: Callable[[], None] | None = None
    ) -> Result:
        """Run one long solver `call` on a thread; call `poll` meanwhile, and `cancel` on any exception."""
        future: Future[Result] = Future()

        def run_call() -> None:
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)

        # No daemon thread: a solver that still runs at interpreter exit would abort the process.
        try:
            Thread(target=run_call).start()
            while not wait([future], POLL_SECONDS).done:
                self._checkpoint()
                if poll:
                    poll()
        except BaseException:
            cancel()
            wait([future], GRACE_SECONDS)
            raise
        return future.result()

    def run_tasks[Subproblem, Result](
        self,
        task: Callable[[list[Subproblem]], tuple[Result, list[Subproblem]]],
        subproblems: list[Subproblem],
        *,
        portable: bool = False,
    ) -> Iterator[Result]:
        """Process a stack of independent `subproblems`, yielding results in order of completion.

        `task` takes a stack, works briefly from its end, and returns a result and the remaining stack.
        It has no side effects, so a cluster may repeat it. Only a `portable` task leaves this process.
        The caller may append to `subproblems` whenever it receives a result.
        """
        executor = self.executor if portable else None
        jobs = self.jobs if portable else self.local_thread_count
        serial_end_time = time.perf_counter() + SERIAL_SECONDS
        while subproblems and (time.perf_counter() < serial_end_time or (jobs == 1 and not executor)):
            self._checkpoint()
            result, subproblems[:] = task(subproblems)
            yield result
        if not subproblems:
            return
        workers = executor or ThreadPoolExecutor(jobs)
        # One queued task per worker, so that none idles while results are transferred and consumed.
        capacity = 2 * jobs
        running: set[Future[tuple[Result, list[Subproblem]]]] = set()
        results: list[Result] = []
        try:
            while subproblems or running or results:
                if task_count := min(capacity - len(running), len(subproblems)):
                    stacks = (subproblems[index::task_count] for index in range(task_count))
                    running.update(workers.submit(task, stack) for stack in stacks)
                    subproblems.clear()
                yield from results
                results = []
                self._checkpoint()
                done, running = wait(running, POLL_SECONDS, FIRST_COMPLETED)
                for future in done:
                    result, remaining = future.result()
                    results.append(result)
                    subproblems += remaining
        except (BrokenExecutor, CancelledError) as error:
            raise ExecutorError(f"the executor cancelled a task or is broken: {error!r}") from error
        finally:
            for future in running:
                future.cancel()
            if not executor:
                workers.shutdown(wait=False)
