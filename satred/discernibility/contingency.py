"""Contingency tables of attribute values by labels, one per group, computed in linear time.

No table is stored. The objects of a group are sorted by label, so each run of equal labels is one column,
which a kernel accumulates in a vector indexed by code and clears afterwards.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.discernibility.partition import Groups
from satred.discernibility.separators import Codes
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_inline, compile_nonallocating

_STEPS_PER_CALL = 5_000_000

# Unsigned indices avoid Numba's check for negative ones.
type UnsignedIndices = NDArray[np.uintp]


class LabelRuns(NamedTuple):
    """Groups of objects, divided into runs of equal labels. An object of weight w represents w equal ones."""

    # (position_count,)
    objects: Indices
    weights: Indices
    # (position_count,): the buffer that `gather_codes` fills.
    codes: NDArray[np.uint32]
    # Run r has the label `labels[r]`, and the positions from `run_starts[r]` up to `run_starts[r + 1]`.
    labels: UnsignedIndices
    run_starts: UnsignedIndices
    # Group g has the runs from `group_starts[g]` up to `group_starts[g + 1]`.
    group_starts: Indices

    @classmethod
    def from_groups(cls, groups: Groups, labels: Indices, weights: Indices) -> LabelRuns:
        """`labels` and `weights` are indexed by object. Labels must ascend within each group."""
        position_count = len(groups.objects)
        runs = cls(
            groups.objects,
            weights[groups.objects],
            np.empty(position_count, np.uint32),
            np.empty(position_count, np.uintp),
            np.empty(position_count + 1, np.uintp),
            np.empty_like(groups.starts),
        )
        _find_runs(groups.starts, labels, runs)
        return runs


@compile_nonallocating
def _find_runs(starts: Indices, labels: Indices, runs: LabelRuns) -> None:
    """Fill the run arrays of `runs` from `starts` (group_count + 1,) and `labels` (object_count,)."""
    run_count = 0
    for group in range(len(starts) - 1):
        runs.group_starts[group], previous_label = run_count, -1
        for position in range(np.uintp(starts[group]), np.uintp(starts[group + 1])):
            label = labels[np.uintp(runs.objects[position])]
            # Branch-free: the entry is overwritten unless a run starts here.
            runs.run_starts[np.uintp(run_count)], runs.labels[np.uintp(run_count)] = position, label
            run_count += label != previous_label
            previous_label = label
    runs.group_starts[-1], runs.run_starts[run_count] = run_count, len(runs.objects)


@compile_inline
def gather_codes(runs: LabelRuns, codes: Codes) -> None:
    """Copy `codes` (object_count,) to `runs.codes`, in the order of `runs.objects`."""
    for position in range(len(runs.objects)):
        runs.codes[position] = codes[np.uintp(runs.objects[position])]


@compile_inline
def get_positions(runs: LabelRuns, start_run: int, stop_run: int) -> range:
    """The positions in the runs from `start_run` up to `stop_run`."""
    return range(runs.run_starts[np.uintp(start_run)], runs.run_starts[np.uintp(stop_run)])


@compile_inline
def add_weights(runs: LabelRuns, start_run: int, stop_run: int, totals: Indices) -> None:
    """Add to `totals` (code_count,) the weights in the runs from `start_run` up to `stop_run`."""
    for position in get_positions(runs, start_run, stop_run):
        totals[runs.codes[position]] += runs.weights[position]


@compile_inline
def clear_weights(runs: LabelRuns, start_run: int, stop_run: int, totals: Indices) -> None:
    """Zero `totals` (code_count,) for the codes in the runs from `start_run` up to `stop_run`."""
    for position in get_positions(runs, start_run, stop_run):
        totals[runs.codes[position]] = 0


class ContingencyPairCounter:
    """Counts the unordered pairs within groups that agree on an attribute.

    `codes` has a row per attribute. `selected_labels[a, b]` says whether pairs with the labels a and b
    count; None selects all pairs of different labels.
    """

    def __init__(
        self, codes: Codes, labels: Indices, weights: Indices, selected_labels: NDArray[np.bool_] | None
    ) -> None:
        # A last, constant attribute gives the count for the unrefined groups.
        self._codes = np.ascontiguousarray(np.vstack([codes, np.zeros_like(labels, np.int32)]))
        self._labels, self._weights = labels, weights
        self._selected_labels = None if selected_labels is None else selected_labels.astype(np.intp)
        code_count = int(self._codes.max()) + 1
        self._totals = np.zeros((code_count, 1 if selected_labels is None else len(selected_labels)), np.intp)

    def count_pairs(self, groups: Groups, attributes: Indices, execution: ExecutionContext) -> Indices:
        """A count for each of `attributes`, and last for no attribute. Labels must ascend in each group."""
        attributes = np.append(attributes, len(self._codes) - 1)
        counts = np.empty_like(attributes)
        runs = LabelRuns.from_groups(groups, self._labels, self._weights)
        chunk_size = 1 + _STEPS_PER_CALL // (len(groups.objects) * self._totals.shape[1])
        for start in range(0, len(attributes), chunk_size):
            execution.check()
            chunk = slice(start, start + chunk_size)
            if self._selected_labels is None:
                _count_unequal_labels(
                    self._codes, attributes[chunk], runs, self._totals.ravel(), counts[chunk]
                )
            else:
                _count_selected_labels(
                    self._codes, attributes[chunk], runs, self._selected_labels, self._totals, counts[chunk]
                )
        return counts


@compile_nonallocating
def _count_unequal_labels(
    codes: Codes, attributes: Indices, runs: LabelRuns, totals: Indices, counts: Indices
) -> None:
    """Set `counts[i]` to the pairs of different runs in a group that agree in `codes[attributes[i]]`.

    `totals` (code_count,) is a zeroed buffer for the weights of the group's earlier runs.
    """
    for index in range(len(attributes)):
        gather_codes(runs, codes[attributes[index]])
        pair_count = 0
        for group in range(len(runs.group_starts) - 1):
            start_run, stop_run = runs.group_starts[group], runs.group_starts[group + 1]
            for run in range(start_run + 1, stop_run):
                add_weights(runs, run - 1, run, totals)
                for position in get_positions(runs, run, run + 1):
                    pair_count += runs.weights[position] * totals[runs.codes[position]]
            clear_weights(runs, start_run, stop_run - 1, totals)
        counts[index] = pair_count


@compile_nonallocating
def _count_selected_labels(
    codes: Codes,
    attributes: Indices,
    runs: LabelRuns,
    selected_labels: Indices,
    totals: Indices,
    counts: Indices,
) -> None:
    """Like `_count_unequal_labels`, for the pairs that have a 1 in `selected_labels`.

    `selected_labels` has the shape (label_count, label_count), and `totals` (code_count, label_count).
    """
    for index in range(len(attributes)):
        gather_codes(runs, codes[attributes[index]])
        pair_count = 0
        for group in range(len(runs.group_starts) - 1):
            start_run, stop_run = runs.group_starts[group], runs.group_starts[group + 1]
            for run in range(start_run, stop_run):
                label = runs.labels[run]
                for position in get_positions(runs, run, run + 1):
                    code, weight = runs.codes[position], runs.weights[position]
                    for earlier_label in range(label):
                        is_selected = selected_labels[label, earlier_label]
                        pair_count += weight * is_selected * totals[code, earlier_label]
                    totals[code, label] += weight
            for run in range(start_run, stop_run):
                for position in get_positions(runs, run, run + 1):
                    totals[runs.codes[position], runs.labels[run]] = 0
        counts[index] = pair_count
