import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import satred
from satred.theory import hypergraphs
from tests.definitions import reducts, tolerance
from tests.tables import make_hypergraph, make_table, to_index_sets
from tests.theory.samples import NUMBERS, SETS, generate_rows


@given(
    edges=st.lists(st.lists(st.integers(0, 5), max_size=4), max_size=6), vertex_count=st.sampled_from([6, 70])
)
def test_matrices_degrees_and_dual_match_definitions(edges, vertex_count):
    graph, vertices = make_hypergraph(vertex_count, edges), range(vertex_count)
    incidence = [[v in edge for edge in edges] for v in vertices]
    cooccurrence = [[any(v in edge and w in edge for edge in edges) for w in vertices] for v in vertices]
    assert hypergraphs.incidence_matrix(graph).tolist() == incidence
    assert hypergraphs.cooccurrence_matrix(graph).tolist() == cooccurrence
    assert hypergraphs.incidence_matrix(hypergraphs.dual(graph)).T.tolist() == incidence
    assert hypergraphs.degrees(graph) == {str(v): sum(incidence[v]) for v in vertices}
    assert hypergraphs.edge_degrees(graph) == [len(set(edge)) for edge in edges]
    assert hypergraphs.neighbours(graph, 2) == tuple(str(w) for w in vertices if cooccurrence[2][w])
    assert hypergraphs.edges(hypergraphs.hypergraph(edges, vertices)) == [
        tuple(map(str, sorted(set(edge)))) for edge in edges
    ]


@given(edges=st.lists(st.sets(st.integers(0, 4)), max_size=6), subset=st.sets(st.integers(0, 4)))
def test_transversals_match_definition(edges, subset):
    graph = hypergraphs.hypergraph(edges, range(5))
    assert hypergraphs.is_transversal(graph, subset) == all(edge & subset for edge in edges)
    assert to_index_sets(hypergraphs.minimal_transversals(graph)) == reducts.find_minimal_transversals(
        5, edges
    )


@given(rows=generate_rows(NUMBERS) | generate_rows(SETS), missing=st.sampled_from(["wildcard", "value"]))
def test_induced_cooccurrence_equals_tolerance_relation(rows, missing):
    for name, graph in hypergraphs.induced(make_table(rows, missing=missing)).items():
        related = [set(np.flatnonzero(row)) for row in hypergraphs.cooccurrence_matrix(graph)]
        assert related == tolerance.compute_granules(rows, [int(name)], missing)


def test_induced_hypergraphs_match_published_example():
    graphs = hypergraphs.induced(satred.example("students"))
    assert hypergraphs.edges(graphs["Chemistry"]) == [("x1", "x4", "x5", "x6"), ("x2", "x3", "x4")]
    related = np.all([*map(hypergraphs.cooccurrence_matrix, graphs.values())], axis=0)
    assert {tuple(np.flatnonzero(row) + 1) for row in related} == {(1, 4, 5), (2, 3), (6,)}


def test_invalid_input_is_rejected():
    with pytest.raises(satred.InputError, match="'c' is not a vertex"):
        hypergraphs.hypergraph([["a", "c"]], ["a", "b"])
    with pytest.raises(satred.InputError, match="30,000 by 30,000"):
        hypergraphs.cooccurrence_matrix(hypergraphs.hypergraph([range(30_000)]))
