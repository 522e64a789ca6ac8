"""The output of a format's reader: columns of unparsed text, and what the format declares about them."""

import struct
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice
from operator import itemgetter
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from satred.data import limits
from satred.data.notes import Note
from satred.data.options import MISSING_MARKERS, ReadOptions
from satred.data.table import Column, Preference

type CellType = Literal["numeric", "text", "date"]

_CHUNK_CELL_COUNT = 1 << 18
_MAX_CHUNK_ROW_COUNT = 256
# The total size of all columns' deduplication dictionaries.
_MAX_DICTIONARY_SIZE = 1 << 18


@dataclass(eq=False)
class RawColumn:
    """The cell of a row is `decode_texts()[codes[row]]`. A text may be listed more than once."""

    name: str
    codes: NDArray[np.int32]
    # The texts in UTF-8, each terminated by NUL. Millions of `str` objects would take too much memory.
    packed: bytearray
    # If None, the type is inferred from the cells: numbers, sets or text.
    type: CellType | None = None
    domain: tuple[str, ...] | None = None
    preference: Preference = "gain"
    # Each distinct text is a value: never stripped, parsed as a number or a set, or merged with another.
    verbatim: bool = False
    # Whether the order of `domain` is a preference order, rather than just a listing.
    ordered: bool = False
    # For a column of typed cells (a workbook's): the texts that the source stores as text, not as numbers.
    # If parsing would merge two of them, as 3.1 and 3.10, the column is nominal.
    text_cells: frozenset[str] = frozenset()
    source: str = "the table"

    def decode_texts(self, max_byte_count: int | None = None) -> list[str]:
        content = self.packed[:max_byte_count].decode(errors="ignore")
        texts = content.split("\0")[:-1]
        if self.verbatim:
            return texts
        may_have_whitespace = not content.isascii() or any(map(content.__contains__, " \t\n\r\v\f"))
        return list(map(str.strip, texts)) if may_have_whitespace else texts

    def filter_rows(self, row_mask: NDArray[np.bool_]) -> None:
        """Drop the rows outside `row_mask`, and the texts that only they use."""
        used_codes, codes = np.unique(self.codes[row_mask], return_inverse=True)
        texts = self.packed.split(b"\0")
        self.packed = bytearray(b"\0").join([*(texts[code] for code in used_codes.tolist()), b""])
        self.codes = codes.astype(np.int32)


@dataclass(frozen=True)
class Declaration:
    """What a format's header declares about one column."""

    name: str
    type: CellType | None = None
    domain: tuple[str, ...] | None = None
    preference: Preference = "gain"
    role: Literal["attribute", "decision", "ignored"] = "attribute"
    # As in `RawColumn`.
    verbatim: bool = False
    ordered: bool = False


@dataclass(eq=False)
class RawTable:
    source: str
    columns: list[RawColumn | Column]
    row_count: int
    decision: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    row_names: Sequence[str] | None = None
    criterion: str | None = None
    missing_marks: frozenset[str] = MISSING_MARKERS
    # The default decimal mark for 1,234 or 1.234. None if the format allows both.
    decimal: str | None = "."
    # False for data frames and arrays, in which letter case is significant and a comma is no decimal mark.
    is_from_file: bool = True
    notes: list[Note] = field(default_factory=list)
    # As in `Table`.
    detected: dict[str, str] = field(default_factory=dict)

    def get_missing_markers(self, options: ReadOptions) -> frozenset[str]:
        return self.missing_marks if options.missing_marks is None else options.missing_marks


def generate_column_names(column_count: int) -> list[str]:
    return [f"a{number}" for number in range(1, column_count + 1)]


