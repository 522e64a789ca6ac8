"""Format version 1 left its reading of the data to the defaults of satred 0.1. This makes them explicit.

Nothing here is trusted: a reading counts only if it has the certificate's fingerprint.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
lazy import narwhals as nw

from satred.certificates.claims import Claim
from satred.certificates.definitions import needs_decision
from satred.data.hypergraph import HITTING_SET, Hypergraph
from satred.data.io import numerals
from satred.data.io.arrays import expand_codes
from satred.data.io.column_names import matches_any_pattern
from satred.data.io.formats.registry import read_file
from satred.data.io.frames import read_frame
from satred.data.io.interval_cells import has_intervals
from satred.data.io.raw_table import RawColumn, RawTable, encode_cells
from satred.data.io.reading import read
from satred.data.io.roles import build_table
from satred.data.options import DECLARED_ORDER, MISSING_MARKERS, ReadOptions, parse_read_options
from satred.data.table import MISSING, Column, Table, are_crosses
from satred.errors import InputError

NOTE = (
    "the claim is about the data as satred 0.1 read it for this version 1 certificate; "
    "the current defaults read it differently, or refuse it"
)
_ID_HEADERS = frozenset({"", "id", "name", "object", "u", "unnamed: 0"})
_DECISIVE_SUFFIXES = (".arff", ".isf", ".cxt", ".cnf", ".dimacs", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TABLE_FORMATS = {".data": "uci", ".tab": "orange"}
# These were ordinary text, and not crosses.
_CHECK_MARKS = frozenset("\u2713\u2714\u2717\u2718")


def list_readings(source: object, claim: Claim) -> Iterator[tuple[Table | Hypergraph, dict[str, Any]]]:
    """Yield each possible satred 0.1 reading of `source`, with the keywords of `read` that it implied."""
    if not isinstance(source, str | os.PathLike):
        with suppress(InputError):
            yield _build_table(_read_frame(source), {"case": "keep", **claim.read_options}, claim)
        return
    path = os.fsdecode(source)
    for options in _list_file_options(path, claim):
        with suppress(InputError):
            content = read_file(path, options.get("format"), _parse_options(options))
            yield (
                (content, options)
                if isinstance(content, Hypergraph)
                else _build_table(content, options, claim)
            )


def read_intervals_as_text(
    source: object, options: Mapping[str, Any]
) -> tuple[Table | Hypergraph, dict[str, Any]]:
    """The reading, with its keywords, of a version 2 certificate from before intervals were parsed."""
    if isinstance(source, str | os.PathLike):
        content = read_file(os.fsdecode(source), options.get("format"), parse_read_options(options))
    else:
        content = read_frame(source)
    names = [
        column.name or f"a{number}"
        for number, column in enumerate(content.columns if isinstance(content, RawTable) else (), 1)
        if isinstance(column, RawColumn) and column.type is None and column.domain is None
        if has_intervals(column.decode_texts())
    ]
    options = {**options, "text": [*options.get("text", ()), *names]}
    data = read(source, **options)
    if isinstance(data, Table):
        # Interval objects were ordered texts.
        columns = (
            replace(column, kind="ordinal", values=(*map(str, column.values),))
            if column.kind == "interval"
            else column
            for column in data.columns
        )
        data = replace(data, columns=tuple(columns))
    return data, options


def order_declared_values(table: Table) -> Table:
    """Every list of declared values was an order."""
    columns = (replace(column, kind="ordinal") if column.declared else column for column in table.columns)
    return replace(table, columns=tuple(columns))


def _list_file_options(path: str, claim: Claim) -> Iterator[dict[str, Any]]:
    """Text of no recognized format was a hypergraph or delimited, and what was not Unicode was cp1252."""
    suffix = os.path.splitext(path.lower().removesuffix(".gz"))[1]
    formats: list[dict[str, str]] = [{}]
    if "format" not in claim.read_options and suffix not in _DECISIVE_SUFFIXES:
        names = (
            ["hypergraph"] if claim.criterion == HITTING_SET else [_TABLE_FORMATS.get(suffix, "csv"), "rses"]
        )
        formats += [{"format": name} for name in names]
    encodings = [{}] if "encoding" in claim.read_options else [{}, {"encoding": "cp1252"}]
    for encoding in encodings:
        for format in formats:
            yield {**claim.read_options, **format, **encoding}


def _parse_options(options: Mapping[str, Any]) -> ReadOptions:
    return parse_read_options({**options, "version_1": True})


def _read_frame(source: object) -> RawTable:
    """Only an Enum declared its values. Other categories, times, durations and intervals were text."""
    raw_table = read_frame(source)
    raw_table.missing_marks = MISSING_MARKERS
    if isinstance(source, np.ndarray | list | tuple):
        return raw_table
    frame: Any = nw.from_native(source)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    for index, (column, series) in enumerate(zip(raw_table.columns, frame.iter_columns(), strict=True)):
        if isinstance(column, RawColumn) and series.dtype != nw.Enum:
            column.domain = None
        elif isinstance(column, Column) and column.kind in ("ordinal", "interval"):
            raw_table.columns[index] = _encode_temporal_cells(column, series.drop_nulls().to_list())
    return raw_table


def _encode_temporal_cells(column: Column, cells: Sequence[object]) -> RawColumn:
    """Timestamps within one microsecond were one value, with the text of the first."""
    texts = list(map(str, cells))
    is_timestamp = any(isinstance(cell, datetime) for cell in cells)
    if is_timestamp:
        first_texts: dict[datetime, str] = {}
        texts = [first_texts.setdefault(datetime.fromisoformat(text), text) for text in texts]
    raw_column = encode_cells(texts, column.name, column.name)
    codes = expand_codes(raw_column.codes, column.codes == MISSING)
    return replace(raw_column, codes=codes, type="date" if is_timestamp else None)


def _build_table(
    raw_table: RawTable, explicit_options: dict[str, Any], claim: Claim
) -> tuple[Table, dict[str, Any]]:
    raw_columns = [column for column in raw_table.columns if isinstance(column, RawColumn)]
    for column in raw_columns:
        _strip_values(column)
    # Values that differed in letter case alone were either folded or refused.
    options = {"case": "fold", **_infer_roles(raw_table, explicit_options, claim), **explicit_options}
    declared_values = {value for column in raw_columns for value in column.domain or ()}
    # Explicit markers would also remove declared values.
    if declared_values.isdisjoint(raw_table.missing_marks):
        options.setdefault("missing_marks", sorted(raw_table.missing_marks))
    if declared_values:
        options["order"] = {DECLARED_ORDER: [], **options.get("order", {})}
    missing_markers = options.get("missing_marks", raw_table.missing_marks)
    if names := [column.name for column in raw_columns if column.name and _was_text(column, missing_markers)]:
        options["text"] = names
    table = build_table(raw_table, _parse_options(options))
    columns = (
        column if _CHECK_MARKS.isdisjoint(column.values) else replace(column, missing_markers=("?",))
        for column in table.columns
    )
    return replace(table, columns=tuple(columns)), options


def _strip_values(column: RawColumn) -> None:
    """No cell was verbatim: padding was stripped, and numeric text was parsed."""
    column.verbatim = False
    column.text_cells = frozenset()
    if column.domain is not None:
        column.domain = tuple(value.strip() for value in column.domain)


def _was_text(column: RawColumn, missing_markers: Sequence[str]) -> bool:
    """Whether `column` has intervals, crosses, units or text among numbers, none of which had a meaning."""
    if column.type is not None or column.domain is not None:
        return False
    folded_markers = {marker.lower() for marker in missing_markers}
    texts = {text for text in column.decode_texts() if text.lower() not in folded_markers}
    if all(map(numerals.is_number, texts)) or any(text[:1] + text[-1:] == "{}" for text in texts):
        return False
    return has_intervals([*texts]) or are_crosses(texts - {""}) or any(map(numerals.is_quantity, texts))


def _infer_roles(raw_table: RawTable, explicit_options: Mapping[str, Any], claim: Claim) -> dict[str, Any]:
    """The decision was always the last column. Row names needed a known header and no repeats."""

    def is_listed_in(name: str, key: str) -> bool:
        return matches_any_pattern(name, explicit_options.get(key, ()))

    roles: dict[str, Any] = {}
    if not raw_table.columns:
        return roles
    first_column = raw_table.columns[0]
    if explicit_options.keys().isdisjoint(("id", "no_id")) and first_column.name.casefold() in _ID_HEADERS:
        name = first_column.name or "a1"
        has_role = name in (*claim.attributes, *(raw_table.decision or ())) or is_listed_in(name, "decision")
        is_id = raw_table.row_names is None and not has_role and _has_distinct_cells(first_column)
        roles = {"id": name} if is_id else {"no_id": True}
    if (
        needs_decision(claim.criterion)
        and raw_table.decision is None
        and explicit_options.keys().isdisjoint(("decision", "no_decision"))
    ):
        excluded_names = {*raw_table.ignore, explicit_options.get("id")}
        names = [column.name or f"a{number}" for number, column in enumerate(raw_table.columns, 1)]
        candidates = [
            name for name in names if name not in excluded_names and not is_listed_in(name, "ignore")
        ]
        roles["decision"] = candidates[-1:]
    return roles


def _has_distinct_cells(column: RawColumn | Column) -> bool:
    if (column.codes == MISSING).any():
        return False
    values = column.values if isinstance(column, Column) else column.decode_texts()
    return len({values[code] for code in column.codes.tolist()}) == len(column.codes)
