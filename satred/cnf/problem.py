"""A reduction problem: which attribute sets preserve, expressed as clauses."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

from satred.bitsets import absorption, bits
from satred.bitsets.bits import Bits
from satred.bitsets.incidence import IncidenceLists
from satred.runtime.execution import ExecutionContext

# Per call of `find_violated_clauses`: enough for an engine to progress, while its formula stays small.
MAX_VIOLATED_CLAUSES = 64


class Clause(NamedTuple):
    """Every preserving set contains an attribute of `positive`, or lacks one of `negative`."""

    positive: int
    negative: int = 0
    # The witnesses: the pair that only `positive` separates, or the object that is misclassified.
    objects: tuple[int, ...] = ()


class ClauseSample(NamedTuple):
    """Positive clauses that every preserving set hits, shortest first, none containing another."""

    clauses: Bits
    # They are all the minimal clauses: a set preserves exactly if it hits them.
    complete: bool
    # Each is a minimal clause, and every unit clause is included.
    all_minimal: bool = False


class ThresholdForm[Counter](NamedTuple):
    """A subset of `available` preserves if, with `required`, it leaves at most `max_unseparated` pairs."""

    pair_counter: Counter
    max_unseparated: int
    required: int
    available: int


class MeasureForm[Measure](NamedTuple):
    """A set preserves if it contains `required`, and its attributes in `available` preserve `measure`."""

    measure: Measure
    required: int
    available: int


class LazyClauses(ABC):
    """One query's access to the clauses of a monotone problem, without building all the minimal ones.

    A set preserves exactly if it hits every clause. Those returned need not be minimal or distinct.
    """

    @abstractmethod
    def get_known_clauses(self) -> Bits:
        """The clauses that the unfinished construction of the minimal ones holds."""

    @abstractmethod
    def list_unhit_clauses(self, subset: int, max_count: int) -> Bits:
        """The clauses that are disjoint from `subset`: all of them, or else more than `max_count`."""

    @abstractmethod
    def iterate_clauses_with(self, attribute: int, subsumers: Bits) -> Iterator[Bits]:
        """Batches of the clauses that contain `attribute`, except some that contain a row of `subsumers`.

        `subsumers` must be sorted by length.
        """

    @abstractmethod
    def resume_building(self, steps: int, query_factor: float) -> bool:
        """Continue the construction for `steps`, plus `query_factor` times the steps of the latest queries.

        Returns whether it is finished, so that `Problem.build_all_clauses` returns at once.
        """


class Problem(ABC):
    """Attributes are indexed from 0 to `attribute_count - 1`."""

    attribute_count: int
    # Whether every superset of a preserving set preserves.
    monotone: bool = True
    # Whether `open_lazy_clauses` is implemented. Only forbidden attributes can then make a clause empty.
    has_lazy_clauses: bool = False

    @abstractmethod
    def sample_clauses(self, execution: ExecutionContext) -> ClauseSample:
        """The clauses found in at most a few seconds. `find_violated_clauses` supplies the others."""

    @abstractmethod
    def find_violated_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        """Some clauses that `subset` violates, shortest first. There are none exactly if it preserves."""

    def is_preserving(self, subset: int, execution: ExecutionContext) -> bool:
        return self.find_witness(subset, execution) is None

    def find_witness(self, subset: int, execution: ExecutionContext) -> Clause | None:
        """A clause that `subset` violates, if any. It is short unless that needs a user's function."""
        return next(iter(self.find_violated_clauses(subset, execution)), None)

    def build_all_clauses(self, execution: ExecutionContext) -> Bits | None:
        """All the minimal clauses, without a work limit; None if they are only generated on demand."""
        sample = self.sample_clauses(execution)
        return sample.clauses if sample.complete else None

    def build_clause_lists(self, execution: ExecutionContext) -> IncidenceLists | None:
        """All the minimal clauses, shortest first, if they are stored as incidence lists; otherwise None."""
        return None

    def open_lazy_clauses(self, max_absorption_steps: int, execution: ExecutionContext) -> LazyClauses | None:
        """Start to build all the minimal clauses, and suspend that if they prove too many.

        They are if absorbing them takes more than `max_absorption_steps`. Otherwise the result is None.
        """
        return None

    def get_clause_count(self) -> int | None:
        """With `has_lazy_clauses`, the number of minimal clauses once they have all been built."""
        return None

    def get_threshold_form(self) -> ThresholdForm[Any] | None:
        """The same problem as a threshold on a pair count, if it has that form."""
        return None

    def get_measure_form(self) -> MeasureForm[Any] | None:
        """The same problem as a threshold on a measure, if it has that form."""
        return None


class ClauseProblem(Problem):
    """An explicit matrix of positive clauses. With an empty clause there is no reduct."""

    def __init__(self, clauses: Bits, attribute_count: int, *, minimal: bool = False) -> None:
        """`minimal=True` asserts that no clause subsumes another, and that `clauses` is sorted by length."""
        self.attribute_count = attribute_count
        self._clauses = clauses
        self._is_minimal = minimal

    def sample_clauses(self, execution: ExecutionContext) -> ClauseSample:
        if not self._is_minimal:
            execution.check("absorbing clauses")
            self._clauses, self._is_minimal = (
                absorption.remove_subsumed_clauses(self._clauses, execution),
                True,
            )
        return ClauseSample(self._clauses, complete=True, all_minimal=True)

    def find_violated_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        unhit = bits.sort_by_size(self._clauses[~bits.flag_intersecting(self._clauses, subset)])
        return [Clause(clause) for clause in bits.to_subsets(unhit[:MAX_VIOLATED_CLAUSES])]
