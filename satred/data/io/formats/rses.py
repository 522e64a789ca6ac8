"""The formats of RSES, old and new, and of Rseslib."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from satred.data import limits
from satred.data.io.formats.tokens import parse_count, split_tokens, tokenize_rows
from satred.data.io.raw_table import Declaration, RawTable, build_declared_table, generate_column_names
from satred.data.io.text import Text, read_text
from satred.data.options import MISSING_MARKERS, ReadOptions
from satred.errors import InputError
from satred.formatting.messages import format_value

_RSES_MISSING_MARKERS = MISSING_MARKERS | {
    convert_case(marker) for marker in ("missing", "null") for convert_case in (str, str.upper, str.title)
}
_OLD_NAME = re.compile(r"(.+)\((-?[0-9]+)\)")
_RSESLIB_KEYWORDS = ("conditional", "decision", "text", "numeric", "nominal", "skip")


def read_rses(text: Text, options: ReadOptions) -> RawTable:
    """`TABLE`, `ATTRIBUTES m`, their names and types, `OBJECTS n`; or, in the old form, just `n m`."""
    statements = text.iterate_statements("%")
    line, first_statement = next(statements, (1, ""))
    if first_statement.upper().startswith("TABLE"):
        attribute_count = _read_declared_count(statements, "ATTRIBUTES", text)
        limits.COLUMNS.check(attribute_count, text.source)
        declarations = [
            _parse_attribute(*next(statements, (text.line_count, "")), text) for _ in range(attribute_count)
        ]
        row_count = _read_declared_count(statements, "OBJECTS", text)
        limits.check_shape(row_count, attribute_count, text.source)
    else:
        sizes = first_statement.split(None, 1)
        row_count, attribute_count = (
            parse_count(size, text.format_location(line), "rows and columns") for size in [*sizes, "", ""][:2]
        )
        limits.check_shape(row_count, attribute_count, text.source)
        line, second_statement = next(statements, (line, ""))
        name_matches = [match for token in second_statement.split() if (match := _OLD_NAME.fullmatch(token))]
        if len(name_matches) == attribute_count:
            declarations = [
                Declaration(match[1], None if "-" in match[2] else "numeric") for match in name_matches
            ]
        else:
            declarations = list(map(Declaration, generate_column_names(attribute_count)))
            statements = chain([(line, second_statement)] if second_statement else [], statements)
    raw_table = build_declared_table(
        text.source, declarations, tokenize_rows(statements, attribute_count, text)
    )
    if attribute_count and raw_table.row_count != row_count:
        raise InputError(
            f"{text.source}: the header declares {row_count} rows, but there are {raw_table.row_count}"
        )
    raw_table.missing_marks = _RSES_MISSING_MARKERS
    return raw_table


def _read_declared_count(statements: Iterator[tuple[int, str]], keyword: str, text: Text) -> int:
    line, statement = next(statements, (text.line_count, ""))
    actual_keyword, count_text = [*statement.upper().split(), "", ""][:2]
    return parse_count(
        count_text if actual_keyword == keyword else "",
        text.format_location(line),
        f"{keyword.lower()}, as '{keyword} 5'",
    )


def _parse_attribute(line: int, statement: str, text: Text) -> Declaration:
    name, type_name = [*split_tokens(statement), "", ""][:2]
    if type_name.lower() not in ("numeric", "symbolic"):
        raise InputError(
            f"{text.format_location(line)}: expected an attribute's name, then 'numeric' or 'symbolic'"
        )
    return Declaration(name, "numeric" if type_name.lower() == "numeric" else None)


def find_header_file(path: str) -> str | None:
    stem = os.path.splitext(path.removesuffix(".gz"))[0]
    return next((name for name in (stem + ".hdr", stem + ".HDR") if os.path.isfile(name)), None)


def read_rseslib(text: Text, options: ReadOptions) -> RawTable:
    """A header between `\\beginheader` and `\\endheader`, or in a `.hdr` file of the same name."""
    statements = text.iterate_statements("#")
    first_statement = next(statements, (1, ""))
    if first_statement[1].startswith("\\b"):
        declarations, missing_markers = _parse_header(statements, text)
    elif path := find_header_file(text.source):
        header = read_text(path, options.encoding)
        declarations, missing_markers = _parse_header(header.iterate_statements(("#", "\\b")), header)
        statements = chain([first_statement] if first_statement[1] else [], statements)
    else:
        raise InputError(f"{text.source}: there is no \\beginheader, and no .hdr file beside it")
    raw_table = build_declared_table(
        text.source, declarations, tokenize_rows(statements, len(declarations), text)
    )
    raw_table.missing_marks |= missing_markers
    return raw_table


def _parse_header(statements: Iterator[tuple[int, str]], text: Text) -> tuple[list[Declaration], set[str]]:
    declarations: list[Declaration] = []
    missing_markers: set[str] = set()
    for line, statement in statements:
        if statement.startswith("\\e"):
            break
        head, brace, values = statement.partition("{")
        name, *tokens = split_tokens(head) or [""]
        if name.lower() == "missing_value":
            missing_markers.update(tokens)
            continue
        # A keyword may be abbreviated to any unambiguous prefix.
        candidates = [
            [keyword for keyword in _RSESLIB_KEYWORDS if keyword.startswith(token.lower())]
            for token in tokens
        ]
        if not candidates or any(len(matches) != 1 for matches in candidates):
            raise InputError(
                f"{text.format_location(line)}: expected a name, 'conditional' or 'decision', "
                f"and 'numeric' or 'nominal', found {format_value(statement)}"
            )
        keywords = {matches[0] for matches in candidates}
        domain = tuple(split_tokens(values.rstrip("}"))) if brace else None
        declaration = Declaration(name, "numeric" if "numeric" in keywords else None, domain)
        if keywords & {"skip", "text", "decision"}:
            declaration = replace(declaration, role="ignored" if keywords & {"skip", "text"} else "decision")
        declarations.append(declaration)
        limits.COLUMNS.check(len(declarations), text.source)
    return declarations, missing_markers
