import pickle
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import satred
from satred.prediction import model
from satred.sklearn import RuleClassifier

SIZES = ["small", "medium", "large", "huge"]


@parametrize_with_checks([RuleClassifier(max_rules=200)])
def test_estimator_checks(estimator, check):
    check(estimator)


def generate_frame(row_count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "length": rng.normal(size=row_count),
            "count": rng.integers(4, size=row_count),
            "colour": rng.choice(["red", "green", "blue"], row_count),
            "size": pd.Categorical(rng.choice(SIZES, row_count), SIZES, ordered=True),
            "is_new": rng.random(row_count) < 0.5,
        }
    )
    score = X["length"] + X["count"] / 2 - X["size"].cat.codes / 2 + (X["colour"] == "red") + X["is_new"]
    y = pd.Series(np.digitize(score + rng.normal(size=row_count) / 2, [0, 1, 2]), name="grade")
    for name in ("length", "colour", "size"):
        X[name] = X[name].where(rng.random(row_count) < 0.9)
    return X, y


def satisfies_condition(condition, cell):
    """Evaluate `condition` from its typed attributes only."""
    if condition.relation == "is":
        return pd.isna(cell) == (condition.value == "missing")
    if pd.isna(cell):
        return False
    if condition.relation == "=":
        return cell == condition.operand
    convert = SIZES.index if condition.attribute == "size" else float
    cell, lower, upper = (None if v is None else convert(v) for v in (cell, condition.lower, condition.upper))
    is_above = lower is None or cell > lower or (cell == lower and condition.includes_lower)
    return is_above and (upper is None or cell <= upper)


def matches_rule(rule, row):
    return all(satisfies_condition(condition, row[condition.attribute]) for condition in rule.conditions)


@pytest.mark.parametrize(
    "options", [{}, {"criterion": "dominance-lower", "nominal": "colour", "prefer_lower": "size"}]
)
def test_rule_counts_and_explanations_match_the_printed_rules(monkeypatch, options):
    monkeypatch.setattr(model, "_MAX_CHUNK_ROW_COUNT", 70)
    (X, y), (new, _) = generate_frame(150, 0), generate_frame(100, 1)
    classifier = RuleClassifier(max_rules=80, max_size=3, min_support=3, **options).fit(X, y)
    rows = X.to_dict("records")
    assert 20 < len(classifier.rules_) <= 80
    for rule in classifier.rules_:
        labels = [label for row, label in zip(rows, y, strict=True) if matches_rule(rule, row)]
        support = sum(satisfies_condition(rule.conclusions[0][0], label) for label in labels)
        assert (rule.support, rule.matching) == (support, len(labels))
        assert support >= 3 and len(rule.conditions) <= 3
    outputs = (
        classifier.explain(new),
        classifier.predict(new),
        classifier.predict_proba(new),
        classifier.flag_unmatched(new),
    )
    for row, explanation, label, probabilities, is_unmatched in zip(
        new.to_dict("records"), *outputs, strict=True
    ):
        conclusions = {rule: rule.conclusions[0][0] for rule in classifier.rules_ if matches_rule(rule, row)}
        assert (explanation.prediction, explanation.matched) == (label, bool(conclusions))
        assert is_unmatched != explanation.matched and explanation.probability == probabilities[label]
        assert [*explanation.rules] == [rule for rule, c in conclusions.items() if c.value == str(label)]
        assert [*explanation.opposing] == [
            rule for rule, c in conclusions.items() if not satisfies_condition(c, label)
        ]
        if conclusions and not options:
            totals = Counter()
            for rule, conclusion in conclusions.items():
                totals[conclusion.operand] += rule.weight
            expected = [totals[index] / totals.total() for index in range(4)]
            assert probabilities == pytest.approx(expected, abs=0.01)


def test_dominance_predictions_are_monotone():
    (X, y), (new, _) = generate_frame(300, 0), generate_frame(500, 1)
    classifier = RuleClassifier("dominance-upper", nominal="colour", prefer_lower="size", max_rules=300).fit(
        X, y
    )
    assert {rule.conclusions[0][0].relation for rule in classifier.rules_} == {">=", "<="}
    new = new.dropna()
    values = np.column_stack([new["length"], new["count"], -new["size"].cat.codes, new["is_new"]])
    colours = new["colour"].to_numpy()
    better, worse = np.nonzero((values[:, None] >= values).all(axis=2) & (colours[:, None] == colours))
    predictions, at_most = classifier.predict(new), classifier.predict_proba(new).cumsum(axis=1)
    assert (predictions[better] >= predictions[worse]).all() and len(set(predictions)) == 4
    assert (at_most[better] <= at_most[worse] + 1e-12).all()
    assert classifier.score(*generate_frame(500, 1)) > 0.5


