"""Locating the table in the rows of a delimited file or a sheet, excluding titles and blank rows."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, pairwise

import numpy as np

from satred.data import limits
from satred.data.io import numerals
from satred.data.io.formats.header import classify_first_row, is_numbering
from satred.data.io.formats.splitting import NumberedRow
from satred.data.io.raw_table import RawColumn, RawTable, build_raw_table, encode_rows, generate_column_names
from satred.data.notes import Note
from satred.data.options import MISSING_MARKERS, ReadOptions
from satred.data.table import are_crosses
from satred.errors import InputError
from satred.formatting.messages import format_count, format_list, format_value

_GENERATED_NAME = re.compile(r"a[1-9][0-9]*")
_MAX_SAMPLE_ROWS = 60
_MAX_SAMPLE_CELLS = 50_000
_TOTAL_LABELS = frozenset({"total", "totals", "grand total", "sum"})


@dataclass
class CellGrid:
    """Rows of cells. The leading rows, `sample`, are stripped and buffered for layout detection."""

    source: str
    sample: list[NumberedRow]
    remaining_rows: Iterator[NumberedRow]
    notes: list[Note] = field(default_factory=list)

    @classmethod
    def from_rows(cls, source: str, rows: Iterator[NumberedRow]) -> CellGrid:
        sample: list[NumberedRow] = []
        nonblank_row_count = cell_count = 0
        for line, row in rows:
            limits.COLUMNS.check(len(row), f"{source}, line {line}")
            cells = [cell.strip() for cell in row]
            if any(cells):
                nonblank_row_count += 1
                cell_count += len(cells)
            if nonblank_row_count:
                sample.append((line, cells))
            has_enough_cells = nonblank_row_count >= 8 and cell_count > _MAX_SAMPLE_CELLS
            if has_enough_cells or len(sample) >= _MAX_SAMPLE_ROWS:
                break
        if not sample:
            raise InputError(f"{source}: the file is empty")
        return cls(source, sample, rows)

    def format_location(self, line: int) -> str:
        return f"{self.source}, line {line}"

    def list_nonblank_rows(self) -> list[NumberedRow]:
        return [(line, row) for line, row in self.sample if any(row)]

    def skip_titles(self, *, has_header: bool) -> None:
        """Remove the leading rows that cannot be the table's first row."""
        rows = [row for _, row in self.list_nonblank_rows()]
        uncommented_rows = [row for row in rows if not row[0].startswith("#")] or rows
        column_count = Counter(map(len, reversed(uncommented_rows))).most_common(1)[0][0]
        used_columns = [
            column
            for column, cells in enumerate(_transpose_rows(uncommented_rows, column_count))
            if any(cells)
        ]

        def is_title(line: int, row: list[str], next_row: list[str]) -> bool:
            filled_columns = [column for column, cell in enumerate(row) if cell]
            if row[0].startswith("#") and row[0] != "#":
                if len(filled_columns) < len(used_columns) or row[0][1] != " ":
                    return len(filled_columns) < len(used_columns)
                if ":" in row[0] or not any(next_row) or next_row[0].startswith("#"):
                    return True
                # NumPy writes the header as a comment, right above the numbers.
                if not _has_number(next_row):
                    raise InputError(
                        f"{self.format_location(line)}: {format_value(row[0])} may be a "
                        "comment or a column's name; "
                        f"pass `skip_lines={line}` to skip the line, or `skip_lines={line - 1}` to keep it"
                    )
                return False
            if (
                len(used_columns) < 2
                or filled_columns == used_columns[1:]
                or len(filled_columns) >= len(used_columns)
                or _has_number(row[:1])
            ):
                return False
            if not any(next_row):
                return has_header or len(row) < column_count or len(filled_columns) == 1
            return len(filled_columns) == 1 and (has_header or len(row) < column_count)

        start = 0
        for (line, row), (_, next_row) in pairwise(self.sample):
            if any(row) and not is_title(line, row, next_row):
                break
            start += 1
        if start and any(self.sample[start][1]):
            del self.sample[:start]
            message = f"The table starts at line {self.sample[0][0]}; --skip-lines overrides."
            self.notes.append(Note("layout", message))


