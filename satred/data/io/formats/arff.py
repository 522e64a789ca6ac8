"""Weka's ARFF, dense or sparse, and KEEL's dialect of it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from satred.data import limits
from satred.data.io.formats.mulan import declare_labels
from satred.data.io.raw_table import Declaration, RawColumn, RawTable, build_declared_table
from satred.data.io.text import Text
from satred.data.options import ReadOptions
from satred.errors import InputError
from satred.formatting.messages import format_value

_QUOTED_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"({_QUOTED_STRING}|[^\s{{]+)\s*(.*)")
_TEXT_BEFORE_COMMENT = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED_STRING})|[^%])*+")
_VALUE = re.compile(rf"\s*+({_QUOTED_STRING}|[^,]*+)\s*+(,|$)")
_TOKEN = re.compile(rf"{_QUOTED_STRING}|[^\s,]+")
_WEIGHT = re.compile(r",\s*\{[^{},]*\}$")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
# A quoted question mark keeps its quotes: unlike an unquoted one, it may be declared as a value.
_QUOTED_QUESTION_MARK = "'?'"


def read_arff(text: Text, options: ReadOptions) -> RawTable:
    statements = text.iterate_statements("%")
    attributes: list[Declaration] = []
    roles: dict[str, list[str]] = {}
    comma_domains: dict[str, list[str]] = {}
    for line, statement in statements:
        keyword, arguments = [*_strip_comment(statement).split(None, 1), ""][:2]
        keyword = keyword.lower()
        if keyword == "@data":
            break
        if keyword == "@attribute":
            attribute, comma_domain = _parse_attribute(arguments, text.format_location(line))
            if options.version_1 and attribute.domain:
                values = comma_domain if len(comma_domain) > 1 else attribute.domain
                attribute = replace(attribute, domain=tuple(filter(str.strip, values)))
            attributes.append(attribute)
            comma_domains[attribute.name] = comma_domain
            limits.COLUMNS.check(len(attributes), text.source)
        elif keyword in ("@inputs", "@input", "@outputs", "@output"):
            roles[keyword.rstrip("s")] = [name.strip() for name in _split_at_commas(arguments) if name != "?"]
        elif keyword != "@relation":
            raise InputError(
                f"{text.format_location(line)}: expected @attribute or @data, found {format_value(statement)}"
            )
    else:
        raise InputError(f"{text.source}: there is no @data line")

    limits.check_shape(text.line_count - line, len(attributes), text.source)
    attributes = _apply_keel_roles(attributes, roles, text.source)
    raw_table = build_declared_table(text.source, attributes, _parse_rows(statements, attributes, text))
    raw_table.missing_marks |= {"<null>", _QUOTED_QUESTION_MARK}
    for column in raw_table.columns:
        if isinstance(column, RawColumn) and column.verbatim and not options.version_1:
            _resolve_domain(column, comma_domains[column.name], raw_table.missing_marks)
    declare_labels(raw_table, options)
    return raw_table


def _resolve_domain(column: RawColumn, comma_domain: list[str], missing_markers: frozenset[str]) -> None:
    if column.domain is None:
        # In a string column only the question mark is missing, so any other marker is declared as a value.
        values = [text for text in dict.fromkeys(column.decode_texts()) if text not in ("?", "<null>")]
        if not missing_markers.isdisjoint(values):
            column.domain = tuple(values)
        return
    values_with_spaces = set(comma_domain).difference(column.domain)
    if values_with_spaces and values_with_spaces.intersection(column.decode_texts()):
        # Weka rejects a cell like New York without quotes, so only the commas can separate in this file.
        column.domain = tuple(comma_domain)


def _apply_keel_roles(
    attributes: list[Declaration], roles: dict[str, list[str]], source: str
) -> list[Declaration]:
    names = {attribute.name for attribute in attributes}
    outputs = set(roles.get("@output", ()))
    inputs = set(roles.get("@input", names))
    if unknown_names := (inputs | outputs) - names:
        raise InputError(
            f"{source}: @inputs or @outputs names {format_value(min(unknown_names))}, "
            "which is not an attribute"
        )
    outputs = outputs or names - inputs
    inputs -= outputs
    return [
        attribute
        if attribute.name in inputs
        else replace(attribute, role="decision" if attribute.name in outputs else "ignored")
        for attribute in attributes
    ]


def _strip_comment(line: str) -> str:
    match = _TEXT_BEFORE_COMMENT.match(line) if "%" in line else None
    return match[0].rstrip() if match else line


def _unquote_token(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    content = token[1:-1]
    if "\\" in content:
        content = re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), content)
    return _QUOTED_QUESTION_MARK if content == "?" else content


def _split_at_commas(line: str) -> list[str]:
    """Split at commas only. An empty field without quotes is a missing value."""
    values, position = [], 0
    while match := _VALUE.match(line, position):
        values.append(_unquote_token(match[1].strip() or "?"))
        if not match[2]:
            break
        position = match.end()
    return values


def _split_tokens(line: str) -> list[str]:
    """Split as Weka does, at commas and white space."""
    if "'" in line or '"' in line:
        return list(map(_unquote_token, _TOKEN.findall(line)))
    return line.replace(",", " ").split()


def _parse_attribute(declaration: str, location: str) -> tuple[Declaration, list[str]]:
    """Return the declaration as Weka reads it, and its domain when split at commas only."""
    match = _ATTRIBUTE.fullmatch(declaration)
    if not match or not match[2]:
        raise InputError(f"{location}: @attribute needs a name and a type")
    name = _unquote_token(match[1]).strip()
    type_text = match[2]
    if type_text.startswith("{") and type_text.endswith("}"):
        domain, comma_domain = (
            [value for value in split(type_text[1:-1]) if value != "?"]
            for split in (_split_tokens, _split_at_commas)
        )
        return Declaration(name, domain=tuple(domain), verbatim=True), comma_domain
    type_name = re.split(r"[\s\[(]", type_text.lower(), maxsplit=1)[0]
    if type_name in ("numeric", "real", "integer"):
        return Declaration(name, "numeric"), []
    if type_name in ("string", "date"):
        # Other date patterns than ISO's are compared as text.
        is_iso_date = type_name == "date" and type_text[4:].strip(" \t'\"")[:10] in ("", "yyyy-MM-dd")
        return Declaration(name, "date" if is_iso_date else "text", verbatim=type_name == "string"), []
    raise InputError(
        f"{location}: the type {format_value(type_text)} is not numeric, string, date or a {{list}} of values"
    )


def _parse_rows(
    statements: Iterator[tuple[int, str]], attributes: list[Declaration], text: Text
) -> Iterator[list[str]]:
    attribute_count = len(attributes)
    # A sparse row omits the zeros, and Weka's zero for a nominal attribute is its first value.
    default_row = [attribute.domain[0] if attribute.domain else "0" for attribute in attributes]
    for line, statement in statements:
        statement = _strip_comment(statement)
        if statement.endswith("}") and _WEIGHT.search(statement):
            raise InputError(
                f"{text.format_location(line)}: row weights are not supported; remove the {{weight}}"
            )
        if statement.startswith("{"):
            yield _parse_sparse_row(statement, default_row, text.format_location(line))
            continue
        row = _split_tokens(statement)
        if len(row) != attribute_count:
            row = _split_at_commas(statement)
        if len(row) != attribute_count:
            raise InputError(
                f"{text.format_location(line)}: {len(row)} values, "
                f"but {attribute_count} attributes are declared"
            )
        yield row


def _parse_sparse_row(statement: str, default_row: list[str], location: str) -> list[str]:
    tokens = _TOKEN.findall(statement[1:-1])
    if len(tokens) % 2 or not statement.endswith("}"):
        raise InputError(f"{location}: a sparse row must have the form {{0 a, 3 b}}")
    row = default_row.copy()
    for index, value in zip(tokens[::2], tokens[1::2], strict=True):
        if not (index.isdecimal() and len(index) < 10 and int(index) < len(row)):
            raise InputError(
                f"{location}: {format_value(index)} is not an attribute index from 0 to {len(row) - 1}"
            )
        row[int(index)] = _unquote_token(value)
    return row
