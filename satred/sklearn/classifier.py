"""Voting by sampled minimal rules, as a scikit-learn classifier."""

from collections.abc import Iterator
from typing import Any, Self

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from satred.criteria.criterion import Criterion
from satred.criteria.registry import get_criterion
from satred.prediction.levels import Levels
from satred.prediction.model import ModelSettings, RuleModel, Votes, is_ordered_criterion
from satred.prediction.new_rows import CellReader
from satred.prediction.results import Explanations
from satred.runtime.execution import ExecutionContext
from satred.sklearn.base import TableEstimator, base, sparse, validation


class RuleClassifier(base.ClassifierMixin, TableEstimator):  # type: ignore[misc]
    """Classifies by a weighted vote of minimal if-then rules, sampled from the training rows.

    Features may be numbers, text or missing. With a dominance `criterion`, such as "dominance-lower",
    "at least" and "at most" rules vote together, and predictions are monotone. `max_rules` bounds the
    number of rules, `max_size` their conditions, and `min_support` their rows from below. The other
    parameters are those of `ReductSelector`.

    After `fit`, `rules_` has the rules, the most influential first. See docs/prediction.md.
    """

    def __init__(
        self,
        criterion: str | Criterion | None = None,
        *,
        max_rules: int | None = None,
        max_size: int | None = None,
        min_support: int | None = None,
        identifiers: str = "drop",
        missing_marks: Any = None,
        order: Any = None,
        prefer_lower: Any = None,
        nominal: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.criterion = criterion
        self.max_rules = max_rules
        self.max_size = max_size
        self.min_support = min_support
        self.identifiers = identifiers
        self.missing_marks = missing_marks
        self.order = order
        self.prefer_lower = prefer_lower
        self.nominal = nominal
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        is_ordered = self.criterion is not None and is_ordered_criterion(get_criterion(self.criterion))
        table, y = self._read_table(X, y, needs_target=True, retained_names=())
        system = self._mask_identifiers(table).build_system(needs_decision=True)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = validation.check_random_state(seed).randint(2**31 - 1)
        settings = ModelSettings(self.max_rules, self.max_size, self.min_support, seed)
        self._model = RuleModel(system, is_ordered, settings, ExecutionContext())
        self._reader = CellReader.for_arrays(table.options)
        # The prediction for each of the model's labels. Their order can differ from that of `classes_`.
        self._predictions = y[system.rows[self._model.representatives]]
        self.classes_ = np.unique(y)
        self.rules_ = self._model.rules
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the most weight or, under dominance, the median class."""
        votes = self._count_votes(X)[1]
        return np.take(self._predictions, votes.labels)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each class's fraction of the weight. An unmatched row gets the training rows' distribution."""
        votes = self._count_votes(X)[1]
        probabilities = np.zeros((len(votes.labels), len(self.classes_)))
        probabilities[:, np.searchsorted(self.classes_, self._predictions)] = votes.probabilities
        return probabilities

    def flag_unmatched(self, X: Any) -> NDArray[np.bool_]:
        """For each row, whether it matches no rule, and so gets the default class."""
        return ~self._count_votes(X)[1].is_matched

    def explain(self, X: Any) -> Explanations:
        """For each row, its prediction with the matching rules for and against it."""
        levels, votes = self._count_votes(X)
        return self._model.explain_rows(levels, votes, self._predictions.tolist(), ExecutionContext())

    def _count_votes(self, X: Any) -> tuple[list[Levels], Votes]:
        validation.check_is_fitted(self)
        X = self._validate_features(X, reset=False)
        columns = zip(self._model.encoders, self._iterate_columns(X), strict=True)
        levels = [self._reader.encode_cells(encoder, cells) for encoder, cells in columns]
        return levels, self._model.count_votes(levels, len(levels[0]), ExecutionContext())

    def _iterate_columns(self, X: Any) -> Iterator[Any]:
        """An array or a Narwhals series for each attribute of the model."""
        if nw.dependencies.is_into_dataframe(X):
            columns = [*nw.from_native(X, eager_only=True).iter_columns()]
            yield from (columns[index] for index in self._feature_indices)
        elif sparse.issparse(X):
            yield from (X[:, [index]].toarray().ravel() for index in self._feature_indices)
        else:
            yield from (X[:, index] for index in self._feature_indices)