def read_grid(grid: CellGrid, options: ReadOptions, declared_names: list[str] | None = None) -> RawTable:
    """Read the table below the titles. `declared_names` replaces a header that is already removed.

    An explicit `skip_lines` fixes where the table starts, and disables the layout checks.
    """
    if not grid.sample:
        raise InputError(f"{grid.source}: there are no rows of data")
    detects_layout = options.skip_lines is None
    first_line, header = grid.sample[0]
    if options.no_header and not options.version_1 and _has_generated_header(grid):
        options = replace(options, no_header=False)
        grid.notes.append(
            Note("layout", f"Line {first_line} holds generated column names, and is the header.")
        )
    if declared_names is not None:
        header = declared_names
    elif options.no_header:
        if detects_layout:
            _reject_text_above_numbers(grid, "a header; read it as one (for .data, with `format='csv'`)")
        header = [""] * len(header)
    else:
        del grid.sample[0]
        if detects_layout:
            if not header[0].startswith("# of "):
                header[0] = header[0].removeprefix("# ").strip()
            if not options.version_1:
                _reject_data_as_header(grid, header, first_line)
            _reject_text_above_numbers(grid, "a second header or a row of units; delete it")

    positions = _RowPositions()
    columns = encode_rows(
        _iterate_data_rows(grid, header, positions, check_header=detects_layout), header, grid.source
    )
    columns = _drop_empty_columns(columns, options.no_header)
    if options.no_header:
        for column, name in zip(columns, generate_column_names(len(columns)), strict=True):
            column.name = name
    elif unnamed_columns := [number for number, column in enumerate(columns[1:], 2) if not column.name]:
        raise InputError(
            f"{grid.format_location(first_line)}: column {unnamed_columns[0]} has no name; name it, "
            "or pass `skip_lines` if this line is a title, or `no_header=True` if it is data"
        )
    _drop_blank_rows(grid, columns, positions)
    if detects_layout:
        _reject_totals_row(columns, grid.format_location(positions.last_line))
    raw_table = build_raw_table(grid.source, columns)
    raw_table.notes += grid.notes
    return raw_table


def _has_generated_header(grid: CellGrid) -> bool:
    """Whether the first row alone has names such as a1, which `write_table` gives a headerless source."""
    header, *rows = (row for _, row in grid.sample)
    names = header if header[0] else header[1:]
    return (
        len(set(names)) == len(names) > 0
        and all(map(_GENERATED_NAME.fullmatch, names))
        and bool(rows)
        and not any(map(_GENERATED_NAME.fullmatch, chain.from_iterable(rows)))
    )


@dataclass
class _RowPositions:
    """Positions recorded during the iteration over the data rows."""

    last_line: int = 0
    # The indices of the rows that have only empty cells.
    blank_indices: list[int] = field(default_factory=list)


def _transpose_rows(rows: Sequence[list[str]], column_count: int) -> Iterator[tuple[str, ...]]:
    return zip(*((row + [""] * (column_count - len(row)))[:column_count] for row in rows), strict=True)


def _has_number(cells: Sequence[str]) -> bool:
    return any(map(numerals.is_number, cells))


def _reject_data_as_header(grid: CellGrid, header: list[str], line: int) -> None:
    names = [name for name in header if name]
    rows = [row for _, row in grid.list_nonblank_rows()]
    # A repeated header has its own error, unless it can be a data row of single letters.
    if any(len(name) > 1 for name in names):
        rows = [row for row in rows if row != header]
    if classify_first_row(header, list(_transpose_rows(rows or [[]], len(header)))) == "data":
        raise InputError(
            f"{grid.format_location(line)}: {format_list(names, 3)} look like data, not column names; "
            f"pass `no_header=True`, or `skip_lines={line - 1}` if this is the header"
        )
    if is_numbering(names):
        message = f"The numbers on line {line} are taken as the header; --no-header overrides."
        grid.notes.append(Note("layout", message))


def reject_header_as_data(grid: CellGrid) -> None:
    """For a format without a header: reject a first row that is classified as one."""
    (line, first_row), *other_rows = grid.list_nonblank_rows()
    columns = list(_transpose_rows([row for _, row in other_rows] or [[]], len(first_row)))
    if classify_first_row(first_row, columns) == "header":
        raise InputError(
            f"{grid.format_location(line)}: {format_list(first_row, 3)} look like column names, but a UCI "
            "file has none; pass `format='csv'` if this is the header, or `no_header=True` if it is data"
        )


def _reject_text_above_numbers(grid: CellGrid, description: str) -> None:
    """Reject a first row that consists of text above numeric columns."""
    rows = grid.list_nonblank_rows()
    if len(rows) < 4:
        return
    line, first_row = rows[0]
    text_cells = [cell for cell in first_row if cell not in MISSING_MARKERS]
    if not text_cells or _has_number(text_cells):
        return
    columns = zip(first_row, _transpose_rows([row for _, row in rows[1:]], len(first_row)), strict=True)
    cells_below = [
        [value for value in cells if value not in MISSING_MARKERS]
        for cell, cells in columns
        if cell not in MISSING_MARKERS
    ]
    numeric_count = sum(len(cells) > 2 and all(map(numerals.is_number, cells)) for cells in cells_below)
    min_numeric_count = max(1, len(text_cells)) if "" in first_row else max(2, len(text_cells) - 1)
    if numeric_count >= min_numeric_count:
        raise InputError(
            f"{grid.format_location(line)}: {format_list(text_cells, 3)}, above numbers, looks "
            f"like {description}, "
            "or pass `skip_lines` with the number of title lines to read the rows unchecked"
        )


