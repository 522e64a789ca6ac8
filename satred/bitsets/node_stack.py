"""The worklist of a depth-first search over attribute sets that expands many nodes at a time."""

import copy

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits


class NodeStack:
    """A node is two sets: the selected attributes, and the candidates that its subtree may add.

    A batch of nodes has the shape (node_count, 2, word_count).
    """

    def __init__(self, selected: int, candidates: int, attribute_count: int) -> None:
        """Start with the root node."""
        self._batches = [bits.from_subsets([selected, candidates], attribute_count)[None]]

    def __bool__(self) -> bool:
        return bool(self._batches)

    def push(self, nodes: Bits) -> None:
        if len(nodes):
            self._batches.append(nodes)

    def pop(self, max_count: int) -> Bits:
        """Remove and return the top `max_count` nodes, or all if there are fewer."""
        popped = []
        while self._batches and max_count:
            batch = self._batches.pop()
            if len(batch) > max_count:
                self._batches.append(batch[:-max_count])
            popped.append(batch[-max_count:])
            max_count -= len(popped[-1])
        return np.concatenate(popped)

    def copy(self) -> NodeStack:
        duplicate = copy.copy(self)
        duplicate._batches = self._batches.copy()
        return duplicate
