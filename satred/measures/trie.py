"""A batch of attribute sets as a trie, so that a kernel processes shared attributes only once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.runtime.jit import compile_nonallocating

type Flags = NDArray[np.bool_]
type Table = NDArray[np.int32]

NO_OUTPUT = -1
# The columns of `SetTrie.nodes`: the node's depth, from 1; the attribute that it adds to its parent's set,
# where `attribute_count` adds nothing; the index of the first node after its subtree; and the row of the
# result that receives its loss, or NO_OUTPUT.
DEPTH, ATTRIBUTE, END, OUTPUT = range(4)


class SetTrie(NamedTuple):
    # The attributes of the root, which all sets contain.
    common: NDArray[np.intp]
    # (node_count, 4): the nodes below the root, in preorder.
    nodes: Table
    output_count: int
    # (output_count, attribute_count + 1): the extensions to evaluate, and last the set alone.
    # With a single column, only the sets themselves are evaluated.
    candidates: Flags

    @property
    def max_depth(self) -> int:
        return int(self.nodes[:, DEPTH].max(initial=0))

    def restrict_outputs(self, is_retained: Flags) -> SetTrie:
        """The trie without the other outputs, and without the subtrees that then have none."""
        nodes = self.nodes.copy()
        has_output = np.append(is_retained, False)[nodes[:, OUTPUT]]
        nodes[~has_output, OUTPUT] = NO_OUTPUT
        output_counts = np.concatenate([[0], np.cumsum(has_output)])
        is_needed = output_counts[nodes[:, END]] > output_counts[:-1]
        nodes[:, END] = np.concatenate([[0], np.cumsum(is_needed)])[nodes[:, END]]
        return self._replace(nodes=nodes[is_needed])


def build_trie(sets: Flags, candidates: Flags | None = None, suffixes: Table | None = None) -> SetTrie:
    """The trie of `sets` (set_count, attribute_count). Similar sets should be adjacent.

    Output i is set i. With `suffixes` (set_count, length), output i * length + j is instead set i with the
    attributes `suffixes[i, : j + 1]`; a row of `suffixes` ends at its first negative entry.
    """
    set_count, attribute_count = sets.shape
    is_common = sets.all(axis=0)
    # For each member: the first later set that lacks it. Members that remain longest are nearest the root.
    set_indices = np.arange(set_count, dtype=np.int32)[:, None]
    expiries = np.minimum.accumulate(np.where(sets, np.int32(set_count), set_indices)[::-1])[::-1]
    lifetimes = np.ascontiguousarray((expiries - set_indices) * ~is_common)
    if suffixes is None:
        suffixes = np.full((set_count, 1), attribute_count, np.int32)
    nodes = np.empty((np.count_nonzero(lifetimes) + suffixes.size, 4), np.int32)
    path = np.zeros(2 * attribute_count + 2, np.int32)
    node_count = _write_nodes(lifetimes, np.ascontiguousarray(suffixes, np.int32), path, nodes)
    candidates = (
        np.ones((suffixes.size, 1), np.bool_)
        if candidates is None
        else np.column_stack([candidates, np.ones(set_count, np.bool_)])
    )
    return SetTrie(np.flatnonzero(is_common), nodes[:node_count], suffixes.size, candidates)


@compile_nonallocating
def _write_nodes(lifetimes: Table, suffixes: Table, path: NDArray[np.int32], nodes: Table) -> int:
    """Fill `nodes` and return their number. `lifetimes` is 0 for non-members, and is overwritten."""
    set_count, attribute_count = lifetimes.shape
    node_count = depth = 0
    for row in range(set_count + 1):
        shared_depth = 0
        while row < set_count and shared_depth < depth:
            attribute = nodes[path[shared_depth], ATTRIBUTE]
            if attribute == attribute_count or not lifetimes[row, attribute]:
                break
            lifetimes[row, attribute] = 0
            shared_depth += 1
        for level in range(shared_depth, depth):
            nodes[path[level], END] = node_count
        if row == set_count:
            break
        depth, first_node, suffix_index = shared_depth, node_count, 0
        while suffix_index < suffixes.shape[1] and suffixes[row, suffix_index] >= 0:
            attribute, lifetime, output = 0, 0, NO_OUTPUT
            if not suffix_index:
                for member in range(attribute_count):
                    if lifetimes[row, member] > lifetime:
                        attribute, lifetime = member, lifetimes[row, member]
            if lifetime:
                lifetimes[row, attribute] = 0
            else:
                attribute, output = suffixes[row, suffix_index], row * suffixes.shape[1] + suffix_index
                suffix_index += 1
                if attribute == attribute_count and node_count > first_node:
                    nodes[node_count - 1, OUTPUT] = output
                    break
            path[depth] = node_count
            depth += 1
            nodes[node_count, DEPTH], nodes[node_count, ATTRIBUTE] = depth, attribute
            nodes[node_count, OUTPUT] = output
            node_count += 1
    return node_count
