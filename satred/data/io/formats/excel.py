"""Workbooks (.xlsx, .xls, .xlsb, .ods), through python-calamine."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import islice
from typing import Any
from xml.etree.ElementTree import ParseError

lazy import python_calamine as calamine

from satred.data import limits
from satred.data.io.formats import orange
from satred.data.io.formats.cell_grid import CellGrid, read_grid
from satred.data.io.formats.formulas import find_uncached_formula
from satred.data.io.formats.splitting import NumberedRow
from satred.data.io.raw_table import RawColumn, RawTable
from satred.data.io.text import get_source_name, read_bytes
from satred.data.notes import Note
from satred.data.options import ReadOptions
from satred.errors import InputError
from satred.formatting.messages import format_value, suggest_name
from satred.runtime.extras import import_extra


def read_workbook(path: str, options: ReadOptions) -> RawTable:
    source = get_source_name(path)
    import_extra("python_calamine", "excel")
    data = io.BytesIO(read_bytes(path))
    with suppress(zipfile.BadZipFile, NotImplementedError, UnicodeError), zipfile.ZipFile(data) as archive:
        limits.BYTES.check(sum(member.file_size for member in archive.infolist()), source)
    data.seek(0)
    try:
        workbook = calamine.load_workbook(data)
        sheet_names = [
            metadata.name
            for metadata in workbook.sheets_metadata
            if metadata.typ == calamine.SheetTypeEnum.WorkSheet
            and (metadata.visible == calamine.SheetVisibleEnum.Visible or metadata.name == options.sheet)
        ]
        sheet = _select_sheet(workbook, sheet_names, options.sheet, source)
    except (calamine.CalamineError, OSError) as error:
        raise InputError(f"{source}: cannot be read as a workbook: {error}") from None
    if "=" not in (options.missing_marks or ()) and not options.version_1:
        _reject_uncached_formula(data, sheet.name, options.skip_lines or 0, source)
    date_cells: set[str] = set()
    text_cells: set[str] = set()
    grid = CellGrid.from_rows(
        source, islice(_iterate_rows(sheet, date_cells, text_cells), options.skip_lines, None)
    )
    if len(sheet_names) > 1 and options.sheet is None:
        grid.notes.append(
            Note("layout", f"Read the sheet {format_value(sheet.name)}; --sheet names another.")
        )
    if options.skip_lines is None:
        grid.skip_titles(has_header=not options.no_header)
    declared_table = (
        None if options.version_1 else orange.read_declared_grid(grid, options, expects_orange=True)
    )
    raw_table = declared_table or read_grid(grid, options)
    for column in raw_table.columns:
        if isinstance(column, RawColumn) and column.type is None and column.domain is None:
            texts = column.decode_texts()
            column.text_cells = frozenset(text_cells.intersection(texts))
            if not date_cells.isdisjoint(texts):
                column.type = "date"
    return raw_table


def _reject_uncached_formula(data: io.BytesIO, sheet_name: str, skipped_row_count: int, source: str) -> None:
    if not zipfile.is_zipfile(data):
        return
    try:
        with zipfile.ZipFile(data) as archive:
            location = find_uncached_formula(archive, sheet_name, skipped_row_count)
    except (zipfile.BadZipFile, zlib.error, ParseError, LookupError, ValueError, RuntimeError) as error:
        raise InputError(f"{source}: cannot be read as a workbook: {error}") from None
    if location:
        raise InputError(
            f"{source}, sheet {format_value(sheet_name)}, {location}: a formula has no cached value; "
            "recalculate and save the workbook in a spreadsheet program"
        )


def _select_sheet(workbook: Any, names: list[str], requested_name: str | None, source: str) -> Any:
    """Return the sheet `requested_name`, or by default the first with more than one row and column."""

    def load_sheet(name: str) -> Any:
        try:
            return workbook.get_sheet_by_name(name, load_merged_cells=True)
        except calamine.MergedCellsNotSupported:
            return workbook.get_sheet_by_name(name, load_merged_cells=False)

    if (requested_name is not None and requested_name not in names) or not names:
        raise InputError(
            f"{source}: there is no sheet {format_value(requested_name or '')}; "
            f"{suggest_name(requested_name or '', names)}"
        )
    if requested_name is not None:
        return load_sheet(requested_name)
    tables = (sheet for sheet in map(load_sheet, names) if sheet.height > 1 and sheet.width > 1)
    return next(tables, None) or load_sheet(names[0])


def _iterate_rows(sheet: Any, date_cells: set[str], text_cells: set[str]) -> Iterator[NumberedRow]:
    """Yield the rows as text, numbered as in the sheet. A merged cell is repeated in each row it spans.

    Cells that the sheet stores as dates are added to `date_cells`, and text cells to `text_cells`.
    """
    if sheet.start is None:
        return
    merges_by_row: dict[int, list[tuple[int, int]]] = {}
    with suppress(calamine.MergedCellsNotSupported):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            merges_by_row.setdefault(top, []).append((left - sheet.start[1], bottom))
    active_merges: dict[int, tuple[str, int]] = {}
    for index, cells in enumerate(sheet.iter_rows(preserve_errors=True)):
        row = [
            cell.replace("\0", "") if type(cell) is str else _format_cell(cell, date_cells) for cell in cells
        ]
        text_cells.update(cell.strip() for cell in cells if type(cell) is str)
        active_merges = {column: span for column, span in active_merges.items() if span[1] >= index}
        for column, (text, _) in active_merges.items():
            row[column] = text
        active_merges |= {
            column: (row[column], end)
            for column, end in merges_by_row.get(index, ())
            if 0 <= column < len(row)
        }
        yield index + 1, row


def _format_cell(cell: Any, date_cells: set[str]) -> str:
    if isinstance(cell, float):
        # A sheet shows and compares 15 digits, so 0.1 + 0.2 is 0.3 there.
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**53 else f"{cell:.15g}"
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, date):
        date_cells.add(str(cell))
    # Only an error, such as #DIV/0!, has a `value`.
    return str(getattr(cell, "value", cell))
