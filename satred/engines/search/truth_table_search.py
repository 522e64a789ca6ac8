"""Runs `truth_table_kernel` on a measure's linear losses, and answers its queries in exact arithmetic."""

from collections.abc import Generator
from functools import partial
from math import ceil, floor

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import LANES
from satred.bitsets.short_lanes import SHORT_LANES
from satred.cnf.problem import MeasureForm
from satred.engines.search import truth_table_block as block
from satred.engines.search import truth_table_kernel as kernel
from satred.engines.search.answer_table import AnswerTable
from satred.measures.measure import LinearConstraints, LinearLosses, Losses, Measure
from satred.runtime.execution import ExecutionContext

# The number of blocks doubles with each attribute.
MAX_ATTRIBUTES = 36
# These bound the memory: a constraint takes about 1 KB, and a record 16 bytes.
MAX_CONSTRAINTS, _MAX_RECORDS = 130_000, 1 << 24
_MAX_THRESHOLD = 16_000
_RECORDS_PER_BATCH = 1 << 14
_ORDERING_SAMPLE_SIZE = 1024
_MIN_PARTIAL_FRACTION = 0.2


def is_suitable(linear: LinearConstraints) -> bool:
    """Whether many weights are neither 0 nor sufficient alone. Otherwise branching on clauses is faster."""
    if len(linear.weights) > MAX_CONSTRAINTS:
        return False
    is_partial = (linear.weights > 0) & (linear.weights < linear.thresholds[:, None])
    return bool(np.count_nonzero(is_partial) >= _MIN_PARTIAL_FRACTION * is_partial.size)


def _create_aligned_rows(row_count: int, row_size: int) -> NDArray[np.int16]:
    """Zeros that start at a cache line, so that no vector load crosses one."""
    buffer = np.zeros(row_count * row_size + SHORT_LANES, np.int16)
    start = -buffer.ctypes.data // buffer.itemsize % SHORT_LANES
    return buffer[start : start + row_count * row_size].reshape(row_count, row_size)


def _order_attributes(weights: Losses) -> Indices:
    """Take in turn the attribute without which random subsets of the others violate fewest constraints.

    `weights` are fractions of the thresholds. A product of `factors` is the cube of a Chernoff bound on the
    probability of a violation; the exponents are empirical, and emphasize the hardest constraints.
    """
    factors = ((1 + np.exp(-2 * weights.clip(max=1))) / 2) ** 3
    bounds, inverses, is_taken = factors.prod(axis=1), 1 / factors, np.zeros(weights.shape[1], np.bool_)
    order = np.empty(len(is_taken), np.intp)
    for index in range(len(order)):
        attribute = order[index] = np.where(is_taken, np.inf, np.einsum("i,ij", bounds, inverses)).argmin()
        bounds *= inverses[:, attribute]
        is_taken[attribute] = True
    return order


