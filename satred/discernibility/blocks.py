"""Skipping the pairs that given attributes separate, where those do not partition the objects.

The y's are split as in a k-d tree, and each part keeps only the x's that accept one of its codes. Under
dominance a split discards about a quarter of the pairs, so the comparisons of n objects grow as n ** 1.6.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from satred.bitsets.bits import Indices
from satred.discernibility.partition import Groups
from satred.discernibility.separators import Separator
from satred.discernibility.tiles import TILE_SIZE, Strip, list_strips

# With fewer comparisons of an x with a tile, a split costs more than it saves.
MIN_SPLIT_COMPARISONS = 8000
# A smaller group is swept without splitting.
MIN_GROUP_SIZE = 10_000
# The objects in a batch of strips. The first is small, since the caller may need only one pair.
_FIRST_BATCH_SIZE, _MAX_BATCH_SIZE = 1 << 14, 1 << 21


class Block(NamedTuple):
    """The pairs of `xs` and `ys`."""

    xs: Indices
    ys: Indices
    # The index of the separator to try first, modulo their number.
    next_column: int = 0

    @property
    def is_splittable(self) -> bool:
        tile_count = -(-len(self.ys) // TILE_SIZE)
        return tile_count > 1 and tile_count * len(self.xs) >= MIN_SPLIT_COMPARISONS


def split_block(block: Block, separators: Sequence[Separator]) -> list[Block] | None:
    """Disjoint blocks with every pair of `block` that no separator separates; None if no split pays.

    The objects keep their order.
    """
    xs, ys, first_column = block
    for column in range(first_column, first_column + len(separators)) if block.is_splittable else ():
        separator = separators[column % len(separators)]
        y_codes = separator.right[ys]
        is_known = y_codes >= 0
        known_codes = y_codes[is_known]
        if separator.elements is not None or not len(known_codes) or known_codes.min() == known_codes.max():
            continue
        # An order gains most from its first split. Otherwise each new column splits off more missing y's.
        next_column = column if separator.symmetric else column + 1
        # The split aims at full tiles.
        index = min(len(known_codes) - 1, TILE_SIZE * round(len(known_codes) / (2 * TILE_SIZE) + 0.01))
        pivot = max(np.partition(known_codes, index)[index], known_codes.min() + 1)
        x_codes = separator.left[xs]
        is_wildcard = x_codes < 0
        # `compress` is several times as fast as a Boolean index.
        lower_xs = xs.compress(is_wildcard | (separator.low.take(x_codes) < pivot))
        upper_xs = xs.compress(is_wildcard | (separator.high.take(x_codes) >= pivot))
        is_lower, is_upper = is_known & (y_codes < pivot), y_codes >= pivot
        # The missing y's go with all x's, and so join a part that has those anyway.
        if len(upper_xs) == len(xs):
            parts = [(lower_xs, is_lower), (xs, ~is_lower)]
        elif len(lower_xs) == len(xs):
            parts = [(upper_xs, is_upper), (xs, ~is_upper)]
        else:
            parts = [(lower_xs, is_lower), (upper_xs, is_upper), (xs, ~is_known)]
        return [
            Block(part, ys.compress(flags), next_column) for part, flags in parts if len(part) and flags.any()
        ]
    return None


def iterate_strip_batches(
    groups: Groups, separators: Sequence[Separator], *, symmetric: bool
) -> Iterator[tuple[Indices, list[Strip]]]:
    """Arrays of objects with strips, like `list_strips`, that omit many pairs that `separators` separate."""
    is_large = groups.sizes >= MIN_GROUP_SIZE
    if not (is_large.any() and any(map(_can_split, separators))):
        yield groups.objects, list_strips(groups, symmetric=symmetric)
        return
    small_groups = groups.select_groups(~is_large)
    yield small_groups.objects, list_strips(small_groups, symmetric=symmetric)
    large_groups = groups.select_groups(is_large)
    stack = [Block(objects, objects) for objects in np.split(large_groups.objects, large_groups.starts[1:-1])]
    arrays: list[Indices] = []
    strips: list[Strip] = []
    size, batch_size = 0, _FIRST_BATCH_SIZE
    while stack:
        block = stack.pop()
        if (parts := split_block(block, separators)) is not None:
            stack += parts
        else:
            # A tile that is not full extends into the next x's, which adds only harmless pairs.
            y_start = size + len(block.xs)
            y_stop = y_start + len(block.ys)
            strips += [(tile_start, size, y_start) for tile_start in range(y_start, y_stop, TILE_SIZE)]
            arrays += block.xs, block.ys
            size = y_stop
        if size >= batch_size or (size and not stack):
            yield np.concatenate(arrays), strips
            arrays, strips, size, batch_size = [], [], 0, min(_MAX_BATCH_SIZE, 2 * batch_size)


def _can_split(separator: Separator) -> bool:
    """Equivalences have been used to form the groups."""
    return separator.elements is None and not separator.equivalence
