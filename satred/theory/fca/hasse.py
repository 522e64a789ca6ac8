"""Hasse diagrams of concept lattices, as Graphviz DOT and as SVG, which is converted to PDF and PNG."""

import os
import textwrap
from collections.abc import Iterable, Iterator
from html import escape
from itertools import pairwise
from typing import NamedTuple
from unicodedata import east_asian_width

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.data.options import check_choice
from satred.errors import InputError
from satred.formatting.display import format_html_display
from satred.formatting.escaping import flatten_to_line
from satred.formatting.messages import format_count, truncate_text
from satred.formatting.plot_style import get_figure_format, save_figure
from satred.reduction.results import decode_batch
from satred.runtime.files import FilePath, open_output
from satred.theory.fca.context import Members
from satred.theory.fca.lattices import Lattice, split_signed_sets
from satred.theory.fca.layered_layout import Box, Point, compute_layout
lazy from satred.formatting.svg_figure import convert_svg_to_figure

MAX_DRAWN_CONCEPTS = {".svg": 400, ".pdf": 400, ".png": 400, ".dot": 50_000, ".gv": 50_000}
_FIGURE_EXTENSIONS = (".pdf", ".png")
LABELS = ("reduced", "full")

_TITLES = {"classical": "Concept lattice", "oe": "OE-concept lattice", "ae": "AE-concept lattice"}
_NODE_COLOR, _EDGE_COLOR, _ATTRIBUTE_COLOR, _OBJECT_COLOR = "#22303c", "#93a1ad", "#1b5fa8", "#9a4a0b"
_ATTRIBUTE_FILL, _OBJECT_FILL = "#e1edfb", "#fdeedc"
# In pixels.
_NODE_RADIUS, _NODE_GAP, _MIN_NODE_WIDTH = 6, 22, 44
_LINE_HEIGHT, _HEADING_HEIGHT, _MARGIN = 15, 56, 28
_MAX_LINE_LENGTH, _MAX_LINE_COUNT = 24, 7


class _Node(NamedTuple):
    attribute_lines: list[str]
    object_lines: list[str]
    # Whether the extent is absent from the lattice of the second panel.
    is_lost: bool


class _Panel(NamedTuple):
    lattice: Lattice
    nodes: list[_Node]
    caption: str


def _wrap_names(names: Members) -> list[str]:
    lines: list[str] = []
    for index, name in enumerate(names):
        is_last = index == len(names) - 1
        text = flatten_to_line(truncate_text(name, 2 * _MAX_LINE_LENGTH)) + ("" if is_last else ",")
        if lines and len(lines[-1]) + len(text) < _MAX_LINE_LENGTH:
            lines[-1] += " " + text
        elif len(lines) + 1 >= _MAX_LINE_COUNT and not is_last:
            return [*lines, f"and {len(names) - index:,} more"]
        else:
            lines += textwrap.wrap(text, _MAX_LINE_LENGTH, break_long_words=False) or [text]
    return lines


def _format_labels(sets: Bits, names: Members, signed: bool) -> Iterator[list[str]]:
    """Yield the label lines of each of `sets`. A negative part starts on a new line."""
    names_by_sign = (names, tuple("\N{NOT SIGN}" + name for name in names))
    parts = map(decode_batch, split_signed_sets(sets, len(names), signed), names_by_sign, strict=False)
    return ([line for part in side for line in _wrap_names(part)] for side in zip(*parts, strict=True))


def _build_panel(lattice: Lattice, labels: str, reference: Lattice) -> _Panel:
    """Mark the concepts of `lattice` whose extents `reference` lacks as lost."""
    extents, intents = (
        lattice.compute_reduced_labels() if labels == "reduced" else (lattice.extents, lattice.intents)
    )
    attributes = lattice.context.attributes
    retained_extents = set(bits.to_subsets(reference.extents))
    nodes = [
        _Node(attribute_lines, object_lines, extent not in retained_extents)
        for attribute_lines, object_lines, extent in zip(
            _format_labels(intents, attributes, lattice.kind == "oe"),
            _format_labels(extents, lattice.context.objects, lattice.kind == "ae"),
            bits.to_subsets(lattice.extents),
            strict=True,
        )
    ]
    attribute_list = flatten_to_line(", ".join(attributes))
    caption = f"{format_count(len(lattice), 'concept')} on "
    caption += attribute_list if 0 < len(attribute_list) <= 40 else format_count(len(attributes), "attribute")
    if lost_count := sum(node.is_lost for node in nodes):
        caption += f"; {lost_count:,} lost (hollow)"
    return _Panel(lattice, nodes, caption)


