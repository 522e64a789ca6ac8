"""Criteria that preserve each granule's distribution over some classes, or only its most frequent classes.

The classes are the decisions of a table, or the distinct neighbourhoods of a decision context, which
may overlap. Where granules overlap too, these criteria are not monotone: one more attribute can remove
objects from a granule in unequal proportions, and so change a distribution that was preserved.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Indices
from satred.cnf.problem import Clause, ClauseSample, Problem
from satred.criteria import contexts, tolerance
from satred.criteria.compiled import CompiledCriterion
from satred.criteria.conflict_clauses import ClassMembership, ConflictAnalyzer
from satred.criteria.criterion import Strength
from satred.data.table import System
from satred.discernibility.granules import LabelCounts, count_labels
from satred.discernibility.pairs import PairProblem
from satred.discernibility.partition import compute_class_indices, find_representatives
from satred.discernibility.separators import Separator, separate_unequal
from satred.runtime.execution import ExecutionContext


class GranuleStatistic(NamedTuple):
    """The value to preserve for each granule: its class distribution, or with `maxima_only` its modes."""

    labels: Indices
    classes: ClassMembership
    maxima_only: bool

    def compute_keys(self, granules: LabelCounts) -> list[bytes]:
        """One key per granule. Two keys are equal exactly if the values are, in exact arithmetic."""
        sizes = np.add.reduceat(granules.counts, granules.starts[:-1])
        class_counts = self._aggregate_by_class(granules)
        entry_granules, counts = class_counts.entry_granules, class_counts.counts
        if self.maxima_only:
            is_maximum = counts == np.maximum.reduceat(counts, class_counts.starts[:-1])[entry_granules]
            entry_granules, entries = entry_granules[is_maximum], class_counts.entry_labels[is_maximum, None]
        else:
            entry_sizes = sizes[entry_granules]
            divisors = np.gcd(counts, entry_sizes)
            entries = np.column_stack(
                [class_counts.entry_labels, counts // divisors, entry_sizes // divisors]
            )
        buffer, bytes_per_entry = entries.tobytes(), entries.itemsize * entries.shape[1]
        offsets = np.searchsorted(entry_granules, np.arange(len(sizes) + 1)) * bytes_per_entry
        return [buffer[start:stop] for start, stop in pairwise(offsets.tolist())]

    def _aggregate_by_class(self, granules: LabelCounts) -> LabelCounts:
        """Convert counts per (granule, label) to counts per (granule, class)."""
        starts, class_indices, class_count = self.classes
        repeats = np.diff(starts)[granules.entry_labels]
        entry_indices = np.repeat(np.arange(len(repeats)), repeats)
        offsets = starts[granules.entry_labels] + repeats - np.cumsum(repeats)
        entry_classes = class_indices[np.arange(len(entry_indices)) + offsets[entry_indices]]
        keys, key_indices = np.unique(
            granules.entry_granules[entry_indices] * class_count + entry_classes, return_inverse=True
        )
        counts = np.bincount(key_indices, granules.counts[entry_indices], len(keys)).astype(np.intp)
        return LabelCounts(granules.granule_indices, keys // class_count, keys % class_count, counts)

    def index_values(self, granules: LabelCounts) -> tuple[dict[bytes, int], Indices]:
        """An index for each distinct key, and the index of each object's key."""
        index_by_key: dict[bytes, int] = {}
        indices = [index_by_key.setdefault(key, len(index_by_key)) for key in self.compute_keys(granules)]
        return index_by_key, np.array(indices, np.intp)[granules.granule_indices]


