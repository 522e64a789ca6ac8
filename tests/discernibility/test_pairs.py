from itertools import pairwise

import numpy as np
import pytest

from satred.bitsets import bits
from satred.discernibility import branching, pairs
from satred.discernibility.granules import count_labels
from satred.discernibility.pairs import PairProblem
from satred.discernibility.partition import Groups
from satred.discernibility.separators import separate_disjoint, separate_greater, separate_unequal
from satred.runtime.execution import ExecutionContext

SETS = [[0], [1], [2], [0, 1], [3, 70], [70], [1, 2, 3]]


def make_column(rng, kind, object_count, value_count):
    """A separator, and the matrix of the pairs that it separates."""
    codes = rng.integers(0, len(SETS) if kind == "sets" else value_count, object_count)
    if kind != "complete":
        codes[rng.random(object_count) < 0.1] = -1
    both_present = (codes >= 0)[:, None] & (codes >= 0)
    if kind == "sets":
        disjoint = np.array([[not set(a) & set(b) for b in SETS] for a in SETS])
        return separate_disjoint(SETS, codes), both_present & disjoint[codes][:, codes]
    if kind == "ordered":
        return separate_greater(codes), both_present & (codes[:, None] > codes)
    return separate_unequal(codes), both_present & (codes[:, None] != codes)


def make_random_table(seed, kinds, object_count, attribute_count, value_count):
    rng = np.random.default_rng(seed)
    columns = [
        make_column(rng, kinds[a % len(kinds)], object_count, value_count) for a in range(attribute_count)
    ]
    return (
        [separator for separator, _ in columns],
        [separated for _, separated in columns],
        rng.integers(0, 3, object_count),
    )


def compute_minimal_clauses(matrices, selected):
    flags = np.stack([separated[selected] for separated in matrices], axis=1)
    clauses = {
        int.from_bytes(row.tobytes(), "little") for row in np.packbits(flags, axis=1, bitorder="little")
    }
    minimal = []
    for clause in sorted(clauses - {0}, key=int.bit_count):
        if not any(other & ~clause == 0 for other in minimal):
            minimal.append(clause)
    return set(minimal)


KINDS = [["complete"], ["incomplete"], ["ordered"], ["sets"], ["complete", "ordered", "sets", "incomplete"]]
SHAPES = [(1, 3, 2), (40, 7, 3), (600, 9, 4), (530, 4, 900), (20, 64, 2), (20, 65, 2), (16, 200, 2)]


@pytest.mark.parametrize("kinds", KINDS, ids="+".join)
@pytest.mark.parametrize(("object_count", "attribute_count", "value_count"), SHAPES)
def test_built_clauses_are_the_minimal_clauses_of_selected_pairs(
    kinds, object_count, attribute_count, value_count
):
    attributes, matrices, decisions = make_random_table(
        object_count, kinds, object_count, attribute_count, value_count
    )
    for selectors, selected in [
        (None, np.ones((object_count, object_count), bool)),
        ([separate_unequal(decisions)], decisions[:, None] != decisions),
        ([separate_greater(decisions)], decisions[:, None] > decisions),
    ]:
        clauses = PairProblem(attributes, selectors, object_count).build_all_clauses(ExecutionContext(jobs=2))
        assert sorted(bits.to_subsets(clauses)) == sorted(compute_minimal_clauses(matrices, selected))


@pytest.mark.parametrize("kinds", KINDS, ids="+".join)
@pytest.mark.parametrize("object_count", [30, 700])
def test_violated_clauses_have_witness_pairs(kinds, object_count):
    attributes, matrices, decisions = make_random_table(1, kinds, object_count, 6, 5)
    problem = PairProblem(attributes, [separate_unequal(decisions)], object_count)
    required = (decisions[:, None] != decisions) & np.any(matrices, axis=0)
    for subset in range(64):
        violated = problem.find_violated_clauses(subset, ExecutionContext())
        separated = np.any(
            [np.zeros((object_count, object_count), bool), *(matrices[a] for a in bits.list_members(subset))],
            axis=0,
        )
        assert bool(violated) == (required & ~separated).any()
        for clause in violated:
            assert required[clause.objects] and not separated[clause.objects]
            assert bits.list_members(clause.positive) == [a for a in range(6) if matrices[a][clause.objects]]


