"""Running a case, and reporting the results as a Markdown table or a chart."""

import math
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

lazy from matplotlib.figure import Figure

from benchmarks.bench import Case
from benchmarks.measure import Measurement


class Row(NamedTuple):
    name: str
    ours: Measurement
    baselines: dict[str, Measurement]
    extras: dict[str, Measurement]

    @property
    def answers(self) -> set[object]:
        """A subject that solves a different problem answers `...`."""
        measurements = (self.ours, *self.baselines.values(), *self.extras.values())
        return {measurement.answer for measurement in measurements} - {None, ...}

    @property
    def ratio(self) -> float | None:
        """How many times as fast as the best baseline satred is."""
        if not self.baselines or self.ours.answer is None:
            return None
        return min(baseline.seconds for baseline in self.baselines.values()) / self.ours.seconds

    @property
    def is_lower_bound(self) -> bool:
        """No baseline finished, so that the true ratio is larger."""
        return all(baseline.answer is None for baseline in self.baselines.values())


def run_case(case: Case, timeout: float) -> Row:
    rows = [_run_round(case, timeout) for _ in range(case.rounds)]
    get_seconds = attrgetter("seconds")
    return rows[0]._replace(
        ours=min((row.ours for row in rows), key=get_seconds),
        baselines={
            name: min((row.baselines[name] for row in rows), key=get_seconds) for name in rows[0].baselines
        },
    )


def _run_round(case: Case, timeout: float) -> Row:
    ours, baselines, baseline_timeout = case.ours.measure(max(timeout, case.min_timeout)), {}, timeout
    for name, baseline in case.baselines.items():
        if baseline:
            baselines[name] = baseline.measure(baseline_timeout)
            # Only the fastest counts, so later baselines get a timeout slightly above its time.
            baseline_timeout = min(baseline_timeout, math.ceil(1.5 * baselines[name].seconds))
    extras = {name: extra.measure(timeout) for name, extra in case.extras.items() if extra}
    return Row(case.name, ours, baselines, extras)


def _format_number(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}" if number >= 1 else f"{number:.2g}"


def _format_seconds(measurement: Measurement | None) -> str:
    if measurement is None:
        return ""
    seconds = _format_number(measurement.seconds)
    return f"> {seconds}" if measurement.answer is None else seconds


def format_table(rows: Sequence[Row]) -> Iterator[str]:
    baselines = dict.fromkeys(name for row in rows for name in row.baselines)
    extras = dict.fromkeys(name for row in rows for name in row.extras)
    ratio_header = ["Ratio"] if baselines else []
    header = ["Input", "Answer", "satred", "MB", *baselines, *ratio_header, *extras]
    yield f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}"
    for row in rows:
        answers = " / ".join(f"{answer:,}" for answer in row.answers)
        cells = [
            row.name,
            f"DISAGREE: {answers}" if len(row.answers) > 1 else answers,
            _format_seconds(row.ours),
            _format_number(row.ours.megabytes) if row.ours.megabytes else "",
            *(_format_seconds(row.baselines.get(name)) for name in baselines),
        ]
        if baselines:
            cells.append(_format_ratio(row))
        cells += [_format_seconds(row.extras.get(name)) for name in extras]
        yield f"| {' | '.join(cells)} |"
    if len(ratios := [row.ratio for row in rows if row.ratio]) > 1:
        qualifier = "at least " if any(row.is_lower_bound for row in rows if row.ratio) else ""
        yield f"\nGeometric mean of the ratios: {qualifier}{_format_number(geometric_mean(ratios))}."


def _format_ratio(row: Row) -> str:
    if row.ratio is None:
        return ""
    return f"**> {_format_number(row.ratio)}**" if row.is_lower_bound else f"**{_format_number(row.ratio)}**"


def plot_ratios(suites: Mapping[str, Sequence[Row]], path: Path) -> None:
    """A line per suite, and a mark per input at its ratio."""
    suites = {name: rows for name, rows in suites.items() if any(row.ratio for row in rows)}
    figure = Figure(figsize=(7.5, 1.2 + 0.35 * len(suites)), layout="constrained")
    axes = figure.subplots()
    for is_lower_bound, marker, label in (
        (False, "o", "one input"),
        (True, ">", "at least: no peer finished"),
    ):
        points = [
            (row.ratio, line)
            for line, rows in enumerate(suites.values())
            for row in rows
            if row.ratio and row.is_lower_bound == is_lower_bound
        ]
        if points:
            axes.scatter(*zip(*points, strict=True), marker=marker, label=label, color="#1f5f9f", alpha=0.7)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.axvline(10, color="grey", linewidth=0.8, linestyle=":")
    axes.set(xscale="log", xlabel="times as fast as the fastest peer", ylim=(len(suites) - 0.5, -0.5))
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.set_yticks(range(len(suites)), list(suites))
    axes.grid(axis="y", alpha=0.25)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    figure.savefig(path, dpi=130)