class DistributionProblem(Problem):
    """A set preserves if `statistic` has the same value on every granule as under all attributes."""

    monotone = False

    def __init__(
        self,
        attributes: Sequence[Separator],
        statistic: GranuleStatistic,
        granules: LabelCounts,
        relaxation: Problem | None,
    ) -> None:
        """Every preserving set satisfies the clauses of `relaxation`, from which the engines start."""
        self.attribute_count = len(attributes)
        self._attributes, self._statistic, self._relaxation = attributes, statistic, relaxation
        self._index_by_key, self._expected_indices = statistic.index_values(granules)

    @cached_property
    def _row_classes(self) -> Indices:
        codes = (attribute.left for attribute in self._attributes)
        return compute_class_indices(codes, len(self._expected_indices))

    @cached_property
    def _analyzer(self) -> ConflictAnalyzer:
        return ConflictAnalyzer(self._attributes, self._row_classes, *self._statistic)

    def sample_clauses(self, execution: ExecutionContext) -> ClauseSample:
        if self._relaxation is None:
            return ClauseSample(bits.make_empty_matrix(self.attribute_count), complete=False)
        return ClauseSample(self._relaxation.sample_clauses(execution).clauses, complete=False)

    def build_all_clauses(self, execution: ExecutionContext) -> None:
        return None

    def find_violated_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        clauses = self._analyzer.find_conflict_clauses(subset, execution)
        if clauses or self._analyzer.watches_all_objects:
            return clauses
        changed_objects = self._find_changed_objects(subset, execution)
        if not len(changed_objects):
            return []
        self._analyzer.watch_objects(changed_objects, execution)
        return self._analyzer.find_conflict_clauses(subset, execution)

    def _find_changed_objects(self, subset: int, execution: ExecutionContext) -> Indices:
        """One object of each distinct row whose value under `subset` is not the expected value."""
        selected = [self._attributes[attribute] for attribute in bits.list_members(subset)]
        granules = count_labels(selected, self._statistic.labels, execution)
        keys = self._statistic.compute_keys(granules)
        actual_indices = np.array([self._index_by_key.get(key, -1) for key in keys])
        objects = find_representatives(self._row_classes)
        is_changed = actual_indices[granules.granule_indices[objects]] != self._expected_indices[objects]
        return objects.compress(is_changed)


def _build_value_pair_problem(
    attributes: list[Separator], statistic: GranuleStatistic, granules: LabelCounts
) -> PairProblem:
    """The problem that requires the pairs of objects whose values of `statistic` differ."""
    _, value_indices = statistic.index_values(granules)
    return PairProblem(attributes, [separate_unequal(value_indices)], len(value_indices))


def compile_decision_distribution(
    system: System, execution: ExecutionContext, *, maxima_only: bool
) -> CompiledCriterion:
    attributes, labels, granules = tolerance.count_granule_decisions(system, execution)
    classes = ClassMembership.from_disjoint_classes(int(labels.max(initial=0)) + 1)
    statistic, consistent = GranuleStatistic(labels, classes, maxima_only), bool(granules.is_pure.all())
    if all(attribute.equivalence for attribute in attributes):
        # A union of equivalence classes with equal values has that value. If two differ, one changes.
        return CompiledCriterion(_build_value_pair_problem(attributes, statistic, granules), consistent)
    if maxima_only:
        return CompiledCriterion(DistributionProblem(attributes, statistic, granules, None), consistent)
    # A fraction of 0 must stay 0. In a consistent table, that is also sufficient.
    if consistent:
        return CompiledCriterion(
            PairProblem(attributes, [separate_unequal(labels)], system.object_count), True
        )
    selector = tolerance.build_exclusion_selector(*tolerance.compute_label_sets(granules), labels)
    relaxation = PairProblem(attributes, [selector], system.object_count)
    return CompiledCriterion(DistributionProblem(attributes, statistic, granules, relaxation), False)


def compile_neighbourhood_distribution(
    system: System, execution: ExecutionContext, *, strength: Strength, maxima_only: bool, matrix: bool
) -> CompiledCriterion:
    """With `matrix`, compiles the published discernibility function: the pairs whose values differ."""
    attributes = contexts.build_separators(system)
    neighbourhoods = contexts.compute_neighbourhoods(system, strength, execution)
    labels, membership = neighbourhoods.labels, neighbourhoods.membership
    granules = count_labels(attributes, labels, execution)
    statistic = GranuleStatistic(labels, ClassMembership.from_matrix(membership), maxima_only)
    consistent = neighbourhoods.contain_granules(granules)
    if matrix:
        return CompiledCriterion(_build_value_pair_problem(attributes, statistic, granules), consistent)
    if maxima_only:
        return CompiledCriterion(DistributionProblem(attributes, statistic, granules, None), consistent)
    # A fraction of 0 or 1 must not change. If no other fraction occurs, that is also sufficient.
    label_sets, set_indices = tolerance.compute_label_sets(granules)
    allowed_label_sets, is_sufficient = [], True
    for label_set in label_sets:
        execution.check()
        granule_membership = membership[:, label_set]
        is_zero_or_one = granule_membership.all(axis=1) == granule_membership.any(axis=1)
        is_allowed = (membership[is_zero_or_one] == granule_membership[is_zero_or_one, :1]).all(axis=0)
        allowed_label_sets.append(np.flatnonzero(is_allowed).tolist())
        is_sufficient &= bool(is_zero_or_one.all())
    selector = tolerance.build_exclusion_selector(allowed_label_sets, set_indices, labels)
    relaxation = PairProblem(attributes, [selector], system.object_count)
    problem = (
        relaxation if is_sufficient else DistributionProblem(attributes, statistic, granules, relaxation)
    )
    return CompiledCriterion(problem, consistent)
