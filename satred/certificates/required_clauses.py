"""The clauses that every reduct of a table or a hypergraph must hit, with the rows that require them."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from satred.certificates.claims import ATTRIBUTES, WitnessedClause, check_set_limits
from satred.certificates.definitions import (
    DEFINITIONS,
    Indices,
    Mask,
    PackedSets,
    RequiredPairs,
    compute_set_byte_count,
    needs_decision,
)
from satred.certificates.partitions import Partition, has_equivalence_granules
from satred.data.discretization.numeric import discretize_system
from satred.data.hypergraph import HITTING_SET, Hypergraph
from satred.data.table import System, Table
from satred.errors import InputError
from satred.formatting.messages import format_value
from satred.runtime.execution import ExecutionContext

SUPPORTED_CRITERIA = (*DEFINITIONS, HITTING_SET)
# Sorting all the rows takes about as long as comparing this number of rows with all the others.
_ROWS_PER_SORT = 3


def check_criterion_supported(criterion: str, location: str) -> None:
    if criterion not in SUPPORTED_CRITERIA:
        raise InputError(
            f"{location}: certificates do not support the criterion {format_value(criterion)}, "
            f"only {', '.join(SUPPORTED_CRITERIA)}",
            value=criterion,
        )


def pack_sets(sets: Sequence[Sequence[int]], attribute_count: int) -> PackedSets:
    """Pack `sets` of 1-based attribute numbers into bit rows."""
    set_indices = np.repeat(np.arange(len(sets)), [*map(len, sets)]) if sets else np.zeros(0, np.intp)
    return _pack_members(
        set_indices, np.fromiter(chain.from_iterable(sets), np.intp) - 1, len(sets), attribute_count
    )


def _pack_members(set_indices: Indices, members: Indices, set_count: int, attribute_count: int) -> PackedSets:
    rows = np.zeros((set_count, compute_set_byte_count(attribute_count)), np.uint8)
    np.bitwise_or.at(rows, (set_indices, members // 8), (1 << members % 8).astype(np.uint8))
    return rows


def list_attribute_numbers(packed_set: PackedSets) -> list[int]:
    return list((np.flatnonzero(np.unpackbits(packed_set, bitorder="little")) + 1).tolist())


def build_certified_content(source: Table | Hypergraph, criterion: str) -> System | Hypergraph:
    """Return the part of `source` that `criterion` depends on."""
    if isinstance(source, Hypergraph):
        return source
    return source.build_system(needs_decision=needs_decision(criterion))


def compute_fingerprint(content: System | Hypergraph) -> str:
    """Return the SHA-256 of the parsed data, independent of the file's format. Certificates store it."""
    digest = hashlib.sha256()

    def hash_record(description: object, *arrays: np.ndarray) -> None:
        digest.update(json.dumps([description, [*map(len, arrays)]]).encode())
        for array in arrays:
            digest.update(array.astype("<i8").tobytes())

    if isinstance(content, Hypergraph):
        hash_record(content.vertices, content.starts, content.members)
        return digest.hexdigest()
    hash_record([content.missing, len(content.attributes)], content.rows)
    for column in (*content.attributes, *content.decisions):
        values = [sorted(value) if isinstance(value, frozenset) else str(value) for value in column.values]
        hash_record([column.name, column.kind, column.preference, values], column.codes)
    return digest.hexdigest()


class ClauseBlock(NamedTuple):
    """Required clauses, each with its two rows or its edge twice. Rows and edges are 1-based."""

    rows: Indices
    other_rows: Indices
    sets: PackedSets

    @classmethod
    def from_clauses(cls, clauses: Sequence[WitnessedClause], attribute_count: int) -> ClauseBlock:
        rows, other_rows = np.array([clause[:2] for clause in clauses], np.intp).reshape(-1, 2).T
        return cls(rows, other_rows, pack_sets([clause.attributes for clause in clauses], attribute_count))

    def get_clause(self, index: int) -> WitnessedClause:
        return WitnessedClause(
            int(self.rows[index]), int(self.other_rows[index]), list_attribute_numbers(self.sets[index])
        )


