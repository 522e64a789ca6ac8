"""The objects of a pair problem, without duplicates and packed for the kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Indices
from satred.discernibility import tiles
from satred.discernibility.partition import Groups, compute_class_indices, find_representatives
from satred.discernibility.separators import Codes, Separator, iterate_code_arrays, separate_unequal
from satred.discernibility.sweep import SubsumptionFilter


class DistinctObjects(NamedTuple):
    """The distinct objects of a problem, sorted so that similar ones are adjacent."""

    original_indices: Indices
    attributes: list[Separator]
    columns: tiles.PackedColumns
    # Two objects with the same label are never a selected pair.
    labels: Codes
    # Whether every attribute and pair selector is symmetric, and whether every one is an equivalence.
    symmetric: bool
    equivalence: bool

    @classmethod
    def from_separators(
        cls, attributes: Sequence[Separator], selectors: Sequence[Separator] | None, object_count: int
    ) -> DistinctObjects:
        attribute_codes = iterate_code_arrays(attributes)
        if selectors is None:
            labels = class_indices = compute_class_indices(attribute_codes, object_count)
            selectors = (separate_unequal(labels),)
        else:
            labels = compute_class_indices(iterate_code_arrays(selectors), object_count)
            class_indices = compute_class_indices([labels, *attribute_codes], object_count)
        representatives = find_representatives(class_indices)
        separators = [separator.restrict_to(representatives) for separator in (*attributes, *selectors)]
        return cls(
            representatives,
            separators[: len(attributes)],
            tiles.pack_separators(separators, len(representatives)),
            labels[representatives].astype(np.int32),
            symmetric=all(separator.symmetric for separator in separators),
            equivalence=all(separator.equivalence for separator in separators),
        )

    def make_root_group(self) -> Groups:
        return Groups.from_objects(np.arange(len(self.labels) if self.labels.any() else 0))

    def split_groups(self, groups: Groups, attribute: int) -> Groups:
        """Refine by the equivalence `attribute`, and retain the groups that may have a selected pair."""
        return groups.refine_by(self.attributes[attribute].left).filter_heterogeneous([self.labels])

    def restrict_to_unseparated(self, groups: Groups, subset: int) -> tuple[Groups, SubsumptionFilter]:
        """The groups and the filter of a sweep over the pairs of `groups` that `subset` does not separate."""
        members = bits.list_members(subset)
        for attribute in members:
            if self.attributes[attribute].equivalence:
                groups = self.split_groups(groups, attribute)
        # The members as unit clauses, which subsume the clause of every pair that `subset` separates.
        return groups, SubsumptionFilter.from_sparse(
            np.arange(len(members) + 1), np.array(members, np.intp), len(self.attributes)
        )
