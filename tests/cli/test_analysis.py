"""The options of docs/analysis.md, through the command."""

import csv

import pytest

CLINIC = """\
id,age,pulse,"iron, total",rash,ill
p1,30,60.50,1,no,no
p2,31,90,1,no,yes
p3,70,61,?,yes,yes
p4,72,62,2,no,no
p5,50,95,3,yes,?
"""
COSTS = 'age,0\npulse,2,visit\n"iron, total",1\nrash,0.5,visit\nvisit,10\n'


@pytest.fixture(autouse=True)
def create_input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text(CLINIC)
    (tmp_path / "costs.csv").write_text(COSTS)
    (tmp_path / "g.dat").write_text("1 2\n2 3\n")


def test_the_reduced_table_has_the_original_values(cli, tmp_path):
    result = cli("minimum", "t.csv", "--bins", "width:2", "--costs", "costs.csv", "-o", "out.csv", "--json")
    assert result.json["reducts"] == [["pulse", "rash"]]
    assert (result.json["cost"], result.json["groups"]) == (12.5, ["visit"])
    assert result.json["cuts"] == {"age": [51], "pulse": [75.25], "iron, total": [1.5]}
    expected_rows = [[row[index] for index in (0, 2, 4, 5)] for row in csv.reader(CLINIC.splitlines())]
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines())) == expected_rows


@pytest.mark.parametrize("name", ["t.csv", "costs.csv"])
def test_an_input_is_never_overwritten(name, cli, tmp_path):
    assert cli("minimum", "t.csv", "--costs", "costs.csv", "-o", name).status == 2
    assert (tmp_path / "t.csv").read_text() == CLINIC and (tmp_path / "costs.csv").read_text() == COSTS


def test_top_lists_the_cheapest_reducts_in_order(cli):
    output = cli("minimum", "t.csv", "--costs", "costs.csv", "--top", 9, "--json").json
    assert (output["reducts"], output["costs"], output["complete"]) == ([["age"], ["pulse"]], [0, 12], True)


@pytest.mark.parametrize("command", ["all", "count", "minimum", "core"])
def test_forbidding_every_attribute_of_a_clause_is_infeasible(command, cli):
    result = cli(command, "t.csv", "--forbid", "age,pulse", "--forbid", "iron, total", "--json")
    assert (result.status, result.out) == (1, "")
    assert "telling row p1 from row p2 needs one of {age, pulse}" in result.err


def test_the_summary_and_json_state_the_constraints(cli):
    constraint_flags = ["--require", "rash", "--radius", "age=5", "--tolerate", "50%", "--object", "p1"]
    result = cli("minimum", "t.csv", *constraint_flags, "--json")
    expected_settings = {"require": ["rash"], "radius": {"age": 5}, "tolerate": 0.5, "object": "p1"}
    expected_counts = {"reducts": [["rash"]], "required_pairs": 2, "allowance": 1, "unseparated": 1}
    assert (expected_settings | expected_counts).items() <= result.json.items()
    for line in ("radius: age 5", "local: for row p1 only", "up to 1 of 2 required pairs", "required: rash"):
        assert line in result.err


def test_coverage_respects_constraints_and_writes_a_plot(cli, tmp_path):
    options = ["coverage", "t.csv", "--bins", "width:2"]
    points = cli(*options, "--json", "--plot", "c.svg").json["points"]
    assert [(point["cost"], point["coverage"]) for point in points] == [(0, 0), (1, 0.5), (2, 1)]
    assert "<svg" in (tmp_path / "c.svg").read_text()
    assert len(cli(*options, "--tolerate", 0.5).out.splitlines()) == 3
    assert cli(*options, "--require", "age", "--budget", 0).status == 1


def test_rules_as_json_and_text(cli):
    output = cli("rules", "t.csv", "--attributes", "rash", "--json").json
    assert output["rules"] == [
        {
            "conditions": [["rash", "=", "yes"]],
            "conclusions": [[["ill", "=", "yes"]]],
            "support": 1,
            "matching": 1,
            "confidence": 1,
            "row": "p3",
            "typed_conditions": [{"attribute": "rash", "relation": "=", "operand": "yes"}],
            "typed_conclusions": [[{"attribute": "ill", "relation": "=", "operand": "yes"}]],
        }
    ]
    assert (output["uncovered"], output["complete"]) == (3, True)
    assert "if a >= 4 and c >= 2 then decision >= 3  (support 3," in cli("rules", "--example", "ordered").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("minimum t.csv --top 0", "from 1"),
        ("minimum t.csv --top 2 --all", "cannot be combined with --all"),
        ("minimum t.csv -o out.xlsx", "CSV or TSV"),
        ("minimum g.dat -o out.csv", "needs a table"),
        ("all g.dat --tolerate 0.1", "needs a table"),
        ("all g.dat --bins entropy", "needs a table"),
        ("all t.csv --object p5", "has no decision"),
        ("all t.csv --no-id --object 6", "from 1 to 5"),
        ("check t.csv age --forbid age", "is forbidden"),
        ("coverage t.csv --budget -1", "negative"),
        ("coverage t.csv --engine ilp", "only the search engine"),
        ("coverage t.csv --plot c.gif", ".png"),
        ("rules t.csv --fuse", "does not apply"),
        ("rules --example decision-context --min-support 0", "does not apply"),
        ("rules g.dat", "no rules"),
    ],
)
def test_invalid_options_are_rejected(arguments, message, cli):
    result = cli(*arguments.split())
    assert (result.status, result.out) == (2, "") and message in result.err


def test_engines_agree_on_approximate_reducts_of_heart_disease(data, cli):
    path = data / "tables/heart-c.arff"
    assert "the raw numbers in chol, thalach" in cli("count", path).err
    options = [path, "--bins", "frequency:4", "--tolerate", 0.01, "--json"]
    reducts = [cli("all", *options, "--engine", engine).json["reducts"] for engine in ("sat", "search")]
    assert sorted(reducts[0]) == sorted(reducts[1])
    curve = cli("coverage", *options).json["points"]
    assert (
        cli("minimum", *options, "--engine", "ilp").json["size"]
        == curve[-1]["cost"]
        == min(map(len, reducts[0]))
    )
