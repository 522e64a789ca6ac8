"""Minima for the search engine, by iterative deepening on the budget, and their ties."""

from collections.abc import Generator, Iterator
from contextlib import closing

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.engines.common import thresholds
from satred.engines.common.bounds import Bounds
from satred.engines.common.slices import EngineRun, Slice
from satred.engines.search.tasks import MAX_EXACT_BUDGET, Budget, SearchTask, iterate_reducts
from satred.runtime.execution import ExecutionContext


def minimize_cost(bounds: Bounds, execution: ExecutionContext) -> EngineRun:
    """Refute growing budgets, so that the lower bound rises during the search."""
    # Attributes with a low cost per clause are selected first, and so are excluded from later branches.
    degrees = bounds.clause_lists.count_degrees().tolist()
    order = np.array(
        sorted(
            range(bounds.attribute_count),
            key=lambda attribute: (bounds.costs[attribute] << 32) // (degrees[attribute] + 1),
        )
    )
    increment = max(1, (bounds.upper - bounds.lower) // thresholds.CLAUSE_GAP_DIVISOR)
    lower = previous_work = 0
    while not bounds.is_optimal:
        limit, round_work = min(bounds.lower + increment, bounds.upper) - 1, 0
        candidates = order[bounds.flag_candidates(limit)[order]]
        with closing(_refute_budget(bounds, candidates, limit, execution)) as tasks:
            for work in tasks:
                round_work += work
                yield Slice(work, lower)
                if bounds.lower > min(limit, bounds.upper - 1):
                    break
            else:
                bounds.raise_lower(lower := limit + 1)
                yield Slice(0, lower)
        if previous_work >= thresholds.MIN_MEASURED_ROUND_WORK:
            if round_work < thresholds.MIN_ROUND_GROWTH * previous_work:
                increment *= 2
            elif round_work > thresholds.MAX_ROUND_GROWTH * previous_work:
                increment = max(1, increment // 2)
        previous_work = round_work


def _refute_budget(bounds: Bounds, order: Indices, limit: int, execution: ExecutionContext) -> Generator[int]:
    """Submit sets to `bounds` until none remains that costs at most `limit` and less than the incumbent.

    The kernel's attribute i is the problem's attribute `order[i]`; the others are excluded. Yield the work
    of each task.
    """
    attribute_count, new_indices = len(order), np.full(bounds.attribute_count, -1)
    new_indices[order] = range(attribute_count)
    costs = [bounds.costs[attribute] for attribute in order.tolist()]
    zero_cost_subset = bits.make_subset(index for index, cost in enumerate(costs) if not cost)
    task = SearchTask(
        bits.make_empty_matrix(attribute_count),
        Budget(costs, limit).scale_to_int64(),
        bits.to_subsets,
        enumerates=False,
        uses_lagrangian=bounds.is_sparse,
        runs_on_executor=execution.scheduler.executor is not None,
    )

    def copy_new_clauses() -> None:
        if len(task.clauses) < len(bounds.clauses):
            added = bits.remap_attributes(bounds.clauses[len(task.clauses) :], new_indices, attribute_count)
            task.clauses = bits.sort_by_size(np.concatenate([task.clauses, added]))

    copy_new_clauses()
    subproblems = [(zero_cost_subset, bits.make_full_mask(attribute_count) ^ zero_cost_subset)]
    for hitting_sets, stop_node, step_count in execution.scheduler.run_tasks(
        task, subproblems, portable=True
    ):
        if stop_node:
            selected, candidates = stop_node
            completing_bits = (subset ^ selected for subset in hitting_sets)
            cheapest_bit = min(completing_bits, key=lambda bit: costs[bit.bit_length() - 1])
            subset = bits.make_subset(order[bits.list_members(selected | cheapest_bit)])
            violated = bounds.submit_subset(subset, execution)
            subproblems.append((selected, candidates if violated else candidates ^ cheapest_bit))
        step_work = thresholds.estimate_search_step_work(task.clauses, task.uses_lagrangian)
        yield thresholds.WORK_PER_TASK + int(step_work * step_count)
        if bounds.upper <= limit:
            limit = bounds.upper - 1
            task.scaled_budget = Budget(costs, limit).scale_to_int64()
        copy_new_clauses()


def iterate_ties(bounds: Bounds, execution: ExecutionContext) -> Iterator[Bits]:
    """Every reduct with the cost of the incumbent, which must be optimal."""
    attribute_count = bounds.attribute_count
    if not bounds.incumbent:
        yield bits.from_subsets([0], attribute_count)
        return
    budget = Budget(bounds.costs, bounds.upper)
    is_exact = bounds.has_all_clauses and bounds.upper <= MAX_EXACT_BUDGET
    # A minimal hitting set of some of the clauses is a reduct if it preserves. Once all do, none is missing.
    reported: set[int] = set()
    clause_count = -1
    while clause_count < len(bounds.clauses):
        clause_count = len(bounds.clauses)
        clauses = bits.sort_by_size(bounds.clauses)
        for batch in iterate_reducts(clauses, attribute_count, budget, np.copy, execution):
            if is_exact:
                yield batch
                continue
            for subset in set(bits.to_subsets(batch)) - reported:
                execution.check()
                if bounds.compute_cost(subset) <= bounds.upper and bounds.is_preserving(subset, execution):
                    reported.add(subset)
                    yield bits.from_subsets([subset], attribute_count)
            if len(bounds.clauses) > thresholds.CLAUSE_GROWTH_RESTART_FACTOR * clause_count:
                break
