"""Format detection, header detection, and the rules specific to each format."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import satred
from satred.data.io.reading import read
from satred.errors import InputError
from satred.theory.hypergraphs import hypergraph
from tests.data.encoded_tables import CENTRAL, WESTERN
from tests.data.samples import LABELS, OTHER_FILES, TABLES, get_cell_values, get_edges

CEX = OTHER_FILES["t.cex"]


@pytest.fixture
def save_workbook(tmp_path):
    def save_rows(*rows):
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.save(path := tmp_path / "t.xlsx")
        return path

    return save_rows


def replace_in_archive(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in content for content in members.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(old, new))


@pytest.mark.parametrize("name", ["t.hgr", "t.txt", "t.dat"])
def test_pace_edges_and_vertices(read_content, name):
    graph = read_content(OTHER_FILES["t.hgr"], name)
    assert (get_edges(graph), len(graph.vertices)) == ([["1", "2"], ["2", "3", "4"], ["4"]], 5)
    assert [note.kind for note in graph.notes] == ([] if name == "t.hgr" else ["format"])


@pytest.mark.parametrize("name", ["t.txt", "t.dat", "t.bm"])
@pytest.mark.parametrize("separator", [" ", "\t", "", ","])
def test_basic_matrix(read_content, name, separator):
    graph = read_content(OTHER_FILES["matrix.txt"].replace(" ", separator), name)
    assert get_edges(graph) == [["1", "2"], ["2", "3"], ["2", "4"]]


@pytest.mark.parametrize("name", ["t.cex", "t.txt"])
def test_cex_is_the_same_context_as_cxt(read_content, name):
    actual, expected = read_content(CEX, name), read_content(OTHER_FILES["t.cxt"], "t.cxt")
    assert get_cell_values(actual) == get_cell_values(expected)
    assert (actual.row_names, actual.criterion) == (expected.row_names, "lattice")


def test_cex_with_several_contexts(read_content):
    text = CEX.replace("</Contexts>", '<Context Identifier="1"/></Contexts>')
    with pytest.raises(InputError, match=r"`sheet`.*'0', '1'"):
        read_content(text, "t.cex")
    assert read_content(text, "t.cex", sheet="0").row_count == 3


@pytest.mark.parametrize("name", ["t.arff", "t-train.arff"])
def test_mulan_labels_are_the_decisions(read_content, write_file, name):
    write_file(LABELS, "t.xml")
    assert read_content(TABLES["t.arff"], name).decision == ("sky", "play")
    write_file(LABELS.replace("sky", "wind"), "t.xml")
    with pytest.raises(InputError, match=r"t\.xml: the label 'wind'"):
        read_content(TABLES["t.arff"], name)
    assert read_content(TABLES["t.arff"], name, decision="play").decision == ("play",)
    write_file("", "t.xml")
    with pytest.raises(InputError, match=r"t\.xml.*truncated"):
        read_content(TABLES["t.arff"], name)
    write_file("<other/>", "t.xml")
    assert read_content(TABLES["t.arff"], name).decision is None


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.txt", "Some notes\non this\nand on that too\nend\n", "unknown format"),
        ("t.csv", "a:b\n1:2\n", "unknown format"),
        ("t.txt", '<?xml version="1.0"?>\n<a>1,2</a>\n', "XML"),
        ("t.csv", "<rows>\n<row>1,2</row>\n</rows>\n", "XML"),
        ("t.txt", '{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n', "JSON"),
        ("t.data", "[\n [1, 2],\n [3, 4]\n]\n", "JSON"),
        ("t.gr", "c graph\np ds 3 2\n1 2\n2 3\n", "'p ds'"),
        ("t.dat", "1,2,3\n4,5,6\n", "a table or a hypergraph"),
        ("t.dat", "1 2 3\n1 2 1\n3 2 1\n", "'1 2 1' repeats a number"),
        ("t.dat", " 2 4\n 5 6 7\n 8\n 2\n 1 2\n 3\n 1 3\n 4\n", "OR-Library"),
        ("t.txt", "4 3\n1 2 3 4\n2 1 3\n4 3 1 2\n4\n", "OR-Library"),
        ("t.dat", "5 3\n1 2 3\n2 4 5\n1 3 5\n", "may count the vertices and edges"),
        ("t.txt", "2 3\n1 1 0\n0 1 1\n", "`format='rses'` or `format='basic-matrix'`"),
        ("t.txt", "3\n3\n1 1 0\n0 1 1\n", "2 rows, but the row count is 3"),
        ("t.txt", "2\n3\n1 1 0\n0 1\n", "line 4: 2 cells"),
        ("t.hgr", "2 3\n1 2\n2 3\n", "line 1.*'p hs"),
        ("t.hgr", "p hs 3 2\n1 2\n", "declares 2 edges, but there are 1"),
        ("t.hgr", "p hs 3 1\n0 2\n", "vertex 0 is outside"),
        ("t.hgr", "c\np hs 3 1\n1 x\n", "line 3: 'x'"),
        ("t.cex", CEX[:-30], "malformed or truncated"),
        ("t.cex", CEX.replace('AttributeIdentifier="7"', 'AttributeIdentifier="8"'), "'frog'.*'8'"),
        ("t.cex", CEX.replace("?>", '?><!DOCTYPE a [<!ENTITY b "c">]>'), "DOCTYPE"),
        ("t.data", "colour,size,kind\nred,big,p\nred,small,p\nblue,big,q\n", "`format='csv'`"),
        ("t.data", "colour,size,kind\nred,1,p\nblue,2,q\n", "`format='csv'`"),
        ("t.csv", "a,x,p\nb,x,p\na,y,q\n", "`no_header=True`"),
        ("t.csv", "1,2,3\n2,1,3\n1,3,1\n", "`no_header=True`"),
        ("t.csv", "ann,lee,rome,31\nbob,ray,oslo,45\ncy,fox,bern,27\n", "`no_header=True`"),
        ("t.csv", "2024-01-01,sun,p\n2024-01-02,rain,q\n", "`no_header=True`"),
    ],
)
def test_unknown_ambiguous_and_corrupt_files_are_rejected(read_content, name, text, message):
    with pytest.raises(InputError, match=message):
        read_content(text, name)


def test_options_resolve_ambiguous_files(read_content):
    assert get_edges(read_content("1,2\n2 2\n", "t.dat", format="hypergraph")) == [["1", "2"], ["2"]]
    assert get_cell_values(read_content("1,2\n2,2\n", "t.dat", no_header=True)) == {
        "a1": [1, 2],
        "a2": [2, 2],
    }
    assert get_edges(read_content("2 2\n1 1\n0 1\n", "t.txt", format="basic-matrix")) == [["1", "2"], ["2"]]
    assert read_content("2 2\n1 1\n0 1\n", "t.txt", format="rses").row_count == 2
    assert read_content("colour,class\nred,p\nred,q\n", "t.data", no_header=True).row_count == 3


@pytest.mark.parametrize("header", ["<date>,<time>", "[kg],[cm]", "[Report 2020]\na,b", "{a},{b}"])
def test_brackets_in_a_header_are_not_another_format(read_content, header):
    assert read_content(header + "\n1,2\n3,4\n", "t.txt").row_count == 2


@pytest.mark.parametrize("header", ["1,2,3,d", "1.5,2.5,3.5,class"])
def test_numbers_like_the_data_can_be_names(read_content, header):
    assert read_content(header + "\n1,3,2,yes\n2,1,3,no\n").row_count == 2


@pytest.mark.parametrize("name", WESTERN | CENTRAL)
def test_code_pages(read_content, name):
    text = (WESTERN | CENTRAL)[name]
    actual = (
        read_content(text.encode("cp1252"))
        if name in WESTERN
        else read_content(text.encode("cp1250"), encoding="cp1250")
    )
    assert get_cell_values(actual) == get_cell_values(read_content(text))


def test_table_without_attributes_is_rejected(read_content):
    with pytest.raises(InputError, match="no attribute is left"):
        read_content("id,class\nx1,p\nx2,q\n").build_system(needs_decision=True)


def test_lers_without_roles(read_content):
    expected = {"sky": ["sun", "rain"], "wind": ["low", "low"], "go": ["yes", "no"]}
    assert get_cell_values(read_content(OTHER_FILES["names.txt"], "t.txt")) == expected


@pytest.mark.parametrize(
    ("type_text", "cells", "expected"),
    [
        ("{'',u,'u ',' '}", ["''", "u", "'u '", "' '", "?"], ["", "u", "u ", " ", None]),
        ("{x y,z}", ["x", "y", "z"], ["x", "y", "z"]),
        ("{New York, Rome}", ["New York", " Rome ", ""], ["New York", "Rome", None]),
        ("string", ["a", "A", "'a '", "NA", "''", "?"], ["a", "A", "a ", "NA", "", None]),
    ],
)
def test_arff_values(read_content, type_text, cells, expected):
    rows = "".join(f"1,{cell}\n" for cell in cells)
    assert (
        get_cell_values(
            read_content(f"@attribute n real\n@attribute a {type_text}\n@data\n{rows}", "t.arff")
        )["a"]
        == expected
    )


def test_orange_pads_short_rows_and_keeps_discrete_codes(read_content):
    table = read_content("tag\tv\tn\ns\td\tc\nmeta\np\t1.1\t2\nq\t1.10\nr\t ? \t3\n", "t.tab")
    assert get_cell_values(table) == {"v": ["1.1", "1.10", None], "n": [2, None, 3]}
    assert read_content("a\tb\n\t\nclass\t\np\t1\nq\t2\n", "t.tab").decision == ("a",)


@pytest.mark.parametrize(
    "header",
    [
        [["mS#tag", "cD#kind", "C#n"]],
        [["tag", "kind", "n"], ["string", "discrete", "continuous"], ["meta", "class"]],
        [["tag", "kind", "n"], ["s", "d", "c"], ["m", "c"]],
    ],
)
def test_orange_headers_in_a_workbook(save_workbook, header):
    table = read(save_workbook(*header, ["p", "u", 1], ["q", "v", 2]))
    assert (get_cell_values(table), table.decision) == ({"kind": ["u", "v"], "n": [1, 2]}, ("kind",))


def test_text_cells_of_a_workbook_are_not_merged(save_workbook):
    table = read(save_workbook(["v", "n"], ["3.1", "1"], ["3.10", 2]))
    assert get_cell_values(table) == {"v": ["3.1", "3.10"], "n": [1, 2]}


def test_formulas_need_a_cached_value(save_workbook):
    path = save_workbook(["a", "b"], [1, "=A2+1"], [2, 5])
    with pytest.raises(InputError, match="cell B2: a formula has no cached value"):
        read(path)
    assert get_cell_values(read(path, missing_marks=["", "="]))["b"] == [None, 5]
    replace_in_archive(path, b"</f><v />", b"</f><v>0</v>")
    with pytest.raises(InputError, match="cell B2"):
        read(path)
    replace_in_archive(path, b"</f><v>0</v>", b"</f><v>2</v>")
    assert get_cell_values(read(path))["b"] == [2, 5]


def test_an_ods_formula_needs_a_cached_value(tmp_path):
    def save_sheet(formula_result):
        number = '<table:table-cell office:value-type="float" office:value="1"/>'
        formula = f'<table:table-cell table:formula="of:=1+1" {formula_result}/>'
        namespaces = " ".join(
            f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table")
        )
        rows = "".join(f"<table:table-row>{number}{cell}</table:table-row>" for cell in (number, formula))
        with zipfile.ZipFile(path := tmp_path / "t.ods", "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest/>")
            archive.writestr(
                "content.xml",
                f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
                f'<table:table table:name="s">{rows}</table:table>'
                "</office:spreadsheet></office:body></office:document-content>",
            )
        return path

    with pytest.raises(InputError, match="row 2: a formula has no cached value"):
        read(save_sheet(""), no_header=True)
    table = read(save_sheet('office:value-type="float" office:value="2"'), no_header=True)
    assert get_cell_values(table)["a2"] == [1, 2]


def test_boolean_matrices_have_one_edge_per_row():
    rows = [[True, False, True], [False, True, False]]
    assert get_edges(hypergraph(rows)) == get_edges(hypergraph(np.array(rows))) == [["1", "3"], ["2"]]
    assert get_edges(hypergraph(pd.DataFrame(rows, columns=[*"abc"]))) == [["a", "c"], ["b"]]
    assert get_edges(hypergraph(rows, [*"abc"])) == [["a", "c"], ["b"]]
    assert get_edges(hypergraph(np.array([[0, 1], [1, 2]]))) == [["0", "1"], ["1", "2"]]
    assert satred.reduce(hypergraph(np.eye(3, dtype=bool))).minimum().size == 3
    with pytest.raises(InputError, match="dtype bool"):
        hypergraph(np.eye(3))
    with pytest.raises(InputError, match="3 distinct names"):
        hypergraph(rows, ["a", "b"])


@pytest.mark.parametrize("text", ["[a, b] -> [c]", "(a, b) -> (c)", '["a", "b"]->[c] # x', "[a], [b] → {c};"])
def test_brackets_group_a_dependency(text):
    assert satred.Scheme(text).declared_dependencies == [(("a", "b"), ("c",))]


def test_a_comment_does_not_become_part_of_a_name():
    with pytest.raises(InputError, match="comment"):
        satred.Scheme("zip -> city # postal rule")


def test_brackets_within_a_name_are_kept():
    scheme = satred.Scheme('[x[1], mass (kg)] -> "[y]"')
    assert scheme.declared_dependencies == [(("x[1]", "mass (kg)"), ("[y]",))]
    assert (
        satred.Scheme(repr(scheme.declared_dependencies[0])).declared_dependencies
        == scheme.declared_dependencies
    )


@pytest.mark.parametrize("text", ["KL -> M; M -> KN", "AB -> CD", "ab -> c", "BA -> C", "CA -> DB"])
def test_joined_letters_need_columns(text):
    with pytest.raises(InputError, match="`columns`"):
        satred.Scheme(text)
    letters = [*dict.fromkeys(filter(str.isalpha, text))]
    left, right = (tuple(side.strip()) for side in text.split(";")[0].split("->"))
    assert satred.Scheme(text, letters).declared_dependencies[0] == (left, right)


@pytest.mark.parametrize("text", ["ID -> NAME", "zip -> city", "id -> x, y", "SSN -> ZIP"])
def test_words_are_not_joined_letters(text):
    assert satred.Scheme(text).declared_dependencies[0].left == (text.split()[0],)
