"""The heuristics, step by step as published. Clauses are sets of attributes, one for each pair."""

from collections import Counter
from fractions import Fraction
from math import prod


def build_information_tree(clauses):
    """The stored paths, and the attributes taken."""
    paths = set()
    for clause in clauses:
        path = tuple(sorted(clause))
        if not any(path[: len(stored)] == stored for stored in paths):
            paths = {stored for stored in paths if stored[: len(path)] != path} | {path}
    selected = {path[0] for path in paths if len(path) == 1}
    while unhit_paths := [path for path in paths if not selected & set(path)]:
        selected.add(max(path[0] for path in unhit_paths))
    return paths, selected


def find_greedy_cover(clauses):
    selected = set()
    while counts := Counter(a for clause in clauses if not selected & clause for a in clause):
        selected.add(min(counts, key=lambda a: (-counts[a], a)))
    return selected


def run_johnson(clauses):
    distinct = set(map(frozenset, clauses))
    return find_greedy_cover([clause for clause in distinct if not any(other < clause for other in distinct)])


def run_deletion(order, preserves):
    retained = set(order)
    for attribute in order:
        if preserves(retained - {attribute}):
            retained.remove(attribute)
    return retained


def select_greedily(attribute_count, score):
    selected, target = set(), score(set(range(attribute_count)))
    while score(selected) < target:
        selected.add(
            max(
                (a for a in range(attribute_count) if a not in selected),
                key=lambda a: (score(selected | {a}), -a),
            )
        )
    return selected


def run_quickreduct(attribute_count, granules, conflict):
    def count_positive_region(subset):
        return sum(not any(conflict(x, y) for y in granule) for x, granule in enumerate(granules(subset)))

    return select_greedily(attribute_count, count_positive_region)


def run_entropy(attribute_count, granules, conflict):
    def compute_likelihood(subset):
        """Entropy is minus the logarithm of this, which is exact."""
        return prod(
            Fraction(sum(not conflict(x, y) for y in granule), len(granule))
            for x, granule in enumerate(granules(subset))
        )

    return select_greedily(attribute_count, compute_likelihood)
