"""The methods for many rows, forced on few, against a direct comparison of every pair."""

import numpy as np
import pytest

from satred.bitsets import bits
from satred.discernibility import bicliques, blocks, cones
from satred.discernibility.granules import count_labels
from satred.discernibility.pairs import PairProblem
from satred.discernibility.separators import (
    separate_disjoint,
    separate_distant,
    separate_greater,
    separate_unequal,
)
from satred.measures.impurity import ImpurityMeasure
from satred.runtime.execution import ExecutionContext

SETS = [(0,), (1,), (2,), (3,), (0, 1), (1, 2, 3)]
WINDOWS = np.array([[0, 0, 1, 2, 3, 4], [1, 2, 3, 4, 5, 5]], np.int32)
# Each kind's separator, and its definition on known codes.
KINDS = {
    "unequal": (separate_unequal, np.not_equal),
    "distant": (lambda codes: separate_distant(codes, *WINDOWS), lambda x, y: abs(x - y) > 1),
    "disjoint": (
        lambda codes: separate_disjoint(SETS, codes),
        lambda x, y: np.array([[not set(a) & set(b) for b in SETS] for a in SETS])[x, y],
    ),
    "greater": (separate_greater, np.greater),
    "less": (lambda codes: separate_greater(codes).transpose(), np.less),
}


@pytest.fixture(autouse=True)
def lower_thresholds(monkeypatch):
    monkeypatch.setattr(bicliques, "MIN_OBJECT_COUNT", 1)
    monkeypatch.setattr(blocks, "MIN_GROUP_SIZE", 600)
    monkeypatch.setattr("satred.discernibility.pairs._MIN_SPLIT_GROUP_SIZE", 600)
    monkeypatch.setattr(blocks, "MIN_SPLIT_COMPARISONS", 1)
    monkeypatch.setattr(blocks, "_FIRST_BATCH_SIZE", 1)


def generate_columns(seed, kinds, object_count, missing_fraction):
    """The separators, a matrix of the separated pairs for each, and random labels."""
    rng, separators, matrices = np.random.default_rng(seed), [], []
    for kind in kinds:
        codes = rng.integers(6, size=object_count, dtype=np.int32)
        codes[rng.random(object_count) < missing_fraction] = -1
        create_separator, is_separated = KINDS[kind]
        separators.append(create_separator(codes))
        matrices.append(is_separated(codes[:, None], codes) & (codes[:, None] >= 0) & (codes >= 0))
    return separators, np.array(matrices), rng.integers(3, size=object_count, dtype=np.int32)


@pytest.mark.parametrize("only_separable", [False, True])
@pytest.mark.parametrize("last_kind", ["unequal", "distant", "disjoint", "greater"])
@pytest.mark.parametrize("missing_fraction", [0.05, 0.5])
def test_impurity_from_products(monkeypatch, last_kind, only_separable, missing_fraction):
    kinds = ["unequal"] * 4 + [last_kind]
    separators, separated, labels = generate_columns(0, kinds, 300, missing_fraction)
    measure = ImpurityMeasure(separators, [separate_unequal(labels)], 300, only_separable=only_separable)
    if missing_fraction < 0.1:
        # With more missing cells, the products outgrow their limit and tiles take over.
        monkeypatch.setattr(bicliques, "TILE_SIZE", 1)
        monkeypatch.setattr(measure, "_count_by_tiles", None)
    is_conflict = (labels[:, None] != labels) & (separated.any(axis=0) | (not only_separable))
    for members in ([0, 1, 2, 3, 4], [], [4], [4, 1], [4, 1, 0], [4, 1, 0, 3], [2]):
        impurity = measure.evaluate_extensions(measure.root_groups, members, ExecutionContext())
        for index, extension in enumerate([*([attribute] for attribute in range(5)), []]):
            granules = ~separated[members + extension].any(axis=0)
            sizes, conflicts = granules.sum(axis=1), (granules & is_conflict).sum(axis=1)
            assert impurity.boundary_size[index] == np.count_nonzero(conflicts)
            assert impurity.entropy[index] == pytest.approx(-np.log(1 - conflicts / sizes).sum())


@pytest.mark.parametrize("last_kind", ["unequal", "distant", "disjoint"])
@pytest.mark.parametrize("missing_fraction", [0.05, 0.6])
def test_label_counts_from_products(last_kind, missing_fraction):
    separators, separated, labels = generate_columns(1, ["unequal"] * 4 + [last_kind], 300, missing_fraction)
    expected = ~separated.any(axis=0) @ np.eye(3, dtype=int)[labels]
    assert (count_labels(separators, labels, ExecutionContext()).to_dense(3) == expected).all()


BLOCK_KINDS = [
    ["greater"] * 6,
    ["less"] * 6,
    ["unequal", "distant", "disjoint", "greater", "less"],
    ["unequal"] * 6,
]


@pytest.mark.parametrize("kinds", BLOCK_KINDS)
@pytest.mark.parametrize("missing_fraction", [0, 0.1])
def test_blocks_lose_no_pair(kinds, missing_fraction):
    separators, separated, labels = generate_columns(2, kinds, 2200, missing_fraction)
    granules, execution = ~separated.any(axis=0), ExecutionContext(jobs=2)
    for ranks in (labels, -np.random.default_rng(0).permutation(2200).astype(np.int32)):
        expected = np.where(granules, ranks, ranks.max()).min(axis=1)
        assert (cones.find_minimum_ranks(separators, ranks, execution) == expected).all()
    groups, is_covered = blocks.Groups.from_objects(np.arange(2200)), np.zeros_like(granules)
    for objects, strips in blocks.iterate_strip_batches(groups, separators, symmetric=False):
        for tile_start, x_start, x_stop in strips:
            is_covered[np.ix_(objects[x_start:x_stop], objects[tile_start : tile_start + 512])] = True
    assert is_covered[granules].all()


@pytest.mark.parametrize("kinds", BLOCK_KINDS)
def test_clauses_from_blocks(kinds):
    separators, separated, labels = generate_columns(3, kinds + kinds[:1] * 6, 1500, 0.02)
    # Only the pairs of a few x's are selected, so that not all clauses are units.
    selector = separate_unequal(np.where(np.arange(1500) % 3, -1, labels), labels)
    is_selected = (np.arange(1500) % 3 == 0)[:, None] & (labels[:, None] != labels)
    raw_clauses = set(
        np.unique(np.tensordot(1 << np.arange(len(separated)), separated[:, is_selected], 1)).tolist()
    )
    expected = set()
    for clause in sorted(raw_clauses - {0}):
        if not any(shorter & clause == shorter for shorter in expected):
            expected.add(clause)
    problem, execution = PairProblem(separators, [selector], 1500), ExecutionContext()
    assert set(bits.to_subsets(problem.build_all_clauses(execution))) == expected
    full_mask = bits.make_full_mask(len(separators))
    for clause in sorted(expected)[:20]:
        assert [
            violated.positive for violated in problem.find_violated_clauses(full_mask ^ clause, execution)
        ] == [clause]
