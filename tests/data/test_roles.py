import re
import subprocess
import sys

import pytest

from satred.criteria.registry import resolve_criterion
from satred.data.context import compute_incidence, scale_column
from satred.data.examples import EXAMPLES, example
from satred.errors import InputError
from tests.conftest import ROOT
from tests.data.samples import OTHER_FILES, TABLES, get_cell_values

WEATHER_CSV = TABLES["t.csv"]


@pytest.mark.parametrize(
    ("header", "cells", "is_row_names"),
    [
        ("ID", "7 3 5", True),
        ("", "p q r", True),
        ("U", "01 1 001", True),
        ("name", "Ann ann Bo", True),
        ("patient", "x1 x2 x3", True),
        ("patient", "p1 p2 p4 p5 p6 p7 p9 p10", True),
        ("id", "p q p", False),
        ("age", "1 2 3", False),
        ("level", "v2 v0 v1", False),
        ("dose", "0.1 0.2 0.3", False),
    ],
)
def test_row_name_detection(read_content, header, cells, is_row_names):
    content = f"{header},b,d\n" + "".join(f"{cell},0,k\n" for cell in cells.split())
    table = read_content(content)
    assert (table.row_names, len(table.columns)) == ((cells.split(), 2) if is_row_names else (None, 3))
    assert len(read_content(content, no_id=True, case="keep").columns) == 3


def test_columns_by_name_or_pattern(read_content):
    content = "id,c*,c1,c2,z\n1,0,0,0,p\n2,0,0,0,q\n"
    assert read_content(content, decision="c*").decision == ("c*",)
    assert read_content(content, decision=["z", "c[12]"]).decision == ("c1", "c2", "z")
    assert read_content(content, decision="id").row_names is None
    assert read_content(content, no_decision=True).decision == ()
    table = read_content(content, id="z", ignore="c?")
    assert (list(get_cell_values(table)), table.row_names) == (["id"], ["p", "q"])


def test_an_ignored_column_is_not_parsed(read_content):
    assert list(get_cell_values(read_content("a,b\nHigh,1\nhigh,2\n", ignore="a"))) == ["b"]


def test_order_and_preference_options(read_content):
    for order in ("sky=rain,cloud,sun", {"sky": ["rain", "cloud", "sun"]}):
        sky, heat, play = read_content(
            WEATHER_CSV, order=order, prefer_lower="heat", nominal=["play"]
        ).columns
        assert (sky.kind, sky.codes.tolist()) == ("ordinal", [2, 0, 2, -1])
        assert (heat.preference, play.preference) == ("cost", "none")
    assert read_content(WEATHER_CSV, order={"heat": [12.0, 7, 30.5]}).columns[1].codes.tolist() == [
        2,
        0,
        0,
        1,
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"decision": "Play"}, "did you mean 'play'"),
        ({"decision": "play", "no_decision": True}, "contradict"),
        ({"decision": "play", "ignore": "play"}, "also given"),
        ({"id": "*"}, "one column"),
        ({"order": "sky=sun"}, "leaves out 'rain'"),
        ({"order": "sky=sun,rain,sun"}, "twice"),
        ({"order": "sky"}, "COL=low,mid,high"),
        ({"missing": "drop"}, "'wildcard', 'value'"),
        ({"format": "sql"}, "'csv'"),
        ({"encoding": "klingon"}, "klingon"),
        ({"delimiter": "::"}, "one character"),
    ],
)
def test_invalid_options_are_rejected(read_content, options, message):
    with pytest.raises(InputError, match=message):
        read_content(WEATHER_CSV, **options)


def test_incidence_accepts_each_yes_no_notation(read_content):
    table = read_content("id,a,b,c,d,e\n1,1,Yes,x,X,\n2,0.0,n,,.,\n3,1,TRUE,\u00d7,x,\n")
    assert [compute_incidence(column).tolist() for column in table.columns] == [[True, False, True]] * 4 + [
        [False] * 3
    ]


