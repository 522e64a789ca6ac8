"""Enumerating the leaves of a LazyTree, and the reducts of each."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.engines.common import thresholds
from satred.engines.lazy.tree import LazyTree, Leaf, Node, compute_degrees
from satred.engines.search import tasks
from satred.runtime.execution import ExecutionContext
lazy from satred.engines.sat import cubes


class LazyListing:
    """Batches that contain every reduct of `tree` once. `engine`, sat or search, enumerates the leaves."""

    def __init__(self, tree: LazyTree, engine: str, execution: ExecutionContext) -> None:
        self._tree, self._engine, self._execution = tree, engine, execution

    def __iter__(self) -> Iterator[Bits]:
        stack: list[Node] = []
        self._tree.find_first_reduct()
        yield from self._descend_from_node(self._tree.root, stack)
        if self._tree.is_bounded:
            yield from self._search_pool(stack)
            return
        while stack:
            self._tree.resume_building(0)
            yield from self._descend_from_node(stack.pop(), stack)

    def _descend_from_node(self, node: Node, stack: list[Node]) -> Generator[Bits, None, int]:
        """Enumerate the first leaf below `node`, and push the rest of `node`. Return the reduct count."""
        while True:
            expansion = self._tree.expand_node(node)
            if isinstance(expansion, Leaf):
                return (yield from self._enumerate_leaf(expansion))
            if not expansion:
                return 0
            *siblings, node = expansion
            stack += siblings

    def _enumerate_leaf(self, leaf: Leaf) -> Generator[Bits, None, int]:
        clauses, variable_count, max_size = leaf.clauses, leaf.variable_count, self._tree.max_size
        to_attributes = partial(
            bits.remap_attributes, new_indices=leaf.attributes, attribute_count=self._tree.attribute_count
        )
        batches: Iterator[Bits]
        if leaf.selected.bit_count() == variable_count:
            batches = iter([to_attributes(bits.from_subsets([leaf.selected], variable_count))])
        elif self._engine == "sat":
            models = cubes.iterate_reducts(clauses, variable_count, max_size, self._execution, leaf.selected)
            batches = map(to_attributes, models)
        else:
            budget = tasks.Budget([1] * variable_count, max_size) if max_size < variable_count else None
            batches = tasks.iterate_reducts(
                clauses, variable_count, budget, to_attributes, self._execution, leaf.selected
            )
        reduct_count = 0
        for batch_index, batch in enumerate(batches):
            yield (reducts := self._tree.filter_reducts(leaf, batch))
            reduct_count += len(reducts)
            if batch_index:
                self._tree.resume_building(thresholds.STEPS_PER_TASK)
        return reduct_count

    def _search_pool(self, nodes: list[Node]) -> Iterator[Bits]:
        """Enumerate `nodes`, but query the problem only where a set within `max_size` hits the whole pool.

        Under a tight bound that is a tiny part of the tree.
        """
        tree, attribute_count = self._tree, self._tree.attribute_count
        # The kernel's variable i is `attributes[i]`, so that it selects the frequent attributes first.
        attributes = np.argsort(-compute_degrees(tree.pool, attribute_count), kind="stable")
        variables = np.argsort(attributes)
        search = tasks.SearchTask(
            bits.remap_attributes(tree.pool, variables, attribute_count),
            tasks.Budget([1] * attribute_count, tree.max_size).scale_to_int64(),
            len,
            enumerates=False,
            uses_lagrangian=thresholds.is_sparse(tree.pool, attribute_count),
            runs_on_executor=self._execution.scheduler.executor is not None,
        )
        stack = _remap_nodes(nodes, variables)
        for path in self._execution.scheduler.run_tasks(_PoolTask(search), stack, portable=True):
            tree.resume_building(0 if path else thresholds.STEPS_PER_TASK)
            nodes = []
            while path:
                (node,) = _remap_nodes([path.pop()], attributes)
                reduct_count = yield from self._descend_from_node(node, nodes)
                # Where a node has reducts, the rest of its parent probably has some too.
                if not reduct_count and tree.all_clauses is None:
                    break
            stack += path + (nodes and _remap_nodes(nodes, variables))
            if len(added := tree.pool[len(search.clauses) :]):
                added = bits.remap_attributes(added, variables, attribute_count)
                search.clauses = np.concatenate([search.clauses, added])


@dataclass
class _PoolTask:
    """Its result is the node that stopped `search`, if any, after that node's open ancestors."""

    search: tasks.SearchTask[int]

    def __call__(self, stack: list[Node]) -> tuple[list[Node], list[Node]]:
        (_, stop_node, _), remaining = self.search(stack)
        if stop_node is None:
            return [], remaining
        start = len(remaining)
        while start and not remaining[start - 1][0] & ~stop_node[0]:
            start -= 1
        return [*remaining[start:], stop_node], remaining[:start]


def _remap_nodes(nodes: list[Node], new_indices: Indices) -> list[Node]:
    """The nodes with each attribute a replaced by `new_indices[a]`."""
    rows = bits.from_subsets((subset for node in nodes for subset in node), len(new_indices))
    subsets = bits.to_subsets(bits.remap_attributes(rows, new_indices, len(new_indices)))
    return list(zip(subsets[::2], subsets[1::2], strict=True))
