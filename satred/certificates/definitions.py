"""An independent implementation of the criteria's definitions, over all pairs of objects, in plain NumPy.

Removing attributes only enlarges granules. So a set is not preserving exactly if it adds to the granule of
some x an object y that changes the criterion's value. Each definition below selects those y, given the
granules under all attributes. The verifier shares no code with satred.criteria, on purpose.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from decimal import MAX_PREC, Context, Decimal
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.data import context
from satred.data.limits import Limit
from satred.data.table import MISSING, Column, System
from satred.errors import InputError
from satred.formatting.messages import format_value
from satred.runtime.execution import ExecutionContext
from satred.runtime.progress import ProgressReport

type Mask = NDArray[np.bool_]
type Indices = NDArray[np.intp]
# The last axis is a set of attributes: attribute a is bit a % 8 of byte a // 8, padded to 8-byte words.
type PackedSets = NDArray[np.uint8]
# Maps objects x to a mask (len(x), object_count) of the y that one attribute excludes from the granule of x.
type SeparatorFunction = Callable[[Indices], Mask]
type Relation = Literal["tolerance", "above", "below", "context"]
# For equivalence classes: what two classes must share so that they may be merged. See `partitions`.
type MergeRule = Literal["never", "same-decision-set", "same-decision-or-impure", "same-single-decision"]

COMPARISONS = Limit(20_000_000_000, "rows times rows times attributes for a certificate")
MEMBERSHIPS = Limit(25_000_000, "rows times decision classes, or set elements, for a certificate")
_PAIRS_PER_BLOCK = 1 << 18


def compute_set_byte_count(attribute_count: int) -> int:
    return 8 * (attribute_count // 64 + 1)


def _flag_intersections(rows: Mask, columns: NDArray[np.float32]) -> Mask:
    """Return the Boolean matrix product: whether each of `rows` intersects each of `columns`."""
    return np.asarray(rows.astype(np.float32) @ columns > 0)


def _build_set_separator(column: Column, missing_is_value: bool, location: str) -> SeparatorFunction:
    """Separate the objects whose sets of values are disjoint."""
    sets = [value for value in column.values if isinstance(value, frozenset)]
    element_indices = {element: index for index, element in enumerate(set().union(*sets))}
    MEMBERSHIPS.check(len(column.codes) * len(element_indices), location)
    # The last row is the missing cell: the entire domain, or one extra element.
    membership = np.zeros((len(sets) + 1, len(element_indices) + 1), np.bool_)
    for code, elements in enumerate(sets):
        membership[code, [element_indices[element] for element in elements]] = True
    membership[MISSING, -1 if missing_is_value else slice(None)] = True
    transposed_membership = membership.T.astype(np.float32)
    return lambda x: ~_flag_intersections(membership[column.codes[x]], transposed_membership)[:, column.codes]


def _build_interval_separator(column: Column, missing_is_value: bool) -> SeparatorFunction:
    """Separate the objects of which one's interval ends before the other's starts."""
    bounds = sorted({bound for interval in column.intervals for bound in (interval.left, interval.right)})
    # The odd positions are the gaps between the bounds.
    positions = {bound: 2 * rank for rank, bound in enumerate(bounds)}
    starts = [positions[interval.left] + (not interval.closed_left) for interval in column.intervals]
    ends = [positions[interval.right] - (not interval.closed_right) for interval in column.intervals]
    # The missing cell is a point below all intervals, or the entire line.
    low = np.array([*starts, -1])[column.codes]
    high = np.array([*ends, -1 if missing_is_value else 2 * len(bounds)])[column.codes]
    return lambda x: (high[x, None] < low) | (high < low[x, None])


def _build_range_separator(
    column: Column, relation: Relation, missing_is_value: bool, location: str
) -> SeparatorFunction:
    """Separate the objects outside the range of codes that a cell tolerates."""
    value_count = len(column.values)
    low, high = np.arange(value_count), np.arange(value_count)
    if radius := column.radius:
        decimals = [Decimal(str(value)) for value in column.values]
        exact_context = Context(prec=MAX_PREC)
        low[:] = [bisect_left(decimals, exact_context.subtract(number, radius)) for number in decimals]
        high[:] = [bisect_right(decimals, exact_context.add(number, radius)) - 1 for number in decimals]
    if relation != "tolerance" and column.preference != "none":
        if not column.has_order:
            raise InputError(
                f"{location}: column {format_value(column.name)} has no order, which dominance needs; "
                "pass its `order`, or compare it by equality with `nominal`"
            )
        if (relation == "above") == (column.preference == "gain"):
            high[:] = value_count
        else:
            low[:] = 0
    dtype = np.min_scalar_type(-value_count - 1)
    codes = column.codes.astype(dtype)
    is_known = column.codes != MISSING
    lows = np.append(low, MISSING).astype(dtype)[codes, None]
    highs = np.append(high, MISSING if missing_is_value else value_count).astype(dtype)[codes, None]
    is_comparable = is_known | missing_is_value
    return lambda x: ((codes < lows[x]) | (codes > highs[x])) & is_comparable


def _build_separator(
    column: Column, relation: Relation, missing_is_value: bool, location: str
) -> SeparatorFunction:
    if relation == "context":
        incidence = context.compute_incidence(column)
        return lambda x: incidence[x, None] & ~incidence
    if column.kind == "set" and (relation == "tolerance" or column.preference == "none"):
        return _build_set_separator(column, missing_is_value, location)
    if column.kind == "interval" and (relation == "tolerance" or column.preference == "none"):
        return _build_interval_separator(column, missing_is_value)
    return _build_range_separator(column, relation, missing_is_value, location)


class RequiredPairs:
    """The pairs of objects that a criterion requires to be separated, and their separating attributes."""

    def __init__(self, system: System, criterion: str, location: str, execution: ExecutionContext) -> None:
        self.system, self._location, self._execution = system, location, execution
        self._definition = DEFINITIONS[criterion]
        self.object_count = system.object_count
        self.attribute_count = len(system.attributes)
        COMPARISONS.check(self.object_count**2 * max(self.attribute_count, 8), location)
        self._separators = [
            _build_separator(column, self._definition.relation, system.missing == "value", location)
            for column in system.attributes
        ]
        if self._definition.build_classes:
            # A row for each class of objects that the decision gives, and a column for each object.
            self.classes = self._definition.build_classes(self)
            self._membership = self.classes.astype(np.float32)
            self._non_membership = (~self.classes).astype(np.float32)

    def iterate_blocks(self, objects: Indices | None = None) -> Iterator[tuple[Indices, Mask, PackedSets]]:
        """Yield objects x, the mask of the y that each must be separated from, and the separating sets."""
        objects = np.arange(self.object_count) if objects is None else objects
        for x, granules, sets in self._iterate_granules(objects):
            yield x, self._definition.select_violators(self, x, granules) & ~granules, sets

    def _iterate_granules(self, objects: Indices) -> Iterator[tuple[Indices, Mask, PackedSets]]:
        byte_count = compute_set_byte_count(self.attribute_count)
        block_size = max(1, _PAIRS_PER_BLOCK * 8 // byte_count // max(1, self.object_count))
        for start in range(0, len(objects), block_size):
            x, fraction = objects[start : start + block_size], start / len(objects)
            sets = np.zeros((len(x), self.object_count, byte_count), np.uint8)
            separated = np.zeros((len(x), self.object_count), np.uint8)
            for first_attribute in range(0, self.attribute_count, 8):
                self._execution.check(ProgressReport(f"comparing rows: {fraction:.0%}", fraction))
                packed_bits = np.zeros_like(separated)
                for bit, separate in enumerate(self._separators[first_attribute : first_attribute + 8]):
                    packed_bits |= separate(x).view(np.uint8) * np.uint8(1 << bit)
                sets[:, :, first_attribute // 8] = packed_bits
                separated |= packed_bits
            yield x, separated == 0, sets

    @cached_property
    def _decisions(self) -> tuple[Indices, Indices]:
        """A representative object of each distinct decision, and each object's decision index."""
        rows = np.column_stack([column.codes for column in self.system.decisions])
        _, representatives, decision_indices = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        MEMBERSHIPS.check(self.object_count * len(representatives), self._location)
        return representatives, decision_indices.ravel()

    def _build_decision_classes(self) -> Mask:
        representatives, decision_indices = self._decisions
        return np.asarray(decision_indices == np.arange(len(representatives))[:, None])

    def _build_upward_classes(self) -> Mask:
        representatives, _ = self._decisions
        classes = np.ones((len(representatives), self.object_count), np.bool_)
        for column in self.system.decisions:
            classes &= ~_build_range_separator(column, "above", False, self._location)(representatives)
        return classes

    def _build_decision_incidence(self) -> Mask:
        """Return the mask (distinct decisions, binary decision attributes) of incidences."""
        representatives, _ = self._decisions
        parts = [
            (decision,) if context.is_yes_no(decision) else context.scale_column(decision)
            for decision in self.system.decisions
        ]
        incidence = [context.compute_incidence(column)[representatives] for part in parts for column in part]
        return np.array(incidence, np.bool_).reshape(len(incidence), len(representatives)).T

    def _build_strong_neighbourhoods(self) -> Mask:
        incidence = self._build_decision_incidence()
        return ~_flag_intersections(incidence, (~incidence).T.astype(np.float32))[:, self._decisions[1]]

    def _build_weak_neighbourhoods(self) -> Mask:
        incidence = self._build_decision_incidence()
        is_neighbour = _flag_intersections(incidence, incidence.T.astype(np.float32))
        is_neighbour[~incidence.any(axis=1)] = True
        return is_neighbour[:, self._decisions[1]]

    def _select_all(self, x: Indices, granules: Mask) -> Mask:
        return np.ones_like(granules)

    def _select_outside_class(self, x: Indices, granules: Mask) -> Mask:
        return ~self.classes[self._decisions[1][x]]

    def _select_outside_pure_class(self, x: Indices, granules: Mask) -> Mask:
        other_classes = self._select_outside_class(x, granules)
        return np.asarray(other_classes & ~(granules & other_classes).any(axis=1, keepdims=True))

    def _select_in_disjoint_classes(self, x: Indices, granules: Mask) -> Mask:
        return _flag_intersections(~_flag_intersections(granules, self._membership.T), self._membership)

    def _select_outside_containing_classes(self, x: Indices, granules: Mask) -> Mask:
        is_containing = ~_flag_intersections(granules, self._non_membership.T)
        return _flag_intersections(is_containing, self._non_membership)

    @cached_property
    def _consistent_mask(self) -> Mask:
        consistent = np.ones(self.object_count, np.bool_)
        for x, granules, _ in self._iterate_granules(np.arange(self.object_count)):
            conflicts = granules & self._select_outside_class(x, granules)
            consistent[x] &= ~conflicts.any(axis=1)
            consistent &= ~conflicts.any(axis=0)
        return consistent

    def _select_consistency_violators(self, x: Indices, granules: Mask) -> Mask:
        has_consistent_object = self._consistent_mask[x, None] | self._consistent_mask
        return np.asarray(self._select_outside_class(x, granules) & has_consistent_object)


