"""A measure assigns a loss to each attribute set. A set preserves if its loss is at most a threshold.

A measure implements `bound_losses` in floating point. Unless those bounds are always equal, it also
implements `decide_exactly`, which is called only if the threshold lies between them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Indices
from satred.cnf.problem import Clause, ClauseSample, MeasureForm, Problem
from satred.measures.trie import Flags, SetTrie, Table, build_trie
from satred.runtime.execution import ExecutionContext

type Losses = NDArray[np.float64]

DEPENDENCY_DEGREE = "dependency degree"


class LossBounds(NamedTuple):
    """Both have the shape of `SetTrie.candidates`. The entries of non-candidates are unspecified."""

    lower: Losses
    upper: Losses


class LinearConstraints(NamedTuple):
    """Constraint i holds if its weights sum to over `thresholds[i]`, up to `error` on either side."""

    # (constraint_count, the number of optional attributes)
    weights: Losses
    thresholds: Losses
    error: float
    # (constraint_count,): a bit for each column of `weights` whose exact weight is not 0.
    supports: NDArray[np.uint64]
    # Decides exactly whether a constraint holds for a subset.
    is_satisfied: Callable[[int, int], bool]
    # If False, these are a relaxation: a set may satisfy them all and not preserve.
    is_complete: bool = True

    def select_constraints(self, indices: Indices) -> LinearConstraints:
        """The relaxation that consists of the constraints `indices`."""
        return LinearConstraints(
            self.weights[indices],
            self.thresholds[indices],
            self.error,
            self.supports[indices],
            lambda constraint, subset: self.is_satisfied(int(indices[constraint]), subset),
            is_complete=False,
        )

    def rank_by_weight(self, costs: Indices | int = 1) -> tuple[Indices, Indices]:
        """The constraints from the lightest, and the attributes by weight per cost in the lightest ones."""
        thresholds = self.thresholds.clip(1e-9)
        clipped = np.minimum(self.weights, thresholds[:, None], dtype=np.float32)
        order = np.argsort(np.einsum("ij->i", clipped) / thresholds)
        return order, np.argsort(clipped[order[: 1 + len(order) // 16]].sum(axis=0) / (costs + 1e-3))

    def permute_supports(self, order: Indices, columns: Indices) -> NDArray[np.uint64]:
        """The supports of the constraints in `order`, with bit i for `columns[i]`."""
        return bits.remap_attributes(self.supports[order, None], columns.argsort(), len(columns)).ravel()


class LinearLosses(NamedTuple):
    """A set preserves if the losses of the groups of constraints sum to at most `max_loss`."""

    constraints: LinearConstraints
    # (constraint_count,)
    groups: Indices
    max_loss: float = 0.0
    # Whether a group loses the greatest shortfall of its constraints. Otherwise it loses 1 if one fails.
    is_graded: bool = False
    # If it is graded: a bound on the error of the sum minus `max_loss`.
    error: float = 0.0


class MeasureValue(NamedTuple):
    """A measure in the literature's units. The numbers are rounded, whereas `Reduction.check` is exact."""

    name: str
    value: float
    # The value for all attributes, and the worst one that preserves.
    full_value: float
    threshold: float

    def __str__(self) -> str:
        return (
            f"{self.name} {self.value:.6g}; with all attributes {self.full_value:.6g}; "
            f"threshold {self.threshold:.6g}"
        )


class LossScale(NamedTuple):
    """The value of the measure `name` is `offset` + `factor` * loss."""

    name: str
    offset: float
    factor: float

    @classmethod
    def for_objects(cls, name: str, retained_count: int, object_count: int) -> LossScale:
        """A fraction of the objects, where the loss is subtracted from `retained_count`."""
        return cls(name, retained_count / object_count, -1 / object_count)

    def convert_losses(self, *losses: float) -> MeasureValue:
        return MeasureValue(
            self.name, *(max(0.0, float(self.offset + self.factor * loss)) for loss in losses)
        )


