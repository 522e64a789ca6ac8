"""Measures that sum a loss over equivalence classes, as a function of each class's decision counts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Indices
from satred.discernibility.partition import compute_class_indices, find_representatives
from satred.measures.measure import LossBounds, Losses, Measure
from satred.measures.trie import ATTRIBUTE, DEPTH, END, NO_OUTPUT, OUTPUT, Flags, SetTrie, Table
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_inline, compile_nonallocating

type Unsigned = NDArray[np.uint32]

_STEPS_PER_CALL = 10_000_000
_MAX_BATCH_SIZE = 1024


class ClassLoss(NamedTuple):
    """The loss of a class of `size` objects, with the decision counts `counts`. The arrays are tables:

    0 if max(counts) >= min_majority[size], which must hold for a class with one decision; otherwise
    offset[size] - scale[size] * sum(term[count] for count in counts) - majority_weight * max(counts).
    """

    min_majority: Indices
    offset: NDArray[np.floating]
    scale: NDArray[np.floating]
    term: NDArray[np.floating]
    majority_weight: float = 0.0


class DecisionCounts(NamedTuple):
    """The non-zero decision counts of all classes. Those of class i start at `starts[i]`."""

    counts: Indices
    starts: Indices

    @property
    def sizes(self) -> Indices:
        return np.add.reduceat(self.counts, self.starts)

    @property
    def majorities(self) -> Indices:
        return np.maximum.reduceat(self.counts, self.starts)


class _Rows(NamedTuple):
    """The distinct rows. A *cell* is a distinct pair of an attribute's code and a decision."""

    # (attribute_count + 1, row_count): each row's cell, and each cell's code. The last attribute is constant.
    cells: Unsigned
    cell_codes: Unsigned
    # (row_count,)
    weights: Unsigned


class _Partitions(NamedTuple):
    """The classes with several decisions, at each depth of the trie."""

    # (depth_count, row_count + 1): class i is `rows[depth, starts[depth, i] : starts[depth, i + 1]]`.
    rows: Unsigned
    starts: Unsigned
    # (depth_count,)
    class_counts: Indices


class _Buffers(NamedTuple):
    """Each has the shape (row_count + 1,). Those that are indexed by a cell or a code are kept zeroed."""

    term_sums: Losses
    cell_sizes: Unsigned
    sizes: Unsigned
    majorities: Unsigned
    row_counts: Unsigned
    positions: Unsigned
    used_cells: Unsigned
    used_codes: Unsigned


