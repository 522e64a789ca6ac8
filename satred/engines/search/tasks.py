"""The kernel of `mmcs` as short tasks for the scheduler, and enumeration with them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.engines.common import thresholds
from satred.engines.search import mmcs
from satred.engines.search.search_stack import UNLIMITED, allocate_stack
from satred.runtime.execution import ExecutionContext

# The selected attributes and the candidates.
type Subproblem = tuple[int, int]

# Budgets are scaled to this many bits, so that sums of millions of multipliers do not overflow.
_BUDGET_BITS = 36
MAX_EXACT_BUDGET = (1 << _BUDGET_BITS - 1) - 1


class Budget(NamedTuple):
    costs: Sequence[int]
    limit: int

    def scale_to_int64(self) -> tuple[Indices, int]:
        """The scaled `costs` and `limit`. Rounding down loses no set, but may admit sets over the limit."""
        # Small budgets are scaled up, since multipliers are fractions of a cost.
        shift = _BUDGET_BITS - (self.limit + 1).bit_length()

        def scale_cost(cost: int) -> int:
            return cost << shift if shift >= 0 else cost >> -shift

        # A cost above the limit is clamped to a value that is still above it.
        costs = np.array([min(scale_cost(cost), 1 << _BUDGET_BITS) for cost in self.costs], np.intp)
        return costs, scale_cost(self.limit)


@dataclass
class SearchTask[Summary]:
    """Searches subproblems for a few milliseconds. It can be pickled. See `mmcs.SearchParameters`."""

    clauses: Bits
    scaled_budget: tuple[Indices, int]
    # Applied to the hitting sets in the worker, so that only its result is transferred.
    summarize: Callable[[Bits], Summary]
    enumerates: bool
    uses_lagrangian: bool
    runs_on_executor: bool
    # The task that starts at this node is shorter, so that the first reducts come sooner.
    root: Subproblem | None = None

    def __call__(
        self, subproblems: list[Subproblem]
    ) -> tuple[tuple[Summary, Subproblem | None, int], list[Subproblem]]:
        """Return (summary, the node that stopped the search if any, step count) and the open subproblems."""
        word_count = self.clauses.shape[1]
        size_factor = thresholds.EXECUTOR_TASK_FACTOR if self.runs_on_executor else 1
        step_quota = size_factor * thresholds.STEPS_PER_TASK
        if subproblems == [self.root]:
            step_quota //= thresholds.FIRST_TASK_DIVISOR
        parameters = mmcs.SearchParameters(
            *self.scaled_budget,
            self.enumerates,
            self.uses_lagrangian,
            step_quota,
        )
        stack = allocate_stack(self.clauses, thresholds.MAX_STACK_DEPTH, thresholds.MAX_ARENA_WORDS)
        nodes = np.empty((len(subproblems) + len(stack.frames), 2, word_count), np.uint64)
        subsets = (subset for subproblem in subproblems for subset in subproblem)
        nodes[: len(subproblems)] = bits.from_subsets(subsets, 64 * word_count).reshape(-1, 2, word_count)
        result_capacity = mmcs.RESERVED_RESULTS_PER_WORD * word_count
        if self.enumerates:
            result_capacity += size_factor * thresholds.RESULT_WORDS_PER_TASK // word_count
        results = np.empty((result_capacity, word_count), np.uint64)
        unroll_hint = mmcs.make_unroll_hint(word_count)
        node_count, result_count, step_count = mmcs.search_subproblems(
            unroll_hint, self.clauses, parameters, stack, nodes, len(subproblems), results
        )
        selected, candidates = nodes[:node_count, mmcs.SELECTED], nodes[:node_count, mmcs.CANDIDATES]
        remaining = list(zip(bits.to_subsets(selected), bits.to_subsets(candidates), strict=True))
        stop_node = remaining.pop() if result_count and not self.enumerates else None
        return (self.summarize(results[:result_count]), stop_node, step_count), remaining


def iterate_reducts[Summary](
    clauses: Bits,
    attribute_count: int,
    budget: Budget | None,
    summarize: Callable[[Bits], Summary],
    execution: ExecutionContext,
    selected: int = 0,
) -> Iterator[Summary]:
    """Apply `summarize` to batches that contain every minimal hitting set within `budget` once.

    `clauses` must not be empty. With a limit above MAX_EXACT_BUDGET, some costlier sets may appear too.
    Only supersets of `selected` are found. It must leave a clause unhit, and each of its attributes must have
    critical clauses that share no other attribute.
    """
    root = (selected, bits.make_full_mask(attribute_count) ^ selected)
    task = SearchTask(
        clauses,
        (np.ones(attribute_count, np.intp), UNLIMITED) if budget is None else budget.scale_to_int64(),
        summarize,
        enumerates=True,
        uses_lagrangian=budget is not None and thresholds.is_sparse(clauses, attribute_count),
        runs_on_executor=execution.scheduler.executor is not None,
        root=root,
    )
    for summary, *_ in execution.scheduler.run_tasks(task, [root], portable=True):
        yield summary
