"""Control characters in names never reach a terminal, and piped data keeps them."""

import io
from contextlib import redirect_stderr, redirect_stdout

import pytest

from satred.cli.main import main

NAME = "a\x1b[2J\x07\x9bz"
DATA_COMMANDS = [
    *("all", "minimum", "core", "heuristic johnson", "keys", "keys --antikeys", "keys --dependencies"),
    *("keys --closure d", "matrix --csv", "concepts"),
]
REPORT_COMMANDS = [
    *("check b", "coverage", "rules", "approximate", "approximate --granules", "matrix", "matrix --latex"),
    *("matrix --tree", "matrix --function", "matrix --contingency", "keys --scheme", "compare", "all --json"),
    *("rules --criterion strong-neighbourhood", "count --bins cuts:0.5 --forbid b"),
]


class FakeTerminal(io.TextIOWrapper):
    def isatty(self):
        return True


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "t\x1b[2J.csv"
    path.write_text(f"id,{NAME},b,d\nx\x1b1,0,0,0\nx2,1,0,1\nx3,0,1,0\n", "utf-8")
    return path


def build_arguments(command, path):
    name, *options = command.split()
    return [name, *options, str(path)] if name == "heuristic" else [name, str(path), *options]


@pytest.mark.parametrize("command", DATA_COMMANDS + REPORT_COMMANDS)
def test_terminal_receives_no_control_characters(command, path):
    terminal = FakeTerminal(io.BytesIO(), "utf-8")
    with redirect_stdout(terminal), redirect_stderr(io.StringIO()) as summary:
        assert main(build_arguments(command, path)) in (0, 1)
    terminal.flush()
    output = terminal.buffer.getvalue().decode()
    assert output and (output + summary.getvalue()).replace("\n", "").isprintable()
    assert command not in DATA_COMMANDS or r"a\x1b[2J\x07\x9bz" in output


@pytest.mark.parametrize("command", DATA_COMMANDS)
def test_piped_data_keeps_names(command, path, cli):
    assert NAME in cli(*build_arguments(command, path)).out
