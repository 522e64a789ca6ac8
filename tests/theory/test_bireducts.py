import random

import pytest

import satred
from tests.definitions.bireducts import find_bireducts
from tests.tables import make_table


@pytest.mark.parametrize("seed", range(12))
def test_bireducts_match_definition(seed):
    generator, missing = random.Random(seed), ("wildcard", "value")[seed % 2]
    rows = [[generator.choice([0, 0, 1, 1, 2, None]) for _ in range(1 + seed % 4)] for _ in range(8)]
    decisions = [generator.randrange(min(3, 1 + seed)) for _ in rows]
    expected, table = find_bireducts(rows, decisions, missing), make_table(rows, decisions, missing=missing)
    for epsilon, max_excluded in [(None, 8), (0, 0), (0.25, 2), ("49%", 3)]:
        listing = satred.bireducts(table, epsilon=epsilon)
        actual = [
            (frozenset(map(int, attributes)), frozenset(int(row) - 1 for row in excluded))
            for attributes, excluded in listing
        ]
        assert listing.complete and len(actual) == len(set(actual))
        assert set(actual) == {pair for pair in expected if len(pair[1]) <= max_excluded}


@pytest.mark.filterwarnings("ignore::satred.TrivialReductWarning")
def test_bireducts_under_a_relation():
    table = make_table([[0, 3], [1, 1], [2, 0], [4, 1], [5, 5]], [0, 1, 0, 1, 0])
    criterion = satred.Criterion.from_relation("own", lambda column, x, y: abs(x - y) > 1)
    actual = set(satred.bireducts(table, criterion))
    assert actual == set(satred.bireducts(table, radius=1)) != set(satred.bireducts(table))


def test_command(cli):
    arguments = ["bireducts", "--example", "cars-rated"]
    expected = set(satred.bireducts(satred.example("cars-rated"), epsilon=0.4))
    result = cli(*arguments, "--epsilon", "0.4", "--json").json
    assert {(tuple(item["attributes"]), tuple(item["excluded"])) for item in result["bireducts"]} == expected
    assert (result["count"], result["complete"], result["epsilon"]) == (len(expected), True, 0.4)
    limited = cli(*arguments, "--limit", 2)
    assert limited.status == 0 and limited.out.count("} excluding {") == 2 and "PARTIAL" in limited.err
    assert cli(*arguments, "--time-limit", 0).status == 3
    assert cli(*arguments, "--epsilon", 0).status == 1
    for options in (["--epsilon", "1"], ["--criterion", "indiscernibility"], ["--engine", "ilp"]):
        assert cli(*arguments, *options).status == 2


def test_too_many_rows_are_refused():
    with pytest.raises(satred.InputError, match="over the limit"):
        next(satred.bireducts([[row % 50, row // 50, row % 2] for row in range(2500)], radius=0.5))
