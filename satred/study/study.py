"""The return value of `compare`."""

from satred.formatting.captioned_table import CaptionedTable
from satred.formatting.display import Displayable, Records, format_html_display
from satred.formatting.messages import format_count
from satred.study.results import RunResult
from satred.study.study_data import StudyData
from satred.study.tables import build_tables

_PARTIAL_NOTICE = "PARTIAL: the study was interrupted"
# These can exceed a page, which a LaTeX float cannot.
_TABLES_OMITTED_FROM_LATEX = ("runs", "failures", "notes")


class Study(StudyData, Displayable):
    """`results`, `summary` and `accuracy` are sequences of named tuples, which `pandas.DataFrame` accepts."""

    def latex(self) -> str:
        tables = build_tables(self).items()
        return "\n".join(
            table.format_latex() for name, table in tables if name not in _TABLES_OMITTED_FROM_LATEX
        )

    def markdown(self) -> str:
        return "\n".join(table.format_markdown() for table in build_tables(self).values())

    def _build_display_tables(self) -> list[CaptionedTable]:
        omitted_names = ["sizes", "pairs", "notes"]
        if len(self.datasets) < 2:
            omitted_names.append("overview")
        return [table for name, table in build_tables(self).items() if name not in omitted_names]

    def __repr__(self) -> str:
        notice = "" if self.complete else f"{_PARTIAL_NOTICE}\n\n"
        return notice + "\n\n".join(table.format_text() for table in self._build_display_tables())

    def format_caption(self) -> str:
        size = f"{format_count(len(self.results), 'run')} on {format_count(len(self.datasets), 'data set')}"
        return size if self.complete else f"{_PARTIAL_NOTICE} after {size}"

    def build_records(self) -> Records:
        return Records(RunResult._fields, self.results)

    def _repr_html_(self) -> str:
        tables = "".join(table.format_html() for table in self._build_display_tables())
        notes = (f"{dataset}: {note}" for dataset, notes in self.notes_by_dataset.items() for note in notes)
        return format_html_display(self.format_caption(), tables, notes)
