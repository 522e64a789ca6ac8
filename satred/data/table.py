"""A table as it was read, and the information system that a criterion derives from it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from satred.data.intervals import Interval
from satred.data.notes import Note
from satred.data.options import ReadOptions
from satred.errors import InputError
from satred.formatting.display import Displayable, Records, format_html_display
from satred.formatting.messages import format_list, format_value, suggest_name, truncate_text
from satred.formatting.text_table import TextTable

MISSING = -1
# A last column with such a header is the decision even if it is constant.
_DECISION_HEADERS = frozenset({"d", "decision"})
_MAX_PREVIEW_ROW_COUNT = 10
_MAX_PREVIEW_COLUMN_COUNT = 10

type Value = str | int | float | Decimal | frozenset[str] | Interval
type Kind = Literal["nominal", "ordinal", "numeric", "set", "interval"]
type Preference = Literal["gain", "cost", "none"]

CROSSES = frozenset({"x", "X", "\N{MULTIPLICATION SIGN}", *"\u2713\u2714\u2717\u2718"})
# The value of a blank cell among crosses.
NO_CROSS = "."


def are_crosses(values: Iterable[Value]) -> bool:
    return all(value in CROSSES or value == NO_CROSS for value in values)


@dataclass(frozen=True, eq=False)
class Column:
    """Integer codes, and the value of each: `values[codes[row]]`, unless the code is MISSING.

    The values are distinct. Those of a numeric column ascend, those of an ordinal one are in their
    declared order, those of an interval column ascend by start and then by end, and those of a set column
    are non-empty frozensets. Some may occur in no row.
    """

    name: str
    codes: NDArray[np.int32]
    # A tuple, except that very many numbers stay in an array.
    values: Sequence[Value]
    kind: Kind = "nominal"
    # Under dominance: later values are better, earlier ones are, or values are only equal or not.
    preference: Preference = "gain"
    # Whether the `nominal` option names it: its numbers are then codes, which have no distances or bins.
    is_nominal: bool = False
    # How the source spells a value, where `str` would spell it otherwise: 007, 1.50.
    spellings: Mapping[Value, str] = field(default_factory=dict)
    # The missing markers that occur in this column of a text file.
    missing_markers: tuple[str, ...] = ()
    # For a yes/no column made by scaling: the name of the column that it was made from.
    scaled_from: str | None = None
    # For a numeric column: two numbers are separated only if they differ by more than this.
    radius: Decimal | None = None
    # For a column whose values are bins: the cuts between them.
    cuts: tuple[Decimal, ...] | None = None
    # Whether `cuts` are part of a proved smallest set, selected for several columns together.
    has_minimum_cuts: bool = False
    # Whether the source declares the values, as a domain or as categories.
    declared: bool = False
    # For a numeric column: the percent or currency sign before and after each number.
    unit: tuple[str, str] = ("", "")
    # For a nominal column of mostly numbers: the first few texts that keep it from being numeric.
    non_numeric_texts: tuple[str, ...] = ()
    # For each of `missing_markers`: the indices of the table's rows that contain it.
    marker_rows: Mapping[str, NDArray[np.int32]] = field(default_factory=dict)
    source: str = "the table"

    @property
    def location(self) -> str:
        """The prefix of an error message about this column."""
        return f"{self.source}, column {format_value(self.name)}"

    @property
    def is_quantity(self) -> bool:
        return self.kind == "numeric" and not self.is_nominal

    @property
    def is_scale(self) -> bool:
        """Whether its values are quantities or ordinal levels, on which thresholds have a meaning."""
        return self.kind in ("numeric", "ordinal") and not self.is_nominal

    @property
    def missing_count(self) -> int:
        return int(np.count_nonzero(self.codes == MISSING))

    @property
    def blank_is_no(self) -> bool:
        """Whether this is a column of a cross table, where an empty cell means no."""
        return are_crosses(self.values) and not any(self.missing_markers)

    @property
    def intervals(self) -> list[Interval]:
        """`values` if this is an interval column, and otherwise empty."""
        if self.kind != "interval":
            return []
        return [value for value in self.values if isinstance(value, Interval)]

    @property
    def has_order(self) -> bool:
        """Whether the codes rank the values. For intervals, both bounds must ascend together."""
        if self.kind == "interval":
            return all(lower.end_key <= upper.end_key for lower, upper in pairwise(self.intervals))
        return self.kind != "set" and (self.kind != "nominal" or len(self.values) <= 1)

    def convert_values(self) -> NDArray[Any]:
        """`values` as an array: float64 for a numeric column, otherwise of objects."""
        if self.kind == "numeric":
            return np.array(self.values, np.float64)
        return np.fromiter(self.values, object, len(self.values))

    def to_numpy(self) -> NDArray[Any]:
        """The value of each row. A missing cell is NaN in a numeric column, and otherwise None."""
        missing_value = np.array([np.nan if self.kind == "numeric" else None])
        return np.concatenate([self.convert_values(), missing_value])[self.codes]

    def format_cell(self, value: Value) -> str:
        """The value as the source wrote it."""
        if isinstance(value, frozenset):
            return "{" + ";".join(sorted(value)) + "}"
        return (self.spellings.get(value) or str(value)).join(self.unit)

    def format_cells(self, rows: slice = slice(None), missing: str = "?") -> list[str]:
        codes, inverse = np.unique(self.codes[rows], return_inverse=True)
        texts = [
            missing if code == MISSING else self.format_cell(self.values[code]) for code in codes.tolist()
        ]
        return [texts[index] for index in inverse.tolist()]

    def __repr__(self) -> str:
        values = format_list(map(self.format_cell, self.values[:6]))
        if len(self.values) > 6:
            values += ", ..."
        sizes = f"{len(self.codes):,} rows, {self.missing_count:,} missing"
        return f"<Column {self.name!r}: {self.kind}, {sizes}, values {values or 'none'}>"


def _fill_blanks(column: Column) -> Column:
    """Replace the missing cells of a cross column by the value NO_CROSS."""
    values = tuple(dict.fromkeys([*column.values, NO_CROSS]))
    codes = np.where(column.codes == MISSING, np.int32(values.index(NO_CROSS)), column.codes)
    return replace(column, codes=codes, values=values)


@dataclass(frozen=True, eq=False)
class System:
    """An information system: the objects, attributes and decisions that a criterion works on."""

    attributes: tuple[Column, ...]
    decisions: tuple[Column, ...]
    # For each object: its row index in the table.
    rows: NDArray[np.intp]
    missing: Literal["wildcard", "value"] = "wildcard"
    # The table that `rows` index.
    table: Table | None = None

    def select_objects(self, objects: NDArray[np.intp] | NDArray[np.bool_]) -> System:
        attributes, decisions = (
            tuple(replace(column, codes=column.codes[objects]) for column in columns)
            for columns in (self.attributes, self.decisions)
        )
        return replace(self, attributes=attributes, decisions=decisions, rows=self.rows[objects])

    def stack_codes(self) -> NDArray[np.int32]:
        """The attributes' codes, in the shape (object_count, attribute_count)."""
        codes = np.array([column.codes for column in self.attributes], np.int32)
        return codes.reshape(len(self.attributes), self.object_count).T

    def build_table(self) -> Table:
        """A table of these objects, with the attributes and then the decisions as its columns."""
        origin = self.table or Table((), self.object_count, missing=self.missing)
        has_all_rows = self.object_count == origin.row_count
        return replace(
            origin,
            columns=(*self.attributes, *self.decisions),
            row_count=self.object_count,
            decision=tuple(column.name for column in self.decisions),
            row_names=origin.row_names if has_all_rows else [*map(origin.get_row_name, self.rows.tolist())],
            unscaled_last=None,
            guessed_id=None,
        )

    @property
    def object_count(self) -> int:
        return len(self.rows)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.attributes)

    def __repr__(self) -> str:
        decisions = format_list(column.name for column in self.decisions) or "none"
        attributes = format_list(self.names)
        return f"<System: {self.object_count:,} objects, attributes {attributes}, decision {decisions}>"


