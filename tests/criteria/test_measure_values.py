"""The values of the measures, notes on degenerate results, and columns that are nominal or crisp."""

import math
import re

import pandas as pd
import pytest

import satred
from satred.sklearn import ReductSelector, RuleClassifier
from tests.tables import make_table

pytestmark = pytest.mark.filterwarnings("ignore::satred.TrivialReductWarning")

# Attribute 0 has the classes p p q, q q and p. Both attributes together separate every row.
ROWS, DECISIONS = [[0, 0], [0, 1], [0, 4], [1, 2], [1, 3], [4, 4]], [*"ppqqqp"]
CLASS_ENTROPY = math.log2(3) - 2 / 3


@pytest.mark.parametrize(
    ("criterion", "parameters", "expected"),
    [
        ("positive-region", {}, (3 / 6, 1, 1)),
        ("positive-region", {"epsilon": "40%"}, (3 / 6, 1, 4 / 6)),
        ("positive-region", {"delta": "0.25"}, (1 / 6, 1, 1)),
        ("positive-region", {"delta": "0.25", "metric": "chebyshev"}, (1 / 6, 4 / 6, 4 / 6)),
        # Under all attributes the nearest counterexamples are at 3, 2, 3, 2, 3 and 4 quarters.
        ("fuzzy-positive-region", {"normalize": "range"}, (5 / 24, 17 / 24, 17 / 24)),
        ("fuzzy-positive-region", {"normalize": "range", "epsilon": "0.5"}, (5 / 24, 17 / 24, 17 / 48)),
        ("entropy", {"epsilon": "0.25"}, (CLASS_ENTROPY / 2, 0, 0.25)),
        ("gini", {}, (2 / 9, 0, 0)),
        ("majority", {"epsilon": "0.2"}, (5 / 6, 1, 5 / 6)),
        ("beta-dependency", {"beta": "90%"}, (3 / 6, 1, 1)),
    ],
)
def test_values_are_in_the_units_of_the_definition(criterion, parameters, expected):
    measure = satred.reduce(make_table(ROWS, DECISIONS), criterion, **parameters).compute_measure("0")
    assert (measure.value, measure.full_value, measure.threshold) == pytest.approx(expected)


def test_check_reports_the_value(cli, tmp_path):
    pd.DataFrame(ROWS, columns=["a", "b"]).assign(d=DECISIONS).to_csv(path := tmp_path / "t.csv", index=False)
    arguments = "check", path, "a", "--criterion", "positive-region", "--epsilon", "0.5"
    assert "dependency degree 0.5; with all attributes 1; threshold 0.5" in cli(*arguments).out
    assert cli(*arguments, "--json").json["measure"]["value"] == 0.5
    assert "measure" not in cli("check", path, "a", "--json").json
    assert satred.reduce(path).compute_measure("a") is None


@pytest.mark.parametrize(
    ("rows", "decisions", "settings", "expected"),
    [
        ([[1], [1], [2], [2]], "pqpq", {"criterion": "positive-region"}, "the positive region is empty"),
        ([[1], [2]], "pp", {"criterion": "entropy", "epsilon": 0.1}, "every row has the same decision"),
        (
            [[0, 0, 7], [0, 1, 7], [1, 0, 7]],
            "pqq",
            {"criterion": "beta-lower", "beta": 0.9},
            "every non-constant attribute is kept.* another --beta",
        ),
        (
            [[0, 0], [0, 1], [1, 0]],
            [0, 1, 1],
            {"criterion": "dominance-consistency"},
            "every attribute is kept.* a larger --consistency-threshold",
        ),
        (
            [[0] * 6, [1] * 5 + [0], [9] * 6],
            "pqq",
            {"criterion": "fuzzy-positive-region", "normalize": "range"},
            "at least 5 of 6 attributes are kept.* --normalize std",
        ),
    ],
)
def test_degenerate_results_name_their_cause(rows, decisions, settings, expected):
    notes = satred.reduce(make_table(rows, [*decisions]), **settings).minimum().notes
    assert re.search(expected, next(note for note in notes if note.kind == "degenerate"))


