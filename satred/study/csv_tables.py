"""The CSV files of a report, with one observation per row."""

import csv
import io
from collections.abc import Iterable, Sequence
from decimal import Decimal

from satred.formatting.escaping import escape_csv, escape_formula
from satred.study.ranking import PairwiseTest
from satred.study.results import FoldAccuracy, RunResult, RunSummary
from satred.study.study_data import StudyData

CSV_STEMS = (
    "results",
    "summary",
    "datasets",
    "notes",
    "lengths",
    "frequencies",
    "ranks",
    "pairs",
    "accuracy",
)
_DATASET_FIELDS = (
    "dataset",
    "criterion",
    "rows",
    "attributes",
    "optimum",
    "lower_bound",
    "best_known",
    "reducts",
)


def format_csv_files(study: StudyData) -> dict[str, str]:
    """Return the content of each file by its stem, one of CSV_STEMS."""
    dataset_rows = (
        [*(getattr(exact, field) for field in _DATASET_FIELDS), study.settings[exact.dataset]]
        for exact in study.datasets
    )
    note_rows = (
        (dataset, note.kind, note, note.columns or None)
        for dataset, notes in study.notes_by_dataset.items()
        for note in notes
    )
    length_rows = (
        (exact.dataset, *item) for exact in study.datasets for item in exact.get_exact_counts().items()
    )
    frequency_rows = (
        (exact.dataset, *item) for exact in study.datasets for item in (exact.frequency or {}).items()
    )
    files = {
        "results": format_csv(RunResult._fields, study.results),
        "summary": format_csv(RunSummary._fields, study.summary),
        "datasets": format_csv((*_DATASET_FIELDS, "settings"), dataset_rows),
        "notes": format_csv(("dataset", "kind", "text", "columns"), note_rows),
        "lengths": format_csv(("dataset", "length", "reducts"), length_rows),
        "frequencies": format_csv(("dataset", "attribute", "reducts"), frequency_rows),
    }
    if study.ranking:
        files["ranks"] = format_csv(("heuristic", "rank"), study.ranking.ranks.items())
        files["pairs"] = format_csv(PairwiseTest._fields, study.ranking.pairs)
    if study.accuracy:
        files["accuracy"] = format_csv(FoldAccuracy._fields, study.accuracy)
    return files


def format_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Text that a spreadsheet would evaluate as a formula is prefixed with an apostrophe."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows([header, *([*map(_convert_cell, row)] for row in rows)])
    return buffer.getvalue()


def _convert_cell(value: object) -> object:
    if isinstance(value, tuple):
        value = ",".join(map(escape_csv, value)) or "{}"
    if isinstance(value, str):
        return escape_formula(value)
    if isinstance(value, bool):
        return str(value).lower()
    return f"{Decimal(value):f}" if isinstance(value, int | Decimal) else value
