"""The measure-based criteria: parameters, notes, other features, and inputs beyond brute force."""

import random
import re

import numpy as np
import pytest

import satred
from satred.engines.search import answer_table, linear_search, measure_search, truth_table_search
from tests.answers import assert_lists
from tests.criteria.test_measures import build_table, draw_case
from tests.definitions.measures import DEFINITIONS
from tests.definitions.reducts import find_minimal_sets
from tests.tables import make_table, to_index_sets

pytestmark = pytest.mark.filterwarnings("ignore::satred.TrivialReductWarning")

NEIGHBOURHOOD = "--criterion positive-region --delta 0.3"


@pytest.fixture
def samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = ["1.0,2.0,10,a", "1.2,2.9,14,a", "1.9,2.1,11,a", "2.0,3.0,15,b", "2.8,2.2,18,b", "3.0,4.0,12,b"]
    (tmp_path / "samples.csv").write_text("\n".join(["length,width,mass,kind", *rows]))
    return "samples.csv"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            "all --delta 0.3",
            "--delta does not apply to generalized-decision; it needs --criterion positive-region",
        ),
        ("all --criterion positive-region --delta=-1", "--delta must be at least 0"),
        ("all --criterion positive-region --delta nan", "--delta must be a number"),
        ("all --criterion positive-region --metric manhattan", "--metric needs --delta"),
        (f"all {NEIGHBOURHOOD} --metric cosine", "--metric"),
        (f"all {NEIGHBOURHOOD} --t-norm product", "--t-norm does not apply to positive-region"),
        (f"all {NEIGHBOURHOOD} --radius 1", "--radius cannot be combined with --delta"),
        ("all --criterion entropy --epsilon 1", "--epsilon must be from 0 to below 1"),
        (
            "all --criterion entropy --epsilon 0.1 --tolerate 0.1",
            "--epsilon and --tolerate cannot be combined",
        ),
        ("all --criterion gini --radius 1", "needs equivalence classes, which --radius does not form"),
        ("all --criterion beta-lower", "beta-lower needs --beta"),
        ("all --criterion beta-lower --beta 0.5", "--beta must be above 0.5"),
        (f"all {NEIGHBOURHOOD} --object 1", "with --delta 0.3"),
        (f"all {NEIGHBOURHOOD} --tolerate 0.1", "is not defined by separating pairs"),
        (f"all {NEIGHBOURHOOD} --certificate out.cert", "a certificate does not support --delta"),
        (f"rules {NEIGHBOURHOOD}", "there are no rules under positive-region with --delta 0.3"),
        (f"coverage {NEIGHBOURHOOD}", "is not defined by separating pairs"),
        (f"matrix {NEIGHBOURHOOD}", "no discernibility matrix expresses"),
        (f"matrix --function {NEIGHBOURHOOD}", "no discernibility matrix expresses"),
        ("matrix --contingency --delta 0.3", "--delta does not apply to --contingency"),
        (f"encode -o out.cnf {NEIGHBOURHOOD}", "cannot be exported"),
        ("approximate --criterion fuzzy-positive-region", "fuzzy-positive-region"),
        (f"heuristic quickreduct {NEIGHBOURHOOD}", "quickreduct needs pairs"),
    ],
)
def test_invalid_combinations_are_rejected_by_name(arguments, expected, samples, cli):
    command, _, flags = arguments.partition(" -")
    command_result = cli(*command.split(), samples, *f"-{flags}".split())
    assert (command_result.status, command_result.out) == (2, "")
    assert expected in command_result.err


@pytest.mark.parametrize(
    ("criterion", "cells", "expected"),
    [
        ("entropy", [1, None], "missing='value'"),
        ("majority", [frozenset("a"), frozenset("ab")], "set-valued"),
        ("fuzzy-positive-region", [frozenset("a"), frozenset("ab")], "no distance"),
        ("fuzzy-positive-region", [1.0, float("inf")], "no finite distance"),
    ],
)
def test_unsupported_cells_are_rejected(criterion, cells, expected):
    with pytest.raises(satred.InputError, match=expected):
        satred.reduce(make_table([[cell] for cell in cells], [0, 1]), criterion).minimum()


