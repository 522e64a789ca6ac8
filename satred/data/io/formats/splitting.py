"""Delimited text as numbered rows of cells. `cell_grid` locates the table in those rows.

The `csv` module splits the rows. `csv.Sniffer` is not used: on a file with a title, comments, blank rows,
trailing delimiters or unquoted sets it finds no delimiter, and with decimal commas it can select the comma.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, dropwhile, islice, repeat

from satred.data import limits
from satred.data.io.text import Text
from satred.data.notes import Note
from satred.data.options import ReadOptions
from satred.errors import InputError
from satred.formatting.messages import format_value

type NumberedRow = tuple[int, list[str]]

_DELIMITERS = "\t,;|"
_DELIMITER_NAMES = {"\t": "tabs", ";": "semicolons", " ": "spaces"}
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?[ \t]*\n', re.IGNORECASE)
_MARKDOWN_RULE = re.compile(r"^[ |:]*---[-| :]*$", re.MULTILINE)


class _Dialect(csv.excel):
    skipinitialspace = True
    strict = True


@dataclass(frozen=True)
class DelimitedRows:
    rows: Iterator[NumberedRow]
    delimiter: str

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark that the delimiter implies, or None if both are possible."""
        return None if self.delimiter in ";\t" else "."


def split_cells(text: Text, options: ReadOptions) -> DelimitedRows:
    hint = _EXCEL_HINT.match(text.head)
    skipped_count = max(options.skip_lines or 0, 1 if hint else 0)
    text.skip_lines(skipped_count)
    delimiter = options.delimiter or (hint[1] if hint else _detect_delimiter(text.head))
    return DelimitedRows(chain.from_iterable(_iterate_row_batches(text, delimiter, skipped_count)), delimiter)


def build_delimiter_note(delimiter: str) -> Note:
    name = _DELIMITER_NAMES.get(delimiter, format_value(delimiter))
    return Note("layout", f"Cells are taken to be separated by {name}; --delimiter overrides.")


def _detect_delimiter(head: str) -> str:
    """Return the delimiter for which the most lines have the same cell count, other than one."""
    lines = [line for line in islice(io.StringIO(head), 300) if line.strip()]
    lines = list(dropwhile(lambda line: line.startswith("# "), lines)) or lines
    sample = "".join(lines[: max(8, 50_000 // max(map(len, lines), default=1))])

    def score_delimiter(delimiter: str) -> int:
        if delimiter not in sample:
            return 0
        # Tabs adjacent to another delimiter are padding.
        if delimiter == "\t" and all(re.search(r"[,;] *\t|\t *[,;]", line) for line in lines[:8]):
            return 0
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(csv.reader(_normalize_lines([sample], delimiter), _Dialect, delimiter=delimiter))
        cell_counts = Counter(len(row) for row in rows if row)
        single_cell_count = cell_counts.pop(1, 0)
        max_frequency = max(cell_counts.values(), default=0)
        if delimiter == " ":
            is_regular = not single_cell_count and max_frequency >= 0.8 * (cell_counts.total() - 1)
            return max_frequency if is_regular and max_frequency > 1 else 0
        return max_frequency if max_frequency > single_cell_count or (rows and len(rows[-1]) > 1) else 0

    scores = {delimiter: score_delimiter(delimiter) for delimiter in _DELIMITERS}
    # Ties go to the more frequent delimiter, not counting possible decimal commas.
    sample_without_decimals = re.sub(r"(?<=[0-9]),(?=[0-9])", "", sample)
    best = max(scores, key=lambda delimiter: (scores[delimiter], sample_without_decimals.count(delimiter)))
    if scores[best]:
        return best
    return " " if score_delimiter(" ") else ","


def _normalize_lines(blocks: Iterable[str], delimiter: str) -> Iterator[str]:
    """Quote sets such as {a,b} and strip the padding of quoted cells, which `csv` would split or reject."""
    non_delimiter = f"[^{re.escape(delimiter)}\n]"
    padding = "" if delimiter == " " else " *+" if delimiter == "\t" else "[ \t]*+"
    cell_pattern = re.compile(
        rf"(?<!{non_delimiter}){padding}"
        r'(?:("(?:[^"]++|"")*+")|(\{[^{}\n]*+\}))'
        rf"{padding}(?!{non_delimiter})"
    )

    def normalize_block(block: str) -> io.StringIO:
        if delimiter == " ":
            block = "\n".join(line.strip() for line in block.replace("\t", " ").split("\n"))
        elif delimiter == "|":
            block = _MARKDOWN_RULE.sub("", block)
        if "{" in block or '" ' in block or (delimiter != "\t" and "\t" in block):
            block = cell_pattern.sub(lambda match: match[1] or '"' + match[2].replace('"', '""') + '"', block)
        return io.StringIO(block)

    return chain.from_iterable(map(normalize_block, blocks))


def _iterate_row_batches(text: Text, delimiter: str, skipped_count: int) -> Iterator[Iterator[NumberedRow]]:
    # Before the first quotation mark or set, `str.split` suffices, and is twice as fast as `csv.reader`.
    while text.blocks and delimiter not in " |" and '"' not in text.head and "{" not in text.head:
        lines = text.blocks.popleft().removesuffix("\n").split("\n")
        yield enumerate(map(str.split, lines, repeat(delimiter)), skipped_count + 1)
        skipped_count += len(lines)
    yield _iterate_csv_rows(text, delimiter, skipped_count)


def _iterate_csv_rows(text: Text, delimiter: str, skipped_count: int) -> Iterator[NumberedRow]:
    last_line = ""
    lines = ((last_line := content) for content in _normalize_lines(text.take_blocks(), delimiter))
    reader = csv.reader(lines, _Dialect, delimiter=delimiter)
    line = skipped_count + 1
    try:
        for row in reader:
            yield line, row
            line = skipped_count + reader.line_num + 1
    except csv.Error:
        if skipped_count + reader.line_num == line and _exceeds_field_limit(last_line, delimiter):
            limits.CELL_LENGTH.raise_error(text.format_location(line))
        raise InputError(
            f"{text.format_location(line)}: a cell opens with a quotation mark but does not end with one; "
            'inside a quoted cell, write the mark twice ("")'
        ) from None


def _exceeds_field_limit(line: str, delimiter: str) -> bool:
    """Without `strict`, the field size limit is the only error that a single `line` can raise."""
    try:
        next(csv.reader([line], _Dialect, delimiter=delimiter, strict=False))
    except csv.Error:
        return True
    return False
