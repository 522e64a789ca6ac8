"""The number of reducts of each size, and the number that contain each attribute."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from satred.data.options import check_counts
from satred.engines.attribute_frequency import FrequencyEnumeration
from satred.formatting.display import Records
from satred.reduction.estimate import Estimate, Interval, build_estimate_records
from satred.reduction.reduction import Reduction
from satred.reduction.results import Count, Metadata
from satred.runtime.status import Status
lazy from satred.engines.estimation.estimator import CountEstimator


@dataclass(frozen=True, eq=False, repr=False)
class Profile(Count):
    """A count whose `frequency` maps each attribute to the number of counted reducts that contain it."""

    frequency: Mapping[str, int]
    max_size: int | None = None

    def build_records(self) -> Records:
        return Records(("attribute", "reducts" if self.complete else "at_least"), self.frequency.items())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EstimatedProfile(Estimate, Profile):
    """An estimate with, for each attribute, the estimated number of reducts that contain it."""

    estimate_by_attribute: Mapping[str, int]
    interval_by_attribute: Mapping[str, Interval | None]

    def build_records(self) -> Records:
        return build_estimate_records("attribute", self.estimate_by_attribute, self.interval_by_attribute)


def profile(
    reduction: Reduction,
    max_size: int | None = None,
    *,
    estimate: bool = False,
    seed: int = 0,
    engine: str | None = None,
    time_limit: float | None = None,
) -> Profile:
    """Count the reducts of at most `max_size` attributes, by size and by attribute.

    With `estimate`, as in `Reduction.count`, the result is an `EstimatedProfile`.
    """
    check_counts(max_size=max_size)
    enumeration = FrequencyEnumeration(reduction.resolve_engine(engine), max_size)

    def count_frequencies() -> dict[str, int]:
        counts = enumeration.count_by_attribute()
        return {name: counts[index] for index, name in enumerate(reduction.attributes)}

    def build_profile(metadata: Metadata, status: Status) -> Profile:
        return Profile(metadata, status, enumeration.by_size, count_frequencies(), max_size)

    def build_estimated_profile(fields: dict[str, Any], estimator: CountEstimator | None) -> Profile:
        frequency = count_frequencies()
        entries: Mapping[str, tuple[int, Interval | None]] = {}
        if fields["status"] is Status.COMPLETE:
            entries = {name: (count, (count, count)) for name, count in frequency.items()}
        elif estimator and estimator.sample_count:
            entries = dict(zip(reduction.attributes, estimator.estimate_by_attribute(), strict=True))
        return EstimatedProfile(
            **fields,
            frequency=frequency,
            max_size=max_size,
            estimate_by_attribute={name: entry[0] for name, entry in entries.items()},
            interval_by_attribute={name: fields["interval"] and entry[1] for name, entry in entries.items()},
        )

    if estimate:
        return reduction.run_estimate(
            enumeration, build_estimated_profile, time_limit, seed, counts_attributes=True
        )
    return reduction.run_count(enumeration, build_profile, time_limit)
