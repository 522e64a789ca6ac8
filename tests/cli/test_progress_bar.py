import io
import sys

import pytest

from satred.cli.console import Console
from satred.cli.invocation import Invocation
from satred.runtime.forecast import Forecast, ForecastReport
from satred.runtime.progress import ProgressReport

ERASE_LINE = "\r\x1b[K"


class FakeTerminal(io.TextIOWrapper):
    def __init__(self, encoding="utf-8", is_terminal=True):
        super().__init__(io.BytesIO(), encoding, newline="", write_through=True)
        self._is_terminal = is_terminal

    def isatty(self):
        return self._is_terminal

    def get_output(self):
        return self.buffer.getvalue().decode(self.encoding)

    def get_last_line(self):
        return self.get_output().rpartition("\r")[2].removesuffix("\x1b[K")


def render_reports(monkeypatch, reports, quiet=False, **terminal_options):
    """Each report is a text, a fraction and the elapsed seconds."""
    monkeypatch.setattr(sys, "stderr", terminal := FakeTerminal(**terminal_options))
    console = Console()
    console.quiet = quiet
    for report in reports:
        console.show_progress(*report)
    return terminal


def test_fraction_is_shown_as_a_bar_with_the_remaining_time(monkeypatch):
    terminal = render_reports(monkeypatch, [("pairs", 0.0, 0.1), ("pairs", 0.25, 10.1)])
    assert terminal.get_last_line() == " 25%|█████               | 00:10, 00:30 left  pairs"


def test_remaining_time_is_estimated_from_the_current_phase(monkeypatch):
    reports = [("first", 0.1, 1), ("first", 0.9, 100), ("second", 0.0, 101), ("second", 0.5, 105)]
    assert render_reports(monkeypatch, reports).get_last_line().endswith("01:45, 00:04 left  second")


def test_report_without_a_fraction_shows_elapsed_time_and_escaped_text(monkeypatch):
    terminal = render_reports(monkeypatch, [("a\x1b[2J {n}", None, 65)])
    assert terminal.get_last_line() == r"01:05  a\x1b[2J {n}"


def test_line_is_truncated_by_display_width(monkeypatch):
    assert render_reports(monkeypatch, [("温" * 100, None, 1)]).get_last_line() == "00:01  " + "温" * 36


def test_bar_uses_ascii_on_a_terminal_without_utf8(monkeypatch):
    assert (
        "|##########  " in render_reports(monkeypatch, [("pairs", 0.5, 1)], encoding="ascii").get_last_line()
    )


@pytest.mark.parametrize(
    ("seconds", "options"), [(0.1, {}), (9, {"quiet": True}), (9, {"is_terminal": False})]
)
def test_progress_is_hidden_for_short_quiet_or_redirected_commands(monkeypatch, seconds, options):
    assert render_reports(monkeypatch, [("pairs", 0.5, seconds)], **options).get_output() == ""


def test_progress_report_reaches_the_bar_and_is_erased_before_the_summary(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := FakeTerminal())
    monkeypatch.setattr("satred.cli.progress_bar._DELAY_SECONDS", -1)
    invocation = Invocation()
    invocation.report_progress(ProgressReport("pairs", 0.5))
    assert terminal.get_last_line().startswith(" 50%|")
    invocation.console.print_summary_line("done")
    assert terminal.get_output().endswith(f"{ERASE_LINE}done\n")


def test_forecast_is_shown_as_an_estimate_with_its_own_remaining_time(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := FakeTerminal())
    monkeypatch.setattr("satred.cli.progress_bar._DELAY_SECONDS", -1)
    Invocation().report_progress(ForecastReport("counting", Forecast(50, 100, 600, True)))
    assert terminal.get_last_line() == "|█████     | 00:00  estimated 50% done, 10 minutes left; counting"
