"""A table with a title and a note, as text, Markdown, LaTeX or HTML."""

import html
from dataclasses import dataclass

from satred.formatting.escaping import escape_latex, escape_markdown, flatten_to_line
from satred.formatting.text_table import TextTable


@dataclass(frozen=True)
class CaptionedTable:
    title: str
    body: TextTable
    note: str = ""

    def format_text(self) -> str:
        return "\n".join(filter(None, [self.title, self.body.format_text(), flatten_to_line(self.note)]))

    def format_markdown(self) -> str:
        blocks = [
            f"## {escape_markdown(self.title)}",
            self.body.format_markdown(),
            escape_markdown(self.note),
        ]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def format_latex(self) -> str:
        """Requires the booktabs and graphicx packages. A table wider than the line is scaled down."""
        caption = escape_latex(f"{self.title}. {self.note}".strip())
        lines = [
            r"\begin{table}[htbp]",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{caption}}}",
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            self.body.format_booktabs() + "}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def format_html(self) -> str:
        heading = f"<h3>{html.escape(self.title)}</h3>"
        note = f"<p>{html.escape(self.note)}</p>" if self.note else ""
        return f'{heading}\n<div style="overflow-x:auto">{self.body.format_html()}</div>{note}\n'
