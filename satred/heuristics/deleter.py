"""Backward elimination: from the full attribute set, delete each attribute if the rest still preserves."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import make_bit
from satred.bitsets.transpose import transpose_matrix
from satred.cnf.problem import Problem
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_nonallocating


class Deleter:
    """Runs deletion in any number of orders, and caches the violated clauses that it finds.

    Under a monotone criterion, deletion returns the first hitting set in a lexicographic order.
    So a result on some of the clauses is the result on all of them, provided that it preserves.
    """

    def __init__(self, problem: Problem, execution: ExecutionContext) -> None:
        self._problem, self._execution = problem, execution
        self._has_all_clauses = False
        self._is_preserving = cache(self._test_subset)
        if problem.monotone:
            clauses, self._has_all_clauses, _ = problem.sample_clauses(execution)
            self._occurrences = transpose_matrix(clauses, problem.attribute_count)
        # A short clause of a measure or a predicate takes as many evaluations as a whole deletion.
        self._uses_clauses = problem.monotone and (self._has_all_clauses or problem.has_lazy_clauses)

    def delete_attributes(self, order: Indices) -> int:
        """The subset that remains after trying to delete each attribute of the permutation `order`."""
        if not self._uses_clauses:
            subset = bits.make_full_mask(len(order))
            for attribute in order.tolist():
                self._execution.check()
                if self._is_preserving(subset ^ 1 << attribute):
                    subset ^= 1 << attribute
            return subset
        while True:
            self._execution.check()
            retained = np.zeros((1, bits.count_words(len(order))), np.uint64)
            suffix_unions = np.zeros((len(order) + 1, self._occurrences.shape[1]), np.uint64)
            unhit = np.empty(self._occurrences.shape[1], np.uint64)
            _mark_retained_attributes(self._occurrences, order, suffix_unions, unhit, retained[0])
            (subset,) = bits.to_subsets(retained)
            if self._has_all_clauses or self._is_preserving(subset):
                return subset

    def _test_subset(self, subset: int) -> bool:
        """Whether `subset` preserves. With `_uses_clauses`, its violated clauses are cached."""
        if not self._uses_clauses:
            return self._problem.is_preserving(subset, self._execution)
        violated = self._problem.find_violated_clauses(subset, self._execution)
        if violated:
            attribute_count = self._problem.attribute_count
            clauses = bits.from_subsets((clause.positive for clause in violated), attribute_count)
            self._occurrences = np.hstack([self._occurrences, transpose_matrix(clauses, attribute_count)])
        return not violated


@compile_nonallocating
def _mark_retained_attributes(
    occurrences: Bits,
    order: Indices,
    suffix_unions: Bits,
    unhit: NDArray[np.uint64],
    retained: NDArray[np.uint64],
) -> None:
    """Set in `retained` (one subset) the attributes that deletion in `order` cannot remove.

    `occurrences` (attribute_count, word_count) has each attribute's set of clauses. Row i of the zeroed
    `suffix_unions` (attribute_count + 1, word_count) receives the clauses that `order[i:]` hits, and `unhit`
    (word_count,) those that no retained attribute hits.
    """
    word_count = occurrences.shape[1]
    for index in range(len(order) - 1, -1, -1):
        for word in range(word_count):
            suffix_unions[index, word] = suffix_unions[index + 1, word] | occurrences[order[index], word]
    for word in range(word_count):
        unhit[word] = suffix_unions[0, word]
    for index in range(len(order)):
        attribute, critical = order[index], np.uint64(0)
        for word in range(word_count):
            critical |= unhit[word] & ~suffix_unions[index + 1, word]
        if critical:
            retained[attribute >> 6] |= make_bit(attribute)
            for word in range(word_count):
                unhit[word] &= ~occurrences[attribute, word]
