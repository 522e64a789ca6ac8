import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import satred
from satred.sklearn import ReductSelector

CLINIC = {
    "id": ["p1", "p1", "p2", "p2", "p3", "p3"],
    "pain": ["sharp", "dull", None, "dull", "sharp", "none"],
    "pulse": [60.0, 61.0, 95.0, None, 97.0, 62.0],
    "smoker": [True, False, True, False, True, False],
}
DIAGNOSES = ["yes", "no", "yes", "no", "yes", "no"]


@parametrize_with_checks([ReductSelector(), ReductSelector("indiscernibility", tolerate=0.1)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "build_frame", [pd.DataFrame, lambda cells: pd.DataFrame(cells).convert_dtypes(), pl.DataFrame]
)
def test_frame_with_text_missing_values_and_column_names(build_frame):
    X = build_frame(CLINIC)
    selector = ReductSelector(costs={"id": 9, "pain": 1, "pulse": 1, "smoker": 2.5}).fit(X, DIAGNOSES)
    assert list(selector.get_feature_names_out()) == ["smoker"] == list(selector.reduct_)
    assert (selector.cost_, selector.optimal_) == (2.5, True)
    assert selector.transform(X)[:, 0].tolist() == CLINIC["smoker"]
    constrained = ReductSelector(require="pain", missing="value").set_output(transform="pandas")
    assert list(constrained.fit_transform(X, DIAGNOSES).columns) == ["pain"]


def test_array_features_have_default_scikit_learn_names():
    X = [[0, "a", 5], [0, "b", 6], [1, "a", 7], [1, "b", 8]]
    for rows in (X, np.array(X, object), pd.DataFrame(X)):
        selector = ReductSelector(forbid="x2").fit(rows, [0, 1, 1, 0])
        assert list(selector.get_feature_names_out()) == ["x0", "x1"] == list(selector.reduct_)


def test_bins_are_learnt_in_fit_only():
    X, y = load_wine(return_X_y=True, as_frame=True)
    selector = ReductSelector(bins="entropy").fit(X[::2], y[::2])
    expected = satred.reduce(X[::2], y=y[::2], bins="entropy")
    assert selector.cuts_ == expected.cuts != satred.reduce(X, y=y, bins="entropy").cuts
    assert expected.check(selector.reduct_) and len(selector.reduct_) == expected.minimum().size
    fitted_state = pickle.dumps(selector)
    assert (selector.transform(X * 100) == (X * 100)[list(selector.reduct_)].to_numpy()).all()
    assert pickle.dumps(selector) == fitted_state


def test_grid_search():
    X, y = load_wine(return_X_y=True, as_frame=True)
    grid = {"reductselector__bins": ["entropy", "width:3"], "reductselector__tolerate": [0, 0.02]}
    pipeline = make_pipeline(ReductSelector(), DecisionTreeClassifier(random_state=0))
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.8 and 0 < search.best_estimator_[-1].n_features_in_ < 8


def test_timeout_warns_and_selects_all_allowed_features():
    X, y = load_wine(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="every allowed feature"):
        selector = ReductSelector(time_limit=0, forbid="x3").fit(X, y)
    assert not selector.optimal_ and selector.get_support().tolist() == [index != 3 for index in range(13)]


def test_continuous_target_is_rejected():
    with pytest.raises(ValueError, match="continuous"):
        ReductSelector().fit([[0], [1], [2]], [0.5, 1.5, 2.25])


def test_missing_markers_are_valid_labels_and_can_be_disabled():
    frame = pd.DataFrame({"region": ["NA", "EU", "NA", "EU"], "e": [0, 0, 1, 1]})
    assert ReductSelector().fit(frame, ["NA", "NA", "EU", "EU"]).reduct_ == ("e",)
    assert ReductSelector(missing_marks=[]).fit(frame, [0, 1, 0, 1]).reduct_ == ("region",)


ROW_INDEX = np.arange(200)
XOR_FEATURES = pd.DataFrame({"a": [0, 0, 1, 1] * 20, "b": [0, 1, 0, 1] * 20})
RANKED_FEATURES = pd.DataFrame({"p": [1, 2, 3], "q": [3, 1, 2], "r": [2, 3, 1]})
LEVELS = ["low", "mid", "high"]


@pytest.mark.parametrize("class_count", [2, 3, 8])
@pytest.mark.parametrize("noise_count", [0, 5])
def test_wrong_labels_do_not_empty_the_selection(class_count, noise_count):
    X = pd.DataFrame(np.random.default_rng(0).random((200, noise_count))).add_prefix("noise")
    X["x"] = y = ROW_INDEX % class_count
    y = np.where(ROW_INDEX < 4, (y + 1) % class_count, y)
    assert ReductSelector().fit(X, y).reduct_ == ("x",)


def test_a_rare_class_does_not_empty_the_selection():
    X = pd.DataFrame({"x": ROW_INDEX % 2})
    assert ReductSelector().fit(X, (ROW_INDEX % 10 == 0) | (ROW_INDEX == 1)).reduct_ == ("x",)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("code", [f"p{index}" for index in range(80)]),
        ("code", [f"p{max(index, 3)}" for index in range(80)]),
        ("code", pd.Categorical(range(80))),
        ("day", pd.date_range("2020-01-01", periods=80)),
        ("day", pd.date_range("2020-01-01", periods=20).repeat(4)),
        ("Id", range(80)),
        ("patient_id", [f"p{index // 4}" for index in range(80)]),
    ],
)
def test_identifiers_are_not_selected(name, values):
    # Sorted by class, so that even a binned identifier decides every row.
    X = XOR_FEATURES.iloc[np.argsort(XOR_FEATURES.a ^ XOR_FEATURES.b)].reset_index(drop=True)
    X[name], y = values, X.a ^ X.b
    with pytest.warns(UserWarning, match=f"row identifiers: '{name}'"):
        selector = ReductSelector(costs={"a": 1, "b": 1, name: 1}).fit(X, y)
    assert (selector.reduct_, selector.identifiers_) == (("a", "b"), (name,))
    assert ReductSelector(identifiers="keep", screen=False).fit(X, y).reduct_ == (name,)
    assert ReductSelector(require=name).fit(X, y).reduct_ == (name,)


