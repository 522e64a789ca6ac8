"""Formatting of values, counts and lists for error messages and notes."""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any
lazy from difflib import get_close_matches

_MAX_VALUE_LENGTH = 60
# Bounds the time that fuzzy matching takes on a table with very many columns.
_MAX_SUGGESTION_CANDIDATES = 5000


def format_value(value: object) -> str:
    """Quote `value`, truncated to a length that suits a message."""
    return repr(truncate_text(str(value), _MAX_VALUE_LENGTH))


def format_count(count: int, noun: str) -> str:
    suffix = "" if count == 1 else "s"
    # Decimal avoids the limit on the number of digits in int-to-str conversion.
    return f"{Decimal(count):,} {noun}{suffix}"


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else text[: max_length - 3] + "..."


def join_names(names: Sequence[Any], max_count: int = 6, format_name: Callable[[Any], str] = str) -> str:
    """Join the first `max_count` names, and state how many are omitted."""
    suffix = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return ", ".join(map(format_name, names[:max_count])) + suffix


def format_list(values: Iterable[object], max_count: int = 6) -> str:
    """Like `join_names`, with each value in quotes."""
    return join_names(list(values), max_count, format_value)


def suggest_name(name: str, valid_names: Sequence[str]) -> str:
    """Return a hint for the unknown `name`: the closest match in `valid_names`, or else a list of them."""
    candidates = {
        valid_name.casefold(): valid_name for valid_name in valid_names[:_MAX_SUGGESTION_CANDIDATES]
    }
    if matches := get_close_matches(name.casefold(), candidates, n=1):
        return f"did you mean {format_value(candidates[matches[0]])}?"
    return f"there are {format_list(valid_names, 12) or 'none'}"


def format_set(names: Iterable[str]) -> str:
    return "{" + ", ".join(names) + "}"
