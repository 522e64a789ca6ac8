"""Detects whether the first column holds row names."""

import re
from collections.abc import Sequence

import numpy as np

from satred.data.io import numerals
from satred.data.io.raw_table import RawColumn
from satred.data.options import MISSING_MARKERS
from satred.data.table import MISSING, Column
from satred.formatting.escaping import unescape_formula

# The case-folded headers that pandas and R give an index column.
INDEX_HEADERS = frozenset({"", "unnamed: 0"})
_ID_HEADERS = frozenset({"id", "name", "object", "u"})
_INTEGER = re.compile(r"[-+]?[0-9]+(?:[.,]0)?")
_SAMPLE_SIZE = 10_000


def is_row_names(column: RawColumn | Column, header: str) -> bool:
    """Whether a first column with this `header` holds the row names by default."""
    header = header.casefold()
    if header in INDEX_HEADERS:
        return not _is_measurement(get_cell_texts(column), header)
    if not _has_distinct_codes(column):
        return False
    has_id_header = header in _ID_HEADERS
    if not has_id_header and isinstance(column, Column) and column.kind == "numeric":
        return False
    texts = get_cell_texts(column)
    if len(set(texts)) < len(texts):
        return False
    return not _is_measurement(texts, header) if has_id_header else _is_numbered_sequence(texts)


def get_cell_texts(column: RawColumn | Column, *, unescape: bool = False) -> list[str]:
    """The text of each row, which is empty for a null."""
    if isinstance(column, Column):
        return column.format_cells(missing="")
    texts = [*map(unescape_formula if unescape else str, column.decode_texts()), ""]
    return [texts[code] for code in column.codes.tolist()]


def build_id_column(name: str, row_names: Sequence[str], missing_markers: frozenset[str]) -> Column:
    """Convert distinct row names to a nominal column."""
    is_present = np.array([text not in missing_markers for text in row_names], np.bool_)
    codes = np.where(is_present, np.cumsum(is_present) - 1, MISSING).astype(np.int32)
    return Column(name, codes, tuple(text for text in row_names if text not in missing_markers))


def _has_distinct_codes(column: RawColumn | Column) -> bool:
    codes = column.codes
    if isinstance(column, Column) and (len(column.values) < len(codes) or column.kind == "set"):
        return False
    return bool(codes.min() >= 0 and np.bincount(codes).max() == 1)


def _is_measurement(texts: Sequence[str], header: str) -> bool:
    """Whether `texts` are mostly numbers that do not count or label rows."""
    sample = [numerals.split_unit(text) for text in texts[:_SAMPLE_SIZE] if text not in MISSING_MARKERS]
    numbers = [number for number, _ in sample if numerals.is_number(number)]
    if 2 * len(numbers) <= len(sample):
        return False
    if any(any(unit) for _, unit in sample) or not all(map(_INTEGER.fullmatch, numbers)):
        return True
    if header in INDEX_HEADERS:
        return False
    integers = [int(re.split("[.,]", number)[0]) for number in numbers]
    if min(integers) < 0:
        return True
    # U names the universe in the literature, but also a voltage or a wind speed.
    is_counter = max(integers) <= 2 * len(texts) or max(integers) - min(integers) < len(texts)
    return header == "u" and not is_counter


def _is_numbered_sequence(texts: Sequence[str]) -> bool:
    """Whether `texts` are a common prefix and a sequence number, like x1, x2, x3."""
    prefix = texts[0].rstrip("0123456789")
    if len(texts) < 2 or not any(map(str.isalpha, prefix.replace("#", "n"))) or numerals.is_number(texts[0]):
        return False
    if not all(map(re.compile(re.escape(prefix) + "[0-9]{1,18}").fullmatch, texts)):
        return False
    suffixes = [int(text[len(prefix) :]) for text in texts]
    is_sorted = suffixes == sorted(suffixes)
    is_contiguous = max(suffixes) - min(suffixes) == len(suffixes) - 1
    # Rows may be dropped or shuffled, but a few values like v2, v0, v1 are more likely an attribute's.
    return (is_sorted or is_contiguous) if len(texts) >= 8 else (is_sorted and is_contiguous)