@pytest.mark.parametrize(
    ("cells", "cell"), [("1,", "a missing value"), ("x,?", "a missing value"), ("0,2", "'2'")]
)
def test_incidence_rejects_non_boolean_cells(read_content, cells, cell):
    column = read_content("a,b\n" + "".join(f"{text},k\n" for text in cells.split(","))).columns[0]
    with pytest.raises(InputError, match=f"column 'a', row 2: {cell}.*`scale=True`"):
        compute_incidence(column)


def test_a_blank_among_crosses_is_a_decision(read_content):
    system = read_content("id,a,d1,d2\n1,x,x,\n2,,,\n", decision="d?").build_system(needs_decision=True)
    assert [compute_incidence(column).tolist() for column in system.decisions] == [
        [True, False],
        [False, False],
    ]


def test_scaling(read_content):
    table = read_content("a,b,d\nred,1,p\n?,0,q\nblue,0,?\n", scale=True)
    assert get_cell_values(table) == {
        "a=red": [1, 0, 0],
        "a=blue": [0, 0, 1],
        "b": [1, 0, 0],
        "d=p": [1, 0, 0],
        "d=q": [0, 1, 0],
    }
    system = table.build_system(needs_decision=True)
    assert (system.names, system.decisions[0].name, system.object_count) == (("a=red", "a=blue", "b"), "d", 2)
    assert list(get_cell_values(read_content("a,d\n2,p\n4,q\n", scale=True, decision="d"))) == [
        "a=2",
        "a=4",
        "d",
    ]
    parts = scale_column(read_content("a,d\n{p;q},1\nq,1\n").columns[0])
    assert {part.name: part.codes.tolist() for part in parts} == {"a=p": [1, 0], "a=q": [1, 1]}


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_declare_their_decision_and_criterion(name):
    table = example(name)
    assert (table.decision, table.criterion) == (EXAMPLES[name].decision, EXAMPLES[name].criterion)
    assert (table.id_column, table.notes) == ("id", ())


def test_options_override_an_example():
    assert resolve_criterion(example("cars-rated", no_decision=True)).name == "indiscernibility"
    assert example("cars", decision="Size").decision == ("Size",)
    assert resolve_criterion(example("ordered", no_decision=True)).name == "dominance"
    assert example("cars-rated", ignore="Evaluation").decision == ()
    with pytest.raises(InputError, match="did you mean 'cars'"):
        example("car")


def test_text_and_html_representations(read_content):
    table = read_content("id,<b>,d\nx1,1.50,p\nx2,?,q\n")
    assert repr(table).splitlines()[1:] == ["id  <b>   d", "x1  1.50  p", "x2  ?     q"]
    assert re.search(r"<th [^>]*>&lt;b&gt; *</th>", table._repr_html_())
    assert repr(table.columns[0]) == "<Column '<b>': numeric, 2 rows, 1 missing, values '1.50'>"
    assert "2 objects" in repr(table.build_system(needs_decision=True))
    assert "{2, 40}" in repr(read_content(OTHER_FILES["edges.dat"], "t.dat"))
    assert len(repr(read_content(("p" + ",q" * 50 + "\n") * 50, no_header=True)).splitlines()) == 13


def test_command_line_options_reach_the_reader(cli, write_file):
    path = write_file("title;;\nkey;a;d\np;-;1\nq;HIGH;1\nr;high;2\n")
    options = [
        "--id",
        "key",
        "--missing-marks=-,?",
        "--case",
        "keep",
        "--skip-lines",
        "1",
        "--delimiter",
        ";",
    ]
    assert cli("all", path, *options, "--criterion", "decision-relative").out == "a\n"
    assert "cars-rated" in cli("all").err
    assert cli("all", path, "--example", "cars").status == 2


def test_heavy_libraries_are_imported_lazily():
    program = (
        "import sys, satred.cli.source; assert 'numpy' not in sys.modules\n"
        "from satred.data.examples import example; example('cars')\n"
        "assert not {'numba', 'narwhals', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, cwd=ROOT)