class RequiredClauses:
    """The required clauses, computed on demand. The constructor checks the size limits."""

    def __init__(
        self,
        content: System | Hypergraph,
        criterion: str,
        cuts: Mapping[str, Iterable[str]],
        radius: Mapping[str, str],
        location: str,
        execution: ExecutionContext,
    ) -> None:
        self.names = content.vertices if isinstance(content, Hypergraph) else content.names
        ATTRIBUTES.check(len(self.names), location)
        self._execution = execution
        self._pairs: RequiredPairs | None = None
        self._partition: Partition | None = None
        self._is_table = not isinstance(content, Hypergraph)
        if isinstance(content, Hypergraph):
            check_set_limits(content.edge_count, len(content.members), len(self.names), location)
            set_indices = np.repeat(np.arange(content.edge_count), np.diff(content.starts))
            self._edges = _pack_members(set_indices, content.members, content.edge_count, len(self.names))
            return
        system = discretize_system(content, cuts, radius)
        self._row_numbers = content.rows + 1
        if has_equivalence_granules(system, criterion):
            self._partition = Partition(system, criterion)
        try:
            self._pairs = RequiredPairs(system, criterion, location, execution)
        except InputError:  # Too large to compare every pair.
            if self._partition is None:
                raise

    def should_sort(self, set_count: int) -> bool:
        """Whether `find_unhit_clauses` is cheaper than `iterate_blocks` for `set_count` subsets."""
        return self._partition is not None and (
            self._pairs is None or set_count * _ROWS_PER_SORT < len(self._row_numbers)
        )

    def find_unhit_clauses(self, subsets: Iterable[Iterable[int]]) -> ClauseBlock:
        """For each of `subsets` that is not preserving, return one required clause that it does not hit."""
        assert self._partition is not None
        pairs = []
        for count, subset in enumerate(subsets):
            self._execution.check(f"sorting rows: {count:,} times so far")
            if pair := self._partition.find_unseparated_pair(number - 1 for number in subset):
                pairs.append(pair)
        x, y = np.array(pairs, np.intp).reshape(-1, 2).T
        return ClauseBlock(
            self._row_numbers[x], self._row_numbers[y], self._partition.compute_separating_sets(x, y)
        )

    def iterate_blocks(self, rows: Indices | None = None) -> Iterator[ClauseBlock]:
        """Yield every clause, ordered by its rows; with `rows`, at least those that start at one of them."""
        if not self._is_table:
            numbers = np.arange(1, len(self._edges) + 1)
            yield ClauseBlock(numbers, numbers, self._edges)
            return
        assert self._pairs is not None
        objects = None if rows is None else np.flatnonzero(np.isin(self._row_numbers, rows))
        for x, required, sets in self._pairs.iterate_blocks(objects):
            yield ClauseBlock(
                np.repeat(self._row_numbers[x], np.count_nonzero(required, axis=1)),
                np.broadcast_to(self._row_numbers, required.shape)[required],
                sets.reshape(-1, sets.shape[2]).take(np.flatnonzero(required), axis=0),
            )

    def flag_required(self, stated: ClauseBlock) -> Mask:
        """Return whether each clause of `stated` is required, by exactly the rows that it names."""
        is_required = np.zeros(len(stated.rows), np.bool_)
        if self._partition is not None:
            row_pairs = np.array([stated.rows, stated.other_rows])
            has_valid_rows = np.isin(row_pairs, self._row_numbers).all(axis=0)
            x, y = self._row_numbers.searchsorted(row_pairs[:, has_valid_rows])
            separating_sets = self._partition.compute_separating_sets(x, y)
            is_equal = (separating_sets == stated.sets[has_valid_rows]).all(axis=1)
            is_required[has_valid_rows] = is_equal & self._partition.flag_required_pairs(x, y)
            return is_required
        stated_keys = stated.rows << 32 | stated.other_rows
        for block in self.iterate_blocks(stated.rows):
            if len(pair_keys := block.rows << 32 | block.other_rows):
                is_in_block = (pair_keys[0] <= stated_keys) & (stated_keys <= pair_keys[-1])
                indices = np.searchsorted(pair_keys, stated_keys[is_in_block])
                is_equal = (block.sets[indices] == stated.sets[is_in_block]).all(axis=1)
                is_required[is_in_block] = is_equal & (pair_keys[indices] == stated_keys[is_in_block])
        return is_required

    def format_witness(self, clause: WitnessedClause) -> str:
        return f"rows {clause.row} and {clause.other_row}" if self._is_table else f"edge {clause.row}"
