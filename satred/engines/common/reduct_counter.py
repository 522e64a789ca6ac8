"""Counting a component's reducts.

A variable represents a class of equivalent attributes, whose size is its *multiplicity*. A set of variables
represents as many reducts as the product of their multiplicities, which is its *weight*.
"""

from collections import Counter
from collections.abc import Iterator
from math import prod

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import clear_lowest_bit, find_lowest_bit, popcount
from satred.cnf.simplify import Component
from satred.runtime.jit import compile_inline, compile_nonallocating

# A batch's sum of weights below this cannot overflow. Larger weights are summed as Python integers.
_WEIGHT_LIMIT = 1 << 38


class ReductCounter:
    """It can be pickled, so that reducts are counted in the worker that finds them."""

    def __init__(self, component: Component) -> None:
        self._multiplicities = np.array([*map(len, component.equivalent_attributes)])
        self._merged_variables = bits.from_flags(self._multiplicities[None] > 1)[0]

    def count_by_size(self, reducts: Bits) -> dict[int, int]:
        counts, overflows = np.zeros(len(self._multiplicities) + 1, np.intp), np.zeros(len(reducts), np.bool_)
        _sum_weights_by_size(reducts, self._multiplicities, self._merged_variables, counts, overflows)
        exact_counts = Counter({size: count for size, count in enumerate(counts.tolist()) if count})
        for variables, weight in self._iterate_exact_weights(reducts, overflows):
            exact_counts[len(variables)] += weight
        return exact_counts

    def count_by_variable(self, reducts: Bits) -> dict[int, NDArray[np.object_]]:
        """For each size, the number of reducts that contain each variable, as Python integers."""
        if not len(reducts):
            return {}
        sizes, overflows = bits.count_members(reducts), np.zeros(len(reducts), np.bool_)
        min_size = int(sizes.min())
        counts = np.zeros((int(sizes.max()) - min_size + 1, len(self._multiplicities)), np.intp)
        _sum_weights_by_variable(
            reducts, self._multiplicities, self._merged_variables, min_size, counts, overflows
        )
        exact_counts = counts.astype(object)
        for variables, weight in self._iterate_exact_weights(reducts, overflows):
            exact_counts[len(variables) - min_size, variables] += weight
        return {size: row for size, row in enumerate(exact_counts, min_size) if row.any()}

    def _iterate_exact_weights(
        self, reducts: Bits, overflows: NDArray[np.bool_]
    ) -> Iterator[tuple[list[int], int]]:
        if overflows.any():
            for variables in bits.to_lists(reducts[overflows]):
                yield variables, prod(self._multiplicities[variables].tolist())


@compile_inline
def _compute_size_and_weight(
    reducts: Bits, row: int, multiplicities: Indices, merged_variables: Bits
) -> tuple[int, int]:
    """The size of `reducts[row]`, and its weight, capped at _WEIGHT_LIMIT.

    `reducts` is (reduct_count, word_count) and `multiplicities` is (variable_count,). `merged_variables`,
    (word_count,), is the set of variables with a multiplicity above 1.
    """
    size, weight = 0, 1
    for word in range(reducts.shape[1]):
        size += popcount(reducts[row, word])
        remaining_bits = reducts[row, word] & merged_variables[word]
        while remaining_bits:
            weight = min(_WEIGHT_LIMIT, weight * multiplicities[64 * word + find_lowest_bit(remaining_bits)])
            remaining_bits = clear_lowest_bit(remaining_bits)
    return size, weight


@compile_nonallocating
def _sum_weights_by_size(
    reducts: Bits,
    multiplicities: Indices,
    merged_variables: Bits,
    counts: Indices,
    overflows: NDArray[np.bool_],
) -> None:
    """Add each reduct's weight to `counts[size]` or, if it is too large, set `overflows[row]`.

    The first three parameters are those of `_compute_size_and_weight`.
    """
    for row in range(len(reducts)):
        size, weight = _compute_size_and_weight(reducts, row, multiplicities, merged_variables)
        if weight < _WEIGHT_LIMIT:
            counts[size] += weight
        else:
            overflows[row] = True


@compile_nonallocating
def _sum_weights_by_variable(
    reducts: Bits,
    multiplicities: Indices,
    merged_variables: Bits,
    min_size: int,
    counts: Indices,
    overflows: NDArray[np.bool_],
) -> None:
    """Like `_sum_weights_by_size`, but add to `counts[size - min_size, variable]` for each variable."""
    for row in range(len(reducts)):
        size, weight = _compute_size_and_weight(reducts, row, multiplicities, merged_variables)
        if weight == _WEIGHT_LIMIT:
            overflows[row] = True
            continue
        for word in range(reducts.shape[1]):
            remaining_bits = reducts[row, word]
            while remaining_bits:
                variable = 64 * word + find_lowest_bit(remaining_bits)
                counts[np.uintp(size - min_size), np.uintp(variable)] += weight
                remaining_bits = clear_lowest_bit(remaining_bits)
