"""Where distances are sums, each pair of objects of different decisions gives a linear constraint."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Indices
from satred.bitsets.float_lanes import FLOAT_LANES
from satred.measures.distance_kernels import TILE_SIZE, Floats, Singles
from satred.measures.distance_space import DistanceSpace
from satred.measures.measure import LinearConstraints
from satred.measures.object_sum import list_in_scattered_order
from satred.measures.pair_kernels import PairBuffers, PairFilter, list_pairs
from satred.runtime.execution import ExecutionContext

_ABSORBER_COUNT = 4 * FLOAT_LANES
# Bounds the error of a sum of 64 weights in single precision, as long as that is below 2.
_SINGLE_PRECISION_ERROR = 2.0**-15
# The number of differences that are computed to select the lightest pairs, if not all can be stored.
_RELAXATION_STEPS = 1 << 30
_PAIRS_PER_CALL = 1 << 13


class PairConstraintBuilder:
    """Constraints on the subsets of `optional`, to which `required` is added.

    `limits` has the distance that each object's counterexamples must exceed, or -1. `is_within_limit` takes
    an object and an exact distance. With `is_symmetric`, a pair has one constraint for both of its objects.
    """

    def __init__(
        self,
        space: DistanceSpace,
        limits: Floats,
        is_within_limit: Callable[[int, Fraction], bool],
        required: int,
        optional: int,
        *,
        is_symmetric: bool,
    ) -> None:
        self._space, self._limits, self._is_within_limit = space, limits, is_within_limit
        self._required = np.array(bits.list_members(required), np.intp)
        self._optional = np.array(bits.list_members(optional), np.intp)
        self._is_symmetric = is_symmetric
        self._error = 2 * space.error

    def list_open_pairs(self, max_count: int, execution: ExecutionContext) -> Indices | None:
        """The pairs that the required attributes may not satisfy, or None if they exceed `max_count`."""
        pairs, is_complete = self._list_pairs(self._create_absorbers(0), max_count, 0, execution)
        return pairs if is_complete else None

    def build_unabsorbed_constraints(
        self, near_pairs: Indices, max_count: int, execution: ExecutionContext
    ) -> LinearConstraints:
        """Constraints that imply all others or, if those exceed `max_count`, some of the lightest.

        The lightest constraints of `near_pairs` absorb others: see encodings/measures.md.
        """
        near_pairs = self._remove_duplicates(near_pairs)
        near = self.build_constraints(near_pairs)
        order = near.rank_by_weight()[0]
        lightest = order[near.thresholds[order] > self._error][:_ABSORBER_COUNT]
        absorbers = self._create_absorbers(len(lightest))
        absorbers[:-1, : len(lightest)] = near.weights[lightest].T
        absorbers[-1, : len(lightest)] = self._error + _SINGLE_PRECISION_ERROR - near.thresholds[lightest]
        pairs, is_complete = self._list_pairs(absorbers, max_count, _RELAXATION_STEPS, execution)
        # An absorber may have absorbed itself.
        pairs = self._remove_duplicates(np.concatenate([near_pairs[lightest], pairs]))
        if len(self._required):
            # A pair that no optional attribute affects is satisfied, since some set preserves.
            pairs = pairs.compress(self._space.compute_supports(pairs, self._optional) != 0, axis=0)
        return self.build_constraints(pairs)._replace(is_complete=is_complete)

    def build_constraints(self, pairs: Indices) -> LinearConstraints:
        space, limits = self._space, self._limits
        thresholds = limits[pairs[:, 0]]
        if self._is_symmetric:
            thresholds = np.maximum(thresholds, limits[pairs[:, 1]])
        if len(self._required):
            thresholds -= space.compute_weights(pairs, self._required).sum(axis=1)

        def is_satisfied(constraint: int, subset: int) -> bool:
            x, y = pairs[constraint].tolist()
            distance = space.compute_exact_distance(x, y, subset)
            objects = (x, y) if self._is_symmetric else (x,)
            return not any(limits[z] > -1 and self._is_within_limit(z, distance) for z in objects)

        weights = space.compute_weights(pairs, self._optional)
        supports = space.compute_supports(pairs, self._optional)
        return LinearConstraints(weights, thresholds, self._error, supports, is_satisfied)

    def _remove_duplicates(self, pairs: Indices) -> Indices:
        """The distinct unordered pairs."""
        x, y = pairs.T
        # `np.unique` hashes, which takes several times as long.
        keys = np.sort(np.minimum(x, y) << 32 | np.maximum(x, y))
        keys = np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
        return np.column_stack([keys >> 32, keys & 0xFFFF_FFFF])

    def _create_absorbers(self, count: int) -> Singles:
        """A column of zeros absorbs nothing."""
        return np.zeros((len(self._optional) + 1, -(-count // FLOAT_LANES) * FLOAT_LANES), np.float32)

    def _list_pairs(
        self, absorbers: Singles, max_count: int, max_steps: int, execution: ExecutionContext
    ) -> tuple[Indices, bool]:
        """The pairs and True; or if they exceed `max_count`, the lightest within `max_steps` and False."""
        space = self._space
        pair_filter = PairFilter(
            self._limits + self._error,
            self._is_symmetric,
            self._required,
            self._optional,
            absorbers,
            max_load=np.inf,
            weight_buffer=np.empty(len(self._optional)),
        )
        capacity = space.object_count + _PAIRS_PER_CALL
        buffers = PairBuffers(
            residuals=np.empty(TILE_SIZE),
            weight_sums=np.empty(TILE_SIZE),
            light_attributes=np.empty(TILE_SIZE, np.uint64),
            pairs=np.empty((capacity, 2), np.intp),
            loads=np.empty(capacity),
        )
        objects, start, is_complete = list_in_scattered_order(space.object_count), 0, True
        pair_chunks, load_chunks = [], []
        while start < len(objects) and (is_complete or start * space.coordinates.columns.size < max_steps):
            execution.check("listing pairs of rows")
            object_count, pair_count = list_pairs(space.coordinates, pair_filter, objects[start:], buffers)
            start += object_count
            pair_chunks.append(buffers.pairs[:pair_count].copy())
            load_chunks.append(buffers.loads[:pair_count].copy())
            if sum(map(len, load_chunks)) > max_count:
                loads, is_complete = np.concatenate(load_chunks), False
                lightest = loads.argpartition(max_count // 2)[: max_count // 2]
                pair_chunks, load_chunks = [np.concatenate(pair_chunks)[lightest]], [loads[lightest]]
                pair_filter = pair_filter._replace(max_load=float(loads[lightest].max(initial=0)))
        return np.concatenate(pair_chunks), is_complete
