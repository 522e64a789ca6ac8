"""The speed of rules, covers and the estimators. `benchmarks.accuracy` measures their accuracy."""

from collections.abc import Callable, Iterator
from typing import Any

lazy import numpy as np

from benchmarks.bench import Bench, Case
from benchmarks.measure import Call
lazy import satred
lazy from satred.sklearn import ReductSelector, RuleClassifier

type Workload = Callable[[], object]

_TRAINING_ROW_COUNT = 10_000


def _generate_numbers(row_count: int, seed: int) -> tuple[Any, Any]:
    """30 Gaussian columns, of which four determine the label. A tenth of the labels are wrong."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 30))
    return X, (X[:, 0] + X[:, 1] * X[:, 2] + X[:, 3] ** 2 > 1) ^ (rng.random(row_count) < 0.1)


def prepare_rules(row_count: int, seed: int) -> Workload:
    cells = np.random.default_rng(seed).integers(8, size=(row_count, 12))
    table = satred.read(cells, y=(cells[:, 0] + cells[:, 1] * cells[:, 2]) % 3)
    satred.decision_rules(table, max_size=2, jobs=1)
    return lambda: len(satred.decision_rules(table, max_size=4, jobs=1))


def prepare_cover(path: str) -> Workload:
    table = satred.read(path)
    satred.decision_rules(table, cover=True, jobs=1)
    return lambda: len(satred.decision_rules(table, cover=True, jobs=1))


def prepare_classifier(seed: int) -> Workload:
    X, y = _generate_numbers(_TRAINING_ROW_COUNT, seed)
    RuleClassifier(max_rules=10).fit(X, y)
    return lambda: len(RuleClassifier().fit(X, y).rules_)


def prepare_selector(seed: int) -> Workload:
    X, y = _generate_numbers(_TRAINING_ROW_COUNT, seed)
    ReductSelector().fit(X[:200, :4], y[:200])
    return lambda: len(ReductSelector().fit(X, y).reduct_)


def prepare_prediction(seed: int) -> Workload:
    classifier = RuleClassifier().fit(*_generate_numbers(_TRAINING_ROW_COUNT, seed))
    X, y = _generate_numbers(1_000_000, seed + 1)
    classifier.predict(X[:10])
    return lambda: int((classifier.predict(X) == y).sum())


def iterate_prediction_cases(bench: Bench) -> Iterator[Case]:
    """Rules of at most four conditions, smallest covers, and the estimators on 30 numeric columns."""
    seed = bench.options.seed
    cases = {
        **{f"rules: {rows:,} rows": Call("prediction.prepare_rules", rows, seed) for rows in (2000, 20_000)},
        "classifier: fit 10,000 rows": Call("prediction.prepare_classifier", seed),
        "classifier: predict 1,000,000 rows": Call("prediction.prepare_prediction", seed),
        "selector: fit 10,000 rows": Call("prediction.prepare_selector", seed),
    }
    yield from (Case(name, call) for name, call in cases.items() if bench.options.only in name)
    for name, path in bench.resolve_inputs("tic-tac-toe", "nursery").items():
        yield Case(f"cover: {name}", Call("prediction.prepare_cover", path))
