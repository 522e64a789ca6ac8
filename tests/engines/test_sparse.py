"""Incidence lists, their reduction rules and local search, against brute force."""

import random
from decimal import Decimal

import numpy as np
import pytest
from scipy.sparse import coo_array

import satred
from satred.bitsets import bits
from satred.bitsets.incidence import IncidenceLists
from satred.bitsets.inclusion import remove_subsumed_rows
from satred.cnf import sparse_problem
from satred.cnf.presolve import presolve_clauses
from satred.cnf.problem import ClauseSample
from satred.data import limits
from satred.data.costs import Costs, Group
from satred.engines.common import thresholds
from satred.engines.common.core_search import CoreSearch, select_core
from satred.engines.common.known_clauses import KnownClauses
from satred.engines.common.local_search import LocalSearch
from satred.runtime.execution import ExecutionContext
from satred.theory.hypergraphs import hypergraph
from tests import answers
from tests.definitions.reducts import find_minimal_transversals
from tests.tables import make_hypergraph, to_index_sets

VERTEX_COUNT = 9
COST_GENERATORS = {
    "unit": lambda rng: 1,
    "zeros": lambda rng: rng.randrange(3),
    "small": lambda rng: rng.randrange(2, 6),
    "spread": lambda rng: rng.randrange(1, 40),
    "huge": lambda rng: 10**25 + rng.randrange(4),
}


def generate_edges(rng, vertex_count=VERTEX_COUNT):
    """Mostly pairs, so that every rule applies often."""
    sizes = rng.choices([1, 2, 3, 4], [1, 30, 8, 3], k=rng.randint(vertex_count - 3, 2 * vertex_count))
    return [sorted(rng.sample(range(vertex_count), size)) for size in sizes]


def make_lists(edges, vertex_count=VERTEX_COUNT):
    graph = make_hypergraph(vertex_count, edges)
    return IncidenceLists(graph.starts, graph.members, vertex_count)


def presolve(lists, costs):
    return presolve_clauses(remove_subsumed_rows(lists, ExecutionContext()), costs, ExecutionContext())


def compute_cost(vertices, costs):
    return sum(costs[vertex] for vertex in vertices)


@pytest.fixture
def force_lists(monkeypatch):
    monkeypatch.setattr(sparse_problem, "MIN_SPARSE_ATTRIBUTES", 0)
    monkeypatch.setattr(sparse_problem, "MAX_STORAGE_DENSITY", 1)
    monkeypatch.setattr(sparse_problem, "MAX_PRESOLVE_DENSITY", 1)


