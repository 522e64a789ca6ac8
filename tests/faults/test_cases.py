"""Ordinary files that are easy to misread. Each case in cases.jsonl gives its result or is rejected."""

import json
from pathlib import Path

import pytest

DIRECTORY = Path(__file__).parent
CASES = [json.loads(line) for line in (DIRECTORY / "cases.jsonl").read_text("utf-8").splitlines()]
# For each file that is rejected: the cause in the message, and the options that give the expected answer.
REJECTIONS = {
    "remarks.csv": ("its only value is 'ok'", None),
    "number-target.csv": ("measurement", None),
    "header.data": ("look like column names", ["--format", "csv"]),
    "nohead-letters.csv": ("look like data", None),
    "nohead-numbers.csv": ("look like data", None),
    "orlib-cover.txt": ("OR-Library", None),
    "comma-table.dat": ("a table or a hypergraph", ["--no-header"]),
    "fd-letters.txt": ("'KL' may be one column or several", ["--columns", "K,L,M,N"]),
    "na.csv": ("'NA' may be missing", ["--missing-marks=?"]),
    "na-decision.csv": ("'NA' may be missing", ["--missing-marks=?"]),
    "star.csv": ("'*' may be missing", ["--missing-marks=?"]),
    "case.csv": ("differ only in letter case", ["--case", "keep"]),
    "uncached-formula.xlsx": ("cell B2: a formula has no cached value", None),
    "order.arff": ("has no order", None),
    "bins.csv": ("'<35'", None),
}


def sort_sets(value):
    return sorted(map(sorted, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["arguments"][1])
def test_file_is_read_correctly_or_rejected(cli, monkeypatch, case):
    monkeypatch.chdir(DIRECTORY)
    arguments = [*case["arguments"], "--json"]
    file_name = arguments[1]
    result = cli(*arguments)
    if file_name in REJECTIONS:
        cause, options = REJECTIONS[file_name]
        assert case["refusal_allowed"] and result.status == 2
        assert file_name in result.err and cause in result.err
        if options is None:
            return
        result = cli(*arguments, *options)
    assert result.status == 0
    for key, expected in case["expected"].items():
        assert sort_sets(result.json[key]) == sort_sets(expected)
