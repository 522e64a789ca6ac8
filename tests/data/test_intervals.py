"""Interval cells: reading them, and reducts against a definition by points."""

import random
from fractions import Fraction
from pathlib import Path

import pandas as pd
import pytest

import satred
from tests.criteria.assertions import assert_matches_definition
from tests.definitions.tolerance import PRESERVED, compute_granules
from tests.tables import to_index_sets

CERTIFICATES = Path(__file__).parent.parent / "certificates"


def write_column(tmp_path, cells):
    path = tmp_path / "table.tsv"
    path.write_text("a\td\n" + "".join(f"{cell}\tc{row % 2}\n" for row, cell in enumerate(cells)))
    return path


def list_points(interval):
    """Intervals with integer bounds intersect exactly if they share a multiple of 1/2."""
    return interval and frozenset(point for point in range(13) if point / 2 in interval)


@pytest.mark.parametrize("criterion", ["indiscernibility", "positive-region", "distribution"])
@pytest.mark.parametrize("missing", ["wildcard", "value"])
def test_reducts_match_definition(criterion, missing, tmp_path):
    generator = random.Random(criterion + missing)

    def draw_interval():
        left, right = sorted(generator.sample(range(7), 2))
        closed = generator.choice(["both", "both", "left", "right", "neither"])
        return None if generator.random() < 0.1 else pd.Interval(left, min(right, left + 2), closed)

    rows = [[draw_interval() for _ in range(4)] for _ in range(9)]
    decisions, point_sets = [generator.choice("pq") for _ in rows], [[*map(list_points, row)] for row in rows]
    frame = pd.DataFrame(rows, dtype=object).assign(d=decisions)
    frame.to_csv(path := tmp_path / "table.csv", index=False)
    options = {"decision": "d", "missing": missing}
    reduction = satred.reduce(frame, criterion, **options)
    assert_matches_definition(
        reduction,
        lambda subset: PRESERVED[criterion](compute_granules(point_sets, subset, missing), decisions),
    )
    expected = to_index_sets(reduction.reducts())
    options |= {"skip_lines": 0}
    assert to_index_sets(satred.reduce(path, criterion, **options).reducts()) == expected
    if criterion != "distribution":
        assert to_index_sets(satred.certify(path, tmp_path / "all.cert", criterion, **options)) == expected
        assert satred.verify(path, tmp_path / "all.cert")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["[1,3]", "[ 1.0 , 3 ]", "2", "?"], ["[1, 3]", "[2, 2]"]),
        (["[1,5; 2,5)", "(-inf; 0]"], ["(-inf, 0]", "[1.5, 2.5)"]),
        (["[1,5, 2,5]", "[3, 4]"], ["[1.5, 2.5]", "[3, 4]"]),
        (["(-\N{INFINITY},3]", "]3,\N{INFINITY}["], ["(-inf, 3]", "(3, inf)"]),
        (["[1,3[", "[1.5..2]"], ["[1, 3)", "[1.5, 2]"]),
        (["[10%,30%]", "40%"], ["[10, 30]", "[40, 40]"]),
        (["[0...5]", "[-5...5]"], ["[-5, 5]", "[0, 5]"]),
        (["[2020-01-01, inf)"] * 2, ["[2020-01-01 00:00:00, 9999-12-31 23:59:59.999999)"]),
        (["[$1, $3]", "[$2, $4]"], ["[1, 3]", "[2, 4]"]),
        (["[2020-01-01, 2020-03-01)"] * 2, ["[2020-01-01 00:00:00, 2020-03-01 00:00:00)"]),
    ],
)
def test_spellings_are_read_and_written(cells, expected, tmp_path):
    table = satred.read(write_column(tmp_path, cells))
    assert [*map(str, table.get_column("a").intervals)] == expected
    assert any("disjoint" in note for note in table.notes)
    satred.reduce(table).write(["a"], tmp_path / "out.csv")
    assert satred.read(tmp_path / "out.csv").get_values("a").tolist() == table.get_values("a").tolist()


def test_bounds_are_exact(tmp_path):
    path = write_column(tmp_path, ["[0,0.1]", "[0.10000000000000001,1]"])
    assert Fraction(satred.read(path).get_values("a")[0].right) == Fraction(1, 10)
    assert satred.reduce(path).minimum().reduct == ("a",)


