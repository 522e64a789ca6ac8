"""The incremental SAT solver behind MaxSAT, with budgets and a measure of its work."""

from array import array
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import groupby

import numpy as np
from pysat.solvers import Cadical195, MinisatGH

from satred.bitsets import bits
from satred.engines.common import thresholds
from satred.engines.sat.solver import call_off_main_thread


class SatOracle:
    """It starts with MiniSat, whose calls are cheap. CaDiCaL is several times faster at hard refutations."""

    def __init__(self) -> None:
        self.clause_count = 0
        self._solver, self._uses_cadical = MinisatGH(), False
        # While MiniSat is in use: the literals of all clauses, each clause followed by 0.
        self._recorded_literals = array("i")
        # All the work that the current solver's statistics do not show.
        self._other_work = 0

    def close(self) -> None:
        self._solver.delete()

    def measure_work(self) -> int:
        """The total so far."""
        statistics = self._solver.accum_stats()
        search_work = (
            thresholds.WORK_PER_PROPAGATION * statistics["propagations"]
            + thresholds.WORK_PER_CONFLICT * statistics["conflicts"]
        )
        return int(
            self._other_work + search_work * (thresholds.CADICAL_WORK_FACTOR if self._uses_cadical else 1)
        )

    def charge_literals(self, literal_count: int) -> None:
        """Count the work of handling this many literals in Python."""
        self._other_work += thresholds.WORK_PER_SAT_LITERAL * literal_count

    def add_clauses(self, clauses: Iterable[Sequence[int]]) -> None:
        for clause in clauses:
            self._solver.add_clause(clause)
            self.clause_count += 1
            self.charge_literals(len(clause) + 15)
            if not self._uses_cadical:
                self._recorded_literals.extend(clause)
                self._recorded_literals.append(0)

    def switch_to_cadical(self) -> None:
        """The clauses must not include an empty one. Learnt clauses are lost."""
        if self._uses_cadical:
            return
        self._other_work = self.measure_work()
        self._solver.delete()
        self._solver, self._uses_cadical = Cadical195(), True
        runs = groupby(self._recorded_literals, bool)
        self._solver.append_formula(list(literals) for is_clause, literals in runs if is_clause)
        self.charge_literals(len(self._recorded_literals))
        del self._recorded_literals[:]

    def solve(self, assumptions: Sequence[int], max_conflicts: int) -> bool | None:
        """Whether `assumptions` are satisfiable; None if a budget ran out."""
        self.charge_literals(len(assumptions) + 100)
        self._solver.conf_budget(max_conflicts)
        answer: bool | None
        if self._uses_cadical:
            self.charge_literals(thresholds.CADICAL_CALL_LITERALS)
            answer = call_off_main_thread(partial(self._solver.solve_limited, assumptions))
        else:
            self._solver.prop_budget(thresholds.PROPAGATIONS_PER_MAXSAT_CALL + 4 * self._solver.nof_vars())
            # With `expect_interrupt`, MiniSat's wrapper installs no SIGINT handler.
            answer = self._solver.solve_limited(assumptions, expect_interrupt=True)
        return answer

    def get_core(self) -> list[int]:
        """The assumptions that the last call refuted; empty if the clauses themselves are unsatisfiable."""
        return self._solver.get_core() or []

    def get_model(self, attribute_count: int) -> int:
        """The attributes that the last call's model selects."""
        literals = self._solver.get_model()
        self.charge_literals(len(literals))
        return bits.flags_to_subset(np.array(literals[:attribute_count], np.intp) > 0)
