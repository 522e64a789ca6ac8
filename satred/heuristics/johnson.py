"""Johnson's greedy cover of the minimal clauses: add the attribute that hits the most remaining ones."""

from collections.abc import Iterator

import numpy as np

from satred.bitsets import absorption
from satred.bitsets.bits import Bits
from satred.bitsets.transpose import transpose_matrix
from satred.heuristics.heuristic_input import HeuristicInput
lazy from satred.heuristics.max_discernibility import run_max_discernibility

# A few seconds. The minimal clauses of a table that needs more are built only for the later selections.
MAX_ABSORPTION_STEPS = 4_000_000_000
MAX_UNHIT_CLAUSES = 50_000


def run_johnson(inputs: HeuristicInput) -> Iterator[int]:
    problem, subset = inputs.problem, 0
    if lazy_clauses := problem.open_lazy_clauses(MAX_ABSORPTION_STEPS, inputs.execution):
        for subset in run_max_discernibility(inputs):
            if len(unhit := lazy_clauses.list_unhit_clauses(subset, MAX_UNHIT_CLAUSES)) <= MAX_UNHIT_CLAUSES:
                break
            yield subset
        # A subset of an unhit clause is unhit too, so these are exactly the unhit minimal clauses.
        clauses: Bits | None = absorption.remove_subsumed_clauses(unhit, inputs.execution)
    else:
        clauses = problem.build_all_clauses(inputs.execution)
    if clauses is None:
        raise inputs.make_requirement_error("a discernibility matrix")
    occurrences = transpose_matrix(clauses, problem.attribute_count)
    yield subset
    while (hit_counts := np.bitwise_count(occurrences).sum(axis=1)).any():
        inputs.execution.check()
        best_attribute = int(hit_counts.argmax())
        occurrences &= ~occurrences[best_attribute]
        subset |= 1 << best_attribute
        yield subset
