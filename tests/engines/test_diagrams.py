"""Counting with decision diagrams, against brute force, the search and closed forms."""

import random
from collections import Counter
from itertools import combinations, product
from math import comb, prod

import numpy as np
import pytest

import satred
from satred.bitsets import bits
from satred.engines.common import thresholds
from satred.engines.diagrams import ordering
from satred.engines.diagrams.node_table import DiagramTooLargeError
from satred.engines.diagrams.transversal_diagram import TransversalDiagram
from satred.runtime.execution import ExecutionContext
from satred.runtime.status import Status
from tests.definitions.reducts import find_minimal_transversals
from tests.tables import make_hypergraph


def generate_minimal_edges(rng, vertex_count, edge_count, max_size):
    edges = {frozenset(rng.sample(range(vertex_count), rng.randint(2, max_size))) for _ in range(edge_count)}
    return [sorted(edge) for edge in edges if not any(other < edge for other in edges)]


def shuffle_vertices(vertex_count, edges):
    labels = random.Random(0).sample(range(vertex_count), vertex_count)
    return [[labels[vertex] for vertex in edge] for edge in edges]


def list_cycle_edges(vertex_count):
    return shuffle_vertices(
        vertex_count, [[index, (index + 1) % vertex_count] for index in range(vertex_count)]
    )


