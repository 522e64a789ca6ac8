"""The baselines. None depends on satred's estimators, so each result is cached by its fold and arguments."""

import resource
import subprocess
import tempfile
from collections.abc import Callable, MutableMapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.accuracy.folds import Fold

MODELS: dict[str, Callable[[], Any]] = {
    "tree": lambda: DecisionTreeClassifier(random_state=0),
    "forest": lambda: RandomForestClassifier(random_state=0),
    "logistic": lambda: LogisticRegression(tol=1e-3),
    "neighbours": lambda: KNeighborsClassifier(algorithm="brute"),
}
# A selection's accuracy is the mean over these models.
SELECTION_MODELS = ("tree", "logistic", "neighbours")


def score_model(fold: Fold, model: str, columns: tuple[int, ...]) -> float:
    training_labels, test_labels = fold.labels[fold.train], fold.labels[fold.test]
    if not columns:
        return float(np.mean(test_labels == np.bincount(training_labels).argmax()))
    matrix, _ = fold.encode_columns(columns)
    predictions = MODELS[model]().fit(matrix[fold.train], training_labels).predict(matrix[fold.test])
    return float(np.mean(predictions == test_labels))


def rank_by_mutual_information(fold: Fold) -> list[int]:
    is_discrete = np.array([dtype.kind != "f" for dtype in fold.features.dtypes])
    columns = [
        pd.factorize(fold.features.iloc[:, index])[0] if flag else fold.encode_columns([index])[0][:, 0]
        for index, flag in enumerate(is_discrete)
    ]
    matrix, labels = np.column_stack(columns)[fold.train], fold.labels[fold.train]
    scores = mutual_info_classif(matrix, labels, discrete_features=is_discrete, random_state=0)
    return list(np.argsort(-scores, kind="stable").tolist())


def rank_by_elimination(fold: Fold, model: str) -> list[int]:
    """Recursive elimination of a tenth of the columns at a time. One-hot features count for their column."""
    remaining, eliminated = np.arange(fold.features.shape[1]), list[int]()
    while len(remaining) > 1:
        matrix, owners = fold.encode_columns(remaining)
        fitted = MODELS[model]().fit(matrix[fold.train], fold.labels[fold.train])
        weights = fitted.feature_importances_ if model == "tree" else (fitted.coef_**2).sum(axis=0)
        order, step = np.argsort(np.bincount(owners, weights), kind="stable"), max(1, len(remaining) // 10)
        eliminated += remaining[order[:step]].tolist()
        remaining = np.sort(remaining[order[step:]])
    return [*remaining.tolist(), *reversed(eliminated)]


def _write_arff(fold: Fold, rows: Any, path: Path) -> None:
    lines, cells = ["@relation fold"], {}
    for index, series in enumerate(
        [*(series for _, series in fold.features.items()), pd.Series(fold.labels)]
    ):
        if series.dtype == float:
            cells[index], declaration = series, "numeric"
        else:
            cells[index] = series.map(
                {value: f"v{code}" for code, value in enumerate(series.dropna().unique())}
            )
            declaration = "{" + ",".join(cells[index].dropna().unique()) + "}"
        lines.append(f"@attribute a{index} {declaration}")
    body = pd.DataFrame(cells).iloc[rows].to_csv(header=False, index=False, na_rep="?")
    path.write_text("\n".join([*lines, "@data", body]))


def score_rseslib(fold: Fold, program: str, timeout: int) -> float:
    """NaN if `program` exceeds `timeout` CPU seconds. It takes two ARFF files and prints a label per row."""
    with tempfile.TemporaryDirectory() as directory:
        paths = Path(directory, "train.arff"), Path(directory, "test.arff")
        _write_arff(fold, fold.train, paths[0])
        _write_arff(fold, fold.test, paths[1])
        process = subprocess.run(
            [program, *paths],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (timeout, timeout)),
        )
    if process.returncode < 0:
        return float("nan")
    process.check_returncode()
    expected = [f"v{code}" for code in pd.factorize(fold.labels)[0][fold.test]]
    return float(np.mean(np.array(process.stdout.split()) == expected))


def call_cached(
    cache: MutableMapping[str, Any], function: Callable[..., Any], fold: Fold, *arguments: Any
) -> Any:
    key = f"{fold.key}/{function.__name__}/{arguments}"
    if key not in cache:
        cache[key] = function(fold, *arguments)
    return cache[key]


def score_selection(cache: MutableMapping[str, Any], fold: Fold, columns: Any) -> float:
    sorted_columns = tuple(sorted(map(int, columns)))
    scores = [call_cached(cache, score_model, fold, model, sorted_columns) for model in SELECTION_MODELS]
    return float(np.mean(scores))
