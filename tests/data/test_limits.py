"""Oversized and randomly corrupted input gives a table or an InputError, and no other exception."""

import gzip
import random
import subprocess
import sys

import numpy as np
import pytest

from satred.data import limits
from satred.data.hypergraph import Hypergraph
from satred.data.io.cost_files import read_costs
from satred.data.io.reading import read
from satred.errors import InputError
from tests.conftest import ROOT
from tests.data.samples import COSTS, LABELS, OTHER_FILES, TABLES

SPARSE = "".join(f"@attribute a{number} real\n" for number in range(20_000)) + "@data\n"
OVERSIZED_FILES = {
    "bomb.csv.gz": (lambda: gzip.compress(b"0" * 2**24) * 65, "bytes"),
    "lines.csv": (lambda: "\n" * 25_000_001, "lines"),
    "line.csv": (lambda: "," * (2**24 + 1), "characters in a line"),
    "wide.csv": (lambda: "a," * 200_000 + "\n", "columns"),
    "cell.csv": (lambda: "a,b\n1," + "x" * 200_000, "characters in a cell"),
    "cell.arff": (lambda: "@attribute a string\n@data\n" + "x" * 200_000, "characters in a cell"),
    "sparse.arff": (lambda: SPARSE + "{}\n" * 20_000, "cells"),
    "rows.tab": (lambda: "TABLE t\nATTRIBUTES 1\na symbolic\nOBJECTS 99999999999\n", "rows"),
    "wide.tab": (lambda: "TABLE t\nATTRIBUTES 99999999999\n", "columns"),
    "vertices.cnf": (lambda: "p cnf 1000000000 1\n1 0\n", "vertices"),
    "vertices.hgr": (lambda: "p hs 1000000000 1\n1\n", "vertices"),
    "matrix.txt": (lambda: "99999999999\n2\n1 1\n", "rows"),
    "cells.cex": (
        lambda: (
            "<a><Contexts><Context><Attributes>"
            + "<Attribute/>" * 20_000
            + "</Attributes><Objects>"
            + "<Object/>" * 20_000
            + "</Objects></Context></Contexts></a>"
        ),
        "cells",
    ),
    "long.cex": (lambda: ("<a/>" * 255 + "\n") * 66_000, "characters in an XML file"),
}
MEMORY_LIMITED_SCRIPT = """
import resource, sys
from satred.data.io.reading import read
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 2**28, size + 2**28))
for path in sys.argv[1:]:
    try:
        read(path)
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")
def test_oversized_input_is_rejected_within_memory_limit(write_file):
    paths = [write_file(make_content(), name) for name, (make_content, _) in OVERSIZED_FILES.items()]
    process = subprocess.run(
        [sys.executable, "-c", MEMORY_LIMITED_SCRIPT, *paths], capture_output=True, text=True, cwd=ROOT
    )
    assert process.stderr == ""
    for message, (name, (_, unit)) in zip(process.stdout.splitlines(), OVERSIZED_FILES.items(), strict=True):
        assert name in message and "over the limit" in message and unit in message


@pytest.mark.parametrize(
    ("name", "header", "line_end"),
    [("edges.dat", "", "\n"), ("edges.hgr", "p hs 3 {}\n", "\n"), ("edges.cnf", "p cnf 3 {}\n", " 0\n")],
)
def test_incidence_limit_is_checked_while_reading(name, header, line_end, write_file, monkeypatch):
    monkeypatch.setattr(limits, "INCIDENCES", limits.Limit(15, "incidences"))
    assert read(write_file(header.format(5) + f"1 2 3{line_end}" * 5, name)).edge_count == 5
    with pytest.raises(InputError, match="over the limit of 15 incidences"):
        read(write_file(header.format(6) + f"1 2 3{line_end}" * 6, name))


FUZZ_TOKENS = [
    *",;\t \n\n\"'{}[]<>%#@*?!:|\\-+.0x",
    "",
    "9" * 30,
    "1e999",
    "\u0663",
    "\u00b2",
    "\u00e9",
    "\r",
    "\x0c",
]


def corrupt_text(text, generator):
    for _ in range(generator.randint(1, 4)):
        lines = text.split("\n")
        start, line = generator.randint(0, len(text)), generator.randrange(len(lines))
        text = generator.choice(
            [
                text[:start]
                + generator.choice(FUZZ_TOKENS)
                + text[start + generator.choice([0, 0, 1, 2, 9]) :],
                text.replace(
                    generator.choice(FUZZ_TOKENS) or "1",
                    generator.choice(FUZZ_TOKENS),
                    generator.randint(1, 9),
                ),
                "\n".join(
                    lines[:line] + generator.choices(lines, k=generator.randrange(3)) + lines[line + 1 :]
                ),
                text[: len(text) - start // 2],
            ]
        )
    return text


def assert_well_formed(result):
    if isinstance(result, Hypergraph):
        assert result.starts[0] == 0 and result.starts[-1] == len(result.members)
        assert (np.diff(result.starts) >= 0).all() and (result.members < len(result.vertices)).all()
    else:
        assert len({column.name for column in result.columns}) == len(result.columns)
        for column in result.columns:
            assert len(column.codes) == result.row_count and len(set(column.values)) == len(column.values)
            assert column.codes.min() >= -1 and column.codes.max() < len(column.values)
    assert result.source in repr(result)


@pytest.mark.parametrize("name", [*TABLES, *OTHER_FILES, "costs.csv"])
def test_corrupted_file_gives_table_or_input_error(write_file, name, iteration_count=150):
    generator = random.Random(name)
    choices = [{}, {}, {}, {"no_header": True}, {"scale": True}, {"skip_lines": 1}, {"case": "fold"}]
    rejected_count = 0
    for _ in range(iteration_count):
        path = write_file(corrupt_text((TABLES | OTHER_FILES).get(name, COSTS), generator), name)
        try:
            if name == "costs.csv":
                assert all(cost >= 0 for cost in read_costs(path).prices.values())
            else:
                assert_well_formed(read(path, **generator.choice(choices)))
        except InputError as error:
            assert name in str(error) and "\n" not in str(error)
            rejected_count += 1
    assert 0 < rejected_count < iteration_count


def test_corrupted_label_file_gives_table_or_input_error(write_file, iteration_count=150):
    generator = random.Random("labels")
    path = write_file(TABLES["t.arff"], "t.arff")
    rejected_count = 0
    for _ in range(iteration_count):
        write_file(corrupt_text(LABELS, generator), "t.xml")
        try:
            assert_well_formed(read(path))
        except InputError as error:
            assert "t.xml" in str(error) and "\n" not in str(error)
            rejected_count += 1
    assert 0 < rejected_count < iteration_count
