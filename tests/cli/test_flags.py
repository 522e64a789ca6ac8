"""Library messages name parameters; the command shows its flags instead."""

import ast
import inspect

import pytest

import satred
from satred.cli.flags import FlagTranslator, get_flag_name
from satred.cli.main import COMMANDS, build_command_parser
from satred.errors import PARAMETER_PATTERN
from tests.conftest import ROOT

CARS = ("--example", "cars-rated")


def translate_for_command(command, message):
    return FlagTranslator(build_command_parser(command).flags).translate_message(message)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("set `bins` or `max_size`", "set --bins or --max-size"),
        ("`no_header=True`", "--no-header"),
        ("`case='fold'`", "--case fold"),
        ("`skip_lines=2`", "--skip-lines 2"),
        ("`decision=COL`", "--decision COL"),
        ("`delimiter=';'`", "--delimiter ';'"),
        ("`ignore=['a', 'b c']`", "--ignore a --ignore 'b c'"),
        ("`missing_marks=['-', 'none']`", "--missing-marks -,none"),
        ("`order={'size': ['s', 'l']}`", "--order size=s,l"),
        ("the row's `id` isn't set", "the row's --id isn't set"),
    ],
)
def test_parameter_is_translated_to_its_flag(message, expected):
    assert translate_for_command("all", message) == expected


@pytest.mark.parametrize(
    "message",
    ["call `reduce`", "`top` is too large", "`no_header=False`", "no column '`bins`'", '"it\'s `bins`"'],
)
def test_other_text_in_backticks_is_unchanged(message):
    assert translate_for_command("all", message) == message


def test_error_names_the_flag_in_the_command_and_the_parameter_in_python(cli):
    assert "--jobs must be" in cli("all", *CARS, "--jobs", 0).err
    with pytest.raises(satred.InputError, match="`jobs` must be"):
        satred.reduce(satred.example("cars-rated"), jobs=0)


@pytest.mark.parametrize(
    ("options", "expected_status"),
    [(["--ignore", "`bins`x"], 2), (["--ignore", "`bin`"], 2), (["--forbid", "`bins`"], 1)],
)
def test_column_named_like_a_parameter_is_not_translated(cli, tmp_path, options, expected_status):
    (path := tmp_path / "t.csv").write_text("`bins`,b,d\n0,0,0\n1,0,1\n0,1,0\n")
    result = cli("all", path, *options)
    assert result.status == expected_status
    assert "`bins`" in result.err and "--bins" not in result.err


def test_file_named_like_a_parameter_is_not_translated(cli, tmp_path):
    assert "`bins`.csv" in cli("all", tmp_path / "`bins`.csv").err


def collect_backticked_names():
    """The backticked names in the library's string literals, other than docstrings."""
    names = set()
    for path in ROOT.glob("satred/**/*.py"):
        if path.is_relative_to(ROOT / "satred/cli"):
            continue
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.JoinedStr):
                text = "".join(part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                text = node.value
            else:
                continue
            names |= {match["name"] for match in PARAMETER_PATTERN.finditer(text) if match["name"]}
    return names


@pytest.mark.parametrize("command", COMMANDS)
def test_library_parameter_becomes_a_documented_flag_or_is_unchanged(command):
    names, help_text = collect_backticked_names(), build_command_parser(command).format_help()
    assert {"jobs", "time_limit"} <= names
    for name in names:
        translation = translate_for_command(command, f"`{name}`")
        assert translation == f"`{name}`" or (translation.startswith("--") and translation in help_text)


@pytest.mark.parametrize(
    ("function", "command", "python_only_parameters"),
    [
        (satred.read, "all", {"source", "y", "names", "options"}),
        (satred.reduce, "all", {"source", "executor", "progress", "options"}),
        (satred.Reduction.minimum, "minimum", {"self"}),
        (satred.Reduction.coverage, "coverage", {"self"}),
        (satred.compare, "compare", {"datasets", "executor", "progress", "options"}),
    ],
)
def test_every_parameter_has_a_flag(function, command, python_only_parameters):
    parameters = inspect.signature(function).parameters.keys() - python_only_parameters
    assert {*map(get_flag_name, parameters)} <= build_command_parser(command).flags
