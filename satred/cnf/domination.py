"""Removing dominated attributes, which preserves the minimum cost but not every reduct.

An attribute is dominated by one that costs no more and lies in all of its clauses.
"""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from satred.bitsets import absorption, bits
from satred.bitsets.bits import Bits
from satred.bitsets.lanes import clear_lowest_bit, find_lowest_bit, make_bit, popcount
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_nonallocating

# The matrix of intersections has a bit for each pair of attributes.
_MAX_ATTRIBUTES = 30_000


def remove_dominated_attributes(clauses: Bits, costs: Sequence[int], execution: ExecutionContext) -> Bits:
    """Minimal clauses over fewer attributes, whose reducts are reducts of `clauses`, including a cheapest."""
    while len(costs) <= _MAX_ATTRIBUTES and (dominated := _find_dominated_attributes(clauses, costs)):
        literal_count = int(bits.count_members(clauses).sum())
        # Shorter clauses absorb others, after which more attributes are dominated.
        clauses = absorption.remove_subsumed_clauses(clauses & ~bits.to_row(dominated, clauses), execution)
        if bits.count_members(clauses).sum() > 0.99 * literal_count:
            break
    return clauses


def _find_dominated_attributes(clauses: Bits, costs: Sequence[int]) -> int:
    intersections = np.full((len(costs), clauses.shape[1]), ~np.uint64(0))
    candidates = np.bitwise_or.reduce(clauses, axis=0, keepdims=True)
    _intersect_clauses(clauses, candidates[0], intersections)
    candidate_mask, retained = bits.compute_union(candidates), bits.make_full_mask(len(costs))
    dominated = 0
    # By descending cost, so that `retained` contains only the attributes that cost no more.
    for _, equal_cost_group in groupby(
        sorted(range(len(costs)), key=costs.__getitem__)[::-1], costs.__getitem__
    ):
        attributes = list(equal_cost_group)
        for attribute in attributes:
            singleton = 1 << attribute
            if not candidate_mask & singleton:
                continue
            if bits.compute_union(intersections[attribute : attribute + 1]) & retained != singleton:
                retained, dominated = retained ^ singleton, dominated | singleton
        retained &= ~bits.make_subset(attributes)
    return dominated


@compile_nonallocating
def _intersect_clauses(clauses: Bits, candidates: Bits, intersections: Bits) -> None:
    """Intersect row a of `intersections` (attribute_count, word_count) with the `clauses` that contain a.

    Attribute a is removed from the subset `candidates` (word_count,) once its row contains only a.
    """
    for clause in range(len(clauses)):
        for word in range(clauses.shape[1]):
            remaining = clauses[clause, word] & candidates[word]
            while remaining:
                attribute, size = 64 * word + find_lowest_bit(remaining), 0
                for other_word in range(clauses.shape[1]):
                    intersections[attribute, other_word] &= clauses[clause, other_word]
                    size += popcount(intersections[attribute, other_word])
                if size == 1:
                    candidates[word] ^= make_bit(attribute)
                remaining = clear_lowest_bit(remaining)
