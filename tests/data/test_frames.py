import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from satred.data.io.reading import read
from satred.errors import InputError
from tests.data.samples import WEATHER, get_cell_values


def create_arrow_table(columns):
    return pytest.importorskip("pyarrow").table(columns)


@pytest.mark.parametrize(
    "create_frame", [pd.DataFrame, lambda d: pl.DataFrame(d, strict=False), create_arrow_table]
)
def test_frame_libraries_give_the_same_table(create_frame):
    assert get_cell_values(read(create_frame(WEATHER))) == WEATHER
    table = read(
        create_frame({"id": [5, 3], "a": ["Aa", "aa"], "n": [float("nan"), 1.0], "s": [["p", "q"], []]})
    )
    assert get_cell_values(table) == {"a": ["Aa", "aa"], "n": [None, 1], "s": [{"p", "q"}, None]}
    assert table.row_names == ["5", "3"]


def test_large_nullable_integers_stay_exact():
    cells = [2**53, None, 2**53 + 1]
    for frame in (pd.DataFrame({"a": pd.array(cells, "Int64")}), pl.LazyFrame({"a": cells})):
        assert get_cell_values(read(frame)) == {"a": cells}


def test_pandas_dtypes_and_index():
    frame = pd.DataFrame(
        {
            0: pd.Categorical(["high", None, "low"], ["low", "high"], ordered=True),
            1: [{"p"}, "q", np.nan],
            2: pd.to_datetime(["2021-01-01", None, "2020-01-01"]),
            3: pd.array([True, pd.NA, False], "boolean"),
            4: ["?", "1,5", "1,50"],
        },
        index=["p", "q", "r"],
    )
    table = read(frame, decision=3)
    assert [column.codes.tolist() for column in table.columns] == [
        [1, -1, 0],
        [0, 1, -1],
        [1, -1, 0],
        [1, -1, 0],
        [-1, 0, 1],
    ]
    assert [column.kind for column in table.columns] == ["ordinal", "set", "ordinal", "numeric", "nominal"]
    assert (table.decision, table.row_names) == (("3",), ["p", "q", "r"])
    assert frame.index.tolist() == ["p", "q", "r"]


def test_arrays_and_rows():
    expected = {"a1": [1, None], "a2": [2.5, 2], "y": ["p", "q"]}
    X = np.array([[1, 2.5], [np.nan, 2]])
    masked = np.ma.array([[1, 2.5], [9, 2]], mask=[[0, 0], [1, 0]])
    for rows in (X, X.astype(object), X.astype(str), masked, [[1, 2.5], (None, 2)]):
        for y in (["p", "q"], np.array(["p", "q"]), np.array([["p"], ["q"]]), pd.Series(["p", "q"])):
            table = read(rows, y)
            assert (get_cell_values(table), table.decision) == (expected, ("y",))
    assert read(X, np.eye(2)).decision == ("y1", "y2")
    assert read(X, pl.Series("class", [1, 2])).decision == ("class",)
    assert read(pd.DataFrame({"y": [1, 2]}), [1, 2]).decision == ("y_",)
    assert read(np.empty((2, 0)), [0, 1]).row_count == 2
    assert read([[datetime.date(2021, 1, 1)], [datetime.date(2020, 1, 1)]]).columns[0].codes.tolist() == [
        1,
        0,
    ]


def test_missing_marks_may_be_numbers():
    assert get_cell_values(read(np.array([[-1.0], [2.0], [-9]]), missing_marks=[-1])) == {"a1": [None, 2, -9]}


@pytest.mark.parametrize(
    ("source", "y", "message"),
    [
        (np.zeros(3), None, "rows and columns"),
        ([[1, 2], [3]], None, "row 2: 1 cells"),
        ([1, 2], None, "must be a list"),
        ([], None, "no columns"),
        (np.eye(2), [1], "one value for each of the 2 rows"),
        (np.eye(2), "class", "decision="),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), None, "'a'"),
        (pd.DataFrame({"a": []}), None, "no rows"),
        (7, None, "cannot read"),
        ("t.csv", [1], "decision="),
        ("no/such.csv", None, "cannot read no/such.csv"),
    ],
)
def test_invalid_sources_are_rejected(source, y, message):
    with pytest.raises(InputError, match=message):
        read(source, y)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_low_precision_floats_use_their_shortest_decimal(dtype):
    assert read(np.array([[0.4], [0.1]], dtype)).columns[0].values == (0.1, 0.4)


def test_text_that_is_taken_as_missing_is_noted():
    frame = pd.DataFrame({"region": ["NA", "EU"], "d": [0, 1]})
    assert "NA is missing in 'a1'" in read([["NA", 0], ["east", 1]]).notes[0]
    assert read(frame).columns[0].values == ("NA", "EU")
    assert read(frame, missing_marks=[]).columns[0].values == ("NA", "EU")


def test_row_names_of_a_frame_keep_their_apostrophes():
    assert read(pd.DataFrame({"id": ["'=x", "r"], "a": [1, 2]})).row_names == ["'=x", "r"]


def test_control_characters_neither_reach_nor_break_the_preview():
    lines = repr(read([["\x1b[31mx", "\x01"], ["\x01", "last"]])).splitlines()
    assert all(map(str.isprintable, lines))
    assert lines[-1].split() == ["2", "last"]
