"""The dependency and entropy measures: how far granules are from determining the decision.

An object y in the granule of x *conflicts* with x if a pair selector separates them. Then

    boundary_size = the number of objects with a conflict, which are those outside the positive region
    entropy       = the sum over x of -log(the fraction of x's granule that does not conflict with x)

The degree of dependency is 1 - boundary_size / object_count. Where granules partition the objects and
the selector compares decisions, `entropy` is Shannon's conditional entropy times object_count.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.bitsets.lanes import fold_sum, load_lanes, mask_nonzero, popcount_lanes
from satred.discernibility import tiles
from satred.discernibility.contingency import (
    LabelRuns,
    add_weights,
    clear_weights,
    gather_codes,
    get_positions,
)
from satred.discernibility.partition import Groups, compute_class_indices
from satred.discernibility.separators import Codes, Separator, iterate_code_arrays, separate_unequal
from satred.discernibility.tiles import (
    PackedColumns,
    Strip,
    Tile,
    compare_column,
    fill_tile,
    intersect_columns,
    select_pairs,
)
from satred.measures.granule_counts import GranuleCounts, ProductCounter
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_nonallocating
from satred.runtime.scheduler import Scheduler

type Scores = NDArray[np.float64]

_STEPS_PER_CALL = 4_000_000


class Impurity(NamedTuple):
    """Both measures for a set with each attribute added, and last for the set alone."""

    boundary_size: Scores
    entropy: Scores


class _Query(NamedTuple):
    objects: Indices
    members: Indices
    all_attributes: Indices
    only_separable: bool


class ImpurityMeasure:
    """A pair conflicts if a selector separates it and, with `only_separable`, some attribute does too."""

    def __init__(
        self,
        attributes: Sequence[Separator],
        pair_selectors: Sequence[Separator],
        object_count: int,
        *,
        only_separable: bool,
    ) -> None:
        self.object_count = object_count
        # A last, constant attribute gives the measures of the set alone.
        self._attributes = [*attributes, separate_unequal(np.zeros(object_count, np.int32))]
        self._pair_selectors, self._only_separable = pair_selectors, only_separable
        self._labels = compute_class_indices(iterate_code_arrays(pair_selectors), object_count)
        self._uses_contingency = not only_separable and all(attribute.equivalence for attribute in attributes)
        # Objects with the same label never conflict, so groups with a single label are dropped.
        by_label = np.argsort(self._labels, kind="stable")
        self.root_groups = Groups.from_objects(by_label).filter_heterogeneous([self._labels])

    def refine_groups(self, groups: Groups, attribute: int) -> Groups:
        separator = self._attributes[attribute]
        if not separator.equivalence:
            return groups
        return groups.refine_by(separator.left).filter_heterogeneous([self._labels])

    def evaluate_extensions(
        self, groups: Groups, members: Sequence[int], execution: ExecutionContext
    ) -> Impurity:
        """`groups` must be `root_groups`, refined by each attribute of the set `members`."""
        if self._uses_contingency:
            return self._evaluate_by_contingency(groups, execution)
        if (counts := self._product_counter.count_granules(members, execution)) is None:
            counts = self._count_by_tiles(groups, members, execution)
        # Only objects with a conflict contribute.
        sizes, conflicts = (array[counts.conflicts[:, -1] > 0].T for array in counts)
        entropy = [
            (self._logarithms[size] - self._logarithms[size - conflict]).sum()
            for size, conflict in zip(sizes, conflicts, strict=True)
        ]
        return Impurity(np.count_nonzero(conflicts, axis=1).astype(np.float64), np.array(entropy))

    @cached_property
    def _product_counter(self) -> ProductCounter:
        return ProductCounter(self._attributes, self._pair_selectors, only_separable=self._only_separable)

    @cached_property
    def _logarithms(self) -> Scores:
        return np.asarray(np.log(np.arange(self.object_count + 1).clip(1)))

    @cached_property
    def _columns(self) -> PackedColumns:
        return tiles.pack_separators([*self._attributes, *self._pair_selectors], self.object_count)

    def _evaluate_by_contingency(self, groups: Groups, execution: ExecutionContext) -> Impurity:
        runs = LabelRuns.from_groups(groups, self._labels, np.ones(self.object_count, np.intp))
        code_count = max(len(attribute.low) for attribute in self._attributes)
        group_totals, run_totals = np.zeros((2, code_count), np.intp)
        scores = np.empty((2, len(self._attributes)))
        for index, attribute in enumerate(self._attributes):
            execution.check()
            scores[:, index] = _sum_impurity(attribute.left, runs, self._logarithms, group_totals, run_totals)
        return Impurity(*scores)

    def _count_by_tiles(
        self, groups: Groups, members: Sequence[int], execution: ExecutionContext
    ) -> GranuleCounts:
        columns = self._columns
        tile = tiles.allocate_tile(columns)
        counts = GranuleCounts(*np.zeros((2, len(groups.objects), len(self._attributes)), np.int32))
        # Intersecting with the most recently added attributes first empties a tile soonest.
        latest_first = np.array(members[::-1], np.intp)
        query = _Query(groups.objects, latest_first, np.arange(len(self._attributes)), self._only_separable)

        def count_strip(strip: Strip) -> tuple[None, int]:
            return None, _count_conflicts_in_strip(columns, tile, query, strip, counts)

        strips = tiles.list_strips(groups, symmetric=False)
        max_x_count = tiles.TILE_SIZE + _STEPS_PER_CALL // len(self._attributes)
        # One job, since all strips share `tile` and `counts`.
        for _ in tiles.run_strips(count_strip, strips, max_x_count, Scheduler(1, None, execution.check)):
            pass
        return counts


@compile_nonallocating
def _sum_impurity(
    codes: Codes, runs: LabelRuns, logarithms: Scores, group_totals: Indices, run_totals: Indices
) -> tuple[int, float]:
    """The boundary size and entropy of the groups of `runs`, refined by `codes` (object_count,).

    `logarithms[n]` is log(n). `group_totals` and `run_totals` (code_count,) are zeroed buffers.
    """
    gather_codes(runs, codes)
    boundary_size, entropy, compensation = 0, 0.0, 0.0
    for group in range(len(runs.group_starts) - 1):
        start_run, stop_run = runs.group_starts[group], runs.group_starts[group + 1]
        add_weights(runs, start_run, stop_run, group_totals)
        for run in range(start_run, stop_run):
            add_weights(runs, run, run + 1, run_totals)
            for position in get_positions(runs, run, run + 1):
                code = runs.codes[position]
                cell_size, run_totals[code] = run_totals[code], 0
                if cell_size and cell_size < group_totals[code]:
                    boundary_size += cell_size
                    # Kahan summation, so that the rounding error does not grow with the number of groups.
                    term = cell_size * (logarithms[group_totals[code]] - logarithms[cell_size]) - compensation
                    total = entropy + term
                    entropy, compensation = total, (total - entropy) - term
        clear_weights(runs, start_run, stop_run, group_totals)
    return boundary_size, entropy


@compile_nonallocating
def _count_conflicts_in_strip(
    columns: PackedColumns, tile: Tile, query: _Query, strip: Strip, counts: GranuleCounts
) -> int:
    """Add the y's of `strip` to `counts`, for `query.members` with each attribute; return its end."""
    objects, members, all_attributes, only_separable = query
    tile_start, x_start, x_stop = strip
    sizes, conflicts = counts
    attribute_count = sizes.shape[1]
    fill_tile(tile, columns, objects, tile_start)
    for position in range(x_start, x_stop):
        x = objects[position]
        granule = intersect_columns(tile, columns, x, members, load_lanes(tile.present, 0))
        if not mask_nonzero(granule):
            continue
        conflicting = granule & select_pairs(tile, columns, x, attribute_count)
        if only_separable:
            conflicting &= ~intersect_columns(tile, columns, x, all_attributes, conflicting)
        for attribute in range(attribute_count):
            indiscernible = compare_column(tile, columns, x, attribute)
            cell = np.uintp(position), np.uintp(attribute)
            sizes[cell] += fold_sum(popcount_lanes(granule & indiscernible))
            conflicts[cell] += fold_sum(popcount_lanes(conflicting & indiscernible))
    return x_stop
