"""Reads data frames, NumPy arrays and lists of rows."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
lazy import narwhals as nw

from satred.data import limits
from satred.data.io.arrays import create_object_array, encode_array, expand_codes, format_object
from satred.data.io.raw_table import RawColumn, RawTable, build_raw_table, encode_cells, generate_column_names
from satred.data.options import FRAME_MISSING_MARKERS
from satred.data.table import Column
from satred.errors import InputError
from satred.formatting.messages import format_list


def read_frame(data: object, y: object = None) -> RawTable:
    raw_table = _read_rows(data) if isinstance(data, np.ndarray | list | tuple) else _read_native_frame(data)
    raw_table.is_from_file = False
    if y is not None:
        _add_decision(raw_table, y)
    return raw_table


def _read_rows(data: NDArray[Any] | Sequence[Any]) -> RawTable:
    source = "the array"
    if isinstance(data, np.ndarray) and data.dtype.names and data.ndim == 1:
        return build_raw_table(source, [encode_array(name, data[name]) for name in data.dtype.names])
    if isinstance(data, np.ndarray):
        if data.ndim != 2:
            raise InputError(f"{source} must have rows and columns, but its shape is {data.shape}")
        limits.check_shape(data.shape[0], data.shape[1], source)
        arrays = list((np.asarray(data) if isinstance(data, np.matrix) else data).T)
    else:
        for row_number, row in enumerate(data, 1):
            if not isinstance(row, list | tuple | np.ndarray):
                raise InputError(
                    f"{source}, row {row_number}: a row must be a list, not {type(row).__name__}"
                )
            if len(row) != len(data[0]):
                raise InputError(
                    f"{source}, row {row_number}: {len(row)} cells, but row 1 has {len(data[0])}"
                )
        arrays = [create_object_array(cells) for cells in zip(*data, strict=True)]
    return RawTable(
        source, [*map(encode_array, generate_column_names(len(arrays)), arrays, strict=True)], len(data)
    )


def _read_native_frame(data: Any) -> RawTable:
    source = "the data frame"
    try:
        frame = nw.from_native(data)
    except TypeError:
        raise InputError(
            f"cannot read a table from {type(data).__name__}: pass a path, a data frame or rows"
        ) from None
    except ValueError as error:
        raise InputError(f"{source}: {' '.join(str(error).split())}") from None
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    limits.check_shape(len(frame), len(frame.columns), source)
    columns = [_encode_series(str(series.name).strip(), series) for series in frame.iter_columns()]
    raw_table = RawTable(source, columns, len(frame), missing_marks=FRAME_MISSING_MARKERS)
    index = nw.maybe_get_index(frame)
    if index is not None and (index.name is not None or index.dtype.kind not in "iu"):
        raw_table.row_names = list(map(str, index))
    return raw_table


def _encode_series(name: str, series: Any) -> RawColumn | Column:
    is_null = np.asarray(series.is_null().to_numpy(), np.bool_)
    is_categorical = series.dtype in (nw.Categorical, nw.Enum)
    cells = _get_non_null_cells(series, is_null)
    column = _encode_categories(name, cells, series) if is_categorical else encode_array(name, cells)
    return replace(column, codes=expand_codes(column.codes, is_null)) if is_null.any() else column


def _get_non_null_cells(series: Any, is_null: NDArray[np.bool_]) -> NDArray[Any]:
    """The cells that are not null, in a dtype that holds them without loss."""
    dtype = series.dtype
    is_numeric = dtype.is_integer() or dtype.is_float() or dtype == nw.Boolean
    if is_numeric and dtype not in (nw.Int128, nw.UInt128):
        return np.asarray((series.drop_nulls() if is_null.any() else series).to_numpy())
    # Python's datetime types hold microseconds only.
    if dtype in (nw.Datetime, nw.Duration) and dtype.time_unit == "ns":
        cells = np.asarray(series.drop_nulls().to_numpy())
        if cells.dtype.kind in "mM" and (cells.view(np.int64) % 1000).any():
            return cells
    if dtype == nw.Time and (
        series.implementation.is_polars()
        or getattr(getattr(series.to_native(), "type", None), "unit", "") == "ns"
    ):
        nanoseconds = series.drop_nulls().cast(nw.Int64).to_numpy()
        if (nanoseconds % 1000).any():
            return np.asarray(nanoseconds, "timedelta64[ns]")
    if series.implementation.is_pandas_like() and dtype in (nw.Categorical, nw.Enum):
        # If there is a null, pandas converts integer categories and interval bounds to floats.
        return create_object_array(series.drop_nulls().to_list())
    return create_object_array(series.to_list())[~is_null]


def _get_category_order(series: Any) -> list[object] | None:
    """The categories of an ordered dtype, ascending. None if the dtype is unordered."""
    if isinstance(series.dtype, nw.Enum):
        return list(series.dtype.categories)
    # Narwhals reports an Arrow dictionary as Categorical whether or not it is ordered.
    native_series = series.to_native()
    if hasattr(getattr(native_series, "dtype", None), "pyarrow_dtype"):
        native_series = series.to_arrow()
    if not getattr(getattr(native_series, "type", None), "ordered", False):
        return None
    array = native_series.combine_chunks() if hasattr(native_series, "combine_chunks") else native_series
    return [category for category in array.dictionary.to_pylist() if category is not None]


def _encode_categories(name: str, cells: NDArray[Any], series: Any) -> RawColumn:
    column = encode_cells(map(format_object, cells), name, f"column {name!r}")
    order = _get_category_order(series)
    column.verbatim, column.ordered = True, order is not None
    if order is None:
        # Only pandas lists the categories per column. Otherwise they are in order of first occurrence.
        used_texts = dict.fromkeys(column.decode_texts())
        categories = getattr(getattr(series.to_native(), "dtype", None), "categories", ())
        categories = categories if series.implementation.is_pandas_like() else ()
        order = [*(text for text in map(format_object, categories) if text in used_texts), *used_texts]
    column.domain = tuple(dict.fromkeys(map(format_object, order)))
    return column


def _encode_decision_columns(y: Any) -> list[RawColumn | Column]:
    """The columns of `y`. A single column without a name has the name ""."""
    if isinstance(y, str):
        raise InputError("`y` holds the decision's values; name a column with `decision=COL`", value=y)
    if not isinstance(y, np.ndarray | list | tuple | range):
        # Narwhals accepts neither a pandas array or index nor an unchunked Arrow array.
        pandas, pyarrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
        if pandas and isinstance(y, pandas.api.extensions.ExtensionArray | pandas.Index):
            y = pandas.Series(y)
        elif pyarrow and isinstance(y, pyarrow.Array):
            y = pyarrow.chunked_array([y])
        series = nw.from_native(y, allow_series=True, pass_through=True)
        if not isinstance(series, nw.Series):
            return read_frame(y).columns
        return [_encode_series("" if series.name is None else str(series.name), series)]
    cells = y if isinstance(y, np.ndarray) else create_object_array(y)
    if cells.ndim == 1 and not (len(cells) and isinstance(cells[0], list | tuple | np.ndarray)):
        return [encode_array("", cells)]
    columns = read_frame(y).columns
    if len(columns) == 1:
        return [replace(columns[0], name="")]
    return [replace(column, name=f"y{number}") for number, column in enumerate(columns, 1)]


def _add_decision(raw_table: RawTable, y: Any) -> None:
    columns = _encode_decision_columns(y)
    if not columns or len(columns[0].codes) != raw_table.row_count:
        raise InputError(f"`y` must have one value for each of the {raw_table.row_count} rows")
    used_names = {column.name for column in raw_table.columns}
    default_name = "y"
    while default_name in used_names:
        default_name += "_"
    raw_table.columns += [replace(column, name=column.name or default_name) for column in columns]
    raw_table.decision = tuple(column.name or default_name for column in columns)


def select_frame_columns[Frame](frame: Frame, names: Sequence[str], optional_names: Sequence[str]) -> Frame:
    """`frame` restricted to these columns, in its own order and with its own types and index."""
    wrapped_frame: Any = nw.from_native(cast(Any, frame), pass_through=True)
    if not isinstance(wrapped_frame, nw.DataFrame | nw.LazyFrame):
        raise InputError(f"expected a pandas, Polars or Arrow data frame, not {type(frame).__name__}")
    labels = {str(label).strip(): label for label in wrapped_frame.collect_schema().names()}
    if absent_names := [name for name in names if name not in labels]:
        raise InputError(f"the data frame has no column {format_list(absent_names)}")
    selected_names = {*names, *optional_names}
    dropped_labels = [label for name, label in labels.items() if name not in selected_names]
    return cast(Frame, wrapped_frame.drop(dropped_labels).to_native())
