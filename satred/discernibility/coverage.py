"""The number of required pairs that a set of attributes does not separate.

A pair of objects is *required* if the criterion selects it and the full attribute set separates it.
Under a symmetric relation a pair is unordered, and is selected if either of its orders is.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.discernibility import tiles
from satred.discernibility.clause_counter import ClauseCounter
from satred.discernibility.contingency import ContingencyPairCounter
from satred.discernibility.pair_counts import WeightedRelation, count_pairs_by_tiles
from satred.discernibility.pairs import PairProblem
from satred.discernibility.partition import Groups, compute_class_indices, find_representatives
from satred.discernibility.separators import iterate_code_arrays, separate_unequal
from satred.discernibility.sweep import SubsumptionFilter, sweep_pairs
from satred.runtime.execution import ExecutionContext

# Beyond these, a contingency table of values by labels costs more than comparing the pairs.
_MAX_LABELS = 256
_MAX_CELLS = 1 << 24
_WORDS_PER_TASK = 1 << 17


class RawClauses(NamedTuple):
    """The distinct sets D(x, y), including subsumed ones, and the number of required pairs of each."""

    clauses: Bits
    pair_counts: Indices


class _CachedPartition(NamedTuple):
    subset: int
    groups: Groups


class Coverage:
    """Counts pairs of the objects of `problem`. It is fastest if each subset extends a recent one."""

    def __init__(self, problem: PairProblem, execution: ExecutionContext) -> None:
        execution.check("counting pairs")
        self.attribute_count, object_count = problem.attribute_count, problem.object_count
        self.symmetric = all(attribute.symmetric for attribute in problem.attributes)
        row_classes = compute_class_indices(iterate_code_arrays(problem.attributes), object_count)
        if problem.defining_selectors is None:
            selectors = [separate_unequal(row_classes)]
        else:
            selectors = list(problem.defining_selectors)
        if self.symmetric:
            selectors += [selector.transpose() for selector in selectors if not selector.symmetric]
        # Equal objects are stored once, with a weight, sorted by label.
        labels = compute_class_indices(iterate_code_arrays(selectors), object_count)
        class_indices = compute_class_indices([labels, row_classes], object_count)
        representatives = find_representatives(class_indices)
        self._weights, self._labels = np.bincount(class_indices), labels[representatives]
        self._attributes = [attribute.restrict_to(representatives) for attribute in problem.attributes]
        self._selectors = [selector.restrict_to(representatives) for selector in selectors]
        groups = Groups.from_objects(np.arange(len(representatives))).filter_heterogeneous([self._labels])
        # Each subset contains the one before it.
        self._partition_stack = [_CachedPartition(0, groups)]
        full_mask = bits.make_full_mask(self.attribute_count)
        self._inseparable_count = int(self._count_indiscernible(full_mask, [], execution)[-1])
        self._required_count: int | None = None

    def count_required(self, execution: ExecutionContext) -> int:
        if self._required_count is None:
            self._required_count = self.count_unseparated(0, execution)
        return self._required_count

    def count_unseparated(self, subset: int, execution: ExecutionContext) -> int:
        """The number of required pairs that no attribute of `subset` separates."""
        return int(self.count_extensions(subset, [], execution)[-1])

    def count_unseparated_with_each(self, subset: int, execution: ExecutionContext) -> Indices:
        """For each attribute, `count_unseparated` of `subset` with that attribute added."""
        return self.count_extensions(subset, range(self.attribute_count), execution)[:-1]

    def count_extensions(
        self, subset: int, candidates: Sequence[int], execution: ExecutionContext
    ) -> Indices:
        """`count_unseparated` of `subset` with each of `candidates` added, and last of `subset` alone."""
        return self._count_indiscernible(subset, candidates, execution) - self._inseparable_count

    @property
    def distinct_object_count(self) -> int:
        return len(self._labels)

    @property
    def uses_contingency(self) -> bool:
        """Whether a count takes linear rather than quadratic time in the number of objects."""
        return self.distinct_object_count > 0 and self._contingency_counter is not None

    def build_raw_clauses(
        self, execution: ExecutionContext, max_clauses: int | None = None
    ) -> RawClauses | None:
        """Shortest first; None if there are more than `max_clauses`. This visits every selected pair."""
        attribute_count, objects = self.attribute_count, np.arange(self.distinct_object_count)
        empty_filter = SubsumptionFilter.from_clauses(
            bits.make_empty_matrix(attribute_count), attribute_count
        )
        capacity = _WORDS_PER_TASK // bits.count_words(attribute_count)
        task = partial(sweep_pairs, self._relation.columns, attribute_count, objects, empty_filter, capacity)
        strips = tiles.list_strips(Groups.from_objects(objects), symmetric=self.symmetric)
        counter = ClauseCounter(attribute_count)
        for result in execution.scheduler.run_tasks(task, strips):
            counter.add_pairs(result.clauses, result.pairs, self._weights, self.symmetric)
            execution.check(f"counting pairs: {counter.clause_count:,} distinct clauses so far")
            if max_clauses is not None and counter.clause_count > max_clauses:
                return None
        clauses, pair_counts = counter.list_entries()
        order = np.lexsort([*clauses.T, bits.count_members(clauses)])
        return RawClauses(clauses[order], pair_counts[order])

    @cached_property
    def _relation(self) -> WeightedRelation:
        columns = tiles.pack_separators([*self._attributes, *self._selectors], self.distinct_object_count)
        return WeightedRelation(columns, self.attribute_count, self._weights, self.symmetric)

    @cached_property
    def _contingency_counter(self) -> ContingencyPairCounter | None:
        if not all(attribute.equivalence for attribute in self._attributes):
            return None
        codes = np.array([attribute.left for attribute in self._attributes], np.int32)
        codes = codes.reshape(-1, self.distinct_object_count)
        if all(selector.equivalence for selector in self._selectors):
            return ContingencyPairCounter(codes, self._labels, self._weights, None)
        representatives = find_representatives(self._labels)
        label_count = len(representatives)
        if label_count > _MAX_LABELS or label_count * int(codes.max(initial=0)) > _MAX_CELLS:
            return None
        selectors = [selector.restrict_to(representatives) for selector in self._selectors]
        selected_labels = [
            np.any([selector.flag_separated(label) for selector in selectors], axis=0)
            for label in range(label_count)
        ]
        return ContingencyPairCounter(codes, self._labels, self._weights, np.array(selected_labels))

    def _partition_objects(self, subset: int) -> Groups:
        """The classes of the equivalence attributes in `subset` that may contain a selected pair."""
        while self._partition_stack[-1].subset & ~subset:
            self._partition_stack.pop()
        cached_subset, groups = self._partition_stack[-1]
        added = (self._attributes[index] for index in bits.list_members(subset ^ cached_subset))
        if columns := [attribute.left for attribute in added if attribute.equivalence]:
            codes = columns[0] if len(columns) == 1 else compute_class_indices(columns, len(self._labels))
            groups = groups.refine_by(codes).filter_heterogeneous([self._labels])
            self._partition_stack.append(_CachedPartition(subset, groups))
        return groups

    def _count_indiscernible(
        self, subset: int, candidates: Sequence[int], execution: ExecutionContext
    ) -> Indices:
        """Like `count_extensions`, but including the selected pairs that no attribute separates."""
        execution.check()
        groups, candidate_array = self._partition_objects(subset), np.array(candidates, np.intp)
        if not len(groups.objects):
            return np.zeros(len(candidates) + 1, np.intp)
        if self._contingency_counter is not None:
            return self._contingency_counter.count_pairs(groups, candidate_array, execution)
        return count_pairs_by_tiles(self._relation, groups, subset, candidate_array, execution)
