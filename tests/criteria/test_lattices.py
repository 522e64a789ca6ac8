import random

import pytest

import satred
from satred.bitsets import absorption
from tests.criteria.assertions import assert_matches_definition
from tests.definitions.lattices import PRESERVED
from tests.tables import make_table, to_index_sets

DEGENERATE_CONTEXTS = [
    [[]],
    [[0]],
    [[1]],
    [[0, 1], [0, 1]],
    [[1, 1], [1, 1]],
    [[0, 0], [0, 0]],
    [[0, 1], [1, 0]],
    [[0, 0, 1], [1, 1, 1]],
]


def generate_contexts(seed, case_count):
    rng = random.Random(seed)
    for _ in range(case_count):
        row_count, attribute_count, density = (
            rng.randint(2, 6),
            rng.randint(2, 6),
            rng.choice([0.3, 0.5, 0.7]),
        )
        yield [[int(rng.random() < density) for _ in range(attribute_count)] for _ in range(row_count)]


@pytest.mark.parametrize("criterion", PRESERVED)
def test_all_queries_match_the_lattice_definition(criterion):
    build_context, select_extents = PRESERVED[criterion]
    for rows in [*DEGENERATE_CONTEXTS, *generate_contexts(criterion, 25)]:
        reduction = satred.reduce(make_table(rows), criterion)
        assert_matches_definition(
            reduction, lambda subset, rows=rows: select_extents(*build_context(rows, subset))
        )


@pytest.mark.parametrize("criterion", PRESERVED)
def test_rows_and_columns_spanning_several_words(criterion):
    """Duplicate rows change no reduct, and duplicate columns are interchangeable."""
    for rows in generate_contexts(criterion, 5):
        expected = to_index_sets(satred.reduce(make_table(rows), criterion).reducts())
        duplicated_rows = [row[:1] * 70 + row for row in rows[:1] * 70 + rows]
        actual = to_index_sets(satred.reduce(make_table(duplicated_rows), criterion).reducts())
        assert {frozenset(max(a - 70, 0) for a in reduct) for reduct in actual} == expected


def test_non_boolean_cell_error_names_its_location():
    with pytest.raises(satred.InputError, match=r"column '1', row 2: '2' is neither yes nor no"):
        satred.reduce(make_table([[0, 1], [1, 2]]), "lattice").count()


def test_ae_join_of_a_scaled_table_has_few_intermediate_clauses(monkeypatch):
    """A complemented row differs from a plain one in a long clause, and no such clause absorbs another."""
    rng, merge_clauses, clause_counts = random.Random(0), absorption.merge_minimal_clauses, []
    cells = [rng.choices(range(4), k=7) for _ in range(1500)]
    rows = [[int(cell == value) for cell in row for value in range(4)] for row in cells]

    def record_merge(minimal_clauses, new_clauses, execution):
        clause_counts.append(len(minimal_clauses))
        return merge_clauses(minimal_clauses, new_clauses, execution)

    monkeypatch.setattr(absorption, "merge_minimal_clauses", record_merge)
    assert satred.reduce(make_table(rows), "ae-join", jobs=1).minimum().size == 28
    assert max(clause_counts) < 500
