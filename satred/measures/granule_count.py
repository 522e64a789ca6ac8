"""The number of objects whose granule has too many counterexamples, under any separators."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import (
    LANES,
    fold_sum,
    load_lanes,
    mask_nonzero,
    popcount_lanes,
    store_lanes,
)
from satred.discernibility import tiles
from satred.discernibility.separators import Separator
from satred.discernibility.tiles import TILE_SIZE, PackedColumns, Tile, compare_column, fill_tile
from satred.measures.measure import LossBounds
from satred.measures.object_sum import ObjectSumMeasure, list_in_scattered_order
from satred.measures.trie import ATTRIBUTE, DEPTH, END, NO_OUTPUT, OUTPUT, SetTrie, build_trie
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_nonallocating

# Bounds the counts that are held at a time, which are one per term, set and attribute.
_MAX_COUNTS = 4_000_000
_TERMS_PER_CALL = 4096


class GranuleTerms(NamedTuple):
    """Term i is violated if more than `allowances[i]` counterexamples are in the granule of `objects[i]`."""

    objects: Indices
    allowances: Indices
    # The counterexamples are the objects whose label is in [low, high], or with `is_excluded` outside it.
    low: Indices
    high: Indices
    is_excluded: NDArray[np.bool_]

    def select_terms(self, indices: slice | NDArray[np.bool_] | Indices) -> GranuleTerms:
        return GranuleTerms._make(field[indices] for field in self)


class GranuleCountMeasure(ObjectSumMeasure):
    """The loss is the number of violated terms, among those that all attributes together satisfy.

    In `terms`, x + i * object_count stands for the object x under the relation `separators[i]`.
    """

    def __init__(
        self,
        separators: Sequence[Sequence[Separator]],
        labels: Indices,
        terms: GranuleTerms,
        execution: ExecutionContext,
    ) -> None:
        self.attribute_count, self.max_loss = len(separators[0]), 0.0
        self._labels = labels
        self._relations = [tiles.pack_separators(relation, len(labels)) for relation in separators]
        # With constant codes, every pair compares like an object with itself, which is not separated.
        self.irrelevant = bits.make_subset(
            attribute
            for attribute, column in enumerate(zip(*separators, strict=True))
            if not any(np.ptp(separator.left) or np.ptp(separator.right) for separator in column)
        )
        self.batch_size = int(
            np.clip(4e9 // (len(labels) * len(terms.objects) * self.attribute_count + 1), 1, 512)
        )
        trie, is_satisfied = (
            build_trie(np.ones((1, self.attribute_count), np.bool_)),
            np.empty(len(terms.objects), np.bool_),
        )
        for start in range(0, len(is_satisfied), _TERMS_PER_CALL):
            chunk = slice(start, start + _TERMS_PER_CALL)
            counts = self._count_counterexamples(trie, terms.select_terms(chunk), execution)
            is_satisfied[chunk] = counts[:, 0, 0] <= terms.allowances[chunk]
        satisfied = np.flatnonzero(is_satisfied)
        self._terms = terms.select_terms(satisfied[list_in_scattered_order(len(satisfied))])
        self.term_count = len(satisfied)

    def add_losses(
        self, trie: SetTrie, terms: slice, bounds: LossBounds, execution: ExecutionContext
    ) -> None:
        step = 1 + _MAX_COUNTS // trie.candidates.size
        for start in range(terms.start, terms.stop, step):
            chunk = self._terms.select_terms(slice(start, min(start + step, terms.stop)))
            counts = self._count_counterexamples(trie, chunk, execution)
            losses = (counts > chunk.allowances.astype(np.int32)[:, None, None]).sum(axis=0, dtype=np.int16)
            for bound in bounds:
                bound += losses

    def _count_counterexamples(
        self, trie: SetTrie, terms: GranuleTerms, execution: ExecutionContext
    ) -> NDArray[np.int32]:
        """The shape is (term_count, *trie.candidates.shape)."""
        object_count = len(self._labels)
        counts = np.zeros((len(terms.objects), *trie.candidates.shape), np.int32)
        relation_indices, objects = np.divmod(terms.objects, object_count)
        masks = np.empty((self.attribute_count + trie.max_depth + 2, LANES), np.uint64)
        masks[self.attribute_count] = ~np.uint64(0)
        all_objects = np.arange(object_count)
        for start in range(0, object_count, TILE_SIZE):
            labels = self._labels[start : start + TILE_SIZE]
            is_counterexample = np.zeros((len(objects), TILE_SIZE), np.bool_)
            is_in_range = (terms.low[:, None] <= labels) & (labels <= terms.high[:, None])
            is_counterexample[:, : len(labels)] = is_in_range ^ terms.is_excluded[:, None]
            counterexamples = bits.from_flags(is_counterexample)
            for index, columns in enumerate(self._relations):
                execution.check()
                query = _Query(
                    np.where(relation_indices == index, objects, -1), counterexamples, all_objects, start
                )
                _count_in_tile(columns, tiles.allocate_tile(columns), query, trie, masks, counts)
        return counts


class _Query(NamedTuple):
    # (term_count,): each term's object, or -1 to skip it.
    objects: Indices
    # (term_count, LANES): its counterexamples in the tile.
    counterexamples: Bits
    all_objects: Indices
    tile_start: int


@compile_nonallocating
def _count_in_tile(
    columns: PackedColumns, tile: Tile, query: _Query, trie: SetTrie, masks: Bits, counts: NDArray[np.int32]
) -> None:
    """`masks` has a row per attribute, then a row of ones, and then the granule at each depth."""
    attribute_count, nodes, last_column = columns.left.shape[1], trie.nodes, counts.shape[2] - 1
    root = attribute_count + 1
    fill_tile(tile, columns, query.all_objects, query.tile_start)
    for term in range(len(query.objects)):
        if query.objects[term] < 0:
            continue
        for attribute in range(attribute_count):
            store_lanes(
                masks, attribute * LANES, compare_column(tile, columns, query.objects[term], attribute)
            )
        granule = load_lanes(query.counterexamples, term * LANES)
        for attribute in trie.common:
            granule &= load_lanes(masks, attribute * LANES)
        store_lanes(masks, root * LANES, granule)
        node = 0
        while node < len(nodes):
            row, output = root + nodes[node, DEPTH], nodes[node, OUTPUT]
            granule = load_lanes(masks, (row - 1) * LANES) & load_lanes(masks, nodes[node, ATTRIBUTE] * LANES)
            store_lanes(masks, row * LANES, granule)
            if not mask_nonzero(granule):
                node = nodes[node, END]
                continue
            node += 1
            if output != NO_OUTPUT:
                counts[term, output, last_column] += fold_sum(popcount_lanes(granule))
                for attribute in range(last_column):
                    extended = granule & load_lanes(masks, attribute * LANES)
                    counts[term, output, attribute] += fold_sum(popcount_lanes(extended))
