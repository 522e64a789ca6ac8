"""The two output streams: results go to standard output; progress, summaries and errors to standard error."""

import errno
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from satred.cli.progress_bar import ProgressBar
lazy from satred.cli.serialization import format_json

_IS_WINDOWS = sys.platform == "win32"


def escape_control_characters(text: str) -> str:
    """Replace each unprintable character with its escape sequence, so that a terminal cannot interpret it."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def escape_on_terminal(text: str) -> str:
    """Escape control characters if standard output is a terminal. Piped data keeps its values."""
    return escape_control_characters(text) if sys.stdout.isatty() else text


@contextmanager
def _translate_pipe_errors() -> Iterator[None]:
    """On Windows, a write to a closed pipe fails with EINVAL instead of EPIPE."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.EINVAL and _IS_WINDOWS:
            raise BrokenPipeError from error
        raise


class Console:
    def __init__(self) -> None:
        self.quiet = False
        self.is_writing = False
        self._progress_bar = ProgressBar()

    def write(self, data: bytes | memoryview) -> None:
        if self._progress_bar.is_visible and sys.stdout.isatty():
            self.erase_progress()
        self.is_writing = True
        unwritten = memoryview(data)
        # An unbuffered write, as under `python -u`, returns early when a signal arrives.
        with _translate_pipe_errors():
            while unwritten:
                unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
        self.is_writing = False

    def flush(self) -> None:
        with _translate_pipe_errors():
            sys.stdout.flush()

    def print_line(self, line: str) -> None:
        self.write(line.encode(errors="replace") + b"\n")

    def print_escaped_lines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.print_line(escape_control_characters(line))

    def print_json(self, fields: Mapping[str, object]) -> None:
        self.print_line(format_json(fields))

    def print_summary_line(self, line: str) -> None:
        if not self.quiet:
            self.erase_progress()
            self.flush()
            with _translate_pipe_errors():
                print(escape_control_characters(line), file=sys.stderr)

    def print_error(self, message: str) -> None:
        with suppress(OSError):
            self.erase_progress()
            print("satred:", escape_control_characters(message), file=sys.stderr)

    def show_progress(
        self, text: str, fraction: float | None, elapsed_seconds: float, is_forecast: bool = False
    ) -> None:
        if not self.quiet and sys.stderr.isatty():
            self._progress_bar.show_progress(
                escape_control_characters(text), fraction, elapsed_seconds, is_forecast
            )

    def erase_progress(self) -> None:
        self._progress_bar.erase_line()