class PartitionMeasure(Measure):
    """A subclass sets `max_loss`, and `error` if its losses are not integers."""

    # A bound on the rounding errors of a loss and of `max_loss` together.
    error = 0.0

    def __init__(self, codes: Sequence[NDArray[np.int32]], labels: Indices, class_loss: ClassLoss) -> None:
        """`codes` has the non-negative codes of each attribute, and `labels` the decision classes."""
        self.attribute_count, self.object_count = len(codes), len(labels)
        self.irrelevant = bits.make_subset(a for a, column in enumerate(codes) if not np.ptp(column))
        self._class_loss = class_loss
        row_indices = compute_class_indices([*codes, labels], len(labels))
        objects, self._weights = find_representatives(row_indices), np.bincount(row_indices)
        self._codes, self._labels = [column[objects] for column in codes], labels[objects]
        cells, cell_codes = np.zeros((2, len(codes) + 1, len(objects)), np.uint32)
        for attribute, column in enumerate([*self._codes, np.zeros(len(objects), np.int32)]):
            cells[attribute] = compute_class_indices([column, self._labels], len(objects))
            cell_codes[attribute, cells[attribute]] = compute_class_indices([column], len(objects))
        self._rows = _Rows(cells, cell_codes, self._weights.astype(np.uint32))
        self.batch_size = min(_MAX_BATCH_SIZE, 1 + 2 * _STEPS_PER_CALL // cells.size)

    def count_decisions(self, subset: int) -> DecisionCounts:
        """The exact decision counts in the equivalence classes of `subset`."""
        columns = [self._codes[attribute] for attribute in bits.list_members(subset)]
        classes = compute_class_indices(columns, len(self._labels))
        cells = compute_class_indices([classes, self._labels], len(self._labels))
        counts = np.bincount(cells, self._weights).astype(np.intp)
        return DecisionCounts(
            counts, np.flatnonzero(np.diff(classes[find_representatives(cells)], prepend=-1))
        )

    def compute_loss(self, subset: int, execution: ExecutionContext) -> float:
        execution.check()
        return self.sum_class_losses(subset)

    def sum_class_losses(self, subset: int) -> float:
        """The result is within `error`."""
        decision_counts = self.count_decisions(subset)
        min_majority, offset, scale, term, majority_weight = self._class_loss
        sizes, majorities = decision_counts.sizes, decision_counts.majorities
        term_sums = np.add.reduceat(term[decision_counts.counts], decision_counts.starts)
        losses = offset[sizes] - scale[sizes] * term_sums - majority_weight * majorities
        return float(losses[majorities < min_majority[sizes]].sum())

    def bound_losses(self, trie: SetTrie, execution: ExecutionContext, *, early_exit: bool) -> LossBounds:
        row_count, common_count = len(self._labels), len(trie.common)
        # The root's attributes become a path above the nodes.
        nodes = np.empty((common_count + len(trie.nodes), 4), np.int32)
        nodes[:common_count] = 0, 0, len(nodes), NO_OUTPUT
        nodes[:common_count, DEPTH], nodes[:common_count, ATTRIBUTE] = range(1, common_count + 1), trie.common
        nodes[common_count:] = trie.nodes
        nodes[common_count:, [DEPTH, END]] += common_count
        depth_count = common_count + trie.max_depth + 1
        rows, starts = np.empty((2, depth_count, row_count + 1), np.uint32)
        rows[0], starts[0, :2] = np.arange(row_count + 1), (0, row_count)
        partitions = _Partitions(rows, starts, np.ones(depth_count, np.intp))
        integers = np.zeros((7, row_count + 1), np.uint32)
        buffers = _Buffers(np.zeros(row_count + 1), *integers)
        # Below a preserving set, a monotone loss keeps its initial 0.
        skip_loss = self.max_loss - self.error if early_exit and self.monotone else -1.0
        losses, node = np.zeros(trie.candidates.shape), 0
        while node < len(nodes):
            execution.check()
            node = _evaluate_nodes(
                self._rows,
                self._class_loss,
                nodes,
                node,
                trie.candidates,
                skip_loss,
                partitions,
                buffers,
                losses,
            )
        return LossBounds(losses - self.error, losses + self.error)


@compile_inline
def _count_class(
    table: _Rows, term: NDArray[np.floating], attribute: int, rows: Unsigned, buffers: _Buffers
) -> int:
    """Accumulate the statistics of `rows` by the code of `attribute`; return the number of `used_codes`."""
    cells, cell_codes = table.cells[attribute], table.cell_codes[attribute]
    cell_count = code_count = np.uintp(0)
    for index in range(len(rows)):
        row = rows[np.uintp(index)]
        cell = cells[row]
        size = buffers.cell_sizes[cell]
        buffers.used_cells[cell_count] = cell
        cell_count += np.uintp(size == 0)
        buffers.cell_sizes[cell] = size + table.weights[row]
    for index in range(cell_count):
        cell = buffers.used_cells[np.uintp(index)]
        code, size = cell_codes[cell], buffers.cell_sizes[cell]
        buffers.cell_sizes[cell] = 0
        buffers.used_codes[code_count] = code
        code_count += np.uintp(buffers.sizes[code] == 0)
        buffers.sizes[code] += size
        buffers.majorities[code] = max(buffers.majorities[code], size)
        buffers.term_sums[code] += term[size]
    return np.intp(code_count)  # type: ignore[return-value]


@compile_inline
def _pop_loss(class_loss: ClassLoss, code: int, buffers: _Buffers) -> float:
    """The loss of the class that `_count_class` accumulated for `code`, whose statistics are reset."""
    size, majority, term_sum = buffers.sizes[code], buffers.majorities[code], buffers.term_sums[code]
    buffers.sizes[code], buffers.majorities[code], buffers.term_sums[code] = 0, 0, 0.0
    loss = class_loss.offset[size] - class_loss.scale[size] * term_sum - class_loss.majority_weight * majority
    return loss if majority < class_loss.min_majority[size] else 0.0


@compile_inline
def _refine_partition(
    table: _Rows,
    class_loss: ClassLoss,
    attribute: int,
    depth: int,
    partitions: _Partitions,
    buffers: _Buffers,
) -> float:
    """Split the classes at `depth - 1` by `attribute`, and return the loss of the new partition."""
    cells, cell_codes = table.cells[attribute], table.cell_codes[attribute]
    rows, starts, parent_starts = (
        partitions.rows[depth],
        partitions.starts[depth],
        partitions.starts[depth - 1],
    )
    loss, class_count, row_count, discard_position = 0.0, 0, 0, len(rows) - 1
    starts[0] = 0
    for parent in range(partitions.class_counts[depth - 1]):
        parent_rows = partitions.rows[depth - 1, parent_starts[parent] : parent_starts[parent + 1]]
        code_count = _count_class(table, class_loss.term, attribute, parent_rows, buffers)
        for index in range(len(parent_rows)):
            buffers.row_counts[cell_codes[cells[parent_rows[np.uintp(index)]]]] += 1
        for index in range(code_count):
            code = buffers.used_codes[index]
            buffers.positions[code] = discard_position
            if buffers.majorities[code] < buffers.sizes[code]:
                buffers.positions[code] = row_count
                row_count += buffers.row_counts[code]
                class_count += 1
                starts[class_count] = row_count
            buffers.row_counts[code] = 0
            loss += _pop_loss(class_loss, code, buffers)
        for index in range(len(parent_rows)):
            row = parent_rows[np.uintp(index)]
            code = cell_codes[cells[row]]
            position = buffers.positions[code]
            rows[position] = row
            buffers.positions[code] = position + (position != discard_position)
    partitions.class_counts[depth] = class_count
    return loss


@compile_nonallocating
def _evaluate_nodes(
    table: _Rows,
    class_loss: ClassLoss,
    nodes: Table,
    node: int,
    candidates: Flags,
    skip_loss: float,
    partitions: _Partitions,
    buffers: _Buffers,
    losses: Losses,
) -> int:
    """Fill `losses` for the nodes from `node`, for a bounded number of steps; return the next node."""
    step_count = 0
    while node < len(nodes) and step_count < _STEPS_PER_CALL:
        depth, output = nodes[node, DEPTH], nodes[node, OUTPUT]
        loss = _refine_partition(table, class_loss, nodes[node, ATTRIBUTE], depth, partitions, buffers)
        starts, class_count = partitions.starts[depth], partitions.class_counts[depth]
        step_count += 3 * partitions.starts[depth - 1, partitions.class_counts[depth - 1]]
        if loss <= skip_loss:
            node = nodes[node, END]
            continue
        node += 1
        if output == NO_OUTPUT:
            continue
        losses[output, -1] = loss
        for attribute in range(candidates.shape[1] - 1):
            if candidates[output, attribute]:
                loss = 0.0
                for index in range(class_count):
                    rows = partitions.rows[depth, starts[index] : starts[index + 1]]
                    for position in range(_count_class(table, class_loss.term, attribute, rows, buffers)):
                        loss += _pop_loss(class_loss, buffers.used_codes[np.uintp(position)], buffers)
                losses[output, attribute] = loss
                step_count += starts[class_count]
    return node
