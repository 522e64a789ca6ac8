"""Minimal rules of a long table whose attributes partition the rows, in time linear in the row count.

Attribute sets are visited by size. A set *resolves* a row if the row's class has the same decisions as
under all attributes. It is a local reduct of the rows that it resolves and none of its subsets does.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.discernibility.partition import compute_class_indices
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_kernel
from satred.runtime.progress import ProgressReport

# Below this number of distinct rows, the search by rows is fast, and compiling the kernels is not worthwhile.
MIN_ROW_COUNT = 1000
# A pair of rows costs the search by rows about as much as this many rows of one set cost here.
_PAIR_COST = 4
_MAX_STORED_BITS = 1 << 31


class SubsetRules(NamedTuple):
    """The rules on one attribute set. The arrays have an entry per rule, except `keys`."""

    attributes: tuple[int, ...]
    rows: Indices
    support: Indices
    matching: Indices
    # For each row of the table: a key that it shares with the row of the rule that it supports, if any.
    keys: Indices


def is_faster_than_row_search(
    attribute_count: int, max_size: int, row_count: int, distinct_count: int
) -> bool:
    if distinct_count < MIN_ROW_COUNT:
        return False
    total_bits = 0
    for size in range(max_size + 1):
        level_bits = comb(attribute_count, size) * row_count
        total_bits += level_bits
        if total_bits > _PAIR_COST * distinct_count * row_count:
            return False
        if size < max_size and level_bits > _MAX_STORED_BITS:
            return False
    return True


class SubsetSearch:
    """`codes` has a non-negative array per attribute.

    With `concludes_own_label`, a rule concludes the label of its row; otherwise, every label of its class.
    """

    def __init__(
        self, codes: Sequence[NDArray[np.int32]], labels: Indices, concludes_own_label: bool
    ) -> None:
        self._concludes_own_label = concludes_own_label
        self._sorted_columns = [_sort_column(column) for column in codes]
        self._sorted_labels = _sort_column(labels)
        self._targets, _ = self._measure_conflicts(compute_class_indices(codes, len(labels)))
        # The partitions of the prefixes of the last visited set, starting with the empty set.
        self._prefix: tuple[int, ...] = ()
        self._partitions = [np.zeros(len(labels), np.intp)]

    def iterate_rules(
        self,
        attributes: Sequence[int],
        max_size: int,
        is_inducing: NDArray[np.bool_],
        shortest: bool,
        execution: ExecutionContext,
    ) -> Iterator[SubsetRules]:
        """The rules that the rows with `is_inducing` induce on at most `max_size` of `attributes`."""
        set_count = sum(comb(len(attributes), size) for size in range(max_size + 1))
        visited_count = 0
        # For each set of the previous size: the packed rows that it does not resolve, if there are any.
        unresolved: dict[tuple[int, ...], NDArray[np.uint8]] = {}
        is_pending = is_inducing.copy()
        for size in range(max_size + 1):
            pending = np.packbits(is_pending)
            previous = unresolved
            unresolved = {}
            for subset in combinations(attributes, size):
                visited_count += 1
                execution.check(ProgressReport(f"rules of {size} conditions", visited_count / set_count))
                parents = [*combinations(subset, size - 1)] if size else []
                if not all(parent in previous for parent in parents):
                    continue
                packed = np.bitwise_and.reduce([pending, *(previous[parent] for parent in parents)])
                if not packed.any():
                    continue
                is_candidate = np.unpackbits(packed, count=len(is_pending)).view(np.bool_)
                classes = self._compute_partition(subset)
                conflicts, cells = self._measure_conflicts(classes)
                is_resolved = is_candidate & (conflicts == self._targets)
                if size < max_size:
                    unresolved[subset] = np.packbits(is_candidate ^ is_resolved)
                if len(rows := np.flatnonzero(is_resolved)):
                    if shortest:
                        is_pending[rows] = False
                    yield self._build_rules(subset, rows, classes, cells)
            if not unresolved:
                return

    def _compute_partition(self, subset: tuple[int, ...]) -> Indices:
        while self._prefix != subset[: len(self._prefix)]:
            self._prefix = self._prefix[:-1]
            self._partitions.pop()
        for attribute in subset[len(self._prefix) :]:
            self._partitions.append(_refine_classes(self._partitions[-1], *self._sorted_columns[attribute]))
        self._prefix = subset
        return self._partitions[-1]

    def _measure_conflicts(self, classes: Indices) -> tuple[Indices, Indices]:
        """For each row, a count that decreases to `_targets` as `classes` are refined; and its cell."""
        cells = _refine_classes(classes, *self._sorted_labels)
        return _count_conflicts(classes, cells, self._concludes_own_label), cells

    def _build_rules(
        self, subset: tuple[int, ...], rows: Indices, classes: Indices, cells: Indices
    ) -> SubsetRules:
        keys = cells if self._concludes_own_label else classes
        rows = rows[np.unique(keys[rows], return_index=True)[1]]
        return SubsetRules(
            subset, rows, np.bincount(keys)[keys[rows]], np.bincount(classes)[classes[rows]], keys
        )


def _sort_column(codes: NDArray[np.integer]) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
    order = np.argsort(codes, kind="stable")
    return order.astype(np.uint32), codes[order].astype(np.int32)


@compile_kernel
def _refine_classes(classes: Indices, order: NDArray[np.uint32], sorted_codes: NDArray[np.int32]) -> Indices:
    """Split `classes` by a column whose row `order[i]` has the code `sorted_codes[i]`."""
    refined, latest = np.empty_like(classes), np.empty_like(classes)
    latest[:] = -1
    class_count = first_of_code = 0
    for index in range(len(order)):
        if index and sorted_codes[index] != sorted_codes[index - 1]:
            first_of_code = class_count
        parent = classes[order[index]]
        if latest[parent] < first_of_code:
            latest[parent] = class_count
            class_count += 1
        refined[order[index]] = latest[parent]
    return refined


@compile_kernel
def _count_conflicts(classes: Indices, cells: Indices, counts_rows: bool) -> Indices:
    """For each row: the rows of other labels in its class if `counts_rows`, else the labels in its class.

    A cell holds the rows of one class that have one label.
    """
    class_totals = np.empty_like(classes)
    cell_sizes = np.empty_like(classes)
    conflicts = np.empty_like(classes)
    class_totals[:] = 0
    cell_sizes[:] = 0
    for row in range(len(classes)):
        class_totals[classes[row]] += counts_rows or cell_sizes[cells[row]] == 0
        cell_sizes[cells[row]] += 1
    for row in range(len(classes)):
        conflicts[row] = class_totals[classes[row]] - (cell_sizes[cells[row]] if counts_rows else 0)
    return conflicts
