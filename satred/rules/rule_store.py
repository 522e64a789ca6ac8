"""Decision rules in arrays, so that millions are sorted and written soon after a search stops."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices

_BATCH_SIZE = 4096


class RuleRecord(NamedTuple):
    attributes: list[int]
    # The object whose values the conditions have.
    row: int
    # The decision labels that the rule allows.
    conclusion: tuple[int, ...]
    support: int
    matching: int


class RuleChunk(NamedTuple):
    """A rule's index counts through all chunks in the order of insertion."""

    # The row that induced each rule.
    rows: Indices
    attribute_sets: Bits
    # A (support, matching) pair for each rule.
    counts: Indices
    # The indices of earlier rules that these rules imply.
    superseded: list[int]
    # The output text of each rule; empty if none was requested.
    serialized: list[bytes]


class RuleStore:
    """Call `append_chunk` during the search, then `sort_rules` once, then the iterators."""

    def __init__(self, attribute_count: int) -> None:
        self.count = 0
        # The bit set of the rows that support a stored rule.
        self.covered_rows = 0
        self.conclusion_by_row: dict[int, tuple[int, ...]] = {}
        no_rows, no_counts = np.zeros(0, np.intp), np.zeros((0, 2), np.intp)
        self._chunks = [RuleChunk(no_rows, bits.make_empty_matrix(attribute_count), no_counts, [], [])]

    def append_chunk(self, chunk: RuleChunk, covered_rows: int) -> None:
        self.count += len(chunk.counts)
        self.covered_rows |= covered_rows
        self._chunks.append(chunk)

    def sort_rules(self) -> Indices:
        """Return the indices of the non-superseded rules, by descending support, length, row, attributes."""
        chunks = self._chunks
        self._rows = np.concatenate([chunk.rows for chunk in chunks])
        self._attribute_sets = np.concatenate([chunk.attribute_sets for chunk in chunks])
        self._counts = np.concatenate([chunk.counts for chunk in chunks])
        # Of two sets of one size, the one with the lowest differing attribute has the smaller key.
        flags = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
        reversed_complements = ~np.packbits(flags)
        attribute_keys = reversed_complements[self._attribute_sets.view(np.uint8)].view(">u2")
        support = self._counts[:, 0]
        keys = (
            *attribute_keys.T[::-1],
            self._rows,
            bits.count_members(self._attribute_sets),
            support.max(initial=0) - support,
        )
        # NumPy uses radix sort for keys of at most 16 bits.
        order = np.lexsort([key.astype(np.min_scalar_type(key.max(initial=0))) for key in keys])
        is_listed = np.ones(len(order), np.bool_)
        is_listed[[index for chunk in chunks for index in chunk.superseded]] = False
        return order[is_listed[order]]

    def iterate_records(self, order: Indices) -> Iterator[RuleRecord]:
        for indices in _split_batches(order):
            for attributes, row, (support, matching) in zip(
                bits.to_lists(self._attribute_sets[indices]),
                self._rows[indices].tolist(),
                self._counts[indices].tolist(),
                strict=True,
            ):
                yield RuleRecord(attributes, row, self.conclusion_by_row[row], support, matching)

    def iterate_serialized(self, order: Indices) -> Iterator[list[bytes]]:
        texts = [text for chunk in self._chunks for text in chunk.serialized]
        for indices in _split_batches(order):
            yield [texts[index] for index in indices.tolist()]


def _split_batches(order: Indices) -> Iterator[Indices]:
    return (order[start : start + _BATCH_SIZE] for start in range(0, len(order), _BATCH_SIZE))
