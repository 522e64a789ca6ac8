"""The settings of `reduce` in a study. A setting with several values is swept: each makes a data set."""

import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

from satred.criteria.parameters import PARAMETER_NAMES
from satred.data.options import to_list
from satred.errors import InputError
from satred.formatting.messages import format_value

DISCRETIZATION_NAMES = ("bins", "radius")
CONSTRAINT_NAMES = ("require", "forbid", "tolerate", "object")
SETTING_NAMES = (*DISCRETIZATION_NAMES, *PARAMETER_NAMES, *CONSTRAINT_NAMES)
_DECIMAL_COMMA = re.compile(r"0,[0-9]+%?")


class Variant(NamedTuple):
    # Keywords of `reduce`.
    settings: dict[str, Any]
    # The swept values, such as ", delta 0.1", which is appended to the name of each data set.
    name_suffix: str = ""


def list_variants(arguments: Mapping[str, Any]) -> list[Variant]:
    """Every combination of the values in `arguments`, whose keys are among SETTING_NAMES."""
    choices = [
        [*_iterate_choices(name, arguments[name])]
        for name in SETTING_NAMES
        if arguments.get(name) is not None
    ]
    return [
        Variant(
            {name: value for choice in combination for name, value in choice.settings.items()},
            "".join(choice.name_suffix for choice in combination),
        )
        for combination in product(*choices)
    ]


def has_default_setting(discretization: Mapping[str, Any]) -> bool:
    """Whether `bins` or `radius` has a setting that names no column."""
    arguments = (argument for argument in discretization.values() if not isinstance(argument, Mapping))
    return any("=" not in str(item) for argument in arguments for item in to_list(argument))


def _iterate_choices(name: str, argument: Any) -> Iterator[Variant]:
    if name not in (*DISCRETIZATION_NAMES, *PARAMETER_NAMES, "tolerate") or isinstance(argument, Mapping):
        yield Variant({name: argument})
        return
    items = to_list(argument)
    column_settings = [item for item in items if name in DISCRETIZATION_NAMES and "=" in str(item)]
    values = [value for item in items if item not in column_settings for value in _split_values(name, item)]
    if name in DISCRETIZATION_NAMES and len(values) <= 1:
        yield Variant({name: argument})
        return
    if not values:
        raise InputError(f"`{name}` needs at least one value", value=argument)
    for value in dict.fromkeys(values):
        setting = [value, *column_settings] if name in DISCRETIZATION_NAMES else value
        yield Variant({name: setting}, f", {name.replace('_', '-')} {value}" if len(values) > 1 else "")


def _split_values(name: str, item: object) -> list[str]:
    text = str(item).strip()
    if name == "bins" and "cuts" in text:
        return [text]
    if _DECIMAL_COMMA.fullmatch(text):
        raise InputError(
            f"`{name}`: {format_value(text)} is ambiguous; write {text.replace(',', '.')} for one value, "
            f"or 0.{text} for two",
            value=item,
        )
    values = [value.strip() for value in text.split(",")]
    if len(set(values)) < len(values):
        raise InputError(
            f"`{name}`: {format_value(text)} repeats a value; commas separate values, so write decimals "
            "with a point",
            value=item,
        )
    return values
