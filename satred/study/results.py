"""The records of a study's results. Their field names are JSON keys and CSV columns."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import MAX_PREC, localcontext
from statistics import fmean, stdev
from typing import Literal, NamedTuple

from satred.reduction.results import Reduct
from satred.study.datasets import Amount


@dataclass(frozen=True)
class ExactResult:
    """The exact results for one data set that were computed within the time limit."""

    dataset: str
    criterion: str
    rows: int | None
    attributes: int
    # The cost of all attributes, the least cost of any preserving set found, and the proved bound.
    total: Amount
    best_known: Amount
    lower_bound: Amount
    # The number of reducts of each size, which is exact up to the size `counted_to`.
    by_size: Mapping[int, int]
    counted_to: int
    # The number of reducts that contain each attribute; None unless all were counted, as for a report.
    frequency: Mapping[str, int] | None

    @property
    def optimum(self) -> Amount | None:
        """None unless it is proved."""
        return self.best_known if self.best_known == self.lower_bound else None

    @property
    def reducts(self) -> int | None:
        return sum(self.by_size.values()) if self.counted_to >= self.attributes else None

    def get_exact_counts(self) -> dict[int, int]:
        """Return `by_size` without the sizes whose counts are only lower bounds."""
        return {size: count for size, count in self.by_size.items() if size <= self.counted_to}


class RunResult(NamedTuple):
    """One run of a heuristic. Unknown values are None, and only a preserving set has a gap."""

    dataset: str
    heuristic: str
    seed: int | None
    status: Literal["ok", "failed", "not applicable"]
    optimum: Amount | None
    optimum_proved: bool
    lower_bound: Amount
    size: int | None = None
    cost: Amount | None = None
    preserves: bool | None = None
    minimal: bool | None = None
    gap: Amount | None = None
    gap_at_least: Amount | None = None
    gap_at_most: Amount | None = None
    # The number of reducts with fewer attributes.
    shorter: int | None = None
    shorter_at_least: int | None = None
    seconds: float | None = None
    error: str | None = None
    attributes: Reduct | None = None

    def with_exact_result(self, exact: ExactResult) -> RunResult:
        """Return a copy with the optimum, the gaps and the number of shorter reducts."""
        run = self._replace(optimum=exact.optimum, optimum_proved=exact.optimum is not None)
        if not self.preserves or self.cost is None or self.size is None:
            return run
        shorter_count = sum(count for size, count in exact.by_size.items() if size < self.size)
        with localcontext(prec=MAX_PREC):
            return run._replace(
                gap=None if exact.optimum is None else self.cost - exact.optimum,
                gap_at_least=self.cost - exact.best_known,
                gap_at_most=self.cost - exact.lower_bound,
                shorter=shorter_count if self.size - 1 <= exact.counted_to else None,
                shorter_at_least=shorter_count,
            )


class RunSummary(NamedTuple):
    """One heuristic on one data set, over its seeds. Costs and gaps cover the preserving runs only."""

    dataset: str
    heuristic: str
    runs: int
    failed: int
    preserving: int
    minimal: int
    # The number of runs that reach the optimum, or None if the optimum is not proved.
    hits: int | None
    mean_size: float | None
    mean_cost: float | None
    sd_cost: float | None
    least_cost: Amount | None
    greatest_cost: Amount | None
    mean_gap: float | None
    mean_seconds: float | None

    @classmethod
    def from_runs(cls, runs: Sequence[RunResult]) -> RunSummary:
        costs = [run.cost for run in runs if run.preserves and run.cost is not None]
        return cls(
            dataset=runs[0].dataset,
            heuristic=runs[0].heuristic,
            runs=len(runs),
            failed=sum(run.status == "failed" for run in runs),
            preserving=len(costs),
            minimal=sum(bool(run.minimal) for run in runs),
            hits=sum(run.gap == 0 for run in runs) if runs[0].optimum_proved else None,
            mean_size=compute_mean(run.size for run in runs if run.preserves),
            mean_cost=compute_mean(costs),
            sd_cost=compute_sample_stdev(costs),
            least_cost=min(costs, default=None),
            greatest_cost=max(costs, default=None),
            mean_gap=compute_mean(run.gap for run in runs),
            mean_seconds=compute_mean(run.seconds for run in runs),
        )


class FoldAccuracy(NamedTuple):
    """One classifier on one fold, with the attributes that `selection` selected from its training rows."""

    dataset: str
    selection: str
    classifier: str
    fold: int
    size: int | None
    accuracy: float | None
    note: str | None


def group_runs(runs: Iterable[RunResult]) -> dict[tuple[str, str], list[RunResult]]:
    """Group `runs` by data set and heuristic, omitting those that are not applicable."""
    groups = defaultdict(list)
    for run in runs:
        if run.status != "not applicable":
            groups[run.dataset, run.heuristic].append(run)
    return dict(groups)


def compute_mean(values: Iterable[Amount | float | None]) -> float | None:
    """Ignores None, and returns None if no value remains."""
    floats = [float(value) for value in values if value is not None]
    return fmean(floats) if floats else None


def compute_sample_stdev(values: Sequence[Amount | float]) -> float | None:
    return stdev(map(float, values)) if len(values) > 1 else None
