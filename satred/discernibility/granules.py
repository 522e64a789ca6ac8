"""Granules: for each object x, the objects that no attribute separates from x."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.bitsets.lanes import (
    clear_lowest_bit,
    find_highest_bit,
    find_lowest_bit,
    load_lanes,
    mask_nonzero,
    popcount,
    store_lanes,
)
from satred.discernibility import bicliques, tiles
from satred.discernibility.partition import Groups, compute_class_indices
from satred.discernibility.separators import Separator, separate_unequal
from satred.discernibility.tiles import TILE_SIZE, PackedColumns, Strip, Tile, fill_tile, intersect_columns
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_nonallocating

_COMPARISONS_PER_TASK = 4_000_000
_ENTRIES_PER_TASK = 1 << 18
# Products give an entry per x and label before they are merged, so more labels could exhaust the memory.
_MAX_PRODUCT_LABELS = 32

# The fields of an entry. Its key is `x * label_count + label`.
_KEY, _COUNT = range(2)


class LabelCounts(NamedTuple):
    """The number of objects of each label in each granule, as a sparse matrix sorted by granule and label.

    Object x has the granule `granule_indices[x]`. Equal granules may have several indices. None is empty.
    """

    granule_indices: Indices
    # The row, column and value of each nonzero entry.
    entry_granules: Indices
    entry_labels: Indices
    counts: Indices

    @property
    def starts(self) -> Indices:
        """Granule g has the entries from `starts[g]` up to `starts[g + 1]`."""
        return np.searchsorted(self.entry_granules, np.arange(self.granule_indices.max(initial=-1) + 2))

    @property
    def is_pure(self) -> NDArray[np.bool_]:
        """For each object, whether its granule has a single label."""
        return np.asarray(np.diff(self.starts)[self.granule_indices] == 1)

    def to_dense(self, label_count: int) -> Indices:
        """The counts as a matrix of shape (object_count, label_count)."""
        counts = np.zeros((len(self.starts) - 1, label_count), np.intp)
        counts[self.entry_granules, self.entry_labels] = self.counts
        return counts[self.granule_indices]


class _LabelledObjects(NamedTuple):
    """The objects sorted by block and label, with their labels in that order."""

    objects: Indices
    labels: Indices
    label_count: int


def count_labels(
    attributes: Sequence[Separator], labels: NDArray[np.integer], execution: ExecutionContext
) -> LabelCounts:
    """Count `labels` (integers from 0) in the granules of `attributes`."""
    object_count, label_count = len(labels), int(labels.max(initial=0)) + 1
    equivalence_codes = (attribute.left for attribute in attributes if attribute.equivalence)
    blocks = compute_class_indices(equivalence_codes, object_count)
    if overlapping := [attribute for attribute in attributes if not attribute.equivalence]:
        granule_indices = np.arange(object_count)
        labels = labels.astype(np.intp)
        keys, counts = _count_by_products(overlapping, blocks, labels, label_count, execution) or (
            _count_overlapping(overlapping, blocks, labels, label_count, execution)
        )
    else:
        granule_indices = blocks
        keys, counts = np.unique(blocks * label_count + labels, return_counts=True)
    return LabelCounts(granule_indices, keys // label_count, keys % label_count, counts)


def _count_by_products(
    attributes: list[Separator],
    blocks: Indices,
    labels: Indices,
    label_count: int,
    execution: ExecutionContext,
) -> tuple[Indices, Indices] | None:
    """Like `_count_overlapping`, in nearly linear time. None if products do not suit these attributes."""
    if label_count > _MAX_PRODUCT_LABELS or not all(attribute.symmetric for attribute in attributes):
        return None
    if (buckets := bicliques.assign_buckets([separate_unequal(blocks), *attributes])) is None:
        return None
    columns = bicliques.sort_by_selectivity(buckets, range(len(attributes) + 1))
    if (products := bicliques.refine_products(None, buckets, columns, execution)) is None:
        return None
    entries = _merge_entries([np.column_stack(bicliques.count_product_labels(products, labels, label_count))])
    return entries[:, _KEY], entries[:, _COUNT]


def _count_overlapping(
    attributes: list[Separator],
    blocks: Indices,
    labels: Indices,
    label_count: int,
    execution: ExecutionContext,
) -> tuple[Indices, Indices]:
    """The keys and counts of the entries. Each granule is restricted to its object's class in `blocks`."""
    groups = Groups.from_objects(np.argsort(labels, kind="stable")).refine_by(blocks)
    columns = tiles.pack_separators([separate_unequal(blocks), *reversed(attributes)], len(labels))
    column_indices = np.arange(len(attributes) + 1)
    labelled = _LabelledObjects(groups.objects, labels[groups.objects], label_count)
    capacity = min(_ENTRIES_PER_TASK, len(labels) * label_count) + TILE_SIZE

    def count_strip(strip: Strip) -> tuple[Indices, int]:
        entries, tile = np.empty((capacity, 2), np.intp), tiles.allocate_tile(columns)
        entry_count, next_x = _count_labels_in_strip(columns, tile, column_indices, labelled, strip, entries)
        return entries[:entry_count], next_x

    strips = tiles.list_strips(groups, symmetric=False)
    max_x_count = 1 + _COMPARISONS_PER_TASK // len(column_indices)
    merged, pending, pending_count = np.zeros((0, 2), np.intp), [], 0
    for entries in tiles.run_strips(count_strip, strips, max_x_count, execution.scheduler):
        pending.append(entries)
        pending_count += len(entries)
        if pending_count > len(merged) + _ENTRIES_PER_TASK:
            merged, pending, pending_count = _merge_entries([merged, *pending]), [], 0
    merged = _merge_entries([merged, *pending])
    return merged[:, _KEY], merged[:, _COUNT]


