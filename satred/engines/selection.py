"""The engines' names, which problems each accepts, and how `auto` selects among them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from satred.bitsets import bits
from satred.cnf.problem import Problem, ThresholdForm
from satred.cnf.simplify import Component
from satred.engines.common import thresholds
from satred.engines.common.bounds import Bounds
from satred.errors import InputError
from satred.measures.pair_count import PairCounter
from satred.runtime.execution import ExecutionContext

ENGINES = ("auto", "sat", "ilp", "search")

# Caps the exponent of a bound on a reduct count, so that the power cannot overflow.
_MAX_COUNT_BITS = 40


class PlannedEngine(NamedTuple):
    name: str
    # The work of the other engines after which this engine joins it.
    start_work: int = 0
    # Whether it starts with the Lagrangian relaxation, whose reduced costs all engines then use.
    solves_relaxation: bool = False


def validate_engine(engine: str) -> str:
    if engine not in ENGINES:
        raise InputError(f"there is no engine {engine!r}; the engines are {', '.join(ENGINES)}", value=engine)
    return engine


def select_threshold_form(problem: Problem, execution: ExecutionContext) -> ThresholdForm[PairCounter] | None:
    """The threshold form of `problem`, if it has one and has too many clauses to build them all."""
    form = problem.get_threshold_form()
    return form if form and not problem.sample_clauses(execution).complete else None


def select_enumeration_engine(engine: str, components: Sequence[Component] | None) -> str:
    """The engine that lists or counts. `components` is None if clauses are generated on demand."""
    if engine == "ilp":
        raise InputError(
            "the ilp engine finds minima only; use sat or search to list or count reducts", value=engine
        )
    if components is None and engine == "search":
        raise InputError(
            "the search engine needs all the clauses, which this criterion lacks; use sat", value=engine
        )
    if engine != "auto":
        return engine
    estimate = sum(
        thresholds.COMPONENT_OVERHEAD_REDUCTS + _estimate_reduct_count(component)
        for component in components or ()
    )
    return "sat" if estimate <= thresholds.MAX_SAT_REDUCTS else "search"


def _estimate_reduct_count(component: Component) -> float:
    """The product of the clause sizes or, if smaller, a quarter of the number of subsets."""
    product_bits = float(np.log2(bits.count_members(component.clauses), dtype=np.float64).sum())
    return float(2 ** min(component.variable_count - 2, product_bits, _MAX_COUNT_BITS))


def select_minimum_engine(engine: str, component_bounds: Sequence[Bounds]) -> str:
    """The engine for all components, or "auto" if `plan_portfolio` should decide for each."""
    if not all(bounds.problem.monotone for bounds in component_bounds):
        if engine == "search":
            raise InputError("the search engine needs a monotone criterion; use sat or ilp", value=engine)
        return "sat" if engine == "auto" else engine
    if engine != "auto":
        return engine
    literal_count = sum(
        thresholds.COMPONENT_OVERHEAD_LITERALS + bounds.literal_count for bounds in component_bounds
    )
    is_small = literal_count <= thresholds.MAX_ILP_LITERALS
    return "ilp" if is_small and all(bounds.has_all_clauses for bounds in component_bounds) else "auto"


def select_ranking_engine(engine: str, bounds: Bounds) -> str:
    """The engine that enumerates ties or ranks reducts, which is never ilp."""
    if engine == "sat" or not bounds.problem.monotone:
        return "sat"
    if engine == "search" or bounds.attribute_count <= thresholds.MAX_SEARCH_ATTRIBUTES:
        return "search"
    return "sat" if bounds.is_sparse else "search"


def is_vertex_cover(bounds: Bounds) -> bool:
    """Whether the search engine uses its method for graphs."""
    return (
        thresholds.MAX_NARROW_ATTRIBUTES < bounds.attribute_count <= thresholds.MAX_GRAPH_VERTICES
        and bounds.has_all_clauses
        and bool((bounds.clause_sizes == 2).all())
        and len(set(bounds.costs)) == 1
    )


def plan_portfolio(engine: str, bounds: Bounds) -> list[PlannedEngine]:
    """The engines for one component. Among those that have made equal progress, the earliest leads."""
    attribute_count = bounds.attribute_count
    is_wide_and_sparse = attribute_count > thresholds.MAX_NARROW_ATTRIBUTES and bounds.is_sparse
    solves_relaxation = (
        is_wide_and_sparse
        and bounds.problem.monotone
        and bounds.clause_count <= thresholds.MAX_RELAXATION_CLAUSES_PER_ATTRIBUTE * attribute_count
    )
    if engine != "auto":
        return [PlannedEngine(engine, 0, solves_relaxation and engine != "sat")]
    if not is_wide_and_sparse:
        return [PlannedEngine("search")]
    # Varied costs split the weights of cores into ever smaller parts, but make reduced-cost fixing strong.
    is_uniform = len(set(bounds.costs)) == 1
    # HiGHS cannot be suspended within a linear program, so it waits until the first one is affordable.
    rank = min(attribute_count, bounds.clause_count)
    ilp_start_work = thresholds.ILP_START_NODES * thresholds.estimate_ilp_node_work(
        rank, bounds.literal_count
    )
    ilp_start_work += thresholds.UNIFORM_ILP_START_WORK if is_uniform else thresholds.WEIGHTED_ILP_START_WORK
    ilp, delay = PlannedEngine("ilp", ilp_start_work), thresholds.SECOND_ENGINE_START_WORK
    if attribute_count * bounds.clause_count > thresholds.MAX_SEARCH_MATRIX_BITS:
        return [PlannedEngine("sat"), ilp._replace(solves_relaxation=solves_relaxation)]
    if is_vertex_cover(bounds):
        return [PlannedEngine("search", thresholds.GRAPH_SEARCH_START_WORK), PlannedEngine("sat"), ilp]
    if is_uniform:
        return [PlannedEngine("sat"), PlannedEngine("search", delay, solves_relaxation), ilp]
    return [ilp, PlannedEngine("search", 0, solves_relaxation), PlannedEngine("sat", delay)]
