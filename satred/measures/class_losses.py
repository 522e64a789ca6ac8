"""Entropy, Gini impurity, majority and dependency on equivalence classes, each with its threshold."""

from collections import Counter
from collections.abc import Sequence
from decimal import Context
from fractions import Fraction
from functools import cache
from itertools import count
from math import floor, log

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Indices
from satred.cnf.problem import Clause
from satred.discernibility.separators import Codes
from satred.measures.measure import DEPENDENCY_DEGREE, LossBounds, LossScale, MeasureValue
from satred.measures.partition import ClassLoss, PartitionMeasure
from satred.measures.trie import SetTrie
from satred.runtime.execution import ExecutionContext


class _ImpurityMeasure(PartitionMeasure):
    """B preserves if H(B) <= H(A) + epsilon (H(empty set) - H(A)). The loss is object_count * H."""

    def __init__(self, codes: Sequence[Codes], labels: Indices, loss: ClassLoss, epsilon: Fraction) -> None:
        super().__init__(codes, labels, loss)
        # The threshold, as a weighted sum of the losses of two sets.
        self._threshold_terms = ((bits.make_full_mask(len(codes)), 1 - epsilon), (0, epsilon))
        self.max_loss = sum(
            self.sum_class_losses(subset) * weight for subset, weight in self._threshold_terms
        )
        # Each loss sums at most 2n rounded terms, whose absolute values total at most 2n (1 + log n).
        self.error = 2**-48 * (len(labels) + 8) * len(labels) * (1 + log(len(labels)))


class EntropyMeasure(_ImpurityMeasure):
    def __init__(self, codes: Sequence[Codes], labels: Indices, epsilon: Fraction) -> None:
        sizes = np.arange(len(labels) + 1)
        terms = np.asarray(sizes * np.log(sizes.clip(1)), np.float64)
        super().__init__(codes, labels, ClassLoss(sizes, terms, np.ones(len(sizes)), terms), epsilon)
        self.loss_scale = LossScale("conditional entropy in bits", 0, 1 / (len(labels) * log(2)))

    def decide_exactly(self, subset: int, execution: ExecutionContext) -> bool:
        """The excess over the threshold is a rational combination of the logarithms of primes.

        Those are linearly independent, so it is 0 only if all coefficients are.
        """
        coefficients: dict[int, Fraction] = {}
        for term_subset, weight in ((subset, Fraction(-1)), *self._threshold_terms):
            decision_counts = self.count_decisions(term_subset)
            multiplicities = Counter(decision_counts.sizes.tolist())
            multiplicities.subtract(decision_counts.counts.tolist())
            for size, multiplicity in multiplicities.items():
                for prime in _factorize(size):
                    coefficients[prime] = coefficients.get(prime, 0) - weight * multiplicity * size
        coefficient_norm = sum(map(abs, coefficients.values()))
        for digit_count in count(40, 40):
            execution.check()
            logarithm = Context(prec=digit_count).ln
            excess = sum(value * Fraction(logarithm(prime)) for prime, value in coefficients.items())
            if not coefficient_norm or abs(excess) * 10 ** (digit_count - 2) > coefficient_norm:
                break
        return excess <= 0


