"""Hypergraphs: one edge of integers a line, PACE hitting sets, or DIMACS CNF with positive literals."""

import io
import re
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from satred.data import limits
from satred.data.hypergraph import Hypergraph, build_from_lists, generate_vertex_names
from satred.data.io.text import Text
from satred.data.options import ReadOptions
from satred.errors import InputError
from satred.formatting.messages import format_value

_SEPARATORS_TO_SPACES = str.maketrans(",;\t", "   ")
_COMMENT = re.compile(r"^[ \t]*[#%].*", re.MULTILINE)
_DIMACS_DIRECTIVE = re.compile(r"^[ \t]*([cp%].*)", re.MULTILINE)
_DIMACS_PROBLEM = re.compile(r"p\s+cnf\s+([0-9]{1,18})\s+([0-9]{1,18})\s*")
_PACE_COMMENT = re.compile(r"^[ \t]*c.*", re.MULTILINE)
_PACE_PROBLEM = re.compile(r"p\s+hs\s+([0-9]{1,18})\s+([0-9]{1,18})")
_INVALID_VERTEX = re.compile(r"(?<![^ \n])(?![0-9]{1,18}(?![^ \n]))[^ \n]+")


def read_edges(text: Text, options: ReadOptions) -> Hypergraph:
    return _build_hypergraph(*_parse_lines(text, _COMMENT), text.source)


def read_guessed_edges(text: Text, options: ReadOptions) -> Hypergraph:
    """Like `read_edges`, but reject a file whose integers may belong to another format."""
    hypergraph_advice = "pass `format='hypergraph'` if each line is an edge"
    table_advice = "if it is a table, pass `no_header=True`, or `format='csv'` if it has a header"
    if any(
        re.search("[,;]", _COMMENT.sub("", block)) for block in text.blocks if "," in block or ";" in block
    ):
        raise InputError(
            f"{text.source}: with commas or semicolons this may be a table or a hypergraph; "
            f"{table_advice}; {hypergraph_advice}"
        )
    starts, integers = _parse_lines(text, _COMMENT)
    if cause := _explain_size_line(starts, integers):
        raise InputError(f"{text.source}: {cause}; {hypergraph_advice}")
    graph = _build_hypergraph(starts, integers, text.source)
    if len(graph.members) < len(integers):
        index = int(np.argmax(graph.starts != starts)) - 1
        line = " ".join(map(str, integers[starts[index] : starts[index + 1]][:40].tolist()))
        raise InputError(
            f"{text.source}: the line {format_value(line)} repeats a number, which an edge does not; "
            f"{table_advice}; {hypergraph_advice}"
        )
    return graph


def _parse_lines(
    text: Text, comment_pattern: re.Pattern[str], line: int = 1
) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """Return the start offsets of the non-blank lines, and the concatenated integers."""
    parts, incidence_count = [np.empty(0, np.int64)], 0
    for block in text.take_blocks():
        block = comment_pattern.sub("", block) if any(prefix in block for prefix in "#%c") else block
        parts.append(_parse_integers(block, text, line, line_end=" -1 "))
        incidence_count += int(np.count_nonzero(parts[-1] >= 0))
        limits.INCIDENCES.check(incidence_count, text.source)
        line += block.count("\n")
    integers = np.concatenate(parts)
    ends = np.flatnonzero(integers < 0)
    starts = np.concatenate([[0], ends - np.arange(len(ends))])
    return starts[np.diff(starts, prepend=-1) > 0], integers[integers >= 0]


def _build_hypergraph(starts: NDArray[np.intp], integers: NDArray[np.int64], source: str) -> Hypergraph:
    if len(starts) == 1:
        raise InputError(f"{source}: the file is empty")
    vertices, members = _renumber_vertices(integers)
    _check_size(len(starts) - 1, len(vertices), source)
    return build_from_lists(tuple(map(str, vertices.tolist())), starts, members, source)


def _explain_size_line(starts: NDArray[np.intp], integers: NDArray[np.int64]) -> str | None:
    """Return an error message if the first line is two sizes that agree with the rest of the file."""
    if len(starts) < 4 or starts[1] != 2:
        return None
    first_size, second_size = integers[:2].tolist()
    # The scp files list the costs and then each row's columns; the rail files, each column's cost and rows.
    is_scp_layout = _has_counted_lists(starts, integers, 2 + second_size, first_size, second_size, 0)
    if is_scp_layout or _has_counted_lists(starts, integers, 2, second_size, first_size, 1):
        return (
            "this has the layout of an OR-Library set-cover file, which satred does not read; "
            "write each row's columns on one line, and give the costs with `costs`"
        )
    edge_count = len(starts) - 2
    max_vertex = int(integers[2:].max())
    if edge_count > 2 and sorted([first_size, second_size]) == sorted([edge_count, max_vertex]):
        return (
            f"the first line, '{first_size} {second_size}', may count the vertices and edges; "
            "if so, delete it"
        )
    return None


def _has_counted_lists(
    starts: NDArray[np.intp],
    integers: NDArray[np.int64],
    offset: int,
    list_count: int,
    max_index: int,
    prefix_length: int,
) -> bool:
    """Whether `integers[offset:]` is `list_count` records, each a prefix, a length and that many indices."""
    for _ in range(list_count):
        if offset + prefix_length >= len(integers) or starts[starts.searchsorted(offset)] != offset:
            return False
        begin = offset + prefix_length + 1
        offset = begin + int(integers[begin - 1])
        if integers[begin:offset].max(initial=0) > max_index:
            return False
    return list_count > 1 and offset == len(integers)


