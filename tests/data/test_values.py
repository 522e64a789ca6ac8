"""Inputs that could be read as a different table: column roles, markers, units, orders and dtypes."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import satred
from satred.criteria.dominance import compute_ranks
from satred.data.discretization.numeric import discretize_system
from satred.data.io.reading import read
from satred.errors import InputError
from satred.theory.dependencies.relations import Relation
from tests.data.samples import get_cell_values


@pytest.fixture
def read_cells(read_content):
    """Read a table whose first column holds `cells`."""

    def read_table(cells, header="a", **options):
        rows = "".join(f"{cell};{index % 2}\n" for index, cell in enumerate(cells))
        return read_content(f"{header};d\n{rows}", **options)

    return read_table


@pytest.mark.parametrize(
    ("header", "cells", "is_row_names"),
    [
        ("u", "-3.2 4.7 5.1", False),
        ("U", "230 110 400", False),
        ("id", "0,5 1,5 2,5", False),
        ("object", "5% 7% 9%", False),
        ("", "0.25 1.5 2.75", False),
        ("U", "3 1 2", True),
        ("", "0 1 0 1", True),
        ("Unnamed: 0", "p q p", True),
    ],
)
def test_row_names_are_never_measurements(read_cells, header, cells, is_row_names):
    assert (read_cells(cells.split(), header).row_names is not None) == is_row_names


def test_keys_read_every_named_column(write_file):
    path = write_file("id,dept,room\n1,a,1\n2,a,2\n3,b,1\n4,b,1\n")
    assert list(Relation(path).keys()) == list(Relation(read(path)).keys()) == [("id",)]
    assert Relation(path, id="id").columns == ("dept", "room")
    assert Relation(write_file(",a1,b\n0,p,1\n1,q,1\n")).columns == ("a1", "b")


def test_a_constant_last_column_is_not_guessed_as_the_decision(read_content):
    content = "a,d,Remarks\n0,no,ok\n1,yes,ok\n2,yes,\n"
    with pytest.raises(InputError, match=r"t\.csv.*'Remarks'.*`decision=COL`"):
        read_content(content).build_system(needs_decision=True)
    assert read_content(content, decision="Remarks").build_system(needs_decision=True).object_count == 2
    assert len(read_content(content).build_system(needs_decision=False).attributes) == 3


@pytest.mark.parametrize("cells", ["NA EU", "NA EU APAC LATAM", "* ** ***"])
def test_an_ambiguous_missing_marker_is_rejected(read_cells, cells):
    marker = cells.split()[0]
    with pytest.raises(InputError, match=r"t\.csv, column 'a', row 1.*`missing_marks="):
        read_cells(cells.split())
    assert get_cell_values(read_cells(cells.split(), missing_marks="?"))["a"][0] == marker
    assert get_cell_values(read_cells(cells.split(), missing_marks=marker))["a"][0] is None


def test_the_command_suggests_marker_lists_that_it_accepts(cli, write_file):
    path = write_file("region,d\nNA,0\nEU,1\n")
    assert "--missing-marks ',*,?,N/A,NaN' makes it a value" in cli("all", path).err
    assert cli("all", path, "--missing-marks", ",*,?,N/A,NaN").out == "region\n"


@pytest.mark.parametrize("cells", ["NA YES NO", "NA red blue", "NA 1 2", "* p q"])
def test_an_ordinary_missing_marker_is_missing(read_cells, cells):
    assert get_cell_values(read_cells(cells.split()))["a"][0] is None


@pytest.mark.parametrize("cross", ["x", "X", "\u00d7", "\u2713"])
def test_a_blank_among_crosses_is_no(read_cells, cross):
    table = read_cells([cross, "", "?"])
    assert get_cell_values(table)["a"] == [cross, ".", None]
    assert compute_ranks(table.columns[0]).tolist() == [1, 0, -1]
    assert get_cell_values(read_cells([cross, ""], text="a"))["a"] == [cross, None]
    assert get_cell_values(read(pd.DataFrame({"a": [cross, None]})))["a"] == [cross, "."]


def test_only_yes_no_pairs_fold(read_cells):
    for cells in ("Y y", "T t", "Y y F", "N n T", "X x"):
        with pytest.raises(InputError, match="`case="):
            read_cells(cells.split())
    assert get_cell_values(read_cells(["Y", "y", "n"]))["a"] == ["Y", "Y", "n"]


@pytest.mark.parametrize(
    "cells",
    [("10%", "9.5%", "-2%"), ("10 €", "9,5 €", "-2 €"), ("$10", "$9.50", "-$2"), ("£10", "£9.5", "£-2")],
)
def test_numbers_with_one_unit_are_numeric(read_cells, cells):
    assert get_cell_values(read_cells([*cells, "?"]))["a"] == [10, 9.5, -2, None]
    assert read_cells(cells, text="a").columns[0].values == cells


@pytest.mark.parametrize(("cells", "invalid_text"), [("1 2 3 <35 n.d.", "<35"), ("$1 $2 $3 €4", "€4")])
def test_text_among_numbers_is_rejected_by_bins_radius_and_dominance(read_cells, cells, invalid_text):
    system = read_cells(cells.split()).build_system(needs_decision=True)
    for bins, radius in (("width:2", None), ("a=width:2", None), (None, 1)):
        with pytest.raises(InputError, match=f"'a'.*{invalid_text}.*`text=COL`"):
            discretize_system(system, bins, radius)
    with pytest.raises(InputError, match=invalid_text):
        compute_ranks(system.attributes[0])
    system = read_cells(cells.split(), text="a").build_system(needs_decision=True)
    assert discretize_system(system, "width:2", None).attributes[0].cuts is None


def test_entropy_bins_reject_a_measured_decision():
    for step in (1.5, 1000):
        rows = [[index * 7 % 12, index * step] for index in range(12)]
        with pytest.raises(InputError, match=r"'a2'.*bin it first"):
            discretize_system(read(rows).build_system(needs_decision=True), "entropy", None)
        assert (
            discretize_system(read(rows, text="a2").build_system(needs_decision=True), "entropy", None)
            .attributes[0]
            .cuts
            is not None
        )


def test_a_listed_domain_is_no_preference_order(read_content):
    content = "@relation r\n@attribute q {high,low}\n@attribute n {10,9}\n@data\nlow,10\nhigh,9\n"
    text, numbers = read_content(content, "t.arff").columns
    assert compute_ranks(numbers).tolist() == [1, 0]
    with pytest.raises(InputError, match=r"t\.arff, column 'q'.*`order='declared'`"):
        compute_ranks(text)
    columns = read_content(content, "t.arff", order="declared").columns
    assert [compute_ranks(column).tolist() for column in columns] == [[1, 0], [0, 1]]


def test_a_large_column_keeps_every_digit(read_cells):
    table = read_cells(["2.12345678901234567890", *(f"{index}.5" for index in range(5000))])
    assert get_cell_values(table)["a"][0] == Decimal("2.12345678901234567890")


DISTINCT_CELLS = {
    "category NA": pd.Categorical(["NA", "EU"]),
    "category ?": pd.Categorical(["?", ""]),
    "categories 3.1 and 3.10": pd.Categorical(["3.1", "3.10"]),
    "text 3.1 and 3.10": ["3.1", "3.10"],
    "text NA": ["NA", "N/A"],
    "padded text": ["u", "u "],
    "nanosecond timestamps": pd.to_datetime([1, 2]),
    "zoned nanosecond timestamps": pd.to_datetime([1, 2], utc=True),
    "nanosecond durations": pd.to_timedelta([1, 2]),
}


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("name", DISTINCT_CELLS)
def test_distinct_cells_of_a_frame_stay_distinct(name, convert):
    frame = convert(pd.DataFrame({"v": DISTINCT_CELLS[name], "d": [0, 1]}))
    assert sorted(read(frame).columns[0].codes.tolist()) == [0, 1]


ORDERED_DICTIONARY = pa.DictionaryArray.from_arrays([1, None, 0], ["3", "2"], ordered=True)


@pytest.mark.parametrize(
    "frame",
    [
        pa.table({"a": ORDERED_DICTIONARY}),
        pa.table({"a": ORDERED_DICTIONARY}).to_pandas(types_mapper=pd.ArrowDtype),
        pa.table({"a": pa.array([2, None, 1], pa.time64("ns"))}),
        pl.DataFrame({"a": pl.Series(["lo", None, "up"], dtype=pl.Enum(["up", "lo"]))}),
        pl.DataFrame({"a": pl.Series([2**100 + 1, None, 2**100], dtype=pl.Int128)}),
        pl.DataFrame({"a": pl.Series([2, None, 1]).cast(pl.Time)}),
        pl.DataFrame({"a": [datetime.time(10), None, datetime.time(9)]}),
        pd.DataFrame({"a": pd.to_timedelta(["10 days", None, "9 days"])}),
        pd.DataFrame({"a": pd.PeriodIndex(["2021-02", None, "2020-11"], freq="M")}),
        pd.DataFrame({"a": pd.cut([15, np.nan, 3], [2, 10, 20])}),
        np.array([[2], ["NaT"], [1]], "datetime64[ns]"),
    ],
)
def test_an_ordered_dtype_keeps_its_order(frame):
    assert compute_ranks(read(frame).columns[0]).tolist() == [1, -1, 0]


def test_integer_categories_are_not_binned():
    frame = pd.DataFrame({"code": pd.Categorical([3, 1, 2, 4]), "d": [0, 1, 0, 1]})
    assert (
        discretize_system(read(frame).build_system(needs_decision=True), "width:2", None).attributes[0].cuts
        is None
    )
    assert read(frame, numeric="code").columns[0].values == (1, 2, 3, 4)


def test_arrow_string_views():
    frame = pa.table({"a": pa.array(["a", None, "b"], pa.string_view()), "d": [0, 1, 1]})
    assert list(satred.reduce(frame).reducts()) == [("a",)]


@pytest.mark.parametrize(
    "y", [pd.Series(["p", "q"]).values, pd.Categorical(["p", "q"]), pa.array(["p", "q"])]
)
def test_y_may_be_an_unnamed_array(y):
    assert get_cell_values(read([[1], [2]], y))["y"] == ["p", "q"]


def test_full_width_digits_are_numbers(read_cells):
    assert get_cell_values(read_cells(["\uff13\uff0e\uff15", "3.5", "10"]))["a"] == [3.5, 3.5, 10]
