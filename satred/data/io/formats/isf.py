"""The ISF format of jMAF and 4eMka: attributes, their preferences, and examples."""

import re
from collections.abc import Iterator
from dataclasses import replace

from satred.data import limits
from satred.data.io.formats.tokens import split_tokens, tokenize_rows
from satred.data.io.raw_table import Declaration, RawTable, build_declared_table
from satred.data.io.text import Text
from satred.data.options import ReadOptions
from satred.data.table import Preference
from satred.errors import InputError
from satred.formatting.messages import format_value

_ATTRIBUTE = re.compile(r"([-+]?)([^:]+):\s*+(?:\[([^\]]*)\]|\(([^)]*)\))(.*)")
_LABEL = re.compile(r"([^\s,:]+)\s*:\s(.*)")
_PREFERENCES: dict[str, Preference] = {"gain": "gain", "cost": "cost", "none": "none"}
_NUMERIC_TYPES = ("continuous", "integer", "numbercoded", "real", "float")


def read_isf(text: Text, options: ReadOptions) -> RawTable:
    statements = text.iterate_statements(("#", "%", "//"))
    declarations_by_name: dict[str, Declaration] = {}
    preferences: dict[str, Preference] = {}
    section = ""
    for line, statement in statements:
        location = text.format_location(line)
        name, _, value = (part.strip() for part in statement.partition(":"))
        if statement.startswith("**"):
            section = statement[2:].strip().upper()
            if section == "EXAMPLES":
                break
        elif section == "ATTRIBUTES" and (match := _ATTRIBUTE.fullmatch(statement)):
            attribute, preference = _parse_attribute(match, location)
            if attribute.name in declarations_by_name:
                raise InputError(f"{location}: {format_value(attribute.name)} is declared twice")
            declarations_by_name[attribute.name] = attribute
            preferences |= {attribute.name: preference} if preference else {}
            limits.COLUMNS.check(len(declarations_by_name), text.source)
        elif section == "ATTRIBUTES" and name.lower() == "decision" and value in declarations_by_name:
            declarations_by_name[value] = replace(declarations_by_name[value], role="decision")
        elif section == "PREFERENCES" and name in declarations_by_name and value.lower() in _PREFERENCES:
            preferences[name] = _PREFERENCES[value.lower()]
        elif section in ("ATTRIBUTES", "PREFERENCES"):
            expected_form = "gain, cost or none" if section == "PREFERENCES" else "(continuous) or [a, b]"
            raise InputError(
                f"{location}: expected an attribute's name, a colon and {expected_form}, "
                f"found {format_value(statement)}"
            )
    else:
        raise InputError(f"{text.source}: there is no **EXAMPLES line")

    declarations = [
        replace(
            declaration,
            preference=preferences.get(name, "gain" if declaration.role == "decision" else "none"),
        )
        for name, declaration in declarations_by_name.items()
    ]
    labels: list[str] = []
    raw_table = build_declared_table(
        text.source,
        declarations,
        tokenize_rows(_iterate_examples(statements, labels), len(declarations_by_name), text),
    )
    raw_table.row_names = labels if len(labels) == raw_table.row_count else None
    # A file without preferences is ROSE's, for classical rough sets.
    if preferences:
        raw_table.criterion = "dominance-lower" if raw_table.decision else "dominance"
    return raw_table


def _parse_attribute(match: re.Match[str], location: str) -> tuple[Declaration, Preference | None]:
    sign, name, values, type_name, modifiers = match.groups()
    domain = None if values is None else tuple(value.strip().strip('"') for value in values.split(","))
    declaration = Declaration(
        name.strip(),
        "numeric" if type_name and type_name.strip().lower() in _NUMERIC_TYPES else None,
        domain,
        ordered=True,
    )
    preference = None
    for modifier in split_tokens(modifiers.lower()):
        if modifier in _PREFERENCES:
            preference = _PREFERENCES[modifier]
        elif modifier in ("decision", "description"):
            declaration = replace(declaration, role="decision" if modifier == "decision" else "ignored")
        else:
            raise InputError(
                f"{location}: {format_value(modifier)} is not gain, cost, none, decision or description"
            )
    return replace(declaration, role="ignored") if sign == "-" else declaration, preference


def _iterate_examples(statements: Iterator[tuple[int, str]], labels: list[str]) -> Iterator[tuple[int, str]]:
    for line, statement in statements:
        if statement.startswith("**"):
            return
        if match := _LABEL.fullmatch(statement):
            labels.append(match[1])
        yield line, match[2] if match else statement
