"""Names the columns of a raw table, and resolves the names and patterns in the options."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from satred.data.io.raw_table import RawTable
from satred.data.notes import Note
from satred.data.options import DECLARED_ORDER, ReadOptions, normalize_text
from satred.errors import InputError
from satred.formatting.escaping import unescape_formula
from satred.formatting.messages import format_list, format_value, suggest_name


class ColumnOptions(NamedTuple):
    """The fields of `ReadOptions` that name columns, with each pattern replaced by its matches."""

    decision: tuple[str, ...]
    id: str | None
    ignore: tuple[str, ...]
    order: dict[str, tuple[str, ...]]
    prefer_lower: tuple[str, ...]
    nominal: tuple[str, ...]
    text: tuple[str, ...]
    numeric: tuple[str, ...]


def assign_column_names(raw_table: RawTable, *, unescape: bool) -> None:
    """Give each unnamed column a default name, and reject duplicate names."""
    used_names = {column.name for column in raw_table.columns}
    for index, column in enumerate(raw_table.columns):
        name = unescape_formula(column.name) if unescape else column.name
        if not name:
            name = f"a{index + 1}"
            while name in used_names:
                name += "_"
            if index:
                message = f"Column {index + 1} has no name and is called {name}."
                raw_table.notes.append(Note("layout", message, [name]))
        if name != column.name:
            raw_table.columns[index] = replace(column, name=name)
    check_distinct_names([column.name for column in raw_table.columns], raw_table.source)


def check_distinct_names(names: Sequence[str], source: str) -> None:
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{source}: more than one column is named {format_list(duplicates)}; "
            "rename them, or pass `no_header=True` if they are a delimited file's first row of data"
        )


def resolve_column_options(options: ReadOptions, names: Sequence[str], source: str) -> ColumnOptions:
    """Match `options` against the column `names`, and reject conflicting roles."""

    def match_columns(parameter: str, patterns: Sequence[str]) -> tuple[str, ...]:
        return _match_patterns(names, patterns, f"{source}: `{parameter}`")

    id_matches = () if options.id is None else match_columns("id", [options.id])
    if len(id_matches) > 1:
        message = f"{source}: `id` takes one column, but {format_value(options.id)} matches several"
        raise InputError(message, value=options.id)
    resolved = ColumnOptions(
        decision=match_columns("decision", options.decision),
        id=id_matches[0] if id_matches else None,
        ignore=match_columns("ignore", options.ignore),
        order={
            name: order
            for pattern, order in options.order.items()
            if (pattern, order) != (DECLARED_ORDER, ())
            for name in match_columns("order", [pattern])
        },
        prefer_lower=match_columns("prefer_lower", options.prefer_lower),
        nominal=match_columns("nominal", options.nominal),
        text=match_columns("text", options.text),
        numeric=match_columns("numeric", options.numeric),
    )
    for first_names, second_names, template in (
        (resolved.text, resolved.numeric, "{} is given to both `text` and `numeric`"),
        (
            resolved.decision,
            resolved.ignore + id_matches,
            "the decision {} is also given to `ignore` or `id`",
        ),
        (resolved.prefer_lower, resolved.nominal, "{} is given to both `prefer_lower` and `nominal`"),
    ):
        if conflict := next(filter(set(second_names).__contains__, first_names), None):
            raise InputError(f"{source}: {template.format(format_value(conflict))}", value=conflict)
    return resolved


def _match_patterns(names: Sequence[str], patterns: Sequence[str], location: str) -> tuple[str, ...]:
    """The `names` that match, in their order: exactly, else as a glob, else after normalization."""
    name_set, matched_names = set(names), set()
    for pattern in patterns:
        matches = [pattern] if pattern in name_set else [name for name in names if fnmatchcase(name, pattern)]
        matches = matches or [name for name in names if normalize_text(name) == normalize_text(pattern)]
        if not matches:
            message = f"{location} {format_value(pattern)} names no column; {suggest_name(pattern, names)}"
            raise InputError(message, value=pattern)
        matched_names.update(matches)
    return tuple(name for name in names if name in matched_names)


def matches_any_pattern(name: str, patterns: Sequence[str]) -> bool:
    return any(
        fnmatchcase(name, pattern) or normalize_text(name) == normalize_text(pattern) for pattern in patterns
    )
