"""Lower bounds on the cost of hitting a node's unhit clauses, in exact integers.

Both bounds give each clause a multiplier, and subtract from each attribute's cost the multipliers of its
clauses. The *reduced cost* that remains is what selecting the attribute adds to the bound, so both also
eliminate candidates. In every function, the node is `level` of `stack`, and `costs` is (attribute_count,).
"""

import numpy as np

from satred.bitsets.bits import Indices
from satred.bitsets.lanes import (
    LANES,
    broadcast_word,
    clear_lowest_bit,
    find_lowest_bit,
    load_lanes,
    make_bit,
    mask_first_lanes,
    mask_nonzero,
    popcount,
    popcount_lanes,
    select_lanes,
    store_lanes,
)
from satred.engines.search.search_stack import UNLIMITED, SearchStack
from satred.runtime.jit import compile_inline

# Subgradient iterations when starting from the parent's multipliers, and when starting from zero.
_WARM_ITERATIONS = 12
_COLD_ITERATIONS = 120


@compile_inline
def prune_by_dual_ascent(stack: SearchStack, level: int, word_count: int, costs: Indices) -> bool:
    """Remove the candidates that exceed the remaining budget. Return False if the node itself does.

    Each clause in turn gets as its multiplier the minimum reduced cost of its candidates.
    """
    arena, candidates, reduced_costs = stack.arena, stack.candidates, stack.reduced_costs
    zero_cost, capacity, frame = stack.zero_cost_attributes, arena.shape[1], stack.frames[level]
    end, slack = frame.unhit_end, frame.remaining_budget
    _reset_reduced_costs(stack, level, word_count, costs)
    for word in range(word_count):
        zero_cost[word] = 0
    for block in range(frame.unhit_start, end, LANES):
        pending_mask = mask_first_lanes(end - block)
        while True:
            for word in range(word_count):
                clauses = load_lanes(arena, word * capacity + block)
                pending_mask &= ~mask_nonzero(clauses & broadcast_word(zero_cost[word]))
            if not pending_mask:
                break
            column, multiplier = block + find_lowest_bit(pending_mask), UNLIMITED
            for word in range(word_count):
                remaining_bits = arena[word, column] & candidates[level, word]
                while remaining_bits:
                    multiplier = min(multiplier, reduced_costs[64 * word + find_lowest_bit(remaining_bits)])
                    remaining_bits = clear_lowest_bit(remaining_bits)
            slack -= multiplier
            if slack < 0:
                return False
            for word in range(word_count):
                remaining_bits = arena[word, column] & candidates[level, word]
                while remaining_bits:
                    bit = find_lowest_bit(remaining_bits)
                    reduced_costs[64 * word + bit] -= multiplier
                    zero_cost[word] |= make_bit(bit) if reduced_costs[64 * word + bit] == 0 else np.uint64(0)
                    remaining_bits = clear_lowest_bit(remaining_bits)
    for word in range(word_count):
        remaining_bits = candidates[level, word]
        while remaining_bits:
            bit = find_lowest_bit(remaining_bits)
            if reduced_costs[64 * word + bit] > slack:
                candidates[level, word] ^= make_bit(bit)
            remaining_bits = clear_lowest_bit(remaining_bits)
    return True


