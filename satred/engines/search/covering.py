"""The search engine for approximate reducts and coverage: branch and bound on pair counts.

It needs no clauses, of which an approximate problem can have very many. `knapsack` has the bound.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.node_stack import NodeStack
from satred.cnf.constraints import compute_total_cost, compute_total_costs
from satred.cnf.problem import ThresholdForm
from satred.engines.common import thresholds
from satred.engines.search.knapsack import EvaluatedNodes, Targets, write_children
from satred.measures.pair_count import PairCounter
from satred.runtime.execution import ExecutionContext

# Costs are scaled so that their sum fits in this many bits, and so is exact in a float64.
_COST_BITS = 50


class Cover(NamedTuple):
    cost: int
    unseparated_count: int
    subset: int


class _Target(NamedTuple):
    max_cost: int
    max_unseparated: int


class CoverageSearch:
    """Every set contains `required` and avoids `forbidden`.

    `costs` has an integer per attribute, then a fee for each subset in `groups`.
    """

    def __init__(
        self,
        pair_counter: PairCounter,
        costs: Sequence[int],
        groups: Sequence[int],
        required: int,
        forbidden: int,
    ) -> None:
        self.costs, self.groups = costs, groups
        self._pair_counter = pair_counter
        self._attribute_count = attribute_count = pair_counter.attribute_count
        self._required, self._available = required, bits.make_full_mask(attribute_count) & ~forbidden
        # Rounding costs down loses no set.
        self._cost_unit = 1 + (sum(costs) >> _COST_BITS)
        scaled_costs = np.array([cost // self._cost_unit for cost in costs], np.intp)
        self._scaled_costs, self._scaled_fees = np.split(scaled_costs, [attribute_count])
        self._group_flags = bits.to_flags(bits.from_subsets(groups, attribute_count), attribute_count)
        # These two are valid however `find_minimum` ends.
        self.incumbent: Cover | None = None
        self.lower_bound = 0

    @classmethod
    def from_threshold_form(
        cls, form: ThresholdForm[PairCounter], costs: Sequence[int], groups: Sequence[int] = ()
    ) -> Self:
        return cls(form.pair_counter, costs, groups, form.required, ~form.available)

    def find_minimum(self, max_unseparated: int, execution: ExecutionContext) -> None:
        """Make `incumbent` a cheapest minimal set within `max_unseparated` pairs. Such a set must exist."""
        self.incumbent = self._extend_greedily(self._required, max_unseparated, execution)
        self.lower_bound = self._compute_cost(self._required)
        min_cost = min((cost for cost in self.costs if cost), default=1)
        gap = self.incumbent.cost - self.lower_bound
        increment = max(min_cost, gap // thresholds.PAIR_COUNT_GAP_DIVISOR)
        while self.lower_bound < self.incumbent.cost:
            max_cost = self.lower_bound + increment - 1
            self._improve_incumbent(max_unseparated, max_cost, execution, break_ties=False)
            self.lower_bound = min(max_cost + 1, self.incumbent.cost)

    def iterate_reducts(
        self, max_unseparated: int, max_cost: int, execution: ExecutionContext
    ) -> Iterator[Bits]:
        """Every minimal set within `max_unseparated` pairs that costs at most `max_cost`, once."""
        attribute_count = self._attribute_count
        required = bits.from_subsets([self._required], attribute_count)
        if self._pair_counter.count_unseparated(self._required, execution) <= max_unseparated:
            if self._compute_cost(self._required) <= max_cost:
                yield required
            return
        for nodes, meets_target in self._search_nodes(
            lambda: [_Target(max_cost, max_unseparated)], execution
        ):
            rows = np.flatnonzero(meets_target.any(axis=1))
            selected, completing = nodes.selected[rows], bits.from_flags(meets_target[rows])
            # A set is not minimal if its completing attribute also completes the node minus one attribute.
            offsets, removed = bits.to_sparse(selected ^ required)
            parents = np.repeat(np.arange(len(rows)), np.diff(offsets))
            reduced = selected[parents] ^ self._make_singletons(removed)
            counts = self._pair_counter.count_extensions(reduced, completing[parents], execution)
            np.bitwise_and.at(completing, parents, bits.from_flags(counts[:, :-1] > max_unseparated))
            offsets, added = bits.to_sparse(completing)
            reducts = np.repeat(selected, np.diff(offsets), axis=0) | self._make_singletons(added)
            if self._cost_unit > 1:
                reducts = reducts[compute_total_costs(reducts, self.costs, self.groups) <= max_cost]
            yield reducts

    def iterate_curve(self, budget: int | None, execution: ExecutionContext) -> Iterator[Cover]:
        """A best set at each cost, up to `budget`, that leaves fewer pairs than any lower cost can."""
        max_unseparated = self._pair_counter.required_pair_count
        min_unseparated = self._pair_counter.count_unseparated(self._available, execution)
        subset = self._required
        while max_unseparated >= min_unseparated:
            self.incumbent = self._extend_greedily(subset, max_unseparated, execution)
            max_cost = self.incumbent.cost if budget is None else budget
            self._improve_incumbent(max_unseparated, max_cost, execution, break_ties=True)
            if self.incumbent.cost > max_cost:
                return
            yield self.incumbent
            subset, max_unseparated = self.incumbent.subset, self.incumbent.unseparated_count - 1

    def _compute_cost(self, subset: int) -> int:
        return compute_total_cost(subset, self.costs, self.groups)

    def _make_singletons(self, attributes: Indices) -> Bits:
        return bits.from_sparse(np.arange(len(attributes) + 1), attributes, self._attribute_count)

    def _extend_greedily(self, subset: int, max_unseparated: int, execution: ExecutionContext) -> Cover:
        while True:
            unselected = self._available & ~subset
            counts = self._pair_counter.count_unseparated_with_each(subset, unselected, execution)
            if counts[-1] <= max_unseparated:
                return self._remove_redundant(subset, max_unseparated, execution)
            candidates = np.array(bits.list_members(unselected))
            gains = counts[-1] - np.maximum(counts[candidates], max_unseparated)
            _, marginal_costs = self._compute_scaled_costs(bits.from_subsets([subset], self._attribute_count))
            subset |= 1 << int(candidates[np.argmax(gains / (marginal_costs[0, candidates] + 1e-3))])

    def _remove_redundant(self, subset: int, max_unseparated: int, execution: ExecutionContext) -> Cover:
        count_unseparated = self._pair_counter.count_unseparated
        removable = bits.list_members(subset & ~self._required)
        for attribute in sorted(removable, key=self.costs.__getitem__, reverse=True):
            if count_unseparated(subset ^ 1 << attribute, execution) <= max_unseparated:
                subset ^= 1 << attribute
        return Cover(self._compute_cost(subset), count_unseparated(subset, execution), subset)

    def _compute_scaled_costs(self, sets: Bits) -> tuple[Indices, Indices]:
        """The cost of each set, and for each set and attribute the marginal cost of adding it."""
        flags = bits.to_flags(sets, self._attribute_count)
        uses_group = flags @ self._group_flags.T
        set_costs = flags @ self._scaled_costs + uses_group @ self._scaled_fees
        return set_costs, self._scaled_costs + (~uses_group * self._scaled_fees) @ self._group_flags

    def _improve_incumbent(
        self, max_unseparated: int, max_cost: int, execution: ExecutionContext, *, break_ties: bool
    ) -> None:
        """Find the cheapest set within both limits; with `break_ties`, the one that leaves fewest pairs."""

        def get_targets() -> list[_Target]:
            assert self.incumbent is not None
            cost, unseparated_count, _ = self.incumbent
            targets = [_Target(min(max_cost, cost - 1), max_unseparated)]
            if break_ties:
                targets.append(_Target(min(max_cost, cost), unseparated_count - 1))
            return targets

        for nodes, meets_target in self._search_nodes(get_targets, execution):
            rows, attributes = np.nonzero(meets_target)
            counts = nodes.unseparated_counts[rows, attributes]
            order = np.lexsort([counts, nodes.total_costs[rows, attributes]])
            # With exact costs the first set is the best; rounded costs may misorder the sets.
            for index in order[:1] if self._cost_unit == 1 else order:
                subset = bits.to_subsets(nodes.selected[[rows[index]]])[0] | 1 << int(attributes[index])
                count = int(counts[index])
                assert self.incumbent is not None
                if (self._compute_cost(subset), count) < (
                    self.incumbent.cost,
                    self.incumbent.unseparated_count,
                ):
                    pair_limit = count if break_ties else max_unseparated
                    self.incumbent = self._remove_redundant(subset, pair_limit, execution)

    def _search_nodes(
        self, get_targets: Callable[[], list[_Target]], execution: ExecutionContext
    ) -> Iterator[tuple[EvaluatedNodes, NDArray[np.bool_]]]:
        """Batches of nodes, each with flags for the attributes that extend it to a set that meets a target.

        Targets may tighten between batches. With a single target, supersets of such sets are skipped.
        """
        counter, attribute_count = self._pair_counter, self._attribute_count
        stack = NodeStack(self._required, self._available ^ self._required, attribute_count)
        mean_cost = int(self._scaled_costs.sum()) // max(1, attribute_count)
        while stack:
            limits = [(cost // self._cost_unit, count) for cost, count in get_targets()]
            targets = Targets(*np.array(limits, np.intp).T.copy())
            max_cost, max_unseparated = map(max, zip(*limits, strict=True))
            selected, candidates = stack.pop(counter.batch_size).swapaxes(0, 1)
            set_costs, marginal_costs = self._compute_scaled_costs(selected)
            is_deep = max_cost - set_costs > thresholds.FEASIBILITY_TEST_DEPTH * mean_cost
            min_unseparated = np.zeros(len(selected), np.intp)
            min_unseparated[is_deep] = counter.count_batch(selected[is_deep] | candidates[is_deep], execution)
            is_feasible = min_unseparated <= max_unseparated
            selected, total_costs = selected[is_feasible], (set_costs[:, None] + marginal_costs)[is_feasible]
            is_candidate = bits.to_flags(candidates[is_feasible], attribute_count) & (total_costs <= max_cost)
            counts = counter.count_extensions(selected, bits.from_flags(is_candidate), execution)
            meets_target = is_candidate & np.any(
                [(total_costs <= cost) & (counts[:, :-1] <= count) for cost, count in limits], axis=0
            )
            is_branch = is_candidate ^ meets_target if len(limits) == 1 else is_candidate
            gains = np.where(is_branch, counts[:, -1:] - counts[:, :-1], 0)
            order = np.argsort(-gains / (self._scaled_costs + 1e-100), axis=1)
            nodes = EvaluatedNodes(selected, order, gains, counts, total_costs, min_unseparated[is_feasible])
            children = np.zeros((np.count_nonzero(gains), 2, selected.shape[1]), np.uint64)
            child_count = write_children(nodes, self._scaled_costs, targets, children)
            stack.push(children[:child_count][::-1])
            yield nodes, meets_target
