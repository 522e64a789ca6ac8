"""Deletion in column order.

This is "one minimal key from the antikeys" (Demetrovics and Thi). Under a monotone criterion it
gives a reduct; under any other, a preserving set.
"""

from collections.abc import Iterator

import numpy as np

from satred.heuristics.deleter import Deleter
from satred.heuristics.heuristic_input import HeuristicInput


def run_deletion(inputs: HeuristicInput) -> Iterator[int]:
    order = np.arange(inputs.problem.attribute_count)
    yield Deleter(inputs.problem, inputs.execution).delete_attributes(order)
