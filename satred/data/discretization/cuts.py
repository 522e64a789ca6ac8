"""Methods that select cuts in a numeric column. Gap g lies between its distinct values g - 1 and g."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satred.data.decimals import convert_to_decimal


def _round_fraction(number: Fraction, decimal_places: int) -> Decimal:
    """Round `number` to `decimal_places`, without trailing zeros."""
    coefficient = round(number * 10**decimal_places)
    while decimal_places and not coefficient % 10:
        coefficient, decimal_places = coefficient // 10, decimal_places - 1
    return Decimal((coefficient < 0, Decimal(coefficient).as_tuple().digits, -decimal_places))


def _count_decimal_places(*numbers: Decimal) -> int:
    return max(0, *(-int(number.as_tuple().exponent) for number in numbers))


def _convert_to_fraction(value: Any) -> Fraction:
    return Fraction(convert_to_decimal(value))


def compute_midpoint(lower_value: Any, upper_value: Any) -> Decimal:
    lower, upper = convert_to_decimal(lower_value), convert_to_decimal(upper_value)
    return _round_fraction((Fraction(lower) + Fraction(upper)) / 2, _count_decimal_places(lower, upper) + 1)


def compute_equal_width_cuts(values: Sequence[Any], bin_count: int) -> tuple[Decimal, ...]:
    """Equidistant cuts over the ascending `values`, rounded only so far that no value changes its bin."""
    minimum, maximum = _convert_to_fraction(values[0]), _convert_to_fraction(values[-1])
    bin_width = (maximum - minimum) / bin_count
    min_decimal_places = max(0, 4 - (Decimal(bin_width.numerator) / bin_width.denominator).adjusted())
    cuts = []
    for index in range(1, bin_count):
        cut, decimal_places = minimum + index * bin_width, min_decimal_places
        gap = bisect_right(values, cut, key=_convert_to_fraction)
        lower, upper = convert_to_decimal(values[gap - 1]), convert_to_decimal(values[gap])
        while not lower <= _round_fraction(cut, decimal_places) < upper:
            decimal_places += 1
        cuts.append(_round_fraction(cut, decimal_places))
    return tuple(cuts)


def find_equal_frequency_gaps(value_counts: NDArray[np.intp], bin_count: int) -> list[int]:
    """The gaps nearest to the quantiles, the lower one on a tie. All gaps if each value can have a bin."""
    if len(value_counts) <= bin_count:
        return list(range(1, len(value_counts)))
    # Both are scaled by `bin_count`, so that they are integers.
    cumulative_counts = np.cumsum(value_counts[:-1]) * bin_count
    quantiles = np.arange(1, bin_count) * value_counts.sum()
    nearest_indices = np.searchsorted(cumulative_counts[:-1] + cumulative_counts[1:], 2 * quantiles)
    return list((np.unique(nearest_indices) + 1).tolist())


def find_entropy_gaps(ranks: NDArray[np.intp], labels: NDArray[np.intp]) -> list[int]:
    """Split recursively at the gap of least class entropy, while that reduces the description length.

    This is the method of Fayyad and Irani (1993). For each row, `ranks` has the index of its value among
    the distinct values, and `labels` has its class.
    """
    order = np.argsort(ranks, kind="stable")
    ranks, labels = ranks[order], labels[order]
    sizes = np.arange(len(ranks) + 1, dtype=np.float64)
    n_log_n = sizes * np.log2(sizes.clip(1))
    gaps, intervals = [], [(0, len(ranks))]
    while intervals:
        start, end = intervals.pop()
        n, split_sizes = end - start, np.flatnonzero(np.diff(ranks[start:end])) + 1
        if not len(split_sizes):
            continue
        interval_labels = labels[start:end]
        prefix_bits = _compute_prefix_bits(interval_labels, n_log_n)
        suffix_bits = _compute_prefix_bits(interval_labels[::-1], n_log_n)
        split_bits = prefix_bits[split_sizes - 1] + suffix_bits[n - split_sizes - 1]
        # The tolerance keeps rounding errors from breaking ties.
        left_size = int(split_sizes[np.argmax(split_bits <= split_bits.min() + 1e-10 * n)])
        right_size = n - left_size
        total_bits, left_bits = prefix_bits[-1], prefix_bits[left_size - 1]
        right_bits = suffix_bits[right_size - 1]
        parts = (interval_labels, interval_labels[:left_size], interval_labels[left_size:])
        k, k_left, k_right = (len(np.unique(part)) for part in parts)
        delta = math.log2(3**k - 2) - (
            k * total_bits / n - k_left * left_bits / left_size - k_right * right_bits / right_size
        )
        if k > 1 and total_bits - left_bits - right_bits > math.log2(n - 1) + delta:
            gaps.append(int(ranks[start + left_size]))
            intervals += [(start, start + left_size), (start + left_size, end)]
    return sorted(gaps)


def _compute_prefix_bits(labels: NDArray[np.intp], n_log_n: NDArray[np.float64]) -> NDArray[np.float64]:
    """Entry i is the entropy of `labels[: i + 1]` times its length. `n_log_n[n]` is n log2 n."""
    earlier_counts = rank_within_classes(labels)
    return n_log_n[1 : len(labels) + 1] - np.cumsum(n_log_n[earlier_counts + 1] - n_log_n[earlier_counts])


def rank_within_classes(labels: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each row, the number of earlier rows with the same label."""
    class_sizes = np.bincount(labels)
    order = np.argsort(labels, kind="stable")
    ranks = np.empty(len(labels), np.intp)
    ranks[order] = np.arange(len(labels)) - (np.cumsum(class_sizes) - class_sizes)[labels[order]]
    return ranks