def _build_panels(lattice: Lattice, beside: Lattice | None, labels: str) -> list[_Panel]:
    check_choice("`labels`", labels, LABELS)
    if beside is None:
        return [_build_panel(lattice, labels, lattice)]
    if beside.kind != lattice.kind or beside.context.objects != lattice.context.objects:
        raise InputError("`beside` must be a lattice of the same kind, with the same objects")
    return [_build_panel(lattice, labels, beside), _build_panel(beside, labels, beside)]


def _quote_dot_label(lines: Iterable[str]) -> str:
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'


def render_dot(lattice: Lattice, beside: Lattice | None = None, labels: str = "reduced") -> str:
    """Return the diagram in the DOT language. The parameters are those of `draw`."""
    lines = [
        "digraph lattice {",
        '  graph [fontname="Helvetica", labelloc=t, pencolor=transparent];',
        '  node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", '
        f'color="{_NODE_COLOR}",',
        f'        fillcolor="{_ATTRIBUTE_FILL}", width=0.2, height=0.2];',
        f'  edge [dir=none, color="{_EDGE_COLOR}"];',
    ]
    for prefix, panel in zip("cr", _build_panels(lattice, beside, labels), strict=False):
        lines += [f"  subgraph cluster_{prefix} {{", f"    label={_quote_dot_label([panel.caption])};"]
        for node_id, node in enumerate(panel.nodes, 1):
            object_lines = f"[{'\n'.join(node.object_lines)}]".splitlines() if node.object_lines else []
            label = _quote_dot_label(node.attribute_lines + object_lines)
            style = ', style="rounded,dashed"' if node.is_lost else ""
            lines.append(f"    {prefix}{node_id} [label={label}{style}];")
        covers = panel.lattice.covers.tolist()
        lines += [f"    {prefix}{parent + 1} -> {prefix}{child + 1};" for child, parent in covers]
        lines.append("  }")
    return "\n".join([*lines, "}", ""])


def _estimate_glyph_width(character: str) -> float:
    if east_asian_width(character) in "WF" or character in "mwMW@%":
        return 12
    if character in " ,.:;'!|-/iljtfr()":
        return 4
    return 8.6 if character.isupper() or not character.isalnum() else 7.4


def _estimate_text_width(lines: Iterable[str]) -> float:
    """The width of the longest of `lines` in pixels, including padding."""
    return max((10 + sum(map(_estimate_glyph_width, line)) for line in lines), default=0)


def _render_label(lines: list[str], x: float, top: float, color: str, fill: str) -> Iterator[str]:
    if lines:
        width = _estimate_text_width(lines)
        height = _LINE_HEIGHT * len(lines) + 3
        geometry = f'x="{x - width / 2:.1f}" y="{top:.1f}" width="{width:.1f}" height="{height}"'
        # The background is translucent, so that the edges behind it stay visible.
        yield f'<rect {geometry} rx="4" fill="{fill}" fill-opacity="0.72"/>'
    for index, line in enumerate(lines):
        baseline = top + _LINE_HEIGHT * index + 13
        yield f'<text x="{x:.1f}" y="{baseline:.1f}" fill="{color}">{escape(line)}</text>'


def _format_spline(points: list[Point]) -> str:
    """Return the SVG path data of a cubic spline through `points`, whose y coordinates increase."""
    neighbours = zip([points[0], *points[:-1]], [*points[1:], points[-1]], strict=True)
    slopes = [(x2 - x1) / (y2 - y1) for (x1, y1), (x2, y2) in neighbours]
    path = "M{:.1f} {:.1f}".format(*points[0])
    for ((x1, y1), slope1), ((x2, y2), slope2) in pairwise(zip(points, slopes, strict=True)):
        offset = (y2 - y1) / 3
        coordinates = (x1 + slope1 * offset, y1 + offset, x2 - slope2 * offset, y2 - offset, x2, y2)
        path += "C" + " ".join(f"{coordinate:.1f}" for coordinate in coordinates)
    return path