@pytest.mark.parametrize("vertex_count", [9, 150])
def test_absorption_keeps_exactly_the_minimal_edges(vertex_count):
    rng = random.Random(0)
    for _ in range(3000 // vertex_count):
        edges = [*generate_edges(rng, vertex_count), list(range(rng.randrange(4), vertex_count))]
        distinct = set(map(frozenset, edges))
        expected = {edge for edge in distinct if not any(other < edge for other in distinct)}
        rows = remove_subsumed_rows(make_lists(edges, vertex_count), ExecutionContext()).to_lists()
        assert set(map(frozenset, rows)) == expected and len(rows) == len(expected)
        assert rows == sorted(map(sorted, rows), key=len)


def test_absorption_and_domination_reach_a_fixpoint():
    rng = random.Random(1)
    for _ in range(200):
        costs = [rng.randint(2, 3) for _ in range(40)]
        lists, costs, _, _ = presolve(make_lists(generate_edges(rng, 40), 40), costs)
        rows = list(map(set, lists.to_lists()))
        columns = {vertex: set(edges) for vertex, edges in enumerate(lists.transpose().to_lists()) if edges}
        assert not any(row <= other for row in rows for other in rows if row is not other)
        assert not any(
            columns[a] <= columns[b] and costs[b] <= costs[a] for a in columns for b in columns if a != b
        )


@pytest.mark.parametrize("cost_kind", COST_GENERATORS)
def test_presolve_preserves_the_minimum_and_restores_reducts(cost_kind):
    rng, fold_count = random.Random(cost_kind), 0
    for _ in range(120):
        edges, costs = generate_edges(rng), [COST_GENERATORS[cost_kind](rng) for _ in range(VERTEX_COUNT)]
        expected = find_minimal_transversals(VERTEX_COUNT, edges)
        presolved = presolve(make_lists(edges), costs)
        fold_count += len(presolved.fold_rounds)
        totals = []
        for reduct in find_minimal_transversals(VERTEX_COUNT, presolved.clauses.to_lists()):
            restored = frozenset(bits.list_members(presolved.restore_subset(bits.make_subset(reduct))))
            totals.append(presolved.cost_offset + compute_cost(reduct, presolved.costs))
            assert restored in expected and compute_cost(restored, costs) == totals[-1]
        assert min(totals) == min(compute_cost(reduct, costs) for reduct in expected)
        assert min(presolved.costs) >= 0
    assert fold_count >= 5


def test_vertex_is_replaced_by_cheaper_ones_that_do_not_dominate_it():
    edges = [[0, 1, 2], [0, 3, 4], [1, 3, 5], [2, 4, 5]]
    for cost, is_kept in [(5, True), (6, False)]:
        presolved = presolve(make_lists(edges, 6), [cost, 3, 3, 3, 3, 3])
        assert (0 in presolved.clauses.members) == is_kept


@pytest.mark.parametrize("seed", range(12))
def test_queries_on_lists_match_brute_force(seed, force_lists):
    rng = random.Random(seed)
    edges = generate_edges(rng) + [rng.sample(range(VERTEX_COUNT), 3) for _ in range(seed)]
    expected, graph = find_minimal_transversals(VERTEX_COUNT, edges), make_hypergraph(VERTEX_COUNT, edges)
    reduction = satred.reduce(graph)
    costs = [Decimal(rng.choice([0, 50, 125, 130, 275])) / 100 for _ in range(VERTEX_COUNT)]
    answers.assert_lists(reduction, expected, engines=["sat"])
    answers.assert_relevance(reduction, expected)
    answers.assert_minima(reduction, expected)
    answers.assert_minima(reduction, expected, costs=costs)
    assert list(reduction.minimum(costs, top=4).costs) == sorted(compute_cost(r, costs) for r in expected)[:4]

    required, forbidden = rng.sample(range(VERTEX_COUNT), 2)
    constrained = satred.reduce(graph, require=[str(required)], forbid=[str(forbidden)])
    remaining_edges = [[required], *(set(edge) - {forbidden} for edge in edges)]
    if constrained_reducts := find_minimal_transversals(VERTEX_COUNT, remaining_edges):
        answers.assert_minima(constrained, constrained_reducts, costs=costs)
    else:
        with pytest.raises(satred.NoReductError):
            constrained.minimum()


@pytest.mark.parametrize("seed", range(12))
def test_group_fees_on_lists_match_brute_force(seed, force_lists):
    rng = random.Random(seed)
    edges, costs = generate_edges(rng), [Decimal(rng.randrange(4)) / 2 for _ in range(VERTEX_COUNT)]
    groups = {
        f"g{index}": (Decimal(rng.randrange(5)) / 4, rng.sample(range(VERTEX_COUNT), 3)) for index in range(2)
    }
    totals = {
        reduct: compute_cost(reduct, costs)
        + sum(fee for fee, members in groups.values() if reduct & set(members))
        for reduct in find_minimal_transversals(VERTEX_COUNT, edges)
    }
    grouped_costs = Costs(
        {str(vertex): cost for vertex, cost in enumerate(costs)},
        {name: Group(fee, tuple(map(str, members))) for name, (fee, members) in groups.items()},
    )
    minimum = satred.reduce(make_hypergraph(VERTEX_COUNT, edges)).minimum(grouped_costs, all=True)
    assert minimum.optimal and minimum.cost == minimum.lower_bound == min(totals.values())
    assert to_index_sets(minimum.reducts) == {reduct for reduct in totals if totals[reduct] == minimum.cost}


def test_checks_on_lists_match_brute_force(force_lists):
    edges = generate_edges(random.Random(5), 7)
    reduction, expected = satred.reduce(make_hypergraph(7, edges)), find_minimal_transversals(7, edges)
    answers.assert_checks(reduction, expected, lambda subset: all(subset & set(edge) for edge in edges))
    for reduct in expected:
        witnesses = reduction.check(map(str, reduct)).reasons
        assert set(witnesses) == set(map(str, reduct))
        for name, witness in witnesses.items():
            edge = sorted(map(int, witness.clause))
            assert edge in edges and reduct & set(edge) == {int(name)}


def test_empty_edge_in_lists_leaves_no_reduct(force_lists):
    reduction = satred.reduce(make_hypergraph(3, [[0, 1], [], [2]]))
    assert reduction.count() == 0
    with pytest.raises(satred.NoReductError):
        reduction.minimum()


@pytest.mark.parametrize("cost_kind", ["unit", "zeros", "spread"])
@pytest.mark.parametrize("uses_lists", [False, True])
def test_local_search_descends_through_reducts_to_the_minimum(cost_kind, uses_lists, monkeypatch):
    monkeypatch.setattr(thresholds, "LOCAL_SEARCH_INITIAL_LITERALS", 4)
    monkeypatch.setattr(thresholds, "LOAD_OVERHEAD_STEPS", 0)
    rng = random.Random(cost_kind)
    for _ in range(25):
        edges, costs = generate_edges(rng), [COST_GENERATORS[cost_kind](rng) for _ in range(VERTEX_COUNT)]
        expected, lists = find_minimal_transversals(VERTEX_COUNT, edges), make_lists(edges)
        clauses = KnownClauses(lists if uses_lists else ClauseSample(lists.to_matrix(), True), VERTEX_COUNT)
        search, upper = LocalSearch(clauses, costs), None
        while (subset := search.find_cheaper_set(upper, 50_000)) is not None:
            reduct = frozenset(bits.list_members(subset))
            assert reduct in expected and (upper is None or compute_cost(reduct, costs) < upper)
            upper = compute_cost(reduct, costs)
        assert upper == min(compute_cost(reduct, costs) for reduct in expected)


def test_core_keeps_the_best_attributes_of_each_clause():
    lists = make_lists([[0, 1, 2, 3], [2, 3, 4], [0, 5]], 6)
    core = select_core(lists, np.array([9, 1, 4, -2, 5, 7]), 1)
    assert core.to_lists() == [[3], [3], [5]]
    assert select_core(lists, np.array([9, 1, 4, -2, 3, 7]), 2).to_lists() == [[0, 1, 3], [3, 4], [0, 5]]


def test_core_search_yields_reducts_of_all_clauses(monkeypatch):
    monkeypatch.setattr(thresholds, "CORE_ATTRIBUTES_PER_CLAUSE", (1, 2, 4))
    monkeypatch.setattr(thresholds, "CORE_STEPS_PER_LITERAL", 1)
    rng = random.Random(4)
    for _ in range(25):
        edges, costs = generate_edges(rng), [rng.randrange(4) for _ in range(VERTEX_COUNT)]
        expected, search = (
            find_minimal_transversals(VERTEX_COUNT, edges),
            CoreSearch(make_lists(edges), costs),
        )
        reduced_costs = np.array(rng.sample(range(VERTEX_COUNT), VERTEX_COUNT))
        assert not search.is_competitive(99)
        subsets = [search.find_cheaper_set(reduced_costs, 50_000) for _ in range(3)]
        reducts = [frozenset(bits.list_members(subset)) for subset in subsets]
        assert expected.issuperset(reducts)
        min_cost = min(compute_cost(reduct, costs) for reduct in expected)
        assert compute_cost(reducts[-1], costs) == min_cost
        assert search.is_competitive(min_cost) and not search.is_competitive(min_cost - 1)


def test_local_search_is_deterministic():
    rng = random.Random(2)
    lists = make_lists([sorted(rng.sample(range(500), 3)) for _ in range(2000)], 500)
    costs = [rng.randint(5, 9) for _ in range(500)]
    subsets = [LocalSearch(KnownClauses(lists, 500), costs).find_cheaper_set(9999, 10**6) for _ in range(2)]
    assert subsets[0] == subsets[1] and lists.count_hits(bits.subset_to_flags(subsets[0], 500)).all()


def test_large_sparse_matrix_is_never_dense():
    vertex_count = 200_000
    edges = np.repeat(np.arange(vertex_count - 1), 2)
    vertices = edges + np.tile([1, 0], vertex_count - 1)
    graph = hypergraph(coo_array((np.ones(len(edges), np.bool_), (edges, vertices))))
    assert graph.members[:4].tolist() == [0, 1, 1, 2] and graph.edge_count == vertex_count - 1
    assert satred.reduce(graph).minimum().size == vertex_count // 2


def test_presolve_checks_the_deadline():
    with pytest.raises(satred.TimeLimitError):
        presolve_clauses(make_lists([[0, 1], [1, 2]]), [1] * VERTEX_COUNT, ExecutionContext(time_limit=0))


def test_interrupted_minimum_of_folded_clauses_is_a_reduct_with_valid_bounds():
    rng = random.Random(6)
    edges = [rng.sample(range(3000), 2) for _ in range(9000)]

    def interrupt_after_first_set(status):
        if status.startswith("minimising") and "none yet" not in status:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as raised:
        satred.reduce(make_hypergraph(3000, edges), jobs=1, progress=interrupt_after_first_set).minimum()
    minimum = raised.value.partial
    assert not minimum.optimal and 0 < minimum.lower_bound < minimum.size
    selected = set(map(int, minimum.reduct))
    hits = [selected.intersection(edge) for edge in edges]
    assert all(hits) and {vertex for hit in hits if len(hit) == 1 for vertex in hit} == selected


def test_search_engine_refuses_a_component_over_the_matrix_limit(force_lists, monkeypatch):
    monkeypatch.setattr(limits, "BIT_MATRIX", limits.Limit(40, "edges times vertices"))
    fano_plane = [[vertex, (vertex + 1) % 7, (vertex + 3) % 7] for vertex in range(7)]
    reduction = satred.reduce(make_hypergraph(7, fano_plane))
    assert reduction.minimum(engine="sat").size == 3
    with pytest.raises(satred.InputError, match="7 edges on 7 vertices are over its limit of 40 "):
        reduction.minimum(engine="search")


def test_removable_attributes_leave_a_reduct():
    rng = random.Random(3)
    for _ in range(40):
        edges, full_mask = generate_edges(rng), 2**VERTEX_COUNT - 1
        clauses, costs = KnownClauses(make_lists(edges), VERTEX_COUNT), rng.sample(range(20), VERTEX_COUNT)
        subset = full_mask ^ clauses.find_removable(full_mask, costs)
        assert frozenset(bits.list_members(subset)) in find_minimal_transversals(VERTEX_COUNT, edges)
        assert clauses.find_removable(subset, costs) == 0


def test_only_queries_that_need_a_bit_matrix_refuse_a_large_hypergraph(tmp_path):
    vertex_count = 100_001
    cycle = "".join(f"{vertex} {(vertex + 1) % vertex_count}\n" for vertex in range(vertex_count))
    (tmp_path / "cycle.dat").write_text(cycle)
    reduction = satred.reduce(tmp_path / "cycle.dat")
    minimum = reduction.minimum()
    assert minimum.optimal and minimum.size == 50_001
    selected = set(map(int, minimum.reduct))
    assert all(
        vertex in selected or (vertex + 1) % vertex_count in selected for vertex in range(vertex_count)
    )
    assert reduction.core == ()
    for run_query in [
        reduction.count,
        lambda: next(iter(reduction.reducts())),
        lambda: reduction.minimum(top=2),
    ]:
        with pytest.raises(satred.InputError, match="limit of 8,589,934,592 edges times vertices"):
            run_query()
