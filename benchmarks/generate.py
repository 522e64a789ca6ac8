"""Seeded inputs, for the sizes and shapes that the public data lacks."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray


def write_table(path: Path, cells: NDArray[np.generic], decision_count: int = 1) -> None:
    attribute_count = cells.shape[1] - decision_count
    names = [f"a{index}" for index in range(attribute_count)] + [
        f"d{index}" for index in range(decision_count)
    ]
    with path.open("w") as file:
        print(",".join(names), file=file)
        for start in range(0, len(cells), 10_000):
            file.writelines(",".join(map(str, row)) + "\n" for row in cells[start : start + 10_000].tolist())


def _generate_records(rng: Generator, row_count: int) -> NDArray[np.int64]:
    """Thirty attributes: ten independent ones of six values, and functions of two or three of those.

    The decision is a function of five of the ten. One seed gives the same functions at any number of rows.
    """
    (function_rng,) = rng.spawn(1)
    base = rng.integers(0, 6, (row_count, 10))

    def derive_column(arity: int, value_count: int) -> NDArray[np.int64]:
        sources = function_rng.choice(10, arity, replace=False)
        return function_rng.integers(0, value_count, (6,) * arity)[tuple(base[:, sources].T)]

    return np.column_stack(
        [base, *(derive_column(2 + index % 2, 12) for index in range(20)), derive_column(5, 3)]
    )


def generate_tall(path: Path, rng: Generator, row_count: int) -> None:
    write_table(path, _generate_records(rng, row_count))


def generate_tall_incomplete(path: Path, rng: Generator, row_count: int) -> None:
    cells = _generate_records(rng, row_count).astype(object)
    cells[:, :-1][rng.random((row_count, 30)) < 0.02] = "?"
    write_table(path, cells)


def generate_tall_set_valued(path: Path, rng: Generator, row_count: int) -> None:
    cells = _generate_records(rng, row_count).astype(object)
    for row, column in np.argwhere(rng.random((row_count, 30)) < 0.05):
        cells[row, column] = f"{{{cells[row, column]};{rng.integers(6)}}}"
    write_table(path, cells)


def generate_tall_ordered(path: Path, rng: Generator, row_count: int) -> None:
    """Fifteen grades, and a class that rises with a weighted sum of eight of them."""
    grades = rng.integers(0, 10, (row_count, 15))
    score = grades[:, :8] @ rng.random(8)
    write_table(path, np.column_stack([grades, np.digitize(score, np.quantile(score, [0.25, 0.5, 0.75]))]))


def generate_uniform(
    path: Path,
    rng: Generator,
    row_count: int,
    attribute_count: int,
    value_count: int,
    decision_count: int = 1,
) -> None:
    """Independent cells, and binary decisions."""
    cells = [
        rng.integers(0, value_count, (row_count, attribute_count)),
        rng.integers(0, 2, (row_count, decision_count)),
    ]
    write_table(path, np.column_stack(cells), decision_count)


def generate_hypergraph(
    path: Path, rng: Generator, vertex_count: int, edge_count: int, min_size: int, max_size: int
) -> None:
    lines = (
        " ".join(
            map(
                str,
                np.sort(rng.choice(vertex_count, rng.integers(min_size, max_size + 1), replace=False)) + 1,
            )
        )
        for _ in range(edge_count)
    )
    path.write_text("\n".join(lines) + "\n")


def _write_shuffled_edges(path: Path, rng: Generator, edges: list[list[int]]) -> None:
    """Vertices are numbered from 0 in `edges`, and at random in the file, whose lines are shuffled too."""
    labels = (rng.permutation(max(map(max, edges)) + 1) + 1).tolist()
    lines = [" ".join(map(str, sorted(labels[vertex] for vertex in edge))) for edge in edges]
    rng.shuffle(lines)
    path.write_text("\n".join(lines) + "\n")


def _list_grid_edges(row_count: int, column_count: int) -> list[list[int]]:
    vertex_count = row_count * column_count
    across = [[vertex, vertex + 1] for vertex in range(vertex_count) if (vertex + 1) % column_count]
    return across + [[vertex, vertex + column_count] for vertex in range(vertex_count - column_count)]


def generate_cycle(path: Path, rng: Generator, vertex_count: int) -> None:
    _write_shuffled_edges(
        path, rng, [[vertex, (vertex + 1) % vertex_count] for vertex in range(vertex_count)]
    )


def generate_tree(path: Path, rng: Generator, vertex_count: int) -> None:
    _write_shuffled_edges(
        path, rng, [[int(rng.integers(vertex)), vertex] for vertex in range(1, vertex_count)]
    )


def generate_grid(path: Path, rng: Generator, row_count: int, column_count: int) -> None:
    _write_shuffled_edges(path, rng, _list_grid_edges(row_count, column_count))


def generate_grid_domination(path: Path, rng: Generator, row_count: int, column_count: int) -> None:
    """The closed neighbourhoods of a grid, whose hitting sets are its dominating sets."""
    neighbourhoods = [[vertex] for vertex in range(row_count * column_count)]
    for first, second in _list_grid_edges(row_count, column_count):
        neighbourhoods[first].append(second)
        neighbourhoods[second].append(first)
    _write_shuffled_edges(path, rng, neighbourhoods)


def generate_threshold_graph(path: Path, rng: Generator, vertex_count: int) -> None:
    """The last vertex and about half of the others are adjacent to all vertices before them."""
    dominating = [*np.flatnonzero(rng.random(vertex_count - 1) < 0.5).tolist(), vertex_count - 1]
    _write_shuffled_edges(path, rng, [[other, vertex] for vertex in dominating for other in range(vertex)])


def generate_layered_paths(path: Path, rng: Generator, layer_count: int, layer_size: int) -> None:
    """The paths through a layered graph, in which each vertex has two successors."""
    paths = [[vertex] for vertex in range(layer_size)]
    for layer_start in range(layer_size, layer_count * layer_size, layer_size):
        successors = [layer_start + rng.choice(layer_size, 2, replace=False) for _ in range(layer_size)]
        paths = [[*prefix, int(vertex)] for prefix in paths for vertex in successors[prefix[-1] % layer_size]]
    _write_shuffled_edges(path, rng, paths)


def generate_gaussian(path: Path, rng: Generator, row_count: int, attribute_count: int) -> None:
    """Three overlapping classes of normally distributed numbers."""
    decisions = rng.integers(0, 3, row_count)
    means = rng.normal(0, 0.7, (3, attribute_count))
    cells = np.column_stack([rng.normal(means[decisions]), decisions])
    header = ",".join([*(f"a{index + 1}" for index in range(attribute_count)), "d"])
    np.savetxt(path, cells, ["%.4f"] * attribute_count + ["%d"], ",", header=header, comments="")


GENERATORS: dict[str, Callable[..., None]] = {
    "tall": generate_tall,
    "tall-incomplete": generate_tall_incomplete,
    "tall-set-valued": generate_tall_set_valued,
    "tall-ordered": generate_tall_ordered,
    "gaussian": generate_gaussian,
    "uniform": generate_uniform,
    "hypergraph": generate_hypergraph,
    "hypergraph-cycle": generate_cycle,
    "hypergraph-tree": generate_tree,
    "hypergraph-grid": generate_grid,
    "hypergraph-domination": generate_grid_domination,
    "hypergraph-threshold": generate_threshold_graph,
    "hypergraph-paths": generate_layered_paths,
}
