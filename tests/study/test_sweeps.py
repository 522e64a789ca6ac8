"""`compare` under every setting of `reduce`, with sweeps and with users' criteria."""

import inspect
import sys
from pathlib import Path

import numpy as np
import pytest

import satred
from satred.study import report
from satred.study.sweeps import SETTING_NAMES, list_variants
from tests.tables import make_table

pytestmark = pytest.mark.filterwarnings("ignore::satred.TrivialReductWarning")

RNG = np.random.default_rng(1)
ROWS, DECISIONS = RNG.integers(4, size=(30, 7)).tolist(), RNG.integers(2, size=30).tolist()
TABLE = make_table(ROWS, DECISIONS)


@pytest.fixture(autouse=True)
def skip_report(monkeypatch):
    monkeypatch.setattr(report, "write_report", lambda *arguments: None)


def test_compare_takes_every_keyword_of_reduce():
    keywords = {*inspect.signature(satred.compare).parameters, *SETTING_NAMES, "source"}
    assert keywords >= inspect.signature(satred.reduce).parameters.keys()


@pytest.mark.parametrize(
    "settings",
    [
        {"require": "0", "forbid": "1"},
        {"tolerate": 0.05, "forbid": "2"},
        {"object": 3},
        {"criterion": "gini", "epsilon": 0.3, "require": "6"},
        {"bins": "minimum"},
    ],
    ids=str,
)
def test_settings_apply_to_heuristics_and_optimum(settings):
    study, reduction = satred.compare(TABLE, seeds=1, **settings), satred.reduce(TABLE, **settings)
    runs = [run for run in study.results if run.status != "not applicable"]
    assert {"deletion", "genetic"} < {run.heuristic for run in runs}
    assert ("forward" in study.heuristics) == ("epsilon" in settings)
    for run in runs:
        assert run.optimum == reduction.minimum().size and run.gap == run.size - run.optimum
        assert reduction.check(run.attributes).preserves
    assert all(name in study.settings["the table"] for name in settings)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"delta": "0.1, 0.2", "metric": "manhattan"}, [", delta 0.1", ", delta 0.2"]),
        ({"delta": np.array([0.1, 0.2])}, [", delta 0.1", ", delta 0.2"]),
        ({"epsilon": [0, 0.1], "t_norm": ["product"]}, [", epsilon 0", ", epsilon 0.1"]),
        ({"radius": ["1,2", "a=3"]}, [", radius 1", ", radius 2"]),
        ({"bins": ["width:3", "cuts:1,2"]}, [", bins width:3", ", bins cuts:1,2"]),
        ({"bins": ["entropy", "a=cuts:1,2"], "require": ["a", "b"]}, [""]),
    ],
)
def test_lists_of_values_are_swept(arguments, expected):
    assert [variant.name_suffix for variant in list_variants(arguments)] == expected


def test_decimal_comma_is_not_taken_for_a_sweep():
    with pytest.raises(satred.InputError, match=r"write 0\.15 for one value"):
        list_variants({"delta": "0,15"})


def test_sweep_equals_separate_studies_and_reuses_their_steps(tmp_path):
    def run_study(epsilon):
        return satred.compare(TABLE, ["forward"], criterion="entropy", epsilon=epsilon, out=tmp_path)

    singles = [run_study(epsilon) for epsilon in (0, 0.5)]
    sweep = run_study("0,0.5")
    assert [run.dataset for run in sweep.results] == ["the table, epsilon 0", "the table, epsilon 0.5"]
    assert [run[1:] for run in sweep.results] == [study.results[0][1:] for study in singles]
    assert singles[1].record["steps_reused"] == 0 and sweep.results[0].optimum > sweep.results[1].optimum


def test_command_sweeps_and_applies_a_file_of_sets_to_every_value(cli, tmp_path):
    (sets := tmp_path / "mine.csv").write_text("Mileage;Max-Speed\nPrice;Size\n")
    arguments = ["--example", "cars-rated", "--heuristic", "none", "--sets", sets, "--forbid", "Price"]
    result = cli("compare", *arguments, "--tolerate", "0%,50%", "--json")
    assert result.status == 0
    assert [(run["dataset"], run["optimum"], run["status"]) for run in result.json["results"]] == [
        (f"cars-rated, tolerate {value}", optimum, status)
        for value, optimum in (("0%", 2), ("50%", 1))
        for status in ("ok", "failed")
    ]


def test_journal_is_reused_until_the_code_of_the_criterion_changes(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("swept_criterion.py").write_text(
        "import satred\nfrom swept_helper import is_large\n"
        "def preserves(table, names): return is_large(names)\n"
        "large = satred.Criterion.from_predicate('large', preserves)\n"
    )

    def run_study(size):
        Path("swept_helper.py").write_text(f"def is_large(names): return len(names) >= {size}\n")
        arguments = ["--example", "cars-rated", "--criterion", "swept_criterion:large", "--out", "study"]
        study = cli("compare", *arguments, "--heuristic", "deletion", "--json").json
        del sys.modules["swept_criterion"], sys.modules["swept_helper"]
        return study["criterion"], study["results"][0]["optimum"], study["record"]["steps_reused"] > 0

    assert [*map(run_study, (2, 2, 3))] == [("large", 2, False), ("large", 2, True), ("large", 3, False)]


def test_closures_with_different_values_share_no_step(tmp_path):
    def run_study(size):
        criterion = satred.Criterion.from_predicate("large", lambda table, names: len(names) >= size)
        return satred.compare(TABLE, ["deletion"], criterion=criterion, out=tmp_path).datasets[0].optimum

    assert [*map(run_study, (1, 2))] == [1, 2]


def test_decimal_commas_in_a_list_are_rejected():
    with pytest.raises(satred.InputError, match="repeats a value"):
        satred.compare(
            satred.example("cars-rated"), "deletion", criterion="positive-region", delta="0,1,0,15"
        )
