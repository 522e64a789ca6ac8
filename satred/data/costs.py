"""Attribute costs and group fees as exact decimals, and their validation against the attribute names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any

from satred.data.decimals import MAX_EXPONENT
from satred.data.options import normalize_text
from satred.errors import InputError
from satred.formatting.messages import format_list, format_value, suggest_name


@dataclass(frozen=True)
class Group:
    """A fee that is paid once if any member is selected, in addition to the members' costs."""

    fee: Decimal
    members: tuple[str, ...]


@dataclass(frozen=True)
class Costs:
    prices: Mapping[str, Decimal]
    groups: Mapping[str, Group] = field(default_factory=dict)


def validate_costs(costs: Any, names: Sequence[str], source: str = "`costs`") -> Costs:
    """Convert a mapping, Series, sequence or Costs to Costs in the order of the attribute `names`.

    `source` is the prefix of error messages.
    """
    groups = costs.groups if isinstance(costs, Costs) else {}
    attribute_by_alias = {normalize_text(name): name for name in names} | {name: name for name in names}

    def resolve_name(key: object) -> str:
        name = str(key).strip()
        return attribute_by_alias.get(name) or attribute_by_alias.get(normalize_text(name), name)

    if conflicts := [name for name in groups if name in attribute_by_alias]:
        raise InputError(
            f"{source}: the group {format_value(conflicts[0])} has an attribute's name; rename the group"
        )
    prices: dict[str, Decimal] = {}
    for key, value in _get_cost_items(costs, names):
        name = resolve_name(key)
        if name not in attribute_by_alias:
            raise InputError(
                f"{source}: {format_value(name)} is not an attribute; {suggest_name(name, names)}", value=name
            )
        if name in prices:
            raise InputError(f"{source}: {format_value(name)} is listed twice", value=name)
        prices[name] = parse_cost(value, f"{source}: the cost of {format_value(name)}")
    if missing_names := [name for name in names if name not in prices]:
        raise InputError(f"{source}: there is no cost for {format_list(missing_names)}")
    valid_groups = {}
    for name, group in groups.items():
        members = tuple(map(resolve_name, group.members))
        if unknown_names := [member for member in members if member not in attribute_by_alias]:
            raise InputError(
                f"{source}: {format_list(unknown_names)} in the group {format_value(name)} "
                "is not an attribute"
            )
        fee = parse_cost(group.fee, f"{source}: the fee of {format_value(name)}")
        valid_groups[name] = Group(fee, members)
    return Costs({name: prices[name] for name in names}, valid_groups)


def _get_cost_items(costs: Any, names: Sequence[str]) -> Iterable[tuple[object, object]]:
    if isinstance(costs, Costs):
        return costs.prices.items()
    if isinstance(costs, Mapping):
        return costs.items()
    # A pandas Series is matched by label, unless it has the default index.
    if hasattr(costs, "items") and list(costs.keys()) != list(range(len(costs))):
        return zip(costs.keys(), costs.to_numpy(), strict=True)
    if not isinstance(costs, Iterable) or isinstance(costs, set | frozenset):
        raise InputError(
            "`costs` must be a path, a mapping from names to costs, or a cost for each attribute", value=costs
        )
    values = list(costs)
    if len(values) != len(names):
        raise InputError(f"`costs`: there are {len(values)} costs for {len(names)} attributes")
    return zip(names, values, strict=True)


def parse_cost(value: object, description: str) -> Decimal:
    """Parse a finite, non-negative decimal. `description` names the value in error messages."""
    try:
        # `str` gives the shortest decimal that identifies a float, also for float16 and float32.
        cost = Decimal(value) if type(value) is int else Decimal(str(value))
    except InvalidOperation:
        if not isinstance(value, Fraction) or Decimal(value.numerator) / value.denominator != value:
            message = f"{description} is {format_value(value)}, which is not a decimal number"
            raise InputError(message, value=value) from None
        cost = Decimal(value.numerator) / value.denominator
    if not cost.is_finite():
        raise InputError(f"{description} is {format_value(cost)}, which is not a finite number", value=value)
    if cost < 0:
        raise InputError(f"{description} is negative: {format_value(cost)}", value=value)
    if abs(cost.adjusted()) > MAX_EXPONENT:
        message = f"{description} is outside the limits of 1e-{MAX_EXPONENT} to 1e{MAX_EXPONENT}"
        raise InputError(message, value=value)
    return cost.copy_abs()
