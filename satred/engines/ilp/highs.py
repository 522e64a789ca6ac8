"""The ILP engine: a 0/1 variable per attribute and a row per clause, through PuLP to HiGHS.

HiGHS computes in floating point, with tolerances. So it receives only small integer costs, each solution is
checked and costed exactly, and PuLP's status, which may call an interrupted solve optimal, is never read.
"""

import math
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import Any

import numpy as np
import pulp
from highspy import HighsModelStatus
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.cnf.problem import Clause
from satred.engines.common import thresholds
from satred.engines.common.bounds import Bounds
from satred.engines.common.slices import EngineRun, Slice
from satred.engines.ilp.solver import Solution, SuspendableHighs
from satred.errors import SatredError
from satred.runtime.execution import ExecutionContext

# An integer variable may be off by 1e-6, which a coefficient below 2**13 keeps far from one unit of cost.
_DIGIT_BITS = 13
# Local search supplies the incumbents, and HiGHS's sub-MIP heuristics cannot be suspended.
_SPARSE_OPTIONS: dict[str, object] = {
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
}
# On dense clauses the LP bound stays weak whatever the effort, so these options make nodes cheap.
_DENSE_OPTIONS = _SPARSE_OPTIONS | {
    "presolve": "off",
    "mip_allow_cut_separation_at_nodes": False,
    "mip_allow_restart": False,
    "mip_detect_symmetry": False,
    "mip_heuristic_effort": 0.0,
    "mip_lp_age_limit": 1,
    "mip_pool_soft_limit": 1,
    "mip_pscost_minreliable": 0,
}
_OTHER_ENGINES_HINT = "try `engine='sat'` or `engine='search'`"


def minimize_cost(bounds: Bounds, execution: ExecutionContext) -> EngineRun:
    """Solve growing *core* models, which have only the attributes with the lowest reduced costs."""
    core_size = thresholds.CORE_VARIABLES_PER_CLAUSE * bounds.clause_count
    while not bounds.is_optimal:
        model = _Model(bounds, core_size, execution)
        with closing(model.minimize_cost()) as run:
            for report in run:
                yield report
                if model.is_outdated():
                    break
            else:
                core_size *= thresholds.CORE_VARIABLES_PER_CLAUSE


