import csv
import io
import shlex
import subprocess
import sys

import pytest

from satred.cli.main import COMMANDS, main
from tests.conftest import ROOT

CARS = ("--example", "cars-rated")
COMMON_KEYS = {"criterion", "engine", "seconds", "clauses"}
SPECIAL_NAMES = ["a,b", 'say "x"', "two\nlines", "=1+1", "<b>", "颜色"]


@pytest.mark.parametrize(
    ("arguments", "expected_status", "expected_fields"),
    [
        (["all"], 0, {"count": 2, "complete": True}),
        (["all", "--limit", 1], 0, {"count": 1, "complete": False}),
        (["all", "--max-size", 1], 0, {"reducts": [], "complete": True}),
        (["count"], 0, {"count": 2, "by_size": {"2": 2}, "complete": True}),
        (["count", "--max-size", 1], 0, {"count": 0, "complete": True}),
        (["minimum"], 0, {"size": 2, "cost": 2, "optimal": True, "lower_bound": 2}),
        (["core"], 0, {"core": ["Max-Speed"], "useful": ["Mileage", "Size"], "redundant": ["Price"]}),
        (["check", "Size", "Max-Speed"], 0, {"preserves": True, "minimal": True, "witness": None}),
        (["check", "Size"], 1, {"preserves": False}),
        (["check", "Size", "Max-Speed", "Price"], 1, {"witness": {"smaller": ["Size", "Max-Speed"]}}),
    ],
)
def test_json_and_status(cli, arguments, expected_status, expected_fields):
    result = cli(*arguments, *CARS, "--json")
    assert result.status == expected_status
    assert result.json.keys() >= COMMON_KEYS
    assert {key: result.json[key] for key in expected_fields} == expected_fields


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a command"),
        (["all", "absent.csv"], "absent.csv"),
        (["all", *CARS, "--engine", "ilp"], "use sat or search"),
        (["all", *CARS, "--criterion", "positive"], "positive-region"),
        (["all", *CARS, "--limit", -1], "limit must be"),
        (["all", *CARS, "--jobs", 0], "jobs must be"),
        (["count", *CARS, "--time-limit", "soon"], "not a number of seconds"),
        (["check", *CARS, "Sise"], "Size"),
    ],
)
def test_usage_error_prints_one_line(cli, arguments, message):
    result = cli(*arguments)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err


def test_names_with_special_characters_round_trip(cli, tmp_path):
    path, attribute_count = tmp_path / "special.csv", len(SPECIAL_NAMES)
    rows = [
        [int(column == row) for column in range(attribute_count)] + [int(row < attribute_count)]
        for row in range(attribute_count + 1)
    ]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[*SPECIAL_NAMES, "d"], *rows])
    for command in ("all", "minimum"):
        assert cli(command, path, "--json").json["reducts"] == [SPECIAL_NAMES]
        assert [*csv.reader(io.StringIO(cli(command, path).out, newline=""))] == [SPECIAL_NAMES]
    assert cli("core", path, "--json").json["core"] == SPECIAL_NAMES
    assert cli("check", path, *SPECIAL_NAMES).status == 0


def test_help_imports_no_heavy_library():
    script = """
import contextlib, sys
from satred.cli.main import COMMANDS, main
for arguments in (["--help"], *([name, "--help"] for name in COMMANDS)):
    with contextlib.suppress(SystemExit):
        main(arguments)
sys.exit(", ".join({"numba", "numpy", "tqdm"} & sys.modules.keys()) or None)
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
    assert "usage: satred minimum" in process.stdout


def test_every_command_module_is_registered():
    assert {path.stem for path in ROOT.glob("satred/cli/commands/[a-z]*.py")} == COMMANDS.keys()


def test_a_file_on_standard_input_is_not_overwritten(spawn, tmp_path):
    path, text = tmp_path / "t.csv", "a,b,d\n1,1,x\n2,1,y\n"
    path.write_text(text)
    with path.open() as file:
        process = spawn("minimum", "-", "-o", path, stdin=file)
    assert b"will not be overwritten" in process.communicate(timeout=90)[1]
    assert path.read_text() == text


def test_a_written_table_comes_with_the_options_that_read_it_back(cli, tmp_path):
    source, output = tmp_path / "t.arff", tmp_path / "out.csv"
    attributes = "".join(
        f"@attribute {declaration}\n" for declaration in ("k numeric", "a {NA,EU}", "b {u,v}", "d {x,y}")
    )
    source.write_text(f"@relation t\n{attributes}@data\n7,NA,u,x\n8,EU,u,y\n9,NA,v,y\n5,?,v,y\n")
    result = cli("minimum", source, "--id", "k", "-o", output)
    options = shlex.split(result.err.partition("as the same table, pass ")[2].splitlines()[0])
    assert cli("all", output, *options).out == result.out == "a,b\n"


@pytest.mark.parametrize("stream", ["stdin", "stdout"])
def test_a_closed_stream_is_an_error(monkeypatch, capsys, stream):
    with monkeypatch.context() as patch:
        patch.setattr(sys, stream, None)
        assert main(["all", "-"]) == 2
    assert "is closed" in capsys.readouterr().err


def test_partial_result_is_marked_with_quiet(spawn):
    process = spawn("all", *CARS, "--quiet", "--time-limit", 0)
    assert b"time limit" in (stderr := process.communicate(timeout=90)[1]) or b"PARTIAL" in stderr
    assert process.returncode == 3
