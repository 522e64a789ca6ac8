"""`reduce`, and the queries of its result."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, overload

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.cnf.problem import Problem
from satred.criteria.criterion import Criterion
from satred.criteria.parameters import Number
from satred.data.decimals import parse_decimal
from satred.data.discretization.numeric import PerColumn
from satred.data.io.frames import select_frame_columns
from satred.data.io.sources import coerce_to_source
from satred.data.io.writing import write_table
from satred.data.options import Names, check_counts
from satred.engines import relevance
from satred.engines.optimization.minimum_search import MinimumSearch
from satred.engines.search.covering import CoverageSearch
from satred.errors import InputError
from satred.formatting.messages import format_count, format_list, format_value
from satred.measures.measure import MeasureValue
from satred.reduction.cost_model import CostModel, build_minimum, format_minimum_progress
from satred.reduction.estimate import Estimate
from satred.reduction.formulation import EmptyClauseError
from satred.reduction.query_runner import QueryRunner, run_interruptibly
from satred.reduction.results import (
    Check,
    Count,
    Curve,
    Listing,
    Minimum,
    Point,
    Reduct,
    Relevance,
)
from satred.runtime.files import FilePath
from satred.runtime.status import Status


def reduce(
    source: object,
    criterion: str | Criterion | None = None,
    *,
    engine: str = "auto",
    time_limit: float | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[str], None] | None = None,
    bins: PerColumn = None,
    radius: PerColumn = None,
    require: Names = None,
    forbid: Names = None,
    tolerate: float | Decimal | str | None = None,
    object: str | int | None = None,
    delta: Number = None,
    metric: str | None = None,
    t_norm: str | None = None,
    normalize: str | None = None,
    epsilon: Number = None,
    beta: Number = None,
    consistency_threshold: Number = None,
    **options: Any,
) -> Reduction:
    """Create the reduction of a table, a hypergraph, or any source that `read` accepts with `options`.

    `criterion` is a name or a `Criterion`. Nothing is computed until the first query, which can override
    `engine` and `time_limit` (in seconds, per query). `jobs` is the number of threads, by default one per
    core; with an `executor`, the search engine submits its tasks to it, `jobs` at a time. `progress` is
    called periodically with a line of text.

    `bins` and `radius` discretize numeric columns. Reducts contain all of `require` and none of `forbid`,
    may leave the fraction `tolerate` of the required pairs unseparated, and with `object` preserve the
    criterion for that row only. See docs/analysis.md.

    `delta`, `metric`, `t_norm`, `normalize`, `epsilon`, `beta` and `consistency_threshold` are parameters of
    the criteria for numeric and noisy tables. See docs/measures.md.
    """
    settings = {name: value for name, value in locals().items() if name not in ("source", "options")}
    if not isinstance(criterion, str | Criterion | None):
        advice = (
            "wrap a function in Criterion.from_predicate"
            if callable(criterion)
            else "pass the decision's values as y="
        )
        raise InputError(f"the second argument must be a criterion; {advice}", parameter="criterion")
    return Reduction(coerce_to_source(source, options), **settings)


def coerce_to_reduction(
    source: object, criterion: str | Criterion | None, options: Mapping[str, Any]
) -> Reduction:
    """Return `source` if it is a Reduction, and otherwise `reduce(source, criterion, **options)`."""
    if not isinstance(source, Reduction):
        return reduce(source, criterion, **options)
    if criterion is not None or options:
        raise InputError("a Reduction has its criterion and options already; pass them to reduce()")
    return source


class Reduction(QueryRunner):
    """The result of `reduce`. Clauses are built once and reused by every later query."""

    def __repr__(self) -> str:
        attributes = format_count(len(self.attributes), "attribute")
        return f"<reduction of {self.source.source}: {attributes}, {self.criterion}>"

    def reducts(
        self,
        max_size: int | None = None,
        limit: int | None = None,
        *,
        engine: str | None = None,
        time_limit: float | None = None,
    ) -> Listing:
        """A lazy listing of the reducts of at most `max_size` attributes, truncated at `limit` reducts."""
        check_counts(max_size=max_size, limit=limit)
        execution = self.start_execution(time_limit)
        enumeration = self.create_enumeration(engine, max_size)

        def iterate_batches() -> Iterator[Bits]:
            with suppress(EmptyClauseError):
                problem = self._build_enumerable_problem(execution)
                monitor = self._create_monitor(enumeration)
                monitor.watch_listing(problem, execution, lambda: listing.count, limit)
                execution.progress.status = lambda: f"listing: {format_count(listing.count, 'reduct')} so far"
                yield from enumeration.iterate_batches(problem, execution)

        listing = Listing(
            self.attributes,
            iterate_batches(),
            limit,
            lambda: self._build_metadata(enumeration.engine, execution),
        )
        return listing

    @overload
    def count(
        self,
        max_size: int | None = None,
        *,
        estimate: Literal[True],
        seed: int = 0,
        engine: str | None = None,
        time_limit: float | None = None,
    ) -> Estimate: ...

    @overload
    def count(
        self,
        max_size: int | None = None,
        *,
        estimate: bool = False,
        seed: int = 0,
        engine: str | None = None,
        time_limit: float | None = None,
    ) -> Count: ...

    def count(
        self,
        max_size: int | None = None,
        *,
        estimate: bool = False,
        seed: int = 0,
        engine: str | None = None,
        time_limit: float | None = None,
    ) -> Count:
        """The number of reducts of at most `max_size` attributes, in total and by size.

        With `estimate`, random samples that `seed` determines are drawn beside the count, for `time_limit`
        seconds or by default 5, and the result is an `Estimate`.
        """
        check_counts(max_size=max_size)
        enumeration = self.create_enumeration(engine, max_size)
        if estimate:
            return self.run_estimate(
                enumeration, lambda fields, _: Estimate(**fields), time_limit, seed, counts_attributes=False
            )
        return self.run_count(
            enumeration, lambda metadata, status: Count(metadata, status, enumeration.by_size), time_limit
        )

    def minimum(
        self,
        costs: object = None,
        *,
        all: bool = False,
        limit: int | None = None,
        top: int | None = None,
        engine: str | None = None,
        time_limit: float | None = None,
    ) -> Minimum:
        """A reduct of minimum size, or with `costs` of minimum cost. `all` lists every one, up to `limit`.

        `top` lists that number of cheapest reducts, in order of cost. `costs` is a mapping from names to
        costs, a sequence in attribute order, the path of a costs file, or a `Costs` with groups.
        """
        check_counts(limit=limit, top=top)
        if top is not None and (all or limit is not None or not top):
            raise InputError("`top` takes a number from 1, and cannot be combined with `all` or `limit`")
        execution = self.start_execution(time_limit)
        cost_model = CostModel(costs, self.attributes)
        groups = [*cost_model.groups.values()]
        search = MinimumSearch(
            cost_model.costs, groups, self.resolve_engine(engine), all_ties=all, limit=limit, top=top
        )

        def run_search() -> None:
            problem = self._build_feasible_problem(execution, all_clauses=False)
            execution.progress.status = lambda: format_minimum_progress(search, cost_model)
            search.solve(problem, execution)

        def build_result(status: Status) -> Minimum:
            pair_counter = self._compiler.pair_counter if self.constraints.tolerate else None
            metadata = self._build_metadata(search.engine, execution)
            return build_minimum(search, cost_model, metadata, status, pair_counter)

        return run_interruptibly(run_search, build_result)

    def coverage(
        self, costs: object = None, budget: object = None, *, time_limit: float | None = None
    ) -> Curve:
        """The maximum number of required pairs that a set separates, for each size or cost up to `budget`."""
        cost_model = CostModel(costs, self.attributes)
        constraints = self.constraints
        execution = self.start_execution(time_limit)
        max_cost = None if budget is None else cost_model.to_units(parse_decimal(budget, "`budget`"))
        if max_cost is not None and max_cost < 0:
            raise InputError(f"`budget` cannot be negative: {format_value(budget)}", value=budget)
        self._require_table("coverage")
        points: list[Point] = []

        def collect_points() -> None:
            pair_counter = self._compiler.build_pair_counter(execution)
            pair_count, groups = pair_counter.required_pair_count, [*cost_model.groups.values()]
            max_unseparated = constraints.compute_max_unseparated(pair_count)
            search = CoverageSearch(
                pair_counter, cost_model.costs, groups, constraints.required, constraints.forbidden
            )
            execution.progress.status = lambda: f"covering: {format_count(len(points), 'point')} so far"
            for cost, unseparated_count, subset in search.iterate_curve(max_cost, execution):
                names = self.decode_subset(subset)
                points.append(Point(cost_model.to_amount(cost), names, unseparated_count, pair_count))
                if constraints.tolerate and unseparated_count <= max_unseparated:
                    break

        return run_interruptibly(
            collect_points,
            lambda status: Curve(self._build_metadata("search", execution), status, tuple(points)),
        )

    def unseparated(self, attributes: Iterable[str] | str, *, time_limit: float | None = None) -> int:
        """The number of required pairs that `attributes` do not separate. The empty set gives the total."""
        subset = self.encode_subset(attributes)
        execution = self.start_execution(time_limit)
        return self._compiler.build_pair_counter(execution).count_unseparated(subset, execution)

    def compute_measure(
        self, attributes: Iterable[str] | str, *, time_limit: float | None = None
    ) -> MeasureValue | None:
        """The value for `attributes` of the measure that defines the criterion; None if no measure does."""
        subset = self.encode_subset(attributes)
        if self.constraints.tolerate or self.constraints.object is not None:
            return None
        execution = self.start_execution(time_limit)
        measure = self.compile_criterion(execution).build_measure(execution)
        return None if measure is None else measure.compute_value(subset, execution)

    def write(
        self, attributes: Iterable[str] | str, path: FilePath, inputs: Iterable[FilePath | None] = ()
    ) -> None:
        """Write the table's `attributes`, row names and decision to `path`, with the unbinned values.

        The table's source file and the files in `inputs` are never overwritten.
        """
        table, system = self._require_table("writing a reduced table")
        decisions = [column.name for column in system.decisions]
        write_table(table, [*self.decode_subset(self.encode_subset(attributes)), *decisions], path, inputs)

    def select[Frame](self, frame: Frame, attributes: Iterable[str] | str) -> Frame:
        """Restrict a data `frame` to `attributes`, and to its row names and decision if it has them."""
        table, system = self._require_table("selecting columns")
        optional_names = [table.id_column, *(column.name for column in system.decisions)]
        names = self.decode_subset(self.encode_subset(attributes))
        return select_frame_columns(frame, names, [*filter(None, optional_names)])

    def relevance(self, *, time_limit: float | None = None) -> Relevance:
        """Classify each attribute as core, useful or redundant."""
        execution = self.start_execution(time_limit)
        problem = self._build_enumerable_problem(execution)
        core, reduct_union = relevance.find_core_and_useful(problem, execution)
        redundant = bits.make_full_mask(problem.attribute_count) ^ reduct_union
        return Relevance(
            self._build_metadata(_get_relevance_engine(problem), execution),
            *map(self.decode_subset, (core, reduct_union ^ core, redundant)),
        )

    @cached_property
    def core(self) -> Reduct:
        """The attributes that are in every reduct."""
        execution = self.start_execution()
        return self.decode_subset(relevance.find_core(self._build_enumerable_problem(execution), execution))

    def check(self, attributes: Iterable[str] | str, *, time_limit: float | None = None) -> Check:
        """Test whether `attributes` are a reduct, with witnesses for the result."""
        subset = self.encode_subset(attributes)
        execution = self.start_execution(time_limit)
        if forbidden_names := self.decode_subset(subset & self.constraints.forbidden):
            raise InputError(
                f"{format_list(forbidden_names)} is forbidden, so it cannot be in the set to check"
            )
        problem = self.build_problem(execution)
        names = self.decode_subset(subset)
        engine = _get_relevance_engine(problem)
        if (violated_clause := problem.find_witness(subset, execution)) is not None:
            witness = self.build_witness(violated_clause)
            return Check(self._build_metadata(engine, execution), names, witness)
        reduct, reasons = relevance.shrink_to_reduct(problem, subset, execution)
        if reduct != subset:
            return Check(self._build_metadata(engine, execution), names, None, self.decode_subset(reduct))
        witnesses = {self.attributes[attribute]: self.build_witness(clause) for attribute, clause in reasons}
        return Check(self._build_metadata(engine, execution), names, None, None, witnesses)


def _get_relevance_engine(problem: Problem) -> str:
    """The engine that `relevance` and `check` report. Monotone clauses need no solver for them."""
    if problem.get_measure_form():
        return "search"
    return "none" if problem.monotone else "sat"
