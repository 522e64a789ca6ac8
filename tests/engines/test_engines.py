"""Every engine against brute force on small hypergraphs, and against each other on wide ones."""

import random
from concurrent.futures import ProcessPoolExecutor
from decimal import Decimal, localcontext
from itertools import islice
from math import comb
from multiprocessing import get_context

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import satred
from satred.discernibility import pairs
from satred.engines.common import thresholds
from satred.engines.common.bounds import Bounds
from satred.runtime import scheduler
from tests import answers
from tests.definitions import tolerance
from tests.definitions.reducts import find_minimal_transversals, find_reducts
from tests.tables import make_hypergraph, make_table, to_index_sets

ATTRIBUTE_COUNT = 9
EDGES = st.lists(
    st.lists(st.integers(0, ATTRIBUTE_COUNT - 1), min_size=1, max_size=4, unique=True), max_size=14
)
COST_GENERATORS = {
    "zeros": lambda rng: rng.randrange(3),
    "decimal": lambda rng: Decimal(rng.randrange(1, 500)) / 100,
    "tiny": lambda rng: Decimal(rng.randrange(1, 21)).scaleb(-9),
    "close": lambda rng: 100_000 + rng.randrange(30),
    "huge": lambda rng: 10**25 + rng.randrange(4),
    "mixed": lambda rng: Decimal(rng.randrange(4)).scaleb(rng.choice([-12, 0, 15])),
    "digits": lambda rng: Decimal(repr(rng.random() * 10 ** rng.randrange(4))),
}


def generate_edges(rng, vertex_count, edge_count, size_range):
    return [rng.sample(range(vertex_count), rng.randint(*size_range)) for _ in range(edge_count)]


@pytest.fixture
def disable_local_search(monkeypatch):
    """Start from a costly reduct and no lower bound, so that the engine must find and prove the minimum."""

    def submit_costly_reduct(bounds, execution):
        bounds.submit_subset(bounds.zero_cost_subset, execution)
        subset = (1 << bounds.attribute_count) - 1
        for attribute in sorted(range(bounds.attribute_count), key=bounds.costs.__getitem__):
            if not bounds.problem.find_violated_clauses(subset ^ 1 << attribute, execution):
                subset ^= 1 << attribute
        bounds.submit_subset(subset, execution)

    monkeypatch.setattr(Bounds, "compute_initial_bounds", submit_costly_reduct)
    monkeypatch.setattr(Bounds, "run_local_search", lambda bounds, step_quota, execution: None)


@pytest.fixture
def shrink_quotas(monkeypatch):
    """Make small problems split into tasks, fill their buffers and use threads, as large ones do."""
    monkeypatch.setattr(thresholds, "STEPS_PER_TASK", 300)
    monkeypatch.setattr(thresholds, "MAX_STACK_DEPTH", 1)
    monkeypatch.setattr(thresholds, "MAX_MODELS_PER_CUBE", 4)
    monkeypatch.setattr(thresholds, "MAX_DENSE_MODEL_LITERALS", 6)
    monkeypatch.setattr(thresholds, "PRODUCT_BUFFER_WORDS", 16)
    monkeypatch.setattr(scheduler, "SERIAL_SECONDS", 0)


@settings(max_examples=200)
@given(EDGES, st.integers(0, 5))
def test_small_hypergraphs_match_brute_force(edges, max_size):
    expected = find_minimal_transversals(ATTRIBUTE_COUNT, edges)
    reduction = satred.reduce(make_hypergraph(ATTRIBUTE_COUNT, edges))
    answers.assert_lists(reduction, expected)
    answers.assert_lists(reduction, expected, max_size=max_size)
    answers.assert_minima(reduction, expected)
    answers.assert_relevance(reduction, expected)


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("seed", range(10))
def test_splitting_into_tasks_neither_omits_nor_duplicates_reducts(
    seed, jobs, shrink_quotas, disable_local_search, monkeypatch
):
    monkeypatch.setattr(thresholds, "MAX_SPARSE_DENSITY", 0 if seed % 2 else 1)
    edges = generate_edges(random.Random(seed), 13, 10 + 4 * seed, (2 + seed % 3, 5))
    expected = find_minimal_transversals(13, edges)
    reduction = satred.reduce(make_hypergraph(13, edges), jobs=jobs)
    answers.assert_lists(reduction, expected)
    answers.assert_lists(reduction, expected, max_size=min(map(len, expected)) + 1)
    answers.assert_minima(reduction, expected)


