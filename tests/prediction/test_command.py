"""`satred classify` and `satred.classify`."""

import sys

import numpy as np
import pandas as pd
import pytest

import satred
from satred.sklearn import RuleClassifier
from tests.prediction.test_classifier import generate_frame

TRAINING_TEXT = """id,sky,wind,play
d1,sun,1.5,yes
d2,sun,2,yes
d3,sun,9,no
d4,rain,1.5,no
d5,rain,8,no
"""


@pytest.fixture
def classify_text(cli, tmp_path):
    def run_command(new_text, *options, training_text=TRAINING_TEXT):
        (tmp_path / "train.csv").write_text(training_text)
        (tmp_path / "new.csv").write_text(new_text)
        return cli("classify", tmp_path / "train.csv", tmp_path / "new.csv", *options)

    return run_command


def test_predictions_have_reasons_without_scikit_learn(classify_text, monkeypatch):
    for name in [name for name in sys.modules if name.startswith(("sklearn", "satred.sklearn"))]:
        monkeypatch.setitem(sys.modules, name, None)
    command_result = classify_text("wind;id;sky\n1,5;=n1; Sun\n?;n2;fog\n")
    assert command_result.out.splitlines() == [
        "row,prediction,probability,rule",
        """'=n1,yes,1.000,"if sky = sun and wind <= 5 then play = yes  (support 2, confidence 1)\"""",
        "n2,no,0.600,no rule matches",
    ]
    assert "1 matching no rule" in command_result.err and "no training row has" in command_result.err


def test_known_decisions_give_the_accuracy(classify_text):
    output = classify_text("sky,wind,play\nsun,1,yes\nrain,9,yes\nrain,9,?\n", "--json").json
    assert (output["accuracy"], output["unmatched"], output["folds"]) == (0.5, 0, None)
    for prediction, expected in zip(output["predictions"], ["yes", "no", "no"], strict=True):
        assert (
            prediction["prediction"]
            == output["rules"][prediction["rule"]]["conclusions"][0][0][2]
            == expected
        )


@pytest.mark.parametrize(
    ("new_text", "options", "message"),
    [
        ("sky,wnd\nsun,1\n", [], "it lacks 'wind'; it also has 'wnd'"),
        ("sky,wind\nsun,1\nsun,calm\n", [], "column 'wind', row 2: 'calm' is not a number"),
        ("sky,wind\nsun,1\n", ["--folds", 2], "--folds applies to cross-validation"),
        ("sky,wind\nsun,1\n", ["--criterion", "dominance-lower"], "has no order"),
    ],
)
def test_bad_input_is_named(classify_text, new_text, options, message):
    command_result = classify_text(new_text, *options)
    assert (command_result.status, command_result.out) == (2, "") and message in command_result.err


def test_crosses_sets_and_ignored_columns(classify_text):
    training_text = "a,b,note,d\nx,{p;q},u,1\n,{p;q},v,2\nx,{r},w,3\n"
    command_result = classify_text(
        "a,b\n,{q;p}\nX,{r}\n", "--ignore", "note", "--json", training_text=training_text
    )
    assert [entry["prediction"] for entry in command_result.json["predictions"]] == ["2", "3"]


def test_classify_equals_the_estimator():
    (X, y), (new, _) = generate_frame(200, 0), generate_frame(100, 1)
    expected = RuleClassifier(max_rules=100).fit(X, y).explain(new)
    actual = satred.classify(X, new, y=y, max_rules=100)
    assert [(entry.prediction, entry.probability, entry.rule) for entry in actual] == [
        (str(entry.prediction), entry.probability, entry.rules[0] if entry.rules else None)
        for entry in expected
    ]


def test_cross_validation_does_not_see_the_held_out_rows(cli, tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "table.csv"
    frame = pd.DataFrame(rng.random((200, 5))).add_prefix("c")
    for labels, low, high in ((rng.integers(2, size=200), 0.35, 0.65), (frame["c1"] > 0.5, 0.93, 1)):
        frame.assign(d=labels).to_csv(path, index=False)
        command_result = cli("classify", path, "--folds", 4, "--max-rules", 200)
        assert low <= float(command_result.out) <= high and "4-fold cross-validation" in command_result.err
    assert cli("classify", path, "--folds", 1).status == 2
    assert cli("classify", path, "--time-limit", 0).status == 3


def test_the_summary_names_the_decision_and_an_empty_column(cli, tmp_path):
    (path := tmp_path / "train.csv").write_text("a,e,d\n" + "1,?,y\n2,?,n\n" * 2)
    summary = cli("classify", path).err
    assert "2 attributes, decision d (the last column)" in summary
    assert "There is no value at all in 'e'" in summary


@pytest.mark.parametrize(
    ("cells", "labels", "message"), [([], [], "0 sample"), ([1, 2, 3], ["a", None, "b"], "contains NaN")]
)
def test_invalid_labels_of_a_frame_are_rejected(cells, labels, message):
    with pytest.raises(ValueError, match=message):
        RuleClassifier().fit(pd.DataFrame({"a": cells}), pd.Series(labels))


@pytest.mark.parametrize(
    ("values", "new_value", "options", "is_matched"),
    [
        (("3.1", "4.2"), "3.10", {"text": "v"}, False),
        (("007", "07"), "7", {}, False),
        (("007", "07"), "07", {}, True),
        (("1", "more"), "1.0", {}, True),
    ],
)
def test_a_code_matches_no_other_spelling_of_its_number(tmp_path, values, new_value, options, is_matched):
    (tmp_path / "train.csv").write_text("v,d\n" + "{},a\n{},b\n".format(*values) * 3)
    (tmp_path / "new.csv").write_text(f"v,d\n{new_value},a\n")
    (prediction,) = satred.classify(tmp_path / "train.csv", tmp_path / "new.csv", **options)
    assert prediction.matched is is_matched


def test_new_values_of_an_identifier_are_not_noted():
    frame = pd.DataFrame({"a": [0, 1] * 6, "code": list("abcdefghijkl"), "d": [0, 1] * 6})
    notes = satred.classify(frame, pd.DataFrame({"a": [1], "code": ["z"]})).notes
    assert [note.kind for note in notes if "code" in note.columns] == ["identifier"]
