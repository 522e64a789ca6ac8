"""The resumable construction of the ZDD of all minimal hitting sets, for one order of the variables."""

from collections.abc import Generator, Iterator

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.engines.common import thresholds
from satred.engines.diagrams import operations
from satred.engines.diagrams.node_table import (
    FALSE,
    MEMO,
    TRUE,
    UNKNOWN,
    DiagramTooLargeError,
    allocate_table,
    grow_table,
)
from satred.engines.diagrams.size_counts import iterate_size_counts

_GROWTH_FACTOR = 4
_STEPS_PER_CACHE_ENTRY = 8


class TransversalDiagram:
    """`order` lists the variables from the top down."""

    def __init__(self, clauses: Bits, order: Indices) -> None:
        self._variables, variable_count = order[::-1], len(order)
        rows = bits.remap_attributes(clauses, np.argsort(self._variables), variable_count + 1)
        last_row = bits.from_subsets([1 << variable_count], variable_count + 1)
        self._clauses = np.vstack([rows[np.lexsort(rows.T)], last_row])
        self._low_children = np.full(64 * rows.shape[1], FALSE, np.intp)
        self._inserted_count = 0
        self._table = allocate_table(max(thresholds.MIN_DIAGRAM_NODES, 4 << variable_count.bit_length()))

    @property
    def node_count(self) -> int:
        return int(self._table.node_count[0])

    def insert_clauses(self, step_quota: int) -> bool:
        """Continue the ZDD of the clauses for about `step_quota` steps, and return whether it is complete."""
        self._reserve_nodes(len(self._low_children))
        self._inserted_count = operations.insert_clauses(
            self._table, self._clauses, self._low_children, self._inserted_count, step_quota
        )
        return self._inserted_count == len(self._clauses) - 1

    def count_by_size(self, weights: Indices, max_size: int) -> Iterator[dict[int, int] | None]:
        """For each size up to `max_size`, the sum over its sets of the product of their `weights`.

        These counts are the last item. Before it, None is yielded after each slice of work.
        """
        while not self.insert_clauses(thresholds.DIAGRAM_STEPS_PER_SLICE):
            yield None
        root = int(self._low_children[len(self._variables)])
        root = yield from self._apply_operation(operations.HIT, root, (TRUE, FALSE))
        root = yield from self._apply_operation(operations.MINIMIZE, root, (FALSE, TRUE))
        counts, visited_count = {}, 0
        weights, max_limb_count = weights[self._variables], thresholds.MAX_DIAGRAM_LIMBS
        for size, count in iterate_size_counts(self._table.nodes, root, weights, max_limb_count):
            if size > max_size:
                break
            counts[size] = count
            visited_count += self.node_count
            if visited_count > thresholds.DIAGRAM_VISITS_PER_SLICE:
                visited_count = 0
                yield None
        yield counts

    def _apply_operation(
        self, operation: int, operand: int, terminal_results: tuple[int, int]
    ) -> Generator[None, None, int]:
        """Apply the unary `operation`, whose results for FALSE and TRUE are `terminal_results`."""
        self._table.nodes[: self.node_count, MEMO] = UNKNOWN
        self._table.nodes[: TRUE + 1, MEMO] = terminal_results
        frames, depth = np.zeros(len(self._variables) + 2, operations.FRAME), 0
        frames[0]["operation"], frames[0]["left"], frames[0]["right"] = operation, operand, FALSE
        cache, step_count = np.zeros((0, 4), np.int32), 0
        while True:
            self._reserve_nodes(len(frames))
            # Few nodes can have many pairs, and a cache that is too small makes the recursion exponential.
            step_count += thresholds.DIAGRAM_STEPS_PER_SLICE
            cache_size = min(
                1 << (step_count // _STEPS_PER_CACHE_ENTRY).bit_length(), thresholds.MAX_DIAGRAM_CACHE_SIZE
            )
            if len(cache) < cache_size:
                cache = np.zeros((cache_size, 4), np.int32)
            depth, result = operations.apply_operation(
                self._table, cache, frames, depth, thresholds.DIAGRAM_STEPS_PER_SLICE
            )
            if result != UNKNOWN:
                return result
            yield

    def _reserve_nodes(self, count: int) -> None:
        capacity = len(self._table.nodes)
        if self.node_count + count > capacity:
            if capacity >= thresholds.MAX_DIAGRAM_NODES:
                raise DiagramTooLargeError
            self._table = grow_table(
                self._table, min(_GROWTH_FACTOR * capacity, thresholds.MAX_DIAGRAM_NODES)
            )