@compile_inline
def prune_by_lagrangian_bound(
    stack: SearchStack, level: int, word_count: int, costs: Indices, has_multipliers: bool
) -> int:
    """Apply the Lagrangian bound, which approaches the LP bound. Return the number of steps taken.

    For any multipliers, a hitting set costs at least their sum plus all negative reduced costs. Subgradient
    iterations improve the multipliers, starting from the parent's if `has_multipliers`.

    The node's branches are replaced: by none if it is pruned, and otherwise by a single attribute. Unless
    that attribute is forced, the node is then revisited without it.
    """
    arena, candidates, multipliers = stack.arena, stack.candidates, stack.multipliers
    reduced_costs, negative_cost = stack.reduced_costs, stack.negative_cost_attributes
    subgradient, capacity, frame = stack.subgradient, arena.shape[1], stack.frames[level]
    start, end, budget = frame.unhit_start, frame.unhit_end, frame.remaining_budget
    _reset_reduced_costs(stack, level, word_count, costs)
    multiplier_sum = step_count = 0
    iteration_count = _WARM_ITERATIONS if has_multipliers else _COLD_ITERATIONS
    for column in range(start, end):
        if multipliers[column]:
            multiplier_sum += multipliers[column]
            _add_to_candidates(stack, level, word_count, column, reduced_costs, -multipliers[column])
    step_factor, best_bound, stall_count, bound = 1.8, -UNLIMITED, 0, 0
    for iteration in range(iteration_count + 1):
        bound = multiplier_sum
        for word in range(word_count):
            remaining_bits, negative_bits = candidates[level, word], np.uint64(0)
            while remaining_bits:
                bit = find_lowest_bit(remaining_bits)
                reduced_cost = reduced_costs[np.uintp(64 * word + bit)]
                # Multiplication, since a branch here would be unpredictable.
                bound += reduced_cost * (reduced_cost < 0)
                negative_bits |= make_bit(bit) * np.uint64(reduced_cost < 0)
                remaining_bits = clear_lowest_bit(remaining_bits)
            negative_cost[word] = negative_bits
        if bound > budget:
            for word in range(word_count):
                stack.branches[level, word] = 0
            return step_count
        if iteration == iteration_count:
            break
        stall_count = 0 if bound > best_bound else stall_count + 1
        best_bound = max(best_bound, bound)
        if stall_count == 3 + iteration_count // 20:
            step_factor, stall_count = step_factor / 2, 0
        # A clause's subgradient is 1 minus its number of attributes with a negative reduced cost.
        for block in range(start, end, LANES):
            hit_counts = broadcast_word(0)
            for word in range(word_count):
                clauses = load_lanes(arena, word * capacity + block)
                hit_counts += popcount_lanes(clauses & broadcast_word(negative_cost[word]))
            active_mask = mask_first_lanes(end - block) & (
                ~mask_nonzero(hit_counts) | mask_nonzero(load_lanes(multipliers, block))
            )
            components = select_lanes(active_mask, ~hit_counts + broadcast_word(2), broadcast_word(0))
            store_lanes(subgradient, block - start, components)
        squared_norm = 0
        for index in range(end - start):
            squared_norm += subgradient[index] * subgradient[index]
        if not squared_norm:
            break
        step_size = int(step_factor * (budget + budget // 50 - bound) / squared_norm) + 1
        for block in range(start, end, LANES):
            active_mask = mask_nonzero(load_lanes(subgradient, block - start))
            while active_mask:
                column = block + find_lowest_bit(active_mask)
                active_mask &= active_mask - 1
                multiplier = multipliers[column]
                delta = min(max(step_size * subgradient[column - start], -multiplier), budget - multiplier)
                multipliers[column] += delta
                multiplier_sum += delta
                _add_to_candidates(stack, level, word_count, column, reduced_costs, -delta)
        step_count += (end - start + 64) * (word_count + 8)

    branch_attribute, is_forced = -1, False
    for word in range(word_count):
        stack.branches[level, word], remaining_bits = 0, candidates[level, word]
        while remaining_bits:
            attribute = 64 * word + find_lowest_bit(remaining_bits)
            remaining_bits = clear_lowest_bit(remaining_bits)
            if reduced_costs[attribute] > budget - bound:
                candidates[level, word] ^= make_bit(attribute)
            elif -reduced_costs[attribute] > budget - bound:
                branch_attribute, is_forced = attribute, True
    if not is_forced:
        branch_attribute = _select_branch_attribute(stack, level, word_count)
    if branch_attribute >= 0:
        stack.branches[level, branch_attribute >> 6] = make_bit(branch_attribute)
        frame.needs_revisit = not is_forced
    return step_count


@compile_inline
def _reset_reduced_costs(stack: SearchStack, level: int, word_count: int, costs: Indices) -> None:
    """Set the reduced cost of each candidate of `level` to its entry in `costs`."""
    for word in range(word_count):
        remaining_bits = stack.candidates[level, word]
        while remaining_bits:
            attribute = 64 * word + find_lowest_bit(remaining_bits)
            stack.reduced_costs[attribute] = costs[attribute]
            remaining_bits = clear_lowest_bit(remaining_bits)


@compile_inline
def _select_branch_attribute(stack: SearchStack, level: int, word_count: int) -> int:
    """The candidate in the most unhit clauses, each weighted by 1 / size**2; -1 if a clause has none."""
    candidates, scores = stack.candidates, stack.branch_scores
    for attribute in range(64 * word_count):
        scores[attribute] = 0
    for column in range(stack.frames[level].unhit_start, stack.frames[level].unhit_end):
        size = 0
        for word in range(word_count):
            size += popcount(stack.arena[word, column] & candidates[level, word])
        if not size:
            return -1
        _add_to_candidates(stack, level, word_count, column, scores, int(2.0**36 / (size * size)))
    best_attribute = -1
    for word in range(word_count):
        remaining_bits = candidates[level, word]
        while remaining_bits:
            attribute = 64 * word + find_lowest_bit(remaining_bits)
            if best_attribute < 0 or scores[attribute] > scores[best_attribute]:
                best_attribute = attribute
            remaining_bits = clear_lowest_bit(remaining_bits)
    return best_attribute


@compile_inline
def _add_to_candidates(
    stack: SearchStack, level: int, word_count: int, column: int, values: Indices, delta: int
) -> None:
    """Add `delta` to `values`, (64 * word_count,), at each candidate of the clause in `column`."""
    for word in range(word_count):
        remaining_bits = stack.arena[word, column] & stack.candidates[level, word]
        while remaining_bits:
            values[np.uintp(64 * word + find_lowest_bit(remaining_bits))] += delta
            remaining_bits = clear_lowest_bit(remaining_bits)
