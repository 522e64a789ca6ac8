"""The search tree of explicit clauses, which need not be minimal. It prunes as MMCS does."""

import numpy as np

from satred.bitsets.bits import Bits
from satred.bitsets.lanes import clear_lowest_bit, find_lowest_bit, popcount
from satred.bitsets.transpose import transpose_matrix
from satred.engines.estimation.nodes import Nodes
from satred.runtime.jit import compile_inline, compile_nonallocating

_WORDS_PER_BATCH = 20_000_000


class ClauseTree:
    def __init__(self, clauses: Bits, multiplicities: list[int]) -> None:
        self.multiplicities = np.array(multiplicities, np.intp)
        self.batch_size = 1 + _WORDS_PER_BATCH // (clauses.size + 200)
        self._clauses = clauses
        self._occurrences = np.ascontiguousarray(transpose_matrix(clauses, len(multiplicities)))

    def expand_nodes(self, nodes: Nodes) -> None:
        clause_masks = np.empty((2, self._occurrences.shape[1]), np.uint64)
        _expand_nodes(self._clauses, self._occurrences, nodes, *clause_masks)


@compile_nonallocating
def _expand_nodes(clauses: Bits, occurrences: Bits, nodes: Nodes, hit: Bits, hit_twice: Bits) -> None:
    """`occurrences` (variable_count, block_count) is the transpose of `clauses` (clause_count, word_count).

    `hit` and `hit_twice` (block_count,) are buffers with a bit per clause.
    """
    selected, candidates, branches, completions, priorities = nodes
    word_count = clauses.shape[1]
    for row in range(len(selected)):
        for block in range(len(hit)):
            hit[block] = hit_twice[block] = 0
        for is_pruning_pass in (False, True):
            for word in range(word_count):
                remaining_bits = selected[row, word]
                while remaining_bits:
                    variable = 64 * word + find_lowest_bit(remaining_bits)
                    remaining_bits = clear_lowest_bit(remaining_bits)
                    if is_pruning_pass:
                        _prune_candidates(clauses, occurrences[variable], hit_twice, nodes, row)
                        continue
                    for block in range(len(hit)):
                        hit_twice[block] |= hit[block] & occurrences[variable, block]
                        hit[block] |= occurrences[variable, block]

        # Until the end of the loop, `branches` is the union of the unhit clauses.
        for word in range(word_count):
            completions[row, word], branches[row, word] = candidates[row, word], 0
        min_count, branch_clause, unhit_count = 64 * word_count + 1, 0, 0
        for block in range(len(hit)):
            remaining_bits = ~hit[block]
            while remaining_bits and min_count:
                clause = 64 * block + find_lowest_bit(remaining_bits)
                remaining_bits = clear_lowest_bit(remaining_bits)
                if clause >= len(clauses):
                    break
                count = 0
                for word in range(word_count):
                    members = clauses[np.uintp(clause), word]
                    count += popcount(members & candidates[row, word])
                    completions[row, word] &= members
                    branches[row, word] |= members
                unhit_count += 1
                if count < min_count:
                    min_count, branch_clause = count, clause
        priorities[row] = unhit_count
        for word in range(word_count):
            candidates[row, word] &= branches[row, word] & ~completions[row, word]
            branches[row, word] = candidates[row, word] & clauses[branch_clause, word]


@compile_inline
def _prune_candidates(clauses: Bits, occurrences: Bits, hit_twice: Bits, nodes: Nodes, row: int) -> None:
    """Remove the candidates that lie in all critical clauses of the variable with these `occurrences`."""
    # `branches` is not set yet, and serves as a buffer.
    candidates, intersection = nodes.candidates, nodes.branches
    for word in range(clauses.shape[1]):
        intersection[row, word] = candidates[row, word]
    for block in range(len(hit_twice)):
        remaining_bits = occurrences[block] & ~hit_twice[block]
        while remaining_bits:
            clause, union = np.uintp(64 * block + find_lowest_bit(remaining_bits)), np.uint64(0)
            remaining_bits = clear_lowest_bit(remaining_bits)
            for word in range(clauses.shape[1]):
                intersection[row, word] &= clauses[clause, word]
                union |= intersection[row, word]
            if not union:
                return
    for word in range(clauses.shape[1]):
        candidates[row, word] &= ~intersection[row, word]
