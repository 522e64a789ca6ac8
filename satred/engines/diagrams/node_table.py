"""The nodes of binary (BDD) and zero-suppressed (ZDD) decision diagrams, each stored once.

A node is an index. It has a variable, a *low* child for the sets without it and a *high* child for those
with it. Children have smaller indices and smaller variables. A variable that a path skips is irrelevant in a
BDD, which is a Boolean function, and absent in a ZDD, which is a family of sets.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.runtime.jit import compile_inline, compile_unvectorized

# The terminal nodes. As ZDDs, they are the empty family and the family of the empty set.
FALSE, TRUE = range(2)
# The columns of `NodeTable.nodes`. MEMO is the result of the current unary operation; see `operations`.
VARIABLE, LOW, HIGH, MEMO = range(4)
UNKNOWN = -1


class DiagramTooLargeError(Exception):
    """A diagram, or the counts of its nodes, would exceed the memory limit."""


class NodeTable(NamedTuple):
    # (capacity, 4), where the capacity is a power of two.
    nodes: NDArray[np.int32]
    # (2 * capacity,): a hash table of the nodes, with linear probing. FALSE marks a free slot.
    slots: NDArray[np.int32]
    # (1,): the number of rows of `nodes` in use.
    node_count: NDArray[np.int32]


def allocate_table(capacity: int) -> NodeTable:
    nodes = np.empty((capacity, 4), np.int32)
    nodes[: TRUE + 1] = UNKNOWN
    return NodeTable(nodes, np.zeros(2 * capacity, np.int32), np.array([TRUE + 1], np.int32))


def grow_table(table: NodeTable, capacity: int) -> NodeTable:
    grown, node_count = allocate_table(capacity), int(table.node_count[0])
    grown.nodes[:node_count] = table.nodes[:node_count]
    _reinsert_nodes(grown, node_count)
    return grown


@compile_inline
def hash_triple(first: int, second: int, third: int) -> int:
    return (first * 0x1E3779B97F4A7C15 ^ second * 0x42B2AE3D27D4EB4F ^ third * 0x165667B19E3779F9) >> 33


@compile_inline
def intern_node(table: NodeTable, variable: int, low: int, high: int) -> int:
    """The node with these fields, which is added if it is new. `table` must have a free row."""
    nodes, slots, node_count = table
    slot = hash_triple(variable, low, high) & (len(slots) - 1)
    while slots[slot] != FALSE:
        node = int(slots[slot])
        if nodes[node, LOW] == low and nodes[node, HIGH] == high and nodes[node, VARIABLE] == variable:
            return node
        slot = (slot + 1) & (len(slots) - 1)
    node = int(node_count[0])
    slots[slot], node_count[0] = node, node + 1
    nodes[node, VARIABLE], nodes[node, LOW], nodes[node, HIGH] = variable, low, high
    return node


@compile_unvectorized
def _reinsert_nodes(table: NodeTable, node_count: int) -> None:
    """Hash the first `node_count` rows of `table.nodes`. They are distinct, so each keeps its index."""
    nodes = table.nodes
    for node in range(TRUE + 1, node_count):
        intern_node(table, int(nodes[node, VARIABLE]), int(nodes[node, LOW]), int(nodes[node, HIGH]))
