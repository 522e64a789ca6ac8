"""Building small inputs for tests."""

import numpy as np
from hypothesis import strategies as st

from satred.data.hypergraph import Hypergraph
from satred.data.table import MISSING, Column, Table


def make_column(name, cells):
    """Numbers or frozensets of text, with None for missing."""
    is_set_valued = any(isinstance(cell, frozenset) for cell in cells)
    values = sorted({cell for cell in cells if cell is not None}, key=sorted if is_set_valued else None)
    codes = np.array([MISSING if cell is None else values.index(cell) for cell in cells], np.int32)
    return Column(name, codes, tuple(values), "set" if is_set_valued else "numeric")


def make_table(rows, *decisions, missing="wildcard"):
    """The attributes are named 0, 1, ..., and the decision columns d0, d1, ..."""
    columns = [make_column(str(a), cells) for a, cells in enumerate(zip(*rows, strict=True))]
    decision_columns = [make_column(f"d{index}", cells) for index, cells in enumerate(decisions)]
    return Table(
        (*columns, *decision_columns),
        len(rows),
        tuple(decision_column.name for decision_column in decision_columns),
        missing=missing,
    )


def make_hypergraph(attribute_count, edges):
    """The vertices are named 0, 1, ..."""
    starts = np.cumsum([0, *map(len, edges)])
    members = np.array([vertex for edge in edges for vertex in edge], np.intp)
    return Hypergraph(tuple(map(str, range(attribute_count))), starts, members)


def generate_edges(seed, attribute_count=9, edge_count=12, size=3):
    rng = np.random.default_rng(seed)
    return [rng.choice(attribute_count, size, replace=False).tolist() for _ in range(edge_count)]


def write_edge_file(path, attribute_count, edge_count, size):
    """A random hypergraph, as a file."""
    edges = generate_edges(0, attribute_count, edge_count, size)
    path.write_text("".join(" ".join(str(vertex + 1) for vertex in edge) + "\n" for edge in edges))
    return path


def to_index_sets(reducts):
    """Reducts in those names as a set of sets of numbers. None may come twice."""
    index_sets = [frozenset(map(int, reduct)) for reduct in reducts]
    assert len(index_sets) == len(set(index_sets))
    return set(index_sets)


@st.composite
def draw_rows_and_decisions(draw, cells, max_rows=9, max_attribute_count=6, class_count=3):
    row_count, attribute_count = draw(st.integers(1, max_rows)), draw(st.integers(0, max_attribute_count))
    rows = draw(
        st.lists(
            st.lists(cells, min_size=attribute_count, max_size=attribute_count),
            min_size=row_count,
            max_size=row_count,
        )
    )
    return rows, draw(st.lists(st.integers(0, class_count - 1), min_size=row_count, max_size=row_count))
