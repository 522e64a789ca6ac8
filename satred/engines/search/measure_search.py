"""The search engine for a threshold on a measure: branch and bound on batches of attribute sets.

A node is a failing set with candidates. The candidates that complete it give reducts. Of the others, the
weakest are added as long as the set still fails, so that every reduct below needs one of the rest.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count, islice

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.bitsets.node_stack import NodeStack
from satred.cnf.problem import MeasureForm
from satred.engines.search import truth_table_search
from satred.engines.search.linear_search import LinearSearch, build_linear_constraints
from satred.engines.search.relaxed_search import RelaxedSearch
from satred.engines.search.truth_table_search import TruthTableSearch
from satred.measures.measure import LinearConstraints, LinearLosses, Losses, Measure
from satred.measures.trie import Flags
from satred.runtime.execution import ExecutionContext

_CACHE_WORDS = 1 << 22
_MAX_BATCH_CELLS = 1 << 17
_REDUCTS_PER_COMPARISON = 1024
# Before truth tables, the linear search gets a few percent of the time that they can take.
_MIN_LINEAR_CALLS, _SETS_PER_LINEAR_CALL = 3, 1 << 32


class _CompletionCache:
    """Maps sets to the attributes that complete them. A colliding entry replaces the older one."""

    def __init__(self, attribute_count: int) -> None:
        word_count = bits.count_words(attribute_count)
        index_bits = min(attribute_count + 2, (_CACHE_WORDS // word_count).bit_length() - 2)
        # Keys are complemented, so that the zeroed entries match no proper subset of the attributes.
        self._entries = np.zeros((1 << index_bits, 2, word_count), np.uint64)
        self._multipliers = np.random.default_rng(0).integers(1 << 64, size=word_count, dtype=np.uint64) | 1
        self._shift = np.uint64(64 - index_bits)

    def _hash_sets(self, sets: Bits) -> NDArray[np.intp]:
        return np.asarray(sets @ self._multipliers >> self._shift, np.intp)

    def store_completions(self, sets: Bits, completions: Bits) -> None:
        self._entries[self._hash_sets(sets)] = np.stack([~sets, completions], axis=1)

    def look_up(self, sets: Bits) -> tuple[Bits, Flags]:
        """The completions of each set, which are empty if it is not cached, and whether it is."""
        entries = self._entries.take(self._hash_sets(sets), axis=0)
        is_cached = (entries[:, 0] == ~sets).all(axis=1)
        return np.where(is_cached[:, None], entries[:, 1], np.uint64(0)), is_cached


def _remove_repeats(batches: Iterator[Bits]) -> Iterator[Bits]:
    """No batch may have a set twice."""
    seen: set[int] = set()
    for batch in batches:
        subsets = bits.to_subsets(batch)
        if any(is_new := [subset not in seen for subset in subsets]):
            seen.update(subsets)
            yield batch[is_new]


class MeasureSearch:
    """`costs` has an integer per attribute, then a fee for each subset in `groups`."""

    def __init__(self, form: MeasureForm[Measure], costs: Sequence[int], groups: Sequence[int] = ()) -> None:
        self._measure, self._required = form.measure, form.required
        self._optional = form.available & ~form.required
        self._attribute_count = attribute_count = form.measure.attribute_count
        self._batch_size = min(form.measure.batch_size, 1 + _MAX_BATCH_CELLS // attribute_count)
        cost_array = np.array(costs, np.intp if sum(costs) < 1 << 61 else object)
        self._costs, self._fees = np.split(cost_array, [attribute_count])
        self._group_flags = self._to_flags(bits.from_subsets(groups, attribute_count))
        self._form = form
        # The linear searches take neither fees nor costs beyond 64 bits.
        self._may_be_linear = not len(self._fees) and self._costs.dtype != object
        self._linear: LinearConstraints | None = None
        self._linear_search: LinearSearch | None = None
        self._relaxed_search: RelaxedSearch | None = None
        # For `_search_by_size`: no set of at most this size preserves, unless the required one does.
        self._first_leaf_size = form.required.bit_count()
        # The caller may lower this between batches.
        self.max_cost = sum(costs)

    @cached_property
    def _cache(self) -> _CompletionCache:
        return _CompletionCache(self._attribute_count)

    def iterate_reducts(
        self, max_cost: int, execution: ExecutionContext, *, expects_few: bool = False
    ) -> Iterator[Bits]:
        """Every reduct that costs at most `max_cost`, once. `expects_few` optimizes for a refutation."""
        self.max_cost = max_cost
        required = bits.from_subsets([self._required], self._attribute_count)
        if self._measure.is_preserving(self._required, execution):
            if self._compute_costs(self._to_flags(required))[0][0] <= max_cost:
                yield required
            return
        linear = self._get_linear_constraints(execution)
        if linear is not None and (expects_few or (not linear.is_complete and max_cost < self._costs.sum())):
            yield from _remove_repeats(self._search_relaxations(linear, execution, expects_few=expects_few))
        else:
            yield from self._search_directly(execution, expects_few=expects_few)

    def iterate_all_reducts(self, execution: ExecutionContext) -> Iterator[Bits]:
        """Every reduct, once. Faster than `iterate_reducts`, but the first ones are less varied."""
        total_cost, optional_count = int(self._costs.sum() + self._fees.sum()), self._optional.bit_count()
        losses, is_small = None, 0 < optional_count <= truth_table_search.MAX_ATTRIBUTES
        if is_small and not self._measure.is_preserving(self._required, execution):
            if (search := self._get_linear_search(execution)) is None:
                losses = self._measure.build_linear_losses(
                    self._required, self._optional, truth_table_search.MAX_CONSTRAINTS, execution
                )
            elif truth_table_search.is_suitable(search.linear):
                call_count = _MIN_LINEAR_CALLS + (1 << optional_count) // _SETS_PER_LINEAR_CALL
                batches = list(islice(search.iterate_reducts(lambda: total_cost, execution), call_count))
                if len(batches) < call_count:
                    yield from filter(len, batches)
                    return
                losses = LinearLosses(search.linear, np.zeros(len(search.linear.weights), np.intp))
        if losses is None:
            yield from self.iterate_reducts(total_cost, execution)
            return
        finished = yield from TruthTableSearch(self._form, losses).iterate_reducts(execution)
        if unfinished := self._optional & ~finished:
            for batch in self.iterate_reducts(total_cost, execution):
                yield batch[(batch & bits.to_row(unfinished, batch)).any(axis=1)]

    def _get_linear_constraints(self, execution: ExecutionContext) -> LinearConstraints | None:
        if self._may_be_linear and self._linear is None:
            self._linear = build_linear_constraints(self._form, execution)
        return self._linear

    def _get_linear_search(self, execution: ExecutionContext) -> LinearSearch | None:
        linear = self._get_linear_constraints(execution)
        if self._linear_search is None and linear is not None and linear.is_complete:
            self._linear_search = LinearSearch(self._form, linear, self._costs)
        return self._linear_search

    def _search_relaxations(
        self, linear: LinearConstraints, execution: ExecutionContext, *, expects_few: bool
    ) -> Iterator[Bits]:
        """This may repeat reducts."""
        self._relaxed_search = self._relaxed_search or RelaxedSearch(self._form, linear, self._costs)
        if not (yield from self._relaxed_search.iterate_reducts(lambda: self.max_cost, execution)):
            yield from self._search_directly(execution, expects_few=expects_few)

    def _search_directly(self, execution: ExecutionContext, *, expects_few: bool) -> Iterator[Bits]:
        if (linear_search := self._get_linear_search(execution)) is not None:
            return filter(len, linear_search.iterate_reducts(lambda: self.max_cost, execution))
        if self._measure.monotone:
            return self._search_depth_first(execution, expects_few=expects_few)
        return self._search_by_size(execution)

    def _search_depth_first(self, execution: ExecutionContext, *, expects_few: bool) -> Iterator[Bits]:
        stack = NodeStack(self._required, self._optional, self._attribute_count)
        while stack:
            execution.check()
            selected, candidate_sets = stack.pop(self._batch_size).swapaxes(0, 1)
            if not expects_few:
                candidate_sets = candidate_sets & ~self._find_subset_completions(selected, None)
            selected, candidates, slacks = self._apply_budget(selected, candidate_sets)
            if not len(selected):
                continue
            if expects_few:
                completes, losses = self._measure.evaluate_extensions(
                    self._to_flags(selected), candidates, execution
                )
            else:
                completes, losses = self._evaluate_and_store(selected, execution)
            children = self._create_children(selected, candidates & ~completes, slacks, losses, execution)
            # A listing visits subsets first, so that their completions are cached when supersets need them.
            stack.push(children if expects_few else children[::-1])
            if len(rows := np.flatnonzero((completes & candidates).any(axis=1))):
                completions = bits.from_flags((completes & candidates)[rows])
                completions &= ~self._find_subset_completions(selected[rows], execution)
                yield self._extend_sets(selected[rows], completions)

    def _search_by_size(self, execution: ExecutionContext) -> Iterator[Bits]:
        """Without monotonicity, a preserving set is minimal if it contains no smaller reduct."""
        reducts = bits.make_empty_matrix(self._attribute_count)
        for leaf_size in count(self._first_leaf_size):
            stack = NodeStack(self._required, self._optional, self._attribute_count)
            new_reducts, has_larger_sets = [], False
            while stack:
                selected, candidate_sets = stack.pop(self._batch_size).swapaxes(0, 1)
                for start in range(0, len(reducts) + 1, _REDUCTS_PER_COMPARISON):
                    execution.check()
                    absent = reducts[start : start + _REDUCTS_PER_COMPARISON] & ~selected[:, None]
                    is_single = np.bitwise_count(absent).sum(axis=2, keepdims=True) == 1
                    candidate_sets = candidate_sets & ~np.bitwise_or.reduce(absent, axis=1, where=is_single)
                selected, candidates, slacks = self._apply_budget(selected, candidate_sets)
                is_leaf = bits.count_members(selected) == leaf_size
                inner = selected[~is_leaf], candidates[~is_leaf], slacks[~is_leaf]
                stack.push(self._create_children(*inner, np.zeros(inner[1].shape), execution))
                if is_leaf.any():
                    selected, candidates = selected[is_leaf], candidates[is_leaf]
                    completes, _ = self._measure.evaluate_extensions(
                        self._to_flags(selected), candidates, execution
                    )
                    has_larger_sets |= bool(((candidates & ~completes).sum(axis=1) > 1).any())
                    new_reducts.append(self._extend_sets(selected, bits.from_flags(completes)))
                    yield new_reducts[-1]
            reducts = np.concatenate([reducts, *new_reducts])
            greatest_cost = np.sort(self._costs)[-leaf_size - 1 :].sum() + self._fees.sum()
            if not len(reducts) and greatest_cost <= self.max_cost:
                self._first_leaf_size = leaf_size + 1
            if not has_larger_sets:
                return

    def _to_flags(self, sets: Bits) -> Flags:
        return bits.to_flags(sets, self._attribute_count)

    def _compute_costs(self, sets: Flags) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The cost of each set, and the marginal cost of adding each attribute to it."""
        if not len(self._fees):
            return sets @ self._costs, self._costs
        uses_group = sets @ self._group_flags.T
        marginal_fees = np.where(uses_group, 0, self._fees) @ self._group_flags
        return sets @ self._costs + uses_group @ self._fees, self._costs + marginal_fees

    def _apply_budget(self, selected: Bits, candidate_sets: Bits) -> tuple[Bits, Flags, NDArray[np.intp]]:
        """The nodes with affordable candidates, those candidates, and the budget that each one leaves."""
        set_costs, marginal_costs = self._compute_costs(self._to_flags(selected))
        slacks = (min(self.max_cost, int(self._costs.sum() + self._fees.sum())) - set_costs)[
            :, None
        ] - marginal_costs
        candidates = self._to_flags(candidate_sets) & (slacks >= 0)
        is_open = candidates.any(axis=1)
        return selected[is_open], candidates[is_open], slacks[is_open]

    def _create_children(
        self,
        selected: Bits,
        candidates: Flags,
        slacks: NDArray[np.intp],
        losses: Losses,
        execution: ExecutionContext,
    ) -> Bits:
        """A child per branching candidate, whose own candidates are the weaker ones."""
        min_costs = np.where(candidates, self._costs, self._costs.max()).min(axis=1, keepdims=True)
        is_branch = candidates & (slacks >= min_costs)
        rows = np.flatnonzero(is_branch.any(axis=1) & (candidates.sum(axis=1) > 1))
        selected, candidates = selected[rows], candidates[rows]
        candidate_counts = candidates.sum(axis=1, keepdims=True)
        positions = np.arange(candidate_counts.max(initial=0))
        order = np.argsort(np.where(candidates, -losses[rows], np.inf), axis=1, kind="stable")[
            :, : len(positions)
        ]
        is_child = np.take_along_axis(is_branch[rows], order, axis=1) & (positions > 0)
        if len(rows) and (bounding_measure := self._measure.relaxation or self._measure).monotone:
            suffixes = np.where(positions < candidate_counts, order, -1).astype(np.int32)
            failing_counts = bounding_measure.count_failing_prefixes(
                self._to_flags(selected), suffixes, execution
            )
            is_child &= positions >= failing_counts[:, None]
        singletons = self._make_singletons(order.ravel()).reshape(*order.shape, selected.shape[1])
        prefixes = np.bitwise_xor.accumulate(singletons, axis=1) ^ singletons
        return np.stack([(selected[:, None] | singletons)[is_child], prefixes[is_child]], axis=1)

    def _evaluate_and_store(self, sets: Bits, execution: ExecutionContext) -> tuple[Flags, Losses]:
        extensions = self._to_flags(bits.to_row(self._optional, sets) & ~sets)
        completes, losses = self._measure.evaluate_extensions(self._to_flags(sets), extensions, execution)
        self._cache.store_completions(sets, bits.from_flags(completes))
        return completes, losses

    def _find_subset_completions(self, sets: Bits, execution: ExecutionContext | None) -> Bits:
        """The attributes that complete a set without one of its members. Without `execution`, if cached."""
        starts, members = bits.to_sparse(sets & bits.to_row(self._optional, sets))
        parents = np.repeat(np.arange(len(sets)), np.diff(starts))
        subsets = sets[parents] ^ self._make_singletons(members)
        completions, is_cached = self._cache.look_up(subsets)
        if execution is not None and not is_cached.all():
            keys = subsets[~is_cached]
            distinct_keys, indices = np.unique(keys.view(f"V{keys[0].nbytes}").ravel(), return_inverse=True)
            missing = distinct_keys.view(np.uint64).reshape(-1, sets.shape[1])
            chunks = np.split(missing, range(self._batch_size, len(missing), self._batch_size))
            computed = [bits.from_flags(self._evaluate_and_store(chunk, execution)[0]) for chunk in chunks]
            completions[~is_cached] = np.concatenate(computed)[indices]
        unions = np.zeros_like(sets)
        np.bitwise_or.at(unions, parents, completions)
        return unions

    def _make_singletons(self, attributes: NDArray[np.intp]) -> Bits:
        return bits.from_sparse(np.arange(len(attributes) + 1), attributes, self._attribute_count)

    def _extend_sets(self, sets: Bits, extensions: Bits) -> Bits:
        """Each set with each of its `extensions` in turn."""
        starts, attributes = bits.to_sparse(extensions)
        return np.repeat(sets, np.diff(starts), axis=0) | self._make_singletons(attributes)
