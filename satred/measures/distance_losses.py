"""Neighbourhood and fuzzy-rough dependency. An object's loss depends on its nearest counterexample."""

from fractions import Fraction
from functools import cache
from math import floor

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Indices
from satred.cnf.problem import MAX_VIOLATED_CLAUSES, Clause
from satred.measures import distance_kernels
from satred.measures.differences import Floats
from satred.measures.distance_kernels import TILE_SIZE, Buffers, Query
from satred.measures.distance_space import DistanceSpace
from satred.measures.measure import (
    DEPENDENCY_DEGREE,
    LinearConstraints,
    LinearLosses,
    LossBounds,
    Losses,
    LossScale,
    MeasureValue,
)
from satred.measures.object_sum import MAX_CHUNK_SIZE, ObjectSumMeasure, list_in_scattered_order
from satred.measures.pair_constraints import PairConstraintBuilder
from satred.measures.trie import SetTrie
from satred.runtime.execution import ExecutionContext

# Makes the loss of an object either 0 or 1.
_STEP_SLOPE = 1e30
_SINGLE_PRECISION = 2.0**-23
_PAIRS_PER_CHUNK = 2_000_000
# The number of objects whose nearest counterexamples are candidates for absorbing other pairs.
_NEAR_PAIR_COUNT = 1024
_MAX_LINEAR_ERROR = 5e-5


