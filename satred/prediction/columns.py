"""Columns from which nothing can be learnt about new rows: identifiers, and numbers read as text."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from satred.data.table import MISSING, Column

_IDENTIFIER_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|guid)$|^(?:index|row|unnamed: 0)$)|[a-z]I[dD]$")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MAX_CATEGORY_COUNT = 12


def is_identifier(column: Column, class_count: int) -> bool:
    """Whether `column` has too many distinct values to generalize. docs/prediction.md states the rule."""
    codes = column.codes[column.codes != MISSING]
    row_count = len(codes)
    value_count = np.count_nonzero(np.bincount(codes))
    if value_count <= class_count or value_count < (4 if value_count == row_count else 10):
        return False
    if _IDENTIFIER_NAME.search(column.name) or _ISO_DATE.match(str(column.values[0])):
        return bool(value_count**2 > row_count)
    return (column.is_nominal or column.kind in ("nominal", "ordinal")) and bool(3 * value_count > row_count)


def has_mistyped_numbers(column: Column) -> bool:
    """Whether `column` has texts among too many numbers to be categories, such as 1, 2, 3 and "more"."""
    return bool(column.non_numeric_texts) and len(column.values) > _MAX_CATEGORY_COUNT


def mask_columns(columns: Iterable[Column], names: Iterable[str]) -> tuple[Column, ...]:
    """Make the named columns constant: they keep their positions, but separate no rows."""
    name_set = set(names)
    return tuple(
        replace(column, codes=np.zeros_like(column.codes), values=column.values[:1], non_numeric_texts=())
        if column.name in name_set and len(column.values)
        else column
        for column in columns
    )
