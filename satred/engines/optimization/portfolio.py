"""Several resumable engines on one component, sharing its `Bounds`.

Stride scheduling (Waldspurger and Weihl, 1995) divides the work: the member with the lowest virtual time runs
next, and its virtual time then grows by its work divided by its share. No decision reads a clock, so with
one thread every run is the same.
"""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from math import exp2, inf

from satred.engines.common import thresholds
from satred.engines.common.bounds import Bounds
from satred.engines.common.slices import EngineRun, Slice
from satred.engines.selection import PlannedEngine, is_vertex_cover
from satred.runtime.execution import ExecutionContext
from satred.runtime.scheduler import POLL_SECONDS
lazy from satred.engines.common import relaxation
lazy from satred.engines.ilp import highs
lazy from satred.engines.sat import maxsat
lazy from satred.engines.search import deepening, vertex_cover

# Beyond this, an estimate is infinite, so that the power cannot overflow.
_MAX_DOUBLINGS = 64


class _Member:
    def __init__(self, name: str, run: EngineRun, start_work: int, bounds: Bounds) -> None:
        self.name, self.run, self.start_work, self._bounds = name, run, start_work, bounds
        self.work, self.virtual_time = 0, 0.0
        # The share at which the virtual time that it is ahead of the portfolio was computed.
        self.share = 1.0
        # The member's total work at each rise of its own lower bound, and that bound.
        self._history: list[tuple[int, int]] = []

    @property
    def lower(self) -> int:
        return self._history[-1][1] if self._history else 0

    @property
    def has_stable_bound(self) -> bool:
        """Whether `lower` has not risen for far longer than it took to reach."""
        return bool(self._history) and self.work > thresholds.TIGHT_BOUND_WORK_FACTOR * self._history[-1][0]

    def advance(self, min_work: int) -> int:
        """Run whole slices, at least one, and return their work."""
        initial_work, bounds = self.work, self._bounds
        while True:
            query_count = bounds.query_count
            # A run ends only once `bounds` is optimal.
            work, lower = next(self.run, Slice(0))
            self.work += work + thresholds.WORK_PER_QUERY * (bounds.query_count - query_count)
            if lower > self.lower:
                self._history.append((self.work, lower))
            if bounds.is_optimal or self.work - initial_work >= min_work:
                return self.work - initial_work

    def estimate_remaining_work(self) -> float:
        """Assume that each doubling of `work` raises `lower` as much as the last, from its first value."""
        if not self._history:
            return inf
        index = max(0, bisect_right(self._history, (self.work // 2, inf)) - 1)
        gain = self.lower - self._history[index][1]
        gap = self._bounds.upper - self.lower
        return self.work * (exp2(gap / gain) - 1) if 0 <= gap < _MAX_DOUBLINGS * gain else inf


class Portfolio:
    """The engines of `plan` and, if the problem is monotone, local search. The caller must call `close`."""

    def __init__(self, bounds: Bounds, plan: Sequence[PlannedEngine], execution: ExecutionContext) -> None:
        self.bounds, self._execution = bounds, execution
        self._thread_count = execution.scheduler.local_thread_count
        self._worker_execution = execution
        if self._thread_count > 1:
            self._worker_execution = execution.fork(self._thread_count if len(plan) == 1 else 1)
        self._engines = [
            _Member(planned.name, self._run_engine(planned), planned.start_work, bounds) for planned in plan
        ]
        # Except on graphs, search distributes its own tasks from the calling thread. The others use workers.
        searches = (engine for engine in self._engines if engine.name == "search")
        self._distributed_search = None if is_vertex_cover(bounds) else next(searches, None)
        self._members = list(self._engines)
        # Any engine solves a tiny problem before local search could help.
        is_tiny = bounds.has_all_clauses and bounds.literal_count <= thresholds.MAX_ILP_LITERALS
        if bounds.problem.monotone and not is_tiny:
            start_work = thresholds.LOCAL_SEARCH_START_WORK
            self._members.append(_Member("local search", self._run_local_search(), start_work, bounds))
        self._work, self._virtual_time = 0, 0.0
        # The work of local search so far, and up to its last improvement.
        self._local_search_work = self._work_at_improvement = 0
        self._final_engine: _Member | None = None
        # The name of the engine that is solving the relaxation, on which the others depend.
        self._relaxing_engine: str | None = None

    @property
    def engine(self) -> str:
        """The engine that ended the proof or, if none did, the leading one."""
        return (self._final_engine or self._select_leader()).name

    def advance(self, work: float) -> None:
        """Continue until `bounds` is optimal, or for about `work`."""
        end_work = self._work + work
        can_overlap = self._thread_count > 1 and len(set(self._members) - {self._distributed_search}) > 1
        while not self.bounds.is_optimal and self._work < end_work:
            if can_overlap and self._work >= thresholds.MIN_PARALLEL_WORK:
                self._advance_in_parallel(end_work)
            else:
                self._execution.check()
                member = self._sort_started_members()[0]
                self._charge_member(member, member.advance(0))

    def close(self) -> None:
        for member in self._members:
            member.run.close()

    def _advance_in_parallel(self, end_work: float) -> None:
        running: dict[Future[int], _Member] = {}
        with ThreadPoolExecutor(self._thread_count) as workers:
            try:
                while not self.bounds.is_optimal and (running or self._work < end_work):
                    self._execution.check()
                    members = self._sort_started_members() if self._work < end_work else []
                    timeout = POLL_SECONDS
                    if members and members[0] is self._distributed_search:
                        self._charge_member(members[0], members[0].advance(thresholds.WORK_PER_TURN))
                        timeout = 0
                    else:
                        for member in self._select_for_workers(members, running.values()):
                            running[workers.submit(member.advance, thresholds.WORK_PER_TURN)] = member
                            # Charged in advance, so that a long turn does not keep the others waiting, and
                            # from the current virtual time, so that work on an idle core incurs no debt.
                            member.virtual_time = self._virtual_time + thresholds.WORK_PER_TURN / member.share
                    for future in wait(running, timeout, FIRST_COMPLETED).done:
                        self._charge_member(running.pop(future), future.result(), thresholds.WORK_PER_TURN)
            finally:
                if running:
                    self._worker_execution.deadline.expire()

    def _select_for_workers(self, members: list[_Member], running: Collection[_Member]) -> list[_Member]:
        """Free cores go to the next `members`, also before their turn.

        MaxSAT often holds the GIL, which stalls the others, so it runs early only as the leading engine.
        """
        eligible = [
            member
            for member in members
            if member not in running
            and member is not self._distributed_search
            and (member.name != "sat" or member is members[0] or member is self._select_leader())
        ]
        return eligible[: self._thread_count - len(running)]

    def _filter_started(self, members: list[_Member]) -> list[_Member]:
        """Only the engines' work counts, so that HiGHS starts late while local search has most of it."""
        engine_work = sum(engine.work for engine in self._engines)
        return [member for member in members if member.start_work <= engine_work]

    def _sort_started_members(self) -> list[_Member]:
        """By virtual time, at the current shares. A member that starts late joins without a debt."""
        members = self._filter_started(self._members)
        leader = self._select_leader()
        for member in members:
            share = self._compute_share(member, leader)
            debt = max(0.0, member.virtual_time - self._virtual_time) * member.share
            member.virtual_time, member.share = self._virtual_time + debt / share, share
        members.sort(key=lambda member: member.virtual_time)
        self._virtual_time = members[0].virtual_time
        return members

    def _charge_member(self, member: _Member, work: int, prepaid_work: int = 0) -> None:
        self._work += work
        member.virtual_time += (work - prepaid_work) / member.share
        if self.bounds.is_optimal and member in self._engines:
            self._final_engine = member

    def _select_leader(self) -> _Member:
        """The engine that is expected to end the proof first or, if none does so soon, has the best bound."""
        started = self._filter_started(self._engines)
        horizon = thresholds.MAX_EXTRAPOLATION_FACTOR * self._work
        return min(
            started, key=lambda engine: (min(engine.estimate_remaining_work(), horizon), -engine.lower)
        )

    def _compute_share(self, member: _Member, leader: _Member) -> float:
        if member in self._engines:
            has_priority = member is leader or member.name == self._relaxing_engine
            return 1 if has_priority else thresholds.TRAILING_ENGINE_SHARE
        bounds = self.bounds
        gap_in_attributes = (
            (bounds.upper - bounds.lower) * (bounds.incumbent or 0).bit_count() // bounds.upper
        )
        is_proof_remote = (
            gap_in_attributes >= thresholds.MIN_REMOTE_GAP
            and self._relaxing_engine is None
            and self._work >= thresholds.MIN_REMOTE_WORK
            and leader.estimate_remaining_work() > thresholds.REMOTE_WORK_FACTOR * self._work
        )
        if not is_proof_remote and leader.has_stable_bound and self._work >= thresholds.MIN_REMOTE_WORK:
            return thresholds.TIGHT_BOUND_LOCAL_SEARCH_SHARE
        stall_work = thresholds.STALL_WORK + thresholds.STALL_WORK_PER_LITERAL * bounds.literal_count
        if self._local_search_work <= 2 * self._work_at_improvement + stall_work:
            return thresholds.REMOTE_LOCAL_SEARCH_SHARE if is_proof_remote else thresholds.LOCAL_SEARCH_SHARE
        if is_proof_remote:
            return min(
                thresholds.REMOTE_LOCAL_SEARCH_SHARE, thresholds.STALLED_SHARE_PER_GAP * gap_in_attributes
            )
        return thresholds.STALLED_LOCAL_SEARCH_SHARE

    def _run_engine(self, planned: PlannedEngine) -> EngineRun:
        """A solver library is imported only once its engine starts."""
        is_distributed = planned.name == "search" and self._distributed_search is not None
        execution = self._execution if is_distributed else self._worker_execution
        if planned.solves_relaxation:
            self._relaxing_engine = planned.name
            yield from relaxation.solve_relaxation(self.bounds, execution)
            self._relaxing_engine = None
        if is_distributed:
            yield from deepening.minimize_cost(self.bounds, execution)
        elif planned.name == "search":
            yield from vertex_cover.minimize_cost(self.bounds, execution)
        elif planned.name == "sat":
            yield from maxsat.minimize_cost(self.bounds, execution)
        else:
            yield from highs.minimize_cost(self.bounds, execution)

    def _run_local_search(self) -> EngineRun:
        bounds = self.bounds
        while True:
            # Calls grow, since each has an overhead that is linear in the literals.
            step_quota = min(
                max(thresholds.MIN_LOCAL_SEARCH_STEPS + self._local_search_work // 50, bounds.literal_count),
                thresholds.MAX_LOCAL_SEARCH_STEPS,
            )
            previous_upper, work = bounds.upper, thresholds.WORK_PER_LOCAL_SEARCH_STEP * step_quota
            bounds.run_local_search(step_quota, self._worker_execution)
            self._local_search_work += work
            if bounds.upper < previous_upper:
                self._work_at_improvement = self._local_search_work
            yield Slice(work)
