"""Seeded inputs for each criterion that certificates support, with the results that its definition gives."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from functools import cache
from typing import NamedTuple

import pytest

import satred
from satred.certificates.required_clauses import SUPPORTED_CRITERIA
from tests.definitions import dominance, lattices, neighbourhoods, tolerance
from tests.definitions.reducts import find_minimal_sets
from tests.tables import make_hypergraph, make_table

SET_VALUES = [None, *map(frozenset, ["a", "b", "c", "ab", "bc"])]
TOLERANCE_CRITERIA = [criterion for criterion in SUPPORTED_CRITERIA if criterion in tolerance.PRESERVED]
# Each criterion, with each value of the fixture `method` that applies to it.
parametrize_criteria_and_methods = pytest.mark.parametrize(
    ("criterion", "method"),
    [(name, "pairs") for name in SUPPORTED_CRITERIA] + [(name, "sorting") for name in TOLERANCE_CRITERIA],
    indirect=["method"],
)


class Case(NamedTuple):
    source: object
    criterion: str
    attribute_count: int
    preserves: Callable

    def find_reducts(self, require=(), forbid=()):
        require, forbid = {*map(int, require)}, {*map(int, forbid)}
        return find_minimal_sets(
            self.attribute_count,
            lambda subset: require <= subset and not forbid & subset and self.preserves(subset),
        )


def make_case(criterion, generator, max_row_count=12):
    row_count, attribute_count = (
        generator.randint(1, max_row_count),
        generator.choice([0, 1, 3, 4, 5, 5, 6, 6]),
    )
    missing = generator.choice(["wildcard", "wildcard", "value"])

    def draw_matrix(cells, column_count=attribute_count):
        return [generator.choices(cells, k=column_count) for _ in range(row_count)]

    if criterion == "hitting-set":
        edges = [
            sorted(
                generator.sample(
                    range(attribute_count), generator.randint(min(1, attribute_count), attribute_count)
                )
            )
            for _ in range(row_count)
        ]
        return Case(
            make_hypergraph(attribute_count, edges),
            criterion,
            attribute_count,
            lambda subset: all(subset & {*edge} for edge in edges),
        )
    if criterion in tolerance.PRESERVED:
        rows = draw_matrix(generator.choice([[0, 1], [0, 1, 2], [0, 1, 2, 0, 1, None], SET_VALUES]))
        decisions = generator.choices(range(3), k=row_count)
        source = make_table(rows, decisions, missing=missing)

        def compute_invariant(subset):
            return tolerance.PRESERVED[criterion](
                tolerance.compute_granules(rows, subset, missing), decisions
            )

    elif criterion in dominance.PRESERVED:
        rows = draw_matrix(generator.choice([[0, 1, 2], [0, 1, 2, 3, None]]))
        decisions = draw_matrix(range(3), generator.choice([1, 1, 2]))
        preferences = generator.choices(
            ["gain", "cost", "none"], [5, 2, 1], k=attribute_count + len(decisions[0])
        )
        source = make_table(rows, *zip(*decisions, strict=True), missing=missing)
        columns = [
            replace(column, preference=preference)
            for column, preference in zip(source.columns, preferences, strict=True)
        ]
        source = replace(source, columns=tuple(columns))
        classes = dominance.compute_upward_classes(decisions, preferences[attribute_count:])

        def compute_invariant(subset):
            return dominance.PRESERVED[criterion](
                dominance.compute_cones(rows, subset, preferences, missing), classes
            )

    else:
        rows, decisions = draw_matrix([0, 1]), draw_matrix([0, 1], generator.randint(1, 3))
        source = make_table(rows, *zip(*decisions, strict=True))

        def compute_invariant(subset):
            if criterion == "granular":
                return lattices.compute_object_extents(*lattices.build_context(rows, subset))
            neighbours = neighbourhoods.compute_neighbourhoods(decisions, criterion.split("-")[0])
            return neighbourhoods.compute_outside_parts(
                neighbourhoods.compute_granules(rows, subset), neighbours
            )

    full_invariant = compute_invariant(range(attribute_count))
    return Case(
        source, criterion, attribute_count, cache(lambda subset: compute_invariant(subset) == full_invariant)
    )


def draw_costs(attribute_count, generator):
    """None, or prices that may be free or fractional, with groups that may overlap."""
    if generator.random() < 0.3:
        return None
    names = [*map(str, range(attribute_count))]
    amounts = [*map(Decimal, ["0", "1", "1", "2", "0.5", "3.25"])]
    group_count = generator.randint(0, 2)
    if attribute_count < 2:
        group_count = 0
    groups = {
        f"group {number}": satred.Group(generator.choice(amounts), tuple(generator.sample(names, 2)))
        for number in range(group_count)
    }
    return satred.Costs({name: generator.choice(amounts) for name in names}, groups)


def compute_cost(reduct, costs):
    if costs is None:
        return len(reduct)
    names = {*map(str, reduct)}
    fees = [group.fee for group in costs.groups.values() if names & {*group.members}]
    return sum(costs.prices[name] for name in names) + sum(fees)


def draw_constraints(attribute_count, generator):
    first_name, second_name = (
        generator.sample([*map(str, range(attribute_count))], 2) if attribute_count > 1 else ("", "")
    )
    choices = [
        {"require": (first_name,)},
        {"forbid": (first_name,)},
        {"require": (first_name,), "forbid": (second_name,)},
    ]
    return generator.choice([{}, {}, {}, *choices]) if first_name else {}
