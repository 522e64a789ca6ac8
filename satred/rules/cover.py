"""A smallest set of rules that covers the rows: a minimum hitting set, with an edge per row.

A rule covers the rows that support it, except those that support a rule with a stronger conclusion.
A set of rows is an int with one bit per row.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from satred.bitsets import bits
from satred.data import limits
from satred.data.hypergraph import Hypergraph
from satred.reduction.reduction import Reduction
from satred.reduction.results import Interrupted, Minimum
from satred.runtime.execution import ExecutionContext

type Conclusion = tuple[int, ...]

_SOURCE_NAME = "the cover's rows and rules"
_BATCH_SIZE = 4096


class CoverSearch:
    """`select_rules` and `lower_bound` are valid however `collect_rules` and `minimize_cover` end."""

    def __init__(self, row_count: int) -> None:
        self._row_count = row_count
        # The index of the first rule with each conclusion and set of supporting rows.
        self._rule_indices: dict[tuple[Conclusion, int], int] = {}
        self._rows_by_conclusion: defaultdict[Conclusion, int] = defaultdict(int)
        self._vertex_rules: list[int] = []
        self._minimum: Minimum | None = None

    @property
    def lower_bound(self) -> int:
        return int(self._minimum.lower_bound) if self._minimum else 0

    def collect_rules(
        self, rules: Iterable[tuple[int, Conclusion, int]], execution: ExecutionContext
    ) -> None:
        """`rules` has the index, conclusion and supporting rows of each rule, the preferred ones first."""
        for index, conclusion, rows in rules:
            execution.check("collecting the rows of each rule")
            self._rule_indices.setdefault((conclusion, rows), index)
            self._rows_by_conclusion[conclusion] |= rows
            limits.INCIDENCES.check(len(self._rule_indices) * self._row_count, _SOURCE_NAME)

    def _iterate_covered_rows(self) -> Iterator[tuple[int, int]]:
        """The index of each collected rule that covers a row, and the rows that it covers."""
        coverable_rows = dict(self._rows_by_conclusion)
        # A conclusion of one label is stronger than others, but none is stronger than it.
        for conclusion in [labels for labels in coverable_rows if len(labels) > 1]:
            for other, rows in self._rows_by_conclusion.items():
                if set(other) < set(conclusion):
                    coverable_rows[conclusion] &= ~rows
        for (conclusion, rows), index in self._rule_indices.items():
            if covered_rows := rows & coverable_rows[conclusion]:
                yield index, covered_rows

    def _build_hypergraph(self, row_sets: list[int], execution: ExecutionContext) -> Hypergraph:
        sizes, row_batches = [], []
        for start in range(0, len(row_sets), _BATCH_SIZE):
            execution.check("building the cover's clauses")
            starts, rows = bits.to_sparse(
                bits.from_subsets(row_sets[start : start + _BATCH_SIZE], self._row_count)
            )
            sizes.append(np.diff(starts))
            row_batches.append(rows.astype(np.min_scalar_type(self._row_count)))
        all_rows = np.concatenate(row_batches)
        vertices = np.arange(len(row_sets))
        members = np.repeat(vertices, np.concatenate(sizes))[np.argsort(all_rows, kind="stable")]
        edge_starts = np.unique(np.cumsum([0, *np.bincount(all_rows)]))
        return Hypergraph(tuple(map(str, range(len(row_sets)))), edge_starts, members, _SOURCE_NAME)

    def minimize_cover(self, engine: str, execution: ExecutionContext) -> None:
        """Search until the minimum is proved or the deadline of `execution` expires."""
        if not (covered_rows := dict(self._iterate_covered_rows())):
            return
        self._vertex_rules = list(covered_rows)
        hypergraph = self._build_hypergraph([*covered_rows.values()], execution)
        scheduler = execution.scheduler
        reduction = Reduction(
            hypergraph,
            None,
            engine,
            jobs=scheduler.jobs,
            executor=scheduler.executor,
            progress=execution.check,
        )
        try:
            self._minimum = reduction.minimum(time_limit=execution.deadline.remaining_seconds)
        except Interrupted as interruption:
            self._minimum = interruption.partial
            raise

    def select_rules(self) -> list[int]:
        """The indices of the best cover of the collected rules so far, in the order of collection."""
        if self._minimum and (reduct := self._minimum.reduct) is not None:
            return [self._vertex_rules[int(vertex)] for vertex in reduct]
        # One pass adds each rule that covers a new row; a pass in reverse drops those made redundant.
        added, union = [], 0
        for index, rows in self._iterate_covered_rows():
            if rows & ~union:
                added.append((index, rows, union))
                union |= rows
        selected, later_rows = [], 0
        for index, rows, earlier_rows in reversed(added):
            if rows & ~(earlier_rows | later_rows):
                selected.append(index)
                later_rows |= rows
        return selected[::-1]
