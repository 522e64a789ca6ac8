"""For each column, the minimal difference sets of the row pairs that differ on that column.

A set of other columns determines the column exactly if it hits all of them. With few rows or few columns,
the rows are compared once for all columns. Otherwise each column is a separate PairProblem. Neither is
needed for a column if two rows differ only on it, which one sort detects.

The pair loop here duplicates that of `satred.discernibility` for speed: the shared loop discards a superset
regardless of the target column, so it has to run once per column.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import LANES, broadcast_word, fold_or, load_lanes, mask_nonzero, select_lanes
from satred.discernibility.pairs import PairProblem
from satred.discernibility.separators import Codes, Separator, separate_unequal
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_nonallocating
from satred.theory.dependencies import partition_differences
from satred.theory.dependencies.partition_differences import NARROW_COLUMN_COUNT

type Words = NDArray[np.uint64]

_MAX_ALL_PAIRS_ROW_COUNT = 1500
_CACHE_INDEX_BITS = 16
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_COMPARISONS_PER_CALL = 200_000_000
_ALL_LANES_MASK = (1 << LANES) - 1


class _MinimalSets(NamedTuple):
    # The difference sets that are minimal for some column, sorted by size.
    sets: Words
    # For each set, the columns for which it is minimal.
    targets: Words


class Differences:
    def __init__(self, codes: Codes) -> None:
        """`codes` has the shape (columns, rows), and no duplicate rows."""
        self._codes = codes
        self._minimal_sets: _MinimalSets | None = None

    def build_clauses(self, target: int, execution: ExecutionContext) -> Bits:
        """Return the sets without `target`, sorted by size. The first is empty if nothing determines it."""
        column_count, row_count = self._codes.shape
        use_all_pairs = row_count <= _MAX_ALL_PAIRS_ROW_COUNT and column_count <= 64
        is_cheap = use_all_pairs or column_count <= NARROW_COLUMN_COUNT or self._minimal_sets is not None
        if not is_cheap and self._has_singleton_difference(target):
            return bits.from_subsets([0], column_count)
        if use_all_pairs or partition_differences.is_applicable(column_count, row_count):
            if self._minimal_sets is None:
                differences = (
                    _compute_pair_differences(self._codes)
                    if use_all_pairs
                    else partition_differences.compute_differences(self._codes, execution)
                )
                self._minimal_sets = _find_minimal_sets(differences, execution)
            sets, targets = self._minimal_sets
            target_bit = np.uint64(1 << target)
            return np.reshape(sets[targets & target_bit != 0] ^ target_bit, (-1, 1))
        problem = PairProblem(self._separators, [self._separators[target]], row_count)
        clauses = problem.build_all_clauses(execution)
        return clauses ^ bits.to_row(1 << target, clauses)

    @cached_property
    def _separators(self) -> list[Separator]:
        return [*map(separate_unequal, self._codes)]

    @cached_property
    def _weights_and_hashes(self) -> tuple[Indices, Indices]:
        """A random weight for each column, and each row's weighted sum of codes."""
        weights = np.random.default_rng(0).integers(1 << 62, size=len(self._codes)) | 1
        return weights, np.einsum("c,cr->r", weights, self._codes)

    def _has_singleton_difference(self, target: int) -> bool:
        """Whether two rows differ only on `target`. A hash collision can cause a false negative."""
        weights, row_hashes = self._weights_and_hashes
        partial_hashes = row_hashes - weights[target] * self._codes[target]
        sorted_hashes = np.sort(partial_hashes)
        duplicates = sorted_hashes[1:][sorted_hashes[1:] == sorted_hashes[:-1]]
        if not len(duplicates):
            return False
        x, y = np.flatnonzero(partial_hashes == duplicates[0])[:2]
        return bool(np.flatnonzero(self._codes[:, x] != self._codes[:, y]).tolist() == [target])


def _compute_pair_differences(codes: Codes) -> Bits:
    row_count, plane_count = codes.shape[1], int(codes.max(initial=1)).bit_length()
    # Bit plane p has, for each row, a word with bit p of every column's code.
    flags = (codes.T >> np.arange(plane_count, dtype=np.int32)[:, None, None] & 1).astype(np.bool_)
    planes = bits.from_flags(flags.reshape(plane_count * row_count, len(codes)))
    output = np.empty(row_count * row_count // 2 + 1, np.uint64)
    scratch, cache = np.empty(row_count, np.uint64), np.zeros(1 << _CACHE_INDEX_BITS, np.uint64)
    return output[: _compare_rows(planes.reshape(plane_count, row_count), scratch, cache, output), None]


def _find_minimal_sets(differences: Bits, execution: ExecutionContext) -> _MinimalSets:
    candidates = bits.sort_by_size(differences)[:, 0]
    sets, targets = np.zeros((2, len(candidates) + LANES), np.uint64)
    start = set_count = 0
    while start < len(candidates):
        execution.check()
        chunk = candidates[start : start + 1 + _COMPARISONS_PER_CALL // (set_count + 10_000)]
        start, set_count = start + len(chunk), _append_minimal_sets(chunk, sets, targets, set_count)
    return _MinimalSets(sets[:set_count], targets[:set_count])


@compile_nonallocating
def _compare_rows(planes: Words, scratch: Words, cache: Words, output: Words) -> int:
    """Write the difference set of each row pair to `output` (pairs,), and return the count.

    `planes` is (bit planes, rows) and `scratch` is (rows,). `cache` (2 ** _CACHE_INDEX_BITS,) is
    direct-mapped, and removes most duplicates.
    """
    count = 0
    for x in range(planes.shape[1]):
        for y in range(x):
            scratch[y] = 0
        for plane in planes:
            x_word = plane[x]
            for y in range(x):
                scratch[y] |= x_word ^ plane[y]
        for y in range(x):
            slot = scratch[y] * _HASH_MULTIPLIER >> np.uint64(64 - _CACHE_INDEX_BITS)
            if cache[slot] != scratch[y]:
                cache[slot] = output[count] = scratch[y]
                count += 1
    return count


@compile_nonallocating
def _append_minimal_sets(candidates: Words, sets: Words, targets: Words, set_count: int) -> int:
    """Append the `candidates` (sorted by size) that are minimal for a column; return the new `set_count`.

    A candidate is minimal for those of its columns that lie in none of its stored subsets. `sets` and
    `targets` are (capacity,); `sets` is zero beyond `set_count`, for at least LANES entries.
    """
    for candidate in candidates:
        uncovered, complement = candidate, broadcast_word(~candidate)
        for start in range(0, set_count, LANES):
            block = load_lanes(sets, start)
            non_subset_lanes = mask_nonzero(block & complement)
            if non_subset_lanes != _ALL_LANES_MASK:
                uncovered &= ~fold_or(select_lanes(non_subset_lanes, broadcast_word(0), block))
                if not uncovered:
                    break
        if uncovered:
            sets[set_count], targets[set_count] = candidate, uncovered
            set_count += 1
    return set_count
