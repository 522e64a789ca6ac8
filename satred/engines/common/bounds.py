"""The state that the engines share while minimizing: an incumbent, a lower bound, and the known clauses."""

from collections.abc import Sequence
from functools import cached_property
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.incidence import IncidenceLists
from satred.cnf.problem import MAX_VIOLATED_CLAUSES, Clause, ClauseSample, Problem
from satred.engines.common import thresholds
from satred.engines.common.core_search import CoreSearch
from satred.engines.common.greedy import extend_greedily
from satred.engines.common.known_clauses import KnownClauses
from satred.engines.common.lagrangian import DualSolution
from satred.engines.common.local_search import LocalSearch
from satred.runtime.execution import ExecutionContext


def make_costs_positive(costs: Sequence[int]) -> tuple[list[int], int]:
    """Positive costs that keep every strict order between sets, so that a cheapest set is minimal.

    Also return the scale: a set's new cost, floor-divided by it, is its cost under `costs`.
    """
    scale = costs.count(0) + 1
    return [cost * scale or 1 for cost in costs], scale


class Bounds:
    """Engines call `raise_lower` and `submit_subset` until `lower` meets `upper`. Both are always valid.

    `costs` are integers, which may be zero only if `problem` is monotone. `problem` must have a reduct.
    Engines may run on several threads; local search must stay on one at a time.
    """

    def __init__(self, problem: Problem, sample: ClauseSample | IncidenceLists, costs: Sequence[int]) -> None:
        self.problem, self.costs, self.attribute_count = problem, costs, problem.attribute_count
        # The known clauses without and with negative literals. Both are append-only.
        self._known_clauses = KnownClauses(sample, self.attribute_count)
        self.has_all_clauses = self._known_clauses.is_complete
        self.signed_clauses: list[Clause] = []
        # The cheapest preserving set so far, whose cost is `upper`.
        self.incumbent: int | None = None
        self.lower, self.upper = 0, sum(costs) + 1
        self.zero_cost_subset = bits.make_subset(index for index, cost in enumerate(costs) if not cost)
        self.dual_solution: DualSolution | None = None
        # The number of times that `problem` was asked for clauses that are generated on demand.
        self.query_count = 0
        self._lock = Lock()

    @property
    def clauses(self) -> Bits:
        """The known positive clauses as a bit matrix. Raises InputError if that would exceed its limit."""
        return self._known_clauses.matrix

    @property
    def clause_lists(self) -> IncidenceLists:
        """The same clauses in the same order, as incidence lists."""
        return self._known_clauses.lists

    @property
    def clause_count(self) -> int:
        return len(self._known_clauses)

    @property
    def clause_sizes(self) -> Indices:
        return self._known_clauses.sizes

    @property
    def literal_count(self) -> int:
        return int(self.clause_sizes.sum())

    @property
    def is_sparse(self) -> bool:
        return self.literal_count <= thresholds.MAX_SPARSE_DENSITY * self.attribute_count * self.clause_count

    @cached_property
    def _local_search(self) -> LocalSearch:
        return LocalSearch(self._known_clauses, self.costs)

    @cached_property
    def _core_search(self) -> CoreSearch | None:
        is_wide = self.attribute_count >= thresholds.MIN_CORE_SEARCH_ASPECT_RATIO * self.clause_count
        return CoreSearch(self.clause_lists, self.costs) if is_wide and self.has_all_clauses else None

    @property
    def is_optimal(self) -> bool:
        return self.lower >= self.upper

    def compute_cost(self, subset: int) -> int:
        return sum(map(self.costs.__getitem__, bits.list_members(subset)))

    def raise_lower(self, bound: int) -> None:
        with self._lock:
            self.lower = max(self.lower, min(bound, self.upper))

    def compute_initial_bounds(self, execution: ExecutionContext) -> None:
        """Get `lower` from a packing of disjoint clauses and, if monotone, a first incumbent."""
        self.submit_subset(self.zero_cost_subset, execution)
        packed_attributes: set[int] = set()
        packing_bound = 0
        literal_count = min(
            thresholds.MAX_PACKING_LITERALS, thresholds.PACKING_LITERALS_PER_ATTRIBUTE * self.attribute_count
        )
        for clause in self._known_clauses.list_shortest(literal_count).to_lists():
            if packed_attributes.isdisjoint(clause):
                packed_attributes.update(clause)
                packing_bound += min(map(self.costs.__getitem__, clause))
        self.raise_lower(packing_bound)
        subset = self.zero_cost_subset
        while self.problem.monotone and self.incumbent is None:
            if self._known_clauses.uses_lists:
                self.run_local_search(thresholds.LOCAL_SEARCH_STEPS_PER_CALL, execution)
            else:
                subset = extend_greedily(subset, self.clauses, self.costs, execution)
                self.submit_subset(subset, execution)

    def submit_subset(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        """Return the clauses that `subset` violates. If none, shrink it, and keep it if it lowers `upper`."""
        if violated := self._learn_violated_clauses(subset, execution):
            return violated
        # Without monotonicity, only a cheapest set is known to be minimal.
        while self.problem.monotone:
            execution.check()
            if not (removable := self._known_clauses.find_removable(subset, self.costs)):
                break
            smaller_subset = subset ^ removable
            if self.has_all_clauses or not self._learn_violated_clauses(smaller_subset, execution):
                subset = smaller_subset
        self._update_incumbent(subset)
        return []

    def is_preserving(self, subset: int, execution: ExecutionContext) -> bool:
        """Queries the problem only if `subset` hits all known clauses."""
        return self._known_clauses.is_hit_by(subset) and not self._learn_violated_clauses(subset, execution)

    def find_unhit_clauses(self, subset: int) -> list[Clause]:
        """Some known positive clauses that `subset` violates, without querying the problem."""
        unhit = self._known_clauses.list_unhit(subset, MAX_VIOLATED_CLAUSES)
        return [Clause(bits.make_subset(attributes)) for attributes in unhit.to_lists()]

    def flag_candidates(self, max_cost: int) -> NDArray[np.bool_]:
        """False for the attributes that are known to be in no preserving set of at most `max_cost`."""
        if self.dual_solution is None:
            return np.ones(self.attribute_count, np.bool_)
        return self.dual_solution.flag_candidates(max_cost)

    def run_local_search(self, step_quota: int, execution: ExecutionContext) -> None:
        """Resume local search for at most about `step_quota` steps. `problem` must be monotone."""
        execution.check()
        if self.dual_solution is not None and (core_search := self._core_search) is not None:
            core_quota = int(
                step_quota * thresholds.CORE_SEARCH_SHARES[core_search.is_competitive(self.upper)]
            )
            step_quota -= core_quota
            if (
                subset := core_search.find_cheaper_set(self.dual_solution.reduced_costs, core_quota)
            ) is not None:
                self._update_incumbent(subset)
        upper = None if self.incumbent is None else self.upper
        if (subset := self._local_search.find_cheaper_set(upper, step_quota)) is None:
            return
        if self.has_all_clauses:
            self._update_incumbent(subset)
        else:
            self.submit_subset(subset, execution)

    def _update_incumbent(self, subset: int) -> None:
        with self._lock:
            if (cost := self.compute_cost(subset)) < self.upper:
                self.incumbent, self.upper = subset, cost

    def _learn_violated_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        with self._lock:
            violated = self.problem.find_violated_clauses(subset, execution)
            if not self.has_all_clauses:
                self.query_count += 1
                self._known_clauses.append_clauses(
                    clause.positive for clause in violated if not clause.negative
                )
                self.signed_clauses += [clause for clause in violated if clause.negative]
        return violated
