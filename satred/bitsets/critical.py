"""Critical clauses: those that exactly one attribute of a set hits, so that it cannot be removed."""

import numpy as np

from satred.bitsets.bits import Bits
from satred.bitsets.lanes import (
    LANES,
    broadcast_word,
    fold_or,
    load_lanes,
    mask_nonzero,
    popcount_lanes,
    select_lanes,
    store_lanes,
)
from satred.runtime.jit import compile_nonallocating


def find_critical_attributes(subsets: Bits, clauses: Bits) -> Bits:
    """For each subset, its attributes that have a critical clause. A hitting set is minimal if all have."""
    word_count = clauses.shape[1]
    clause_words = np.zeros((word_count, -(-len(clauses) // LANES) * LANES), np.uint64)
    clause_words[:, : len(clauses)] = clauses.T
    critical = np.empty_like(subsets)
    _mark_critical_attributes(subsets, clause_words, np.empty((word_count, LANES), np.uint64), critical)
    return critical


@compile_nonallocating
def _mark_critical_attributes(subsets: Bits, clause_words: Bits, unions: Bits, critical: Bits) -> None:
    """Fill `critical`, which has the shape of `subsets` (row_count, word_count).

    `clause_words` (word_count, capacity) has a column per clause, padded with zeros to a multiple of LANES.
    `unions` (word_count, LANES) is a buffer for the union of the critical clauses in each lane.
    """
    word_count, capacity = clause_words.shape
    for row in range(len(subsets)):
        for word in range(word_count):
            store_lanes(unions, word * LANES, broadcast_word(0))
        for block in range(0, capacity, LANES):
            hit_counts = broadcast_word(0)
            for word in range(word_count):
                clauses = load_lanes(clause_words, word * capacity + block)
                hit_counts += popcount_lanes(clauses & broadcast_word(subsets[row, word]))
            noncritical_mask = mask_nonzero(hit_counts ^ broadcast_word(1))
            for word in range(word_count):
                clauses = load_lanes(clause_words, word * capacity + block)
                critical_clauses = select_lanes(noncritical_mask, broadcast_word(0), clauses)
                store_lanes(unions, word * LANES, load_lanes(unions, word * LANES) | critical_clauses)
        for word in range(word_count):
            critical[row, word] = fold_or(load_lanes(unions, word * LANES)) & subsets[row, word]
