"""Estimates of the number of reducts, and the forecasts of long enumerations."""

import json
import math
from collections import Counter
from decimal import Decimal
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from numba.core import event

import satred
from satred.cnf.simplify import decompose_clauses
from satred.engines.common import thresholds
from satred.engines.enumeration import Enumeration
from satred.engines.estimation import estimator as estimator_module
from satred.engines.estimation import monitor, query_tree
from satred.engines.estimation.estimator import CountEstimator, SamplingOptions
from satred.engines.estimation.statistics import compute_approximation
from satred.runtime.execution import ExecutionContext
from satred.runtime.forecast import Forecast, ForecastReport
from satred.runtime.pausing_deadline import start_pausing_deadline
from tests.definitions.reducts import find_minimal_sets, find_minimal_transversals
from tests.tables import generate_edges, make_hypergraph, make_table, write_edge_file


def create_estimator(reduction, source="clauses", thread_count=1, **options):
    execution, options = ExecutionContext(), SamplingOptions(**options)
    problem = reduction.build_problem(execution)
    if source == "clauses":
        decomposition = decompose_clauses(problem.build_all_clauses(execution), problem.attribute_count)
        return CountEstimator.from_decomposition(decomposition, problem.attribute_count, options)
    queries = [
        query_tree.create_lazy_query(problem.open_lazy_clauses(0, execution))
        if source == "lazy"
        else query_tree.create_violation_query(problem, execution)
        for _ in range(thread_count)
    ]
    return CountEstimator.from_queries(queries, problem.attribute_count, options)


def draw_samples(estimator, sample_count, jobs=1):
    scheduler = ExecutionContext(jobs=jobs).scheduler
    estimator.sample_while(lambda: estimator.sample_count < sample_count, scheduler)
    return estimator


def set_width(monkeypatch, width):
    monkeypatch.setattr(estimator_module, "_MAX_INITIAL_WIDTH", width)
    monkeypatch.setattr(estimator_module, "_MAX_WIDTH", width)
    monkeypatch.setattr(query_tree.QueryTree, "batch_size", width)


def assert_exact(estimator, reducts, attribute_count, max_size):
    expected = [reduct for reduct in reducts if max_size is None or len(reduct) <= max_size]
    assert estimator.estimate_total().estimate == len(expected)
    by_size = {size: entry.estimate for size, entry in estimator.estimate_by_size().items()}
    assert by_size == Counter(map(len, expected))
    frequencies = [sum(attribute in reduct for reduct in expected) for attribute in range(attribute_count)]
    assert [entry.estimate for entry in estimator.estimate_by_attribute()] == frequencies


@pytest.mark.parametrize("seed", range(12))
def test_sample_wider_than_the_tree_is_exact(seed):
    # Two components, a core attribute, and attribute 11 as a copy of 0.
    edges = generate_edges(seed, 6, 5, 2) + [[6 + v for v in edge] for edge in generate_edges(seed, 4, 3, 2)]
    edges = [[*edge, 11] if 0 in edge else edge for edge in edges] + [[10]]
    reducts, reduction = find_minimal_transversals(12, edges), satred.reduce(make_hypergraph(12, edges))
    for max_size in (None, 0, 5, 6):
        estimator = create_estimator(reduction, max_size=max_size, counts_attributes=True)
        assert_exact(draw_samples(estimator, 2), reducts, 12, max_size)


@pytest.mark.parametrize("source", ["lazy", "violations"])
@pytest.mark.parametrize("seed", range(6))
def test_queried_clauses_give_the_same_tree(monkeypatch, source, seed):
    set_width(monkeypatch, 1000)
    if seed % 3:
        monkeypatch.setattr(query_tree, "_BRANCHING_CLAUSES", 2)
        monkeypatch.setattr(query_tree, "_REFUTING_CLAUSES", 0)
    rng = np.random.default_rng(seed)
    cells = [0, 1, 2, None] if seed % 2 else [0, 1, 2]
    rows = [[cells[index] for index in row] for row in rng.integers(len(cells), size=(9, 9))]
    clauses = [
        {a for a in range(9) if None not in (x[a], y[a]) and x[a] != y[a]} for x in rows[:4] for y in rows[4:]
    ]
    forbidden = max(set(range(1, 9)) - {min(clause) for clause in clauses if len(clause) == 1})
    reducts = find_minimal_sets(
        9, lambda subset: 0 in subset and all(clause & subset - {forbidden} for clause in clauses if clause)
    )
    assert reducts
    table = make_table(rows, [0] * 4 + [1] * 5)
    for max_size in (None, 3):
        reduction = satred.reduce(table, "decision-relative", require="0", forbid=str(forbidden))
        estimator = create_estimator(reduction, source, max_size=max_size, counts_attributes=True)
        assert_exact(draw_samples(estimator, 1), reducts, 9, max_size)


