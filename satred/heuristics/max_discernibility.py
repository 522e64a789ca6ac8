"""Maximal discernibility: add the attribute that separates the most remaining pairs, until at most
the tolerated number remains.
"""

from collections.abc import Iterator

from satred.bitsets import bits
from satred.discernibility.coverage import Coverage
from satred.discernibility.pairs import PairProblem
from satred.heuristics.heuristic_input import HeuristicInput, NotApplicableError


def run_max_discernibility(inputs: HeuristicInput) -> Iterator[int]:
    problem, constraints = inputs.compiled.problem, inputs.constraints
    if constraints.object is not None:
        raise NotApplicableError(f"{inputs.heuristic_name} does not take `object`")
    if not isinstance(problem, PairProblem):
        raise inputs.make_requirement_error("pairs of objects to separate")
    coverage, subset = Coverage(problem, inputs.execution), constraints.required
    pair_count = coverage.count_required(inputs.execution)
    unseparated_count = coverage.count_unseparated(subset, inputs.execution) if subset else pair_count
    yield subset
    while unseparated_count > constraints.compute_max_unseparated(pair_count):
        counts = coverage.count_unseparated_with_each(subset, inputs.execution)
        counts[bits.list_members(constraints.forbidden)] = pair_count
        best_attribute = int(counts.argmin())
        subset, unseparated_count = subset | 1 << best_attribute, int(counts[best_attribute])
        yield subset
