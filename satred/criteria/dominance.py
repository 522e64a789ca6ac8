"""Criteria on ordered tables, under the dominance relation.

An attribute separates x from y if both values are known and that of x is strictly better, so the
granule of x is the upward cone of the objects that are at least as good. With `missing="value"`, a
missing cell is one more value, equal to itself and incomparable with every other.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Indices
from satred.cnf.problem import Problem
from satred.criteria import local, tolerance
from satred.criteria.compiled import CompiledCriterion
from satred.data.discretization.numeric import compute_radius_bounds
from satred.data.table import MISSING, Column, System
from satred.discernibility import cones
from satred.discernibility.granules import count_labels
from satred.discernibility.pairs import PairProblem
from satred.discernibility.partition import compute_class_indices, find_representatives
from satred.discernibility.separators import Codes, Separator, separate_greater
from satred.errors import InputError
from satred.formatting.messages import format_list
from satred.runtime.execution import ExecutionContext


def build_separators(system: System, *, downward: bool = False) -> list[Separator]:
    """Separators whose granules are the upward cones, or with `downward` the downward cones."""
    separators = [_build_separator(column, system.missing == "value") for column in system.attributes]
    return [separator.transpose() for separator in separators] if downward else separators


def _build_separator(column: Column, missing_is_value: bool) -> Separator:
    if column.preference == "none":
        return tolerance.build_separator(column, missing_is_value)
    # The missing value takes code 0, below the interval of every known value, and matches only itself.
    shift = int(missing_is_value and column.missing_count > 0)
    separator = separate_greater(compute_ranks(column) + shift)
    low, high = separator.low.copy(), separator.high.copy()
    high[:shift] = 0
    if column.radius and column.values:
        radius_low, radius_high = compute_radius_bounds(column)
        min_ranks = len(radius_high) - 1 - radius_high[::-1] if column.preference == "cost" else radius_low
        low[shift:] = min_ranks[: len(low) - shift] + shift
    return replace(separator, low=low, high=high)


def compute_ranks(column: Column) -> Codes:
    """The codes of an ordered column, greater for better values."""
    if not column.has_order:
        remedies = ", or ".join(_list_order_remedies(column))
        raise InputError(f"{column.location} has no order, which dominance needs; {remedies}")
    if column.preference != "cost":
        return column.codes
    return np.where(column.codes == MISSING, column.codes, len(column.values) - 1 - column.codes)


def _list_order_remedies(column: Column) -> Iterator[str]:
    if column.non_numeric_texts:
        texts = format_list(column.non_numeric_texts)
        yield f"it has {texts} among numbers: correct that, or add it to `missing_marks`"
    if column.declared:
        yield f"accept the declared order, {format_list(column.values)}, with `order='declared'`"
    if column.kind != "set":
        yield "list its values with `order='COL=worst,...,best'`"
    yield "compare it by equality with `nominal=COL`"


def compute_decision_ranks(system: System) -> Codes:
    """Shape (objects, components). The decision of y is at least that of x exactly if its row is.

    Rows are compared componentwise. A decision column that is compared by equality gives two
    components, in opposite directions.
    """
    components = []
    for column in system.decisions:
        if column.preference == "none":
            components += [column.codes, len(column.values) - 1 - column.codes]
        else:
            components.append(compute_ranks(column))
    return np.column_stack(components)


def _find_upward_minima(system: System, ranks: Codes, execution: ExecutionContext) -> Codes:
    """For each object, the componentwise minimum of `ranks` over its upward cone."""
    separators = build_separators(system)
    return np.column_stack([cones.find_minimum_ranks(separators, column, execution) for column in ranks.T])


def _find_downward_maxima(system: System, ranks: Codes, execution: ExecutionContext) -> Codes:
    """For each object, the componentwise maximum of `ranks` over its downward cone."""
    separators = build_separators(system, downward=True)
    return -np.column_stack([cones.find_minimum_ranks(separators, -column, execution) for column in ranks.T])


def _build_rank_selectors(x_ranks: Codes, y_ranks: Codes) -> list[Separator]:
    """Selects the pairs (x, y) where `x_ranks[x]` exceeds `y_ranks[y]` in some component."""
    return [
        separate_greater(x_column.copy(), y_column.copy())
        for x_column, y_column in zip(x_ranks.T, y_ranks.T, strict=True)
    ]


def _find_distinct_rows(ranks: Codes) -> tuple[Codes, Indices]:
    """The distinct rows of `ranks`, and each row's index among them."""
    indices = compute_class_indices(ranks.T, len(ranks))
    return ranks[find_representatives(indices)], indices


def _flag_dominated(decisions: Codes, bound: Codes, execution: ExecutionContext) -> NDArray[np.bool_]:
    """Which rows of `decisions` are at most `bound` in every component."""
    execution.check()
    return np.asarray((decisions <= bound).all(axis=1))


