"""`read`, the entry point that converts a file, a data frame or arrays to a table or a hypergraph."""

import os
from dataclasses import replace
from typing import Literal

from satred.data.hypergraph import Hypergraph
from satred.data.io.formats.registry import read_file
from satred.data.io.frames import read_frame
from satred.data.io.roles import build_table
from satred.data.options import Names, Orders, ReadOptions, parse_read_options
from satred.data.table import Table
from satred.errors import InputError

_TABLE_OPTIONS = (
    "decision",
    "id",
    "ignore",
    "order",
    "prefer_lower",
    "nominal",
    "text",
    "numeric",
    "scale",
    "no_header",
)


def read(
    source: object,
    y: object = None,
    *,
    decision: Names = None,
    no_decision: bool = False,
    id: str | int | None = None,
    no_id: bool = False,
    ignore: Names = (),
    missing: Literal["wildcard", "value"] = "wildcard",
    missing_marks: Names = None,
    case: Literal["fold", "keep"] | None = None,
    no_header: bool = False,
    order: Orders = None,
    prefer_lower: Names = (),
    nominal: Names = (),
    text: Names = (),
    numeric: Names = (),
    scale: bool = False,
    format: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    skip_lines: int | None = None,
    sheet: str | None = None,
) -> Table | Hypergraph:
    """Read a table or a hypergraph.

    `source` is a path, "-" for standard input, a pandas, Polars or Arrow frame, or an array or list of
    rows. With a frame or rows, `y` may give the decision. The options are those of the command line
    (docs/input.md); those that name columns take one name or several, or patterns like `Class-*`.
    The result's `notes` list the defaults and inferences that were applied.
    """
    options = parse_read_options(locals())
    try:
        return _read_source(source, y, format, options)
    except MemoryError:
        name = os.fsdecode(source) if isinstance(source, str | os.PathLike) else "the table"
        raise InputError(f"{name}: too large for the memory that is available") from None


def _read_source(source: object, y: object, format: str | None, options: ReadOptions) -> Table | Hypergraph:
    if y is not None and (options.decision or options.no_decision):
        raise InputError("`y` is the decision, so `decision` and `no_decision` cannot be given with it")
    if not isinstance(source, str | os.PathLike):
        return build_table(read_frame(source, y), options)
    if y is not None:
        raise InputError("`y` needs an array or a data frame; name a file's decision with `decision=COL`")
    content = read_file(os.fsdecode(source), format, options)
    if not isinstance(content, Hypergraph):
        return replace(build_table(content, options), detected=content.detected)
    for name in _TABLE_OPTIONS:
        if getattr(options, name):
            raise InputError(
                f"{content.source} is read as a hypergraph, which has no columns for "
                f"`{name}`; if it is a table, name its format with `format`"
            )
    return content
