"""Criteria on complete, incomplete and set-valued tables, under the tolerance relation.

An attribute separates two objects if both values are known and differ, or are disjoint sets or intervals.
An `attributes` argument replaces these separators by those of another reflexive relation.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np

from satred.bitsets.bits import Indices
from satred.criteria.compiled import CompiledCriterion
from satred.data.discretization.numeric import compute_radius_bounds
from satred.data.intervals import compute_clique_ranges
from satred.data.limits import Limit
from satred.data.notes import Note
from satred.data.table import MISSING, Column, System
from satred.discernibility.granules import LabelCounts, count_labels
from satred.discernibility.pairs import PairProblem
from satred.discernibility.partition import compute_class_indices
from satred.discernibility.separators import Separator, separate_disjoint, separate_distant, separate_unequal
from satred.runtime.execution import ExecutionContext
lazy from satred.criteria.dependency import create_dependency_measure
lazy from satred.measures.measure import Measure

_INTERVAL_CLIQUES = Limit(50_000_000, "memberships of distinct intervals in maximal intersecting groups")


def build_separators(system: System) -> list[Separator]:
    return [build_separator(column, system.missing == "value") for column in system.attributes]


def build_separator(column: Column, missing_is_value: bool) -> Separator:
    codes, missing_code = column.codes, np.int32(len(column.values))
    if missing_is_value:
        codes = np.where(codes == MISSING, missing_code, codes)
    if column.radius:
        low, high = compute_radius_bounds(column)
        return separate_distant(codes, np.append(low, missing_code), np.append(high, missing_code))
    if column.kind == "interval":
        ranges = compute_clique_ranges(column.intervals)
        _INTERVAL_CLIQUES.check(sum(map(len, ranges)), column.location)
        missing_clique = max((cliques.stop for cliques in ranges), default=0)
        if all(len(cliques) == 1 for cliques in ranges):
            return separate_unequal(np.array([*map(min, ranges), missing_clique, MISSING])[codes])
        return separate_disjoint([*ranges, [missing_clique]], codes)
    if column.kind != "set":
        return separate_unequal(codes)
    # Element 0 is reserved for the missing value.
    index_by_element: dict[str, int] = {}
    sets = [
        [index_by_element.setdefault(element, len(index_by_element) + 1) for element in value]
        for value in column.values
        if isinstance(value, frozenset)
    ]
    return separate_disjoint([*sets, [0]], codes)


def compute_decision_classes(system: System) -> Indices:
    """Each object's class index. Objects of one class agree in every decision column."""
    return compute_class_indices((column.codes for column in system.decisions), system.object_count)


def compute_label_sets(granules: LabelCounts) -> tuple[list[tuple[int, ...]], Indices]:
    """The distinct sets of labels that occur in granules, and the index of each object's set."""
    index_by_set: dict[tuple[int, ...], int] = {}
    labels = granules.entry_labels.tolist()
    index_by_granule = [
        index_by_set.setdefault(tuple(labels[start:stop]), len(index_by_set))
        for start, stop in pairwise(granules.starts.tolist())
    ]
    return list(index_by_set), np.array(index_by_granule, np.intp)[granules.granule_indices]


def build_exclusion_selector(
    label_sets: Sequence[Sequence[int]], set_indices: Indices, labels: Indices
) -> Separator:
    """Selects the pairs (x, y) where `labels[y]` is not in `label_sets[set_indices[x]]`."""
    singletons = [(label,) for label in range(labels.max(initial=-1) + 1)]
    return separate_disjoint([*label_sets, *singletons], set_indices, len(label_sets) + labels)


def count_granule_decisions(
    system: System, execution: ExecutionContext, attributes: list[Separator] | None = None
) -> tuple[list[Separator], Indices, LabelCounts]:
    """The attributes' separators, each object's decision class, and the class counts of each granule."""
    attributes, decisions = attributes or build_separators(system), compute_decision_classes(system)
    return attributes, decisions, count_labels(attributes, decisions, execution)


def compile_indiscernibility(
    system: System, execution: ExecutionContext, attributes: list[Separator] | None = None
) -> CompiledCriterion:
    return CompiledCriterion(PairProblem(attributes or build_separators(system), None, system.object_count))


def compile_decision_relative(
    system: System, execution: ExecutionContext, attributes: list[Separator] | None = None
) -> CompiledCriterion:
    attributes, decisions, granules = count_granule_decisions(system, execution, attributes)
    problem = PairProblem(attributes, [separate_unequal(decisions)], system.object_count)
    return CompiledCriterion(problem, bool(granules.is_pure.all()))


def compile_positive_region(
    system: System, execution: ExecutionContext, attributes: list[Separator] | None = None
) -> CompiledCriterion:
    attributes, decisions, granules = count_granule_decisions(system, execution, attributes)
    is_pure = granules.is_pure
    consistent = bool(is_pure.all())
    selector = defining_selector = (
        separate_unequal(decisions)
        if consistent
        else separate_unequal(np.where(is_pure, decisions, MISSING), decisions)
    )
    if all(attribute.equivalence for attribute in attributes):
        # Indiscernible objects have the same clauses, so the boundary region acts as one more class.
        selector = separate_unequal(np.where(is_pure, decisions + 1, 0))
    problem = PairProblem(attributes, [selector], system.object_count, [defining_selector])
    notes = () if consistent or is_pure.any() else (create_empty_region_note(),)

    def create_measure(execution: ExecutionContext) -> Measure:
        return create_dependency_measure(
            attributes, decisions, np.flatnonzero(is_pure), Fraction(), execution
        )

    return CompiledCriterion(problem, consistent, notes, create_measure if system.object_count else None)


def create_empty_region_note(advice: str = "try --criterion majority or entropy") -> Note:
    text = "the positive region is empty with all attributes, so the empty set is the only reduct"
    return Note("degenerate", f"{text}; {advice}")


def compile_generalized_decision(
    system: System, execution: ExecutionContext, attributes: list[Separator] | None = None
) -> CompiledCriterion:
    attributes, decisions, granules = count_granule_decisions(system, execution, attributes)
    consistent = bool(granules.is_pure.all())
    if consistent:
        selector = defining_selector = separate_unequal(decisions)
    else:
        decision_sets, set_indices = compute_label_sets(granules)
        selector = defining_selector = build_exclusion_selector(decision_sets, set_indices, decisions)
        if all(attribute.equivalence for attribute in attributes):
            # Of two equivalence classes with different decision sets, one has a decision the other lacks.
            selector = separate_unequal(set_indices)
    problem = PairProblem(attributes, [selector], system.object_count, [defining_selector])
    return CompiledCriterion(problem, consistent)
