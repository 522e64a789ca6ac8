"""The kernel of local search: row weighting (Gao, Yao, Weise and Li, 2015) with a tabu rule.

A move adds the best attribute of a few random unhit clauses, and removes the least useful attributes until
another fits below the cost limit. Then a random unhit clause gains weight. A removed attribute is tabu for
a random number of moves.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.runtime.jit import compile_inline, compile_unvectorized

type Int32s = NDArray[np.int32]
type Int64s = NDArray[np.int64]
type Flags = NDArray[np.bool_]

# The indices of `State.counters`.
COST, COST_LIMIT, SELECTED_COUNT, UNHIT_COUNT, CHANGED_COUNT, MOVE_INDEX, RANDOM_STATE = range(7)
COUNTER_COUNT = 7
# A heap key is a score per cost, 0 or at least 1, plus the move index times this: the older attribute wins.
AGE_UNIT = 2.0**-40
# The steps that a heap update counts for. Any other step visits one incidence.
_HEAP_STEPS = 12
# An addition examines unhit clauses until it has seen this many attributes.
_MIN_CANDIDATE_COUNT = 16
# The range of the tabu tenure, in additions and removals.
_MIN_TENURE, MAX_TENURE = 2, 21


class Instance(NamedTuple):
    """The attributes of each clause and the clauses of each attribute, as compressed sparse rows."""

    clause_starts: Int64s
    clause_attributes: Int32s
    attribute_starts: Int64s
    attribute_clauses: Int32s
    # Each (attribute_count,). An inverse cost is the largest cost divided by the attribute's.
    costs: Int64s
    inverse_costs: NDArray[np.float64]
    min_cost: int


class State(NamedTuple):
    counters: Int64s
    # Each (attribute_count,). A score is the weight of the clauses that the attribute would hit if it
    # were added, or leave unhit if it were removed. `last_moves` has the index of its latest move.
    is_selected: Flags
    scores: Int64s
    last_moves: Int64s
    # The selected attributes as a binary min-heap, their keys, and each attribute's index in it.
    heap: Int32s
    heap_keys: NDArray[np.float64]
    heap_indices: Int32s
    # The best set, and a stack of the attributes that have moved since it was stored, with their flags.
    is_in_best: Flags
    changed: Int32s
    is_changed: Flags
    # Each (clause_count,): the weight, the number of selected attributes in it, and the XOR of their indices.
    weights: Int64s
    hit_counts: Int32s
    hit_xors: Int32s
    # The unhit clauses in any order, and each one's index in that array.
    unhit: Int32s
    unhit_indices: Int32s


@compile_unvectorized
def run_moves(instance: Instance, state: State, step_quota: int, stops_at_first: bool) -> tuple[bool, int]:
    """Move for about `step_quota` steps. Each minimal hitting set below the cost limit lowers that limit.

    Return whether one was stored in `state.is_in_best`, and the remaining quota.
    """
    counters, heap, heap_keys = state.counters, state.heap, state.heap_keys
    has_improved, added, must_weight = False, -1, False
    while True:
        selected_count, unhit_count = counters[SELECTED_COUNT], counters[UNHIT_COUNT]
        is_redundant = unhit_count == 0 and selected_count > 0 and heap_keys[0] < 1
        # While a clause is unhit, at least the cheapest attribute must still fit below the limit.
        reserve = instance.min_cost if unhit_count else 0
        if is_redundant or counters[COST] + reserve >= counters[COST_LIMIT]:
            if selected_count == 0:
                return has_improved, 0
            heap_index = 0
            # The attribute just added is tabu, or its move would be undone.
            if heap[0] == added and selected_count > 1 and not is_redundant:
                heap_index = 2 if selected_count > 2 and heap_keys[2] < heap_keys[1] else 1
            attribute = int(heap[heap_index])
        elif unhit_count == 0:
            for index in range(counters[CHANGED_COUNT]):
                changed = state.changed[index]
                state.is_in_best[changed], state.is_changed[changed] = state.is_selected[changed], False
            counters[CHANGED_COUNT], counters[COST_LIMIT], has_improved = 0, counters[COST], True
            if stops_at_first:
                return True, step_quota
            continue
        else:
            if must_weight:
                step_quota -= _increase_weight(
                    instance, state, state.unhit[_draw_index(counters, unhit_count)]
                )
            if step_quota <= 0:
                return has_improved, step_quota
            added, candidate_count = _select_addition(instance, state)
            attribute, step_quota, must_weight = added, step_quota - candidate_count, False
        must_weight |= state.is_selected[attribute]
        step_quota -= _flip_attribute(instance, state, attribute)


@compile_inline
def _draw_index(counters: Int64s, count: int) -> int:
    """A pseudorandom index below `count`, from a linear congruential generator."""
    counters[RANDOM_STATE] = counters[RANDOM_STATE] * 6364136223846793005 + 1442695040888963407
    return int((counters[RANDOM_STATE] >> 33 & 0x7FFFFFFF) * count >> 31)


@compile_inline
def _select_addition(instance: Instance, state: State) -> tuple[int, int]:
    """The sampled attribute with the highest score per cost, on a tie the oldest, and the sample's size."""
    counters = state.counters
    tabu_start = counters[MOVE_INDEX] - _MIN_TENURE - _draw_index(counters, MAX_TENURE - _MIN_TENURE + 1)
    best_attribute, best_key, candidate_count = -1, -np.inf, 0
    unhit_index = _draw_index(counters, counters[UNHIT_COUNT])
    for _ in range(counters[UNHIT_COUNT]):
        clause = state.unhit[unhit_index]
        start, stop = instance.clause_starts[clause], instance.clause_starts[clause + 1]
        for index in range(start, stop):
            attribute = instance.clause_attributes[index]
            last_move = state.last_moves[attribute]
            ratio = state.scores[attribute] * instance.inverse_costs[attribute] * (last_move <= tabu_start)
            key = ratio - last_move * AGE_UNIT
            if key > best_key:
                best_attribute, best_key = attribute, key
        candidate_count += stop - start
        if candidate_count >= _MIN_CANDIDATE_COUNT:
            break
        unhit_index = (unhit_index or counters[UNHIT_COUNT]) - 1
    return best_attribute, candidate_count


