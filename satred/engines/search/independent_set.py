"""Branch and reduce for graphs: a hitting set of binary clauses is the complement of an independent set.

A node takes or folds every vertex of degree at most 2, and branches on one of maximum degree. An independent
set has at most one vertex in each clique of a partition, and misses a clique of each group that unit
propagation refutes (Li and Quan, 2010); that is the bound.
"""

from typing import NamedTuple

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import clear_lowest_bit, find_lowest_bit, make_bit, popcount
from satred.runtime.jit import compile_inline, compile_unvectorized

# With more cliques than this in excess of the target, unit propagation would not refute enough groups.
_MAX_EXCESS = 7


class _Stack(NamedTuple):
    """Each level holds an open node. A vertex set has the shape (word_count,)."""

    # (depth, vertex_count, word_count), (depth, word_count) and (depth,): the graph, its remaining vertices,
    # and the number of vertices taken.
    neighbours: Bits
    remaining: Bits
    sizes: Indices
    # (vertex_count, 3): each vertex taken on the path, with its two neighbours if it was folded, or -1.
    trail: Indices


class _Partition(NamedTuple):
    """Scratch space for the bound. Arrays are indexed by vertex or by clique, unless they are vertex sets."""

    degrees: Indices
    order: Indices
    # The vertices of clique c are `members[starts[c] : starts[c + 1]]`.
    starts: Indices
    members: Indices
    clique_indices: Indices
    # In unit propagation: each clique's available vertices, and the clique that excluded each vertex.
    available_counts: Indices
    reasons: Indices
    queue: Indices
    # The number of the last test whose conflict involved each clique; -1 once it is in a refuted group.
    marks: Indices
    # Vertex sets.
    active: Bits
    available: Bits


class IndependentSetSearch:
    """A resumable search for an independent set of at least `target` vertices, which may only increase."""

    def __init__(self, edges: Indices, vertex_count: int) -> None:
        """`edges` is (edge_count, 2)."""
        is_adjacent = np.zeros((vertex_count, vertex_count), np.bool_)
        is_adjacent[edges[:, 0], edges[:, 1]] = True
        neighbours = bits.from_flags(is_adjacent | is_adjacent.T)
        # Each level removes a vertex with at least three neighbours.
        depth, word_count = vertex_count // 4 + 2, neighbours.shape[1]
        self._stack = _Stack(
            np.empty((depth, vertex_count, word_count), np.uint64),
            np.empty((depth, word_count), np.uint64),
            np.zeros(depth, np.intp),
            np.empty((vertex_count, 3), np.intp),
        )
        self._stack.neighbours[0] = neighbours
        self._stack.remaining[0] = bits.to_row(bits.make_full_mask(vertex_count), neighbours)
        self._partition = _Partition(
            *np.zeros((9, vertex_count + 1), np.intp), *np.zeros((2, word_count), np.uint64)
        )
        self._level = 0

    @property
    def is_exhausted(self) -> bool:
        return self._level < 0

    def find_set(self, target: int, step_quota: int) -> tuple[int | None, int]:
        """Resume for about `step_quota` steps. Return a set, if one was found, and the step count."""
        self._level, size, step_count = _search_nodes(
            self._stack, self._partition, self._level, target, step_quota
        )
        if size < target:
            return None, step_count
        vertices: set[int] = set()
        for vertex, first, second in reversed(self._stack.trail[:size].tolist()):
            # After a fold, `vertex` stands for both neighbours.
            vertices ^= {vertex, first, second} if vertex in vertices else {vertex}
        return bits.make_subset(vertices), step_count


