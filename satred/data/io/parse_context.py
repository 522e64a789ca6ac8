"""The settings that apply to all cells of one raw table, and the notes recorded while parsing them."""

from itertools import islice

import numpy as np

from satred.data.io import numerals
from satred.data.io.raw_table import RawColumn, RawTable
from satred.data.notes import Note
from satred.data.options import ReadOptions
from satred.errors import InputError
from satred.formatting.messages import format_value

# The sample that is searched for unambiguous decimal marks.
_SAMPLE_COLUMN_COUNT = 200
_SAMPLE_BYTE_COUNT = 400


class ParseContext:
    """Create it before parsing any column, since it samples the packed texts."""

    def __init__(self, raw_table: RawTable, options: ReadOptions) -> None:
        self.source, self.options = raw_table.source, options
        self.missing_markers = raw_table.get_missing_markers(options)
        # Among numbers `nan` can only be missing, whereas among names `Na` may be sodium.
        self.lowercase_markers = frozenset(marker.lower() for marker in self.missing_markers)
        self.case = options.case or (None if raw_table.is_from_file else "keep")
        self.unescapes_formulas = raw_table.is_from_file and not options.version_1
        # None if the mark is inferred for each column, from the next two fields.
        self.decimal_mark = options.decimal or (None if raw_table.is_from_file else ".")
        self.proven_decimal_marks = _sample_decimal_marks(raw_table)
        self.default_decimal_mark = raw_table.decimal
        self._columns_by_note: dict[str, dict[str, None]] = {}

    def add_note(self, raw_column: RawColumn, text: str) -> None:
        """Record a note on the values of a column. Notes with equal `text` are merged."""
        self._columns_by_note.setdefault(text, {})[raw_column.name] = None

    def get_notes(self) -> list[Note]:
        return [Note("values", text, columns) for text, columns in self._columns_by_note.items()]

    def format_location(self, raw_column: RawColumn) -> str:
        return f"{self.source}, column {format_value(raw_column.name)}"

    def build_cell_error(self, raw_column: RawColumn, texts: list[str], text: str, reason: str) -> InputError:
        """An error that names the first row with `text`. `texts` are the decoded texts of `raw_column`."""
        rows = np.flatnonzero(raw_column.codes == texts.index(text))
        location = self.format_location(raw_column) + (f", row {rows[0] + 1}" if len(rows) else "")
        return InputError(f"{location}: {format_value(text)} {reason}", value=text)


def _sample_decimal_marks(raw_table: RawTable) -> set[str]:
    columns_with_marks = (
        column
        for column in raw_table.columns
        if isinstance(column, RawColumn) and any(mark in column.packed[:_SAMPLE_BYTE_COUNT] for mark in b".,")
    )
    return numerals.find_proven_decimal_marks(
        text
        for column in islice(columns_with_marks, _SAMPLE_COLUMN_COUNT)
        for text in column.decode_texts(_SAMPLE_BYTE_COUNT)
    )