@dataclass(frozen=True, eq=False)
class Table(Displayable):
    """Every row, and every column but the row names and the ignored ones, in the source's order."""

    columns: tuple[Column, ...]
    row_count: int
    # The columns named or declared as the decision. None leaves it to the criterion: see `build_system`.
    decision: tuple[str, ...] | None = None
    row_names: Sequence[str] | None = None
    id_column: str | None = None
    missing: Literal["wildcard", "value"] = "wildcard"
    # The criterion that the format or the example declares; `resolve_criterion` fits it to `decision`.
    criterion: str | None = None
    source: str = "the table"
    # The defaults and inferences that the reader applied.
    notes: tuple[Note, ...] = ()
    # The last column as it was before scaling split it, since a criterion may take it as the decision.
    unscaled_last: Column | None = None
    # The row-name column as an attribute, if it has a name and only a guess made it the row names.
    guessed_id: Column | None = None
    # The options that the table was read with.
    options: ReadOptions = field(default_factory=ReadOptions)
    # The keywords of `read` that were detected from the file, such as `format` and `encoding`.
    detected: Mapping[str, str] = field(default_factory=dict)

    def get_column(self, name: str) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        hint = suggest_name(str(name), [column.name for column in self.columns])
        raise InputError(f"{self.source} has no column {format_value(name)}; {hint}", value=name)

    def get_values(self, name: str) -> NDArray[Any]:
        """The cells of the column `name`: float64 with NaN for missing if numeric, else objects with None."""
        return self.get_column(name).to_numpy()

    def get_row_name(self, row: int) -> str:
        """The name of the row with index `row`, or else its 1-based number."""
        return str(row + 1) if self.row_names is None else self.row_names[row]

    def build_system(self, *, needs_decision: bool) -> System:
        """Split the columns for a criterion that needs a decision, or for one that does not.

        With no decision named, the first kind takes the last column and the second keeps it as an
        attribute. Only the first leaves out the rows whose decision is missing; a blank among crosses
        is not missing.
        """
        names, columns = self.decision, self.columns
        if names is None:
            if needs_decision and (last_column := self.unscaled_last):
                columns = (
                    *(column for column in columns if column.scaled_from != last_column.name),
                    last_column,
                )
            names = tuple(column.name for column in columns[-1:]) if needs_decision else ()
            if names:
                self._check_guessed_decision(columns[-1])
            if names and len(columns) == 1 and self.guessed_id is not None:
                raise InputError(
                    f"{self.source}: no attribute is left if {format_value(self.guessed_id.name)} names the "
                    f"rows and {format_value(names[0])} is the decision; pass `no_id=True`, "
                    "or see `delimiter` and `format`"
                )
        if needs_decision and not names:
            raise InputError(f"{self.source}: this criterion needs a decision; name one with `decision`")
        attributes = tuple(column for column in columns if column.name not in names)
        decisions = tuple(column for column in columns if needs_decision and column.name in names)
        if any(column.values and column.blank_is_no for column in decisions):
            decisions = tuple(_fill_blanks(column) if column.blank_is_no else column for column in decisions)
        has_decision = np.ones(self.row_count, np.bool_)
        for column in decisions:
            has_decision &= column.codes != MISSING
        system = System(attributes, decisions, np.arange(self.row_count), self.missing, self)
        return system if has_decision.all() else system.select_objects(has_decision)

    def _check_guessed_decision(self, column: Column) -> None:
        codes = column.codes[column.codes != MISSING]
        is_constant = self.row_count > 1 and len(codes) and codes.min() == codes.max()
        if is_constant and column.name.casefold() not in _DECISION_HEADERS:
            raise InputError(
                f"{self.source}: the last column, {format_value(column.name)}, would be the decision, but "
                f"its only value is {format_value(column.format_cell(column.values[codes[0]]))}; name the "
                "decision with `decision=COL`, or leave this column out with `ignore=COL`"
            )

    def restore_guessed_id(self) -> Table:
        """The table with every named column, including one that was guessed to hold the row names."""
        if self.guessed_id is None:
            return self
        columns = (self.guessed_id, *self.columns)
        notes = tuple(note for note in self.notes if note.kind != "row-names")
        return replace(self, columns=columns, row_names=None, id_column=None, guessed_id=None, notes=notes)

    def __repr__(self) -> str:
        return "\n".join([self.format_caption(), self._build_preview_table().format_text(), *self.notes])

    def _repr_html_(self) -> str:
        preview = self._build_preview_table().format_html()
        return format_html_display(self.format_caption(), preview, self.notes)

    def build_records(self) -> Records:
        """The row names, if any, and the values as they were read, with None for a missing cell."""
        names = [column.name for column in self.columns]
        cells_by_column: list[Iterable[object]] = [
            map([*column.values, None].__getitem__, column.codes.tolist()) for column in self.columns
        ]
        if self.row_names is not None:
            names, cells_by_column = [self.id_column or "", *names], [self.row_names, *cells_by_column]
        return Records(names, zip(*cells_by_column, strict=True))

    def format_caption(self) -> str:
        decision = "not named" if self.decision is None else format_list(self.decision, 3) or "none"
        criterion = f"; declared criterion: {self.criterion}" if self.criterion else ""
        size = f"{self.row_count:,} rows, {len(self.columns):,} columns"
        return f"{self.source}: {size}; decision: {decision}{criterion}"

    def _build_preview_table(self) -> TextTable:
        """The header and the first rows, restricted to the first columns and the last."""
        row_count = min(self.row_count, _MAX_PREVIEW_ROW_COUNT)
        is_wide = len(self.columns) > _MAX_PREVIEW_COLUMN_COUNT
        columns = (
            (*self.columns[: _MAX_PREVIEW_COLUMN_COUNT - 2], self.columns[-1]) if is_wide else self.columns
        )
        cells_by_column = [[column.name, *column.format_cells(slice(row_count))] for column in columns]
        if is_wide:
            cells_by_column.insert(-1, ["..."] * (row_count + 1))
        cells_by_column.insert(0, [self.id_column or "", *map(self.get_row_name, range(row_count))])
        header, *rows = [
            [truncate_text(" ".join(cell.split()), 24) for cell in row]
            for row in zip(*cells_by_column, strict=True)
        ]
        if row_count < self.row_count:
            rows.append(["..."] * len(cells_by_column))
        return TextTable(header, rows, left_column_count=len(header))
