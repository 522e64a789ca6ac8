"""The upper levels of the search tree, which need only a few clauses at a time.

A node stands for the reducts that contain its *selected* attributes and add only its *candidates*. They
depend on two kinds of clauses: the unhit ones, and the *critical* ones, which exactly one selected attribute
hits. Both become exponentially fewer with the depth. A node is split until they are few enough to list. It is
then a *leaf*: an explicit problem with exactly the node's reducts, which any engine can enumerate.
"""

from typing import NamedTuple

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.critical import find_critical_attributes
from satred.cnf.problem import LazyClauses, Problem
from satred.engines.common import thresholds
from satred.runtime.execution import ExecutionContext

# The selected attributes and the candidates.
type Node = tuple[int, int]


class Leaf(NamedTuple):
    """Its reducts are the minimal hitting sets of `clauses` that contain `selected`.

    Both are over variables, of which variable i is `attributes[i]`. No other variable lies in all the
    critical clauses of a selected one.
    """

    clauses: Bits
    attributes: Indices
    selected: int
    # The selected attributes with too many critical clauses, each with a sample of those. `clauses` has a
    # unit clause for each instead, so the reducts must pass `LazyTree.filter_reducts`.
    unverified: dict[int, Bits]

    @property
    def variable_count(self) -> int:
        return len(self.attributes)


