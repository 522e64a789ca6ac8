"""Simplification of minimal clauses: the core, interchangeable attributes and connected components.

A reduct is the core together with one reduct of each component. Attributes that occur in exactly the same
clauses are interchangeable: a reduct contains at most one of them, and any can replace it.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.incidence import IncidenceLists
from satred.runtime.jit import compile_nonallocating


class Component[Clauses = Bits](NamedTuple):
    """Connected clauses, shortest first, over variables that each represent interchangeable attributes."""

    clauses: Clauses
    # The attributes of each variable. Variables that occur in more clauses come first.
    equivalent_attributes: list[list[int]]

    @property
    def variable_count(self) -> int:
        return len(self.equivalent_attributes)


class Decomposition[Clauses = Bits](NamedTuple):
    core: int
    components: list[Component[Clauses]]


def decompose_clauses(clauses: Bits, attribute_count: int) -> Decomposition:
    """`clauses` must be non-empty, minimal and sorted by length."""
    core, parts = _partition_clauses(IncidenceLists.from_matrix(clauses, attribute_count))
    components = [
        Component(bits.sort_by_size(bits.remap_attributes(clauses[rows], new_indices, len(classes))), classes)
        for rows, new_indices, classes in parts
    ]
    return Decomposition(core, components)


def decompose_clause_lists(clauses: IncidenceLists) -> Decomposition[IncidenceLists]:
    """`decompose_clauses` for incidence lists."""
    core, parts = _partition_clauses(clauses)
    components = [
        Component(clauses.select_rows(rows).remap_columns(new_indices, len(classes)).sort_by_size(), classes)
        for rows, new_indices, classes in parts
    ]
    return Decomposition(core, components)


def _partition_clauses(clauses: IncidenceLists) -> tuple[int, list[tuple[Indices, Indices, list[list[int]]]]]:
    """The core, and for each component its clauses' indices, each attribute's variable, and the classes.

    Only the first attribute of a class has a variable; the others have -1.
    """
    starts, attributes, attribute_count = clauses.starts, clauses.members, clauses.column_count
    class_indices, roots = np.zeros(attribute_count, np.intp), np.arange(attribute_count)
    _classify_attributes(starts, attributes, class_indices, roots, np.zeros(len(attributes) + 1, np.intp))
    unit_count, degrees = np.count_nonzero(clauses.sizes == 1), clauses.count_degrees()
    degrees[attributes[:unit_count]] = 0

    by_degree = np.argsort(-degrees, kind="stable")[: np.count_nonzero(degrees)]
    classes_by_root: dict[int, dict[int, list[int]]] = {}
    for attribute, root, class_index in zip(
        by_degree.tolist(), roots[by_degree].tolist(), class_indices[by_degree].tolist(), strict=True
    ):
        classes_by_root.setdefault(root, {}).setdefault(class_index, []).append(attribute)
    clause_roots = roots[attributes[starts[unit_count:-1]]]
    order = np.argsort(clause_roots, kind="stable")
    boundaries = np.searchsorted(clause_roots[order], [*sorted(classes_by_root), attribute_count])
    variable_indices, parts = np.full(attribute_count, -1), []
    for root, (start, stop) in zip(sorted(classes_by_root), pairwise(boundaries), strict=True):
        classes = list(classes_by_root[root].values())
        variable_indices[[members[0] for members in classes]] = range(len(classes))
        parts.append((order[start:stop] + unit_count, variable_indices, classes))
    return bits.make_subset(attributes[:unit_count].tolist()), parts


@compile_nonallocating
def _classify_attributes(
    starts: Indices, attributes: Indices, class_indices: Indices, parents: Indices, subclasses: Indices
) -> None:
    """Partition refinement and union-find over the sparse clauses `starts`, `attributes`.

    Interchangeable attributes get equal `class_indices`, and connected ones the same root in `parents`; both
    have the shape (attribute_count,). The zeroed buffer `subclasses` has an entry per literal, plus one.
    """
    class_count = 1
    for clause in range(len(starts) - 1):
        # The clause splits every class that it intersects; `subclasses` has the index of the intersection.
        first_new_class, root = class_count, -1
        for index in range(starts[clause], starts[clause + 1]):
            attribute = attributes[index]
            if subclasses[class_indices[attribute]] < first_new_class:
                subclasses[class_indices[attribute]] = class_count
                class_count += 1
            class_indices[attribute] = subclasses[class_indices[attribute]]
            while parents[attribute] != attribute:
                parents[attribute] = parents[parents[attribute]]
                attribute = parents[attribute]
            if root < 0:
                root = attribute
            parents[attribute] = root
    for attribute in range(len(parents)):
        while parents[attribute] != parents[parents[attribute]]:
            parents[attribute] = parents[parents[attribute]]
