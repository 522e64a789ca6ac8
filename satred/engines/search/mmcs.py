"""The search kernel: a depth-first search over hitting sets, eight clauses at a time.

It follows MMCS (Murakami and Uno, 2014). A node has *selected* attributes and *candidates*, which may
still be added. It branches on the unhit clause with the fewest candidates, and each branch excludes
the attributes of the branches before it. A clause is *critical* for a selected attribute if no other
selected attribute hits it; a set is minimal while each of its attributes has a critical clause. Unlike MMCS:

- every level has a compact copy of the clauses that are still relevant, so that all loops are vector loops;
- an attribute that lies in all the critical clauses of a selected one stops being a candidate at once;
- a selected attribute's list of critical clauses is dropped once one of them has no candidate;
- the attributes that lie in all unhit clauses complete a set, and need no node of their own.

A node determines its whole subtree, so the search can stop anywhere and return the remaining work as
*subproblems*: pairs of selected attributes and candidates.
"""

from typing import NamedTuple

import numpy as np

from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import (
    LANES,
    broadcast_word,
    clear_lowest_bit,
    find_lowest_bit,
    fold_and,
    fold_min,
    fold_or,
    load_lanes,
    make_bit,
    make_lane_indices,
    mask_first_lanes,
    mask_nonzero,
    min_lanes,
    popcount,
    popcount_lanes,
    select_lanes,
    store_packed,
)
from satred.engines.search.pruning import prune_by_dual_ascent, prune_by_lagrangian_bound
from satred.engines.search.search_stack import UNLIMITED, SearchStack
from satred.runtime.jit import compile_inline, compile_nonallocating

# The two rows of a subproblem.
SELECTED, CANDIDATES = range(2)
# A node completes at most 64 sets per word. The output buffer keeps space for two nodes in reserve.
RESERVED_RESULTS_PER_WORD = 128
# With more unhit clauses per attribute, the Lagrangian bound costs more than it prunes.
_MAX_LAGRANGIAN_CLAUSES_PER_ATTRIBUTE = 10
# A clause's candidate count is packed above its column index, so that one minimum finds both.
_COLUMN_BITS = 40
# The clauses that are intersected between two tests for an empty intersection.
_CLAUSES_PER_EMPTINESS_TEST = 6 * LANES


class SearchParameters(NamedTuple):
    # (attribute_count,)
    costs: Indices
    # The maximum cost of a set, or UNLIMITED.
    budget: int
    # If true, find every minimal hitting set. Otherwise stop at the first node that completes hitting
    # sets, and leave it as the last subproblem; that mode prunes nothing that further clauses could need.
    enumerates: bool
    # Requires a budget.
    uses_lagrangian: bool
    step_quota: int


def make_unroll_hint(word_count: int) -> tuple[int, ...]:
    """Numba specializes on a tuple's length, which gives a kernel for one word, for two, and for any."""
    return (0,) * word_count if word_count <= 2 else ()


