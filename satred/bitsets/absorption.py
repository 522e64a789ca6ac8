"""The absorption law: a clause that contains another clause is subsumed by it, and is redundant."""

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Bits, sort_by_size
from satred.bitsets.lanes import ALL_LANES, LANES, broadcast_word, load_lanes, mask_first_lanes, mask_nonzero
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_nonallocating

_COMPARISONS_PER_CALL = 200_000_000


def remove_subsumed_clauses(clauses: Bits, execution: ExecutionContext) -> Bits:
    """The distinct clauses that contain no other, shortest first."""
    by_size = sort_by_size(clauses)
    return by_size[_flag_unsubsumed(by_size, by_size[:0], execution, extend_subsumers=True)]


def merge_minimal_clauses(minimal: Bits, new_clauses: Bits, execution: ExecutionContext) -> Bits:
    """The minimal clauses of both matrices. No row of `minimal` may contain another."""
    unsubsumed = new_clauses[flag_unsubsumed_clauses(new_clauses, minimal, execution)]
    added = remove_subsumed_clauses(unsubsumed, execution)
    if not len(added):
        return minimal
    return sort_by_size(np.concatenate([minimal[flag_unsubsumed_clauses(minimal, added, execution)], added]))


def flag_unsubsumed_clauses(clauses: Bits, subsumers: Bits, execution: ExecutionContext) -> NDArray[np.bool_]:
    """For each row of `clauses`, whether it contains no row of `subsumers`."""
    return _flag_unsubsumed(clauses, subsumers, execution, extend_subsumers=False)


def _prepend_signatures(clauses: Bits) -> Bits:
    """Prepend the OR of each row's words, which decides most comparisons of wide, sparse clauses."""
    if clauses.shape[1] == 1:
        return clauses
    return np.hstack([np.bitwise_or.reduce(clauses, axis=1, keepdims=True), clauses])


def _flag_unsubsumed(
    clauses: Bits, subsumers: Bits, execution: ExecutionContext, *, extend_subsumers: bool
) -> NDArray[np.bool_]:
    """With `extend_subsumers`, each unsubsumed clause becomes a subsumer for the later clauses."""
    candidates = _prepend_signatures(clauses)
    word_count, subsumer_count = candidates.shape[1], len(subsumers)
    capacity = subsumer_count + (len(clauses) if extend_subsumers else 0) + LANES
    subsumer_words = np.empty((word_count, capacity), np.uint64)
    subsumer_words[:, :subsumer_count] = _prepend_signatures(subsumers).T
    is_unsubsumed = np.zeros(len(clauses), np.bool_)
    start = 0
    while start < len(clauses):
        execution.check()
        chunk = slice(start, start + 1 + _COMPARISONS_PER_CALL // (word_count * (subsumer_count + 10_000)))
        subsumer_count = _test_subsumption(
            candidates[chunk], subsumer_words, subsumer_count, extend_subsumers, is_unsubsumed[chunk]
        )
        start = chunk.stop
    return is_unsubsumed


@compile_nonallocating
def _test_subsumption(
    candidates: Bits,
    subsumer_words: Bits,
    subsumer_count: int,
    extend_subsumers: bool,
    is_unsubsumed: NDArray[np.bool_],
) -> int:
    """Fill `is_unsubsumed` (row_count,) for `candidates` (row_count, word_count).

    The first `subsumer_count` columns of `subsumer_words` (word_count, capacity) are the subsumers.
    `extend_subsumers` appends the unsubsumed candidates. Returns the new `subsumer_count`.
    """
    word_count, capacity = subsumer_words.shape
    for row in range(len(candidates)):
        complement, subsumer_mask = broadcast_word(~candidates[row, 0]), 0
        for block in range(0, subsumer_count, LANES):
            subsumer_mask = mask_nonzero(load_lanes(subsumer_words, block) & complement) ^ ALL_LANES
            if subsumer_mask:
                subsumer_mask &= mask_first_lanes(subsumer_count - block)
                word = 1
                while subsumer_mask and word < word_count:
                    subsumers = load_lanes(subsumer_words, word * capacity + block)
                    subsumer_mask &= ~mask_nonzero(subsumers & broadcast_word(~candidates[row, word]))
                    word += 1
                if subsumer_mask:
                    break
        is_unsubsumed[row] = not subsumer_mask
        if extend_subsumers and not subsumer_mask:
            for word in range(word_count):
                subsumer_words[word, subsumer_count] = candidates[row, word]
            subsumer_count += 1
    return subsumer_count
