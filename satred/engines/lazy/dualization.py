"""The search engine on a monotone problem that offers nothing but `find_violated_clauses`.

Each round enumerates the minimal hitting sets of the known clauses. One that preserves is a reduct, so the
problem is queried about no superset of a reduct. One that does not gives clauses for the next round.
"""

from collections.abc import Iterator

import numpy as np

from satred.bitsets import absorption, bits
from satred.bitsets.bits import Bits
from satred.cnf.problem import Problem
from satred.engines.search import tasks
from satred.runtime.execution import ExecutionContext


class Dualization:
    def __init__(self, problem: Problem, execution: ExecutionContext) -> None:
        self._problem, self._execution = problem, execution
        self._clauses = problem.sample_clauses(execution).clauses

    def iterate_reducts(self, max_size: int | None) -> Iterator[int]:
        """Every reduct of at most `max_size` attributes, once."""
        problem, execution, reducts = self._problem, self._execution, set[int]()
        while True:
            new_clauses: set[int] = set()
            for batch in self._iterate_hitting_sets(max_size):
                for subset in bits.to_subsets(batch):
                    execution.check()
                    if subset in reducts or not all(subset & clause for clause in new_clauses):
                        continue
                    if violated := problem.find_violated_clauses(subset, execution):
                        new_clauses.update(clause.positive for clause in violated)
                    else:
                        reducts.add(subset)
                        yield subset
                if new_clauses:
                    break
            if not new_clauses:
                return
            rows = bits.from_subsets(sorted(new_clauses), problem.attribute_count)
            self._clauses = absorption.merge_minimal_clauses(self._clauses, rows, execution)

    def learn_all_clauses(self) -> Bits:
        """All the minimal clauses. Proving that none is missing takes a listing of the reducts."""
        for _ in self.iterate_reducts(None):
            pass
        return self._clauses

    def _iterate_hitting_sets(self, max_size: int | None) -> Iterator[Bits]:
        attribute_count = self._problem.attribute_count
        if not len(self._clauses):
            return iter([bits.from_subsets([0], attribute_count)])
        if not self._clauses[0].any():
            return iter(())
        budget = (
            None if max_size is None else tasks.Budget([1] * attribute_count, min(max_size, attribute_count))
        )
        return tasks.iterate_reducts(self._clauses, attribute_count, budget, np.copy, self._execution)
