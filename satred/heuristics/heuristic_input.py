"""The input of a heuristic, and the error for inputs that it does not support."""

from typing import NamedTuple

from satred.cnf.problem import Problem
from satred.criteria.compiled import CompiledCriterion
from satred.criteria.criterion import Criterion
from satred.data.table import System
from satred.errors import InputError
from satred.reduction.reduct_constraints import ReductConstraints
from satred.runtime.execution import ExecutionContext


class NotApplicableError(InputError):
    """The heuristic is not defined for this criterion or source."""


class HeuristicInput(NamedTuple):
    heuristic_name: str
    criterion: Criterion
    # None for a hypergraph.
    system: System | None
    # The problem under `constraints`; `compiled` has the one without them.
    problem: Problem
    compiled: CompiledCriterion
    constraints: ReductConstraints
    seed: int
    execution: ExecutionContext

    def make_requirement_error(self, requirement: str) -> NotApplicableError:
        subject = "a hypergraph" if self.system is None else f"{self.criterion.label} on this table"
        return NotApplicableError(
            f"{self.heuristic_name} needs {requirement}, which {subject} does not provide; "
            "try deletion or genetic"
        )
