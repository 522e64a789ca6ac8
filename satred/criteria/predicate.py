"""Criteria that a user's predicate defines. The predicate is assumed to be expensive.

A monotone predicate is learned by dualize-and-advance (Gunopulos et al., 2003): a failing set is grown to a
maximal one, whose complement is a minimal clause. Apart from spot checks of monotonicity, the predicate
is called only on sets whose result no earlier call implies.
"""

import random
from collections.abc import Callable
from itertools import combinations

import numpy as np

from satred.bitsets import bits
from satred.cnf.problem import MAX_VIOLATED_CLAUSES, Clause, ClauseSample, Problem
from satred.criteria.compiled import CompiledCriterion
from satred.data.table import System, Table
from satred.errors import CriterionError
from satred.formatting.messages import format_list, format_value
from satred.runtime.execution import ExecutionContext
from satred.runtime.user_code import format_exception

type Predicate = Callable[[Table, tuple[str, ...]], bool | np.bool_]

# There are at most _INITIAL_SPOT_CHECKS spot checks, plus one for every _CALLS_PER_SPOT_CHECK calls.
_INITIAL_SPOT_CHECKS = 12
_CALLS_PER_SPOT_CHECK = 20


def compile_predicate(
    name: str, predicate: Predicate, monotone: bool, system: System, execution: ExecutionContext
) -> CompiledCriterion:
    oracle = _Oracle(name, predicate, system)
    return CompiledCriterion(_MonotoneProblem(oracle) if monotone else _NonMonotoneProblem(oracle))


class _Oracle:
    """Calls the predicate, at most once for each set."""

    def __init__(self, name: str, predicate: Predicate, system: System) -> None:
        self._name, self._predicate, self._names = name, predicate, system.names
        self._table = system.build_table()
        self.attribute_count = len(self._names)
        self.full_mask = bits.make_full_mask(self.attribute_count)
        self.results: dict[int, bool] = {}

    def evaluate_subset(self, subset: int, execution: ExecutionContext) -> bool:
        if subset not in self.results:
            execution.check()
            try:
                result = self._predicate(self._table, self._decode_subset(subset))
            except (Exception, SystemExit) as error:
                reason = f"raised {format_exception(error)} for {self.format_subset(subset)}"
                raise self.build_error(reason) from error
            if not isinstance(result, bool | np.bool_):
                raise self.build_error(
                    f"must return True or False, but returned {format_value(result)} "
                    f"({type(result).__name__}) for {self.format_subset(subset)}"
                )
            self.results[subset] = bool(result)
        return self.results[subset]

    def _decode_subset(self, subset: int) -> tuple[str, ...]:
        return tuple(self._names[attribute] for attribute in bits.list_members(subset))

    def format_subset(self, subset: int) -> str:
        return "{" + format_list(self._decode_subset(subset), 30) + "}"

    def build_error(self, reason: str) -> CriterionError:
        return CriterionError(f"the predicate of the criterion {format_value(self._name)} {reason}")


class _SetIndex:
    """An append-only list of sets with an inverted index: for each attribute, a bit per set."""

    def __init__(self, attribute_count: int) -> None:
        self.sets: list[int] = []
        self._occurrences = [0] * attribute_count

    def add_set(self, subset: int) -> None:
        for attribute in bits.list_members(subset):
            self._occurrences[attribute] |= 1 << len(self.sets)
        self.sets.append(subset)

    def find_disjoint_sets(self, subset: int) -> list[int]:
        intersecting = 0
        for attribute in bits.list_members(subset):
            intersecting |= self._occurrences[attribute]
        disjoint = bits.make_full_mask(len(self.sets)) ^ intersecting
        return [self.sets[index] for index in bits.list_members(disjoint)]


