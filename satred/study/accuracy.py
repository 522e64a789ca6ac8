"""Stratified folds and classifier accuracy. Feature scaling uses only the training rows of each fold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.criteria.tolerance import compute_decision_classes
from satred.data.table import MISSING, Column, System, Table
from satred.errors import InputError
from satred.prediction.induction import assign_folds
from satred.runtime.extras import import_extra
from satred.study.datasets import Dataset
from satred.study.records import Record

CLASSIFIERS = ("knn", "tree", "svm")
_NEIGHBOUR_COUNT = 5
# A feature matrix with more cells stays sparse.
_MAX_DENSE_CELLS = 1 << 25


class Fold(NamedTuple):
    # From 1.
    number: int
    # The training rows only, from which the attributes are selected.
    training_dataset: Dataset
    # All the rows that have a decision. `labels` and `test_mask` have an entry for each.
    system: System
    labels: Indices
    test_mask: NDArray[np.bool_]


def build_labelled_system(dataset: Dataset, fold_count: int) -> System:
    """Raise InputError unless `dataset` has a decision and at least `fold_count` rows."""
    table = dataset.source
    if not isinstance(table, Table) or not (table.decision or dataset.decision):
        raise InputError(f"{dataset.name}: accuracy needs a table with a decision; name one with `decision`")
    if "object" in dataset.constraints:
        raise InputError("`accuracy` cannot be combined with `object`, since one fold lacks that row")
    system = table.build_system(needs_decision=True)
    if system.object_count < fold_count:
        raise InputError(
            f"{dataset.name}: {system.object_count} rows are too few for {fold_count} folds",
            parameter="folds",
            value=fold_count,
        )
    return system


def iterate_folds(dataset: Dataset, fold_count: int) -> Iterator[Fold]:
    system = build_labelled_system(dataset, fold_count)
    labels = compute_decision_classes(system)
    fold_indices = assign_folds(labels, fold_count, seed=0)
    for fold_index in range(fold_count):
        training_mask = fold_indices != fold_index
        table = system.select_objects(training_mask).build_table()
        training_dataset = replace(dataset, name=f"{dataset.name}, fold {fold_index + 1}", source=table)
        yield Fold(fold_index + 1, training_dataset, system, labels, ~training_mask)


def import_classifiers() -> Record:
    """Initialize a worker, so that importing scikit-learn does not count towards a step's time limit."""
    for classifier in CLASSIFIERS:
        _create_model(classifier, 1)
    return {}


def compute_accuracy(
    columns: Sequence[Column], labels: Indices, test_mask: NDArray[np.bool_], classifier: str
) -> Record:
    """Return the fraction of the test rows that `classifier` labels correctly from `columns`."""
    training_rows, test_rows = np.flatnonzero(~test_mask), np.flatnonzero(test_mask)
    if not columns or len(np.unique(labels[training_rows])) == 1:
        predictions = np.bincount(labels[training_rows]).argmax()
    else:
        sparse = import_extra("scipy.sparse", "study")
        blocks = [sparse.csr_matrix(_encode_column(column, training_rows)) for column in columns]
        features = sparse.hstack(blocks, format="csr")
        if features.shape[0] * features.shape[1] <= _MAX_DENSE_CELLS:
            features = features.toarray()
        model = _create_model(classifier, len(training_rows))
        predictions = model.fit(features[training_rows], labels[training_rows]).predict(features[test_rows])
    return {"accuracy": float(np.mean(predictions == labels[test_rows]))}


def _create_model(classifier: str, training_row_count: int) -> Any:
    if classifier == "knn":
        neighbour_count = min(_NEIGHBOUR_COUNT, training_row_count)
        return import_extra("sklearn.neighbors", "study").KNeighborsClassifier(neighbour_count)
    if classifier == "tree":
        return import_extra("sklearn.tree", "study").DecisionTreeClassifier(random_state=0)
    return import_extra("sklearn.svm", "study").SVC()


def _encode_column(column: Column, training_rows: Indices) -> Any:
    if column.is_scale or (column.kind == "interval" and column.has_order and not column.is_nominal):
        return _scale_ordered_column(column, training_rows)
    return _encode_one_hot(column)


def _scale_ordered_column(column: Column, training_rows: Indices) -> Any:
    """Scale the training range to 0..1, and impute missing cells with the training median."""
    domain = (
        np.array(column.values, np.float64) if column.kind == "numeric" else np.arange(len(column.values))
    )
    # MISSING is -1, so it indexes the appended NaN.
    values = np.append(domain, np.nan)[column.codes]
    training_values = values[training_rows][np.isfinite(values[training_rows])]
    if not len(training_values):
        return np.zeros((len(values), 1))
    minimum = training_values.min()
    maximum = training_values.max()
    values = np.nan_to_num(values, nan=np.median(training_values), posinf=maximum, neginf=minimum)
    return ((values - minimum) / (maximum - minimum or 1))[:, None]


def _encode_one_hot(column: Column) -> Any:
    """Return a sparse matrix with a column per value or, for set-valued cells, per element."""
    label_sets = [
        value if isinstance(value, frozenset) else [str(code)] for code, value in enumerate(column.values)
    ]
    binarizer = import_extra("sklearn.preprocessing", "study").MultiLabelBinarizer(sparse_output=True)
    # No element is the empty string, so that label encodes a missing cell.
    encoded_domain = binarizer.fit_transform([*label_sets, [""]]).astype(np.float64)
    return encoded_domain[np.where(column.codes == MISSING, len(label_sets), column.codes)]
