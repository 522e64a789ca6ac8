"""The results of prediction: rules, explanations and classified rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.data.table import System
from satred.formatting.display import MAX_DISPLAYED_ROWS, Displayable, Records
from satred.formatting.messages import format_count
from satred.reduction.results import Result
from satred.rules.conditions import RULE_COLUMNS, BaseRule

_DISPLAYED_RULE_COUNT = 3


@dataclass(frozen=True, repr=False)
class WeightedRule(BaseRule):
    """Its counts are those of the training rows. A missing cell satisfies only "is missing"."""

    weight: float


class Explanation(NamedTuple):
    """The rules that match one row, in the order of the model's rules."""

    prediction: Any
    probability: float
    # False if no rule matches, and the prediction is the default class.
    matched: bool
    # The rules that conclude `prediction` or have it as their bound, and those that contradict it.
    rules: tuple[WeightedRule, ...]
    opposing: tuple[WeightedRule, ...]

    def __repr__(self) -> str:
        votes = f"rules: {len(self.rules):,} for, {len(self.opposing):,} against"
        headline = f"{self.prediction} (probability {self.probability:.2f}; "
        headline += f"{votes})" if self.matched else "no rule matches)"
        return "\n  ".join([headline, *map(repr, self.rules[:_DISPLAYED_RULE_COUNT])])


class Prediction(NamedTuple):
    row: str
    # The decision as the training table spells it. Several decision columns are joined by commas.
    prediction: str
    probability: float
    # False if no rule matches, and the prediction is the default class.
    matched: bool
    # The main rule that concludes `prediction` or has it as its bound, if any.
    rule: WeightedRule | None


class RowPredictions(NamedTuple):
    """Arrays with an entry per row. `rule_indices` has -1 for no rule."""

    labels: Indices
    probabilities: NDArray[np.float64]
    is_matched: NDArray[np.bool_]
    rule_indices: Indices


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Result):
    """A `Prediction` for each row."""

    system: System
    # The model's rules or, after cross-validation, those of all folds.
    rules: tuple[WeightedRule, ...]
    # The fraction of correct predictions among the rows with a known decision; None if there is no such row.
    accuracy: float | None
    # None for new rows.
    folds: int | None
    _classes: list[str]
    _row_names: Sequence[str] | None
    _predictions: RowPredictions

    @property
    def unmatched(self) -> int:
        return int(np.count_nonzero(~self._predictions.is_matched))

    def __len__(self) -> int:
        return len(self._predictions.labels)

    def __iter__(self) -> Iterator[Prediction]:
        entries = zip(*(array.tolist() for array in self._predictions), strict=True)
        for index, (label, probability, is_matched, rule_index) in enumerate(entries):
            row = str(index + 1) if self._row_names is None else self._row_names[index]
            rule = self.rules[rule_index] if rule_index >= 0 else None
            yield Prediction(row, self._classes[label], probability, is_matched, rule)

    def __str__(self) -> str:
        method = (
            f"in {self.folds}-fold cross-validation"
            if self.folds
            else f"by {format_count(len(self.rules), 'rule')}"
        )
        summary = f"{format_count(len(self), 'row')} classified {method}, {self.unmatched:,} matching no rule"
        return summary if self.accuracy is None else f"accuracy {self.accuracy:.1%}: {summary}"

    def build_records(self) -> Records:
        return Records(Prediction._fields, ((*entry[:-1], entry.rule and repr(entry.rule)) for entry in self))


class WeightedRules(tuple[WeightedRule, ...], Displayable):
    def build_records(self) -> Records:
        return Records((*RULE_COLUMNS, "weight"), ((*rule.to_record(), rule.weight) for rule in self))

    def format_caption(self) -> str:
        return format_count(len(self), "weighted rule")

    def __repr__(self) -> str:
        lines = [*map(repr, self[:MAX_DISPLAYED_ROWS]), *(["..."] if self[MAX_DISPLAYED_ROWS:] else [])]
        return "\n".join([f"{self.format_caption()}:", *lines])


class Explanations(tuple[Explanation, ...], Displayable):
    def build_records(self) -> Records:
        rows = (
            (prediction, probability, matched, len(rules), len(opposing), repr(rules[0]) if rules else None)
            for prediction, probability, matched, rules, opposing in self
        )
        return Records(("prediction", "probability", "matched", "rules", "opposing", "main_rule"), rows)

    def format_caption(self) -> str:
        unmatched_count = sum(not explanation.matched for explanation in self)
        return f"{format_count(len(self), 'prediction')}, {unmatched_count:,} matching no rule"

    def __repr__(self) -> str:
        return f"<{self.format_caption()}>"
