"""Constraints on reducts: required and forbidden attributes, a tolerance, and a single object."""

from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from satred.cnf.constraints import ConstrainedProblem
from satred.cnf.problem import Problem
from satred.data.decimals import parse_fraction
from satred.data.table import System, Table
from satred.errors import InputError
from satred.formatting.messages import format_value, suggest_name
from satred.measures.pair_count import PairCounter
from satred.measures.threshold import ThresholdProblem

# Longer digit strings are rejected before conversion to int.
_MAX_ROW_NUMBER_DIGITS = 19


class ReductConstraints(NamedTuple):
    # Bit masks over the attributes.
    required: int = 0
    forbidden: int = 0
    # The fraction of the required pairs that may remain unseparated.
    tolerate: Decimal | None = None
    # The index of the only object for which the criterion is preserved.
    object: int | None = None

    def compute_max_unseparated(self, required_pair_count: int) -> int:
        return int(Fraction(self.tolerate or 0) * required_pair_count)

    def apply_to(self, exact_problem: Problem, build_pair_counter: Callable[[], PairCounter]) -> Problem:
        """Constrain the problem of a table or an object. `build_pair_counter` is called only to tolerate."""
        problem = exact_problem
        if self.tolerate:
            pair_counter = build_pair_counter()
            if max_unseparated := self.compute_max_unseparated(pair_counter.required_pair_count):
                problem = ThresholdProblem(pair_counter, max_unseparated, self.required, self.forbidden)
        if self.required | self.forbidden:
            return ConstrainedProblem(problem, self.required, self.forbidden)
        return problem


def parse_tolerance(argument: object, parameter: str = "`tolerate`") -> Decimal:
    """A fraction in [0, 1), from a number or a percentage such as "1%"."""
    fraction = parse_fraction(argument, parameter)
    if not 0 <= fraction < 1:
        raise InputError(
            f"{parameter} takes a fraction from 0 to below 1, such as 0.01 or 1%, "
            f"not {format_value(argument)}",
            value=argument,
        )
    return fraction


def find_object(argument: object, table: Table, system: System) -> int:
    """The object index of a row, given its name, or its 1-based number if the rows have no names."""
    name = str(argument).strip()

    def build_error(reason: str) -> InputError:
        return InputError(f"{table.source}: `object` {reason}", parameter="object", value=argument)

    if table.row_names is None:
        is_number = name.isdecimal() and len(name) <= _MAX_ROW_NUMBER_DIGITS
        if not (is_number and 1 <= int(name) <= table.row_count):
            raise build_error(f"takes a row's number from 1 to {table.row_count}, not {format_value(name)}")
        rows = [int(name) - 1]
    elif not (rows := [row for row, row_name in enumerate(table.row_names) if row_name == name]):
        raise build_error(f"{format_value(name)} names no row; {suggest_name(name, table.row_names)}")
    if len(rows) > 1:
        raise build_error(f"{format_value(name)} names {len(rows)} rows")
    if rows[0] not in system.rows:
        raise build_error(f"{format_value(name)} has no decision, so it is excluded")
    return int(system.rows.searchsorted(rows[0]))
