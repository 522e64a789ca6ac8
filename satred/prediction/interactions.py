"""Exhaustive search for small sets of attributes that predict the label only together, as in XOR.

The *gain* of a set is the log Bayes factor of "each class of its partition has its own label
distribution" against "all rows have one".
"""

import math
from collections.abc import Sequence
from itertools import chain, combinations, islice

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.prediction.levels import Levels
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_nonallocating

type Floats = NDArray[np.float64]

MAX_ROW_COUNT = 2000
_MAX_VALUE_COUNT = 5
_MAX_SIZE = 6
# Larger sets are searched only while no smaller set has a significant gain.
_ALWAYS_SEARCHED_SIZE = 3
# For each size. A set costs a step per row, and a fixed number of steps.
_STEP_BUDGET, _STEPS_PER_SET = 500_000_000, 300
_SETS_PER_CALL = 8192
_SHORTLIST_LENGTH = 32
# Beyond the correction for the number of sets, the Bayes factor must be about 20.
_MIN_GAIN = 3


def coarsen_levels(levels: Levels, is_ordered: bool) -> Indices:
    """Codes from 0: few values stay distinct, many are split at the median or limited to the commonest."""
    values, codes, counts = np.unique(levels, return_inverse=True, return_counts=True)
    if len(values) <= _MAX_VALUE_COUNT:
        return codes
    if is_ordered:
        return np.asarray(codes > np.abs(np.cumsum(counts) - len(levels) / 2).argmin(), np.intp)
    return np.asarray(np.argsort(np.argsort(-counts, kind="stable")).clip(max=_MAX_VALUE_COUNT - 1)[codes])


class InteractionSearch:
    """`codes` has the result of `coarsen_levels` for each attribute."""

    def __init__(self, codes: Sequence[Indices], labels: Indices, execution: ExecutionContext) -> None:
        self._codes, self._labels, self._execution = np.array(codes, np.uint8), labels, execution
        self._radices = self._codes.max(axis=1).astype(np.intp) + 1
        self._label_count = label_count = int(labels.max()) + 1
        # Entry n is log(a (a + 1) ... (a + n - 1)), for the Dirichlet parameter a of a label, and their sum.
        terms = np.log(np.arange(len(labels)) + np.array([[1 / label_count], [1]]))
        self._log_products = np.ascontiguousarray(np.pad(np.cumsum(terms, axis=1), ((0, 0), (1, 0))))
        self._null_score = self._log_products[0, np.bincount(labels)].sum() - self._log_products[1, -1]
        self.marginal_gains = self._compute_gains(np.arange(len(codes))[:, None])

    def _compute_gains(self, sets: Indices) -> Floats:
        self._execution.check("searching for interactions")
        scores, keys = np.empty(len(sets)), np.empty(len(self._labels), np.intp)
        counts = np.zeros((max(_MAX_VALUE_COUNT, len(self._labels) // 3), self._label_count), np.intp)
        arrays = self._codes, self._radices, self._labels, self._log_products
        _score_sets(*arrays, np.ascontiguousarray(sets), keys, counts, scores)
        return np.asarray(scores - self._null_score)

    def find_attributes(self) -> list[int]:
        """The members of disjoint sets whose gain is significantly, and mostly, beyond their parts'."""
        members: list[int] = []
        ranked = np.argsort(-self.marginal_gains, kind="stable").tolist()
        has_signal = self.marginal_gains.max() > math.log(len(ranked)) + _MIN_GAIN
        max_set_count = _STEP_BUDGET // (len(self._labels) + _STEPS_PER_SET)
        for size in range(2, min(_MAX_SIZE, len(ranked)) + 1):
            while math.comb(len(ranked), size) > max_set_count:
                ranked.pop()
            if size > _ALWAYS_SEARCHED_SIZE and (has_signal or members):
                break
            threshold = math.log(math.comb(len(ranked), size)) + _MIN_GAIN
            for subset in self._shortlist_sets(ranked, size, threshold):
                (gain,) = self._compute_gains(subset[None])
                parts = np.array([np.delete(subset, index) for index in range(size)])
                part_gain = (self._compute_gains(parts).clip(0) + self.marginal_gains[subset].clip(0)).max()
                if gain - part_gain > max(threshold, part_gain) and set(members).isdisjoint(subset.tolist()):
                    members += subset.tolist()
        return members

    def _shortlist_sets(self, attributes: list[int], size: int, threshold: float) -> Indices:
        """The sets whose gain most exceeds that of their single attributes, if by more than `threshold`."""
        members = chain.from_iterable(combinations(attributes, size))
        best_sets, best_excess = np.zeros((0, size), np.intp), np.zeros(0)
        while len(sets := np.fromiter(islice(members, size * _SETS_PER_CALL), np.intp).reshape(-1, size)):
            excess = self._compute_gains(sets) - self.marginal_gains.clip(0)[sets].sum(axis=1)
            best_sets = np.concatenate([best_sets, sets[excess > threshold]])
            best_excess = np.concatenate([best_excess, excess[excess > threshold]])
            order = np.argsort(-best_excess, kind="stable")[:_SHORTLIST_LENGTH]
            best_sets, best_excess = best_sets[order], best_excess[order]
        return best_sets


@compile_nonallocating
def _score_sets(
    codes: NDArray[np.uint8],
    radices: Indices,
    labels: Indices,
    log_products: Floats,
    sets: Indices,
    keys: Indices,
    counts: Indices,
    scores: Floats,
) -> None:
    """The log marginal likelihood of `labels` under each of `sets`; -inf if `counts` has too few classes.

    `counts` (class_count, label_count) is zero before and after. `keys` (row_count,) is scratch space.
    """
    last, prefix_class_count = sets.shape[1] - 1, 1
    for index in range(len(sets)):
        has_new_prefix = index == 0
        for position in range(last):
            has_new_prefix |= sets[index, position] != sets[index - 1, position]
        if has_new_prefix:
            prefix_class_count = 1
            for row in range(len(keys)):
                keys[row] = 0
            for position in range(last):
                attribute = sets[index, position]
                for row in range(len(keys)):
                    keys[row] += prefix_class_count * codes[attribute, row]
                prefix_class_count *= radices[attribute]
        attribute = sets[index, last]
        if prefix_class_count * radices[attribute] > len(counts):
            scores[index] = -math.inf
            continue
        for row in range(len(keys)):
            counts[
                np.uintp(keys[row] + prefix_class_count * codes[attribute, row]), np.uintp(labels[row])
            ] += 1
        score = 0.0
        for key in range(prefix_class_count * radices[attribute]):
            total = 0
            for label in range(counts.shape[1]):
                score += log_products[0, counts[key, label]]
                total += counts[key, label]
                counts[key, label] = 0
            score -= log_products[1, total]
        scores[index] = score
