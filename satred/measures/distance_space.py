"""Objects with a distance under each attribute set, which is compared with thresholds of at most 1."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain
from math import lcm, prod
from typing import Literal

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Indices
from satred.bitsets.float_lanes import FLOAT_LANES
from satred.data.table import MISSING
from satred.measures import distance_kernels, pair_kernels
from satred.measures.differences import Floats, ScaledColumn
from satred.measures.distance_kernels import MAX_DIFFERENCE, TILE_SIZE, Coordinates, Query
from satred.measures.pair_kernels import Words
from satred.runtime.execution import ExecutionContext

# How differences form a distance. `product` is 1 minus the product of max(0, 1 - difference).
type Aggregation = Literal["sum", "squares", "maximum", "product"]

# The coordinate of a missing value, which is further than this from every number.
_MISSING_COORDINATE, _MISSING_CUTOFF = -1e120, 1e100
# Those of a missing value and of a wildcard.
_NON_NUMBER_COORDINATES = np.array([_MISSING_COORDINATE, np.nan])
_MAX_DENOMINATOR = 1 << 16
_STEPS_PER_CALL = 50_000_000


class DistanceSpace:
    """Objects are indexed in the order of their labels: object i is the system's object `objects[i]`."""

    def __init__(
        self, columns: Sequence[ScaledColumn], labels: Indices, aggregation: Aggregation, *, saturates: bool
    ) -> None:
        """With `saturates`, all distances from 1 up are equivalent; otherwise all those above 1 are."""
        self.columns, self.aggregation, self._saturates = columns, aggregation, saturates
        self.attribute_count, self.object_count = len(columns), len(labels)
        self.objects = np.argsort(labels, kind="stable")
        self.labels = labels[self.objects]
        self.constant_attributes = bits.make_subset(
            a for a, column in enumerate(columns) if column.is_constant
        )
        # A bound on the error of a computed distance of at most MAX_DIFFERENCE.
        self.error = sum(column.error * (5 + column.error) + 2**-48 for column in columns)
        self.coordinates = self._build_coordinates()

    def _build_coordinates(self) -> Coordinates:
        columns, aggregation = self.columns, self.aggregation
        codes = np.array([column.codes for column in columns]).take(self.objects, axis=1)
        transposed = np.empty(codes.shape)
        for attribute, column in enumerate(columns):
            positions = np.concatenate([column.positions, _NON_NUMBER_COORDINATES])
            transposed[attribute] = positions.take(codes[attribute])
        rows = np.zeros((self.object_count, (len(columns) // FLOAT_LANES + 1) * FLOAT_LANES))
        rows[:, : len(columns)] = transposed.T
        is_numeric = np.array([column.is_numeric for column in columns])
        cutoffs = np.full(rows.shape[1], _MISSING_CUTOFF)
        cutoffs[: len(columns)][~is_numeric] = 0.5
        is_plain = (transposed > _MISSING_COORDINATE).all(axis=1) & is_numeric
        return Coordinates(
            transposed,
            rows,
            cutoffs,
            is_plain & (aggregation in ("sum", "squares")),
            MAX_DIFFERENCE
            if self._saturates
            else float(1 / max(columns[0].unit, 1 / Fraction(MAX_DIFFERENCE))),
            np.ascontiguousarray(codes.T),
            np.column_stack([np.searchsorted(self.labels, self.labels, side) for side in ("left", "right")]),
            is_squared=aggregation == "squares",
            sum_factor=0.0 if aggregation == "maximum" else 1.0,
            product_factor=1.0 if aggregation == "product" else 0.0,
        )

    @cached_property
    def resolution(self) -> float:
        """A number of which every distance is a multiple; 0 if there is none of a useful size."""
        if self.aggregation == "product":
            return 0.0
        denominator, iterators = 1, [column.iterate_denominators() for column in self.columns]
        # The first value of a few columns usually exceeds the limit, so those come first.
        for divisor in chain(map(next, iterators), *iterators):
            denominator = lcm(denominator, divisor)
            if denominator > _MAX_DENOMINATOR:
                return 0.0
        return float(denominator ** (-2 if self.aggregation == "squares" else -1))

    def find_nearest(self, query: Query, subset: int, execution: ExecutionContext) -> tuple[Floats, Indices]:
        """For each of `query.objects`: see `distance_kernels.find_nearest`. Without a neighbour, -1."""
        attributes, tile = np.array(bits.list_members(subset), np.intp), np.empty(TILE_SIZE)
        distances, nearest = np.empty(len(query.objects)), np.full(len(query.objects), -1, np.intp)
        step = 1 + _STEPS_PER_CALL // (self.object_count * (len(attributes) + 1))
        for start in range(0, len(distances), step):
            execution.check()
            chunk = slice(start, start + step)
            chunk_query = query._replace(objects=query.objects[chunk], limits=query.limits[:, chunk].copy())
            distance_kernels.find_nearest(
                self.coordinates, chunk_query, attributes, tile, distances[chunk], nearest[chunk]
            )
        return distances, nearest

    def compute_weights(self, pairs: Indices, attributes: Indices) -> Floats:
        """(len(pairs), len(attributes)): the clipped differences, or their squares."""
        weights = np.empty((len(pairs), len(attributes)))
        pair_kernels.fill_weights(self.coordinates, pairs, attributes, weights)
        return weights

    def compute_supports(self, pairs: Indices, attributes: Indices) -> Words:
        """For each pair: the positions in `attributes`, at most 64, of those whose difference is not 0."""
        supports = np.empty(len(pairs), np.uint64)
        pair_kernels.fill_supports(self.coordinates, pairs, attributes, supports)
        return supports

    def aggregate_weights(self, weights: Floats) -> Floats:
        """The distance of each prefix of each row of `weights`."""
        if self.aggregation in ("sum", "squares"):
            return weights.cumsum(axis=1)
        maxima: Floats = np.maximum.accumulate(weights, axis=1)
        if self.aggregation == "maximum":
            return maxima
        return np.asarray(np.maximum(maxima, 1 - np.cumprod(1 - weights.clip(max=1), axis=1)))

    def find_support(self, x: int, y: int) -> int:
        """The attributes whose difference is not 0."""
        codes, other_codes = self.coordinates.codes[[x, y]]
        return bits.flags_to_subset((codes != other_codes) & (np.minimum(codes, other_codes) != MISSING))

    def compute_exact_distance(self, x: int, y: int, subset: int) -> Fraction:
        codes, other_codes = self.coordinates.codes[[x, y]].tolist()
        differences = [
            self.columns[a].compute_difference(codes[a], other_codes[a]) for a in bits.list_members(subset)
        ]
        match self.aggregation:
            case "sum":
                return sum(differences, Fraction())
            case "squares":
                return sum((difference**2 for difference in differences), Fraction())
            case "maximum":
                return max(differences, default=Fraction())
            case "product":
                return 1 - prod(
                    (1 - min(difference, Fraction(1)) for difference in differences), start=Fraction(1)
                )

    def find_exact_nearest(self, x: int, subset: int) -> tuple[Fraction, int]:
        """The distance to the nearest object of another decision, and that object, if that is at most 1.

        Otherwise the distance is 1 if it saturates, or else some number above 1.
        """
        others = np.flatnonzero(self.labels != self.labels[x])
        attributes = np.array(bits.list_members(subset), np.intp)
        weights = self.compute_weights(np.column_stack([np.full_like(others, x), others]), attributes)
        distances = self.aggregate_weights(np.column_stack([np.zeros(len(others)), weights]))[:, -1]
        others = others[distances <= distances.min(initial=1) + 2 * self.error]
        distinct_others = {self.coordinates.codes[y, attributes].tobytes(): y for y in others.tolist()}
        nearest = ((self.compute_exact_distance(x, y, subset), y) for y in distinct_others.values())
        return min([(Fraction(1 if self._saturates else 2), -1), *nearest])