@pytest.mark.parametrize("kinds", KINDS, ids="+".join)
@pytest.mark.parametrize(("object_count", "attribute_count", "value_count"), [*SHAPES, (1100, 2, 2)])
def test_label_counts_match_the_granules(kinds, object_count, attribute_count, value_count):
    attributes, matrices, labels = make_random_table(2, kinds, object_count, attribute_count, value_count)
    expected = (~np.any(matrices, axis=0)).astype(int) @ np.eye(3, dtype=int)[labels]
    assert np.array_equal(count_labels(attributes, labels, ExecutionContext(jobs=2)).to_dense(3), expected)


def test_splitting_loses_no_clause(monkeypatch):
    """With TILE_SIZE = 2 in the cost estimate, 900 rows are split like a much larger table."""
    monkeypatch.setattr(pairs, "TILE_SIZE", 2)
    monkeypatch.setattr(pairs, "_PROBE_SIZE", 8)
    monkeypatch.setattr(branching, "TILE_SIZE", 2)
    splits, split_subproblem = [], pairs._ClauseBuilder._split_subproblem

    def record_split(*arguments):
        splits.append(split_subproblem(*arguments))
        return splits[-1]

    monkeypatch.setattr(pairs._ClauseBuilder, "_split_subproblem", record_split)
    for seed in range(12):
        kinds = ["complete"] * 6 + ["incomplete"] * (seed % 2)
        attributes, matrices, decisions = make_random_table(seed, kinds, 900, 7, 4 + seed)
        clauses = PairProblem(attributes, [separate_unequal(decisions)], 900).build_all_clauses(
            ExecutionContext()
        )
        assert set(bits.to_subsets(clauses)) == compute_minimal_clauses(
            matrices, decisions[:, None] != decisions
        )
    assert sum(map(bool, splits)) >= 12


@pytest.mark.parametrize("seed", range(12))
def test_splitting_until_no_pair_remains_loses_no_clause(monkeypatch, seed):
    """Few values give short clauses, so that branches have forced attributes and conflicts."""
    monkeypatch.setattr(pairs, "TILE_SIZE", 1)
    monkeypatch.setattr(pairs, "_PROBE_SIZE", 8)
    monkeypatch.setattr(branching, "TILE_SIZE", 1)
    monkeypatch.setattr(branching, "_is_splitting_cheaper", lambda *_: True)
    attributes, matrices, decisions = make_random_table(seed, ["complete"], 150, 8 + seed // 2, 2 + seed % 3)
    clauses = PairProblem(attributes, [separate_unequal(decisions)], 150).build_all_clauses(
        ExecutionContext()
    )
    assert set(bits.to_subsets(clauses)) == compute_minimal_clauses(matrices, decisions[:, None] != decisions)


@pytest.mark.parametrize("object_count", [0, 1, 2, 300])
@pytest.mark.parametrize("code_count", [1, 3, 200])
def test_refined_groups_match_the_definition(object_count, code_count):
    rng = np.random.default_rng(object_count)
    first, second, labels = rng.integers([[4], [code_count], [2]], size=(3, object_count))
    objects, classes = rng.permutation(object_count), {}
    for member in objects.tolist():
        classes.setdefault((first[member], second[member]), []).append(member)

    def list_groups(groups):
        return sorted(groups.objects[start:stop].tolist() for start, stop in pairwise(groups.starts))

    refined = Groups.from_objects(objects).refine_by(first).refine_by(second)
    assert list_groups(refined) == sorted(classes.values())
    heterogeneous = [members for members in classes.values() if len(set(labels[members])) > 1]
    assert list_groups(refined.filter_heterogeneous([labels])) == sorted(heterogeneous)


def test_truncated_sample_is_incomplete_and_has_only_minimal_clauses(monkeypatch):
    monkeypatch.setattr(pairs, "SAMPLE_CLAUSES", 100)
    attributes, matrices, decisions = make_random_table(3, ["complete"], 80, 30, 3)
    expected = compute_minimal_clauses(matrices, decisions[:, None] != decisions)
    problem = PairProblem(attributes, [separate_unequal(decisions)], 80)
    sample = problem.sample_clauses(ExecutionContext())
    assert sample.all_minimal and not sample.complete
    assert set() < set(bits.to_subsets(sample.clauses)) < expected
    assert set(bits.to_subsets(problem.build_all_clauses(ExecutionContext()))) == expected
