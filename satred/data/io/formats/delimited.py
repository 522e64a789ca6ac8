"""The readers of delimited tables: CSV and TSV, UCI `.data`, and Orange's `.tab`."""

import re
from dataclasses import replace

from satred.data import limits
from satred.data.io.formats import orange
from satred.data.io.formats.cell_grid import CellGrid, read_grid, reject_header_as_data
from satred.data.io.formats.splitting import build_delimiter_note, split_cells
from satred.data.io.raw_table import RawTable
from satred.data.io.text import Text
from satred.data.notes import Note
from satred.data.options import ReadOptions

_UCI_COMMENT = re.compile(r"^\|.*", re.MULTILINE)


def _split_grid(text: Text, options: ReadOptions) -> tuple[CellGrid, str | None]:
    """Return the rows below any titles, and the decimal mark that the delimiter implies."""
    cells = split_cells(text, options)
    grid = CellGrid.from_rows(text.source, cells.rows)
    limits.check_shape(
        text.line_count - grid.sample[-1][0],
        min(len(row) for _, row in grid.list_nonblank_rows()[-3:]),
        text.source,
    )
    suffix = text.source.lower().removesuffix(".gz").rpartition(".")[2]
    if options.delimiter is None and cells.delimiter != ("\t" if suffix in ("tsv", "tab") else ","):
        grid.notes.append(build_delimiter_note(cells.delimiter))
    if options.skip_lines is None:
        grid.skip_titles(has_header=not options.no_header)
    return grid, cells.decimal_mark


def read_delimited(text: Text, options: ReadOptions, *, expects_orange: bool = False) -> RawTable:
    grid, decimal = _split_grid(text, options)
    raw_table = orange.read_declared_grid(grid, options, expects_orange=expects_orange)
    if raw_table is None:
        raw_table = read_grid(grid, options)
        raw_table.decimal = decimal
    return raw_table


def read_tsv(text: Text, options: ReadOptions) -> RawTable:
    return read_delimited(text, replace(options, delimiter=options.delimiter or "\t"))


def read_orange(text: Text, options: ReadOptions) -> RawTable:
    return read_delimited(text, options, expects_orange=True)


def read_uci(text: Text, options: ReadOptions) -> RawTable:
    if text.head.startswith("|"):
        text.blocks[0] = _UCI_COMMENT.sub("", text.head)
    headerless_options = replace(options, no_header=True)
    grid, decimal = _split_grid(text, headerless_options)
    if not (options.no_header or options.version_1) and options.skip_lines is None:
        reject_header_as_data(grid)
    raw_table = read_grid(grid, headerless_options)
    raw_table.decimal = decimal
    message = "A UCI file has no header, so the columns are a1, a2, ...; --format csv reads one."
    raw_table.notes.append(Note("layout", message))
    return raw_table
