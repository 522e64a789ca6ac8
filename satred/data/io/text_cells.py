"""Parses columns that are not numeric: declared domains, dates, sets, crosses and nominal values.

`texts` are the decoded texts of `raw_column`; `present_texts` are the distinct ones that are not missing.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain

from satred.data.context import are_case_insensitive
from satred.data.io.parse_context import ParseContext
from satred.data.io.raw_table import RawColumn
from satred.data.io.recoding import get_comparison_key, recode_categories, recode_column
from satred.data.options import DECLARED_ORDER, normalize_text
from satred.data.table import MISSING, NO_CROSS, Column, are_crosses
from satred.errors import InputError
from satred.formatting.messages import format_list, format_value

_SUBMICROSECOND_DIGITS = re.compile(r"[.,][0-9]{6}([0-9]+)")


def parse_declared_values(
    context: ParseContext, raw_column: RawColumn, texts: list[str], domain: Sequence[str]
) -> Column:
    # Only explicit missing markers override a declared value.
    values = [value for value in dict.fromkeys(domain) if value not in (context.options.missing_marks or ())]
    value_by_text = {value: value for value in values}
    undeclared_texts = [
        text for text in texts if text not in value_by_text and text not in context.missing_markers
    ]
    if undeclared_texts:
        value_by_key = {get_comparison_key(value): value for value in reversed(values)}
        for text in undeclared_texts:
            if (key := get_comparison_key(text)) not in value_by_key:
                reason = f"is not among the declared values, {format_list(domain)}"
                raise context.build_cell_error(raw_column, texts, text, reason)
            value_by_text[text] = value_by_key[key]
    if raw_column.ordered or context.options.order.get(DECLARED_ORDER) == ():
        return replace(recode_column(raw_column, texts, value_by_text, values, "ordinal"), declared=True)
    return replace(recode_categories(raw_column, texts, value_by_text, values), declared=True)


def parse_dates(raw_column: RawColumn, texts: list[str], present_texts: list[str]) -> Column | None:
    """None unless all texts are ISO timestamps that can be compared with each other."""
    try:
        timestamp_by_text = {text: _parse_timestamp(text) for text in present_texts}
        first_texts = {timestamp: text for text, timestamp in reversed(timestamp_by_text.items())}
        values = [first_texts[timestamp] for timestamp in sorted(first_texts)]
    except ValueError, TypeError:
        return None
    value_by_text = {text: first_texts[timestamp] for text, timestamp in timestamp_by_text.items()}
    return recode_column(raw_column, texts, value_by_text, values, "ordinal")


def _parse_timestamp(text: str) -> tuple[datetime, str]:
    """A sort key with the digits beyond microseconds, which `datetime` drops."""
    match = _SUBMICROSECOND_DIGITS.search(text)
    return datetime.fromisoformat(text), match[1].rstrip("0") if match else ""


def parse_sets(
    context: ParseContext, raw_column: RawColumn, texts: list[str], present_texts: list[str]
) -> Column | None:
    """None unless some text is a set in braces."""
    if not any(map(_is_set, present_texts)):
        return None
    for text in present_texts:
        if not _is_set(text) and (text.startswith("{") or text.endswith("}")):
            raise context.build_cell_error(raw_column, texts, text, "lacks a brace; a set looks like {a;b}")
    members_by_text = {text: _split_members(text) for text in present_texts}
    distinct_members = list(dict.fromkeys(chain.from_iterable(members_by_text.values())))
    value_by_member = _merge_spellings(context, raw_column, distinct_members)
    value_by_text = {
        text: frozenset(value_by_member[member] for member in members)
        for text, members in members_by_text.items()
        if members and not (len(members) == 1 and members[0] in context.missing_markers)
    }
    return recode_column(raw_column, texts, value_by_text, list(dict.fromkeys(value_by_text.values())), "set")


def _is_set(text: str) -> bool:
    return text.startswith("{") and text.endswith("}")


def _split_members(text: str) -> list[str]:
    if not _is_set(text):
        return [text]
    members = (member.strip().strip("'\"") for member in text[1:-1].split(";" if ";" in text else ","))
    return [member for member in members if member]


def parse_crosses(
    context: ParseContext, raw_column: RawColumn, texts: list[str], present_texts: list[str]
) -> Column | None:
    """None unless the column has crosses and blanks. A blank is then the value NO_CROSS."""
    crosses = [text for text in present_texts if text not in ("", NO_CROSS)]
    if not crosses or not are_crosses(crosses):
        return None
    is_null = raw_column.codes == MISSING
    if "" not in texts and not is_null.any():
        return None
    value_by_text = {text: text if context.options.case == "keep" else crosses[0] for text in crosses}
    values = [NO_CROSS, *dict.fromkeys(value_by_text.values())]
    value_by_text |= dict.fromkeys(("", NO_CROSS), NO_CROSS)
    column = recode_column(
        raw_column, texts, value_by_text, values, "ordinal" if len(values) == 2 else "nominal"
    )
    column.codes[is_null] = values.index(NO_CROSS)
    context.add_note(raw_column, "A blank among crosses means no; --text COL makes it missing.")
    return column


def parse_nominal_values(
    context: ParseContext, raw_column: RawColumn, texts: list[str], present_texts: list[str]
) -> Column:
    value_by_text = _merge_spellings(context, raw_column, present_texts)
    values = list(dict.fromkeys(value_by_text.values()))
    return recode_column(raw_column, texts, value_by_text, values, "nominal")


def _merge_spellings(
    context: ParseContext, raw_column: RawColumn, distinct_texts: list[str]
) -> dict[str, str]:
    """Map each text to the first that equals it after normalization and, unless kept, case folding."""
    first_texts: dict[str, str] = {}
    if context.case == "keep":
        return {text: first_texts.setdefault(normalize_text(text), text) for text in distinct_texts}
    value_by_text = {
        text: first_texts.setdefault(normalize_text(text).casefold(), text) for text in distinct_texts
    }
    if context.case == "fold":
        return value_by_text
    for text, value in value_by_text.items():
        if text != value and normalize_text(text) != normalize_text(value):
            if not are_case_insensitive(distinct_texts):
                raise InputError(
                    f"{context.format_location(raw_column)}: {format_value(value)} and {format_value(text)} "
                    "differ only in letter case; `case='fold'` makes them one value, "
                    "`case='keep'` makes them two"
                )
            context.add_note(raw_column, "Letter case is ignored in yes/no columns; --case keep overrides.")
            break
    return value_by_text
