"""The parameters of the measure-based criteria: their values, ranges and valid combinations."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from satred.data.decimals import parse_decimal, parse_fraction
from satred.data.options import check_choice
from satred.errors import InputError
from satred.formatting.messages import format_value

type Number = float | Decimal | str | None


class CriterionParameters(NamedTuple):
    """Each field is a keyword of `reduce`. None means that it is not given, or does not apply."""

    delta: Decimal | None = None
    metric: str | None = None
    t_norm: str | None = None
    normalize: str | None = None
    epsilon: Decimal | None = None
    beta: Decimal | None = None
    consistency_threshold: Decimal | None = None

    @property
    def settings(self) -> dict[str, Any]:
        """The parameters that have a value."""
        return {name: value for name, value in self._asdict().items() if value is not None}

    def fill_defaults(self, **defaults: Any) -> CriterionParameters:
        return CriterionParameters(**(defaults | self.settings))


PARAMETER_NAMES = CriterionParameters._fields

_CHOICES = {
    "metric": ("euclidean", "manhattan", "chebyshev"),
    "t_norm": ("lukasiewicz", "minimum", "product"),
    "normalize": ("range", "std", "none"),
}
_RANGES: dict[str, tuple[Callable[[Decimal], bool], str]] = {
    "delta": (lambda value: value >= 0, "at least 0, such as 0.15"),
    "epsilon": (lambda value: 0 <= value < 1, "from 0 to below 1, such as 0.05"),
    "beta": (lambda value: Decimal("0.5") < value <= 1, "above 0.5 and at most 1, such as 0.9"),
    "consistency_threshold": (lambda value: 0 <= value < 1, "from 0 to below 1, such as 0.05"),
}


def parse_parameters(arguments: Mapping[str, Any]) -> CriterionParameters:
    """Validate each value that is not None. The keys are among PARAMETER_NAMES."""
    values = {name: value for name, value in arguments.items() if value is not None}
    for name, argument in values.items():
        if name in _CHOICES:
            check_choice(f"`{name}`", argument, _CHOICES[name])
            continue
        is_in_range, description = _RANGES[name]
        values[name] = (parse_decimal if name == "delta" else parse_fraction)(argument, f"`{name}`")
        if not is_in_range(values[name]):
            raise InputError(f"`{name}` must be {description}, not {format_value(argument)}", value=argument)
    return CriterionParameters(**values)
