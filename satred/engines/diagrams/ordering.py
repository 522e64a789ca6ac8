"""Variable orders that keep a decision diagram narrow.

Two variables are *neighbours* if they share a clause. A cut through an order has a boundary on each side: the
variables with a neighbour on the other side. The number of nodes at the cut is about exponential in the
smaller boundary, whose size is the cut's *width*.
"""

import heapq
from collections.abc import Iterator
from itertools import count, pairwise

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.transpose import transpose_matrix
from satred.runtime.execution import ExecutionContext

# The neighbours of each variable of a connected graph.
type Graph = list[set[int]]

# No other order is tried once one is this narrow.
_SUFFICIENT_WIDTH = 3
_SAMPLED_CLAUSES = 2048
# It prevents divisions by zero.
_EPSILON = 1e-9


def find_narrow_order(
    clauses: Bits, input_order: Indices, max_width: int, execution: ExecutionContext
) -> tuple[Indices, int]:
    """The best of a few orders, and its largest width. Orders far beyond `max_width` are abandoned."""
    starts, variables = bits.to_sparse(clauses)
    best_order, best_widths = input_order, _compute_widths(starts, variables, input_order)
    # An input's own order often follows its structure better than the widths show.
    best_cost = np.logaddexp2.reduce(best_widths) - 1
    candidates = _iterate_orders(starts, variables, len(input_order), max_width)
    while best_widths.max() > _SUFFICIENT_WIDTH and (order := next(candidates, None)) is not None:
        execution.check()
        if len(order) == len(input_order):
            widths = _compute_widths(starts, variables, np.array(order))
            if (cost := np.logaddexp2.reduce(widths)) < best_cost:
                best_order, best_widths, best_cost = np.array(order), widths, cost
    return best_order, int(best_widths.max())


def order_by_correlation(clauses: Bits, variable_count: int) -> Indices:
    """An order in which variables are close if their occurrences are correlated, with either sign."""
    sample = clauses[:: len(clauses) // _SAMPLED_CLAUSES + 1]
    columns = transpose_matrix(sample, variable_count)
    joint_frequencies = np.bitwise_count(columns[:, None] & columns).sum(axis=2) / len(sample)
    frequencies = joint_frequencies.diagonal()
    variances = frequencies * (1 - frequencies) + _EPSILON
    weights = (joint_frequencies - np.outer(frequencies, frequencies)) ** 2 / np.outer(variances, variances)
    np.fill_diagonal(weights, 0)
    # Entry (u, v) is the fraction of v's total weight that joins it to u.
    weights /= weights.sum(axis=0) + _EPSILON
    order = [0]
    # The first sweep ends at an extreme variable, where the second starts.
    for _ in range(2):
        order, attractions = order[-1:], np.zeros(variable_count)
        while len(order) < variable_count:
            attractions += weights[order[-1]]
            attractions[order[-1]] = -np.inf
            order.append(int(attractions.argmax()))
    return np.array(order)


def _compute_widths(starts: Indices, variables: Indices, order: Indices) -> Indices:
    """The width of the cut after each position of `order`."""
    positions, sizes = np.argsort(order)[variables], np.diff(starts)
    first_neighbours, last_neighbours = np.arange(len(order)), np.arange(len(order))
    np.minimum.at(first_neighbours, positions, np.repeat(np.minimum.reduceat(positions, starts[:-1]), sizes))
    np.maximum.at(last_neighbours, positions, np.repeat(np.maximum.reduceat(positions, starts[:-1]), sizes))
    upper_boundaries = np.cumsum(1 - np.bincount(last_neighbours, minlength=len(order)))
    lower_boundaries = np.cumsum(np.bincount(first_neighbours, minlength=len(order)) - 1)
    return np.minimum(upper_boundaries, lower_boundaries)


def _iterate_orders(
    starts: Indices, variables: Indices, variable_count: int, max_width: int
) -> Iterator[list[int]]:
    """Candidate orders. One that was abandoned is incomplete."""
    graph: Graph = [set() for _ in range(variable_count)]
    members = variables.tolist()
    for start, stop in pairwise(starts.tolist()):
        clause = members[start:stop]
        for variable in clause:
            graph[variable].update(clause)
    for variable, neighbours in enumerate(graph):
        neighbours.remove(variable)
    first_end = _find_farthest_variable(graph, 0)
    yield _order_by_boundary_growth(graph, first_end, max_width)
    yield _order_by_boundary_growth(graph, _find_farthest_variable(graph, first_end), max_width)
    yield _order_by_elimination_tree(graph, max_width)


def _find_farthest_variable(graph: Graph, source: int) -> int:
    layer, visited = {source}, {source}
    while next_layer := set().union(*(graph[variable] for variable in layer)) - visited:
        layer = next_layer
        visited |= layer
    return min(layer, key=lambda variable: len(graph[variable]))


def _order_by_boundary_growth(graph: Graph, source: int, max_width: int) -> list[int]:
    """Sweep from `source`: take the oldest boundary variable that adds the fewest others to the boundary."""
    unreached_counts = list(map(len, graph))
    # The time at which each variable was reached.
    arrival_times: dict[int, int] = {}
    boundary: set[int] = set()
    order, arrivals, clock = list[int](), [source], count()
    while True:
        for variable in arrivals:
            arrival_times[variable] = next(clock)
            for neighbour in graph[variable]:
                unreached_counts[neighbour] -= 1
        boundary.update(arrivals)
        if not 0 < len(boundary) <= 2 * max_width:
            return order
        order.append(
            min(boundary, key=lambda variable: (unreached_counts[variable], arrival_times[variable]))
        )
        boundary.remove(order[-1])
        arrivals = [neighbour for neighbour in graph[order[-1]] if neighbour not in arrival_times]


def _order_by_elimination_tree(graph: Graph, max_width: int) -> list[int]:
    """The preorder of a minimum-degree elimination tree, with smaller subtrees first. It consumes `graph`.

    Each separator comes before the components that it leaves, and those come one after another. The width
    is then at most the tree decomposition's, times the logarithm of the variable count.
    """
    heap = [(len(neighbours), variable) for variable, neighbours in enumerate(graph)]
    heapq.heapify(heap)
    elimination_times: dict[int, int] = {}
    while heap:
        degree, variable = heapq.heappop(heap)
        if variable in elimination_times or degree != len(graph[variable]):
            continue
        if degree > max_width:
            return []
        elimination_times[variable] = len(elimination_times)
        for neighbour in graph[variable]:
            graph[neighbour] |= graph[variable]
            graph[neighbour] -= {neighbour, variable}
            heapq.heappush(heap, (len(graph[neighbour]), neighbour))
    *descendants, root = elimination_times
    children: list[list[int]] = [[] for _ in graph]
    subtree_sizes = [1] * len(graph)
    for variable in descendants:
        parent = min(graph[variable], key=elimination_times.__getitem__)
        children[parent].append(variable)
        subtree_sizes[parent] += subtree_sizes[variable]
    order, stack = [], [root]
    while stack:
        order.append(stack.pop())
        stack += sorted(children[order[-1]], key=subtree_sizes.__getitem__, reverse=True)
    return order
