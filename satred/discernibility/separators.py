"""How one column separates an object x from an object y.

Every relation in the literature takes one of two forms. Either x's value accepts an interval of
codes, and y is separated if its code lies outside; or both values are sets, and they are separated
if disjoint. A negative code is a missing value, which separates nothing, on either side.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices

type Codes = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Separator:
    # Each object's code in the role of x, and of y.
    left: Codes
    right: Codes
    # An interval [low, high] of codes for each left code, or else, if `elements` is given, the set
    # `elements[low:high]` for each code of either side.
    low: Codes
    high: Codes
    elements: Codes | None = None
    # Separating x from y is the same as separating y from x.
    symmetric: bool = False
    # Objects are separated exactly if their codes differ, so that this column partitions them.
    equivalence: bool = False

    def restrict_to(self, objects: Indices) -> Self:
        """The same relation among `objects` only."""
        left = self.left[objects]
        return replace(self, left=left, right=left if self.right is self.left else self.right[objects])

    def flag_separated(self, x: int) -> NDArray[np.bool_]:
        """For each object y, whether x is separated from it."""
        code = self.left[x]
        if code < 0:
            return np.zeros(len(self.right), np.bool_)
        low, high = self.low[code], self.high[code]
        if self.elements is None:
            return np.asarray((self.right >= 0) & ((self.right < low) | (self.right > high)))
        shared_counts = np.concatenate([[0], np.cumsum(np.isin(self.elements, self.elements[low:high]))])
        return np.asarray(
            (self.right >= 0) & (shared_counts[self.high] == shared_counts[self.low])[self.right]
        )

    def transpose(self) -> Self:
        """Separates x from y where this separates y from x. `low` and `high` must ascend."""
        if self.elements is not None:
            return replace(self, left=self.right, right=self.left)
        codes = np.arange(len(self.low))
        low = np.searchsorted(self.high, codes).astype(np.int32)
        high = np.searchsorted(self.low, codes, "right").astype(np.int32) - 1
        return replace(self, left=self.right, right=self.left, low=low, high=high)


def iterate_code_arrays(separators: Iterable[Separator]) -> Iterator[Codes]:
    """The arrays on which two objects must agree to be interchangeable, both as x and as y."""
    for separator in separators:
        yield separator.left
        if separator.right is not separator.left:
            yield separator.right


def _convert_codes(
    left: NDArray[np.integer], right: NDArray[np.integer] | None
) -> tuple[Codes, Codes, Codes]:
    """`left` and `right` as Codes, and the range of codes up to their maximum."""
    x = np.asarray(left, np.int32)
    y = x if right is None else np.asarray(right, np.int32)
    return x, y, np.arange(max(x.max(initial=0), y.max(initial=0)) + 1, dtype=np.int32)


def separate_unequal(left: NDArray[np.integer], right: NDArray[np.integer] | None = None) -> Separator:
    """Separates when x's code differs from y's. Without `right`, an object has one code on both sides."""
    x, y, codes = _convert_codes(left, right)
    symmetric = right is None
    return Separator(x, y, codes, codes, None, symmetric, symmetric and bool(x.min(initial=0) >= 0))


def separate_greater(left: NDArray[np.integer], right: NDArray[np.integer] | None = None) -> Separator:
    """Separates when x's code is greater than y's."""
    x, y, codes = _convert_codes(left, right)
    return Separator(x, y, codes, np.full_like(codes, codes[-1]))


def separate_distant(codes: Codes, low: Codes, high: Codes) -> Separator:
    """Separates when y's code is outside the interval of x's. The intervals must make that symmetric."""
    return Separator(codes, codes, low, high, symmetric=True)


def separate_disjoint(
    sets: Sequence[Sequence[int]], left: NDArray[np.integer], right: NDArray[np.integer] | None = None
) -> Separator:
    """Separates when the `sets` of the two codes are disjoint. Elements are small integers."""
    x, y, _ = _convert_codes(left, right)
    offsets = np.cumsum([0, *map(len, sets)], dtype=np.int32)
    elements = np.fromiter((element for members in sets for element in members), np.int32, offsets[-1])
    return Separator(x, y, offsets[:-1], offsets[1:], elements, symmetric=right is None)
