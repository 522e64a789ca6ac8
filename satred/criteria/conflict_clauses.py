"""Conflict clauses for the distribution criteria, derived from a bounded set of watched objects.

Each condition on the granule of x is a linear inequality: the weights of its objects must sum to at
least a bound. Let the attribute set B violate one. So does every set that still separates enough
objects of positive weight from x, and still leaves enough objects of negative weight unseparated. The
first requires some attributes of B to be selected, and the second some other attributes not to be. The
negation of both is a clause, which is shortened greedily. See encodings/distributions.md.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import clear_lowest_bit, find_lowest_bit, make_bit
from satred.cnf.problem import Clause
from satred.discernibility.partition import compute_class_indices, find_representatives
from satred.discernibility.separators import Separator
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_inline, compile_kernel

# The memory limit for D(x, y) of the watched objects. It never lowers the capacity below MIN_CAPACITY.
MAX_WATCHED_WORDS = 1 << 20
MIN_CAPACITY = 8
# Per call: the number of conflicts that are analysed, and of the shortest clauses that are returned.
_MAX_CONFLICTS = 32
_MAX_RETURNED_CLAUSES = 8
_NO_VIOLATION = -1


class ClassMembership(NamedTuple):
    """The objects of label l are in the classes `class_indices[starts[l] : starts[l + 1]]`."""

    starts: Indices
    class_indices: Indices
    class_count: int

    @classmethod
    def from_disjoint_classes(cls, class_count: int) -> ClassMembership:
        """Each label is one class."""
        return cls(np.arange(class_count + 1), np.arange(class_count), class_count)

    @classmethod
    def from_matrix(cls, membership: NDArray[np.bool_]) -> ClassMembership:
        """`membership` has the shape (classes, labels)."""
        return cls(*bits.to_sparse(bits.from_flags(membership.T)), len(membership))


class _ObjectGroups(NamedTuple):
    """Groups of objects with equal attribute values and label. Both arrays have the shape (groups,)."""

    labels: Indices
    sizes: Indices


class _Inequality(NamedTuple):
    """The `weights` of the groups in a granule, of shape (groups,), must sum to at least `bound`."""

    weights: Indices
    bound: int


class ConflictAnalyzer:
    """Caches D(x, y) for the watched objects x, in a ring buffer. A small table fits in it entirely."""

    def __init__(
        self,
        attributes: Sequence[Separator],
        row_classes: Indices,
        labels: Indices,
        classes: ClassMembership,
        maxima_only: bool,
    ) -> None:
        """Objects with equal attribute values have the same index in `row_classes`."""
        self._attributes, self._classes, self._maxima_only = attributes, classes, maxima_only
        group_indices = compute_class_indices([row_classes, labels], len(row_classes))
        self._group_representatives = find_representatives(group_indices)
        self._row_representatives = find_representatives(row_classes)
        self._groups = _ObjectGroups(labels[self._group_representatives], np.bincount(group_indices))
        group_count, word_count = len(self._group_representatives), bits.count_words(len(attributes))
        max_capacity = max(MIN_CAPACITY, MAX_WATCHED_WORDS // (1 + group_count * word_count))
        capacity = min(len(self._row_representatives), max_capacity)
        self.watches_all_objects = capacity == len(self._row_representatives)
        self._watched_objects = np.zeros(capacity, np.intp)
        self._discerning_sets = np.zeros((capacity, group_count, word_count), np.uint64)
        self._insertion_count = self._next_slot = 0

    def watch_objects(self, objects: Indices, execution: ExecutionContext) -> None:
        """Watch `objects`, or an evenly spaced sample of them, evicting the oldest entries if needed."""
        capacity = len(self._watched_objects)
        if not self.watches_all_objects:
            objects = objects[:: 1 + len(objects) // _MAX_CONFLICTS][:capacity]
        discerning_sets = np.zeros((len(objects), *self._discerning_sets.shape[1:]), np.uint64)
        for attribute, separator in enumerate(self._attributes):
            execution.check()
            word, bit = attribute // 64, np.uint64(1 << attribute % 64)
            codes = separator.left[objects]
            for code, x in dict(zip(codes.tolist(), objects.tolist(), strict=True)).items():
                if (is_separated := separator.flag_separated(x)[self._group_representatives]).any():
                    discerning_sets[codes == code, :, word] |= is_separated * bit
        slots = (self._insertion_count + np.arange(len(objects))) % capacity
        self._watched_objects[slots], self._discerning_sets[slots] = objects, discerning_sets
        self._insertion_count += len(objects)

    def find_conflict_clauses(self, subset: int, execution: ExecutionContext) -> list[Clause]:
        """Clauses that `subset` violates; none exactly if it preserves the value of every watched object."""
        execution.check()
        if self.watches_all_objects and self._insertion_count < len(self._row_representatives):
            self.watch_objects(self._row_representatives, execution)
        slots, clause_rows = _find_conflicts(
            self._discerning_sets[: self._insertion_count],
            self._groups,
            self._classes,
            self._maxima_only,
            bits.from_subsets([subset], len(self._attributes))[0],
            self._next_slot,
        )
        if not len(slots):
            return []
        self._next_slot = int(slots[-1]) + 1
        masks = bits.to_subsets(clause_rows)
        slot_by_clause = dict(zip(zip(masks[::2], masks[1::2], strict=True), slots.tolist(), strict=True))
        by_length = sorted(slot_by_clause, key=lambda literals: (literals[0] | literals[1]).bit_count())
        return [
            Clause(*literals, (int(self._watched_objects[slot_by_clause[literals]]),))
            for literals in by_length[:_MAX_RETURNED_CLAUSES]
        ]


@compile_kernel
def _find_conflicts(
    watched_sets: Bits,
    groups: _ObjectGroups,
    classes: ClassMembership,
    maxima_only: bool,
    subset: Bits,
    start_slot: int,
) -> tuple[Indices, Bits]:
    """Scan the watched objects cyclically from `start_slot` for those whose value `subset` changes.

    `watched_sets` holds D(x, y) and has the shape (slots, groups, words); `subset` has the shape (words,).
    Returns the slots of at most _MAX_CONFLICTS objects, and their clauses in an array of shape
    (2 * conflicts, words), whose rows alternate between positive and negative literals.
    """
    slot_count, group_count, word_count = watched_sets.shape
    slots = np.empty(_MAX_CONFLICTS, np.intp)
    clause_rows = np.zeros((2 * _MAX_CONFLICTS, word_count), np.uint64)
    expected_counts = np.empty(classes.class_count + 1, np.intp)
    actual_counts = np.empty(classes.class_count + 1, np.intp)
    label_weights, group_weights = np.empty(len(classes.starts) - 1, np.intp), np.empty(group_count, np.intp)
    group_buffer, attribute_weights = np.empty(group_count, np.intp), np.empty(64 * word_count, np.intp)
    conflict_count = 0
    for offset in range(slot_count):
        slot = (start_slot + offset) % slot_count
        sets = watched_sets[slot]
        if not _count_classes(sets, groups, classes, subset, group_buffer, expected_counts, actual_counts):
            continue
        bound = _select_inequality(classes, maxima_only, expected_counts, actual_counts, label_weights)
        if bound == _NO_VIOLATION:
            continue
        for y in range(group_count):
            group_weights[y] = groups.sizes[y] * label_weights[groups.labels[y]]
        _derive_clause(
            sets,
            _Inequality(group_weights, bound),
            subset,
            group_buffer,
            attribute_weights,
            clause_rows[2 * conflict_count],
            clause_rows[2 * conflict_count + 1],
        )
        slots[conflict_count] = slot
        conflict_count += 1
        if conflict_count == _MAX_CONFLICTS:
            break
    return slots[:conflict_count], clause_rows[: 2 * conflict_count]


@compile_inline
def _is_separated(sets: Bits, y: int, subset: Bits) -> bool:
    """Whether `subset`, of shape (words,), intersects row `y` of `sets`, of shape (groups, words)."""
    intersection = sets[y, 0] & subset[0]
    for word in range(1, len(subset)):
        intersection |= sets[y, word] & subset[word]
    return bool(intersection)


@compile_inline
def _count_classes(
    sets: Bits,
    groups: _ObjectGroups,
    classes: ClassMembership,
    subset: Bits,
    group_buffer: Indices,
    expected_counts: Indices,
    actual_counts: Indices,
) -> bool:
    """Count the objects per class in one object's two granules, and return whether the granules differ.

    `expected_counts` is for the granule under all attributes and `actual_counts` for that under `subset`.
    Both have the shape (classes + 1,), with the granule's size last. `sets` has the shape (groups, words),
    and `group_buffer`, of shape (groups,), is scratch space.
    """
    member_count, granules_differ = 0, False
    for y in range(len(sets)):
        group_buffer[member_count] = y
        member_count += not _is_separated(sets, y, subset)
    expected_counts[:], actual_counts[:] = 0, 0
    for y in group_buffer[:member_count]:
        is_separable = False
        for word in range(sets.shape[1]):
            is_separable |= sets[y, word] != 0
        granules_differ |= is_separable
        label, size = groups.labels[y], groups.sizes[y]
        expected_size = 0 if is_separable else size
        for class_index in classes.class_indices[classes.starts[label] : classes.starts[label + 1]]:
            actual_counts[class_index] += size
            expected_counts[class_index] += expected_size
        actual_counts[-1] += size
        expected_counts[-1] += expected_size
    return granules_differ


@compile_inline
def _select_inequality(
    classes: ClassMembership,
    maxima_only: bool,
    expected_counts: Indices,
    actual_counts: Indices,
    label_weights: Indices,
) -> int:
    """Return the bound of the inequality with the largest violation, or _NO_VIOLATION.

    Its weights are written to `label_weights`, of shape (labels,). The counts are those of `_count_classes`.
    """
    first_class = second_class = base_weight = first_weight = second_weight = bound = 0
    if maxima_only:
        # The first class should be a maximum. It must reach the second, or exceed it if that is no maximum.
        expected_maximum, min_count, max_required_count = 0, actual_counts[-1] + 1, -1
        for index in range(classes.class_count):
            expected_maximum = max(expected_maximum, expected_counts[index])
        for index in range(classes.class_count):
            if expected_counts[index] == expected_maximum and actual_counts[index] < min_count:
                first_class, min_count = index, actual_counts[index]
            required_count = actual_counts[index] + int(expected_counts[index] < expected_maximum)
            if required_count > max_required_count:
                second_class, max_required_count = index, required_count
        if max_required_count <= min_count:
            return _NO_VIOLATION
        first_weight, second_weight, bound = 1, -1, int(expected_counts[second_class] < expected_maximum)
    else:
        max_deviation = 0
        for index in range(classes.class_count):
            deviation = (
                actual_counts[index] * expected_counts[-1] - expected_counts[index] * actual_counts[-1]
            )
            if abs(deviation) > abs(max_deviation):
                first_class, max_deviation = index, deviation
        if not max_deviation:
            return _NO_VIOLATION
        sign = -1 if max_deviation > 0 else 1
        first_weight, base_weight = sign * expected_counts[-1], -sign * expected_counts[first_class]
    for label in range(len(label_weights)):
        label_weights[label] = base_weight
        for index in classes.class_indices[classes.starts[label] : classes.starts[label + 1]]:
            if index == first_class:
                label_weights[label] += first_weight
            if index == second_class:
                label_weights[label] += second_weight
    return bound


@compile_inline
def _derive_clause(
    sets: Bits,
    inequality: _Inequality,
    subset: Bits,
    group_buffer: Indices,
    attribute_weights: Indices,
    positive: Bits,
    negative: Bits,
) -> None:
    """Write to `positive` and `negative` a clause that `inequality` implies and `subset` violates.

    `sets` has the shape (groups, words); `subset`, `positive` and `negative` have the shape (words,).
    `group_buffer`, of shape (groups,), and `attribute_weights`, of shape (64 * words,), are scratch space.
    """
    weights, bound = inequality.weights, inequality.bound
    # The maximum weight of a granule that retains all its current groups of negative weight.
    max_weight = active_count = 0
    for y in range(len(sets)):
        if weights[y] > 0:
            group_buffer[active_count] = y
            active_count += 1
        if weights[y] > 0 or not _is_separated(sets, y, subset):
            max_weight += weights[y]
    # Fix attributes of `subset` as selected until the maximum is below the bound.
    while max_weight >= bound:
        _sum_separated_weights(sets, weights, group_buffer[:active_count], attribute_weights)
        best = -1
        for attribute in range(len(attribute_weights)):
            if subset[attribute >> 6] & make_bit(attribute) and (
                best < 0 or attribute_weights[attribute] > attribute_weights[best]
            ):
                best = attribute
        negative[best >> 6] |= make_bit(best)
        max_weight -= attribute_weights[best]
        active_count = _retain_unseparated(sets, group_buffer[:active_count], best)
    active_count = 0
    for y in range(len(sets)):
        if weights[y] < 0 and not _is_separated(sets, y, subset):
            group_buffer[active_count] = y
            active_count += 1
    # Leave other attributes unconstrained while the maximum stays below the bound.
    while True:
        _sum_separated_weights(sets, weights, group_buffer[:active_count], attribute_weights)
        best = -1
        for attribute in range(len(attribute_weights)):
            if attribute_weights[attribute] and (
                best < 0 or attribute_weights[attribute] < attribute_weights[best]
            ):
                best = attribute
        if best < 0 or max_weight + attribute_weights[best] >= bound:
            break
        max_weight += attribute_weights[best]
        active_count = _retain_unseparated(sets, group_buffer[:active_count], best)
    for attribute in range(len(attribute_weights)):
        if attribute_weights[attribute]:
            positive[attribute >> 6] |= make_bit(attribute)


@compile_inline
def _sum_separated_weights(
    sets: Bits, weights: Indices, active_groups: Indices, attribute_weights: Indices
) -> None:
    """For each attribute, sum the absolute `weights` of the `active_groups` that it separates.

    Shapes: `sets` (groups, words), `weights` (groups,), and the output `attribute_weights` (64 * words,).
    """
    attribute_weights[:] = 0
    for y in active_groups:
        for word in range(sets.shape[1]):
            remaining = sets[y, word]
            while remaining:
                attribute_weights[64 * word + find_lowest_bit(remaining)] += abs(weights[y])
                remaining = clear_lowest_bit(remaining)


@compile_inline
def _retain_unseparated(sets: Bits, active_groups: Indices, attribute: int) -> int:
    """Compact `active_groups` in place to those that `attribute` does not separate; return their count.

    `active_groups` holds row indices of `sets`, which has the shape (groups, words).
    """
    retained_count = 0
    for y in active_groups:
        active_groups[retained_count] = y
        retained_count += not sets[y, attribute >> 6] & make_bit(attribute)
    return retained_count
