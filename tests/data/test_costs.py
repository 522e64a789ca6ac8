from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from satred.data import limits
from satred.data.costs import Costs, Group
from satred.data.io.cost_files import parse_costs, read_costs
from satred.errors import InputError
from tests.data.samples import COSTS

NAMES = ["age", "chol", "fbs"]
PRICES = {"age": Decimal(0), "chol": Decimal("7.27"), "fbs": Decimal("5.2")}
EXPECTED = Costs(PRICES, {"blood": Group(Decimal("2.1"), ("chol", "fbs"))})


@pytest.mark.parametrize(
    "content",
    [
        COSTS,
        COSTS.split("\n", 1)[1].replace(",\n", "\n"),
        COSTS.replace(",", ";").replace(".", ",").encode("utf-16"),
        "Prices\n\n" + COSTS.replace(",", " \t ").replace("\n", "\r\n\r\n"),
        COSTS.replace("\n", ",,\n") + ",,\n",
        "".join(",".join(line.split(",")[::-1]) + "\n" for line in COSTS.split()),
    ],
)
def test_cost_file_layouts_are_equivalent(write_file, content):
    assert read_costs(write_file(content)) == parse_costs(write_file(content), NAMES) == EXPECTED


def test_costs_from_python(write_file):
    series = pd.Series({"fbs": 5.2, "age": 0, "chol": 7.27})
    series.to_csv(path := write_file(""))
    numbers = [0, 7.27, 5.2]
    for costs in (
        dict(series),
        series,
        series.astype("float32"),
        path,
        numbers,
        np.array(numbers, np.float32),
        pd.Series(numbers),
        ["0", Decimal("7.27"), Fraction(26, 5)],
    ):
        parsed_costs = parse_costs(costs, NAMES)
        assert (parsed_costs, list(parsed_costs.prices)) == (Costs(PRICES), NAMES)
    assert parse_costs(EXPECTED, NAMES) == EXPECTED


def test_extreme_costs_stay_exact(write_file):
    large_cost = 10**40 + 1
    assert parse_costs([1e-300, large_cost], "ab").prices == {"a": Decimal("1e-300"), "b": large_cost}
    assert parse_costs(write_file(f"a,1e-300\nb,{large_cost}\n"), "ab").prices == {
        "a": Decimal("1e-300"),
        "b": large_cost,
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,1\nb,2\nc,3\n", "'c' is not an attribute"),
        ("a,1\n", "no cost for 'b'"),
        ("a,1\nb,2\na,3\n", "line 3: 'a' is listed twice"),
        ("a,-1\nb,2\n", "line 1.*negative"),
        ("a,cheap\nb,2\n", "line 1.*'cheap', which is not a decimal number"),
        ("a,\nb,2\n", "line 1.*both a name and a cost"),
        ("a,1\nb,inf\n", "not a finite number"),
        ("a,1\nb,1e9999\n", "outside the limits"),
        ("a;1.250\nb;2\n", "may be 1250 or 1 point 250"),
        ("a,1,5\nb,2,5\n", "decimal commas"),
        ("a,1,lab\nb,2,lab\n", "fee of 'lab'"),
        ("a,1,b\nb,2,\n", "attribute's name"),
        ("name,cost\n", "no rows"),
    ],
)
def test_invalid_cost_files_are_rejected(write_file, content, message):
    with pytest.raises(InputError, match=message):
        parse_costs(write_file(content), ["a", "b"])


@pytest.mark.parametrize(
    "costs", [[1], [1, None], [1, float("nan")], [1, True], [1, Fraction(1, 3)], {1, 2}, 5]
)
def test_invalid_costs_are_rejected(costs):
    with pytest.raises(InputError, match="costs"):
        parse_costs(costs, ["a", "b"])


def test_costs_may_share_one_currency_sign(write_file):
    assert read_costs(write_file("a,$1.50\nb,0\nc,$2\n")).prices == {"a": Decimal("1.5"), "b": 0, "c": 2}
    with pytest.raises(InputError, match="not a decimal number"):
        read_costs(write_file("a,$1.50\nb,€2\n"))


def test_the_column_limit_does_not_apply_to_the_costs_of_vertices(write_file, monkeypatch):
    monkeypatch.setattr(limits, "COLUMNS", limits.Limit(3, "columns"))
    names = [f"v{index}" for index in range(20)]
    path = write_file("".join(f"{name},1\n" for name in names))
    assert parse_costs(path, names).prices == dict.fromkeys(names, 1)
    with pytest.raises(InputError, match="limit of 3 columns"):
        parse_costs(path, names[:2])
