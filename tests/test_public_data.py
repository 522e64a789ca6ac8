"""The figures in expected.tsv, which other programs computed from public data."""

import csv
import os
import shlex
from pathlib import Path

import pytest

FIGURES = Path(os.environ.get("SATRED_DATA", "")) / "expected.tsv"
ROWS = list(csv.DictReader(FIGURES.read_text().splitlines(), delimiter="\t")) if FIGURES.exists() else [None]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row and f"{row['file']} {row['options']}".strip())
def test_expected_figures(row, data, cli):
    def run_command(command, *flags):
        command_result = cli(command, data / row["file"], *shlex.split(row["options"]), "--json", *flags)
        assert command_result.status == 0, command_result.err
        if row["clauses"]:
            assert command_result.json["clauses"] == int(row["clauses"])
        return command_result.json

    if row["reducts"]:
        assert run_command("count")["count"] == int(row["reducts"])
    if row["minimum"]:
        minimum = run_command("minimum")
        assert minimum["optimal"] and minimum["size"] == int(row["minimum"])
    if row["core"]:
        # With threads, whether `core` builds all the clauses can depend on their timing.
        assert len(run_command("core", "--jobs", 1)["core"]) == int(row["core"])
