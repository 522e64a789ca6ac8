"""Results in notebooks: conversion to a data frame, and an HTML display in which text stays text."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import islice
from numbers import Integral
from typing import Any, NamedTuple
lazy from html import escape

from satred.formatting.messages import format_set, truncate_text
from satred.formatting.text_table import TextTable
from satred.runtime.extras import import_extra

MAX_DISPLAYED_ROWS = 20
_MAX_DISPLAYED_COLUMNS = 20
_MAX_CELL_LENGTH = 200


class Records(NamedTuple):
    """A result as a table of Python values. A tuple in a cell is a set of names."""

    columns: Sequence[str]
    rows: Iterable[Sequence[object]]


class Displayable(ABC):
    """A result with `to_frame` and an HTML display."""

    @abstractmethod
    def build_records(self) -> Records: ...

    @abstractmethod
    def format_caption(self) -> str:
        """One line that says what the result is, and whether it is partial."""

    def to_frame(self) -> Any:
        """The result as a pandas DataFrame, whose `attrs["summary"]` says whether it is partial."""
        pandas = import_extra("pandas", "notebook")
        columns, rows = self.build_records()
        frame = pandas.DataFrame([*map(tuple, rows)], columns=[*columns])
        frame.attrs["summary"] = self.format_caption()
        return frame

    def _repr_html_(self) -> str:
        table = format_html_table(self._build_preview())
        return format_html_display(self.format_caption(), table, getattr(self, "notes", ()))

    def _build_preview(self) -> Records:
        return self.build_records()


def format_html_display(caption: str, body: str, notes: Iterable[str]) -> str:
    """`body` is HTML; `caption` and `notes` are text."""
    footer = "".join(f'<div style="font-size: 85%; opacity: 0.75">{escape(note)}</div>' for note in notes)
    # These classes keep MathJax from typesetting a name that contains dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(caption)}</b></p>{body}{footer}</div>'


def format_html_table(records: Records) -> str:
    """The first rows, restricted to the first columns and the last. Empty without rows."""
    rows = [
        [*map(_format_cell, _select_displayed_columns(row))]
        for row in islice(records.rows, MAX_DISPLAYED_ROWS + 1)
    ]
    header = [*map(_format_cell, _select_displayed_columns(records.columns))]
    if not rows or not header:
        return ""
    omission = (
        f"<p>Only the first {MAX_DISPLAYED_ROWS} rows are shown.</p>" if rows[MAX_DISPLAYED_ROWS:] else ""
    )
    return TextTable(header, rows[:MAX_DISPLAYED_ROWS]).format_html() + omission


def _select_displayed_columns(cells: Sequence[object]) -> Sequence[object]:
    if len(cells) <= _MAX_DISPLAYED_COLUMNS:
        return cells
    return [*cells[: _MAX_DISPLAYED_COLUMNS - 2], "...", cells[-1]]


def _format_cell(value: object) -> str:
    match value:
        case None:
            text = ""
        case bool():
            text = "yes" if value else "no"
        case Integral():
            text = f"{Decimal(int(value)):,}"
        case float():
            text = f"{value:.6g}"
        case (tuple(), *_):
            text = f"({', '.join(map(_format_cell, value))})"
        case tuple():
            text = format_set(map(str, value))
        case _:
            text = str(value)
    return truncate_text(text, _MAX_CELL_LENGTH)
