"""Minimal decision rules: the conditions of a rule are one row's values on one of its local reducts.

The criterion's `rule_conclusion` defines the conclusion. This module has the entry points and the results;
`rule_search` has the search, and `conditions` the formatting of values.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import numpy as np

from satred.bitsets.bits import Indices
from satred.criteria.criterion import Criterion
from satred.criteria.registry import CRITERIA
from satred.data.decimals import parse_fraction
from satred.data.options import check_counts
from satred.data.table import MISSING
from satred.errors import InputError
from satred.formatting.display import Records
from satred.formatting.messages import format_count
from satred.reduction.query_runner import run_interruptibly
from satred.reduction.reduction import coerce_to_reduction
from satred.reduction.results import InterruptibleResult, Metadata
from satred.rules.conditions import RULE_COLUMNS, BaseRule, build_conclusions, build_condition
from satred.rules.cover import CoverSearch
from satred.rules.rule_search import RuleFilter, RuleSearch
from satred.rules.rule_store import RuleRecord, RuleStore
from satred.runtime.execution import ExecutionContext
from satred.runtime.status import Status

MAX_RULES = 2_000_000


@dataclass(frozen=True, repr=False)
class Rule(BaseRule):
    # The first row that induced the rule.
    row: str


@dataclass(frozen=True, eq=False, repr=False)
class Rules(InterruptibleResult):
    """Minimal rules, sorted by descending support. A cover is `complete` if it is proved minimum."""

    # The number of rows that support none of the rules.
    uncovered: int
    # Whether the cause of Status.TRUNCATED is MAX_RULES, and not `limit`.
    exceeded_maximum: bool
    # For a cover: a proved lower bound on the size of every cover. Otherwise None.
    lower_bound: int | None
    _store: RuleStore
    _order: Indices
    # Building millions of `Rule` objects takes seconds, so each is built on access.
    _build_rule: Callable[[RuleRecord], Rule]

    @property
    def finished(self) -> bool:
        """Whether the search ran to completion or to `limit`."""
        return self.status in (Status.COMPLETE, Status.TRUNCATED) and not self.exceeded_maximum

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(iter(self))

    def iterate_serialized(self) -> Iterator[list[bytes]]:
        """Yield in batches the output of `_serialize`, which `decision_rules` calls during the search."""
        return self._store.iterate_serialized(self._order)

    def __iter__(self) -> Iterator[Rule]:
        return map(self._build_rule, self._store.iterate_records(self._order))

    def __len__(self) -> int:
        return len(self._order)

    def __str__(self) -> str:
        summary = (
            f"{format_count(len(self), 'minimal rule')}, "
            f"with {format_count(self.uncovered, 'row')} supporting none"
        )
        if self.lower_bound is not None:
            proof = (
                "proved minimum" if self.complete else f"not proved minimum; lower bound {self.lower_bound}"
            )
            summary = f"a cover of {summary}, {proof}"
        return summary if self.complete else f"PARTIAL: {summary}"

    def build_records(self) -> Records:
        return Records((*RULE_COLUMNS, "row"), ((*rule.to_record(), rule.row) for rule in self))


def decision_rules(
    source: object,
    criterion: str | Criterion | None = None,
    *,
    max_size: int | None = None,
    min_support: int = 1,
    min_confidence: float | Decimal | str = 0,
    shortest: bool = False,
    cover: bool = False,
    limit: int | None = None,
    time_limit: float | None = None,
    _serialize: Callable[[Rule], bytes] | None = None,
    **options: Any,
) -> Rules:
    """The minimal rules of a Reduction, or of any source that `reduce` accepts with `options`.

    `max_size` bounds the number of conditions, `shortest` retains only each row's rules with the fewest
    conditions, and `limit` stops the search at that number of rules. `cover` selects a smallest subset
    of the rules that covers the same rows. `_serialize` is internal: see `Rules.iterate_serialized`.
    """
    reduction = coerce_to_reduction(source, criterion, options)
    check_counts(max_size=max_size, min_support=min_support, limit=limit)
    _check_rule_support(reduction.criterion_definition)
    rule_filter = RuleFilter(max_size, min_support, _parse_confidence(min_confidence), shortest)
    if cover and limit is not None:
        raise InputError("`cover` needs all rules, so it cannot be combined with `limit`")
    search = RuleSearch(reduction, rule_filter, reduction.start_execution(time_limit))
    return _find_cover(search) if cover else _list_rules(search, limit, _serialize)


def _parse_confidence(argument: float | Decimal | str) -> Fraction:
    confidence = Fraction(parse_fraction(argument, "`min_confidence`"))
    if not 0 <= confidence <= 1:
        raise InputError(f"`min_confidence` must be from 0 to 1, not {argument}", value=argument)
    return confidence


def _reject_too_many_rules(search: RuleSearch) -> None:
    """Under a time limit the caller accepts a partial result, so nothing is raised."""
    if not search.execution.deadline.is_finite:
        raise InputError(
            f"{search.reduction.source.source} has more than {MAX_RULES:,} minimal rules; "
            "request fewer with `max_size`, `min_support` or `shortest`"
        )


def _find_cover(search: RuleSearch) -> Rules:
    execution, store = search.execution, search.store
    cover_search = CoverSearch(search.system.object_count)
    build_rule = _make_rule_builder(search)
    is_listing_complete = False

    def list_rules(limited_execution: ExecutionContext) -> None:
        nonlocal is_listing_complete
        search.execution = limited_execution
        search.fill_store(MAX_RULES, None)
        is_listing_complete = store.count <= MAX_RULES

    def cover_remaining_rows(limited_execution: ExecutionContext) -> None:
        search.execution = limited_execution
        search.cover_remaining_rows()

    def run_search() -> None:
        # Each stage leaves half of the remaining time to the later ones.
        execution.run_with_timeout(execution.deadline.remaining_seconds / 2, list_rules)
        if not is_listing_complete:
            _reject_too_many_rules(search)
            execution.run_with_timeout(execution.deadline.remaining_seconds / 2, cover_remaining_rows)
        cover_search.collect_rules(search.iterate_supporting_rows(store.sort_rules()), execution)
        cover_search.minimize_cover(search.reduction.engine, execution)

    def build_result(status: Status) -> Rules:
        order = np.array(cover_search.select_rules(), np.intp)
        # The bound of an incomplete listing does not hold for covers with the unlisted rules.
        lower_bound = max(min(1, store.count), cover_search.lower_bound if is_listing_complete else 0)
        if status is Status.COMPLETE and not (is_listing_complete and lower_bound == len(order)):
            status = Status.TRUNCATED if store.count > MAX_RULES else Status.TIMED_OUT
        return Rules(
            _build_metadata(search),
            status=status,
            uncovered=search.system.object_count - search.find_covered_rows(order).bit_count(),
            exceeded_maximum=store.count > MAX_RULES,
            lower_bound=lower_bound,
            _store=store,
            _order=order,
            _build_rule=build_rule,
        )

    return run_interruptibly(run_search, build_result)


def _list_rules(search: RuleSearch, limit: int | None, serialize: Callable[[Rule], bytes] | None) -> Rules:
    build_rule = _make_rule_builder(search)
    # A later ordered rule can supersede an earlier one, so `limit` cannot stop that search.
    search_limit = math.inf if limit is None or search.direction else limit

    def exceeds_maximum() -> bool:
        return MAX_RULES < search.store.count <= search_limit

    def run_search() -> None:
        max_count = int(min(search_limit, MAX_RULES))
        search.fill_store(max_count, (lambda record: serialize(build_rule(record))) if serialize else None)
        if exceeds_maximum():
            _reject_too_many_rules(search)

    def build_result(status: Status) -> Rules:
        order = search.store.sort_rules()
        listed_order = order[:limit]
        is_sliced = len(listed_order) < len(order)
        if status is Status.COMPLETE and (is_sliced or exceeds_maximum()):
            status = Status.TRUNCATED
        covered_rows = search.find_covered_rows(listed_order) if is_sliced else search.store.covered_rows
        return Rules(
            _build_metadata(search),
            status=status,
            uncovered=search.system.object_count - covered_rows.bit_count(),
            exceeded_maximum=exceeds_maximum(),
            lower_bound=None,
            _store=search.store,
            _order=listed_order,
            _build_rule=build_rule,
        )

    return run_interruptibly(run_search, build_result)


def _check_rule_support(criterion: Criterion) -> None:
    if criterion.rule_conclusion is None:
        minimal_names = ", ".join(name for name, other in CRITERIA.items() if other.rule_conclusion)
        granular_names = " or ".join(name for name, other in CRITERIA.items() if other.has_granular_rules)
        raise InputError(
            f"there are no rules under {criterion.label}; use one of {minimal_names}, "
            f"or for granular rules {granular_names}",
            parameter="criterion",
            value=criterion.name,
        )


def _build_metadata(search: RuleSearch) -> Metadata:
    reduction, seconds = search.reduction, search.execution.deadline.elapsed_seconds
    settings = reduction.settings
    if reduction.constraints.tolerate:
        settings |= {"required_pairs": search.required_pair_count, "allowance": search.max_unseparated}
    return Metadata(reduction.criterion, search.engine, seconds, None, settings, reduction.notes)


def _make_rule_builder(search: RuleSearch) -> Callable[[RuleRecord], Rule]:
    # The closure must not reference `search`, so that the result does not retain its lookup tables.
    reduction, system, direction = search.reduction, search.system, search.direction
    codes, labels, missing_is_value = search.codes, search.labels, system.missing == "value"
    has_user_relation = reduction.criterion_definition.has_user_relation
    get_condition = cache(
        lambda attribute, code: build_condition(
            system.attributes[attribute], code, direction, has_user_relation
        )
    )
    get_conclusions = cache(lambda conclusion: build_conclusions(system, labels, conclusion, direction))
    get_row = cache(lambda row: (codes[row].tolist(), reduction.get_row_name(row)))

    def build_rule(record: RuleRecord) -> Rule:
        row_codes, row_name = get_row(record.row)
        conditions = [
            get_condition(attribute, row_codes[attribute])
            for attribute in record.attributes
            if missing_is_value or row_codes[attribute] != MISSING
        ]
        conclusions = get_conclusions(record.conclusion)
        return Rule(tuple(conditions), conclusions, record.support, record.matching, row_name)

    return build_rule
