"""SAT enumeration for any problem, with clauses generated on demand.

A model that does not preserve adds the clauses that it violates. One that does is blocked with its supersets.
"""

from collections.abc import Iterator

from pysat.solvers import MinisatGH

from satred.cnf.problem import Clause, Problem
from satred.engines.sat.solver import configure_solver, iterate_literal_lists, solve_in_slices, to_literals
from satred.runtime.execution import ExecutionContext


def iterate_reducts_lazily(
    problem: Problem, max_size: int | None, execution: ExecutionContext, within: int = -1
) -> Iterator[int]:
    """Every reduct of at most `max_size` attributes that is a subset of `within`, once."""
    attribute_count = problem.attribute_count

    def find_preserving_subset(superset: int) -> int | None:
        assumptions = [-index - 1 for index in range(attribute_count) if not superset >> index & 1]
        while solve_in_slices(solver, execution, assumptions):
            execution.check()
            subset = sum(1 << literal - 1 for literal in solver.get_model()[:attribute_count] if literal > 0)
            violated = problem.find_violated_clauses(subset, execution)
            solver.append_formula(map(to_literals, violated or [Clause(0, subset)]))
            if not violated:
                return subset
        return None

    with MinisatGH(iterate_literal_lists(problem.sample_clauses(execution).clauses, execution)) as solver:
        configure_solver(solver, attribute_count, max_size, execution)
        while (subset := find_preserving_subset(within)) is not None:
            while (smaller_subset := find_preserving_subset(subset)) is not None:
                subset = smaller_subset
            yield subset
