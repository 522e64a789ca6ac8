"""Orange's declarations at the top of a delimited file or a sheet."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from satred.data.io import numerals
from satred.data.io.formats.cell_grid import CellGrid, read_grid
from satred.data.io.formats.splitting import NumberedRow
from satred.data.io.raw_table import CellType, Declaration, RawColumn, RawTable, apply_declarations
from satred.data.notes import Note
from satred.data.options import MISSING_MARKERS, ReadOptions
from satred.errors import InputError

_DISCRETE_TYPES = ("d", "discrete", "categorical")
_TYPES: dict[str, CellType | None] = {
    **dict.fromkeys(("", *_DISCRETE_TYPES), None),
    **dict.fromkeys(("c", "continuous", "n", "numeric"), "numeric"),
    **dict.fromkeys(("s", "string", "text"), "text"),
    **dict.fromkeys(("t", "time"), "date"),
}
_IGNORE_FLAGS = frozenset({"i", "ignore", "m", "meta", "w", "weight"})
_FLAGS = _IGNORE_FLAGS | {"c", "class"}
_FULL_FLAGS = frozenset(flag for flag in _FLAGS if len(flag) > 1)
_ORANGE_MISSING_MARKERS = frozenset({"", "?", "NA", "nan", ".", "~"})
PREFIXED_NAME = re.compile(r"([cimw][CDST]?|[CDST][cimw]?)#(\S.*)")


def read_declared_grid(grid: CellGrid, options: ReadOptions, *, expects_orange: bool) -> RawTable | None:
    """Read `grid` by Orange's rules. Return None, and leave `grid` unread, if it has no Orange header."""
    if options.no_header:
        return None
    declarations = _take_header_rows(grid, expects_orange=expects_orange, version_1=options.version_1)
    names = grid.sample[0][1] if declarations is None else []
    # `skip_lines=0` disables the parsing of prefixes.
    has_prefixes = expects_orange if options.version_1 else options.skip_lines != 0
    if has_prefixes and any(map(PREFIXED_NAME.fullmatch, names)):
        declarations = list(map(_parse_prefixed_name, grid.sample.pop(0)[1]))
    if declarations is None:
        return None
    grid.notes.append(Note("format", "The header declares types and roles, as in Orange."))
    column_count = len(declarations)
    grid.sample = list(_pad_rows(grid.sample, column_count))
    grid.remaining_rows = _pad_rows(grid.remaining_rows, column_count)
    raw_table = apply_declarations(
        read_grid(grid, options, [declaration.name for declaration in declarations]), declarations
    )
    raw_table.missing_marks = MISSING_MARKERS | _ORANGE_MISSING_MARKERS
    missing_markers = _ORANGE_MISSING_MARKERS if options.missing_marks is None else options.missing_marks
    for column in raw_table.columns:
        if isinstance(column, RawColumn) and column.domain == ():
            column.domain = (
                None if options.version_1 else _sort_values(set(column.decode_texts()) - missing_markers)
            )
    return raw_table


def _pad_rows(rows: Iterable[NumberedRow], column_count: int) -> Iterator[NumberedRow]:
    for line, row in rows:
        yield line, row + [""] * (column_count - len(row)) if any(row) else row


def _sort_values(values: set[str]) -> tuple[str, ...]:
    sorted_values = sorted(values)
    if all(numerals.is_number(value, ".") for value in sorted_values):
        sorted_values.sort(key=lambda value: float(numerals.normalize_number(value, ".")))
    return tuple(sorted_values)


def _take_header_rows(grid: CellGrid, *, expects_orange: bool, version_1: bool) -> list[Declaration] | None:
    """Remove Orange's rows of names, types and flags from `grid`.

    Orange also writes them to CSV files, where only unabbreviated keywords cannot be data.
    """
    nonblank_indices = [index for index, (_, row) in enumerate(grid.sample) if any(row)]
    names = grid.sample[0][1]
    if len(nonblank_indices) < 3:
        return None
    full_flags = frozenset() if version_1 else _FULL_FLAGS
    # The row of types may be blank, and then every type is inferred from the cells.
    if nonblank_indices[1] == 2 and full_flags.intersection(grid.sample[2][1]):
        nonblank_indices.insert(1, 1)
    line, types = grid.sample[nonblank_indices[1]]
    # The row of flags may be blank.
    flags_index = next(
        index
        for index in range(nonblank_indices[1] + 1, nonblank_indices[2] + 1)
        if index == nonblank_indices[2] or len(grid.sample[index][1]) == len(names)
    )
    flags = [
        [token for token in _split_tokens(cell) if "=" not in token] for cell in grid.sample[flags_index][1]
    ]
    flags += [[]] * (len(names) - len(flags))
    has_valid_flags = all(map(_FLAGS.issuperset, flags))
    has_valid_types = all(type_name in _TYPES or " " in type_name for type_name in types)
    full_type_count = sum(type_name in ("continuous", "discrete") for type_name in types)
    is_abbreviated = all(type_name in _TYPES for type_name in types) or any(flags)
    # An editor may have stripped the delimiters of a blank row of flags.
    if has_valid_types and not has_valid_flags and flags_index > nonblank_indices[1] + 1:
        flags, has_valid_flags, flags_index = [], True, flags_index - 1
    if not (has_valid_types and has_valid_flags):
        if expects_orange and 2 * full_type_count > len(types):
            raise InputError(
                f"{grid.format_location(line)}: this row of Orange types, or the next row of "
                "flags, has an unknown keyword"
            )
        return None
    has_full_flag = ["class"] in flags or (is_abbreviated and any(map(full_flags.intersection, flags)))
    if not (
        full_type_count or has_full_flag or (expects_orange and is_abbreviated and not (flags and all(flags)))
    ):
        return None
    del grid.sample[: flags_index + 1]
    columns = zip(names, [*types, *[""] * len(names)], [*flags, *[[]] * len(names)], strict=False)
    return [_build_declaration(*column) for column in columns]


def _split_tokens(cell: str) -> list[str]:
    return [token.replace("\\ ", " ") for token in re.split(r"(?<!\\) ", cell) if token]


def _parse_prefixed_name(name: str) -> Declaration:
    match = PREFIXED_NAME.fullmatch(name)
    if match is None:
        return Declaration(name)
    return _build_declaration(match[2], match[1].strip("cimw").lower(), [match[1].strip("CDST")])


def _build_declaration(name: str, type_name: str, flags: list[str]) -> Declaration:
    domain = None if type_name in _TYPES else tuple(_split_tokens(type_name))
    if type_name in _DISCRETE_TYPES:
        # An empty domain is filled in from the cells.
        domain = ()
    declaration = Declaration(name, _TYPES.get(type_name), domain)
    # To Orange, a string is never a feature.
    if declaration.type == "text" or _IGNORE_FLAGS.intersection(flags):
        return replace(declaration, role="ignored")
    return replace(declaration, role="decision") if "c" in flags or "class" in flags else declaration
