"""What both estimators share: converting scikit-learn's inputs to a table."""

import warnings
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.data import limits
from satred.data.io.frames import read_frame
from satred.data.io.raw_table import RawColumn
from satred.data.io.roles import build_table
from satred.data.options import check_choice, parse_read_options
from satred.data.table import Column, Table
from satred.formatting.messages import format_list
from satred.prediction.columns import has_mistyped_numbers, is_identifier, mask_columns
from satred.runtime.extras import import_extra

base, validation, _multiclass, _selection = (
    import_extra(f"sklearn.{name}", "sklearn")
    for name in ("base", "utils.validation", "utils.multiclass", "feature_selection")
)
sparse = import_extra("scipy.sparse", "sklearn")
_READ_PARAMETERS = ("missing", "missing_marks", "order", "prefer_lower", "nominal")
# A sparse matrix with more cells is restricted to _SPARSE_COLUMN_COUNT columns.
_MAX_SPARSE_CELL_COUNT = 20_000_000
_SPARSE_COLUMN_COUNT = 1000


def _encode_target(name: str, labels: NDArray[Any], original_target: Any) -> Column:
    """Every distinct label is a class, even a missing marker. Text is ordered only if its dtype is."""
    classes, first_rows, codes = np.unique(labels, return_index=True, return_inverse=True)
    ranks = np.arange(len(classes))
    is_ordered = not isinstance(classes[0], str)
    # `labels` has lost the categorical dtype of `original_target`.
    if nw.dependencies.is_into_series(original_target) or hasattr(original_target, "categories"):
        (raw_column,) = read_frame(np.empty((len(labels), 0)), original_target).columns
        if isinstance(raw_column, RawColumn) and raw_column.domain is not None and raw_column.ordered:
            texts = raw_column.decode_texts()
            is_ordered = True
            ranks = np.array([raw_column.domain.index(texts[code]) for code in raw_column.codes[first_rows]])
    order = np.argsort(ranks)
    ranked_codes = np.argsort(order).astype(np.int32)[codes]
    if classes.dtype.kind in "iuf" and (order == np.arange(len(order))).all():
        return Column(name, ranked_codes, tuple(classes.tolist()), "ordinal")
    return Column(name, ranked_codes, tuple(map(str, classes[order])), "ordinal" if is_ordered else "nominal")


def _filter_sparse_columns(matrix: Any, labels: NDArray[Any], retained_names: Collection[str]) -> Indices:
    """The columns whose non-zero pattern depends most on `labels`, by the chi-squared statistic."""
    scores = np.nan_to_num(_selection.chi2((matrix != 0).astype(np.float32), labels)[0])
    is_retained = np.array([f"x{index}" in retained_names for index in range(len(scores))])
    is_retained[np.argsort(-scores, kind="stable")[:_SPARSE_COLUMN_COUNT]] = True
    return np.flatnonzero(is_retained)


class TableEstimator(base.BaseEstimator):  # type: ignore[misc, name-defined]
    """Subclasses have `identifiers`, `missing_marks`, `order`, `prefer_lower` and `nominal`."""

    def _validate_features(self, X: Any, y: Any = "no_validation", *, reset: bool = True) -> Any:
        # A data frame is not converted, since an array would lose the per-column dtypes.
        options: dict[str, Any] = {"dtype": None, "ensure_all_finite": False, "accept_sparse": "csc"}
        if nw.dependencies.is_into_dataframe(X):
            options = {"skip_check_array": True}
        elif isinstance(X, list):
            X = np.array(X, object)
        return validation.validate_data(self, X, y, reset=reset, **options)

    def _read_table(
        self, X: Any, y: Any, *, needs_target: bool, retained_names: Collection[str] | None
    ) -> tuple[Table, Any]:
        """The table, with any target last, and the validated `y`. Sets `_feature_indices`.

        Unless `retained_names` is None, other columns of a large sparse matrix may be left out.
        """
        original_target = y
        parameters = {name: getattr(self, name, None) for name in _READ_PARAMETERS}
        options = parse_read_options(parameters | {"no_id": True, "no_decision": not needs_target})
        if needs_target:
            X, y = self._validate_features(X, y)
            y = validation.column_or_1d(y, warn=True)
            # `validate_data` checks neither argument if `X` is a data frame.
            validation.check_array(y, ensure_2d=False, dtype=None, input_name="y")
            _multiclass.check_classification_targets(y)
        else:
            X = self._validate_features(X)
            y = None
        # For each attribute of the table, the index of its feature.
        self._feature_indices = np.arange(self.n_features_in_)
        if sparse.issparse(X):
            if retained_names is not None and X.shape[0] * X.shape[1] > _MAX_SPARSE_CELL_COUNT:
                named = {*retained_names, *options.order, *options.prefer_lower, *options.nominal}
                self._feature_indices = _filter_sparse_columns(X, y, named)
            limits.check_shape(X.shape[0], len(self._feature_indices), "the sparse matrix")
            X = X[:, self._feature_indices].toarray()
        raw_table = read_frame(X, y)
        if y is not None:
            target_name = raw_table.columns[-1].name
            series_name = getattr(original_target, "name", None)
            used_names = getattr(self, "feature_names_in_", [f"x{index}" for index in self._feature_indices])
            is_valid_name = isinstance(series_name, str) and series_name not in ("", *used_names)
            # A named series keeps its name, for the conclusions of rules.
            if is_valid_name and target_name not in options.order:
                target_name = str(series_name)
            raw_table.columns[-1] = _encode_target(target_name, y, original_target)
            raw_table.decision = (target_name,)
        if not hasattr(self, "feature_names_in_"):
            for position, index in enumerate(self._feature_indices):
                raw_table.columns[position] = replace(raw_table.columns[position], name=f"x{index}")
        table = build_table(raw_table, options)
        columns = (
            replace(column, non_numeric_texts=())
            if column.non_numeric_texts and not has_mistyped_numbers(column)
            else column
            for column in table.columns
        )
        return replace(table, columns=tuple(columns)), y

    def _mask_identifiers(self, table: Table, retained_names: Collection[str] = ()) -> Table:
        """Make each identifier constant, so that nothing uses it while parameters may still name it."""
        check_choice("`identifiers`", self.identifiers, ("drop", "keep"))
        class_count = len(table.columns[-1].values) if table.decision else 1
        self.identifiers_ = tuple(
            column.name
            for column in table.columns[: len(self._feature_indices)]
            if self.identifiers == "drop"
            and column.name not in retained_names
            and is_identifier(column, class_count)
        )
        if self.identifiers_:
            message = f"not used, as they look like row identifiers: {format_list(self.identifiers_)}"
            warnings.warn(f'{message}; identifiers="keep" allows them', UserWarning, 3)
        return replace(table, columns=mask_columns(table.columns, self.identifiers_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags
