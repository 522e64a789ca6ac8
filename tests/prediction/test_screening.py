"""The selector's screening, `max_features`, ties and sparse input."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning

import satred
from satred.sklearn import ReductSelector, RuleClassifier, base


@pytest.mark.parametrize(
    ("is_continuous", "row_count", "error_rate"), [(False, 200, 0), (False, 500, 0.1), (True, 600, 0.05)]
)
def test_three_way_xor_is_found_among_30_columns(is_continuous, row_count, error_rate):
    rng = np.random.default_rng(row_count)
    X = rng.normal(size=(row_count, 30)) if is_continuous else rng.integers(2, size=(row_count, 30))
    y = ((X[:, [4, 11, 27]] > 0).sum(axis=1) + (rng.random(row_count) < error_rate)) % 2
    assert ReductSelector().fit(X, y).reduct_ == ("x4", "x11", "x27")


def test_copies_of_a_relevant_column_are_not_selected():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["a", "b", "c"])
    X = X.assign(scaled=X["a"] * 2, negated=-X["a"])
    assert ReductSelector().fit(X, X["a"] + X["b"] > 0).reduct_ == ("a", "b")


def test_interaction_beside_stronger_features_is_kept_in_a_long_table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 6))
    y = (X[:, 0] + X[:, 1] * X[:, 2] + X[:, 3] ** 2 > 1) ^ (rng.random(4000) < 0.1)
    assert ReductSelector().fit(X, y).reduct_ == ("x0", "x1", "x2", "x3")


def test_five_way_parity_is_found():
    X = np.random.default_rng(0).integers(2, size=(400, 14))
    assert ReductSelector().fit(X, X[:, 5:10].sum(axis=1) % 2).reduct_ == ("x5", "x6", "x7", "x8", "x9")


def test_continuous_xor_is_found_with_costs():
    X = np.random.default_rng(0).normal(size=(300, 6))
    selector = ReductSelector(costs=[1] * 6).fit(X, (X[:, 1] > 0) ^ (X[:, 3] > 0))
    assert selector.reduct_ == ("x1", "x3") and len(selector.candidates_) == 6


@pytest.mark.parametrize("options", [{}, {"screen": False}, {"criterion": "indiscernibility"}])
def test_max_features_bounds_the_selection(options):
    X, y = load_wine(return_X_y=True)
    selector = ReductSelector(max_features=2, require="x2", **options).fit(X, y)
    assert selector.transform(X).shape[1] == len(selector.reduct_) == 2 and "x2" in selector.reduct_
    with pytest.warns(ConvergenceWarning):
        assert ReductSelector(max_features=2, time_limit=0, **options).fit(X, y).get_support().sum() == 2


def test_max_features_without_screening_separates_the_most_pairs():
    X = np.random.default_rng(0).integers(3, size=(40, 6))
    y = X.sum(axis=1) % 3

    def count_unseparated(columns):
        return ((X[:, None, columns] == X[:, columns]).all(axis=2) & (y[:, None] != y)).sum()

    selected = ReductSelector(max_features=2, bins=None).fit(X, y).get_support(indices=True)
    assert count_unseparated(selected) == min(count_unseparated([a, b]) for a in range(6) for b in range(a))


@pytest.mark.parametrize(
    "options",
    [
        {"max_features": 0},
        {"max_features": 1.5},
        {"max_features": 1, "require": ["x0", "x1"]},
        {"screen": "yes"},
        {"screen": True, "criterion": "indiscernibility"},
    ],
)
def test_invalid_parameters_are_rejected(options):
    with pytest.raises(satred.InputError, match=next(iter(options))):
        ReductSelector(**options).fit([[0, 1], [1, 0]], [0, 1])


@pytest.mark.parametrize("engine", ["auto", "sat"])
def test_ties_go_to_the_earliest_columns_without_a_ranking(engine):
    X = pd.DataFrame(np.random.default_rng(0).integers(3, size=(14, 9))).add_prefix("c")
    y = np.arange(14) % 2
    ties = satred.reduce(X, "decision-relative", y=y).minimum(all=True).reducts
    expected = min(ties, key=lambda names: (sum(int(name[1:]) for name in names), names))
    selector = ReductSelector(bins=None, engine=engine).fit(X, y)
    assert len(ties) > 2 and selector.reduct_ == selector.minimum_.reduct == expected


def test_ties_go_to_the_more_relevant_feature():
    y = np.arange(120) % 2
    # Each column determines `y`, but the first has only three rows for each value.
    X = pd.DataFrame({"fine": [f"v{row % 40}" for row in range(120)], "coarse": y})
    assert ReductSelector(screen=False).fit(X, y).reduct_ == ("coarse",)


@pytest.mark.parametrize("is_large", [False, True])
def test_sparse_input_gives_the_dense_result(monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(base, "_MAX_SPARSE_CELL_COUNT", 0)
        monkeypatch.setattr(base, "_SPARSE_COLUMN_COUNT", 5)
    dense = (np.random.default_rng(0).random((200, 40)) < 0.2).astype(float)
    X, y = sparse.csr_array(dense), dense[:, 17] + dense[:, 33] > 0
    selector = ReductSelector().fit(X, y)
    assert selector.reduct_ == ("x17", "x33") == ReductSelector().fit(dense, y).reduct_
    assert (selector.transform(X).toarray() == dense[:, [17, 33]]).all()
    classifier = RuleClassifier(max_rules=200).fit(X, y)
    assert (classifier.predict(X) == y).all() and (classifier.predict(dense) == y).all()
