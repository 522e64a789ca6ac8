"""Rows of tokens separated by spaces or commas, as the rough-set programs write them."""

import re
from collections.abc import Iterable, Iterator

from satred.data.io.text import Text
from satred.errors import InputError

_TOKEN = re.compile(r'"([^"]*)"|([^\s,]+)')


def split_tokens(line: str) -> list[str]:
    if '"' in line:
        return [quoted or unquoted for quoted, unquoted in _TOKEN.findall(line)]
    return line.replace(",", " ").split()


def tokenize_rows(
    statements: Iterable[tuple[int, str]], attribute_count: int, text: Text
) -> Iterator[list[str]]:
    for line, statement in statements:
        row = split_tokens(statement)
        if len(row) != attribute_count:
            # Comma-separated values may contain spaces, and space-separated values a decimal comma.
            candidates = (statement.split(","), statement.split("\t"), statement.split())
            row = next((candidate for candidate in candidates if len(candidate) == attribute_count), row)
        if len(row) != attribute_count:
            raise InputError(
                f"{text.format_location(line)}: {len(row)} values, "
                f"but {attribute_count} attributes are declared"
            )
        yield row


def parse_count(token: str, location: str, description: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", token):
        raise InputError(f"{location}: expected the number of {description}")
    return int(token)
