"""Contingency tables of an attribute set, and the pairs of different decisions that it discerns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from satred.bitsets.bits import Indices
from satred.criteria.tolerance import compute_decision_classes
from satred.data.notes import Note
from satred.data.options import Names
from satred.discernibility.granules import count_labels
from satred.discernibility.partition import find_representatives
from satred.errors import InputError
from satred.formatting.display import Records
from satred.formatting.tabular_result import TabularResult
from satred.formatting.text_table import TextTable
from satred.theory.approximation_space import ApproximationSpace, format_cells

MAX_CELLS = 250_000


@dataclass(frozen=True, eq=False, repr=False)
class Contingency(TabularResult):
    """Both tables have a row for each combination of values that occurs, and a column for each decision."""

    space: ApproximationSpace
    values: list[str]
    decisions: list[str]
    # The number of objects that have the row's values, and the number that tolerate them.
    basic: Indices
    tolerant: Indices

    def _count_pairs(self, indiscernible_counts: Indices) -> int:
        """Count the pairs of different decisions that are not among `indiscernible_counts`."""
        discernible_counts = self.basic.sum(axis=0) - indiscernible_counts
        other_decision_counts = discernible_counts.sum(axis=1, keepdims=True) - discernible_counts
        return int((self.basic * other_decision_counts).sum()) // 2

    @property
    def pairs(self) -> int:
        """The number of unordered pairs of objects with different decisions."""
        return self._count_pairs(np.zeros_like(self.basic))

    @property
    def unequal_pairs(self) -> int:
        """The number of `pairs` with unequal values: the measure of the basic table."""
        return self._count_pairs(self.basic)

    @property
    def separated_pairs(self) -> int:
        """The number of `pairs` that are not tolerant: the measure of the tolerance-based table."""
        return self._count_pairs(self.tolerant)

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.space.notes

    def build_records(self) -> Records:
        header = [", ".join(self.space.system.names), *self.decisions]
        counts = np.hstack([self.basic, self.tolerant]).tolist()
        rows = [[value, *row] for value, row in zip(self.values, counts, strict=True)]
        return Records([*header, *(f"{decision} (tolerant)" for decision in self.decisions)], rows)

    def build_text_table(self) -> TextTable:
        header, rows = self.build_records()
        return TextTable(header, [[*map(str, row)] for row in rows])

    def format_caption(self) -> str:
        return self.pair_summary

    def format_lines(self) -> Iterator[str]:
        yield from self.build_text_table().format_lines()
        yield self.pair_summary

    @property
    def pair_summary(self) -> str:
        return (
            f"pairs with different decisions: {self.pairs:,}, "
            f"with unequal values: {self.unequal_pairs:,}, separated: {self.separated_pairs:,}"
        )

    def as_dict(self) -> dict[str, object]:
        names = ("values", "decisions", "pairs", "unequal_pairs", "separated_pairs")
        tables = {"basic": self.basic.tolist(), "tolerant": self.tolerant.tolist()}
        return (
            {"attributes": self.space.system.names} | {name: getattr(self, name) for name in names} | tables
        )


def contingency(source: object, attributes: Names = None, **options: Any) -> Contingency:
    """The basic and the tolerance-based contingency table of `attributes` (default: all attributes)."""
    space = ApproximationSpace.from_source(source, "tolerance", attributes, options, needs_decision=True)
    system = space.system
    class_indices = space.classify_rows()
    labels = compute_decision_classes(system)
    class_representatives = find_representatives(class_indices)
    label_representatives = find_representatives(labels)
    row_count, column_count = len(class_representatives), len(label_representatives)
    if row_count * column_count > MAX_CELLS:
        raise InputError(
            f"{space.table.source}: the table would be {row_count:,} by {column_count:,}, too large to show "
            f"(the limit is {MAX_CELLS:,} cells); select fewer attributes with `attributes`"
        )
    basic = np.zeros((row_count, column_count), np.intp)
    np.add.at(basic, (class_indices, labels), 1)
    label_counts = count_labels(space.build_separators(), labels, space.execution)
    # Only the granules of the class representatives are needed.
    granules, inverse = np.unique(label_counts.granule_indices[class_representatives], return_inverse=True)
    selected = np.isin(label_counts.entry_granules, granules)
    tolerant = np.zeros_like(basic)
    row_indices = np.searchsorted(granules, label_counts.entry_granules[selected])
    tolerant[row_indices, label_counts.entry_labels[selected]] = label_counts.counts[selected]
    values = [format_cells(system.attributes, row) for row in class_representatives]
    decisions = [format_cells(system.decisions, row) for row in label_representatives]
    return Contingency(space, values, decisions, basic, tolerant[inverse])
