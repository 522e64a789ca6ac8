"""The stages from a source and its criterion to the engines' problem. Each is computed at most once."""

import numpy as np

from satred.bitsets.incidence import IncidenceLists
from satred.cnf.problem import Problem
from satred.cnf.sparse_problem import create_clause_problem
from satred.criteria.compiled import CompiledCriterion
from satred.criteria.criterion import Criterion
from satred.criteria.local import LocalProblem
from satred.data.hypergraph import Hypergraph
from satred.data.table import System
from satred.discernibility.coverage import Coverage
from satred.discernibility.pairs import PairProblem
from satred.errors import InputError
from satred.measures.pair_count import ClausePairCounter, ObjectPairCounter, PairCounter
from satred.reduction.reduct_constraints import ReductConstraints
from satred.runtime.execution import ExecutionContext


class ProblemCompiler:
    """The cache of a Formulation. An interrupted stage stores nothing, so the next query retries it."""

    def __init__(
        self,
        source: System | Hypergraph,
        source_name: str,
        criterion: Criterion,
        constraints: ReductConstraints,
    ) -> None:
        self._source, self._source_name = source, source_name
        self._criterion, self._constraints = criterion, constraints
        self._exact_problem: Problem | None = None
        self._problem: Problem | None = None
        # These are None until a query has computed them.
        self.compiled_criterion: CompiledCriterion | None = None
        self.pair_counter: PairCounter | None = None
        self._clause_count: int | None = None

    @property
    def clause_count(self) -> int | None:
        """The number of minimal clauses, if a query has built them all."""
        if self._problem is not None and self._problem.has_lazy_clauses:
            return self._problem.get_clause_count()
        return self._clause_count

    def compile_copy(self, execution: ExecutionContext) -> Problem:
        """The problem of `build_problem`, compiled anew so that it shares no state with that one."""
        compiler = ProblemCompiler(self._source, self._source_name, self._criterion, self._constraints)
        return compiler.build_problem(execution)

    def build_table_problem(self, execution: ExecutionContext) -> Problem:
        """The criterion's problem for all objects, without any constraint."""
        if self.compiled_criterion is None:
            execution.check("finding granules")
            if isinstance(self._source, Hypergraph):
                edges = IncidenceLists(self._source.starts, self._source.members, len(self._source.vertices))
                self.compiled_criterion = CompiledCriterion(create_clause_problem(edges))
            else:
                self.compiled_criterion = self._criterion.compile(self._source, execution)
        return self.compiled_criterion.problem

    def build_exact_problem(self, execution: ExecutionContext) -> Problem:
        """The table's problem, restricted to `constraints.object` if that is set."""
        problem, x = self.build_table_problem(execution), self._constraints.object
        if x is None:
            return problem
        if self._exact_problem is None:
            assert isinstance(self._source, System) and self._criterion.iterate_local_pairs is not None
            (pairs,) = self._criterion.iterate_local_pairs(self._source, problem, np.array([x]), execution)
            self._exact_problem = LocalProblem(pairs, problem.attribute_count)
        return self._exact_problem

    def build_pair_counter(self, execution: ExecutionContext) -> PairCounter:
        """The counter of the exact problem's required pairs."""
        if self.pair_counter is None:
            problem = self.build_exact_problem(execution)
            if isinstance(problem, LocalProblem):
                self.pair_counter = ClausePairCounter(
                    problem.local_pairs.raw_clauses, problem.attribute_count
                )
            elif isinstance(problem, PairProblem):
                self.pair_counter = ObjectPairCounter(Coverage(problem, execution), execution)
            else:
                raise InputError(
                    f"`tolerate` and coverage count pairs of rows, and {self._criterion.label} on "
                    f"{self._source_name} is not defined by separating pairs"
                )
        return self.pair_counter

    def build_problem(self, execution: ExecutionContext) -> Problem:
        """The exact problem under the tolerance and the required and forbidden attributes."""
        if self._problem is None:
            self._problem = self._constraints.apply_to(
                self.build_exact_problem(execution), lambda: self.build_pair_counter(execution)
            )
        return self._problem

    def build_clauses(self, execution: ExecutionContext, *, all_clauses: bool) -> bool:
        """Build all minimal clauses if `all_clauses` is set and the problem can list them, or else a sample.

        Return whether none of them is empty.
        """
        problem = self.build_problem(execution)
        if (lists := problem.build_clause_lists(execution)) is not None:
            self._clause_count = len(lists)
            return bool(lists.sizes.all())
        clauses = problem.build_all_clauses(execution) if all_clauses else None
        is_complete = clauses is not None
        if clauses is None:
            clauses, is_complete, _ = problem.sample_clauses(execution)
        if is_complete:
            self._clause_count = len(clauses)
        return not len(clauses) or bool(clauses[0].any())
