"""Burmeister's format for formal contexts: B, a title, the two sizes, the names, and rows of crosses."""

import re

import numpy as np
from numpy.typing import NDArray

from satred.data import limits
from satred.data.io.formats.tokens import parse_count
from satred.data.io.raw_table import RawTable, build_raw_table
from satred.data.io.text import Text
from satred.data.options import ReadOptions
from satred.data.table import Column
from satred.errors import InputError
from satred.formatting.messages import format_value

_INVALID_CELL = re.compile(r"[^Xx.]")


def read_cxt(text: Text, options: ReadOptions) -> RawTable:
    statements = list(text.iterate_statements())
    if len(statements) < 3 or statements[0][1] != "B":
        raise InputError(
            f"{text.source}: a .cxt file starts with B and the numbers of objects and attributes"
        )
    # The title may be blank, absent or a number, so only the line count determines the index of the sizes.
    size_indices = [
        size_index
        for size_index in (1, 2)
        if all(token.isdecimal() for _, token in statements[size_index : size_index + 2])
    ]
    error_messages = []
    for size_index in size_indices or [2]:
        object_count, attribute_count = (
            parse_count(token, text.format_location(line), "objects and of attributes")
            for line, token in [*statements[size_index : size_index + 2], (text.line_count, "")][:2]
        )
        body = statements[size_index + 2 :]
        if len(body) == 2 * object_count + attribute_count:
            return _parse_body(text, body, object_count, attribute_count)
        error_messages.append(
            f"{text.source}: {object_count} objects and {attribute_count} attributes need "
            f"{2 * object_count + attribute_count} lines of names and crosses, but there are {len(body)}"
        )
    raise InputError(error_messages[0])


def _parse_body(text: Text, body: list[tuple[int, str]], object_count: int, attribute_count: int) -> RawTable:
    limits.check_shape(object_count, attribute_count, text.source)
    names = [name for _, name in body[: object_count + attribute_count]]
    rows = body[object_count + attribute_count :]
    for line, row in rows:
        if invalid := _INVALID_CELL.search(row):
            raise InputError(
                f"{text.format_location(line)}: {format_value(invalid[0])} is neither X nor a dot"
            )
        if len(row) != attribute_count:
            raise InputError(
                f"{text.format_location(line)}: {len(row)} cells, but there are {attribute_count} attributes"
            )
    cells = np.frombuffer("".join(row for _, row in rows).encode(), np.uint8).reshape(
        object_count, attribute_count
    )
    return build_context(text.source, names[:object_count], names[object_count:], cells != ord("."))


def build_context(
    source: str, objects: list[str], attributes: list[str], incidence: NDArray[np.bool_]
) -> RawTable:
    """`incidence` has a row for each of `objects` and a column for each of `attributes`."""
    columns = [
        Column(name, column.astype(np.int32), (0, 1), "numeric")
        for name, column in zip(attributes, incidence.T, strict=True)
    ]
    raw_table = build_raw_table(source, columns)
    raw_table.decision, raw_table.row_names, raw_table.criterion = (), objects, "lattice"
    return raw_table
