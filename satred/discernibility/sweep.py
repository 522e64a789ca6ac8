"""The pair kernel: the clauses D(x, y) of the pairs that must stay separated.

Nearly every pair's clause is subsumed by a known clause. It is not exactly if, for each known clause,
x and y are indiscernible on one of its attributes. That test takes a few vector operations for a
whole tile, and clauses are computed only for the pairs that pass it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import (
    LANES,
    broadcast_word,
    clear_lowest_bit,
    find_lowest_bit,
    load_lanes,
    make_bit,
    mask_nonzero,
    popcount,
    store_lanes,
)
from satred.discernibility.tiles import (
    TILE_SIZE,
    PackedColumns,
    Strip,
    Tile,
    allocate_tile,
    compare_column,
    fill_tile,
    select_pairs,
)
from satred.runtime.jit import compile_inline, compile_nonallocating

_STEPS_PER_CALL = 20_000_000
# Beyond this total length, testing against one more clause costs more than it saves.
_MAX_FILTER_LITERALS = 16_384

# The fields of a Strip.
_TILE_START, _X_START, _X_STOP = range(3)


class SubsumptionFilter(NamedTuple):
    """A pair is skipped if its clause contains one of these clauses, or is longer than `max_length`."""

    # The clauses as compressed sparse rows.
    starts: Indices
    attributes: Indices
    max_length: int
    # The attributes in order of first occurrence, and how many of them occur before each of `starts`.
    distinct_attributes: Indices
    distinct_counts: Indices

    @classmethod
    def from_clauses(cls, clauses: Bits, max_length: int) -> SubsumptionFilter:
        """Uses a prefix of `clauses`, which must be sorted by length."""
        total_lengths = np.cumsum(bits.count_members(clauses[:_MAX_FILTER_LITERALS]))
        prefix = clauses[: np.searchsorted(total_lengths, _MAX_FILTER_LITERALS, "right")]
        return cls.from_sparse(*bits.to_sparse(prefix), max_length)

    @classmethod
    def from_sparse(cls, starts: Indices, attributes: Indices, max_length: int) -> SubsumptionFilter:
        first_indices = np.sort(np.unique(attributes, return_index=True)[1])
        distinct_counts = np.searchsorted(first_indices, starts)
        return cls(starts, attributes, max_length, attributes[first_indices], distinct_counts)


class SweepResult(NamedTuple):
    clauses: Bits
    pairs: Indices
    # An estimate of the work done, in units of about a third of a nanosecond.
    steps: int


class _Buffers(NamedTuple):
    # The output: (capacity, word_count) and (capacity, 2).
    clauses: Bits
    pairs: Indices
    # (64 * word_count,): for each attribute, which of 64 y's it separates from x.
    separated: NDArray[np.uint64]


def sweep_pairs(
    columns: PackedColumns,
    attribute_count: int,
    objects: Indices,
    subsumption_filter: SubsumptionFilter,
    capacity: int,
    stack: list[Strip],
) -> tuple[SweepResult, list[Strip]]:
    """Process strips from the top of `stack` until about `capacity` clauses, or for some milliseconds.

    The first `attribute_count` columns are the attributes, and the others are the pair selectors.
    Returns the result and the remaining stack.
    """
    strips, word_count = np.array(stack, np.intp), bits.count_words(attribute_count)
    buffers = _Buffers(
        np.empty((capacity + TILE_SIZE, word_count), np.uint64),
        np.empty((capacity + TILE_SIZE, 2), np.intp),
        np.zeros(64 * word_count, np.uint64),
    )
    strip_count, clause_count, steps = _sweep_strips(
        columns, allocate_tile(columns), attribute_count, objects, subsumption_filter, strips, buffers
    )
    remaining = [*stack[: strip_count - 1], (*strips[strip_count - 1].tolist(),)] if strip_count else []
    return SweepResult(buffers.clauses[:clause_count], buffers.pairs[:clause_count], steps), remaining


@compile_inline
def _transpose_clause(separated: NDArray[np.uint64], y: int, clauses: Bits, row: int) -> int:
    """Set `clauses[row]` to the attributes whose word in `separated` has bit `y`, and return their count."""
    y_bit, length = broadcast_word(make_bit(y)), 0
    for word in range(clauses.shape[1]):
        clause_word = 0
        for byte in range(8):
            clause_word |= mask_nonzero(load_lanes(separated, 64 * word + 8 * byte) & y_bit) << (8 * byte)
        clauses[row, word] = clause_word
        length += popcount(clause_word)
    return length


@compile_nonallocating
def _sweep_strips(
    columns: PackedColumns,
    tile: Tile,
    attribute_count: int,
    objects: Indices,
    subsumption_filter: SubsumptionFilter,
    strips: Indices,
    buffers: _Buffers,
) -> tuple[int, int, int]:
    """Write to `buffers` the selected pairs of `objects` that pass `subsumption_filter`, with their clauses.

    `strips` (strip_count, 3) is processed from its end, and an unfinished strip is shortened in place.
    Returns the number of remaining strips, the number of clauses, and the steps.
    """
    clauses, pairs, separated = buffers
    clause_starts, literals, max_length, distinct_attributes, distinct_counts = subsumption_filter
    clause_count = steps = 0
    for strip in range(len(strips) - 1, -1, -1):
        tile_start = strips[strip, _TILE_START]
        fill_tile(tile, columns, objects, tile_start)
        # In descending order, since the objects next to the tile are the likeliest to give short clauses.
        for position in range(strips[strip, _X_STOP] - 1, strips[strip, _X_START] - 1, -1):
            if clause_count + TILE_SIZE > len(clauses) or steps > _STEPS_PER_CALL:
                strips[strip, _X_STOP] = position + 1
                return strip + 1, clause_count, steps
            x = objects[position]
            candidates = select_pairs(tile, columns, x, attribute_count)
            steps += 20
            if not mask_nonzero(candidates):
                continue
            literal = compared_count = 0
            for clause in range(1, len(clause_starts)):
                # A few clauses usually eliminate every y, so a column is compared only on first use.
                while compared_count < distinct_counts[np.uintp(clause)]:
                    compare_column(tile, columns, x, distinct_attributes[np.uintp(compared_count)])
                    compared_count += 1
                unsubsumed, clause_stop = broadcast_word(0), clause_starts[np.uintp(clause)]
                while literal < clause_stop:
                    unsubsumed |= load_lanes(tile.indiscernible, literals[np.uintp(literal)] * LANES)
                    literal += 1
                candidates &= unsubsumed
                if not mask_nonzero(candidates):
                    break
            steps += 8 * compared_count + 2 * literal
            if not mask_nonzero(candidates):
                continue
            for attribute in range(attribute_count):
                compare_column(tile, columns, x, attribute)
            steps += 8 * attribute_count
            store_lanes(tile.mask_words, 0, candidates)
            nonzero_words = mask_nonzero(candidates)
            while nonzero_words:
                word = find_lowest_bit(nonzero_words)
                nonzero_words &= nonzero_words - 1
                for attribute in range(attribute_count):
                    separated[np.uintp(attribute)] = ~tile.indiscernible[np.uintp(attribute), np.uintp(word)]
                remaining = tile.mask_words[word]
                while remaining:
                    y = find_lowest_bit(remaining)
                    remaining = clear_lowest_bit(remaining)
                    steps += 32 * clauses.shape[1]
                    if 0 < _transpose_clause(separated, y, clauses, clause_count) <= max_length:
                        pairs[clause_count, 0] = x
                        pairs[clause_count, 1] = objects[tile_start + 64 * word + y]
                        clause_count += 1
        steps += 4 * TILE_SIZE * len(tile.indiscernible)
    return 0, clause_count, steps
