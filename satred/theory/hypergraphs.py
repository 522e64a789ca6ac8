"""The characteristic matrices of hypergraphs, and the hypergraphs that a table's attributes induce."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, pairwise
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satred.data.hypergraph import Hypergraph, build_from_lists, build_from_matrix
from satred.data.intervals import compute_clique_ranges
from satred.data.io.sources import (
    coerce_to_table,
    find_name_indices,
    get_object_names,
    restrict_attributes,
    select_names,
)
from satred.data.notes import Note
from satred.data.options import Names, parse_names, to_list
from satred.data.table import MISSING, Column
from satred.errors import InputError
from satred.reduction.reduction import reduce
from satred.reduction.results import Listing

MAX_MATRIX_ENTRIES = 400_000_000


def hypergraph(edges: Iterable[Names] | NDArray[np.bool_], vertices: Names = None) -> Hypergraph:
    """Build a hypergraph from `edges`. `vertices` defaults to their members, in order of occurrence.

    `edges` may be a Boolean matrix or data frame with one edge per row. `vertices` then names its columns;
    the default is a frame's column names, or 1, 2, ...
    """
    columns = getattr(edges, "column_names", getattr(edges, "columns", None))
    rows: Any = edges
    if hasattr(rows, "toarray"):
        if rows.dtype == np.bool_:
            return _build_from_rows(rows, vertices)
        rows = rows.toarray()
    rows = np.asarray(rows) if hasattr(rows, "__array__") else list(map(to_list, rows))
    vertices = None if vertices is None else parse_names(vertices)
    if (matrix := _convert_to_boolean_matrix(rows, vertices)) is not None:
        return _build_from_rows(matrix, columns if vertices is None else vertices)
    named_edges = [parse_names(edge) for edge in rows]
    referenced_names = tuple(chain.from_iterable(named_edges))
    names = tuple(dict.fromkeys(referenced_names if vertices is None else vertices))
    find_name_indices(referenced_names, names, "a vertex")
    indices = {name: index for index, name in enumerate(names)}
    encoded_edges = [np.array([indices[name] for name in edge], np.intp) for edge in named_edges]
    return _build_from_edges(names, encoded_edges, "the hypergraph")


def _convert_to_boolean_matrix(rows: Any, vertices: tuple[str, ...] | None) -> NDArray[np.bool_] | None:
    """Return `rows` as a matrix if its entries are Booleans, or None if they are names of vertices."""
    if isinstance(rows, np.ndarray):
        if rows.ndim == 2 and rows.dtype == np.bool_:
            return rows
        rows = list(map(to_list, rows.tolist()))
    are_boolean = {isinstance(entry, bool | np.bool_) for row in rows for entry in row}
    row_lengths = set(map(len, rows))
    if True in are_boolean:
        if False in are_boolean or len(row_lengths) > 1:
            raise InputError("a Boolean matrix needs rows of one length that hold only True and False")
        return np.array(rows, np.bool_)
    are_binary = all(isinstance(entry, Real) and entry in (0, 1) for row in rows for entry in row)
    has_matrix_shape = len(row_lengths) == 1 and (
        vertices is None or (len(rows) > 1 and len(vertices) in row_lengths)
    )
    if are_binary and has_matrix_shape and any(len(set(row)) < len(row) for row in rows):
        raise InputError(
            "rows of 0 and 1 may be a matrix or edges on the vertices 0 and 1; "
            "convert a matrix to dtype bool, or list each vertex once in an edge"
        )
    return None


def _build_from_rows(matrix: Any, vertices: Names) -> Hypergraph:
    """`matrix` is a Boolean NumPy array or SciPy sparse matrix."""
    names = None if vertices is None else parse_names(vertices)
    if names is not None and not len(names) == len(set(names)) == matrix.shape[1]:
        raise InputError(f"vertices needs {matrix.shape[1]} distinct names, one for each matrix column")
    graph = build_from_matrix(matrix, names, "the hypergraph")
    return replace(graph, notes=(Note("format", "Read as a Boolean matrix with one edge per row."),))


def _build_from_edges(vertices: tuple[str, ...], edges: list[NDArray[np.intp]], source: str) -> Hypergraph:
    members = np.concatenate([np.zeros(0, np.intp), *edges])
    return build_from_lists(vertices, np.cumsum([0, *map(len, edges)]), members, source)


def _allocate_matrix(row_count: int, column_count: int) -> NDArray[np.bool_]:
    if row_count * column_count > MAX_MATRIX_ENTRIES:
        raise InputError(
            f"the matrix would be {row_count:,} by {column_count:,}; "
            f"the limit is {MAX_MATRIX_ENTRIES:,} entries"
        )
    return np.zeros((row_count, column_count), np.bool_)


def edges(graph: Hypergraph) -> list[tuple[str, ...]]:
    """Each edge as the names of its vertices."""
    return [select_names(graph.vertices, edge) for edge in graph.build_edge_lists().to_lists()]


def incidence_matrix(graph: Hypergraph) -> NDArray[np.bool_]:
    """The characteristic matrix of type one, OM: a row per vertex and a column per edge."""
    matrix = _allocate_matrix(len(graph.vertices), graph.edge_count)
    edge_lists = graph.build_edge_lists()
    matrix[edge_lists.members, edge_lists.list_row_indices()] = True
    return matrix


def cooccurrence_matrix(graph: Hypergraph) -> NDArray[np.bool_]:
    """The characteristic matrix of type two, SM: whether an edge contains both vertices."""
    vertex_count = len(graph.vertices)
    matrix = _allocate_matrix(vertex_count, vertex_count)
    for start, end in pairwise(graph.starts.tolist()):
        edge = graph.members[start:end]
        if 16 * len(edge) < vertex_count:
            matrix[edge[:, None], edge] = True
        else:
            matrix[edge] |= np.isin(np.arange(vertex_count), edge)
    return matrix


def dual(graph: Hypergraph) -> Hypergraph:
    """A vertex E1, E2, ... for each edge, and for each vertex an edge of the edges that contain it."""
    transposed = graph.build_edge_lists().transpose()
    names = tuple(f"E{edge + 1}" for edge in range(graph.edge_count))
    return Hypergraph(names, transposed.starts, transposed.members, f"the dual of {graph.source}")


def degrees(graph: Hypergraph) -> dict[str, int]:
    """For each vertex, the number of edges that contain it."""
    return dict(zip(graph.vertices, graph.build_edge_lists().count_degrees().tolist(), strict=True))


def edge_degrees(graph: Hypergraph) -> list[int]:
    """For each edge, the number of its vertices."""
    return list(graph.build_edge_lists().sizes.tolist())


def _flag_hit_edges(graph: Hypergraph, vertices: Names) -> NDArray[np.bool_]:
    """For each edge, whether it contains one of `vertices`."""
    is_selected = np.zeros(len(graph.vertices), np.bool_)
    is_selected[find_name_indices(vertices, graph.vertices, "a vertex")] = True
    return graph.build_edge_lists().count_hits(is_selected) > 0


def neighbours(graph: Hypergraph, vertex: str | int) -> tuple[str, ...]:
    """The vertices that share an edge with `vertex`, including itself: its row of SM."""
    members = graph.build_edge_lists().select_rows(_flag_hit_edges(graph, vertex)).members
    return select_names(graph.vertices, np.unique(members).tolist())


def is_transversal(graph: Hypergraph, vertices: Names) -> bool:
    """Whether `vertices` intersects every edge."""
    return bool(_flag_hit_edges(graph, vertices).all())


def minimal_transversals(
    graph: Hypergraph, max_size: int | None = None, limit: int | None = None, **settings: Any
) -> Listing:
    """List the minimal transversals lazily. `settings` are those of `reduce`."""
    return reduce(graph, **settings).reducts(max_size, limit)


def induced(source: object, attributes: Names = None, **options: Any) -> dict[str, Hypergraph]:
    """For each attribute, the hypergraph on the rows with one edge per value.

    An edge contains the rows that have the value or a missing cell.
    The hypergraph's SM is the attribute's tolerance relation.
    """
    table = coerce_to_table(source, options)
    system = restrict_attributes(table.build_system(needs_decision=False), attributes)
    rows = get_object_names(table, system)
    return {
        column.name: _build_from_edges(
            rows, _build_value_edges(column, table.missing == "value"), f"the hypergraph of {column.name}"
        )
        for column in system.attributes
    }


def _build_value_edges(column: Column, missing_is_value: bool) -> list[NDArray[np.intp]]:
    order = np.argsort(column.codes, kind="stable")
    codes, starts = np.unique(column.codes[order], return_index=True)
    rows_by_code = dict(zip(codes.tolist(), np.split(order, starts[1:]), strict=False))
    missing_rows = rows_by_code.pop(MISSING, order[:0])
    clique_ranges = compute_clique_ranges(column.intervals)
    row_groups: dict[object, list[NDArray[np.intp]]] = {}
    for code, rows in sorted(rows_by_code.items(), key=lambda item: item[1][0]):
        value = column.values[code]
        elements: Iterable[object] = clique_ranges[code] if clique_ranges else [code]
        for element in sorted(value) if isinstance(value, frozenset) else elements:
            row_groups.setdefault(element, [] if missing_is_value else [missing_rows]).append(rows)
    if len(missing_rows) and (missing_is_value or not row_groups):
        row_groups[MISSING] = [missing_rows]
    return [np.concatenate(rows) for rows in row_groups.values()]