def test_narrow_samples_are_unbiased(monkeypatch):
    set_width(monkeypatch, 3)
    edges = [[*edge, 12] if 0 in edge else edge for edge in generate_edges(3, 12, 14, 3)]
    reducts = find_minimal_transversals(13, edges)
    estimator = create_estimator(satred.reduce(make_hypergraph(13, edges)), counts_attributes=True)
    estimate, (low, high) = draw_samples(estimator, 600, jobs=2).estimate_total()
    assert low < high and estimate == pytest.approx(len(reducts), rel=0.08)
    frequencies = [sum(attribute in reduct for reduct in reducts) for attribute in range(13)]
    assert [entry.estimate for entry in estimator.estimate_by_attribute()] == pytest.approx(
        frequencies, rel=0.2, abs=2
    )


def test_intervals_cover_the_count_about_as_often_as_they_claim(monkeypatch):
    set_width(monkeypatch, 16)
    reduction = satred.reduce(make_hypergraph(24, generate_edges(0, 24, 30, 8)), engine="sat")
    expected = reduction.count().count
    totals = [draw_samples(create_estimator(reduction, seed=seed), 12).estimate_total() for seed in range(40)]
    assert sum(low <= expected <= high for _, (low, high) in totals) >= 34
    assert all(high < 2 * low for _, (low, high) in totals) and len(set(totals)) > 30
    assert draw_samples(create_estimator(reduction, seed=0), 12).estimate_total() == totals[0]


def test_estimate_exceeds_the_range_of_a_float():
    edges = [[3 * index, 3 * index + 1, 3 * index + 2] for index in range(700)]
    estimator = draw_samples(create_estimator(satred.reduce(make_hypergraph(2100, edges))), 1)
    assert abs(Decimal(estimator.estimate_total().estimate) / 3**700 - 1) < 0.001


def test_few_or_heavy_tailed_samples_give_no_interval():
    def approximate(values):
        return compute_approximation(np.log(values), np.full(len(values), 1 / len(values)))

    # The standard error is 3.33, and the t quantile 2.262.
    assert approximate([90, 110] * 5) == (100, (92, 108))
    assert approximate([90, 110] * 3) == (100, None)
    assert approximate([10] * 19 + [1810]) == (100, None)


def test_finished_count_is_its_own_estimate(cli):
    reduction = satred.reduce(satred.example("cars-rated"))
    result = reduction.count(estimate=True)
    assert result == 2 and (result.estimate, result.interval, result.caveat) == (2, (2, 2), None)
    profile = satred.profile(reduction, estimate=True)
    assert profile.estimate_by_attribute == profile.frequency == satred.profile(reduction).frequency
    assert cli("count", "--example", "cars-rated", "--estimate").out == "2\nsize 2: 2\n"
    fields = cli("count", "--example", "cars-rated", "--estimate", "--json").json
    assert (fields["count"], fields["estimate"], fields["interval"]) == (2, 2, [2, 2])
    assert "--seed" in cli("count", "--example", "cars-rated", "--estimate", "--seed", "-1").err


@pytest.fixture
def stop_after_samples(monkeypatch):
    """Replace the search by one that never ends, and the time limit by one that expires after 10 samples."""

    def count_forever(enumeration, problem, execution):
        enumeration._decompose_problem(problem, execution)
        while True:
            execution.check()

    def sample_until_timeout(estimator, should_continue, scheduler):
        sample_while(estimator, lambda: estimator.sample_count < 10, scheduler)
        raise satred.TimeLimitError

    sample_while = CountEstimator.sample_while
    monkeypatch.setattr(Enumeration, "count_reducts", count_forever)
    monkeypatch.setattr(CountEstimator, "sample_while", sample_until_timeout)


def test_estimate_never_appears_as_a_count(cli, tmp_path, stop_after_samples):
    path = write_edge_file(tmp_path / "edges.dat", 60, 40, 12)
    result = satred.reduce(path, jobs=1).count(estimate=True, seed=3)
    low, high = result.interval
    assert 10**6 < low < result.estimate < high and result.count == 0 and result != result.estimate
    assert sum(result.estimate_by_size.values()) == pytest.approx(result.estimate, rel=0.001)
    assert str(result).startswith("ESTIMATE: about ")
    assert [*result.to_frame().columns] == ["size", "estimate", "low", "high"]
    with pytest.raises(satred.SatredError):
        int(result)
    arguments = ("count", path, "--estimate", "--seed", 3, "--jobs", 1)
    status, out, err = cli(*arguments)
    assert status == 0 and all("about " in line for line in out.splitlines())
    assert "ESTIMATE from 10 samples with seed 3" in err
    fields = json.loads(cli(*arguments, "--json", "--plot", tmp_path / "plot.svg").out, parse_float=Decimal)
    assert (fields["count"], fields["complete"], fields["interval"]) == (0, False, [low, high])
    assert isinstance(fields["estimate"], Decimal) and fields["estimate"] == result.estimate
    assert len(fields["estimate_by_attribute"]) == len(fields["interval_by_attribute"]) == 60
    assert "ESTIMATE" in (tmp_path / "plot.svg").read_text()


