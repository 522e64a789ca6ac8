import csv
import datetime
import gzip
import io
import sys

import openpyxl
import pytest

from satred.criteria.registry import resolve_criterion
from satred.data.io.reading import read
from satred.data.options import FORMATS
from satred.errors import InputError, SatredError
from tests.data.samples import OTHER_FILES, TABLES, WEATHER, get_cell_values, get_edges

ARFF = "@relation r\n@attribute a {x,y}\n@attribute b numeric\n@data\n"


@pytest.mark.parametrize("name", TABLES)
def test_every_format_gives_the_same_table(read_content, name):
    text = TABLES[name]
    assert get_cell_values(read_content(text, name)) == WEATHER
    assert get_cell_values(read_content(gzip.compress(text.encode()), name.upper() + ".gz")) == WEATHER
    assert get_cell_values(read_content(text.replace("\n", "\r\n").encode("utf-16"), name)) == WEATHER


@pytest.mark.parametrize("name", TABLES)
def test_standard_input_is_recognised_by_its_content(monkeypatch, name):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TABLES[name].encode())))
    assert get_cell_values(read("-", format="orange" if name == "prefixed.tab" else None)) == WEATHER


@pytest.mark.parametrize("name", TABLES)
def test_the_decision_is_declared_only_where_the_format_does(read_content, name):
    declares_decision = name not in ("t.csv", "t.tsv", "t.arff", "sparse.arff", "rses.tab", "old.dta")
    assert read_content(TABLES[name], name).decision == (("play",) if declares_decision else None)


@pytest.mark.parametrize("format", FORMATS)
def test_every_named_format_refuses_an_empty_file(read_content, format):
    with pytest.raises(InputError, match=r"t\.csv"):
        read_content("", format=format)


def test_isf_declares_preferences_and_a_criterion(read_content):
    table = read_content(TABLES["t.isf"], "t.isf")
    assert [column.preference for column in table.columns] == ["gain", "cost", "gain"]
    assert table.columns[0].values == ("rain", "sun")
    assert (table.criterion, table.row_names) == ("dominance-lower", ["p", "q", "r", "s"])
    assert resolve_criterion(read_content(TABLES["t.isf"], "t.isf", no_decision=True)).name == "dominance"
    assert read_content(TABLES["t.isf"].replace("sky: gain", ""), "t.isf").columns[0].preference == "none"


@pytest.mark.parametrize("title", ["\n", "", "Animals\n", "2024\n"])
def test_cxt_title_is_optional(read_content, title):
    table = read_content(OTHER_FILES["t.cxt"].replace("B\n\n", "B\n" + title), "t.cxt")
    assert get_cell_values(table) == {"swims": [1, 0, 0], "has legs": [1, 1, 0]}
    assert (table.decision, table.criterion, table.row_names) == ((), "lattice", ["frog", "dog", "reed"])


def test_uci_has_no_header(read_content):
    assert get_cell_values(read_content("|note\n" + OTHER_FILES["t.data"], "t.data")) == {
        "a1": ["sun", "rain"],
        "a2": [30.5, 12],
        "a3": ["yes", "no"],
    }


def test_a_header_file_beside_the_data(read_content, write_file):
    write_file("a conditional numeric\nd decision nominal\n", "t.hdr")
    assert get_cell_values(read_content("1 2\n3 4\n", "t.dat")) == {"a": [1, 3], "d": [2, 4]}


def test_arff_strings_dates_and_declared_marks(read_content):
    table = read_content(
        "@attribute \"it's\" string\n@attribute d date 'yyyy-MM-dd'\n@attribute m {NA,*,'?',05}\n"
        "@data\n'a, 50% \\'b\\'',2020-02-01,NA\n007,2019-12-31,'?'\n7,?,?\n'',2020-02-01,5.0\n",
        "t.arff",
    )
    assert get_cell_values(table)["it's"] == ["a, 50% 'b'", "007", "7", ""]
    assert (table.columns[1].kind, table.columns[1].codes.tolist()) == ("ordinal", [1, 0, -1, 1])
    assert table.columns[2].codes.tolist() == [0, 2, -1, 3]


def test_edge_lists_become_hypergraphs(read_content):
    assert get_edges(read_content(OTHER_FILES["edges.dat"], "e.dat")) == [["1", "2", "3"], ["2", "40"], ["7"]]
    assert get_edges(read_content("# c\n3,0,3\t0 \r\n \n5", "e.dat", format="hypergraph")) == [
        ["0", "3"],
        ["5"],
    ]
    assert get_edges(read_content("1 2 3\n4\n", "e.txt")) == [["1", "2", "3"], ["4"]]
    assert read_content("1 1000000000\n", "e.dat").vertices == ("1", "1000000000")


