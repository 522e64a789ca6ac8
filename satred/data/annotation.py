"""Builds the notes on a table under a criterion, which summaries, results and reports show."""

import functools
import os
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from math import prod

import numpy as np

from satred.data.decimals import EXACT_CONTEXT, convert_to_decimal
from satred.data.notes import Note
from satred.data.table import MISSING, Column, System, Table
from satred.errors import TrivialReductWarning
from satred.formatting.escaping import flatten_to_line
from satred.formatting.messages import format_count, join_names

# Columns are identifiers if they make this fraction of the rows unique.
_MIN_UNIQUE_FRACTION = 0.9
# A numeric column with more distinct values counts as a measurement.
_MAX_CATEGORY_COUNT = 16
_MAX_COMBINED_COLUMNS = 3
_IDENTIFIER_WARNING = "which can make reducts trivially short"
# functools.cached_property puts a frame between the caller and `Reduction.core`.
_INTERNAL_PATHS = (
    os.path.dirname(os.path.dirname(__file__)) + os.sep,
    os.path.splitext(functools.__file__)[0],
)


def collect_notes(
    table: Table,
    system: System,
    *,
    dominance: bool = False,
    distances: bool = False,
    forbidden: Collection[str] = (),
) -> tuple[Note, ...]:
    """The reader's notes, then those on `system`, the table as the criterion and options present it."""
    # Under dominance, distinct values make rows unique only in columns that are compared by equality.
    candidates = [
        column
        for column in system.attributes
        if column.name not in forbidden
        and column.kind not in ("set", "interval")
        and not column.radius
        and not (distances and column.is_quantity)
        and (not dominance or column.preference == "none")
    ]
    return (
        *table.notes,
        *_describe_roles(table, system),
        *_describe_missing_cells(table, system),
        *(_describe_orders(system) if dominance else ()),
        *_describe_discretization(system),
        *_describe_identifiers(candidates, system),
    )


def warn_about_identifiers(source_name: str, notes: Iterable[Note]) -> None:
    """Issue one warning for all `identifier` notes, attributed to the first frame outside the package."""
    if texts := [note for note in notes if note.kind == "identifier"]:
        message = flatten_to_line(f"{source_name}: {'. '.join(texts)}")
        warnings.warn(message, TrivialReductWarning, skip_file_prefixes=_INTERNAL_PATHS)


def _describe_roles(table: Table, system: System) -> Iterator[Note]:
    decisions = [column.name for column in system.decisions]
    if decisions:
        default = " (the last column)" if table.decision is None else ""
        yield Note("decision", f"decision {join_names(decisions)}{default}", decisions)
    elif unused_names := [name for name in table.decision or () if name not in system.names]:
        yield Note("decision", f"no decision ({join_names(unused_names)} is left out)", unused_names)
    if table.id_column is not None:
        yield Note("row-names", f"row names from {table.id_column or 'the first column'}", [table.id_column])
    if dropped_count := table.row_count - system.object_count:
        yield Note("rows", f"left out: {format_count(dropped_count, 'row')} without a decision", decisions)


def _describe_missing_cells(table: Table, system: System) -> Iterator[Note]:
    columns = [column for column in system.attributes if column.missing_count]
    if not columns:
        return
    marker_counts = Counter[str]()
    for column in columns:
        unmarked_count = column.missing_count
        for marker, rows in column.marker_rows.items():
            # Rows without a decision are not in `system`.
            count = (
                len(rows) if system.object_count == table.row_count else int(np.isin(rows, system.rows).sum())
            )
            marker_counts[repr(marker) if marker else "blank"] += count
            unmarked_count -= count
        marker_counts["null"] += unmarked_count
    counts = ", ".join(f"{count:,} {marker}" for marker, count in marker_counts.most_common() if count)
    text = f"{format_count(marker_counts.total(), 'missing cell')} (as {system.missing}s: {counts})"
    yield Note("missing", text, [column.name for column in columns])


def _describe_orders(system: System) -> Iterator[Note]:
    columns = (*system.attributes, *system.decisions)
    numeric_columns = [
        column for column in columns if column.kind in ("numeric", "interval") or column.cuts is not None
    ]
    for candidates, preference, text in (
        (numeric_columns, "gain", "higher is better in"),
        (numeric_columns, "cost", "lower is better in"),
        (columns, "none", "values are only equal or unequal in"),
    ):
        if names := [column.name for column in candidates if column.preference == preference]:
            yield Note("order", f"{text} {join_names(names)}", names)
    for column in columns:
        if column.kind == "ordinal" and column.cuts is None and column.preference != "none":
            values = [*map(column.format_cell, column.values)]
            if column.preference == "cost":
                values.reverse()
            yield Note("order", f"{column.name}, from worst to best: {join_names(values, 12)}", [column.name])


