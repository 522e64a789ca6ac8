"""Encodes new rows by the columns of a training table.

A column's type is that of the training column, and never inferred from the new cells: so a prediction
does not depend on which other rows are present.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import narwhals as nw

from satred.data.hypergraph import Hypergraph
from satred.data.io.arrays import create_object_array, encode_array
from satred.data.io.cells import parse_columns
from satred.data.io.column_names import assign_column_names, matches_any_pattern
from satred.data.io.formats.registry import read_file
from satred.data.io.frames import read_frame
from satred.data.io.parse_context import ParseContext
from satred.data.io.raw_table import RawColumn, RawTable, override_cell_type
from satred.data.io.recoding import get_comparison_key
from satred.data.io.row_names import get_cell_texts
from satred.data.options import FRAME_MISSING_MARKERS, ReadOptions
from satred.data.table import CROSSES, MISSING, NO_CROSS, Column, Table, are_crosses
from satred.errors import InputError
from satred.formatting.escaping import unescape_formula
from satred.formatting.messages import format_list
from satred.prediction.levels import OTHER, LevelEncoder, Levels

# The code of a value that the training column does not have.
UNSEEN = -2


class NewRows(NamedTuple):
    levels: list[Levels]
    row_count: int
    row_names: Sequence[str] | None
    # The codes in each training decision column, if the new rows have them all.
    decision_codes: list[NDArray[np.int32]] | None
    # The attributes with a value that the training rows lack.
    unseen_names: list[str]


def read_new_rows(
    source: object,
    format: str | None,
    table: Table,
    encoders: Sequence[LevelEncoder],
    decisions: Sequence[Column],
) -> NewRows:
    """Read a path, a data frame or rows with the options of the training `table`. Columns match by name."""
    if isinstance(source, str | os.PathLike):
        raw_table = read_file(os.fsdecode(source), format, table.options)
        if isinstance(raw_table, Hypergraph):
            raise InputError(f"{raw_table.source} is a hypergraph, and this needs a table")
    else:
        raw_table = read_frame(source)
    assign_column_names(raw_table, unescape=raw_table.is_from_file)
    columns = {column.name: column for column in raw_table.columns}
    _check_names(raw_table, table, [encoder.column.name for encoder in encoders], decisions)
    row_names = raw_table.row_names
    if table.id_column in columns:
        row_names = get_cell_texts(columns[table.id_column], unescape=raw_table.is_from_file)
    reader = CellReader(raw_table, table.options)
    levels, unseen_names = [], []
    for encoder in encoders:
        column = columns[encoder.column.name]
        if encoder.is_numeric:
            levels.append(reader.encode_column(encoder, column))
            continue
        codes = reader.match_values(encoder.column, column)
        levels.append(_convert_codes(encoder, codes))
        if (codes == UNSEEN).any():
            unseen_names.append(column.name)
    decision_codes = None
    if all(column.name in columns for column in decisions):
        decision_codes = [reader.match_values(column, columns[column.name]) for column in decisions]
    return NewRows(levels, raw_table.row_count, row_names, decision_codes, unseen_names)


def _check_names(
    raw_table: RawTable, table: Table, attributes: list[str], decisions: Sequence[Column]
) -> None:
    names = dict.fromkeys(column.name for column in raw_table.columns)
    known_names = {*attributes, *(column.name for column in decisions), table.id_column, *raw_table.ignore}
    absent_names = [name for name in attributes if name not in names]
    ignored_patterns = table.options.ignore
    extra_names = [
        name for name in names if name not in known_names and not matches_any_pattern(name, ignored_patterns)
    ]
    problems = [
        f"{description} {format_list(listed_names, 20)}"
        for description, listed_names in (("it lacks", absent_names), ("it also has", extra_names))
        if listed_names
    ]
    if problems:
        raise InputError(
            f"the columns of {raw_table.source} do not match those of {table.source}: {'; '.join(problems)}"
        )


def _convert_codes(encoder: LevelEncoder, codes: NDArray[np.int32]) -> Levels:
    return np.where(codes == UNSEEN, np.int8(OTHER), encoder.encode_codes(codes.clip(MISSING)))


class CellReader:
    """Interprets cells by the conventions of the source of `raw_table`."""

    def __init__(self, raw_table: RawTable, options: ReadOptions) -> None:
        # A column is parsed alone, but any column may prove the decimal mark.
        if (
            options.decimal is None
            and len(marks := ParseContext(raw_table, options).proven_decimal_marks) == 1
        ):
            raw_table = replace(raw_table, decimal=min(marks))
        self._raw_table, self._options = raw_table, options
        self._markers = raw_table.get_missing_markers(options)
        self._ignores_case = options.case == "fold" or (raw_table.is_from_file and options.case is None)

    @classmethod
    def for_arrays(cls, options: ReadOptions) -> CellReader:
        raw_table = RawTable("the new rows", [], 0, missing_marks=FRAME_MISSING_MARKERS, is_from_file=False)
        return cls(raw_table, options)

    def encode_cells(self, encoder: LevelEncoder, cells: Any) -> Levels:
        """`encode_column` for an array or a Narwhals series. It sorts no numbers and parses no repeats."""
        if not isinstance(cells, np.ndarray):
            if cells.dtype in (nw.String, nw.Categorical, nw.Enum, nw.Object):
                return self._encode_objects(encoder, cells.to_list())
            if not (encoder.is_numeric and cells.dtype.is_numeric()) or cells.dtype == nw.Decimal:
                return self.encode_column(encoder, read_frame(cells.to_frame().to_native()).columns[0])
            cells = cells.cast(nw.Float32 if cells.dtype == nw.Float32 else nw.Float64).to_numpy()
        if encoder.is_numeric and cells.dtype.kind in "biuf":
            return self._encode_numbers(encoder, cells)
        if cells.dtype.kind in "OUT":
            return self._encode_objects(encoder, cells.tolist())
        return self.encode_column(encoder, encode_array(encoder.column.name, cells))

    def _encode_objects(self, encoder: LevelEncoder, cells: list[object]) -> Levels:
        name = encoder.column.name
        # Sets and lists are not hashable, and an error message needs the row among all cells.
        with suppress(TypeError, InputError):
            distinct_cells = [*dict.fromkeys(cells)]
            levels = self.encode_column(encoder, encode_array(name, create_object_array(distinct_cells)))
            level_by_cell = dict(zip(distinct_cells, levels.tolist(), strict=True))
            return np.fromiter(map(level_by_cell.__getitem__, cells), np.int8, len(cells))
        return self.encode_column(encoder, encode_array(name, create_object_array(cells)))

    def encode_column(self, encoder: LevelEncoder, column: RawColumn | Column) -> Levels:
        if not encoder.is_numeric:
            return _convert_codes(encoder, self.match_values(encoder.column, column))
        if not (isinstance(column, Column) and column.kind == "numeric"):
            column = self._parse_column(override_cell_type(column, "numeric"))
        numbers = np.append(np.array(column.values, np.float64), np.nan)
        return self._encode_numbers(encoder, numbers)[column.codes]

    def _parse_column(self, column: RawColumn) -> Column:
        (parsed,), _ = parse_columns(replace(self._raw_table, columns=[column]), self._options)
        return parsed

    def _encode_numbers(self, encoder: LevelEncoder, numbers: NDArray[Any]) -> Levels:
        levels = encoder.encode_numbers(numbers)
        for key in map(get_comparison_key, self._markers):
            if isinstance(key, Decimal):
                levels[numbers == float(key)] = MISSING
        return levels

    def match_values(self, training_column: Column, column: RawColumn | Column) -> NDArray[np.int32]:
        """For each row, the code of its value in `training_column`, MISSING or UNSEEN."""
        if isinstance(column, RawColumn) and training_column.kind in ("set", "interval"):
            column = self._parse_column(column)
        if isinstance(column, Column):
            texts = [*map(column.format_cell, column.values)]
        else:
            is_from_file = self._raw_table.is_from_file
            texts = replace(column, verbatim=column.verbatim or not is_from_file).decode_texts()
            texts = [*map(unescape_formula, texts)] if is_from_file else texts
        code_by_text = {
            training_column.format_cell(value): code for code, value in enumerate(training_column.values)
        }
        missing_code = MISSING
        if NO_CROSS in code_by_text and are_crosses(training_column.values):
            missing_code = code_by_text[""] = code_by_text[NO_CROSS]
            crosses = [code for text, code in code_by_text.items() if text in CROSSES]
            code_by_text = dict.fromkeys(CROSSES if crosses else (), min(crosses, default=0)) | code_by_text
        code_by_key = self._index_by_key(training_column, code_by_text)

        def find_code(text: str) -> int:
            if text in code_by_text:
                return code_by_text[text]
            if text.strip() in self._markers:
                return MISSING
            return code_by_key.get(self._get_key(text), UNSEEN)

        return np.array([*map(find_code, texts), missing_code], np.int32)[column.codes]

    def _index_by_key(self, column: Column, code_by_text: dict[str, int]) -> dict[Decimal | str, int]:
        """The code of each comparison key. A key that several values share, as 007 and 07 do, is UNSEEN."""
        is_text = matches_any_pattern(column.name, self._options.text)
        code_by_key: dict[Decimal | str, int] = {}
        for text, code in code_by_text.items():
            key = self._get_key(text)
            if not (is_text and isinstance(key, Decimal)):
                code_by_key[key] = code if code_by_key.get(key, code) == code else UNSEEN
            if isinstance(value := column.values[code], bool):
                code_by_key[Decimal(value)] = code
        return code_by_key

    def _get_key(self, text: str) -> Decimal | str:
        key = get_comparison_key(text.strip())
        return key.casefold() if self._ignores_case and isinstance(key, str) else key
