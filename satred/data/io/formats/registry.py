"""The reader of each format, and the detection of a file's format."""

import io
import os
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from satred.data.hypergraph import Hypergraph
from satred.data.io.formats.arff import read_arff
from satred.data.io.formats.cex import read_cex
from satred.data.io.formats.cxt import read_cxt
from satred.data.io.formats.delimited import read_delimited, read_orange, read_tsv, read_uci
from satred.data.io.formats.edges import read_dimacs, read_edges, read_guessed_edges, read_pace
from satred.data.io.formats.isf import read_isf
from satred.data.io.formats.lers import read_lers
from satred.data.io.formats.matrix import is_basic_matrix, read_basic_matrix
from satred.data.io.formats.rses import find_header_file, read_rses, read_rseslib
from satred.data.io.raw_table import RawTable
from satred.data.io.text import Text, read_text
from satred.data.notes import Note
from satred.data.options import FORMATS, ReadOptions, check_choice
from satred.errors import InputError
lazy from satred.data.io.formats.excel import read_workbook

_READERS: dict[str, Callable[[Text, ReadOptions], RawTable | Hypergraph]] = {
    "csv": read_delimited,
    "tsv": read_tsv,
    "uci": read_uci,
    "orange": read_orange,
    "arff": read_arff,
    "keel": read_arff,
    "rses": read_rses,
    "rseslib": read_rseslib,
    "lers": read_lers,
    "isf": read_isf,
    "cxt": read_cxt,
    "cex": read_cex,
    "hypergraph": read_edges,
    "dimacs": read_dimacs,
    "pace": read_pace,
    "basic-matrix": read_basic_matrix,
}
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# These suffixes determine the format.
_FORMAT_BY_SUFFIX = {
    ".arff": "arff",
    ".isf": "isf",
    ".cxt": "cxt",
    ".cex": "cex",
    ".hgr": "pace",
    ".cnf": "dimacs",
    ".dimacs": "dimacs",
}
# These apply unless the content matches another format.
_DEFAULT_FORMAT_BY_SUFFIX = {
    ".csv": "csv",
    ".tsv": "csv",
    ".data": "uci",
    ".tab": "orange",
    ".dat": "hypergraph",
}
# Matched against the first lines, excluding blank lines and comments.
_SIGNATURES = {
    "arff": r"(?i)@(relation|attribute)\s",
    "rseslib": r"\\beginheader",
    "rses": r"(?i)TABLE\b.*\nATTRIBUTES\s+\d",
    "isf": r"(?i)\*\*\s*ATTRIBUTES",
    "lers": r"(?i)<\s*[adx](\s+[adx])*\s*[>\n]",
    "cxt": r"B\n(.*\n)?\d+\n\d+\n",
}
# A LERS file may start with its names. A title in brackets is followed by delimited cells instead.
_LERS_NAMES = r"\[\s*[^\s\[\],;]+(\s+[^\s\[\],;]+)+\s*\] *(!.*)?\n[^,;\n]*\n"
_XML = r"<(\?xml|!DOCTYPE|!--)|<[A-Za-z_][^<>]*(/>|>(?s:.*)</[A-Za-z_]|>\s*<[^<>]*[=/][^<>]*>)"
_JSON = r"""\{\s*"[^"\n]*"\s*:|\[\s*[\[{]|\[\s*("[^"\n]*"|[-0-9.]+|true|false|null)\s*,"""
_PROBLEM_LINE = r"(?:c(?:[ \t].*)?\n\s*)*p[ \t]+(hs|ds|td|tw|edge|col|wcnf)[ \t]+[0-9]+[ \t]+[0-9]"
_RSES_SUFFIXES = (".tab", ".dta", ".train", ".test", ".trn", ".tst")
_UNSUPPORTED_SUFFIXES = (
    ".hdr",
    ".names",
    ".json",
    ".jsonl",
    ".xml",
    ".html",
    ".parquet",
    ".mat",
    ".wcnf",
    ".lp",
    ".mps",
    ".zip",
    ".pdf",
)
# A file with one of these suffixes is not read as a delimited table with a header.
NON_DELIMITED_SUFFIXES = (*_WORKBOOK_SUFFIXES, *_FORMAT_BY_SUFFIX, *_UNSUPPORTED_SUFFIXES, ".dat", ".data")


