"""The core and the useful attributes, from one minimal clause for each attribute that lies in any."""

import numpy as np

from satred.bitsets import absorption, bits
from satred.bitsets.bits import Bits
from satred.cnf.problem import LazyClauses
from satred.engines.common import thresholds
from satred.runtime.execution import ExecutionContext


def find_covering_clauses(
    lazy_clauses: LazyClauses, attribute_count: int, execution: ExecutionContext
) -> Bits | None:
    """Minimal clauses with the same union as all of them, and with all the unit clauses.

    None if building all the minimal clauses, which proceeds alongside, ends first.
    """
    full_mask, minimal, union = (
        bits.make_full_mask(attribute_count),
        bits.make_empty_matrix(attribute_count),
        0,
    )
    for attribute in range(attribute_count):
        bit = 1 << attribute
        if union & bit:
            continue
        if len(unit_clauses := lazy_clauses.list_unhit_clauses(full_mask ^ bit, 0)):
            minimal = np.concatenate([unit_clauses[:1], minimal])
            continue
        for batch in lazy_clauses.iterate_clauses_with(attribute, minimal):
            clauses = bits.sort_by_size(batch[absorption.flag_unsubsumed_clauses(batch, minimal, execution)])
            while len(clauses) and not union & bit:
                clause = _find_minimal_subclause(lazy_clauses, bits.to_subsets(clauses[:1])[0], full_mask)
                row, union = bits.to_row(clause, clauses), union | clause
                minimal = bits.sort_by_size(np.concatenate([minimal, row]))
                clauses = clauses[(row & ~clauses).any(axis=1)]
            if union & bit:
                break
            if lazy_clauses.resume_building(0, thresholds.BUILD_STEPS_PER_QUERY_STEP):
                return None
    return minimal


def _find_minimal_subclause(lazy_clauses: LazyClauses, clause: int, full_mask: int) -> int:
    subclauses = lazy_clauses.list_unhit_clauses(full_mask ^ clause, thresholds.MIN_LEAF_CLAUSES)
    clause = _get_shortest_clause(subclauses)
    if len(subclauses) > thresholds.MIN_LEAF_CLAUSES:
        for attribute in bits.list_members(clause):
            remainder = clause & ~(1 << attribute)
            if remainder != clause and len(
                found := lazy_clauses.list_unhit_clauses(full_mask ^ remainder, 0)
            ):
                clause = _get_shortest_clause(found)
    return clause


def _get_shortest_clause(clauses: Bits) -> int:
    return bits.to_subsets(clauses[bits.count_members(clauses).argmin()][None])[0]
