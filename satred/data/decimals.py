"""Exact decimals. A float stands for the shortest decimal that identifies it."""

import re
from contextlib import suppress
from decimal import MAX_PREC, Context, Decimal, InvalidOperation
from typing import Any

from satred.errors import InputError
from satred.formatting.messages import format_value

# Addition and subtraction in this context never round.
EXACT_CONTEXT = Context(prec=MAX_PREC)
MAX_EXPONENT = 1000
_COMMA_OR_RATIO = re.compile("[0-9]+[,/][0-9]+")


def convert_to_decimal(value: Any) -> Decimal:
    return Decimal(repr(value) if isinstance(value, float) else value)


def parse_decimal(value: object, description: str) -> Decimal:
    """Parse an argument as a finite number. `description` names the argument in the error message."""
    with suppress(InvalidOperation):
        number = Decimal(str(value))
        if number.is_finite() and abs(number.adjusted()) <= MAX_EXPONENT:
            return number
    hint = "; write it with a decimal point" if _COMMA_OR_RATIO.fullmatch(str(value)) else ""
    raise InputError(f"{description} must be a number, not {format_value(value)}{hint}", value=value)


def parse_fraction(value: object, description: str) -> Decimal:
    """Like `parse_decimal`, but a percentage such as "1%" is also valid."""
    text = str(value).strip()
    number = parse_decimal(text.removesuffix("%"), description)
    return EXACT_CONTEXT.scaleb(number, -2) if text.endswith("%") else number
