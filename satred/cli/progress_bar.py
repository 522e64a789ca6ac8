"""The progress line on standard error."""

import os
import sys
from contextlib import suppress

lazy from tqdm import tqdm

# Shorter commands show no progress, and so never import tqdm.
_DELAY_SECONDS = 0.5
_DEFAULT_COLUMN_COUNT = 80
_BAR_FORMAT = "{percentage:3.0f}%|{bar:20}| {elapsed}, {remaining} left  {desc}"
# The text of a forecast states its own percentage and remaining time.
_FORECAST_FORMAT = "|{bar:10}| {elapsed}  {desc}"
_TEXT_FORMAT = "{elapsed}  {desc}"
_ERASE_TO_END_OF_LINE = "\x1b[K"


class ProgressBar:
    """Formats with tqdm but holds no tqdm instance, which would start a thread and create a process lock."""

    def __init__(self) -> None:
        self.is_visible = False
        self._previous_fraction: float | None = None
        self._phase_start_fraction = self._phase_start_seconds = 0.0

    def show_progress(
        self, text: str, fraction: float | None, elapsed_seconds: float, is_forecast: bool
    ) -> None:
        """Draw a bar if `fraction` is known, and otherwise only the elapsed time and `text`."""
        rate = self._update_rate(fraction, elapsed_seconds)
        if elapsed_seconds <= _DELAY_SECONDS:
            return
        bar_format = _FORECAST_FORMAT if is_forecast else _BAR_FORMAT
        line = tqdm.format_meter(
            n=fraction or 0,
            total=None if fraction is None else 1,
            elapsed=elapsed_seconds,
            rate=rate,
            prefix=text,
            bar_format=_TEXT_FORMAT if fraction is None else bar_format,
            # A character in the last column would wrap the line on some terminals.
            ncols=_get_column_count() - 1,
            ascii=sys.stderr.encoding.lower() != "utf-8",
        )
        self.is_visible = True
        print(f"\r{line}{_ERASE_TO_END_OF_LINE}", end="", file=sys.stderr, flush=True)

    def erase_line(self) -> None:
        if self.is_visible:
            print(f"\r{_ERASE_TO_END_OF_LINE}", end="", file=sys.stderr, flush=True)
            self.is_visible = False

    def _update_rate(self, fraction: float | None, elapsed_seconds: float) -> float:
        """The fraction per second in the current phase, or 0. A lower `fraction` starts a new phase."""
        previous_fraction, self._previous_fraction = self._previous_fraction, fraction
        if fraction is None:
            return 0.0
        if previous_fraction is None or fraction < previous_fraction:
            self._phase_start_fraction, self._phase_start_seconds = fraction, elapsed_seconds
        phase_seconds = elapsed_seconds - self._phase_start_seconds
        return (fraction - self._phase_start_fraction) / phase_seconds if phase_seconds else 0.0


def _get_column_count() -> int:
    """The width of standard error's terminal. `shutil.get_terminal_size` measures standard output's."""
    with suppress(OSError):
        return os.get_terminal_size(sys.stderr.fileno()).columns or _DEFAULT_COLUMN_COUNT
    return _DEFAULT_COLUMN_COUNT
