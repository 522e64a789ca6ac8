import gzip

import pandas as pd
import pytest

import satred
from satred.data.io.reading import read
from satred.data.io.writing import write_table
from satred.errors import InputError
from tests.data.samples import get_cell_values

TABLE = 'id,zip,"a,""b""",set,d\nx1,007,1.50,{p;q},温\nx2,*,2,{q},no\n'


def test_the_original_values_are_written(read_content, tmp_path):
    table = read_content(TABLE, decision="d")
    write_table(table, ["set", "zip", 'a,"b"'], output_path := tmp_path / "out.csv")
    assert output_path.read_bytes().decode() == TABLE
    write_table(table, ["zip"], output_path := tmp_path / "out.tsv.gz")
    assert gzip.decompress(output_path.read_bytes()).decode() == "id\tzip\td\nx1\t007\t温\nx2\t*\tno\n"


def test_round_trip_with_decimal_commas_and_custom_markers(read_content, tmp_path):
    table = read_content("a;b;c\n1,250;1.000;0,5\n2;-;1\n", missing_marks="-")
    write_table(table, ["a", "b"], output_path := tmp_path / "out.csv")
    assert get_cell_values(read(output_path, missing_marks="-")) == {"a": [1.25, 2], "b": [1000, None]}


@pytest.mark.parametrize(
    ("names", "name", "message"),
    [
        (["zip"], "t.csv", "is an input"),
        (["zap"], "o.csv", "no column 'zap'"),
        *(([], f"o.{suffix}", "CSV or TSV") for suffix in ("xlsx", "xlsm", "parquet", "json.gz", "hgr")),
    ],
)
def test_invalid_output_is_rejected_without_writing(read_content, tmp_path, names, name, message):
    with pytest.raises(InputError, match=message):
        write_table(read_content(TABLE), names, tmp_path / name)
    assert [path.read_bytes().decode() for path in tmp_path.iterdir()] == [TABLE]


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("k,name,d\n0,aa,p\n0,bb,q\n1,cc,p\n", {}),
        ("k,name,d\n0,aa,p\n0,bb,q\n1,cc,p\n", {"no_id": True}),
        (",a,b,d\n0,1,1,p\n0,2,2,q\n", {}),
        ("k,=1+1,d\n0,@SUM(A1),-\n1,-2+3,+\n1,''=x,-1\n", {}),
        ("k,a,b\n0,x,\n1,,\n1,,x\n0,,\n", {}),
        ("k,a,b\n0,1,p\n1,,\n1,2,q\n", {}),
        ("k;a;d\n0;1,250;p\n1;2;-\n", {"decimal": ",", "delimiter": ";", "missing_marks": "-"}),
        ("k,a,d\n0,1.250,p\n1,2,q\n", {}),
        ("title\nk,a,d\n0,10%,High\n1,-2.5%,high\n", {"skip_lines": 1, "case": "keep"}),
        ("k,a,d\n0,łódź,p\n1,żal,q\n".encode("cp1250"), {"encoding": "cp1250"}),
    ],
)
def test_round_trip_with_the_options_of_the_source(read_content, tmp_path, content, options, suffix):
    table = read_content(content, **options)
    expected = dict(list(get_cell_values(table).items())[1:])
    write_table(table, expected, output_path := tmp_path / f"out.{suffix}")
    assert (
        get_cell_values(read(output_path, **options | ({"delimiter": "tab"} if suffix == "tsv" else {})))
        == expected
    )


@pytest.mark.parametrize(
    "values",
    [["1", "1.0"], ["NA", "EU"], ["?", ""], ["u", "u "], ["High", "high"], ["{a}", "b"], ["'1'", "'1.0'"]],
)
def test_categories_are_read_back_verbatim(tmp_path, values):
    table = read(pd.DataFrame({"a": pd.Categorical([*values, None]), "d": [0, 1, 1]}))
    write_table(table, ["a", "d"], output_path := tmp_path / "out.csv")
    assert get_cell_values(read(output_path))["a"] == [*values, None]


def test_formulas_are_written_as_text(read_content, tmp_path):
    write_table(
        read_content("id,=a,d\n@p,-1,=1+1\nq,-2,-\n"), ["=a", "d"], output_path := tmp_path / "out.csv"
    )
    assert output_path.read_text() == "id,'=a,d\n'@p,-1,'=1+1\nq,-2,-\n"
    assert read(output_path).row_names == ["@p", "q"]


def test_a_headerless_source_round_trips_with_its_own_options(tmp_path):
    source, output = tmp_path / "source.csv", tmp_path / "output.csv"
    source.write_text("p,k,u,yes\nq,k,v,no\np,m,v,no\n")
    satred.reduce(source, no_header=True).write(["a1", "a3"], output)
    frame = satred.read(output, no_header=True).to_frame()
    assert frame.to_dict("list") == {"a1": [*"pqp"], "a3": [*"uvv"], "a4": ["yes", "no", "no"]}
    source.write_text("a1,a2\na1,a3\n")
    assert satred.read(source, no_header=True).row_count == 2


@pytest.mark.parametrize("name", ["# visits", "# of legs", "<a>", "[1", '{"a":'])
@pytest.mark.parametrize("cells", [[1, 2, 2], ["u", "v", "v"]])
def test_a_first_name_that_resembles_markup_is_read_back(tmp_path, name, cells):
    table = read(pd.DataFrame({name: cells, "d": ["y", "n", "n"]}))
    write_table(table, [name, "d"], output_path := tmp_path / "out.csv")
    assert get_cell_values(read(output_path)) == {name: cells, "d": ["y", "n", "n"]}


@pytest.mark.parametrize("name", ["C#x", "# x"])
def test_a_header_that_needs_skip_lines_is_reported(tmp_path, caplog, name):
    table = read(pd.DataFrame({name: ["u", "v"], "d": ["y", "n"]}), no_id=True)
    write_table(table, [name, "d"], output_path := tmp_path / "out.csv")
    assert "pass --skip-lines 0" in caplog.text
    assert get_cell_values(read(output_path, no_id=True, skip_lines=0)) == get_cell_values(table)