def _describe_discretization(system: System) -> Iterator[Note]:
    columns = system.attributes
    if cut_counts := {column.name: len(column.cuts or ()) for column in columns if column.has_minimum_cuts}:
        text = (
            f"{format_count(sum(cut_counts.values()), 'cut')}, proved the fewest that separate the decisions"
        )
        yield Note("bins", text, cut_counts)
    if names := [column.name for column in columns if column.cuts == () and not column.has_minimum_cuts]:
        yield Note(
            "bins", f"no cut was found in {join_names(names)}: one bin, which separates no numbers", names
        )
    if radii := {column.name: column.radius for column in columns if column.radius}:
        labels = [f"{name} {radius}" for name, radius in radii.items()]
        yield Note("bins", f"radius: {join_names(labels)}", radii)
    if names := [column.name for column in columns if _is_spanned_by_radius(column)]:
        text = f"the radius spans all the numbers in {join_names(names)}: such a column separates none"
        yield Note("bins", text, names)
    for column in columns:
        if column.cuts:
            yield Note(
                "bins", f"{column.name} is cut at {join_names([*map(str, column.cuts)], 12)}", [column.name]
            )


def _is_spanned_by_radius(column: Column) -> bool:
    if not column.radius or not column.values:
        return bool(column.radius)
    minimum, maximum = convert_to_decimal(column.values[0]), convert_to_decimal(column.values[-1])
    return EXACT_CONTEXT.add(minimum, column.radius) >= maximum


def _describe_identifiers(columns: Sequence[Column], system: System) -> Iterator[Note]:
    if system.object_count <= 2:
        return
    unique_fractions = {
        column: fraction for column in columns if (fraction := _compute_unique_fraction([column], system))
    }
    for is_exact in (True, False):
        if group := [column for column, fraction in unique_fractions.items() if (fraction == 1) == is_exact]:
            names = [column.name for column in group]
            finding = f"all values differ in {join_names(names)}"
            if not is_exact:
                percent = int(100 * min(unique_fractions[column] for column in group))
                finding = f"nearly {finding} (at least {percent}% of the rows have a value of their own)"
            options = "--bins, --radius" if any(column.is_quantity for column in group) else "--id"
            yield Note("identifier", f"{finding}, {_IDENTIFIER_WARNING}; see {options} and --ignore", names)
    if any(column.is_quantity for column in unique_fractions):
        return
    measurements = [
        column for column in columns if column.is_quantity and len(column.values) > _MAX_CATEGORY_COUNT
    ]
    measurements.sort(key=lambda column: -len(column.values))
    for column_count in range(2, min(len(measurements), _MAX_COMBINED_COLUMNS) + 1):
        group = measurements[:column_count]
        if fraction := _compute_unique_fraction(group, system):
            names = [column.name for column in group]
            finding = (
                f"the raw numbers in {join_names(names)} already identify {int(100 * fraction)}% of the rows"
            )
            if system.missing == "wildcard" and any(column.missing_count for column in group):
                finding += " (matches with missing cells aside)"
            yield Note("identifier", f"{finding}, {_IDENTIFIER_WARNING}; see --bins and --radius", names)
            return


def _compute_unique_fraction(columns: Sequence[Column], system: System) -> float | None:
    """The fraction of rows whose values in `columns` occur in no other row; None below _MIN_UNIQUE_FRACTION.

    A row with a wildcard in `columns` is never unique.
    """
    min_count = _MIN_UNIQUE_FRACTION * system.object_count
    if prod(len(column.values) + 1 for column in columns) < min_count:
        return None
    keys = columns[0].codes.astype(np.intp) + 1
    for column in columns[1:]:
        keys = np.unique(keys * (len(column.values) + 1) + column.codes + 1, return_inverse=True)[1]
    if system.missing == "wildcard":
        keys = keys[np.logical_and.reduce([column.codes != MISSING for column in columns])]
    unique_count = int(np.count_nonzero(np.bincount(keys) == 1))
    return unique_count / system.object_count if unique_count >= min_count else None
