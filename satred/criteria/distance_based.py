"""The positive region to a degree, with crisp granules, neighbourhoods or fuzzy similarity."""

from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import numpy as np

from satred.criteria import tolerance
from satred.criteria.compiled import CompiledCriterion
from satred.criteria.criterion import Criterion
from satred.criteria.measure_based import bind_parameters
from satred.criteria.parameters import CriterionParameters
from satred.data.table import MISSING, System
from satred.discernibility.pairs import PairProblem
from satred.discernibility.separators import Separator, separate_distant, separate_unequal
from satred.errors import InputError
from satred.measures.measure import MeasureProblem
from satred.runtime.execution import ExecutionContext
lazy from satred.criteria.dependency import create_dependency_measure
lazy from satred.measures.differences import ScaledColumn
lazy from satred.measures.distance_losses import (
    FuzzyDependencyMeasure,
    FuzzyPreservationMeasure,
    NeighbourhoodMeasure,
)
lazy from satred.measures.distance_space import Aggregation, DistanceSpace

_AGGREGATIONS: dict[str | None, Aggregation] = {
    "euclidean": "squares",
    "manhattan": "sum",
    "lukasiewicz": "sum",
    "minimum": "maximum",
    "product": "product",
}


def configure_positive_region(criterion: Criterion, parameters: CriterionParameters) -> Criterion:
    if parameters.delta is not None:
        parameters = parameters.fill_defaults(metric="euclidean", normalize="range", epsilon=Decimal(0))
        criterion = replace(
            criterion, preserves="the number of objects whose neighbourhood holds one decision only"
        )
    elif parameters.metric or parameters.normalize:
        name = "metric" if parameters.metric else "normalize"
        raise InputError(f"`{name}` needs `delta`, the radius of a neighbourhood, such as `delta=0.15`")
    elif parameters.epsilon:
        criterion = replace(
            criterion, preserves="the number of objects whose granule holds one decision only"
        )
    else:
        return criterion
    return bind_parameters(_compile_positive_region, criterion, parameters)


def configure_fuzzy(criterion: Criterion, parameters: CriterionParameters) -> Criterion:
    parameters = parameters.fill_defaults(t_norm="lukasiewicz", normalize="std", epsilon=Decimal(0))
    return bind_parameters(_compile_fuzzy, criterion, parameters)


def _scale_columns(
    system: System, parameters: CriterionParameters, execution: ExecutionContext
) -> list[ScaledColumn]:
    assert parameters.normalize is not None
    columns, unit = [], Fraction(parameters.delta or 1)
    for column in system.attributes:
        execution.check("scaling columns")
        columns.append(ScaledColumn(column, parameters.normalize, unit, system.missing == "value"))
    return columns


def _compile_positive_region(
    system: System, execution: ExecutionContext, parameters: CriterionParameters
) -> CompiledCriterion:
    epsilon = Fraction(parameters.epsilon or 0)
    columns = [] if parameters.delta is None else _scale_columns(system, parameters, execution)
    if not parameters.delta or all(column.is_crisp(saturates=False) for column in columns):
        compiled, has_positive = _compile_crisp_dependency(system, None, epsilon, execution)
    elif parameters.metric == "chebyshev":
        separators = [*map(_build_chebyshev_separator, columns)]
        compiled, has_positive = _compile_crisp_dependency(system, separators, epsilon, execution)
    else:
        labels = tolerance.compute_decision_classes(system)
        space = DistanceSpace(columns, labels, _AGGREGATIONS[parameters.metric], saturates=False)
        measure = NeighbourhoodMeasure(space, epsilon, execution)
        has_positive = measure.term_count > 0
        compiled = CompiledCriterion(MeasureProblem(measure), measure.term_count == system.object_count)
    if has_positive:
        return compiled
    advice = ["try a smaller --delta"] if parameters.delta else []
    return compiled._replace(notes=(tolerance.create_empty_region_note(*advice),))


def _build_chebyshev_separator(column: ScaledColumn) -> Separator:
    codes = column.codes
    if column.unit >= 1:
        # A nominal or missing value is then within delta of every other.
        is_number = column.is_numeric & (codes < column.value_count)
        codes = np.where(is_number, codes, np.int32(MISSING))
    if not column.is_numeric:
        return separate_unequal(codes)
    all_codes = np.arange(column.value_count + 1, dtype=np.int32)
    intervals = column.find_intervals(
        all_codes, np.ones(len(all_codes)), 0.0, lambda _: Fraction(1), closed=True
    )
    return separate_distant(codes, *intervals)


def _compile_crisp_dependency(
    system: System, separators: list[Separator] | None, epsilon: Fraction, execution: ExecutionContext
) -> tuple[CompiledCriterion, bool]:
    """Also returns whether the positive region has an object."""
    if not epsilon:
        compiled = tolerance.compile_positive_region(system, execution, separators)
        # Its only note is that the region is empty.
        return compiled, not compiled.notes
    attributes, labels, granules = tolerance.count_granule_decisions(system, execution, separators)
    objects = np.flatnonzero(granules.is_pure)
    measure = create_dependency_measure(attributes, labels, objects, epsilon, execution)
    return CompiledCriterion(MeasureProblem(measure), len(objects) == system.object_count), len(objects) > 0


def _compile_fuzzy(
    system: System, execution: ExecutionContext, parameters: CriterionParameters
) -> CompiledCriterion:
    columns, epsilon = _scale_columns(system, parameters, execution), Fraction(parameters.epsilon or 0)
    if all(column.is_crisp(saturates=True) for column in columns):
        return _compile_crisp_dependency(system, None, epsilon, execution)[0]._replace(consistent=None)
    labels = tolerance.compute_decision_classes(system)
    space = DistanceSpace(columns, labels, _AGGREGATIONS[parameters.t_norm], saturates=True)
    dependency = FuzzyDependencyMeasure(space, epsilon, execution)
    if epsilon:
        return CompiledCriterion(MeasureProblem(dependency))
    if space.aggregation != "maximum":
        return CompiledCriterion(MeasureProblem(FuzzyPreservationMeasure(dependency, execution)))
    problem = _build_minimum_t_norm_problem(dependency, execution)
    return CompiledCriterion(problem, create_measure=lambda _: dependency)


def _build_minimum_t_norm_problem(
    dependency: FuzzyDependencyMeasure, execution: ExecutionContext
) -> PairProblem:
    """An attribute separates y from x if their difference is at least the membership of x."""
    space = dependency.space
    term_indices = np.argsort(space.objects[dependency.objects])
    objects, memberships = dependency.objects[term_indices], dependency.distances[term_indices].clip(max=1)

    def get_membership(index: int) -> Fraction:
        execution.check()
        has_neighbour = dependency.nearest[term_indices[index]] >= 0
        return dependency.get_exact_membership(int(objects[index])) if has_neighbour else Fraction(1)

    is_positive = memberships > space.error
    for index in np.flatnonzero(~is_positive).tolist():
        is_positive[index] = get_membership(index) > 0
    attributes = []
    for column in space.columns:
        codes = np.where(is_positive, column.codes, np.int32(MISSING))
        low, high = column.find_intervals(codes, memberships, space.error, get_membership, closed=False)
        left = np.where(codes == MISSING, codes, np.arange(len(codes), dtype=np.int32))
        attributes.append(Separator(left, column.codes, low, high))
    labels = space.labels[objects]
    selector = separate_unequal(np.where(is_positive, labels, MISSING), labels)
    return PairProblem(attributes, [selector], space.object_count)
