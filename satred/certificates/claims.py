"""A certificate's claim and evidence, and their size limits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from math import gcd, lcm
from typing import Any, NamedTuple

from satred.certificates.drup import LiteralArray
from satred.data.costs import Costs
from satred.data.limits import Limit

# The format version that is written.
VERSION = 2

ATTRIBUTES = Limit(10_000, "attributes for a certificate")
SETS = Limit(1_000_000, "reducts, or clauses, in a certificate")
SET_CELLS = Limit(250_000_000, "reducts, or clauses, times attributes in a certificate")
MEMBERS = Limit(25_000_000, "names in the reducts, or in the clauses, of a certificate")
PROOF_LITERALS = Limit(100_000_000, "literals in a certificate's proof")


def check_set_limits(set_count: int, member_count: int, attribute_count: int, location: str) -> None:
    SETS.check(set_count, location)
    SET_CELLS.check(set_count * attribute_count, location)
    MEMBERS.check(member_count, location)


@dataclass(frozen=True)
class Claim:
    """The statement about the listed reducts, and the data that it refers to."""

    # "all" reducts; a "minimum" one; all "ties" for the minimum cost; or the "top" k cheapest.
    kind: str
    criterion: str
    attributes: tuple[str, ...]
    fingerprint: str
    # The keywords of `read`.
    read_options: Mapping[str, Any] = field(default_factory=dict)
    # Numbers are strings, so that they stay exact.
    cuts: Mapping[str, list[str]] = field(default_factory=dict)
    radius: Mapping[str, str] = field(default_factory=dict)
    require: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()
    max_size: int | None = None
    costs: Costs | None = None
    # The keywords of `read` that were left to their defaults, with the values that those resolved to.
    resolved_options: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def variables(self) -> dict[str, int]:
        """The formula's variable for each attribute name."""
        return {name: number for number, name in enumerate(self.attributes, 1)}

    @cached_property
    def group_variables(self) -> list[set[int]]:
        """The member variables of each cost group."""
        groups = self.costs.groups.values() if self.costs else ()
        return [{self.variables[name] for name in group.members} for group in groups]

    @cached_property
    def weights(self) -> list[int]:
        """Each attribute's cost, then each group's fee, in the largest unit that divides them all."""
        if self.costs is None:
            return [1] * len(self.attributes)
        amounts = [Fraction(self.costs.prices[name]) for name in self.attributes]
        amounts += [Fraction(group.fee) for group in self.costs.groups.values()]
        scale = lcm(*(amount.denominator for amount in amounts))
        units = [int(amount * scale) for amount in amounts]
        divisor = gcd(*units) or 1
        return [unit // divisor for unit in units]

    def compute_weight(self, reduct: list[int]) -> int:
        if self.costs is None:
            return len(reduct)
        fees = zip(self.group_variables, self.weights[len(self.attributes) :], strict=True)
        total_fee = sum(fee for members, fee in fees if not members.isdisjoint(reduct))
        return total_fee + sum(self.weights[number - 1] for number in reduct)

    def compute_weight_bound(self, reducts: list[list[int]]) -> int | None:
        """Return the weight up to which no reduct is missing. Only the kind "all" allows empty `reducts`."""
        if self.kind == "all":
            return self.max_size
        max_weight = max(map(self.compute_weight, reducts))
        return max_weight if self.kind == "ties" else max_weight - 1


class WitnessedClause(NamedTuple):
    """A clause and the two rows that require it; for a hypergraph, its edge twice. All are 1-based."""

    row: int
    other_row: int
    attributes: list[int]


@dataclass(frozen=True, eq=False)
class Certificate:
    claim: Claim
    # Ascending attribute numbers, from 1.
    reducts: list[list[int]]
    clauses: list[WitnessedClause]
    proof: LiteralArray
    version: int = VERSION
