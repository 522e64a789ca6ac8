"""Writes selected columns of a table as CSV or TSV."""

import codecs
import csv
import gzip
import io
import logging
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from satred.data.io.cells import needs_quotes
from satred.data.io.column_names import matches_any_pattern
from satred.data.io.formats.orange import PREFIXED_NAME
from satred.data.io.formats.registry import NON_DELIMITED_SUFFIXES
from satred.data.io.interval_cells import format_intervals, has_intervals
from satred.data.io.numerals import find_proven_decimal_marks
from satred.data.io.raw_table import encode_cells
from satred.data.io.row_names import is_row_names
from satred.data.options import MISSING_MARKERS, ReadOptions
from satred.data.table import MISSING, NO_CROSS, Column, Table, are_crosses
from satred.errors import InputError
from satred.formatting.escaping import escape_formula
from satred.formatting.messages import format_value, suggest_name
from satred.runtime.files import FilePath, open_output

_CHUNK_CELL_COUNT = 1 << 18
# At the start of a file, these can begin a comment, XML, LERS or JSON.
_MARKUP_PREFIXES = ("# ", "<", "[", "{")
_AMBIGUOUS_NUMBER = re.compile(r"(?<![0-9])[1-9][0-9]{0,2}\.[0-9]{3}(?![0-9])")


def check_output_name(path: FilePath) -> str:
    """Return `path` in lower case and without .gz. Raise if its suffix names an unsupported format."""
    lowercase_name = os.fsdecode(path).lower().removesuffix(".gz")
    if lowercase_name.endswith(NON_DELIMITED_SUFFIXES):
        raise InputError(
            f"{os.fsdecode(path)}: tables are written as CSV or TSV; end the name in .csv or .tsv"
        )
    return lowercase_name


def write_table(
    table: Table, names: Iterable[str], path: FilePath, input_paths: Iterable[FilePath | None] = ()
) -> None:
    """Write the row names, the columns in `names` and the decision, spelled as in the source.

    Read with the options of its source, the file is the same table.
    If `table.decision` is None, the decision is written only if `names` lists it.
    """
    lowercase_name = check_output_name(path)
    columns = _select_columns(table, list(names))
    options = table.options
    delimiter = "\t" if lowercase_name.endswith((".tsv", ".tab")) else options.delimiter or ","
    formatters = [_CellFormatter(column, options, delimiter) for column in columns]
    header = [escape_formula(column.name) for column in columns]
    id_header, row_names = _choose_row_names(table, columns)
    if row_names is not None:
        header.insert(0, escape_formula(id_header))
    encoder = codecs.getincrementalencoder(options.encoding or "utf-8")()
    with open_output(path, (table.source, *input_paths), binary=True) as file, ExitStack() as stack:
        is_compressed = os.fsdecode(path).lower().endswith(".gz")
        stream = stack.enter_context(gzip.GzipFile("", "wb", 6, file)) if is_compressed else file
        chunk_row_count = _CHUNK_CELL_COUNT // (len(header) or 1) + 1
        stream.write(encoder.encode("\n" * (options.skip_lines or 0) + _format_rows([header], delimiter)))
        for start in range(0, table.row_count, chunk_row_count):
            rows = slice(start, start + chunk_row_count)
            cells = [formatter.format_cells(rows) for formatter in formatters]
            if row_names is not None:
                cells.insert(0, [*map(escape_formula, row_names[rows])])
            elif cells:
                # A reader skips a row of empty cells.
                placeholder = formatters[0].empty_row_placeholder
                cells[0] = [row[0] if any(row) else placeholder for row in zip(*cells, strict=True)]
            stream.write(encoder.encode(_format_rows(zip(*cells, strict=True), delimiter)))
    logger = logging.getLogger("satred")
    for column in columns:
        if column.intervals and not has_intervals(format_intervals(column)):
            message = "%s reads back as text from %s: only intervals of numbers or dates are recognized"
            logger.warning(message, format_value(column.name), os.fsdecode(path))
    if arguments := " ".join(_list_reading_options(table, columns, header)):
        logger.warning("To read %s as the same table, pass %s", os.fsdecode(path), arguments)


