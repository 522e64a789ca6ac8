"""The result of a count with `estimate=True`."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from satred.engines.estimation.monitor import EnumerationMonitor
from satred.formatting.display import Records
from satred.formatting.messages import format_count
from satred.reduction.results import Count
lazy from satred.engines.estimation.statistics import MIN_SAMPLE_COUNT

DEFAULT_ESTIMATE_SECONDS = 5.0

type Interval = tuple[int, int]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(Count):
    """A count with an unbiased estimate. `count` and `by_size` hold only the reducts that were counted.

    If the count is `complete`, each estimate and both bounds of its interval equal the exact number.
    """

    # None if no sample was finished.
    estimate: int | None
    # A 95% confidence interval; None if the samples do not support one.
    interval: Interval | None
    estimate_by_size: Mapping[int, int]
    interval_by_size: Mapping[int, Interval | None]
    # Why `estimate` or `interval` is None.
    caveat: str | None
    samples: int
    seed: int

    def __str__(self) -> str:
        if self.complete or self.estimate is None:
            return "; ".join(filter(None, [super().__str__(), self.caveat]))
        return f"ESTIMATE: {format_estimate(self.estimate, self.interval, ' reducts', self.caveat)}"

    def build_records(self) -> Records:
        return build_estimate_records("size", self.estimate_by_size, self.interval_by_size)


def build_estimate_records[Key](
    key_name: str, estimates: Mapping[Key, int], intervals: Mapping[Key, Interval | None]
) -> Records:
    rows = ((key, estimate, *(intervals[key] or (None, None))) for key, estimate in estimates.items())
    return Records((key_name, "estimate", "low", "high"), rows)


def build_estimate_fields(count: Count, monitor: EnumerationMonitor) -> dict[str, Any]:
    """The fields of the Estimate that extends `count`, except `seed`."""
    estimator = monitor.estimator
    sample_count = estimator.sample_count if estimator else 0
    caveat = None
    estimate: int | None = None
    interval: Interval | None = None
    by_size: Mapping[int, tuple[int, Interval | None]] = {}
    if count.complete:
        estimate, interval = count.count, (count.count, count.count)
        by_size = {size: (exact, (exact, exact)) for size, exact in count.by_size.items()}
    elif estimator and sample_count:
        (estimate, interval) = estimator.estimate_total()
        by_size = estimator.estimate_by_size()
        if sample_count < MIN_SAMPLE_COUNT:
            caveat = f"no interval from only {format_count(sample_count, 'sample')}"
        elif not estimate:
            caveat = "no interval, as the samples found no reduct"
        elif interval is None:
            caveat = "no interval, as the samples are too heavy-tailed; the true count may be far higher"
        if caveat:
            # Samples that miss most of the total cannot be trusted for any size.
            by_size = {size: (entry[0], None) for size, entry in by_size.items()}
    else:
        cause = "no sample was finished" if monitor.is_monotone else "the criterion is not monotone"
        caveat = f"no estimate, as {cause}"
    return vars(count) | {
        "estimate": estimate,
        "interval": interval,
        "estimate_by_size": {size: entry[0] for size, entry in by_size.items()},
        "interval_by_size": {size: entry[1] for size, entry in by_size.items()},
        "caveat": caveat,
        "samples": sample_count,
    }


def to_scientific(estimate: int) -> Decimal:
    """`estimate` without its trailing zeros if it is large, so that it prints with an exponent."""
    return Decimal(estimate) if estimate < 10**6 else Decimal(estimate).normalize()


def format_estimate(
    estimate: int, interval: Interval | None, unit: str = "", caveat: str | None = None
) -> str:
    remark = caveat or "no interval"
    if interval is not None:
        remark = f"95% interval {format_rounded(interval[0])} to {format_rounded(interval[1])}"
    return f"about {format_rounded(estimate)}{unit} ({remark})"


def format_rounded(estimate: int) -> str:
    return str(estimate) if estimate < 10**6 else f"{to_scientific(estimate):e}"
