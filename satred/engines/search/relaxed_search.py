"""Refutes a budget with few linear constraints, and checks the sets that satisfy those against the others.

Every reduct contains a minimal set of a relaxation. So if each such set within the budget preserves, or has
no superset within the budget, no reduct is missed. Otherwise the relaxation grows, and the search restarts.
"""

from collections.abc import Callable, Generator

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.cnf.problem import MeasureForm
from satred.engines.search.linear_search import LinearSearch
from satred.measures.measure import LinearConstraints, Measure
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_nonallocating

_FIRST_CONSTRAINT_COUNT = 512
# Checking this many constraints takes about as long as one batch of the search.
_CHECKS_PER_BATCH = 1_000_000
_SETS_PER_CHECK = 32


@compile_nonallocating
def _find_violated(
    weights: NDArray[np.float64],
    limits: NDArray[np.float64],
    starts: Indices,
    members: Indices,
    found: Indices,
) -> None:
    """For each set: the first constraint whose sum is below its limit, or the number of constraints."""
    for index in range(len(found)):
        columns, constraint = members[starts[index] : starts[index + 1]], 0
        while constraint < len(limits):
            total = 0.0
            for position in range(len(columns)):
                total += weights[np.uintp(constraint), np.uintp(columns[position])]
            if total < limits[np.uintp(constraint)]:
                break
            constraint += 1
        found[index] = constraint


class RelaxedSearch:
    """The required attributes alone must not preserve."""

    def __init__(self, form: MeasureForm[Measure], linear: LinearConstraints, costs: Indices) -> None:
        self._form, self._costs, self._is_complete = form, costs, linear.is_complete
        self._optional = np.array(bits.list_members(form.available & ~form.required), np.intp)
        # `LinearSearch` needs the required attributes to fail, so it gets such constraints first.
        order = linear.rank_by_weight()[0]
        is_violated = linear.thresholds[order] > linear.error
        self._linear = linear.select_constraints(np.concatenate([order[is_violated], order[~is_violated]]))
        self._limits = self._linear.thresholds - linear.error
        self._is_active = np.arange(len(self._limits)) < _FIRST_CONSTRAINT_COUNT

    def iterate_reducts(
        self, get_max_cost: Callable[[], int], execution: ExecutionContext
    ) -> Generator[Bits, None, bool]:
        """Reducts that cost at most `get_max_cost()`, some repeatedly. Returns whether they were all."""
        if not (self._limits > 0).any():
            return False
        while True:
            active_count = np.count_nonzero(self._is_active)
            if (yield from self._search_active(get_max_cost, execution)):
                return True
            if active_count == len(self._is_active):
                return False
            self._is_active[np.flatnonzero(~self._is_active)[:active_count]] = True

    def _search_active(
        self, get_max_cost: Callable[[], int], execution: ExecutionContext
    ) -> Generator[Bits, None, bool]:
        """Stops with False if a reduct may be missed, or if checking takes longer than searching."""
        measure, min_cost = self._form.measure, self._costs[self._optional].min()
        search = LinearSearch(
            self._form, self._linear.select_constraints(np.flatnonzero(self._is_active)), self._costs
        )
        is_exact, check_budget = self._is_complete and self._is_active.all(), 0
        for batch in search.iterate_reducts(get_max_cost, execution):
            if is_exact:
                yield batch
                continue
            check_budget += _CHECKS_PER_BATCH
            for start in range(0, len(batch), _SETS_PER_CHECK):
                execution.check()
                sets = batch[start : start + _SETS_PER_CHECK]
                flags = bits.to_flags(sets, measure.attribute_count)
                violated = self._find_violated(flags)
                self._is_active[violated[violated < len(self._limits)]] = True
                check_budget -= int(violated.sum())
                is_preserving = violated == len(self._limits)
                if is_preserving.any():
                    is_preserving[is_preserving] = measure.flag_preserving(flags[is_preserving], execution)
                    yield sets[is_preserving]
                failing_costs = flags[~is_preserving] @ self._costs
                if check_budget < 0 or (failing_costs + min_cost <= get_max_cost()).any():
                    return False
        return True

    def _find_violated(self, sets: NDArray[np.bool_]) -> Indices:
        found = np.empty(len(sets), np.intp)
        starts, members = bits.to_sparse(bits.from_flags(sets[:, self._optional]))
        _find_violated(self._linear.weights, self._limits, starts, members, found)
        return found
