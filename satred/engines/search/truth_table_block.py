"""Computes the truth table of a block of sets for `truth_table_kernel`, in 16-bit lanes.

A constraint's *residual* is its threshold minus the selected weights, plus half of `margin`. It is surely
satisfied if that is at most 0, and surely violated above `margin`. An *entry* is
`residual << 32 + FRACTION_BITS | constraint`. A node lists the entries with a positive residual, by group.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.bitsets.lanes import (
    LANES,
    clear_lowest_bit,
    find_lowest_bit,
    load_lanes,
    make_bit,
)
from satred.bitsets.short_lanes import (
    SHORT_LANES,
    accumulate_shorts,
    broadcast_short,
    mask_shorts_above,
    max_shorts,
    min_shorts,
    subtract_shorts,
)
from satred.engines.search.answer_table import Answers, look_up_violation
from satred.runtime.jit import compile_inline, compile_nonallocating

# A start and a stop index in `State.entries`.
type Span = tuple[int, int]

# A *row* of sets fills the registers. The rows of a *tile* share one list of entries.
ROW_BITS, TILE_BITS, BLOCK_BITS = 7, 10, 14
ROW_SIZE, ROWS_PER_TILE = 1 << ROW_BITS, 1 << TILE_BITS - ROW_BITS
TILES_PER_BLOCK, WORDS_PER_TILE = 1 << BLOCK_BITS - TILE_BITS, 1 << TILE_BITS - 6
FRACTION_BITS = 16
# Sums of weights saturate here, so that a residual minus two of them fits in int16.
MAX_SUM = (1 << 14) - 1
# Evaluating a row on this many entries is cheaper than trying to avoid it.
_MAX_SHORT_LIST = 16
# In a query of the answer table: not one constraint, but whether the subset preserves.
ALL_CONSTRAINTS = (1 << 32) - 1

ENTRY_SHIFT = 32 + FRACTION_BITS


class Constraints(NamedTuple):
    # (constraint_count, attribute_count) and (constraint_count,): not scaled, and exact up to `error`.
    weights: NDArray[np.float64]
    thresholds: NDArray[np.float64]
    error: float
    # (constraint_count,): the attributes whose exact weight is not 0, and the group.
    supports: NDArray[np.uint64]
    groups: NDArray[np.int32]
    # The remaining fields are integers in units of 1 / `scale`, except `max_loss` and `loss_error`.
    scale: float
    margin: int
    # (attribute_count, constraint_count), with FRACTION_BITS.
    columns: NDArray[np.int32]
    # (attribute_count + 1, constraint_count): an upper bound on the sum of the first weights.
    prefix_sums: NDArray[np.int16]
    # (constraint_count, SHORT_LANES): the first weights.
    rounded_weights: NDArray[np.int16]
    # (constraint_count, ROW_SIZE) and (constraint_count * ROWS_PER_TILE,): the sums of subsets of weights.
    cell_sums: NDArray[np.int16]
    row_sums: NDArray[np.int16]
    # A group loses its greatest residual, clipped to [0, `max_group_loss`], which is 1 or MAX_SUM.
    max_group_loss: int
    # A set surely preserves with a loss of at most the first, and surely fails above the second.
    loss_limits: tuple[int, int]
    max_loss: float
    loss_error: float


class State(NamedTuple):
    cursor: Indices
    # (attribute_count + 1, 5): the node of the current path that has this many undecided attributes.
    frames: Indices
    entries: Indices
    # (2, capacity): the keys and the words.
    records: Indices
    # LANES words of padding, then a bit for each set of the block: whether it preserves.
    truth_table: NDArray[np.uint64]
    # (TILES_PER_BLOCK, 2): the spans of the tiles.
    tile_spans: Indices
    # (2 * ROW_SIZE,): the lower bounds on the losses of a row, then the upper bounds.
    losses: NDArray[np.int32]
    # (SHORT_LANES,): 0, 1, 2 and so on.
    lane_indices: NDArray[np.int16]


@compile_inline
def _fill_subset_sums(weights: NDArray[np.float64], scale: float, buffer: Any, sums: Any) -> None:
    for bit in range(len(weights)):
        size, weight = np.uintp(1 << bit), np.float32(weights[bit] * scale)
        for subset in range(size):
            buffer[size + subset] = buffer[subset] + weight
    for subset in range(np.uintp(1 << len(weights))):
        sums[subset] = np.int32(min(buffer[subset], np.float32(MAX_SUM)) + np.float32(0.5))


@compile_nonallocating
def fill_tables(constraints: Constraints, buffer: NDArray[np.float32]) -> None:
    """Fill the integer arrays of `constraints`. `buffer` has ROW_SIZE zeros."""
    scale = constraints.scale
    for index in range(len(constraints.weights)):
        weights, total = constraints.weights[index], 0.0
        _fill_subset_sums(weights[:ROW_BITS], scale, buffer, constraints.cell_sums[index])
        _fill_subset_sums(
            weights[ROW_BITS:TILE_BITS], scale, buffer, constraints.row_sums[index * ROWS_PER_TILE :]
        )
        for attribute in range(len(weights)):
            weight = min(weights[attribute] * scale, MAX_SUM)
            total = min(total + weight, MAX_SUM)
            constraints.columns[attribute, index] = np.int32(weight * (1 << FRACTION_BITS))
            constraints.prefix_sums[attribute + 1, index] = np.int32(total) + 1
            if attribute < SHORT_LANES:
                constraints.rounded_weights[index, attribute] = np.int32(weight + 0.5)


@compile_inline
def select_attribute(
    constraints: Constraints, entries: Indices, span: Span, attribute: int, top: int
) -> Span:
    """Append at `top` the entries in `span` whose residual stays positive with `attribute`."""
    column, stop = constraints.columns[attribute], top
    for index in range(span[0], span[1]):
        entry = entries[np.uintp(index)]
        entry -= np.int64(column[np.uint32(entry)]) << 32
        entries[np.uintp(stop)] = entry
        stop += entry >> ENTRY_SHIFT > 0
    return top, stop


@compile_inline
def _is_loss_above(
    constraints: Constraints, entries: Indices, span: Span, level: int, margin: int, limit: int
) -> bool:
    """Whether the loss exceeds `limit`, with the first `level` attributes and residuals less `margin`."""
    prefix_sums, loss, group_loss, group = constraints.prefix_sums[level], 0, 0, -1
    for index in range(span[0], span[1]):
        entry = entries[np.uintp(index)]
        residual = (entry >> ENTRY_SHIFT) - prefix_sums[np.uint32(entry)] - margin
        group_loss *= group == constraints.groups[np.uint32(entry)]
        group = constraints.groups[np.uint32(entry)]
        increase = max(min(residual, constraints.max_group_loss) - group_loss, 0)
        group_loss += increase
        loss += increase
        if loss > limit:
            return True
    return False


@compile_inline
def _is_surely_preserving(constraints: Constraints, entries: Indices, span: Span) -> bool:
    return not _is_loss_above(constraints, entries, span, 0, 0, constraints.loss_limits[0])


@compile_inline
def is_surely_failing(constraints: Constraints, entries: Indices, span: Span, level: int) -> bool:
    return _is_loss_above(constraints, entries, span, level, constraints.margin, constraints.loss_limits[1])


@compile_inline
def _get_row_residual(constraints: Constraints, entry: int, row: int) -> int:
    index = np.uintp(np.intp(np.uint32(entry)) * ROWS_PER_TILE + row)
    return (entry >> ENTRY_SHIFT) - constraints.row_sums[index]  # type: ignore[no-any-return]


@compile_inline
def decide_exactly(
    constraints: Constraints, entries: Indices, answers: Answers, span: Span, subset: int
) -> bool:
    """Whether `subset` preserves, in double precision or else from `answers`."""
    loss, group_loss, group = 0.0, 0.0, -1
    row, cell = subset >> ROW_BITS & ROWS_PER_TILE - 1, subset & ROW_SIZE - 1
    for index in range(span[0], span[1]):
        entry = entries[index]
        constraint = np.uint32(entry)
        if _get_row_residual(constraints, entry, row) <= constraints.cell_sums[constraint, cell]:
            continue
        if group != constraints.groups[constraint]:
            loss, group_loss, group = loss + group_loss, 0.0, constraints.groups[constraint]
        residual = constraints.thresholds[constraint]
        members = remaining = np.uint64(subset) & constraints.supports[constraint]
        while remaining:
            residual -= constraints.weights[constraint, find_lowest_bit(remaining)]
            remaining = clear_lowest_bit(remaining)
        if constraints.max_group_loss > 1:
            group_loss = max(group_loss, residual)
        elif residual > constraints.error or (
            not group_loss
            and residual >= -constraints.error
            and look_up_violation(answers, constraint, members)
        ):
            group_loss = 1.0
    excess = loss + group_loss - constraints.max_loss
    if abs(excess) < constraints.loss_error:
        return not look_up_violation(answers, np.uint32(ALL_CONSTRAINTS), np.uint64(subset))
    return excess <= 0


@compile_inline
def _find_max_residuals(constraints: Constraints, entries: Indices, span: Span, row: int) -> Any:
    """For each set of `row`, in four vectors: the greatest residual in `span`, or 0 if that is more."""
    sums = constraints.cell_sums
    first = second = third = fourth = broadcast_short(0)
    for index in range(span[0], span[1]):
        entry = entries[np.uintp(index)]
        residual, offset = broadcast_short(_get_row_residual(constraints, entry, row)), np.uint32(entry)
        start = np.intp(offset) * ROW_SIZE
        first = max_shorts(first, subtract_shorts(residual, load_lanes(sums, start)))
        second = max_shorts(second, subtract_shorts(residual, load_lanes(sums, start + SHORT_LANES)))
        third = max_shorts(third, subtract_shorts(residual, load_lanes(sums, start + 2 * SHORT_LANES)))
        fourth = max_shorts(fourth, subtract_shorts(residual, load_lanes(sums, start + 3 * SHORT_LANES)))
    return first, second, third, fourth


@compile_inline
def _mask_above(low: Any, high: Any, limit: int) -> np.uint64:
    return mask_shorts_above(low, limit) | mask_shorts_above(high, limit) << np.uint64(SHORT_LANES)  # type: ignore[no-any-return]


@compile_inline
def _add_losses(constraints: Constraints, losses: NDArray[np.int32], cell: int, residuals: Any) -> None:
    maximum = broadcast_short(constraints.max_group_loss)
    lower = max_shorts(subtract_shorts(residuals, broadcast_short(constraints.margin)), broadcast_short(0))
    accumulate_shorts(losses, cell, min_shorts(lower, maximum))
    accumulate_shorts(losses, ROW_SIZE + cell, min_shorts(residuals, maximum))


@compile_inline
def _mask_losses_above(losses: NDArray[np.int32], start: int, limit: int) -> np.uint64:
    word = np.uint64(0)
    for cell in range(64):
        word |= np.uint64(losses[np.uintp(start + cell)] > limit) << np.uint64(cell)
    return word


@compile_inline
def _evaluate_row(constraints: Constraints, state: State, span: Span, row: int) -> Any:
    """Two words of the sets that surely fail, and two of those that possibly do."""
    entries, losses, groups, margin = state.entries, state.losses, constraints.groups, constraints.margin
    if not constraints.loss_limits[1]:
        a, b, c, d = _find_max_residuals(constraints, entries, span, row)
        return (
            _mask_above(a, b, margin),
            _mask_above(c, d, margin),
            _mask_above(a, b, 0),
            _mask_above(c, d, 0),
        )
    for cell in range(2 * ROW_SIZE):
        losses[cell] = 0
    start = stop = span[0]
    while start < span[1]:
        group = groups[np.uint32(entries[start])]
        while stop < span[1] and groups[np.uint32(entries[np.uintp(stop)])] == group:
            stop += 1
        a, b, c, d = _find_max_residuals(constraints, entries, (start, stop), row)
        _add_losses(constraints, losses, 0, a)
        _add_losses(constraints, losses, SHORT_LANES, b)
        _add_losses(constraints, losses, 2 * SHORT_LANES, c)
        _add_losses(constraints, losses, 3 * SHORT_LANES, d)
        start = stop
    low, high = constraints.loss_limits
    return (
        _mask_losses_above(losses, 0, high),
        _mask_losses_above(losses, 64, high),
        _mask_losses_above(losses, ROW_SIZE, low),
        _mask_losses_above(losses, ROW_SIZE + 64, low),
    )


@compile_inline
def _has_preserving_subset(table: NDArray[np.uint64], index: int) -> bool:
    """Whether the set with `index` in the block is known to preserve without one of its members."""
    remaining, found = np.uint64(index), np.uint64(0)
    while remaining:
        subset = index ^ 1 << find_lowest_bit(remaining)
        found |= table[np.uintp(LANES + (subset >> 6))] & make_bit(subset)
        remaining = clear_lowest_bit(remaining)
    return bool(found)


@compile_inline
def _is_row_implied(table: NDArray[np.uint64], row_index: int) -> bool:
    """Whether each set of a row of the block preserves without one of the attributes that they all have."""
    remaining, low, high = np.uint64(row_index), np.uint64(0), np.uint64(0)
    while remaining:
        word = LANES + 2 * (row_index ^ 1 << find_lowest_bit(remaining))
        low, high = low | table[np.uintp(word)], high | table[np.uintp(word + 1)]
        remaining = clear_lowest_bit(remaining)
    return not ~(low & high)


@compile_inline
def fill_truth_table(
    constraints: Constraints, state: State, answers: Answers, span: Span, selected: int, tile_count: int
) -> None:
    entries, table, spans, top = state.entries, state.truth_table, state.tile_spans, span[1]
    for tile in range(tile_count):
        first_word = LANES + tile * WORDS_PER_TILE
        if tile:
            parent, attribute = tile & tile - 1, TILE_BITS + find_lowest_bit(tile)
            span = select_attribute(
                constraints, entries, (spans[parent, 0], spans[parent, 1]), attribute, top
            )
            top = span[1]
            if _is_surely_preserving(constraints, entries, span):
                spans[tile, 0] = spans[tile, 1] = 0
                for word in range(WORDS_PER_TILE):
                    table[np.uintp(first_word + word)] = ~np.uint64(0)
                continue
        spans[tile, 0], spans[tile, 1] = span
        for row in range(ROWS_PER_TILE):
            word = first_word + 2 * row
            if span[1] - span[0] > _MAX_SHORT_LIST and _is_row_implied(table, tile * ROWS_PER_TILE + row):
                table[np.uintp(word)] = table[np.uintp(word + 1)] = ~np.uint64(0)
                continue
            surely_low, surely_high, low, high = _evaluate_row(constraints, state, span, row)
            table[np.uintp(word)], table[np.uintp(word + 1)] = ~low, ~high
            low, high = low & ~surely_low, high & ~surely_high
            while low | high:
                cell = find_lowest_bit(low) if low else 64 + find_lowest_bit(high)
                low, high = clear_lowest_bit(low), high if low else clear_lowest_bit(high)
                index = tile << TILE_BITS | row << ROW_BITS | cell
                if _has_preserving_subset(table, index) or decide_exactly(
                    constraints, entries, answers, span, selected | index
                ):
                    table[word + (cell >> 6)] |= make_bit(cell)
                if answers.pending[0] >= 0:
                    return