def test_invalid_identifiers_parameter_is_rejected():
    with pytest.raises(satred.InputError, match="`identifiers` takes one of"):
        ReductSelector(identifiers="no").fit(XOR_FEATURES, [0, 1] * 40)


@pytest.mark.parametrize("value_count", [2, 3])
def test_interactions_are_found_among_noise(value_count):
    generator = np.random.default_rng(0)
    X = np.column_stack([generator.integers(value_count, size=(200, 4)), generator.random((200, 4))])
    assert ReductSelector().fit(X, X[:, 0] == X[:, 1]).reduct_ == ("x0", "x1")


def test_frequency_bins_are_the_fallback_when_entropy_finds_no_cut():
    X = np.array([(a, b) for a in range(10) for b in range(10)])
    selector = ReductSelector().fit(X, (X // 2).sum(axis=1) % 2)
    assert selector.reduct_ == ("x0", "x1") and len(selector.cuts_["x0"]) == 4


def test_heart_disease_with_noise_columns(data):
    *features, target = satred.read(data / "tables" / "heart-c.arff").columns
    X = pd.DataFrame({column.name: column.format_cells(missing=None) for column in features})
    X = X.astype({column.name: float for column in features if column.kind == "numeric"})
    X = X.join(pd.DataFrame(np.random.default_rng(0).random((len(X), 10))).add_prefix("noise"))
    for train, _ in StratifiedKFold(5, shuffle=True, random_state=0).split(X, target.codes):
        for screen, min_size in ((False, 5), (True, 3)):
            reduct = ReductSelector(screen=screen).fit(X.iloc[train], target.codes[train]).reduct_
            assert len(reduct) >= min_size and sum(name.startswith("noise") for name in reduct) <= 1


@pytest.mark.parametrize(
    "y",
    [
        pd.Series(pd.Categorical(LEVELS, LEVELS, ordered=True)),
        pd.Series(pd.Categorical([3, 2, 1], [3, 2, 1], ordered=True)),
        pl.Series(LEVELS, dtype=pl.Enum(LEVELS)),
        [2, 9, 10],
    ],
)
def test_the_target_keeps_its_order(y):
    assert ReductSelector("dominance-lower", bins=None).fit(RANKED_FEATURES, y).reduct_ == ("p",)


def test_text_labels_have_no_alphabetical_order():
    with pytest.raises(satred.InputError, match="order"):
        ReductSelector("dominance-lower", bins=None).fit(RANKED_FEATURES, LEVELS)
    selector = ReductSelector("dominance-lower", bins=None, order={"y": LEVELS})
    assert selector.fit(RANKED_FEATURES, LEVELS).reduct_ == ("p",)


@pytest.mark.parametrize("labels", [(-1, 1), ("x ", "z "), ("x", "x "), ("1", "1.0"), ("", "?")])
def test_labels_are_verbatim(labels):
    y = [labels[index] for index in (0, 1, 1, 0)] * 20
    assert ReductSelector(missing_marks=["-1", "?"]).fit(XOR_FEATURES, y).reduct_ == ("a", "b")


def test_integer_categories_are_not_binned():
    X = pd.DataFrame({"code": pd.Categorical(ROW_INDEX % 10), "z": ROW_INDEX // 10 % 2})
    assert ReductSelector().fit(X, ROW_INDEX % 2).reduct_ == ("code",)


def test_criterion_parameter_accepts_a_criterion_object():
    selector = ReductSelector(satred.CRITERIA["indiscernibility"])
    assert selector.fit(XOR_FEATURES).reduct_ == ("a", "b")
    with pytest.raises(satred.InputError, match="there is no criterion 'unknown'"):
        ReductSelector("unknown").fit(XOR_FEATURES, [0, 1] * 40)
