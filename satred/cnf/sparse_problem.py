"""A problem whose clauses are stored as incidence lists, and become a bit matrix only on request."""

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.bitsets.incidence import IncidenceLists
from satred.bitsets.inclusion import remove_subsumed_rows
from satred.cnf.problem import MAX_VIOLATED_CLAUSES, Clause, ClauseProblem, ClauseSample, Problem
from satred.data import limits
from satred.errors import InputError
from satred.runtime.execution import ExecutionContext

# Up to two words, bit operations are faster at any density.
MIN_SPARSE_ATTRIBUTES = 129
# The fraction of the attributes in an average clause up to which absorption is faster on incidence lists,
# and up to which their further reduction rules pay for converting a bit matrix.
MAX_STORAGE_DENSITY = 0.03
MAX_PRESOLVE_DENSITY = 0.06


def should_presolve(clauses: Bits, attribute_count: int) -> bool:
    max_literal_count = MAX_PRESOLVE_DENSITY * len(clauses) * attribute_count
    return (
        attribute_count >= MIN_SPARSE_ATTRIBUTES
        and int(bits.count_members(clauses).sum()) <= max_literal_count
    )


def create_clause_problem(clauses: IncidenceLists) -> Problem:
    """The problem of `clauses`, in the representation that suits their density."""
    max_literal_count = MAX_STORAGE_DENSITY * len(clauses) * clauses.column_count
    if clauses.column_count >= MIN_SPARSE_ATTRIBUTES and len(clauses.members) <= max_literal_count:
        # The identity map sorts each row and removes repeated members.
        return SparseProblem(clauses.remap_columns(np.arange(clauses.column_count), clauses.column_count))
    return ClauseProblem(build_bit_matrix(clauses), clauses.column_count)


def check_matrix_size(clause_count: int, attribute_count: int) -> None:
    """Raise InputError if a bit matrix of this shape would exceed its limit."""
    if clause_count * attribute_count > limits.BIT_MATRIX.maximum:
        raise InputError(
            f"this query needs a bit matrix, and {clause_count:,} edges on {attribute_count:,} vertices "
            f"are over its limit of {limits.BIT_MATRIX.maximum:,} {limits.BIT_MATRIX.unit}; "
            "core, check and minimum need none, except with `top`, groups or the search engine"
        )


def build_bit_matrix(clauses: IncidenceLists) -> Bits:
    check_matrix_size(len(clauses), clauses.column_count)
    return clauses.to_matrix()


class SparseProblem(Problem):
    """Explicit positive clauses. With an empty clause there is no reduct."""

    def __init__(self, clauses: IncidenceLists, *, minimal: bool = False) -> None:
        """`minimal=True` asserts that no clause subsumes another, and that `clauses` is sorted by length."""
        self.attribute_count = clauses.column_count
        self._clauses, self._is_minimal = clauses, minimal
        self._sample: ClauseSample | None = None

    def build_clause_lists(self, execution: ExecutionContext) -> IncidenceLists:
        if not self._is_minimal:
            execution.check("absorbing clauses")
            self._clauses, self._is_minimal = remove_subsumed_rows(self._clauses, execution), True
        return self._clauses

    def sample_clauses(self, execution: ExecutionContext) -> ClauseSample:
        if self._sample is None:
            matrix = build_bit_matrix(self.build_clause_lists(execution))
            self._sample = ClauseSample(matrix, complete=True, all_minimal=True)
        return self._sample

    def find_violated_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        clauses = self._clauses
        unhit = np.flatnonzero(clauses.count_hits(bits.subset_to_flags(subset, self.attribute_count)) == 0)
        shortest = unhit[np.argsort(clauses.sizes[unhit], kind="stable")[:MAX_VIOLATED_CLAUSES]]
        return [Clause(bits.make_subset(clauses.get_row(clause))) for clause in shortest]
