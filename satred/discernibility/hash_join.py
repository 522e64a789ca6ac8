"""The clauses that a set leaves unhit, where every attribute and pair selector is an equivalence.

Those are the clauses of the pairs that agree on the set and differ in their label. A self-join on a hash of
the set's codes finds them in time linear in the objects and the clauses.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.discernibility.separators import Codes
from satred.runtime.jit import compile_nonallocating

type Hashes = NDArray[np.uint32]

_END_OF_CHAIN = -1


class _HashTable(NamedTuple):
    """Separate chaining. Its entries are objects."""

    # (slot_count,), a power of two: the first entry of each chain.
    heads: Codes
    # Each (object_count,): an entry's successor, and its first successor with another label.
    successors: Codes
    label_successors: Codes


class HashJoin:
    """Not thread-safe: each query updates the hashes of the previous one."""

    def __init__(self, codes: Codes, labels: Codes) -> None:
        """`codes` is (object_count, attribute_count), and non-negative."""
        rng = np.random.default_rng(0)
        object_count, self._attribute_count = codes.shape
        # In random order, so that a truncated result is a sample of all the pairs.
        order = rng.permutation(object_count)
        self._labels = labels[order]
        self._columns = np.ascontiguousarray(codes[order].T).view(np.uint32)
        plane_count = int(codes.max(initial=1)).bit_length()
        planes = [bits.from_flags(codes & 1 << plane != 0)[order] for plane in range(plane_count)]
        self._planes = np.stack(planes, axis=2)
        # An object's hash is the sum of `weight * code` over `_hashed_subset`, modulo 2 ** 32.
        self._weights = rng.integers(1 << 32, size=self._attribute_count, dtype=np.uint32) | 1
        self._hashes, self._hashed_subset = np.zeros(object_count, np.uint32), 0
        self._table = _HashTable(
            np.empty(4 << object_count.bit_length(), np.int32), *np.empty((2, object_count), np.int32)
        )

    def list_unhit_clauses(self, subset: int, max_count: int) -> tuple[Bits, int]:
        """At most `max_count + 1` clauses that are disjoint from `subset`, and the steps taken."""
        rows = bits.from_subsets([subset, subset ^ self._hashed_subset], self._attribute_count)
        is_member, is_changed = bits.to_flags(rows, self._attribute_count)
        changed = np.flatnonzero(is_changed)
        weights = np.where(is_member, self._weights, -self._weights)
        clauses = np.empty((max_count + 1, rows.shape[1]), np.uint64)
        self._hashed_subset = subset
        _update_hashes(self._columns, changed, weights, self._hashes)
        clause_count = _join_objects(self._hashes, self._labels, self._planes, rows[0], self._table, clauses)
        steps = len(self._hashes) * (20 + len(changed)) + clause_count * (20 + 3 * self._planes[:1].size)
        return clauses[:clause_count], steps


@compile_nonallocating
def _update_hashes(columns: Hashes, attributes: Indices, weights: Hashes, hashes: Hashes) -> None:
    """Add `weights[a] * columns[a]` to `hashes` (object_count,), for each a of `attributes`."""
    for index in range(len(attributes)):
        attribute = np.uintp(attributes[index])
        weight = weights[attribute]
        for x in range(len(hashes)):
            hashes[x] += weight * columns[attribute, x]


@compile_nonallocating
def _join_objects(
    hashes: Hashes, labels: Codes, planes: Bits, subset: Bits, table: _HashTable, clauses: Bits
) -> int:
    """Fill `clauses` (capacity, word_count) with the non-empty ones disjoint from `subset`; return the count.

    `planes` (object_count, word_count, plane_count) has bit p of each attribute's code in plane p.
    """
    heads, successors, label_successors = table
    for index in range(len(heads)):
        heads[index] = _END_OF_CHAIN
    clause_count = 0
    for x in range(len(hashes)):
        slot = np.uint64(hashes[x]) * np.uint64(len(heads)) >> np.uint64(32)
        head = successors[x] = label_successors[x] = heads[slot]
        heads[slot] = x
        if head != _END_OF_CHAIN and labels[np.uintp(head)] == labels[x]:
            head = label_successors[x] = label_successors[np.uintp(head)]
        while head != _END_OF_CHAIN:
            y = np.uintp(head)
            if labels[y] == labels[x]:
                head = label_successors[y]
                continue
            head = successors[y]
            if hashes[y] != hashes[x]:
                continue
            union = intersection = np.uint64(0)
            for word in range(len(subset)):
                difference = np.uint64(0)
                for plane in range(planes.shape[2]):
                    difference |= planes[x, word, plane] ^ planes[y, word, plane]
                clauses[np.uintp(clause_count), word] = difference
                union |= difference
                intersection |= difference & subset[word]
            # `intersection` is nonzero only after a hash collision.
            if union and not intersection:
                clause_count += 1
                if clause_count == len(clauses):
                    return clause_count
    return clause_count