class Measure(ABC):
    attribute_count: int
    # The threshold. Its rounding error is included in the bounds.
    max_loss: float
    # Whether adding an attribute never increases the loss.
    monotone = True
    # If it is not monotone: a monotone measure that every preserving set preserves.
    relaxation: Measure | None = None
    # Attributes that are known to be in every preserving set. Sets passed in batches must contain them.
    core = 0
    # Attributes that are known never to affect the loss.
    irrelevant = 0
    # The number of sets whose extensions take some tens of milliseconds.
    batch_size = 1
    # None if the literature has no name for the measure.
    loss_scale: LossScale | None = None

    @abstractmethod
    def bound_losses(self, trie: SetTrie, execution: ExecutionContext, *, early_exit: bool) -> LossBounds:
        """With `early_exit`, bounds may be loose where they are both on the same side of `max_loss`."""

    def decide_exactly(self, subset: int, execution: ExecutionContext) -> bool:
        """Whether `subset` preserves, in exact arithmetic."""
        raise AssertionError("the loss bounds of an integer measure must be equal")

    def compute_loss(self, subset: int, execution: ExecutionContext) -> float:
        """The loss in double precision. This default is valid only if the bounds are always equal."""
        return float(
            self.bound_losses(build_trie(self.to_flags(subset)), execution, early_exit=False)[0][0, 0]
        )

    def compute_value(self, subset: int, execution: ExecutionContext) -> MeasureValue | None:
        if self.loss_scale is None:
            return None
        full_loss = self.compute_loss(bits.make_full_mask(self.attribute_count), execution)
        return self.loss_scale.convert_losses(self.compute_loss(subset, execution), full_loss, self.max_loss)

    def score_extensions(self, subset: int, candidates: int, execution: ExecutionContext) -> Losses:
        """The loss of `subset` with each of `candidates`, where it may be the least; otherwise infinity."""
        is_candidate = self.to_flags(candidates)
        trie = build_trie(self.to_flags(subset), is_candidate)
        lower, upper = (bound[0, :-1] for bound in self.bound_losses(trie, execution, early_exit=False))
        may_be_least = is_candidate[0] & (lower <= upper[is_candidate[0]].min())
        losses = np.where(may_be_least, lower, np.inf)
        if np.count_nonzero(may_be_least) > 1:
            for attribute in np.flatnonzero(may_be_least & (lower < upper)).tolist():
                losses[attribute] = self.compute_loss(subset | 1 << attribute, execution)
        return losses

    def is_preserving(self, subset: int, execution: ExecutionContext) -> bool:
        if self.core & ~subset:
            return False
        return bool(self.flag_preserving(self.to_flags(subset), execution)[0])

    def flag_preserving(self, sets: Flags, execution: ExecutionContext) -> Flags:
        """Exactly which of `sets` preserve."""
        lower, upper = self.bound_losses(build_trie(sets), execution, early_exit=True)
        is_preserving: Flags = lower[:, 0] <= self.max_loss
        for row in np.flatnonzero(is_preserving & (upper[:, 0] > self.max_loss)).tolist():
            is_preserving[row] = self.decide_exactly(bits.flags_to_subset(sets[row]), execution)
        return is_preserving

    def evaluate_extensions(
        self, sets: Flags, candidates: Flags, execution: ExecutionContext
    ) -> tuple[Flags, Losses]:
        """Exactly which `candidates` extend each of `sets` to a preserving set, and estimated losses."""
        bounds = self.bound_losses(build_trie(sets, candidates), execution, early_exit=True)
        lower, upper = bounds.lower[:, :-1], bounds.upper[:, :-1]
        is_preserving = candidates & (lower <= self.max_loss)
        for row, attribute in np.argwhere(is_preserving & (upper > self.max_loss)).tolist():
            execution.check()
            subset = bits.make_subset(np.flatnonzero(sets[row])) | 1 << attribute
            is_preserving[row, attribute] = self.decide_exactly(subset, execution)
        return is_preserving, lower

    def count_failing_prefixes(
        self, sets: Flags, suffixes: Table, execution: ExecutionContext
    ) -> NDArray[np.intp]:
        """For each set, a number of leading attributes of its row of `suffixes` with which it still fails."""
        lower, _ = self.bound_losses(build_trie(sets, suffixes=suffixes), execution, early_exit=True)
        is_failing = (lower.reshape(suffixes.shape) > self.max_loss) & (suffixes >= 0)
        return np.asarray((is_failing * np.arange(1, suffixes.shape[1] + 1)).max(axis=1, initial=0))

    def find_violated_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        """The complement of a maximal failing superset of `subset`, or no clause if `subset` preserves."""
        if self.is_preserving(subset, execution):
            return []
        failing = self.to_flags(subset | self.irrelevant)
        candidates = ~failing
        while candidates.any():
            is_preserving, losses = self.evaluate_extensions(failing, candidates, execution)
            candidates &= ~is_preserving
            attributes = np.flatnonzero(candidates)
            if len(attributes):
                weakest_first = attributes[np.argsort(-losses[0, attributes], kind="stable")]
                (count,) = self.count_failing_prefixes(
                    failing, weakest_first[None].astype(np.int32), execution
                )
                failing[0, weakest_first[: max(1, count)]] = True
                candidates &= ~failing
        return [Clause(bits.make_subset(np.flatnonzero(~failing)))]

    def build_linear_constraints(
        self, required: int, optional: int, max_size: int, execution: ExecutionContext
    ) -> LinearConstraints | None:
        """Constraints on the subsets of `optional` that preserve with `required`, of which there must be one.

        None if there are no such constraints. If they have over `max_size` weights, a relaxation.
        """
        return None

    def build_linear_losses(
        self, required: int, optional: int, max_count: int, execution: ExecutionContext
    ) -> LinearLosses | None:
        """Likewise where some may be violated, or None if there could be more than `max_count` of them."""
        return None

    def to_flags(self, subset: int) -> Flags:
        """`subset` as a batch of one set."""
        return bits.to_flags(bits.from_subsets([subset], self.attribute_count), self.attribute_count)


class MeasureProblem(Problem):
    """The sets that preserve `measure`. Its clauses can be exponentially many, so none is built eagerly."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure
        self.attribute_count, self.monotone = measure.attribute_count, measure.monotone

    def sample_clauses(self, execution: ExecutionContext) -> ClauseSample:
        units = (1 << attribute for attribute in bits.list_members(self.measure.core))
        return ClauseSample(bits.from_subsets(units, self.attribute_count), complete=False)

    def find_violated_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        return self.measure.find_violated_clauses(subset, execution)

    def is_preserving(self, subset: int, execution: ExecutionContext) -> bool:
        return self.measure.is_preserving(subset, execution)

    def get_measure_form(self) -> MeasureForm[Measure]:
        available = bits.make_full_mask(self.attribute_count) & ~self.measure.irrelevant
        return MeasureForm(self.measure, self.measure.core, available)
