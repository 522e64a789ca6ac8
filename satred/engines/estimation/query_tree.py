"""The search tree of a monotone problem whose clauses are not all known, and are queried for each node."""

from collections.abc import Callable, Sequence
from queue import SimpleQueue

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.cnf.problem import LazyClauses, Problem
from satred.engines.estimation.nodes import Nodes
from satred.runtime.execution import ExecutionContext

# From a subset and a maximum count to some clauses that the subset leaves unhit, and whether they are all
# of those. There are none exactly if the subset preserves.
type ClauseQuery = Callable[[int, int], tuple[Bits, bool]]

# The number of unhit clauses that are requested to branch on a node, and to refute its completions.
_BRANCHING_CLAUSES = 2048
_REFUTING_CLAUSES = 64


def create_lazy_query(lazy_clauses: LazyClauses) -> ClauseQuery:
    def list_unhit_clauses(subset: int, max_count: int) -> tuple[Bits, bool]:
        clauses = lazy_clauses.list_unhit_clauses(subset, max_count)
        return clauses, len(clauses) <= max_count

    return list_unhit_clauses


def create_violation_query(problem: Problem, execution: ExecutionContext) -> ClauseQuery:
    def list_unhit_clauses(subset: int, max_count: int) -> tuple[Bits, bool]:
        clauses = (clause.positive for clause in problem.find_violated_clauses(subset, execution))
        return bits.from_subsets(clauses, problem.attribute_count), False

    return list_unhit_clauses


class QueryTree:
    """The empty set must not preserve. Each thread that expands nodes borrows one of `queries`."""

    batch_size = 8

    def __init__(self, queries: Sequence[ClauseQuery], attribute_count: int) -> None:
        self.multiplicities = np.ones(attribute_count, np.intp)
        self._idle_queries = SimpleQueue[ClauseQuery]()
        for query in queries:
            self._idle_queries.put(query)

    def expand_nodes(self, nodes: Nodes) -> None:
        query = self._idle_queries.get()
        try:
            for row in range(len(nodes.selected)):
                _expand_node(query, nodes, row)
        finally:
            self._idle_queries.put(query)


def _expand_node(query: ClauseQuery, nodes: Nodes, row: int) -> None:
    selected, candidates = _to_subset(nodes.selected[row]), _to_subset(nodes.candidates[row])
    unhit, is_complete = query(selected, _BRANCHING_CLAUSES)
    completions = _find_completions(query, selected, candidates, unhit, is_complete)
    nodes.candidates[row] &= ~bits.to_row(completions, unhit)[0]
    restricted = unhit & nodes.candidates[row]
    nodes.branches[row] = restricted[bits.count_members(restricted).argmin()]
    nodes.priorities[row] = len(unhit) if is_complete else _BRANCHING_CLAUSES + 1
    # A completion makes a reduct unless it also completes a subset of the selected attributes.
    for attribute in bits.list_members(selected):
        if not completions:
            return
        subset = selected ^ 1 << attribute
        completions &= ~_find_completions(query, subset, completions, *query(subset, _REFUTING_CLAUSES))
    nodes.completions[row] = bits.to_row(completions, unhit)[0]


def _find_completions(
    query: ClauseQuery, subset: int, candidates: int, unhit: Bits, is_complete: bool
) -> int:
    """The `candidates` that each make `subset` preserve. The last two parameters are its query's result."""
    candidates &= _to_subset(np.bitwise_and.reduce(unhit))
    untested = 0 if is_complete else candidates
    while untested:
        bit = untested & -untested
        candidates &= _to_subset(np.bitwise_and.reduce(query(subset | bit, _REFUTING_CLAUSES)[0]))
        untested &= candidates & ~bit
    return candidates


def _to_subset(words: Bits) -> int:
    return int.from_bytes(words.tobytes(), "little")