def test_ordered_text_labels_keep_their_probability_columns():
    X, levels = [[1], [2], [3]], ["low", "mid", "high"]
    for y, order in (
        (pd.Series(pd.Categorical(levels, levels, ordered=True)), None),
        (levels, {"y": levels}),
    ):
        classifier = RuleClassifier("dominance-lower", order=order).fit(X, y)
        assert (
            classifier.predict(X).tolist()
            == classifier.classes_[classifier.predict_proba(X).argmax(axis=1)].tolist()
            == levels
        )


def test_unseen_and_missing_values_are_reported_as_unmatched():
    classifier = RuleClassifier().fit(pd.DataFrame({"colour": ["red", "red", "blue"]}), ["a", "a", "b"])
    new = pd.DataFrame({"colour": ["blue", "pink", None]})
    assert classifier.predict(new).tolist() == ["b", "a", "a"]
    assert classifier.flag_unmatched(new).tolist() == [False, True, True]
    assert classifier.predict_proba(new)[1] == pytest.approx([2 / 3, 1 / 3])
    assert "no rule matches" in repr(classifier.explain(new)[1])


def test_prediction_is_independent_of_other_rows_and_of_the_container():
    X = pd.DataFrame(
        {"code": ["01", "1", "x", "2"] * 2, "flag": [True] * 4 + [False] * 4, "n": [0.1, 0.2] * 4}
    )
    y = list("abcdefgh")
    classifier = pickle.loads(pickle.dumps(RuleClassifier().fit(X, y)))
    assert [classifier.predict(X.iloc[[row]])[0] for row in range(8)] == y
    variants = [
        X.astype(object),
        X.astype("category"),
        X.astype(str),
        X.convert_dtypes(),
        pl.DataFrame(X.to_dict("list")),
    ]
    for variant in (*variants, X.astype({"flag": int, "n": "float32"})):
        assert classifier.predict(variant).tolist() == y
    assert classifier.predict(X.iloc[[3]].assign(code=2.0))[0] == "d"
    with pytest.raises(satred.InputError, match="'n', row 8: 'many' is not a number"):
        classifier.predict(X.assign(n=["0.1"] * 7 + ["many"]))


def test_missing_markers_and_infinities_apply_to_new_rows():
    X = [[-1], [-1], [5], [7], [np.inf]]
    classifier = RuleClassifier(missing_marks=["-1"]).fit(X, list("mmabb"))
    assert classifier.predict([[-1], [np.nan], [-2], [np.inf]]).tolist() == list("mmab")


def test_column_without_training_values_accepts_any_cell():
    classifier = RuleClassifier().fit(pd.DataFrame({"a": np.nan, "b": [1, 2]}), ["low", "high"])
    assert classifier.predict(pd.DataFrame({"a": ["text"], "b": [2]})).tolist() == ["high"]


def test_identifiers_are_not_used():
    X = pd.DataFrame({"patient_id": range(40), "a": [0] * 19 + [1] * 21})
    with pytest.warns(UserWarning, match="row identifiers: 'patient_id'"):
        classifier = RuleClassifier().fit(X, np.arange(40) // 20)
    assert {condition.attribute for rule in classifier.rules_ for condition in rule.conditions} == {"a"}


def test_wine_accuracy():
    assert cross_val_score(RuleClassifier(max_rules=300), *load_wine(return_X_y=True), cv=3).mean() > 0.92


def test_displays_escape_text():
    X = pd.DataFrame({"<script>": [0, 1]})
    classifier = RuleClassifier().fit(X, ["a", "b"])
    for result in (classifier.rules_, classifier.explain(X)):
        assert "&lt;script&gt;" in result._repr_html_() and "<script>" not in result._repr_html_()
        assert len(result.to_frame()) == 2


@pytest.mark.parametrize("options", [{"max_rules": 0}, {"max_size": -1}, {"criterion": "indiscernibility"}])
def test_invalid_parameters_are_rejected(options):
    with pytest.raises(satred.InputError) as error:
        RuleClassifier(**options).fit([[0], [1]], [0, 1])
    assert error.value.parameter == next(iter(options))