class _MonotoneProblem(Problem):
    def __init__(self, oracle: _Oracle) -> None:
        self.attribute_count, self._oracle, self._full_mask = oracle.attribute_count, oracle, oracle.full_mask
        self._preserving_sets = _SetIndex(self.attribute_count)
        self._failing_complements = _SetIndex(self.attribute_count)
        # The complements of the maximal failing sets.
        self._clauses = _SetIndex(self.attribute_count)
        self._spot_check_count, self._random = 0, random.Random(0)
        # Once set, every query raises it.
        self._violation: CriterionError | None = None

    def sample_clauses(self, execution: ExecutionContext) -> ClauseSample:
        self._check_full_set(execution)
        clauses = bits.from_subsets(self._clauses.sets, self.attribute_count)
        return ClauseSample(bits.sort_by_size(clauses), complete=False)

    def find_violated_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        if known_clauses := self._clauses.find_disjoint_sets(subset):
            self._check_full_set(execution)
            return [*map(Clause, sorted(known_clauses, key=int.bit_count)[:MAX_VIOLATED_CLAUSES])]
        if self.is_preserving(subset, execution):
            return []
        failing = self._grow_failing_set(subset, execution)
        self._run_spot_checks(failing, failing, execution)
        self._clauses.add_set(self._full_mask ^ failing)
        return [Clause(self._full_mask ^ failing)]

    def find_witness(self, subset: int, execution: ExecutionContext) -> Clause | None:
        """The complement of the largest known failing superset, which takes at most one necessary call."""
        self._check_full_set(execution)
        if self._infer_result(subset, execution):
            self._run_spot_checks(subset, self._full_mask ^ subset, execution)
            return None
        return Clause(min(self._failing_complements.find_disjoint_sets(subset), key=int.bit_count))

    def _check_full_set(self, execution: ExecutionContext) -> None:
        if self._violation is not None:
            raise self._violation
        if not self._evaluate_subset(self._full_mask, execution):
            raise self._oracle.build_error(
                "is false for the full attribute set, so either no set preserves, or it is not monotone "
                "and needs `monotone=False`"
            )

    def _infer_result(self, subset: int, execution: ExecutionContext) -> bool:
        """The result that earlier calls imply, or else that of a new call."""
        if self._failing_complements.find_disjoint_sets(subset):
            return False
        if self._preserving_sets.find_disjoint_sets(self._full_mask ^ subset):
            return True
        return self._evaluate_subset(subset, execution)

    def _evaluate_subset(self, subset: int, execution: ExecutionContext) -> bool:
        """Call the predicate, and compare the result with all earlier ones."""
        if subset in self._oracle.results:
            return self._oracle.results[subset]
        complement = self._full_mask ^ subset
        if preserves := self._oracle.evaluate_subset(subset, execution):
            self._preserving_sets.add_set(subset)
            complements = self._failing_complements.find_disjoint_sets(subset)
            conflicts = [(subset, self._full_mask ^ other) for other in complements]
        else:
            self._failing_complements.add_set(complement)
            conflicts = [(other, subset) for other in self._preserving_sets.find_disjoint_sets(complement)]
        if conflicts:
            preserving, failing = map(self._oracle.format_subset, conflicts[0])
            self._violation = self._oracle.build_error(
                f"is not monotone: it is true for {preserving} but false for the superset {failing}; "
                "pass `monotone=False` to from_predicate"
            )
            raise self._violation
        return preserves

    def _grow_failing_set(self, failing: int, execution: ExecutionContext) -> int:
        """A maximal failing superset. Attributes are added in chunks, which grow while they are accepted."""
        candidates = bits.list_members(self._full_mask ^ failing)
        # Attributes of known clauses are the most likely to be rejected, so they are tested last.
        clause_union = 0
        for clause in self._clauses.sets[-MAX_VIOLATED_CLAUSES:]:
            clause_union |= clause
        candidates.sort(key=lambda attribute: clause_union >> attribute & 1)
        accepted_count = rejected_count = 0
        while candidates:
            chunk_size = min(max(1, accepted_count // (rejected_count + 1)), len(candidates))
            if not self._infer_result(failing | bits.make_subset(candidates[:chunk_size]), execution):
                accepted_size = consumed_size = chunk_size
            else:
                # Binary search for the longest prefix that leaves the set failing.
                accepted_size, consumed_size = 0, chunk_size
                while consumed_size - accepted_size > 1:
                    middle = (accepted_size + consumed_size) // 2
                    if self._infer_result(failing | bits.make_subset(candidates[:middle]), execution):
                        consumed_size = middle
                    else:
                        accepted_size = middle
                rejected_count += 1
            failing |= bits.make_subset(candidates[:accepted_size])
            accepted_count += accepted_size
            del candidates[:consumed_size]
        return failing

    def _run_spot_checks(self, subset: int, toggleable: int, execution: ExecutionContext) -> None:
        """Evaluate `subset` with one, then several, of `toggleable` toggled. Both results are implied."""
        if not (members := bits.list_members(toggleable)):
            return
        for toggle_count in (1, self._random.randint(1, len(members))):
            max_count = _INITIAL_SPOT_CHECKS + len(self._oracle.results) // _CALLS_PER_SPOT_CHECK
            neighbour = subset ^ bits.make_subset(self._random.sample(members, toggle_count))
            if self._spot_check_count < max_count and neighbour not in self._oracle.results:
                self._spot_check_count += 1
                self._evaluate_subset(neighbour, execution)


class _NonMonotoneProblem(Problem):
    """No result implies another, so a clause excludes a single set."""

    monotone = False

    def __init__(self, oracle: _Oracle) -> None:
        self.attribute_count, self._oracle = oracle.attribute_count, oracle

    def sample_clauses(self, execution: ExecutionContext) -> ClauseSample:
        """No clause, or the empty clause if no set preserves."""
        oracle, attributes = self._oracle, range(self.attribute_count)
        subsets = (
            bits.make_subset(members) for size in attributes for members in combinations(attributes, size)
        )
        is_feasible = oracle.evaluate_subset(oracle.full_mask, execution) or any(
            oracle.evaluate_subset(subset, execution) for subset in subsets
        )
        return ClauseSample(
            bits.from_subsets([] if is_feasible else [0], self.attribute_count), complete=False
        )

    def find_violated_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        if self._oracle.evaluate_subset(subset, execution):
            return []
        return [Clause(self._oracle.full_mask ^ subset, subset)]
