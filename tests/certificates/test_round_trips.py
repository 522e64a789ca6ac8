import random
from decimal import Decimal

import numpy as np
import pytest

import satred
from satred.bitsets import bits
from satred.certificates import definitions, proving
from satred.certificates.required_clauses import SUPPORTED_CRITERIA
from satred.cnf.problem import ClauseSample
from satred.discernibility.pairs import PairProblem
from tests.certificates.cases import (
    TOLERANCE_CRITERIA,
    compute_cost,
    draw_constraints,
    draw_costs,
    make_case,
    parametrize_criteria_and_methods,
)
from tests.definitions import dominance, tolerance
from tests.definitions.reducts import find_reducts
from tests.tables import make_table, to_index_sets


def certify_and_verify(source, path, criterion=None, **options):
    actual = satred.certify(source, path, criterion, **options)
    verdict = satred.verify(source, path)
    assert verdict, str(verdict)
    assert verdict.reducts == actual
    return to_index_sets(actual)


@pytest.mark.parametrize("criterion", SUPPORTED_CRITERIA)
def test_every_claim_kind_verifies_and_matches_definition(criterion, path):
    generator = random.Random(criterion)
    for _ in range(25):
        test_case = make_case(criterion, generator)
        constraints, costs = (
            draw_constraints(test_case.attribute_count, generator),
            draw_costs(test_case.attribute_count, generator),
        )
        if not (expected := test_case.find_reducts(**constraints)):
            continue
        arguments = test_case.source, path, criterion
        assert certify_and_verify(*arguments, **constraints) == expected
        size = generator.randint(0, 3)
        assert certify_and_verify(*arguments, max_size=size, **constraints) == {
            r for r in expected if len(r) <= size
        }
        sorted_costs = sorted(compute_cost(reduct, costs) for reduct in expected)
        cheapest = {reduct for reduct in expected if compute_cost(reduct, costs) == sorted_costs[0]}
        constraints |= {"minimum": True, "costs": costs}
        (actual,) = certify_and_verify(*arguments, **constraints)
        assert actual in cheapest
        assert certify_and_verify(*arguments, all=True, **constraints) == cheapest
        top = certify_and_verify(*arguments, top=3, **constraints)
        assert top <= expected and sorted(compute_cost(reduct, costs) for reduct in top) == sorted_costs[:3]


@pytest.mark.parametrize("criterion", TOLERANCE_CRITERIA)
def test_pair_and_sorting_methods_match_definition(criterion, method, path):
    generator = random.Random(criterion)
    for _ in range(40):
        test_case = make_case(criterion, generator, max_row_count=30)
        assert certify_and_verify(test_case.source, path, criterion) == test_case.find_reducts()
        # With zero costs the proof uses no clause, so no stored clause proves an attribute necessary.
        assert (
            certify_and_verify(
                test_case.source, path, criterion, minimum=True, costs=[0] * test_case.attribute_count
            )
            <= test_case.find_reducts()
        )


@parametrize_criteria_and_methods
def test_lazily_generated_clauses_verify(criterion, method, path, monkeypatch):
    monkeypatch.setattr(proving, "_INITIAL_CLAUSE_COUNT", 0)
    refute_formula = proving.Prover._refute_formula

    def refute_without_sample(prover):
        with monkeypatch.context() as patch:
            patch.setattr(
                PairProblem,
                "sample_clauses",
                lambda self, execution: ClauseSample(bits.make_empty_matrix(self.attribute_count), False),
            )
            return refute_formula(prover)

    monkeypatch.setattr(proving.Prover, "_refute_formula", refute_without_sample)
    generator = random.Random(criterion)
    for _ in range(30):
        test_case = make_case(criterion, generator, max_row_count=20)
        assert certify_and_verify(test_case.source, path, criterion) == test_case.find_reducts()


