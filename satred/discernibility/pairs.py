"""Problems whose clauses are the sets D(x, y) of attributes that separate selected pairs of objects."""

from collections.abc import Callable, Generator, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from satred.bitsets import absorption, bits
from satred.bitsets.bits import Bits, Indices
from satred.cnf.problem import MAX_VIOLATED_CLAUSES, Clause, ClauseSample, LazyClauses, Problem
from satred.discernibility import blocks, tiles
from satred.discernibility.branching import (
    REFINEMENT_STEPS_PER_OBJECT,
    Branch,
    estimate_sweep_cost,
    select_branches,
)
from satred.discernibility.distinct_objects import DistinctObjects
from satred.discernibility.pair_queries import PairQueries
from satred.discernibility.partition import Groups
from satred.discernibility.separators import Separator
from satred.discernibility.sweep import SubsumptionFilter, SweepResult, sweep_pairs
from satred.discernibility.tiles import TILE_SIZE, Strip
from satred.runtime.execution import ExecutionContext

SAMPLE_CLAUSES = 20_000
SAMPLE_STEPS = 6_000_000_000
# `find_violated_clauses` returns the shortest among about this many clauses.
_VIOLATED_POOL_SIZE = 8192
_MAX_BRANCHING_CANDIDATES = 1000
# The maximum number of objects in a probe.
_PROBE_SIZE = 4 * TILE_SIZE
# With fewer objects or unit clauses, splitting a group into blocks skips too few pairs to pay.
_MIN_SPLIT_GROUP_SIZE = 60_000
_MIN_SPLITTING_ATTRIBUTES = 3
# About that of a table with 5,000 rows and missing cells.
_TYPICAL_QUERY_STEPS = 2_000_000
# Beside a lazy query, the clauses are built only up to this size.
_MAX_LAZY_CLAUSE_WORDS = 1 << 21
# While they are this few, the builder is likely to finish, so later queries earn it a multiple of the quota.
# Beyond that, the factor falls as the quadratic cost of absorption rises.
_MAX_FEW_CLAUSES = 40_000
_FEW_CLAUSES_FACTOR = 30
_GRACE_STEPS = 250_000_000


class PairProblem(Problem):
    """A set preserves if it separates each selected pair (x, y) that the full attribute set separates.

    A pair is selected if any of `pair_selectors` separates it; None selects all pairs. No selector may
    separate an object from itself. Where `pair_selectors` select other pairs with the same minimal clauses,
    `defining_selectors` select the pairs of the criterion's definition, for pair counts and local reducts.
    """

    has_lazy_clauses = True

    def __init__(
        self,
        attributes: Sequence[Separator],
        pair_selectors: Sequence[Separator] | None,
        object_count: int,
        defining_selectors: Sequence[Separator] | None = None,
    ) -> None:
        self.attribute_count = len(attributes)
        self.attributes = tuple(attributes)
        self.pair_selectors = None if pair_selectors is None else tuple(pair_selectors)
        self.defining_selectors = (
            self.pair_selectors if defining_selectors is None else tuple(defining_selectors)
        )
        self.object_count = object_count
        self._sample: ClauseSample | None = None

    @cached_property
    def _distinct_objects(self) -> DistinctObjects:
        return DistinctObjects.from_separators(self.attributes, self.pair_selectors, self.object_count)

    def sample_clauses(self, execution: ExecutionContext) -> ClauseSample:
        if self._sample is None:
            builder = _ClauseBuilder(self._distinct_objects, None, execution, sampling=True)
            self._sample = builder.build_sample()
        return self._sample

    def build_all_clauses(self, execution: ExecutionContext) -> Bits:
        if self._sample is None or not self._sample.complete:
            builder = _ClauseBuilder(self._distinct_objects, self._sample, execution, sampling=False)
            builder.run_while(lambda: True)
            return self._store_all_clauses(builder.clauses)
        return self._sample.clauses

    def open_lazy_clauses(self, max_absorption_steps: int, execution: ExecutionContext) -> LazyClauses | None:
        if self._sample is not None and self._sample.complete:
            return None
        builder = _ClauseBuilder(self._distinct_objects, self._sample, execution, sampling=False)
        queries = PairQueries(self._distinct_objects, execution)
        # Where queries are slow, so is the first lazy answer, and the builder gets more time.
        max_steps = max_absorption_steps * max(1, queries.estimate_steps() / _TYPICAL_QUERY_STEPS)
        if builder.run_while(lambda: builder.absorption_steps < max_steps):
            self._store_all_clauses(builder.clauses)
            return None
        return _LazyPairClauses(queries, builder, self._store_all_clauses)

    def get_clause_count(self) -> int | None:
        return len(self._sample.clauses) if self._sample and self._sample.complete else None

    def _store_all_clauses(self, clauses: Bits) -> Bits:
        self._sample = ClauseSample(clauses, complete=True, all_minimal=True)
        return clauses

    def find_violated_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        objects = self._distinct_objects
        groups, unit_filter = objects.restrict_to_unseparated(objects.make_root_group(), subset)
        members = [objects.attributes[attribute] for attribute in bits.list_members(subset)]
        for batch, stack in blocks.iterate_strip_batches(groups, members, symmetric=objects.symmetric):
            while stack:
                execution.check()
                result, stack = sweep_pairs(
                    objects.columns, self.attribute_count, batch, unit_filter, _VIOLATED_POOL_SIZE, stack
                )
                if len(result.clauses):
                    return self._select_shortest_clauses(result)
        return []

    def _select_shortest_clauses(self, result: SweepResult) -> list[Clause]:
        shortest = np.argsort(bits.count_members(result.clauses), kind="stable")[: 2 * MAX_VIOLATED_CLAUSES]
        pairs = self._distinct_objects.original_indices[result.pairs[shortest]]
        if self._distinct_objects.symmetric:
            pairs.sort(axis=1)
        pair_by_clause = dict(zip(bits.to_subsets(result.clauses[shortest]), pairs.tolist(), strict=True))
        clauses = [Clause(clause, 0, tuple(pair)) for clause, pair in pair_by_clause.items()]
        return clauses[:MAX_VIOLATED_CLAUSES]