@pytest.mark.parametrize(
    "cells", [["(3,1)", "(1,2)"], ["[1,2]", "[1,2,3]", "[]"], ["[1,2]"] * 4 + ["[3]", "[4,5,6]"]]
)
def test_points_and_lists_stay_text(cells, tmp_path):
    assert satred.read(write_column(tmp_path, cells)).get_column("a").kind == "nominal"


@pytest.mark.parametrize(("cell", "message"), [("[3,1]", "empty"), ("[1,1)", "empty"), ("[1,3", "among")])
def test_invalid_interval_is_rejected_unless_text(cell, message, tmp_path):
    path = write_column(tmp_path, ["[1,2]", "[2,3]", cell])
    with pytest.raises(satred.InputError, match=f"row 3: .* {message} .*`text=COL`"):
        satred.read(path)
    assert satred.read(path, text="a").get_column("a").kind == "nominal"


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["[1,3]", "[2,4]"] * 2 + ["none", "-"], "'none' is among intervals"),
        (["[1%,3%]", "[$1,$3]"], "different units"),
        (["[10%, 20%]", "0.15"], "different units"),
        (["[2020-01-01, 2020-02-30]", "[1, 2]"], "valid date"),
    ],
)
def test_mixed_columns_are_rejected(cells, message, tmp_path):
    with pytest.raises(satred.InputError, match=message):
        satred.read(write_column(tmp_path, cells))


@pytest.mark.parametrize("closed", ["neither", "right"])
@pytest.mark.parametrize("convert_bound", [int, lambda day: pd.Timestamp(2020, 1, day)], ids=["int", "date"])
def test_frame_intervals_read_back(closed, convert_bound, tmp_path):
    cells = [pd.Interval(convert_bound(left), convert_bound(left + 2), closed) for left in (1, 2)]
    reduction = satred.reduce(pd.DataFrame({"v": cells, "w": [0, 1], "d": ["p", "q"]}), decision="d")
    reduction.write(["v", "w"], path := tmp_path / "out.csv")
    assert [*satred.reduce(path).reducts()] == [*reduction.reducts()] == [("w",)]


def test_intervals_that_cannot_be_read_back_give_a_warning(tmp_path, caplog):
    frame = pd.DataFrame({"v": pd.interval_range(pd.Timedelta(0), periods=2), "d": ["p", "q"]})
    satred.reduce(frame).write(["v"], tmp_path / "out.csv")
    assert "'v' reads back as text" in caplog.text


def test_dominance_needs_both_bounds_to_ascend(tmp_path):
    options = {"criterion": "dominance-lower", "order": "d=c0,c1"}
    assert satred.reduce(write_column(tmp_path, ["[1,3]", "[2,4]"]), **options).core == ("a",)
    with pytest.raises(satred.InputError, match="has no order"):
        satred.reduce(write_column(tmp_path, ["[1,4]", "[2,3]"]), **options).count()
    options["order"] = {"a": ["[1,4]", "[2,3]"], "d": ["c0", "c1"]}
    assert satred.reduce(write_column(tmp_path, ["[1,4]", "[2,3]"]), **options).core == ("a",)


def test_rules_use_intersection(tmp_path):
    rules = satred.decision_rules(write_column(tmp_path, ["[1,3]", "[4,5]", "[2,3]"]))
    assert "if a meets [1,3] then d = c0  (support 2, confidence 1)" in map(repr, rules)


@pytest.mark.parametrize("version", ["version-1", "version-2"])
def test_certificates_about_intervals_as_text_still_verify(version):
    """The certificates were written before intervals were parsed, and must never be regenerated."""
    sources = {name: CERTIFICATES / "version-1" / name for name in ("intervals.csv", "reversed-interval.csv")}
    intervals = [pd.Interval(2, 4), pd.Interval(1, 3), pd.Interval(5, 6)]
    sources["frame.intervals"] = pd.DataFrame({"a": intervals, "d": ["p", "q", "p"]})
    for name, source in sources.items():
        verdict = satred.verify(source, CERTIFICATES / version / f"{name}.cert")
        assert verdict and verdict.note
    assert not satred.verify(
        sources["frame.intervals"][::-1], CERTIFICATES / version / "frame.intervals.cert"
    )
