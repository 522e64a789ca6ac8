"""Cheap hitting sets by local search. It proves nothing: it gives the exact engines an upper bound."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.incidence import IncidenceLists
from satred.engines.common import thresholds, weighting
from satred.engines.common.known_clauses import KnownClauses

# Costs are rounded down to keep their sum within this many bits.
_MAX_COST_BITS = 61


class LocalSearch:
    """A resumable search that depends only on its calls' arguments. `clauses` may grow between calls.

    Of a large bit matrix it holds only a working set: the shortest clauses, and those that it has violated.
    """

    def __init__(self, clauses: KnownClauses, costs: Sequence[int], seed: int = 0) -> None:
        self._known_clauses = clauses
        self._cost_shift = max(0, sum(costs).bit_length() - _MAX_COST_BITS)
        self._costs = np.array([cost >> self._cost_shift for cost in costs], np.int64)
        self._clauses = (
            clauses.lists
            if clauses.uses_lists
            else clauses.list_shortest(thresholds.LOCAL_SEARCH_INITIAL_LITERALS)
        )
        self._initial_weight = 1 + min(
            len(clauses) // thresholds.CLAUSES_PER_INITIAL_WEIGHT, thresholds.MAX_INITIAL_WEIGHT
        )
        weights = np.full(len(self._clauses), self._initial_weight)
        self._load_clauses(np.zeros(len(costs), np.bool_), weights, seed)

    def find_cheaper_set(self, upper_bound: int | None, step_quota: int) -> int | None:
        """The best minimal hitting set of the known clauses that about `step_quota` steps find, if any.

        It costs less than `upper_bound`, up to rounding. Without that bound, or if the known clauses are
        incomplete, it is the first one found.
        """
        best_subset = None
        cost_limit = 1 << _MAX_COST_BITS if upper_bound is None else upper_bound >> self._cost_shift
        is_first_enough = upper_bound is None or not self._known_clauses.is_complete
        while step_quota > 0:
            state, has_all_clauses = self._state, len(self._clauses) == len(self._known_clauses)
            state.counters[weighting.COST_LIMIT] = cost_limit
            has_improved, step_quota = weighting.run_moves(
                self._instance, state, step_quota, is_first_enough or not has_all_clauses
            )
            if not has_improved:
                break
            subset = bits.flags_to_subset(state.is_in_best)
            if not has_all_clauses:
                step_quota -= self._known_clauses.scan_step_count
                unhit = self._known_clauses.list_unhit(subset, 64 + len(self._clauses) // 4)
                if len(unhit):
                    step_quota -= self._append_clauses(unhit)
                    continue
            best_subset, cost_limit = subset, state.counters[weighting.COST_LIMIT]
            if is_first_enough:
                break
        return best_subset

    def _append_clauses(self, clauses: IncidenceLists) -> int:
        """Extend the working set, and return the number of steps that this counts for."""
        state, self._clauses = self._state, self._clauses.append_rows(clauses)
        weights = np.append(state.weights, np.full(len(clauses), self._initial_weight))
        self._load_clauses(state.is_selected, weights, state.counters[weighting.RANDOM_STATE])
        return thresholds.LOAD_STEPS_PER_LITERAL * len(self._clauses.members) + thresholds.LOAD_OVERHEAD_STEPS

    def _load_clauses(self, is_selected: NDArray[np.bool_], weights: NDArray[np.int64], seed: int) -> None:
        self._instance, self._state = _create_state(self._clauses, self._costs, is_selected, weights, seed)


def _create_state(
    clauses: IncidenceLists,
    costs: NDArray[np.int64],
    is_selected: NDArray[np.bool_],
    weights: NDArray[np.int64],
    seed: int,
) -> tuple[weighting.Instance, weighting.State]:
    columns, attribute_count = clauses.transpose(), len(costs)
    inverse_costs = costs.max(initial=1) / np.maximum(costs, 1e-6)
    instance = weighting.Instance(
        clauses.starts,
        clauses.members.astype(np.int32),
        columns.starts,
        columns.members.astype(np.int32),
        costs,
        inverse_costs,
        int(costs.min(initial=1 << _MAX_COST_BITS)),
    )
    selected = np.flatnonzero(is_selected)
    selected_columns = columns.select_rows(selected)
    hit_counts, hit_xors = selected_columns.count_degrees(), np.zeros(len(clauses), np.intp)
    np.bitwise_xor.at(hit_xors, selected_columns.members, np.repeat(selected, selected_columns.sizes))
    scores = columns.sum_rows(weights * (hit_counts == 0))
    scores[selected] = selected_columns.sum_rows(weights * (hit_counts == 1))
    # A sorted array is a heap. The unselected attributes and the hit clauses only pad their arrays.
    keys = np.where(is_selected, scores * inverse_costs, np.inf)
    heap, unhit = np.argsort(keys, kind="stable"), np.argsort(hit_counts > 0, kind="stable")
    counters = np.zeros(weighting.COUNTER_COUNT, np.int64)
    counters[weighting.COST], counters[weighting.SELECTED_COUNT] = costs[selected].sum(), len(selected)
    counters[weighting.UNHIT_COUNT] = np.count_nonzero(hit_counts == 0)
    # No attribute is tabu at first.
    counters[weighting.RANDOM_STATE], counters[weighting.MOVE_INDEX] = seed, weighting.MAX_TENURE
    state = weighting.State(
        counters,
        is_selected=is_selected,
        scores=scores,
        last_moves=np.zeros(attribute_count, np.int64),
        heap=heap.astype(np.int32),
        heap_keys=keys[heap],
        heap_indices=np.argsort(heap).astype(np.int32),
        is_in_best=is_selected.copy(),
        changed=np.zeros(attribute_count, np.int32),
        is_changed=np.zeros(attribute_count, np.bool_),
        weights=weights,
        hit_counts=hit_counts.astype(np.int32),
        hit_xors=hit_xors.astype(np.int32),
        unhit=unhit.astype(np.int32),
        unhit_indices=np.argsort(unhit).astype(np.int32),
    )
    return instance, state
