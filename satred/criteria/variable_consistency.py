"""Variable-consistency dominance: the lower approximations of all upward and downward classes."""

from decimal import Decimal
from fractions import Fraction
from functools import partial

import numpy as np

from satred.criteria import dominance
from satred.criteria.compiled import CompiledCriterion
from satred.criteria.criterion import Criterion
from satred.criteria.measure_based import bind_parameters
from satred.criteria.parameters import CriterionParameters
from satred.data.table import System
from satred.discernibility.pairs import PairProblem
from satred.discernibility.separators import Codes
from satred.errors import InputError
from satred.measures.measure import Measure, MeasureProblem
from satred.runtime.execution import ExecutionContext
lazy from satred.measures.granule_count import GranuleCountMeasure, GranuleTerms

_MAX_TERM_COUNT = 2_000_000


def configure_consistency(criterion: Criterion, parameters: CriterionParameters) -> Criterion:
    return bind_parameters(
        _compile_consistency, criterion, parameters.fill_defaults(consistency_threshold=Decimal(0))
    )


def _compile_consistency(
    system: System, execution: ExecutionContext, parameters: CriterionParameters
) -> CompiledCriterion:
    ranks = dominance.compute_decision_ranks(system)
    if ranks.shape[1] > 1:
        raise InputError("dominance-consistency needs one ordered `decision` column", parameter="decision")
    threshold, lower = (
        Fraction(parameters.consistency_threshold or 0),
        dominance.compile_lower(system, execution),
    )
    create_measure = partial(_create_measure, system, ranks[:, 0], threshold)
    if threshold:
        return lower._replace(problem=MeasureProblem(create_measure(execution)))
    upper = dominance.compile_upper(system, execution)
    assert isinstance(lower.problem, PairProblem) and isinstance(upper.problem, PairProblem)
    selectors = [*(lower.problem.pair_selectors or ()), *(upper.problem.pair_selectors or ())]
    problem = PairProblem(lower.problem.attributes, selectors, system.object_count)
    return lower._replace(problem=problem, create_measure=create_measure)


def _create_measure(
    system: System, ranks: Codes, threshold: Fraction, execution: ExecutionContext
) -> Measure:
    (classes, labels), object_count = np.unique(ranks, return_inverse=True), system.object_count
    if (len(classes) - 1) * object_count > _MAX_TERM_COUNT:
        raise InputError(
            f"`consistency_threshold` needs at most {_MAX_TERM_COUNT:,} rows times decision classes, not "
            f"{object_count:,} times {len(classes):,}; merge classes of the decision"
        )
    # A term per object and boundary: the counterexamples are the classes on the boundary's other side.
    objects, boundaries = (indices.ravel() for indices in np.indices((object_count, len(classes) - 1)))
    is_downward = labels[objects] <= boundaries
    allowances = [
        [int(threshold * count), int(threshold * (object_count - count))]
        for count in np.cumsum(np.bincount(labels)).tolist()
    ]
    terms = GranuleTerms(
        objects + object_count * is_downward,
        np.array(allowances, np.intp)[boundaries, is_downward.astype(np.intp)],
        np.zeros_like(objects),
        boundaries,
        is_downward,
    )
    relations = [dominance.build_separators(system, downward=downward) for downward in (False, True)]
    return GranuleCountMeasure(relations, labels, terms, execution)
