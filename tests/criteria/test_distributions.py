"""The non-monotone criteria: their conflict clauses, and the engines that add them on demand."""

import random

import pytest

import satred
from satred.bitsets import bits
from satred.criteria import conflict_clauses
from satred.runtime.execution import ExecutionContext
from tests.criteria.assertions import assert_matches_definition
from tests.definitions import tolerance
from tests.definitions.reducts import list_subsets
from tests.tables import make_table, to_index_sets

SET_VALUES = [None, *map(frozenset, ["a", "b", "c", "ab", "bc"])]


def generate_incomplete_tables(rng, case_count, attribute_count=6):
    for _ in range(case_count):
        row_count, cells = (
            rng.randint(8, 24),
            rng.choice([[0, 1, None], [0, 1, 2, 0, 1, 2, None], SET_VALUES]),
        )
        rows = [rng.choices(cells, k=attribute_count) for _ in range(row_count)]
        yield rows, rng.choices(range(3), rng.choice([[1, 1, 0], [4, 1, 1]]), k=row_count)


@pytest.fixture(params=["all-objects", "two-objects"])
def watch_capacity(request, monkeypatch):
    if request.param == "two-objects":
        monkeypatch.setattr(conflict_clauses, "MAX_WATCHED_WORDS", 0)
        monkeypatch.setattr(conflict_clauses, "MIN_CAPACITY", 2)


@pytest.mark.parametrize("criterion", ["distribution", "max-distribution"])
def test_conflict_clauses_are_sound_and_queries_match_the_definition(criterion, watch_capacity):
    rng, non_monotone_count = random.Random(criterion), 0
    for rows, decisions in generate_incomplete_tables(rng, 12):
        values = {
            subset: tolerance.PRESERVED[criterion](tolerance.compute_granules(rows, subset), decisions)
            for subset in list_subsets(6)
        }
        preserving = {bits.make_subset(s) for s in values if values[s] == values[frozenset(range(6))]}
        non_monotone_count += any(
            subset | 1 << a not in preserving for subset in preserving for a in range(6)
        )
        reduction = satred.reduce(make_table(rows, decisions), criterion)
        problem = reduction.build_problem(ExecutionContext())
        for clause in bits.to_subsets(problem.sample_clauses(ExecutionContext()).clauses):
            assert all(subset & clause for subset in preserving)
        for subset in range(64):
            violated_clauses = problem.find_violated_clauses(subset, ExecutionContext())
            assert bool(violated_clauses) == (subset not in preserving)
            for positive, negative, _ in violated_clauses:
                assert not subset & positive and not negative & ~subset
                assert all(other & positive or negative & ~other for other in preserving)
        assert_matches_definition(reduction, values.get, rng.choice([None, rng.choices(range(3), k=6)]))
    assert non_monotone_count or criterion == "distribution"


def test_attribute_sets_spanning_several_words(watch_capacity):
    for rows, decisions in generate_incomplete_tables(random.Random(0), 5):
        expected = to_index_sets(satred.reduce(make_table(rows, decisions), "max-distribution").reducts())
        padded_rows = [row[:3] + [None] * 70 + row[3:] for row in rows]
        actual = to_index_sets(
            satred.reduce(make_table(padded_rows, decisions), "max-distribution").reducts()
        )
        assert {frozenset(a % 70 for a in reduct) for reduct in actual} == expected


@pytest.mark.parametrize(("command", "expected_hint"), [("all", "use sat"), ("minimum", "use sat or ilp")])
def test_search_engine_error_lists_supported_engines(cli, command, expected_hint):
    command_result = cli(command, "--example", "matrix-misleads", "--engine", "search")
    assert command_result.status == 2 and expected_hint in command_result.err
