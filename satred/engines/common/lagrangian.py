"""The Lagrangian relaxation of a hitting set problem, by the volume algorithm (Barahona and Anbil, 2000).

Each clause has a non-negative multiplier. An attribute's *reduced cost* is its cost minus the multipliers of
its clauses. A hitting set costs at least the sum of all multipliers and of all negative reduced costs, plus
the positive reduced costs of its attributes. The best such bound equals that of the linear relaxation.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.bitsets.incidence import IncidenceLists
from satred.runtime.jit import compile_nonallocating

# Costs are scaled to this many bits, so that sums of millions of multipliers do not overflow.
_COST_BITS = 36
# The rows of the kernel's `vectors`, and the entries of its `scalars`.
_BEST, _TRIAL, _DIRECTION, _SUBGRADIENT = range(4)
_BEST_BOUND, _STEP_FACTOR, _STALL_COUNT = range(3)


class DualSolution(NamedTuple):
    """A bound and reduced costs in exact integers, in units of `cost_scale / 2**_COST_BITS`."""

    scaled_bound: int
    reduced_costs: Indices
    cost_scale: int

    @property
    def lower_bound(self) -> int:
        return -(-self.scaled_bound * self.cost_scale >> _COST_BITS)

    def flag_candidates(self, max_cost: int) -> NDArray[np.bool_]:
        """Reduced-cost fixing: False for attributes that are in no hitting set of at most `max_cost`."""
        return self.reduced_costs <= max(0, (max_cost << _COST_BITS) // self.cost_scale - self.scaled_bound)

    def compute_max_cost(self, candidate_count: int) -> int:
        """The largest `max_cost` for which `flag_candidates` leaves at most about `candidate_count`."""
        reduced_cost = int(np.partition(self.reduced_costs, candidate_count)[candidate_count])
        return (self.scaled_bound + reduced_cost - 1) * self.cost_scale >> _COST_BITS


class LagrangianRelaxation:
    """`upper` is the positive cost of some hitting set of `clauses`."""

    def __init__(self, clauses: IncidenceLists, costs: Sequence[int], upper: int) -> None:
        self._occurrences, self._cost_scale = clauses.transpose(), upper
        # Rounding down and clamping keep the bound valid.
        self._costs = np.array([(min(cost, upper) << _COST_BITS) // upper for cost in costs], np.intp)
        self._vectors = np.zeros((4, len(clauses)))
        cost_per_clause = self._costs / np.maximum(1, self._occurrences.sizes)
        self._vectors[_BEST] = np.minimum.reduceat(cost_per_clause[clauses.members], clauses.starts[:-1])
        self._vectors[_DIRECTION] = 1
        self._scalars = np.array([self._vectors[_BEST].sum(), 0.02, 0])

    def improve_multipliers(self, iteration_count: int) -> float:
        """Return the bound as a fraction of `upper`, in floating point and so not proved."""
        occurrences = self._occurrences
        _run_iterations(
            occurrences.starts,
            occurrences.members,
            self._costs,
            self._vectors,
            self._scalars,
            iteration_count,
        )
        return float(self._scalars[_BEST_BOUND]) / (1 << _COST_BITS)

    def compute_solution(self) -> DualSolution:
        """Round the multipliers to integers, and evaluate them exactly."""
        multipliers = np.minimum(self._vectors[_BEST], 1 << _COST_BITS).astype(np.intp)
        reduced_costs = self._costs - self._occurrences.sum_rows(multipliers)
        bound = sum(multipliers.tolist()) + sum(reduced_costs[reduced_costs < 0].tolist())
        return DualSolution(bound, reduced_costs, self._cost_scale)


@compile_nonallocating
def _run_iterations(
    starts: Indices,
    clause_indices: Indices,
    costs: Indices,
    vectors: NDArray[np.float64],
    scalars: NDArray[np.float64],
    iteration_count: int,
) -> None:
    """Step from the best multipliers along a moving average of the subgradients.

    `starts` and `clause_indices` list each attribute's clauses. `vectors` is (4, clause_count).
    """
    best, trial = vectors[_BEST], vectors[_TRIAL]
    direction, subgradient = vectors[_DIRECTION], vectors[_SUBGRADIENT]
    for _ in range(iteration_count):
        squared_norm = 1e-9
        for clause in range(len(best)):
            if best[clause] > 0 or direction[clause] > 0:
                squared_norm += direction[clause] * direction[clause]
        # The target is a tenth above the bound.
        step_size = scalars[_STEP_FACTOR] * (0.1 * scalars[_BEST_BOUND] + 1) / squared_norm
        bound = 0.0
        for clause in range(len(best)):
            trial[clause], subgradient[clause] = max(0.0, best[clause] + step_size * direction[clause]), 1
            bound += trial[clause]
        for attribute in range(len(costs)):
            reduced_cost = float(costs[attribute])
            for index in range(np.uintp(starts[attribute]), np.uintp(starts[attribute + 1])):
                reduced_cost -= trial[np.uintp(clause_indices[index])]
            if reduced_cost < 0:
                bound += reduced_cost
                for index in range(np.uintp(starts[attribute]), np.uintp(starts[attribute + 1])):
                    subgradient[np.uintp(clause_indices[index])] -= 1
        # The new subgradient gets the weight that minimizes the norm of the average, within limits.
        numerator, denominator, agreement = 0.0, 1e-9, 0.0
        for clause in range(len(best)):
            if trial[clause] > 0 or direction[clause] > 0:
                difference = direction[clause] - subgradient[clause]
                numerator += direction[clause] * difference
                denominator += difference * difference
                agreement += direction[clause] * subgradient[clause]
        weight = min(0.1, max(0.01, numerator / denominator))
        for clause in range(len(best)):
            direction[clause] += weight * (subgradient[clause] - direction[clause])
        if bound > scalars[_BEST_BOUND]:
            scalars[_BEST_BOUND], scalars[_STALL_COUNT] = bound, 0
            for clause in range(len(best)):
                best[clause] = trial[clause]
            if agreement >= 0:
                scalars[_STEP_FACTOR] = min(2.0, 1.5 * scalars[_STEP_FACTOR])
        else:
            scalars[_STALL_COUNT] += 1
            if scalars[_STALL_COUNT] >= 10:
                scalars[_STEP_FACTOR], scalars[_STALL_COUNT] = 0.66 * scalars[_STEP_FACTOR], 0