@pytest.mark.parametrize("criterion", [*TOLERANCE_CRITERIA, *dominance.PRESERVED])
@pytest.mark.parametrize("option", ["bins", "radius"])
def test_bins_and_radius_match_definition(criterion, option, path):
    generator, radius = random.Random(criterion), Decimal("0.3")
    cells = [None, *(Decimal(tenths) / 10 for tenths in range(10))]
    for _ in range(12):
        rows, decisions = [generator.choices(cells, k=4) for _ in range(7)], generator.choices(range(3), k=7)

        def is_at_least(a, b):
            if a is None or b is None:
                return True
            return a >= b - radius if option == "radius" else a > radius or b <= radius

        def compute_invariant(subset, rows=rows, decisions=decisions):
            above = [
                {y for y in range(7) if all(is_at_least(rows[y][a], x[a]) for a in subset)} for x in rows
            ]
            if criterion in dominance.PRESERVED:
                classes = dominance.compute_upward_classes([[d] for d in decisions], ["gain"])
                return dominance.PRESERVED[criterion](above, classes)
            granules = [{y for y in above[x] if x in above[y]} for x in range(7)]
            return tolerance.PRESERVED[criterion](granules, decisions)

        setting = radius if option == "radius" else {str(a): [radius] for a in range(4)}
        assert certify_and_verify(
            make_table(rows, decisions), path, criterion, **{option: setting}
        ) == find_reducts(4, compute_invariant)


@pytest.mark.parametrize("criterion", TOLERANCE_CRITERIA)
def test_multiword_attribute_sets(criterion, method, path):
    generator, column_indices = random.Random(criterion), [0, 63, 64, 127, 128, 139]
    narrow_rows, decisions = (
        [generator.choices(range(2), k=6) for _ in range(14)],
        generator.choices(range(3), k=14),
    )
    rows = [
        [row[column_indices.index(a)] if a in column_indices else 0 for a in range(140)]
        for row in narrow_rows
    ]
    expected = find_reducts(
        6, lambda s: tolerance.PRESERVED[criterion](tolerance.compute_granules(narrow_rows, s), decisions)
    )
    expected = {frozenset(column_indices[a] for a in reduct) for reduct in expected}
    assert certify_and_verify(make_table(rows, decisions), path, criterion) == expected


@pytest.mark.parametrize(
    "criterion", [criterion for criterion in SUPPORTED_CRITERIA if criterion != "hitting-set"]
)
def test_rows_in_many_blocks(criterion, path, monkeypatch):
    monkeypatch.setattr(definitions, "_PAIRS_PER_BLOCK", 30)
    generator = random.Random(criterion)
    for _ in range(8):
        test_case = make_case(criterion, generator, max_row_count=20)
        assert certify_and_verify(test_case.source, path, criterion) == test_case.find_reducts()


def test_rows_without_decision_are_excluded_and_counted(method, path):
    source = make_table([[0, 0], [1, 0], [0, 0], [0, 1], [1, 1]], [None, None, 0, 1, 1])
    assert certify_and_verify(source, path) == {frozenset({1})}
    assert "3 4 2 0" in path.read_text().splitlines()
    assert "rows: 3 of 5; the others have no decision" in str(satred.verify(source, path))


def test_table_over_pair_limit_requires_sorting(path):
    values = np.random.default_rng(0).integers(4, size=(60_000, 8))
    source = satred.read(values, (values[:, 2] + values[:, 5]) % 4)
    assert satred.certify(source, path) == [(source.columns[2].name, source.columns[5].name)]
    assert satred.verify(source, path)
    with pytest.raises(satred.InputError, match="over the limit of 20,000,000,000 rows times rows"):
        satred.certify(source, path, "dominance-lower")


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        ("all zoo.arff --ignore animal", 33),
        ("all mushroom.arff", 507),
        ("all letter.arff", 61),
        ("all qsar.arff --criterion dominance-lower", 78),
        ("minimum student-por.csv", 1),
    ],
)
def test_public_tables(arguments, count, data, cli, path):
    command, name, *options = arguments.split()
    assert cli(command, data / "tables" / name, *options, "--certificate", path).status == 0
    verdict = cli("verify", data / "tables" / name, path, "--json").json
    assert verdict["holds"] and len(verdict["reducts"]) == count


def test_an_iterator_argument_is_recorded(tmp_path):
    (path := tmp_path / "table.csv").write_text("a,b,d\n1,1,y\n2,2,n\n")
    assert satred.certify(path, tmp_path / "cert", ignore=iter("a")) == [("b",)]
    assert satred.verify(path, tmp_path / "cert")
