"""Wrappers of a problem: required and forbidden attributes, and groups of attributes with a shared fee."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import absorption, bits
from satred.bitsets.bits import Bits
from satred.bitsets.incidence import IncidenceLists
from satred.bitsets.inclusion import remove_subsumed_rows
from satred.cnf.problem import Clause, ClauseSample, LazyClauses, MeasureForm, Problem, ThresholdForm
from satred.runtime.execution import ExecutionContext

# Beyond this many clauses, those with group variables are generated on demand.
_GROUP_CLAUSES = 50_000


class ConstrainedProblem(Problem):
    """A set preserves if it contains the required attributes, and preserves without the forbidden ones.

    So no minimal set contains a forbidden attribute. If every reduct needs one, a clause becomes empty.
    """

    def __init__(self, problem: Problem, required: int, forbidden: int) -> None:
        self.problem, self.required, self.forbidden = problem, required, forbidden
        self.attribute_count, self.monotone = problem.attribute_count, problem.monotone
        self.has_lazy_clauses = problem.has_lazy_clauses
        self._sample: ClauseSample | None = None
        self._lists: IncidenceLists | None = None

    def sample_clauses(self, execution: ExecutionContext) -> ClauseSample:
        if self._sample is None:
            clauses, complete, _ = self.problem.sample_clauses(execution)
            self._sample = ClauseSample(
                self._apply_constraints(clauses, execution), complete, all_minimal=complete
            )
        return self._sample

    def build_clause_lists(self, execution: ExecutionContext) -> IncidenceLists | None:
        if self._lists is None and (clauses := self.problem.build_clause_lists(execution)) is not None:
            required = np.array(bits.list_members(self.required), np.intp)
            unit_clauses = IncidenceLists(np.arange(len(required) + 1), required, self.attribute_count)
            allowed = clauses.keep_columns(~bits.subset_to_flags(self.forbidden, self.attribute_count))
            self._lists = remove_subsumed_rows(unit_clauses.append_rows(allowed), execution)
        return self._lists

    def get_threshold_form(self) -> ThresholdForm[Any] | None:
        if (form := self.problem.get_threshold_form()) is None:
            return None
        return form._replace(
            required=form.required | self.required, available=form.available & ~self.forbidden
        )

    def get_measure_form(self) -> MeasureForm[Any] | None:
        if (form := self.problem.get_measure_form()) is None:
            return None
        return MeasureForm(form.measure, form.required | self.required, form.available & ~self.forbidden)

    def build_all_clauses(self, execution: ExecutionContext) -> Bits | None:
        if self._sample is None or not self._sample.complete:
            if (clauses := self.problem.build_all_clauses(execution)) is None:
                return None
            self._sample = ClauseSample(
                self._apply_constraints(clauses, execution), complete=True, all_minimal=True
            )
        return self._sample.clauses

    def open_lazy_clauses(self, max_absorption_steps: int, execution: ExecutionContext) -> LazyClauses | None:
        lazy_clauses = self.problem.open_lazy_clauses(max_absorption_steps, execution)
        return lazy_clauses and _ConstrainedLazyClauses(lazy_clauses, self)

    def get_clause_count(self) -> int | None:
        return len(self._sample.clauses) if self._sample and self._sample.complete else None

    def find_violated_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        if absent := self.required & ~subset:
            return [Clause(1 << attribute) for attribute in bits.list_members(absent)]
        violated = self.problem.find_violated_clauses(subset & ~self.forbidden, execution)
        return _sort_by_length(map(self._restrict_clause, violated))

    def is_preserving(self, subset: int, execution: ExecutionContext) -> bool:
        return not self.required & ~subset and self.problem.is_preserving(subset & ~self.forbidden, execution)

    def find_witness(self, subset: int, execution: ExecutionContext) -> Clause | None:
        if self.required & ~subset:
            return super().find_witness(subset, execution)
        witness = self.problem.find_witness(subset & ~self.forbidden, execution)
        return None if witness is None else self._restrict_clause(witness)

    def _restrict_clause(self, clause: Clause) -> Clause:
        return Clause(clause.positive & ~self.forbidden, clause.negative & ~self.required, clause.objects)

    def _apply_constraints(self, clauses: Bits, execution: ExecutionContext) -> Bits:
        if len(clauses) and not clauses[0].any():
            # The empty clause subsumes the unit clauses, and callers expect it at index 0.
            return clauses[:1]
        constrained = np.concatenate([self.list_unit_clauses(0), self.restrict_clauses(clauses)])
        return absorption.remove_subsumed_clauses(constrained, execution) if self.forbidden else constrained

    def list_unit_clauses(self, subset: int) -> Bits:
        """A clause for each required attribute that `subset` lacks."""
        absent = bits.list_members(self.required & ~subset)
        return bits.from_subsets((1 << attribute for attribute in absent), self.attribute_count)

    def restrict_clauses(self, clauses: Bits) -> Bits:
        """The `clauses` that no required attribute hits, without the forbidden attributes."""
        return clauses[~bits.flag_intersecting(clauses, self.required)] & ~bits.to_row(
            self.forbidden, clauses
        )


class _ConstrainedLazyClauses(LazyClauses):
    def __init__(self, lazy_clauses: LazyClauses, problem: ConstrainedProblem) -> None:
        self._lazy_clauses, self._problem = lazy_clauses, problem

    def get_known_clauses(self) -> Bits:
        return self._constrain_clauses(self._lazy_clauses.get_known_clauses(), 0)

    def list_unhit_clauses(self, subset: int, max_count: int) -> Bits:
        effective_subset = subset & ~self._problem.forbidden | self._problem.required
        return self._constrain_clauses(
            self._lazy_clauses.list_unhit_clauses(effective_subset, max_count), subset
        )

    def iterate_clauses_with(self, attribute: int, subsumers: Bits) -> Iterator[Bits]:
        problem, bit = self._problem, 1 << attribute
        if bit & (problem.required | problem.forbidden):
            return iter([problem.list_unit_clauses(~bit)])
        subsumers = np.concatenate([problem.list_unit_clauses(0), subsumers])
        return map(problem.restrict_clauses, self._lazy_clauses.iterate_clauses_with(attribute, subsumers))

    def resume_building(self, steps: int, query_factor: float) -> bool:
        return self._lazy_clauses.resume_building(steps, query_factor)

    def _constrain_clauses(self, clauses: Bits, subset: int) -> Bits:
        return np.concatenate(
            [self._problem.list_unit_clauses(subset), self._problem.restrict_clauses(clauses)]
        )


class GroupedProblem(Problem):
    """Each group is one more variable, after the attributes. A member counts only with all its groups.

    The minimal sets are therefore the reducts, each with exactly the groups that it intersects.
    """

    def __init__(self, problem: Problem, groups: Sequence[int]) -> None:
        self.problem, self.monotone = problem, problem.monotone
        self.attribute_count = problem.attribute_count + len(groups)
        self._groups = [
            (1 << variable, members) for variable, members in enumerate(groups, problem.attribute_count)
        ]
        self._sample: ClauseSample | None = None

    def sample_clauses(self, execution: ExecutionContext) -> ClauseSample:
        if self._sample is None:
            clauses, complete, _ = self.problem.sample_clauses(execution)
            clauses = bits.remap_attributes(
                clauses, np.arange(self.problem.attribute_count), self.attribute_count
            )
            # (a and g) or (b and g) or c is the same as (a or b or c) and (g or c).
            for variable, members in self._groups:
                intersecting = clauses[bits.flag_intersecting(clauses, members)]
                if len(clauses) + len(intersecting) > _GROUP_CLAUSES:
                    complete = False
                    break
                variants = intersecting & ~bits.to_row(members, clauses) | bits.to_row(variable, clauses)
                clauses = absorption.merge_minimal_clauses(clauses, variants, execution)
            self._sample = ClauseSample(clauses, complete, all_minimal=complete)
        return self._sample

    def find_violated_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        unselected_groups = [
            (variable, members) for variable, members in self._groups if not subset & variable
        ]
        usable = subset & bits.make_full_mask(self.problem.attribute_count)
        for _, members in unselected_groups:
            usable &= ~members
        violated = []
        for positive, negative, objects in self.problem.find_violated_clauses(usable, execution):
            for variable, members in unselected_groups:
                if positive & members:
                    positive = positive & ~members | variable
            negative |= sum(variable for variable, members in self._groups if negative & members)
            violated.append(Clause(positive, negative, objects))
        return _sort_by_length(violated)


def _sort_by_length(clauses: Iterable[Clause]) -> list[Clause]:
    return sorted(clauses, key=lambda clause: (clause.positive | clause.negative).bit_count())


def compute_total_cost(subset: int, costs: Sequence[int], groups: Sequence[int]) -> int:
    """The costs of the attributes of `subset`, plus each of their groups' fees, which are last in `costs`."""
    fees = zip(costs[len(costs) - len(groups) :], groups, strict=True)
    attribute_cost = sum(costs[attribute] for attribute in bits.list_members(subset))
    return attribute_cost + sum(fee for fee, members in fees if members & subset)


def compute_total_costs(subsets: Bits, costs: Sequence[int], groups: Sequence[int]) -> NDArray[Any]:
    """`compute_total_cost` for each row of `subsets`."""
    flags = bits.to_flags(subsets, len(costs) - len(groups))
    flags = np.column_stack([flags, *(bits.flag_intersecting(subsets, members) for members in groups)])
    return np.asarray(flags @ np.array(costs, np.intp if sum(costs) < 1 << 62 else object))
