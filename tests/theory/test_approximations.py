from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import satred
from satred.theory import approximations
from tests.definitions import dominance, tolerance
from tests.tables import make_table
from tests.theory.samples import NUMBERS, SETS, generate_rows, parse_objects

MISSING = st.sampled_from(["wildcard", "value"])


def compute_regions(target, lower_granules, upper_granules):
    lower = frozenset(x for x, granule in enumerate(lower_granules) if granule <= target)
    upper = frozenset(x for x, granule in enumerate(upper_granules) if granule & target)
    return frozenset(target), lower, upper, upper - lower


def parse_regions(result):
    return [tuple(map(parse_objects, (item.rows, item.lower, item.upper, item.boundary))) for item in result]


def draw_parameters(data, rows, max_decision_count=1):
    subset = data.draw(st.sets(st.integers(0, len(rows[0]) - 1)))
    decisions = data.draw(
        generate_rows(st.integers(0, 2), max_columns=max_decision_count, row_count=len(rows))
    )
    return subset, decisions, data.draw(st.sets(st.integers(0, len(rows) - 1)))


@given(rows=generate_rows(NUMBERS) | generate_rows(SETS), missing=MISSING, data=st.data())
def test_tolerance_approximations_match_definition(rows, missing, data):
    subset, decisions, target = draw_parameters(data, rows, 2)
    source = make_table(rows, *zip(*decisions, strict=True), missing=missing)
    granules = tolerance.compute_granules(rows, subset, missing)
    granule_result = satred.granules(source, attributes=subset)
    assert [parse_objects(granule_result[x + 1]) for x in range(len(rows))] == granules
    assert len(granule_result.distinct) == len({*map(frozenset, granules)})
    result = satred.approximate(source, attributes=subset)
    classes = [{x for x, other in enumerate(decisions) if other == decision} for decision in decisions]
    expected = {compute_regions(members, granules, granules) for members in classes}
    assert set(parse_regions(result)) == expected
    positive = tolerance.compute_positive_region(granules, [*map(tuple, decisions)])
    assert result.quality == Fraction(len(positive), len(rows))
    if len(expected) > 1:
        assert result.accuracy == Fraction(len(positive), sum(len(upper) for _, _, upper, _ in expected))
    target_result = satred.approximate(source, [x + 1 for x in target], attributes=subset)
    assert parse_regions(target_result) == [compute_regions(target, granules, granules)]


@given(rows=generate_rows(NUMBERS), missing=MISSING, data=st.data())
def test_dominance_approximations_match_definition(rows, missing, data):
    subset, decisions, target = draw_parameters(data, rows, 2)
    source = make_table(rows, *zip(*decisions, strict=True), missing=missing)
    preferences = [data.draw(st.sampled_from(["gain", "cost", "none"])) for _ in source.columns]
    columns = tuple(
        replace(column, preference=preference)
        for column, preference in zip(source.columns, preferences, strict=True)
    )
    source, options = replace(source, columns=columns), {"attributes": subset, "relation": "dominance"}

    def transpose_relation(cones):
        return [{y for y, cone in enumerate(cones) if x in cone} for x in range(len(rows))]

    upward_cones = dominance.compute_cones(rows, subset, preferences, missing)
    upward, downward_cones = (
        dominance.compute_upward_classes(decisions, preferences[len(rows[0]) :]),
        transpose_relation(upward_cones),
    )
    upward_regions = {compute_regions(members, upward_cones, downward_cones) for members in upward}
    downward_regions = {
        compute_regions(members, downward_cones, upward_cones) for members in transpose_relation(upward)
    }
    result = satred.approximate(source, **options)
    assert (
        set(parse_regions(result)[: len(upward_regions)]),
        set(parse_regions(result)[len(upward_regions) :]),
    ) == (upward_regions, downward_regions)
    assert set(parse_regions(satred.approximate(source, downward=True, **options))) == downward_regions
    assert result.quality == Fraction(len(dominance.compute_quality(upward_cones, upward)), len(rows))
    for downward, cones in ((False, (upward_cones, downward_cones)), (True, (downward_cones, upward_cones))):
        granule_result = satred.granules(source, downward=downward, **options)
        assert [parse_objects(granule_result[x + 1]) for x in range(len(rows))] == cones[0]
        target_result = satred.approximate(source, [x + 1 for x in target], downward=downward, **options)
        assert parse_regions(target_result) == [compute_regions(target, *cones)]


def test_results_match_published_examples(cli):
    def run_approximate(*arguments):
        return cli("approximate", "--json", "--example", *arguments).json["approximations"]

    assert run_approximate("students", "--rows", "x1,x2,x3,x6")[0]["lower"] == ["x2", "x3", "x6"]
    assert run_approximate("students", "--rows", "x1", "--rows", "x4")[0]["upper"] == ["x1", "x4", "x5"]
    assert [approximation["lower"] for approximation in run_approximate("ordered")[:2]] == [
        ["x5", "x6", "x9"],
        ["x2", "x5", "x6", "x8", "x9"],
    ]
    granules = cli("approximate", "--example", "students", "--json").json["granules"]
    assert [granule["rows"] for granule in granules] == [["x1", "x4", "x5"], ["x2", "x3"], ["x6"]]


def test_windsor_approximation_sizes(data):
    result = satred.approximate(data / "ordered" / "windsor.isf", relation="dominance")
    sizes = [approximation.sizes for approximation in result if approximation.sizes["rows"] < 546]
    assert [size["lower"] for size in sizes] == [90, 200, 294, 46, 179, 337]
    assert [size["upper"] for size in sizes[:3]] == [209, 367, 500]


def test_criterion_selects_relation_and_radius_enlarges_granules(cli):
    output = cli("approximate", "--example", "ordered", "--criterion", "positive-region", "--json").json
    assert (output["criterion"], output["quality"]) == ("tolerance", 1)
    assert satred.granules(make_table([[1], [2], [4]]), radius=1)[2] == ("1", "2")


def test_invalid_input_is_rejected(cli, monkeypatch):
    assert "'x11' is not a row" in cli("approximate", "--example", "ordered", "--rows", "x11").err
    assert "--relation dominance" in cli("approximate", "--example", "cars-rated", "--downward").err
    monkeypatch.setattr(approximations, "MAX_GRANULE_MEMBERS", 5)
    monkeypatch.setattr(approximations, "MAX_CELLS", 39)
    assert "too many to list" in cli("approximate", "--example", "cars").err
    assert "4 classes in 10 rows" in cli("approximate", "--example", "ordered").err


def test_a_repeated_row_name_is_no_index(tmp_path):
    (path := tmp_path / "table.csv").write_text(",a,b\nx,1,1\ny,1,1\nx,2,2\n")
    granules = satred.granules(path)
    assert granules["y"] == ("x", "y")
    with pytest.raises(satred.InputError, match="'x' names 2 rows"):
        granules["x"]
    with pytest.raises(satred.InputError, match="'x' names 2 rows"):
        satred.matrix(path, "indiscernibility")["x", "y"]
