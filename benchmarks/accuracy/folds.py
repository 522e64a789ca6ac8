"""The tables, their split into a tuning half and a reporting half, and their folds."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import RepeatedStratifiedKFold

import satred

# A file under --data, or the name of a table that scikit-learn bundles.
SOURCES = {
    "audiology": "tables/audiology.arff",
    "bank-churn": "ordered/bank-churn.csv",
    "breast-cancer": "breast_cancer",
    "credit-g": "tables/credit-g.arff",
    "dermatology": "tables/dermatology.arff",
    "heart-c": "tables/heart-c.arff",
    "hepatitis": "tables/hepatitis.arff",
    "ionosphere": "tables/ionosphere.arff",
    "iris": "iris",
    "kr-vs-kp": "tables/kr-vs-kp.arff",
    "letter": "tables/letter.arff",
    "nursery": "tables/nursery.arff",
    "primary-tumor": "tables/primary-tumor.arff",
    "promoters": "tables/promoters.arff",
    "qsar": "tables/qsar.arff",
    "soybean": "tables/soybean.arff",
    "tic-tac-toe": "tables/tic-tac-toe.arff",
    "vote": "tables/vote.arff",
    "wine": "wine",
    "zoo": "tables/zoo.arff",
}
# Alternate names in alphabetical order. Defaults may be chosen on the tuning half only.
HALVES = {"tuning": sorted(SOURCES)[::2], "reporting": sorted(SOURCES)[1::2]}
MAX_ROW_COUNT = 1000
FOLD_COUNT, REPEAT_COUNT = 5, 2
NOISE_COLUMN_COUNT = 20


@dataclass
class Fold:
    key: str
    index: int
    features: pd.DataFrame
    labels: Any
    train: Any
    test: Any

    @cached_property
    def _blocks(self) -> list[Any]:
        blocks = []
        for _, series in self.features.items():
            if series.dtype == float:
                filled = series.fillna(series.iloc[self.train].median()).fillna(0).to_numpy()
                training_values = filled[self.train]
                blocks.append(((filled - training_values.mean()) / (training_values.std() or 1))[:, None])
            else:
                codes = pd.factorize(series)[0]
                blocks.append(codes[:, None] == np.unique(codes[self.train]))
        return blocks

    def encode_columns(self, columns: Any) -> tuple[Any, Any]:
        """The matrix of `columns` for scikit-learn's models, and the position in `columns` of each feature.

        Numbers are imputed and standardized, and text is one-hot encoded, as learnt from the training rows.
        """
        blocks = [self._blocks[column] for column in columns]
        owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        return np.hstack(blocks, dtype=float), owners


def load_table(name: str, data_directory: Path) -> tuple[pd.DataFrame, Any]:
    source = SOURCES[name]
    if "/" in source:
        *attributes, decision = satred.read(data_directory / source).columns
        cells = {column.name: column.format_cells(missing=None) for column in attributes}
        numeric_names = [column.name for column in attributes if column.kind == "numeric"]
        features, labels = pd.DataFrame(cells).astype(dict.fromkeys(numeric_names, float)), decision.codes
    else:
        features, target = getattr(datasets, f"load_{source}")(return_X_y=True, as_frame=True)
        labels = target.to_numpy()
    rows = np.sort(np.random.default_rng(0).permutation(len(labels))[:MAX_ROW_COUNT])
    return features.iloc[rows].reset_index(drop=True), labels[rows]


def add_noise_columns(features: pd.DataFrame) -> pd.DataFrame:
    """Half of the new columns are Gaussian, and half are shuffled copies. All columns are then shuffled."""
    rng, noise = np.random.default_rng(0), {}
    for index in range(NOISE_COLUMN_COUNT // 2):
        noise[f"gaussian{index}"] = rng.normal(size=len(features)).round(3)
        original = features.iloc[rng.permutation(len(features)), rng.integers(features.shape[1])]
        noise[f"shuffled{index}"] = original.reset_index(drop=True)
    extended = features.join(pd.DataFrame(noise))
    return extended.iloc[:, rng.permutation(extended.shape[1])]


def iterate_folds(name: str, data_directory: Path, *, has_noise: bool) -> Iterator[Fold]:
    features, labels = load_table(name, data_directory)
    if has_noise:
        features = add_noise_columns(features)
    splitter = RepeatedStratifiedKFold(n_splits=FOLD_COUNT, n_repeats=REPEAT_COUNT, random_state=0)
    # Some classes have fewer rows than there are folds.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        splits = list(splitter.split(features, labels))
    for index, (train, test) in enumerate(splits):
        yield Fold(f"{name}/{has_noise}/{index}", index, features, labels, train, test)
