"""A source with its criterion and constraints, and the mapping between its names and indices."""

from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from typing import Any

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.cnf.problem import Clause, Problem
from satred.criteria.compiled import CompiledCriterion
from satred.criteria.criterion import Criterion
from satred.criteria.registry import CRITERIA, HITTING_SET_CRITERION, configure_criterion, resolve_criterion
from satred.data.annotation import collect_notes
from satred.data.discretization.numeric import PerColumn, discretize_system
from satred.data.hypergraph import Hypergraph
from satred.data.notes import Note
from satred.data.options import Names, parse_names, to_list
from satred.data.table import System, Table
from satred.errors import InputError, NoReductError
from satred.formatting.messages import format_count, format_list, format_value, suggest_name
from satred.reduction.compiler import ProblemCompiler
from satred.reduction.minimum_cuts import create_cut_selector
from satred.reduction.reduct_constraints import ReductConstraints, find_object, parse_tolerance
from satred.reduction.results import Metadata, Reduct, Witness
from satred.runtime.execution import ExecutionContext
lazy from satred.engines.lazy.dualization import Dualization
lazy from satred.engines.sat.blocking import iterate_reducts_lazily


class EmptyClauseError(NoReductError):
    """The problem has an empty clause. A listing or a count reports zero reducts instead of raising this."""