def test_results_state_the_parameters(samples, cli):
    command_result = cli("minimum", samples, *NEIGHBOURHOOD.split(), "--json")
    expected = {"delta": 0.3, "metric": "euclidean", "normalize": "range", "epsilon": 0, "engine": "search"}
    assert expected.items() <= command_result.json.items()
    assert "parameters: --delta 0.3 --metric euclidean --normalize range --epsilon 0" in command_result.err
    assert "trivially short" not in command_result.err
    assert "delta 0.3" in repr(satred.reduce(samples, "positive-region", delta=0.3).count())


@pytest.mark.parametrize(
    ("criterion", "parameters", "size", "expected"),
    [
        ("positive-region", {"delta": 2}, 0, "the positive region is empty .* smaller --delta"),
        ("majority", {"epsilon": 0.5}, 0, "the empty set is the only reduct.* smaller --epsilon"),
        ("fuzzy-positive-region", {"normalize": "range"}, 3, "every attribute is kept.* larger --epsilon"),
    ],
)
def test_degenerate_results_have_a_note(criterion, parameters, size, expected, samples):
    minimum = satred.reduce(samples, criterion, **parameters).minimum()
    (note,) = (note for note in minimum.notes if note.kind == "degenerate")
    assert minimum.size == size and re.search(expected, note)


def test_a_distance_equal_to_delta_is_inside_the_neighbourhood():
    # In floating point, 0.1 + 0.2 exceeds 0.3.
    table = make_table([[0, 0, 0, 0], [0.1, 0.2, 0.3, 0.6]], [0, 1])
    reduction = satred.reduce(table, "positive-region", delta=0.3, metric="manhattan", normalize="none")
    assert_lists(reduction, {frozenset({3}), frozenset({0, 2}), frozenset({1, 2})})
    witness = reduction.check(["0", "1"]).missed
    assert (witness.clause, sorted(witness.rows)) == (("2", "3"), ["1", "2"])


@pytest.mark.parametrize("criterion", ["entropy", "gini"])
def test_an_impurity_equal_to_the_threshold_preserves(criterion):
    # The first attribute removes exactly half of the impurity.
    table = make_table([[0, 0], [1, 1], [2, 0], [2, 1]], [0, 1, 1, 0])
    assert satred.reduce(table, criterion, epsilon="0.5").check("0").preserves
    assert not satred.reduce(table, criterion, epsilon="0.4" + "9" * 50).check("0").preserves


@pytest.mark.parametrize("method", ["linear", "truth-table", "generic"])
@pytest.mark.parametrize(
    ("criterion", "choices"),
    [
        (
            "positive-region",
            {"delta": ["0.3", "0.5"], "metric": ["euclidean", "manhattan"], "normalize": ["range", "none"]},
        ),
        ("fuzzy-positive-region", {"normalize": ["std", "none"]}),
    ],
)
def test_all_searches_agree_with_the_definition_at_epsilon_0(criterion, choices, method, monkeypatch):
    monkeypatch.setattr(answer_table, "_FIRST_SLOT_COUNT", 2)
    monkeypatch.setattr(linear_search, "_MAX_ATTRIBUTES", 0 if method == "generic" else 8)
    monkeypatch.setattr(measure_search, "_MIN_LINEAR_CALLS", 1000 if method == "linear" else 0)
    monkeypatch.setattr(truth_table_search, "_MIN_PARTIAL_FRACTION", 0)
    for seed in range(12):
        table, parameters, preserves = draw_case(random.Random(seed), criterion, choices, 8, 6)
        assert_lists(
            satred.reduce(table, criterion, **parameters), find_minimal_sets(8, preserves), ["search"]
        )


