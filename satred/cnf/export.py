"""Clauses in the formats that other solvers read.

Attribute a is the variable a + 1, or x(a + 1). Solvers are strict about identifiers, so the names go
in comments, as JSON strings, one line each: `variable 1 "Price"`.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from decimal import MAX_PREC, ROUND_DOWN, Context, Decimal
from fractions import Fraction
from math import lcm
from typing import NamedTuple

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.errors import InputError
from satred.formatting.set_formatter import SetFormatter

type TextChunks = Iterator[bytes | memoryview]

# The LP format allows 560 characters a line.
_TERMS_PER_LINE = 40
# The limit of MaxSAT solvers on the sum of all weights.
_MAX_TOTAL_WEIGHT = 2**63 - 1
# The width of a numeric field in fixed MPS.
_MPS_NUMBER_WIDTH = 12


class Fee(NamedTuple):
    """An auxiliary variable, which each of `attributes` implies."""

    name: str
    attributes: list[int]


class Model(NamedTuple):
    title: str
    names: Sequence[str]
    # Positive, and none of them empty.
    clauses: Bits
    # For each attribute, and then for each fee.
    costs: Sequence[Decimal]
    fees: Sequence[Fee] = ()

    @property
    def implications(self) -> list[tuple[int, int]]:
        """Pairs of variables: if the first is true, so is the second."""
        return [
            (attribute + 1, variable)
            for variable, fee in enumerate(self.fees, len(self.names) + 1)
            for attribute in fee.attributes
        ]


def _quote_name(name: str) -> str:
    text = json.dumps(name, ensure_ascii=False)
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)


def _format_comments(model: Model, comment_marker: str, prefix: str = "") -> bytes:
    variables = [("variable", name) for name in model.names] + [("fee", fee.name) for fee in model.fees]
    lines = [
        f"{kind} {prefix}{variable} {_quote_name(name)}" for variable, (kind, name) in enumerate(variables, 1)
    ]
    return "".join(f"{comment_marker} {line}\n" for line in (model.title, *lines)).encode()


def _format_clauses(model: Model, opening: str, separator: str, closing: str, prefix: str = "") -> TextChunks:
    labels = [f"{prefix}{attribute + 1}" for attribute in range(len(model.names))]
    return (text for _, text in SetFormatter(labels, opening, separator, closing).format_sets(model.clauses))


def _format_cnf(model: Model) -> TextChunks:
    yield _format_comments(model, "c")
    yield f"p cnf {len(model.names)} {len(model.clauses)}\n".encode()
    yield from _format_clauses(model, "", " ", " 0\n")


def _format_wcnf(model: Model) -> TextChunks:
    """The format of the MaxSAT Evaluations since 2022: no `p` line, and `h` before a hard clause."""
    scale = lcm(*(Fraction(cost).denominator for cost in model.costs))
    # A weight must be positive, so a variable that costs nothing has no soft clause.
    soft_weights = {
        variable: int(Fraction(cost) * scale) for variable, cost in enumerate(model.costs, 1) if cost
    }
    if sum(soft_weights.values()) >= _MAX_TOTAL_WEIGHT:
        raise InputError("these costs have too many digits for WCNF's 63-bit weights; round them, or use .lp")
    yield _format_comments(model, "c")
    if scale > 1:
        yield f"c weights are the costs times {scale}\n".encode()
    yield from _format_clauses(model, "h ", " ", " 0\n")
    yield "".join(f"h -{member} {fee} 0\n" for member, fee in model.implications).encode()
    yield "".join(f"{weight} -{variable} 0\n" for variable, weight in soft_weights.items()).encode()


def _ensure_variable(model: Model) -> Model:
    """LP and MPS readers reject a model without variables, so it gets one of cost 0."""
    return model if model.costs else model._replace(costs=[Decimal(0)], fees=[Fee("placeholder", [])])


def _format_lp(model: Model) -> TextChunks:
    model = _ensure_variable(model)
    objective = "".join(f" + {cost} x{variable}\n" for variable, cost in enumerate(model.costs, 1))
    yield _format_comments(model, "\\", "x")
    yield f"Minimize\n cost:\n{objective}Subject To\n".encode()
    separator = " + " if bits.count_members(model.clauses).max(initial=0) <= _TERMS_PER_LINE else "\n + "
    yield from _format_clauses(model, " ", separator, " >= 1\n", "x")
    yield "".join(f" x{fee} - x{member} >= 0\n" for member, fee in model.implications).encode()
    if not len(model.clauses):
        # GLPK rejects an empty constraints section. This constraint always holds.
        yield b" x1 >= 0\n"
    binaries = "".join(f" x{variable}\n" for variable in range(1, len(model.costs) + 1))
    yield f"Binaries\n{binaries}End\n".encode()


def _split_long_costs(model: Model) -> Model:
    """An equivalent model in which each cost fits a numeric field of fixed MPS.

    A longer cost keeps its leading digits. The remainder is the cost of a fee that its variable implies.
    """
    costs, fees = list(model.costs), list(model.fees)
    # The loop also visits the remainders that it appends.
    for index, cost in enumerate(costs):
        precision = _MPS_NUMBER_WIDTH
        while len(str(costs[index])) > _MPS_NUMBER_WIDTH:
            costs[index] = cost.normalize(Context(precision, ROUND_DOWN))
            precision -= 1
        if remainder := Context(MAX_PREC).subtract(cost, costs[index]):
            costs.append(remainder)
            fees.append(Fee(f"remaining digits of the cost of x{index + 1}", [index]))
    return model._replace(costs=costs, fees=fees)


def _format_mps(model: Model) -> TextChunks:
    """Valid as both fixed and free MPS."""
    model = _split_long_costs(_ensure_variable(model))
    clause_count, implications = len(model.clauses), model.implications
    rows = [f"c{row + 1:<7}" for row in range(clause_count + len(implications))]
    unit_entries = np.array([f"{row}  1\n" for row in rows[:clause_count]], object)
    entries = [[f"cost      {cost}\n"] for cost in model.costs]
    for row, (member, fee) in zip(rows[clause_count:], implications, strict=True):
        entries[member - 1].append(f"{row}  -1\n")
        entries[fee - 1].append(f"{row}  1\n")
    yield _format_comments(model, "*", "x")
    yield b"NAME          reduct\nROWS\n N  cost\n"
    yield "".join(f" G  {row.rstrip()}\n" for row in rows).encode()
    yield b"COLUMNS\n"
    for index, column_entries in enumerate(entries):
        if index < len(model.names):
            column_entries += unit_entries[
                model.clauses[:, index // 64] & np.uint64(1 << index % 64) != 0
            ].tolist()
        yield f"    x{index + 1:<7}  ".join(["", *column_entries]).encode()
        column_entries.clear()
    yield ("RHS\n" + "    rhs       ".join(["", *unit_entries.tolist()])).encode()
    bounds = "".join(f" BV bound     x{variable}\n" for variable in range(1, len(model.costs) + 1))
    yield f"BOUNDS\n{bounds}ENDATA\n".encode()


def _format_edges(model: Model) -> TextChunks:
    if not len(model.clauses):
        raise InputError("there are no clauses (the empty set is the only reduct), and so no edges; use .cnf")
    return _format_clauses(model, "", " ", "\n")


class Format(NamedTuple):
    write: Callable[[Model], TextChunks]
    # Whether it has an objective, and whether it has comments for the attribute names.
    supports_costs: bool
    supports_comments: bool = True


FORMATS = {
    ".cnf": Format(_format_cnf, supports_costs=False),
    ".wcnf": Format(_format_wcnf, supports_costs=True),
    ".lp": Format(_format_lp, supports_costs=True),
    ".mps": Format(_format_mps, supports_costs=True),
    ".dat": Format(_format_edges, supports_costs=False, supports_comments=False),
}
