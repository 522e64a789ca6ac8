"""The figures of reduct lengths, attribute frequencies and gaps, and the critical-difference diagram."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal

from satred.formatting.messages import format_count
from satred.formatting.plot_style import COLOURS, GREY, Axes, Figure, create_figure, format_label, save_figure
from satred.reduction.estimate import format_estimate
from satred.reduction.profile import EstimatedProfile, Profile
from satred.runtime.extras import import_extra
from satred.runtime.files import FilePath
from satred.study.ranking import SIGNIFICANCE_LEVEL, Ranking
from satred.study.results import ExactResult, RunResult, compute_mean, group_runs
from satred.study.tables import format_number

_MAX_FREQUENCY_BARS = 60
_MAX_LABELLED_LENGTH_BARS = 50
_MAX_LINEAR_GAP = 12
_WIDTH_INCHES = 6.5
_BLUE, _ORANGE = COLOURS[:2]


def plot_profile(
    profile: Profile, path: FilePath | None = None, inputs: Iterable[FilePath | None] = ()
) -> Figure:
    """Plot the reduct lengths and attribute frequencies, and save them to `path` as PNG, PDF or SVG."""
    height = _compute_frequency_height(profile.frequency)
    with create_figure(_WIDTH_INCHES, 2.8 + height) as figure:
        subfigures = figure.subfigures(2, height_ratios=[2.8, height])
        length_axes, frequency_axes = (subfigure.subplots() for subfigure in subfigures)
        size_limit = "" if profile.max_size is None else f" of length at most {profile.max_size}"
        title = f"{_format_reduct_count(profile.count)}{size_limit}, {profile.criterion}"
        by_size, frequency, reduct_count = profile.by_size, profile.frequency, profile.count
        has_all_reducts = profile.complete and profile.max_size is None
        format_value: Callable[[int], str] = format_number
        uncertain_names: set[str] = set()
        if isinstance(profile, EstimatedProfile) and profile.estimate is not None and not profile.complete:
            by_size, frequency = profile.estimate_by_size, profile.estimate_by_attribute
            reduct_count, format_value = profile.estimate, _format_estimated_number
            uncertain_names = {name for name in frequency if not profile.interval_by_attribute[name]}
            remark = format_estimate(reduct_count, profile.interval, " reducts", "UNRELIABLE: no interval")
            title = f"ESTIMATE{size_limit}, {profile.criterion}:\n{remark}"
        elif not profile.complete:
            title = f"PARTIAL, not a fair sample: the first {title}"
        length_axes.set_title(title)
        _draw_length_bars(length_axes, by_size, format_value)
        length_axes.set_xlabel("length")
        _draw_frequency_bars(
            frequency_axes,
            frequency,
            reduct_count,
            format_value,
            uncertain_names,
            has_all_reducts=has_all_reducts,
        )
    if path is not None:
        save_figure(figure, path, inputs)
    return figure


def plot_lengths(exact: ExactResult, runs: Sequence[RunResult]) -> Figure:
    """Plot the distribution of reduct lengths, and below it the sizes that each heuristic returned."""
    successful_runs = [run for run in runs if run.status == "ok"]
    names = list(dict.fromkeys(run.heuristic for run in successful_runs))
    counts_by_size = exact.get_exact_counts()
    height = 0.2 * len(names) + 0.15
    with create_figure(_WIDTH_INCHES, 2.9 + height) as figure:
        length_axes, run_axes = figure.subplots(2, sharex=True, height_ratios=[2, height])
        if exact.reducts is None:
            subtitle = "PARTIAL, not all lengths were counted in time"
        else:
            subtitle = _format_reduct_count(exact.reducts)
        length_axes.set_title(f"{format_label(exact.dataset)}: {subtitle}")
        _draw_length_bars(length_axes, counts_by_size)
        for y, name in enumerate(names):
            run_counts = Counter(
                (run.size, run.preserves) for run in successful_runs if run.heuristic == name
            )
            for (size, preserves), run_count in run_counts.items():
                area = 12 + 28 * run_count / run_counts.total()
                run_axes.scatter(size, y, area, _BLUE if preserves else _ORANGE, "o" if preserves else "x")
        sizes = [*counts_by_size, *(run.size for run in runs if run.size is not None)]
        x_label = "length"
        # With costs, the optimum is a Decimal and not a length.
        if isinstance(exact.optimum, int):
            sizes.append(exact.optimum)
            run_axes.axvline(exact.optimum, color="dimgrey", ls="--", lw=0.8, zorder=0)
            x_label += "; dashed: the minimum"
        if any(run.preserves is False for run in runs):
            x_label += "; a cross does not preserve"
        x_min, x_max = min(sizes, default=0) - 0.7, max(sizes, default=0) + 0.7
        padding = 1 if x_max - x_min < 3 else 0
        run_axes.set_xlim(x_min - padding, x_max + padding)
        if exact.reducts is None:
            length_axes.axvspan(
                exact.counted_to + 0.5, x_max + 1, color=GREY, alpha=0.25, lw=0, label="not counted"
            )
            length_axes.legend(loc="upper right")
        _set_row_labels(run_axes, names)
        run_axes.grid(axis="y")
        run_axes.set_xlabel(x_label)
    return figure


def plot_frequencies(exact: ExactResult) -> Figure:
    assert exact.frequency is not None and exact.reducts is not None
    with create_figure(_WIDTH_INCHES, _compute_frequency_height(exact.frequency) + 0.3) as figure:
        axes = figure.subplots()
        axes.set_title(f"{format_label(exact.dataset)}: {_format_reduct_count(exact.reducts)}")
        _draw_frequency_bars(axes, exact.frequency, exact.reducts, has_all_reducts=True)
    return figure


def plot_gaps(runs: Sequence[RunResult], names: Sequence[str], has_costs: bool) -> Figure:
    """Plot a row for each heuristic in `names`, with a marker per data set and a bar for their mean."""
    with create_figure(_WIDTH_INCHES, 1 + 0.42 * len(names)) as figure:
        axes = figure.subplots()
        for y, name in enumerate(names):
            _draw_gap_row(axes, y, [run for run in runs if run.heuristic == name])
        _set_row_labels(axes, names)
        max_gap = max((float(run.gap) for run in runs if run.gap), default=1)
        axes.spines["left"].set_position(("outward", 6))
        if not has_costs and max_gap > _MAX_LINEAR_GAP:
            # On a linear scale, an outlier would make the gaps 0, 1 and 2 indistinguishable.
            axes.set_xscale("symlog", linthresh=2, linscale=0.5)
            ticks = [0, *(mantissa * 10**exponent for exponent in range(6) for mantissa in (1, 2, 5))]
            axes.set_xticks(ticks, [*map(format_number, ticks)])
        elif not has_costs:
            _set_integer_ticks(axes.xaxis)
        axes.set_xlim(0, 1.05 * max_gap)
        axes.grid(axis="x")
        unit = "cost" if has_costs else "attributes"
        x_label = f"{unit} above the proved optimum (dots: data sets; bar: their mean)"
        if any(run.preserves is False for run in runs):
            x_label += "\ncrosses: gaps of the preserving runs only, so biased in the heuristic's favour"
        axes.set_xlabel(x_label)
    return figure


def _draw_gap_row(axes: Axes, y: int, runs: Sequence[RunResult]) -> None:
    """Draw the `runs` of one heuristic, with crosses and a caption if any set does not preserve."""
    groups = group_runs(run for run in runs if run.gap is not None)
    mean_gaps = [compute_mean(run.gap for run in group) for group in groups.values()]
    checked_count = sum(run.preserves is not None for run in runs)
    invalid_count = sum(run.preserves is False for run in runs)
    axes.barh(y, compute_mean(mean_gaps) or 0, 0.76, color=GREY, alpha=0.6)
    colour, marker, line_width = (_ORANGE, "x", 0.9) if invalid_count else (_BLUE, "o", 0)
    for gap, count in Counter(mean_gaps).items():
        offsets = [y + (index - (count - 1) / 2) * min(0.16, 0.7 / count) for index in range(count)]
        axes.scatter(
            [gap] * count, offsets, 12, colour, marker, linewidths=line_width, clip_on=False, zorder=3
        )
    if invalid_count:
        text = f"does not preserve\nin {invalid_count:,} of {format_count(checked_count, 'run')}"
        axes.text(1.02, y, text, transform=axes.get_yaxis_transform(), va="center", color=_ORANGE)
    if not mean_gaps:
        axes.text(0, y, " no gap is known", va="center", color="dimgrey")


def plot_critical_difference(ranking: Ranking) -> Figure:
    ranks = list(ranking.ranks.values())
    cliques = ranking.find_cliques()
    heuristic_count = len(ranks)
    left_label_count = (len(ranks) + 1) // 2
    first_label_y = 0.6 + 0.45 * len(cliques)
    with create_figure(_WIDTH_INCHES, 1 + 0.24 * (first_label_y + left_label_count)) as figure:
        axes = figure.subplots()
        margin = 0.03 * (heuristic_count - 1)
        for index, (name, rank) in enumerate(ranking.ranks.items()):
            if index < left_label_count:
                x, y, alignment = 1 - margin, first_label_y + index, "right"
            else:
                x = heuristic_count + margin
                y = first_label_y + heuristic_count - 1 - index
                alignment = "left"
            axes.plot([rank, rank, x], [0, y, y], color="black", lw=0.8, clip_on=False)
            axes.text(x, y, f" {format_label(name, 24)} ({rank:.2f}) ", ha=alignment, va="center")
        for level, (first, last) in enumerate(cliques, 1):
            endpoints = [ranks[first] - margin / 3, ranks[last] + margin / 3]
            axes.plot(endpoints, [0.45 * level] * 2, color=_BLUE, lw=3.5, clip_on=False)
        axes.set(
            xlim=(1, heuristic_count),
            ylim=(first_label_y + left_label_count - 0.5, 0),
            xticks=range(1, heuristic_count + 1),
            yticks=[],
        )
        axes.xaxis.tick_top()
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.spines["top"].set_visible(True)
        axes.set_title(f"Average rank over {len(ranking.datasets)} data sets")
        axes.set_xlabel(f"a bar joins those that do not differ (Wilcoxon-Holm, {SIGNIFICANCE_LEVEL})")
    return figure


def _format_reduct_count(count: int) -> str:
    return "1 reduct" if count == 1 else f"{format_number(count)} reducts"


def _format_estimated_number(estimate: int) -> str:
    return f"~{estimate:,}" if estimate < 10**4 else f"~{Decimal(estimate):.1e}"


def _set_integer_ticks(axis: Axes) -> None:
    axis.set_major_locator(import_extra("matplotlib.ticker", "plot").MaxNLocator(integer=True, min_n_ticks=1))


def _set_row_labels(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), [*map(format_label, names)])
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def _draw_length_bars(
    axes: Axes, counts_by_size: Mapping[int, int], format_value: Callable[[int], str] = format_number
) -> None:
    """Counts can overflow a float, so a logarithmic chart plots their log10 on a linear axis."""
    counts = list(counts_by_size.values())
    is_logarithmic = max(counts, default=0) > min(10**6, 50 * min(counts, default=0))
    baseline = -0.3 if is_logarithmic else 0
    heights = [math.log10(count) - baseline if is_logarithmic else count for count in counts]
    bars = axes.bar(
        list(counts_by_size), heights, 0.8 if len(counts) < 60 else 1, bottom=baseline, color=GREY
    )
    labels = [*map(format_value, counts)]
    slot_count = max(counts_by_size, default=0) - min(counts_by_size, default=0) + 5
    max_label_length = max(map(len, labels), default=0)
    y_margin = 0.12
    if slot_count <= _MAX_LABELLED_LENGTH_BARS:
        is_vertical = slot_count * max_label_length > 80
        axes.bar_label(bars, labels, fontsize=7, padding=2, rotation=90 if is_vertical else 0)
        if is_vertical:
            y_margin = 0.05 * max_label_length
    axes.margins(y=y_margin)
    _set_integer_ticks(axes.xaxis)
    _set_integer_ticks(axes.yaxis)
    if is_logarithmic:
        axes.yaxis.set_major_formatter(
            lambda exponent, _: f"{10 ** int(exponent):,}" if max(heights) < 8 else f"1e{exponent:.0f}"
        )
    if counts:
        axes.set_xlim(min(counts_by_size) - 1.5, max(counts_by_size) + 1.5)
    else:
        axes.set_yticks([])
    axes.set_ylabel("reducts (log scale)" if is_logarithmic else "reducts")


def _compute_frequency_height(frequency: Mapping[str, int]) -> float:
    return 0.7 + 0.15 * max(2, min(len(frequency), _MAX_FREQUENCY_BARS))


def _draw_frequency_bars(
    axes: Axes,
    frequency: Mapping[str, int],
    reduct_count: int,
    format_value: Callable[[int], str] = format_number,
    uncertain_names: Collection[str] = (),
    *,
    has_all_reducts: bool,
) -> None:
    entries = sorted(frequency.items(), key=lambda entry: entry[1], reverse=True)
    core_size = sum(count == reduct_count > 0 for _, count in entries)
    if len(entries) > _MAX_FREQUENCY_BARS and core_size > 3:
        entries[:core_size] = [(f"each of {core_size:,} attributes", reduct_count)]
    omitted_count = max(0, len(entries) - _MAX_FREQUENCY_BARS)
    del entries[_MAX_FREQUENCY_BARS:]
    percentages = [float(100 * Decimal(count) / (reduct_count or 1)) for _, count in entries]
    colours = [
        GREY if name in uncertain_names else _ORANGE if count == reduct_count else _BLUE
        for name, count in entries
    ]
    bars = axes.barh(range(len(entries)), percentages, 0.75, color=colours)
    axes.bar_label(bars, [format_value(count) for _, count in entries], fontsize=7, padding=2)
    _set_row_labels(axes, [name for name, _ in entries])
    max_tick = 10 * math.ceil(max(percentages, default=0) / 10) or 100
    axes.set(xlim=(0, 1.18 * max_tick), xticks=range(0, max_tick + 1, 10))
    axes.spines["bottom"].set_bounds(0, max_tick)
    axes.tick_params(axis="y", labelsize=8)
    x_label = f"% of {'all' if has_all_reducts else 'these'} reducts that contain the attribute"
    if core_size and has_all_reducts:
        x_label += "; orange: the core"
    if omitted_count:
        x_label += f"; {omitted_count:,} more not shown"
    if GREY in colours:
        x_label += "\ngrey: no interval, so possibly noise; sample for longer"
    axes.set_xlabel(x_label)