class _DistanceMeasure(ObjectSumMeasure):
    """The loss of `objects[i]` is `slope` * (`limits[i]` - its nearest distance), clipped to [0, 1]."""

    slope: float

    def __init__(self, space: DistanceSpace, objects: Indices, limits: Floats) -> None:
        self.space, self.attribute_count = space, space.attribute_count
        self.irrelevant = space.constant_attributes
        self.full_mask = bits.make_full_mask(space.attribute_count)
        order = list_in_scattered_order(len(objects))
        self.objects, self.limits, self.term_count = objects[order], limits[order], len(objects)
        self.batch_size = min(max(300_000_000 // space.object_count**2, 64), 2048)

    def build_query(self, terms: slice, margin: float) -> Query:
        limits = self.limits[terms] + np.array([[-margin], [margin]])
        free_attributes = np.array(
            bits.list_members(self.full_mask ^ self.core) if self.core else (), np.intp
        )
        return Query(self.objects[terms], limits, self.slope, bool(self.core), free_attributes)

    def add_losses(
        self, trie: SetTrie, terms: slice, bounds: LossBounds, execution: ExecutionContext
    ) -> None:
        coordinates, depth_count = self.space.coordinates, trie.max_depth + 1
        rounding_error = (depth_count + 4) * _SINGLE_PRECISION * self.limits[terms].max(initial=1)
        query = self.build_query(terms, 2 * self.space.error + rounding_error)
        shape, width = (depth_count, self.space.object_count + 1), trie.candidates.shape[1]
        buffers = Buffers(
            np.empty(TILE_SIZE),
            np.empty(coordinates.rows.shape, np.float32),
            np.empty(shape, np.uint32),
            np.empty(shape, np.float32),
            np.empty(depth_count, np.intp),
        )
        losses = np.zeros((trie.output_count, 2, 1 if width == 1 else coordinates.rows.shape[1]), np.float32)
        index = 0
        while index < len(query.objects):
            execution.check()
            index = distance_kernels.add_trie_losses(coordinates, query, index, trie, buffers, losses)
        # Sums of zeros and ones are exact.
        relative_error = 0.0 if self.slope == _STEP_SLOPE else (MAX_CHUNK_SIZE + 4) * _SINGLE_PRECISION / 2
        bounds.lower[:] += losses[:, 0, :width] * np.float32(1 - relative_error)
        bounds.upper[:] += losses[:, 1, :width] * np.float32(1 + relative_error)

    def list_chunks(self) -> list[slice]:
        step = 1 + _PAIRS_PER_CHUNK // self.space.object_count
        return [slice(start, start + step) for start in range(0, self.term_count, step)]

    def decide_exactly(self, subset: int, execution: ExecutionContext) -> bool:
        return self.is_preserving(subset, execution)

    def is_within_limit(self, x: int, distance: Fraction) -> bool:
        return distance <= 1

    @property
    def has_linear_form(self) -> bool:
        return self.space.aggregation in ("sum", "squares") and self.space.error <= _MAX_LINEAR_ERROR

    def create_builder(self, required: int, optional: int, *, is_symmetric: bool) -> PairConstraintBuilder:
        limits = np.full(self.space.object_count, -1.0)
        limits[self.objects] = self.limits
        return PairConstraintBuilder(
            self.space, limits, self.is_within_limit, required, optional, is_symmetric=is_symmetric
        )

    def build_linear_losses(
        self, required: int, optional: int, max_count: int, execution: ExecutionContext
    ) -> LinearLosses | None:
        if not self.has_linear_form:
            return None
        builder = self.create_builder(required, optional, is_symmetric=False)
        if (pairs := builder.list_open_pairs(max_count, execution)) is None:
            return None
        return LinearLosses(builder.build_constraints(pairs), pairs[:, 0], self.max_loss)


class FuzzyDependencyMeasure(_DistanceMeasure):
    """The loss is the sum of 1 - POS(x), where POS(x) is the nearest distance of x, or 1 if that is less."""

    slope = 1.0

    def __init__(self, space: DistanceSpace, epsilon: Fraction, execution: ExecutionContext) -> None:
        super().__init__(space, np.arange(space.object_count), np.ones(space.object_count))
        self._epsilon = epsilon
        self.loss_scale = LossScale.for_objects("fuzzy dependency degree", self.term_count, self.term_count)
        # For each of `objects`, under all attributes.
        self.distances, self.nearest = self._find_nearest(slice(None), self.full_mask, execution)
        self.max_loss = space.object_count - float(1 - epsilon) * float(self.distances.clip(max=1).sum())
        self._sum_error = space.object_count * (2 * space.error + 2**-44)
        self.get_exact_membership = cache(lambda x: space.find_exact_nearest(x, self.full_mask)[0])

    def _find_nearest(self, terms: slice, subset: int, execution: ExecutionContext) -> tuple[Floats, Indices]:
        query = self.build_query(terms, self.space.error)
        query.limits[0] = -1
        return self.space.find_nearest(query, subset, execution)

    def compute_loss(self, subset: int, execution: ExecutionContext) -> float:
        return float((1 - self._find_nearest(slice(None), subset, execution)[0].clip(max=1)).sum())

    def bound_losses(self, trie: SetTrie, execution: ExecutionContext, *, early_exit: bool) -> LossBounds:
        lower, upper = super().bound_losses(trie, execution, early_exit=early_exit)
        lower -= self._sum_error
        upper += self._sum_error
        return LossBounds(lower, upper)

    def is_preserving(self, subset: int, execution: ExecutionContext) -> bool:
        loss, nearest = 0.0, []
        for terms in self.list_chunks():
            distances, chunk_nearest = self._find_nearest(terms, subset, execution)
            loss += (1 - distances.clip(max=1)).sum()
            if loss > self.max_loss + self._sum_error:
                return False
            nearest.append(chunk_nearest)
        if loss <= self.max_loss - self._sum_error:
            return True
        excess = self._epsilon * self.term_count
        for x in self.objects[(np.concatenate(nearest) >= 0) | (self.nearest >= 0)].tolist():
            execution.check()
            excess += self.space.find_exact_nearest(x, subset)[0] - 1
            excess -= (1 - self._epsilon) * (self.get_exact_membership(x) - 1)
        return excess >= 0

    def build_linear_losses(
        self, required: int, optional: int, max_count: int, execution: ExecutionContext
    ) -> LinearLosses | None:
        losses = super().build_linear_losses(required, optional, max_count, execution)
        return None if losses is None else losses._replace(is_graded=True, error=2 * self._sum_error)


class StepMeasure(_DistanceMeasure):
    """The loss is the number of objects that have a counterexample within their limit."""

    slope = _STEP_SLOPE
    max_loss = 0.0

    def is_preserving(self, subset: int, execution: ExecutionContext) -> bool:
        if self.core & ~subset:
            return False
        if not subset and self.space.labels[0] != self.space.labels[-1]:
            # Every object then has a counterexample at distance 0.
            return self.term_count <= self.max_loss
        loss = 0
        for terms in self.list_chunks():
            loss += len(self._find_violations(terms, subset, self.max_loss - loss, execution))
            if loss > self.max_loss:
                return False
        return True

    def compute_loss(self, subset: int, execution: ExecutionContext) -> float:
        return len(self._find_violations(slice(0, self.term_count), subset, np.inf, execution))

    def _find_violations(
        self, terms: slice, subset: int, max_count: float, execution: ExecutionContext
    ) -> Indices:
        """Rows of a term's index and a counterexample within its limit: all, or more than `max_count`."""
        query = self.build_query(terms, 2 * self.space.error)
        distances, nearest = self.space.find_nearest(query, subset, execution)
        is_violated = distances < query.limits[0]
        if np.count_nonzero(is_violated) <= max_count:
            for index in np.flatnonzero(~is_violated & (nearest >= 0)).tolist():
                execution.check()
                x = int(query.objects[index])
                distance, nearest[index] = self.space.find_exact_nearest(x, subset)
                is_violated[index] = self.is_within_limit(x, distance)
        (indices,) = is_violated.nonzero()
        return np.array([terms.start + indices, nearest[indices]]).T

    def build_linear_constraints(
        self, required: int, optional: int, max_size: int, execution: ExecutionContext
    ) -> LinearConstraints | None:
        if self.max_loss or not self.has_linear_form:
            return None
        query = self.build_query(slice(_NEAR_PAIR_COUNT), 0)
        query.limits[0], query.limits[1] = -1, np.inf
        nearest = self.space.find_nearest(query, required | optional, execution)[1]
        near_pairs = np.column_stack([query.objects, nearest])[nearest >= 0]
        builder = self.create_builder(required, optional, is_symmetric=True)
        return builder.build_unabsorbed_constraints(near_pairs, max_size // optional.bit_count(), execution)

    def build_linear_losses(
        self, required: int, optional: int, max_count: int, execution: ExecutionContext
    ) -> LinearLosses | None:
        return (
            super().build_linear_losses(required, optional, max_count, execution) if self.max_loss else None
        )

    def find_violated_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        """At threshold 0, a violated pair stays so with its least weights added; the others form a clause."""
        if self.max_loss:
            return super().find_violated_clauses(subset, execution)
        violations = np.zeros((0, 2), np.intp)
        for terms in self.list_chunks():
            violations = np.concatenate([violations, self._find_violations(terms, subset, 0, execution)])
            if len(violations) >= MAX_VIOLATED_CLAUSES:
                break
        space, (indices, others) = self.space, violations[: 4 * MAX_VIOLATED_CLAUSES].T
        pairs = np.column_stack([self.objects[indices], others])
        weights = space.compute_weights(pairs, np.arange(self.attribute_count))
        order = np.argsort(np.where(self.to_flags(subset), -1, weights), axis=1)
        distances = space.aggregate_weights(np.take_along_axis(weights, order, axis=1))
        is_left_out = np.empty(weights.shape, np.bool_)
        np.put_along_axis(
            is_left_out, order, distances >= self.limits[indices, None] - 2 * space.error, axis=1
        )
        clauses = {}
        for (x, y), clause in zip(pairs.tolist(), bits.to_subsets(bits.from_flags(is_left_out)), strict=True):
            clauses[clause & space.find_support(x, y) & ~subset] = (
                int(space.objects[x]),
                int(space.objects[y]),
            )
        return [
            Clause(clause, 0, clauses[clause])
            for clause in sorted(clauses, key=int.bit_count)[:MAX_VIOLATED_CLAUSES]
        ]


class NeighbourhoodMeasure(StepMeasure):
    """The loss is the number of objects that leave the positive region. The unit of distance is delta."""

    def __init__(self, space: DistanceSpace, epsilon: Fraction, execution: ExecutionContext) -> None:
        # Where distances are multiples of a resolution, a limit between two of them avoids ties.
        objects, limits = np.arange(space.object_count), np.full(space.object_count, 1 + space.resolution / 2)
        super().__init__(space, objects, limits)
        violations = self._find_violations(slice(0, len(objects)), self.full_mask, len(objects), execution)
        self.objects = np.delete(self.objects, violations[:, 0])
        self.limits, self.term_count = limits[: len(self.objects)], len(self.objects)
        self.max_loss = float(floor(epsilon * self.term_count))
        self.loss_scale = LossScale.for_objects(DEPENDENCY_DEGREE, self.term_count, space.object_count)


class FuzzyPreservationMeasure(StepMeasure):
    """The loss is the number of objects whose membership in the fuzzy positive region decreases.

    The aggregation must be strictly increasing below 1. A nearest pair at a distance below 1 then needs
    every attribute on which it differs, which gives `core`.
    """

    def __init__(self, dependency: FuzzyDependencyMeasure, execution: ExecutionContext) -> None:
        space, self._dependency = dependency.space, dependency
        self._core_clauses: dict[int, Clause] = {}
        is_positive = np.ones(space.object_count, np.bool_)
        for index in np.flatnonzero(dependency.distances < 1 - space.error).tolist():
            execution.check()
            x, y = int(dependency.objects[index]), int(dependency.nearest[index])
            support = space.find_support(x, y)
            is_positive[index] = support != 0
            if support & ~self.core:
                y = space.find_exact_nearest(x, dependency.full_mask)[1]
                for attribute in bits.list_members(space.find_support(x, y) & ~self.core):
                    pair = int(space.objects[x]), int(space.objects[y])
                    self._core_clauses[attribute] = Clause(1 << attribute, 0, pair)
                    self.core |= 1 << attribute
        limits = dependency.distances.clip(max=1) - space.resolution / 2
        super().__init__(space, dependency.objects[is_positive], limits[is_positive])

    def is_within_limit(self, x: int, distance: Fraction) -> bool:
        return distance < self._dependency.get_exact_membership(x)

    def score_extensions(self, subset: int, candidates: int, execution: ExecutionContext) -> Losses:
        return self._dependency.score_extensions(subset, candidates, execution)

    def compute_value(self, subset: int, execution: ExecutionContext) -> MeasureValue | None:
        return self._dependency.compute_value(subset, execution)

    def find_violated_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        absent = bits.list_members(self.core & ~subset)
        return [self._core_clauses[a] for a in absent] or super().find_violated_clauses(subset, execution)
