"""Heuristics across data sets: average ranks, Friedman's test, and Wilcoxon tests with Holm's correction.

The fields of the named tuples are JSON keys and CSV columns.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import accumulate, combinations
from typing import NamedTuple

import numpy as np

from satred.runtime.extras import import_extra
from satred.study.results import ExactResult, RunResult, group_runs

SIGNIFICANCE_LEVEL = 0.05
# A run scores its cost as a fraction of the cost of all attributes, or this if it has no preserving set.
_FAILURE_SCORE = Fraction(2)


class PairwiseTest(NamedTuple):
    first: str
    second: str
    # The numbers of data sets on which `first` scores better, and worse.
    wins: int
    losses: int
    p: float
    holm_p: float


class Ranking(NamedTuple):
    datasets: tuple[str, ...]
    # In ascending order, so best first.
    ranks: Mapping[str, float]
    # None with fewer than three heuristics, or if all tie on every data set.
    friedman_statistic: float | None
    friedman_p: float | None
    pairs: tuple[PairwiseTest, ...]

    def find_cliques(self) -> list[tuple[int, int]]:
        """Return the maximal inclusive index ranges of `ranks` that contain no significant difference."""
        indices = {name: index for index, name in enumerate(self.ranks)}
        significant_pairs = [
            (indices[pair.first], indices[pair.second])
            for pair in self.pairs
            if pair.holm_p < SIGNIFICANCE_LEVEL
        ]
        cliques: list[tuple[int, int]] = []
        for first in range(len(indices)):
            limits = (worse for better, worse in significant_pairs if better >= first)
            last = min(limits, default=len(indices)) - 1
            if last > first and (not cliques or last > cliques[-1][1]):
                cliques.append((first, last))
        return cliques


def rank_heuristics(exact_results: Sequence[ExactResult], runs: Sequence[RunResult]) -> Ranking | None:
    """Rank over the data sets on which every heuristic ran. Return None without at least two of each."""
    groups = group_runs(runs)
    names = list(dict.fromkeys(name for _, name in groups))
    blocks = [exact for exact in exact_results if all((exact.dataset, name) in groups for name in names)]
    if len(names) < 2 or len(blocks) < 2:
        return None
    stats = import_extra("scipy.stats", "study")
    # Exact fractions make equal scores and equal differences tie.
    scores = {
        name: [_compute_score(groups[exact.dataset, name], exact) for exact in blocks] for name in names
    }
    score_matrix = np.array(list(scores.values()), np.float64)
    average_ranks = stats.rankdata(score_matrix, axis=0).mean(axis=1).tolist()
    ranks = dict(sorted(zip(names, average_ranks, strict=True), key=lambda item: item[1]))
    statistic = friedman_p = None
    if len(names) > 2 and (score_matrix != score_matrix[0]).any():
        statistic, friedman_p = map(float, stats.friedmanchisquare(*score_matrix))
    tests = []
    for first, second in combinations(ranks, 2):
        differences = [float(y - x) for x, y in zip(scores[first], scores[second], strict=True) if x != y]
        p_value = float(stats.wilcoxon(differences).pvalue) if len(differences) > 1 else 1.0
        win_count = sum(difference > 0 for difference in differences)
        tests.append(PairwiseTest(first, second, win_count, len(differences) - win_count, p_value, p_value))
    adjusted_p_values = apply_holm_correction([test.p for test in tests])
    pairs = tuple(
        test._replace(holm_p=p_value) for test, p_value in zip(tests, adjusted_p_values, strict=True)
    )
    return Ranking(tuple(exact.dataset for exact in blocks), ranks, statistic, friedman_p, pairs)


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    order = sorted(range(len(p_values)), key=p_values.__getitem__)
    scaled = (min(1.0, (len(p_values) - rank) * p_values[index]) for rank, index in enumerate(order))
    return [p_value for _, p_value in sorted(zip(order, accumulate(scaled, max), strict=True))]


def _compute_score(runs: Sequence[RunResult], exact: ExactResult) -> Fraction:
    scores = (
        Fraction(run.cost or 0) / Fraction(exact.total or 1) if run.preserves else _FAILURE_SCORE
        for run in runs
    )
    return sum(scores, Fraction(0)) / len(runs)
