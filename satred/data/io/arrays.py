"""Encodes a one-dimensional NumPy array, of any dtype, as a column."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satred.data.io import numerals
from satred.data.io.interval_cells import encode_interval_objects
from satred.data.io.raw_table import RawColumn, encode_cells
from satred.data.table import MISSING, Column, Value

_COLLECTION_TYPES = (set, frozenset, list, tuple, np.ndarray)


def create_object_array(cells: Sequence[object]) -> NDArray[np.object_]:
    """A one-dimensional array, even if the cells are sequences."""
    return np.fromiter(cells, object, len(cells))


def expand_codes(non_null_codes: NDArray[np.integer], is_null: NDArray[np.bool_]) -> NDArray[np.int32]:
    """The codes of all rows, with MISSING where `is_null` is set."""
    codes = np.full(len(is_null), MISSING, np.int32)
    codes[~is_null] = non_null_codes
    return codes


def format_object(cell: object) -> str:
    text = cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)
    return text.replace("\0", "\\0")


def encode_array(name: str, cells: NDArray[Any]) -> RawColumn | Column:
    """A `Column` if the types of the cells determine their values, else a `RawColumn` of their texts."""
    is_null = np.ma.getmaskarray(cells) if hasattr(cells, "mask") else np.zeros(len(cells), np.bool_)
    cells = np.asarray(cells)
    if cells.dtype.kind in "biuf":
        return _encode_numbers(name, cells, is_null | (cells != cells))
    if cells.dtype.kind in "mM":
        is_null = is_null | np.isnat(cells)
        microsecond_cells = cells.astype(f"{cells.dtype.kind}8[us]")
        if (microsecond_cells != cells)[~is_null].any():
            return _encode_ordered(name, cells, is_null)
        cells = microsecond_cells
    objects = [
        None if is_masked else cell for cell, is_masked in zip(cells.tolist(), is_null.tolist(), strict=True)
    ]
    return _encode_objects(name, objects)


def _encode_objects(name: str, cells: list[object]) -> RawColumn | Column:
    cell_types = set(map(type, cells))
    if any(issubclass(cell_type, _COLLECTION_TYPES) for cell_type in cell_types):
        return _encode_sets(name, cells)
    is_null = np.fromiter(map(_is_null, cells), np.bool_, len(cells))
    non_null_cells = list(compress(cells, (~is_null).tolist()))
    if any(cell_type.__name__ == "Interval" for cell_type in cell_types):
        # A column that mixes intervals with text, or with intervals of another type, is text.
        with suppress(TypeError, AttributeError):
            return encode_interval_objects(name, [None if _is_null(cell) else cell for cell in cells])
    if non_null_cells and all(map(_is_ordered_type, set(map(type, non_null_cells)))):
        # Times with and without a zone, or periods of different frequencies, cannot be compared.
        with suppress(TypeError, ValueError):
            return _encode_ordered(name, create_object_array(cells), is_null)
    column = encode_cells(map(format_object, non_null_cells), name, f"column {name!r}")
    has_dates = any(issubclass(cell_type, date) for cell_type in cell_types)
    return replace(
        column,
        codes=expand_codes(column.codes, is_null),
        type="date" if has_dates else None,
        text_cells=frozenset(cell.strip() for cell in cells if isinstance(cell, str)),
    )


def _is_ordered_type(cell_type: type) -> bool:
    return issubclass(cell_type, time | timedelta) or cell_type.__name__ == "Period"


def _is_null(cell: object) -> bool:
    if isinstance(cell, str):
        return False
    if isinstance(cell, Decimal):
        return cell.is_nan()
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def _encode_ordered(name: str, cells: NDArray[Any], is_null: NDArray[np.bool_]) -> Column:
    values, codes = np.unique(cells[~is_null], return_inverse=True)
    return Column(name, expand_codes(codes, is_null), tuple(map(str, values)), "ordinal")


def _encode_numbers(name: str, cells: NDArray[Any], is_null: NDArray[np.bool_]) -> Column:
    values, codes = np.unique(cells[~is_null], return_inverse=True)
    if values.dtype.kind == "f" and values.itemsize < 8:
        # A float stands for its shortest decimal form, which a direct cast to float64 would change.
        values = values.astype(str).astype(np.float64)
    return Column(name, expand_codes(codes, is_null), numerals.convert_to_values(values), "numeric")


def _encode_sets(name: str, cells: Sequence[object]) -> Column:
    code_by_value: dict[Value, int] = {}
    codes = np.full(len(cells), MISSING, np.int32)
    for row, cell in enumerate(cells):
        members = cell if isinstance(cell, _COLLECTION_TYPES) else [cell]
        if value := frozenset(format_object(member).strip() for member in members if not _is_null(member)):
            codes[row] = code_by_value.setdefault(value, len(code_by_value))
    return Column(name, codes, tuple(code_by_value), "set")
