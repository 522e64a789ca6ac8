"""Conversion of satred's own SVG diagrams to Matplotlib figures, which can be saved as PNG and PDF."""

import re
from xml.etree.ElementTree import Element, fromstring

from satred.formatting.plot_style import Axes, Figure, create_figure
from satred.runtime.extras import import_extra

_PIXELS_PER_INCH = 96
_POINTS_PER_PIXEL = 72 / _PIXELS_PER_INCH
# The default font is wider than Helvetica, for which the labels' boxes are sized.
_FONT_SCALE = 0.9
# Keeps a bitmap of the largest diagram within a few hundred megabytes.
_MAX_SQUARE_INCHES = 2500
_NUMBER = re.compile(r"-?[\d.]+")


def convert_svg_to_figure(svg: str) -> Figure:
    """Supports translated groups, rectangles, circles, centred text, and paths of cubic curves."""
    root = fromstring(svg)
    width, height = float(root.attrib["width"]), float(root.attrib["height"])
    scale = min(1, (_MAX_SQUARE_INCHES / (width * height)) ** 0.5 * _PIXELS_PER_INCH)
    with create_figure(scale * width / _PIXELS_PER_INCH, scale * height / _PIXELS_PER_INCH) as figure:
        figure.set_layout_engine("none")
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        painter = _Painter(axes, scale * _POINTS_PER_PIXEL, float(root.attrib["font-size"]))
        for group in root.findall("{*}g"):
            painter.draw_element(group, 0, 0)
    return figure


class _Painter:
    def __init__(self, axes: Axes, points_per_pixel: float, default_font_size: float) -> None:
        self._axes = axes
        self._points_per_pixel = points_per_pixel
        self._default_font_size = default_font_size
        self._patches = import_extra("matplotlib.patches", "plot")
        self._path_class = import_extra("matplotlib.path", "plot").Path

    def draw_element(self, element: Element, x_offset: float, y_offset: float) -> None:
        def get_number(name: str, default: float = 0) -> float:
            return float(element.get(name, default))

        x, y = x_offset + get_number("x") + get_number("cx"), y_offset + get_number("y") + get_number("cy")
        style = {
            "facecolor": element.get("fill"),
            "edgecolor": element.get("stroke", "none"),
            "linewidth": get_number("stroke-width") * self._points_per_pixel,
        }
        match element.tag.rpartition("}")[2]:
            case "g":
                x_shift, y_shift = map(float, _NUMBER.findall(element.attrib["transform"]))
                for child in element:
                    self.draw_element(child, x + x_shift, y + y_shift)
            case "text":
                size = get_number("font-size", self._default_font_size) * _FONT_SCALE * self._points_per_pixel
                font = {
                    "size": size,
                    "weight": element.get("font-weight", "normal"),
                    "color": element.get("fill"),
                }
                self._axes.text(x, y, element.text or "", ha="center", va="baseline", **font)
            case "circle":
                self._axes.add_artist(self._patches.Circle((x, y), get_number("r"), **style))
            case "rect":
                geometry = (
                    (x, y),
                    get_number("width"),
                    get_number("height"),
                    f"round,pad=0,rounding_size={get_number('rx')}",
                )
                opacity = get_number("fill-opacity", 1)
                self._axes.add_artist(self._patches.FancyBboxPatch(*geometry, alpha=opacity, **style))
            case "path":
                coordinates = [*map(float, _NUMBER.findall(element.attrib["d"]))]
                points = [
                    (x + dx, y + dy) for dx, dy in zip(coordinates[::2], coordinates[1::2], strict=True)
                ]
                codes = [self._path_class.MOVETO, *[self._path_class.CURVE4] * (len(points) - 1)]
                self._axes.add_artist(self._patches.PathPatch(self._path_class(points, codes), **style))
