"""Basic matrices, as in testor theory: the row count, the column count, then a 0/1 row for each clause."""

import re
from itertools import islice

import numpy as np

from satred.data import limits
from satred.data.hypergraph import Hypergraph, build_from_matrix
from satred.data.io.formats.tokens import parse_count, split_tokens
from satred.data.io.text import Text
from satred.data.options import ReadOptions
from satred.errors import InputError
from satred.formatting.messages import format_value

_SEPARATORS = str.maketrans("", "", " \t,")


def is_basic_matrix(lines: list[str]) -> bool:
    """Whether the first `lines` of a file are two counts, one a line, above 0/1 rows of that width."""
    if len(lines) < 3 or not all(re.fullmatch("[0-9]{1,18}", line) for line in lines[:2]):
        return False
    rows = [line.translate(_SEPARATORS) for line in lines[2:]]
    row_count, column_count = map(int, lines[:2])
    has_shape = column_count in map(len, rows) and (column_count > 1 or len(rows) == row_count)
    return has_shape and not any(row.strip("01") for row in rows)


def read_basic_matrix(text: Text, options: ReadOptions) -> Hypergraph:
    statements = text.iterate_statements(("#", "%"))
    sizes: list[int] = []
    for line, statement in islice(statements, 2):
        sizes += [
            parse_count(token, text.format_location(line), "rows and of columns")
            for token in split_tokens(statement)
        ]
        if len(sizes) > 1:
            break
    if len(sizes) != 2:
        raise InputError(f"{text.source}: a basic matrix starts with its row count and its column count")
    row_count, column_count = sizes
    limits.check_shape(row_count, column_count, text.source)
    cells = bytearray()
    actual_row_count = 0
    for line, statement in statements:
        row = statement.translate(_SEPARATORS)
        if invalid := row.strip("01"):
            raise InputError(f"{text.format_location(line)}: {format_value(invalid[0])} is neither 0 nor 1")
        if len(row) != column_count:
            raise InputError(
                f"{text.format_location(line)}: {len(row)} cells, but the column count is {column_count}"
            )
        cells += row.encode()
        actual_row_count += 1
    if actual_row_count != row_count:
        raise InputError(f"{text.source}: {actual_row_count} rows, but the row count is {row_count}")
    matrix = np.frombuffer(cells, np.uint8).reshape(row_count, column_count) == ord("1")
    return build_from_matrix(matrix, None, text.source)
