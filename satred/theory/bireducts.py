"""Decision bireducts: a minimal set of attributes with a maximal set of rows on which it decides.

They are the minimal hitting sets over the attributes and one variable per excluded row.
See encodings/bireducts.md.
"""

from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.criteria.criterion import Criterion
from satred.criteria.tolerance import compute_decision_classes
from satred.data.io.sources import get_object_names
from satred.data.limits import Limit
from satred.data.notes import Note
from satred.data.options import check_counts
from satred.data.table import Table
from satred.discernibility.pairs import PairProblem
from satred.discernibility.partition import compute_class_indices, find_representatives
from satred.discernibility.separators import Separator
from satred.engines.search import tasks
from satred.errors import InputError
from satred.formatting.lazy_result import LazyResult
from satred.reduction.reduct_constraints import ReductConstraints, parse_tolerance
from satred.reduction.reduction import Reduction, coerce_to_reduction
from satred.reduction.results import Metadata, Reduct, decode_batch
from satred.runtime.execution import ExecutionContext
from satred.runtime.status import LimitedBatches

DEFAULT_CRITERION = "decision-relative"
_CLAUSE_BITS = Limit(2**31, "bits in the clauses of bireducts, which is about 2,000 distinct rows")
_CELLS_PER_BATCH = 1 << 22


class Bireduct(NamedTuple):
    """`attributes` determine the decision among the rows other than `excluded`."""

    attributes: Reduct
    excluded: tuple[str, ...]


class Bireducts(LazyResult[Bits, Bireduct]):
    """A lazy, single-pass iterator of bireducts. At the time limit, iteration raises TimeLimitError."""

    _noun, _record_columns = "bireduct", Bireduct._fields

    def __init__(
        self, reduction: Reduction, epsilon: Decimal | None, limit: int | None, execution: ExecutionContext
    ) -> None:
        table, system = reduction.source, reduction.system
        assert isinstance(table, Table) and system is not None
        self.reduction, self.row_names = reduction, get_object_names(table, system)
        self._system, self._epsilon, self._execution = system, epsilon, execution
        self._clause_count: int | None = None
        super().__init__(LimitedBatches(self._iterate_batches(), limit))

    @property
    def metadata(self) -> Metadata:
        settings = self.reduction.settings | ({} if self._epsilon is None else {"epsilon": self._epsilon})
        seconds = self._execution.deadline.elapsed_seconds
        return Metadata(self.reduction.criterion, "search", seconds, self._clause_count, settings, self.notes)

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.reduction.notes

    def split_batch(self, batch: Bits) -> tuple[Bits, Bits]:
        """The attributes and the excluded rows of a batch of `packed`."""
        attribute_count = len(self.reduction.attributes)
        flags = bits.to_flags(batch, attribute_count + len(self.row_names))
        return bits.from_flags(flags[:, :attribute_count]), bits.from_flags(flags[:, attribute_count:])

    def _decode_batch(self, batch: Bits) -> Iterator[Bireduct]:
        attributes, excluded = self.split_batch(batch)
        attribute_names = decode_batch(attributes, self.reduction.attributes)
        return map(Bireduct, attribute_names, decode_batch(excluded, self.row_names), strict=True)

    def _iterate_batches(self) -> Iterator[Bits]:
        """Each set has a bit per attribute, then a bit per excluded row."""
        system, execution = self._system, self._execution
        problem, decisions = self.reduction.build_table_problem(execution), compute_decision_classes(system)
        assert isinstance(problem, PairProblem)
        attribute_count = problem.attribute_count
        # Equal rows are excluded together, so they share a variable.
        codes: list[NDArray[np.integer]] = [*(separator.left for separator in problem.attributes), decisions]
        row_classes = compute_class_indices(codes, system.object_count)
        representatives = find_representatives(row_classes)
        separators = [separator.restrict_to(representatives) for separator in problem.attributes]
        clauses = _build_clauses(
            separators, decisions[representatives], self.reduction.source.source, execution
        )
        self._clause_count = len(clauses)
        variables = np.concatenate([np.arange(attribute_count), attribute_count + row_classes])
        if not len(clauses):
            yield bits.from_subsets([0], len(variables))
            return
        budget = None
        if self._epsilon is not None:
            max_excluded = int(Fraction(self._epsilon) * system.object_count)
            budget = tasks.Budget([0] * attribute_count + np.bincount(row_classes).tolist(), max_excluded)
        execution.progress.status = lambda: f"listing: {self.count:,} bireducts so far"
        variable_count, batch_size = (
            attribute_count + len(representatives),
            1 + _CELLS_PER_BATCH // len(variables),
        )
        for batch in tasks.iterate_reducts(clauses, variable_count, budget, np.copy, execution):
            for start in range(0, len(batch), batch_size):
                execution.check()
                yield bits.from_flags(
                    bits.to_flags(batch[start : start + batch_size], variable_count)[:, variables]
                )

    def __repr__(self) -> str:
        return f"<a lazy listing: {self.format_caption()}>"


def _build_clauses(
    separators: list[Separator], decisions: Indices, location: str, execution: ExecutionContext
) -> Bits:
    """D(x, y) with the variables of x and y, for each pair of different decisions."""
    attribute_count, object_count = len(separators), len(decisions)
    variable_count = attribute_count + object_count
    is_symmetric = all(separator.symmetric for separator in separators)
    ordered_pair_count = object_count**2 - int((np.bincount(decisions) ** 2).sum())
    _CLAUSE_BITS.check(ordered_pair_count // (2 if is_symmetric else 1) * variable_count, location)
    blocks = [bits.make_empty_matrix(variable_count)]
    for x in range(object_count):
        execution.check("building clauses")
        ys = np.flatnonzero(decisions < decisions[x] if is_symmetric else decisions != decisions[x])
        flags = np.zeros((len(ys), variable_count), np.bool_)
        for attribute, separator in enumerate(separators):
            flags[:, attribute] = separator.flag_separated(x)[ys]
        flags[:, attribute_count + x] = flags[np.arange(len(ys)), attribute_count + ys] = True
        blocks.append(bits.from_flags(flags))
    return bits.sort_by_size(np.concatenate(blocks))


def bireducts(
    source: object,
    criterion: str | Criterion | None = None,
    *,
    epsilon: float | Decimal | str | None = None,
    limit: int | None = None,
    time_limit: float | None = None,
    **options: Any,
) -> Bireducts:
    """The bireducts of a Reduction, or of any table that `reduce` accepts with `options`, up to `limit`.

    With `epsilon`, only those that exclude at most this fraction of the rows. `criterion` may be one from
    `Criterion.from_relation`, whose relation then compares the values.
    """
    check_counts(limit=limit)
    fraction = None if epsilon is None else parse_tolerance(epsilon, "`epsilon`")
    if not isinstance(source, Reduction):
        criterion, options = criterion or DEFAULT_CRITERION, {"time_limit": time_limit, **options}
    reduction = coerce_to_reduction(source, criterion, options)
    definition = reduction.criterion_definition
    if not (definition.uses_decision_classes and definition.always_has_pairs and definition.rule_conclusion):
        raise InputError(
            f"bireducts separate pairs of different decisions, which {definition.name} does not define",
            parameter="criterion",
        )
    if reduction.constraints != ReductConstraints():
        raise InputError("bireducts take none of `require`, `forbid`, `tolerate` and `object`")
    if reduction.engine not in ("auto", "search"):
        raise InputError("bireducts are listed by `engine='search'` only", value=reduction.engine)
    return Bireducts(reduction, fraction, limit, reduction.start_execution(time_limit))
