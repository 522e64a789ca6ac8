import random
from dataclasses import replace

import numpy as np
import pytest

import satred
from satred.discernibility import cones
from satred.discernibility.separators import separate_greater
from satred.runtime.execution import ExecutionContext
from tests.criteria.assertions import assert_matches_definition
from tests.definitions import dominance
from tests.tables import make_table

DEGENERATE_TABLES = [
    ([[0, 1]], [[0]]),
    ([[], []], [[0], [1]]),
    ([[0, 1], [1, 0]], [[0], [0]]),
    ([[None, None], [None, None]], [[0], [1]]),
    ([[0, 1], [0, 1], [1, 1]], [[0], [1], [1]]),
]


def generate_tables(rng, case_count):
    for _ in range(case_count):
        row_count, attribute_count, decision_count = (
            rng.randint(2, 9),
            rng.randint(2, 5),
            rng.choice([1, 1, 2, 3]),
        )
        cells = rng.choice([[0, 1, 2], [0, 1, 2, 3, None]])
        yield (
            [rng.choices(cells, k=attribute_count) for _ in range(row_count)],
            [rng.choices(range(3), k=decision_count) for _ in range(row_count)],
        )


@pytest.mark.parametrize("criterion", dominance.PRESERVED)
def test_all_queries_match_the_definition(criterion):
    rng = random.Random(criterion)
    for rows, decisions in [*DEGENERATE_TABLES, *generate_tables(rng, 70)]:
        attribute_count, missing = len(rows[0]), rng.choice(["wildcard", "wildcard", "value"])
        preferences = rng.choices(["gain", "cost", "none"], [5, 2, 1], k=attribute_count + len(decisions[0]))
        source = make_table(rows, *zip(*decisions, strict=True), missing=missing)
        columns = [
            replace(column, preference=preference)
            for column, preference in zip(source.columns, preferences, strict=True)
        ]
        reduction = satred.reduce(replace(source, columns=tuple(columns)), criterion)
        classes = dominance.compute_upward_classes(decisions, preferences[attribute_count:])

        def compute_value(subset, rows=rows, preferences=preferences, missing=missing, classes=classes):
            return dominance.PRESERVED[criterion](
                dominance.compute_cones(rows, subset, preferences, missing), classes
            )

        assert_matches_definition(reduction, compute_value)
        if criterion != "dominance":
            consistent_objects = dominance.compute_quality(
                dominance.compute_cones(rows, range(attribute_count), preferences, missing), classes
            )
            assert reduction.consistent == (len(consistent_objects) == len(rows))


@pytest.fixture
def houses_path(tmp_path):
    path = tmp_path / "houses.csv"
    path.write_text("size,noise,grade\nsmall,30,1\nlarge,20,2\nmedium,30,1\n")
    return path


def test_unordered_text_column_is_rejected(cli, houses_path):
    command_result = cli("all", houses_path, "--criterion", "dominance-lower")
    assert command_result.status == 2 and "column 'size' has no order" in command_result.err


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--order", "size=small,medium,large"], [["size"]]),
        (["--order", "size=small,medium,large", "--prefer-lower", "noise"], [["noise"], ["size"]]),
        (["--order", "size=large,medium,small", "--prefer-lower", "noise"], [["noise"]]),
        (["--nominal", "size"], [["size"]]),
    ],
)
def test_ordering_options(cli, houses_path, options, expected):
    command_result = cli("all", houses_path, "--criterion", "dominance-lower", *options, "--json")
    assert sorted(command_result.json["reducts"]) == expected


def test_order_error_names_python_parameters(houses_path):
    with pytest.raises(satred.InputError, match=r"`order='COL=worst,\.\.\.,best'`.*`nominal=COL`") as raised:
        satred.reduce(houses_path, "dominance-lower").count()
    assert raised.value.parameter == "order"


def test_set_valued_column_is_rejected():
    with pytest.raises(satred.InputError, match="'Listening' has no order"):
        satred.reduce(satred.example("languages"), "dominance").count()


def test_minimum_ranks_of_cones_spanning_several_tiles(monkeypatch):
    monkeypatch.setattr("satred.discernibility.blocks.MIN_SPLIT_COMPARISONS", 700)
    rng = np.random.default_rng(0)
    values, ranks = rng.integers(9, size=(1500, 6)), rng.integers(1000, size=1500, dtype=np.int32)
    expected = [ranks[(values >= row).all(axis=1)].min() for row in values]
    assert (
        cones.find_minimum_ranks(
            [*map(separate_greater, values.T.copy())], ranks, ExecutionContext(jobs=2)
        ).tolist()
        == expected
    )
