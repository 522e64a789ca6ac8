"""A formal context, with the derivation operators and the three-way operators."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from satred.criteria.contexts import build_incidence
from satred.data.annotation import collect_notes
from satred.data.io.sources import (
    coerce_to_table,
    find_name_indices,
    get_object_names,
    restrict_attributes,
    select_names,
)
from satred.data.notes import Note
from satred.data.options import Names, check_choice
from satred.formatting.messages import format_count

KINDS = ("classical", "oe", "ae")

type Members = tuple[str, ...]


class Context:
    """Objects and Boolean attributes: a table without its decision, or any source that `read` accepts."""

    def __init__(self, source: object, attributes: Names = None, **options: Any) -> None:
        self.table = coerce_to_table(source, options)
        self.system = restrict_attributes(self.table.build_system(needs_decision=False), attributes)
        self.objects = get_object_names(self.table, self.system)
        self.attributes = self.system.names
        self.incidence = build_incidence(self.system)

    @property
    def notes(self) -> tuple[Note, ...]:
        return collect_notes(self.table, self.system)

    def __repr__(self) -> str:
        shape = (
            f"{format_count(len(self.objects), 'object')}, {format_count(len(self.attributes), 'attribute')}"
        )
        return f"<context of {self.table.source}: {shape}>"

    def build_matrix(self, kind: str) -> NDArray[np.bool_]:
        """Return the matrix whose classical concepts are the concepts of `kind`.

        The complement of the incidence is appended as columns for "oe", and as rows for "ae".
        """
        check_choice("`kind`", kind, KINDS)
        if kind == "classical":
            return self.incidence
        return np.concatenate([self.incidence, ~self.incidence], axis=1 if kind == "oe" else 0)

    def _select_rows(self, objects: Names) -> NDArray[np.bool_]:
        return self.incidence[find_name_indices(objects, self.objects, "an object")]

    def _select_columns(self, attributes: Names) -> NDArray[np.bool_]:
        return self.incidence.T[find_name_indices(attributes, self.attributes, "an attribute")]

    def intent(self, objects: Names) -> Members:
        """The attributes common to all `objects`."""
        return self.ae_intent(objects, ())

    def extent(self, attributes: Names) -> Members:
        """The objects that have all `attributes`."""
        return self.oe_extent(attributes, ())

    def oe_intent(self, objects: Names) -> tuple[Members, Members]:
        """The attributes common to all `objects`, and those that none of them has."""
        rows = self._select_rows(objects)
        return _filter_names(self.attributes, rows, rows[:0]), _filter_names(self.attributes, rows[:0], rows)

    def oe_extent(self, had: Names, lacked: Names) -> Members:
        """The objects that have all attributes in `had` and none in `lacked`."""
        return _filter_names(self.objects, self._select_columns(had), self._select_columns(lacked))

    def ae_extent(self, attributes: Names) -> tuple[Members, Members]:
        """The objects that have all `attributes`, and those that have none of them."""
        columns = self._select_columns(attributes)
        positive_part = _filter_names(self.objects, columns, columns[:0])
        return positive_part, _filter_names(self.objects, columns[:0], columns)

    def ae_intent(self, having: Names, lacking: Names) -> Members:
        """The attributes that all objects in `having` have and none in `lacking` has."""
        return _filter_names(self.attributes, self._select_rows(having), self._select_rows(lacking))


def _filter_names(names: Members, all_of: NDArray[np.bool_], none_of: NDArray[np.bool_]) -> Members:
    """The `names` of the columns that are all true in `all_of` and all false in `none_of`."""
    return select_names(names, np.flatnonzero(all_of.all(axis=0) & ~none_of.any(axis=0)).tolist())
