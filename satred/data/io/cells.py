"""Selects the parser for each raw column, and rejects texts that may or may not be missing markers."""

import re
from collections.abc import Sequence
from dataclasses import replace

from satred.data.context import are_yes_no
from satred.data.io import interval_cells, numerals, numeric_cells, text_cells
from satred.data.io.parse_context import ParseContext
from satred.data.io.raw_table import RawColumn, RawTable, encode_cells
from satred.data.io.recoding import recode_categories
from satred.data.notes import Note
from satred.data.options import FRAME_MISSING_MARKERS, MISSING_MARKERS, ReadOptions, normalize_text
from satred.data.table import Column
from satred.errors import InputError
from satred.formatting.escaping import escape_formula, unescape_formula
from satred.formatting.messages import format_list, format_value

_SPREADSHEET_ERRORS = frozenset({"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"})
_UPPERCASE_CODE = re.compile(r"[A-Z]{2,5}")


def parse_columns(raw_table: RawTable, options: ReadOptions) -> tuple[list[Column], list[Note]]:
    """The columns, and the notes on how their cells were parsed. This consumes the raw columns."""
    context = ParseContext(raw_table, options)
    columns = [
        _parse_column(context, column)
        if isinstance(column, RawColumn)
        else numeric_cells.apply_numeric_markers(column, options.missing_marks or frozenset())
        for column in raw_table.columns
    ]
    return columns, context.get_notes()


def _parse_column(context: ParseContext, raw_column: RawColumn) -> Column:
    if column := _parse_quoted_values(context, raw_column):
        return column
    texts = _unpack_texts(context, raw_column)
    if raw_column.domain is not None:
        return text_cells.parse_declared_values(context, raw_column, texts, raw_column.domain)
    may_be_numeric = not raw_column.verbatim and raw_column.type in (None, "numeric")
    is_large = len(texts) > numerals.BULK_THRESHOLD and not raw_column.text_cells
    if (
        may_be_numeric
        and is_large
        and (column := numeric_cells.parse_large_column(context, raw_column, texts))
    ):
        return column
    present_texts = [text for text in dict.fromkeys(texts) if text not in context.missing_markers]
    arguments = context, raw_column, texts, present_texts
    if raw_column.verbatim:
        _check_ambiguous_markers(*arguments)
        return recode_categories(raw_column, texts, {text: text for text in present_texts}, present_texts)
    if may_be_numeric and (column := numeric_cells.parse_quantities(*arguments)):
        return column
    if raw_column.type == "date" and (column := text_cells.parse_dates(raw_column, texts, present_texts)):
        return column
    _check_ambiguous_markers(*arguments)
    if raw_column.type is not None:
        return text_cells.parse_nominal_values(*arguments)
    if column := text_cells.parse_sets(*arguments) or text_cells.parse_crosses(*arguments):
        return column
    if column := interval_cells.parse_intervals(*arguments):
        return column
    if errors := _SPREADSHEET_ERRORS.intersection(present_texts):
        reason = "is a spreadsheet error; correct the cell, or add it to `missing_marks`"
        raise context.build_cell_error(raw_column, texts, min(errors), reason)
    non_numeric_texts = numeric_cells.find_non_numeric_texts(*arguments)
    return replace(text_cells.parse_nominal_values(*arguments), non_numeric_texts=non_numeric_texts)


def _parse_quoted_values(context: ParseContext, raw_column: RawColumn) -> Column | None:
    """None unless `write_table` put the column's values in single quotes to keep them distinct."""
    is_declared = raw_column.verbatim or raw_column.domain is not None
    if is_declared or not context.unescapes_formulas or b"'" not in raw_column.packed:
        return None
    texts = raw_column.decode_texts()
    value_by_text = {text: text[1:-1] for text in texts if text not in context.missing_markers}
    if not all(len(text) > 1 and text[0] == text[-1] == "'" for text in value_by_text):
        return None
    if not needs_quotes(values := list(value_by_text.values()), context.options):
        return None
    context.add_note(raw_column, f"{format_value(raw_column.name)} is read as text, without its quotes.")
    return recode_categories(raw_column, texts, value_by_text, values)


def _unpack_texts(context: ParseContext, raw_column: RawColumn) -> list[str]:
    """Decode the texts, undo formula escapes and free `raw_column.packed`.

    Sets `raw_column.verbatim` if normalization would merge distinct texts of a data frame.
    """
    texts = raw_column.decode_texts()
    if not raw_column.verbatim and raw_column.domain is None:
        if context.unescapes_formulas:
            texts = list(map(unescape_formula, texts)) if b"'" in raw_column.packed else texts
        elif raw_column.type is None and context.options.case is None:
            verbatim_texts = replace(raw_column, verbatim=True).decode_texts()
            if _has_normalization_collision(verbatim_texts, context.missing_markers):
                raw_column.verbatim, texts = True, verbatim_texts
                name = format_value(raw_column.name)
                context.add_note(raw_column, f"{name} has values that look alike but differ.")
    raw_column.packed.clear()
    return texts


def _has_normalization_collision(texts: list[str], missing_markers: frozenset[str]) -> bool:
    values = {text for text in texts if text.strip() not in missing_markers}
    return len({normalize_text(text.strip()) for text in values}) < len(values)


def _check_ambiguous_markers(
    context: ParseContext, raw_column: RawColumn, texts: list[str], present_texts: list[str]
) -> None:
    """Reject a default missing marker that could also be one of the column's values."""
    markers = context.missing_markers
    if context.options.missing_marks is not None or markers not in (MISSING_MARKERS, FRAME_MISSING_MARKERS):
        return
    for marker in sorted(markers.intersection(("NA", "*"), texts)):
        if marker == "NA":
            similar_texts = _find_two_letter_codes(present_texts)
        else:
            similar_texts = [text for text in present_texts if not text.strip("*")]
        if similar_texts:
            other_markers = sorted(markers - {marker})
            reason = (
                f"may be missing, or a value like {format_list(similar_texts, 3)}; "
                f"`missing_marks={other_markers}` makes it a value, "
                f"`missing_marks={[*other_markers, marker]}` makes it missing"
            )
            raise context.build_cell_error(raw_column, texts, marker, reason)


def _find_two_letter_codes(texts: Sequence[str]) -> list[str]:
    """The two-letter codes among `texts`, if the column consists of codes, such as countries or regions."""
    codes = [text for text in texts if len(text) == 2 and _UPPERCASE_CODE.fullmatch(text)]
    is_coded = 2 * len(codes) >= len(texts) or all(map(_UPPERCASE_CODE.fullmatch, texts))
    return codes if is_coded and not (len(texts) > 1 and are_yes_no(texts)) else []


def needs_quotes(values: Sequence[str], options: ReadOptions) -> bool:
    """Whether reading a CSV column of these distinct texts with `options` would merge, drop or reject any."""
    if not values:
        return False
    if any(value != value.strip() for value in values):
        return True
    source = "the written table"
    raw_column = encode_cells(map(escape_formula, values), "", source)
    try:
        (column,), _ = parse_columns(RawTable(source, [raw_column], len(values)), options)
    except InputError:
        return True
    if column.kind == "numeric":
        return column.missing_count > 0 or len(column.values) < len(values)
    return set(column.values) != set(values)
