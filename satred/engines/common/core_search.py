"""Local search on a core problem (Caprara, Fischetti and Toth, 1999), for set cover with very many columns.

A core keeps the few attributes of least reduced cost in each clause, so its moves are faster and better
aimed. It may exclude every optimum, so it only supplements the search over all attributes.
"""

from collections.abc import Sequence
from math import inf

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Indices
from satred.bitsets.incidence import IncidenceLists
from satred.engines.common import thresholds
from satred.engines.common.known_clauses import KnownClauses
from satred.engines.common.local_search import LocalSearch


def select_core(
    clauses: IncidenceLists, reduced_costs: Indices, attributes_per_clause: int
) -> IncidenceLists:
    """`clauses` over the attributes that are among the `attributes_per_clause` best of some clause."""
    order = np.argsort(reduced_costs, kind="stable")
    ranked = clauses.remap_columns(np.argsort(order), clauses.column_count)
    ranks_in_clause = np.arange(len(ranked.members)) - np.repeat(ranked.starts[:-1], ranked.sizes)
    is_in_core = np.zeros(clauses.column_count, np.bool_)
    is_in_core[order[ranked.members[ranks_in_clause < attributes_per_clause]]] = True
    return clauses.keep_columns(is_in_core)


class CoreSearch:
    """Searches cores of several sizes in turn, each from scratch and for steps in proportion to its size."""

    def __init__(self, clauses: IncidenceLists, costs: Sequence[int]) -> None:
        self._clauses, self._costs = clauses, costs
        self._search: LocalSearch | None = None
        self._reduced_costs: Indices | None = None
        self._core_count = self._remaining_steps = 0
        # The cost of the best set in the current core, and in any core.
        self._current_cost, self._best_cost = 0, inf

    def is_competitive(self, upper_bound: int) -> bool:
        """Whether some core has a set near `upper_bound`. If the relaxation is degenerate, none has."""
        return 100 * self._best_cost <= (100 + thresholds.MAX_CORE_EXCESS_PERCENT) * upper_bound

    def find_cheaper_set(self, reduced_costs: Indices, step_quota: int) -> int | None:
        """The current core's next better set, if any. New `reduced_costs` restart from the smallest core."""
        if reduced_costs is not self._reduced_costs:
            self._reduced_costs, self._search, self._core_count = reduced_costs, None, 0
        if self._search is None or self._remaining_steps <= 0:
            sizes = thresholds.CORE_ATTRIBUTES_PER_CLAUSE
            core = select_core(self._clauses, reduced_costs, sizes[self._core_count % len(sizes)])
            self._search = LocalSearch(KnownClauses(core, core.column_count), self._costs, self._core_count)
            self._core_count, self._current_cost = self._core_count + 1, sum(self._costs) + 1
            self._remaining_steps = thresholds.CORE_STEPS_PER_LITERAL * len(core.members)
        self._remaining_steps -= step_quota
        if (subset := self._search.find_cheaper_set(self._current_cost, step_quota)) is not None:
            self._current_cost = sum(map(self._costs.__getitem__, bits.list_members(subset)))
            self._best_cost = min(self._best_cost, self._current_cost)
        return subset
