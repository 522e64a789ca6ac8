"""One unbiased sample of a search tree: stochastic enumeration (Rubinstein), stratified after Chen.

A pool holds weighted nodes. Each step removes the nodes of highest priority, and adds at most `width` of
their children. A child that is drawn with probability p has its weight divided by p, so that every reduct
has an expected weight of 1, whatever the probabilities are. Children compete only with those of similar
priority, which protects the rare nodes that have huge subtrees. Weights can overflow a float, and so are
stored as logarithms.
"""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.engines.estimation.nodes import Nodes, SearchTree, descend_to_children

type Floats = NDArray[np.float64]

# Each step removes at least this fraction of the pool. Less gives finer strata, but more steps.
_STRATUM_FRACTION = 0.3
# A subtree's size is assumed to grow with this power of the number of candidates.
_CANDIDATE_EXPONENT = 3
# Keeps the importance of a node above zero, relative to the largest.
_MIN_LOG_IMPORTANCE = -600


class TreeSample:
    """The weight of the reducts found, in units of exp(`log_unit`)."""

    def __init__(self, multiplicities: Indices, *, counts_variables: bool) -> None:
        self._multiplicities, self._counts_variables = multiplicities, counts_variables
        self.log_unit = 0.0
        self.by_size = np.zeros(len(multiplicities) + 1)
        # With `counts_variables`: for each size, the weight of the reducts that contain each variable.
        self.by_variable: dict[int, Floats] = {}
        # Whether every node was visited.
        self.is_exhaustive = True

    def add_completions(self, nodes: Nodes, log_weights: Floats) -> None:
        rows, variables = _list_entries(nodes.completions)
        if not len(rows):
            return
        if (log_unit := log_weights[rows].max()) > self.log_unit:
            for weights in (self.by_size, *self.by_variable.values()):
                weights *= np.exp(self.log_unit - log_unit)
            self.log_unit = float(log_unit)
        weights = np.exp(log_weights[rows] - self.log_unit) * self._multiplicities[variables]
        sizes = bits.count_members(nodes.selected).astype(np.intp) + 1
        self.by_size += np.bincount(sizes[rows], weights, len(self.by_size))
        if not self._counts_variables:
            return
        selected_rows, selected_variables = _list_entries(nodes.selected)
        weights = np.concatenate([weights, np.bincount(rows, weights, len(sizes))[selected_rows]])
        variables = np.concatenate([variables, selected_variables])
        entry_sizes = sizes[np.concatenate([rows, selected_rows])]
        for size in np.unique(sizes[rows]).tolist():
            has_size = entry_sizes == size
            totals = self.by_variable.setdefault(size, np.zeros(len(self._multiplicities)))
            totals += np.bincount(variables[has_size], weights[has_size], len(totals))


class _Pool(NamedTuple):
    """Expanded nodes with at least one branch. Each array has a row per node."""

    selected: Bits
    candidates: Bits
    branches: Bits
    priorities: Indices
    log_weights: Floats

    def select_rows(self, rows: Indices | NDArray[np.bool_]) -> _Pool:
        return _Pool._make(array[rows] for array in self)


def sample_tree(
    tree: SearchTree, width: int, max_size: int, rng: np.random.Generator, *, counts_variables: bool
) -> Generator[None, None, TreeSample]:
    """Sample the reducts of 1 to `max_size` variables. Yields after each batch of nodes, to be paused."""
    variable_count, log_multiplicities = len(tree.multiplicities), np.log(tree.multiplicities)
    sample = TreeSample(tree.multiplicities, counts_variables=counts_variables)
    root = (
        bits.from_subsets([subset], variable_count) for subset in (0, bits.make_full_mask(variable_count))
    )
    nodes, log_weights, pool = Nodes.allocate(*root), np.zeros(1), None
    while True:
        for start in range(0, len(log_weights), tree.batch_size):
            tree.expand_nodes(Nodes._make(array[start : start + tree.batch_size] for array in nodes))
            yield
        sample.add_completions(nodes, log_weights)
        is_open = nodes.branches.any(axis=1) & (bits.count_members(nodes.selected) <= max_size - 2)
        added = _Pool(nodes.selected, nodes.candidates, nodes.branches, nodes.priorities, log_weights)
        added = added.select_rows(is_open)
        pool = added if pool is None else _Pool._make(map(np.concatenate, zip(pool, added, strict=True)))
        if not len(pool.priorities):
            return sample
        order = np.argsort(pool.priorities, kind="stable")
        min_priority = pool.priorities[order[int(len(order) * (1 - _STRATUM_FRACTION))]]
        boundary = np.searchsorted(pool.priorities[order], min_priority)
        parents, pool = pool.select_rows(order[boundary:]), pool.select_rows(order[:boundary])

        child_counts = bits.count_members(parents.branches).astype(np.intp)
        sample.is_exhaustive &= bool(child_counts.sum() <= width)
        probabilities = _compute_probabilities(parents, child_counts, width)
        rows, ranks = _draw_children(probabilities, child_counts, rng)
        selected, candidates, branches, _, log_weights = parents.select_rows(rows)
        descend_to_children(selected, candidates, branches, ranks)
        log_weights += log_multiplicities[ranks] - np.log(probabilities[rows])
        nodes = Nodes.allocate(selected, candidates)


def _compute_probabilities(parents: _Pool, child_counts: Indices, width: int) -> Floats:
    """For each parent, the probability of drawing each of its children, so that `width` are expected.

    It is proportional to the parent's importance, but at most 1.
    """
    if child_counts.sum() <= width:
        return np.ones(len(child_counts))
    candidate_counts = bits.count_members(parents.candidates)
    logarithms = parents.log_weights + _CANDIDATE_EXPONENT * np.log(candidate_counts, dtype=np.float64)
    importances = np.exp(np.maximum(logarithms - logarithms.max(), _MIN_LOG_IMPORTANCE))
    order = np.argsort(importances)
    # Entry i applies if all children of the parents after `order[i]` are drawn.
    remaining_widths = width - child_counts.sum() + np.cumsum(child_counts[order])
    scale = (remaining_widths / np.cumsum((importances * child_counts)[order])).max()
    return np.asarray(np.minimum(1, scale * importances))


def _draw_children(
    probabilities: Floats, child_counts: Indices, rng: np.random.Generator
) -> tuple[Indices, Indices]:
    """Systematic sampling. Returns each drawn child's parent, and its rank among that parent's children."""
    bounds = np.concatenate([[0], np.cumsum(probabilities * child_counts)])
    points = np.arange(rng.random(), bounds[-1])
    rows = np.searchsorted(bounds[1:-1], points, "right")
    ranks = ((points - bounds[rows]) / probabilities[rows]).astype(np.intp)
    return rows, np.minimum(ranks, child_counts[rows] - 1)


def _list_entries(matrix: Bits) -> tuple[Indices, Indices]:
    """The row and the column of each set bit."""
    starts, columns = bits.to_sparse(matrix)
    return np.repeat(np.arange(len(matrix)), np.diff(starts)), columns
