"""The formatted tables of a study."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal

from satred.formatting.captioned_table import CaptionedTable
from satred.formatting.text_table import BoldText, TextTable
from satred.study.datasets import Amount
from satred.study.ranking import SIGNIFICANCE_LEVEL, Ranking
from satred.study.results import (
    ExactResult,
    FoldAccuracy,
    RunResult,
    RunSummary,
    compute_mean,
    compute_sample_stdev,
    group_runs,
)
from satred.study.study_data import StudyData

_EMPTY_CELL = "-"


def build_tables(study: StudyData) -> dict[str, CaptionedTable]:
    """Return the non-empty tables by name."""
    tables = {
        "runs": _tabulate_runs(study),
        "sizes": _tabulate_sizes(study),
        "overview": _tabulate_overview(study),
    }
    if study.ranking:
        tables |= {"ranks": _tabulate_ranks(study.ranking), "pairs": _tabulate_pairwise_tests(study.ranking)}
    for classifier in dict.fromkeys(score.classifier for score in study.accuracy):
        tables[f"accuracy-{classifier}"] = _tabulate_accuracy(study.accuracy, classifier)
    # Each table may be quoted alone, so each states the settings.
    settings = format_settings(study)
    tables = {
        name: replace(table, note=_join_sentences(settings, table.note)) for name, table in tables.items()
    }
    tables |= {"failures": _tabulate_failures(study), "notes": _tabulate_notes(study)}
    return {name: table for name, table in tables.items() if table.body.rows}


def format_settings(study: StudyData) -> str:
    """Return a sentence for each group of data sets with the same settings."""
    groups = defaultdict(list)
    for dataset, settings in study.settings.items():
        groups[settings].append(dataset)
    return " ".join(
        f"Settings for {', '.join(datasets)}: {settings}." if len(groups) > 1 else f"Settings: {settings}."
        for settings, datasets in groups.items()
    )


def format_number(value: Amount | float | None) -> str:
    if value is None:
        return _EMPTY_CELL
    if isinstance(value, float):
        return f"{value:.2g}" if 0 < abs(value) < 0.1 else f"{value:,.2f}".rstrip("0").rstrip(".")
    return f"{Decimal(value):.2e}" if isinstance(value, int) and value >= 10**12 else f"{Decimal(value):,f}"


def _join_sentences(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _format_range(low: Amount | float | None, high: Amount | float | None) -> str:
    return format_number(low) if low == high else f"{format_number(low)} to {format_number(high)}"


def _format_mean_and_stdev(values: Sequence[Amount | float]) -> str:
    if len(set(values)) < 2:
        return format_number(values[0] if values else None)
    return f"{format_number(compute_mean(values))} ± {format_number(compute_sample_stdev(values))}"


def _format_mean_percent(fractions: Iterable[float]) -> str:
    mean = compute_mean(fractions)
    return _EMPTY_CELL if mean is None else f"{100 * mean:.0f}%"


def _format_p_value(p_value: float, equals_sign: str = "") -> str:
    return "< 0.001" if p_value < 0.001 else f"{equals_sign}{p_value:.3f}"


def _format_optimum(exact: ExactResult) -> str:
    return f"≥ {format_number(exact.lower_bound)}" if exact.optimum is None else format_number(exact.optimum)


def _format_lower_bound_note(study: StudyData) -> str:
    if all(exact.optimum is not None for exact in study.datasets):
        return ""
    return "An optimum with ≥ is a lower bound: the proof exceeded the time limit."


def _format_run_count(count: int | None, summary: RunSummary) -> str:
    if count is None or summary.failed == summary.runs:
        return _EMPTY_CELL
    if summary.runs > 1:
        return f"{count}/{summary.runs}"
    return "yes" if count else "no"


def _format_shorter_count(runs: Sequence[RunResult]) -> str:
    counts = [run.shorter_at_least for run in runs if run.shorter_at_least is not None]
    if all(run.shorter is not None for run in runs if run.preserves):
        return _format_range(min(counts, default=None), max(counts, default=None))
    return f"≥ {format_number(min(counts))}"


def _tabulate_runs(study: StudyData) -> CaptionedTable:
    exact_results = {exact.dataset: exact for exact in study.datasets}
    rows = []
    for (dataset, heuristic), runs in group_runs(study.results).items():
        summary = RunSummary.from_runs(runs)
        sizes = [run.size for run in runs if run.status == "ok" and run.size is not None]
        row = [dataset, heuristic, _format_mean_and_stdev(sizes) if sizes else "failed"]
        if study.has_costs:
            row.append(_format_mean_and_stdev(_collect_costs(runs)))
        row += [
            _format_optimum(exact_results[dataset]),
            _format_range(
                compute_mean(run.gap_at_least for run in runs), compute_mean(run.gap_at_most for run in runs)
            ),
            _format_run_count(summary.preserving, summary),
            _format_run_count(summary.minimal, summary),
            _format_run_count(summary.hits, summary),
            _format_shorter_count(runs),
            _EMPTY_CELL if summary.mean_seconds is None else f"{summary.mean_seconds:.3f}",
        ]
        rows.append(row)
    header = ["data set", "heuristic", "size"]
    if study.has_costs:
        header.append("cost")
    header += ["optimum", "gap", "preserves", "minimal", "optimal", "shorter reducts", "seconds"]
    has_several_seeds = any(summary.runs > 1 for summary in study.summary)
    note = _join_sentences(
        "Over several seeds: mean ± standard deviation." if has_several_seeds else "",
        _format_lower_bound_note(study),
    )
    return CaptionedTable("Results", TextTable(header, rows, 2), note)


def _collect_costs(runs: Iterable[RunResult]) -> list[Amount]:
    return [run.cost for run in runs if run.status == "ok" and run.cost is not None]


def _format_cost_cell(runs: Sequence[RunResult]) -> str:
    costs = _collect_costs(runs)
    if not costs:
        return "failed" if runs else _EMPTY_CELL
    text = _format_mean_and_stdev(costs)
    if not all(run.preserves for run in runs):
        text += "†"
    if any(run.preserves and not run.minimal for run in runs):
        text += "*"
    return BoldText(text) if all(run.gap == 0 for run in runs) else text


def _tabulate_sizes(study: StudyData) -> CaptionedTable:
    groups = group_runs(study.results)
    names = study.heuristics
    rows = [
        [
            exact.dataset,
            format_number(exact.rows),
            format_number(exact.attributes),
            _format_optimum(exact),
            *(_format_cost_cell(groups.get((exact.dataset, name), ())) for name in names),
        ]
        for exact in study.datasets
    ]
    note = _join_sentences(
        "Bold: the proved optimum in every run. ±: standard deviation over seeds.",
        "*: some result preserves but is not minimal. †: some run gave no preserving set.",
        _format_lower_bound_note(study),
    )
    title = f"{'Cost' if study.has_costs else 'Size'} of each result"
    return CaptionedTable(
        title, TextTable(["data set", "rows", "attributes", "optimum", *names], rows, 1), note
    )


def _tabulate_overview(study: StudyData) -> CaptionedTable:
    optima = {exact.dataset: exact.optimum for exact in study.datasets if exact.optimum is not None}
    proved_summaries = [summary for summary in study.summary if summary.dataset in optima]
    rows = []
    for name in study.heuristics:
        summaries = [summary for summary in proved_summaries if summary.heuristic == name]
        if not summaries:
            continue
        mean_gaps = {
            summary.dataset: summary.mean_gap for summary in summaries if summary.mean_gap is not None
        }
        run_gaps = [run.gap for run in study.results if run.heuristic == name and run.gap is not None]
        cells = [
            f"{sum(summary.hits != summary.runs for summary in summaries)} of {len(summaries)}",
            _format_mean_percent((summary.hits or 0) / summary.runs for summary in summaries),
            format_number(compute_mean(mean_gaps.values())),
            _format_mean_percent(
                gap / float(optima[dataset]) for dataset, gap in mean_gaps.items() if optima[dataset]
            ),
            format_number(max(run_gaps, default=None)),
            _format_mean_percent(
                (summary.preserving - summary.minimal) / summary.runs for summary in summaries
            ),
            _format_mean_percent(
                (summary.runs - summary.failed - summary.preserving) / summary.runs for summary in summaries
            ),
            _format_mean_percent(summary.failed / summary.runs for summary in summaries),
        ]
        rows.append([name, *cells])
    header = ["heuristic", "misses on", "optimal", "mean gap", "relative gap", "worst gap"]
    header += ["not minimal", "not preserving", "failed"]
    note = (
        "Over the data sets with a proved optimum, each with equal weight. Only a preserving set has a gap."
    )
    return CaptionedTable("Distance from the optimum", TextTable(header, rows, 1), note)


def _tabulate_ranks(ranking: Ranking) -> CaptionedTable:
    note = f"Over the {len(ranking.datasets)} data sets on which all ran; 1 is best."
    if ranking.friedman_p is not None:
        p_value = _format_p_value(ranking.friedman_p, equals_sign="= ")
        note += f" Friedman test: statistic {ranking.friedman_statistic:.2f}, p {p_value}."
    rows = [[name, f"{rank:.2f}"] for name, rank in ranking.ranks.items()]
    return CaptionedTable("Average ranks", TextTable(["heuristic", "rank"], rows, 1), note)


def _tabulate_pairwise_tests(ranking: Ranking) -> CaptionedTable:
    rows = []
    for pair in ranking.pairs:
        counts = (pair.wins, len(ranking.datasets) - pair.wins - pair.losses, pair.losses)
        corrected_p = _format_p_value(pair.holm_p)
        if pair.holm_p < SIGNIFICANCE_LEVEL:
            corrected_p = BoldText(corrected_p)
        rows.append([pair.first, pair.second, *map(str, counts), _format_p_value(pair.p), corrected_p])
    note = f"Two-sided, excluding ties. Bold: below {SIGNIFICANCE_LEVEL} after Holm's correction."
    header = ["heuristic", "against", "wins", "ties", "losses", "p", "corrected p"]
    return CaptionedTable("Wilcoxon signed-rank tests", TextTable(header, rows, 2), note)


def _format_accuracy_cell(scores: Sequence[FoldAccuracy], fold_count: int) -> str:
    # A heuristic may be applicable in only some folds, whose mean is not comparable with the others.
    if len(scores) < fold_count:
        return _EMPTY_CELL
    percentages = [100 * score.accuracy for score in scores if score.accuracy is not None]
    if len(percentages) < len(scores):
        return "failed"
    marker = "†" if any(score.note for score in scores) else ""
    return f"{compute_mean(percentages):.1f} ± {compute_sample_stdev(percentages):.1f}{marker}"


def _tabulate_accuracy(scores: Iterable[FoldAccuracy], classifier: str) -> CaptionedTable:
    groups = defaultdict(list)
    for score in scores:
        if score.classifier == classifier:
            groups[score.dataset, score.selection].append(score)
    fold_count = max(map(len, groups.values()))
    datasets, selections = (list(dict.fromkeys(names)) for names in zip(*groups, strict=True))
    rows = [
        [dataset, *(_format_accuracy_cell(groups[dataset, name], fold_count) for name in selections)]
        for dataset in datasets
    ]
    note = "Mean ± standard deviation over folds, with the attributes selected separately in each."
    if any("†" in cell for row in rows for cell in row[1:]):
        note += " †: the best set found, not proved minimum."
    title = f"Accuracy in percent, {classifier}"
    return CaptionedTable(title, TextTable(["data set", *selections], rows, 1), note)


def _tabulate_failures(study: StudyData) -> CaptionedTable:
    errors: dict[tuple[str, str], str] = {}
    for run in study.results:
        if run.error:
            errors.setdefault((run.dataset, run.heuristic), run.error)
    for score in study.accuracy:
        if score.accuracy is None:
            errors.setdefault((score.dataset, f"{score.selection} in a fold"), score.note or "")
    rows = [[*key, error] for key, error in errors.items()]
    return CaptionedTable(
        "Runs without a result", TextTable(["data set", "heuristic", "first cause"], rows, 3)
    )


def _tabulate_notes(study: StudyData) -> CaptionedTable:
    rows = [[dataset, note.kind, note] for dataset, notes in study.notes_by_dataset.items() for note in notes]
    return CaptionedTable("Notes on the data sets", TextTable(["data set", "kind", "note"], rows, 3))
