"""The minimum rank in each object's cone, computed without listing the cones."""

from collections.abc import Sequence

import numpy as np

from satred.bitsets.bits import Indices
from satred.bitsets.lanes import find_lowest_bit, load_lanes, mask_nonzero, store_lanes
from satred.discernibility import tiles
from satred.discernibility.blocks import Block, split_block
from satred.discernibility.separators import Codes, Separator
from satred.discernibility.tiles import TILE_SIZE, PackedColumns, Tile, fill_tile, intersect_columns
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_nonallocating

_LOWEST_RANKS_FRACTION = 0.3


def find_minimum_ranks(attributes: Sequence[Separator], ranks: Codes, execution: ExecutionContext) -> Codes:
    """Candidates are tested in order of rank, so each object stops at the first that is in its cone."""
    by_rank, columns = np.argsort(ranks, kind="stable"), tiles.pack_separators(attributes, len(ranks))
    # An object is in its own cone. Tasks may read stale minima, which only costs time.
    minimum_ranks, column_indices = ranks.copy(), np.arange(len(attributes))

    def search_block(stack: list[Block]) -> tuple[tuple[Indices, Indices], list[Block]]:
        *remaining, block = stack
        xs = block.xs.compress(minimum_ranks[block.xs] > ranks[block.ys[0]])
        block, members = block._replace(xs=xs), np.full(len(xs), -1)
        parts = _split_by_rank(block, ranks) or split_block(block, attributes)
        if parts is None and len(xs):
            _find_first_members(columns, tiles.allocate_tile(columns), column_indices, xs, block.ys, members)
            parts = [block._replace(xs=xs.compress(members < 0), ys=block.ys[TILE_SIZE:])]
        remaining += [part for part in reversed(parts or ()) if len(part.xs) and len(part.ys)]
        return (xs[members >= 0], members[members >= 0]), remaining

    stack = [Block(by_rank, by_rank)] if len(ranks) else []
    for objects, members in execution.scheduler.run_tasks(search_block, stack):
        minimum_ranks[objects] = np.minimum(minimum_ranks[objects], ranks[members])
    return minimum_ranks


def _split_by_rank(block: Block, ranks: Codes) -> list[Block] | None:
    """Split off the lowest ranks, if they have many y's. Only the x's that they leave open need the rest."""
    if block.next_column or not block.is_splittable:
        return None
    y_ranks = ranks[block.ys]
    boundary = np.searchsorted(y_ranks, y_ranks[int(len(y_ranks) * _LOWEST_RANKS_FRACTION)], "right")
    if boundary == len(y_ranks) or len(y_ranks) < _LOWEST_RANKS_FRACTION * len(ranks):
        return None
    return [block._replace(ys=block.ys[:boundary]), block._replace(ys=block.ys[boundary:])]


@compile_nonallocating
def _find_first_members(
    columns: PackedColumns,
    tile: Tile,
    column_indices: Indices,
    xs: Indices,
    ys: Indices,
    members: Indices,
) -> None:
    """Set `members[i]` to the first y in the cone of `xs[i]`, if the first tile of `ys` has one."""
    fill_tile(tile, columns, ys, 0)
    for index in range(len(xs)):
        cone = intersect_columns(tile, columns, xs[index], column_indices, load_lanes(tile.present, 0))
        if mask_nonzero(cone):
            store_lanes(tile.mask_words, 0, cone)
            word = find_lowest_bit(mask_nonzero(cone))
            members[index] = ys[64 * word + find_lowest_bit(tile.mask_words[word])]
