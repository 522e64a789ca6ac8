"""Counting a component's reducts with a decision diagram, in turns with the search that lists them.

No cheap test tells which of the two finishes first. So both run, with shares that follow the evidence of
structure. The search's counts are a lower bound until the diagram supplies the rest.
"""

from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import count

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.cnf.simplify import Component
from satred.engines.common import thresholds
from satred.runtime.execution import ExecutionContext
lazy from satred.engines.diagrams.node_table import DiagramTooLargeError
lazy from satred.engines.diagrams.ordering import find_narrow_order, order_by_correlation
lazy from satred.engines.diagrams.transversal_diagram import TransversalDiagram

type SizeCounts = dict[int, int]


def interleave_diagram(
    component: Component, max_size: int | None, batches: Iterator[SizeCounts], execution: ExecutionContext
) -> Iterator[SizeCounts]:
    """Counts by size with the same sum as the search's `batches`, which are abandoned if possible."""
    searched_counts = Counter[int]()
    # A result of None ends a turn of the diagram. It has no more turns once it has become too large.
    turns = _iterate_diagram_turns(component, max_size or component.variable_count, execution)
    while (exact_counts := next(turns, None)) is None:
        if (counts := next(batches, None)) is None:
            return
        searched_counts.update(counts)
        yield counts
    # This frees the diagram.
    turns.close()
    yield Counter(exact_counts) - searched_counts


def _iterate_diagram_turns(
    component: Component, max_size: int, execution: ExecutionContext
) -> Generator[SizeCounts | None]:
    """None whenever the search should run a task, and finally the counts, unless the diagram is too large."""
    if not _is_worth_analysis(component):
        for _ in range(thresholds.TASKS_BEFORE_DIAGRAM):
            yield None
    order, (credit, credit_per_task) = _select_order(component, execution)
    weights = np.array([*map(len, component.equivalent_attributes)])
    slices = None
    with suppress(DiagramTooLargeError):
        for slice_count in count(1):
            while credit <= 0:
                credit += credit_per_task
                yield None
            execution.check()
            slices = slices or TransversalDiagram(component.clauses, order).count_by_size(weights, max_size)
            if (exact_counts := next(slices)) is not None:
                yield exact_counts
                return
            credit -= min(slice_count, thresholds.MAX_DIAGRAM_SLICE_COST)


def _is_worth_analysis(component: Component) -> bool:
    """Whether to look for structure before the search has had a chance to finish."""
    if component.variable_count >= thresholds.MIN_ANALYZED_VARIABLES and _has_few_neighbours(component):
        return True
    return _has_many_clauses(component) and component.clauses.size >= thresholds.MIN_ANALYZED_CLAUSE_WORDS


def _has_many_clauses(component: Component) -> bool:
    min_clause_count = thresholds.MIN_COMPRESSIBLE_CLAUSES_PER_VARIABLE * component.variable_count
    return len(component.clauses) >= min_clause_count


def _has_few_neighbours(component: Component) -> bool:
    sizes = bits.count_members(component.clauses).astype(np.intp)
    return bool(sizes @ (sizes - 1) <= thresholds.MAX_NEIGHBOURS_PER_VARIABLE * component.variable_count)


def _select_order(component: Component, execution: ExecutionContext) -> tuple[Indices, tuple[float, float]]:
    """The most promising order of the variables, and the diagram's share of the work; see `thresholds`."""
    clauses, variable_count = component.clauses, component.variable_count
    input_order = np.argsort([attributes[0] for attributes in component.equivalent_attributes])
    by_descending_degree = np.arange(variable_count)
    if _has_few_neighbours(component):
        order, width = find_narrow_order(clauses, input_order, thresholds.MAX_PROMISING_WIDTH, execution)
        # No cut is wider than half the variables.
        if width <= min(thresholds.MAX_PROMISING_WIDTH, variable_count / 3):
            is_narrow = width <= thresholds.MAX_NARROW_WIDTH
            return order, thresholds.LARGE_DIAGRAM_SHARE if is_narrow else thresholds.EQUAL_DIAGRAM_SHARE
    if _has_many_clauses(component):
        if _is_compressible(clauses, input_order, execution):
            return input_order, thresholds.EQUAL_DIAGRAM_SHARE
        # Nested neighbourhoods compress by ascending degree, but their hitting sets do so in reverse.
        if _is_compressible(clauses, by_descending_degree[::-1], execution):
            return by_descending_degree, thresholds.EQUAL_DIAGRAM_SHARE
        if variable_count <= thresholds.MAX_CORRELATED_VARIABLES:
            order = order_by_correlation(clauses, variable_count)
            if _is_compressible(clauses, order, execution):
                return order, thresholds.EQUAL_DIAGRAM_SHARE
    return by_descending_degree, thresholds.SMALL_DIAGRAM_SHARE


def _is_compressible(clauses: Bits, order: Indices, execution: ExecutionContext) -> bool:
    """Whether the ZDD of `clauses` has far fewer nodes than there are clauses."""
    max_node_count = min(len(clauses), thresholds.MAX_DIAGRAM_NODES) // thresholds.MIN_COMPRESSION_RATIO
    diagram, is_complete = TransversalDiagram(clauses, order), False
    while not is_complete and diagram.node_count <= max_node_count:
        execution.check()
        is_complete = diagram.insert_clauses(min(max_node_count, thresholds.DIAGRAM_STEPS_PER_SLICE))
    return diagram.node_count <= max_node_count
