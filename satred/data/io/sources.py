"""Argument handling that the public functions share: coercing a source to a table, and resolving names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from satred.data.hypergraph import Hypergraph
from satred.data.io.reading import read
from satred.data.options import Names, parse_names
from satred.data.table import System, Table
from satred.errors import InputError
from satred.formatting.messages import format_value, suggest_name


def coerce_to_source(source: object, options: Mapping[str, Any]) -> Table | Hypergraph:
    """Return `source` if it is read already, else the result of `read` with the keywords in `options`."""
    if not isinstance(source, Table | Hypergraph):
        return read(source, **options)
    if options:
        parameters = ", ".join(f"`{name}`" for name in options)
        raise InputError(f"{parameters}: pass these to read(), as the table is read already")
    return source


def coerce_to_table(source: object, options: Mapping[str, Any]) -> Table:
    table = coerce_to_source(source, options)
    if isinstance(table, Hypergraph):
        raise InputError(f"{table.source} is a hypergraph, and this needs a table")
    return table


def find_name_indices(names: Names, valid_names: Sequence[str], description: str) -> list[int]:
    """The ascending indices of `names` in `valid_names`. `description` is like "an attribute"."""
    requested_names = dict.fromkeys(parse_names(names))
    valid_name_set = set(valid_names)
    for name in requested_names:
        if name not in valid_name_set:
            message = f"{format_value(name)} is not {description}; {suggest_name(name, valid_names)}"
            raise InputError(message, value=name)
    return [index for index, name in enumerate(valid_names) if name in requested_names]


def find_name_index(name: str | int, valid_names: Sequence[str], description: str) -> int:
    """Like `find_name_indices`, for a name that must be unique. Row names may repeat."""
    index, *other_indices = find_name_indices(name, valid_names, description)
    if other_indices:
        raise InputError(f"{format_value(name)} names {1 + len(other_indices)} rows", value=name)
    return index


def restrict_attributes(system: System, attributes: Names) -> System:
    """`system` with only the named `attributes`, or unchanged if that is None."""
    if attributes is None:
        return system
    indices = find_name_indices(attributes, system.names, "an attribute")
    return replace(system, attributes=tuple(system.attributes[index] for index in indices))


def get_object_names(table: Table, system: System) -> tuple[str, ...]:
    return tuple(map(table.get_row_name, system.rows.tolist()))


def select_names(names: Sequence[str], indices: Iterable[int]) -> tuple[str, ...]:
    return tuple(names[index] for index in indices)
