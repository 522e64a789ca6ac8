"""The options of `read`, and the parsing and validation of arguments that name columns or choices."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from satred.errors import InputError
from satred.formatting.messages import format_list

type Names = str | int | Iterable[str | int] | None
type Orders = Mapping[str, str | Sequence[object]] | str | Iterable[str] | None

FORMATS = (
    "csv",
    "tsv",
    "excel",
    "uci",
    "orange",
    "arff",
    "keel",
    "rses",
    "rseslib",
    "lers",
    "isf",
    "cxt",
    "cex",
    "hypergraph",
    "dimacs",
    "pace",
    "basic-matrix",
)
MISSING_MARKERS = frozenset({"", "?", "*", "NA", "N/A", "NaN"})
# A data frame's own reader has already turned NA, N/A and NaN into nulls.
FRAME_MISSING_MARKERS = frozenset({"", "?", "*"})
DECLARED_ORDER = "declared"
_DELIMITER_BY_NAME = {"tab": "\t", "\\t": "\t", "space": " "}
_ASCII_EQUIVALENTS = {0xA0: 0x20} | {code + 0xFEE0: code for code in range(0x21, 0x7F)}


@dataclass(frozen=True)
class ReadOptions:
    decision: tuple[str, ...] = ()
    no_decision: bool = False
    id: str | None = None
    no_id: bool = False
    ignore: tuple[str, ...] = ()
    missing: Literal["wildcard", "value"] = "wildcard"
    # None selects the format's default markers.
    missing_marks: frozenset[str] | None = None
    case: str | None = None
    no_header: bool = False
    order: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    prefer_lower: tuple[str, ...] = ()
    nominal: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    scale: bool = False
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip_lines: int | None = None
    sheet: str | None = None
    # Set by the migration of version 1 certificates: turns off later rules that have no option of their own.
    version_1: bool = False

    def __post_init__(self) -> None:
        if self.decision and self.no_decision:
            raise InputError("`decision` and `no_decision` contradict each other")
        if self.id is not None and self.no_id:
            raise InputError("`id` and `no_id` contradict each other")
        check_choice("`missing`", self.missing, ("wildcard", "value"))
        if self.case is not None:
            check_choice("`case`", self.case, ("fold", "keep"))
        if self.decimal is not None:
            check_choice("`decimal`", self.decimal, (".", ","))
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            message = f"`delimiter` takes one character, 'tab' or 'space', not {self.delimiter!r}"
            raise InputError(message, value=self.delimiter)
        if self.skip_lines is not None and self.skip_lines < 0:
            raise InputError(f"`skip_lines` cannot be negative: {self.skip_lines}", value=self.skip_lines)


def check_choice(description: str, value: object, choices: Sequence[str]) -> None:
    """`description` is how the error message names the parameter: in backticks."""
    if value not in choices:
        raise InputError(f"{description} takes one of {format_list(choices, 20)}, not {value!r}", value=value)


def check_counts(**counts: int | None) -> None:
    """Raise InputError unless each keyword argument is None or a non-negative integer."""
    for name, count in counts.items():
        if count is not None and not (hasattr(count, "__index__") and count >= 0):
            raise InputError(f"`{name}` must be a non-negative integer, not {count!r}", value=count)


def to_list(argument: Any) -> list[Any]:
    """The items of `argument`. A string or a scalar is a single item."""
    return list(argument) if isinstance(argument, Iterable) and not isinstance(argument, str) else [argument]


def materialize_iterators(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """`arguments` with each iterator converted to a list, so that it can be used more than once."""
    return {name: list(value) if isinstance(value, Iterator) else value for name, value in arguments.items()}


def parse_names(argument: Names) -> tuple[str, ...]:
    return () if argument is None else tuple(str(name).strip() for name in to_list(argument))


def parse_orders(argument: Orders) -> dict[str, tuple[str, ...]]:
    """Each column's values from worst to best, from a mapping or from texts like `COL=low,mid,high`.

    The text `declared` becomes the key DECLARED_ORDER with no values.
    """
    items: list[tuple[str, str | Sequence[object]]] = []
    if isinstance(argument, Mapping):
        items.extend(argument.items())
    else:
        for text in parse_names(argument):
            name, separator, order = text.partition("=")
            if not separator and text != DECLARED_ORDER:
                message = f"`order` takes COL=low,mid,high or the word declared, not {text!r}"
                raise InputError(message, value=text)
            items.append((name, order if separator else ()))
    return {
        str(name).strip(): parse_names(values.split(",") if isinstance(values, str) else map(str, values))
        for name, values in items
    }


def parse_read_options(arguments: Mapping[str, Any]) -> ReadOptions:
    """Convert the keywords of `read` in `arguments`. Other keys, and values of None, are ignored."""
    parsers: dict[str, Callable[[Any], object]] = {
        **dict.fromkeys(("decision", "ignore", "prefer_lower", "nominal", "text", "numeric"), parse_names),
        "id": str,
        "missing_marks": lambda markers: frozenset(parse_names(markers)),
        "order": parse_orders,
        "delimiter": lambda delimiter: _DELIMITER_BY_NAME.get(delimiter, delimiter),
    }
    names = [option.name for option in fields(ReadOptions) if arguments.get(option.name) is not None]
    values: dict[str, Any] = {name: parsers[name](arguments[name]) for name in names if name in parsers}
    return ReadOptions(**{name: arguments[name] for name in names} | values)


def normalize_text(text: str) -> str:
    """Normalize to NFC, and replace no-break spaces and full-width forms by their ASCII equivalents."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(_ASCII_EQUIVALENTS)