@compile_inline
def _increase_weight(instance: Instance, state: State, clause: int) -> int:
    """Add 1 to the weight of the unhit `clause`, and return the number of steps."""
    state.weights[clause] += 1
    start, stop = instance.clause_starts[clause], instance.clause_starts[clause + 1]
    for index in range(start, stop):
        state.scores[instance.clause_attributes[index]] += 1
    return int(stop - start)


@compile_inline
def _flip_attribute(instance: Instance, state: State, attribute: int) -> int:
    """Add or remove `attribute`, and return the number of steps."""
    counters, scores = state.counters, state.scores
    is_removal = state.is_selected[attribute]
    sign, saved_score = -1 if is_removal else 1, scores[attribute]
    start, stop = instance.attribute_starts[attribute], instance.attribute_starts[attribute + 1]
    step_count = 2 * (stop - start + _HEAP_STEPS)
    for clause_index in range(start, stop):
        clause = instance.attribute_clauses[clause_index]
        other_count = state.hit_counts[clause] - is_removal
        state.hit_counts[clause] += sign
        state.hit_xors[clause] ^= attribute
        if other_count == 1:
            other = state.hit_xors[clause] ^ (0 if is_removal else attribute)
            scores[other] -= sign * state.weights[clause]
            _sift_attribute(instance, state, other, state.heap_indices[other])
            step_count += _HEAP_STEPS
        elif other_count == 0:
            delta = sign * state.weights[clause]
            for index in range(instance.clause_starts[clause], instance.clause_starts[clause + 1]):
                scores[instance.clause_attributes[index]] -= delta
            step_count += instance.clause_starts[clause + 1] - instance.clause_starts[clause] + 4
            counters[UNHIT_COUNT] -= sign
            last_index = counters[UNHIT_COUNT] - is_removal
            moved = clause if is_removal else state.unhit[last_index]
            unhit_index = last_index if is_removal else state.unhit_indices[clause]
            state.unhit[unhit_index], state.unhit_indices[moved] = moved, unhit_index
    counters[MOVE_INDEX] += 1
    counters[COST] += sign * instance.costs[attribute]
    counters[SELECTED_COUNT] += sign
    scores[attribute], state.last_moves[attribute] = saved_score, counters[MOVE_INDEX]
    state.is_selected[attribute] = not is_removal
    if not state.is_changed[attribute]:
        state.changed[counters[CHANGED_COUNT]], state.is_changed[attribute] = attribute, True
        counters[CHANGED_COUNT] += 1
    last_index = counters[SELECTED_COUNT] - (not is_removal)
    moved = state.heap[last_index] if is_removal else attribute
    heap_index = state.heap_indices[attribute] if is_removal else last_index
    if heap_index < counters[SELECTED_COUNT]:
        _sift_attribute(instance, state, moved, heap_index)
    return int(step_count)


@compile_inline
def _sift_attribute(instance: Instance, state: State, attribute: int, heap_index: int) -> None:
    """Store `attribute` with its current key at `heap_index`, and restore the heap order."""
    heap, heap_keys, size = state.heap, state.heap_keys, state.counters[SELECTED_COUNT]
    key = state.scores[attribute] * instance.inverse_costs[attribute] + state.last_moves[attribute] * AGE_UNIT
    while True:
        source = (heap_index - 1) >> 1
        if heap_index == 0 or heap_keys[source] <= key:
            source = 2 * heap_index + 1
            if source + 1 < size:
                source += heap_keys[source + 1] < heap_keys[source]
            if source >= size or heap_keys[source] >= key:
                break
        heap[heap_index], heap_keys[heap_index] = heap[source], heap_keys[source]
        state.heap_indices[heap[source]] = heap_index
        heap_index = source
    heap[heap_index], heap_keys[heap_index], state.heap_indices[attribute] = attribute, key, heap_index
