"""Samples minimal rules by repeated randomized covering, and counts their matches and votes."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.data.discretization.cuts import rank_within_classes
from satred.prediction import kernels
from satred.prediction.levels import LevelEncoder, LevelRange
from satred.runtime.execution import ExecutionContext

# Weights are integers, so that sums of votes are exact and independent of their order.
WEIGHT_UNIT = 1000
DEFAULT_MAX_SIZE = 20
_CANDIDATES_PER_ROOT = 1.5
_RULES_PER_CALL = 256
_MAX_ROUND_COUNT = 100
_PRIORITY_ROWS_PER_CLASS = 200


class Budget(NamedTuple):
    """Limits on work rather than time, so that the result does not depend on the machine."""

    rule_count: int
    step_count: int


def list_ranges(encoders: Sequence[LevelEncoder], direction: int) -> list[LevelRange]:
    return [
        LevelRange(attribute, low, high)
        for attribute, encoder in enumerate(encoders)
        for low, high in encoder.iterate_ranges(direction)
    ]


def sample_rows(labels: Indices, max_count: int, rng: np.random.Generator) -> Indices:
    """At most `max_count` random rows, ascending, in which small classes are retained first."""
    if len(labels) <= max_count:
        return np.arange(len(labels))
    rows = rng.permutation(len(labels))
    is_late = rank_within_classes(labels[rows]) >= _PRIORITY_ROWS_PER_CLASS
    return np.sort(rows[np.argsort(is_late, kind="stable")[:max_count]])


def assign_folds(labels: Indices, fold_count: int, seed: int) -> Indices:
    """Each row's fold index. Each class is shuffled, and assigned to the folds round-robin."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    return np.argsort(shuffled[np.argsort(labels[shuffled], kind="stable")]) % fold_count


def choose_min_support(row_count: int) -> int:
    """In a tiny table every row counts. In a long one, rules of very few rows describe noise."""
    return 1 if row_count < 50 else max(2, row_count // 2000)


def pack_rows(flags: NDArray[np.bool_]) -> NDArray[np.uint64]:
    return np.asarray(bits.from_flags(flags[None])[0])


class RuleSampler:
    """`masks` has the rows of each of `ranges`. `target_flags` has the shape (target_count, row_count)."""

    def __init__(
        self,
        masks: Bits,
        ranges: Sequence[LevelRange],
        target_flags: NDArray[np.bool_],
        rng: np.random.Generator,
        min_support: int | Indices,
        max_size: int = DEFAULT_MAX_SIZE,
    ) -> None:
        self.masks = masks
        self.targets = bits.from_flags(target_flags)
        self.condition_attributes = np.array([entry.attribute for entry in ranges], np.intp)
        self._target_flags, self._rng = target_flags, rng
        self._min_support, self._max_size = min_support, max_size

    def iterate_rounds(
        self, attributes: Indices, sample_fraction: float, budget: Budget, execution: ExecutionContext
    ) -> Iterator[tuple[Indices, NDArray[np.bool_]]]:
        """In each round, cover a random `sample_fraction` of the rows, and yield the rules and the rows."""
        rng, row_count = self._rng, self._target_flags.shape[1]
        starts = np.searchsorted(self.condition_attributes, np.arange(attributes.max(initial=0) + 2))
        rule_count = step_count = 0
        for _ in range(_MAX_ROUND_COUNT):
            is_sampled = rng.permutation(row_count) < sample_fraction * row_count
            sampled_flags = self._target_flags & is_sampled
            seeds = np.argwhere(sampled_flags)
            seeds = seeds[rng.permutation(len(seeds))]
            state = kernels.CoverState(
                pack_rows(is_sampled),
                self.targets,
                self.targets.copy(),
                starts,
                attributes.copy(),
                rng.integers(1 << 62, size=1),
                np.zeros((2, self.targets.shape[1]), np.uint64),
                round(_CANDIDATES_PER_ROOT * math.sqrt(len(attributes))),
                np.minimum(self._min_support, sampled_flags.sum(axis=1)),
            )
            batches = [np.zeros((0, kernels.FIRST_CONDITION + self._max_size), np.intp)]
            while len(seeds) and rule_count < budget.rule_count and step_count < budget.step_count:
                execution.check("sampling rules")
                capacity = min(_RULES_PER_CALL, budget.rule_count - rule_count)
                rules = np.zeros((capacity, batches[0].shape[1]), np.intp)
                used_count, new_count, steps = kernels.grow_rules(
                    self.masks, state, np.ascontiguousarray(seeds), rules
                )
                seeds = seeds[used_count:]
                rule_count += new_count
                step_count += steps
                batches.append(rules[:new_count])
            yield np.concatenate(batches), is_sampled
            if rule_count >= budget.rule_count or step_count >= budget.step_count:
                return


def flag_conditions(rules: Indices) -> NDArray[np.bool_]:
    """Which entries of `rules[:, FIRST_CONDITION:]` are in use."""
    return np.arange(rules.shape[1] - kernels.FIRST_CONDITION) < rules[:, kernels.LENGTH, None]


def count_matches(
    masks: Bits, rules: Indices, targets: Bits, row_flags: NDArray[np.bool_], width: int = 1
) -> Indices:
    """See `kernels.count_matches`."""
    counts = np.zeros((len(rules), width, 2), np.intp)
    rows = pack_rows(row_flags)
    kernels.count_matches(masks, rules, targets, rows, rows.copy(), counts)
    return counts


def count_votes(
    masks: Bits, rules: Indices, weights: Indices, target_count: int, row_flags: NDArray[np.bool_]
) -> Indices:
    """Shape (target_count, row_count): the total weight of the rules that match each flagged row."""
    votes = np.zeros((target_count, len(row_flags)), np.intp)
    rows = pack_rows(row_flags)
    kernels.add_votes(masks, rules, weights, rows, rows.copy(), votes)
    return votes


def compute_weights(counts: Indices, priors: NDArray[np.float64]) -> Indices:
    """From (support, matching) pairs: how far each confidence is from its target's prior towards 1."""
    gains = (counts[:, 0] / counts[:, 1] - priors) / (1 - priors)
    return np.asarray(np.rint(WEIGHT_UNIT * gains.clip(0)), np.intp)
