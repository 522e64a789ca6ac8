"""The definitions for granules that are equivalence classes, where sorting replaces comparing all pairs.

Each class gets a label, such that two classes must be separated exactly if their labels differ. A set of
attributes is then preserving if the classes that it merges have one label.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from satred.certificates.definitions import DEFINITIONS, Indices, Mask, PackedSets, compute_set_byte_count
from satred.data.table import MISSING, Column, System


def has_equivalence_granules(system: System, criterion: str) -> bool:
    return DEFINITIONS[criterion].merge_rule is not None and all(
        column.kind not in ("set", "interval")
        and not column.radius
        and (system.missing == "value" or not (column.codes == MISSING).any())
        for column in system.attributes
    )


def _compute_keys(columns: Iterable[tuple[np.ndarray, int]], object_count: int) -> Indices:
    """Return a key per object, equal exactly if all codes are. `columns` are (codes, radix) pairs."""
    keys = np.zeros(object_count, np.int64)
    bound = 1
    for codes, radix in columns:
        if bound * radix >= 2**63:
            keys, bound = np.unique(keys, return_inverse=True)[1], object_count
        keys *= radix
        keys += codes
        bound *= radix
    return keys


def _get_codes_and_radix(column: Column, objects: Indices | slice = slice(None)) -> tuple[np.ndarray, int]:
    """Return the non-negative codes of `objects` in `column`, and their radix."""
    radix = len(column.values) + 1
    return (column.codes[objects] - MISSING).astype(np.uint8 if radix < 256 else np.int32), radix


def _compute_classes(columns: Iterable[Column], object_count: int) -> tuple[Indices, Indices]:
    """Return a representative object of each equivalence class, and each object's class index."""
    keys = _compute_keys(map(_get_codes_and_radix, columns), object_count)
    _, representatives, class_indices = np.unique(keys, return_index=True, return_inverse=True)
    return representatives, class_indices


class Partition:
    def __init__(self, system: System, criterion: str) -> None:
        self._system, self._object_count = system, system.object_count
        self._merge_rule = DEFINITIONS[criterion].merge_rule
        self._representatives, self._class_indices = _compute_classes(system.attributes, self._object_count)
        self._decision_indices = _compute_classes(system.decisions, self._object_count)[1]
        # The sorted (class, decision) keys, and an object for each. Those of class c start at _starts[c].
        self._class_decision_keys, self._key_objects = np.unique(
            self._class_indices * self._object_count + self._decision_indices, return_index=True
        )
        self._starts = np.searchsorted(
            self._class_decision_keys, np.arange(len(self._representatives) + 1) * self._object_count
        )
        self._is_pure = np.diff(self._starts) == 1
        self._columns = [_get_codes_and_radix(column, self._representatives) for column in system.attributes]

    def flag_required_pairs(self, x: Indices, y: Indices) -> Mask:
        """Return whether each y must be excluded from the granule of the corresponding x."""
        required = self._class_indices[x] != self._class_indices[y]
        if self._merge_rule == "same-decision-set":
            query_keys = self._class_indices[x] * self._object_count + self._decision_indices[y]
            positions = self._class_decision_keys.searchsorted(query_keys)
            required &= self._class_decision_keys.take(positions, mode="clip") != query_keys
        elif self._merge_rule != "never":
            required &= self._decision_indices[x] != self._decision_indices[y]
        if self._merge_rule == "same-decision-or-impure":
            required &= self._is_pure[self._class_indices[x]]
        return np.asarray(required)

    def compute_separating_sets(self, x: Indices, y: Indices) -> PackedSets:
        sets = np.zeros((len(x), compute_set_byte_count(len(self._columns))), np.uint8)
        for attribute, column in enumerate(self._system.attributes):
            sets[:, attribute // 8] |= (column.codes[x] != column.codes[y]).view(np.uint8) << attribute % 8
        return sets

    @cached_property
    def _labels(self) -> Indices:
        # A pure class is labelled with its decision. Impure classes get negative labels.
        impure_classes = np.flatnonzero(~self._is_pure)
        labels = self._decision_indices[self._representatives]
        labels[impure_classes] = -1 if self._merge_rule == "same-decision-or-impure" else -1 - impure_classes
        if self._merge_rule == "same-decision-set":
            decisions = self._decision_indices[self._key_objects]
            labels_by_decisions = dict[bytes, int]()
            for class_index in impure_classes.tolist():
                decision_set = decisions[self._starts[class_index] : self._starts[class_index + 1]]
                labels[class_index] = labels_by_decisions.setdefault(decision_set.tobytes(), -1 - class_index)
        return np.arange(len(labels)) if self._merge_rule == "never" else labels

    def find_unseparated_pair(self, attributes: Iterable[int]) -> tuple[int, int] | None:
        """Return a required pair that none of `attributes` (0-based) separates, or None."""
        keys = _compute_keys(
            (self._columns[attribute] for attribute in attributes), len(self._representatives)
        )
        order = np.argsort(keys)
        keys, labels = keys[order], self._labels[order]
        if not len(conflicts := np.flatnonzero((keys[1:] == keys[:-1]) & (labels[1:] != labels[:-1]))):
            return None
        merged_classes = order[conflicts[0] : conflicts[0] + 2]
        first_members, second_members = (
            self._key_objects[self._starts[class_index] : self._starts[class_index + 1]]
            for class_index in merged_classes
        )
        x = np.repeat([first_members[0], second_members[0]], [len(second_members), len(first_members)])
        y = np.concatenate([second_members, first_members])
        index = np.flatnonzero(self.flag_required_pairs(x, y))[0]
        return int(x[index]), int(y[index])
