"""The result of compiling a criterion on an information system."""

from collections.abc import Callable
from typing import NamedTuple

from satred.cnf.problem import Problem
from satred.data.notes import Note
from satred.runtime.execution import ExecutionContext
lazy from satred.measures.measure import Measure


class CompiledCriterion(NamedTuple):
    problem: Problem
    # Whether the full attribute set determines the decision; None without a decision.
    consistent: bool | None = None
    # Why the result is degenerate, if it is.
    notes: tuple[Note, ...] = ()
    # Where `problem` has no measure form but the criterion is defined by a measure: creates that measure.
    create_measure: Callable[[ExecutionContext], Measure] | None = None

    def build_measure(self, execution: ExecutionContext) -> Measure | None:
        """The measure that defines the criterion, if one does."""
        if self.create_measure is not None:
            return self.create_measure(execution)
        form = self.problem.get_measure_form()
        return None if form is None else form.measure
