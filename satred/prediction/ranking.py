"""Ranks attributes by recursive elimination with sampled rules, which are scored on held-out rows."""

from collections.abc import Sequence
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.data.table import Column
from satred.prediction import induction, interactions, kernels
from satred.prediction.levels import LevelEncoder, build_masks
from satred.runtime.execution import ExecutionContext

_MAX_ROW_COUNT = 4000
_MAX_MASK_BITS = 1 << 31
_SAMPLE_FRACTION = 0.7
_BUDGET = induction.Budget(rule_count=2000, step_count=200_000_000)
_MAX_ROUND_COUNT = 25
_PRIOR_WEIGHT = induction.WEIGHT_UNIT / 4
# With fewer rows, the held-out rows are too few to show that an attribute is irrelevant.
_MIN_ROW_COUNT = 30
_ERROR_TOLERANCE = 0.003
_LONG_ROW_COUNT, _ROWS_PER_SUPPORT = 1000, 130
# This also bounds the work of the exact search among the relevant attributes.
MAX_RELEVANT_COUNT = 20


class Ranking(NamedTuple):
    # All attributes, the most relevant first.
    order: list[int]
    # The length of the shortest prefix of `order` that predicts about as well as the best one.
    relevant_count: int
    # The same, for a prefix that is not significantly worse than the best one. It is at most as long.
    significant_count: int


def rank_attributes(columns: Sequence[Column], labels: Indices, execution: ExecutionContext) -> Ranking:
    """The result is a function of the arguments: the random seed and the amount of work are fixed."""
    first_indices: dict[bytes, int] = {}
    for index, column in enumerate(columns):
        execution.check("ranking attributes")
        first_indices.setdefault(_compute_fingerprint(column), index)
    distinct = [*first_indices.values()]
    ranking = _rank_distinct_columns([columns[index] for index in distinct], labels, execution)
    duplicates = sorted(set(range(len(columns))).difference(distinct))
    return ranking._replace(order=[*(distinct[index] for index in ranking.order), *duplicates])


def _compute_fingerprint(column: Column) -> bytes:
    """Equal for columns that differ only in their units or in the names of their values."""
    _, first_rows, ranks = np.unique(column.codes, return_index=True, return_inverse=True)
    if column.is_scale and len(first_rows) > 2:
        return blake2b(min(ranks.tobytes(), (ranks.max() - ranks).tobytes())).digest()
    return blake2b(first_rows[ranks].tobytes(), person=b"unordered").digest()


def _rank_distinct_columns(
    columns: Sequence[Column], labels: Indices, execution: ExecutionContext
) -> Ranking:
    if len(columns) < 2 or labels.min() == labels.max():
        return Ranking(list(range(len(columns))), min(1, len(columns)), 0)
    rng = np.random.default_rng(0)
    encoders = []
    for column in columns:
        execution.check("ranking attributes")
        encoders.append(LevelEncoder(column))
    ranges = induction.list_ranges(encoders, 0)
    rows = induction.sample_rows(labels, min(_MAX_ROW_COUNT, _MAX_MASK_BITS // (len(ranges) + 1)), rng)
    labels = np.unique(labels[rows], return_inverse=True)[1]
    levels = [
        encoder.encode_codes(column.codes[rows]) for encoder, column in zip(encoders, columns, strict=True)
    ]

    subsample = induction.sample_rows(labels, interactions.MAX_ROW_COUNT, rng)
    coarse_codes = [
        interactions.coarsen_levels(column[subsample], encoder.is_ordered)
        for encoder, column in zip(encoders, levels, strict=True)
    ]
    search = interactions.InteractionSearch(coarse_codes, labels[subsample], execution)
    is_interacting = np.isin(np.arange(len(columns)), search.find_attributes())

    target_flags = np.arange(labels.max() + 1)[:, None] == labels
    masks = build_masks(levels, ranges, slice(None))
    sampler = induction.RuleSampler(masks, ranges, target_flags, rng, _choose_min_supports(labels))
    order = np.arange(len(columns))
    importance = np.zeros(len(columns))
    errors: dict[int, NDArray[np.float64]] = {}
    count = len(columns)
    while count:
        new_importance, errors[count] = _evaluate_attributes(
            sampler, order[:count], target_flags, len(columns), execution
        )
        importance = importance / 2 + new_importance
        # Greedy rules find an interaction only among few attributes, so its members are exempt until then.
        is_exempt = is_interacting & (count > is_interacting.sum() + 2)
        active = order[:count]
        order[:count] = active[
            np.lexsort([-search.marginal_gains[active], -importance[active], ~is_exempt[active]])
        ]
        count -= max(1, count // 2 if count > 100 else count // 5)
    best = min((errors[count] for count in errors if count <= MAX_RELEVANT_COUNT), key=np.mean)
    standard_error = best.std() / len(best) ** 0.5
    counts = [
        min(count for count in errors if errors[count].mean() <= best.mean() + _ERROR_TOLERANCE + margin)
        for margin in (0, 2 * standard_error)
    ]
    if len(labels) < _MIN_ROW_COUNT:
        counts = [min(len(columns), MAX_RELEVANT_COUNT), 0]
    return Ranking(order.tolist(), *counts)


def _choose_min_supports(labels: Indices) -> Indices:
    """For each class. A long table needs broader rules, or the budget gives each row too few votes."""
    increase = max(0, len(labels) - _LONG_ROW_COUNT) // _ROWS_PER_SUPPORT
    return induction.choose_min_support(len(labels)) + np.minimum(increase, np.bincount(labels) // 10)


def _evaluate_attributes(
    sampler: induction.RuleSampler,
    attributes: Indices,
    target_flags: NDArray[np.bool_],
    attribute_count: int,
    execution: ExecutionContext,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The importance of each attribute in rules on `attributes`, and each row's held-out Brier score."""
    priors = target_flags.mean(axis=1)
    importance = np.zeros(attribute_count)
    votes = np.zeros(target_flags.shape) + priors[:, None] * _PRIOR_WEIGHT
    rounds = sampler.iterate_rounds(attributes, _SAMPLE_FRACTION, _BUDGET, execution)
    for rules, is_sampled in islice(rounds, _MAX_ROUND_COUNT):
        masks, targets = sampler.masks, sampler.targets
        sample_counts = induction.count_matches(masks, rules, targets, is_sampled)[:, 0]
        weights = induction.compute_weights(sample_counts, priors[rules[:, kernels.TARGET]])
        # A mislabelled row gives a weak, broad rule. Squaring keeps it from dominating the error.
        weights = weights**2 // induction.WEIGHT_UNIT
        votes += induction.count_votes(masks, rules, weights, len(priors), ~is_sampled)
        # A condition's gain is the held-out support beyond that expected from the other conditions.
        is_used = induction.flag_conditions(rules)
        support, matching = np.moveaxis(
            induction.count_matches(masks, rules, targets, ~is_sampled, 1 + is_used.shape[1]), 2, 0
        )
        gains = support[:, :1] - matching[:, :1] * support[:, 1:] / matching[:, 1:].clip(1)
        condition_attributes = sampler.condition_attributes[rules[:, kernels.FIRST_CONDITION :][is_used]]
        importance += np.bincount(condition_attributes, gains[is_used], attribute_count)
    errors = ((votes / votes.sum(axis=0) - target_flags) ** 2).sum(axis=0)
    return importance / (np.abs(importance).sum() or 1), errors
