"""Parses columns of numbers. Each parser returns None for a column that it does not apply to.

`texts` are the decoded texts of `raw_column`; `present_texts` are the distinct ones that are not missing.
"""

import re
from collections import Counter
from dataclasses import replace
from itertools import compress, islice

import numpy as np

from satred.data.io import numerals
from satred.data.io.parse_context import ParseContext
from satred.data.io.raw_table import RawColumn
from satred.data.io.recoding import build_column, get_comparison_key, recode_column
from satred.data.options import normalize_text
from satred.data.table import MISSING, Column, Value
from satred.formatting.messages import format_list, format_value

_ZERO_PADDED = re.compile(r"0[0-9]+")
_SAMPLE_SIZE = 1000
_MAX_NON_NUMERIC_COUNT = 6


def parse_large_column(context: ParseContext, raw_column: RawColumn, texts: list[str]) -> Column | None:
    """The fast path for many numbers without grouping or units. `parse_quantities` handles the others."""
    markers = context.missing_markers.intersection(texts)
    number_texts = [text for text in texts if text not in markers] if markers else texts
    decimal_mark = context.decimal_mark or "".join(
        numerals.find_proven_decimal_marks(number_texts[:100]) or context.proven_decimal_marks
    )
    if not decimal_mark and not any("," in text or "." in text for text in number_texts):
        decimal_mark = "."
    if decimal_mark == "," and not any("." in text for text in number_texts):
        number_texts = [text.replace(",", ".") for text in number_texts]
    elif (decimal_mark or context.default_decimal_mark) != ".":
        return None
    if not number_texts or not (result := numerals.parse_numbers_in_bulk(number_texts)):
        return None
    _note_decimal_comma(context, raw_column, decimal_mark)
    numbers, codes = result
    code_map = np.full(len(texts) + 1, MISSING, np.int32)
    code_map[:-1][[text not in markers for text in texts] if markers else slice(None)] = codes
    values = numerals.convert_to_values(numbers)
    return build_column(raw_column, texts, code_map, values, "numeric", sorted(markers))


def parse_quantities(
    context: ParseContext, raw_column: RawColumn, texts: list[str], present_texts: list[str]
) -> Column | None:
    """Parse numbers that have no unit, or that all have the same percent or currency sign."""
    present_texts = [text for text in present_texts if text.lower() not in context.lowercase_markers]
    if not all(map(str.isascii, present_texts)) and numerals.is_quantity(normalize_text(present_texts[0])):
        # Full-width digits and signs.
        texts = [*map(normalize_text, texts)]
        present_texts = [*dict.fromkeys(map(normalize_text, present_texts))]
    unit = numerals.split_unit(present_texts[0])[1] if present_texts else ("", "")
    if not any(unit) or any(numerals.split_unit(text)[1] != unit for text in present_texts):
        return _parse_numbers(context, raw_column, texts, present_texts)
    amount_by_text = {text: numerals.split_unit(text)[0] for text in present_texts}
    # A workbook or a frame stores any cell with a unit as text, so `text_cells` says nothing about the type.
    column = _parse_numbers(
        context,
        replace(raw_column, text_cells=frozenset()),
        [amount_by_text.get(text, text) for text in texts],
        list(dict.fromkeys(amount_by_text.values())),
    )
    if column is None:
        return None
    context.add_note(raw_column, f"Values with {''.join(unit)} are read as numbers; --text COL overrides.")
    return replace(column, unit=unit)


def _parse_numbers(
    context: ParseContext, raw_column: RawColumn, texts: list[str], present_texts: list[str]
) -> Column | None:
    if not present_texts and raw_column.type is None:
        return None
    valid_marks = numerals.find_valid_decimal_marks(present_texts, context.decimal_mark)
    if not valid_marks:
        _check_non_numeric(context, raw_column, texts, present_texts)
        return None
    decimal_mark = numerals.infer_decimal_mark(
        present_texts, valid_marks, context.proven_decimal_marks, context.default_decimal_mark
    ) or _resolve_ambiguous_mark(context, raw_column, texts, present_texts)
    _note_decimal_comma(context, raw_column, decimal_mark)
    normalized_texts = [numerals.normalize_number(text, decimal_mark) for text in present_texts]
    numbers = numerals.parse_exact_numbers(normalized_texts)
    first_text_by_number: dict[numerals.Number, str] = {}
    # These are normalized, so that they mean the same in any file that they are written to.
    spellings: dict[Value, str] = {}
    for text, normalized_text, number in zip(present_texts, normalized_texts, numbers, strict=True):
        first_text = first_text_by_number.setdefault(number, text)
        if first_text == text:
            if normalized_text != str(number):
                spellings[number] = normalized_text
        elif raw_column.type is None and (_is_code(raw_column, text) or _is_code(raw_column, first_text)):
            context.add_note(
                raw_column,
                f"{format_value(raw_column.name)} is read as codes, not numbers: "
                f"it has {first_text} and {text}; --numeric COL overrides.",
            )
            return None
    number_by_text = dict(zip(present_texts, numbers, strict=True))
    return recode_column(
        raw_column, texts, number_by_text, sorted(first_text_by_number), "numeric", spellings
    )


