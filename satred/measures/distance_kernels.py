"""Kernels that find each object's distance to the nearest object of another decision.

They compute differences on demand from the coordinates, and hold the data of one object at a time.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.bitsets.float_lanes import (
    FLOAT_LANES,
    add_floats,
    broadcast_float,
    max_floats,
    min_floats,
    multiply_floats,
    subtract_floats,
)
from satred.bitsets.lanes import load_lanes, store_lanes
from satred.measures.trie import ATTRIBUTE, DEPTH, END, NO_OUTPUT, OUTPUT, SetTrie
from satred.runtime.jit import compile_inline, compile_nonallocating

type Floats = NDArray[np.float64]
type Singles = NDArray[np.float32]

TILE_SIZE = 256
# Differences are clipped here, which is above every threshold.
MAX_DIFFERENCE = 2.0
_STEPS_PER_CALL = 30_000_000


class Coordinates(NamedTuple):
    """The objects are sorted by decision. A wildcard is NaN."""

    # (attribute_count, object_count), and its transpose with zero columns up to a multiple of FLOAT_LANES.
    columns: Floats
    rows: Floats
    # (padded_attribute_count,): a difference above an attribute's cutoff is replaced by `nominal_difference`.
    cutoffs: Floats
    # (attribute_count,): whether a numeric attribute has no missing cell, and the weights are summed.
    is_plain: NDArray[np.bool_]
    nominal_difference: float
    # (object_count, attribute_count): the codes, which decide exactly whether a difference is 0.
    codes: NDArray[np.int32]
    # (object_count, 2): the range of the objects with the same decision.
    class_ranges: Indices
    # The weight is the difference or its square. Adding the weight w to the distance d gives
    # max(d, w, sum_factor * d + w * (1 - product_factor * d)): the sum, the maximum or the probabilistic sum.
    # The last stays at 1 under a weight above 1, where the term w avoids a tie with the limit.
    is_squared: bool
    sum_factor: float
    product_factor: float


class Query(NamedTuple):
    objects: Indices
    # (2, len(objects)): an object's loss is bounded by `slope` * (limit - distance), clipped to [0, 1].
    limits: Floats
    slope: float
    # With `skips_core_pairs`, pairs are ignored unless one of `free_attributes` tells them apart.
    skips_core_pairs: bool
    free_attributes: Indices


class Buffers(NamedTuple):
    # (TILE_SIZE,)
    tile: Floats
    # (object_count, padded_attribute_count): the weights of each neighbour at the root.
    weights: Singles
    # (depth_count, object_count + 1): the offsets in `weights` and the distances of the neighbours.
    offsets: NDArray[np.uint32]
    distances: Singles
    # (depth_count,)
    neighbour_counts: Indices


@compile_inline
def compute_weight(coordinates: Coordinates, difference: float, cutoff: float) -> float:
    difference = abs(difference)
    difference = coordinates.nominal_difference if difference > cutoff else difference
    difference = difference if difference > 0.0 else 0.0
    difference = difference if difference < MAX_DIFFERENCE else MAX_DIFFERENCE
    return difference * difference if coordinates.is_squared else difference


@compile_inline
def scan_tile(
    coordinates: Coordinates, x: int, start: int, attributes: Indices, limit: float, tile: Floats
) -> int:
    """Fill `tile` with the distances to the objects from `start`. Stop with 0 if none is below `limit`."""
    size = np.uintp(len(tile))
    for y in range(size):
        tile[y] = 0.0
    for index in range(len(attributes)):
        attribute = attributes[index]
        column, center = coordinates.columns[attribute, start:], coordinates.columns[attribute, x]
        if not coordinates.is_plain[attribute]:
            cutoff = coordinates.cutoffs[attribute]
            for y in range(size):
                old, weight = tile[y], compute_weight(coordinates, column[y] - center, cutoff)
                new = coordinates.sum_factor * old + weight * (1.0 - coordinates.product_factor * old)
                new = new if new > weight else weight
                tile[y] = new if new > old else old
        elif coordinates.is_squared:
            for y in range(size):
                tile[y] += (column[y] - center) * (column[y] - center)
        else:
            for y in range(size):
                tile[y] += abs(column[y] - center)
        if index & 3 == 3 or index == len(attributes) - 1:
            near_count = 0
            for y in range(size):
                near_count += tile[y] < limit
            if not near_count:
                return 0
    return len(tile)


@compile_inline
def get_tile_range(coordinates: Coordinates, x: int, start: int) -> tuple[int, int]:
    """The next objects from `start` whose decision is not that of `x`."""
    class_start, class_stop = coordinates.class_ranges[x, 0], coordinates.class_ranges[x, 1]
    start = class_stop if start == class_start else start
    return start, min(start + TILE_SIZE, class_start if start < class_start else len(coordinates.rows))


@compile_inline
def are_different(code: int, other_code: int) -> bool:
    return (code != other_code) & (min(code, other_code) >= 0)


@compile_inline
def _is_skipped(coordinates: Coordinates, query: Query, x: int, y: int) -> bool:
    if not query.skips_core_pairs:
        return False
    for attribute in query.free_attributes:
        if are_different(coordinates.codes[x, attribute], coordinates.codes[y, attribute]):
            return False
    return True


@compile_nonallocating
def find_nearest(
    coordinates: Coordinates,
    query: Query,
    attributes: Indices,
    tile: Floats,
    distances: Floats,
    nearest: Indices,
) -> None:
    """Fill `distances` and `nearest` for `query.objects`. A distance is at most the object's upper limit.

    The search for an object ends at the first tile with a distance below its lower limit.
    """
    for index in range(len(query.objects)):
        x, distance = query.objects[index], query.limits[1, index]
        start, stop = get_tile_range(coordinates, x, 0)
        while start < stop and distance >= query.limits[0, index]:
            for offset in range(scan_tile(coordinates, x, start, attributes, distance, tile[: stop - start])):
                if tile[offset] < distance and not _is_skipped(coordinates, query, x, start + offset):
                    distance, nearest[index] = tile[offset], start + offset
            start, stop = get_tile_range(coordinates, x, stop)
        distances[index] = distance


@compile_inline
def _list_root_neighbours(
    coordinates: Coordinates, query: Query, index: int, common: Indices, buffers: Buffers
) -> int:
    x, limit, count = query.objects[index], query.limits[1, index], 0
    center, cutoffs = coordinates.rows[x], coordinates.cutoffs
    start, stop = get_tile_range(coordinates, x, 0)
    while start < stop:
        for offset in range(scan_tile(coordinates, x, start, common, limit, buffers.tile[: stop - start])):
            if buffers.tile[offset] < limit and not _is_skipped(coordinates, query, x, start + offset):
                row, weights = coordinates.rows[start + offset], buffers.weights[count]
                for a in range(np.uintp(len(row))):
                    weights[a] = compute_weight(coordinates, row[a] - center[a], cutoffs[a])
                buffers.offsets[0, count], buffers.distances[0, count] = (
                    count * len(row),
                    buffers.tile[offset],
                )
                count += 1
        start, stop = get_tile_range(coordinates, x, stop)
    return count


@compile_nonallocating
def add_trie_losses(
    coordinates: Coordinates, query: Query, index: int, trie: SetTrie, buffers: Buffers, losses: Singles
) -> int:
    """Add the losses of some objects from `query.objects[index]`, and return the index of the next.

    `losses` has the shape (output_count, 2, padded_attribute_count), or without extensions a last size of 1.
    """
    nodes, weights, width = trie.nodes, buffers.weights.reshape(-1), losses.shape[2]
    sum_factor, product_factor = np.float32(coordinates.sum_factor), np.float32(coordinates.product_factor)
    one, slope, step_count = np.float32(1), np.float32(query.slope), 0
    is_sum = sum_factor == one and not product_factor
    while index < len(query.objects) and step_count < _STEPS_PER_CALL:
        buffers.neighbour_counts[0] = _list_root_neighbours(coordinates, query, index, trie.common, buffers)
        step_count += coordinates.rows.size // 4
        limits = np.float32(query.limits[0, index]), np.float32(query.limits[1, index])
        index += 1
        node = np.uintp(0)
        while node < len(nodes):
            depth, attribute = np.uintp(nodes[node, DEPTH]), np.uintp(nodes[node, ATTRIBUTE])
            parent, output, count = depth - np.uintp(1), nodes[node, OUTPUT], np.uintp(0)
            offsets, distances = buffers.offsets[depth], buffers.distances[depth]
            for entry in range(np.uintp(buffers.neighbour_counts[parent])):
                offset, old = buffers.offsets[parent, entry], buffers.distances[parent, entry]
                weight = weights[offset + attribute]
                new = old + weight
                if not is_sum:
                    new = max(old, weight, sum_factor * old + weight * (one - product_factor * old))
                offsets[count], distances[count] = offset, new
                count += np.uintp(new < limits[1])
            buffers.neighbour_counts[depth] = count
            step_count += buffers.neighbour_counts[parent] + 4
            if not count:
                node = np.uintp(nodes[node, END])
                continue
            node += np.uintp(1)
            if output == NO_OUTPUT:
                continue
            if width == 1:
                distance = limits[1]
                for entry in range(count):
                    distance = min(distance, distances[entry])
                for side in range(2):
                    losses[output, side, 0] += min(max((limits[side] - distance) * slope, np.float32(0)), one)
                continue
            for block in range(0, width, FLOAT_LANES):
                minima = broadcast_float(limits[1])
                for entry in range(count):
                    old, added = distances[entry], load_lanes(weights, offsets[entry] + block)
                    if is_sum:
                        added = add_floats(added, broadcast_float(old))
                    else:
                        total = multiply_floats(added, broadcast_float(one - product_factor * old))
                        total = add_floats(total, broadcast_float(sum_factor * old))
                        added = max_floats(max_floats(added, total), broadcast_float(old))
                    minima = min_floats(minima, added)
                for side in range(2):
                    loss = subtract_floats(broadcast_float(limits[side]), minima)
                    loss = max_floats(multiply_floats(loss, broadcast_float(slope)), broadcast_float(0))
                    position = (2 * output + side) * width + block
                    total = add_floats(load_lanes(losses, position), min_floats(loss, broadcast_float(one)))
                    store_lanes(losses, position, total)
    return index
