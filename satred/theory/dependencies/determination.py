"""Keys and functional dependencies: the queries common to a relation and a relation scheme."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.cnf.problem import ClauseProblem
from satred.data.io.sources import find_name_indices, select_names
from satred.data.notes import Note
from satred.data.options import Names, check_counts
from satred.engines.enumeration import Enumeration
from satred.engines.search import tasks
from satred.formatting.lazy_result import LazyResult
from satred.formatting.messages import format_count
from satred.formatting.tabular_result import format_lazy_repr
from satred.reduction.results import Listing, Metadata, decode_batch
from satred.runtime.execution import ExecutionContext
from satred.runtime.progress import ProgressReport
from satred.runtime.status import LimitedBatches

ARROW = "\N{RIGHTWARDS ARROW}"

# Up to these sizes, simplification takes longer than the search itself.
_MAX_UNSIMPLIFIED_CLAUSE_COUNT = 500
_MAX_UNSIMPLIFIED_COLUMN_COUNT = 24


def format_column_name(name: str) -> str:
    """Return `name` for use in a dependency, quoted if it could be parsed as syntax."""
    is_plain = re.fullmatch(rf'[^,;"#{{}}{ARROW}\s]+', name) and "->" not in name and name[0] not in "[("
    return name if is_plain else '"' + name.replace('"', '""') + '"'


class Dependency(NamedTuple):
    """Rows that agree on the `left` columns agree on the `right` columns."""

    left: tuple[str, ...]
    right: tuple[str, ...]

    def __repr__(self) -> str:
        return " -> ".join(", ".join(map(format_column_name, side)) for side in self).lstrip()


class ColumnSets(Listing):
    """A lazy, single-pass iterator of column sets."""

    _noun, _record_columns = "set", ("columns", "size")

    def __repr__(self) -> str:
        return format_lazy_repr(self.metadata.criterion, self.count, self.complete)


class Dependencies(LazyResult[tuple[int, Bits], Dependency]):
    """A lazy, single-pass iterator of minimal dependencies, each with one column on the right side.

    A packed batch is a column index and a bit matrix of sets that determine that column.
    """

    _noun, _record_columns = "determinant", Dependency._fields

    def __init__(
        self, source: Determination, targets: list[int], limit: int | None, execution: ExecutionContext
    ) -> None:
        check_counts(limit=limit)
        self.columns, self.execution, self.notes = source.columns, execution, source.notes
        batches = LimitedBatches(
            self._iterate_batches(source, targets),
            limit,
            count_items=lambda batch: len(batch[1]),
            slice_batch=lambda batch, indices: (batch[0], batch[1][indices]),
        )
        super().__init__(batches)

    def _decode_batch(self, batch: tuple[int, Bits]) -> Iterator[Dependency]:
        target, left_sides = batch
        return (Dependency(left, (self.columns[target],)) for left in decode_batch(left_sides, self.columns))

    def _iterate_batches(self, source: Determination, targets: list[int]) -> Iterator[tuple[int, Bits]]:
        for index, target in enumerate(targets):
            for left_sides in source._iterate_determinants(target, self.execution):
                yield target, left_sides
                status = f"column {self.columns[target]}: {format_count(self.count, 'set')} so far"
                self.execution.progress.status = ProgressReport(status, index / len(targets))

    def __repr__(self) -> str:
        return format_lazy_repr("dependencies", self.count, self.complete)


class Determination(ABC):
    """Columns with functional dependencies. `execution` sets a query's time limit and progress callback."""

    columns: tuple[str, ...]
    # For Metadata: the engine's name, and the number of minimal clauses once they are built.
    _engine = "search"
    _clause_count: int | None = None

    @property
    def notes(self) -> tuple[Note, ...]:
        return ()

    def get_notes(self, query: str) -> tuple[Note, ...]:
        """Return the notes that apply to `query`, such as "keys" or "scheme"."""
        return self.notes

    @abstractmethod
    def _compute_closure(self, subset: int) -> int: ...

    @abstractmethod
    def _iterate_keys(self, execution: ExecutionContext) -> Iterator[Bits]: ...

    @abstractmethod
    def _iterate_antikeys(self, execution: ExecutionContext) -> Iterator[Bits]: ...

    @abstractmethod
    def _iterate_determinants(self, target: int, execution: ExecutionContext) -> Iterator[Bits]: ...

    def closure(self, columns: Names) -> tuple[str, ...]:
        """The columns that `columns` determine, including themselves."""
        return select_names(
            self.columns, bits.list_members(self._compute_closure(self._encode_subset(columns)))
        )

    def keys(self, limit: int | None = None, *, execution: ExecutionContext | None = None) -> ColumnSets:
        """The minimal sets that determine every column."""
        return self._create_listing("keys", self._iterate_keys, limit, execution)

    def antikeys(self, limit: int | None = None, *, execution: ExecutionContext | None = None) -> ColumnSets:
        """The maximal sets that do not determine every column."""
        return self._create_listing("antikeys", self._iterate_antikeys, limit, execution)

    def determinants(
        self, column: str, limit: int | None = None, *, execution: ExecutionContext | None = None
    ) -> ColumnSets:
        """The minimal sets of other columns that determine `column`."""
        (target,) = find_name_indices(str(column), self.columns, "a column")
        return self._create_listing(
            "determinants", lambda execution: self._iterate_determinants(target, execution), limit, execution
        )

    def dependencies(
        self, columns: Names = None, limit: int | None = None, *, execution: ExecutionContext | None = None
    ) -> Dependencies:
        """The minimal dependencies whose right side is one of `columns` (default: all columns)."""
        targets = find_name_indices(self.columns if columns is None else columns, self.columns, "a column")
        return Dependencies(self, targets, limit, execution or ExecutionContext(jobs=None))

    def build_metadata(self, query: str, execution: ExecutionContext) -> Metadata:
        seconds = execution.deadline.elapsed_seconds
        return Metadata(query, self._engine, seconds, self._clause_count, notes=self.get_notes(query))

    def _encode_subset(self, columns: Names) -> int:
        return bits.make_subset(find_name_indices(columns, self.columns, "a column"))

    def _create_listing(
        self,
        query: str,
        iterate_batches: Callable[[ExecutionContext], Iterator[Bits]],
        limit: int | None,
        execution: ExecutionContext | None,
    ) -> ColumnSets:
        check_counts(limit=limit)
        execution = execution or ExecutionContext(jobs=None)
        return ColumnSets(
            self.columns, iterate_batches(execution), limit, lambda: self.build_metadata(query, execution)
        )


def iterate_transversals(clauses: Bits, column_count: int, execution: ExecutionContext) -> Iterator[Bits]:
    """Yield batches of the minimal hitting sets of `clauses`, which must be minimal and sorted by size."""
    if len(clauses) and not clauses[0].any():
        return
    if 0 < len(clauses) <= _MAX_UNSIMPLIFIED_CLAUSE_COUNT and column_count <= _MAX_UNSIMPLIFIED_COLUMN_COUNT:
        yield from filter(len, tasks.iterate_reducts(clauses, column_count, None, np.asarray, execution))
    else:
        yield from Enumeration("search", None).iterate_batches(
            ClauseProblem(clauses, column_count, minimal=True), execution
        )


def complement_sets(sets: Bits, column_count: int) -> Bits:
    return sets ^ bits.to_row(bits.make_full_mask(column_count), sets)