@pytest.mark.parametrize("cost_kind", COST_GENERATORS)
@pytest.mark.parametrize("seed", range(10))
def test_costs_are_exact(cost_kind, seed, disable_local_search, monkeypatch):
    monkeypatch.setattr(thresholds, "MAX_SPARSE_DENSITY", 0 if seed % 2 else 1)
    rng = random.Random(seed)
    edges, costs = (
        generate_edges(rng, 11, 8 + 3 * seed, (2, 4)),
        [COST_GENERATORS[cost_kind](rng) for _ in range(11)],
    )
    with localcontext(prec=100):
        answers.assert_minima(
            satred.reduce(make_hypergraph(11, edges)), find_minimal_transversals(11, edges), costs=costs
        )


@pytest.mark.parametrize("cost_kind", [None, "zeros", "digits"])
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("uses_local_search", [False, True])
def test_minima_are_exact_with_clauses_generated_on_demand(
    cost_kind, seed, uses_local_search, monkeypatch, request
):
    if not uses_local_search:
        request.getfixturevalue("disable_local_search")
    monkeypatch.setattr(pairs, "SAMPLE_CLAUSES", 2)
    monkeypatch.setattr(pairs, "MAX_VIOLATED_CLAUSES", 1)
    rng = random.Random(seed)
    rows = [[rng.choice([0, 1, 2, 3, 4, None][: 5 + seed % 2]) for _ in range(8)] for _ in range(18)]
    expected = find_reducts(8, lambda subset: tolerance.compute_granules(rows, subset))
    reduction = satred.reduce(make_table(rows), "indiscernibility")
    with localcontext(prec=100):
        answers.assert_minima(
            reduction, expected, costs=cost_kind and [COST_GENERATORS[cost_kind](rng) for _ in range(8)]
        )
    assert reduction.minimum().clauses is None
    answers.assert_relevance(reduction, expected)


@pytest.mark.parametrize("cost_kind", [None, "zeros", "decimal", "digits"])
@pytest.mark.parametrize("attribute_count", [40, 70, 140])
def test_engines_agree_on_the_minima_of_sparse_problems(cost_kind, attribute_count, disable_local_search):
    for seed in range(3):
        rng = random.Random(seed)
        reduction = satred.reduce(
            make_hypergraph(
                attribute_count, generate_edges(rng, attribute_count, 30 + attribute_count, (2, 4))
            )
        )
        costs = cost_kind and [COST_GENERATORS[cost_kind](rng) for _ in range(attribute_count)]
        minima = [reduction.minimum(costs, engine=engine) for engine in ("search", "ilp", "auto")]
        assert len({minimum.cost for minimum in minima}) == 1
        assert all(minimum.optimal and reduction.check(minimum.reduct) for minimum in minima)


