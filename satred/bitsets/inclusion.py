"""Absorption and domination on incidence lists, to a fixpoint.

Rows and columns are the nodes of one bipartite graph, so both rules are one test: whether the neighbours
of a node are all neighbours of another node. A row then absorbs the other row, and a column is dominated by
the other column. Only the nodes adjacent to the rarest neighbour can pass, and a node is tested again only
after it has lost a neighbour.
"""

from typing import NamedTuple

import numpy as np

from satred.bitsets.bits import Indices
from satred.bitsets.incidence import IncidenceLists
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_inline, compile_unvectorized

_STEPS_PER_CALL = 5_000_000
# Nodes of a higher degree are tested last, or a chain of removals would test a hub after each removal.
_MAX_URGENT_DEGREE = 16
_REMOVED = -1
_UNQUEUED = -2


class _Graph(NamedTuple):
    """Rows come first, then columns. All arrays but `neighbours` have an entry per node."""

    # A node's ascending neighbours are `neighbours[starts[node] : stops[node]]`, which may be removed ones.
    starts: Indices
    stops: Indices
    neighbours: Indices
    # The number of remaining neighbours, or _REMOVED.
    degrees: Indices
    # A Bloom filter of a superset of the remaining neighbours.
    signatures: Indices
    # A column is dominated only by one of at most its rank. Rows have rank 0.
    ranks: Indices
    # The nodes to test form two linked stacks, which end in -1. Other nodes have _UNQUEUED.
    next_nodes: Indices


def remove_subsumed_rows(rows: IncidenceLists, execution: ExecutionContext) -> IncidenceLists:
    """The distinct rows that contain no other, shortest first."""
    return remove_included(rows, None, np.arange(len(rows)), execution)


def remove_included(
    rows: IncidenceLists, cost_ranks: Indices | None, pending_nodes: Indices, execution: ExecutionContext
) -> IncidenceLists:
    """Remove subsumed rows and, with `cost_ranks` (column_count,), dominated columns. Sort rows by size.

    Of the nodes (rows, then columns), only `pending_nodes` may at first be included in another.
    """
    row_count = len(rows)
    if not row_count or not rows.sizes.all():
        return rows.select_rows(np.flatnonzero(rows.sizes == 0)[:1])
    columns = rows.transpose()
    nodes = IncidenceLists(rows.starts, rows.members + row_count, 0).append_rows(columns)
    ranks = np.zeros(len(nodes), np.intp)
    if cost_ranks is not None:
        ranks[row_count:] = cost_ranks
    # Columns beyond `tested_count` are never tested.
    tested_count = row_count if cost_ranks is None else len(nodes)
    next_nodes = np.full(len(nodes), _UNQUEUED)
    linked_nodes = np.append(pending_nodes, -1)
    next_nodes[pending_nodes] = linked_nodes[1:]
    signatures = np.bitwise_or.reduceat(np.append(1 << (nodes.members & 63), 0), nodes.starts[:-1])
    graph = _Graph(
        nodes.starts, nodes.starts[1:].copy(), nodes.members, nodes.sizes, signatures, ranks, next_nodes
    )
    stack_tops = np.array([-1, linked_nodes[0]])
    while stack_tops.max() >= 0:
        execution.check()
        _test_pending_nodes(graph, stack_tops, row_count, tested_count, _STEPS_PER_CALL)
    is_retained = graph.degrees != _REMOVED
    return rows.select_rows(is_retained[:row_count]).keep_columns(is_retained[row_count:]).sort_by_size()


@compile_unvectorized
def _test_pending_nodes(
    graph: _Graph, stack_tops: Indices, row_count: int, tested_count: int, step_quota: int
) -> None:
    """Pop and test nodes for about `step_quota` steps. `stack_tops` (2,) has the urgent stack first."""
    starts, stops, neighbours, degrees, signatures, ranks, next_nodes = graph
    while step_quota > 0:
        stack = 0 if stack_tops[0] >= 0 else 1
        node = stack_tops[stack]
        if node < 0:
            return
        stack_tops[stack], next_nodes[node] = next_nodes[node], _UNQUEUED
        if degrees[node] <= 0:
            continue
        step_quota -= stops[node] - starts[node]
        rarest = _compact_neighbours(graph, node)
        if stops[rarest] - starts[rarest] > 2 * degrees[rarest]:
            _compact_neighbours(graph, rarest)
        # The index of the neighbour that the last candidate lacked, which the next often lacks too.
        witness = starts[node]
        # Backwards, since the nodes that have just been removed are at the front.
        for index in range(stops[rarest] - 1, starts[rarest] - 1, -1):
            other = neighbours[index]
            step_quota -= 1
            if (
                signatures[node] & ~signatures[other]
                or degrees[other] < degrees[node]
                or ranks[other] > ranks[node]
                or other == node
            ):
                continue
            if not _count_included_prefix(graph, witness, witness + 1, other):
                continue
            included_count = _count_included_prefix(graph, starts[node], stops[node], other)
            step_quota -= 4 * included_count
            if included_count < degrees[node]:
                witness = starts[node] + included_count
                continue
            removed = other if node < row_count else node
            degrees[removed] = _REMOVED
            for neighbour in neighbours[starts[removed] : stops[removed]]:
                if degrees[neighbour] > 0:
                    degrees[neighbour] -= 1
                    if neighbour < tested_count and next_nodes[neighbour] == _UNQUEUED:
                        stack = 0 if degrees[neighbour] <= _MAX_URGENT_DEGREE else 1
                        stack_tops[stack], next_nodes[neighbour] = neighbour, stack_tops[stack]
            if removed == node:
                break


@compile_inline
def _compact_neighbours(graph: _Graph, node: int) -> int:
    """Drop the removed neighbours of `node`, and return the remaining one of least degree."""
    starts, stops, neighbours, degrees, signatures, _, _ = graph
    stop, signature, rarest = starts[node], 0, -1
    for index in range(starts[node], stops[node]):
        neighbour = neighbours[index]
        if degrees[neighbour] != _REMOVED:
            neighbours[stop] = neighbour
            stop += 1
            signature |= 1 << (neighbour & 63)
            if rarest < 0 or degrees[neighbour] < degrees[rarest]:
                rarest = neighbour
    stops[node], signatures[node] = stop, signature
    return rarest


@compile_inline
def _count_included_prefix(graph: _Graph, start: int, stop: int, other: int) -> int:
    """The number of leading entries of `neighbours[start:stop]` that are neighbours of `other`."""
    starts, stops, neighbours = graph.starts, graph.stops, graph.neighbours
    low, included_count = starts[other], 0
    for index in range(start, stop):
        high = stops[other]
        while low < high:
            middle = (low + high) >> 1
            if neighbours[middle] < neighbours[index]:
                low = middle + 1
            else:
                high = middle
        if low == stops[other] or neighbours[low] != neighbours[index]:
            break
        included_count += 1
    return included_count
