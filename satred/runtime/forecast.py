"""Progress reports whose total is an estimate."""

from decimal import Decimal
from typing import NamedTuple, Self

from satred.runtime.progress import ProgressReport

# Each unit with its length in seconds. It is used from twice that length.
_TIME_UNITS = (("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("minutes", 60))
_MAX_FRACTION = 0.99


class Forecast(NamedTuple):
    """`done_count` of an estimated `total_count` items took `elapsed_seconds`. `done_count` is positive."""

    done_count: int
    total_count: int
    elapsed_seconds: float
    # Whether `total_count` has a confidence interval.
    is_reliable: bool

    @property
    def fraction(self) -> float:
        return min(_MAX_FRACTION, self.done_count / max(self.done_count, self.total_count))

    @property
    def remaining_seconds(self) -> Decimal:
        """At the rate so far. It can exceed the range of a float."""
        return Decimal(self.elapsed_seconds) * max(0, self.total_count - self.done_count) / self.done_count


class ForecastReport(ProgressReport):
    """A report whose text states its estimated `fraction` and remaining time."""

    def __new__(cls, status: str, forecast: Forecast) -> Self:
        label = "estimated" if forecast.is_reliable else "roughly estimated"
        percentage = f"{forecast.fraction:.0%}" if forecast.fraction >= 0.01 else "<1%"
        text = f"{label} {percentage} done, {_format_duration(forecast.remaining_seconds)} left; {status}"
        return super().__new__(cls, text, forecast.fraction)


def _format_duration(seconds: Decimal) -> str:
    for unit, unit_seconds in _TIME_UNITS:
        if (amount := seconds / unit_seconds) >= 2:
            return f"{amount:,.0f} {unit}" if amount < 10**6 else f"{amount:.0e} {unit}"
    return f"{max(seconds, Decimal(1)):.0f} s"
