"""The figures in expected-measures.tsv, except the counts that take several seconds."""

import csv
import os
from pathlib import Path

import pytest

import satred

FIGURES = Path(os.environ.get("SATRED_DATA", "")) / "expected-measures.tsv"
ROWS = [*csv.DictReader(FIGURES.read_text().splitlines(), delimiter="\t")] if FIGURES.exists() else []
MAX_REDUCT_COUNT = 10_000


@pytest.mark.parametrize(
    "row",
    [row for row in ROWS if "--criterion" in row["options"]],
    ids=lambda row: f"{row['data_set']} {row['options']}",
)
def test_expected_figures(row, data):
    words = row["options"].split()
    options = {flag[2:].replace("-", "_"): value for flag, value in zip(words[::2], words[1::2], strict=True)}
    if row["data_set"] == "wine":
        source, options["y"] = pytest.importorskip("sklearn.datasets").load_wine(return_X_y=True)
    else:
        source = data / (
            "ordered/windsor.isf" if "windsor" in row["data_set"] else f"tables/{row['data_set']}"
        )
    reduction = satred.reduce(source, jobs=1, **options)
    minimum = reduction.minimum()
    assert minimum.optimal and minimum.size == int(row["minimum_size"])
    if (columns := row["minimum_reduct_columns_from_1"]) != "all":
        assert reduction.check(reduction.attributes[int(column) - 1] for column in columns.split(",")).minimal
    assert reduction.minimum(all=True).count == int(row["minimum_reduct_count"])
    if row["greedy_size"] != "NA":
        greedy = satred.heuristic("forward", reduction).attributes
        assert len(greedy) == int(row["greedy_size"])
        assert len(reduction.check(greedy).smaller or greedy) == int(row["pruned_greedy_size"])
    if row["reduct_count"] != "NA" and int(row["reduct_count"]) <= MAX_REDUCT_COUNT:
        count = reduction.count()
        assert count == int(row["reduct_count"])
        assert count.by_size[minimum.size] == int(row["minimum_reduct_count"])