class _ColumnEncoder:
    """Dictionary-encodes a column. Beyond `max_dictionary_size` texts, each further cell gets a new code."""

    __slots__ = ("_code_by_text", "_codes", "_max_dictionary_size", "_packed", "_source", "_text_count")

    def __init__(self, source: str, max_dictionary_size: int) -> None:
        self._source, self._max_dictionary_size = source, max_dictionary_size
        self._code_by_text: defaultdict[str, int] | None = defaultdict(count().__next__)
        self._codes, self._packed = bytearray(), bytearray()
        self._text_count = 0

    def add_cells(self, cells: Sequence[str]) -> None:
        if self._code_by_text is None:
            self._codes += np.arange(self._text_count, self._text_count + len(cells), dtype=np.int32).data
            self._pack_texts(cells)
            return
        codes = itemgetter(*cells)(self._code_by_text) if len(cells) > 1 else [self._code_by_text[cells[0]]]
        self._codes += struct.pack(f"={len(cells)}i", *codes)
        if len(self._code_by_text) > self._max_dictionary_size:
            self._pack_texts(self._code_by_text)
            self._code_by_text = None

    def _pack_texts(self, texts: Collection[str]) -> None:
        content = "\0".join(texts) + "\0"
        if len(content) > limits.CELL_LENGTH.maximum:
            limits.CELL_LENGTH.check(max(map(len, texts)), self._source)
        self._packed += content.encode(errors="backslashreplace")
        self._text_count += len(texts)

    def build_column(self, name: str) -> RawColumn:
        if self._code_by_text:
            self._pack_texts(self._code_by_text)
        return RawColumn(name, np.frombuffer(self._codes, np.int32), self._packed, source=self._source)


def encode_rows(rows: Iterable[Sequence[str]], names: Sequence[str], source: str) -> list[RawColumn]:
    """Convert rows, each with one cell for every name, to columns."""
    column_count = len(names)
    if not column_count:
        return []
    limits.COLUMNS.check(column_count, source)
    encoders = [_ColumnEncoder(source, _MAX_DICTIONARY_SIZE // column_count + 32) for _ in names]
    chunk_row_count = min(_CHUNK_CELL_COUNT // column_count + 8, _MAX_CHUNK_ROW_COUNT)
    row_count = 0
    remaining_rows = iter(rows)
    while chunk := list(islice(remaining_rows, chunk_row_count)):
        row_count += len(chunk)
        limits.check_shape(row_count, column_count, source)
        for encoder, cells in zip(encoders, zip(*chunk, strict=True), strict=True):
            encoder.add_cells(cells)
    return [encoder.build_column(name) for encoder, name in zip(encoders, names, strict=True)]


def encode_cells(cells: Iterable[str], name: str, source: str) -> RawColumn:
    return encode_rows(zip(cells), [name], source)[0]


def override_cell_type(column: RawColumn | Column, cell_type: CellType) -> RawColumn:
    """`column` as texts to be parsed as `cell_type`, whatever its source declares."""
    if isinstance(column, Column):
        column = encode_cells(column.format_cells(missing=""), column.name, column.name)
    return replace(column, type=cell_type, domain=None, verbatim=False, text_cells=frozenset())


def build_raw_table(source: str, columns: Sequence[RawColumn | Column]) -> RawTable:
    return RawTable(source, list(columns), len(columns[0].codes) if columns else 0)


def apply_declarations(raw_table: RawTable, declarations: Sequence[Declaration]) -> RawTable:
    """Apply `declarations` to the columns of the same names, in place."""
    declaration_by_name = {declaration.name: declaration for declaration in declarations}
    for column in raw_table.columns:
        if isinstance(column, RawColumn) and (declaration := declaration_by_name.get(column.name)):
            column.type, column.domain = declaration.type, declaration.domain
            column.preference = declaration.preference
            column.verbatim, column.ordered = declaration.verbatim, declaration.ordered

    def get_names(role: str) -> tuple[str, ...]:
        return tuple(declaration.name for declaration in declarations if declaration.role == role)

    raw_table.decision = get_names("decision") or None
    raw_table.ignore = get_names("ignored")
    return raw_table


def build_declared_table(
    source: str, declarations: Sequence[Declaration], rows: Iterable[Sequence[str]]
) -> RawTable:
    names = [declaration.name for declaration in declarations]
    return apply_declarations(build_raw_table(source, encode_rows(rows, names, source)), declarations)
