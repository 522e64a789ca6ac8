"""A decision rule, and its conditions and conclusions, decoded from a table's codes."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from satred.data.discretization.numeric import compute_interval
from satred.data.intervals import Interval
from satred.data.table import MISSING, Column, System, Value

RULE_COLUMNS = ("conditions", "conclusion", "support", "confidence")
PREFERENCE_SIGNS = {"gain": 1, "cost": -1, "none": 0}


class _ConditionText(NamedTuple):
    attribute: str
    # =, <=, >=, >, "in" (an interval), "meets" (a set or interval), "~" (a user's relation),
    # or "is" (missing or known).
    relation: str
    value: str


class Condition(_ConditionText):
    """A triple of strings, with the typed value or bounds as further attributes. Unused ones are None."""

    # For =, ~ and "meets": the value as the table holds it.
    operand: Value | None
    # For the comparisons and "in". The upper bound is always inclusive.
    lower: Value | None
    upper: Value | None

    def __new__(
        cls,
        attribute: str,
        relation: str,
        value: str,
        *,
        operand: Value | None = None,
        lower: Value | None = None,
        upper: Value | None = None,
    ) -> Self:
        condition = super().__new__(cls, attribute, relation, value)
        condition.operand, condition.lower, condition.upper = operand, lower, upper
        return condition

    @property
    def includes_lower(self) -> bool:
        return self.relation == ">=" or (self.relation == "in" and self.value.startswith("["))

    def as_dict(self) -> dict[str, object]:
        """The typed record that `--json` prints, without the unused fields."""
        record: dict[str, object] = {"attribute": self.attribute, "relation": self.relation}
        for key, value in (("operand", self.operand), ("lower", self.lower), ("upper", self.upper)):
            if isinstance(value, frozenset):
                record[key] = sorted(value)
            elif isinstance(value, Interval):
                record[key] = str(value)
            elif value is not None:
                # JSON has no infinite numbers.
                record[key] = str(value) if value in (math.inf, -math.inf) else value
        if self.lower is not None:
            record["includes_lower"] = self.includes_lower
        if self.relation == "is":
            record["missing"] = self.value == "missing"
        return record

    def __str__(self) -> str:
        return " ".join(self)


@dataclass(frozen=True, repr=False)
class BaseRule:
    conditions: tuple[Condition, ...]
    # A disjunction. Each alternative has one Condition per decision column.
    conclusions: tuple[tuple[Condition, ...], ...]
    # The number of rows that satisfy both the conditions and a conclusion.
    support: int
    # The number of rows that satisfy the conditions.
    matching: int

    @property
    def confidence(self) -> Fraction:
        return Fraction(self.support, self.matching)

    def to_record(self) -> tuple[str, str, int, float]:
        """A value for each of RULE_COLUMNS."""
        conclusion = " or ".join(map(_format_conjunction, self.conclusions))
        return _format_conjunction(self.conditions), conclusion, self.support, self.support / self.matching

    def __repr__(self) -> str:
        conditions, conclusion, support, _ = self.to_record()
        premise = f"if {conditions} then" if conditions else "always"
        confidence = 1 if support == self.matching else f"{support}/{self.matching}"
        return f"{premise} {conclusion}  (support {support}, confidence {confidence})"


def _format_conjunction(conditions: tuple[Condition, ...]) -> str:
    return " and ".join(map(" ".join, conditions))


def build_conclusions(
    system: System, labels: NDArray[np.integer], allowed_labels: tuple[int, ...], direction: int
) -> tuple[tuple[Condition, ...], ...]:
    """Return one alternative for each of the sorted `allowed_labels`, or one bound if `direction` is set."""
    if direction:
        allowed_labels = (allowed_labels[0] if direction > 0 else allowed_labels[-1],)
    # Decisions are compared by equality, even if they are intervals.
    decisions = [
        replace(column, kind="ordinal") if column.kind == "interval" else column
        for column in system.decisions
    ]
    representatives = [int(np.argmax(labels == label)) for label in allowed_labels]
    return tuple(
        tuple(build_condition(column, int(column.codes[x]), direction) for column in decisions)
        for x in representatives
    )


def build_condition(column: Column, code: int, direction: int, has_user_relation: bool = False) -> Condition:
    """`direction` is 1 for "at least as good as" `code`, -1 for "at most as good as", and 0 for equality."""
    if code == MISSING:
        return Condition(column.name, "is", "missing")
    if has_user_relation:
        return Condition(
            column.name, "~", column.format_cell(column.values[code]), operand=column.values[code]
        )
    sign = direction * PREFERENCE_SIGNS[column.preference]
    value, cuts = column.values[code], column.cuts
    if cuts is not None:
        has_lower_bound, has_upper_bound = code > 0 and sign >= 0, code < len(cuts) and sign <= 0
        if has_lower_bound and has_upper_bound:
            return Condition(column.name, "in", str(value), lower=cuts[code - 1], upper=cuts[code])
        if has_lower_bound:
            return Condition(column.name, ">", str(cuts[code - 1]), lower=cuts[code - 1])
        if has_upper_bound:
            return Condition(column.name, "<=", str(cuts[code]), upper=cuts[code])
        return Condition(column.name, "is", "known")
    if column.radius:
        lower_bound, upper_bound = compute_interval(value, column.radius)
        if sign > 0:
            return Condition(column.name, ">=", str(lower_bound), lower=lower_bound)
        if sign < 0:
            return Condition(column.name, "<=", str(upper_bound), upper=upper_bound)
        return Condition(
            column.name, "in", f"[{lower_bound}, {upper_bound}]", lower=lower_bound, upper=upper_bound
        )
    return build_comparison(column, value, sign)


def build_comparison(column: Column, value: Value, sign: int) -> Condition:
    """`sign` is 1 for >= `value`, -1 for <=, and 0 for equality."""
    text = column.format_cell(value)
    if column.kind == "set" or (column.kind == "interval" and not sign):
        return Condition(column.name, "meets", text, operand=value)
    if sign > 0:
        return Condition(column.name, ">=", text, lower=value)
    if sign < 0:
        return Condition(column.name, "<=", text, upper=value)
    return Condition(column.name, "=", text, operand=value)
