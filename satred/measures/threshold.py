"""Approximate reducts: the minimal sets that leave at most `max_unseparated` required pairs unseparated.

A set *fails* if it leaves more. Subsets of a failing set fail, so the minimal clauses are the
complements of the maximal failing sets. Those are maximal frequent itemsets, with pairs as transactions
and the attributes on which a pair agrees as items, and are found by the same depth-first search.
"""

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.node_stack import NodeStack
from satred.cnf.problem import Clause, ClauseSample, Problem, ThresholdForm
from satred.measures.pair_count import PairCounter
from satred.runtime.execution import ExecutionContext

_SAMPLE_BATCHES = 20
_SAMPLE_CLAUSES = 20_000


class ThresholdProblem(Problem):
    """The `required` attributes count as members of every set, and the `forbidden` ones of none."""

    def __init__(
        self, pair_counter: PairCounter, max_unseparated: int, required: int = 0, forbidden: int = 0
    ) -> None:
        self.pair_counter, self.max_unseparated = pair_counter, max_unseparated
        self.attribute_count = pair_counter.attribute_count
        self.required, self.available = required, bits.make_full_mask(self.attribute_count) & ~forbidden
        # The search resumes after sampling or a timeout. Each node's selected attributes are a failing set.
        self._stack = NodeStack(required, self.available ^ required, self.attribute_count)
        self._clause_batches: list[Bits] = []
        self._sample: ClauseSample | None = None

    def get_threshold_form(self) -> ThresholdForm[PairCounter]:
        return ThresholdForm(self.pair_counter, self.max_unseparated, self.required, self.available)

    def find_violated_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        failing = (subset | self.required) & self.available
        if not self._is_failing(failing, execution):
            return []
        candidates = np.array(bits.list_members(self.available ^ failing), np.intp)
        while len(candidates):
            counts = self.pair_counter.count_unseparated_with_each(
                failing, bits.make_subset(candidates), execution
            )
            candidates = candidates[counts[candidates] > self.max_unseparated]
            candidates = candidates[np.argsort(-counts[candidates], kind="stable")]
            # Add the attributes of least gain, as long as the sum of their gains leaves the set failing.
            total_gains = np.cumsum(counts[-1] - counts[candidates])
            added_count = np.count_nonzero(total_gains < counts[-1] - self.max_unseparated)
            failing |= bits.make_subset(candidates[:added_count])
            candidates = candidates[added_count:]
        return [Clause(self.available ^ failing)]

    def sample_clauses(self, execution: ExecutionContext) -> ClauseSample:
        return self._sample or self._search_clauses(execution, exhaustive=False)

    def build_all_clauses(self, execution: ExecutionContext) -> Bits:
        if self._sample is not None and self._sample.complete:
            return self._sample.clauses
        return self._search_clauses(execution, exhaustive=True).clauses

    def _is_failing(self, subset: int, execution: ExecutionContext) -> bool:
        return self.pair_counter.count_unseparated(subset, execution) > self.max_unseparated

    def _search_clauses(self, execution: ExecutionContext, *, exhaustive: bool) -> ClauseSample:
        batches, no_clauses = self._clause_batches, bits.make_empty_matrix(self.attribute_count)
        if not batches and not self._is_failing(self.required, execution):
            self._sample = ClauseSample(no_clauses, complete=True, all_minimal=True)
            return self._sample
        clause_count = sum(map(len, batches))
        while self._stack and (
            exhaustive or (len(batches) < _SAMPLE_BATCHES and clause_count < _SAMPLE_CLAUSES)
        ):
            execution.check(f"building clauses: {clause_count:,} so far")
            # A copy, so that a timeout or interrupt during the expansion loses no node.
            stack = self._stack.copy()
            nodes = stack.pop(self.pair_counter.batch_size)
            clauses, children = self._expand_nodes(nodes[:, 0], nodes[:, 1], execution)
            stack.push(children)
            self._stack = stack
            batches.append(clauses)
            clause_count += len(clauses)
        complete = not self._stack
        clauses = bits.sort_by_size(np.concatenate([no_clauses, *batches]))
        self._sample = ClauseSample(clauses, complete, all_minimal=complete)
        return self._sample

    def _expand_nodes(
        self, selected: Bits, candidates: Bits, execution: ExecutionContext
    ) -> tuple[Bits, Bits]:
        """The clauses of the nodes that are maximal, and the children of the others."""
        unselected = bits.to_row(self.available, selected) ^ selected
        counts = self.pair_counter.count_extensions(selected, unselected, execution)
        addable = bits.from_flags(counts[:, :-1] > self.max_unseparated) & unselected
        redundant = bits.from_flags(counts[:, :-1] == counts[:, -1:]) & unselected
        clauses = unselected[~addable.any(axis=1)]
        # An attribute that separates no further pair is in every maximal superset of the node.
        is_open = (addable & candidates).any(axis=1) & ~(redundant & ~candidates).any(axis=1)
        selected, candidates = (selected | redundant)[is_open], (candidates & addable & ~redundant)[is_open]
        counts, unions = counts[is_open], selected | candidates
        union_fails = self.pair_counter.count_batch(unions, execution) > self.max_unseparated
        leaves = np.stack([unions, np.zeros_like(unions)], axis=1)[union_fails]
        children = _make_children(selected[~union_fails], candidates[~union_fails], counts[~union_fails, :-1])
        return clauses, np.concatenate([children, leaves])


def _make_children(selected: Bits, candidates: Bits, counts: Indices) -> Bits:
    """A child per candidate, whose own candidates are those that precede it by descending `counts`."""
    starts, attributes = bits.to_sparse(candidates)
    parents = np.repeat(np.arange(len(candidates)), np.diff(starts))
    attributes = attributes[np.lexsort([-counts[parents, attributes], parents])]
    singletons = bits.from_sparse(np.arange(len(attributes) + 1), attributes, counts.shape[1])
    prefixes = np.bitwise_xor.accumulate(singletons, axis=0) ^ singletons
    return np.stack([selected[parents] | singletons, prefixes ^ prefixes[starts[parents]]], axis=1)
