"""Sets of attributes. A subset is an int whose bit a represents attribute a; many form a bit matrix."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.lanes import clear_lowest_bit, find_lowest_bit, make_bit
from satred.runtime.jit import compile_nonallocating

# A row per set, C-contiguous; attribute a is bit a % 64 of word a // 64.
type Bits = NDArray[np.uint64]
type Indices = NDArray[np.intp]

# Each operation on an int copies it, so a loop over more members than this loses to an array of flags.
_MAX_LOOPED_MEMBERS = 48


def count_words(attribute_count: int) -> int:
    return max(1, (attribute_count + 63) // 64)


def make_full_mask(attribute_count: int) -> int:
    return (1 << attribute_count) - 1


def make_subset(attributes: Iterable[int]) -> int:
    members = set(map(int, attributes))
    if len(members) <= _MAX_LOOPED_MEMBERS:
        return sum(1 << attribute for attribute in members)
    return flags_to_subset(np.bincount(np.fromiter(members, np.intp)) > 0)


def list_members(subset: int) -> list[int]:
    if subset.bit_count() > _MAX_LOOPED_MEMBERS:
        return list(np.flatnonzero(subset_to_flags(subset, subset.bit_length())).tolist())
    members = []
    while subset:
        lowest_bit = subset & -subset
        members.append(lowest_bit.bit_length() - 1)
        subset ^= lowest_bit
    return members


def subset_to_flags(subset: int, attribute_count: int) -> NDArray[np.bool_]:
    flags: NDArray[np.bool_] = to_flags(from_subsets([subset], attribute_count), attribute_count)[0]
    return flags


def flags_to_subset(flags: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def make_empty_matrix(attribute_count: int) -> Bits:
    return np.zeros((0, count_words(attribute_count)), np.uint64)


def from_subsets(subsets: Iterable[int], attribute_count: int) -> Bits:
    word_count = count_words(attribute_count)
    data = bytearray().join(subset.to_bytes(8 * word_count, "little") for subset in subsets)
    return np.frombuffer(data, np.uint64).reshape(-1, word_count)


def to_subsets(bits: Bits) -> list[int]:
    if bits.shape[1] == 1:
        return list(bits[:, 0].tolist())
    return [int.from_bytes(row.tobytes(), "little") for row in bits]


def from_flags(flags: NDArray[np.bool_]) -> Bits:
    """Pack a Boolean matrix with a column per attribute."""
    packed = np.zeros((len(flags), 8 * count_words(flags.shape[1])), np.uint8)
    packed[:, : (flags.shape[1] + 7) // 8] = np.packbits(flags, axis=1, bitorder="little")
    return packed.view(np.uint64)


def to_flags(bits: Bits, attribute_count: int) -> NDArray[np.bool_]:
    data = np.ascontiguousarray(bits).view(np.uint8)
    return np.unpackbits(data, axis=1, count=attribute_count, bitorder="little").view(np.bool_)


def from_sparse(starts: Indices, attributes: Indices, attribute_count: int) -> Bits:
    """From compressed sparse rows: row i holds `attributes[starts[i] : starts[i + 1]]`."""
    bits = np.zeros((len(starts) - 1, count_words(attribute_count)), np.uint64)
    _set_bits(starts, attributes, bits)
    return bits


def to_sparse(bits: Bits) -> tuple[Indices, Indices]:
    """The `starts` and `attributes` that `from_sparse` takes."""
    starts = np.concatenate([[0], np.cumsum(count_members(bits), dtype=np.intp)])
    attributes = np.empty(starts[-1], np.intp)
    _list_bits(bits, attributes)
    return starts, attributes


def to_lists(bits: Bits, first: int = 0) -> list[list[int]]:
    """Each row's attributes, numbered from `first`."""
    return split_rows(*to_sparse(bits), first)


def split_rows(starts: Indices, attributes: Indices, first: int) -> list[list[int]]:
    """The compressed sparse rows `starts`, `attributes` as lists, numbered from `first`."""
    members = (attributes + first).tolist()
    return [members[start:stop] for start, stop in pairwise(starts.tolist())]


def count_members(bits: Bits) -> NDArray[np.integer]:
    counts = np.bitwise_count(bits)
    if bits.shape[1] > 3:
        return np.asarray(counts.sum(axis=1, dtype=np.int32))
    # NumPy is slow at summing very short rows. Three words cannot overflow a byte.
    return np.asarray(sum((counts[:, word] for word in range(1, bits.shape[1])), counts[:, 0]))


def sort_by_size(bits: Bits) -> Bits:
    return bits[np.argsort(count_members(bits), kind="stable")]


def compute_union(bits: Bits) -> int:
    return to_subsets(np.bitwise_or.reduce(bits, axis=0, keepdims=True))[0]


def to_row(subset: int, template: Bits) -> Bits:
    """`subset` as a single row with the word count of `template`."""
    return from_subsets([subset], 64 * template.shape[1])


def flag_intersecting(bits: Bits, subset: int) -> NDArray[np.bool_]:
    """For each row, whether it shares an attribute with `subset`."""
    return np.asarray((bits & to_row(subset, bits)).any(axis=1))


def remap_attributes(bits: Bits, new_indices: Indices, attribute_count: int) -> Bits:
    """Attribute a becomes `new_indices[a]`, or is dropped if that is negative."""
    remapped = np.zeros((len(bits), count_words(attribute_count)), np.uint64)
    _remap_bits(bits, new_indices, remapped)
    return remapped


@compile_nonallocating
def _set_bits(starts: Indices, attributes: Indices, bits: Bits) -> None:
    """Set in `bits` (row_count, word_count) the `attributes` that `starts` (row_count + 1,) delimits."""
    for row in range(len(bits)):
        for index in range(starts[row], starts[row + 1]):
            bits[row, attributes[index] >> 6] |= make_bit(attributes[index])


@compile_nonallocating
def _list_bits(bits: Bits, attributes: Indices) -> None:
    """Fill `attributes` (member_count,) with the members of each row of `bits` (row_count, word_count)."""
    index = 0
    for row in range(len(bits)):
        for word in range(bits.shape[1]):
            remaining = bits[row, word]
            while remaining:
                attributes[index] = 64 * word + find_lowest_bit(remaining)
                index += 1
                remaining = clear_lowest_bit(remaining)


@compile_nonallocating
def _remap_bits(bits: Bits, new_indices: Indices, remapped: Bits) -> None:
    """For each bit a in a row of `bits`, set bit `new_indices[a]` in the same row of `remapped`."""
    for row in range(len(bits)):
        for word in range(bits.shape[1]):
            remaining = bits[row, word]
            while remaining:
                new_index = new_indices[64 * word + find_lowest_bit(remaining)]
                if new_index >= 0:
                    remapped[row, new_index >> 6] |= make_bit(new_index)
                remaining = clear_lowest_bit(remaining)