@pytest.mark.parametrize(
    "settings",
    [{"criterion": "positive-region", "delta": 0.15}, {"bins": "width:2"}, {"radius": 2}],
    ids=str,
)
def test_numbers_declared_nominal_are_compared_by_equality(settings):
    frame = pd.DataFrame({"code": [1, 2, 20], "x": [0, 5, 9], "d": [*"pqq"]})
    assert {*satred.reduce(frame, **settings).reducts()} == {("x",)}
    assert {*satred.reduce(frame, nominal="code", **settings).reducts()} == {("code",), ("x",)}


def test_the_classifier_sets_no_threshold_on_nominal_numbers():
    frame = pd.DataFrame({"code": [1, 2, 3] * 10})
    classifier = RuleClassifier(nominal="code").fit(frame, [*"pqp"] * 10)
    assert {condition.relation for rule in classifier.rules_ for condition in rule.conditions} == {"="}
    assert [*classifier.predict(pd.DataFrame({"code": [3.0, 2.0]}))] == [*"pq"]


def test_the_selector_keeps_the_threshold_of_all_features():
    # The last feature matters to one row only, so screening would drop it.
    rows = [[row % 2, row // 2 % 2, int(row == 0)] for row in range(60)]
    frame, labels = pd.DataFrame(rows, columns=[*"abc"]), [row[0] ^ row[2] for row in rows]
    assert ReductSelector("entropy", epsilon="0.01").fit(frame, labels).reduct_ == ("a", "c")


@pytest.mark.parametrize("settings", [{"criterion": "fuzzy-positive-region"}, {"delta": 0.15}], ids=str)
def test_distances_between_categories_give_clauses(settings):
    rows = [["x", "u", "p"], ["y", "u", "q"], ["y", "v", "p"]]
    minimum = satred.reduce(rows, **{"criterion": "positive-region"} | settings).minimum()
    assert (minimum.reduct, minimum.clauses) == (("a1", "a2"), 2)


def test_a_saturated_product_needs_no_rationals(monkeypatch):
    """Each pair differs by more than 1 in the last column, after factors whose product is below 1e-20."""
    rows = [[0.99 * (row % 2) + row / 1e4] * 12 + [2 * row] for row in range(20)]
    reduction = satred.reduce(
        make_table(rows, [0, 1] * 10), "fuzzy-positive-region", t_norm="product", normalize="none"
    )
    monkeypatch.delattr("satred.measures.distance_space.DistanceSpace.compute_exact_distance")
    assert reduction.compute_measure("12").value == 1
    assert not reduction.build_problem(execution := reduction.start_execution()).find_witness(
        2**13 - 1, execution
    )


def test_numbers_declared_nominal_can_be_identifiers():
    frame = pd.DataFrame(
        {"zip": [row * 7 % 40 for row in range(40)], "a": [0, 1] * 20, "b": [0, 0, 1, 1] * 10}
    )
    labels = frame["a"] ^ frame["b"]
    selector = ReductSelector(nominal="zip", screen=False).fit(frame, labels)
    assert (selector.identifiers_, selector.reduct_) == (("zip",), ("a", "b"))
    notes = satred.reduce(frame, "positive-region", y=labels, nominal="zip", delta=0.1).notes
    assert any("all values differ in zip" in note and "--id" in note for note in notes)


def test_a_nominal_column_may_have_text_among_numbers():
    rows = [[cell, "pq"[row % 2]] for row, cell in enumerate([*"12345678", "more"])]
    assert satred.reduce(rows, "positive-region", nominal="a1", delta=0.1).core == ("a1",)


@pytest.mark.parametrize("constraint", [{"object": 1}, {"tolerate": 0.5}], ids=str)
def test_constraints_that_replace_the_threshold_give_no_value(constraint):
    reduction = satred.reduce(make_table(ROWS, DECISIONS), "positive-region", **constraint)
    assert reduction.compute_measure("0") is None
