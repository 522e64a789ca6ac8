"""Incidence lists: a family of sets whose memory grows with its members, unlike a bit matrix."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices


@dataclass(frozen=True, eq=False)
class IncidenceLists:
    """Compressed sparse rows: row i holds the ascending columns `members[starts[i] : starts[i + 1]]`."""

    starts: Indices
    members: Indices
    column_count: int

    @classmethod
    def from_matrix(cls, matrix: Bits, column_count: int) -> IncidenceLists:
        return cls(*bits.to_sparse(matrix), column_count)

    @classmethod
    def from_sizes(cls, sizes: NDArray[np.integer], members: Indices, column_count: int) -> IncidenceLists:
        starts = np.zeros(len(sizes) + 1, np.intp)
        np.cumsum(sizes, out=starts[1:])
        return cls(starts, members, column_count)

    @classmethod
    def from_pairs(cls, rows: Indices, columns: Indices, row_count: int, column_count: int) -> IncidenceLists:
        """From the incidences (`rows[i]`, `columns[i]`), in any order and possibly repeated."""
        shift = column_count.bit_length()
        keys = rows << shift | columns
        if not (keys[1:] > keys[:-1]).all():
            keys.sort()
            keys = keys[np.diff(keys, prepend=-1) > 0]
        sizes = np.bincount(keys >> shift, minlength=row_count)
        return cls.from_sizes(sizes, keys & (1 << shift) - 1, column_count)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Indices:
        return np.diff(self.starts)

    def get_row(self, row: int) -> Indices:
        return self.members[self.starts[row] : self.starts[row + 1]]

    def list_row_indices(self) -> Indices:
        """The row of each entry of `members`."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def count_degrees(self) -> Indices:
        """For each column, the number of rows that contain it."""
        return np.bincount(self.members, minlength=self.column_count)

    def sum_rows(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each row, the sum of the integer or Boolean `values` (column_count,) of its members."""
        return np.diff(np.cumulative_sum(values[self.members], include_initial=True)[self.starts])

    def count_hits(self, is_selected: NDArray[np.bool_]) -> Indices:
        """For each row, the number of its members that `is_selected` (column_count,) flags."""
        return self.sum_rows(is_selected)

    def transpose(self) -> IncidenceLists:
        return self.from_pairs(self.members, self.list_row_indices(), self.column_count, len(self))

    def select_rows(self, rows: Indices | NDArray[np.bool_] | slice) -> IncidenceLists:
        sizes = self.sizes[rows]
        offsets = np.repeat(self.starts[:-1][rows] - (np.cumsum(sizes) - sizes), sizes)
        return self.from_sizes(sizes, self.members[offsets + np.arange(len(offsets))], self.column_count)

    def keep_columns(self, is_retained: NDArray[np.bool_]) -> IncidenceLists:
        """Remove from each row the members that `is_retained` does not flag. Columns keep their indices."""
        members = self.members[is_retained[self.members]]
        return self.from_sizes(self.count_hits(is_retained), members, self.column_count)

    def remap_columns(self, new_indices: Indices, column_count: int) -> IncidenceLists:
        """Column c becomes `new_indices[c]`, or is dropped if that is negative. Columns may merge."""
        columns = new_indices[self.members]
        is_retained = columns >= 0
        return self.from_pairs(
            self.list_row_indices()[is_retained], columns[is_retained], len(self), column_count
        )

    def append_rows(self, other: IncidenceLists) -> IncidenceLists:
        starts = np.concatenate([self.starts, other.starts[1:] + len(self.members)])
        return IncidenceLists(starts, np.concatenate([self.members, other.members]), self.column_count)

    def sort_by_size(self) -> IncidenceLists:
        if (self.sizes[1:] >= self.sizes[:-1]).all():
            return self
        return self.select_rows(np.argsort(self.sizes, kind="stable"))

    def to_matrix(self) -> Bits:
        return bits.from_sparse(self.starts, self.members, self.column_count)

    def to_lists(self, first: int = 0) -> list[list[int]]:
        """Each row's columns, numbered from `first`."""
        return bits.split_rows(self.starts, self.members, first)