@compile_unvectorized
def _search_nodes(
    stack: _Stack, partition: _Partition, level: int, target: int, step_quota: int
) -> tuple[int, int, int]:
    """Return the level to resume at, the size of the set in `trail` or -1, and the step count."""
    step_count, word_count = 0, stack.remaining.shape[1]
    while level >= 0 and step_count < step_quota:
        neighbours, remaining = stack.neighbours[level], stack.remaining[level]
        size, vertex_count = _reduce_graph(neighbours, remaining, stack.trail, stack.sizes[level], partition)
        step_count += (vertex_count + 10) * (word_count + 10)
        if not vertex_count and size >= target:
            return level - 1, size, step_count
        if size + vertex_count < target:
            level -= 1
            continue
        clique_count = _partition_into_cliques(neighbours, remaining, vertex_count, partition)
        excess = size + clique_count + 1 - target
        if excess <= 0 or (
            excess <= _MAX_EXCESS and _refute_groups(neighbours, remaining, clique_count, excess, partition)
        ):
            level -= 1
            continue
        # The next level takes the vertex, and this one continues without it.
        vertex = partition.order[vertex_count - 1]
        remaining[vertex >> 6] ^= make_bit(vertex)
        for word in range(word_count):
            stack.remaining[level + 1, word] = remaining[word] & ~neighbours[vertex, word]
        for index in range(vertex_count):
            for word in range(word_count):
                other = partition.order[index]
                stack.neighbours[level + 1, other, word] = neighbours[other, word]
        stack.trail[size, 0], stack.trail[size, 1], stack.trail[size, 2] = vertex, -1, -1
        stack.sizes[level], stack.sizes[level + 1] = size, size + 1
        level += 1
    return level, -1, step_count


@compile_inline
def _count_common(neighbours: Bits, vertex: int, vertices: Bits) -> int:
    """The number of neighbours of `vertex` in the set `vertices`."""
    count = 0
    for word in range(len(vertices)):
        count += popcount(neighbours[np.uintp(vertex), word] & vertices[word])
    return count


@compile_inline
def _reduce_graph(
    neighbours: Bits, remaining: Bits, trail: Indices, size: int, partition: _Partition
) -> tuple[int, int]:
    """Eliminate degrees below 3, and list the other vertices in `members`. Return `size` and their count."""
    word_count, previous_size, vertex_count = len(remaining), -1, 0
    while size != previous_size:
        previous_size, vertex_count = size, 0
        for vertex_word in range(word_count):
            unvisited = remaining[vertex_word]
            while unvisited & remaining[vertex_word]:
                unvisited &= remaining[vertex_word]
                vertex = 64 * vertex_word + find_lowest_bit(unvisited)
                unvisited = clear_lowest_bit(unvisited)
                degree = _count_common(neighbours, vertex, remaining)
                if degree > 2:
                    partition.degrees[vertex], partition.members[vertex_count] = degree, vertex
                    vertex_count += 1
                    continue
                first = second = -1
                for word in range(word_count):
                    remaining_bits = neighbours[vertex, word] & remaining[word]
                    remaining[word] ^= remaining_bits
                    while remaining_bits:
                        first, second = 64 * word + find_lowest_bit(remaining_bits), first
                        remaining_bits = clear_lowest_bit(remaining_bits)
                trail[size, 0], trail[size, 1], trail[size, 2] = vertex, first, second
                size += 1
                if degree < 2 or neighbours[first, second >> 6] & make_bit(second):
                    remaining[vertex >> 6] ^= make_bit(vertex)
                    continue
                for word in range(word_count):
                    remaining_bits = (neighbours[first, word] | neighbours[second, word]) & remaining[word]
                    neighbours[vertex, word] = remaining_bits
                    while remaining_bits:
                        neighbours[64 * word + find_lowest_bit(remaining_bits), vertex >> 6] |= make_bit(
                            vertex
                        )
                        remaining_bits = clear_lowest_bit(remaining_bits)
                neighbours[vertex, vertex >> 6] &= ~make_bit(vertex)
    return size, vertex_count


@compile_inline
def _partition_into_cliques(
    neighbours: Bits, remaining: Bits, vertex_count: int, partition: _Partition
) -> int:
    """Sort the vertices by degree into `order`, partition them greedily, and return the clique count."""
    degrees, order, starts, members = partition.degrees, partition.order, partition.starts, partition.members
    uncovered, candidates, offsets = partition.active, partition.available, partition.queue
    for degree in range(vertex_count + 1):
        offsets[degree] = 0
    for index in range(vertex_count):
        offsets[degrees[members[index]] + 1] += 1
    for degree in range(vertex_count):
        offsets[degree + 1] += offsets[degree]
    for index in range(vertex_count):
        degree = degrees[members[index]]
        order[offsets[degree]] = members[index]
        offsets[degree] += 1
    for word in range(len(remaining)):
        uncovered[word] = remaining[word]
    clique_count = member_count = 0
    for index in range(vertex_count):
        vertex = order[index]
        if not uncovered[vertex >> 6] & make_bit(vertex):
            continue
        for word in range(len(remaining)):
            candidates[word] = uncovered[word]
        while vertex >= 0:
            members[member_count], partition.clique_indices[vertex] = vertex, clique_count
            member_count += 1
            uncovered[vertex >> 6] ^= make_bit(vertex)
            for word in range(len(remaining)):
                candidates[word] &= neighbours[vertex, word]
            # The next member keeps the most candidates and, among those, has the lowest degree.
            vertex, best_score = -1, -len(order)
            for word in range(len(remaining)):
                remaining_bits = candidates[word]
                while remaining_bits:
                    other = 64 * word + find_lowest_bit(remaining_bits)
                    remaining_bits = clear_lowest_bit(remaining_bits)
                    score = len(order) * _count_common(neighbours, other, candidates) - degrees[other]
                    if score > best_score:
                        vertex, best_score = other, score
        clique_count += 1
        starts[clique_count] = member_count
    return clique_count


