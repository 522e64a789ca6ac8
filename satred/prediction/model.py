"""A classifier in which sampled minimal rules vote. docs/prediction.md states the method."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.criteria import dominance, tolerance
from satred.criteria.criterion import Criterion
from satred.data.options import check_counts
from satred.data.table import System
from satred.discernibility.partition import find_representatives
from satred.errors import InputError
from satred.formatting.messages import format_list
from satred.prediction import induction, kernels
from satred.prediction.columns import has_mistyped_numbers
from satred.prediction.levels import LevelEncoder, LevelRange, Levels, build_masks
from satred.prediction.results import Explanation, Explanations, WeightedRule, WeightedRules
from satred.rules.conditions import build_conclusions
from satred.runtime.execution import ExecutionContext

# A target's index, and conditions.
type RuleKey = tuple[int, tuple[LevelRange, ...]]

_MIN_DEFAULT_RULE_COUNT, _MAX_DEFAULT_RULE_COUNT = 3000, 10_000
_STEPS_PER_RULE = 400_000
_MAX_SAMPLE_ROW_COUNT = 20_000
_MAX_MASK_BITS = 1 << 31
# Rows are processed in chunks, so that the masks or votes of a chunk have about this many entries.
_ENTRIES_PER_CHUNK = 1 << 26
_MAX_CHUNK_ROW_COUNT = 1 << 15


class ModelSettings(NamedTuple):
    """None selects a value from the number of rows."""

    max_rules: int | None = None
    max_size: int | None = None
    min_support: int | None = None
    seed: int = 0


class Votes(NamedTuple):
    labels: Indices
    # (row_count, label_count)
    probabilities: NDArray[np.float64]
    is_matched: NDArray[np.bool_]


def is_ordered_criterion(criterion: Criterion) -> bool:
    """Whether `criterion` selects "at least" and "at most" rules."""
    is_ordered = criterion.relation == "dominance" and criterion.needs_decision
    if criterion.user_function or not (is_ordered or criterion.rule_conclusion):
        raise InputError(
            f"there is no classifier under {criterion.name}; use decision-relative or dominance-lower",
            parameter="criterion",
            value=criterion.name,
        )
    return is_ordered


def compute_labels(system: System, is_ordered: bool) -> Indices:
    """Each row's class index, from 0 without gaps. If `is_ordered`, a greater index is a better class."""
    if not system.object_count:
        raise InputError("no training row has a decision")
    if not is_ordered:
        return tolerance.compute_decision_classes(system)
    if len(system.decisions) > 1 or system.decisions[0].preference == "none":
        raise InputError("rules under dominance need a single decision column, with an order")
    return np.unique(dominance.compute_ranks(system.decisions[0]), return_inverse=True)[1]


def _check_input(system: System, is_ordered: bool, settings: ModelSettings) -> None:
    check_counts(**settings._asdict())
    for name in ("max_rules", "max_size", "min_support"):
        if getattr(settings, name) == 0:
            raise InputError(f"`{name}` must be at least 1, not 0", value=0)
    for column in system.attributes:
        if has_mistyped_numbers(column):
            raise InputError(
                f"{column.location} has {format_list(column.non_numeric_texts)} among numbers; "
                "correct these cells, add them to `missing_marks`, or declare the column as text"
            )
        if is_ordered and column.preference != "none":
            # Raises for a column without an order.
            dominance.compute_ranks(column)


