"""Parses columns of intervals, such as [1,3], (0.5, 2], ]1,5; 2,5[ and [2020-01-01, 2020-03-31]."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, tzinfo
from decimal import Decimal
from itertools import batched, chain
from numbers import Real
from typing import Any

import numpy as np

from satred.data.intervals import Interval, sort_intervals
from satred.data.io import numerals
from satred.data.io.parse_context import ParseContext
from satred.data.io.raw_table import RawColumn
from satred.data.io.recoding import recode_column
from satred.data.table import MISSING, Column, Value
from satred.errors import InputError

# A bracket that faces outwards is an open end, as in ISO 80000-2.
_BRACKETS = re.compile(r"[\[\](](.*)[\[\])]")
# With a decimal comma, the bounds are separated by any of these but the last.
_DELIMITERS = (";", "...", "..", ", ", ",")
# `datetime` would drop digits beyond microseconds.
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[-+]\d\d:\d\d)?)?")
_REMEDY = "correct the cell, add it to `missing_marks`, or read the column as text with `text=COL`"


def _is_bound(text: str) -> bool:
    return numerals.is_quantity(text) or _TIMESTAMP.fullmatch(text) is not None


def _split_bounds(text: str) -> list[str] | None:
    """The texts of the two bounds, if `text` is an interval."""
    if not (match := _BRACKETS.fullmatch(text)):
        return None
    content = match[1].replace("\N{INFINITY}", "inf")
    delimiter = next((delimiter for delimiter in _DELIMITERS if delimiter in content), ",")
    bounds = [bound.strip() for bound in content.split(delimiter)]
    return bounds if len(bounds) == 2 and all(map(_is_bound, bounds)) else None


def has_intervals(texts: list[str]) -> bool:
    """Pairs in parentheses alone are points, such as coordinates, and so do not count."""
    return any(text.strip("[]") != text and _split_bounds(text) for text in texts)


def format_intervals(column: Column) -> list[str]:
    """The texts of `column.values`, with square brackets if no other reading could recognize them."""
    texts = [*map(column.format_cell, column.values)]
    if all(text[0] + text[-1] == "()" for text in texts):
        return [f"]{text[1:-1]}[" for text in texts]
    return texts


def _is_majority(
    raw_column: RawColumn, texts: list[str], interval_texts: Collection[str], other_texts: list[str]
) -> bool:
    """Whether most distinct texts are intervals or, unless some are lists like [1,2,3], most cells are."""
    if len(interval_texts) > len(other_texts):
        return True
    votes = dict.fromkeys(other_texts, -1) | dict.fromkeys(interval_texts, 1)
    vote_sum = np.array([*(votes.get(text, 0) for text in texts), 0])[raw_column.codes].sum()
    return vote_sum > 0 and not any(map(_BRACKETS.fullmatch, other_texts))


def parse_intervals(
    context: ParseContext, raw_column: RawColumn, texts: list[str], present_texts: list[str]
) -> Column | None:
    """None unless most cells are intervals or single bounds. A single bound is the interval of one point."""
    if not has_intervals(present_texts):
        return None
    bounds_by_text = {
        text: bounds
        for text in present_texts
        if (bounds := [text, text] if _is_bound(text) else _split_bounds(text))
    }
    if other_texts := [text for text in present_texts if text not in bounds_by_text]:
        if not _is_majority(raw_column, texts, bounds_by_text, other_texts):
            return None
        raise context.build_cell_error(raw_column, texts, other_texts[0], f"is among intervals; {_REMEDY}")
    bound_by_text = _parse_bounds(context, raw_column, bounds_by_text.values())
    interval_by_text = {
        text: Interval(bound_by_text[left], bound_by_text[right], text[0] not in "(]", text[-1] not in ")[")
        for text, (left, right) in bounds_by_text.items()
    }
    for text, interval in interval_by_text.items():
        if interval.is_empty:
            raise context.build_cell_error(raw_column, texts, text, f"is an empty interval; {_REMEDY}")
    context.add_note(
        raw_column, "Intervals differ only if they are disjoint; --text COL compares them as text."
    )
    spellings: dict[Value, str] = {interval: text for text, interval in reversed(interval_by_text.items())}
    values = sort_intervals([*interval_by_text.values()])
    return recode_column(raw_column, texts, interval_by_text, values, "interval", spellings)


def _parse_timestamp(bound: str, time_zone: tzinfo | None) -> datetime:
    """An infinity is the first or last timestamp."""
    if "inf" in bound.lower():
        return (datetime.max if bound[0] in "+iI" else datetime.min).replace(tzinfo=time_zone)
    return datetime.fromisoformat(bound)


def _parse_bounds(
    context: ParseContext, raw_column: RawColumn, pairs: Collection[list[str]]
) -> dict[str, Any]:
    """The number or timestamp of each bound in `pairs`."""

    def build_error(reason: str) -> InputError:
        location = context.format_location(raw_column)
        return InputError(f"{location}: {reason}, or read the column as text with `text=COL`")

    bounds = [*chain.from_iterable(pairs)]
    if timestamp := next(filter(_TIMESTAMP.fullmatch, bounds), None):
        with suppress(ValueError):
            time_zone = datetime.fromisoformat(timestamp).tzinfo
            timestamps = {bound: _parse_timestamp(bound, time_zone) for bound in bounds}
            if len({timestamp.tzinfo is None for timestamp in timestamps.values()}) == 1:
                return timestamps
        raise build_error("make every bound of the intervals a valid date, all with or without a time zone")
    amounts, units = zip(*map(numerals.split_unit, bounds), strict=True)
    # One unit may serve both bounds, as in [10, 20%].
    has_bare_cell = any(not any(left + right) for left, right in batched(units, 2, strict=True))
    if len({unit for unit in units if any(unit)}) + has_bare_cell > 1:
        raise build_error("the bounds of the intervals have different units; convert them")
    valid_marks = numerals.find_valid_decimal_marks(amounts, context.decimal_mark)
    proven_marks, default_mark = context.proven_decimal_marks, context.default_decimal_mark
    mark = valid_marks and numerals.infer_decimal_mark([*amounts], valid_marks, proven_marks, default_mark)
    if not mark:
        raise build_error("the decimal mark of the intervals is ambiguous or inconsistent; set `decimal`")
    numbers = numerals.parse_exact_numbers([numerals.normalize_number(amount, mark) for amount in amounts])
    return dict(zip(bounds, numbers, strict=True))


def encode_interval_objects(name: str, cells: list[Any]) -> Column:
    """`cells` are `pandas.Interval` objects, numbers or None. None and an empty interval are missing."""

    def convert_cell(cell: Any) -> Interval:
        if isinstance(cell, Real | Decimal):
            return Interval(cell, cell)
        return Interval(cell.left, cell.right, cell.closed_left, cell.closed_right)

    intervals = [None if cell is None else convert_cell(cell) for cell in cells]
    values = sort_intervals([interval for interval in intervals if interval and not interval.is_empty])
    code_by_value: dict[Interval | None, int] = {value: code for code, value in enumerate(values)}
    codes = np.array([code_by_value.get(interval, MISSING) for interval in intervals], np.int32)
    return Column(name, codes, tuple(values), "interval")
