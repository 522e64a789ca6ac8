"""The search kernel's working memory."""

from typing import Any, NamedTuple

import numpy as np

from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import LANES

UNLIMITED = 1 << 62

_FRAME = np.dtype(
    [
        # The level's unhit clauses are the arena's columns from `unhit_start` up to `unhit_end`.
        ("unhit_start", np.intp),
        ("unhit_end", np.intp),
        # The first column that the next level may use.
        ("arena_top", np.intp),
        # The number of its lists of critical clauses.
        ("list_count", np.intp),
        # The budget minus the cost of the selected attributes.
        ("remaining_budget", np.intp),
        # Nonzero if the branches do not cover the node, so that it must be expanded again after them.
        ("needs_revisit", np.intp),
    ]
)


class SearchStack(NamedTuple):
    """The path from a subproblem's root, which is level 0, to the current node."""

    # (word_count, capacity): each level's copy of its clauses, one per column.
    arena: Bits
    # (capacity,): the Lagrange multiplier of the clause in the same column.
    multipliers: Indices
    # (depth,) records of type _FRAME.
    frames: Any
    # Each (depth, word_count): the selected attributes, those that may be added, those still to be
    # branched on, and those that lie in all unhit clauses and so complete a hitting set.
    selected: Bits
    candidates: Bits
    branches: Bits
    completing: Bits
    # (depth, max_selected + 2): the first column of each list of critical clauses, then the end of the last.
    list_offsets: Indices

    # The rest is scratch space, valid within one step.
    # A lane mask per block of clauses, and a subgradient component per clause.
    block_masks: Indices
    subgradient: Indices
    # Each (64 * word_count,), indexed by attribute.
    list_cursors: Indices
    reduced_costs: Indices
    branch_scores: Indices
    # Each (word_count,): the attributes whose reduced cost is zero, and those where it is negative.
    zero_cost_attributes: Bits
    negative_cost_attributes: Bits


def allocate_stack(clauses: Bits, max_depth: int, max_arena_words: int) -> SearchStack:
    """A search that reaches either limit returns its open nodes as subproblems, and so loses nothing."""
    clause_count, word_count = clauses.shape
    max_selected = min(64 * word_count, clause_count)
    depth = min(max_selected, max_depth) + 2
    columns_per_level = 2 * (clause_count + 2 * LANES)
    capacity = columns_per_level * max(2, min(depth, max_arena_words // (word_count * columns_per_level)))
    return SearchStack(
        arena=np.empty((word_count, capacity), np.uint64),
        multipliers=np.empty(capacity, np.intp),
        frames=np.empty(depth, _FRAME),
        selected=np.empty((depth, word_count), np.uint64),
        candidates=np.empty((depth, word_count), np.uint64),
        branches=np.empty((depth, word_count), np.uint64),
        completing=np.empty((depth, word_count), np.uint64),
        list_offsets=np.empty((depth, max_selected + 2), np.intp),
        block_masks=np.empty(clause_count // LANES + 1, np.intp),
        subgradient=np.empty(clause_count + LANES, np.intp),
        list_cursors=np.empty(64 * word_count, np.intp),
        reduced_costs=np.empty(64 * word_count, np.intp),
        branch_scores=np.empty(64 * word_count, np.intp),
        zero_cost_attributes=np.empty(word_count, np.uint64),
        negative_cost_attributes=np.empty(word_count, np.uint64),
    )
