"""Cross-validate the default estimators and the baselines, and print their accuracies in percent."""

import argparse
import math
import os
import shelve
import warnings
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd
from tabulate import tabulate

from benchmarks.accuracy import baselines
from benchmarks.accuracy.baselines import call_cached, score_selection
from benchmarks.accuracy.folds import FOLD_COUNT, HALVES, REPEAT_COUNT, Fold, iterate_folds
from satred.sklearn import ReductSelector, RuleClassifier

type Cache = MutableMapping[str, Any]
type Scores = dict[str, float]

_SIZE = "features"
_PAIRED = "satred, same folds"


def score_selectors(folds: list[Fold], cache: Cache, options: argparse.Namespace) -> Iterator[Scores]:
    for fold in folds:
        selector = ReductSelector().fit(fold.features.iloc[fold.train], fold.labels[fold.train])
        columns = selector.get_support(indices=True)
        rankings = {
            "mutual information": call_cached(cache, baselines.rank_by_mutual_information, fold),
            "RFE, tree": call_cached(cache, baselines.rank_by_elimination, fold, "tree"),
            "RFE, logistic": call_cached(cache, baselines.rank_by_elimination, fold, "logistic"),
        }
        yield {
            _SIZE: len(columns),
            "satred": 100 * score_selection(cache, fold, columns),
            **{
                name: 100 * score_selection(cache, fold, order[: len(columns)])
                for name, order in rankings.items()
            },
            "all features": 100 * score_selection(cache, fold, range(fold.features.shape[1])),
        }


def score_classifiers(folds: list[Fold], cache: Cache, options: argparse.Namespace) -> Iterator[Scores]:
    """Rseslib runs on the first repetition only, and on no further fold of a table after a timeout."""
    runs_rseslib = options.rseslib is not None
    for fold in folds:
        classifier = RuleClassifier().fit(fold.features.iloc[fold.train], fold.labels[fold.train])
        accuracy = 100 * classifier.score(fold.features.iloc[fold.test], fold.labels[fold.test])
        columns, scores = tuple(range(fold.features.shape[1])), {"satred": accuracy}
        for model in ("tree", "forest"):
            scores[model] = 100 * call_cached(cache, baselines.score_model, fold, model, columns)
        if runs_rseslib and fold.index < FOLD_COUNT:
            peer_accuracy = call_cached(
                cache, baselines.score_rseslib, fold, options.rseslib, options.timeout
            )
            if runs_rseslib := not math.isnan(peer_accuracy):
                scores |= {"Rseslib": 100 * peer_accuracy, _PAIRED: accuracy}
        yield scores


TASKS: dict[str, Callable[[list[Fold], Cache, argparse.Namespace], Iterator[Scores]]] = {
    "selector": score_selectors,
    "classifier": score_classifiers,
}


def build_report(task: str, cache: Cache, options: argparse.Namespace) -> pd.DataFrame:
    """A row for each table with and without noise, then their means."""
    variants = []
    for has_noise in (False, True):
        rows = {}
        for name in HALVES[options.half]:
            folds = list(iterate_folds(name, options.data, has_noise=has_noise))[
                : FOLD_COUNT * options.repeats
            ]
            rows[f"{name} + noise" if has_noise else name] = pd.DataFrame(
                TASKS[task](folds, cache, options)
            ).mean()
        variants.append(pd.DataFrame([*rows.values()], [*rows]))
    report = pd.concat(variants)
    means = {
        "mean without noise": variants[0].mean(),
        "mean with noise": variants[1].mean(),
        "mean": report.mean(),
    }
    return pd.concat([report, pd.DataFrame([*means.values()], [*means])])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("half", choices=HALVES, help="choose defaults on the tuning half only")
    parser.add_argument("--only", choices=TASKS, help="only this estimator")
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("SATRED_DATA"), help="the public data sets"
    )
    parser.add_argument("--repeats", type=int, choices=range(1, REPEAT_COUNT + 1), default=REPEAT_COUNT)
    parser.add_argument("--cache", metavar="FILE", help="store the baselines' results here, and reuse them")
    parser.add_argument(
        "--rseslib", metavar="PROGRAM", help="takes TRAIN.arff TEST.arff, and prints a label per row"
    )
    parser.add_argument(
        "--timeout", type=int, default=10, metavar="SECONDS", help="CPU time for each Rseslib run"
    )
    options = parser.parse_args()
    if options.data is None:
        parser.error("pass --data, or set SATRED_DATA")
    warnings.filterwarnings("ignore", category=UserWarning)
    with shelve.open(options.cache) if options.cache else nullcontext({}) as cache:
        for task in [options.only] if options.only else TASKS:
            report = build_report(task, cache, options)
            cells = report.astype(object).where(report.notna(), None)
            print(f"### {task}\n\n{tabulate(cells, 'keys', 'github', floatfmt='.1f')}\n", flush=True)


if __name__ == "__main__":
    main()