@pytest.mark.parametrize(
    ("criterion", "parameters"),
    [
        ("positive-region", {"delta": "0.5"}),
        ("positive-region", {"epsilon": "0.25"}),
        ("fuzzy-positive-region", {"epsilon": "0.1"}),
        ("beta-dependency", {"beta": "0.7"}),
        ("dominance-consistency", {"consistency_threshold": "0.25"}),
    ],
)
def test_attributes_beyond_one_word_and_group_fees(criterion, parameters):
    rng = random.Random(criterion)
    rows, decisions = [rng.choices([0, 1, 2], k=6) for _ in range(10)], [0, 1] * 5
    indices = [0, 15, 16, 63, 64, 69]
    padded_rows = [[row[indices.index(a)] if a in indices else 0 for a in range(70)] for row in rows]
    reducts = find_minimal_sets(6, DEFINITIONS[criterion](rows, decisions, "value", **parameters))
    expected = {frozenset(indices[a] for a in reduct) for reduct in reducts}
    reduction = satred.reduce(build_table(padded_rows, decisions), criterion, **parameters)
    assert_lists(reduction, expected, ["search"])
    costs = satred.Costs(
        dict.fromkeys(reduction.attributes, 1), {"panel": satred.Group(5, ("0", "15", "64"))}
    )
    costs_by_reduct = {reduct: len(reduct) + (5 if reduct & {0, 15, 64} else 0) for reduct in expected}
    cheapest = {reduct for reduct in expected if costs_by_reduct[reduct] == min(costs_by_reduct.values())}
    assert to_index_sets(reduction.minimum(costs, all=True).reducts) == cheapest


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev"])
@pytest.mark.parametrize("percent", [0, 20])
def test_a_table_of_several_tiles_agrees_with_a_distance_matrix(metric, percent):
    rng = np.random.default_rng(0)
    rows, decisions = rng.integers(0, 200, (700, 6)), rng.integers(0, 3, 700)
    differences = abs(rows.T[:, :, None] - rows.T[:, None]).astype(np.int16)

    def count_positive(subset):
        distances = (np.sum if metric == "manhattan" else np.max)(differences[[*subset]], axis=0, initial=0)
        return (~((distances <= 9) & (decisions[:, None] != decisions)).any(axis=1)).sum()

    min_count = (100 - percent) * count_positive(range(6))
    expected = find_minimal_sets(6, lambda subset: 100 * count_positive(subset) >= min_count)
    table = make_table(rows.tolist(), decisions.tolist())
    parameters = {"delta": 9, "metric": metric, "normalize": "none", "epsilon": percent / 100}
    assert len(expected) > 1
    assert_lists(satred.reduce(table, "positive-region", **parameters), expected, ["sat", "search"])


def test_the_minimum_t_norm_counts_its_ordered_pairs():
    rng = np.random.default_rng(1)
    rows, decisions = rng.integers(0, 5, (30, 3)), rng.integers(0, 2, 30)
    differences = abs(rows[:, None] - rows).clip(max=4)
    is_counterexample = decisions[:, None] != decisions
    memberships = np.where(is_counterexample, differences.max(axis=2), 4).min(axis=1)
    table = make_table(rows.tolist(), decisions.tolist())
    reduction = satred.reduce(table, "fuzzy-positive-region", t_norm="minimum", normalize="range")
    for subset in ([], [0], [1, 2]):
        is_close = differences[:, :, subset].max(axis=2, initial=0) < memberships[:, None]
        assert reduction.unseparated(map(str, subset)) == (is_close & is_counterexample).sum()


def test_a_time_limit_gives_a_partial_result():
    rng = np.random.default_rng(0)
    reduction = satred.reduce(rng.random((200, 50)), "positive-region", y=rng.integers(0, 2, 200), delta=0.8)
    count, minimum = reduction.count(time_limit=0.3), reduction.minimum(time_limit=0.3)
    assert not count.complete and not minimum.optimal
    assert minimum.reduct is None or reduction.check(minimum.reduct).minimal


def test_the_selector_takes_the_parameters_and_does_not_bin_distances():
    selector_class = pytest.importorskip("satred.sklearn").ReductSelector
    features, target = pytest.importorskip("sklearn.datasets").load_wine(return_X_y=True)
    selector = selector_class("positive-region", delta=0.15).fit(features, target)
    assert selector.optimal_ and selector.get_support().sum() == 5 and not selector.cuts_
    assert selector_class("entropy", epsilon=0.1).fit(features, target).cuts_
    with pytest.raises(satred.InputError, match="screen=True"):
        selector_class("fuzzy-positive-region", max_features=2).fit(features, target)


def test_constant_ordered_columns_are_not_searched():
    table = make_table([[1, 5, 0, None], [2, 5, 1, None], [0, 5, 2, None]], [1, 2, 0])
    reduction = satred.reduce(table, "dominance-consistency", consistency_threshold=0.1)
    form = reduction.build_problem(reduction.start_execution()).get_measure_form()
    assert form.available == 0b0101
    assert to_index_sets(reduction.reducts()) == {frozenset({0})}
