"""The scaled difference w_a(x, y) of two cells: exactly, and in floating point with an error bound."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from math import gcd, lcm
lazy from statistics import stdev

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.data.decimals import EXACT_CONTEXT, convert_to_decimal
from satred.data.table import MISSING, Column
from satred.discernibility.separators import Codes
from satred.errors import InputError
from satred.formatting.messages import format_list

type Floats = NDArray[np.float64]

# Beyond this ratio of magnitude to range, floats would lose too many digits of the differences.
_MAX_CONDITION_NUMBER = 256
# The absolute error of a position, as a fraction of the column's range.
_POSITION_ERROR = 2.0**-42
_MAX_EXTENT = 10**60


class ScaledColumn:
    """Differences are in multiples of `unit`. A numeric column has them on a line, any other one equal.

    The difference is 1 / `unit` between unequal nominal values, and between a known cell and a missing one
    that counts as a value. It is 0 if a cell is a wildcard.
    """

    def __init__(self, column: Column, normalize: str, unit: Fraction, missing_is_value: bool) -> None:
        # MISSING is -1, so it takes the last entry of a table by code.
        is_used = np.zeros(len(column.values) + 1, np.bool_)
        is_used.put(column.codes, True)
        (self._value_indices,) = is_used[:-1].nonzero()
        _check_column(column, self._value_indices)
        self._values, self._normalize, self.unit = column.values, normalize, unit
        self._has_missing_value = missing_is_value and bool(is_used[-1])
        # Codes are dense. A missing value has the code `value_count`, and a wildcard MISSING.
        self.value_count = len(self._value_indices)
        dense_codes = np.empty(len(is_used), np.int32)
        dense_codes.put(self._value_indices, np.arange(self.value_count, dtype=np.int32))
        dense_codes[-1] = self.value_count if missing_is_value else MISSING
        self.codes: Codes = dense_codes.take(column.codes)
        self._exact_values: dict[int, Fraction] = {}
        self.is_numeric = column.is_quantity and self.value_count > (2 if normalize == "range" else 1)
        # For a numeric column: each code's distance from the least, and a bound on a difference's error.
        self.positions, self.error = np.arange(self.value_count, dtype=np.float64), 0.0
        if self.is_numeric:
            self.positions, self.error = self._compute_positions(column)

    def _get_decimal(self, code: int) -> Decimal:
        return convert_to_decimal(self._values[self._value_indices[code]])

    def get_value(self, code: int) -> Fraction:
        if code not in self._exact_values:
            self._exact_values[code] = Fraction(self._get_decimal(code))
        return self._exact_values[code]

    @property
    def _known_codes(self) -> Codes:
        return self.codes.compress((self.codes != MISSING) & (self.codes < self.value_count))

    def _compute_positions(self, column: Column) -> tuple[Floats, float]:
        minimum, maximum = self._get_decimal(0), self._get_decimal(-1)
        exact_spread = EXACT_CONTEXT.subtract(maximum, minimum)
        spread, magnitude = float(exact_spread), max(-float(minimum), float(maximum))
        is_moderate = 1 / _MAX_EXTENT < spread < _MAX_EXTENT
        if is_moderate and magnitude < _MAX_CONDITION_NUMBER * spread:
            values = np.asarray(self._values, np.float64)[self._value_indices]
            fractions = (values - float(minimum)) / spread
        else:
            offsets = (self.get_value(code) - self.get_value(0) for code in range(self.value_count))
            fractions = np.array([offset / Fraction(exact_spread) for offset in offsets], np.float64)
        # The range in multiples of the scale.
        extent, error = Fraction(exact_spread) if self._normalize == "none" else 1, 4 * _POSITION_ERROR
        if self._normalize == "std":
            if not is_moderate:
                raise InputError(
                    f"{column.location}: the range is too extreme for `normalize='std'`; "
                    "use `normalize='range'`"
                )
            extent = 1 / Fraction(fractions[self._known_codes].std(ddof=1))
            # The standard deviation has at most twice the absolute error of the positions.
            error *= 1 + float(extent)
        if (factor := extent / self.unit) > _MAX_EXTENT:
            raise InputError(
                f"{column.location}: the range is more than 1e60 times `delta`, or 1 without it; "
                "see `normalize`"
            )
        return fractions * float(factor), error * float(factor)

    @cached_property
    def scale(self) -> Fraction:
        """The exact divisor of a numeric column's differences."""
        if self._normalize == "std":
            # `stdev` rounds the exact value once.
            return self.unit * Fraction(stdev(map(self.get_value, self._known_codes.tolist())))
        spread = self.get_value(self.value_count - 1) - self.get_value(0)
        return self.unit * (spread if self._normalize == "range" else 1)

    @property
    def is_constant(self) -> bool:
        return self.value_count + self._has_missing_value < 2

    def is_crisp(self, *, saturates: bool) -> bool:
        """Whether unequal values are known to differ by more than 1 or, with `saturates`, by at least 1."""
        if (not self.is_numeric or self._has_missing_value) and not (saturates or self.unit < 1):
            return False
        return not self.is_numeric or bool(np.diff(self.positions).min() > 1 + self.error)

    def compute_difference(self, code: int, other_code: int) -> Fraction:
        if code == other_code or MISSING in (code, other_code):
            return Fraction()
        if not self.is_numeric or self.value_count in (code, other_code):
            return 1 / self.unit
        return abs(self.get_value(code) - self.get_value(other_code)) / self.scale

    def iterate_denominators(self) -> Iterator[int]:
        """Numbers whose least common multiple is a denominator of all differences. The first is cheap."""
        if self.is_numeric:
            yield self.compute_difference(0, 1).denominator
            ratios = [self._get_decimal(code).as_integer_ratio() for code in range(self.value_count)]
            common = lcm(*{denominator for _, denominator in ratios})
            first, *others = (numerator * (common // denominator) for numerator, denominator in ratios)
            yield (Fraction(gcd(*(other - first for other in others)), common) / self.scale).denominator
        if not self.is_numeric or self._has_missing_value:
            yield self.unit.numerator

    def find_intervals(
        self,
        codes: Codes,
        radii: Floats,
        error: float,
        get_radius: Callable[[int], Fraction],
        *,
        closed: bool,
    ) -> tuple[Codes, Codes]:
        """For each i, the first and last code of the numbers within `get_radius(i)` of that of `codes[i]`.

        `radii` are those radii within `error`. With `closed`, a number at exactly the radius is inside.
        Any other value has an interval of its own.
        """
        intervals = np.array([codes, codes], np.int32)
        if not self.is_numeric:
            return intervals[0], intervals[1]
        indices = np.flatnonzero((codes != MISSING) & (codes < self.value_count))
        for side, sign in enumerate((-1, 1)):
            ends, margin = self.positions[codes[indices]] + sign * radii[indices], error + self.error + 2**-50
            counts, max_counts = (
                np.searchsorted(self.positions, ends + shift) for shift in (-margin, margin)
            )
            bisect = bisect_right if closed == bool(side) else bisect_left
            for position in np.flatnonzero(counts != max_counts).tolist():
                index = int(indices[position])
                end = self.get_value(int(codes[index])) + sign * get_radius(index) * self.scale
                counts[position] = bisect(
                    range(self.value_count), end, counts[position], max_counts[position], key=self.get_value
                )
            intervals[side, indices] = counts - side
        return intervals[0], intervals[1]


def _check_column(column: Column, used_codes: Indices) -> None:
    if column.kind not in ("nominal", "ordinal", "numeric"):
        raise InputError(
            f"{column.location} has {column.kind}-valued cells, which have no distance; see `text=COL`"
        )
    if column.non_numeric_texts:
        raise InputError(
            f"{column.location} is not a column of numbers, which distances need, because of "
            f"{format_list(column.non_numeric_texts)}; correct these cells, add them to `missing_marks`, "
            "or read the column as text with `text=COL`"
        )
    if column.is_quantity and len(used_codes):
        for value in (column.values[used_codes[0]], column.values[used_codes[-1]]):
            if not convert_to_decimal(value).is_finite():
                raise InputError(
                    f"{column.location} has {value}, which has no finite distance; add it to `missing_marks`"
                )
