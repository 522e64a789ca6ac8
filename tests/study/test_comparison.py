import json
import sys
from decimal import Decimal
from itertools import combinations

import numpy as np
import pytest

import satred
from satred.study import runner
from satred.study.ranking import apply_holm_correction
from tests.definitions.reducts import find_minimal_transversals
from tests.tables import generate_edges, make_hypergraph, make_table

# Johnson's heuristic selects the central vertex first, so it returns a superset of a reduct.
SPIDER_GRAPH = [[0, 1], [0, 2], [0, 3], [1, 4], [2, 5], [3, 6]]


@pytest.mark.parametrize("costs", [None, [3, 0, 1.5, 2, 0.25, 7, 1, 1, 4]])
def test_run_results_match_brute_force(costs):
    edges_by_name = {f"g{seed}": generate_edges(seed) for seed in range(6)} | {"spider": SPIDER_GRAPH}
    study = satred.compare(
        {name: make_hypergraph(9, edges) for name, edges in edges_by_name.items()}, seeds=2, costs=costs
    )

    def compute_cost(subset):
        return sum(Decimal(str(costs[attribute])) if costs else 1 for attribute in subset)

    successful_runs = [row for row in study.results if row.status == "ok"]
    assert len(successful_runs) == 7 * 5 and any(row.gap for row in successful_runs)
    for row in successful_runs:
        reducts, selected = (
            find_minimal_transversals(9, edges_by_name[row.dataset]),
            frozenset(map(int, row.attributes)),
        )
        assert row.optimum == row.lower_bound == min(map(compute_cost, reducts)) and row.optimum_proved
        assert (row.size, row.cost, row.gap) == (
            len(selected),
            compute_cost(selected),
            compute_cost(selected) - row.optimum,
        )
        assert row.preserves and row.minimal == (selected in reducts)
        assert row.shorter == sum(len(reduct) < row.size for reduct in reducts)
    inapplicable_heuristics = {row.heuristic for row in study.results if row.status == "not applicable"}
    assert inapplicable_heuristics == {"max-discernibility", "quickreduct", "entropy"}


def test_summary_aggregates_runs(tmp_path):
    (tmp_path / "tool.csv").write_text("1,2,3\n0,4,5,6\n0,1,2,3,4\n0\nnine\n")
    study = satred.compare(make_hypergraph(7, SPIDER_GRAPH), [], sets=tmp_path / "tool.csv")
    (summary,) = study.summary
    assert (summary.runs, summary.failed, summary.preserving, summary.minimal, summary.hits) == (
        5,
        1,
        3,
        2,
        1,
    )
    assert (summary.mean_cost, summary.sd_cost, summary.mean_gap) == (4, 1, 1)
    assert (study.results[3].preserves, study.results[3].gap, study.results[3].shorter) == (False, None, None)


def test_unproved_optimum_is_reported_as_lower_bound(cli, tmp_path):
    (tmp_path / "g.dat").write_text(
        "\n".join(" ".join(map(str, edge)) for edge in generate_edges(0, 300, 3000))
    )
    result = cli("compare", tmp_path / "g.dat", "--heuristic", "johnson", "--time-limit", 0.5, "--json")
    (row,) = result.json["results"]
    assert result.status == 3 and "PARTIAL" in result.err
    assert (row["optimum"], row["optimum_proved"], row["gap"], row["shorter"]) == (None, False, None, None)
    assert row["gap_at_least"] < row["gap_at_most"] == row["size"] - row["lower_bound"]


def test_command_prints_json_and_text(cli):
    result = cli("compare", "--example", "ordered", "--example", "cars-rated", "--seeds", 3, "--json")
    assert result.status == 0 and len(result.json["results"]) == 2 * (6 + 3)
    assert {(row["dataset"], row["optimum"]) for row in result.json["results"]} == {
        ("ordered", 3),
        ("cars-rated", 2),
    }
    assert "criterion dominance-lower" in result.err
    assert "information-tree" in cli("compare", "--example", "ordered").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--heuristic", "none"], "nothing to compare"),
        (["--heuristic", "jonson"], "did you mean"),
        (["--seeds", "0"], "--seeds must give at least one seed"),
        (["--time-limit", "-1"], "number of seconds"),
        (["--example", "cars"], "two data sets are named"),
        (["--accuracy"], "needs a table with a decision"),
        (["--accuracy", "--folds", "1"], "--folds must be at least 2"),
        (["--plugin", "mine"], "module:function"),
        (["--criterion", "dominance"], "satred: cars: "),
        (["--criterion", "dominance"], "column 'Price' has no order"),
    ],
)
def test_invalid_arguments_exit_with_status_2(cli, arguments, message):
    result = cli("compare", "--example", "cars", *arguments)
    assert result.status == 2 and message in result.err


