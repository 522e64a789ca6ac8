"""Counting reducts by attribute as well as by size.

The product of the components is never expanded. An attribute's count is its count within its component,
times the number of ways in which the other components complete those reducts.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.cnf.simplify import Component, Decomposition
from satred.engines.common.reduct_counter import ReductCounter
from satred.engines.enumeration import Enumeration
from satred.runtime.execution import ExecutionContext

# For each size, the number of a component's reducts that contain each variable.
type VariableCounts = dict[int, NDArray[np.object_]]


class FrequencyEnumeration(Enumeration):
    def __init__(self, engine: str, max_size: int | None) -> None:
        super().__init__(engine, max_size)
        self._component_counts: list[tuple[Component, VariableCounts]] = []
        self._core = 0
        # Used instead if the problem is not decomposed.
        self._attribute_counts: Counter[int] = Counter()

    def _clear_counts(self) -> None:
        super()._clear_counts()
        self._attribute_counts.clear()

    def _count_batch(self, batch: Bits) -> None:
        super()._count_batch(batch)
        self._attribute_counts += Counter(dict(enumerate(np.bincount(bits.to_sparse(batch)[1]).tolist())))

    def _create_count_streams(
        self, decomposition: Decomposition, execution: ExecutionContext
    ) -> list[Iterator[dict[int, int]]]:
        def accumulate_counts(component: Component, totals: VariableCounts) -> Iterator[dict[int, int]]:
            summarize = ReductCounter(component).count_by_variable
            for batch_counts in self._enumerate_component(decomposition, component, summarize, execution):
                totals |= {size: totals.get(size, 0) + counts for size, counts in batch_counts.items()}
                yield {size: counts.sum() // size for size, counts in batch_counts.items()}

        self._core = decomposition.core
        self._component_counts = [(component, {}) for component in decomposition.components]
        return [accumulate_counts(component, totals) for component, totals in self._component_counts]

    def count_by_attribute(self) -> Counter[int]:
        """The number of reducts so far that contain each attribute."""
        by_size = self.by_size
        if not by_size:
            return Counter()
        core_counts = Counter(dict.fromkeys(bits.list_members(self._core), sum(by_size.values())))
        counts = self._attribute_counts + core_counts
        for (component, totals), factor in zip(self._component_counts, self._factors, strict=False):
            # Entry i counts the completions that exceed the smallest by at most i attributes.
            completion_counts = list(accumulate(_divide_polynomials(by_size, factor)))
            slacks = {size: len(completion_counts) - 1 - (size - min(factor)) for size in factor}
            for variable, attributes in enumerate(component.equivalent_attributes):
                variable_total = sum(
                    totals[size][variable] * completion_counts[slack]
                    for size, slack in slacks.items()
                    if slack >= 0
                )
                counts.update(dict.fromkeys(attributes, variable_total // len(attributes)))
        return counts


def _divide_polynomials(dividend: Mapping[int, int], divisor: Mapping[int, int]) -> list[int]:
    """The quotient's coefficients from its lowest degree up, for as many degrees as `dividend` spans."""
    dividend_start, divisor_start = min(dividend), min(divisor)
    quotient: list[int] = []
    for index in range(max(dividend) - dividend_start + 1):
        partial_sum = sum(
            coefficient * quotient[index - (degree - divisor_start)]
            for degree, coefficient in divisor.items()
            if 0 < degree - divisor_start <= index
        )
        quotient.append((dividend.get(dividend_start + index, 0) - partial_sum) // divisor[divisor_start])
    return quotient