@pytest.mark.parametrize("name", ["t.cnf", "t.txt"])
def test_dimacs_clauses_become_edges(read_content, name):
    assert get_edges(read_content(OTHER_FILES["t.cnf"], name)) == [["1", "2"], ["2", "3"], ["4"]]
    assert get_edges(read_content("p cnf 2 2\n0\n1\n", name)) == [[], ["1"]]
    assert get_edges(read_content("p cnf 2 1\n1 2 0\n%\n0\n", name)) == [["1", "2"]]
    empty = read_content("p cnf 2 0\n", name)
    assert (empty.vertices, empty.edge_count) == (("1", "2"), 0)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.arff", ARFF + "z,1\n", "column 'a', row 1: 'z' is not among the declared values"),
        ("t.arff", ARFF + "x,1\nx,one\n", "column 'b', row 2: 'one' is not a number"),
        ("t.arff", ARFF + "x,1,5\n", "line 5: 3 values, but 2"),
        ("t.arff", ARFF + "x,1,{3}\n", "line 5.*weights"),
        ("t.arff", ARFF + "{2 x}\n", "line 5: '2' is not an attribute index"),
        ("t.arff", ARFF, "no rows"),
        ("t.arff", "@attribute a relational\n@data\n", "line 1: the type 'relational'"),
        ("t.txt", "< a d >\n[ p q ]\n- 1\n", "line 3.*'-', the attribute-concept value"),
        ("t.txt", "< a d >\n[ p q ]\n1\n2 3\n4\n", "line 4"),
        ("t.dta", "3 2\na b\nc d\n", "declares 3 rows, but there are 2"),
        ("t.cxt", OTHER_FILES["t.cxt"].replace(".x", ".?"), r"line 12: '\?' is neither"),
        ("t.cxt", OTHER_FILES["t.cxt"][:-3], "need 8 lines of names and crosses, but there are 7"),
        ("t.isf", TABLES["t.isf"].replace("sky: gain", "sky: more"), "line 9.*gain, cost or none"),
        ("t.data", "a,b\n1,2\n3,4\n5,6\n", "line 1.*`format='csv'`"),
        ("t.dat", "1 2\n\n3 x\n", "line 3: 'x' is not a vertex number"),
        ("t.dat", "1 99999999999999999999\n", "line 1.*up to 18 digits"),
        ("t.txt", "1 3\n2 3\n", "a table or a hypergraph"),
        ("t.cnf", "c x\np cnf 2 1\n1 -2 0\n", "line 3: '-2' is negative"),
        ("t.cnf", "p cnf 2 2\n1 2 0\n", "declares 2 clauses, but there are 1"),
        ("t.cnf", "p cnf 2 1\n3 0\n", "variable 3 exceeds"),
        ("t.csv.gz", gzip.compress(b"a,b\n1,2\n", mtime=0)[:-6], "corrupt or truncated"),
        ("t.csv", b"PK\3\4\0\0\0", "not a text file"),
        ("t.xlsx", "a,b\n1,2\n", "cannot be read as a workbook"),
        ("t.json", "{}", "not a supported format"),
    ],
)
def test_errors_name_location_and_cause(read_content, name, text, message):
    with pytest.raises(InputError, match=message):
        read_content(text, name)


def test_table_options_are_rejected_for_a_hypergraph(read_content):
    with pytest.raises(InputError, match=r"hypergraph.*`decision`"):
        read_content("1 2\n", "t.dat", decision="2")


def test_workbook_sheet_title_dates_and_merged_cells(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet("Data")
    day = datetime.date
    for row in [
        [],
        [None, "Report"],
        [None, "id", "n", "when", "kind"],
        [None, 1, 0.1 + 0.2, day(2021, 1, 1), "p"],
        [None, 2, 0.3, day(2020, 1, 1), None],
        [None, 3, "NA", None, "q"],
    ]:
        sheet.append(row)
    sheet.merge_cells("E4:E5")
    workbook.save(path := tmp_path / "t.xlsx")
    table = read(path)
    assert get_cell_values(table) == {
        "n": [0.3, 0.3, None],
        "when": ["2021-01-01", "2020-01-01", None],
        "kind": ["p", "p", "q"],
    }
    assert (table.row_names, table.columns[1].kind) == (["1", "2", "3"], "ordinal")
    assert "Read the sheet 'Data'; --sheet names another." in table.notes
    assert get_cell_values(read(path, sheet="Data", skip_lines=2)) == get_cell_values(table)
    with pytest.raises(InputError, match="did you mean 'Data'"):
        read(path, sheet="data")


def test_a_workbook_without_its_library(read_content, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(SatredError, match="pip install python-calamine"):
        read_content("", "t.xlsx")


@pytest.mark.parametrize(
    ("name", "options", "row_count", "column_count", "missing_count"),
    [
        ("formats/arff/airline.arff", {}, 144, 2, 0),
        ("formats/arff/bridges.version2.arff", {}, 107, 13, 73),
        ("formats/keel/post-operative.dat", {}, 87, 9, 0),
        ("formats/lers/austr-aca-35.txt", {}, 690, 15, 3381),
        ("formats/lers/iris-35-h.txt", {"missing_marks": "-"}, 150, 5, 210),
        ("formats/orange/heart_disease.tab", {}, 303, 14, 6),
        ("formats/orange/lenses.tab", {}, 24, 5, 0),
        ("formats/rses1/zoo.dta", {}, 101, 17, 0),
        ("formats/rseslib/heart.dat", {}, 270, 14, 0),
        ("formats/uci/dermatology.data", {}, 366, 35, 8),
        ("contexts/endos.cxt", {}, 3125, 129, 0),
        ("contexts/medical.arff", {"decision": "Class-*"}, 978, 1494, 0),
        ("ordered/windsor-missing.tsv", {"no_header": True}, 546, 11, None),
        ("tables/soybean.arff", {}, 683, 36, 2337),
    ],
)
def test_public_files(data, name, options, row_count, column_count, missing_count):
    table = read(data / name, **options)
    assert (table.row_count, len(table.columns)) == (row_count, column_count)
    if missing_count is None:
        missing_count = (data / name).read_text().count("?")
    assert sum(column.missing_count for column in table.columns) == missing_count


def test_a_public_table_cell_by_cell(data):
    with open(path := data / "ordered/bank-churn.csv", encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    expected = [
        [cell if cell.isalpha() else float(cell) for cell in cells] for cells in zip(*rows, strict=True)
    ]
    assert get_cell_values(read(path)) == dict(zip(header, expected, strict=True))
