"""Runs `linear_kernel` on a measure's linear constraints, and answers its queries in exact arithmetic."""

from collections.abc import Callable, Iterator
from math import ceil

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.cnf.problem import MeasureForm
from satred.engines.search import linear_kernel
from satred.engines.search.answer_table import AnswerTable
from satred.engines.search.linear_kernel import (
    BRANCHES,
    CANDIDATES,
    DEPTH,
    MAX_COST,
    REDUCT_COUNT,
    WEIGHT_BITS,
    Constraints,
    State,
)
from satred.measures.measure import LinearConstraints, Measure
from satred.runtime.execution import ExecutionContext

# A set is one word, with a bit to spare.
_MAX_ATTRIBUTES = 63
# These bound the memory: a weight takes 13 bytes, and a mask 8.
_MAX_WEIGHTS, _MAX_MASKS = 12_000_000, 6_000_000
_MAX_BUCKET_BITS = 6
_BATCH_SIZE = 1 << 16


def build_linear_constraints(
    form: MeasureForm[Measure], execution: ExecutionContext
) -> LinearConstraints | None:
    """None unless the measure has linear constraints on few enough attributes."""
    optional = form.available & ~form.required
    if not 0 < optional.bit_count() <= _MAX_ATTRIBUTES:
        return None
    return form.measure.build_linear_constraints(form.required, optional, _MAX_WEIGHTS, execution)


class LinearSearch:
    """The required attributes alone must not preserve."""

    def __init__(self, form: MeasureForm[Measure], linear: LinearConstraints, costs: Indices) -> None:
        self.linear = linear
        self._measure, self._required = form.measure, form.required
        self._required_cost = int(costs[bits.list_members(form.required)].sum())
        attributes = np.array(bits.list_members(form.available & ~form.required), np.intp)
        scale = 0.999 * 2**WEIGHT_BITS / max(1.0, linear.thresholds.max(initial=0))
        # Each weight and the threshold is rounded by at most 1/2.
        error = len(attributes) // 2 + 2 + ceil(scale * linear.error)
        weights = np.zeros((len(linear.weights), len(attributes) + 1), np.int32)
        # The constraints with the least weights stay violated longest, so scans should meet them first.
        order, columns = linear.rank_by_weight(costs[attributes])
        self._attributes, self._order = attributes[columns], order
        self._answer_table = AnswerTable()
        residuals = np.rint(linear.thresholds[order] * scale).astype(np.intp) + error
        self._root_entries = residuals << 32 | np.arange(len(order))
        # With few attributes, filling more buckets would take longer than they save.
        bucket_bits = min(
            _MAX_BUCKET_BITS, 1 + len(attributes) // 4, (_MAX_MASKS // len(order)).bit_length() - 1
        )
        masks = np.zeros((len(order), (1 << bucket_bits) + 1), np.uint64)
        self._constraints = Constraints(
            weights,
            masks,
            linear.permute_supports(order, columns),
            WEIGHT_BITS - bucket_bits,
            2 * error,
            np.append(costs[self._attributes], 0),
            (int(costs[attributes].min()), int(costs[attributes].max())),
        )
        linear_kernel.fill_constraints(self._constraints, linear.weights, order, columns, scale)

    def iterate_reducts(self, get_max_cost: Callable[[], int], execution: ExecutionContext) -> Iterator[Bits]:
        """Every reduct that costs at most `get_max_cost()`, which may decrease between batches.

        Each call of the kernel gives a batch, which may be empty.
        """
        state = self._create_state()
        cursor, total_cost = state.cursor, int(self._constraints.costs.sum())
        while cursor[DEPTH] >= 0:
            execution.check()
            cursor[REDUCT_COUNT] = 0
            cursor[MAX_COST] = min(get_max_cost() - self._required_cost, total_cost)
            if linear_kernel.run_search(self._constraints, state):
                state = state._replace(entries=np.concatenate([state.entries, np.empty_like(state.entries)]))
            self._answer_table.answer_query(self._is_satisfied)
            state = state._replace(answers=self._answer_table.answers)
            yield self._decode_sets(state.reducts[: cursor[REDUCT_COUNT]])

    def _is_satisfied(self, constraint: int, word: int) -> bool:
        subset = self._required | bits.make_subset(self._attributes[bits.list_members(word)])
        return self.linear.is_satisfied(int(self._order[constraint]), subset)

    def _create_state(self) -> State:
        attribute_count, entry_count = len(self._attributes), len(self._root_entries)
        depth_count = attribute_count + 2
        state = State(
            np.zeros(3, np.intp),
            np.zeros((depth_count, 3), np.uint64),
            node_costs=np.zeros(depth_count, np.intp),
            members=np.zeros(depth_count, np.intp),
            tops=np.zeros(depth_count, np.intp),
            ranges=np.zeros((depth_count, depth_count, 2), np.intp),
            entries=np.empty(8 * entry_count, np.intp),
            reducts=np.empty(_BATCH_SIZE, np.uint64),
            answers=self._answer_table.answers,
        )
        state.entries[:entry_count] = self._root_entries
        state.ranges[0, 0, 1] = state.tops[0] = entry_count
        state.nodes[0, CANDIDATES] = bits.make_full_mask(attribute_count)
        state.nodes[0, BRANCHES] = 1 << attribute_count
        return state

    def _decode_sets(self, words: Bits) -> Bits:
        sets = bits.remap_attributes(words.reshape(-1, 1), self._attributes, self._measure.attribute_count)
        return sets | bits.to_row(self._required, sets)
