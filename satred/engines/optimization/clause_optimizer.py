"""The optimizer that works on clauses, with any of the three engines."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from math import gcd, inf
from typing import Any

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.bitsets.incidence import IncidenceLists
from satred.cnf.constraints import GroupedProblem
from satred.cnf.domination import remove_dominated_attributes
from satred.cnf.presolve import Presolved, presolve_clauses
from satred.cnf.problem import ClauseProblem, Problem
from satred.cnf.simplify import Component, Decomposition, decompose_clause_lists, decompose_clauses
from satred.cnf.sparse_problem import SparseProblem, check_matrix_size, should_presolve
from satred.engines import selection
from satred.engines.common import thresholds
from satred.engines.common.bounds import Bounds, make_costs_positive
from satred.engines.common.product import iterate_product
from satred.engines.optimization.optimizer import Optimizer
from satred.engines.optimization.portfolio import Portfolio
from satred.engines.optimization.ranking import rank_by_budgets
from satred.engines.search import deepening, tasks
from satred.runtime.execution import ExecutionContext
lazy from satred.engines.sat import blocking, maxsat


class ClauseOptimizer(Optimizer):
    """`costs` has a non-negative integer per attribute, then a fee for each subset in `groups`.

    Internally each group is one more attribute. `problem` must have a reduct.
    """

    def __init__(self, problem: Problem, costs: Sequence[int], groups: Sequence[int], engine: str) -> None:
        self._problem = GroupedProblem(problem, groups) if groups else problem
        self._attribute_count = problem.attribute_count
        self._attribute_mask = bits.make_full_mask(problem.attribute_count)
        self._requested_engine, self.engine = engine, selection.select_minimum_engine(engine, [])
        self._original_costs, self._cost_unit = costs, gcd(*costs) or 1
        self._costs, self._cost_scale = [cost // self._cost_unit for cost in costs], 1
        if not problem.monotone:
            self._costs, self._cost_scale = make_costs_positive(self._costs)
        # None if clauses are generated on demand; the whole problem is then the only component.
        self._decomposition: Decomposition[Any] | None = None
        # The reduction of sparse clauses, which `_decomposition` then decomposes.
        self._presolved: Presolved | None = None
        # The cost of the core and of the folds.
        self._fixed_cost = 0
        self._component_bounds: list[Bounds] | None = None
        # Without monotonicity, an incumbent that is not optimal may not be minimal, but this set is.
        self._fallback_reduct: int | None = None

    @property
    def is_optimal(self) -> bool:
        return self._component_bounds is not None and all(
            bounds.is_optimal for bounds in self._component_bounds
        )

    @property
    def best_subset(self) -> int | None:
        subset = self._combine_incumbents()
        return None if subset is None else subset & self._attribute_mask

    @property
    def lower_bound(self) -> int:
        total = self._fixed_cost + sum(bounds.lower for bounds in self._component_bounds or ())
        return total // self._cost_scale * self._cost_unit

    def minimize(self, execution: ExecutionContext) -> None:
        component_bounds = self._component_bounds = self._create_component_bounds(execution)
        engine = selection.select_minimum_engine(self._requested_engine, component_bounds)
        self.engine = "search" if engine == "auto" else engine
        for bounds in component_bounds:
            bounds.compute_initial_bounds(execution)
        if not self._problem.monotone:
            execution.run_with_timeout(thresholds.FALLBACK_REDUCT_SECONDS, self._find_fallback_reduct)
        # The largest component comes last, so that `engine` names the engine that solved it.
        pending = deque(
            Portfolio(bounds, selection.plan_portfolio(engine, bounds), execution)
            for bounds in sorted(component_bounds, key=lambda bounds: bounds.clause_count)
            if not bounds.is_optimal
        )
        try:
            while pending:
                pending[0].advance(thresholds.WORK_PER_COMPONENT_TURN if len(pending) > 1 else inf)
                if pending[0].bounds.is_optimal:
                    self.engine = pending[0].engine
                    pending.popleft().close()
                else:
                    pending.rotate(-1)
        finally:
            for portfolio in pending:
                self.engine = portfolio.engine
                portfolio.close()

    def iterate_ties(self, execution: ExecutionContext) -> Iterator[Bits]:
        batches = self._iterate_ties_with_groups(execution)
        if not (group_count := self._problem.attribute_count - self._attribute_count):
            return batches
        new_indices = np.concatenate([np.arange(self._attribute_count), np.full(group_count, -1)])
        return (bits.remap_attributes(batch, new_indices, self._attribute_count) for batch in batches)

    def iterate_cheapest(self, count: int, execution: ExecutionContext) -> Iterator[int]:
        bounds = Bounds(self._problem, self._problem.sample_clauses(execution), self._original_costs)
        self.engine = selection.select_ranking_engine(self._requested_engine, bounds)
        if self.engine == "search":
            subsets = self._rank_with_search(bounds, count, execution)
        else:
            subsets = islice(maxsat.iterate_by_cost(self._problem, bounds.costs, None, execution), count)
        return (subset & self._attribute_mask for subset in subsets)

    def _find_fallback_reduct(self, execution: ExecutionContext) -> None:
        """The engines never see it, so that their result does not depend on its timeout."""
        self._fallback_reduct = next(blocking.iterate_reducts_lazily(self._problem, None, execution))

    def _create_component_bounds(self, execution: ExecutionContext) -> list[Bounds]:
        clauses, costs = self._build_complete_clauses(execution), self._costs
        if clauses is None:
            return [Bounds(self._problem, self._problem.sample_clauses(execution), costs)]
        cost_offset = 0
        if isinstance(clauses, IncidenceLists):
            self._presolved = presolve_clauses(clauses, costs, execution)
            clauses, costs, cost_offset, _ = self._presolved
        else:
            clauses = remove_dominated_attributes(clauses, costs, execution)
        self._decomposition, component_bounds = _decompose_clauses(clauses, costs, execution)
        if self._requested_engine == "search":
            for bounds in component_bounds:
                check_matrix_size(bounds.clause_count, bounds.attribute_count)
        core = bits.list_members(self._decomposition.core)
        self._fixed_cost = cost_offset + sum(costs[attribute] for attribute in core)
        return component_bounds

    def _build_complete_clauses(self, execution: ExecutionContext) -> Bits | IncidenceLists | None:
        """All minimal clauses, in the representation that suits their density; None if they are too many."""
        if (lists := self._problem.build_clause_lists(execution)) is not None:
            return lists
        clauses, is_complete, _ = self._problem.sample_clauses(execution)
        if not is_complete:
            return None
        attribute_count = self._problem.attribute_count
        if should_presolve(clauses, attribute_count):
            return IncidenceLists.from_matrix(clauses, attribute_count)
        return clauses

    def _combine_incumbents(self) -> int | None:
        """The cheapest reduct so far, including its group variables."""
        if not self._problem.monotone and not self.is_optimal:
            return self._fallback_reduct
        component_bounds = self._component_bounds
        if component_bounds is None or any(bounds.incumbent is None for bounds in component_bounds):
            return None
        if self._decomposition is None:
            return component_bounds[0].incumbent
        core, components = self._decomposition
        subset = core | bits.make_subset(
            component.equivalent_attributes[variable][0]
            for component, bounds in zip(components, component_bounds, strict=True)
            for variable in bits.list_members(bounds.incumbent or 0)
        )
        return subset if self._presolved is None else self._presolved.restore_subset(subset)

    def _iterate_ties_with_groups(self, execution: ExecutionContext) -> Iterator[Bits]:
        assert self._component_bounds is not None
        if self._decomposition is None:
            return self._iterate_component_ties(self._component_bounds[0], execution)
        # Dominated attributes may tie, so the full clauses are decomposed. An optimal reduct restricted
        # to any of these components is optimal there.
        optimal_attributes = set(bits.list_members(self._combine_incumbents() or 0))
        clauses = self._build_complete_clauses(execution)
        assert clauses is not None
        decomposition, component_bounds = _decompose_clauses(clauses, self._costs, execution)
        for component, bounds in zip(decomposition.components, component_bounds, strict=True):
            variables = (
                variable
                for variable, attributes in enumerate(component.equivalent_attributes)
                if not optimal_attributes.isdisjoint(attributes)
            )
            bounds.submit_subset(bits.make_subset(variables), execution)
        streams = [partial(self._iterate_component_ties, bounds, execution) for bounds in component_bounds]
        return iterate_product(decomposition, streams, self._problem.attribute_count, None, execution)

    def _iterate_component_ties(self, bounds: Bounds, execution: ExecutionContext) -> Iterator[Bits]:
        if selection.select_ranking_engine(self._requested_engine, bounds) == "search":
            return deepening.iterate_ties(bounds, execution)
        costs = [cost // self._cost_scale for cost in bounds.costs]
        subsets = maxsat.iterate_by_cost(bounds.problem, costs, bounds.upper // self._cost_scale, execution)
        return (bits.from_subsets([subset], bounds.attribute_count) for subset in subsets)

    def _rank_with_search(self, bounds: Bounds, count: int, execution: ExecutionContext) -> Iterator[int]:
        if bounds.is_preserving(0, execution):
            return iter([0])

        def iterate_within_budget(max_cost: int) -> Iterator[Bits]:
            clauses, budget = bits.sort_by_size(bounds.clauses), tasks.Budget(bounds.costs, max_cost)
            return tasks.iterate_reducts(clauses, bounds.attribute_count, budget, np.copy, execution)

        lazy_bounds = None if bounds.has_all_clauses else bounds
        return rank_by_budgets(
            iterate_within_budget, bounds.costs, (), self.lower_bound, count, execution, lazy_bounds
        )


def _decompose_clauses(
    clauses: Bits | IncidenceLists, costs: Sequence[int], execution: ExecutionContext
) -> tuple[Decomposition[Any], list[Bounds]]:
    """The components, with only the cheapest attributes of each variable, and new bounds for each."""
    decomposition: Decomposition[Any] = (
        decompose_clause_lists(clauses)
        if isinstance(clauses, IncidenceLists)
        else decompose_clauses(clauses, len(costs))
    )
    components, component_bounds = [], []
    for component_clauses, full_classes in decomposition.components:
        execution.check()
        classes = [_filter_cheapest(attributes, costs) for attributes in full_classes]
        components.append(Component(component_clauses, classes))
        variable_costs = [costs[attributes[0]] for attributes in classes]
        if isinstance(component_clauses, IncidenceLists):
            bounds = Bounds(SparseProblem(component_clauses, minimal=True), component_clauses, variable_costs)
        else:
            problem = ClauseProblem(component_clauses, len(classes), minimal=True)
            bounds = Bounds(problem, problem.sample_clauses(execution), variable_costs)
        component_bounds.append(bounds)
    return Decomposition(decomposition.core, components), component_bounds


def _filter_cheapest(attributes: list[int], costs: Sequence[int]) -> list[int]:
    if len(attributes) == 1:
        return attributes
    min_cost = min(costs[attribute] for attribute in attributes)
    return [attribute for attribute in attributes if costs[attribute] == min_cost]