def read_pace(text: Text, options: ReadOptions) -> Hypergraph:
    """The PACE 2025 format: `c` comments, a line `p hs VERTICES EDGES`, and then one edge a line."""
    lines = enumerate(map(str.strip, io.StringIO(text.head)), 1)
    line, statement = next(
        ((number, content) for number, content in lines if content and content[0] != "c"), (1, "")
    )
    problem = _PACE_PROBLEM.fullmatch(statement)
    if problem is None:
        raise InputError(
            f"{text.format_location(line)}: a PACE file starts with 'p hs VERTICES EDGES', "
            f"found {format_value(statement)}; `format` selects another format"
        )
    vertex_count, edge_count = map(int, problem.groups())
    _check_size(edge_count, vertex_count, text.source)
    text.skip_lines(line)
    starts, integers = _parse_lines(text, _PACE_COMMENT, line + 1)
    if len(starts) - 1 != edge_count:
        raise InputError(
            f"{text.source}: the 'p hs' line declares {edge_count} edges, but there are {len(starts) - 1}"
        )
    if len(invalid := integers[(integers < 1) | (integers > vertex_count)]):
        raise InputError(f"{text.source}: vertex {invalid[0]} is outside the range 1 to {vertex_count}")
    return build_from_lists(generate_vertex_names(vertex_count), starts, integers - 1, text.source)


def read_dimacs(text: Text, options: ReadOptions) -> Hypergraph:
    parts, line, incidence_count = [np.empty(0, np.int64)], 1, 0
    directives: list[str] = []
    for block in text.take_blocks():
        # SATLIB's files end with a line "%", and then a 0 that is not a clause.
        block, terminator, _ = f"\n{block}".partition("\n%")
        directives += _DIMACS_DIRECTIVE.findall(block)
        parts.append(_parse_integers(_DIMACS_DIRECTIVE.sub("", block), text, line - 1, line_end=" "))
        incidence_count += int(np.count_nonzero(parts[-1]))
        limits.INCIDENCES.check(incidence_count, text.source)
        line += block.count("\n") - 1
        if terminator:
            break
    problems = [_DIMACS_PROBLEM.fullmatch(directive) for directive in directives if directive.startswith("p")]
    if len(problems) != 1 or problems[0] is None:
        raise InputError(f"{text.source}: a DIMACS file needs one line 'p cnf VARIABLES CLAUSES'")
    vertex_count, edge_count = int(problems[0][1]), int(problems[0][2])
    _check_size(edge_count, vertex_count, text.source)
    integers = np.concatenate(parts)
    if len(integers) and integers[-1]:
        integers = np.append(integers, 0)
    ends = np.flatnonzero(integers == 0)
    if len(ends) != edge_count:
        raise InputError(
            f"{text.source}: the 'p cnf' line declares {edge_count} clauses, but there are {len(ends)}"
        )
    if integers.max(initial=0) > vertex_count:
        raise InputError(
            f"{text.source}: variable {integers.max()} exceeds the count {vertex_count} of the 'p cnf' line"
        )
    starts = np.concatenate([[0], ends - np.arange(len(ends))])
    vertices = generate_vertex_names(vertex_count)
    return build_from_lists(vertices, starts, integers[integers > 0] - 1, text.source)


def _parse_integers(block: str, text: Text, first_line: int, line_end: str) -> NDArray[np.int64]:
    block = block.translate(_SEPARATORS_TO_SPACES)
    if not block.isascii() or block.encode().translate(None, b"0123456789 \n"):
        _raise_invalid_vertex(block, text, first_line)
    separated_text = (block + "\n").replace("\n", line_end)
    integers = (
        np.fromstring(separated_text, np.int64, sep=" ") if separated_text.strip() else np.empty(0, np.int64)
    )
    if integers.max(initial=0) >= 10**18:
        _raise_invalid_vertex(block, text, first_line)
    return integers


def _raise_invalid_vertex(block: str, text: Text, first_line: int) -> NoReturn:
    match = next(_INVALID_VERTEX.finditer(block))
    location = text.format_location(first_line + block.count("\n", 0, match.start()))
    if re.fullmatch("-[0-9]+", match[0]):
        raise InputError(
            f"{location}: {format_value(match[0])} is negative; satred reads positive clauses only"
        )
    raise InputError(
        f"{location}: {format_value(match[0])} is not a vertex number (up to 18 digits); "
        "if the file is not a hypergraph, pass its `format`"
    )


def _renumber_vertices(vertex_numbers: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the distinct vertex numbers, and the index of each of `vertex_numbers` among them."""
    if vertex_numbers.max() > 4 * len(vertex_numbers):
        return np.unique(vertex_numbers, return_inverse=True)
    is_present = np.bincount(vertex_numbers) > 0
    return np.flatnonzero(is_present), (np.cumsum(is_present) - 1)[vertex_numbers]


def _check_size(edge_count: int, vertex_count: int, source: str) -> None:
    limits.ROWS.check(edge_count, source)
    limits.VERTICES.check(vertex_count, source)