class RuleModel:
    """The constructor learns the rules. Other methods take the levels of new rows, an array per encoder."""

    def __init__(
        self, system: System, is_ordered: bool, settings: ModelSettings, execution: ExecutionContext
    ) -> None:
        _check_input(system, is_ordered, settings)
        labels = compute_labels(system, is_ordered)
        self.is_ordered = is_ordered
        # For each label: its first row in `system`, and its fraction of the rows.
        self.representatives = find_representatives(labels)
        self._priors = np.bincount(labels) / len(labels)
        self.encoders = [LevelEncoder(column) for column in system.attributes]
        levels = [
            encoder.encode_codes(column.codes)
            for encoder, column in zip(self.encoders, system.attributes, strict=True)
        ]
        # A target is a label and a direction: 1 for "at least", -1 for "at most", and 0 for equality.
        all_labels = np.arange(len(self._priors))
        self._target_labels = np.concatenate([all_labels[1:], all_labels[:-1]]) if is_ordered else all_labels
        self._directions = (
            np.repeat([1, -1], len(all_labels) - 1) if is_ordered else np.zeros_like(all_labels)
        )
        differences = np.sign(all_labels - self._target_labels[:, None])
        # (target_count, label_count)
        self._allows_label = (differences == 0) | (differences == self._directions[:, None])
        multiplicities = self._sample_rules(levels, labels, settings, execution)
        self._ranges, self._rules = _encode_rules([*multiplicities])
        counts = np.zeros((len(self._rules), 2), np.intp)
        for rows, masks in self._iterate_masks(levels, len(labels), execution):
            targets = bits.from_flags(self._allows_label[:, labels[rows]])
            all_rows = np.ones(rows.stop - rows.start, np.bool_)
            counts += induction.count_matches(masks, self._rules, targets, all_rows)[:, 0]
        target_priors = (self._allows_label @ self._priors)[self._rules[:, kernels.TARGET]]
        weights = induction.compute_weights(counts, target_priors)
        weights *= np.fromiter(multiplicities.values(), np.intp)
        order = np.argsort(-weights * counts[:, 0], kind="stable")[: np.count_nonzero(weights)]
        self._rules, self._weights = self._rules[order], weights[order]
        self.rules = self._decode_rules(system, labels, counts[order])

    def _sample_rules(
        self, levels: list[Levels], labels: Indices, settings: ModelSettings, execution: ExecutionContext
    ) -> Counter[RuleKey]:
        """The target and conditions of each distinct rule, with the number of times that it was sampled."""
        rng = np.random.default_rng(settings.seed)
        multiplicities = Counter[RuleKey]()
        default_count = min(max(len(labels), _MIN_DEFAULT_RULE_COUNT), _MAX_DEFAULT_RULE_COUNT)
        rule_count = settings.max_rules or default_count
        directions = np.unique(self._directions).tolist() if len(self._priors) > 1 else []
        for index, direction in enumerate(directions):
            if not (ranges := induction.list_ranges(self.encoders, direction)):
                continue
            rows = induction.sample_rows(
                labels, min(_MAX_SAMPLE_ROW_COUNT, _MAX_MASK_BITS // len(ranges)), rng
            )
            targets = np.flatnonzero(self._directions == direction)
            sampler = induction.RuleSampler(
                build_masks(levels, ranges, rows),
                ranges,
                self._allows_label[targets][:, labels[rows]],
                rng,
                settings.min_support or induction.choose_min_support(len(rows)),
                min(settings.max_size or induction.DEFAULT_MAX_SIZE, len(ranges)),
            )
            rule_quota = (rule_count + index) // len(directions)
            budget = induction.Budget(rule_quota, _STEPS_PER_RULE * max(rule_quota, _MIN_DEFAULT_RULE_COUNT))
            for rules, _ in sampler.iterate_rounds(np.arange(len(levels)), 1, budget, execution):
                for target, length, *conditions in rules.tolist():
                    merged = _merge_ranges([ranges[condition] for condition in conditions[:length]])
                    multiplicities[int(targets[target]), merged] += 1
        return multiplicities

    def _decode_rules(self, system: System, labels: Indices, counts: Indices) -> WeightedRules:
        conditions = [
            self.encoders[attribute].build_condition(low, high, self.is_ordered)
            for attribute, low, high in self._ranges
        ]
        conclusions = [
            build_conclusions(system, labels, (label,), direction)
            for label, direction in zip(self._target_labels.tolist(), self._directions.tolist(), strict=True)
        ]
        return WeightedRules(
            WeightedRule(
                tuple(conditions[index] for index in indices[:length]),
                conclusions[target],
                support,
                matching,
                weight / induction.WEIGHT_UNIT,
            )
            for (target, length, *indices), (support, matching), weight in zip(
                self._rules.tolist(), counts.tolist(), self._weights.tolist(), strict=True
            )
        )

    def _iterate_masks(
        self, levels: Sequence[Levels], row_count: int, execution: ExecutionContext
    ) -> Iterator[tuple[slice, Bits]]:
        entries_per_row = 1 + len(self._ranges) // 8 + 8 * len(self._directions)
        chunk_size = min(_MAX_CHUNK_ROW_COUNT, 1 + _ENTRIES_PER_CHUNK // entries_per_row)
        for start in range(0, row_count, chunk_size):
            execution.check("matching rules")
            rows = slice(start, min(start + chunk_size, row_count))
            yield rows, build_masks(levels, self._ranges, rows)

    def count_votes(self, levels: Sequence[Levels], row_count: int, execution: ExecutionContext) -> Votes:
        probabilities = np.empty((row_count, len(self._priors)))
        labels, is_matched = np.empty(row_count, np.intp), np.empty(row_count, np.bool_)
        for rows, masks in self._iterate_masks(levels, row_count, execution):
            all_rows = np.ones(rows.stop - rows.start, np.bool_)
            votes = induction.count_votes(masks, self._rules, self._weights, len(self._directions), all_rows)
            is_matched[rows] = votes.any(axis=0)
            combine_votes = self._combine_ordered_votes if self.is_ordered else self._combine_votes
            labels[rows], probabilities[rows] = combine_votes(votes)
        return Votes(labels, probabilities, is_matched)

    def _combine_votes(self, votes: Indices) -> tuple[Indices, NDArray[np.float64]]:
        # The priors are less than one unit of weight, so they only decide ties and unmatched rows.
        totals = votes.T + self._priors
        return totals.argmax(axis=1), totals / totals.sum(axis=1, keepdims=True)

    def _combine_ordered_votes(self, votes: Indices) -> tuple[Indices, NDArray[np.float64]]:
        """The median label. Each vote fraction, and so each sorted one, is monotone in the row's values."""
        at_least, at_most = np.split(votes.T, 2, axis=1)
        totals, priors = at_least + at_most, 1 - np.cumsum(self._priors)[:-1]
        fractions = np.sort(np.where(totals > 0, at_least / totals.clip(1), priors), axis=1)
        return (fractions > 0.5).sum(axis=1), np.diff(fractions, axis=1, prepend=0, append=1)[:, ::-1]

    def _iterate_matches(
        self, levels: Sequence[Levels], row_count: int, execution: ExecutionContext
    ) -> Iterator[tuple[slice, Bits]]:
        """Chunks of rows, with the rows that each rule matches."""
        is_used = induction.flag_conditions(self._rules)
        for rows, masks in self._iterate_masks(levels, row_count, execution):
            conditions = self._rules[:, kernels.FIRST_CONDITION :]
            matches = np.full((len(self._rules), bits.count_words(rows.stop - rows.start)), ~np.uint64(0))
            for column, flags in zip(conditions.T, is_used.T, strict=True):
                matches[flags] &= masks[column[flags]]
            yield rows, matches

    def find_main_rules(self, levels: Sequence[Levels], votes: Votes, execution: ExecutionContext) -> Indices:
        """For each row, the index in `rules` of the first rule of its explanation, or -1."""
        main_rules = np.full(len(votes.labels), -1, np.intp)
        for rows, matches in self._iterate_matches(levels, len(votes.labels), execution):
            predicted_rows = bits.from_flags(self._target_labels[:, None] == votes.labels[rows])
            matches &= predicted_rows[self._rules[:, kernels.TARGET]]
            matches[1:] &= ~np.bitwise_or.accumulate(matches[:-1])
            starts, offsets = bits.to_sparse(matches)
            main_rules[rows.start + offsets] = np.repeat(np.arange(len(matches)), np.diff(starts))
        return main_rules

    def explain_rows(
        self, levels: Sequence[Levels], votes: Votes, classes: Sequence[Any], execution: ExecutionContext
    ) -> Explanations:
        """`classes` has the prediction to report for each label."""
        explanations, targets = [], self._rules[:, kernels.TARGET]
        for rows, matches in self._iterate_matches(levels, len(votes.labels), execution):
            for offset, label in enumerate(votes.labels[rows].tolist()):
                indices = np.flatnonzero(matches[:, offset // 64] & np.uint64(1 << offset % 64))
                supporting = indices[self._target_labels[targets[indices]] == label]
                opposing = indices[~self._allows_label[targets[indices], label]]
                probability = float(votes.probabilities[rows.start + offset, label])
                rules = (
                    tuple(map(self.rules.__getitem__, group.tolist())) for group in (supporting, opposing)
                )
                explanations.append(Explanation(classes[label], probability, len(indices) > 0, *rules))
        return Explanations(explanations)


def _encode_rules(rules: Sequence[RuleKey]) -> tuple[list[LevelRange], Indices]:
    """The distinct conditions, and the rules in the format of `kernels`."""
    ranges = sorted({entry for _, conditions in rules for entry in conditions})
    index_by_range = {entry: index for index, entry in enumerate(ranges)}
    max_length = max((len(conditions) for _, conditions in rules), default=0)
    encoded = np.zeros((len(rules), kernels.FIRST_CONDITION + max_length), np.intp)
    for row, (target, conditions) in zip(encoded, rules, strict=True):
        entries = [target, len(conditions), *map(index_by_range.__getitem__, conditions)]
        row[: len(entries)] = entries
    return ranges, encoded


def _merge_ranges(ranges: list[LevelRange]) -> tuple[LevelRange, ...]:
    """The intersection of the ranges of each attribute, in the order of the attributes."""
    merged: dict[int, LevelRange] = {}
    for entry in sorted(ranges):
        earlier = merged.get(entry.attribute)
        merged[entry.attribute] = entry._replace(high=min(entry.high, earlier.high)) if earlier else entry
    return tuple(merged.values())