class _LazyPairClauses(LazyClauses):
    def __init__(
        self, queries: PairQueries, builder: _ClauseBuilder, store_all_clauses: Callable[[Bits], object]
    ) -> None:
        self._queries, self._builder, self._store_all_clauses = queries, builder, store_all_clauses
        self._step_quota = builder.completed_steps
        # The queries' steps up to which the builder gets no multiple of the quota; set at the first call.
        self._grace_steps: int | None = None

    def get_known_clauses(self) -> Bits:
        return self._builder.clauses

    def list_unhit_clauses(self, subset: int, max_count: int) -> Bits:
        return self._queries.list_unhit_clauses(subset, max_count)

    def iterate_clauses_with(self, attribute: int, subsumers: Bits) -> Iterator[Bits]:
        return self._queries.iterate_clauses_with(attribute, subsumers)

    def resume_building(self, steps: int, query_factor: float) -> bool:
        builder = self._builder
        self._step_quota += steps
        grace_steps = self._grace_steps = self._grace_steps or self._queries.steps + _GRACE_STEPS

        def has_quota() -> bool:
            factor = _FEW_CLAUSES_FACTOR * min(1, _MAX_FEW_CLAUSES / (1 + len(builder.clauses))) ** 2
            query_steps = self._queries.steps + factor * max(0, self._queries.steps - grace_steps)
            max_steps = self._step_quota + query_factor * query_steps
            return builder.steps < max_steps and builder.clauses.size < _MAX_LAZY_CLAUSE_WORDS

        if is_finished := builder.run_while(has_quota):
            self._store_all_clauses(builder.clauses)
        return is_finished


class _Subproblem(NamedTuple):
    """The pairs within `groups`, which agree on the attributes `agreeing`, that differ on all `differing`."""

    groups: Groups
    agreeing: int
    differing: int


