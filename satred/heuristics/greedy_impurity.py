"""QuickReduct and the entropy heuristic: greedy forward selection on a measure of impurity."""

from collections.abc import Callable, Iterator
from operator import attrgetter

import numpy as np

from satred.bitsets import bits
from satred.criteria import tolerance
from satred.discernibility.pairs import PairProblem
from satred.discernibility.partition import compute_class_indices
from satred.discernibility.separators import separate_unequal
from satred.heuristics.heuristic_input import HeuristicInput, NotApplicableError
from satred.measures.impurity import Impurity, ImpurityMeasure, Scores

# Equal entropies may differ by this rounding error per object.
_MAX_ROUNDING_ERROR = 1e-13


def run_quickreduct(inputs: HeuristicInput) -> Iterator[int]:
    """QuickReduct (Chouchoulas and Shen): add the attribute that enlarges the positive region most.

    It stops when the region is that of the full attribute set, which on an inconsistent table may be before
    the criterion is preserved. Where no single attribute enlarges it, the first unselected column is added.
    """
    return _select_greedily(inputs, attrgetter("boundary_size"), needs_partition=False)


def run_entropy(inputs: HeuristicInput) -> Iterator[int]:
    """Add the attribute that lowers the conditional entropy most, until it is that of the full attribute set.

    Where granules overlap, more attributes can raise the entropy of the decision, and one attribute may
    already score below the full set. There only the required pairs conflict, so the entropy ends at zero.
    """
    return _select_greedily(inputs, attrgetter("entropy"), needs_partition=True)


def _select_greedily(
    inputs: HeuristicInput, get_scores: Callable[[Impurity], Scores], *, needs_partition: bool
) -> Iterator[int]:
    measure, execution = _build_measure(inputs, needs_partition=needs_partition), inputs.execution
    all_attributes, epsilon = (
        range(inputs.problem.attribute_count),
        _MAX_ROUNDING_ERROR * measure.object_count,
    )
    execution.check("adding attributes")
    groups = measure.root_groups
    for attribute in all_attributes:
        groups = measure.refine_groups(groups, attribute)
    target = get_scores(measure.evaluate_extensions(groups, all_attributes, execution))[-1]
    selected: list[int] = []
    groups = measure.root_groups
    while True:
        yield bits.make_subset(selected)
        execution.check()
        scores = get_scores(measure.evaluate_extensions(groups, selected, execution))
        if scores[-1] <= target + epsilon:
            return
        scores[[*selected, -1]] = np.inf
        selected.append(int(np.argmax(scores <= scores.min() + epsilon)))
        groups = measure.refine_groups(groups, selected[-1])


def _build_measure(inputs: HeuristicInput, *, needs_partition: bool) -> ImpurityMeasure:
    """Conflicts are different decisions where the criterion has decision classes, else its required pairs.

    With `needs_partition`, decisions are used only if the granules partition the objects.
    """
    if any(inputs.constraints) or inputs.constraints.object is not None:
        raise NotApplicableError(
            f"{inputs.heuristic_name} takes none of `require`, `forbid`, `tolerate` and `object`"
        )
    problem, system = inputs.problem, inputs.system
    if system is not None and inputs.criterion.uses_decision_classes:
        attributes = (
            problem.attributes if isinstance(problem, PairProblem) else tolerance.build_separators(system)
        )
        if not needs_partition or all(attribute.equivalence for attribute in attributes):
            selector = separate_unequal(tolerance.compute_decision_classes(system))
            return ImpurityMeasure(attributes, [selector], system.object_count, only_separable=False)
    if not isinstance(problem, PairProblem):
        raise inputs.make_requirement_error("pairs of objects to separate")
    selectors, only_separable = problem.defining_selectors, True
    if selectors is None:
        codes = (attribute.left for attribute in problem.attributes)
        selectors = (separate_unequal(compute_class_indices(codes, problem.object_count)),)
        only_separable = not all(attribute.equivalence for attribute in problem.attributes)
    return ImpurityMeasure(problem.attributes, selectors, problem.object_count, only_separable=only_separable)