class Definition(NamedTuple):
    relation: Relation
    # None for a criterion without a decision.
    build_classes: Callable[[RequiredPairs], Mask] | None = None
    select_violators: Callable[[RequiredPairs, Indices, Mask], Mask] = RequiredPairs._select_all
    # None unless the granules can be equivalence classes.
    merge_rule: MergeRule | None = None


DEFINITIONS = {
    "indiscernibility": Definition("tolerance", merge_rule="never"),
    "generalized-decision": Definition(
        "tolerance",
        RequiredPairs._build_decision_classes,
        RequiredPairs._select_in_disjoint_classes,
        "same-decision-set",
    ),
    "positive-region": Definition(
        "tolerance",
        RequiredPairs._build_decision_classes,
        RequiredPairs._select_outside_pure_class,
        "same-decision-or-impure",
    ),
    "decision-relative": Definition(
        "tolerance",
        RequiredPairs._build_decision_classes,
        RequiredPairs._select_outside_class,
        "same-single-decision",
    ),
    "dominance": Definition("above"),
    "dominance-lower": Definition(
        "above", RequiredPairs._build_upward_classes, RequiredPairs._select_outside_containing_classes
    ),
    "dominance-upper": Definition(
        "below", RequiredPairs._build_upward_classes, RequiredPairs._select_in_disjoint_classes
    ),
    "dominance-quality": Definition(
        "above", RequiredPairs._build_upward_classes, RequiredPairs._select_consistency_violators
    ),
    "granular": Definition("context"),
    "strong-neighbourhood": Definition(
        "context", RequiredPairs._build_strong_neighbourhoods, RequiredPairs._select_outside_class
    ),
    "weak-neighbourhood": Definition(
        "context", RequiredPairs._build_weak_neighbourhoods, RequiredPairs._select_outside_class
    ),
}


def needs_decision(criterion: str) -> bool:
    return criterion in DEFINITIONS and DEFINITIONS[criterion].build_classes is not None


def uses_dominance(criterion: str) -> bool:
    return criterion in DEFINITIONS and DEFINITIONS[criterion].relation in ("above", "below")
