"""Reducts, by trying every subset of the attributes."""

from itertools import combinations


def list_subsets(attribute_count):
    return [
        frozenset(subset)
        for size in range(attribute_count + 1)
        for subset in combinations(range(attribute_count), size)
    ]


def find_minimal_sets(attribute_count, accepts):
    accepted = [subset for subset in list_subsets(attribute_count) if accepts(subset)]
    return {subset for subset in accepted if not any(other < subset for other in accepted)}


def find_reducts(attribute_count, compute_preserved):
    """The minimal sets from which the same thing is computed as from all the attributes."""
    expected = compute_preserved(frozenset(range(attribute_count)))
    return find_minimal_sets(attribute_count, lambda subset: compute_preserved(subset) == expected)


def find_minimal_transversals(attribute_count, edges):
    return find_minimal_sets(attribute_count, lambda subset: all(subset & set(edge) for edge in edges))
