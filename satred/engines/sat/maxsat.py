"""Minima for the SAT engine, by core-guided MaxSAT.

The problem's clauses are hard. Each attribute has a soft clause, weighted by its cost, that excludes it.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain

import numpy as np

from satred.bitsets import bits
from satred.bitsets.incidence import IncidenceLists
from satred.cnf.problem import Clause, Problem
from satred.engines.common import thresholds
from satred.engines.common.bounds import Bounds, make_costs_positive
from satred.engines.common.slices import EngineRun, Slice
from satred.engines.sat.oll import OllSolver
from satred.engines.sat.oracle import SatOracle
from satred.engines.sat.solver import to_literals
from satred.runtime.execution import ExecutionContext


def minimize_cost(bounds: Bounds, execution: ExecutionContext) -> EngineRun:
    """The solver starts with the shortest clauses, and receives the others once a model violates them."""
    max_clauses = thresholds.INITIAL_MAXSAT_CLAUSES_PER_ATTRIBUTE * bounds.attribute_count
    clauses = bounds.clause_lists.sort_by_size().select_rows(slice(max_clauses))
    is_candidate, cutoff, dual_solution = np.ones(bounds.attribute_count, np.bool_), None, None
    with closing(SatOracle()) as oracle:
        solver = OllSolver(oracle, bounds.costs)
        oracle.add_clauses([attribute + 1] for attribute in bits.list_members(bounds.zero_cost_subset))
        oracle.add_clauses(map(to_literals, bounds.signed_clauses))
        reported_work = 0
        for model in chain(solver.load_clauses(clauses), solver.iterate_models()):
            execution.check()
            if model and (model.is_optimal or bounds.compute_cost(model.subset) < bounds.upper):
                subset = model.subset | bounds.zero_cost_subset
                violated = bounds.find_unhit_clauses(subset) or bounds.submit_subset(subset, execution)
                oracle.add_clauses(map(to_literals, violated))
                oracle.charge_literals(bounds.literal_count // 100 + 1000 + 10 * len(violated))
            if solver.lower > bounds.lower:
                bounds.raise_lower(solver.lower)
            if bounds.is_optimal:
                return
            if (work := oracle.measure_work()) - reported_work >= thresholds.WORK_PER_SLICE:
                yield Slice(work - reported_work, solver.lower)
                reported_work = work
            if cutoff != bounds.upper or dual_solution is not bounds.dual_solution:
                solver.cutoff = cutoff = bounds.upper
                dual_solution = bounds.dual_solution
                is_excluded = is_candidate & ~bounds.flag_candidates(cutoff - 1)
                oracle.add_clauses([-attribute - 1] for attribute in np.flatnonzero(is_excluded).tolist())
                is_candidate &= ~is_excluded
        bounds.raise_lower(solver.lower)


def iterate_by_cost(
    problem: Problem, costs: Sequence[int], max_cost: int | None, execution: ExecutionContext
) -> Iterator[int]:
    """The reducts that cost at most `max_cost`, in order of cost."""
    positive_costs, scale = make_costs_positive(costs)
    clauses = IncidenceLists.from_matrix(problem.sample_clauses(execution).clauses, len(costs))
    with closing(SatOracle()) as oracle:
        solver = OllSolver(oracle, positive_costs)
        if max_cost is not None:
            solver.cutoff = (max_cost + 1) * scale
        for model in chain(solver.load_clauses(clauses), solver.iterate_models()):
            execution.check()
            if model and model.is_optimal:
                violated = problem.find_violated_clauses(model.subset, execution)
                oracle.add_clauses(map(to_literals, violated or [Clause(0, model.subset)]))
                if not violated:
                    yield model.subset
