"""A study states its settings and notes, marks invalid heuristics, and resumes from version 1."""

import json
import shutil
from dataclasses import replace
from decimal import Decimal
from importlib import import_module
from pathlib import Path

import pytest

import satred
from satred.study import figures
from satred.study.datasets import load_datasets
from satred.study.results import FoldAccuracy
from satred.study.tables import build_tables

# progress.jsonl was written by release 0.1.0, with these arguments.
FIXTURES = Path(__file__).parent / "version-1"
ARGUMENTS = [FIXTURES / "patients.csv", FIXTURES / "weather.arff", "--heuristic", "quickreduct,deletion"]
BINS = ["--bins", "width:2"]


@pytest.fixture
def output_directory(tmp_path):
    shutil.copy(FIXTURES / "progress.jsonl", tmp_path)
    return tmp_path


def test_version_1_journal_resumes_every_step(cli, output_directory):
    stored = (FIXTURES / "progress.jsonl").read_bytes()
    resumed = cli("compare", *ARGUMENTS, *BINS, "--out", output_directory, "--json").json
    assert resumed["record"]["steps_reused"] == len(stored.splitlines()) - 1
    assert (output_directory / "progress.jsonl").read_bytes() == stored
    # A difference here means that the stored steps are stale: see _KEY_SALT.
    fresh = cli("compare", *ARGUMENTS, *BINS, "--json").json
    for row in (*resumed["results"], *fresh["results"]):
        del row["seconds"]
    assert resumed["results"] == fresh["results"]


def test_changed_settings_reuse_no_step_and_appear_in_every_output(cli, output_directory):
    options = ["--radius", "12", "--missing", "value", "--criterion", "positive-region"]
    result = cli("compare", *ARGUMENTS, *options, "--out", output_directory)
    settings = "criterion positive-region, --radius 12, --missing value"
    files = {path.name: path.read_text("utf-8") for path in output_directory.iterdir() if path.is_file()}
    assert json.loads(files["study.json"])["steps_reused"] == 0
    assert files["progress.jsonl"].startswith((FIXTURES / "progress.jsonl").read_text())
    for text in (
        result.out,
        result.err,
        *(files[name] for name in ("tables.md", "report.html", "datasets.csv", "study.json")),
    ):
        assert settings in text
    assert files["tables.tex"].count("-radius 12") == files["tables.tex"].count(r"\caption") > 1
    for name in ("report.html", "tables.md", "notes.csv"):
        assert "row names from id" in files[name] and "radius: heat 12" in files[name]


def test_accuracy_is_not_reused_when_the_encoding_changes(tmp_path):
    def count_steps(**options):
        satred.compare(
            FIXTURES / "weather.arff", "deletion", accuracy="tree", folds=2, out=tmp_path, **options
        )
        return (tmp_path / "progress.jsonl").read_text().count('"accuracy"')

    assert count_steps(order="declared") < count_steps() == count_steps()


def test_settings_are_reported_per_dataset():
    path = FIXTURES / "patients.csv"
    tables = {"all": satred.read(path), "fewer": satred.read(path, ignore="rash", missing="value")}
    study = satred.compare(tables, "deletion", bins={"age": [30, 60]})
    common = "criterion generalized-decision, --bins age=30,60"
    assert study.settings == {
        "all": f"{common}, --missing wildcard",
        "fewer": f"{common}, --ignore rash, --missing value",
    }
    assert f"Settings for fewer: {study.settings['fewer']}." in str(study)


def test_gap_figure_marks_a_heuristic_that_does_not_preserve():
    study = satred.compare(
        [satred.example("ordered"), satred.example("cars-rated")], ["quickreduct", "deletion"]
    )
    (axes,) = figures.plot_gaps(study.results, study.heuristics, False).axes
    assert [(text.get_position()[1], text.get_text()) for text in axes.texts] == [
        (0, "does not preserve\nin 1 of 2 runs")
    ]
    invalid, valid = (tuple(points.get_facecolor()[0]) for points in axes.collections)
    assert invalid != valid