@compile_nonallocating
def search_subproblems(
    unroll_hint: tuple[int, ...],
    clauses: Bits,
    parameters: SearchParameters,
    stack: SearchStack,
    subproblems: Bits,
    subproblem_count: int,
    results: Bits,
) -> tuple[int, int, int]:
    """Search from the last subproblem for about `step_quota` steps; count subproblems, results and steps.

    `clauses` is (clause_count, word_count). `subproblems` is (capacity, 2, word_count), with
    `subproblem_count` rows in use and one more available per level of `stack`. `results` is
    (capacity, word_count), and receives the hitting sets within the budget.
    """
    costs, budget, enumerates, uses_lagrangian, step_quota = parameters
    word_count = len(unroll_hint) or clauses.shape[1]
    frames = stack.frames
    max_arena_top = stack.arena.shape[1] - 2 * (len(clauses) + 2 * LANES)
    max_result_count = len(results) - RESERVED_RESULTS_PER_WORD * word_count
    max_lagrangian_clauses = _MAX_LAGRANGIAN_CLAUSES_PER_ATTRIBUTE * len(costs)
    min_cost = UNLIMITED
    for attribute in range(len(costs)):
        min_cost = min(min_cost, costs[attribute])
    result_count = step_count = 0
    while subproblem_count and step_count <= step_quota and result_count <= max_result_count:
        subproblem_count -= 1
        _load_subproblem(stack, clauses, subproblems, subproblem_count, parameters)
        step_count += 4 * word_count * len(clauses)
        level, needs_expansion, has_branched, has_multipliers = 0, True, False, False
        while level >= 0:
            frame = frames[level]
            if needs_expansion:
                needs_expansion = False
                if budget < UNLIMITED and not prune_by_dual_ascent(stack, level, word_count, costs):
                    level -= 1
                    continue
                result_count = _write_completed_sets(stack, level, word_count, results, result_count)
                if result_count and not enumerates:
                    subproblem_count = _save_open_nodes(stack, level, subproblems, subproblem_count)
                    return subproblem_count, result_count, step_count
                frame.needs_revisit = False
                branch_count = _select_branch_clause(stack, level, word_count)
                if (
                    uses_lagrangian
                    and branch_count > 1
                    and frame.unhit_end - frame.unhit_start <= max_lagrangian_clauses
                ):
                    step_count += prune_by_lagrangian_bound(stack, level, word_count, costs, has_multipliers)
                    has_multipliers = True
            attribute = _find_next_branch(stack, level, word_count)
            if attribute < 0:
                needs_expansion = frame.needs_revisit != 0
                level -= not needs_expansion
                continue
            is_full = (
                level + 1 == len(frames) or frame.arena_top > max_arena_top or result_count > max_result_count
            )
            if has_branched and (is_full or step_count > step_quota):
                return _save_open_nodes(stack, level, subproblems, subproblem_count), result_count, step_count
            has_branched = True
            stack.branches[level, attribute >> 6] ^= make_bit(attribute)
            stack.candidates[level, attribute >> 6] ^= make_bit(attribute)
            step_count += 16 * word_count
            if budget < UNLIMITED:
                child_budget = frames[level + 1].remaining_budget = frame.remaining_budget - costs[attribute]
                if child_budget < 2 * min_cost and not _has_completion(stack, level, word_count, attribute):
                    continue
            step_count += word_count * (40 + frame.arena_top - frame.unhit_start) // 4
            if _push_child(stack, level, word_count, attribute, enumerates, uses_lagrangian):
                level, needs_expansion = level + 1, True
    return subproblem_count, result_count, step_count


@compile_inline
def _load_subproblem(
    stack: SearchStack, clauses: Bits, subproblems: Bits, index: int, parameters: SearchParameters
) -> None:
    """Make `subproblems[index]` level 0: partition `clauses` into the unhit ones and the critical lists."""
    arena, list_offsets, cursors, costs = (
        stack.arena,
        stack.list_offsets,
        stack.list_cursors,
        parameters.costs,
    )
    word_count, frame = clauses.shape[1], stack.frames[0]
    for word in range(word_count):
        stack.selected[0, word] = subproblems[index, SELECTED, word]
        stack.candidates[0, word] = stack.completing[0, word] = subproblems[index, CANDIDATES, word]
    frame.remaining_budget = parameters.budget
    for attribute in range(len(costs)):
        cursors[attribute] = 0
        if stack.selected[0, attribute >> 6] & make_bit(attribute):
            frame.remaining_budget -= costs[attribute]
    max_hit_count = 1 if parameters.enumerates else 0
    unhit_count = list_count = arena_top = 0
    # A counting sort: the first pass measures each list, and the second copies the clauses.
    for is_copy_pass in (False, True):
        unhit_count = 0
        for clause in range(len(clauses)):
            hit_count = hitting_attribute = 0
            for word in range(word_count):
                hit_bits = clauses[clause, word] & stack.selected[0, word]
                hit_count += popcount(hit_bits)
                hitting_attribute += 64 * word + find_lowest_bit(hit_bits) if hit_bits else 0
            if hit_count > max_hit_count:
                continue
            column = cursors[hitting_attribute] if hit_count else unhit_count
            cursors[hitting_attribute] += hit_count
            unhit_count += 1 - hit_count
            if is_copy_pass:
                stack.multipliers[column] = 0
                for word in range(word_count):
                    arena[word, column] = clauses[clause, word]
                    if not hit_count:
                        stack.completing[0, word] &= clauses[clause, word]
        if not is_copy_pass:
            arena_top = list_offsets[0, 0] = unhit_count
            for attribute in range(len(costs)):
                if cursors[attribute]:
                    cursors[attribute], arena_top = arena_top, arena_top + cursors[attribute]
                    list_count += 1
                    list_offsets[0, list_count] = arena_top
    frame.unhit_start, frame.unhit_end = 0, unhit_count
    frame.arena_top, frame.list_count = arena_top, list_count