@cache
def _factorize(number: int) -> tuple[int, ...]:
    """The prime factors, with repetition."""
    factor = next((factor for factor in range(2, int(number**0.5) + 1) if not number % factor), number)
    return () if number == 1 else (factor, *_factorize(number // factor))


class GiniMeasure(_ImpurityMeasure):
    def __init__(self, codes: Sequence[Codes], labels: Indices, epsilon: Fraction) -> None:
        sizes = np.arange(len(labels) + 1)
        super().__init__(codes, labels, ClassLoss(sizes, sizes * 1.0, 1 / sizes.clip(1), sizes**2.0), epsilon)
        self.loss_scale = LossScale("Gini impurity", 0, 1 / len(labels))

    def decide_exactly(self, subset: int, execution: ExecutionContext) -> bool:
        min_purity = sum(self._sum_purity(other) * weight for other, weight in self._threshold_terms)
        return self._sum_purity(subset) >= min_purity

    def _sum_purity(self, subset: int) -> Fraction:
        """object_count minus the loss."""
        decision_counts = self.count_decisions(subset)
        square_sums = np.add.reduceat(decision_counts.counts**2, decision_counts.starts)
        classes = Counter(zip(square_sums.tolist(), decision_counts.sizes.tolist(), strict=True))
        return sum((Fraction(*purity) * class_count for purity, class_count in classes.items()), Fraction())


class _ObjectCountMeasure(PartitionMeasure):
    """The loss is a number of objects. B preserves if it retains 1 - epsilon of those that A retains."""

    measure_name: str

    def __init__(
        self,
        codes: Sequence[Codes],
        labels: Indices,
        min_majority: Indices,
        majority_weight: float,
        epsilon: Fraction,
    ) -> None:
        zeros = np.zeros(len(labels) + 1)
        sizes = np.arange(len(zeros), dtype=np.float64)
        super().__init__(codes, labels, ClassLoss(min_majority, sizes, zeros, zeros, majority_weight))
        self.retained_count = len(labels) - int(self.sum_class_losses(bits.make_full_mask(len(codes))))
        self.loss_scale = LossScale.for_objects(self.measure_name, len(labels), len(labels))
        self.max_loss = float(floor(len(labels) - (1 - epsilon) * self.retained_count))


class MajorityMeasure(_ObjectCountMeasure):
    """Retains the objects that have a most frequent decision of their class."""

    measure_name = "majority fraction"

    def __init__(self, codes: Sequence[Codes], labels: Indices, epsilon: Fraction) -> None:
        super().__init__(codes, labels, np.arange(len(labels) + 1), 1.0, epsilon)


class DependencyMeasure(_ObjectCountMeasure):
    """Retains the positive region."""

    measure_name = DEPENDENCY_DEGREE

    def __init__(self, codes: Sequence[Codes], labels: Indices, epsilon: Fraction) -> None:
        super().__init__(codes, labels, np.arange(len(labels) + 1), 0.0, epsilon)


def compute_min_majorities(object_count: int, beta: Fraction) -> Indices:
    """For each class size, the least decision count whose fraction of the class is at least `beta`."""
    numerator, denominator = beta.as_integer_ratio()
    return np.array([-(-size * numerator // denominator) for size in range(object_count + 1)], np.intp)


class BetaDependencyMeasure(_ObjectCountMeasure):
    """Retains the classes in which one decision has a fraction of at least `beta`.

    B preserves if it retains exactly as many objects as A, so the loss is the absolute difference.
    """

    monotone = False
    measure_name = "beta-dependency"

    def __init__(self, codes: Sequence[Codes], labels: Indices, beta: Fraction) -> None:
        super().__init__(codes, labels, compute_min_majorities(len(labels), beta), 0.0, Fraction())
        self._expected_loss, self.max_loss = self.max_loss, 0.0
        self.relaxation = MajorityMeasure(codes, labels, Fraction())
        self.relaxation.max_loss = float(floor(len(labels) - beta * self.retained_count))

    def bound_losses(self, trie: SetTrie, execution: ExecutionContext, *, early_exit: bool) -> LossBounds:
        losses = abs(super().bound_losses(trie, execution, early_exit=False).lower - self._expected_loss)
        return LossBounds(losses, losses)

    def compute_value(self, subset: int, execution: ExecutionContext) -> MeasureValue | None:
        assert self.loss_scale is not None
        loss = self.compute_loss(subset, execution)
        return self.loss_scale.convert_losses(loss, self._expected_loss, self._expected_loss)

    def find_violated_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        if self.is_preserving(subset, execution):
            return []
        assert self.relaxation is not None
        relevant = bits.make_full_mask(self.attribute_count) & ~self.irrelevant
        return self.relaxation.find_violated_clauses(subset, execution) or [
            Clause(relevant & ~subset, relevant & subset)
        ]
