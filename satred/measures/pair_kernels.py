"""Kernels that list the pairs of objects whose linear constraints are needed, and compute their weights."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.bitsets.float_lanes import FLOAT_LANES, add_floats
from satred.bitsets.lanes import (
    broadcast_word,
    clear_lowest_bit,
    find_lowest_bit,
    load_lanes,
    make_bit,
    mask_nonzero,
)
from satred.measures.distance_kernels import (
    MAX_DIFFERENCE,
    Coordinates,
    Floats,
    Singles,
    are_different,
    compute_weight,
    get_tile_range,
    scan_tile,
)
from satred.runtime.jit import compile_inline, compile_nonallocating

type Words = NDArray[np.uint64]

_SIGN_BITS = np.uint64(0x8000_0000_8000_0000)
_MIN_RESIDUAL = 1e-300
_STEPS_PER_CALL = 20_000_000


class PairFilter(NamedTuple):
    # (object_count,): the distance that each object's counterexamples must exceed, with the rounding error.
    limits: Floats
    # Whether a pair is listed once, with the greater limit of its two objects.
    is_symmetric: bool
    required: Indices
    # At most 64 attributes.
    optional: Indices
    # (len(optional) + 1, a multiple of FLOAT_LANES): a column per absorbing constraint. It has the weights,
    # and last the negated threshold, so a set violates the constraint if its sum is negative.
    absorbers: Singles
    # A pair's *load* is the sum of its weights, each as a fraction of its threshold and at most 1.
    max_load: float
    # (len(optional),)
    weight_buffer: Floats


class PairBuffers(NamedTuple):
    # (TILE_SIZE,) each.
    residuals: Floats
    weight_sums: Floats
    light_attributes: Words
    # (capacity, 2) and (capacity,): the output. The capacity is at least object_count.
    pairs: Indices
    loads: Floats


@compile_nonallocating
def fill_weights(coordinates: Coordinates, pairs: Indices, attributes: Indices, weights: Floats) -> None:
    """`pairs` has the shape (pair_count, 2), and `weights` (pair_count, len(attributes))."""
    for index in range(len(pairs)):
        row, other_row = coordinates.rows[pairs[index, 0]], coordinates.rows[pairs[index, 1]]
        for position in range(len(attributes)):
            attribute = np.uintp(attributes[position])
            difference = row[attribute] - other_row[attribute]
            weights[index, position] = compute_weight(coordinates, difference, coordinates.cutoffs[attribute])


@compile_nonallocating
def fill_supports(coordinates: Coordinates, pairs: Indices, attributes: Indices, supports: Words) -> None:
    """For each pair: the positions in `attributes`, at most 64, of those whose difference is not 0."""
    for index in range(len(pairs)):
        codes, other_codes = coordinates.codes[pairs[index, 0]], coordinates.codes[pairs[index, 1]]
        support = np.uint64(0)
        for position in range(len(attributes)):
            attribute = np.uintp(attributes[position])
            support |= make_bit(position) * np.uint64(are_different(codes[attribute], other_codes[attribute]))
        supports[index] = support


@compile_inline
def _is_failing(absorbers: Singles, subset: np.uint64) -> bool:
    """Whether `subset` of the optional attributes violates a constraint of `absorbers`."""
    width = absorbers.shape[1]
    for block in range(0, width, FLOAT_LANES):
        sums, remaining = load_lanes(absorbers, absorbers.size - width + block), subset
        while remaining:
            sums = add_floats(sums, load_lanes(absorbers, find_lowest_bit(remaining) * width + block))
            remaining = clear_lowest_bit(remaining)
        if mask_nonzero(sums & broadcast_word(_SIGN_BITS)):
            return True
    return False


@compile_inline
def _is_absorbed(
    coordinates: Coordinates, pair_filter: PairFilter, x: int, y: int, residual: float, light: np.uint64
) -> bool:
    """Whether each set that violates the pair is known to fail, split by the heaviest member."""
    row, other_row = coordinates.rows[x], coordinates.rows[y]
    while not _is_failing(pair_filter.absorbers, light):
        if not light:
            return False
        heaviest, max_weight, remaining = 0, -1.0, light
        while remaining:
            position = find_lowest_bit(remaining)
            attribute = np.uintp(pair_filter.optional[position])
            difference = row[attribute] - other_row[attribute]
            weight = compute_weight(coordinates, difference, coordinates.cutoffs[attribute])
            pair_filter.weight_buffer[position] = weight
            heaviest, max_weight = position if weight > max_weight else heaviest, max(weight, max_weight)
            remaining = clear_lowest_bit(remaining)
        superset = make_bit(heaviest)
        remaining = light = light ^ superset
        while remaining:
            position = find_lowest_bit(remaining)
            superset |= make_bit(position) * np.uint64(
                pair_filter.weight_buffer[position] <= residual - max_weight
            )
            remaining = clear_lowest_bit(remaining)
        if not _is_failing(pair_filter.absorbers, superset):
            return False
    return True


@compile_inline
def _scan_pairs(
    coordinates: Coordinates, pair_filter: PairFilter, x: int, start: int, stop: int, buffers: PairBuffers
) -> np.uintp:
    """Fill the tiles of `buffers` for the objects from `start`. Return their number, or 0 if none is open."""
    residuals, limit, limits = buffers.residuals, pair_filter.limits[x], pair_filter.limits[start:]
    size = np.uintp(
        scan_tile(coordinates, x, start, pair_filter.required, MAX_DIFFERENCE, residuals[: stop - start])
    )
    for y in range(size):
        residuals[y] = (max(limit, limits[y]) if pair_filter.is_symmetric else limit) - residuals[y]
        buffers.weight_sums[y], buffers.light_attributes[y] = 0.0, 0
    for position in range(len(pair_filter.optional)):
        attribute, bit = pair_filter.optional[position], make_bit(position)
        column, center = coordinates.columns[attribute, start:], coordinates.columns[attribute, x]
        cutoff = coordinates.cutoffs[attribute]
        for y in range(size):
            weight = compute_weight(coordinates, column[y] - center, cutoff)
            is_light = weight <= residuals[y]
            buffers.light_attributes[y] |= bit if is_light else np.uint64(0)
            buffers.weight_sums[y] += weight if is_light else residuals[y]
    return size


@compile_nonallocating
def list_pairs(
    coordinates: Coordinates, pair_filter: PairFilter, objects: Indices, buffers: PairBuffers
) -> tuple[int, int]:
    """List the pairs of the first few `objects`, and return the number of those objects and of pairs.

    A pair is omitted if the required attributes satisfy it, if its load exceeds `max_load`, or if it is
    absorbed. Its *light* attributes are those that do not satisfy it alone.
    """
    index = pair_count = 0
    max_index = min(len(objects), 1 + _STEPS_PER_CALL // coordinates.rows.size)
    while index < max_index and pair_count + len(coordinates.rows) <= len(buffers.pairs):
        x = objects[index]
        first = coordinates.class_ranges[x, 1] if pair_filter.is_symmetric else 0
        start, stop = get_tile_range(coordinates, x, first)
        while start < stop:
            for y in range(_scan_pairs(coordinates, pair_filter, x, start, stop, buffers)):
                load = buffers.weight_sums[y] / max(buffers.residuals[y], _MIN_RESIDUAL)
                if buffers.residuals[y] >= 0 and load <= pair_filter.max_load:
                    buffers.pairs[pair_count, 0], buffers.pairs[pair_count, 1] = x, start + np.intp(y)
                    buffers.loads[pair_count] = load
                    residual, light = buffers.residuals[y], buffers.light_attributes[y]
                    pair_count += not _is_absorbed(
                        coordinates, pair_filter, x, start + int(y), residual, light
                    )
            start, stop = get_tile_range(coordinates, x, stop)
        index += 1
    return index, pair_count
