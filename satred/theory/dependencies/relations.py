"""A complete table read as a relation: its keys, antikeys, closures and functional dependencies."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from satred.bitsets import absorption, bits
from satred.bitsets.bits import Bits
from satred.data.annotation import collect_notes
from satred.data.io.sources import coerce_to_table
from satred.data.notes import Note
from satred.data.table import System
from satred.discernibility.pairs import PairProblem
from satred.discernibility.partition import compute_class_indices, find_representatives
from satred.discernibility.separators import Codes, separate_unequal
from satred.engines.common import thresholds
from satred.engines.lazy.listing import LazyListing
from satred.engines.lazy.tree import LazyTree
from satred.errors import InputError
from satred.formatting.messages import format_count, format_list, format_value
from satred.runtime.execution import ExecutionContext
from satred.theory.dependencies.determination import (
    ColumnSets,
    Determination,
    complement_sets,
    iterate_transversals,
)
from satred.theory.dependencies.differences import Differences
from satred.theory.dependencies.schemes import Scheme


class Relation(Determination):
    """All columns, including the decision, of a table or of any source that `read` accepts with `options`.

    Duplicate rows count once. A set in a cell is one value.
    """

    def __init__(self, source: object, **options: Any) -> None:
        self.table = table = coerce_to_table(source, options).restore_guessed_id()
        self.system = System(table.columns, (), np.arange(table.row_count), table.missing)
        self.columns = self.system.names
        for column in table.columns:
            if table.missing != "value" and column.missing_count:
                raise InputError(
                    f"{table.source}: column {format_value(column.name)} has missing cells, and keys need a "
                    "complete table; `missing='value'` treats missing as an ordinary value"
                )

    def __repr__(self) -> str:
        return f"<relation of {self.table.source}: {format_count(len(self.columns), 'column')}>"

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        return self._collect_notes(self.system)

    def get_notes(self, query: str) -> tuple[Note, ...]:
        return (
            self._collect_notes(self.table.build_system(needs_decision=True))
            if query == "scheme"
            else self.notes
        )

    def _collect_notes(self, system: System) -> tuple[Note, ...]:
        # An identifier is a valid key, and a relation keeps the rows that lack a decision.
        system = replace(self.system, decisions=system.decisions)
        notes = [note for note in collect_notes(self.table, system) if note.kind != "identifier"]
        if duplicate_count := self.table.row_count - self.distinct_row_count:
            notes.append(
                Note("rows", f"left out: {format_count(duplicate_count, 'row')} equal to an earlier one")
            )
        return tuple(notes)

    @cached_property
    def _codes(self) -> Codes:
        """The codes, with the shape (columns, distinct rows)."""
        codes = np.array([column.codes + 1 for column in self.table.columns], np.int32)
        codes = codes.reshape(len(self.columns), self.table.row_count)
        return np.ascontiguousarray(
            codes[:, find_representatives(compute_class_indices(codes, self.table.row_count))]
        )

    @property
    def distinct_row_count(self) -> int:
        return int(self._codes.shape[1])

    @cached_property
    def _pair_problem(self) -> PairProblem:
        return PairProblem([*map(separate_unequal, self._codes)], None, self.distinct_row_count)

    @cached_property
    def _differences(self) -> Differences:
        return Differences(self._codes)

    def _build_clauses(self, execution: ExecutionContext) -> Bits:
        clauses = self._pair_problem.build_all_clauses(execution)
        self._clause_count = len(clauses)
        return clauses

    def _compute_closure(self, subset: int) -> int:
        class_indices = compute_class_indices(self._codes[bits.list_members(subset)], self.distinct_row_count)
        representatives = find_representatives(class_indices)[class_indices]
        return bits.make_subset(
            column for column, codes in enumerate(self._codes) if (codes == codes[representatives]).all()
        )

    def _iterate_keys(self, execution: ExecutionContext) -> Iterator[Bits]:
        problem = self._pair_problem
        if lazy_clauses := problem.open_lazy_clauses(thresholds.MAX_LISTING_ABSORPTION_STEPS, execution):
            yield from LazyListing(LazyTree(problem, lazy_clauses, None, execution), "search", execution)
        else:
            yield from iterate_transversals(self._build_clauses(execution), len(self.columns), execution)

    def _iterate_antikeys(self, execution: ExecutionContext) -> Iterator[Bits]:
        yield complement_sets(self._build_clauses(execution), len(self.columns))

    def _iterate_determinants(self, target: int, execution: ExecutionContext) -> Iterator[Bits]:
        yield from iterate_transversals(
            self._differences.build_clauses(target, execution), len(self.columns), execution
        )

    def scheme(self, *, execution: ExecutionContext | None = None) -> Scheme:
        """The relation scheme of a consistent decision table: each reduct determines the decision."""
        decision, reducts = self.reducts(execution=execution)
        return Scheme([(reduct, decision) for reduct in reducts], self.columns)

    def reducts(
        self, limit: int | None = None, *, execution: ExecutionContext | None = None
    ) -> tuple[tuple[str, ...], ColumnSets]:
        """The decision columns, and a lazy listing of the left sides of `scheme`."""
        decision = tuple(column.name for column in self.table.build_system(needs_decision=True).decisions)
        decision_subset = self._encode_subset(decision)

        def iterate_batches(execution: ExecutionContext) -> Iterator[Bits]:
            clause_sets = [
                self._differences.build_clauses(target, execution)
                for target in bits.list_members(decision_subset)
            ]
            clauses = absorption.remove_subsumed_clauses(
                np.concatenate(clause_sets) & ~bits.to_row(decision_subset, clause_sets[0]), execution
            )
            if len(clauses) and not clauses[0].any():
                raise InputError(
                    f"{self.table.source} is inconsistent: rows that agree on every attribute differ on "
                    f"{format_list(decision)}, so it has no relation scheme"
                )
            self._clause_count = len(clauses)
            yield from iterate_transversals(clauses, len(self.columns), execution)

        return decision, self._create_listing("scheme", iterate_batches, limit, execution)
