"""The self-contained HTML page of a report, rendered from templates/report.html."""

import base64
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from satred.formatting.captioned_table import CaptionedTable
from satred.formatting.plot_style import Figure
from satred.formatting.text_table import TextTable
from satred.runtime.extras import import_extra
from satred.study import figures
from satred.study.study_data import StudyData
from satred.study.tables import build_tables

_MAX_SLUG_LENGTH = 60

# Saves a figure under a file stem, and returns it as SVG.
type FigureExporter = Callable[[str, Figure], bytes]


class _DatasetSection(NamedTuple):
    name: str
    runs_table: CaptionedTable | None
    # Data URIs.
    lengths_image: str
    frequencies_image: str | None


def render_html_report(study: StudyData, export_figure: FigureExporter) -> str:
    def embed_figure(stem: str, figure: Figure) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(export_figure(stem, figure)).decode()

    tables = build_tables(study)
    runs_table = tables.pop("runs", None)
    leading_tables = [tables.pop(name) for name in ("overview", "sizes") if name in tables]
    jinja2 = import_extra("jinja2", "study")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("satred.study"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    page: str = environment.get_template("report.html").render(
        leading_tables=leading_tables,
        gaps_image=embed_figure("gaps", figures.plot_gaps(study.results, study.heuristics, study.has_costs)),
        ranks_image=study.ranking and embed_figure("ranks", figures.plot_critical_difference(study.ranking)),
        other_tables=tables.values(),
        sections=list(_iterate_sections(study, runs_table, embed_figure)),
        provenance_tables=[_tabulate_settings(study), _tabulate_inputs(study)],
    )
    return page


def _iterate_sections(
    study: StudyData, runs_table: CaptionedTable | None, embed_figure: Callable[[str, Figure], str]
) -> Iterator[_DatasetSection]:
    used_slugs: set[str] = set()
    for exact in study.datasets:
        slug = re.sub(r"[^a-z0-9]+", "-", exact.dataset.lower()).strip("-")[:_MAX_SLUG_LENGTH] or "table"
        while slug in used_slugs:
            slug += "-"
        used_slugs.add(slug)
        table = None
        if runs_table:
            rows = [row[1:] for row in runs_table.body.rows if row[0] == exact.dataset]
            table = CaptionedTable(
                f"Criterion {exact.criterion}",
                TextTable(runs_table.body.header[1:], rows, 1),
                f"Settings: {study.settings[exact.dataset]}.",
            )
        runs = [run for run in study.results if run.dataset == exact.dataset]
        lengths_image = embed_figure(f"lengths-{slug}", figures.plot_lengths(exact, runs))
        frequencies_image = None
        if exact.frequency is not None:
            frequencies_image = embed_figure(f"frequency-{slug}", figures.plot_frequencies(exact))
        yield _DatasetSection(exact.dataset, table, lengths_image, frequencies_image)


def _tabulate_settings(study: StudyData) -> CaptionedTable:
    record = study.record
    keys = ("seeds", "folds", "time_limit", "engine", "jobs", "platform")
    entries = [
        *((key.replace("_", " "), record[key]) for key in keys),
        *((f"settings for {dataset}", settings) for dataset, settings in study.settings.items()),
        *record["versions"].items(),
        ("satred source, SHA-256", record["satred_sha256"]),
        *((f"plugin {name}, SHA-256", fingerprint) for name, fingerprint in record["plugins"].items()),
    ]
    rows = [[name, str(value)] for name, value in entries if value is not None]
    return CaptionedTable("Settings and versions", TextTable(["name", "value"], rows, 2))


def _tabulate_inputs(study: StudyData) -> CaptionedTable:
    rows = [
        [
            entry["dataset"],
            ", ".join(entry["decision"]),
            entry["missing"] or "",
            entry["file_sha256"] or entry["content_sha256"],
        ]
        for entry in study.record["inputs"]
    ]
    note = "The hash is that of the file or, without a file, of the parsed table."
    return CaptionedTable(
        "Inputs", TextTable(["data set", "decision", "missing as", "SHA-256"], rows, 4), note
    )
