from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import satred
from tests.definitions.reducts import find_minimal_transversals
from tests.tables import make_hypergraph

EDGES = st.lists(st.lists(st.integers(0, 8), max_size=3, unique=True), max_size=6)


@given(EDGES, st.none() | st.integers(0, 5), st.sampled_from(["sat", "search"]))
def test_profile_matches_brute_force(edges, max_size, engine):
    reducts = [
        reduct
        for reduct in find_minimal_transversals(9, edges)
        if max_size is None or len(reduct) <= max_size
    ]
    profile = satred.profile(satred.reduce(make_hypergraph(9, edges)), max_size, engine=engine)
    assert profile.complete and profile.by_size == Counter(map(len, reducts))
    assert profile.frequency == {
        str(attribute): sum(attribute in reduct for reduct in reducts) for attribute in range(9)
    }


@pytest.mark.parametrize("max_size", [None, 3, 4, 5])
def test_frequencies_of_components_with_mixed_reduct_sizes(max_size):
    edges = [[0, 1], [0, 2], [0, 3, 9], [4, 5], [4, 6], [7, 8]]
    reducts = [reduct for reduct in find_minimal_transversals(10, edges) if len(reduct) <= (max_size or 10)]
    profile = satred.profile(satred.reduce(make_hypergraph(10, edges)), max_size)
    assert profile.frequency == {
        str(attribute): sum(attribute in reduct for reduct in reducts) for attribute in range(10)
    }


def test_profile_of_criterion_without_explicit_clauses():
    profile = satred.profile(satred.reduce(satred.example("matrix-misleads")))
    assert profile.by_size == {5: 1} and set(profile.frequency.values()) == {1}


def test_counts_that_overflow_float_are_exact_and_plottable(tmp_path):
    profile = satred.profile(
        satred.reduce(make_hypergraph(2200, [[2 * index, 2 * index + 1] for index in range(1100)]))
    )
    assert profile.count == 2**1100 and set(profile.frequency.values()) == {2**1099}
    satred.plot_profile(profile, tmp_path / "huge.svg")
    assert "1.36e+331 reducts" in (tmp_path / "huge.svg").read_text()


def test_component_with_many_equivalent_attributes():
    # Twelve classes of twenty equivalent attributes. A reduct has one attribute from eleven of the classes.
    classes = [list(range(20 * index, 20 * index + 20)) for index in range(12)]
    profile = satred.profile(
        satred.reduce(make_hypergraph(240, [first + second for first, second in combinations(classes, 2)]))
    )
    assert profile.by_size == {11: 12 * 20**11} and set(profile.frequency.values()) == {11 * 20**10}


def test_partial_profile_is_labelled_in_title():
    profile = satred.profile(satred.reduce(satred.example("ordered")), time_limit=0)
    assert not profile.complete and satred.plot_profile(profile).axes[0].get_title().startswith("PARTIAL")


@pytest.mark.parametrize(
    ("extension", "signature"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")]
)
def test_count_command_writes_each_figure_format(cli, tmp_path, extension, signature):
    source, figure = tmp_path / "t.csv", tmp_path / f"chart.{extension}"
    source.write_text("$\\bad{$,b,d\n0,0,n\n1,1,y\n1,1,y\n")
    result = cli("count", source, "--plot", figure)
    assert (result.status, result.out) == (0, "2\nsize 1: 2\n")
    assert figure.read_bytes().startswith(signature)


def test_unknown_extension_is_rejected_before_counting(cli, tmp_path):
    result = cli("count", "--example", "cars", "--plot", tmp_path / "chart.doc")
    assert (result.status, result.out) == (2, "") and ".png" in result.err


def test_profile_respects_required_and_forbidden_attributes():
    profile = satred.profile(satred.reduce(satred.example("ordered"), require="b", forbid="d"))
    assert profile.frequency == {"a": 1, "b": 1, "c": 1, "d": 0, "e": 0}