def _compile_selectors(
    system: System, selectors: list[Separator], is_consistent: NDArray[np.bool_]
) -> CompiledCriterion:
    problem = PairProblem(build_separators(system), selectors, system.object_count)
    return CompiledCriterion(problem, bool(is_consistent.all()))


def compile_dominance(system: System, execution: ExecutionContext) -> CompiledCriterion:
    return CompiledCriterion(PairProblem(build_separators(system), None, system.object_count))


def compile_lower(system: System, execution: ExecutionContext) -> CompiledCriterion:
    ranks = compute_decision_ranks(system)
    required_ranks = minima = _find_upward_minima(system, ranks, execution)
    if ranks.shape[1] > 1:
        # A componentwise minimum need not occur as a decision, and only decisions define upward classes.
        decisions, _ = _find_distinct_rows(ranks)
        bounds, bound_indices = _find_distinct_rows(minima)
        for bound in bounds:
            bound[:] = decisions[_flag_dominated(decisions, bound, execution)].max(axis=0, initial=MISSING)
        required_ranks = bounds[bound_indices]
    return _compile_selectors(system, _build_rank_selectors(required_ranks, ranks), minima == ranks)


def compile_upper(system: System, execution: ExecutionContext) -> CompiledCriterion:
    ranks = compute_decision_ranks(system)
    maxima = _find_downward_maxima(system, ranks, execution)
    if ranks.shape[1] == 1:
        return _compile_selectors(system, _build_rank_selectors(ranks, maxima), maxima == ranks)
    # The upward class of the decision of x is the smallest that contains x, so a cone is disjoint from
    # some class that contains x exactly if it is disjoint from that class.
    decisions, labels = _find_distinct_rows(ranks)
    classes_by_label = np.empty((len(decisions), bits.count_words(len(decisions))), np.uint64)
    for label, decision in enumerate(decisions):
        classes_by_label[label] = bits.from_flags(_flag_dominated(decisions, decision, execution)[None])
    downward_cones = count_labels(build_separators(system, downward=True), labels, execution)
    index_by_class_set: dict[int, int] = {}
    index_by_cone = []
    for start, stop in pairwise(downward_cones.starts.tolist()):
        execution.check()
        intersected_classes = bits.compute_union(classes_by_label[downward_cones.entry_labels[start:stop]])
        index_by_cone.append(index_by_class_set.setdefault(intersected_classes, len(index_by_class_set)))
    class_sets = bits.to_lists(bits.from_subsets(index_by_class_set, len(decisions)))
    set_indices = np.array(index_by_cone, np.intp)[downward_cones.granule_indices]
    selector = tolerance.build_exclusion_selector(class_sets, set_indices, labels).transpose()
    return _compile_selectors(system, [selector], maxima == ranks)


def compile_quality(system: System, execution: ExecutionContext) -> CompiledCriterion:
    ranks = compute_decision_ranks(system)
    minima = _find_upward_minima(system, ranks, execution)
    maxima = _find_downward_maxima(system, ranks, execution)
    is_consistent = (minima == maxima).all(axis=1, keepdims=True)
    consistent_ranks = np.where(is_consistent, ranks, MISSING)
    selectors = _build_rank_selectors(consistent_ranks, ranks)
    if not is_consistent.all():
        selectors += _build_rank_selectors(ranks, consistent_ranks)
    return _compile_selectors(system, selectors, is_consistent)


def iterate_quality_pairs(
    system: System, problem: Problem, objects: Indices, execution: ExecutionContext
) -> Iterator[local.LocalPairs]:
    """The local pairs under dominance-quality: both cones of a consistent object, none for the others."""
    assert isinstance(problem, PairProblem)
    selectors = [*map(separate_greater, compute_decision_ranks(system).T.copy())]
    transposed_selectors = [selector.transpose() for selector in selectors]
    outgoing_pairs, incoming_pairs = (
        local.iterate_selected_pairs(problem.attributes, selectors, objects, execution, incoming=incoming)
        for incoming in (False, True)
    )
    for x, outgoing, incoming in zip(objects.tolist(), outgoing_pairs, incoming_pairs, strict=True):
        selected_count = sum(
            np.count_nonzero(np.any([selector.flag_separated(x) for selector in direction], axis=0))
            for direction in (selectors, transposed_selectors)
        )
        clauses = np.concatenate([outgoing.clauses, incoming.clauses])
        pairs = np.concatenate([outgoing.pairs, incoming.pairs])
        # A selected pair that no attribute separates makes x inconsistent under every attribute set.
        is_consistent = selected_count == len(pairs)
        yield local.LocalPairs(clauses, pairs) if is_consistent else local.LocalPairs(clauses[:0], pairs[:0])
