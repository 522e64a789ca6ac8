"""Estimating the number of reducts from independent samples, which run in parallel and can be paused."""

import math
import time
from collections.abc import Callable, Generator, Sequence
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np

from satred.bitsets import bits
from satred.cnf.simplify import Component, Decomposition
from satred.engines.estimation.clause_tree import ClauseTree
from satred.engines.estimation.nodes import SearchTree
from satred.engines.estimation.query_tree import ClauseQuery, QueryTree
from satred.engines.estimation.sampling import Floats, TreeSample, sample_tree
from satred.engines.estimation.statistics import (
    Approximation,
    compute_approximation,
    compute_log_mean,
    round_exponential,
)
from satred.runtime.scheduler import Scheduler

# Wide samples have lighter tails and less overhead, but an interval needs many samples. With this growth,
# the last 40 or so hold most of the weight, however long the sampling lasts.
_MAX_INITIAL_WIDTH = 64
_WIDTH_GROWTH_FACTOR = 1.05
# These bound a sample's memory: the nodes of one step, and their number times the words of a set.
_MAX_WIDTH = 1 << 14
_MAX_STEP_WORDS = 1 << 17
_TASK_SECONDS = 0.01
# Up to this size, clauses that are not minimal still give cheaper nodes than queries do.
_MAX_RAW_CLAUSE_WORDS = 1 << 20


class SamplingOptions(NamedTuple):
    max_size: int | None = None
    seed: int = 0
    counts_attributes: bool = False


class _Sample(NamedTuple):
    """The logarithms of one sample's estimates. Its weight in the mean is proportional to `width`."""

    width: int
    # From size 0 to the largest that occurs.
    by_size: Floats
    by_component: Floats
    # Empty without `counts_attributes`.
    by_attribute: Floats


type _Run = Generator[None, None, _Sample]


