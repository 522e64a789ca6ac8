"""Parsing functional dependencies and column sets from text."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from satred.data.io.sources import find_name_indices
from satred.data.io.text import read_text
from satred.data.options import Names, parse_names
from satred.errors import InputError
from satred.formatting.messages import format_value
from satred.theory.dependencies.determination import ARROW, Dependency

_TOKEN = re.compile(
    rf'\s*(?:"(?P<quoted>(?:[^"]|"")*)"|(?P<arrow>-+>|{ARROW})|(?P<comma>[,{{}}])|(?P<end>;|#.*|$)'
    rf'|(?P<plain>(?:(?!-+>)[^,;"{{}}{ARROW}])+))'
)
_BRACED_LINE = re.compile(r"^\s*\{(.*)\}\s*$")
# Brackets or parentheses around an entire side or name. The first alternative skips quoted names.
_GROUP = re.compile(
    rf'("[^"]*")|(?:^|(?<=[>{ARROW};,{{]))\s*+'
    rf'(?:\[((?:"[^"]*"|[^"\[\]]|\[[^\[\]]*\])*+)\]|\(((?:"[^"]*"|[^"()]|\([^()]*\))*+)\))'
    rf"(?=\s*(?:-+>|[{ARROW};,#}}]|$))"
)


def read_column_sets(path: str, encoding: str | None, columns: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Read one set per line: a CSV row of names, optionally in braces or brackets."""
    text = read_text(path, encoding)
    lines = (_BRACED_LINE.sub(r"\1", line) for line in text.iterate_lines())
    if not any(name.startswith(("[", "(")) for name in columns):
        lines = (_replace_grouping(line, "%s") for line in lines)
    rows = csv.reader(lines, skipinitialspace=True, strict=True)
    try:
        sets = [tuple(filter(None, parse_names(row))) for row in rows]
    except csv.Error as error:
        raise InputError(f"{text.format_location(rows.line_num)}: {error}") from None
    expansions = split_joined_names(chain.from_iterable(sets), columns)
    return [expand_names(names, expansions) for names in sets]


def _replace_grouping(line: str, template: str) -> str:
    """Format the contents of each group in brackets or parentheses with the %-style `template`."""
    return _GROUP.sub(lambda match: match[1] or template % (match[2] or match[3] or ""), line)


def split_joined_names(names: Iterable[str], columns: tuple[str, ...]) -> dict[str, list[str]]:
    """Map each of `names` that concatenates several of `columns`, like AB or "A B", to those columns."""
    column_set = set(columns)
    return {
        name: parts
        for name in set(names) - column_set
        for parts in (list(name.replace(" ", "")), name.split())
        if column_set.issuperset(parts)
    }


def expand_names(names: tuple[str, ...], expansions: dict[str, list[str]]) -> tuple[str, ...]:
    return tuple(part for name in names for part in expansions.get(name, [name]))


def _parse_statements(line: str, location: str, unquoted_names: set[str]) -> Iterator[list[tuple[str, ...]]]:
    """Yield, for each statement of `line`, the groups of names that its arrows separate."""
    sides: list[tuple[str, ...]] = [()]
    offset, follows_name = 0, False
    while offset <= len(line):
        token = _TOKEN.match(line, offset)
        is_name = token is not None and token.lastgroup in ("quoted", "plain")
        if token is None or (is_name and follows_name):
            raise InputError(f"{location}: unexpected quotation mark in {format_value(line)}", value=line)
        offset, follows_name = max(token.end(), offset + 1), is_name
        if token.lastgroup == "quoted":
            sides[-1] += (token["quoted"].replace('""', '"').strip(),)
        elif token.lastgroup == "plain":
            sides[-1] += (token["plain"].strip(),)
            unquoted_names.add(sides[-1][-1])
        elif token.lastgroup == "arrow":
            sides.append(())
        elif token.lastgroup == "end" and sides != [()]:
            yield sides
            sides = [()]


def parse_dependencies(line: str, location: str, unquoted_names: set[str]) -> Iterator[Dependency]:
    """Yield the dependencies of `line`, and add its unquoted names to `unquoted_names`."""
    for sides in _parse_statements(_replace_grouping(line, "{%s}"), location, unquoted_names):
        if len(sides) != 2 or not sides[1]:
            raise InputError(
                f"{location}: {format_value(line.strip())} is not a dependency like 'a, b -> c'", value=line
            )
        yield Dependency(*sides)


def resolve_columns(
    sets: Iterable[tuple[str, ...]], columns: Names, unquoted_names: set[str]
) -> tuple[str, ...]:
    """Return `columns`, or else the names in `sets`. Reject unknown and ambiguous names."""
    sets = list(sets)
    referenced_names = dict.fromkeys(chain.from_iterable(sets))
    if columns is not None:
        declared_names = tuple(dict.fromkeys(parse_names(columns)))
        find_name_indices(referenced_names, declared_names, "a column")
        return declared_names
    # Textbooks write AB or "A B" for the two columns A and B.
    joined_names = _find_joined_letters(unquoted_names, has_commas=any(len(names) > 1 for names in sets))
    for name in sorted(unquoted_names):
        if re.search(r"\s#.", name):
            raise InputError(
                f"{format_value(name)} may be a name or end in a comment; "
                "put the name in quotes, or use `columns`",
                value=name,
            )
        parts = list(name) if name.isalpha() and name.isupper() else name.split()
        is_spaced_letters = " " in name and all(len(part) == 1 for part in parts)
        is_compound = len(parts) > 1 and (
            is_spaced_letters or any(part in referenced_names for part in parts)
        )
        if is_compound or name in joined_names or re.search(r"[;\t]|->", name):
            raise InputError(
                f"{format_value(name)} may be one column or several; put commas between columns, "
                "or list them all with `columns`",
                value=name,
            )
    return tuple(referenced_names)


def _find_joined_letters(names: set[str], *, has_commas: bool) -> set[str]:
    """Return the `names` that may be several one-letter columns, unless they look like words."""
    letters = "".join(names)
    if not letters.isalpha() or not (letters.isupper() or letters.islower()):
        return set()
    long_names = {name for name in names if len(name) > 1}
    if any(len(set(name)) < len(name) for name in long_names):
        return set()
    if all(list(name) == sorted(name) for name in long_names):
        return long_names
    if has_commas:
        return set()
    single_letters = names - long_names
    if letters.isupper():
        return long_names if single_letters or all(len(name) == 2 for name in long_names) else set()
    return {name for name in long_names if single_letters.intersection(name)}
