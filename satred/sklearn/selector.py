"""A minimum-cost reduct as a scikit-learn feature selector."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.incidence import IncidenceLists
from satred.criteria.criterion import Criterion
from satred.criteria.parameters import PARAMETER_NAMES
from satred.criteria.registry import configure_criterion, get_criterion
from satred.data.options import check_choice, check_counts, parse_names
from satred.data.table import Table
from satred.errors import InputError, TimeLimitError
from satred.prediction.columns import mask_columns
from satred.prediction.ranking import Ranking, rank_attributes
from satred.reduction.cost_model import CostModel
from satred.reduction.reduction import Reduction, reduce
from satred.reduction.results import Minimum
from satred.runtime.execution import ExecutionContext
from satred.runtime.extras import import_extra
from satred.runtime.status import Status
from satred.sklearn.base import TableEstimator, validation

_selection, _exceptions = (
    import_extra(f"sklearn.{name}", "sklearn") for name in ("feature_selection", "exceptions")
)
_REDUCE_PARAMETERS = ("radius", "tolerate", "forbid", "engine", "jobs", *PARAMETER_NAMES)
_DEFAULT_CRITERION = "decision-relative"
_FREQUENCY_BINS, _BIN_COUNT = "frequency:5", 5
# The number of tied minima that are compared.
_MAX_TIE_COUNT = 200_000


class ReductSelector(_selection.SelectorMixin, TableEstimator):  # type: ignore[misc, name-defined]
    """Selects a reduct that has minimum size among the relevant features, or with `costs` minimum cost.

    `screen` says whether features are first tested for relevance on held-out rows, and `max_features`
    bounds their number. The other parameters are those of `satred.reduce`, `satred.read` and
    `Reduction.minimum`. Features are named by their columns, or x0, x1, ... in an array. The default
    criterion is "decision-relative". `bins="auto"` learns bins; None compares raw numbers. Bins affect only
    the selection: `transform` returns the original values. Row identifiers are not selected unless
    `identifiers="keep"`.

    After `fit`, `reduct_` names the features, `candidates_` those that they were selected from, `cost_` is
    their cost, `optimal_` says whether that is proved minimum, `cuts_` has the bins, `identifiers_` the
    excluded features, and `minimum_` is the full `Minimum`. See docs/prediction.md.
    """

    def __init__(
        self,
        criterion: str | Criterion | None = None,
        *,
        max_features: int | None = None,
        screen: bool | str = "auto",
        bins: Any = "auto",
        identifiers: str = "drop",
        radius: Any = None,
        tolerate: Any = None,
        delta: Any = None,
        metric: Any = None,
        t_norm: Any = None,
        normalize: Any = None,
        epsilon: Any = None,
        beta: Any = None,
        consistency_threshold: Any = None,
        costs: Any = None,
        require: Any = None,
        forbid: Any = None,
        missing: Any = "wildcard",
        missing_marks: Any = None,
        order: Any = None,
        prefer_lower: Any = None,
        nominal: Any = None,
        engine: str = "auto",
        time_limit: float | None = 60,
        jobs: int | None = 1,
    ) -> None:
        self.criterion = criterion
        self.max_features = max_features
        self.screen = screen
        self.bins = bins
        self.identifiers = identifiers
        self.radius = radius
        self.tolerate = tolerate
        self.delta = delta
        self.metric = metric
        self.t_norm = t_norm
        self.normalize = normalize
        self.epsilon = epsilon
        self.beta = beta
        self.consistency_threshold = consistency_threshold
        self.costs = costs
        self.require = require
        self.forbid = forbid
        self.missing = missing
        self.missing_marks = missing_marks
        self.order = order
        self.prefer_lower = prefer_lower
        self.nominal = nominal
        self.engine = engine
        self.time_limit = time_limit
        self.jobs = jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """At the time limit, warn, and select the best reduct so far or else every allowed feature."""
        required, forbidden = parse_names(self.require), parse_names(self.forbid)
        is_screened = self._resolve_screen()
        self._check_max_features(required)
        retained_names = (*required, *forbidden) if is_screened and self.costs is None else None
        table, _ = self._read_table(X, y, needs_target=self._needs_target, retained_names=retained_names)
        table = self._mask_identifiers(table, required)
        execution = ExecutionContext(self.time_limit)
        # This validates the parameters before any long computation.
        reduction = self._create_reduction(table, None, required)
        names, criterion = reduction.attributes, reduction.criterion_definition
        if self.max_features and not is_screened and criterion.parameters.settings:
            raise InputError(f"`max_features` needs `screen=True` under {criterion.label}")
        allowed = [name for name in names if name not in (*forbidden, *self.identifiers_)]
        ranking = None
        if is_screened or (self._has_auto_bins and self._needs_target):
            with suppress(TimeLimitError):
                ranking = _rank_features(table, allowed, execution)
        ranked = [allowed[index] for index in ranking.order] if ranking else allowed
        relevant = ranked[: ranking.relevant_count] if ranking else []
        significant = ranked[: ranking.significant_count] if ranking else []
        candidates = self._limit_features(required, relevant) if is_screened and ranking else allowed
        if is_screened:
            table = _restrict_table(table, names, candidates)
        if is_screened and not required and self._has_default_objective:
            # A feature can be redundant on the training rows, and yet be needed for new ones.
            required = tuple(significant[: self.max_features])
        reduction, minimum = self._find_minimum(table, required, significant, ranked, execution)
        is_finished = ranking is not None or not is_screened
        selected = candidates if minimum.reduct is None else minimum.reduct
        if self.max_features is not None and len(selected) > self.max_features:
            curve = reduction.coverage(
                budget=self.max_features, time_limit=execution.deadline.remaining_seconds
            )
            is_finished &= curve.complete
            best = curve.points[-1].attributes if curve.complete else selected
            candidates = self._limit_features(required, [name for name in ranked if name in best])
            table = _restrict_table(table, names, candidates)
            reduction, minimum = self._find_minimum(table, required, significant, ranked, execution)
            selected = candidates if minimum.reduct is None else minimum.reduct
        self.minimum_ = minimum
        self.cuts_ = reduction.cuts
        self.candidates_ = tuple(candidates)
        self.reduct_ = minimum.reduct
        self.cost_ = minimum.cost
        self.optimal_ = minimum.optimal and is_finished
        self.support_ = np.zeros(self.n_features_in_, np.bool_)
        self.support_[self._feature_indices] = np.isin(names, selected)
        if not (is_finished and minimum.complete):
            fallback = "; every allowed feature is kept" if minimum.reduct is None else ""
            limit = ", up to max_features" if fallback and self.max_features else ""
            message = f"stopped by the time limit: {minimum.summary}{fallback}{limit}"
            warnings.warn(message, _exceptions.ConvergenceWarning, 2)
        return self

    @property
    def _has_auto_bins(self) -> bool:
        """Whether the selector chooses the bins."""
        criterion = self._configure_criterion()
        if criterion.uses_distances or criterion.user_function or self.radius is not None:
            return False
        return isinstance(self.bins, str) and self.bins == "auto" and criterion.supports_discretization

    @property
    def _has_default_objective(self) -> bool:
        is_default_criterion = self._get_criterion() is get_criterion(_DEFAULT_CRITERION)
        return is_default_criterion and self.costs is None and self.tolerate is None

    def _resolve_screen(self) -> bool:
        check_choice("`screen`", self.screen, ("auto", True, False))  # type: ignore[arg-type]
        if self.screen == "auto":
            # A measure's threshold is relative to all features, so screening would change it.
            has_threshold = bool(self._configure_criterion().parameters.settings)
            return self._needs_target and self._has_auto_bins and self.costs is None and not has_threshold
        if self.screen and not self._needs_target:
            raise InputError("`screen=True` needs a criterion with a decision")
        return bool(self.screen)

    def _check_max_features(self, required: tuple[str, ...]) -> None:
        check_counts(max_features=self.max_features)
        if self.max_features is not None and self.max_features < (min_count := max(1, len(set(required)))):
            raise InputError(
                f"`max_features` must be at least {min_count}, as it is positive and includes `require`; "
                f"it is {self.max_features}",
                value=self.max_features,
            )

    def _limit_features(self, required: tuple[str, ...], ranked: list[str]) -> list[str]:
        return [*dict.fromkeys([*required, *ranked])][: self.max_features]

    def _create_reduction(self, table: Table, bins: Any, required: tuple[str, ...] = ()) -> Reduction:
        settings = {name: getattr(self, name) for name in _REDUCE_PARAMETERS}
        return reduce(table, self._get_criterion(), bins=bins, require=required, **settings)

    def _find_minimum(
        self,
        table: Table,
        required: tuple[str, ...],
        significant: list[str],
        ranked: list[str],
        execution: ExecutionContext,
    ) -> tuple[Reduction, Minimum]:
        for bins in self._list_bin_settings(table, significant):
            reduction = self._create_reduction(table, bins, required)
            time_limit = execution.deadline.remaining_seconds
            minimum = reduction.minimum(self.costs, all=True, limit=_MAX_TIE_COUNT, time_limit=time_limit)
            if minimum.reduct != ():
                break
        return reduction, _break_tie(reduction, minimum, self.costs, ranked)

    def _list_bin_settings(self, table: Table, significant: list[str]) -> list[Any]:
        """The values of `bins` to try in order, until one gives a non-empty reduct."""
        if not self._has_auto_bins:
            return [None if isinstance(self.bins, str) and self.bins == "auto" else self.bins]
        if not self._needs_target:
            return [_FREQUENCY_BINS]
        # Entropy tests one column at a time, so it would erase the columns that only interact.
        cuts: dict[str, Any] = {**self._create_reduction(table, "entropy").cuts}
        for column in table.columns:
            if column.name in cuts and (
                len(column.values) <= _BIN_COUNT or (column.name in significant and not cuts[column.name])
            ):
                cuts[column.name] = _FREQUENCY_BINS
        return [cuts, _FREQUENCY_BINS]

    def _configure_criterion(self) -> Criterion:
        return configure_criterion(
            self._get_criterion(), {name: getattr(self, name) for name in PARAMETER_NAMES}
        )

    def _get_criterion(self) -> Criterion:
        return get_criterion(_DEFAULT_CRITERION if self.criterion is None else self.criterion)

    @property
    def _needs_target(self) -> bool:
        try:
            return self._get_criterion().needs_decision
        except InputError:
            # The estimator tags must be readable for any parameters; `fit` reports an unknown criterion.
            return True

    def _get_support_mask(self) -> NDArray[np.bool_]:
        validation.check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._needs_target
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _rank_features(table: Table, names: list[str], execution: ExecutionContext) -> Ranking:
    system = table.build_system(needs_decision=True)
    column_by_name = dict(zip(system.names, system.attributes, strict=True))
    labels = system.decisions[0].codes.astype(np.intp)
    return rank_attributes([column_by_name[name] for name in names], labels, execution)


def _restrict_table(table: Table, names: tuple[str, ...], candidates: list[str]) -> Table:
    return replace(table, columns=mask_columns(table.columns, set(names).difference(candidates)))


def _break_tie(reduction: Reduction, minimum: Minimum, costs: object, ranked: list[str]) -> Minimum:
    """Retain the reduct with the least sum of positions in `ranked`, and then the earliest positions."""
    if not minimum.batches:
        return minimum
    ties = np.concatenate(minimum.batches)
    position_by_name = {name: index for index, name in enumerate(ranked)}
    positions = np.array([position_by_name.get(name, len(ranked)) for name in minimum.attributes], np.intp)
    tie_lists = IncidenceLists.from_matrix(ties, len(positions))
    sums = tie_lists.sum_rows(positions)
    best_indices = np.flatnonzero(sums == sums.min()).tolist()
    index = min(best_indices, key=lambda tie: sorted(positions[tie_lists.get_row(tie)].tolist()))
    (subset,) = bits.to_subsets(ties[[index]])
    names = reduction.decode_subset(subset)
    return replace(
        minimum,
        status=Status.COMPLETE if minimum.status is Status.TRUNCATED else minimum.status,
        batches=(ties[[index]],),
        groups=CostModel(costs, minimum.attributes).list_charged_groups(subset),
        unseparated=None if minimum.unseparated is None else reduction.unseparated(names),
    )
