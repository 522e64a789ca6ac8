"""Layout of a table of strings as text, CSV, Markdown, LaTeX or HTML. Cells are escaped, never parsed."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
lazy import html

lazy from tabulate import tabulate

from satred.formatting.escaping import (
    escape_csv,
    escape_formula,
    escape_latex,
    escape_markdown,
    flatten_to_line,
)

_NUMBER = re.compile(r"[-+]?[\d,]*\.?\d+%?")
_MIN_STACKED_HEADING_LENGTH = 12


class BoldText(str):
    """A cell that is bold in Markdown, LaTeX and HTML."""


@dataclass(frozen=True)
class TextTable:
    """The `format_*` methods return the table without a final newline."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # This many leading columns are left-aligned and the others right-aligned.
    # With None, a column is right-aligned if it is numeric and not the first.
    left_column_count: int | None = None

    def format_text(self) -> str:
        # tabulate widens each heading by two spaces, so the header is passed as a data row.
        rows = [[*map(flatten_to_line, row)] for row in (self.header, *self.rows)]
        return self._render_table("plain", (), rows)

    def format_lines(self) -> Iterator[str]:
        return iter(self.format_text().split("\n"))

    def format_csv(self) -> str:
        return "\n".join(",".join(map(_format_csv_cell, row)) for row in (self.header, *self.rows))

    def format_markdown(self) -> str:
        return self._render_table("pipe", *self._escape_cells(escape_markdown, "**{}**"))

    def format_html(self) -> str:
        table = self._render_table("unsafehtml", *self._escape_cells(_escape_html, "<b>{}</b>"))
        # tabulate gives left-aligned cells no style, and notebooks right-align by default.
        return re.sub(r"<(t[dh])>", r'<\1 style="text-align: left;">', table)

    def format_latex(self) -> str:
        """Return a `tabular` environment that needs no package."""
        return self._format_tabular([*map(escape_latex, self.header)], r"\hline", r"\hline", r"\hline")

    def format_booktabs(self) -> str:
        """Return a `tabular` environment with the rules of the booktabs package and two-line headings."""
        header = [
            _stack_latex_heading(heading) if alignment == "right" else escape_latex(heading)
            for heading, alignment in zip(self.header, self._get_alignments(), strict=True)
        ]
        return self._format_tabular(header, r"\toprule", r"\midrule", r"\bottomrule")

    def _format_tabular(
        self, escaped_header: list[str], top_rule: str, mid_rule: str, bottom_rule: str
    ) -> str:
        # tabulate's booktabs format would escape the cells a second time.
        _, rows = self._escape_cells(escape_latex, r"\textbf{{{}}}")
        header_line, *lines = (" & ".join(row) + r" \\" for row in (escaped_header, *rows))
        begin = r"\begin{tabular}{" + "".join(alignment[0] for alignment in self._get_alignments()) + "}"
        return "\n".join([begin, top_rule, header_line, mid_rule, *lines, bottom_rule, r"\end{tabular}"])

    def _get_alignments(self) -> list[str]:
        return ["right" if self._is_right_aligned(column) else "left" for column in range(len(self.header))]

    def _is_right_aligned(self, column: int) -> bool:
        if self.left_column_count is not None:
            return column >= self.left_column_count
        return column > 0 and all(_NUMBER.fullmatch(row[column] or "0") for row in self.rows)

    def _escape_cells(
        self, escape: Callable[[str], str], bold_template: str
    ) -> tuple[list[str], list[list[str]]]:
        """Return the escaped header and rows."""
        header, *rows = (
            [
                bold_template.format(escape(cell)) if isinstance(cell, BoldText) else escape(cell)
                for cell in row
            ]
            for row in (self.header, *self.rows)
        )
        return header, rows

    def _render_table(self, table_format: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        text = tabulate(
            rows,
            header,
            table_format,
            disable_numparse=True,
            preserve_whitespace=True,
            colalign=self._get_alignments(),
        )
        return str(text)


def _format_csv_cell(text: str) -> str:
    return text and escape_csv(escape_formula(text))


def _escape_html(text: str) -> str:
    return html.escape(flatten_to_line(text))


def _stack_latex_heading(heading: str) -> str:
    """Escape `heading`, and split a long one into two lines to keep its column narrow."""
    parts = re.split(r"(?<=\w-)| ", heading, maxsplit=1)
    if len(heading) < _MIN_STACKED_HEADING_LENGTH or len(parts) < 2:
        return escape_latex(heading)
    return r"\shortstack[r]{" + r"\\".join(map(escape_latex, parts)) + "}"
