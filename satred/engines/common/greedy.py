"""A first hitting set of a bit matrix, so that a problem that is solved at once needs no local search."""

from collections.abc import Sequence

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.engines.common import thresholds
from satred.runtime.execution import ExecutionContext


def extend_greedily(subset: int, clauses: Bits, costs: Sequence[int], execution: ExecutionContext) -> int:
    """Add to `subset` the attribute with the most unhit `clauses` per cost, until it hits them all."""
    max_cost = max([1, *costs])
    relative_costs = np.array([max(cost / max_cost, 1e-200) for cost in costs])
    unhit = clauses[~bits.flag_intersecting(clauses, subset)]
    while len(unhit):
        execution.check()
        flags = bits.to_flags(unhit[: thresholds.MAX_GREEDY_CLAUSES], len(costs))
        attribute = int((flags.sum(axis=0, dtype=np.uint16) / relative_costs).argmax())
        subset |= 1 << attribute
        unhit = unhit.compress(unhit[:, attribute >> 6] & np.uint64(1 << (attribute & 63)) == 0, axis=0)
    return subset
