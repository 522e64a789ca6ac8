"""LERS: an optional `< a a d >`, `[ names ]`, and then the values, wherever the lines break."""

from collections.abc import Iterator
from itertools import chain
from typing import Literal

from satred.data import limits
from satred.data.io.raw_table import Declaration, RawTable, build_declared_table
from satred.data.io.text import Text
from satred.data.options import ReadOptions
from satred.errors import InputError

_ROLES: dict[str, Literal["attribute", "decision", "ignored"]] = {
    "a": "attribute",
    "d": "decision",
    "x": "ignored",
}


def read_lers(text: Text, options: ReadOptions) -> RawTable:
    statements: Iterator[tuple[int, str]]
    statements = ((line, statement.partition("!")[0]) for line, statement in text.iterate_statements("!"))
    first_statement = next(statements, (1, "["))
    statements = chain([first_statement], statements)
    role_codes = (
        None if first_statement[1].startswith("[") else _read_bracketed_list(statements, "<", ">", text)
    )
    names = _read_bracketed_list(statements, "[", "]", text)
    if role_codes is None:
        role_codes = ["a"] * len(names)
    if len(role_codes) != len(names) or not all(role_code.lower() in _ROLES for role_code in role_codes):
        raise InputError(
            f"{text.source}: the < > list needs one a, d or x for each of the {len(names)} names"
        )
    declarations = [
        Declaration(name, role=_ROLES[role_code.lower()])
        for name, role_code in zip(names, role_codes, strict=True)
    ]
    return build_declared_table(text.source, declarations, _parse_rows(statements, len(names), text, options))


def _read_bracketed_list(
    statements: Iterator[tuple[int, str]], opening: str, closing: str, text: Text
) -> list[str]:
    tokens: list[str] = []
    for _, statement in statements:
        tokens += statement.split()
        limits.COLUMNS.check(len(tokens) - 2, text.source)
        if not tokens[0].startswith(opening):
            break
        if tokens[-1].endswith(closing):
            return " ".join(tokens)[1:-1].split()
    raise InputError(f"{text.source}: a LERS file starts with [ its names ], after an optional < a a d >")


def _parse_rows(
    statements: Iterator[tuple[int, str]], attribute_count: int, text: Text, options: ReadOptions
) -> Iterator[list[str]]:
    pending_values: list[str] = []
    for line, statement in statements:
        values = statement.split()
        if "-" in values and "-" not in (options.missing_marks or ()):
            raise InputError(
                f"{text.format_location(line)}: LERS's '-', the attribute-concept value, is not supported; "
                "list it in `missing_marks`, with ? and *, to read it as an ordinary missing value"
            )
        # A row may span several lines, but a row that ends within a line lacks a value.
        if (pending_values and len(pending_values) + len(values) > attribute_count) or (
            len(values) > attribute_count and len(values) % attribute_count
        ):
            raise InputError(
                f"{text.format_location(line)}: this row or the previous row "
                f"does not have {attribute_count} values"
            )
        pending_values += values
        if len(pending_values) >= attribute_count:
            yield from (
                pending_values[start : start + attribute_count]
                for start in range(0, len(pending_values), attribute_count)
            )
            pending_values = []
    if pending_values:
        raise InputError(
            f"{text.source}: the last row has {len(pending_values)} values instead of {attribute_count}"
        )