def count_cycle_covers(vertex_count):
    """The complement of a minimal cover divides the cycle into arcs of two or three vertices."""
    return {
        vertex_count - arc_count: vertex_count * comb(arc_count, vertex_count - 2 * arc_count) // arc_count
        for arc_count in range(-(-vertex_count // 3), vertex_count // 2 + 1)
    }


def to_matrix(vertex_count, edges):
    return bits.from_subsets(map(bits.make_subset, edges), vertex_count)


def make_reduction(vertex_count, edges, **options):
    return satred.reduce(make_hypergraph(vertex_count, edges), engine="search", **options)


@pytest.fixture
def use_tiny_slices(monkeypatch):
    """Every kernel is resumed many times, the tables grow, and the cache overwrites its entries."""
    monkeypatch.setattr(thresholds, "DIAGRAM_STEPS_PER_SLICE", 7)
    monkeypatch.setattr(thresholds, "DIAGRAM_VISITS_PER_SLICE", 7)
    monkeypatch.setattr(thresholds, "MIN_DIAGRAM_NODES", 4)
    monkeypatch.setattr(thresholds, "MAX_DIAGRAM_CACHE_SIZE", 16)


@pytest.mark.usefixtures("use_tiny_slices")
@pytest.mark.parametrize("max_weight", [1, 3, 2**31 - 1])
def test_weighted_counts_agree_with_brute_force_in_any_order(max_weight):
    rng = random.Random(max_weight)
    for _ in range(60):
        edges = generate_minimal_edges(rng, 9, rng.randint(1, 25), rng.randint(2, 6))
        # The vertices are spread over up to three words.
        variable_count, max_size = rng.choice([9, 64, 128, 150]), rng.choice([2, 3, 9])
        variables = rng.sample(range(variable_count), 9)
        weights = [rng.randint(max(1, max_weight - 2), max_weight) for _ in range(variable_count)]
        expected = Counter()
        for transversal in find_minimal_transversals(9, edges):
            if len(transversal) <= max_size:
                expected[len(transversal)] += prod(weights[variables[vertex]] for vertex in transversal)
        clauses = to_matrix(variable_count, [[variables[vertex] for vertex in edge] for edge in edges])
        diagram = TransversalDiagram(clauses, np.array(rng.sample(range(variable_count), variable_count)))
        *_, counts = diagram.count_by_size(np.array(weights), max_size)
        assert Counter(counts) == expected


@pytest.mark.parametrize("max_node_count", [256, 1 << 20])
@pytest.mark.parametrize("share", [(1, 1), (1, 1000), (-3, 0.5)])
def test_any_interleaving_gives_the_sizes_of_the_listed_reducts(monkeypatch, share, max_node_count):
    settings = dict.fromkeys(["LARGE_DIAGRAM_SHARE", "EQUAL_DIAGRAM_SHARE", "SMALL_DIAGRAM_SHARE"], share)
    settings |= {"TASKS_BEFORE_DIAGRAM": 1, "STEPS_PER_TASK": 2000, "DIAGRAM_STEPS_PER_SLICE": 500}
    settings |= {"MIN_DIAGRAM_NODES": 256, "MAX_DIAGRAM_NODES": max_node_count}
    for name, value in settings.items():
        monkeypatch.setattr(thresholds, name, value)
    rng = random.Random(1)
    for _ in range(8):
        # Vertex 18 is equivalent to vertex 0, and there are a core and a second component.
        edges = generate_minimal_edges(rng, 18, rng.randint(15, 40), 4)
        edges = [[*edge, 18] if 0 in edge else edge for edge in edges] + [[19], [20, 21], [21, 22]]
        reduction = make_reduction(23, edges, jobs=rng.choice([1, 2]))
        sizes = sorted(map(len, reduction.reducts()))
        for max_size in None, 2, sizes[len(sizes) // 2]:
            expected = Counter(size for size in sizes if size <= (max_size or 23))
            assert reduction.count(max_size).by_size == expected


@pytest.mark.parametrize("max_size", [None, 210])
def test_a_shuffled_cycle_has_its_closed_form(max_size):
    expected = {size: count for size, count in count_cycle_covers(400).items() if size <= (max_size or 400)}
    assert make_reduction(400, list_cycle_edges(400)).count(max_size, time_limit=60).by_size == expected


def test_counts_past_the_limb_limit_are_refused(monkeypatch):
    monkeypatch.setattr(thresholds, "MAX_DIAGRAM_LIMBS", 1)
    diagram = TransversalDiagram(to_matrix(4, [[0, 1], [2, 3]]), np.arange(4))
    with pytest.raises(DiagramTooLargeError):
        list(diagram.count_by_size(np.full(4, 2**30), 4))


def test_many_regular_clauses_are_compressed():
    """A minimal hitting set of a product of families is one of a single factor."""
    factors = [list(combinations(range(start, start + 6), 2)) for start in range(0, 18, 6)]
    edges = [sum(parts, ()) for parts in product(*factors)]
    clauses = to_matrix(18, shuffle_vertices(18, edges))
    diagram = TransversalDiagram(clauses, ordering.order_by_correlation(clauses, 18))
    assert diagram.insert_clauses(10**6)
    assert diagram.node_count < 40
    *_, counts = diagram.count_by_size(np.ones(18, np.intp), 18)
    assert +Counter(counts) == {5: 3 * 6}


@pytest.mark.parametrize(
    ("edges", "max_width"),
    [
        ([[index, (index + 1) % 255] for index in range(255)], 2),
        ([[index, (index - 1) // 2] for index in range(1, 255)], 7),
        ([[index, index + step] for step in (1, 5) for index in range(255 - step)], 6),
    ],
    ids=["cycle", "binary tree", "helix"],
)
def test_a_narrow_order_is_found_after_shuffling(edges, max_width):
    clauses = to_matrix(255, shuffle_vertices(255, edges))
    order, width = ordering.find_narrow_order(clauses, np.arange(255), 32, ExecutionContext())
    assert sorted(order) == list(range(255))
    assert width <= max_width


@pytest.mark.parametrize("stop_error", [KeyboardInterrupt, satred.TimeLimitError])
def test_a_stopped_count_is_a_lower_bound_for_each_size(monkeypatch, stop_error):
    def stop_after_some_slices(diagram, weights, max_size):
        yield from [None] * 100
        raise stop_error("stopped")

    monkeypatch.setattr(TransversalDiagram, "count_by_size", stop_after_some_slices)
    try:
        count = make_reduction(120, list_cycle_edges(120)).count()
    except satred.Interrupted as interruption:
        count = interruption.partial
    assert not count.complete
    assert count.by_size
    assert all(partial <= count_cycle_covers(120)[size] for size, partial in count.by_size.items())


def test_the_time_limit_stops_a_diagram_that_has_all_the_turns(monkeypatch):
    for name in "LARGE_DIAGRAM_SHARE", "EQUAL_DIAGRAM_SHARE", "SMALL_DIAGRAM_SHARE":
        monkeypatch.setattr(thresholds, name, (10**9, 1))
    edges = generate_minimal_edges(random.Random(0), 300, 900, 3)
    assert make_reduction(300, edges).count(time_limit=0.3).status == Status.TIMED_OUT
