import random
from fractions import Fraction

import pytest
from sklearn.datasets import load_iris, load_wine

import satred
from tests.definitions.bireducts import find_minimum_cut_sets
from tests.tables import make_table

pytestmark = pytest.mark.filterwarnings("ignore::satred.TrivialReductWarning")


@pytest.mark.parametrize("seed", range(16))
def test_cuts_match_definition(seed):
    generator, missing = random.Random(seed), ("wildcard", "value")[seed % 2]
    rows = [[generator.choice([0, 1, 2, 3, 5, None]) for _ in range(3)] for _ in range(9)]
    decisions, cut_columns = [generator.randrange(3) for _ in rows], range(seed % 4 // 2, 3)
    table, bins = make_table(rows, decisions, missing=missing), dict.fromkeys(cut_columns, "minimum")
    cuts = satred.reduce(table, bins=bins).cuts
    actual = {(int(name), Fraction(cut)) for name, column_cuts in cuts.items() for cut in column_cuts}
    assert actual in find_minimum_cut_sets(rows, decisions, cut_columns, missing)


def test_iris_needs_six_cuts():
    table = satred.read(*load_iris(return_X_y=True))
    reduction = satred.reduce(table, bins="minimum")
    assert sum(map(len, reduction.cuts.values())) == 6
    assert "6 cuts, proved the fewest that separate the decisions" in reduction.notes
    assert reduction.minimum().optimal and reduction.consistent
    assert satred.reduce(table, bins="minimum", engine="sat", jobs=2).cuts == reduction.cuts


def test_unproved_cuts_are_not_returned():
    with pytest.raises(satred.TimeLimitError):
        satred.reduce(satred.example("ordered"), "positive-region", bins="minimum", time_limit=0)


def test_commands(cli, tmp_path):
    (path := tmp_path / "table.csv").write_text("a,b,d\n1,5,p\n2,1,p\n3,7,q\n4,2,q\n")
    result = cli("all", path, "--bins", "minimum", "--json", "--certificate", tmp_path / "all.cert").json
    assert (result["cuts"], result["reducts"]) == ({"a": [2.5], "b": []}, [["a"]])
    assert cli("verify", path, tmp_path / "all.cert").status == 0
    assert "a is cut at 2.5" in cli("approximate", path, "--bins", "minimum").err
    assert "needs a criterion with a decision" in cli("all", path, "--bins", "minimum", "--no-decision").err


def test_forbidden_columns_get_no_cuts():
    reduction = satred.reduce([[1, 1, "p"], [2, 2, "p"], [3, 3, "q"]], bins="minimum", forbid="a1")
    assert (reduction.cuts, reduction.minimum().reduct) == ({"a2": (2.5,)}, ("a2",))
    # Without cuts, a forbidden column still shows that no reduct does without it.
    with pytest.raises(satred.NoReductError):
        satred.reduce([[1, 1, "p"], [2, 2, "p"], [3, 2, "q"]], bins="minimum", forbid="a1").minimum()


def test_wine_needs_five_cuts():
    reduction = satred.reduce(satred.read(*load_wine(return_X_y=True)), bins="minimum")
    assert sum(map(len, reduction.cuts.values())) == 5
    assert reduction.minimum().optimal and reduction.consistent
