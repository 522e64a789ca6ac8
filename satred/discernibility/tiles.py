"""Comparing one object x with a tile of 512 objects y at once, with a bit for each y.

For each column, the y's that it does not separate from x depend only on x's code. They are computed
once per tile and code and stored in a direct-mapped cache, so that most comparisons are a lookup.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import (
    LANES,
    broadcast_word,
    load_lanes,
    make_bit,
    mask_in_range,
    mask_nonzero,
    store_lanes,
)
from satred.discernibility.partition import Groups
from satred.discernibility.separators import Codes, Separator
from satred.runtime.jit import compile_inline
from satred.runtime.scheduler import Scheduler

TILE_SIZE = 64 * LANES
_MAX_CACHE_SLOTS = 512
# Differs from every code, including that of a missing value.
_EMPTY_TAG = -2

# (tile_start, x_start, x_stop), as positions in an array of objects: a tile and the x's to compare with it.
type Strip = tuple[int, int, int]
# A vector of `satred.bitsets.lanes` with a bit per y. It exists only inside kernels.
type TileMask = Any

# The fields of `PackedColumns.layout`.
_VALUE_START, _SLOT_START, _SLOT_MASK, _ELEMENT_ROW = range(4)


class PackedColumns(NamedTuple):
    """Separators packed for kernels."""

    # (object_count, column_count)
    left: Codes
    right: Codes
    # The arrays of all separators, concatenated. `elements` holds rows of `Tile.element_masks`.
    low: Codes
    high: Codes
    elements: Codes
    # (column_count + 1, 4). For each column: its first index in `low`, its first cache slot, its slot count
    # minus 1, and its first row of `Tile.element_masks` (-1 for intervals). The last row holds the totals.
    layout: Indices


class Tile(NamedTuple):
    """A kernel's working memory. Every row of LANES words has a bit per y."""

    # (column_count, TILE_SIZE)
    codes: Codes
    # For each set-valued column: a row of the y's that are missing, then one of those with each element.
    element_masks: Bits
    # A row per cache slot, and the code of x that it belongs to.
    cached_masks: Bits
    cache_tags: Codes
    # A row per column: the y's that it does not separate from the x that was last compared in it.
    indiscernible: Bits
    # One row: the y's that exist, which are fewer than TILE_SIZE in the last tile.
    present: NDArray[np.uint64]
    # One row, to which a kernel stores a TileMask in order to read single words.
    mask_words: NDArray[np.uint64]


def pack_separators(separators: Sequence[Separator], object_count: int) -> PackedColumns:
    layout = np.zeros((len(separators) + 1, 4), np.intp)
    empty = np.zeros(0, np.int32)
    lows, highs, elements = [empty], [empty], [empty]
    value_start = slot_start = element_row = element_start = 0
    for column, separator in enumerate(separators):
        slot_count = min(_MAX_CACHE_SLOTS, 1 << len(separator.low).bit_length())
        layout[column] = value_start, slot_start, slot_count - 1, -1
        offset = 0 if separator.elements is None else element_start
        lows.append(separator.low + offset)
        highs.append(separator.high + offset)
        value_start += len(separator.low)
        slot_start += slot_count
        if separator.elements is not None:
            layout[column, _ELEMENT_ROW] = element_row
            elements.append(separator.elements + (element_row + 1))
            element_start += len(separator.elements)
            element_row += int(separator.elements.max(initial=0)) + 2
    layout[-1] = value_start, slot_start, 0, element_row

    def stack_columns(columns: list[Codes]) -> Codes:
        return np.array(columns, np.int32).reshape(len(columns), object_count).T.copy()

    left = stack_columns([separator.left for separator in separators])
    sides_are_equal = all(separator.left is separator.right for separator in separators)
    right = left if sides_are_equal else stack_columns([separator.right for separator in separators])
    return PackedColumns(
        left, right, np.concatenate(lows), np.concatenate(highs), np.concatenate(elements), layout
    )


def allocate_tile(columns: PackedColumns) -> Tile:
    column_count, totals = columns.left.shape[1], columns.layout[-1]
    return Tile(
        codes=np.empty((column_count, TILE_SIZE), np.int32),
        element_masks=np.empty((totals[_ELEMENT_ROW], LANES), np.uint64),
        cached_masks=np.empty((totals[_SLOT_START], LANES), np.uint64),
        cache_tags=np.empty(totals[_SLOT_START], np.int32),
        indiscernible=np.empty((column_count, LANES), np.uint64),
        present=np.empty(LANES, np.uint64),
        mask_words=np.empty(LANES, np.uint64),
    )


