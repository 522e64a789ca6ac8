"""Counting unseparated pairs tile by tile, which works for any relation."""

from typing import NamedTuple

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import LANES, fold_sum, load_lanes, make_bit, mask_nonzero, popcount_lanes
from satred.discernibility import tiles
from satred.discernibility.partition import Groups
from satred.discernibility.tiles import (
    TILE_SIZE,
    PackedColumns,
    Strip,
    Tile,
    compare_column,
    fill_tile,
    intersect_columns,
    select_pairs,
)
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_nonallocating

_STEPS_PER_CALL = 5_000_000


class WeightedRelation(NamedTuple):
    # `attribute_count` attributes, then the pair selectors.
    columns: PackedColumns
    attribute_count: int
    # An object of weight w represents w equal ones.
    weights: Indices
    # Whether pairs are unordered.
    symmetric: bool


class _Query(NamedTuple):
    objects: Indices
    members: Indices
    candidates: Indices


def count_pairs_by_tiles(
    relation: WeightedRelation, groups: Groups, subset: int, candidates: Indices, execution: ExecutionContext
) -> Indices:
    """The selected pairs that `subset` does not separate: with each of `candidates`, and last alone."""
    query = _Query(groups.objects, np.array(bits.list_members(subset), np.intp), candidates)
    digit_count = int(relation.weights.max()).bit_length()

    def count_strip(strip: Strip) -> tuple[Indices, int]:
        counts = np.zeros(len(candidates) + 1, np.intp)
        digit_masks = np.zeros((digit_count, LANES), np.uint64)
        tile = tiles.allocate_tile(relation.columns)
        return counts, _count_pairs_in_strip(relation, tile, query, strip, digit_masks, counts)

    strips = tiles.list_strips(groups, symmetric=relation.symmetric)
    max_x_count = 1 + _STEPS_PER_CALL // (relation.columns.left.shape[1] * digit_count)
    strip_counts = list(tiles.run_strips(count_strip, strips, max_x_count, execution.scheduler))
    return np.asarray(np.sum(strip_counts, axis=0))


@compile_nonallocating
def _count_pairs_in_strip(
    relation: WeightedRelation, tile: Tile, query: _Query, strip: Strip, digit_masks: Bits, counts: Indices
) -> int:
    """Add the pairs of `strip` to `counts` (candidate_count + 1,), and return the end of `strip`.

    Row d of the zeroed `digit_masks` (digit_count, LANES) receives the y's whose weight has bit d.
    """
    columns, attribute_count, weights, symmetric = relation
    objects, members, candidates = query
    tile_start, x_start, x_stop = strip
    fill_tile(tile, columns, objects, tile_start)
    for y in range(min(TILE_SIZE, len(objects) - tile_start)):
        if symmetric and tile_start + y < x_start:
            tile.present[y >> 6] &= ~make_bit(y)
        for digit in range(len(digit_masks)):
            if weights[objects[tile_start + y]] >> digit & 1:
                digit_masks[digit, y >> 6] |= make_bit(y)
    for position in range(x_start, x_stop):
        x = objects[position]
        # An unordered pair is counted where x precedes y.
        if symmetric and position >= tile_start:
            tile.present[(position - tile_start) >> 6] &= ~make_bit(position - tile_start)
        selected = select_pairs(tile, columns, x, attribute_count)
        unseparated = intersect_columns(tile, columns, x, members, selected)
        if not mask_nonzero(unseparated):
            continue
        for index in range(len(counts)):
            remaining = unseparated
            if index < len(candidates):
                remaining &= compare_column(tile, columns, x, candidates[index])
            for digit in range(len(digit_masks)):
                y_count = fold_sum(popcount_lanes(remaining & load_lanes(digit_masks, digit * LANES)))
                counts[index] += weights[x] * y_count << digit
    return x_stop
