"""The number of sets of each size in a ZDD, as integers of any length."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.engines.diagrams.node_table import FALSE, HIGH, LOW, TRUE, VARIABLE, DiagramTooLargeError
from satred.runtime.jit import compile_unvectorized

# The columns of a compacted node, after VARIABLE, LOW and HIGH: the range of the sizes of its sets.
_MIN_SIZE, _MAX_SIZE = 3, 4
_LIMB_BITS = 32
_MAX_INT32 = (1 << 31) - 1


def iterate_size_counts(
    nodes: NDArray[np.int32], root: int, weights: Indices, max_limb_count: int
) -> Iterator[tuple[int, int]]:
    """Each size from 1 to the largest in the ZDD `root`, with the sum of the weights of its sets.

    A set's weight is the product of its variables' `weights`, which are below 2**31. The counts of all nodes
    for one size may take `max_limb_count` limbs.
    """
    new_indices, compacted = np.zeros(root + 1, np.int32), np.empty((root + 1, 5), np.int32)
    compacted = compacted[: _compact_nodes(nodes, root, new_indices, compacted)]
    previous, counts = np.zeros((2, len(compacted), 1), "<u4")
    previous[TRUE] = 1
    for size in range(1, int(compacted[-1, _MAX_SIZE]) + 1):
        while not _count_sets_of_size(compacted, weights, size, previous, counts):
            padding = np.zeros((len(compacted), 1 + counts.shape[1] // 4), "<u4")
            if counts.size + padding.size > max_limb_count:
                raise DiagramTooLargeError
            previous, counts = np.hstack([previous, padding]), np.hstack([counts, padding])
        yield size, int.from_bytes(counts[-1].tobytes(), "little")
        previous[TRUE] = 0
        previous, counts = counts, previous


@compile_unvectorized
def _compact_nodes(
    nodes: NDArray[np.int32], root: int, new_indices: NDArray[np.int32], compacted: NDArray[np.int32]
) -> int:
    """Copy `root` and its descendants to `compacted` (root + 1, 5), in order, and return their number.

    `new_indices` (root + 1,) is initially zero.
    """
    new_indices[root] = 1
    for node in range(root, TRUE, -1):
        if new_indices[node]:
            new_indices[nodes[node, LOW]] = new_indices[nodes[node, HIGH]] = 1
    new_indices[FALSE], compacted[FALSE, _MIN_SIZE], compacted[FALSE, _MAX_SIZE] = FALSE, _MAX_INT32, 0
    new_indices[TRUE], compacted[TRUE, _MIN_SIZE], compacted[TRUE, _MAX_SIZE] = TRUE, 0, 0
    index = TRUE + 1
    for node in range(TRUE + 1, root + 1):
        if new_indices[node]:
            low, high = new_indices[nodes[node, LOW]], new_indices[nodes[node, HIGH]]
            compacted[index, VARIABLE] = nodes[node, VARIABLE]
            compacted[index, LOW], compacted[index, HIGH] = low, high
            compacted[index, _MIN_SIZE] = min(compacted[low, _MIN_SIZE], compacted[high, _MIN_SIZE] + 1)
            compacted[index, _MAX_SIZE] = max(compacted[low, _MAX_SIZE], compacted[high, _MAX_SIZE] + 1)
            new_indices[node] = index
            index += 1
    return index


@compile_unvectorized
def _count_sets_of_size(
    nodes: NDArray[np.int32],
    weights: Indices,
    size: int,
    previous: NDArray[np.uint32],
    counts: NDArray[np.uint32],
) -> bool:
    """Update `counts` from `size - 2` to `size`, given `previous` for `size - 1`. Return False on overflow.

    Both are (node_count, limb_count), with the lowest limb first.
    """
    for node in range(TRUE + 1, len(nodes)):
        # The two sizes past a node's largest reset both buffers to zero.
        if nodes[node, _MIN_SIZE] <= size <= nodes[node, _MAX_SIZE] + 2:
            low, high, weight = nodes[node, LOW], nodes[node, HIGH], weights[nodes[node, VARIABLE]]
            carry = 0
            for limb in range(counts.shape[1]):
                carry += np.intp(counts[low, limb]) + weight * np.intp(previous[high, limb])
                counts[node, limb] = carry
                carry >>= _LIMB_BITS
            if carry:
                return False
    return True
