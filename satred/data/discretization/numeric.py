"""Applies the `bins` and `radius` parameters to numeric columns. All comparisons use exact decimals."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.data.decimals import EXACT_CONTEXT, convert_to_decimal, parse_decimal
from satred.data.discretization.cuts import (
    compute_equal_width_cuts,
    compute_midpoint,
    find_entropy_gaps,
    find_equal_frequency_gaps,
)
from satred.data.options import to_list
from satred.data.table import MISSING, Column, System
from satred.errors import InputError
from satred.formatting.messages import format_list, format_value, suggest_name

# One setting for all numeric columns, texts like `COL=SETTING`, or a mapping from columns to settings.
type PerColumn = str | float | Decimal | Iterable[str] | Mapping[str, Any] | None
# Selects among candidate cuts. Its arguments are a system in which the columns to cut have a single bin, the
# original system, and for each such column's index the candidates, each as the first code above the cut.
# A column that the result omits keeps its numbers.
type CutSelector = Callable[[System, System, Mapping[int, Sequence[int]]], Mapping[int, Sequence[int]]]

_MAX_BIN_COUNT = 10_000


class _Binning(NamedTuple):
    method: str
    bin_count: int = 0
    cuts: tuple[Decimal, ...] = ()


def discretize_system(
    system: System, bins: PerColumn, radius: PerColumn, select_minimum_cuts: CutSelector | None = None
) -> System:
    """A setting that names a column overrides the defaults.

    Those skip the columns that the `nominal` option names, and the default binning also two-valued ones.
    """
    default_binning, binning_by_name = _parse_settings(bins, system, "bins", _parse_binning)
    default_radius, radius_by_name = _parse_settings(radius, system, "radius", _parse_radius)
    if default_binning is not None and default_radius is not None:
        raise InputError("`bins` and `radius` cannot both apply to every column; name columns with COL=...")
    columns: list[Column] = []
    candidates: dict[int, dict[int, Decimal]] = {}
    for column in system.attributes:
        binning, column_radius = binning_by_name.get(column.name), radius_by_name.get(column.name)
        if binning is not None and column_radius is not None:
            raise InputError(f"{format_value(column.name)} is given to both `bins` and `radius`")
        has_default = not column.is_nominal and (
            default_radius is not None or (default_binning is not None and len(column.values) > 2)
        )
        if has_default:
            _reject_non_numeric_texts(column, "bins" if default_radius is None else "radius")
        if has_default and binning is None and column_radius is None and column.is_quantity:
            binning, column_radius = default_binning, default_radius
        if binning is not None and binning.method == "minimum":
            _check_class_labels(system, binning.method)
            candidates[len(columns)] = _list_candidate_cuts(column)
            column = _apply_cuts(column, ())
        elif binning is not None:
            column = _apply_cuts(column, _compute_cuts(column, binning, system))
        columns.append(replace(column, radius=column_radius) if column_radius else column)
    if candidates:
        assert select_minimum_cuts is not None
        candidate_codes = {index: [*cuts] for index, cuts in candidates.items()}
        selected = select_minimum_cuts(replace(system, attributes=tuple(columns)), system, candidate_codes)
        for index in candidates:
            columns[index] = system.attributes[index]
            if index in selected:
                cuts = tuple(candidates[index][code] for code in selected[index])
                columns[index] = replace(_apply_cuts(columns[index], cuts), has_minimum_cuts=True)
    return replace(system, attributes=tuple(columns))


def _reject_non_numeric_texts(column: Column, parameter: str) -> None:
    if column.non_numeric_texts:
        raise InputError(
            f"{column.location} is not a column of numbers, which `{parameter}` needs, because of "
            f"{format_list(column.non_numeric_texts)}; correct these cells, add them to `missing_marks`, "
            "or read the column as text with `text=COL`"
        )


def _is_measurement(column: Column) -> bool:
    """Whether a decision's numbers are too many, or too rarely repeated, to be class labels."""
    value_count = len(column.values)
    if column.kind != "numeric" or value_count <= 2:
        return False
    is_mostly_unique = 2 * value_count > len(column.codes)
    values = np.array(column.values, np.float64)
    if (values != np.floor(values)).any():
        return is_mostly_unique or value_count > 10
    if values[-1] - values[0] > 2 * value_count:
        return value_count > (5 if is_mostly_unique else 50)
    return is_mostly_unique and value_count > 20


def _parse_settings[Setting](
    argument: PerColumn, system: System, parameter: str, parse_setting: Callable[[Any], Setting]
) -> tuple[Setting | None, dict[str, Setting]]:
    """The default setting in `argument`, if any, and the settings by column name."""
    items: list[tuple[str | None, Any]] = []
    if isinstance(argument, Mapping):
        items = [(str(name).strip(), setting) for name, setting in argument.items()]
    elif argument is not None:
        for text in to_list(argument):
            prefix, separator, setting = str(text).rpartition("=")
            items.append((prefix.strip() if separator else None, setting))
    attributes = {column.name: column for column in system.attributes}
    settings: dict[str | None, Setting] = {}
    for name, setting in items:
        if name in settings:
            target = "all columns" if name is None else format_value(name)
            raise InputError(f"`{parameter}` is given twice for {target}")
        if name is not None and name not in attributes:
            raise InputError(
                f"`{parameter}`: {format_value(name)} is not an attribute; "
                f"{suggest_name(name, system.names)}",
                value=name,
            )
        if name is not None and attributes[name].kind != "numeric":
            _reject_non_numeric_texts(attributes[name], parameter)
            raise InputError(f"`{parameter}`: {format_value(name)} is not a column of numbers", value=name)
        settings[name] = parse_setting(setting)
    return settings.get(None), {name: setting for name, setting in settings.items() if name is not None}