def _merge_entries(batches: list[Indices]) -> Indices:
    """One entry per key, with the sum of its counts."""
    entries = np.concatenate(batches)
    keys, key_indices = np.unique(entries[:, _KEY], return_inverse=True)
    return np.column_stack([keys, np.bincount(key_indices, entries[:, _COUNT], len(keys)).astype(np.intp)])


@compile_nonallocating
def _count_labels_in_strip(
    columns: PackedColumns,
    tile: Tile,
    column_indices: Indices,
    labelled: _LabelledObjects,
    strip: Strip,
    entries: Indices,
) -> tuple[int, int]:
    """Write to `entries` (capacity, 2) the label counts of the y's that `column_indices` leave with each x.

    Returns the number of entries, and the position of the first x of `strip` that did not fit.
    """
    objects, labels, label_count = labelled
    tile_start, x_start, x_stop = strip
    fill_tile(tile, columns, objects, tile_start)
    entry_count = 0
    for position in range(x_start, x_stop):
        if entry_count + TILE_SIZE > len(entries):
            return entry_count, position
        x = objects[position]
        granule = intersect_columns(tile, columns, x, column_indices, load_lanes(tile.present, 0))
        store_lanes(tile.mask_words, 0, granule)
        nonzero_words = mask_nonzero(granule)
        while nonzero_words:
            word = find_lowest_bit(nonzero_words)
            nonzero_words &= nonzero_words - 1
            remaining, word_start = tile.mask_words[word], tile_start + 64 * word
            # A granule lies in one block, where labels ascend, so `max_label` ends the word.
            max_label = labels[word_start + find_highest_bit(remaining)]
            while remaining:
                label = labels[word_start + find_lowest_bit(remaining)]
                key = x * label_count + label
                if entry_count == 0 or entries[entry_count - 1, _KEY] != key:
                    entries[entry_count, _KEY], entries[entry_count, _COUNT] = key, 0
                    entry_count += 1
                if label == max_label:
                    entries[entry_count - 1, _COUNT] += popcount(remaining)
                    break
                entries[entry_count - 1, _COUNT] += 1
                remaining = clear_lowest_bit(remaining)
    return entry_count, x_stop