def _is_code(raw_column: RawColumn, text: str) -> bool:
    """Whether `text` must stay distinct from other spellings of the same number."""
    return text in raw_column.text_cells or bool(_ZERO_PADDED.fullmatch(text))


def _check_non_numeric(
    context: ParseContext, raw_column: RawColumn, texts: list[str], present_texts: list[str]
) -> None:
    """Raise for a column that no single decimal mark fits, unless it may be read as text."""
    invalid_text = next(
        (text for text in present_texts if not numerals.is_number(text, context.decimal_mark)), None
    )
    if invalid_text is None:
        point_text = next(text for text in present_texts if not numerals.is_number(text, ","))
        comma_text = next(text for text in present_texts if not numerals.is_number(text, "."))
        reason = f"and {format_value(point_text)} have different decimal marks; use one"
        raise context.build_cell_error(raw_column, texts, comma_text, reason)
    if raw_column.type == "numeric":
        reason = "is not a number, which the column is declared to hold"
        raise context.build_cell_error(raw_column, texts, invalid_text, reason)


def _resolve_ambiguous_mark(
    context: ParseContext, raw_column: RawColumn, texts: list[str], present_texts: list[str]
) -> str:
    """For numbers like 1,234: the mark is taken as decimal if the other reading only scales them all."""
    ambiguous_text = next(text for text in present_texts if "." in text or "," in text)
    mark = "," if "," in ambiguous_text else "."
    if not all(mark in text or text == "0" for text in present_texts):
        advice = "`decimal='.'` or `decimal=','` says which mark is the decimal one"
        reason = f"{numerals.describe_ambiguity(ambiguous_text)}; {advice}"
        raise context.build_cell_error(raw_column, texts, ambiguous_text, reason)
    if mark == ".":
        context.add_note(raw_column, "Points in numbers are taken as decimal points; --decimal overrides.")
    return mark


def _note_decimal_comma(context: ParseContext, raw_column: RawColumn, decimal_mark: str) -> None:
    if decimal_mark == "," and context.decimal_mark is None:
        context.add_note(raw_column, "Commas in numbers are taken as decimal commas; --decimal overrides.")


def find_non_numeric_texts(
    context: ParseContext, raw_column: RawColumn, texts: list[str], present_texts: list[str]
) -> tuple[str, ...]:
    """The first texts that prevent a column of mostly numbers from being numeric. Empty for other columns."""
    if not any(map(numerals.is_quantity, present_texts[:_SAMPLE_SIZE])):
        return ()
    unit_by_text = {
        text: numerals.split_unit(text)[1] for text in present_texts if numerals.is_quantity(text)
    }
    is_quantity = np.array([*(text in unit_by_text for text in texts), False])[raw_column.codes]
    is_present = np.array([*(text not in context.missing_markers for text in texts), False])[raw_column.codes]
    if 2 * len(unit_by_text) <= len(present_texts) and 2 * is_quantity.sum() <= is_present.sum():
        return ()
    ((common_unit, _),) = Counter(unit_by_text.values()).most_common(1)
    other_texts = (text for text in present_texts if unit_by_text.get(text) != common_unit)
    non_numeric_texts = tuple(islice(other_texts, _MAX_NON_NUMERIC_COUNT))
    if non_numeric_texts and len(present_texts) > 2 * len(non_numeric_texts):
        context.add_note(
            raw_column,
            f"{format_value(raw_column.name)} is read as text because of {format_list(non_numeric_texts)}; "
            "--missing-marks lists what marks a missing value.",
        )
    return non_numeric_texts


def apply_numeric_markers(column: Column, missing_markers: frozenset[str]) -> Column:
    """For a column that the source stores as numbers: make those among `missing_markers` missing."""
    marker_keys = {
        get_comparison_key(marker) for marker in missing_markers if numerals.is_number(marker, ".")
    }
    if not marker_keys or column.kind != "numeric":
        return column
    is_value = np.array(
        [*(get_comparison_key(str(value)) not in marker_keys for value in column.values), False]
    )
    codes = np.where(is_value, np.cumsum(is_value) - 1, MISSING).astype(np.int32)[column.codes]
    return replace(column, codes=codes, values=tuple(compress(column.values, is_value)))
