"""Partitions of the objects, by the columns on which they agree."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.discernibility.separators import Codes
from satred.runtime.jit import compile_unvectorized


def compute_class_indices(columns: Iterable[NDArray[np.integer]], object_count: int) -> Indices:
    """Index the distinct rows of `columns` from 0, in lexicographic order. The code -1 counts as a value."""
    keys, key_range = np.zeros(object_count, np.int64), 1
    for codes in columns:
        radix = int(codes.max(initial=0)) + 2
        if key_range * radix >= 1 << 62:
            distinct_keys, keys = np.unique(keys, return_inverse=True)
            if len(distinct_keys) == object_count:
                return keys
            key_range = len(distinct_keys)
        keys *= radix
        keys += codes
        keys += 1
        key_range *= radix
    return np.unique(keys, return_inverse=True)[1]


def find_representatives(class_indices: Indices) -> Indices:
    """The first object of each class."""
    representatives = np.full(class_indices.max(initial=-1) + 1, len(class_indices), np.intp)
    np.minimum.at(representatives, class_indices, np.arange(len(class_indices)))
    return representatives


class Groups(NamedTuple):
    """Disjoint, non-empty groups of objects; group i is `objects[starts[i] : starts[i + 1]]`."""

    objects: Indices
    starts: Indices

    @classmethod
    def from_objects(cls, objects: Indices) -> Groups:
        return cls(objects, np.array([0, len(objects)] if len(objects) else [0], np.intp))

    @property
    def sizes(self) -> Indices:
        return self.starts[1:] - self.starts[:-1]

    def refine_by(self, codes: NDArray[np.integer]) -> Groups:
        """Split every group by the non-negative `codes`, preserving the order within each new group."""
        if not len(self.objects):
            return self
        code_counts, write_offsets = np.zeros((2, int(codes.max()) + 1), np.int32)
        return self._apply_kernel(_sort_groups, codes, code_counts, write_offsets)

    def filter_heterogeneous(self, columns: Sequence[NDArray[np.integer]]) -> Groups:
        """The groups with several codes in each of `columns`."""
        groups = self
        for codes in columns:
            groups = groups._apply_kernel(_copy_heterogeneous_groups, codes)
        return groups

    def _apply_kernel(
        self, kernel: Callable[..., int], codes: NDArray[np.integer], *scratch: Codes
    ) -> Groups:
        output = Groups(np.empty_like(self.objects), np.empty(len(self.objects) + 1, np.intp))
        output.starts[0] = 0
        group_count = kernel(self, np.ascontiguousarray(codes, np.int32), output, *scratch)
        return Groups(output.objects[: output.starts[group_count]], output.starts[: group_count + 1])

    def select_groups(self, is_selected: NDArray[np.bool_]) -> Groups:
        if is_selected.all():
            return self
        sizes = self.sizes
        return Groups(
            self.objects[np.repeat(is_selected, sizes)], np.concatenate([[0], np.cumsum(sizes[is_selected])])
        )


@compile_unvectorized
def _sort_groups(
    groups: Groups, codes: Codes, output: Groups, code_counts: Codes, write_offsets: Codes
) -> int:
    """Counting-sort each of `groups` by `codes` (object_count,) into `output`, and return its group count.

    `code_counts` and `write_offsets` are scratch arrays with an entry per code. The former must be zero.
    """
    group_count = 0
    for group in range(len(groups.starts) - 1):
        members = groups.objects[groups.starts[group] : groups.starts[group + 1]]
        for member in members:
            code_counts[np.uintp(codes[np.uintp(member)])] += 1
        for member in members:
            code = np.uintp(codes[np.uintp(member)])
            if code_counts[code]:
                write_offsets[code] = output.starts[group_count]
                group_count += 1
                output.starts[group_count], code_counts[code] = write_offsets[code] + code_counts[code], 0
            output.objects[np.uintp(write_offsets[code])] = member
            write_offsets[code] += 1
    return group_count


@compile_unvectorized
def _copy_heterogeneous_groups(groups: Groups, codes: Codes, output: Groups) -> int:
    """Copy to `output` the `groups` with several `codes` (object_count,), and return their count."""
    group_count = output_size = 0
    for group in range(len(groups.starts) - 1):
        members = groups.objects[groups.starts[group] : groups.starts[group + 1]]
        index = 1
        while index < len(members) and codes[members[index]] == codes[members[0]]:
            index += 1
        if index < len(members):
            for member in members:
                output.objects[np.uintp(output_size)] = member
                output_size += 1
            group_count += 1
            output.starts[group_count] = output_size
    return group_count
