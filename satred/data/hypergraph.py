"""A hypergraph: a problem that is given as its clauses."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satred.data.notes import Note
from satred.formatting.messages import truncate_text
lazy from satred.bitsets.incidence import IncidenceLists

# The criterion name that results report for a hypergraph.
HITTING_SET = "hitting-set"
_MAX_PREVIEW_EDGE_COUNT = 10


@dataclass(frozen=True, eq=False)
class Hypergraph:
    """Edge i holds the vertices whose indices are `members[starts[i] : starts[i + 1]]`."""

    vertices: tuple[str, ...]
    starts: NDArray[np.intp]
    members: NDArray[np.intp]
    source: str = "the hypergraph"
    notes: tuple[Note, ...] = ()
    # The keywords of `read` that were detected from the file, such as `format` and `encoding`.
    detected: Mapping[str, str] = field(default_factory=dict)

    @property
    def edge_count(self) -> int:
        return len(self.starts) - 1

    def build_edge_lists(self) -> IncidenceLists:
        """The edges, with the members of each sorted and distinct."""
        edge_indices = np.repeat(np.arange(self.edge_count), np.diff(self.starts))
        return IncidenceLists.from_pairs(edge_indices, self.members, self.edge_count, len(self.vertices))

    def __repr__(self) -> str:
        lines = [f"{self.source}: {self.edge_count:,} edges on {len(self.vertices):,} vertices"]
        for start, end in pairwise(self.starts[: _MAX_PREVIEW_EDGE_COUNT + 1].tolist()):
            names = ", ".join(self.vertices[member] for member in self.members[start:end][:50].tolist())
            lines.append("{" + truncate_text(names, 76) + "}")
        if self.edge_count > _MAX_PREVIEW_EDGE_COUNT:
            lines.append("...")
        return "\n".join([*lines, *self.notes])


def generate_vertex_names(vertex_count: int) -> tuple[str, ...]:
    return tuple(map(str, range(1, vertex_count + 1)))


def build_from_lists(
    vertices: tuple[str, ...], starts: NDArray[np.intp], members: NDArray[np.intp], source: str
) -> Hypergraph:
    """Like the constructor, but this sorts and deduplicates the `members` of each edge."""
    edges = Hypergraph(vertices, starts, members).build_edge_lists()
    return Hypergraph(vertices, edges.starts, edges.members, source)


def build_from_matrix(matrix: Any, vertices: tuple[str, ...] | None, source: str) -> Hypergraph:
    """One edge for each row of the Boolean `matrix`, which may be sparse. The default names are 1, 2, ..."""
    rows, columns = (indices.astype(np.intp, copy=False) for indices in matrix.nonzero())
    edges = IncidenceLists.from_pairs(rows, columns, *matrix.shape)
    return Hypergraph(vertices or generate_vertex_names(matrix.shape[1]), edges.starts, edges.members, source)