@compile_inline
def _save_open_nodes(stack: SearchStack, level: int, subproblems: Bits, subproblem_count: int) -> int:
    """Append `level` and its unfinished ancestors to `subproblems`, and return the new `subproblem_count`."""
    for open_level in range(level + 1):
        is_unfinished = open_level == level or stack.frames[open_level].needs_revisit != 0
        for word in range(subproblems.shape[2]):
            subproblems[subproblem_count, SELECTED, word] = stack.selected[open_level, word]
            subproblems[subproblem_count, CANDIDATES, word] = stack.candidates[open_level, word]
            is_unfinished |= stack.branches[open_level, word] != 0
        subproblem_count += is_unfinished
    return subproblem_count


@compile_inline
def _write_completed_sets(
    stack: SearchStack, level: int, word_count: int, results: Bits, result_count: int
) -> int:
    """Append to `results` the hitting sets that add one candidate to `level`; return the new count."""
    for word in range(word_count):
        remaining_bits = stack.completing[level, word] & stack.candidates[level, word]
        while remaining_bits:
            for result_word in range(word_count):
                results[result_count, result_word] = stack.selected[level, result_word]
            results[result_count, word] |= remaining_bits ^ clear_lowest_bit(remaining_bits)
            remaining_bits = clear_lowest_bit(remaining_bits)
            result_count += 1
    return result_count


@compile_inline
def _select_branch_clause(stack: SearchStack, level: int, word_count: int) -> int:
    """Set the branches of `level` from the unhit clause with the fewest candidates, and return their count.

    The completing attributes are removed from the candidates first.
    """
    arena, candidates, capacity = stack.arena, stack.candidates, stack.arena.shape[1]
    for word in range(word_count):
        candidates[level, word] &= ~stack.completing[level, word]
    min_keys, end = ~broadcast_word(0), stack.frames[level].unhit_end
    for block in range(stack.frames[level].unhit_start, end, LANES):
        counts = broadcast_word(0)
        for word in range(word_count):
            counts += popcount_lanes(
                load_lanes(arena, word * capacity + block) & broadcast_word(candidates[level, word])
            )
        keys = counts << broadcast_word(_COLUMN_BITS) | make_lane_indices(block)
        min_keys = select_lanes(mask_first_lanes(end - block), min_lanes(min_keys, keys), min_keys)
    min_key = fold_min(min_keys)
    column = min_key & ((1 << _COLUMN_BITS) - 1)
    for word in range(word_count):
        stack.branches[level, word] = arena[word, column] & candidates[level, word]
    return int(min_key >> _COLUMN_BITS)


@compile_inline
def _find_next_branch(stack: SearchStack, level: int, word_count: int) -> int:
    """The lowest attribute among the branches of `level`, or -1 if there is none."""
    for word in range(word_count):
        if stack.branches[level, word]:
            return int(64 * word + find_lowest_bit(stack.branches[level, word]))
    return -1


