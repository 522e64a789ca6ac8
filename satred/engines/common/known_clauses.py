"""The positive clauses that the engines know, in whichever representation each needs."""

from collections.abc import Iterable, Sequence

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.critical import find_critical_attributes
from satred.bitsets.incidence import IncidenceLists
from satred.cnf.problem import ClauseSample
from satred.cnf.sparse_problem import build_bit_matrix


class KnownClauses:
    """An append-only sequence. Incidence lists are complete; a sample's matrix may grow.

    Queries use the representation that was given. The other is built only if `matrix` or `lists` is read.
    """

    def __init__(self, clauses: ClauseSample | IncidenceLists, attribute_count: int) -> None:
        self._attribute_count = attribute_count
        self._matrix: Bits | None = None
        if isinstance(clauses, IncidenceLists):
            self._lists, self.is_complete, self.uses_lists = clauses, True, True
            self.sizes: Indices = clauses.sizes
        else:
            self._matrix, self.is_complete, self.uses_lists = clauses.clauses, clauses.complete, False
            self._lists = IncidenceLists(np.zeros(1, np.intp), np.zeros(0, np.intp), attribute_count)
            self.sizes = bits.count_members(clauses.clauses).astype(np.intp)

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def matrix(self) -> Bits:
        if self._matrix is None:
            self._matrix = build_bit_matrix(self._lists)
        return self._matrix

    @property
    def lists(self) -> IncidenceLists:
        # One read and one write of `_lists`, since several threads may get here at once.
        if len(lists := self._lists) < len(self):
            lists = self._lists = lists.append_rows(self._convert_to_lists(self.matrix[len(lists) :]))
        return lists

    @property
    def scan_step_count(self) -> int:
        """The approximate work of `list_unhit`."""
        return len(self._lists.members) if self.uses_lists else self.matrix.size + 4 * len(self)

    def append_clauses(self, clauses: Iterable[int]) -> None:
        added = bits.from_subsets(clauses, self._attribute_count)
        self._matrix = np.concatenate([self.matrix, added])
        self.sizes = np.concatenate([self.sizes, bits.count_members(added)])

    def list_shortest(self, literal_count: int) -> IncidenceLists:
        """The first clauses, which are the shortest, up to about `literal_count` literals."""
        rows = slice(np.searchsorted(np.cumsum(self.sizes), literal_count) + 1)
        return self._lists.select_rows(rows) if self.uses_lists else self._convert_to_lists(self.matrix[rows])

    def list_unhit(self, subset: int, max_count: int) -> IncidenceLists:
        """The first `max_count` clauses that `subset` does not hit."""
        if self.uses_lists:
            hit_counts = self._lists.count_hits(bits.subset_to_flags(subset, self._attribute_count))
            return self._lists.select_rows(np.flatnonzero(hit_counts == 0)[:max_count])
        unhit = np.flatnonzero(~bits.flag_intersecting(self.matrix, subset))
        return self._convert_to_lists(self.matrix[unhit[:max_count]])

    def is_hit_by(self, subset: int) -> bool:
        if self.uses_lists:
            return not len(self.list_unhit(subset, 1))
        return bool(bits.flag_intersecting(self.matrix, subset).all())

    def find_removable(self, subset: int, costs: Sequence[int]) -> int:
        """Some attributes without which `subset` still hits every clause, costliest first; 0 if minimal."""
        if not self.uses_lists:
            row = bits.to_row(subset, self.matrix)
            redundant = subset & ~bits.compute_union(find_critical_attributes(row, self.matrix))
            return redundant and 1 << max(bits.list_members(redundant), key=costs.__getitem__)
        is_selected = bits.subset_to_flags(subset, self._attribute_count)
        hits = self._lists.keep_columns(is_selected)
        is_selected[hits.members[hits.starts[:-1][hits.sizes == 1]]] = False
        if not is_selected.any():
            return 0
        columns, hit_counts, removable = hits.keep_columns(is_selected).transpose(), hits.sizes.copy(), []
        for attribute in sorted(np.flatnonzero(is_selected).tolist(), key=costs.__getitem__, reverse=True):
            if (hit_counts[columns.get_row(attribute)] > 1).all():
                hit_counts[columns.get_row(attribute)] -= 1
                removable.append(attribute)
        return bits.make_subset(removable)

    def _convert_to_lists(self, matrix: Bits) -> IncidenceLists:
        return IncidenceLists.from_matrix(matrix, self._attribute_count)
