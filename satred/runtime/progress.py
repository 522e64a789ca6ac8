"""Progress reports of one computation."""

import time
from collections.abc import Callable
from typing import Self

_REPORT_INTERVAL_SECONDS = 0.05


class ProgressReport(str):
    """A line of text, with the `fraction` of the work that is done, where that is known or estimated."""

    fraction: float | None

    def __new__(cls, text: str, fraction: float | None = None) -> Self:
        report = super().__new__(cls, text)
        report.fraction = fraction
        return report


class ProgressReporter:
    """Passes `status`, a plain text or a ProgressReport, to `callback` at most once per interval."""

    def __init__(self, callback: Callable[[str], None] | None = None) -> None:
        # A function, where the text is costly to format or changes between reports.
        self.status: str | Callable[[], str] = ""
        self._callback = callback
        self._last_report_time = time.perf_counter()

    def report_if_due(self) -> None:
        if (
            self._callback
            and (now := time.perf_counter()) - self._last_report_time >= _REPORT_INTERVAL_SECONDS
        ):
            self._last_report_time = now
            self._callback(self.status if isinstance(self.status, str) else self.status())
