"""Rules of a formal decision context: granular rules of object concepts, and fused rules of all concepts."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from satred.bitsets import absorption, bits
from satred.bitsets.bits import Indices
from satred.criteria import contexts
from satred.criteria.criterion import Strength
from satred.data.annotation import collect_notes
from satred.data.io.sources import coerce_to_table, restrict_attributes
from satred.data.notes import Note
from satred.data.options import Names, check_choice
from satred.discernibility.granules import count_labels
from satred.discernibility.partition import compute_class_indices, find_representatives
from satred.formatting.display import Displayable, Records
from satred.formatting.lazy_result import LazyResult
from satred.formatting.messages import format_count, format_set
from satred.reduction.results import decode_batch
from satred.runtime.execution import ExecutionContext
from satred.runtime.status import LimitedBatches
from satred.theory.fca import closures
from satred.theory.fca.context import Members

_WORDS_PER_CHUNK = 1 << 20


class GranularRule(NamedTuple):
    premise: Members
    conclusion: Members
    # The number of objects that have the premise, and the size of the neighbourhood.
    support: int
    neighbourhood: int
    optimal: bool

    def __repr__(self) -> str:
        statistics = f"support {self.support}, neighbourhood {self.neighbourhood}"
        if self.optimal:
            statistics += ", optimal"
        return f"{format_set(self.premise)} -> {format_set(self.conclusion)}  ({statistics})"


class FusedRule(NamedTuple):
    premise: Members
    conclusion: Members
    support: int
    confidence: Fraction

    def __repr__(self) -> str:
        statistics = f"support {self.support}, confidence {self.confidence}"
        return f"{format_set(self.premise)} -> {format_set(self.conclusion)}  ({statistics})"


class GranularRules(list[GranularRule], Displayable):
    def format_caption(self) -> str:
        return format_count(len(self), "granular rule")

    def build_records(self) -> Records:
        return Records(GranularRule._fields, self)


class FusedRules(LazyResult[list[FusedRule], FusedRule]):
    _noun, _record_columns = "fused rule", FusedRule._fields

    def _decode_batch(self, batch: list[FusedRule]) -> Iterator[FusedRule]:
        return iter(batch)


class DecisionContext:
    """The object concepts and neighbourhoods of a table, or of any source that `read` accepts.

    Neighbourhoods come from the decision columns, and concepts from `attributes` (default: all others).
    `options` are passed to `read`.
    """

    def __init__(
        self,
        source: object,
        strength: Strength = "strong",
        *,
        attributes: Names = None,
        time_limit: float | None = None,
        jobs: int | None = None,
        progress: Callable[[str], None] | None = None,
        **options: Any,
    ) -> None:
        check_choice("`strength`", strength, ("strong", "weak"))
        self.table = coerce_to_table(source, options)
        self.strength = strength
        self.system = system = restrict_attributes(self.table.build_system(needs_decision=True), attributes)
        self._create_execution = partial(ExecutionContext, time_limit, jobs, progress=progress)
        execution = self._create_execution()
        self._incidence = contexts.build_incidence(system)
        neighbourhood_indices, labels, membership = contexts.compute_neighbourhoods(
            system, strength, execution
        )
        order = neighbourhood_indices[np.sort(find_representatives(neighbourhood_indices))]
        # (neighbourhoods, labels): whether the neighbourhood contains the objects with the label.
        self._membership = membership[order]
        self._neighbourhood_sizes = self._membership @ np.bincount(labels)
        decisions = contexts.build_decision_incidence(system)[find_representatives(labels)]
        names = tuple(column.name for column in contexts.scale_decisions(system))
        common_decisions = np.array([decisions[flags].all(axis=0) for flags in self._membership])
        self._conclusions = list(decode_batch(bits.from_flags(common_decisions), names))

        # One object per object concept, in row order.
        class_indices = compute_class_indices(self._incidence.T.view(np.int8), system.object_count)
        representatives = np.sort(find_representatives(class_indices))
        self._intents = bits.from_flags(self._incidence[representatives])
        execution.check("finding granules")
        label_counts = count_labels(contexts.build_separators(system), labels, execution)
        starts, granule_indices = label_counts.starts[:-1], label_counts.granule_indices[representatives]
        self._supports = np.add.reduceat(label_counts.counts, starts)[granule_indices]
        # For each neighbourhood, the object concepts whose extents it contains.
        self._contained_concepts: list[Indices] = []
        for flags in self._membership:
            execution.check()
            is_contained = np.logical_and.reduceat(flags[label_counts.entry_labels], starts)[granule_indices]
            self._contained_concepts.append(np.flatnonzero(is_contained))
        self.consistent = bool(
            membership[neighbourhood_indices[label_counts.entry_granules], label_counts.entry_labels].all()
            if system.attributes
            else membership.all()
        )

    def __repr__(self) -> str:
        size = f"{len(self._membership):,} {self.strength} neighbourhoods"
        return f"<decision context of {self.table.source}: {size}>"

    @property
    def notes(self) -> tuple[Note, ...]:
        return collect_notes(self.table, self.system)

    def granular_rules(self, *, optimal: bool = False) -> GranularRules:
        """One rule per object concept and neighbourhood that contains its extent; `optimal` filters them.

        A rule is optimal if no other rule has a superset of its extent and a subset of its neighbourhood.
        If such a rule exists, then one exists that differs only in the extent or only in the neighbourhood.
        """
        execution = self._create_execution()
        label_sets = bits.from_flags(self._membership)
        rules = []
        for neighbourhood, concepts in enumerate(self._contained_concepts):
            execution.check("finding the optimal rules")
            intents = self._intents[concepts]
            minimal_intents = set(bits.to_subsets(absorption.remove_subsumed_clauses(intents, execution)))
            subsets = np.flatnonzero(~(label_sets & ~label_sets[neighbourhood]).any(axis=1))
            subset_concepts = [self._contained_concepts[index] for index in subsets if index != neighbourhood]
            dominated_flags = np.isin(concepts, np.concatenate([concepts[:0], *subset_concepts])).tolist()
            for concept, intent, is_dominated in zip(
                concepts.tolist(), bits.to_subsets(intents), dominated_flags, strict=True
            ):
                is_optimal = intent in minimal_intents and not is_dominated
                if is_optimal or not optimal:
                    rules.append((concept, neighbourhood, is_optimal))
        premises = list(decode_batch(self._intents, self.system.names))
        supports, sizes = self._supports.tolist(), self._neighbourhood_sizes.tolist()
        return GranularRules(
            GranularRule(
                premises[concept],
                self._conclusions[neighbourhood],
                supports[concept],
                sizes[neighbourhood],
                is_optimal,
            )
            for concept, neighbourhood, is_optimal in sorted(rules)
        )

    def fused_rules(self) -> FusedRules:
        """List lazily, for each concept with a non-empty extent and intent, the rules of maximum confidence.

        A neighbourhood is described by each attribute's values on the objects whose granules it contains.
        An attribute with both values has weight 2 and always matches; any other attribute has weight 1.
        """
        return FusedRules(LimitedBatches(([rule] for rule in self._iterate_fused_rules()), None))

    def _iterate_fused_rules(self) -> Iterator[FusedRule]:
        execution = self._create_execution()
        neighbourhoods = [index for index, concepts in enumerate(self._contained_concepts) if len(concepts)]
        if not neighbourhoods:
            return
        intent_groups = [self._intents[self._contained_concepts[index]] for index in neighbourhoods]
        common = np.array([np.bitwise_and.reduce(intents) for intents in intent_groups])
        varying = np.array([np.bitwise_or.reduce(intents) for intents in intent_groups]) ^ common
        total_weights = len(self.system.attributes) + bits.count_members(varying).astype(np.intp)
        chunk_size = 1 + _WORDS_PER_CHUNK // varying.size
        for extents, intents in closures.iterate_concepts(self._incidence, execution):
            is_proper = extents.any(axis=1) & intents.any(axis=1)
            supports = bits.count_members(extents[is_proper]).tolist()
            proper_intents = intents[is_proper]
            for start in range(0, len(proper_intents), chunk_size):
                execution.check("fusing rules")
                chunk = proper_intents[start : start + chunk_size]
                mismatches = np.bitwise_count((chunk[:, None] ^ common) & ~varying).sum(axis=2, dtype=np.intp)
                match_weights = total_weights - mismatches
                # The integers are small, so equal quotients, and only those, are equal as floats.
                confidences = match_weights / total_weights
                is_maximum = confidences == confidences.max(axis=1, keepdims=True)
                premises = list(decode_batch(chunk, self.system.names))
                for concept, index in np.argwhere(is_maximum).tolist():
                    confidence = Fraction(int(match_weights[concept, index]), int(total_weights[index]))
                    conclusion = self._conclusions[neighbourhoods[index]]
                    yield FusedRule(premises[concept], conclusion, supports[start + concept], confidence)
