"""The Lagrangian relaxation as a resumable run, which gives `Bounds` a lower bound and reduced costs."""

from satred.engines.common import thresholds
from satred.engines.common.bounds import Bounds
from satred.engines.common.lagrangian import LagrangianRelaxation
from satred.engines.common.slices import EngineRun, Slice
from satred.runtime.execution import ExecutionContext


def solve_relaxation(bounds: Bounds, execution: ExecutionContext) -> EngineRun:
    """Run until the bound converges. `bounds` must have an incumbent, and must not be optimal."""
    clauses, initial_upper = bounds.clause_lists, bounds.upper
    relaxation = LagrangianRelaxation(clauses, bounds.costs, initial_upper)
    iteration_work = 2 * len(clauses.members) + 10 * len(clauses) + 5 * clauses.column_count
    period = thresholds.RELAXATION_PERIOD
    iterations_per_slice = max(1, min(period, thresholds.WORK_PER_RELAXATION_SLICE // iteration_work))
    previous_fraction, fraction, lower = -1.0, 0.0, 0
    while fraction - previous_fraction > thresholds.RELAXATION_TOLERANCE * max(
        bounds.upper / initial_upper - fraction, fraction / 100
    ):
        previous_fraction = fraction
        for _ in range(period // iterations_per_slice):
            execution.check()
            fraction = relaxation.improve_multipliers(iterations_per_slice)
            yield Slice(iterations_per_slice * iteration_work, lower)
        bounds.dual_solution = relaxation.compute_solution()
        bounds.raise_lower(lower := bounds.dual_solution.lower_bound)
    yield Slice(0, lower)