class _Model:
    """It has variables for the incumbent, and for the attributes that reduced-cost fixing leaves."""

    def __init__(self, bounds: Bounds, core_size: int, execution: ExecutionContext) -> None:
        self._bounds, self._execution, self._is_sparse = bounds, execution, bounds.is_sparse
        self._core_size = core_size
        # The model admits every preserving set that costs at most this.
        self._max_cost = self._select_max_cost()
        is_kept = self._flag_kept_attributes(self._max_cost)
        self._attributes = np.flatnonzero(is_kept)
        self._lp = pulp.LpProblem("reduct", pulp.LpMinimize)
        self._variables = {
            attribute: self._lp.add_variable(f"x{attribute}", 0, 1, pulp.LpInteger)
            for attribute in self._attributes.tolist()
        }
        self._row_count = self._literal_count = self._lower = 0
        max_literals = thresholds.MAX_DENSE_MODEL_LITERALS
        if self._is_sparse:
            max_literals = max(
                thresholds.MAX_SPARSE_MODEL_LITERALS,
                thresholds.MAX_SPARSE_MODEL_LITERALS_PER_VARIABLE * len(self._variables),
            )
        clauses = bounds.clause_lists.keep_columns(is_kept).sort_by_size()
        row_count = max(1, int(np.searchsorted(clauses.starts[1:], max_literals)))
        for attributes in clauses.select_rows(slice(row_count)).to_lists():
            self._add_row(attributes, [])
        self._add_clauses(bounds.signed_clauses)

    def _select_max_cost(self) -> int:
        bounds = self._bounds
        if bounds.dual_solution is None or self._core_size >= bounds.attribute_count:
            return bounds.upper - 1
        return min(
            bounds.upper - 1, max(bounds.lower, bounds.dual_solution.compute_max_cost(self._core_size))
        )

    def _flag_kept_attributes(self, max_cost: int) -> NDArray[np.bool_]:
        bounds = self._bounds
        is_in_incumbent = bits.subset_to_flags(bounds.incumbent or 0, bounds.attribute_count)
        return bounds.flag_candidates(max_cost) | is_in_incumbent

    @property
    def _is_solved(self) -> bool:
        return self._bounds.is_optimal or self._bounds.lower > self._max_cost

    def is_outdated(self) -> bool:
        """Whether better bounds fix so many attributes that a new model pays."""
        kept_count = np.count_nonzero(self._flag_kept_attributes(self._select_max_cost()))
        return bool(thresholds.MODEL_SHRINK_FACTOR * kept_count < len(self._attributes))

    def _raise_lower(self, bound: int) -> None:
        """`bound` holds for the sets that the model admits."""
        self._lower = max(self._lower, min(bound, self._max_cost + 1))
        self._bounds.raise_lower(self._lower)

    def _add_clauses(self, clauses: Iterable[Clause]) -> None:
        for clause in clauses:
            self._add_row(bits.list_members(clause.positive), bits.list_members(clause.negative))

    def _add_row(self, positive: list[int], negative: list[int]) -> None:
        """An attribute without a variable is false."""
        self._execution.check()
        variables = self._variables
        if all(attribute in variables for attribute in negative):
            terms = [(variables[attribute], 1) for attribute in positive if attribute in variables]
            terms += [(variables[attribute], -1) for attribute in negative]
            self._lp += pulp.LpAffineExpression.from_list(terms) >= 1 - len(negative)
            self._row_count += 1
            self._literal_count += len(terms)

    def minimize_cost(self) -> EngineRun:
        """Minimize the costs' leading digits, then the next digits among the sets that can be optimal."""
        bounds, variables = self._bounds, self._variables.values()
        # An attribute that costs as much as the incumbent is in no cheaper set, so its cost can be clamped.
        costs = [min(bounds.costs[attribute], bounds.upper) for attribute in self._variables]
        shift = max(0, max(costs).bit_length() - _DIGIT_BITS)
        offset, carry, uses_warm_start = 0, 0, self._is_sparse and not shift
        while True:
            terms = [(variable, cost >> shift) for variable, cost in zip(variables, costs, strict=True)]
            objective = carry + pulp.LpAffineExpression.from_list(terms)
            minimum = yield from self._minimize_objective(objective, offset, shift, uses_warm_start)
            if minimum is None:
                return
            if not shift:
                raise SatredError(f"HiGHS lost precision on these costs; {_OTHER_ENGINES_HINT}")
            # In a set cheaper than the incumbent, the leading digits have a bounded excess over this.
            offset += minimum
            excess = self._lp.add_variable(f"s{shift}", 0, (bounds.upper >> shift) - offset, pulp.LpInteger)
            self._lp += objective - excess <= minimum
            costs = [cost & ((1 << shift) - 1) for cost in costs]
            digit_bits = min(shift, _DIGIT_BITS)
            shift, offset, carry = shift - digit_bits, offset << digit_bits, (1 << digit_bits) * excess

    def _minimize_objective(
        self, objective: Any, offset: int, shift: int, uses_warm_start: bool
    ) -> Generator[Slice, None, int | None]:
        """The minimum `objective` of a set cheaper than the incumbent; None once the model is solved.

        Every set costs at least `(offset + objective) << shift`. If `objective` is only some digits of the
        cost, a warm start would not bound it, so a cutoff row requires a cheaper set instead. That row also
        makes dense models several times faster.
        """
        bounds, cutoff = self._bounds, None
        self._lp.setObjective(objective)
        while not self._is_solved:
            if not uses_warm_start and cutoff != (upper := bounds.upper):
                cutoff = upper
                self._lp += objective <= ((cutoff - 1) >> shift) - offset
            solver = SuspendableHighs(
                _SPARSE_OPTIONS if self._is_sparse else _DENSE_OPTIONS,
                self._execution.scheduler.local_thread_count,
                self._estimate_callback_work,
            )
            is_final = yield from self._run_solver(solver, offset, shift, cutoff)
            if not is_final or self._is_solved:
                continue
            if solver.status == HighsModelStatus.kOptimal:
                return round(solver.dual_bound)
            if solver.status != HighsModelStatus.kInfeasible or cutoff is None:
                raise SatredError(f"HiGHS ended with status {solver.status.name}; {_OTHER_ENGINES_HINT}")
            self._raise_lower(cutoff)
        return None

    def _run_solver(
        self, solver: SuspendableHighs, offset: int, shift: int, cutoff: int | None
    ) -> Generator[Slice, None, bool]:
        """Solve once, and add the clauses that solutions violate. Return False if it must solve again."""
        bounds, offered_subset = self._bounds, 0
        violations: list[list[Clause]] = []

        def offer_incumbent() -> None:
            nonlocal offered_subset
            if cutoff is None and offered_subset != (incumbent := bounds.incumbent or 0):
                offered_subset = incumbent
                flags = bits.subset_to_flags(incumbent, bounds.attribute_count)[self._attributes]
                if np.count_nonzero(flags) == incumbent.bit_count():
                    solver.offered_solution = flags.astype(np.float64)

        offer_incumbent()
        yield self._make_slice(thresholds.WORK_PER_MODEL_LITERAL * self._literal_count)
        is_final = True
        with closing(solver.iterate_slices(self._lp, self._execution)) as slices:
            for work in slices:
                if 0 < solver.dual_bound < math.inf:
                    self._raise_lower((offset + math.ceil(solver.dual_bound * (1 - 1e-9) - 0.01)) << shift)
                violations += map(self._submit_solution, solver.solutions)
                solver.solutions.clear()
                yield self._make_slice(work)
                offer_incumbent()
                # A tighter cutoff row justifies a restart, and so do new clauses in a dense model.
                needs_restart = cutoff not in (None, bounds.upper) or (
                    any(violations) and not self._is_sparse
                )
                if needs_restart or self._is_solved:
                    is_final = False
                    break
        self._add_clauses(dict.fromkeys(clause for clauses in violations for clause in clauses))
        return is_final and not (violations and violations[-1])

    def _make_slice(self, work: int) -> Slice:
        # HiGHS's first linear program gives at least the Lagrangian bound.
        dual_solution = self._bounds.dual_solution
        return Slice(work, max(self._lower, dual_solution.lower_bound if dual_solution else 0))

    def _submit_solution(self, solution: Solution) -> list[Clause]:
        subset = bits.make_subset(self._attributes[solution[: len(self._attributes)] > 0.5])
        if subset == self._bounds.incumbent:
            return []
        return self._bounds.find_unhit_clauses(subset) or self._bounds.submit_subset(subset, self._execution)

    def _estimate_callback_work(self, node_count: int) -> int:
        rank = min(self._row_count, len(self._attributes))
        work = thresholds.estimate_ilp_node_work(rank, self._literal_count)
        return work if node_count else thresholds.ILP_ROOT_WORK_FACTOR * work
