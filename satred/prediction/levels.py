"""Maps the cells of an attribute to small integer levels, on which a condition is an interval."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.data.decimals import convert_to_decimal
from satred.data.discretization.cuts import compute_midpoint, find_equal_frequency_gaps
from satred.data.table import MISSING, Column
from satred.rules.conditions import PREFERENCE_SIGNS, Condition, build_comparison

type Levels = NDArray[np.int8]

# The level of a value that no condition names. Like MISSING, it satisfies no comparison.
OTHER = -2
_MAX_ORDERED_LEVELS = 32
_MAX_NOMINAL_LEVELS = 120


class LevelRange(NamedTuple):
    """The condition that the level of `attribute` is from `low` to `high`."""

    attribute: int
    low: int
    high: int


class LevelEncoder:
    """Learnt from one training column, of which it retains no rows."""

    def __init__(self, column: Column) -> None:
        self.column = replace(column, codes=np.zeros(0, np.int32), marker_rows={})
        self._has_missing = column.missing_count > 0
        is_boolean = len(column.values) > 0 and isinstance(column.values[0], bool)
        self.is_ordered = column.is_scale
        self.is_numeric = column.is_quantity and len(column.values) > 0 and not is_boolean
        counts = np.bincount(column.codes[column.codes != MISSING], minlength=len(column.values))
        used_codes = np.flatnonzero(counts)
        self._cuts: list[Decimal] = []
        self._level_by_code = np.full(len(counts) + 1, OTHER, np.int8)
        self._level_by_code[MISSING] = MISSING
        if self.is_ordered and len(used_codes):
            if self.is_numeric:
                # Cuts are finite, and distinct numbers that round to one float share a level.
                numbers = np.array(column.values, np.float64)[used_codes]
                is_gap = np.isfinite(numbers[1:] - numbers[:-1]) & (numbers[1:] > numbers[:-1])
            else:
                is_gap = np.ones(len(used_codes) - 1, np.bool_)
            gaps = np.array(find_equal_frequency_gaps(counts[used_codes], _MAX_ORDERED_LEVELS), np.intp)
            gaps = gaps[is_gap[gaps - 1]]
            # The least and the greatest code of each level.
            self._first_codes, self._last_codes = used_codes[[0, *gaps]], used_codes[[*(gaps - 1), -1]]
            self._level_by_code[:-1] = np.searchsorted(self._first_codes[1:], np.arange(len(counts)), "right")
        else:
            frequent_codes = np.argsort(-counts, kind="stable")[: min(len(used_codes), _MAX_NOMINAL_LEVELS)]
            self._first_codes = self._last_codes = np.sort(frequent_codes)
            self._level_by_code[self._first_codes] = np.arange(len(frequent_codes))
        self.level_count = len(self._first_codes)
        if self.is_numeric:
            neighbours = zip(self._last_codes[:-1].tolist(), self._first_codes[1:].tolist(), strict=True)
            self._cuts = [_choose_cut(column.values[low], column.values[high]) for low, high in neighbours]
            self._level_by_code[:-1] = self.encode_numbers(np.array(column.values, np.float64))

    def encode_codes(self, codes: NDArray[np.integer]) -> Levels:
        """The levels of codes of the training column."""
        return np.take(self._level_by_code, codes)

    def encode_numbers(self, numbers: NDArray[Any]) -> Levels:
        """The levels of any numbers. NaN is missing."""
        # A float stands for its shortest decimal, so a cut is rounded to the same precision.
        cuts = np.array(self._cuts, numbers.dtype if numbers.dtype.kind == "f" else np.float64)
        numbers, levels = np.ascontiguousarray(numbers, cuts.dtype), np.zeros(len(numbers), np.int8)
        for cut in cuts:
            levels += (numbers > cut).view(np.int8)
        levels[np.isnan(numbers)] = MISSING
        return levels

    def iterate_ranges(self, direction: int) -> Iterator[tuple[int, int]]:
        """The candidate conditions. `direction` is 1 for "at least as good", -1 for "at most", 0 for any."""
        sign, last = direction * PREFERENCE_SIGNS[self.column.preference], self.level_count - 1
        if self.is_ordered and not (direction and not sign):
            if sign >= 0:
                yield from ((level, last) for level in range(1, last + 1))
            if sign <= 0:
                yield from ((0, level) for level in range(last))
            if not direction and not self.is_numeric:
                yield from ((level, level) for level in range(1, last))
        elif last > 0:
            yield from ((level, level) for level in range(last + 1))
        if self._has_missing and last >= 0 and not direction:
            yield MISSING, MISSING
            if not last:
                yield 0, 0

    def build_condition(self, low: int, high: int, is_monotone: bool) -> Condition:
        column, name = self.column, self.column.name
        if low == MISSING:
            return Condition(name, "is", "missing")
        has_lower, has_upper = low > 0, high < self.level_count - 1
        if self.is_ordered and not (has_lower or has_upper):
            return Condition(name, "is", "known")
        if self.is_numeric:
            lower = self._cuts[low - 1] if has_lower else None
            upper = self._cuts[high] if has_upper else None
            if has_lower and has_upper:
                return Condition(name, "in", f"({lower}, {upper}]", lower=lower, upper=upper)
            relation, bound = (">", lower) if has_lower else ("<=", upper)
            return Condition(name, relation, str(bound), lower=lower, upper=upper)
        if not self.is_ordered:
            value = column.values[self._first_codes[low]]
            return Condition(name, "=", column.format_cell(value), operand=value)
        codes = np.flatnonzero((self._level_by_code >= low) & (self._level_by_code <= high))
        first, last = column.values[codes[0]], column.values[codes[-1]]
        is_bound = is_monotone and column.preference != "none"
        if len(codes) == 1 and not is_bound:
            return build_comparison(column, first, 0)
        if has_lower and has_upper:
            text = f"[{column.format_cell(first)}, {column.format_cell(last)}]"
            return Condition(name, "in", text, lower=first, upper=last)
        return build_comparison(column, first, 1) if has_lower else build_comparison(column, last, -1)


def _choose_cut(lower_value: Any, upper_value: Any) -> Decimal:
    """The midpoint, rounded to few digits while it stays in the middle half of the gap."""
    midpoint = compute_midpoint(lower_value, upper_value)
    margin = (convert_to_decimal(upper_value) - convert_to_decimal(lower_value)) / 2
    rounded = Decimal(f"{midpoint:.{max(0, -margin.adjusted())}f}")
    return rounded if len(str(rounded)) < len(str(midpoint)) else midpoint


def build_masks(levels: Sequence[Levels], ranges: Sequence[LevelRange], rows: slice | Indices) -> Bits:
    """For each of `ranges`, the bit set of those among `rows` that satisfy it."""
    selected = [column[rows] for column in levels]
    row_count = len(selected[0]) if selected else 0
    masks = np.zeros((len(ranges), 8 * bits.count_words(row_count)), np.uint8)
    for mask, (attribute, low, high) in zip(masks, ranges, strict=True):
        flags = (selected[attribute] - np.int8(low)).view(np.uint8) <= high - low
        mask[: (row_count + 7) // 8] = np.packbits(flags, bitorder="little")
    return masks.view(np.uint64)