class TruthTableSearch:
    def __init__(self, form: MeasureForm[Measure], losses: LinearLosses) -> None:
        self._form, self._linear = form, losses.constraints
        linear, count = losses.constraints, len(losses.groups)
        # The weakest attributes come first, so that few subsets of the others fail.
        order, columns = linear.rank_by_weight()
        if not losses.max_loss:
            lightest = order[:_ORDERING_SAMPLE_SIZE]
            columns = _order_attributes(
                linear.weights[lightest] / linear.thresholds[lightest, None].clip(1e-9)
            )
        self._order = order = order[np.argsort(losses.groups[order], kind="stable")]
        self._attributes = np.array(bits.list_members(form.available & ~form.required), np.intp)[columns]
        width = max(len(columns), block.TILE_BITS)
        weights = np.zeros((count, width))
        weights[:, : len(columns)] = linear.weights.take(order, axis=0).take(columns, axis=1)
        scale = _MAX_THRESHOLD / linear.thresholds.max(initial=1)
        # A residual is truncated, and two sums are rounded.
        error = ceil(1.6 + scale * linear.error)
        loss_scale = scale if losses.is_graded else 1
        self._constraints = block.Constraints(
            weights,
            linear.thresholds[order],
            linear.error,
            linear.permute_supports(order, columns),
            losses.groups[order].astype(np.int32),
            scale,
            2 * error,
            np.empty((width, count), np.int32),
            np.zeros((width + 1, count), np.int16),
            _create_aligned_rows(count, SHORT_LANES),
            _create_aligned_rows(count, block.ROW_SIZE),
            np.empty(count * block.ROWS_PER_TILE, np.int16),
            block.MAX_SUM if losses.is_graded else 1,
            (
                max(0, floor((losses.max_loss - losses.error) * loss_scale)),
                ceil((losses.max_loss + losses.error) * loss_scale),
            ),
            losses.max_loss,
            losses.error,
        )
        block.fill_tables(self._constraints, np.zeros(block.ROW_SIZE, np.float32))

    def iterate_reducts(self, execution: ExecutionContext) -> Generator[Bits, None, int]:
        """Every reduct within the returned attributes: all of them, unless `_MAX_RECORDS` is exceeded."""
        state, table, output_count = self._create_state(), AnswerTable(), 0
        cursor, has_capacity = state.cursor, True
        while has_capacity and cursor[kernel.LEVEL] < len(state.frames):
            execution.check()
            has_capacity = kernel.run_search(self._constraints, state, table.answers)
            table.answer_query(partial(self._is_satisfied, execution=execution))
            while output_count < cursor[kernel.FINAL_COUNT]:
                execution.check()
                stop = min(output_count + _RECORDS_PER_BATCH, cursor[kernel.FINAL_COUNT])
                yield self._decode_records(*state.records[:, output_count:stop])
                output_count = stop
        return self._decode_subset((1 << int(cursor[kernel.FINAL_LEVEL])) - 1)

    def _create_state(self) -> block.State:
        constraints = self._constraints
        count, width = constraints.weights.shape
        word_count = block.TILES_PER_BLOCK * block.WORDS_PER_TILE
        state = block.State(
            np.array([width, 0, 0, 0, 0], np.intp),
            np.zeros((width + 1, 5), np.intp),
            entries=np.empty((2 * width + block.TILES_PER_BLOCK) * (count + 1), np.intp),
            records=np.empty((2, min(_MAX_RECORDS, 1 << width - 6) + word_count + LANES), np.intp),
            truth_table=np.zeros(LANES + word_count, np.uint64),
            tile_spans=np.zeros((block.TILES_PER_BLOCK, 2), np.intp),
            losses=np.zeros(2 * block.ROW_SIZE, np.int32),
            lane_indices=np.arange(SHORT_LANES, dtype=np.int16),
        )
        # Adding a half makes the kernel's truncation round to the nearest integer.
        residuals = constraints.thresholds * constraints.scale + (constraints.margin + 1) / 2
        fixed_point = (residuals * 2**block.FRACTION_BITS).astype(np.intp)
        state.entries[:count] = fixed_point << 32 | np.arange(count)
        state.frames[width, kernel.STOP] = count
        return state

    def _is_satisfied(self, constraint: int, word: int, execution: ExecutionContext) -> bool:
        if constraint == block.ALL_CONSTRAINTS:
            return self._form.measure.is_preserving(self._decode_subset(word), execution)
        return self._linear.is_satisfied(int(self._order[constraint]), self._decode_subset(word))

    def _decode_subset(self, word: int) -> int:
        members = bits.list_members(word & bits.make_full_mask(len(self._attributes)))
        return self._form.required | bits.make_subset(self._attributes[members])

    def _decode_records(self, keys: Indices, words: Indices) -> Bits:
        attribute_count = self._form.measure.attribute_count
        starts, positions = bits.to_sparse(words.view(np.uint64).reshape(-1, 1))
        high, low = (
            bits.remap_attributes(part.view(np.uint64).reshape(-1, 1), self._attributes, attribute_count)
            for part in (keys << 6, np.arange(1 << min(6, len(self._attributes))))
        )
        low |= bits.to_row(self._form.required, low)
        return np.repeat(high, np.diff(starts), axis=0) | low.take(positions, axis=0)
