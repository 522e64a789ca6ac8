"""Builds a `Column` from a raw column and the value of each of its texts."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import filterfalse

import numpy as np
from numpy.typing import NDArray

from satred.data.io import numerals
from satred.data.io.raw_table import RawColumn
from satred.data.options import normalize_text
from satred.data.table import MISSING, Column, Kind, Value


def recode_column(
    raw_column: RawColumn,
    texts: list[str],
    value_by_text: Mapping[str, Value],
    values: Sequence[Value],
    kind: Kind,
    spellings: Mapping[Value, str] | None = None,
) -> Column:
    """Replace each of `texts` by its value's index in `values`. A text without a value is missing."""
    code_by_value = {value: code for code, value in enumerate(values)}
    codes = [code_by_value[value_by_text[text]] if text in value_by_text else MISSING for text in texts]
    markers = tuple(dict.fromkeys(filterfalse(value_by_text.__contains__, texts)))
    return build_column(
        raw_column, texts, np.array([*codes, MISSING], np.int32), tuple(values), kind, markers, spellings
    )


def recode_categories(
    raw_column: RawColumn, texts: list[str], value_by_text: Mapping[str, str], values: Sequence[str]
) -> Column:
    """Unordered categories stay text. If they spell distinct numbers, they are ordered numerically."""
    if values and all(numerals.is_number(value, ".") for value in values):
        number_by_value = {value: Decimal(numerals.normalize_number(value, ".")) for value in values}
        if len(set(number_by_value.values())) == len(values):
            sorted_values = sorted(values, key=number_by_value.__getitem__)
            return recode_column(raw_column, texts, value_by_text, sorted_values, "ordinal")
    return recode_column(raw_column, texts, value_by_text, values, "nominal")


def build_column(
    raw_column: RawColumn,
    texts: list[str],
    code_map: NDArray[np.int32],
    values: Sequence[Value],
    kind: Kind,
    markers: Sequence[str],
    spellings: Mapping[Value, str] | None = None,
) -> Column:
    """Overwrite `raw_column.codes` through `code_map`, which has the new code of each of `texts`.

    One more, final entry of `code_map` serves a data frame's nulls, whose code is MISSING already.
    """
    codes = raw_column.codes
    marker_rows = {
        marker: np.flatnonzero(np.array([*map(marker.__eq__, texts), False])[codes]).astype(np.int32)
        for marker in markers
    }
    codes[:] = code_map[codes]
    return Column(
        raw_column.name,
        codes,
        values,
        kind,
        raw_column.preference,
        spellings=spellings or {},
        missing_markers=tuple(markers),
        marker_rows=marker_rows,
        source=raw_column.source,
    )


def get_comparison_key(text: str) -> Decimal | str:
    """A key that is equal for two spellings of one number, or for two Unicode forms of one text."""
    if numerals.is_number(text, "."):
        return Decimal(numerals.normalize_number(text, "."))
    return normalize_text(text)
