"""Writing a study to its output directory: CSV, LaTeX, Markdown, figures and an HTML page."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from satred.errors import InputError
from satred.formatting.plot_style import Figure, render_figure
from satred.runtime.extras import import_extra
from satred.runtime.files import FilePath, open_output
from satred.study.csv_tables import CSV_STEMS, format_csv_files
from satred.study.html_report import render_html_report
from satred.study.journal import JOURNAL_FILENAME
from satred.study.study import Study

_FORMAT_VERSION = 1
_OUTPUT_NAMES = (
    *(f"{stem}.csv" for stem in CSV_STEMS),
    "tables.tex",
    "tables.md",
    "study.json",
    "report.html",
    "figures",
)


def check_output_directory(directory: Path, input_paths: Sequence[FilePath]) -> None:
    """Raise an error, before any step runs, if the report lacks a library or would replace other files."""
    for module in ("matplotlib", "scipy", "jinja2"):
        import_extra(module, "study")
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory} is a file; `out` must be a directory", value=directory)
    for path in filter(Path.exists, (directory / name for name in _OUTPUT_NAMES)):
        if not (directory / JOURNAL_FILENAME).exists():
            raise InputError(f"{path} exists and is not from a study; set `out` to another directory")
        if any(os.path.exists(input_path) and path.samefile(input_path) for input_path in input_paths):
            raise InputError(
                f"{path} is an input and will not be overwritten; set `out` to another directory"
            )


def write_report(
    study: Study, directory: Path, input_paths: Sequence[FilePath], progress: Callable[[str], None]
) -> None:
    previous_names = _read_manifest(directory)
    written_names = list[str]()

    def write_file(name: str, content: str | bytes) -> None:
        progress(name)
        (directory / name).parent.mkdir(exist_ok=True)
        with open_output(directory / name, input_paths, binary=True) as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
        written_names.append(name)

    def export_figure(stem: str, figure: Figure) -> bytes:
        svg = render_figure(figure, "svg")
        write_file(f"figures/{stem}.svg", svg)
        write_file(f"figures/{stem}.pdf", render_figure(figure, "pdf"))
        return svg

    for stem, text in format_csv_files(study).items():
        write_file(f"{stem}.csv", text)
    write_file("tables.tex", "% Needs \\usepackage{booktabs,graphicx}\n" + study.latex())
    write_file("tables.md", study.markdown())
    write_file("report.html", render_html_report(study, export_figure))
    manifest = {
        "format": "satred study",
        "version": _FORMAT_VERSION,
        **study.record,
        "files": [*written_names],
    }
    write_file("study.json", json.dumps(manifest, indent=2) + "\n")
    # Stale files of the previous report would be mistaken for part of this report.
    stale_names = previous_names.difference(written_names)
    for path in (*directory.glob("*.csv"), *directory.glob("figures/*")):
        if path.relative_to(directory).as_posix() in stale_names:
            path.unlink()


def _read_manifest(directory: Path) -> set[str]:
    """Return the relative paths that the previous report in `directory` wrote."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return set(json.loads((directory / "study.json").read_bytes())["files"])
    return set()
