"""A hash table from clauses to their numbers of pairs."""

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.runtime.jit import compile_nonallocating


class ClauseCounter:
    """Open addressing with linear probing. A slot is a clause's words, then its count, which is 0 if free."""

    def __init__(self, attribute_count: int) -> None:
        self._slots = np.zeros((1024, bits.count_words(attribute_count) + 1), np.uint64)
        self.clause_count = 0

    def add_pairs(self, clauses: Bits, pairs: Indices, weights: Indices, unordered: bool) -> None:
        """Add the product of each pair's `weights` to its clause. If `unordered`, only pairs with x < y."""
        counts = np.empty(len(pairs), np.intp)
        _multiply_weights(pairs, weights, unordered, counts)
        if (min_capacity := 2 * (self.clause_count + len(clauses))) > len(self._slots):
            entries = self.list_entries()
            self._slots = np.zeros((1 << min_capacity.bit_length(), self._slots.shape[1]), np.uint64)
            _insert_clauses(*entries, self._slots)
        self.clause_count += _insert_clauses(clauses, counts, self._slots)

    def list_entries(self) -> tuple[Bits, Indices]:
        occupied = self._slots[self._slots[:, -1] != 0]
        return np.ascontiguousarray(occupied[:, :-1]), occupied[:, -1].astype(np.intp)


@compile_nonallocating
def _multiply_weights(pairs: Indices, weights: Indices, unordered: bool, counts: Indices) -> None:
    """Fill `counts` (pair_count,) for `pairs` (pair_count, 2), from `weights` (object_count,)."""
    for row in range(len(pairs)):
        x, y = np.uintp(pairs[row, 0]), np.uintp(pairs[row, 1])
        product = weights[x] * weights[y]
        counts[row] = product if x < y or not unordered else 0


@compile_nonallocating
def _insert_clauses(clauses: Bits, counts: Indices, slots: Bits) -> int:
    """Add `counts` (row_count,) to the entries of `clauses` (row_count, word_count) in `slots`.

    `slots` (capacity, word_count + 1) has a power of two as its capacity. Returns the number of new entries.
    """
    word_count, slot_mask, new_entry_count = clauses.shape[1], np.uint64(len(slots) - 1), 0
    for row in range(len(clauses)):
        if not counts[row]:
            continue
        slot = np.uint64(0)
        for word in range(word_count):
            for _ in range(2):
                slot = (slot ^ clauses[row, word]) * np.uint64(0x9E3779B97F4A7C15)
                slot ^= slot >> np.uint64(32)
        while True:
            slot = (slot + np.uint64(1)) & slot_mask
            if not slots[slot, word_count]:
                new_entry_count += 1
                for word in range(word_count):
                    slots[slot, word] = clauses[row, word]
            word = 0
            while word < word_count and slots[slot, word] == clauses[row, word]:
                word += 1
            if word == word_count:
                slots[slot, word_count] += np.uint64(counts[row])
                break
    return new_entry_count