@pytest.mark.parametrize("attribute_count", [63, 64, 65, 127, 128, 129, 200])
def test_engines_agree_around_word_boundaries(attribute_count, shrink_quotas, monkeypatch):
    monkeypatch.setattr(thresholds, "MAX_MODELS_PER_CUBE", 500)
    monkeypatch.setattr(thresholds, "STEPS_PER_TASK", 20_000)
    monkeypatch.setattr(thresholds, "PRODUCT_BUFFER_WORDS", 1 << 14)
    rng = random.Random(attribute_count)
    # Dense clauses keep the reducts short and few, and no attribute is equivalent to another.
    edges = [
        rng.sample(range(attribute_count), attribute_count - 8 - attribute_count // 32) for _ in range(90)
    ]
    reduction = satred.reduce(make_hypergraph(attribute_count, edges))
    expected = to_index_sets(reduction.reducts(engine="sat"))
    assert frozenset.union(*expected) == set(range(attribute_count)) and max(map(len, expected)) > 2
    for reduct in rng.sample(sorted(expected, key=sorted), 50):
        assert all(reduct & set(edge) for edge in edges)
        assert all(any(reduct & set(edge) == {a} for edge in edges) for a in reduct)
    answers.assert_lists(reduction, expected, engines=["search"])
    answers.assert_lists(reduction, expected, engines=["sat", "search"], max_size=2)
    answers.assert_minima(reduction, expected, costs=[rng.randint(1, 40) for _ in range(attribute_count)])


@pytest.mark.parametrize("attribute_count", [64, 65, 128, 130])
def test_engines_agree_on_deep_sparse_problems(attribute_count):
    """Each reduct of a clique omits one vertex; two removed edges break the symmetry."""
    edges = [
        [a, b]
        for a in range(attribute_count)
        for b in range(a)
        if (a, b) not in [(attribute_count - 1, 0), (63, 5)]
    ]
    all_attributes = frozenset(range(attribute_count))
    expected = {
        all_attributes - {a} for a in range(attribute_count) if a not in (0, 5, 63, attribute_count - 1)
    }
    expected |= {all_attributes - {0, attribute_count - 1}, all_attributes - {5, 63}}
    reduction = satred.reduce(make_hypergraph(attribute_count, edges))
    answers.assert_lists(reduction, expected)
    answers.assert_minima(reduction, expected)


@pytest.mark.parametrize("engine", ["sat", "search", "auto"])
def test_decomposable_problem_is_counted_exactly(engine):
    # A path a-b-c-d-e gives one reduct of two attributes and three of three.
    edges = [[start + offset, start + offset + 1] for start in range(0, 500, 5) for offset in range(4)]
    reduction = satred.reduce(make_hypergraph(501, [*edges, [500]]), engine=engine)
    assert reduction.count().by_size == {201 + k: comb(100, k) * 3**k for k in range(101)}
    assert reduction.count() == 4**100
    assert len(list(reduction.reducts(max_size=202))) == 301
    assert len(to_index_sets(islice(reduction.reducts(), 3000))) == 3000


def test_count_with_equivalent_attributes_exceeds_int64():
    classes = [range(start, start + 50) for start in range(0, 700, 50)]
    edges = [[*classes[a], *classes[b]] for a in range(14) for b in range(a)]
    assert satred.reduce(make_hypergraph(700, edges)).count().by_size == {13: 14 * 50**13}


def test_process_pool_executor_matches_brute_force(shrink_quotas, disable_local_search):
    edges = generate_edges(random.Random(0), 13, 30, (3, 5))
    expected = find_minimal_transversals(13, edges)
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        reduction = satred.reduce(make_hypergraph(13, edges), executor=executor)
        answers.assert_lists(reduction, expected, engines=["search"])
        answers.assert_minima(reduction, expected, engines=["search"])


@pytest.mark.parametrize("engine", ["sat", "ilp", "search", "auto"])
def test_timed_out_minimum_has_a_reduct_and_a_valid_lower_bound(engine):
    rng = random.Random(1)
    satred.reduce(make_hypergraph(200, generate_edges(rng, 200, 12, (60, 70)))).minimum(engine=engine)
    edges = generate_edges(rng, 200, 3000, (8, 12))
    reduction = satred.reduce(make_hypergraph(200, edges))
    minimum = reduction.minimum(engine=engine, time_limit=1)
    assert not minimum.optimal and not minimum.complete and "PARTIAL" in repr(minimum)
    assert 0 < minimum.lower_bound < minimum.size
    assert reduction.check(minimum.reduct)


@pytest.mark.parametrize("engine", ["sat", "search"])
def test_timed_out_count_and_listing_are_marked_incomplete(engine):
    reduction = satred.reduce(
        make_hypergraph(60, generate_edges(random.Random(2), 60, 300, (8, 12))), engine=engine
    )
    assert len(list(reduction.reducts(limit=5))) == 5
    count = reduction.count(time_limit=0.5)
    assert not count.complete and count != count.count and "PARTIAL" in str(count)
    with pytest.raises(satred.SatredError, match="partial"):
        int(count)
    listing = reduction.reducts(time_limit=0.3)
    with pytest.raises(satred.TimeLimitError):
        for batch in listing.batches():
            assert batch.dtype == np.bool_ and batch.shape[1] == 60
    assert not listing.complete
