"""Local reducts: the minimal attribute sets that preserve a criterion for a single object.

Most criteria constrain the granule of x, so the clauses of x are those of its outgoing pairs (x, y). An
upper approximation constrains the cone below x, which gives the incoming pairs (y, x). Some criteria
have no local form: a distribution, for example, can be preserved although a pair is not separated.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.cnf.problem import Clause, ClauseProblem, Problem
from satred.data.table import System
from satred.discernibility import tiles
from satred.discernibility.coverage import RawClauses
from satred.discernibility.pairs import PairProblem
from satred.discernibility.separators import Separator, separate_unequal
from satred.discernibility.sweep import SubsumptionFilter, sweep_pairs
from satred.discernibility.tiles import TILE_SIZE
from satred.runtime.execution import ExecutionContext

_WORDS_PER_BATCH = 1 << 19
# An object's index within its batch is stored as a uint8.
_MAX_BATCH_SIZE = 256


class LocalPairs(NamedTuple):
    """The required pairs of one object: `clauses[i]` holds the attributes that separate `pairs[i]`."""

    clauses: Bits
    pairs: Indices

    @property
    def raw_clauses(self) -> RawClauses:
        return RawClauses(self.clauses, np.ones(len(self.clauses), np.intp))


class LocalProblem(ClauseProblem):
    """The clauses of one object. A violated clause names a pair that requires it."""

    def __init__(self, local_pairs: LocalPairs, attribute_count: int) -> None:
        super().__init__(local_pairs.clauses, attribute_count)
        self.local_pairs = local_pairs

    def find_violated_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        return [
            clause._replace(objects=self._find_pair(clause))
            for clause in super().find_violated_clauses(subset, execution)
        ]

    def _find_pair(self, clause: Clause) -> tuple[int, ...]:
        clauses, pairs = self.local_pairs
        matches = (clauses == bits.to_row(clause.positive, clauses)).all(axis=1)
        return tuple(pairs[matches.argmax()].tolist())


def iterate_required_pairs(
    system: System, problem: Problem, objects: Indices, execution: ExecutionContext, *, incoming: bool = False
) -> Iterator[LocalPairs]:
    """For each x of `objects`, the pairs (x, y) that `problem` requires, or with `incoming` (y, x)."""
    assert isinstance(problem, PairProblem)
    selectors = problem.defining_selectors or [separate_unequal(np.arange(system.object_count))]
    return iterate_selected_pairs(problem.attributes, selectors, objects, execution, incoming=incoming)


def iterate_selected_pairs(
    attributes: Sequence[Separator],
    selectors: Sequence[Separator],
    objects: Indices,
    execution: ExecutionContext,
    *,
    incoming: bool,
) -> Iterator[LocalPairs]:
    """For each of `objects`, its pairs that both a selector and an attribute separate."""
    attribute_count, object_count = len(attributes), len(selectors[0].left)
    columns = tiles.pack_separators(
        [separator.transpose() if incoming else separator for separator in (*attributes, *selectors)],
        object_count,
    )
    empty_filter = SubsumptionFilter.from_clauses(bits.make_empty_matrix(attribute_count), attribute_count)
    words_per_object = bits.count_words(attribute_count) * object_count
    batch_size = min(1 + _WORDS_PER_BATCH // (words_per_object + 1), _MAX_BATCH_SIZE)
    for start in range(0, len(objects), batch_size):
        batch = objects[start : start + batch_size]
        # The first tile holds the batch (the x side); the following tiles hold every object (the y side).
        object_order = np.concatenate([np.resize(batch, TILE_SIZE), np.arange(object_count)])
        stack = [(tile, 0, len(batch)) for tile in range(TILE_SIZE, TILE_SIZE + object_count, TILE_SIZE)]
        results = []
        while stack:
            execution.check()
            result, stack = sweep_pairs(
                columns, attribute_count, object_order, empty_filter, len(batch) * object_count, stack
            )
            results.append(result)
        clauses = np.concatenate([result.clauses for result in results])
        pairs = np.concatenate([result.pairs for result in results])
        index_in_batch = np.zeros(object_count, np.uint8)
        index_in_batch[batch] = range(len(batch))
        x_indices = index_in_batch[pairs[:, 0]]
        boundaries = np.cumsum(np.bincount(x_indices, minlength=len(batch)))[:-1]
        for pair_indices in np.split(np.argsort(x_indices, kind="stable"), boundaries):
            object_pairs = pairs.take(pair_indices, axis=0)
            yield LocalPairs(
                clauses.take(pair_indices, axis=0), object_pairs[:, ::-1] if incoming else object_pairs
            )