def _iterate_data_rows(
    grid: CellGrid, header: list[str], positions: _RowPositions, *, check_header: bool
) -> Iterator[list[str]]:
    column_count = len(header)
    # A row may omit the empty cells after the last column that the table uses.
    reference_row = header if any(header) else next((row for _, row in grid.list_nonblank_rows()), header)
    min_cell_count = max((column for column, cell in enumerate(reference_row, 1) if cell), default=0)
    checks_repeated_header = (
        check_header and all(len(name) > 1 for name in header[1:min_cell_count]) and any(header)
    )
    row_count = gap_count = 0
    is_after_gap = False
    for line, row in chain(grid.sample, grid.remaining_rows):
        if len(row) == column_count and not is_after_gap and row[0].strip() and row != header:
            positions.last_line = line
        elif not (row and (row[0].strip() or any(map(str.strip, row)))):
            if not is_after_gap:
                gap_count += 1
            is_after_gap = row_count > 0
            if len(row) < max(min_cell_count, 2):
                continue
            positions.blank_indices.append(row_count)
            row = [""] * column_count
        else:
            if len(row) != column_count:
                if len(row) < min_cell_count or any(map(str.strip, row[column_count:])):
                    location = grid.format_location(line)
                    raise _build_ragged_row_error(location, row, min_cell_count, is_first_row=not row_count)
                row = (row + [""] * column_count)[:column_count]
            if checks_repeated_header and row == header:
                raise InputError(
                    f"{grid.format_location(line)}: the header is repeated here; delete this line"
                )
            if is_after_gap and gap_count == 1 and min_cell_count > 2 and _is_remark(row):
                raise InputError(
                    f"{grid.format_location(line)}: {format_value(row[0])} looks like a remark; delete it"
                )
            positions.last_line, is_after_gap = line, False
        row_count += 1
        yield row


def _is_remark(row: list[str]) -> bool:
    return " " in row[0].strip() and not any(map(str.strip, row[1:]))


def _build_ragged_row_error(
    location: str, row: list[str], expected_count: int, *, is_first_row: bool
) -> InputError:
    advice = (
        "correct or delete this line"
        if len(row) < expected_count
        else "put quotes around cells that contain the delimiter"
    )
    has_split_interval = any(cell.strip().startswith(("[", "(", "]")) for cell in row)
    if is_first_row and len(row) == expected_count + 1 and not has_split_interval:
        advice = f"if the first cell names the row, as R writes it, start the header with `id`; else {advice}"
    return InputError(
        f"{location}: {format_count(len(row), 'cell')} where the table's first row has "
        f"{expected_count}; {advice}, or see `skip_lines` and `delimiter`"
    )


def _drop_empty_columns(columns: list[RawColumn], no_header: bool) -> list[RawColumn]:
    """Drop the unnamed, empty columns; with `no_header`, only the leading and trailing ones."""
    retained_indices = [
        index for index, column in enumerate(columns) if column.name or any(column.decode_texts())
    ]
    if no_header and retained_indices:
        return columns[retained_indices[0] : retained_indices[-1] + 1]
    return [columns[index] for index in retained_indices]


def _drop_blank_rows(grid: CellGrid, columns: list[RawColumn], positions: _RowPositions) -> None:
    """Drop the rows of empty cells, except in a cross table, where such an object has no attribute."""
    if not positions.blank_indices or not columns:
        return
    if all(are_crosses(filter(None, column.decode_texts())) for column in columns):
        if positions.blank_indices[-1] == len(columns[0].codes) - 1 and positions.last_line:
            raise InputError(
                f"{grid.format_location(positions.last_line + 1)}: an empty row may be an "
                "object without crosses, "
                "or padding; put a '.' in it, or delete it"
            )
        return
    row_mask = np.ones(len(columns[0].codes), np.bool_)
    row_mask[positions.blank_indices] = False
    for column in columns:
        column.filter_rows(row_mask)
    grid.notes.append(
        Note("rows", f"Rows with nothing in them are skipped: {len(positions.blank_indices):,}.")
    )


def _reject_totals_row(columns: list[RawColumn], location: str) -> None:
    if not columns or len(columns[0].codes) < 3:
        return
    labels = columns[0].decode_texts()
    label = labels[columns[0].codes[-1]]
    if (
        label.casefold().rstrip(":") not in _TOTAL_LABELS
        or (columns[0].codes == columns[0].codes[-1]).sum() > 1
    ):
        return
    for column in islice(columns, 1, None):
        texts = ["0" if text in MISSING_MARKERS else text for text in column.decode_texts()]
        for decimal in numerals.find_valid_decimal_marks(texts):
            numbers = [float(numerals.normalize_number(text, decimal)) for text in texts]
            *summands, total = (numbers[code] for code in column.codes.tolist())
            if total and math.isclose(sum(summands), total, rel_tol=1e-6):
                raise InputError(f"{location}: the row {format_value(label)} sums the other rows; delete it")
