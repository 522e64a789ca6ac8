"""The nodes of the search tree, in batches.

A node represents the reducts that contain its *selected* attributes and otherwise only its *candidates*.
It branches on a violated clause, and each branch excludes the attributes of the branches before it. So each
reduct is reached exactly once, whichever clause is chosen.
"""

from typing import NamedTuple, Protocol

import numpy as np

from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import clear_lowest_bit, find_lowest_bit, make_bit, popcount
from satred.runtime.jit import compile_nonallocating


class Nodes(NamedTuple):
    """Each array has a row per node."""

    selected: Bits
    candidates: Bits
    # The candidates to branch on. There are none if no further reduct lies below the node.
    branches: Bits
    # Attributes that each make a reduct with `selected`. They are no longer candidates.
    completions: Bits
    # An indicator of the subtree's size that decreases with depth, such as the number of unhit clauses.
    priorities: Indices

    @classmethod
    def allocate(cls, selected: Bits, candidates: Bits) -> Nodes:
        """Nodes that have not been expanded."""
        zeros = np.zeros_like(selected)
        return cls(selected, candidates, zeros, zeros.copy(), np.zeros(len(selected), np.intp))


class SearchTree(Protocol):
    # (variable_count,): the number of interchangeable attributes that each variable represents.
    multiplicities: Indices
    # The number of nodes that `expand_nodes` handles in a few milliseconds.
    batch_size: int

    def expand_nodes(self, nodes: Nodes) -> None:
        """Set the `branches`, `completions` and `priorities` of `nodes`, and remove useless `candidates`."""


@compile_nonallocating
def descend_to_children(selected: Bits, candidates: Bits, branches: Bits, ranks: Indices) -> None:
    """Turn each row into its child number `ranks[row]`, and replace that rank with the added attribute."""
    for row in range(len(ranks)):
        rank, word = ranks[row], 0
        while rank >= popcount(branches[row, word]):
            rank -= popcount(branches[row, word])
            candidates[row, word] &= ~branches[row, word]
            word += 1
        remaining_bits = branches[row, word]
        for _ in range(rank):
            remaining_bits = clear_lowest_bit(remaining_bits)
        ranks[row] = 64 * word + find_lowest_bit(remaining_bits)
        selected[row, word] |= make_bit(ranks[row])
        candidates[row, word] &= ~(branches[row, word] ^ clear_lowest_bit(remaining_bits))
