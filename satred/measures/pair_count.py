"""The number of unseparated required pairs, for batches of attribute sets."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import (
    LANES,
    broadcast_word,
    clear_lowest_bit,
    find_lowest_bit,
    fold_sum,
    load_lanes,
    mask_nonzero,
    popcount_lanes,
    store_lanes,
)
from satred.discernibility.coverage import Coverage, RawClauses
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_inline, compile_nonallocating

# Up to this many objects, listing the clauses of all pairs takes negligible time.
_MAX_OBJECTS_FOR_EAGER_CLAUSES = 3000
_MAX_CLAUSE_WORDS = 4_000_000
_STEPS_PER_BATCH = 5_000_000
_CLAUSES_PER_BLOCK = 64 * LANES


class PairCounter(ABC):
    attribute_count: int
    required_pair_count: int
    # The approximate number of subsets that take a few milliseconds.
    batch_size: int

    @abstractmethod
    def count_extensions(self, subsets: Bits, candidates: Bits, execution: ExecutionContext) -> Indices:
        """A row per subset: its unseparated pairs with each of its `candidates` added, and last alone.

        The shape is (len(subsets), attribute_count + 1). The entries of other attributes are unspecified.
        """

    def count_batch(self, subsets: Bits, execution: ExecutionContext) -> Indices:
        return self.count_extensions(subsets, np.zeros_like(subsets), execution)[:, -1]

    def count_unseparated(self, subset: int, execution: ExecutionContext) -> int:
        return int(self.count_batch(bits.from_subsets([subset], self.attribute_count), execution)[0])

    def count_unseparated_with_each(
        self, subset: int, candidates: int, execution: ExecutionContext
    ) -> Indices:
        rows = bits.from_subsets([subset, candidates], self.attribute_count)
        return np.asarray(self.count_extensions(rows[:1], rows[1:], execution)[0])


class ObjectPairCounter(PairCounter):
    """Counts on the objects until that has cost as much as listing the raw clauses, which are faster."""

    def __init__(self, coverage: Coverage, execution: ExecutionContext) -> None:
        self.attribute_count = coverage.attribute_count
        self.required_pair_count = coverage.count_required(execution)
        self.batch_size = 1
        self._coverage = coverage
        self._clause_counter: ClausePairCounter | None = None
        # Set to 0 after the one attempt to list the clauses.
        self._max_clauses = _MAX_CLAUSE_WORDS // bits.count_words(self.attribute_count)
        self._queries_before_switch = 0
        if coverage.uses_contingency:
            self._max_clauses = min(self._max_clauses, 500 * coverage.distinct_object_count)
            if coverage.distinct_object_count > _MAX_OBJECTS_FOR_EAGER_CLAUSES:
                self._queries_before_switch = coverage.distinct_object_count // 16
        self._switch_to_clauses_if_due(execution)

    def _switch_to_clauses_if_due(self, execution: ExecutionContext) -> None:
        if self._max_clauses and self._queries_before_switch <= 0:
            if (raw_clauses := self._coverage.build_raw_clauses(execution, self._max_clauses)) is not None:
                self._clause_counter = ClausePairCounter(raw_clauses, self.attribute_count)
                self.batch_size = self._clause_counter.batch_size
            self._max_clauses = 0

    def count_extensions(self, subsets: Bits, candidates: Bits, execution: ExecutionContext) -> Indices:
        if candidates.any():
            self._switch_to_clauses_if_due(execution)
        if self._clause_counter is not None:
            return self._clause_counter.count_extensions(subsets, candidates, execution)
        self._queries_before_switch -= len(subsets)
        counts = np.zeros((len(subsets), self.attribute_count + 1), np.intp)
        queries = zip(bits.to_subsets(subsets), bits.to_lists(candidates), strict=True)
        for row, (subset, attributes) in enumerate(queries):
            counts[row, [*attributes, -1]] = self._coverage.count_extensions(subset, attributes, execution)
        return counts


class _ClauseBlocks(NamedTuple):
    # (block_count, attribute_count + 1, LANES): the clauses that lack each attribute, and last all clauses.
    masks: Bits
    # (block_count,): each clause of block b has the weight 1 << shifts[b].
    shifts: Indices


class _Buffers(NamedTuple):
    # (attribute_count + 1,)
    members: Indices
    candidates: Indices
    # (attribute_count + 1, LANES)
    lane_sums: Bits


class ClausePairCounter(PairCounter):
    """Clauses are stored in blocks of equal weight, a power of two.

    A clause with 5 pairs occurs once in a block of weight 1, and once in a block of weight 4.
    """

    def __init__(self, raw_clauses: RawClauses, attribute_count: int) -> None:
        clauses, pair_counts = raw_clauses
        self.attribute_count, self.required_pair_count = attribute_count, int(pair_counts.sum())
        masks, shifts = [], []
        for shift in range(int(pair_counts.max(initial=0)).bit_length()):
            weighted_clauses = clauses[pair_counts >> shift & 1 == 1]
            # With similar clauses adjacent, a subset often hits a complete block, which is then skipped.
            weighted_clauses = weighted_clauses[np.lexsort(weighted_clauses.T)]
            for start in range(0, len(weighted_clauses), _CLAUSES_PER_BLOCK):
                flags = bits.to_flags(weighted_clauses[start : start + _CLAUSES_PER_BLOCK], attribute_count)
                lacks_attribute = np.zeros((attribute_count + 1, _CLAUSES_PER_BLOCK), np.bool_)
                lacks_attribute[:-1, : len(flags)], lacks_attribute[-1, : len(flags)] = ~flags.T, True
                masks.append(bits.from_flags(lacks_attribute))
                shifts.append(shift)
        self._blocks = _ClauseBlocks(
            np.array(masks, np.uint64).reshape(-1, attribute_count + 1, LANES), np.array(shifts, np.intp)
        )
        steps_per_subset = (len(masks) + 50 * bits.count_words(attribute_count)) * (attribute_count + 1)
        self.batch_size = 1 + _STEPS_PER_BATCH // steps_per_subset

    def count_extensions(self, subsets: Bits, candidates: Bits, execution: ExecutionContext) -> Indices:
        size = self.attribute_count + 1
        counts = np.zeros((len(subsets), size), np.intp)
        buffers = _Buffers(
            np.empty(size, np.intp), np.empty(size, np.intp), np.empty((size, LANES), np.uint64)
        )
        subsets, candidates = np.ascontiguousarray(subsets), np.ascontiguousarray(candidates)
        for start in range(0, len(subsets), self.batch_size):
            execution.check()
            chunk = slice(start, start + self.batch_size)
            _sum_unhit_clauses(self._blocks, subsets[chunk], candidates[chunk], buffers, counts[chunk])
        return counts


@compile_inline
def _list_members(subsets: Bits, row: int, members: Indices) -> int:
    """Write the attributes of `subsets[row]` to `members`, and return their number."""
    member_count = 0
    for word in range(subsets.shape[1]):
        remaining = subsets[row, word]
        while remaining:
            members[member_count] = 64 * word + find_lowest_bit(remaining)
            member_count += 1
            remaining = clear_lowest_bit(remaining)
    return member_count


@compile_nonallocating
def _sum_unhit_clauses(
    blocks: _ClauseBlocks, subsets: Bits, candidate_sets: Bits, buffers: _Buffers, counts: Indices
) -> None:
    """Fill `counts` (row_count, attribute_count + 1) for each row of `subsets` and `candidate_sets`."""
    masks, shifts = blocks
    members, candidates, lane_sums = buffers
    attribute_count = masks.shape[1] - 1
    for row in range(len(subsets)):
        member_count = _list_members(subsets, row, members)
        candidate_count = _list_members(candidate_sets, row, candidates) + 1
        candidates[candidate_count - 1] = attribute_count
        for index in range(candidate_count):
            store_lanes(lane_sums, index * LANES, broadcast_word(0))
        for block in range(len(masks)):
            block_start = block * (attribute_count + 1)
            unhit = load_lanes(masks, (block_start + attribute_count) * LANES)
            for index in range(member_count):
                unhit &= load_lanes(masks, (block_start + members[np.uintp(index)]) * LANES)
            if mask_nonzero(unhit):
                shift = broadcast_word(shifts[block])
                for index in range(candidate_count):
                    remaining = unhit & load_lanes(masks, (block_start + candidates[np.uintp(index)]) * LANES)
                    sums = load_lanes(lane_sums, index * LANES) + (popcount_lanes(remaining) << shift)
                    store_lanes(lane_sums, index * LANES, sums)
        for index in range(candidate_count):
            counts[row, candidates[index]] = fold_sum(load_lanes(lane_sums, index * LANES))