def test_timeout_before_any_sample_gives_no_estimate(cli):
    result = satred.reduce(satred.example("cars-rated")).count(estimate=True, time_limit=0)
    assert result.estimate is None
    assert str(result) == "PARTIAL: at least 0 reducts; no estimate, as no sample was finished"
    assert cli("count", "--example", "cars-rated", "--estimate", "--time-limit", 0).status == 3


@pytest.fixture
def report_at_every_check(monkeypatch):
    monkeypatch.setattr("satred.runtime.progress._REPORT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(monitor.EnumerationMonitor, "_is_slice_due", lambda self: not self._total_count)
    monkeypatch.setattr(monitor, "_MAX_SLICE_SECONDS", 0)
    monkeypatch.setattr(thresholds, "STEPS_PER_TASK", 2000)


@pytest.mark.parametrize("query", [lambda r: r.count().count, lambda r: len(list(r.reducts()))])
def test_enumeration_reports_its_estimated_fraction(report_at_every_check, query):
    hypergraph, reports = make_hypergraph(30, generate_edges(0, 30, 30, 8)), []
    reduct_count = query(satred.reduce(hypergraph, engine="search", jobs=1, progress=reports.append))
    forecasts = [report for report in reports if isinstance(report, ForecastReport)]
    assert len(forecasts) > 5 and all(a.fraction <= b.fraction for a, b in pairwise(forecasts))
    for report in forecasts:
        done_count = int(report.rpartition(": ")[2].split()[0].replace(",", ""))
        assert "estimated" in report and report.fraction == pytest.approx(done_count / reduct_count, rel=0.4)


@pytest.mark.parametrize("options", [{"tolerate": "2%"}, {"criterion": "decision-relative"}])
def test_sampling_beside_a_search_without_all_clauses(monkeypatch, report_at_every_check, options):
    set_width(monkeypatch, 1000)
    rng = np.random.default_rng(0)
    table = make_table(rng.integers(3, size=(30, 8)).tolist(), rng.integers(2, size=30).tolist())
    expected, estimates = satred.reduce(table, **options).count().count, []
    monkeypatch.setattr(thresholds, "MAX_ABSORPTION_STEPS", 0)
    monkeypatch.setattr("satred.measures.threshold._SAMPLE_BATCHES", 1)
    estimate_total = CountEstimator.estimate_total
    monkeypatch.setattr(
        CountEstimator, "estimate_total", lambda self: estimates.append(estimate_total(self)) or estimates[-1]
    )
    monkeypatch.setattr(estimator_module, "_TASK_SECONDS", math.inf)
    assert satred.reduce(table, jobs=1, **options).count(estimate=True, time_limit=math.inf) == expected
    assert estimates and set(estimates) == {(expected, None)}


@pytest.mark.parametrize(
    ("forecast", "expected"),
    [
        (Forecast(25, 100, 10, True), "estimated 25% done, 30 s left; listing"),
        (Forecast(200, 100, 10, True), "estimated 99% done, 1 s left; listing"),
        (Forecast(1, 10**400, 95, False), "roughly estimated <1% done, 3e+394 years left; listing"),
    ],
)
def test_forecast_text(forecast, expected):
    assert ForecastReport("listing", forecast) == expected


def test_non_monotone_criterion_is_counted_without_sampling(monkeypatch, report_at_every_check):
    def count_until_timeout(enumeration, problem, execution):
        enumeration.is_searching = True
        execution.check()
        raise satred.TimeLimitError

    monkeypatch.setattr(Enumeration, "count_reducts", count_until_timeout)
    result = satred.reduce(
        make_table([[0, 1], [0, None], [1, 0], [1, 0]], [0, 1, 0, 1]), "distribution"
    ).count(estimate=True)
    assert result.estimate is None and result.caveat == "no estimate, as the criterion is not monotone"


def test_default_time_limit_excludes_compiling(monkeypatch):
    times = [0]
    monkeypatch.setattr("time.perf_counter", lambda: times[-1])
    with start_pausing_deadline(5) as deadline:
        times.append(1)
        with event.trigger_event("numba:compile", data={"dispatcher": SimpleNamespace(py_func=json.loads)}):
            times.append(100)
            deadline.check()
        times.append(102)
        assert deadline.elapsed_seconds == 3
