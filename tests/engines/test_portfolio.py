"""The portfolio and its resumable engines, with thresholds so low that small problems take every path."""

import random
import threading
import time
from contextlib import closing
from decimal import Decimal, localcontext
from functools import cache
from itertools import count, product

import numpy as np
import pytest
from pysat._utils import MainThread
from pysat.solvers import Cadical195

import satred
from satred.bitsets.incidence import IncidenceLists
from satred.cnf.sparse_problem import SparseProblem
from satred.discernibility import pairs
from satred.engines.common import thresholds
from satred.engines.common.bounds import Bounds
from satred.engines.common.lagrangian import LagrangianRelaxation
from satred.engines.optimization.portfolio import Portfolio
from satred.engines.sat.oracle import SatOracle
from satred.engines.sat.totalizer import Totalizer
from satred.engines.search.independent_set import IndependentSetSearch
from satred.engines.selection import PlannedEngine, plan_portfolio
from satred.runtime.execution import ExecutionContext
from tests import answers
from tests.definitions import tolerance
from tests.definitions.reducts import find_minimal_transversals, find_reducts
from tests.tables import make_hypergraph, make_table

COST_GENERATORS = {
    "uniform": lambda rng: 3,
    "zeros": lambda rng: rng.choice([0, *range(1, 8)]),
    "varied": lambda rng: rng.randrange(1, 100),
    "huge": lambda rng: rng.randrange(1, 4) * 10**25 + rng.randrange(4),
}
SMALL_THRESHOLDS = {
    "MAX_NARROW_ATTRIBUTES": 0,
    "MAX_SPARSE_DENSITY": 1,
    "MAX_ILP_LITERALS": 0,
    "SECOND_ENGINE_START_WORK": 0,
    "GRAPH_SEARCH_START_WORK": 0,
    "UNIFORM_ILP_START_WORK": 0,
    "WEIGHTED_ILP_START_WORK": 0,
    "ILP_START_NODES": 0,
    "MIN_PARALLEL_WORK": 0,
    "WORK_PER_COMPONENT_TURN": 1,
    "WORK_PER_TURN": 1,
    "WORK_PER_SLICE": 1,
    "WORK_PER_ILP_SLICE": 1,
    "STEPS_PER_TASK": 300,
    "GRAPH_STEPS_PER_SLICE": 1,
    "CONFLICTS_PER_MAXSAT_CALL": 1,
    "INITIAL_MAXSAT_CLAUSES_PER_ATTRIBUTE": 1,
    "MAX_SPARSE_MODEL_LITERALS": 20,
    "MAX_SPARSE_MODEL_LITERALS_PER_VARIABLE": 2,
    "CORE_VARIABLES_PER_CLAUSE": 2,
    "MAX_LOCALITY_LITERALS": 20,
}


@pytest.fixture
def small_thresholds(monkeypatch):
    for name, value in SMALL_THRESHOLDS.items():
        monkeypatch.setattr(thresholds, name, value)


def generate_edges(rng, vertex_count, edge_count, min_size, max_size):
    return [rng.sample(range(vertex_count), rng.randint(min_size, max_size)) for _ in range(edge_count)]


def to_incidence_lists(edges, vertex_count):
    rows = np.repeat(np.arange(len(edges)), [*map(len, edges)])
    return IncidenceLists.from_pairs(rows, np.concatenate(edges), len(edges), vertex_count).sort_by_size()


def compute_minimum_cost(edges, costs):
    """Some vertex of the first unhit edge is selected."""

    @cache
    def minimize_over(unhit):
        if not unhit:
            return 0
        return min(costs[v] + minimize_over(tuple(e for e in unhit if v not in e)) for v in unhit[0])

    return minimize_over(tuple(map(frozenset, sorted(edges, key=len))))


def create_bounds(edges, costs):
    """With a costly incumbent, and no lower bound."""
    clauses = to_incidence_lists(edges, len(costs))
    bounds = Bounds(SparseProblem(clauses), clauses, costs)
    selected = set(range(len(costs)))
    for vertex in sorted(selected, key=costs.__getitem__):
        if costs[vertex] and all(selected.intersection(edge) - {vertex} for edge in edges):
            selected.remove(vertex)
    bounds.submit_subset(sum(1 << vertex for vertex in selected), ExecutionContext())
    return bounds


