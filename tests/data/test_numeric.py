import math
import random
from collections import Counter
from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

import satred
from satred.data.decimals import parse_fraction
from tests.definitions import tolerance
from tests.definitions.reducts import find_reducts
from tests.tables import make_table, to_index_sets


def compute_cuts(cells, binning, decisions=None):
    source = make_table([[cell] for cell in cells], decisions or [0] * len(cells))
    return [*map(Fraction, satred.reduce(source, bins={"0": binning}).cuts["0"])]


def convert_to_fraction(number):
    return Fraction(str(number))


def compute_entropy(rows):
    counts = Counter(label for _, label in rows)
    return -sum(count / len(rows) * math.log2(count / len(rows)) for count in counts.values()), len(counts)


def compute_entropy_cuts(rows):
    splits = []
    for low, high in pairwise(sorted({value for value, _ in rows})):
        parts = [row for row in rows if row[0] <= low], [row for row in rows if row[0] > low]
        splits.append(
            (round(sum(len(part) * compute_entropy(part)[0] for part in parts), 8), (low + high) / 2, parts)
        )
    if not splits:
        return []
    (split_bits, cut, parts), (total_entropy, k), n = min(splits), compute_entropy(rows), len(rows)
    delta = math.log2(3**k - 2) - k * total_entropy + sum(math.prod(compute_entropy(part)) for part in parts)
    if total_entropy - split_bits / n <= (math.log2(n - 1) + delta) / n:
        return []
    return [*compute_entropy_cuts(parts[0]), cut, *compute_entropy_cuts(parts[1])]


@pytest.mark.parametrize("seed", range(25))
def test_cuts_follow_their_definitions(seed):
    rng = random.Random(seed)
    cells = [rng.randrange(-20, 40) / 10 for _ in range(rng.randint(8, 90))]
    labels = [int(cell + rng.gauss(0, 0.4)) % 3 for cell in cells]
    values, bin_count = sorted(set(map(convert_to_fraction, cells))), rng.randint(2, 5)
    assert compute_cuts([*cells, None], "entropy", [*labels, 0]) == compute_entropy_cuts(
        [*zip(map(convert_to_fraction, cells), labels, strict=True)]
    )

    exact_cuts = [values[0] + (values[-1] - values[0]) * index / bin_count for index in range(1, bin_count)]
    for cut, exact_cut in zip(compute_cuts(cells, f"width:{bin_count}"), exact_cuts, strict=True):
        assert abs(cut - exact_cut) < 1e-4 and [value <= cut for value in values] == [
            value <= exact_cut for value in values
        ]

    midpoints = [(low + high) / 2 for low, high in pairwise(values)]
    nearest_cuts = {
        min(
            midpoints,
            key=lambda cut, index=index: abs(
                sum(convert_to_fraction(cell) < cut for cell in cells)
                - Fraction(index * len(cells), bin_count)
            ),
        )
        for index in range(1, bin_count)
    }
    assert compute_cuts(cells, f"frequency:{bin_count}") == sorted(nearest_cuts)


@pytest.mark.parametrize("binning", ["width:3", "frequency:2", "entropy", "cuts:0.3,0.6"])
def test_reducts_are_those_of_the_binned_table(binning):
    rng = random.Random(binning)
    rows = [[rng.choice([*range(10), None]) for _ in range(5)] for _ in range(40)]
    rows = [[cell and cell / 10 for cell in row] for row in rows]
    decisions = [int((row[0] or 0) > 0.4) + 2 * ((row[1] or 0) > 0.6) for row in rows]
    minimum = (
        reduction := satred.reduce(make_table(rows, decisions), "decision-relative", bins=binning)
    ).minimum()
    binned = [
        [
            None if cell is None else sum(convert_to_fraction(cell) > cut for cut in minimum.cuts[str(index)])
            for index, cell in enumerate(row)
        ]
        for row in rows
    ]
    expected = find_reducts(
        5,
        lambda subset: tolerance.compute_decision_relative(
            tolerance.compute_granules(binned, subset), decisions
        ),
    )
    assert to_index_sets(reduction.reducts()) == expected != {frozenset()}


def test_constant_infinite_and_large_columns():
    assert compute_cuts([1, 1, None], "width:3") == compute_cuts([None, None], "frequency:3") == []
    assert compute_cuts([-math.inf, 0.0, 3.0, math.inf], "width:2") == [1.5]
    assert compute_cuts([0] * 50 + [1, 2], "frequency:3") == [0.5, 1.5]
    assert compute_cuts([10**30, 10**30 + 1, 10**30 + 4], "width:2") == [10**30 + 2]
    reduction = satred.reduce(np.arange(10_000.0)[:, None], y=np.arange(10_000) // 5000, bins="width:2")
    assert reduction.cuts == {"a1": (Decimal("4999.5"),)} and reduction.minimum().size == 1


def test_a_column_setting_overrides_the_default():
    source = make_table([[0, 0, 0, 0], [1, 1, 1, 1], [5, 5, 5, 1]], [0, 1, 0])
    reduction = satred.reduce(source, bins=["width:2", "1=cuts:0"], radius="2=1")
    assert reduction.settings == {"cuts": {"0": (2.5,), "1": (0,)}, "radius": {"2": 1}}


def test_a_radius_compares_decimals_exactly():
    # In floating point, 0.4 - 0.1 exceeds 0.3.
    source = make_table([[0.1], [0.4]], [0, 1])
    assert list(satred.reduce(source, radius=0.3).reducts()) == [()]
    assert list(satred.reduce(source, radius="0.29999999999999999999").reducts()) == [("0",)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bins": 4}, "takes width:N"),
        ({"bins": "width:1"}, "from 2 to"),
        ({"bins": "a=cuts:1,x"}, "must be a number"),
        ({"bins": "z=entropy"}, "not an attribute"),
        ({"bins": ["entropy", "width:3"]}, "twice"),
        ({"bins": "entropy", "criterion": "dominance"}, "needs a criterion with a decision"),
        ({"bins": "entropy", "radius": 1}, "cannot both"),
        ({"bins": "a=entropy", "radius": "a=1"}, "both `bins` and `radius`"),
        ({"radius": -1}, "negative"),
        ({"radius": "inf"}, "must be a number"),
    ],
)
def test_invalid_settings_are_rejected(settings, message):
    with pytest.raises(satred.InputError, match=message):
        satred.reduce(satred.example("ordered"), **settings)


def test_text_cannot_be_binned():
    with pytest.raises(satred.InputError, match="not a column of numbers"):
        satred.reduce(satred.example("cars-rated"), bins="Price=entropy")


def test_a_percentage_is_exact_in_any_decimal_context():
    with localcontext(prec=2):
        assert parse_fraction("12.5%", "`tolerate`") == Decimal("0.125")