class CountEstimator:
    """A sample is the product of one sample of each component. `seed` and its number determine it."""

    def __init__(
        self,
        components: Sequence[tuple[SearchTree, Sequence[Sequence[int]]]],
        core: int,
        attribute_count: int,
        options: SamplingOptions,
    ) -> None:
        """Each component is a tree with the attributes of each of its variables."""
        self._components, self._core, self._attribute_count = components, core, attribute_count
        self._options = options
        self._max_size = attribute_count if options.max_size is None else options.max_size
        self._initial_width = min([_MAX_INITIAL_WIDTH, *(tree.batch_size for tree, _ in components)])
        variable_count = max((len(tree.multiplicities) for tree, _ in components), default=1)
        self._max_width = min(_MAX_WIDTH, 1 + _MAX_STEP_WORDS // bits.count_words(variable_count))
        self._exhaustive_samples: dict[int, TreeSample] = {}
        self._samples: list[_Sample] = []
        self._paused_runs: list[_Run] = []
        self._started_count = 0

    @classmethod
    def from_decomposition(
        cls, decomposition: Decomposition, attribute_count: int, options: SamplingOptions
    ) -> Self:
        components = [
            (ClauseTree(clauses, [*map(len, equivalent_attributes)]), equivalent_attributes)
            for clauses, equivalent_attributes in decomposition.components
        ]
        return cls(components, decomposition.core, attribute_count, options)

    @classmethod
    def from_queries(
        cls, queries: Sequence[ClauseQuery], attribute_count: int, options: SamplingOptions
    ) -> Self:
        """At most `len(queries)` threads work at a time."""
        variables = [[attribute] for attribute in range(attribute_count)]
        return cls([(QueryTree(queries, attribute_count), variables)], 0, attribute_count, options)

    @classmethod
    def from_table_queries(
        cls, queries: Sequence[ClauseQuery], attribute_count: int, options: SamplingOptions
    ) -> Self:
        """Like `from_queries`, but much faster if one query can list the clauses of all pairs."""
        clauses, is_complete = queries[0](0, _MAX_RAW_CLAUSE_WORDS // bits.count_words(attribute_count))
        if not is_complete:
            return cls.from_queries(queries, attribute_count, options)
        component = Component(bits.sort_by_size(clauses), [[index] for index in range(attribute_count)])
        return cls.from_decomposition(
            Decomposition(0, [component] if len(clauses) else []), attribute_count, options
        )

    @property
    def sample_count(self) -> int:
        return len(self._samples)

    def sample_while(self, should_continue: Callable[[], bool], scheduler: Scheduler) -> None:
        """Keep a sample running on each thread. The next call resumes those that are unfinished."""
        runs, self._paused_runs = self._paused_runs, []
        runs += [self._start_run() for _ in range(scheduler.local_thread_count - len(runs))]
        for task_result in scheduler.run_tasks(_advance_last_run, runs):
            if isinstance(task_result, _Sample):
                self._samples.append(task_result)
            run = self._start_run() if isinstance(task_result, _Sample) else task_result
            (runs if should_continue() else self._paused_runs).append(run)

    def estimate_total(self) -> Approximation:
        """This and the other estimates need at least one sample."""
        log_totals = np.array([np.logaddexp.reduce(sample.by_size) for sample in self._samples])
        return compute_approximation(log_totals, self._compute_sample_weights())

    def estimate_by_size(self) -> dict[int, Approximation]:
        """The sizes whose estimate rounds to 0 are omitted."""
        size_count = max(len(sample.by_size) for sample in self._samples)
        logarithms, weights = (
            np.full((size_count, self.sample_count), -np.inf),
            self._compute_sample_weights(),
        )
        for index, sample in enumerate(self._samples):
            logarithms[: len(sample.by_size), index] = sample.by_size
        approximations = (compute_approximation(row, weights) for row in logarithms)
        return {size: entry for size, entry in enumerate(approximations) if entry.estimate}

    def estimate_by_component(self) -> list[int]:
        logarithms = np.array([sample.by_component for sample in self._samples])
        return [
            *map(round_exponential, compute_log_mean(logarithms, self._compute_sample_weights()).tolist())
        ]

    def estimate_by_attribute(self) -> list[Approximation]:
        logarithms = np.array([sample.by_attribute for sample in self._samples])
        weights = self._compute_sample_weights()
        return [compute_approximation(column, weights) for column in logarithms.T]

    def _compute_sample_weights(self) -> Floats:
        widths = np.array([sample.width for sample in self._samples])
        return np.asarray(widths / widths.sum())

    def _start_run(self) -> _Run:
        self._started_count += 1
        return self._run_sample(self._started_count - 1)

    def _run_sample(self, number: int) -> _Run:
        log_growth = min(number * math.log(_WIDTH_GROWTH_FACTOR), math.log(_MAX_WIDTH))
        width = min(self._max_width, round(self._initial_width * math.exp(log_growth)))
        # Every other component contributes at least one attribute.
        max_size = self._max_size - self._core.bit_count() - len(self._components) + 1
        factors = []
        for index, (tree, _) in enumerate(self._components):
            if (factor := self._exhaustive_samples.get(index)) is None:
                rng = np.random.default_rng([self._options.seed, number, index])
                counts_variables = self._options.counts_attributes
                factor = yield from sample_tree(tree, width, max_size, rng, counts_variables=counts_variables)
            if factor.is_exhaustive:
                self._exhaustive_samples[index] = factor
            factors.append(factor)
        with np.errstate(divide="ignore"):
            return self._multiply_factors(width, factors)

    def _multiply_factors(self, width: int, factors: list[TreeSample]) -> _Sample:
        """Each factor is scaled to a sum of 1, so that the product cannot overflow."""
        totals = np.array([factor.by_size.sum() for factor in factors])
        by_component = np.log(totals) + [factor.log_unit for factor in factors]
        divisors = np.where(totals > 0, totals, 1)
        polynomials = [
            _trim_polynomial(factor.by_size) / divisor
            for factor, divisor in zip(factors, divisors, strict=True)
        ]
        core_polynomial = np.append(np.zeros(self._core.bit_count()), 1)[: self._max_size + 1]
        prefixes = [*accumulate(polynomials, self._multiply_polynomials, initial=core_polynomial)]
        by_attribute = np.zeros(self._attribute_count if self._options.counts_attributes else 0)
        if self._options.counts_attributes:
            by_attribute[bits.list_members(self._core)] = prefixes[-1].sum()
            suffix = np.ones(1)
            for index in reversed(range(len(factors))):
                fractions = self._count_variables(factors[index], prefixes[index], suffix) / divisors[index]
                for fraction, attributes in zip(fractions.tolist(), self._components[index][1], strict=True):
                    by_attribute[attributes] = fraction / len(attributes)
                suffix = self._multiply_polynomials(suffix, polynomials[index])
        log_unit = by_component.sum()
        by_size = np.log(prefixes[-1]) + log_unit
        return _Sample(width, by_size, by_component, np.log(by_attribute) + log_unit)

    def _count_variables(self, factor: TreeSample, prefix: Floats, suffix: Floats) -> Floats:
        """For each variable, the weight of its reducts that the other factors complete within the size."""
        counts = np.zeros(len(factor.by_size) - 1)
        is_bounded = self._options.max_size is not None
        other_factors = self._multiply_polynomials(prefix, suffix) if is_bounded else np.ones(1)
        for size, weights in factor.by_variable.items():
            counts += weights * other_factors[: max(0, self._max_size - size + 1)].sum()
        return counts

    def _multiply_polynomials(self, first: Floats, second: Floats) -> Floats:
        return _trim_polynomial(np.convolve(first, second)[: self._max_size + 1])


def _trim_polynomial(polynomial: Floats) -> Floats:
    """`polynomial` without trailing zeros, but with at least one coefficient."""
    return polynomial[: np.flatnonzero(polynomial).max(initial=0) + 1]


def _advance_last_run(runs: list[_Run]) -> tuple[_Run | _Sample, list[_Run]]:
    """A scheduler task. Its result is the last run's sample, or that run if it is unfinished."""
    *remaining, run = runs
    end_time = time.perf_counter() + _TASK_SECONDS
    try:
        next(run)
        while time.perf_counter() < end_time:
            next(run)
    except StopIteration as stop:
        return stop.value, remaining
    return run, remaining
