"""Reduction rules on incidence lists. They preserve the minimum cost, but not every reduct.

- Absorption and domination: see `bitsets.inclusion`. A unit clause absorbs every clause with its attribute.
- Replacement: an attribute is removed if the cheapest attributes of its clauses together cost no more.
- Folding: if v occurs only in the clauses {v, a} and {v, b}, and costs at least as much as each of a and b,
  some optimum has either v alone, or a and b without v. So a and b merge, and v is their negation. The same
  holds, at any costs, if v occurs only in {v, a}.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Indices
from satred.bitsets.incidence import IncidenceLists
from satred.bitsets.inclusion import remove_included
from satred.runtime.execution import ExecutionContext

# A round takes linear time however little it removes. So the rounds end once they remove at most the fraction
# literal_count / _LITERAL_SCALE of the literals, or this one if it is smaller.
# Small problems reach a fixpoint.
_MAX_NEGLIGIBLE_FRACTION = 0.02
_LITERAL_SCALE = 20_000_000
# An odd multiplier that scatters consecutive indices.
_HASH_MULTIPLIER = 2654435761


class _Folds(NamedTuple):
    """Folds on disjoint attributes. A pendant pivot has `merged` equal to `retained`."""

    pivots: Indices
    retained: Indices
    merged: Indices


class Presolved(NamedTuple):
    """The minimum of the original clauses is `cost_offset` plus the minimum of `clauses` under `costs`."""

    clauses: IncidenceLists
    costs: list[int]
    cost_offset: int
    fold_rounds: list[_Folds]

    def restore_subset(self, subset: int) -> int:
        """The reduct of the original clauses that corresponds to the reduct `subset` of `clauses`."""
        is_selected = bits.subset_to_flags(subset, self.clauses.column_count)
        for pivots, retained, merged in reversed(self.fold_rounds):
            is_selected[merged], is_selected[pivots] = is_selected[retained], ~is_selected[retained]
        return bits.flags_to_subset(is_selected)


def presolve_clauses(clauses: IncidenceLists, costs: Sequence[int], execution: ExecutionContext) -> Presolved:
    """`clauses` must be non-empty and minimal. The result's are too, and are sorted by length."""
    attribute_count = len(costs)
    cost_array = np.array(costs, np.intp if sum(costs) * (len(clauses) + 2) < 1 << 62 else object)
    cost_offset = 0
    fold_rounds: list[_Folds] = []
    reduced = _remove_replaceable_attributes(clauses, cost_array)
    is_changed, pending_attributes = reduced.sizes < clauses.sizes, np.arange(attribute_count)
    while True:
        pending_nodes = np.concatenate([np.flatnonzero(is_changed), len(reduced) + pending_attributes])
        cost_ranks = np.unique(cost_array, return_inverse=True)[1]
        clauses = remove_included(reduced, cost_ranks, pending_nodes, execution)
        reduced = _remove_replaceable_attributes(clauses, cost_array)
        pivots, retained, merged = folds = _select_folds(reduced, cost_array)
        literal_count = len(clauses.members)
        removed_count = literal_count - len(reduced.members) + 4 * len(pivots)
        if removed_count <= literal_count * min(_MAX_NEGLIGIBLE_FRACTION, literal_count / _LITERAL_SCALE):
            return Presolved(clauses, cost_array.tolist(), cost_offset, fold_rounds)

        fold_rounds.append(folds)
        cost_offset += int(cost_array[pivots].sum())
        cost_array[retained] += np.where(merged == retained, 0, cost_array[merged]) - cost_array[pivots]
        new_indices, (is_pivot, is_merged) = (
            np.arange(attribute_count),
            np.zeros((2, attribute_count), np.bool_),
        )
        new_indices[merged], is_pivot[pivots], is_merged[retained] = retained, True, True
        is_remaining = reduced.count_hits(is_pivot) == 0
        is_changed = (reduced.sizes < clauses.sizes)[is_remaining]
        reduced = reduced.select_rows(is_remaining).remap_columns(new_indices, attribute_count)
        is_changed |= reduced.count_hits(is_merged) > 0
        pending_attributes = np.flatnonzero(reduced.select_rows(is_changed).count_degrees())


def _remove_replaceable_attributes(clauses: IncidenceLists, costs: NDArray[Any]) -> IncidenceLists:
    if not len(clauses) or costs.min() == costs.max():
        return clauses
    literal_costs = costs[clauses.members]
    min_costs = np.repeat(np.minimum.reduceat(literal_costs, clauses.starts[:-1]), clauses.sizes)
    replacement_costs = np.zeros_like(costs)
    np.add.at(replacement_costs, clauses.members, min_costs)
    is_kept = costs < replacement_costs
    # The cheapest attributes of a clause are the replacements.
    is_kept[clauses.members[literal_costs == min_costs]] = True
    return clauses.keep_columns(is_kept)


def _select_folds(clauses: IncidenceLists, costs: NDArray[Any]) -> _Folds:
    pair_starts, degrees = clauses.starts[:-1][clauses.sizes == 2], clauses.count_degrees()
    endpoints = clauses.members[np.concatenate([pair_starts, pair_starts + 1])]
    partners = np.roll(endpoints, len(pair_starts))
    retained, merged = np.full(len(costs), len(costs)), np.full(len(costs), -1)
    np.minimum.at(retained, endpoints, partners)
    np.maximum.at(merged, endpoints, partners)
    pair_degrees = np.bincount(endpoints, minlength=len(costs))
    pivots = np.flatnonzero((degrees == pair_degrees) & (degrees > 0) & (degrees <= 2))
    candidates = np.stack([pivots, retained[pivots], merged[pivots]])
    pivot_costs, retained_costs, merged_costs = costs[candidates]
    is_foldable = np.where(
        candidates[1] == candidates[2],
        pivot_costs <= retained_costs,
        (pivot_costs >= np.maximum(retained_costs, merged_costs))
        & (pivot_costs <= retained_costs + merged_costs),
    )
    candidates = candidates[:, is_foldable]
    # Of the folds that share an attribute, that of least hash is taken: a constant fraction of a path.
    priorities = candidates[0] * _HASH_MULTIPLIER % (1 << 32)
    min_priorities = np.full(len(costs), 1 << 32)
    np.minimum.at(min_priorities, candidates.ravel(), np.tile(priorities, 3))
    return _Folds(*candidates[:, (min_priorities[candidates] == priorities).all(axis=0)])
