"""A HiGHS solve that can be suspended. HiGHS cannot resume after an interrupt, so its callback blocks."""

import math
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import Future, wait
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

import highspy
import numpy as np
import pulp
from highspy import HighsModelStatus
from numpy.typing import NDArray

from satred.engines.common import thresholds
from satred.runtime.execution import ExecutionContext
from satred.runtime.scheduler import GRACE_SECONDS, POLL_SECONDS

# A value for each variable, in the order of their creation.
type Solution = NDArray[np.float64]


class SuspendableHighs(pulp.HiGHS):  # type: ignore[misc]
    """One solve. Its attributes may be read and written whenever `iterate_slices` is suspended.

    `estimate_work` maps the node count to the work between two callbacks; HiGHS reports no iteration count.
    """

    def __init__(
        self, options: Mapping[str, object], thread_count: int, estimate_work: Callable[[int], int]
    ) -> None:
        super().__init__(msg=False, gapRel=0, gapAbs=0, threads=thread_count, **options)
        self.status, self.dual_bound = HighsModelStatus.kInterrupt, -math.inf
        self.solutions: list[Solution] = []
        # A feasible solution for HiGHS to take: as its warm start, or at its next opportunity.
        self.offered_solution: Solution | None = None
        self._estimate_work, self._unreported_work, self._is_stop_requested = estimate_work, 0, False
        # The solver's thread puts a slice's work, or None at its end, and then waits for a resumption.
        self._slices: SimpleQueue[int | None] = SimpleQueue()
        self._resumptions: SimpleQueue[None] = SimpleQueue()

    def iterate_slices(self, problem: Any, execution: ExecutionContext) -> Generator[int]:
        """Solve `problem` on a new thread, and yield the work of each slice. `close` stops the solve."""
        future: Future[None] = Future()

        def run_solver() -> None:
            try:
                problem.solve(self)
                future.set_result(None)
            except BaseException as error:
                future.set_exception(error)
            self._slices.put(None)

        try:
            # No daemon thread: a solver that still runs at interpreter exit would abort the process.
            Thread(target=run_solver).start()
            while (work := self._wait_for_slice(execution)) is not None:
                yield work
                self._resumptions.put(None)
        finally:
            self._is_stop_requested = True
            self._resumptions.put(None)
            wait([future], GRACE_SECONDS)
        future.result()
        yield self._unreported_work

    def _wait_for_slice(self, execution: ExecutionContext) -> int | None:
        while True:
            execution.check()
            try:
                return self._slices.get(timeout=POLL_SECONDS)
            except Empty:
                continue

    def callSolver(self, lp: Any, **_: Any) -> None:
        model = lp.solverModel
        model.cbMipInterrupt.subscribe(self._suspend_if_due)
        model.cbMipUserSolution.subscribe(self._pass_offered_solution)
        model.cbMipImprovingSolution.subscribe(
            lambda event: self.solutions.append(np.array(event.data_out.mip_solution))
        )
        if (start := self.offered_solution) is not None:
            self.offered_solution = None
            model.setSolution(len(start), np.arange(len(start), dtype=np.int32), start)
        try:
            model.run()
        finally:
            # HiGHS has a scheduler for each calling thread, with a fixed thread count. Each solve has a
            # new thread, whose exit can deadlock on Windows unless its scheduler is reset.
            highspy.Highs.resetGlobalScheduler(False)
        self.status = model.getModelStatus()
        if self.status == HighsModelStatus.kOptimal:
            self.dual_bound = model.getInfo().objective_function_value
            self.solutions.append(np.array(model.getSolution().col_value))

    def _suspend_if_due(self, event: Any) -> None:
        if not self._is_stop_requested:
            self.dual_bound = event.data_out.mip_dual_bound
            self._unreported_work += self._estimate_work(event.data_out.mip_node_count)
            if self.solutions or self._unreported_work >= thresholds.WORK_PER_ILP_SLICE:
                self._slices.put(self._unreported_work)
                self._unreported_work = 0
                self._resumptions.get()
        event.interrupt(self._is_stop_requested)

    def _pass_offered_solution(self, event: Any) -> None:
        if self.offered_solution is not None:
            event.data_in.setSolution(self.offered_solution)
            self.offered_solution = None