def read_file(path: str, format: str | None, options: ReadOptions) -> RawTable | Hypergraph:
    suffix = os.path.splitext(path.lower().removesuffix(".gz"))[1]
    if format is not None:
        check_choice("`format`", format, FORMATS)
    elif suffix in _UNSUPPORTED_SUFFIXES:
        raise InputError(f"{path}: the suffix {suffix} is not a supported format; see `format`")
    if format == "excel" or (format is None and suffix in _WORKBOOK_SUFFIXES):
        return read_workbook(path, options)
    text = read_text(path, options.encoding)
    notes = list(text.notes)
    result: RawTable | Hypergraph
    if format is not None or suffix in _FORMAT_BY_SUFFIX:
        format = format or _FORMAT_BY_SUFFIX[suffix]
        result = _READERS[format](text, options)
    else:
        format = _detect_format(text, path, suffix, options)
        result = (read_guessed_edges if format == "hypergraph" else _READERS[format])(text, options)
        if format not in ("csv", "uci", "orange"):
            name = "a hypergraph with one edge a line" if format == "hypergraph" else format
            notes.append(Note("format", f"Read as {name}; --format names another format."))
        elif isinstance(result, RawTable) and len(result.columns) == 1 and result.row_count:
            raise InputError(
                f"{text.source}: unknown format: the text parses as only one column; pass `delimiter` "
                "or `format`, which is `format='csv'` for a table of one column"
            )
    detected = {"format": format, "encoding": text.encoding}
    if isinstance(result, Hypergraph):
        return replace(result, notes=tuple(notes), detected=detected)
    result.detected = detected
    result.notes[:0] = notes
    return result


def _detect_format(text: Text, path: str, suffix: str, options: ReadOptions) -> str:
    lines = (line.strip() for line in io.StringIO(text.head))
    first_lines = list(islice((line for line in lines if line and line[0] not in "%#!"), 100))
    head = "\n".join(first_lines) + "\n"
    if suffix in (".dat", ".trn", ".tst") and find_header_file(path):
        return "rseslib"
    for format, pattern in _SIGNATURES.items():
        if re.match(pattern, head) and (format != "cxt" or suffix not in _DEFAULT_FORMAT_BY_SUFFIX):
            return format
    if re.match(_XML, head) and "<ConceptualSystem" in head:
        return "cex"
    for language, pattern in (("XML", _XML), ("JSON", _JSON)):
        if re.match(pattern, head):
            raise InputError(f"{text.source}: this is {language}, not a table; see `format`")
    if "cnf" in text.head and re.search(r"(?m)^p +cnf +\d+ +\d+ *$", text.head):
        return "dimacs"
    if options.delimiter or options.no_header:
        return "csv" if suffix == ".dat" else _DEFAULT_FORMAT_BY_SUFFIX.get(suffix, "csv")
    if problem := re.match(_PROBLEM_LINE, text.head.lstrip()):
        if problem[1] == "hs":
            return "pace"
        raise InputError(f"{text.source}: satred does not read the format 'p {problem[1]}'; see `format`")
    if suffix in (".csv", ".tsv"):
        return "csv"
    if re.match(_LERS_NAMES, head):
        return "lers"
    if is_basic_matrix(first_lines):
        return "basic-matrix"
    if suffix == ".dat":
        return "hypergraph"
    token_counts = [len(line.split()) for line in first_lines]
    sizes = re.match(r"([0-9]{1,18})[ \t]+([0-9]{1,18})\n", head)
    if sizes and set(token_counts[1:]) == {int(sizes[2])} and len(first_lines) - 2 <= int(sizes[1]):
        if suffix not in _RSES_SUFFIXES and is_basic_matrix([*sizes.groups(), *first_lines[1:]]):
            raise InputError(
                f"{text.source}: two sizes above 0/1 rows may be an RSES table or a basic matrix; "
                "pass `format='rses'` or `format='basic-matrix'`"
            )
        return "rses"
    if suffix not in _DEFAULT_FORMAT_BY_SUFFIX and re.fullmatch(r"[0-9\s]*", head) and first_lines:
        if len(set(token_counts)) == 1:
            raise InputError(
                f"{text.source}: these lines of numbers may be a table or a hypergraph; "
                "pass `no_header=True` or `format='hypergraph'`"
            )
        return "hypergraph"
    return _DEFAULT_FORMAT_BY_SUFFIX.get(suffix, "csv")
