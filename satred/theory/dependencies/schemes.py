"""Relation schemes: keys and closures from declared dependencies, and keys from antikeys."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from satred.bitsets import absorption, bits
from satred.bitsets.bits import Bits
from satred.data.io.text import read_text
from satred.data.options import Names, check_counts, parse_names
from satred.errors import InputError
from satred.formatting.messages import format_count
from satred.reduction.results import Metadata
from satred.runtime.execution import ExecutionContext
from satred.runtime.files import FilePath
from satred.theory.dependencies import parsing
from satred.theory.dependencies.determination import (
    ColumnSets,
    Dependency,
    Determination,
    complement_sets,
    iterate_transversals,
)

_MAX_REPR_DEPENDENCIES = 10


class Scheme(Determination):
    """Columns with `dependencies`: pairs (left, right), or strings like "a, b -> c; c -> d".

    `columns` defaults to the names that occur in `dependencies`.
    """

    _engine = "none"

    def __init__(
        self, dependencies: str | Iterable[str | tuple[Names, Names]], columns: Names = None
    ) -> None:
        declared: list[Dependency] = []
        unquoted_names: set[str] = set()
        for dependency in [dependencies] if isinstance(dependencies, str) else dependencies:
            if isinstance(dependency, str):
                for line_number, line in enumerate(dependency.splitlines(), 1):
                    declared += parsing.parse_dependencies(line, f"line {line_number}", unquoted_names)
            else:
                declared.append(Dependency(*map(parse_names, dependency)))
        if columns is not None:
            columns = parse_names(columns)
            expansions = parsing.split_joined_names(unquoted_names, columns)
            declared = [
                Dependency(parsing.expand_names(left, expansions), parsing.expand_names(right, expansions))
                for left, right in declared
            ]
        self.declared_dependencies = declared
        self.columns = parsing.resolve_columns(chain.from_iterable(declared), columns, unquoted_names)
        self._left_sides = _encode_sets((left for left, _ in declared), self.columns)
        self._right_sides = _encode_sets((right for _, right in declared), self.columns)
        # For each column, the bit set of the dependencies that have it on the left, and on the right.
        self._left_occurrences, self._right_occurrences = (
            bits.to_subsets(bits.from_flags(bits.to_flags(self._pack_subsets(sides), len(self.columns)).T))
            for sides in (self._left_sides, self._right_sides)
        )

    @classmethod
    def read(cls, path: FilePath, columns: Names = None, encoding: str | None = None) -> Scheme:
        """Read a text file with one dependency per line."""
        text = read_text(os.fsdecode(path), encoding)
        try:
            return cls("".join(text.take_blocks()), columns)
        except InputError as error:
            message = f"{text.source}: {error}"
            raise InputError(message, parameter=error.parameter, value=error.value) from None

    def __repr__(self) -> str:
        text = "; ".join(map(repr, self.declared_dependencies[:_MAX_REPR_DEPENDENCIES]))
        if len(self.declared_dependencies) > _MAX_REPR_DEPENDENCIES:
            text += "; ..."
        return f"<scheme on {format_count(len(self.columns), 'column')}: {text or 'no dependency'}>"

    def _pack_subsets(self, subsets: list[int]) -> Bits:
        return bits.from_subsets(subsets, len(self.columns))

    def _compute_closure(self, subset: int) -> int:
        remaining = bits.list_members(bits.make_full_mask(len(self.columns)) ^ subset)
        while True:
            inapplicable = 0
            for column in remaining:
                inapplicable |= self._left_occurrences[column]
            derived = bits.make_subset(
                column for column in remaining if self._right_occurrences[column] & ~inapplicable
            )
            if not derived:
                return subset
            subset |= derived
            remaining = [column for column in remaining if not derived >> column & 1]

    def _iterate_minimal_sets(self, targets: int, execution: ExecutionContext) -> Iterator[int]:
        """Yield the minimal sets whose closure contains `targets`, after Lucchesi and Osborn (1978).

        A candidate is a result with one dependency's right side replaced by its left side. Unless the
        candidate contains a previous result, it contains a new one.
        """
        full_mask = bits.make_full_mask(len(self.columns))
        results: list[int] = []
        # For each column, the bit set of the results that contain it.
        occurrences = [0] * len(self.columns)
        candidates = (
            left | result & ~right
            for result in results
            for left, right in zip(self._left_sides, self._right_sides, strict=True)
            if result & right
        )
        for subset in chain([targets], candidates):
            execution.check()
            non_subsets = 0
            for column in bits.list_members(full_mask ^ subset):
                non_subsets |= occurrences[column]
            if non_subsets != bits.make_full_mask(len(results)):
                continue
            for column in reversed(bits.list_members(subset)):
                execution.check()
                if not targets & ~self._compute_closure(subset ^ 1 << column):
                    subset ^= 1 << column
            for column in bits.list_members(subset):
                occurrences[column] |= 1 << len(results)
            results.append(subset)
            yield subset

    def _iterate_keys(self, execution: ExecutionContext) -> Iterator[Bits]:
        for key in self._iterate_minimal_sets(bits.make_full_mask(len(self.columns)), execution):
            yield self._pack_subsets([key])

    def _iterate_antikeys(self, execution: ExecutionContext) -> Iterator[Bits]:
        keys = bits.sort_by_size(np.concatenate([*self._iterate_keys(execution)]))
        for batch in iterate_transversals(keys, len(self.columns), execution):
            yield complement_sets(batch, len(self.columns))

    def _iterate_determinants(self, target: int, execution: ExecutionContext) -> Iterator[Bits]:
        for subset in self._iterate_minimal_sets(1 << target, execution):
            if subset != 1 << target:
                yield self._pack_subsets([subset])


def _encode_sets(sets: Iterable[tuple[str, ...]], columns: tuple[str, ...]) -> list[int]:
    indices = {name: index for index, name in enumerate(columns)}
    return [bits.make_subset(indices[name] for name in names) for names in sets]


def keys_from_antikeys(
    antikeys: Iterable[Names] | FilePath,
    columns: Names = None,
    limit: int | None = None,
    *,
    encoding: str | None = None,
    execution: ExecutionContext | None = None,
) -> ColumnSets:
    """The minimal sets contained in none of `antikeys`, which are sets of names or the path of a file.

    `columns` defaults to the names that occur in `antikeys`.
    """
    check_counts(limit=limit)
    if isinstance(antikeys, str | os.PathLike):
        columns = None if columns is None else parse_names(columns)
        sets = parsing.read_column_sets(os.fsdecode(antikeys), encoding, columns or ())
        names = parsing.resolve_columns(sets, columns, set(chain.from_iterable(sets)))
    else:
        sets = [parse_names(antikey) for antikey in antikeys]
        names = parsing.resolve_columns(sets, columns, set())
    execution = execution or ExecutionContext(jobs=None)
    complements = complement_sets(bits.from_subsets(_encode_sets(sets, names), len(names)), len(names))
    clauses = absorption.remove_subsumed_clauses(complements, execution)
    if len(clauses) and not clauses[0].any():
        raise InputError("an antikey contains every column, so no key exists; list all with `columns`")
    return ColumnSets(
        names,
        iterate_transversals(clauses, len(names), execution),
        limit,
        lambda: Metadata("keys", "search", execution.deadline.elapsed_seconds, len(clauses)),
    )