def _render_panel(panel: _Panel) -> tuple[list[str], float, float]:
    """Return the SVG elements of `panel`, its width and its height."""
    label_offset = _NODE_RADIUS + 6
    boxes = [
        Box(
            max(_MIN_NODE_WIDTH, _estimate_text_width(node.attribute_lines + node.object_lines)) + _NODE_GAP,
            label_offset + _LINE_HEIGHT * len(node.attribute_lines),
            label_offset + _LINE_HEIGHT * len(node.object_lines),
        )
        for node in panel.nodes
    ]
    layout = compute_layout(boxes, panel.lattice.covers.tolist())
    title = _TITLES[panel.lattice.kind]
    width = max(layout.width, _estimate_text_width([panel.caption]), 200)
    elements = [
        f'<text x="{width / 2:.1f}" y="14" font-size="15" font-weight="bold" '
        f'fill="{_NODE_COLOR}">{title}</text>',
        f'<text x="{width / 2:.1f}" y="33" fill="#5c6b78">{escape(panel.caption)}</text>',
        f'<g transform="translate({(width - layout.width) / 2:.1f} {_HEADING_HEIGHT})">',
        *(
            f'<path d="{_format_spline(edge)}" fill="none" stroke="{_EDGE_COLOR}" stroke-width="1.2"/>'
            for edge in layout.edges
        ),
    ]
    for node, box, (x, y), concept in zip(
        panel.nodes, boxes, layout.nodes, panel.lattice.concepts, strict=True
    ):
        elements += _render_label(node.attribute_lines, x, y - box.ascent, _ATTRIBUTE_COLOR, _ATTRIBUTE_FILL)
        elements += _render_label(node.object_lines, x, y + label_offset - 3, _OBJECT_COLOR, _OBJECT_FILL)
        tooltip = escape(flatten_to_line(truncate_text(repr(concept), 400)))
        fill = "white" if node.is_lost else _NODE_COLOR
        elements.append(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{_NODE_RADIUS}" fill="{fill}" stroke="{_NODE_COLOR}" '
            f'stroke-width="1.5"><title>{tooltip}</title></circle>'
        )
    return [*elements, "</g>"], width, layout.height + _HEADING_HEIGHT


def render_svg(lattice: Lattice, beside: Lattice | None = None, labels: str = "reduced") -> str:
    """Return the diagram as an SVG document. The parameters are those of `draw`."""
    if (concept_count := max(len(lattice), len(beside or ()))) > MAX_DRAWN_CONCEPTS[".svg"]:
        raise InputError(
            f"{format_count(concept_count, 'concept')} are too many to draw; "
            f"the limit is {MAX_DRAWN_CONCEPTS['.svg']}"
        )
    body = []
    x_offset = float(_MARGIN)
    height = 0.0
    for panel in _build_panels(lattice, beside, labels):
        elements, panel_width, panel_height = _render_panel(panel)
        body += [f'<g transform="translate({x_offset:.1f} {_MARGIN})">', *elements, "</g>"]
        x_offset = x_offset + panel_width + 2 * _MARGIN
        height = max(height, panel_height + 2 * _MARGIN)
    width = x_offset - _MARGIN
    start_tag = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-size="12" text-anchor="middle" '
        "font-family=\"Helvetica, Arial, 'DejaVu Sans', sans-serif\">"
    )
    return "\n".join([start_tag, '<rect width="100%" height="100%" fill="white"/>', *body, "</svg>", ""])


def get_diagram_format(path: FilePath) -> str:
    extension = os.path.splitext(os.fsdecode(path))[1].lower()
    if extension not in MAX_DRAWN_CONCEPTS:
        raise InputError(
            f"{os.fsdecode(path)}: a diagram needs the extension .pdf, .png, .svg or .dot", value=path
        )
    if extension in _FIGURE_EXTENSIONS:
        get_figure_format(path)
    return extension


class Diagram(NamedTuple):
    """A diagram that a notebook displays inline."""

    svg: str

    def _repr_html_(self) -> str:
        return format_html_display("", f'<div style="overflow-x: auto">{self.svg}</div>', ())

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return "<Hasse diagram>"


def draw(
    lattice: Lattice, path: FilePath | None = None, beside: Lattice | None = None, labels: str = "reduced"
) -> Diagram | None:
    """Write the diagram to `path`, an .svg, .pdf, .png or .dot file. Without `path`, return it for display.

    Attributes are above nodes and objects below. With `labels="reduced"` each name appears once: a concept
    has the attributes at or above it, and the objects at or below it. `beside` is the lattice of an
    attribute subset; concepts that it lacks are hollow.
    """
    if path is None:
        return Diagram(render_svg(lattice, beside, labels))
    extension = get_diagram_format(path)
    inputs = [lattice.context.table.source]
    if extension in _FIGURE_EXTENSIONS:
        save_figure(convert_svg_to_figure(render_svg(lattice, beside, labels)), path, inputs)
        return None
    text = (render_svg if extension == ".svg" else render_dot)(lattice, beside, labels)
    with open_output(path, inputs) as file:
        file.write(text)
    return None
