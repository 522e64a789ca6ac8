"""A layered layout of a partial order, after Sugiyama, Tagawa and Toda (1981).

Nodes are assigned to layers, and an edge gets a dummy node in each layer that it crosses. Each layer is
ordered to reduce edge crossings, and its nodes are then shifted horizontally towards their neighbours.

igraph's Sugiyama layout is no substitute: it has no per-node sizes, which keep labels from overlapping,
and its GPL licence would make SVG output depend on an optional extra.
"""

from collections.abc import Sequence
from graphlib import TopologicalSorter
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np

type Point = tuple[float, float]
type _Layers = list[list[int]]
type _Adjacency = list[list[int]]

# Lengths are in pixels.
_DUMMY_NODE_WIDTH = 10
_MIN_LAYER_GAP = 30
_EDGE_CLEARANCE = 13
# The candidate horizontal offsets of an edge's midpoint. The cost of each is its absolute value.
_BEND_OFFSETS = np.arange(-60.0, 61, 4)
_LABEL_CROSSING_COST = 24
# The approximate maximum of restarts times edges in crossing minimization.
_RESTART_EDGE_BUDGET = 3000


class Box(NamedTuple):
    """A node's bounding box: its width, and its heights above and below the node's centre."""

    width: float
    ascent: float
    descent: float


class Layout(NamedTuple):
    nodes: list[Point]
    edges: list[list[Point]]
    width: float
    height: float


def compute_layout(boxes: Sequence[Box], covers: Sequence[Sequence[int]]) -> Layout:
    """Position each parent above its children. `covers` holds pairs (child, parent) of indices of `boxes`."""
    depths = _assign_depths(len(boxes), covers)
    paths = []
    for child, parent in covers:
        dummy_depths = range(depths[parent] + 1, depths[child])
        paths.append([parent, *range(len(depths), len(depths) + len(dummy_depths)), child])
        depths += dummy_depths
    widths = [box.width for box in boxes] + [_DUMMY_NODE_WIDTH] * (len(depths) - len(boxes))
    parents: _Adjacency = [[] for _ in depths]
    children: _Adjacency = [[] for _ in depths]
    for parent, child in (segment for path in paths for segment in pairwise(path)):
        parents[child].append(parent)
        children[parent].append(child)
    layers: _Layers = [[] for _ in range(max(depths) + 1)]
    for node, depth in enumerate(depths):
        layers[depth].append(node)
    layers = _minimize_crossings(layers, parents, children)
    xs = _assign_x_coordinates(layers, widths, parents, children)
    min_x = min(x - width / 2 for x, width in zip(xs, widths, strict=True))
    total_width = max(x + width / 2 for x, width in zip(xs, widths, strict=True)) - min_x

    real_layers = [[node for node in layer if node < len(boxes)] for layer in layers]
    ascents = [max((boxes[node].ascent for node in layer), default=0) for layer in real_layers]
    descents = [max((boxes[node].descent for node in layer), default=0) for layer in real_layers]
    # The spacing grows with the width, since nearly horizontal edges are hard to read.
    min_spacing = max(76, min(0.7 * total_width / len(layers), 400))
    spacings = (
        max(min_spacing, descent + ascent + _MIN_LAYER_GAP)
        for descent, ascent in zip(descents[:-1], ascents[1:], strict=True)
    )
    ys = list(accumulate(spacings, initial=ascents[0]))
    points = [(x - min_x, float(ys[depth])) for x, depth in zip(xs, depths, strict=True)]

    obstacles = [[(points[node][0], widths[node]) for node in layer] for layer in real_layers]
    edges = [
        _route_edge(
            [points[node] for node in path], [obstacles[depths[node]] for node in path[1:-1]], total_width
        )
        for path in paths
    ]
    return Layout(points[: len(boxes)], edges, total_width, float(ys[-1] + descents[-1]))


