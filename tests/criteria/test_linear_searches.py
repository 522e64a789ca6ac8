"""The searches on linear constraints, with more attributes than a block of truth tables has, against
all subsets in integers.
"""

from fractions import Fraction

import numpy as np
import pytest

import satred
from satred.engines.search import (
    answer_table,
    linear_search,
    measure_search,
    relaxed_search,
    truth_table_search,
)
from satred.measures import pair_constraints
from tests.answers import assert_lists, assert_minima
from tests.tables import make_table, to_index_sets

ATTRIBUTE_COUNT = 16
# Cells are multiples of 1 / UNIT.
UNIT = 10**7


def find_expected_reducts(cells, decisions, criterion, epsilon, required=0):
    """Under the Manhattan distance without normalization, with delta 1 or the Lukasiewicz t-norm."""
    degrees = 0
    for row, decision in zip(cells, decisions, strict=True):
        differences = abs(cells[decisions != decision] - row)
        distances = np.zeros((len(differences), 1), np.int64)
        for column in differences.T:
            distances = np.hstack([distances, distances + column[:, None]])
        nearest = distances.min(axis=0)
        degrees = degrees + (nearest > UNIT if criterion == "positive-region" else nearest.clip(max=UNIT))
    fraction = 1 - Fraction(epsilon)
    preserves = degrees * fraction.denominator >= degrees[-1] * fraction.numerator
    preserves &= np.arange(len(preserves)) & required == required
    subsets = np.flatnonzero(preserves)
    for attribute in range(ATTRIBUTE_COUNT):
        subsets = subsets[(subsets >> attribute & 1 == 0) | ~preserves[subsets ^ 1 << attribute]]
    return {frozenset(a for a in range(ATTRIBUTE_COUNT) if subset >> a & 1) for subset in subsets.tolist()}


@pytest.mark.parametrize("max_records", [1 << 20, 0], ids=["complete", "record-limit"])
@pytest.mark.parametrize("epsilon", ["0", "0.2"])
@pytest.mark.parametrize("criterion", ["positive-region", "fuzzy-positive-region"])
def test_truth_tables_agree_with_the_definition(criterion, epsilon, max_records, monkeypatch):
    monkeypatch.setattr(measure_search, "_MIN_LINEAR_CALLS", 0)
    monkeypatch.setattr(answer_table, "_FIRST_SLOT_COUNT", 64)
    monkeypatch.setattr(truth_table_search, "_MAX_RECORDS", max_records)
    parameters = {"delta": "1", "metric": "manhattan"} if criterion == "positive-region" else {}
    for seed in range(3 if max_records else 1):
        rng, decisions = np.random.default_rng(seed), np.arange(10) % 3
        # Even seeds give ties, and near ties that 16 bits cannot decide.
        step = 1 if seed % 2 else UNIT // 50
        cells = rng.integers(0, 0.7 * UNIT // step, (10, ATTRIBUTE_COUNT)) * step
        cells += rng.integers(0, 4, cells.shape)
        if seed == 2:
            # These attributes affect only the pairs of one row.
            cells[:, :2] = 0
            cells[0, :2] = 5 * UNIT
        expected = find_expected_reducts(cells, decisions, criterion, epsilon)
        table = make_table((cells / UNIT).tolist(), decisions.tolist())
        listing = satred.reduce(table, criterion, normalize="none", epsilon=epsilon, **parameters).reducts()
        reducts = list(listing)
        assert listing.complete and len(reducts) == len(expected) > 100
        assert to_index_sets(reducts) == expected


@pytest.mark.parametrize("max_weights", [1 << 20, 20 * ATTRIBUTE_COUNT], ids=["complete", "weight-limit"])
@pytest.mark.parametrize("criterion", ["positive-region", "fuzzy-positive-region"])
def test_absorption_and_relaxations_agree_with_the_definition(criterion, max_weights, monkeypatch):
    monkeypatch.setattr(pair_constraints, "_ABSORBER_COUNT", 5)
    monkeypatch.setattr(relaxed_search, "_FIRST_CONSTRAINT_COUNT", 2)
    monkeypatch.setattr(linear_search, "_MAX_WEIGHTS", max_weights)
    parameters = {"delta": "1", "metric": "manhattan"} if criterion == "positive-region" else {}
    for seed in range(4):
        rng, decisions = np.random.default_rng(seed), np.arange(16) % 3
        # Tenths give ties, and skewed cells give weights that suffice alone.
        cells = (rng.random((16, ATTRIBUTE_COUNT)) ** 2 * 16).astype(np.int64) * (UNIT // 10)
        require = ["0"] if seed % 2 else []
        expected = find_expected_reducts(cells, decisions, criterion, "0", required=len(require))
        table = make_table((cells / UNIT).tolist(), decisions.tolist())
        reduction = satred.reduce(table, criterion, normalize="none", require=require, **parameters)
        assert len(expected) > 100
        assert_lists(reduction, expected, ["search"])
        assert_lists(reduction, expected, ["search"], max_size=min(map(len, expected)) + 1)
        for costs in (None, rng.integers(0, 9, ATTRIBUTE_COUNT).tolist()):
            assert_minima(reduction, expected, ["search"], costs)