class Formulation:
    """The constructor validates every argument. Compilation is deferred to the first query, and cached."""

    def __init__(
        self,
        source: Table | Hypergraph,
        criterion: str | Criterion | None,
        execution: ExecutionContext,
        *,
        bins: PerColumn = None,
        radius: PerColumn = None,
        require: Names = None,
        forbid: Names = None,
        tolerate: float | Decimal | str | None = None,
        object: str | int | None = None,
        **parameters: Any,
    ) -> None:
        """`execution` serves the discretization. `parameters` are the fields of CriterionParameters."""
        self.source = source
        forbid = parse_names(forbid)
        self.criterion_definition = configure_criterion(
            _resolve_source_criterion(source, criterion), parameters
        )
        self.criterion = self.criterion_definition.name
        compiler_input = self._build_compiler_input(bins, radius, forbid, execution)
        self.system = compiler_input if isinstance(compiler_input, System) else None
        self.attributes = (
            compiler_input.names if isinstance(compiler_input, System) else compiler_input.vertices
        )
        self.constraints = self._parse_constraints(require, forbid, tolerate, object)
        self._compiler = ProblemCompiler(
            compiler_input, source.source, self.criterion_definition, self.constraints
        )

    def _build_compiler_input(
        self, bins: PerColumn, radius: PerColumn, forbidden: tuple[str, ...], execution: ExecutionContext
    ) -> System | Hypergraph:
        """The table's information system, discretized if requested, or else the hypergraph."""
        is_discretized = bins is not None or radius is not None
        parameter = "`radius`" if bins is None else "`bins`"
        if isinstance(self.source, Hypergraph):
            if is_discretized:
                raise self._build_hypergraph_error(parameter)
            return self.source
        system = self.source.build_system(needs_decision=self.criterion_definition.needs_decision)
        if not is_discretized:
            return system
        if not self.criterion_definition.supports_discretization:
            raise InputError(
                f"{parameter} does not apply to {self.criterion}, whose attributes are yes or no"
            )
        if radius is not None and self.criterion_definition.user_function is not None:
            raise InputError(
                f"`radius` does not apply to {self.criterion}, whose function compares the values"
            )
        if radius is not None and self.criterion_definition.uses_distances:
            cause = self.criterion if self.criterion_definition.parameters.delta is None else "`delta`"
            raise InputError(f"`radius` cannot be combined with {cause}, which uses distances")
        return discretize_system(system, bins, radius, create_cut_selector(execution, forbidden))

    def _parse_constraints(
        self, require: Names, forbid: Names, tolerate: object, row: object
    ) -> ReductConstraints:
        required = self.encode_subset(parse_names(require))
        forbidden = self.encode_subset(parse_names(forbid))
        if conflicting_names := self.decode_subset(required & forbidden):
            raise InputError(f"{format_list(conflicting_names)} cannot be both required and forbidden")
        tolerance = object_index = None
        if tolerate is not None:
            self._require_table("`tolerate`")
            tolerance = parse_tolerance(tolerate)
            if tolerance and self.criterion_definition.parameters.epsilon:
                raise InputError(
                    "`epsilon` and `tolerate` cannot be combined: `epsilon` is a fraction of the measure, "
                    "and `tolerate` a fraction of the pairs"
                )
        if row is not None:
            table, system = self._require_table("`object`")
            if self.criterion_definition.iterate_local_pairs is None:
                names = ", ".join(name for name, entry in CRITERIA.items() if entry.iterate_local_pairs)
                raise InputError(
                    f"{self.criterion_definition.label} has no local reducts; these do: {names}",
                    parameter="object",
                )
            object_index = find_object(row, table, system)
        return ReductConstraints(required, forbidden, tolerance, object_index)

    def _build_hypergraph_error(self, feature: str) -> InputError:
        return InputError(f"{feature} needs a table, and {self.source.source} is a hypergraph")

    def _require_table(self, feature: str) -> tuple[Table, System]:
        if not isinstance(self.source, Table) or self.system is None:
            raise self._build_hypergraph_error(feature)
        return self.source, self.system

    def build_problem(self, execution: ExecutionContext) -> Problem:
        """The problem whose minimal solutions are the reducts under `constraints`."""
        return self._compiler.build_problem(execution)

    def build_table_problem(self, execution: ExecutionContext) -> Problem:
        """The criterion's problem for all objects, without `constraints`."""
        return self._compiler.build_table_problem(execution)

    def build_all_clauses(self, execution: ExecutionContext) -> Bits | None:
        """All the minimal clauses, learned if necessary. None for a measure or a non-monotone problem."""
        problem = self.build_problem(execution)
        clauses = problem.build_all_clauses(execution)
        if clauses is None and problem.monotone and problem.get_measure_form() is None:
            return Dualization(problem, execution).learn_all_clauses()
        return clauses

    def compile_criterion(self, execution: ExecutionContext) -> CompiledCriterion:
        self.build_table_problem(execution)
        assert self._compiler.compiled_criterion is not None
        return self._compiler.compiled_criterion

    @property
    def consistent(self) -> bool | None:
        """Whether the attributes determine the decision. None without a decision, or before any query."""
        compiled = self._compiler.compiled_criterion
        return None if compiled is None else compiled.consistent

    @property
    def clause_count(self) -> int | None:
        """The number of minimal clauses, if a query has built them all."""
        return self._compiler.clause_count

    @property
    def cuts(self) -> dict[str, tuple[Decimal, ...]]:
        """The cut points of each binned column. A number that equals a cut is in the lower bin."""
        columns = self.system.attributes if self.system else ()
        return {column.name: column.cuts for column in columns if column.cuts is not None}

    @property
    def settings(self) -> dict[str, Any]:
        """The criterion's parameters, the constraints and the discretization, as results report them."""
        constraints = self.constraints
        columns = self.system.attributes if self.system else ()
        settings: dict[str, Any] = {
            "cuts": self.cuts,
            "radius": {column.name: column.radius for column in columns if column.radius},
            "require": self.decode_subset(constraints.required),
            "forbid": self.decode_subset(constraints.forbidden),
        }
        settings = self.criterion_definition.parameters.settings | {
            key: value for key, value in settings.items() if value
        }
        if constraints.object is not None:
            settings["object"] = self.get_row_name(constraints.object)
        if constraints.tolerate is not None:
            settings["tolerate"] = constraints.tolerate
        if constraints.tolerate and (pair_counter := self._compiler.pair_counter) is not None:
            settings["required_pairs"] = pair_counter.required_pair_count
            settings["allowance"] = constraints.compute_max_unseparated(pair_counter.required_pair_count)
        return settings

    @property
    def notes(self) -> tuple[Note, ...]:
        """The automatic choices that apply and, after a query, why its result is degenerate."""
        compiled = self._compiler.compiled_criterion
        return self._source_notes + (compiled.notes if compiled else ())

    @cached_property
    def _source_notes(self) -> tuple[Note, ...]:
        if isinstance(self.source, Hypergraph):
            return self.source.notes
        assert self.system is not None
        excluded_names = self.decode_subset(self.constraints.forbidden)
        if self.criterion_definition.user_function:
            # Distinct values need not separate rows under a user's criterion.
            excluded_names = self.attributes
        return collect_notes(
            self.source,
            self.system,
            dominance=self.criterion_definition.relation == "dominance",
            distances=self.criterion_definition.uses_distances,
            forbidden=excluded_names,
        )

    def encode_subset(self, attributes: Iterable[str] | str) -> int:
        """The bit mask of the named attributes."""
        names = parse_names(to_list(attributes))
        index_by_name = {name: index for index, name in enumerate(self.attributes if names else ())}
        for name in names:
            if name not in index_by_name:
                hint = suggest_name(name, self.attributes)
                raise InputError(
                    f"{self.source.source}: {format_value(name)} is not an attribute; {hint}", value=name
                )
        return bits.make_subset(index_by_name[name] for name in names)

    def decode_subset(self, subset: int) -> Reduct:
        return tuple(self.attributes[attribute] for attribute in bits.list_members(subset))

    def get_row_name(self, x: int) -> str:
        """The name of the table row of object `x`."""
        table, system = self._require_table("a row's name")
        return table.get_row_name(int(system.rows[x]))

    def build_witness(self, clause: Clause) -> Witness:
        rows = () if self.system is None else tuple(map(self.get_row_name, clause.objects))
        cause = "" if clause.objects else self._describe_constraint(clause)
        return Witness(self.decode_subset(clause.positive), rows, self.decode_subset(clause.negative), cause)

    def _describe_constraint(self, clause: Clause) -> str:
        """The constraint from which a clause without objects originates; empty if there is none."""
        if clause.positive & self.constraints.required:
            return "--require"
        if self.criterion_definition.user_function is not None and not self.constraints.tolerate:
            return self.criterion
        if self.constraints.tolerate and (pair_counter := self._compiler.pair_counter) is not None:
            max_unseparated = self.constraints.compute_max_unseparated(pair_counter.required_pair_count)
            return f"leaving at most {format_count(max_unseparated, 'pair')} unseparated"
        if self.criterion_definition.parameters.settings:
            return "reaching the measure's threshold"
        return ""

    def _build_metadata(self, engine: str, execution: ExecutionContext) -> Metadata:
        seconds = execution.deadline.elapsed_seconds
        return Metadata(self.criterion, engine, seconds, self.clause_count, self.settings, self.notes)

    def _build_feasible_problem(self, execution: ExecutionContext, *, all_clauses: bool) -> Problem:
        """The problem, with all its clauses or a sample built. Raises NoReductError if it is infeasible."""
        problem = self.build_problem(execution)
        if self.constraints.required | self.constraints.forbidden:
            self._check_constraints_feasible(problem, execution)
        if not self._compiler.build_clauses(execution, all_clauses=all_clauses):
            cause = (
                "one of its clauses is empty" if problem.monotone else f"no set preserves {self.criterion}"
            )
            raise EmptyClauseError(f"{self.source.source} has no reduct: {cause}")
        return problem

    def _build_enumerable_problem(self, execution: ExecutionContext) -> Problem:
        """Like `_build_feasible_problem`, but lazy clauses are left to the engine."""
        problem = self.build_problem(execution)
        if not problem.has_lazy_clauses:
            return self._build_feasible_problem(execution, all_clauses=not self.constraints.tolerate)
        if self.constraints.forbidden:
            self._check_constraints_feasible(problem, execution)
        return problem

    def _check_constraints_feasible(self, problem: Problem, execution: ExecutionContext) -> None:
        """Raise NoReductError if the forbidden attributes make `problem` infeasible."""
        allowed = bits.make_full_mask(problem.attribute_count) ^ self.constraints.forbidden
        if problem.is_preserving(allowed, execution):
            return
        if not problem.monotone and next(iterate_reducts_lazily(problem, None, execution), None) is not None:
            return
        clause = self._compiler.build_exact_problem(execution).find_witness(allowed, execution)
        assert clause is not None
        if not clause.positive | clause.negative:
            return
        if not problem.monotone and not clause.objects:
            raise NoReductError(f"no set that satisfies the constraints preserves {self.criterion}")
        reason = str(self.build_witness(clause))
        if self.constraints.tolerate:
            pair_counter = self._compiler.build_pair_counter(execution)
            max_unseparated = self.constraints.compute_max_unseparated(pair_counter.required_pair_count)
            unseparated = format_count(pair_counter.count_unseparated(allowed, execution), "pair")
            reason = (
                f"the other attributes leave {unseparated} unseparated, and the tolerance allows "
                f"{max_unseparated:,}; for example, {reason}"
            )
        forbidden_names = format_list(self.decode_subset(self.constraints.forbidden))
        raise NoReductError(f"no reduct does without {forbidden_names}: {reason}")


def _resolve_source_criterion(source: Table | Hypergraph, criterion: str | Criterion | None) -> Criterion:
    if isinstance(source, Table):
        return resolve_criterion(source, criterion)
    if criterion not in (None, HITTING_SET_CRITERION, HITTING_SET_CRITERION.name):
        raise InputError(
            f"{source.source} is a hypergraph: its edges are the clauses, under no criterion",
            parameter="criterion",
            value=criterion,
        )
    return HITTING_SET_CRITERION