@compile_inline
def _push_child(
    stack: SearchStack, level: int, word_count: int, attribute: int, enumerates: bool, uses_lagrangian: bool
) -> bool:
    """Fill `level + 1` with the node that also selects `attribute`. Return whether it has a candidate."""
    arena, candidates, list_offsets = stack.arena, stack.candidates, stack.list_offsets
    capacity, child, frame = arena.shape[1], level + 1, stack.frames[level]
    attribute_lanes = broadcast_word(make_bit(attribute))
    attribute_offset = (attribute >> 6) * capacity if word_count > 1 else 0
    start, end, child_start = frame.unhit_start, frame.unhit_end, frame.arena_top
    first_list_start = child_start + end - start + LANES
    unhit_count = arena_top = 0
    for word in range(word_count):
        # Each unhit clause stays unhit, or becomes critical for `attribute`.
        unhit_intersection, unhit_union = ~broadcast_word(0), broadcast_word(0)
        critical_intersection = ~broadcast_word(0)
        unhit_count, arena_top = 0, first_list_start
        for block in range(start, end, LANES):
            clauses, valid_mask = load_lanes(arena, word * capacity + block), mask_first_lanes(end - block)
            hit_mask = (
                mask_nonzero(load_lanes(arena, attribute_offset + block) & attribute_lanes) & valid_mask
            )
            unhit_mask = hit_mask ^ valid_mask
            store_packed(arena, word * capacity + child_start + unhit_count, clauses, unhit_mask)
            if uses_lagrangian:
                multipliers = load_lanes(stack.multipliers, block)
                store_packed(stack.multipliers, child_start + unhit_count, multipliers, unhit_mask)
            unhit_count += popcount(unhit_mask)
            unhit_intersection = select_lanes(unhit_mask, unhit_intersection & clauses, unhit_intersection)
            if enumerates:
                store_packed(arena, word * capacity + arena_top, clauses, hit_mask)
                arena_top += popcount(hit_mask)
                unhit_union = select_lanes(unhit_mask, unhit_union | clauses, unhit_union)
                critical_intersection = select_lanes(
                    hit_mask, critical_intersection & clauses, critical_intersection
                )
        child_candidates = candidates[level, word]
        if enumerates:
            child_candidates &= fold_or(unhit_union) & ~fold_and(critical_intersection)
        stack.selected[child, word], candidates[child, word] = stack.selected[level, word], child_candidates
        stack.completing[child, word] = fold_and(unhit_intersection)
    stack.selected[child, attribute >> 6] |= make_bit(attribute)
    list_offsets[child, 0], list_offsets[child, 1], list_count = first_list_start, arena_top, int(enumerates)

    # The parent's critical clauses stay critical unless `attribute` hits them.
    for list_index in range(frame.list_count):
        list_start, list_end = list_offsets[level, list_index], list_offsets[level, list_index + 1]
        # `permanent_mask` becomes nonzero if a retained clause has no candidate, and so stays critical.
        column, permanent_mask = arena_top, 0
        for word in range(word_count):
            intersection, column = ~broadcast_word(0), arena_top
            candidate_lanes = broadcast_word(candidates[child, word])
            for block in range(list_start, list_end, LANES):
                clauses = load_lanes(arena, word * capacity + block)
                retained_mask = mask_first_lanes(list_end - block) & ~mask_nonzero(
                    load_lanes(arena, attribute_offset + block) & attribute_lanes
                )
                store_packed(arena, word * capacity + column, clauses, retained_mask)
                column += popcount(retained_mask)
                intersection = select_lanes(retained_mask, intersection & clauses, intersection)
                block_index = np.uintp(block - list_start) >> 3
                disjoint_mask = stack.block_masks[block_index] if word else retained_mask
                disjoint_mask &= ~mask_nonzero(clauses & candidate_lanes)
                if word + 1 < word_count:
                    stack.block_masks[block_index] = disjoint_mask
                else:
                    permanent_mask |= disjoint_mask
            candidates[child, word] &= ~fold_and(intersection)
        arena_top = arena_top if permanent_mask else column
        list_count += not permanent_mask
        list_offsets[child, list_count] = arena_top

    child_frame = stack.frames[child]
    child_frame.unhit_start, child_frame.unhit_end = child_start, child_start + unhit_count
    child_frame.arena_top, child_frame.list_count = arena_top, list_count
    candidate_union = np.uint64(0)
    for word in range(word_count):
        candidate_union |= candidates[child, word]
    return bool(candidate_union)


@compile_inline
def _has_completion(stack: SearchStack, level: int, word_count: int, attribute: int) -> bool:
    """Whether a candidate of `level` hits every unhit clause that lacks `attribute`.

    The intersection is usually empty after a few clauses, so the loop tests it periodically.
    """
    arena, capacity, end = stack.arena, stack.arena.shape[1], stack.frames[level].unhit_end
    attribute_lanes = broadcast_word(make_bit(attribute))
    attribute_offset = (attribute >> 6) * capacity if word_count > 1 else 0
    for word in range(word_count):
        remaining_bits, start = stack.candidates[level, word], stack.frames[level].unhit_start
        while remaining_bits and start < end:
            intersection = broadcast_word(remaining_bits)
            for block in range(start, min(end, start + _CLAUSES_PER_EMPTINESS_TEST), LANES):
                unhit_mask = mask_first_lanes(end - block) & ~mask_nonzero(
                    load_lanes(arena, attribute_offset + block) & attribute_lanes
                )
                clauses = load_lanes(arena, word * capacity + block)
                intersection = select_lanes(unhit_mask, intersection & clauses, intersection)
            remaining_bits, start = fold_and(intersection), start + _CLAUSES_PER_EMPTINESS_TEST
        if remaining_bits:
            return True
    return False
