"""Applies the `order` and `scale` options to parsed columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from satred.data import limits
from satred.data.context import is_yes_no, scale_column
from satred.data.io import numerals
from satred.data.io.column_names import check_distinct_names
from satred.data.io.recoding import get_comparison_key
from satred.data.notes import Note
from satred.data.table import MISSING, Column, Table
from satred.errors import InputError
from satred.formatting.messages import format_list, format_value


def apply_order(column: Column, order: Sequence[str], source: str) -> Column:
    """Recode `column` as ordinal. `order` lists its values from worst to best."""
    location = f"{source}: `order` for {format_value(column.name)}"
    if column.kind == "set":
        raise InputError(f"{location}: sets cannot be ordered")
    if len(set(order)) < len(order):
        raise InputError(f"{location} lists a value twice", value=order)
    rank_by_text = {text: rank for rank, text in enumerate(order)}
    rank_by_key = {
        get_comparison_key(numerals.split_unit(text)[0] if any(column.unit) else text): rank
        for text, rank in rank_by_text.items()
    }
    ranks = [
        rank_by_text.get(text, rank_by_key.get(get_comparison_key(text), MISSING))
        for text in map(column.format_cell if column.kind == "interval" else str, column.values)
    ]
    used_codes = np.unique(column.codes[column.codes != MISSING]).tolist()
    if omitted_values := [column.values[code] for code in used_codes if ranks[code] == MISSING]:
        raise InputError(
            f"{location} leaves out {format_list(map(column.format_cell, omitted_values))}", value=order
        )
    return replace(
        column,
        codes=np.array([*ranks, MISSING], np.int32)[column.codes],
        values=tuple(order),
        kind="ordinal",
        preference="gain",
        unit=("", ""),
        non_numeric_texts=(),
    )


def scale_table(table: Table) -> Table:
    """Replace each attribute that is not yes/no by one yes/no column per value."""
    many_valued_columns = [
        column
        for column in table.columns
        if column.name not in (table.decision or ()) and not is_yes_no(column)
    ]
    value_count = sum(len(column.values) for column in many_valued_columns)
    limits.check_shape(table.row_count, value_count, f"{table.source}, scaled")
    scaled_by_name = {column.name: scale_column(column) for column in many_valued_columns}
    columns = tuple(
        scaled for column in table.columns for scaled in scaled_by_name.get(column.name, (column,))
    )
    check_distinct_names([column.name for column in columns], table.source)
    notes = table.notes
    if names := [column.name for column in many_valued_columns if column.missing_count]:
        message = f"Scaling gives a missing cell none of its column's values, in {format_list(names)}."
        notes += (Note("missing", message, names),)
    may_lose_decision = table.decision is None and table.columns and table.columns[-1].name in scaled_by_name
    unscaled_last = table.columns[-1] if may_lose_decision else None
    return replace(table, columns=columns, notes=notes, unscaled_last=unscaled_last)