@pytest.mark.parametrize(
    ("module", "option"), [("matplotlib", "--out=x"), ("jinja2", "--out=x"), ("sklearn", "--accuracy")]
)
def test_missing_extra_error_names_install_command(cli, monkeypatch, tmp_path, module, option):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, module, None)
    result = cli("compare", "--example", "ordered", option)
    assert result.status == 2 and 'pip install ".[study]"' in result.err


def test_missing_scipy_omits_only_ranking(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.stats", None)
    result = cli("compare", "--example", "ordered", "--example", "cars", "--json")
    assert result.status == 0 and result.json["ranking"] is None and "pip install scipy" in result.err


class TestResuming:
    @pytest.fixture
    def heuristic_calls(self, monkeypatch):
        recorded_calls, original = [], runner.StudyRunner.run_heuristic

        def record_call(self, dataset, name, seed):
            recorded_calls.append((dataset.name, name))
            return original(self, dataset, name, seed)

        monkeypatch.setattr(runner.StudyRunner, "run_heuristic", record_call)
        monkeypatch.setattr("satred.study.report.write_report", lambda *_: None)
        return recorded_calls

    def test_interrupted_study_repeats_no_step(self, heuristic_calls, tmp_path):
        def interrupt_on_step(status):
            if status == "b, deletion":
                raise KeyboardInterrupt

        datasets = {"a": make_hypergraph(7, SPIDER_GRAPH), "b": make_hypergraph(9, generate_edges(1))}
        with pytest.raises(satred.Interrupted) as exception_info:
            satred.compare(datasets, ["johnson", "deletion"], out=tmp_path, progress=interrupt_on_step)
        partial = exception_info.value.partial
        assert not partial.complete and str(partial).startswith("PARTIAL")
        with (tmp_path / "progress.jsonl").open("a") as journal:
            journal.write('\n{"key": "half a li')
        for _ in range(2):
            study = satred.compare(datasets, ["johnson", "deletion"], out=tmp_path)
            assert (
                len(heuristic_calls) == len(set(heuristic_calls)) == 4
                and study.results[:2] == partial.results
            )

    def test_changed_data_is_recomputed(self, heuristic_calls, tmp_path):
        for decisions, size in ([0, 1, 1], 1), ([0, 1, 2], 2):
            study = satred.compare(make_table([[0, 0], [1, 0], [1, 1]], decisions), "johnson", out=tmp_path)
            assert (study.results[0].size, study.results[0].optimum) == (size, size)

    def test_timed_out_step_is_retried_only_with_greater_time_limit(self, heuristic_calls, tmp_path):
        for time_limit, call_count, status in (
            (0, 1, "failed"),
            (0, 1, "failed"),
            (30, 2, "ok"),
            (None, 2, "ok"),
        ):
            study = satred.compare(satred.example("ordered"), "johnson", out=tmp_path, time_limit=time_limit)
            assert (len(heuristic_calls), study.results[0].status) == (call_count, status)

    def test_unknown_journal_version_is_rejected(self, tmp_path):
        (tmp_path / "progress.jsonl").write_text(json.dumps({"format": "satred study", "version": 99}))
        with pytest.raises(satred.InputError, match="not a study of this version"):
            satred.compare(satred.example("ordered"), out=tmp_path)


def test_accuracy_selects_attributes_per_fold():
    # Each of ten rows requires a distinct attribute, which a fold omits if that row is in its test set.
    rows = [[int(row == column) for column in range(10)] for row in range(30)]
    source = make_table(rows, [1] * 10 + [0] * 20)
    study = satred.compare(
        source, "johnson", plugins=lambda task: range(len(task.X) // 12), seeds=1, accuracy=True
    )
    sizes = {(score.selection, score.size) for score in study.accuracy}
    assert sizes == {("all attributes", 10), ("minimum", 8), ("johnson", 8), ("lambda", 2)}
    assert len(study.accuracy) == 4 * 3 * 5
    assert {score.accuracy for score in study.accuracy if score.selection == "minimum"} == {4 / 6}


def test_accuracy_encodes_numeric_set_valued_and_missing_cells():
    rows = [
        [None if row == 3 else row % 2 * 100 + row, frozenset("ab") if row % 2 else frozenset("c"), None]
        for row in range(20)
    ]
    source = make_table(rows, [row % 2 for row in range(20)])
    study = satred.compare(
        source, [], plugins={"sets": lambda _: [1], "nothing": lambda _: []}, seeds=1, accuracy=True
    )
    scores = {
        name: {score.accuracy for score in study.accuracy if score.selection == name}
        for name in ("sets", "nothing")
    }
    assert scores == {"sets": {1.0}, "nothing": {0.5}} and not any(score.note for score in study.accuracy)


def test_ranking_matches_closed_form_statistics(tmp_path):
    """On all six data sets, heuristic a is best and c does not preserve."""
    datasets = {f"d{size}": make_hypergraph(size, [[0]]) for size in range(3, 9)}
    lines = [
        f"{name},{tool},{attributes}"
        for name in datasets
        for tool, attributes in zip("bca", ("0 1", "1", "0"), strict=True)
    ]
    (tmp_path / "sets.csv").write_text("\n".join(["dataset,heuristic,attributes", *lines]))
    ranking = satred.compare(datasets, [], sets=tmp_path / "sets.csv").ranking
    assert list(ranking.ranks.items()) == [("a", 1), ("b", 2), ("c", 3)]
    assert (ranking.friedman_statistic, ranking.friedman_p) == pytest.approx((12, np.exp(-6)))
    assert list(ranking.pairs) == [(*pair, 6, 0, 2 / 64, 6 / 64) for pair in combinations("abc", 2)]
    assert ranking.find_cliques() == [(0, 2)]
    significant_pairs = [
        pair._replace(holm_p=0.01 if pair[:2] == ("a", "c") else 0.5) for pair in ranking.pairs
    ]
    assert ranking._replace(pairs=significant_pairs).find_cliques() == [(0, 1), (1, 2)]


def test_ranking_of_tied_heuristics_has_no_friedman_test():
    ranking = satred.compare({name: make_hypergraph(1, [[0]]) for name in "ab"}, seeds=1).ranking
    assert set(ranking.ranks.values()) == {2.5} and ranking.friedman_p is None
    assert {pair.holm_p for pair in ranking.pairs} == {1}


def test_holm_correction():
    assert apply_holm_correction([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_costs_include_group_fees():
    prices = dict.fromkeys("0123456", Decimal(1))
    costs = satred.Costs(prices, {"lab": satred.Group(Decimal("0.5"), ("1", "2"))})
    (row,) = satred.compare(make_hypergraph(7, SPIDER_GRAPH), "johnson", costs=costs).results
    assert (row.cost, row.optimum, row.gap) == (Decimal("4.5"), Decimal("3.5"), 1)


@pytest.mark.parametrize("discretization", [{}, {"bins": "0=cuts:5"}, {"radius": "0=1"}])
def test_discretization_applies_to_heuristics_and_optimum(discretization):
    source = make_table([[1, 0], [2, 1], [9, 1]], [0, 1, 2])
    study = satred.compare(source, ["johnson", "entropy"], **discretization)
    assert {(row.size, row.gap) for row in study.results} == {(2 if discretization else 1, 0)}


def test_progress_fraction_counts_completed_datasets():
    reports = []
    satred.compare({name: make_hypergraph(1, [[0]]) for name in "ab"}, "johnson", progress=reports.append)
    assert {(report[0], report.fraction) for report in reports} == {("a", 0), ("b", 0.5)}
