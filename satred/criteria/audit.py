"""Checks the reducts of a published discernibility function against the criterion's definition."""

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.criteria.criterion import Criterion
from satred.criteria.registry import get_criterion
from satred.data.table import System
from satred.runtime.execution import ExecutionContext


def count_non_preserving(
    criterion: str | Criterion, system: System, reducts: Bits, execution: ExecutionContext
) -> int:
    """The number of `reducts` that do not preserve the criterion that `criterion` approximates.

    A criterion that approximates none is checked against itself. Each call compiles the criterion
    again, so pass large batches.
    """
    definition = get_criterion(get_criterion(criterion).approximates or criterion)
    problem = definition.compile(system, execution).problem
    failure_count = 0
    for subset in bits.to_subsets(reducts):
        execution.check()
        if not problem.is_preserving(subset, execution):
            failure_count += 1
    return failure_count