def _route_edge(path: list[Point], obstacles: list[list[tuple[float, float]]], max_x: float) -> list[Point]:
    """Return the cheapest parabola between the endpoints that avoids all nodes, or `path` if none does.

    For each crossed layer, `obstacles` has the centre x and the width of its nodes.
    """
    if not obstacles:
        return path
    (start_x, start_y), (end_x, end_y) = path[0], path[-1]
    costs = np.abs(_BEND_OFFSETS)
    candidates = []
    for (_, y), nodes in zip(path[1:-1], obstacles, strict=True):
        fraction = (y - start_y) / (end_y - start_y)
        xs = start_x + fraction * (end_x - start_x) + 4 * fraction * (1 - fraction) * _BEND_OFFSETS
        slopes = (end_x - start_x + 4 * (1 - 2 * fraction) * _BEND_OFFSETS) / (end_y - start_y)
        centres, widths = np.reshape(nodes, (-1, 2)).T[:, :, None]
        distances = np.abs(xs - centres)
        blocked = (distances < _EDGE_CLEARANCE * np.hypot(1, slopes)).any(axis=0) | (xs < 0) | (xs > max_x)
        label_crossings = (distances < widths / 2 - 20).sum(axis=0)
        costs = np.where(blocked, np.inf, costs + _LABEL_CROSSING_COST * label_crossings)
        candidates.append((xs, y))
    best_index = costs.argmin()
    if np.isinf(costs[best_index]):
        return path
    waypoints = [(float(xs[best_index]), y) for xs, y in candidates] if _BEND_OFFSETS[best_index] else []
    return [path[0], *waypoints, path[-1]]


def _assign_depths(node_count: int, covers: Sequence[Sequence[int]]) -> list[int]:
    """Give each node the mean of its minimum and maximum feasible depth."""
    parents: dict[int, list[int]] = {node: [] for node in range(node_count)}
    for child, parent in covers:
        parents[child].append(parent)
    topological_order = list(TopologicalSorter(parents).static_order())
    depths, heights = [0] * node_count, [0] * node_count
    for node in topological_order:
        depths[node] = max((depths[parent] + 1 for parent in parents[node]), default=0)
    for node in reversed(topological_order):
        for parent in parents[node]:
            heights[parent] = max(heights[parent], heights[node] + 1)
    max_depth = max(depths)
    return [(depth + max_depth - height) // 2 for depth, height in zip(depths, heights, strict=True)]


def _minimize_crossings(layers: _Layers, parents: _Adjacency, children: _Adjacency) -> _Layers:
    """Order `layers` by the barycentre heuristic with random restarts, and return the best order."""
    positions = [0.0] * len(parents)

    def update_positions(layer: list[int]) -> None:
        for index, node in enumerate(layer):
            positions[node] = (index + 0.5) / len(layer)

    def count_crossings() -> int:
        total = 0
        for layer in layers[:-1]:
            endpoints = np.array(
                [x for node in layer for x in sorted(positions[child] for child in children[node])]
            )
            total += int(np.triu(endpoints[:, None] > endpoints).sum())
        return total

    rng = np.random.default_rng(0)
    best_layers = layers
    min_crossings = np.inf
    for attempt in range(1 + min(30, _RESTART_EDGE_BUDGET // (1 + sum(map(len, children))))):
        layers = [rng.permutation(layer).tolist() if attempt else list(layer) for layer in layers]
        for layer in layers:
            update_positions(layer)
        for sweep in range(8):
            neighbours = children if sweep % 2 else parents
            for layer in layers[-2::-1] if sweep % 2 else layers[1:]:
                layer.sort(key=lambda node: fmean(positions[neighbour] for neighbour in neighbours[node]))
                update_positions(layer)
            if (crossing_count := count_crossings()) < min_crossings:
                best_layers, min_crossings = [*map(list, layers)], crossing_count
    return best_layers


def _assign_x_coordinates(
    layers: _Layers, widths: list[float], parents: _Adjacency, children: _Adjacency
) -> list[float]:
    xs = [0.0] * len(widths)
    for layer in [*layers, *layers[::-1]] * 12:
        target_xs = [
            fmean([xs[neighbour] for neighbour in parents[node] + children[node]] or [0]) for node in layer
        ]
        for node, x in zip(layer, _remove_overlaps(target_xs, [widths[node] for node in layer]), strict=True):
            xs[node] = x
    return xs


def _remove_overlaps(target_xs: list[float], widths: list[float]) -> list[float]:
    """Return the centres nearest to `target_xs` at which no boxes overlap, by pooling adjacent violators."""
    offsets = [end - width / 2 for end, width in zip(accumulate(widths), widths, strict=True)]
    pools: list[tuple[float, int]] = []
    for x, offset in zip(target_xs, offsets, strict=True):
        total, size = x - offset, 1
        while pools and pools[-1][0] / pools[-1][1] > total / size:
            previous_total, previous_size = pools.pop()
            total, size = total + previous_total, size + previous_size
        pools.append((total, size))
    shifts = [total / size for total, size in pools for _ in range(size)]
    return [shift + offset for shift, offset in zip(shifts, offsets, strict=True)]
