"""All the reducts of a problem: listed, or counted by size."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from math import prod

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.cnf.problem import Problem
from satred.cnf.simplify import Component, Decomposition, decompose_clauses
from satred.engines import selection
from satred.engines.common import thresholds
from satred.engines.common.product import iterate_product
from satred.engines.common.reduct_counter import ReductCounter
from satred.engines.diagrams.counting import interleave_diagram
from satred.engines.lazy.listing import LazyListing
from satred.engines.search import tasks
from satred.engines.search.covering import CoverageSearch
from satred.runtime.execution import ExecutionContext
lazy from satred.engines.lazy.dualization import Dualization
lazy from satred.engines.lazy.tree import LazyTree
lazy from satred.engines.sat import blocking, cubes
lazy from satred.engines.search.measure_search import MeasureSearch


class Enumeration:
    """One pass over the reducts of at most `max_size` attributes. The problem must have a reduct."""

    def __init__(self, engine: str, max_size: int | None) -> None:
        self.engine = selection.select_enumeration_engine(engine, [])
        self.max_size, self._requested_engine = max_size, engine
        # Polynomials, as a count per size, whose product has the counts so far.
        self._factors: list[Counter[int]] = [Counter()]
        # Whether clause building has given way to the search, and its decomposition if it has all clauses.
        self.is_searching = False
        self.decomposition: Decomposition | None = None

    def iterate_batches(self, problem: Problem, execution: ExecutionContext) -> Iterator[Bits]:
        if lazy_clauses := problem.open_lazy_clauses(thresholds.MAX_LISTING_ABSORPTION_STEPS, execution):
            return self._iterate_tree(LazyTree(problem, lazy_clauses, self.max_size, execution), execution)
        if (decomposition := self._decompose_problem(problem, execution)) is None:
            return self._iterate_without_all_clauses(problem, execution)
        streams = [
            partial(self._enumerate_component, decomposition, component, np.asarray, execution)
            for component in decomposition.components
        ]
        return iterate_product(decomposition, streams, problem.attribute_count, self.max_size, execution)

    def count_reducts(self, problem: Problem, execution: ExecutionContext) -> None:
        """However this ends, `by_size` has the counts so far."""
        if self._count_lazily(problem, execution):
            return
        if (decomposition := self._decompose_problem(problem, execution)) is None:
            for batch in self._iterate_without_all_clauses(problem, execution):
                self._count_batch(batch)
            return
        core_factor = Counter({decomposition.core.bit_count(): 1})
        self._factors = [*(Counter() for _ in decomposition.components), core_factor]
        streams = self._create_count_streams(decomposition, execution)
        # One batch of every component comes first, so that a partial count is greater than zero.
        for batch_limit in (1, None):
            for factor, stream in zip(self._factors, streams, strict=False):
                for counts in islice(stream, batch_limit):
                    factor.update(counts)

    def _count_lazily(self, problem: Problem, execution: ExecutionContext) -> bool:
        """Count with lazy clauses. Return False, with nothing counted, once all the clauses are built."""
        max_steps, build_factor = thresholds.MAX_LISTING_ABSORPTION_STEPS, 1
        if self.max_size is None:
            max_steps, build_factor = thresholds.MAX_ABSORPTION_STEPS, thresholds.COUNTING_BUILD_FACTOR
        if (lazy_clauses := problem.open_lazy_clauses(max_steps, execution)) is None:
            return False
        tree = LazyTree(problem, lazy_clauses, self.max_size, execution, build_factor)
        for batch in self._iterate_tree(tree, execution):
            if tree.all_clauses is not None:
                self._clear_counts()
                return False
            self._count_batch(batch)
        return True

    def _clear_counts(self) -> None:
        self._factors = [Counter()]

    def _count_batch(self, batch: Bits) -> None:
        counts = np.bincount(bits.count_members(batch)).tolist()
        self._factors[0].update({size: count for size, count in enumerate(counts) if count})

    def _create_count_streams(
        self, decomposition: Decomposition, execution: ExecutionContext
    ) -> list[Iterator[dict[int, int]]]:
        """For each component, the counts by size of its successive batches."""
        streams, max_size = [], self._compute_component_max_size(decomposition)
        for component in decomposition.components:
            summarize = ReductCounter(component).count_by_size
            stream = self._enumerate_component(decomposition, component, summarize, execution)
            if self.engine == "search" and (max_size is None or max_size > 0):
                stream = interleave_diagram(component, max_size, stream, execution)
            streams.append(stream)
        return streams

    def _compute_component_max_size(self, decomposition: Decomposition) -> int | None:
        if self.max_size is None:
            return None
        # Every other component contributes at least one attribute.
        return self.max_size - decomposition.core.bit_count() - len(decomposition.components) + 1

    def _decompose_problem(self, problem: Problem, execution: ExecutionContext) -> Decomposition | None:
        """Decompose `problem` and select the engine; None if its clauses cannot all be built."""
        if selection.select_threshold_form(problem, execution):
            return None
        if (clauses := problem.build_all_clauses(execution)) is None:
            return None
        decomposition = decompose_clauses(clauses, problem.attribute_count)
        self.engine = selection.select_enumeration_engine(self._requested_engine, decomposition.components)
        self.is_searching, self.decomposition = True, decomposition
        return decomposition

    def _iterate_tree(self, tree: LazyTree, execution: ExecutionContext) -> Iterator[Bits]:
        self.is_searching = True
        self.engine = "sat" if self._requested_engine == "sat" else "search"
        return iter(LazyListing(tree, self.engine, execution))

    def _iterate_without_all_clauses(self, problem: Problem, execution: ExecutionContext) -> Iterator[Bits]:
        self.is_searching = True
        attribute_count = problem.attribute_count
        if self._requested_engine != "sat" and (form := problem.get_threshold_form()):
            self.engine = "search"
            max_size = attribute_count if self.max_size is None else min(self.max_size, attribute_count)
            search = CoverageSearch.from_threshold_form(form, [1] * attribute_count)
            return search.iterate_reducts(form.max_unseparated, max_size, execution)
        if self._requested_engine != "sat" and (measure_form := problem.get_measure_form()):
            self.engine = "search"
            measure_search = MeasureSearch(measure_form, [1] * attribute_count)
            if self.max_size is None:
                return measure_search.iterate_all_reducts(execution)
            return measure_search.iterate_reducts(self.max_size, execution)
        if self._requested_engine != "sat" and problem.monotone:
            self.engine, reducts = "search", Dualization(problem, execution).iterate_reducts(self.max_size)
        else:
            self.engine = selection.select_enumeration_engine(self._requested_engine, None)
            reducts = blocking.iterate_reducts_lazily(problem, self.max_size, execution)
        return (bits.from_subsets([reduct], attribute_count) for reduct in reducts)

    def _enumerate_component[Summary](
        self,
        decomposition: Decomposition,
        component: Component,
        summarize: Callable[[Bits], Summary],
        execution: ExecutionContext,
    ) -> Iterator[Summary]:
        clauses, variable_count = component.clauses, component.variable_count
        max_size = self._compute_component_max_size(decomposition)
        if max_size is not None and max_size < 1:
            return iter(())
        if self.engine == "sat":
            return map(summarize, cubes.iterate_reducts(clauses, variable_count, max_size, execution))
        budget = None
        if max_size is not None and max_size < variable_count:
            budget = tasks.Budget([1] * variable_count, max_size)
        return tasks.iterate_reducts(clauses, variable_count, budget, summarize, execution)

    @property
    def partial_count(self) -> int:
        """The count so far, which may include products larger than `max_size`."""
        return prod(factor.total() for factor in self._factors)

    @property
    def searched_count(self) -> int:
        """The sum of the components' counts so far, which measures the progress of a count."""
        component_count = len(self.decomposition.components) if self.decomposition else 1
        return sum(factor.total() for factor in self._factors[:component_count])

    @property
    def by_size(self) -> dict[int, int]:
        coefficients, min_size = np.ones(1, object), 0
        for factor in self._factors:
            if not factor:
                return {}
            sizes = range(min(factor), max(factor) + 1)
            coefficients = np.convolve(coefficients, np.array([factor[size] for size in sizes], object))
            min_size += sizes[0]
        return {
            size: count
            for size, count in enumerate(coefficients.tolist(), min_size)
            if count and (self.max_size is None or size <= self.max_size)
        }
