"""Running one heuristic, and checking whether its result is a reduct."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from satred.bitsets import bits
from satred.criteria.criterion import Criterion
from satred.discernibility.pairs import PairProblem
from satred.errors import InputError, NoReductError, TimeLimitError
from satred.formatting.display import Records
from satred.formatting.messages import format_set
from satred.heuristics.heuristic_input import HeuristicInput, NotApplicableError
from satred.heuristics.registry import get_heuristic
from satred.reduction.reduction import Reduction, coerce_to_reduction
from satred.reduction.results import Check, Interrupted, Metadata, Reduct, Result
from satred.runtime.execution import ExecutionContext
from satred.runtime.status import Status


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Result):
    """The unmodified result of a heuristic, which need not be a reduct."""

    heuristic: str
    # None unless the heuristic is randomized.
    seed: int | None
    # None only if the heuristic was stopped before its first set.
    attributes: Reduct | None
    # How the heuristic and the check together ended, and how the heuristic alone did.
    status: Status
    heuristic_status: Status
    # None unless `status` is COMPLETE.
    check: Check | None

    @property
    def complete(self) -> bool:
        return self.status is Status.COMPLETE

    @property
    def size(self) -> int | None:
        return None if self.attributes is None else len(self.attributes)

    @property
    def preserves(self) -> bool | None:
        return None if self.check is None else self.check.preserves

    @property
    def minimal(self) -> bool | None:
        return None if self.check is None else self.check.minimal

    @property
    def summary(self) -> str:
        if self.attributes is None:
            return f"PARTIAL: {self.heuristic} has no set yet"
        prefix = f"size {self.size} by {self.heuristic}"
        if self.seed is not None:
            prefix += f" with seed {self.seed}"
        if self.check is None:
            reason = "not checked" if self.heuristic_status is Status.COMPLETE else "unfinished"
            return f"PARTIAL: {prefix}, {reason}"
        if not self.check.preserves:
            return f"{prefix}: not a reduct, as it does not preserve: {self.check.missed}"
        if self.check.smaller is not None:
            return f"{prefix}: not a reduct, as {format_set(self.check.smaller)} preserves too"
        return f"{prefix}: a reduct, though there may be smaller ones"

    def __str__(self) -> str:
        return self.summary if self.attributes is None else f"{format_set(self.attributes)}: {self.summary}"

    def build_records(self) -> Records:
        columns = ("heuristic", "attributes", "size", "preserves", "minimal")
        return Records(columns, [[getattr(self, name) for name in columns]])


def heuristic(
    name: str,
    source: object,
    criterion: str | Criterion | None = None,
    *,
    seed: int = 0,
    time_limit: float | None = None,
    **options: Any,
) -> Selection:
    """Run the heuristic `name` on a Reduction, or on any `source` that `reduce` accepts with `options`."""
    is_randomized = get_heuristic(name).is_randomized
    reduction = coerce_to_reduction(source, criterion, options)
    execution = reduction.start_execution(time_limit)
    attributes, heuristic_seconds = None, None

    def build_selection(status: Status, check: Check | None = None) -> Selection:
        seconds = execution.deadline.elapsed_seconds if heuristic_seconds is None else heuristic_seconds
        return Selection(
            Metadata(
                reduction.criterion,
                "none",
                seconds,
                reduction.clause_count,
                reduction.settings,
                reduction.notes,
            ),
            heuristic=name,
            seed=int(seed) if is_randomized else None,
            attributes=attributes,
            status=status,
            heuristic_status=status if heuristic_seconds is None else Status.COMPLETE,
            check=check,
        )

    try:
        for subset in iterate_selections(name, reduction, seed, execution):
            attributes = reduction.decode_subset(subset)
        heuristic_seconds = execution.deadline.elapsed_seconds
        remaining_seconds = None if time_limit is None else max(0.0, time_limit - heuristic_seconds)
        check = reduction.check(attributes or (), time_limit=remaining_seconds)
    except TimeLimitError:
        return build_selection(Status.TIMED_OUT)
    except KeyboardInterrupt:
        raise Interrupted(build_selection(Status.INTERRUPTED)) from None
    return build_selection(Status.COMPLETE, check)


def iterate_selections(
    name: str, reduction: Reduction, seed: int, execution: ExecutionContext
) -> Iterator[int]:
    """The intermediate subsets of the heuristic `name`. The last one is its result."""
    if not (hasattr(seed, "__index__") and seed >= 0):
        raise InputError(f"`seed` must be an integer of at least 0, not {seed!r}", value=seed)
    problem = reduction.build_problem(execution)
    full_mask = bits.make_full_mask(problem.attribute_count)
    if not isinstance(problem, PairProblem) and not problem.is_preserving(full_mask, execution):
        if not problem.monotone:
            raise NotApplicableError(f"{name} needs the set of all allowed attributes to preserve")
        cause = (
            "the forbidden attributes are needed"
            if reduction.constraints.forbidden
            else "one of its clauses is empty"
        )
        raise NoReductError(f"{reduction.source.source} has no reduct: {cause}")
    execution.progress.status = f"running {name}"
    inputs = HeuristicInput(
        name,
        reduction.criterion_definition,
        reduction.system,
        problem,
        reduction.compile_criterion(execution),
        reduction.constraints,
        seed,
        execution,
    )
    run_heuristic = get_heuristic(name).load_function()
    return run_heuristic(inputs)
