"""Classifying a table's first row as header or data, for every delimited format and for sheets."""

import re
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Literal

from satred.data.io import numerals
from satred.data.options import MISSING_MARKERS

# A cell of the first row, and the cells below it that are not missing.
type ColumnSample = tuple[str, list[str]]

_DECISION_NAMES = frozenset({"class", "decision", "label", "target"})
_YEARS = range(1800, 2200)


def classify_first_row(
    first_row: Sequence[str], columns: Sequence[Sequence[str]]
) -> Literal["header", "data", "unknown"]:
    """Compare each cell of `first_row` with the rest of its column in `columns`."""
    samples = [
        (name, [cell for cell in cells if cell not in MISSING_MARKERS])
        for name, cells in zip(first_row, columns, strict=True)
        if name not in MISSING_MARKERS
    ]
    numeric_samples = [sample for sample in samples if numerals.is_number(sample[0])]
    text_samples = [sample for sample in samples if not numerals.is_number(sample[0])]
    if is_numbering([name for name in first_row if name]):
        is_data = bool(first_row[0]) and all(_is_in_range(*sample, margin=0) for sample in numeric_samples)
        return "data" if is_data else "unknown"
    if all(len(name) > 1 and name in cells for name, cells in text_samples):
        return "data"
    # Evaluated lazily, since a table may have thousands of numeric columns.
    named_numeric_columns = (cells for _, cells in text_samples if _are_numbers(cells))
    if next(named_numeric_columns, None):
        in_range_count = sum(_is_in_range(*sample) for sample in numeric_samples)
        named_count = 1 + len(list(islice(named_numeric_columns, in_range_count)))
        return "header" if named_count > in_range_count else "unknown"
    has_recurring_text = any(name in cells for name, cells in text_samples)
    if not has_recurring_text and any(name.casefold() in _DECISION_NAMES for name, _ in text_samples):
        return "header"
    if _resembles_data(text_samples, numeric_samples):
        return "data"
    if numeric_samples or has_recurring_text:
        return "unknown"
    # A row of data is unlikely to be unique in every column, where the other rows repeat their values.
    repeating_column_count = sum(len(set(cells)) < len(cells) for _, cells in text_samples)
    return "header" if 2 * repeating_column_count >= len(text_samples) else "unknown"


def is_numbering(names: Sequence[str]) -> bool:
    """Whether `names` are consecutive integers, as in pandas' default header or a range of years."""
    are_integers = len(names) > 1 and all(name.isdecimal() and len(name) < 10 for name in names)
    return are_integers and all(int(name) + 1 == int(next_name) for name, next_name in pairwise(names))


def _resembles_data(text_samples: list[ColumnSample], numeric_samples: list[ColumnSample]) -> bool:
    # A column that contains only its header text belongs to a basket table.
    recurring_names = [name for name, cells in text_samples if name in cells and len(set(cells)) > 1]
    pattern_names = [name for name, cells in text_samples if _matches_pattern(name, cells)]
    # A date or a time above others is not a name.
    if any(name[0].isdecimal() for name in pattern_names):
        return True
    if not numeric_samples:
        names = [name for name, _ in text_samples]
        # Single letters and numbered names are common both as names and as values.
        if _is_sequence(names) and (len(recurring_names) < len(names) or len(text_samples[0][1]) < 4):
            return False
        if all(name in cells for name, cells in text_samples) and recurring_names:
            return True
        return 2 * len({*recurring_names, *pattern_names}) > len(text_samples)
    if recurring_names:
        return True
    # Years and wavelengths are names if they are sorted, and unlike the numbers below them.
    header_values = [_parse_number(name) for name, _ in numeric_samples]
    is_sorted = len(header_values) > 1 and sorted(set(header_values)) in (header_values, header_values[::-1])
    if is_sorted and all(value in _YEARS for value in header_values):
        return False
    if len(numeric_samples) > 2 and is_numbering([name for name, _ in numeric_samples]):
        return False
    if 2 * sum(_is_in_range(*sample) for sample in numeric_samples) > len(numeric_samples):
        return True
    return not is_sorted and 2 * len(numeric_samples) >= len(text_samples)


def _is_sequence(names: list[str]) -> bool:
    """Whether `names`, apart from a decision's at the end, are consecutive, as a, b, c or x1, x2, x3."""
    pairs = pairwise(names[:-1] if len(names) > 2 else names)
    return all(
        name[:-1] == next_name[:-1] and ord(name[-1]) + 1 == ord(next_name[-1]) for name, next_name in pairs
    )


def _matches_pattern(name: str, cells: list[str]) -> bool:
    """Whether `name` differs from all of `cells` only in its digits."""
    pattern, digit_group_count = re.subn("[0-9]+", "0", name)
    return bool(digit_group_count and cells) and all(re.sub("[0-9]+", "0", cell) == pattern for cell in cells)


def _are_numbers(cells: list[str]) -> bool:
    return bool(cells) and all(map(numerals.is_number, cells))


def _parse_number(text: str) -> float:
    return float(numerals.normalize_number(text, numerals.find_valid_decimal_marks([text])[0]))


def _is_in_range(name: str, cells: list[str], margin: float = 1) -> bool:
    """Whether the number `name` is in the range of `cells`, widened by `margin` times its scale."""
    if not _are_numbers(cells):
        return False
    values = list(map(_parse_number, cells))
    low = min(values)
    high = max(values)
    padding = margin * max(high - low, abs(high) / 2)
    return low - padding <= _parse_number(name) <= high + padding
