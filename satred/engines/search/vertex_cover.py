"""Minima for the search engine where the clauses form a graph, and all attributes cost the same."""

from satred.bitsets import bits
from satred.engines.common import thresholds
from satred.engines.common.bounds import Bounds
from satred.engines.common.slices import EngineRun, Slice
from satred.engines.search.independent_set import IndependentSetSearch
from satred.runtime.execution import ExecutionContext


def minimize_cost(bounds: Bounds, execution: ExecutionContext) -> EngineRun:
    """Refute growing sizes, so that the lower bound rises during the search."""
    vertex_count, cost = bounds.attribute_count, bounds.costs[0]
    edges, lower = bounds.clause_lists.members.reshape(-1, 2), 0
    while not bounds.is_optimal:
        # The rounds are aligned so that the last one refutes exactly the size below the incumbent's.
        min_size, max_size = bounds.lower // cost, bounds.upper // cost - 1
        max_size = min_size + (max_size - min_size) % thresholds.VERTEX_COVER_INCREMENT
        search = IndependentSetSearch(edges, vertex_count)
        while not search.is_exhausted and bounds.lower <= max_size * cost:
            execution.check()
            independent_set, step_count = search.find_set(
                vertex_count - max_size, thresholds.GRAPH_STEPS_PER_SLICE
            )
            if independent_set is not None:
                bounds.submit_subset(bits.make_full_mask(vertex_count) ^ independent_set, execution)
            elif search.is_exhausted:
                bounds.raise_lower(lower := (max_size + 1) * cost)
            yield Slice(thresholds.WORK_PER_TASK + thresholds.WORK_PER_GRAPH_STEP * step_count, lower)
            max_size = min(max_size, bounds.upper // cost - 1)