class _CellFormatter:
    """Formats the cells of one column so that a reader with `options` gets the same values back."""

    def __init__(self, column: Column, options: ReadOptions, delimiter: str) -> None:
        self._uses_decimal_comma = options.decimal == ","
        # Between semicolons, 1.250 could be 1250.
        has_proven_mark = find_proven_decimal_marks(map(column.format_cell, column.values[:100]))
        self._pads_decimals = options.decimal is None and delimiter != "," and not has_proven_mark
        markers = MISSING_MARKERS if options.missing_marks is None else options.missing_marks
        candidates = [
            marker for marker in (*column.missing_markers, "?", *sorted(markers), "") if marker in markers
        ] or ["?"]
        nonempty_marker = next(filter(None, candidates), "?")
        self._missing_marker, self.empty_row_placeholder = candidates[0], nonempty_marker
        if column.kind != "numeric":
            texts = [column.format_cell(value) for value in column.values]
            if column.kind == "ordinal" and texts[:1] == [NO_CROSS] and len(texts) > 1 and are_crosses(texts):
                texts[0], self.empty_row_placeholder = "", NO_CROSS
            elif column.kind == "interval":
                texts = [*map(escape_formula, format_intervals(column))]
            elif column.kind != "set" and _needs_quotes(column, options):
                texts = [f"'{text}'" for text in texts]
            else:
                texts = [*map(escape_formula, texts)]
            # Among other values, a blank, NA or * could be read as a value.
            if self._missing_marker in ("NA", "*") or are_crosses(column.values):
                self._missing_marker = "?" if "?" in markers and column.values else self._missing_marker
            column = replace(column, values=texts, spellings={})
        self._column = column

    def format_cells(self, rows: slice) -> list[str]:
        cells = self._column.format_cells(rows, self._missing_marker)
        if self._column.kind != "numeric" or not (self._uses_decimal_comma or self._pads_decimals):
            return cells
        return [cell if cell == self._missing_marker else self._format_number(cell) for cell in cells]

    def _format_number(self, cell: str) -> str:
        return cell.replace(".", ",") if self._uses_decimal_comma else _AMBIGUOUS_NUMBER.sub(r"\g<0>0", cell)


def _needs_quotes(column: Column, options: ReadOptions) -> bool:
    if matches_any_pattern(column.name, options.text):
        return False
    used_codes = np.unique(column.codes[column.codes != MISSING]).tolist()
    return needs_quotes([column.format_cell(column.values[code]) for code in used_codes], options)


def _choose_row_names(table: Table, columns: list[Column]) -> tuple[str, Sequence[str] | None]:
    """The header and cells of a first column that a reader will take as the row names, if one is needed."""
    if table.row_names is not None:
        header = table.id_column or ""
        if table.options.id is None:
            column = encode_cells(table.row_names, header, table.source)
            header = header if is_row_names(column, header) and table.guessed_id else ""
        return header, table.row_names
    if columns and not table.options.no_id:
        name = columns[0].name
        if name.startswith(_MARKUP_PREFIXES) or is_row_names(columns[0], name):
            return "", [*map(table.get_row_name, range(table.row_count))]
    return "", None


def _select_columns(table: Table, names: list[str]) -> list[Column]:
    column_by_name = {column.name: column for column in (*table.columns, table.unscaled_last) if column}
    for name in names:
        if name not in column_by_name:
            raise InputError(
                f"{table.source} has no column {format_value(name)}; "
                f"{suggest_name(name, list(column_by_name))}",
                value=name,
            )
    decision = table.decision or ()
    attribute_names = set(names).difference(decision)
    return [
        column_by_name[name]
        for name in (*(name for name in column_by_name if name in attribute_names), *decision)
    ]


def _list_reading_options(table: Table, columns: list[Column], header: list[str]) -> Iterator[str]:
    """The options for what the source declared or the user passed, that a delimited file cannot express."""
    options = table.options
    starts_like_comment = bool(header) and header[0].startswith("# ")
    if options.skip_lines is None and (starts_like_comment or any(map(PREFIXED_NAME.fullmatch, header))):
        yield "--skip-lines 0"
    if options.id is not None and table.id_column:
        yield shlex.join(["--id", table.id_column])
    if options.missing_marks is not None and any(column.missing_count for column in columns):
        yield shlex.quote("--missing-marks=" + ",".join(sorted(options.missing_marks)))
    if options.decimal == ",":
        yield "--decimal ,"
    if options.encoding is not None:
        yield shlex.join(["--encoding", options.encoding])
    if len(table.decision or ()) > 1:
        yield from (shlex.join(["--decision", name]) for name in table.decision or ())
    # A source that declares its criterion may also declare the preferences that this criterion uses.
    for column in columns if table.criterion is not None else ():
        if column.declared and column.preference != "none":
            yield shlex.join(["--order", f"{column.name}={','.join(map(column.format_cell, column.values))}"])
        if column.preference != "gain":
            yield shlex.join(["--prefer-lower" if column.preference == "cost" else "--nominal", column.name])


def _format_rows(rows: Iterable[Sequence[str]], delimiter: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()