def list_strips(groups: Groups, *, symmetric: bool) -> list[Strip]:
    """Strips that cover every pair within a group, in one order if `symmetric`, and some other pairs."""
    tile_starts = np.arange(0, len(groups.objects), TILE_SIZE)
    tile_stops = np.minimum(tile_starts + TILE_SIZE, len(groups.objects))
    x_starts = groups.starts[np.searchsorted(groups.starts, tile_starts, side="right") - 1]
    x_stops = tile_stops if symmetric else groups.starts[np.searchsorted(groups.starts, tile_stops)]
    return list(zip(tile_starts.tolist(), x_starts.tolist(), x_stops.tolist(), strict=True))


def run_strips[Result](
    process_strip: Callable[[Strip], tuple[Result, int]],
    strips: list[Strip],
    max_x_count: int,
    scheduler: Scheduler,
) -> Iterator[Result]:
    """Call `process_strip` on parts of `strips` with at most `max_x_count` x's, and yield its results.

    It returns a result and the position of the first x that it did not process.
    """

    def process_top_strip(stack: list[Strip]) -> tuple[Result, list[Strip]]:
        *remaining, (tile_start, x_start, x_stop) = stack
        result, next_x = process_strip((tile_start, x_start, min(x_stop, x_start + max_x_count)))
        if next_x < x_stop:
            remaining.append((tile_start, next_x, x_stop))
        return result, remaining

    return scheduler.run_tasks(process_top_strip, strips)


@compile_inline
def fill_tile(tile: Tile, columns: PackedColumns, objects: Indices, tile_start: int) -> None:
    """Load `objects[tile_start : tile_start + TILE_SIZE]` into `tile` as the y's, and clear its cache."""
    zeros = broadcast_word(0)
    for slot in range(len(tile.cache_tags)):
        tile.cache_tags[slot] = _EMPTY_TAG
    for row in range(len(tile.element_masks)):
        store_lanes(tile.element_masks, row * LANES, zeros)
    store_lanes(tile.present, 0, zeros)
    for y in range(min(TILE_SIZE, len(objects) - tile_start)):
        tile.present[y >> 6] |= make_bit(y)
        for column in range(len(tile.codes)):
            code = columns.right[objects[tile_start + y], column]
            tile.codes[column, y] = code
            if columns.layout[column, _ELEMENT_ROW] < 0:
                continue
            if code < 0:
                tile.element_masks[columns.layout[column, _ELEMENT_ROW], y >> 6] |= make_bit(y)
                continue
            value = columns.layout[column, _VALUE_START] + code
            for index in range(columns.low[value], columns.high[value]):
                tile.element_masks[columns.elements[index], y >> 6] |= make_bit(y)


@compile_inline
def compare_column(tile: Tile, columns: PackedColumns, x: int, column: int) -> TileMask:
    """The y's that `column` does not separate from `x`. They are also stored in `tile.indiscernible`."""
    index = np.uintp(column)  # Unsigned indices avoid Numba's check for negative ones.
    code = columns.left[np.uintp(x), index]
    slot = columns.layout[index, _SLOT_START] + (code & columns.layout[index, _SLOT_MASK])
    if tile.cache_tags[np.uintp(slot)] != code:
        tile.cache_tags[slot] = code
        value = columns.layout[index, _VALUE_START] + code
        if code < 0:
            store_lanes(tile.cached_masks, slot * LANES, ~broadcast_word(0))
        elif columns.layout[index, _ELEMENT_ROW] < 0:
            low, high = columns.low[value], columns.high[value]
            for word in range(LANES):
                code_start = column * TILE_SIZE + 64 * word
                tile.cached_masks[slot, word] = mask_in_range(tile.codes, code_start, low, high)
        else:
            overlapping = load_lanes(tile.element_masks, columns.layout[index, _ELEMENT_ROW] * LANES)
            for element in range(columns.low[value], columns.high[value]):
                overlapping |= load_lanes(tile.element_masks, columns.elements[element] * LANES)
            store_lanes(tile.cached_masks, slot * LANES, overlapping)
    indiscernible = load_lanes(tile.cached_masks, slot * LANES)
    store_lanes(tile.indiscernible, column * LANES, indiscernible)
    return indiscernible


@compile_inline
def intersect_columns(
    tile: Tile, columns: PackedColumns, x: int, column_indices: Indices, mask: TileMask
) -> TileMask:
    """The y's of `mask` that no column in `column_indices` separates from `x`. Stops when none remains."""
    for index in range(len(column_indices)):
        if not mask_nonzero(mask):
            break
        mask &= compare_column(tile, columns, x, column_indices[index])
    return mask


@compile_inline
def select_pairs(tile: Tile, columns: PackedColumns, x: int, attribute_count: int) -> TileMask:
    """The y's that a pair selector separates from `x`. Those are the columns from `attribute_count` on."""
    selected = broadcast_word(0)
    for column in range(attribute_count, len(tile.indiscernible)):
        selected |= ~compare_column(tile, columns, x, column)
    return selected & load_lanes(tile.present, 0)