class LazyTree:
    def __init__(
        self,
        problem: Problem,
        lazy_clauses: LazyClauses,
        max_size: int | None,
        execution: ExecutionContext,
        build_factor: int = 1,
    ) -> None:
        """`build_factor` multiplies the share of the search's steps that goes to building all clauses."""
        self._build_share = build_factor * thresholds.BUILD_STEPS_PER_SEARCH_STEP
        self.attribute_count = attribute_count = problem.attribute_count
        self.root: Node = 0, bits.make_full_mask(attribute_count)
        self.max_size = attribute_count if max_size is None else max_size
        self.is_bounded = self.max_size < attribute_count
        self._query_share = thresholds.BUILD_STEPS_PER_QUERY_STEP * (
            thresholds.BOUNDED_QUERY_FACTOR if self.is_bounded else 1
        )
        self._problem, self._lazy_clauses, self._execution = problem, lazy_clauses, execution
        self._max_unhit_count = max(
            thresholds.MIN_LEAF_CLAUSES, thresholds.MAX_LEAF_UNHIT_WORDS // bits.count_words(attribute_count)
        )
        # The pool: short clauses, with which nodes are split and pruned. It only grows.
        known_clauses = bits.sort_by_size(lazy_clauses.get_known_clauses())
        self.pool = known_clauses[: thresholds.INITIAL_POOL_CLAUSES]
        self._pooled_clauses = set(bits.to_subsets(self.pool))
        # The reduct towards which the search branches first, if any.
        self._first_reduct = 0
        self.all_clauses: Bits | None = None

    def resume_building(self, search_steps: int) -> None:
        """Continue to build the minimal clauses, in proportion to the work that they would have reduced."""
        if self.all_clauses is None and self._lazy_clauses.resume_building(
            int(search_steps * self._build_share), self._query_share
        ):
            self.all_clauses = self._problem.build_all_clauses(self._execution)
            assert self.all_clauses is not None
            self._extend_pool(self.all_clauses)

    def find_first_reduct(self) -> None:
        """Find a reduct greedily, and order the branches so that the search reaches it without backtracking.

        Otherwise it could spend exponential time in a subtree where some selected attribute is redundant.
        """
        added, subset = [], 0
        while len(unhit := self._list_unhit_clauses(subset, thresholds.MIN_LEAF_CLAUSES)[0]):
            added.append(1 << int(compute_degrees(unhit, self.attribute_count).argmax()))
            subset |= added[-1]
        for bit in added[:-1]:
            if not len(self._list_unhit_clauses(subset ^ bit, 0)[0]):
                subset ^= bit
        self._first_reduct = subset

    def expand_node(self, node: Node) -> Leaf | list[Node]:
        """`node` as a leaf, or else children that partition its reducts, the most promising one last."""
        selected, candidates = node
        unhit, is_complete = self._list_unhit_clauses(selected, self._max_unhit_count)
        restricted = unhit & bits.to_row(candidates, unhit)
        sizes = bits.count_members(restricted)
        if len(unhit):
            self._extend_pool(unhit[np.argsort(sizes, kind="stable")[: thresholds.POOL_CLAUSES_PER_NODE]])
            remaining_size = self.max_size - selected.bit_count()
            if remaining_size == 1:
                # The only further attribute must lie in every unhit clause.
                restricted &= np.bitwise_and.reduce(restricted)
            if remaining_size < 1 or not sizes.all() or not restricted[0].any():
                return []
        if is_complete and (leaf := self._create_leaf(selected, restricted)) is not None:
            return leaf
        if not is_complete and len(violated := self._list_unhit_clauses(selected | candidates, 0)[0]):
            self._extend_pool(violated[:1])
            return []
        return self._split_node(node, restricted)

    def filter_reducts(self, leaf: Leaf, subsets: Bits) -> Bits:
        """Those `subsets` of attributes in which each of `leaf.unverified` has a critical clause."""
        for attribute, sample in leaf.unverified.items():
            is_critical = bits.flag_intersecting(find_critical_attributes(subsets, sample), 1 << attribute)
            is_critical[~is_critical] = [
                len(self._list_unhit_clauses(subset ^ 1 << attribute, 0)[0]) > 0
                for subset in bits.to_subsets(subsets[~is_critical])
            ]
            subsets = subsets[is_critical]
        return subsets

    def _list_unhit_clauses(self, subset: int, max_count: int) -> tuple[Bits, bool]:
        """Clauses that are disjoint from `subset`, and whether they are all of those."""
        if self.all_clauses is not None:
            return self.all_clauses[~bits.flag_intersecting(self.all_clauses, subset)], True
        clauses = self._lazy_clauses.list_unhit_clauses(subset, max_count)
        return clauses, len(clauses) <= max_count

    def _extend_pool(self, clauses: Bits) -> None:
        if self.pool.size < thresholds.MAX_POOL_WORDS:
            added = set(bits.to_subsets(clauses)) - self._pooled_clauses
            self._pooled_clauses |= added
            rows = bits.from_subsets(sorted(added, key=int.bit_count), self.attribute_count)
            self.pool = np.concatenate([self.pool, rows])

    def _contains_first_reduct(self, node: Node) -> bool:
        selected, candidates = node
        return bool(self._first_reduct) and selected | self._first_reduct & candidates == self._first_reduct

    def _split_node(self, node: Node, unhit: Bits) -> list[Node]:
        """Branch on the attribute of the shortest known unhit clause that hits the most of `unhit`."""
        selected, candidates = node
        pooled = self.pool[~bits.flag_intersecting(self.pool, selected)] & bits.to_row(candidates, unhit)
        clauses = np.concatenate([pooled, unhit])
        shortest = clauses[bits.count_members(clauses).argmin()][None]
        if (shortest_size := bits.count_members(shortest)[0]) <= 1:
            # A sibling would have no reduct, and perhaps no candidate, which the search kernel requires.
            (bit,) = bits.to_subsets(shortest)
            return [(selected | bit, candidates ^ bit)] if shortest_size else []
        # `unhit` may lack attributes of the first reduct, if that is larger than `max_size`.
        preferred = shortest & bits.to_row(self._first_reduct, unhit)
        if self._contains_first_reduct(node) and preferred.any():
            shortest = preferred
        degrees = compute_degrees(np.concatenate([shortest, unhit & shortest]), self.attribute_count)
        bit = 1 << int(degrees.argmax())
        return [(selected, candidates ^ bit), (selected | bit, candidates ^ bit)]

    def _create_leaf(self, selected: int, unhit: Bits) -> Leaf | list[Node] | None:
        """The leaf with all its `unhit` clauses; no children if it is empty; None if it is too large."""
        candidates, members = bits.compute_union(unhit), bits.list_members(selected)
        max_critical_count = thresholds.LEAF_CRITICAL_FACTOR * self._max_unhit_count // max(1, len(members))
        clause_lists, unverified = [unhit], {}
        for attribute in members:
            bit = 1 << attribute
            clauses, is_complete = self._list_unhit_clauses(selected ^ bit, len(unhit) + max_critical_count)
            critical = clauses[bits.flag_intersecting(clauses, bit)] & bits.to_row(candidates | bit, clauses)
            sizes = bits.count_members(critical)
            if not len(critical):
                return []
            if sizes.min() == 1:
                # No candidate can hit this clause, so the others are irrelevant.
                critical = bits.to_row(bit, clauses)
            elif is_complete:
                candidates &= ~bits.to_subsets(np.bitwise_and.reduce(critical, keepdims=True))[0]
            elif len(unhit) > thresholds.MIN_LEAF_CLAUSES:
                return None
            else:
                unverified[attribute] = bits.sort_by_size(critical)[: thresholds.CRITICAL_SAMPLE_CLAUSES]
                critical = bits.to_row(bit, clauses)
            clause_lists.append(critical)
        clause_lists[0] = unhit = bits.sort_by_size(unhit & bits.to_row(candidates, unhit))
        if len(unhit) and not unhit[0].any():
            return []
        # As in a Component, the variables that occur in more clauses come first.
        degrees = compute_degrees(unhit, self.attribute_count)
        if self._contains_first_reduct((selected, candidates)):
            degrees[bits.list_members(self._first_reduct ^ selected)] += len(unhit)
        by_degree = np.argsort(-degrees, kind="stable")[: np.count_nonzero(degrees)]
        attributes = np.concatenate([by_degree, np.array(members, np.intp)])
        variables = np.full(self.attribute_count, -1)
        variables[attributes] = range(len(attributes))
        clauses = bits.remap_attributes(np.concatenate(clause_lists), variables, len(attributes))
        return Leaf(clauses, attributes, bits.make_full_mask(len(members)) << len(by_degree), unverified)


def compute_degrees(clauses: Bits, attribute_count: int) -> Indices:
    """For each attribute, the number of clauses that contain it."""
    return np.asarray(bits.to_flags(clauses, attribute_count).sum(axis=0))
