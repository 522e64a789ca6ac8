"""Builds a `Table` from a raw table, assigning each column its role: row names, decision or ignored."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from satred.data.io.cells import parse_columns
from satred.data.io.column_names import ColumnOptions, assign_column_names, resolve_column_options
from satred.data.io.raw_table import RawColumn, RawTable, override_cell_type
from satred.data.io.row_names import INDEX_HEADERS, build_id_column, get_cell_texts, is_row_names
from satred.data.io.transforms import apply_order, scale_table
from satred.data.notes import Note
from satred.data.options import ReadOptions
from satred.data.table import Column, Table
from satred.errors import InputError
from satred.formatting.messages import format_list


def build_table(raw_table: RawTable, options: ReadOptions) -> Table:
    """This consumes `raw_table`."""
    source = raw_table.source
    if not raw_table.columns or not raw_table.row_count:
        raise InputError(f"{source}: there are no {'rows of data' if raw_table.columns else 'columns'}")
    first_header = raw_table.columns[0].name
    assign_column_names(raw_table, unescape=raw_table.is_from_file and not options.version_1)
    names = [column.name for column in raw_table.columns]
    column_options = resolve_column_options(options, names, source)
    decision = () if options.no_decision else column_options.decision or raw_table.decision

    id_name, row_names, guessed_id = column_options.id, raw_table.row_names, None
    may_guess_id = id_name is None and not options.no_id and row_names is None
    if may_guess_id and not _has_role(names[0], decision, column_options):
        id_name = names[0] if is_row_names(raw_table.columns[0], first_header) else None
    if id_name is not None:
        row_names = get_cell_texts(raw_table.columns[names.index(id_name)], unescape=raw_table.is_from_file)
        if may_guess_id and first_header.casefold() not in INDEX_HEADERS:
            guessed_id = build_id_column(id_name, row_names, raw_table.get_missing_markers(options))

    notes = list(raw_table.notes)
    if unused_names := [name for name in raw_table.ignore if name not in (*column_options.decision, id_name)]:
        notes.append(
            Note("layout", f"Left out, as the file declares: {format_list(unused_names)}.", unused_names)
        )
    excluded_names = {*column_options.ignore, *unused_names, id_name}
    if decision:
        decision = tuple(name for name in decision if name not in excluded_names)

    raw_table.columns = [
        _override_type(column, column_options)
        for column in raw_table.columns
        if column.name not in excluded_names
    ]
    columns, cell_notes = parse_columns(raw_table, options)
    columns = [_apply_preference(column, column_options, source) for column in columns]
    has_default_frame_markers = not raw_table.is_from_file and options.missing_marks is None
    table = Table(
        tuple(columns),
        raw_table.row_count,
        decision=decision,
        row_names=row_names,
        id_column=id_name,
        missing=options.missing,
        criterion=raw_table.criterion,
        source=source,
        notes=(*notes, *cell_notes, *_describe_missing(columns, list_markers=has_default_frame_markers)),
        guessed_id=guessed_id,
        options=options,
    )
    return scale_table(table) if options.scale else table


def _has_role(name: str, decision: Sequence[str] | None, options: ColumnOptions) -> bool:
    """Whether the decision or an option rules out this column as the row names."""
    roles = (
        decision or (),
        options.ignore,
        options.prefer_lower,
        options.nominal,
        options.order,
        options.numeric,
    )
    return any(name in names for names in roles)


def _override_type(column: RawColumn | Column, options: ColumnOptions) -> RawColumn | Column:
    """Apply the `text` and `numeric` options."""
    if column.name in options.numeric:
        return override_cell_type(column, "numeric")
    return override_cell_type(column, "text") if column.name in options.text else column


def _apply_preference(column: Column, options: ColumnOptions, source: str) -> Column:
    """Apply the `order`, `prefer_lower` and `nominal` options, and record `source`."""
    if column.name in options.order:
        column = apply_order(column, options.order[column.name], source)
    if column.name in options.prefer_lower:
        column = replace(column, preference="cost")
    elif column.name in options.nominal:
        column = replace(column, preference="none", is_nominal=True, non_numeric_texts=())
    # `replace` is slow enough to matter for thousands of columns.
    return column if column.source == source else replace(column, source=source)


def _describe_missing(columns: Sequence[Column], *, list_markers: bool) -> Iterator[Note]:
    if names := [column.name for column in columns if not column.values]:
        yield Note("missing", f"There is no value at all in {format_list(names, 3)}.", names)
    for marker in ("NA", "N/A", "*") if list_markers else ():
        if names := [column.name for column in columns if marker in column.missing_markers]:
            message = f"The text {marker} is missing in {format_list(names, 3)}; see missing_marks."
            yield Note("missing", message, names)
