"""Interval cells, and which of them intersect."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Interval:
    """A non-empty interval. The fields are named as those of `pandas.Interval`."""

    left: Any
    right: Any
    closed_left: bool = True
    closed_right: bool = True

    @property
    def start_key(self) -> tuple[Any, int]:
        """Intervals intersect exactly if the `start_key` of each is at most the `end_key` of the other."""
        return self.left, 0 if self.closed_left else 1

    @property
    def end_key(self) -> tuple[Any, int]:
        return self.right, 0 if self.closed_right else -1

    @property
    def is_empty(self) -> bool:
        return self.start_key > self.end_key

    def __str__(self) -> str:
        return (
            f"{'[' if self.closed_left else '('}{self.left}, {self.right}{']' if self.closed_right else ')'}"
        )


def sort_intervals(intervals: Sequence[Interval]) -> list[Interval]:
    """The distinct intervals, by start and then by end."""
    return sorted(dict.fromkeys(intervals), key=lambda interval: (interval.start_key, interval.end_key))


def compute_clique_ranges(intervals: Sequence[Interval]) -> list[range]:
    """For each interval, the indices of the maximal sets of intersecting intervals that contain it.

    Two intervals intersect exactly if their ranges do.
    """
    events = [(interval.start_key, False, index) for index, interval in enumerate(intervals)]
    events += [(interval.end_key, True, index) for index, interval in enumerate(intervals)]
    ranges, clique_count, is_clique_open = [range(0)] * len(intervals), 0, False
    for _, is_end, index in sorted(events):
        if is_end and is_clique_open:
            clique_count += 1
        ranges[index] = range(ranges[index].start if is_end else clique_count, clique_count)
        is_clique_open = not is_end
    return ranges
