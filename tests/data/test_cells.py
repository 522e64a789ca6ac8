import random
from decimal import Decimal

import numpy as np
import pytest

from satred.data.io import numerals, raw_table
from satred.errors import InputError
from tests.data.samples import get_cell_values


@pytest.fixture
def read_column(read_content):
    """Read `cells` as the first column of a semicolon-delimited file."""
    return lambda cells, **options: read_content(
        "a;d\n" + "".join(f"{cell};k\n" for cell in cells), **options
    ).columns[0]


def get_values(column):
    return [None if code < 0 else column.values[code] for code in column.codes]


def test_missing_markers(read_column):
    cells = ["", "?", "*", "NA", "N/A", "NaN", "None", "Na"]
    assert get_values(read_column(cells)) == [None] * 6 + ["None", "Na"]
    assert get_values(read_column(["nan", "n/a", "1"])) == [None, None, 1]
    assert get_values(read_column(["?", "-", "NA"], missing_marks="-")) == ["?", None, "NA"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["10", "1.0", "1", "-0", "0", "9"], [10, 1, 1, 0, 0, 9]),
        (["1,0", "1", "1.234,5", "1\u00a0234,5", "\u22122"], [1, 1, 1234.5, 1234.5, -2]),
        (["1,234.5", "1,000", "inf"], [1234.5, 1000, float("inf")]),
        (["1,234", "2,500"], [1.234, 2.5]),
        (["9007199254740993", "9007199254740992"], [9007199254740993, 9007199254740992]),
        (["0.10000000000000001", "0.1"], [Decimal("0.10000000000000001"), Decimal("0.1")]),
        (["1e-400", "0", "1e400"], [Decimal("1e-400"), 0, Decimal("1e400")]),
        (["1e23", str(10**23)], [10**23, 10**23]),
    ],
)
def test_numbers_are_exact_and_ascend(read_column, cells, expected):
    column = read_column(cells)
    assert (column.kind, get_values(column), list(column.values)) == (
        "numeric",
        expected,
        sorted(set(expected)),
    )


def test_codes_and_words_are_not_numbers(read_column):
    assert get_values(read_column(["01", "1", "001"])) == ["01", "1", "001"]
    assert get_values(read_column(["1_0", "10"])) == ["1_0", "10"]


def test_other_columns_resolve_an_ambiguous_decimal_mark(read_content):
    assert get_cell_values(read_content("a;b\n1.234;0,5\n999;1\n"))["a"] == [1234, 999]
    assert get_cell_values(read_content("a;b\n1.234;0.5\n999;1\n"))["a"] == [1.234, 999]
    assert get_cell_values(read_content('a,b\n"1,234",1\n999,1\n'))["a"] == [1234, 999]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["999", "1.234"], "row 2: '1.234' may be 1234 or 1 point 234; `decimal="),
        (["1.5", "2,5"], "different decimal marks"),
        (["1", "#DIV/0!"], "row 2.*spreadsheet"),
        (["High", "low", "high"], "'High' and 'high'.*`case='fold'`.*`case='keep'`"),
        (["{a}", "{A,b}"], "letter case"),
        (["{a}", "b}"], "lacks a brace"),
    ],
)
def test_ambiguous_cells_are_rejected(read_column, cells, message):
    with pytest.raises(InputError, match=message):
        read_column(cells)


def test_case_folding_and_unicode_normalization(read_column):
    assert get_values(read_column(["Aa", "aa"], case="fold")) == ["Aa", "Aa"]
    assert get_values(read_column(["Aa", "aa"], case="keep")) == ["Aa", "aa"]
    assert get_values(read_column(["Yes", "yes", "NO"])) == ["Yes", "Yes", "NO"]
    assert get_values(read_column(["caf\u00e9 noir", "cafe\u0301\u00a0noir"])) == ["caf\u00e9 noir"] * 2


def test_set_notations_are_equivalent(read_content):
    table = read_content('a,b\n{p;q},1\n{q, p},1\n"{p,q}",1\np,1\n{},1\n?,1\n')
    assert get_cell_values(table)["a"] == [{"p", "q"}] * 3 + [{"p"}, None, None]
    assert (table.columns[0].kind, len(table.columns[0].values)) == ("set", 2)


@pytest.mark.parametrize("seed", range(4))
def test_bulk_parsing_matches_cell_by_cell_parsing(read_content, monkeypatch, seed):
    rng = random.Random(seed)
    edge_cases = [
        "?",
        "",
        "nan",
        "1.0",
        "1",
        "01",
        "-0",
        "1e2",
        "1e400",
        "1e-400",
        "0.1",
        "0.10000000000000001",
    ]
    edge_cases += [
        "9007199254740993",
        "9007199254740992",
        "1-2",
        "inf",
        "x",
        "1,5",
        "1,234",
        "1.234",
        str(10**30),
    ]

    def read_or_get_error(content):
        try:
            (column, _) = read_content(content).columns
        except InputError as error:
            return str(error)
        numbers = [float(value) for value in column.values] if column.kind == "numeric" else column.values
        return column.kind, column.codes.tolist(), numbers

    for _ in range(60):
        mark, delimiter = rng.choice([(".", ","), (".", ";"), (",", ";")])
        cells = [f"{rng.randrange(30) / 4:.{rng.choice([0, 2, 3])}f}".replace(".", mark) for _ in range(20)]
        cells += rng.sample(edge_cases, rng.randrange(4))
        content = f"a{delimiter}d\n" + "".join(f'"{cell}"{delimiter}k\n' for cell in cells)
        expected = read_or_get_error(content)
        with monkeypatch.context() as patch:
            patch.setattr(numerals, "BULK_THRESHOLD", 2)
            patch.setattr(raw_table, "_MAX_CHUNK_ROW_COUNT", 3)
            patch.setattr(raw_table, "_MAX_DICTIONARY_SIZE", -56)
            assert read_or_get_error(content) == expected, content


def test_array_backed_values_are_a_sequence(read_column):
    numbers = [index / 8 for index in range(numerals.BULK_THRESHOLD + 1)]
    column = read_column(numbers[::-1])
    assert list(column.values) == numbers == np.asarray(column.values).tolist()
    assert (column.values[-1], list(column.values[:2]), column.codes[0]) == (
        numbers[-1],
        numbers[:2],
        numerals.BULK_THRESHOLD,
    )
