"""Whether and how to split a set of pairs by the attributes of a known clause, instead of sweeping it.

A pair with a new clause agrees on an attribute of each known clause. Branch i of a clause has the pairs for
which attribute i is the first such attribute.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.discernibility.partition import Groups
from satred.discernibility.separators import Codes
from satred.discernibility.tiles import TILE_SIZE

# The steps of refining groups by an attribute, of comparing an object with a tile, and of selecting branches.
REFINEMENT_STEPS_PER_OBJECT = 12
_STEPS_PER_COMPARISON = 150
_SELECTION_STEPS = 300_000
_AGREEMENT_SAMPLE_SIZE = 400
# It is added to each branch's fraction of the pairs, for the sampling error and the fixed overhead.
_MIN_PAIR_FRACTION = 0.005
# A clause is rejected without a lookahead if the average pair agrees on more of its attributes.
_MAX_AGREEMENT_SUM = 2
# A single split pays if it leaves at most this fraction of the sweep cost.
_MAX_WORK_FRACTION = 0.85


class Branch(NamedTuple):
    """The pairs that agree on the attributes `agreeing`, and differ on all of the subset `differing`."""

    # The most selective attribute comes first, so that the later refinements have fewer objects.
    agreeing: list[int]
    differing: int


def estimate_sweep_cost(groups: Groups) -> float:
    """The approximate number of comparisons of an object with a tile."""
    sizes = groups.sizes.astype(np.float64)
    return float((sizes * (1 + sizes / (2 * TILE_SIZE))).sum())


def select_branches(groups: Groups, codes: Codes, clauses: Bits, rng: Generator) -> list[Branch] | None:
    """Branches with every pair of `groups` that agrees on some attribute of each of `clauses`.

    Return None if a sweep is cheaper. `codes` is (object_count, attribute_count).
    """
    if not len(clauses):
        return None
    if not clauses.any(axis=1).all():
        return []
    if forced := _find_forced_attributes(clauses, 0):
        return [Branch(bits.list_members(forced), 0)]
    is_agreeing = _sample_agreements(groups, codes, rng)
    agreement = is_agreeing.mean(axis=0)
    flags = bits.to_flags(clauses, codes.shape[1])
    attributes = np.flatnonzero(flags[(flags * (agreement + _MIN_PAIR_FRACTION)).sum(axis=1).argmin()])
    if (agreement[attributes] + _MIN_PAIR_FRACTION).sum() > _MAX_AGREEMENT_SUM:
        return None
    branches, differing = [], 0
    for attribute in sorted(attributes.tolist(), key=agreement.__getitem__, reverse=True):
        agreeing = bits.list_members(1 << attribute | _find_forced_attributes(clauses, differing))
        branches.append(Branch(sorted(agreeing, key=agreement.__getitem__), differing))
        differing |= 1 << attribute
    pair_fractions = np.array([is_agreeing[:, branch.agreeing].all(axis=1).mean() for branch in branches])
    is_cheaper = _is_splitting_cheaper(groups, pair_fractions + _MIN_PAIR_FRACTION)
    return branches if is_cheaper else None


def _find_forced_attributes(clauses: Bits, differing: int) -> int:
    """Unit propagation: the attributes that are alone in one of `clauses` without the subset `differing`."""
    restricted = clauses & ~bits.to_row(differing, clauses)
    return bits.compute_union(restricted[bits.count_members(restricted) == 1])


def _sample_agreements(groups: Groups, codes: Codes, rng: Generator) -> NDArray[np.bool_]:
    """For random pairs of distinct objects within `groups`, whether they agree in each column of `codes`."""
    sizes = groups.sizes
    pair_stops = np.cumsum(sizes * (sizes - 1))
    pair_indices = rng.integers(pair_stops[-1], size=_AGREEMENT_SAMPLE_SIZE)
    sampled = np.searchsorted(pair_stops, pair_indices, "right")
    x, y = np.divmod(pair_stops[sampled] - 1 - pair_indices, sizes[sampled] - 1)
    x, y = groups.objects[groups.starts[sampled] + [x, y + (y >= x)]]
    return np.asarray(codes[x] == codes[y])


def _is_splitting_cheaper(groups: Groups, pair_fractions: NDArray[np.float64]) -> bool:
    """Whether it pays to split `groups` once or, with the same `pair_fractions`, until no pair remains."""
    sizes, object_count, sweep_cost = groups.sizes, len(groups.objects), estimate_sweep_cost(groups)
    if pair_fractions.sum() <= _MAX_WORK_FRACTION - len(pair_fractions) * object_count / sweep_cost:
        return True
    # Dividing the pairs by r takes r ** e splits, where the sum of `pair_fractions ** e` is 1.
    split_steps = len(pair_fractions) * (REFINEMENT_STEPS_PER_OBJECT * object_count + _SELECTION_STEPS)
    max_split_count = sweep_cost * _STEPS_PER_COMPARISON / split_steps
    max_exponent = np.log(max_split_count) / np.log(2 * (sizes @ (sizes - 1)) / object_count)
    return bool((pair_fractions**max_exponent).sum() < 1)