class _ClauseBuilder:
    """Finds the minimal clauses without visiting most pairs.

    A pair with a new clause agrees on an attribute of each known clause. So the objects are split by
    each attribute of a short clause in turn, and only pairs within a group are visited, recursively.
    This is the idea of HPIValid (Birnick et al., 2020), but it stops splitting, and sweeps the groups,
    as soon as that is cheaper: so its cost does not grow with the number of reducts.
    """

    def __init__(
        self,
        objects: DistinctObjects,
        sample: ClauseSample | None,
        execution: ExecutionContext,
        *,
        sampling: bool,
    ) -> None:
        self._objects, self._execution, self._sampling = objects, execution, sampling
        self._attribute_count = len(objects.attributes)
        self._equivalence_mask = bits.make_subset(
            index for index, attribute in enumerate(objects.attributes) if attribute.equivalence
        )
        self._clauses = bits.make_empty_matrix(self._attribute_count) if sample is None else sample.clauses
        self._filter = SubsumptionFilter.from_clauses(self._clauses, self._attribute_count)
        self._pending: list[Bits] = []
        # The work so far. `steps`, and its part `absorption_steps`, include the merge that is due next.
        self.completed_steps = self.steps = self.absorption_steps = 0
        self._truncated = False
        self._rng = np.random.default_rng(0)
        self._coroutine = self._process_subproblems()

    @property
    def clauses(self) -> Bits:
        return self._clauses

    def run_while(self, condition: Callable[[], bool]) -> bool:
        """Work while `condition` holds, and return whether the work is finished. It can be resumed."""
        progress = self._execution.progress
        previous_status = progress.status
        progress.status = lambda: f"building clauses: {len(self._clauses):,} so far"
        is_finished = False
        while not is_finished and condition():
            self._execution.check()
            is_finished = next(self._coroutine, True) is True
        progress.status = previous_status
        return is_finished

    def build_sample(self) -> ClauseSample:
        if not self.run_while(lambda: self.steps <= SAMPLE_STEPS):
            self._coroutine.close()
            self._merge_pending()
            return ClauseSample(self._clauses, complete=False)
        complete = not self._truncated
        return ClauseSample(self._clauses, complete, all_minimal=complete or self._filter.max_length > 0)

    def _process_subproblems(self) -> Generator[None]:
        """Like the generators that it calls, it yields wherever the work can be suspended."""
        stack = [_Subproblem(self._objects.make_root_group(), 0, 0)]
        while stack:
            subproblem = stack.pop()
            if (branches := (yield from self._find_branches(subproblem))) is None:
                yield from self._sweep_groups(subproblem.groups)
            else:
                stack += self._split_subproblem(subproblem, branches)
                yield

    def _find_branches(self, subproblem: _Subproblem) -> Generator[None, None, list[Branch] | None]:
        """The branches to split `subproblem` into, or None if sweeping it is cheaper."""
        groups, agreeing, _ = subproblem
        object_count, sweep_cost, probe_cost = len(groups.objects), estimate_sweep_cost(groups), 0
        if sweep_cost < 8 * TILE_SIZE or not self._equivalence_mask & ~agreeing:
            return None
        # A shorter clause saves whole branches, so probing continues while it is cheap.
        while (branches := self._select_branches(subproblem)) is None or len(branches) > 2:
            # The cost of refining the objects, and of sweeping the probe.
            probe_cost += object_count // 2 + 4 * _PROBE_SIZE
            if probe_cost > sweep_cost * (0.125 if len(self._clauses) else 0.7):
                break
            previous_clauses = self._clauses
            yield from self._sweep_groups(self._sample_similar_objects(groups, agreeing))
            if self._clauses is previous_clauses:
                break
        return branches

    def _select_branches(self, subproblem: _Subproblem) -> list[Branch] | None:
        groups, agreeing, differing = subproblem
        unusable = agreeing | (bits.make_full_mask(self._attribute_count) & ~self._equivalence_mask)
        clauses = self._clauses[~bits.flag_intersecting(self._clauses, unusable)][:_MAX_BRANCHING_CANDIDATES]
        codes = self._objects.columns.left[:, : self._attribute_count]
        return select_branches(groups, codes, clauses & ~bits.to_row(differing, clauses), self._rng)

    def _split_subproblem(self, subproblem: _Subproblem, branches: list[Branch]) -> list[_Subproblem]:
        children = []
        for branch in branches:
            groups, differing = subproblem.groups, subproblem.differing | branch.differing
            for attribute in branch.agreeing:
                groups = self._refine_groups(groups, attribute)
            attributes = (self._objects.attributes[index] for index in bits.list_members(differing))
            groups = groups.filter_heterogeneous([attribute.left for attribute in attributes])
            if len(groups.objects):
                agreeing = subproblem.agreeing | bits.make_subset(branch.agreeing)
                children.append(_Subproblem(groups, agreeing, differing))
        return children

    def _sample_similar_objects(self, groups: Groups, agreeing: int) -> Groups:
        """A probe: a few objects that agree on many attributes, and so give short clauses."""
        for attribute in self._rng.permutation(bits.list_members(self._equivalence_mask & ~agreeing)):
            if len(groups.objects) <= _PROBE_SIZE // 2:
                break
            refined = self._refine_groups(groups, attribute)
            if len(refined.objects):
                groups = refined
        return Groups.from_objects(groups.objects[:_PROBE_SIZE])

    def _refine_groups(self, groups: Groups, attribute: int) -> Groups:
        self._execution.check()
        self._record_steps(REFINEMENT_STEPS_PER_OBJECT * len(groups.objects))
        return self._objects.split_groups(groups, attribute)

    def _sweep_groups(self, groups: Groups) -> Generator[None]:
        attributes = self._objects.attributes
        if not self._objects.symmetric and groups.sizes.max(initial=0) >= _MIN_SPLIT_GROUP_SIZE:
            # A sample of the pairs gives most unit clauses, whose attributes separate no pair with a new one.
            starts = range(0, len(groups.objects), TILE_SIZE)
            diagonal = [(start, start, min(start + TILE_SIZE, len(groups.objects))) for start in starts]
            yield from self._sweep_strips(self._rng.permutation(groups.objects), diagonal)
            core = bits.compute_union(self._clauses[bits.count_members(self._clauses) == 1])
            separators = [attributes[index] for index in bits.list_members(core & ~self._equivalence_mask)]
            if len(separators) >= _MIN_SPLITTING_ATTRIBUTES:
                for objects, strips in blocks.iterate_strip_batches(groups, separators, symmetric=False):
                    yield from self._sweep_strips(objects, strips)
                return
        # Adjacent objects come first in either case: distant objects can give very many long clauses.
        strips = tiles.list_strips(groups, symmetric=True)
        if not self._objects.symmetric:
            strip_pairs = zip(strips, tiles.list_strips(groups, symmetric=False), strict=True)
            strips += [
                (tile_start, tile_stop, x_stop)
                for (tile_start, _, tile_stop), (_, _, x_stop) in strip_pairs
                if tile_stop < x_stop
            ]
        yield from self._sweep_strips(groups.objects, strips)

    def _sweep_strips(self, objects: Indices, strips: list[Strip]) -> Generator[None]:
        columns, attribute_count = self._objects.columns, self._attribute_count

        def sweep_top_strips(stack: list[Strip]) -> tuple[SweepResult, list[Strip]]:
            return sweep_pairs(columns, attribute_count, objects, self._filter, self._batch_size, stack)

        for result in self._execution.scheduler.run_tasks(sweep_top_strips, strips[::-1]):
            self._pending.append(result.clauses)
            self._record_steps(result.steps)
            # Merging early makes the filter more selective, but costs a pass over the known clauses.
            if sum(map(len, self._pending)) >= self._batch_size or len(self._clauses) < 4 * TILE_SIZE:
                yield from self._schedule_merge()
            else:
                yield
        if self._pending:
            yield from self._schedule_merge()

    def _schedule_merge(self) -> Generator[None]:
        """Charge the steps of a merge first, so that the work can be suspended before a long one."""
        steps = sum(map(len, self._pending)) * len(self._clauses) // 8
        # Beyond a few words, the clauses are sparse or differ early.
        word_steps = steps * min(3, self._clauses.shape[1])
        self.absorption_steps += word_steps
        self.steps += steps if self._sampling else word_steps
        yield
        self._merge_pending()
        self.completed_steps = self.steps

    @property
    def _batch_size(self) -> int:
        return TILE_SIZE + len(self._clauses)

    def _merge_pending(self) -> None:
        pending, self._pending = np.concatenate([self._clauses[:0], *self._pending]), []
        max_length = self._filter.max_length
        short_clauses = pending[bits.count_members(pending) <= max_length]
        merged = absorption.merge_minimal_clauses(self._clauses, short_clauses, self._execution)
        if merged is self._clauses:
            return
        if self._sampling and len(merged) > SAMPLE_CLAUSES:
            # From now on, only clauses shorter than the last retained one are collected.
            merged, self._truncated = merged[: SAMPLE_CLAUSES // 2], True
            max_length = min(max_length, int(bits.count_members(merged[-1:])[0]) - 1)
        self._clauses, self._filter = merged, SubsumptionFilter.from_clauses(merged, max_length)

    def _record_steps(self, steps: int) -> None:
        self.completed_steps = self.steps = self.steps + steps
