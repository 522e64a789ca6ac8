"""`bins="minimum"`: a smallest set of cuts that separates the decisions as well as all cuts together do.

Each candidate cut is a yes/no attribute, and the result is a minimum reduct. See encodings/cuts.md.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

import numpy as np

from satred.bitsets import bits
from satred.cnf.problem import ClauseProblem, ClauseSample, Problem
from satred.criteria import tolerance
from satred.data.discretization.numeric import CutSelector
from satred.data.limits import Limit
from satred.data.table import MISSING, System
from satred.discernibility.pairs import PairProblem
from satred.discernibility.separators import separate_unequal
from satred.engines.common.bounds import Bounds
from satred.engines.optimization.minimum_search import MinimumSearch
from satred.errors import TimeLimitError
from satred.runtime.execution import ExecutionContext

_CELLS = Limit(50_000_000, "rows times candidate cuts for `bins='minimum'`; use `bins='entropy'`")
# The shortest violated clauses that each relaxation adds to the last.
_CLAUSES_PER_ROUND = 20
# Each round calls local search this many times more than the last.
_LOCAL_SEARCH_INCREMENT = 4
_LOCAL_SEARCH_STEPS = 1_000_000


def create_cut_selector(execution: ExecutionContext, forbidden: Collection[str] = ()) -> CutSelector:
    """`execution` should have one job, so that the choice among equally small sets is reproducible.

    The `forbidden` columns get no cuts, and do not count as separating any pair.
    """
    return partial(_select_minimum_cuts, forbidden=forbidden, execution=execution)


def _select_minimum_cuts(
    uncut_system: System,
    system: System,
    candidates: Mapping[int, Sequence[int]],
    forbidden: Collection[str],
    execution: ExecutionContext,
) -> dict[int, list[int]]:
    allowed = [attribute for attribute, name in enumerate(system.names) if name not in forbidden]
    selected: dict[int, list[int]] = {attribute: [] for attribute in allowed if attribute in candidates}
    cuts = [(attribute, code) for attribute in selected for code in candidates[attribute]]
    if not cuts:
        return selected
    _CELLS.check(len(cuts) * system.object_count, system.decisions[0].source)
    separators = []
    for attribute, code in cuts:
        execution.check("listing candidate cuts")
        codes = system.attributes[attribute].codes
        separators.append(separate_unequal(np.where(codes == MISSING, codes, codes >= code)))
    # What the columns separate without any of these cuts has cost 0.
    uncut_separators = tolerance.build_separators(uncut_system)
    separators += [uncut_separators[attribute] for attribute in allowed]
    selector = separate_unequal(tolerance.compute_decision_classes(system))
    problem = PairProblem(separators, [selector], system.object_count)
    subset = _minimize_by_relaxations(problem, [1] * len(cuts) + [0] * len(allowed), execution)
    for index in bits.list_members(subset & bits.make_full_mask(len(cuts))):
        attribute, code = cuts[index]
        selected[attribute].append(code)
    return selected


def _minimize_by_relaxations(problem: Problem, costs: list[int], execution: ExecutionContext) -> int:
    """A cheapest preserving set. Local search gives upper bounds, and the minima of few clauses lower ones.

    Under few clauses most cuts are dominated, so those minima are found quickly.
    """
    attribute_count = problem.attribute_count
    bounds = Bounds(problem, ClauseSample(bits.make_empty_matrix(attribute_count), complete=False), costs)
    clauses, subset, call_count = [], bounds.zero_cost_subset, 0

    def format_bounds() -> str:
        if bounds.incumbent is None:
            return "no set of cuts is known yet"
        return f"from {bounds.lower} to {bounds.upper} cuts are needed"

    try:
        bounds.compute_initial_bounds(execution)
        while not bounds.is_optimal:
            violated = problem.find_violated_clauses(subset, execution)
            clauses += [clause.positive for clause in violated[:_CLAUSES_PER_ROUND]]
            relaxation = ClauseProblem(bits.from_subsets(clauses, attribute_count), attribute_count)
            relaxation.sample_clauses(execution)
            execution.progress.status = lambda: f"selecting cuts: {format_bounds()}"
            search = MinimumSearch(costs, [], "auto")
            search.solve(relaxation, execution)
            assert search.best_subset is not None
            subset = search.best_subset | bounds.zero_cost_subset
            bounds.raise_lower(search.lower_bound)
            bounds.submit_subset(subset, execution)
            call_count += _LOCAL_SEARCH_INCREMENT
            for _ in range(call_count):
                if not bounds.is_optimal:
                    bounds.run_local_search(_LOCAL_SEARCH_STEPS, execution)
    except TimeLimitError:
        raise TimeLimitError(
            f"`time_limit` expired before `bins='minimum'` was proved: {format_bounds()}"
        ) from None
    assert bounds.incumbent is not None
    return bounds.incumbent
