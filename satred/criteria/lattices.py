"""Criteria that preserve a concept lattice or a part of it, compiled without building the lattice.

The object-induced (OE) three-way lattice is the concept lattice of the context stacked horizontally
with its complement, and the attribute-induced (AE) lattice that of the two stacked vertically.
"""

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.cnf.problem import ClauseProblem
from satred.criteria.compiled import CompiledCriterion
from satred.criteria.contexts import Flags, build_column_separators, build_incidence
from satred.data.table import MISSING, System
from satred.discernibility.pairs import PairProblem
from satred.discernibility.partition import compute_class_indices, find_representatives
from satred.discernibility.separators import separate_unequal
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_nonallocating
from satred.runtime.progress import ProgressReport

_WORDS_PER_CALL = 50_000_000


def compile_lattice(system: System, execution: ExecutionContext) -> CompiledCriterion:
    return _compile_irreducible_columns([build_incidence(system)], execution)


def compile_oe_lattice(system: System, execution: ExecutionContext) -> CompiledCriterion:
    incidence = build_incidence(system)
    return _compile_irreducible_columns([incidence, ~incidence], execution)


def compile_ae_lattice(system: System, execution: ExecutionContext) -> CompiledCriterion:
    # In the AE context no column strictly contains another, so every column is irreducible.
    incidence = build_incidence(system)
    return _compile_irreducible_columns([np.vstack([incidence, ~incidence])], execution)


def compile_oe_granular(system: System, execution: ExecutionContext) -> CompiledCriterion:
    attributes = [separate_unequal(column.astype(np.int32)) for column in build_incidence(system).T]
    return CompiledCriterion(PairProblem(attributes, None, system.object_count))


def compile_oe_join(system: System, execution: ExecutionContext) -> CompiledCriterion:
    incidence = build_incidence(system)
    if incidence.size and (incidence == incidence[0]).all():
        # The only object extent is join-irreducible only if the empty extent exists, which needs at
        # least one attribute.
        full_clause = bits.from_flags(np.ones_like(incidence[:1]))
        return CompiledCriterion(ClauseProblem(full_clause, incidence.shape[1]))
    return compile_oe_granular(system, execution)


def compile_ae_join(system: System, execution: ExecutionContext) -> CompiledCriterion:
    incidence, attribute_count = build_incidence(system), len(system.attributes)
    rows, _ = _find_distinct_rows(np.vstack([incidence, ~incidence]))
    # A row's extent stays join-irreducible through an attribute that it lacks and all its supersets have.
    irreducibility_clauses = _compute_superset_meets(rows, attribute_count, execution) & ~rows
    is_irreducible, row_indices = irreducibility_clauses.any(axis=1), np.arange(len(rows))
    attributes = build_column_separators(bits.to_flags(rows, attribute_count))
    selector = separate_unequal(np.where(is_irreducible, row_indices, MISSING), row_indices)
    extent_clauses = PairProblem(attributes, [selector], len(rows)).build_all_clauses(execution)
    clauses = np.concatenate([extent_clauses, irreducibility_clauses[is_irreducible]])
    return CompiledCriterion(ClauseProblem(clauses, attribute_count))


def _compile_irreducible_columns(blocks: list[Flags], execution: ExecutionContext) -> CompiledCriterion:
    """One clause per distinct irreducible column: the attributes that have it in any of `blocks`.

    Each block has the shape (objects, attributes).
    """
    object_count, attribute_count = blocks[0].shape
    columns, column_indices = _find_distinct_rows(np.hstack(blocks).T)
    is_irreducible = (_compute_superset_meets(columns, object_count, execution) != columns).any(axis=1)
    order = np.argsort(column_indices, kind="stable")
    starts = np.searchsorted(column_indices[order], np.arange(len(columns) + 1))
    attribute_indices = np.tile(np.arange(attribute_count), len(blocks))[order]
    clauses = bits.from_sparse(starts, attribute_indices, attribute_count)
    return CompiledCriterion(ClauseProblem(clauses[is_irreducible], attribute_count))


def _find_distinct_rows(flags: Flags) -> tuple[Bits, Indices]:
    """The distinct rows of `flags` as bit sets in ascending size, and each row's index among them."""
    sets = bits.from_flags(flags)
    indices = compute_class_indices([bits.count_members(sets), *sets.view(np.uint16).T], len(sets))
    return sets[find_representatives(indices)], indices


def _compute_superset_meets(sets: Bits, element_count: int, execution: ExecutionContext) -> Bits:
    """For each of `sets`, which are distinct and in ascending size, the meet of its strict supersets."""
    sizes = bits.count_members(sets)
    larger_starts = np.searchsorted(sizes, sizes, side="right")
    full_set = bits.from_subsets([bits.make_full_mask(element_count)], element_count)
    meets = np.repeat(full_set, len(sets), axis=0)
    batch_size = 1 + _WORDS_PER_CALL // (1 + sets.size)
    for start in range(0, len(sets), batch_size):
        execution.check(ProgressReport("finding irreducible elements", start / len(sets)))
        _intersect_supersets(sets, larger_starts, start, min(start + batch_size, len(sets)), meets)
    return meets


@compile_nonallocating
def _intersect_supersets(sets: Bits, larger_starts: Indices, start: int, stop: int, meets: Bits) -> None:
    """For each row from `start` to `stop`, intersect `meets[row]` with the supersets of `sets[row]`.

    `sets` and `meets` have the shape (sets, words). `larger_starts`, of shape (sets,), holds the index
    of the first set with more members.
    """
    word_count = sets.shape[1]
    for row in range(start, stop):
        for candidate in range(larger_starts[row], len(sets)):
            word = 0
            while word < word_count and not sets[row, word] & ~sets[candidate, word]:
                word += 1
            if word == word_count:
                is_reducible = True
                for word in range(word_count):
                    meets[row, word] &= sets[candidate, word]
                    is_reducible &= meets[row, word] == sets[row, word]
                if is_reducible:
                    break