@compile_inline
def _refute_groups(
    neighbours: Bits, remaining: Bits, clique_count: int, group_count: int, partition: _Partition
) -> bool:
    """Whether there are `group_count` disjoint groups of cliques that no independent set meets in full."""
    starts, members, marks, active = partition.starts, partition.members, partition.marks, partition.active
    for word in range(len(remaining)):
        active[word] = remaining[word]
    for clique in range(clique_count):
        marks[clique] = 0
    mark = 0
    for clique_size in range(1, 3):
        # The last cliques have the vertices of highest degree, which propagate most.
        for clique in range(clique_count - 1, -1, -1):
            if marks[clique] < 0 or starts[clique + 1] - starts[clique] != clique_size:
                continue
            mark += 1
            index = starts[clique]
            while index < starts[clique + 1] and _find_conflict(
                neighbours, members[index], clique_count, mark, partition
            ):
                index += 1
            if index < starts[clique + 1]:
                continue
            group_count -= 1
            if not group_count:
                return True
            for other in range(clique_count):
                if marks[other] == mark:
                    marks[other] = -1
                    for index in range(starts[other], starts[other + 1]):
                        active[members[index] >> 6] ^= make_bit(members[index])
    return False


@compile_inline
def _find_conflict(
    neighbours: Bits, vertex: int, clique_count: int, mark: int, partition: _Partition
) -> bool:
    """Take `vertex`, and each last available vertex of an active clique, until a clique has none.

    In that case, give `mark` to the cliques that caused it.
    """
    starts, members, counts, queue = (
        partition.starts,
        partition.members,
        partition.available_counts,
        partition.queue,
    )
    available, reasons, clique_indices = partition.available, partition.reasons, partition.clique_indices
    for word in range(len(available)):
        available[word] = partition.active[word]
    for clique in range(clique_count):
        counts[clique] = starts[clique + 1] - starts[clique]
    first_clique = clique = clique_indices[vertex]
    head = tail = 0
    conflict = -1
    while True:
        for word in range(len(available)):
            remaining_bits = neighbours[vertex, word] & available[word]
            available[word] ^= remaining_bits
            while remaining_bits:
                other = np.uintp(64 * word + find_lowest_bit(remaining_bits))
                remaining_bits = clear_lowest_bit(remaining_bits)
                other_clique = clique_indices[other]
                reasons[other] = clique
                count = counts[np.uintp(other_clique)] = counts[np.uintp(other_clique)] - 1
                queue[np.uintp(tail)] = other_clique
                tail += count == 1
                conflict = conflict if count else other_clique
        if conflict >= 0 or head == tail:
            break
        clique = queue[head]
        head += 1
        index = starts[clique]
        while not available[members[index] >> 6] & make_bit(members[index]):
            index += 1
        vertex = members[index]
    if conflict < 0:
        return False
    # A negative count now means that the clique has been visited.
    queue[0], counts[conflict], counts[first_clique], tail = conflict, -1, -1, 1
    partition.marks[first_clique] = mark
    while tail:
        tail -= 1
        clique = queue[tail]
        partition.marks[clique] = mark
        for index in range(starts[clique], starts[clique + 1]):
            other = members[index]
            if not available[other >> 6] & make_bit(other) and counts[reasons[other]] >= 0:
                queue[tail], counts[reasons[other]] = reasons[other], -1
                tail += 1
    return True
