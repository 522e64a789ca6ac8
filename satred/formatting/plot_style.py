"""The Matplotlib configuration of all figures. Mathtext is off, so a name like `$x$` is drawn literally."""

import io
import logging
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from satred.errors import InputError
from satred.formatting.escaping import flatten_to_line
from satred.runtime.extras import import_extra
from satred.runtime.files import FilePath, open_output

# Matplotlib is optional, so its Figure and Axes are untyped here.
type Figure = Any
type Axes = Any

# Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
GREY = "#b4bcc4"

# Omitting the dates makes the output reproducible.
_METADATA: dict[str, dict[str, None]] = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
_MISSING_GLYPHS = "the figure's font lacks some characters; set font.family in your matplotlibrc"
_RC_PARAMS = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#e4e7ea",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 150,
    "svg.hashsalt": "satred",
}


@contextmanager
def _apply_style() -> Iterator[None]:
    """Apply the rcParams, and log each distinct Matplotlib warning once."""
    with (
        import_extra("matplotlib", "plot").rc_context(_RC_PARAMS),
        warnings.catch_warnings(record=True) as caught_warnings,
    ):
        warnings.filterwarnings("always", "Glyph .* missing from")
        yield
    messages = (str(warning.message) for warning in caught_warnings)
    # Matplotlib warns per glyph, and has no warning category for it.
    for message in dict.fromkeys(_MISSING_GLYPHS if text.startswith("Glyph") else text for text in messages):
        logging.getLogger("satred").warning(message)


@contextmanager
def create_figure(width_inches: float, height_inches: float) -> Iterator[Figure]:
    """The style applies only inside the `with` block."""
    with _apply_style():
        figure_module = import_extra("matplotlib.figure", "plot")
        figure = figure_module.Figure((width_inches, height_inches), layout="constrained")
        # Without this, a notebook displays a figure only after pyplot has loaded its inline backend.
        figure._repr_png_ = partial(render_figure, figure, "png")
        yield figure


def format_label(name: str, max_length: int = 32) -> str:
    """Return `name` on one line, with its middle elided if it exceeds `max_length`."""
    text = flatten_to_line(name)
    if len(text) <= max_length:
        return text
    return text[: max_length // 2] + "…" + text[1 - (max_length + 1) // 2 :]


def get_figure_format(path: FilePath) -> str:
    """Raise an error if no figure can be saved to `path`. Call this before a long computation."""
    filename = os.fsdecode(path)
    extension = os.path.splitext(filename)[1].lower()[1:]
    if extension not in _METADATA:
        raise InputError(f"{filename}: a figure's name must end in .png, .pdf or .svg", value=filename)
    if not os.path.isdir(os.path.dirname(filename) or "."):
        raise InputError(f"cannot write {filename}: its directory does not exist", value=filename)
    import_extra("matplotlib", "plot")
    return extension


def render_figure(figure: Figure, file_format: str) -> bytes:
    buffer = io.BytesIO()
    with _apply_style():
        figure.savefig(buffer, format=file_format, metadata=_METADATA[file_format])
    return buffer.getvalue()


def save_figure(figure: Figure, path: FilePath, inputs: Iterable[FilePath | None] = ()) -> None:
    """Write a PNG, PDF or SVG file, by the extension of `path`, which must not be one of `inputs`."""
    content = render_figure(figure, get_figure_format(path))
    with open_output(path, inputs, binary=True) as file:
        file.write(content)
