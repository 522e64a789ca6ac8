"""Queries that usually need no enumeration: the core, and whether a set is a reduct."""

from collections.abc import Iterable, Iterator

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.bitsets.incidence import IncidenceLists
from satred.cnf.problem import Clause, Problem
from satred.engines.common import thresholds
from satred.engines.common.known_clauses import KnownClauses
from satred.engines.lazy.dualization import Dualization
from satred.engines.lazy.useful import find_covering_clauses
from satred.runtime.execution import ExecutionContext
lazy from satred.engines.sat.blocking import iterate_reducts_lazily
lazy from satred.engines.search import measure_greedy, measure_relevance


def find_core_and_useful(problem: Problem, execution: ExecutionContext) -> tuple[int, int]:
    """The attributes in every reduct, and those in at least one. `problem` must have a reduct."""
    if form := problem.get_measure_form():
        return measure_relevance.find_core_and_useful(form, execution)
    if (lists := problem.build_clause_lists(execution)) is not None:
        core = lists.select_rows(lists.sizes == 1).members
        return bits.make_subset(core), bits.flags_to_subset(lists.count_degrees() > 0)
    lazy_clauses = problem.open_lazy_clauses(thresholds.MAX_LISTING_ABSORPTION_STEPS, execution)
    clauses = (
        find_covering_clauses(lazy_clauses, problem.attribute_count, execution) if lazy_clauses else None
    )
    if clauses is None:
        clauses = problem.build_all_clauses(execution)
    if clauses is not None:
        # An attribute is in some reduct exactly if it is in a minimal clause.
        return _find_unit_attributes(clauses), bits.compute_union(clauses)
    full_mask = bits.make_full_mask(problem.attribute_count)
    intersection, union = full_mask, 0
    proved_core = _find_unit_attributes(problem.sample_clauses(execution).clauses)
    reducts = (
        Dualization(problem, execution).iterate_reducts(None)
        if problem.monotone
        else iterate_reducts_lazily(problem, None, execution)
    )
    for reduct in reducts:
        if problem.monotone and not union:
            intersection = proved_core = _find_indispensable(problem, reduct, execution)
        intersection, union = intersection & reduct, union | reduct
        if intersection == proved_core and union == full_mask:
            break
    return intersection, union


def find_core(problem: Problem, execution: ExecutionContext) -> int:
    """The attributes in every reduct. `problem` must have a reduct."""
    if not problem.monotone or problem.has_lazy_clauses or problem.build_clause_lists(execution) is not None:
        return find_core_and_useful(problem, execution)[0]
    if form := problem.get_measure_form():
        return measure_greedy.find_core(form, form.available, execution)
    if (sample := problem.sample_clauses(execution)).complete:
        return _find_unit_attributes(sample.clauses)
    return _find_indispensable(problem, bits.make_full_mask(problem.attribute_count), execution)


def _find_indispensable(problem: Problem, candidates: int, execution: ExecutionContext) -> int:
    full_mask = bits.make_full_mask(problem.attribute_count)
    return bits.make_subset(
        attribute
        for attribute in bits.list_members(candidates)
        if not problem.is_preserving(full_mask ^ 1 << attribute, execution)
    )


def _find_unit_attributes(clauses: Bits) -> int:
    return bits.compute_union(clauses[bits.count_members(clauses) == 1])


def shrink_to_reduct(
    problem: Problem, subset: int, execution: ExecutionContext
) -> tuple[int, Iterable[tuple[int, Clause]]]:
    """A reduct within the preserving `subset`, and a critical clause for each of its attributes."""
    if (lists := problem.build_clause_lists(execution)) is not None:
        return _shrink_on_lists(lists, subset, execution)
    if not problem.monotone and (form := problem.get_measure_form()):
        subset = measure_relevance.find_reduct(form._replace(available=form.available & subset), execution)
    elif not problem.monotone:
        subset = next(iterate_reducts_lazily(problem, None, execution, within=subset))
    critical_clauses = {}
    for attribute in reversed(bits.list_members(subset)):
        execution.check()
        if (witness := problem.find_witness(subset ^ 1 << attribute, execution)) is not None:
            critical_clauses[attribute] = witness
        else:
            subset ^= 1 << attribute
    return subset, sorted(critical_clauses.items())


def _shrink_on_lists(
    clauses: IncidenceLists, subset: int, execution: ExecutionContext
) -> tuple[int, Iterable[tuple[int, Clause]]]:
    """`shrink_to_reduct` in linear time. Each clause becomes a bit mask, which is wide, only when read."""
    subset ^= KnownClauses(clauses, clauses.column_count).find_removable(subset, range(clauses.column_count))
    hits = clauses.keep_columns(bits.subset_to_flags(subset, clauses.column_count))
    critical_rows = np.flatnonzero(hits.sizes == 1)
    attributes, first_indices = np.unique(hits.members[hits.starts[critical_rows]], return_index=True)

    def iterate_critical_clauses() -> Iterator[tuple[int, Clause]]:
        for attribute, row in zip(attributes.tolist(), critical_rows[first_indices].tolist(), strict=True):
            execution.check()
            yield attribute, Clause(bits.make_subset(clauses.get_row(row)))

    return subset, iterate_critical_clauses()