def test_fingerprints_match_release_0_1_0(tmp_path):
    """Covers the inputs that the stored journal lacks. The hashes depend on the repr of Costs and Group."""
    hypergraph_path, table_path = tmp_path / "edges.dat", tmp_path / "sets.csv"
    hypergraph_path.write_text("1 2\n2 3\n")
    table_path.write_text('tags,size,d\n"{x,y}",1.50,n\n{y},?,y\n{x},2,y\n')
    group_costs = satred.Costs(
        dict.fromkeys("123", Decimal(1)), {"lab": satred.Group(Decimal("0.5"), ("1", "2"))}
    )
    cases = [
        (hypergraph_path, None, "8dd5689497f514424731d4c245447f98bf84df326b4041d6429fbbcf3a1ccc88"),
        (
            hypergraph_path,
            {"1": 1, "2": 2.5, "3": 0},
            "ae6f5ea239f071ec5f5c13b8203ab12c527cd4f913b541b4caeb86d4e90fc5df",
        ),
        (hypergraph_path, group_costs, "f4336da200f919329e7b4592fa860a3b68c2b8787d9f9a8f10e204769de94aeb"),
        (table_path, None, "7ebd5c4599244934c4bd1eb27189c014653ebae6cb843999ff90500e7c3eb8f9"),
        (satred.example("ordered"), None, "92649253bfff38a10f6b76fc58f03efdea3baeb964b18939caac98f04a9cfade"),
    ]
    for source, costs, expected in cases:
        (dataset,) = load_datasets(source, None, {}, costs, {})
        assert dataset.fingerprint == expected


def test_an_iterator_argument_applies_to_every_data_set():
    tables = [satred.example(name, ignore=iter(["Price"])) for name in ("cars", "cars-rated")]
    assert [table.columns[0].name for table in tables] == ["Mileage", "Mileage"]
    study = satred.compare(tables, "johnson", require=iter(["Mileage"]))
    assert ["Mileage" in run.attributes for run in study.results] == [True, True]


def test_the_journal_is_not_reused_when_object_names_another_row(tmp_path):
    optima = []
    for first_name, second_name in ("xy", "yx"):
        (path := tmp_path / "table.csv").write_text(
            f"id,a,b,d\n{first_name},0,0,0\n{second_name},1,0,1\nz,0,1,1\n"
        )
        study = satred.compare(
            path, "deletion", criterion="decision-relative", object="x", out=tmp_path / "out"
        )
        optima.append(study.datasets[0].optimum)
    assert optima == [2, 1]


def test_accuracy_of_only_some_folds_is_not_tabulated():
    study = satred.compare(satred.example("cars-rated"), "johnson")
    keys = [("minimum", 1), ("minimum", 2), ("johnson", 2)]
    scores = tuple(FoldAccuracy("cars-rated", name, "tree", fold, 1, 0.5, None) for name, fold in keys)
    table = build_tables(replace(study, accuracy=scores))["accuracy-tree"]
    assert table.body.rows == [["cars-rated", "50.0 ± 0.0", "-"]]


def test_an_edited_constant_of_a_criterion_invalidates_the_journal(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "sized_criterion.py").write_text(
        "import satred\nfrom sized_settings import MIN_SIZE\n"
        "try:\n    from ..absent import UNUSED\nexcept ImportError:\n    pass\n"
        "def is_large(table, attributes):\n    return len(attributes) >= MIN_SIZE\n"
        "criterion = satred.Criterion.from_predicate('sized', is_large)\n"
    )
    (tmp_path / "sized_settings.py").write_text("MIN_SIZE = 1")
    criterion = import_module("sized_criterion").criterion

    def compute_fingerprint():
        return load_datasets(satred.example("cars-rated"), criterion, {}, None, {})[0].fingerprint

    fingerprint = compute_fingerprint()
    assert compute_fingerprint() == fingerprint
    (tmp_path / "sized_settings.py").write_text("MIN_SIZE = 3")
    assert compute_fingerprint() != fingerprint


def test_nominal_numbers_are_encoded_one_hot():
    rows = [[row % 20, "pq"[row % 2]] for row in range(120)]
    study = satred.compare(satred.read(rows, nominal="a1"), "deletion", accuracy="svm", folds=2)
    assert {fold.accuracy for fold in study.accuracy} == {1}


@pytest.mark.parametrize(("bins", "is_equal"), [("width:2", False), ("a1=width:2", True)])
def test_fingerprints_change_only_where_nominal_prevents_bins(bins, is_equal):
    table = satred.read([[1, "p"], [2, "q"], [9, "q"]], nominal="a1")
    columns = tuple(replace(column, is_nominal=False) for column in table.columns)
    sources = {"codes": table, "released": replace(table, columns=columns)}
    codes, released = load_datasets(sources, None, {"bins": bins}, None, {})
    assert (codes.fingerprint == released.fingerprint) == is_equal