@pytest.mark.parametrize("cost_kind", COST_GENERATORS)
@pytest.mark.parametrize(
    ("engine", "jobs"), [("sat", 1), ("ilp", 1), ("search", 1), ("auto", 1), ("auto", 3)]
)
def test_bounds_enclose_the_minimum_after_every_slice(engine, jobs, cost_kind, small_thresholds, monkeypatch):
    monkeypatch.setattr(Bounds, "run_local_search", lambda bounds, step_quota, execution: None)
    # A graph, short clauses, and far more attributes than clauses.
    shapes = [(16, 36, 2, 2), (16, 30, 2, 4), (50, 10, 8, 14)]
    for seed, shape in product(range(10 if engine in ("sat", "search") else 3), shapes):
        rng = random.Random(seed)
        edges, costs = generate_edges(rng, *shape), [COST_GENERATORS[cost_kind](rng) for _ in range(shape[0])]
        expected, bounds = compute_minimum_cost(edges, costs), create_bounds(edges, costs)
        with closing(
            Portfolio(bounds, plan_portfolio(engine, bounds), ExecutionContext(30, jobs))
        ) as portfolio:
            while not bounds.is_optimal:
                portfolio.advance(1)
                assert bounds.lower <= expected <= bounds.upper
        assert bounds.compute_cost(bounds.incumbent) == expected
        assert all(any(bounds.incumbent >> vertex & 1 for vertex in edge) for edge in edges)


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("seed", range(4))
def test_lazy_clauses_with_zero_and_decimal_costs(seed, jobs, small_thresholds, monkeypatch):
    monkeypatch.setattr(pairs, "SAMPLE_CLAUSES", 2)
    monkeypatch.setattr(pairs, "MAX_VIOLATED_CLAUSES", 1)
    rng = random.Random(seed)
    rows = [[rng.randrange(4) for _ in range(9)] for _ in range(20)]
    expected = find_reducts(9, lambda subset: tolerance.compute_granules(rows, subset))
    costs = [Decimal(rng.choice([0, *range(1, 900, 70)])) / 100 for _ in range(9)]
    with localcontext(prec=100):
        answers.assert_minima(
            satred.reduce(make_table(rows), "indiscernibility", jobs=jobs), expected, costs=costs
        )


@pytest.mark.parametrize("seed", range(6))
def test_group_costs_on_several_components(seed, small_thresholds):
    rng = random.Random(seed)
    edges = generate_edges(rng, 7, 9, 2, 3) + [[7 + v for v in e] for e in generate_edges(rng, 6, 8, 2, 3)]
    costs, groups = [rng.randrange(6) for _ in range(13)], {"g": (4, {0, 1, 2}), "h": (7, {8, 9})}
    expected = min(
        sum(costs[vertex] for vertex in reduct)
        + sum(fee for fee, members in groups.values() if members & reduct)
        for reduct in find_minimal_transversals(13, edges)
    )
    grouped_costs = satred.Costs(
        dict(enumerate(costs)),
        {name: satred.Group(fee, tuple(map(str, members))) for name, (fee, members) in groups.items()},
    )
    for engine in ("sat", "ilp", "search", "auto"):
        minimum = satred.reduce(make_hypergraph(13, edges), engine=engine).minimum(grouped_costs)
        assert minimum.optimal and minimum.cost == expected


@pytest.mark.parametrize("cost_kind", COST_GENERATORS)
def test_reduced_cost_fixing_keeps_every_set_within_the_budget(cost_kind):
    fixed_count = 0
    for seed in range(8):
        rng = random.Random(seed)
        edges, costs = generate_edges(rng, 12, 10, 2, 5), [COST_GENERATORS[cost_kind](rng) for _ in range(12)]
        set_costs = {s: sum(costs[vertex] for vertex in s) for s in find_minimal_transversals(12, edges)}
        upper = max(set_costs.values())
        relaxation = LagrangianRelaxation(to_incidence_lists(edges, 12), costs, upper)
        relaxation.improve_multipliers(300)
        solution = relaxation.compute_solution()
        assert 0.7 * min(set_costs.values()) <= solution.lower_bound <= min(set_costs.values())
        for vertices, cost in set_costs.items():
            assert solution.flag_candidates(cost)[list(vertices)].all()
        fixed_count += np.count_nonzero(~solution.flag_candidates(min(set_costs.values())))
    assert fixed_count >= 8


def test_branch_and_reduce_finds_exactly_the_independence_number():
    for seed in range(150):
        rng = random.Random(seed)
        # Isolated vertices spread the graph over several words.
        vertex_count, isolated_count = rng.randint(5, 40), rng.choice([0, 40, 100])
        vertices = rng.sample(range(vertex_count + isolated_count), vertex_count)
        edges = [rng.sample(vertices, 2) for _ in range(vertex_count * rng.choice([2, 3, 4, 8]))]
        neighbours = {v: {u for edge in edges if v in edge for u in edge} | {v} for v in vertices}

        @cache
        def count_independent(remaining, neighbours=neighbours):
            if not remaining:
                return 0
            # A maximal independent set has a vertex in each closed neighbourhood.
            branches = min((neighbours[vertex] & remaining for vertex in remaining), key=len)
            return 1 + max(count_independent(remaining - neighbours[vertex]) for vertex in branches)

        expected = count_independent(frozenset(vertices)) + isolated_count
        search = IndependentSetSearch(np.array(edges), vertex_count + isolated_count)
        while (subset := search.find_set(expected, 1)[0]) is None:
            assert not search.is_exhausted
        assert subset.bit_count() == expected and not any(subset >> u & subset >> v & 1 for u, v in edges)
        assert search.find_set(expected + 1, 1 << 40)[0] is None and search.is_exhausted


