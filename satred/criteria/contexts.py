"""Criteria on formal contexts and formal decision contexts.

An attribute separates x from y if x has it and y lacks it, so the granule of x is the extent of its
object concept.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Indices
from satred.criteria.compiled import CompiledCriterion
from satred.criteria.criterion import Strength
from satred.data import context
from satred.data.table import MISSING, Column, System
from satred.discernibility.granules import LabelCounts, count_labels
from satred.discernibility.pairs import PairProblem
from satred.discernibility.partition import compute_class_indices, find_representatives
from satred.discernibility.separators import Separator, separate_disjoint, separate_greater, separate_unequal
from satred.runtime.execution import ExecutionContext

type Flags = NDArray[np.bool_]


def _stack_incidence(columns: Sequence[Column], object_count: int) -> Flags:
    incidence = np.array([*map(context.compute_incidence, columns)], np.bool_)
    return incidence.reshape(len(columns), object_count).T


def build_incidence(system: System) -> Flags:
    """The incidence matrix, of shape (objects, attributes)."""
    return _stack_incidence(system.attributes, system.object_count)


def build_column_separators(incidence: Flags) -> list[Separator]:
    """For each column of `incidence`, the separator of the pairs (x, y) where x has it and y lacks it."""
    return [separate_greater(column.astype(np.int32)) for column in incidence.T]


def build_separators(system: System) -> list[Separator]:
    return build_column_separators(build_incidence(system))


def scale_decisions(system: System) -> tuple[Column, ...]:
    """The decisions as yes/no columns. A decision that is not yes/no gives one column per value."""
    return tuple(
        scaled_column
        for column in system.decisions
        for scaled_column in ((column,) if context.is_yes_no(column) else context.scale_column(column))
    )


def build_decision_incidence(system: System) -> Flags:
    """The incidence matrix of the scaled decisions, of shape (objects, decision attributes)."""
    return _stack_incidence(scale_decisions(system), system.object_count)


class Neighbourhoods(NamedTuple):
    """The distinct neighbourhoods. That of x contains y if `membership[indices[x], labels[y]]`."""

    # The index of each object's neighbourhood.
    indices: Indices
    # Objects have the same label exactly if they have the same decision attributes.
    labels: Indices
    # Shape (neighbourhoods, labels).
    membership: Flags

    @property
    def extents(self) -> Flags:
        """The membership matrix of shape (neighbourhoods, objects)."""
        return self.membership[:, self.labels]

    def contain_granules(self, granules: LabelCounts) -> bool:
        """Whether every granule is a subset of its object's neighbourhood: the context is consistent."""
        # Objects share a granule index only if each is in the other's granule.
        index_by_granule = self.indices[find_representatives(granules.granule_indices)]
        if (index_by_granule[granules.granule_indices] != self.indices).any():
            return False
        return bool(self.membership[index_by_granule[granules.entry_granules], granules.entry_labels].all())


def compute_neighbourhoods(system: System, strength: Strength, execution: ExecutionContext) -> Neighbourhoods:
    """For each object, the objects that have all (strong) or any (weak) of its decision attributes.

    Both neighbourhoods of an object without decision attributes contain all objects.
    """
    decisions = build_decision_incidence(system)
    labels = compute_class_indices(decisions.T.view(np.int8), system.object_count)
    decision_sets = bits.from_flags(decisions[find_representatives(labels)])
    index_by_members: dict[bytes, int] = {}
    index_by_label = np.empty(len(decision_sets), np.intp)
    for label, decision_set in enumerate(decision_sets):
        execution.check()
        intersections = decision_sets & decision_set
        if strength == "weak" and decision_set.any():
            members = intersections.any(axis=1)
        else:
            members = (intersections == decision_set).all(axis=1)
        index_by_label[label] = index_by_members.setdefault(members.tobytes(), len(index_by_members))
    membership = np.frombuffer(b"".join(index_by_members), np.bool_)
    return Neighbourhoods(
        index_by_label[labels], labels, membership.reshape(len(index_by_members), len(decision_sets))
    )


def compile_granular(system: System, execution: ExecutionContext) -> CompiledCriterion:
    return CompiledCriterion(PairProblem(build_separators(system), None, system.object_count))


def _build_neighbourhood_selectors(system: System, strength: Strength) -> list[Separator]:
    """Selectors of which at least one separates (x, y) exactly if y is outside the neighbourhood of x."""
    decisions = build_decision_incidence(system)
    labels = compute_class_indices(decisions.T.view(np.int8), system.object_count)
    if (decisions.sum(axis=1) == 1).all():
        return [separate_unequal(labels)]
    if strength == "strong":
        return build_column_separators(decisions)
    decision_sets = bits.to_lists(bits.from_flags(decisions[find_representatives(labels)]))
    return [separate_disjoint(decision_sets, np.where(decisions.any(axis=1), labels, MISSING), labels)]


def compile_neighbourhood(
    system: System, execution: ExecutionContext, *, strength: Strength
) -> CompiledCriterion:
    attributes, selectors = build_separators(system), _build_neighbourhood_selectors(system, strength)
    # The context is consistent if adding the selectors to the attributes shrinks no granule.
    constant_labels = np.zeros(system.object_count, np.intp)
    granule_sizes, restricted_sizes = (
        count_labels(separators, constant_labels, execution).to_dense(1)
        for separators in (attributes, attributes + selectors)
    )
    consistent = bool((granule_sizes == restricted_sizes).all())
    return CompiledCriterion(PairProblem(attributes, selectors, system.object_count), consistent)
