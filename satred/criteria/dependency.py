"""The measure of crisp dependency: the number of objects whose granule has one decision."""

from collections.abc import Sequence
from fractions import Fraction
from math import floor

import numpy as np

from satred.bitsets.bits import Indices
from satred.discernibility.separators import Separator
from satred.measures.class_losses import DependencyMeasure
from satred.measures.measure import DEPENDENCY_DEGREE, LossScale, Measure
from satred.runtime.execution import ExecutionContext
lazy from satred.measures.granule_count import GranuleCountMeasure, GranuleTerms


def create_dependency_measure(
    attributes: Sequence[Separator],
    labels: Indices,
    positive_objects: Indices,
    epsilon: Fraction,
    execution: ExecutionContext,
) -> Measure:
    if all(attribute.equivalence for attribute in attributes):
        return DependencyMeasure([attribute.left for attribute in attributes], labels, epsilon)
    positive_labels = labels[positive_objects]
    terms = GranuleTerms(
        positive_objects,
        allowances=np.zeros_like(positive_objects),
        low=positive_labels,
        high=positive_labels,
        is_excluded=np.ones(len(positive_objects), np.bool_),
    )
    measure = GranuleCountMeasure([attributes], labels, terms, execution)
    measure.max_loss = floor(epsilon * len(positive_objects))
    measure.loss_scale = LossScale.for_objects(DEPENDENCY_DEGREE, len(positive_objects), len(labels))
    return measure