@pytest.mark.parametrize("uses_cadical", [False, True])
def test_totalizer_outputs_are_implied_by_exactly_their_counts(uses_cadical):
    totalizer, new_variables = Totalizer([1, 2, 3, 4, 5]), count(6)
    with closing(SatOracle()) as oracle:
        oracle.add_clauses(totalizer.extend_outputs(2, new_variables))
        if uses_cadical:
            oracle.switch_to_cadical()
        oracle.add_clauses(totalizer.extend_outputs(9, new_variables))
        for signs, index in product(product([-1, 1], repeat=5), range(5)):
            inputs = [sign * variable for variable, sign in enumerate(signs, 1)]
            assert oracle.solve([*inputs, -totalizer.outputs[index]], 1000) is (signs.count(1) <= index)


def test_cadical_never_solves_on_the_main_thread(small_thresholds, monkeypatch):
    solve_limited, thread_flags = Cadical195.solve_limited, set()

    def record_thread(solver, assumptions):
        thread_flags.add(MainThread.check())
        return solve_limited(solver, assumptions)

    monkeypatch.setattr(Cadical195, "solve_limited", record_thread)
    edges = generate_edges(random.Random(0), 20, 60, 3, 3)
    assert satred.reduce(make_hypergraph(20, edges), jobs=1).minimum(engine="sat").optimal
    assert thread_flags == {False}


def test_schedule_does_not_depend_on_the_clock(small_thresholds):
    def trace_bounds(delay_seconds):
        rng = random.Random(0)
        bounds = create_bounds(generate_edges(rng, 70, 200, 3, 4), [rng.randint(1, 9) for _ in range(70)])
        trace = []
        with closing(Portfolio(bounds, plan_portfolio("auto", bounds), ExecutionContext())) as portfolio:
            while not bounds.is_optimal:
                portfolio.advance(10 * thresholds.MILLISECOND_OF_WORK)
                trace.append((bounds.lower, bounds.incumbent, portfolio.engine))
                time.sleep(delay_seconds if len(trace) < 5 else 0)
        return trace

    trace = trace_bounds(0)
    assert len(set(trace)) > 2 and trace == trace_bounds(0.06)


def test_engines_run_side_by_side(small_thresholds, monkeypatch):
    barrier, solve = threading.Barrier(2, timeout=30), SatOracle.solve
    first_calls = {"sat", "local search"}

    def wait_on_first_call(name):
        if name in first_calls:
            first_calls.remove(name)
            barrier.wait()

    monkeypatch.setattr(thresholds, "LOCAL_SEARCH_START_WORK", 0)
    monkeypatch.setattr(Bounds, "run_local_search", lambda *_: wait_on_first_call("local search"))
    monkeypatch.setattr(SatOracle, "solve", lambda *arguments: wait_on_first_call("sat") or solve(*arguments))
    edges = generate_edges(random.Random(0), 16, 30, 2, 4)
    bounds = create_bounds(edges, [1] * 16)
    with closing(Portfolio(bounds, [PlannedEngine("sat")], ExecutionContext(jobs=2))) as portfolio:
        portfolio.advance(float("inf"))
    assert not first_calls and bounds.lower == compute_minimum_cost(edges, [1] * 16)


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("error_type", [KeyboardInterrupt, satred.TimeLimitError])
@pytest.mark.parametrize("edge_size", [2, 5])
def test_stopping_ends_every_thread(edge_size, error_type, jobs, small_thresholds):
    bounds = create_bounds(generate_edges(random.Random(0), 400, 1500, edge_size, edge_size), [1] * 400)
    execution, previous_threads = ExecutionContext(jobs=jobs), set(threading.enumerate())

    def raise_error():
        raise error_type("stopped")

    with closing(Portfolio(bounds, plan_portfolio("auto", bounds), execution)) as portfolio:
        portfolio.advance(60 * thresholds.MILLISECOND_OF_WORK)
        execution.progress.report_if_due = raise_error
        with pytest.raises(error_type):
            portfolio.advance(float("inf"))
    for thread in set(threading.enumerate()) - previous_threads:
        thread.join(30)
        assert not thread.is_alive()
    assert 0 < bounds.lower < bounds.upper
