"""The search for minimal decision rules: one rule for each row and each of its local reducts.

A set of rows is an int with one bit per row. A conclusion is the sorted tuple of the labels that it allows.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices, flags_to_subset
from satred.cnf.problem import ClauseProblem, Problem
from satred.criteria import dominance, tolerance
from satred.criteria.local import LocalPairs
from satred.data.table import MISSING
from satred.discernibility.granules import count_labels
from satred.discernibility.pairs import PairProblem
from satred.discernibility.partition import compute_class_indices, find_representatives
from satred.engines.search import tasks
from satred.errors import InputError
from satred.formatting.messages import format_count
from satred.measures.pair_count import ClausePairCounter
from satred.reduction.reduction import Reduction
from satred.rules import subset_search
from satred.rules.conditions import PREFERENCE_SIGNS
from satred.rules.rule_store import RuleChunk, RuleRecord, RuleStore
from satred.runtime.execution import ExecutionContext
from satred.runtime.progress import ProgressReport

# The number of reducts that are converted to rules between two checks of the time limit.
_CHUNK_SIZE = 2048
_FIRST_RULES_PER_ROW = 32

type RecordSerializer = Callable[[RuleRecord], bytes]


class RuleFilter(NamedTuple):
    """The parameters of `decision_rules` that select rules."""

    max_size: int | None
    min_support: int
    min_confidence: Fraction
    shortest: bool

    def accepts_counts(self, support: int, matching: int) -> bool:
        numerator, denominator = self.min_confidence.as_integer_ratio()
        return support >= self.min_support and support * denominator >= matching * numerator


class RuleSearch:
    """`fill_store` adds rules to `store`, which stays valid if the search is stopped."""

    def __init__(self, reduction: Reduction, rule_filter: RuleFilter, execution: ExecutionContext) -> None:
        assert reduction.system is not None
        self.reduction, self.system, self.execution = reduction, reduction.system, execution
        self._filter, self._conclusion_kind = rule_filter, reduction.criterion_definition.rule_conclusion
        # 1 for "at least" rules, -1 for "at most" rules, and 0 under tolerance.
        self.direction = {"at-least": 1, "at-most": -1}.get(self._conclusion_kind or "", 0)
        decisions = self.system.decisions
        if self.direction and (len(decisions) > 1 or decisions[0].preference == "none"):
            raise InputError("rules under dominance need a single decision column, with an order")
        self.labels = (
            dominance.compute_ranks(decisions[0])
            if self.direction
            else tolerance.compute_decision_classes(self.system)
        )
        columns = self.system.attributes
        self.codes = self.system.stack_codes()
        self.engine = "search" if reduction.engine == "auto" else reduction.engine
        self.store = RuleStore(len(columns))
        # Totals over the distinct rows that were searched.
        self.required_pair_count = self.max_unseparated = 0
        self._all_rows = bits.make_full_mask(self.system.object_count)
        self._distinct_labels = np.unique(self.labels).tolist()
        self._signs = np.array([PREFERENCE_SIGNS[column.preference] for column in columns], int)
        self._signs *= self.direction
        self._key_dtype = np.min_scalar_type(int(self.codes.max(initial=0)) + 2)
        self._seen_keys: defaultdict[tuple[int, ...], set[bytes]] = defaultdict(set)
        # By conclusion and attribute set: packed (rule index, row) pairs of the most general ordered rules.
        self._general_rules: defaultdict[tuple[int, ...], dict[bytes, bytes]] = defaultdict(dict)
        self._get_condition_rows = lru_cache(4096)(self._compute_condition_rows)
        self._get_conclusion_rows = lru_cache(1024)(
            lambda labels: flags_to_subset(np.isin(self.labels, labels))
        )

    @cached_property
    def _problem(self) -> PairProblem:
        problem = self.reduction.build_table_problem(self.execution)
        assert isinstance(problem, PairProblem)
        return problem

    def _compute_condition_rows(self, attribute: int, code: int) -> int:
        separator = self._problem.attributes[attribute]
        x = int(np.argmax(self.codes[:, attribute] == code))
        return flags_to_subset(
            ~(separator.transpose() if self.direction < 0 else separator).flag_separated(x)
        )

    def _find_matching_rows(self, attributes: list[int], codes: list[int]) -> int:
        rows = self._all_rows
        for attribute in attributes:
            rows &= self._get_condition_rows(attribute, codes[attribute])
        return rows

    @cached_property
    def _granule_labels(self) -> tuple[list[tuple[int, ...]], Indices]:
        """The distinct sets of labels in granules, and the index of each row's set."""
        separators = self._problem.attributes
        if self.direction < 0:
            separators = tuple(separator.transpose() for separator in separators)
        return tolerance.compute_label_sets(
            count_labels(separators, self.labels.astype(np.intp), self.execution)
        )

    def _compute_conclusion(self, x: int) -> tuple[int, ...]:
        """Return the labels that the rules of row `x` allow, or () if the row induces no rule."""
        if self._conclusion_kind == "object-decision":
            return (int(self.labels[x]),)
        label_sets, set_indices = self._granule_labels
        allowed_labels = label_sets[set_indices[x]]
        if self.direction:
            bound = min(label * self.direction for label in allowed_labels)
            allowed_labels = tuple(
                label for label in self._distinct_labels if label * self.direction >= bound
            )
        is_uncertain = self._conclusion_kind == "certain-decision" and len(allowed_labels) > 1
        is_trivial = len(allowed_labels) == len(self._distinct_labels) > 1
        return () if is_uncertain or is_trivial else allowed_labels

    def _iterate_local_reducts(self, pairs: LocalPairs, shortest: bool) -> Iterator[Bits]:
        attribute_count, constraints = self._problem.attribute_count, self.reduction.constraints
        problem = constraints.apply_to(
            ClauseProblem(pairs.clauses, attribute_count),
            lambda: ClausePairCounter(pairs.raw_clauses, attribute_count),
        )
        full_mask = bits.make_full_mask(attribute_count)
        max_size = self._filter.max_size
        if constraints.forbidden and not problem.is_preserving(full_mask, self.execution):
            return
        size_bound = attribute_count if max_size is None else min(attribute_count, max_size)
        for size in range(size_bound + 1) if shortest else [max_size]:
            reduct_count = 0
            for batch in self._iterate_reducts(problem, size):
                reduct_count += len(batch)
                yield batch
            if reduct_count:
                return

    def _iterate_reducts(self, problem: Problem, max_size: int | None) -> Iterator[Bits]:
        if self.engine == "search" and not self.reduction.constraints.tolerate:
            # Simplifying the problem of one row takes longer than searching it.
            clauses, attribute_count = problem.sample_clauses(self.execution).clauses, problem.attribute_count
            if len(clauses):
                budget = None if max_size is None else tasks.Budget([1] * attribute_count, max_size)
                return tasks.iterate_reducts(clauses, attribute_count, budget, np.copy, self.execution)
        enumeration = self.reduction.create_enumeration(self.engine, max_size)
        return enumeration.iterate_batches(problem, self.execution)

    def _select_objects(self) -> Indices:
        if self.reduction.constraints.object is not None:
            return np.array([self.reduction.constraints.object])
        class_indices = compute_class_indices([*self.codes.T, self.labels], self.system.object_count)
        return np.sort(find_representatives(class_indices))

    def fill_store(self, max_count: int, serialize: RecordSerializer | None) -> None:
        """Search until all rows are processed or `store.count` exceeds `max_count`."""
        objects = self._select_objects()
        forbidden = self.reduction.constraints.forbidden
        allowed = [index for index in range(self._problem.attribute_count) if not forbidden >> index & 1]
        max_size = len(allowed) if self._filter.max_size is None else min(len(allowed), self._filter.max_size)
        sizes = len(allowed), max_size, self.system.object_count, len(objects)
        steps: Iterator[ProgressReport | None]
        if self._supports_subset_search() and subset_search.is_faster_than_row_search(*sizes):
            steps = self._search_subsets(objects, allowed, max_size, serialize)
        else:
            steps = self._search_rows(objects, serialize)
        for report in steps:
            if self.store.count > max_count:
                return
            self.execution.check(report)

    def _supports_subset_search(self) -> bool:
        constraints = self.reduction.constraints
        return (
            self.engine == "search"
            and not (self.direction or constraints.required or constraints.tolerate)
            and constraints.object is None
            and all(separator.equivalence for separator in self._problem.attributes)
        )

    def _search_subsets(
        self, objects: Indices, attributes: list[int], max_size: int, serialize: RecordSerializer | None
    ) -> Iterator[None]:
        """Store the rules of one attribute set after another, and yield after each chunk."""
        conclusions = self.store.conclusion_by_row
        is_inducing = np.zeros(self.system.object_count, np.bool_)
        for x in objects.tolist():
            conclusions[x] = self._compute_conclusion(x)
            is_inducing[x] = bool(conclusions[x])
        codes = [separator.left for separator in self._problem.attributes]
        search = subset_search.SubsetSearch(
            codes, self.labels.astype(np.intp), self._conclusion_kind == "object-decision"
        )
        for rules in search.iterate_rules(
            attributes, max_size, is_inducing, self._filter.shortest, self.execution
        ):
            is_accepted = map(
                self._filter.accepts_counts, rules.support.tolist(), rules.matching.tolist(), strict=True
            )
            accepted = np.flatnonzero(list(is_accepted))
            subset = bits.from_subsets([bits.make_subset(rules.attributes)], len(codes))
            for start in range(0, len(accepted), _CHUNK_SIZE):
                indices = accepted[start : start + _CHUNK_SIZE]
                rows = rules.rows[indices]
                counts = np.column_stack([rules.support[indices], rules.matching[indices]])
                serialized = []
                if serialize:
                    serialized = [
                        serialize(RuleRecord([*rules.attributes], x, conclusions[x], *pair))
                        for x, pair in zip(rows.tolist(), counts.tolist(), strict=True)
                    ]
                is_covered_key = np.zeros(len(rules.keys), np.bool_)
                is_covered_key[rules.keys[rows]] = True
                chunk = RuleChunk(rows, subset.repeat(len(rows), axis=0), counts, [], serialized)
                self.store.append_chunk(chunk, flags_to_subset(is_covered_key[rules.keys]))
                yield

    def _iterate_row_pairs(self, objects: Indices) -> Iterator[tuple[int, LocalPairs]]:
        iterate_local_pairs = self.reduction.criterion_definition.iterate_local_pairs
        assert iterate_local_pairs is not None
        local_pairs = iterate_local_pairs(self.system, self._problem, objects, self.execution)
        return zip(objects.tolist(), local_pairs, strict=True)

    def cover_remaining_rows(self) -> None:
        """After `fill_store` was stopped, store a few shortest rules of each row that supports no rule."""
        for x, pairs in self._iterate_row_pairs(self._select_objects()):
            self.execution.check("covering the remaining rows")
            if not self.store.covered_rows >> x & 1 and (conclusion := self._compute_conclusion(x)):
                self.store.conclusion_by_row[x] = conclusion
                batch = next(filter(len, self._iterate_local_reducts(pairs, shortest=True)), None)
                if batch is not None:
                    self._add_rules(batch[:_FIRST_RULES_PER_ROW], x, conclusion, None)

    def _search_rows(self, objects: Indices, serialize: RecordSerializer | None) -> Iterator[ProgressReport]:
        """Store the rules of one row after another, and yield after each chunk."""
        for index, (x, pairs) in enumerate(self._iterate_row_pairs(objects)):
            yield self._build_report(index, len(objects))
            if not (conclusion := self._compute_conclusion(x)):
                continue
            self.store.conclusion_by_row[x] = conclusion
            self.required_pair_count += len(pairs.clauses)
            self.max_unseparated += self.reduction.constraints.compute_max_unseparated(len(pairs.clauses))
            for batch in self._iterate_local_reducts(pairs, self._filter.shortest):
                for start in range(0, len(batch), _CHUNK_SIZE):
                    self._add_rules(batch[start : start + _CHUNK_SIZE], x, conclusion, serialize)
                    yield self._build_report(index, len(objects))

    def _build_report(self, processed_count: int, row_count: int) -> ProgressReport:
        text = f"{format_count(self.store.count, 'rule')} from {processed_count:,} of {row_count:,}"
        return ProgressReport(f"{text} distinct rows", processed_count / row_count)

    def _add_rules(
        self, reducts: Bits, x: int, conclusion: tuple[int, ...], serialize: RecordSerializer | None
    ) -> None:
        """Store the new rules that row `x` induces on its local `reducts`."""
        codes = self.codes[x].tolist()
        conclusion_rows = self._get_conclusion_rows(conclusion)
        seen_keys = self._seen_keys[conclusion]
        # A rule's key has code + 2 for each of its attributes, and 0 for the other attributes.
        key_matrix = np.zeros((len(reducts), len(codes) + 1), self._key_dtype)
        key_matrix[:, 1:] = bits.to_flags(reducts, len(codes)) * (self.codes[x] + 2).astype(self._key_dtype)
        keys = key_matrix.view(f"V{key_matrix.strides[0]}").ravel().tolist()
        new_indices = [index for index, key in enumerate(keys) if key not in seen_keys]
        prune_implied = self.direction and not self.reduction.constraints.tolerate
        retained, superseded = list[int](), list[int]()
        counts, serialized = [], []
        covered_rows = 0
        for index, attributes in zip(new_indices, bits.to_lists(reducts[new_indices]), strict=True):
            matching_rows = self._find_matching_rows(attributes, codes)
            supporting_rows = matching_rows & conclusion_rows
            support, matching = supporting_rows.bit_count(), matching_rows.bit_count()
            if not self._filter.accepts_counts(support, matching):
                continue
            seen_keys.add(keys[index])
            record = RuleRecord(attributes, x, conclusion, support, matching)
            if prune_implied:
                rule_index = self.store.count + len(retained)
                implied = self._register_ordered_rule(record, reducts[index], rule_index)
                if implied is None:
                    continue
                superseded += implied
            retained.append(index)
            counts.append((support, record.matching))
            covered_rows |= supporting_rows
            if serialize:
                serialized.append(serialize(record))
        if retained:
            chunk = RuleChunk(
                np.full(len(retained), x), reducts[retained], np.array(counts), superseded, serialized
            )
            self.store.append_chunk(chunk, covered_rows)

    def _register_ordered_rule(self, record: RuleRecord, reduct: Bits, index: int) -> list[int] | None:
        """Return the indices of the stored rules that `record` implies, or None if one of them implies it.

        A rule implies another on the same attributes if it has weaker bounds for the same conclusion.
        """
        groups = self._general_rules[record.conclusion]
        key = reduct.tobytes()
        entry = np.array([index, record.row], np.intp).tobytes()
        if key not in groups:
            groups[key] = entry
            return []
        group = np.frombuffer(groups[key], np.intp).reshape(-1, 2)
        rule_indices, rows = group.T
        signs, new_codes = self._signs[record.attributes], self.codes[record.row, record.attributes]
        old_codes = self.codes[rows[:, None], record.attributes]
        is_ordered = (signs != 0) & (new_codes != MISSING) & (old_codes != MISSING)
        is_comparable = (is_ordered | (old_codes == new_codes)).all(axis=1)
        differences = (new_codes - old_codes) * signs
        if (is_comparable & (differences >= 0).all(axis=1)).any():
            return None
        is_implied = is_comparable & (differences <= 0).all(axis=1)
        groups[key] = group[~is_implied].tobytes() + entry
        return list(rule_indices[is_implied].tolist())

    def iterate_supporting_rows(self, rule_indices: Indices) -> Iterator[tuple[int, tuple[int, ...], int]]:
        """The index, conclusion and supporting rows of each of the stored rules `rule_indices`."""
        records = self.store.iterate_records(rule_indices)
        for index, record in zip(rule_indices.tolist(), records, strict=True):
            matching_rows = self._find_matching_rows(record.attributes, self.codes[record.row].tolist())
            yield index, record.conclusion, matching_rows & self._get_conclusion_rows(record.conclusion)

    def find_covered_rows(self, rule_indices: Indices) -> int:
        """Return the rows that support at least one of the stored rules `rule_indices`."""
        covered_rows = 0
        for _, _, supporting_rows in self.iterate_supporting_rows(rule_indices):
            covered_rows |= supporting_rows
            if covered_rows == self.store.covered_rows:
                break
        return covered_rows