def _parse_binning(setting: Any) -> _Binning:
    if isinstance(setting, Iterable) and not isinstance(setting, str):
        return _Binning("cuts", cuts=tuple(sorted({parse_decimal(cut, "`bins`: a cut") for cut in setting})))
    method, separator, argument = (part.strip() for part in str(setting).partition(":"))
    if method in ("entropy", "minimum") and not separator:
        return _Binning(method)
    if method == "cuts" and argument:
        return _parse_binning(argument.split(","))
    if method in ("width", "frequency") and argument.isdecimal():
        if len(argument) > 9 or not 2 <= int(argument) <= _MAX_BIN_COUNT:
            raise InputError(
                f"`bins`: the number of bins must be from 2 to {_MAX_BIN_COUNT:,}, "
                f"not {format_value(argument)}",
                value=setting,
            )
        return _Binning(method, int(argument))
    raise InputError(
        f"`bins` takes width:N, frequency:N, entropy, minimum or cuts:X,Y,..., not {format_value(setting)}",
        value=setting,
    )


def _parse_radius(setting: Any) -> Decimal:
    if (radius := parse_decimal(setting, "`radius`")) < 0:
        raise InputError(f"`radius` cannot be negative: {format_value(setting)}", value=setting)
    return radius


def _check_class_labels(system: System, method: str) -> None:
    if not system.decisions:
        raise InputError(f"`bins={method!r}` needs a criterion with a decision; use width:N or frequency:N")
    if decision := next(filter(_is_measurement, system.decisions), None):
        raise InputError(
            f"{decision.location}: `bins={method!r}` needs classes, but this decision is a measurement with "
            f"{len(decision.values):,} distinct values; bin it first, or pass `text=COL` if they are classes"
        )


def _flag_finite_cells(column: Column) -> NDArray[np.bool_]:
    """Infinite values do not affect the cuts. They belong to the first and the last bin."""
    values = column.values
    start_code = bisect_right(values, Decimal("-Infinity"), key=convert_to_decimal)
    has_infinity = len(values) > 0 and convert_to_decimal(values[-1]) == Decimal("Infinity")
    end_code = len(values) - 1 if has_infinity else len(values)
    return (column.codes >= start_code) & (column.codes < end_code)


def _list_candidate_cuts(column: Column) -> dict[int, Decimal]:
    """The midpoints between neighbouring values, each under the code of the value above it."""
    used_codes = np.unique(column.codes[_flag_finite_cells(column)]).tolist()
    values = column.values
    return {upper: compute_midpoint(values[lower], values[upper]) for lower, upper in pairwise(used_codes)}


def _compute_cuts(column: Column, binning: _Binning, system: System) -> tuple[Decimal, ...]:
    if binning.method == "cuts":
        return binning.cuts
    if binning.method == "entropy":
        _check_class_labels(system, binning.method)
    values = column.values
    is_finite = _flag_finite_cells(column)
    used_codes, ranks = np.unique(column.codes[is_finite], return_inverse=True)
    if len(used_codes) < 2:
        return ()
    if binning.method == "width":
        return compute_equal_width_cuts(values[used_codes[0] : used_codes[-1] + 1], binning.bin_count)
    if binning.method == "frequency":
        gaps = find_equal_frequency_gaps(np.bincount(ranks), binning.bin_count)
    else:
        labels = np.zeros(len(ranks), np.intp)
        for decision in system.decisions:
            keys = labels * len(decision.values) + decision.codes[is_finite]
            labels = np.unique(keys, return_inverse=True)[1]
        gaps = find_entropy_gaps(ranks, labels)
    return tuple(compute_midpoint(values[used_codes[gap - 1]], values[used_codes[gap]]) for gap in gaps)


def _apply_cuts(column: Column, cuts: tuple[Decimal, ...]) -> Column:
    """Replace each number by its bin. A number that equals a cut belongs to the lower bin."""
    end_codes = [bisect_right(column.values, cut, key=convert_to_decimal) for cut in cuts]
    bin_by_code = np.searchsorted(end_codes, np.arange(len(column.values)), "right")
    codes = np.append(bin_by_code, MISSING).astype(np.int32)[column.codes]
    lower_bounds = ["-inf", *map(str, cuts)]
    labels = (
        *(f"({lower}, {upper}]" for lower, upper in pairwise(lower_bounds)),
        f"({lower_bounds[-1]}, inf)",
    )
    return replace(column, codes=codes, values=labels, kind="ordinal", spellings={}, unit=("", ""), cuts=cuts)


def compute_interval(value: Any, radius: Decimal) -> tuple[Decimal, Decimal]:
    center = convert_to_decimal(value)
    return EXACT_CONTEXT.subtract(center, radius), EXACT_CONTEXT.add(center, radius)


def compute_radius_bounds(column: Column) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """For each code, the first and the last code whose value is within `column.radius` of its value."""
    values = np.array([*map(convert_to_decimal, column.values)], object)
    upper_bounds = np.array([EXACT_CONTEXT.add(value, column.radius or 0) for value in values], object)
    last_codes = np.searchsorted(values, upper_bounds, "right") - 1
    first_codes = np.searchsorted(last_codes, np.arange(len(last_codes)))
    return first_codes.astype(np.int32), last_codes.astype(np.int32)
