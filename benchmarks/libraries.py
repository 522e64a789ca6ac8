"""Peers that Python imports, on one thread. Each function reads its input and returns a workload."""

import json
from collections.abc import Callable
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

type Workload = Callable[[], object]


def read_edges(path: str | Path) -> list[list[int]]:
    return [[*map(int, line.split())] for line in Path(path).read_text().splitlines()]


def _read_problem(path: str, costs_path: str | None) -> tuple[list[list[int]], list[int]]:
    """Edges on the vertices 1, 2, ..., and their costs."""
    edges = read_edges(path)
    if costs_path is None:
        return edges, [1] * max(map(max, edges))
    return edges, list(json.loads(Path(costs_path).read_text()).values())


def prepare_hitman(path: str, **options: Any) -> Workload:
    from pysat.examples.hitman import Hitman

    def run_workload() -> int:
        with Hitman(bootstrap_with=edges, **options) as solver:
            return sum(1 for _ in solver.enumerate())

    edges = read_edges(path)
    return run_workload


def prepare_rc2(path: str, costs_path: str | None) -> Workload:
    from pysat.examples.rc2 import RC2, RC2Stratified
    from pysat.formula import WCNF

    def run_workload() -> int:
        formula = WCNF()
        formula.extend(edges)
        formula.extend([[-vertex] for vertex in range(1, len(costs) + 1)], weights=costs)
        with (RC2Stratified if costs_path else RC2)(formula) as solver:
            solver.compute()
            return int(solver.cost)

    edges, costs = _read_problem(path, costs_path)
    return run_workload


def prepare_cp_sat(path: str, costs_path: str | None) -> Workload:
    from ortools.sat.python import cp_model

    def run_workload() -> int:
        model, solver = cp_model.CpModel(), cp_model.CpSolver()
        variables = [model.new_bool_var("") for _ in costs]
        for edge in edges:
            model.add_bool_or([variables[vertex - 1] for vertex in edge])
        model.minimize(cp_model.LinearExpr.weighted_sum(variables, costs))
        solver.parameters.num_workers = 1
        solver.solve(model)
        return round(solver.objective_value)

    edges, costs = _read_problem(path, costs_path)
    return run_workload


def prepare_hermax(path: str, costs_path: str | None, solver_name: str) -> Workload:
    """UWrMaxSAT, EvalMaxSAT or CASHWMaxSAT."""
    from hermax import incremental, non_incremental

    def run_workload() -> int:
        solver = getattr(non_incremental if solver_name == "CASHWMaxSAT" else incremental, solver_name)()
        for edge in edges:
            solver.add_clause(edge)
        for vertex, cost in enumerate(costs, 1):
            solver.add_soft_unit(-vertex, cost)
        solver.solve()
        return int(solver.get_cost())

    edges, costs = _read_problem(path, costs_path)
    return run_workload


def prepare_scip(path: str, costs_path: str | None) -> Workload:
    from pyscipopt import Model, quicksum

    def run_workload() -> int:
        model = Model()
        model.hideOutput()
        variables = [model.addVar(vtype="B", obj=cost) for cost in costs]
        for edge in edges:
            model.addCons(quicksum(variables[vertex - 1] for vertex in edge) >= 1)
        model.optimize()
        return round(model.getObjVal())

    edges, costs = _read_problem(path, costs_path)
    return run_workload


def prepare_highs(path: str, costs_path: str | None) -> Workload:
    """The plain model: every clause as a row, and default settings but for a zero gap."""
    import highspy
    import numpy as np

    def run_workload() -> int:
        solver, vertex_count, edge_count = highspy.Highs(), len(costs), len(edges)
        for option, value in {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0}.items():
            solver.setOptionValue(option, value)
        solver.addVars(vertex_count, np.zeros(vertex_count), np.ones(vertex_count))
        solver.changeColsCost(vertex_count, np.arange(vertex_count, dtype=np.int32), np.array(costs, float))
        solver.changeColsIntegrality(
            vertex_count, np.arange(vertex_count, dtype=np.int32), np.ones(vertex_count, np.uint8)
        )
        offsets = np.array([0, *accumulate(map(len, edges))][:-1], np.int32)
        entries = np.fromiter(chain.from_iterable(edges), np.int32) - 1
        solver.addRows(
            edge_count,
            np.ones(edge_count),
            np.full(edge_count, np.inf),
            len(entries),
            offsets,
            entries,
            np.ones(len(entries)),
        )
        solver.run()
        return round(solver.getObjectiveValue())

    edges, costs = _read_problem(path, costs_path)
    return run_workload


def prepare_ganak(path: str) -> Workload:
    """The models are the hitting sets in which each vertex has an edge that no other one hits."""
    from pyganak import Counter

    def run_workload() -> int:
        counter, variable_count = Counter(), max(map(max, edges))
        minimality_clauses = {vertex: [-vertex] for vertex in range(1, variable_count + 1)}
        for edge in edges:
            counter.add_clause(edge)
            for vertex in edge:
                others = [other for other in edge if other != vertex]
                if len(others) == 1:
                    minimality_clauses[vertex].append(-others[0])
                    continue
                # The new variable is true exactly if none of `others` is.
                variable_count += 1
                counter.add_clauses(
                    [[variable_count, *others], *([-variable_count, -other] for other in others)]
                )
                minimality_clauses[vertex].append(variable_count)
        counter.add_clauses(list(minimality_clauses.values()))
        return int(counter.count())

    edges = read_edges(path)
    return run_workload


def prepare_hpivalid(path: str) -> Workload:
    """The number of minimal keys. Like satred, it is timed from the loaded table."""
    import desbordante

    def run_workload() -> int:
        algorithm.execute()
        return len(algorithm.get_uccs())

    algorithm = desbordante.ucc.algorithms.HPIValid()
    algorithm.load_data(table=(path, ",", True))
    return run_workload


def prepare_concepts_package(path: str) -> Workload:
    import concepts

    import satred

    # Its reader accepts neither a name line nor a lowercase x.
    incidence = satred.Context(path).incidence
    objects, attributes = (
        [f"{prefix}{index}" for index in range(size)]
        for prefix, size in zip("gm", incidence.shape, strict=True)
    )
    rows = [*map(tuple, incidence.tolist())]
    return lambda: len(concepts.Context(objects, attributes, rows).lattice)


def make_hyfd_finder(path: str) -> Callable[[], Any]:
    import desbordante

    def find_dependencies() -> Any:
        algorithm.execute(threads=1)
        return algorithm.get_fds()

    algorithm = desbordante.fd.algorithms.HyFD()
    algorithm.load_data(table=(path, ",", True))
    return find_dependencies


def prepare_hyfd(path: str) -> Workload:
    """Like satred, it is timed from the loaded table."""
    find_dependencies = make_hyfd_finder(path)
    return lambda: len(find_dependencies())
