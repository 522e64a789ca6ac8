"""Selected clauses of a pair problem, computed from its objects. They need not be minimal or distinct."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.discernibility import tiles
from satred.discernibility.distinct_objects import DistinctObjects
from satred.discernibility.hash_join import HashJoin
from satred.discernibility.partition import Groups, compute_class_indices
from satred.discernibility.separators import iterate_code_arrays
from satred.discernibility.sweep import SubsumptionFilter, sweep_pairs
from satred.discernibility.tiles import TILE_SIZE, Strip
from satred.runtime.execution import ExecutionContext

# The Python overhead of a query, with that of its caller.
_STEPS_PER_QUERY = 300_000
_CLAUSES_PER_BATCH = 4096


class PairQueries:
    def __init__(self, objects: DistinctObjects, execution: ExecutionContext) -> None:
        self._objects, self._execution = objects, execution
        self._attribute_count = len(objects.attributes)
        # The work of all queries so far, in the units of `SweepResult.steps`.
        self.steps = 0

    @cached_property
    def _hash_join(self) -> HashJoin:
        return HashJoin(self._objects.columns.left[:, : self._attribute_count], self._objects.labels)

    @cached_property
    def _shuffled_group(self) -> Groups:
        """The root group in random order, so that a truncated sweep is a sample of all its pairs."""
        group = self._objects.make_root_group()
        return group._replace(objects=np.random.default_rng(0).permutation(group.objects))

    def estimate_steps(self) -> int:
        """The steps of a query whose attributes leave few pairs unseparated."""
        object_count = len(self._objects.labels)
        if self._objects.equivalence:
            return 20 * object_count
        return 30 * object_count * (1 + object_count // TILE_SIZE)

    def list_unhit_clauses(self, subset: int, max_count: int) -> Bits:
        """The clauses that are disjoint from `subset`: all of them, or else more than `max_count`."""
        self._execution.check()
        self.steps += _STEPS_PER_QUERY
        if self._objects.equivalence:
            clauses, steps = self._hash_join.list_unhit_clauses(subset, max_count)
            self.steps += steps
            return clauses
        groups, unit_filter = self._objects.restrict_to_unseparated(self._shuffled_group, subset)
        strips = tiles.list_strips(groups, symmetric=self._objects.symmetric)
        batches, clause_count = [bits.make_empty_matrix(self._attribute_count)], 0
        for batch in self._sweep_strips(groups.objects, strips, unit_filter, max_count + 1):
            batches.append(batch)
            if (clause_count := clause_count + len(batch)) > max_count:
                break
        return np.concatenate(batches)

    def iterate_clauses_with(self, attribute: int, subsumers: Bits) -> Iterator[Bits]:
        """Batches with every clause that contains `attribute` and no row of `subsumers`, and maybe others."""
        separator, object_count = self._objects.attributes[attribute], len(self._objects.labels)
        class_indices = compute_class_indices(iterate_code_arrays([separator]), object_count)
        # If the attribute separates no two objects of its largest class, each pair has another object.
        is_majority = class_indices == np.bincount(class_indices).argmax()
        x = int(is_majority.argmax())
        minority_count = object_count - (0 if separator.flag_separated(x)[x] else int(is_majority.sum()))
        strips = [(start, 0, minority_count) for start in range(0, object_count, TILE_SIZE) if minority_count]
        if not self._objects.symmetric:
            strips += [(start, minority_count, object_count) for start in range(0, minority_count, TILE_SIZE)]
        subsumption_filter = SubsumptionFilter.from_clauses(subsumers, self._attribute_count)
        objects = np.argsort(is_majority, kind="stable")
        for batch in self._sweep_strips(objects, strips, subsumption_filter, _CLAUSES_PER_BATCH):
            yield batch[bits.flag_intersecting(batch, 1 << attribute)]

    def _sweep_strips(
        self, objects: Indices, strips: list[Strip], subsumption_filter: SubsumptionFilter, capacity: int
    ) -> Iterator[Bits]:
        columns, attribute_count = self._objects.columns, self._attribute_count
        for result in self._execution.scheduler.run_tasks(
            lambda stack: sweep_pairs(columns, attribute_count, objects, subsumption_filter, capacity, stack),
            strips,
        ):
            self.steps += result.steps
            yield result.clauses
