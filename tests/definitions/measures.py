"""The measure-based criteria in exact arithmetic. A cell is a number, a nominal string, or None.

Each `define_` function returns a predicate that says whether a set of attribute indices preserves.
"""

from collections import Counter
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cache
from math import prod


def _compute_scale(cells, normalize):
    numbers = [Fraction(str(cell)) for cell in cells if cell is not None]
    if normalize == "none":
        return 1
    if normalize == "range":
        return max(numbers) - min(numbers)
    mean = sum(numbers) / len(numbers)
    variance = sum((number - mean) ** 2 for number in numbers) / (len(numbers) - 1)
    with localcontext(prec=80):
        return Fraction(float((Decimal(variance.numerator) / variance.denominator).sqrt()))


def _list_differences(rows, normalize, missing):
    """`differences[x][y][a]` is w_a(x, y)."""
    get_scale = cache(lambda a: _compute_scale([row[a] for row in rows], normalize))

    def compute_difference(a, left, right):
        if left == right:
            return Fraction(0)
        if left is None or right is None:
            return Fraction(missing == "value")
        if isinstance(left, str):
            return Fraction(1)
        return abs(Fraction(str(left)) - Fraction(str(right))) / get_scale(a)

    return [[[compute_difference(a, x[a], y[a]) for a in range(len(x))] for y in rows] for x in rows]


def _define_degree(rows, compute_degree, epsilon):
    min_degree = (1 - Fraction(epsilon)) * compute_degree(range(len(rows[0])))
    return cache(lambda subset: compute_degree(subset) >= min_degree)


def define_positive_region(
    rows, decisions, missing, delta=0, metric="euclidean", normalize="range", epsilon=0
):
    differences, radius = _list_differences(rows, normalize, missing), Fraction(delta)

    def is_neighbour(weights):
        if metric == "euclidean":
            return sum(weight**2 for weight in weights) <= radius**2
        return (sum(weights) if metric == "manhattan" else max(weights, default=0)) <= radius

    def count_positive(subset):
        return sum(
            all(
                decisions[x] == decisions[y] or not is_neighbour([differences[x][y][a] for a in subset])
                for y in range(len(rows))
            )
            for x in range(len(rows))
        )

    return _define_degree(rows, count_positive, epsilon)


def define_fuzzy(rows, decisions, missing, t_norm="lukasiewicz", normalize="std", epsilon=0):
    differences = _list_differences(rows, normalize, missing)

    def compute_similarity(x, y, subset):
        degrees = [max(0, 1 - differences[x][y][a]) for a in subset]
        if t_norm == "lukasiewicz":
            return max(0, sum(degrees) - len(degrees) + 1)
        return prod(degrees) if t_norm == "product" else min(degrees, default=1)

    def sum_memberships(subset):
        objects = range(len(rows))
        return sum(
            min(
                (1 - compute_similarity(x, y, subset) for y in objects if decisions[x] != decisions[y]),
                default=1,
            )
            for x in objects
        )

    return _define_degree(rows, sum_memberships, epsilon)


def _list_class_counts(rows, decisions, subset):
    """For each object, the decision counts of its equivalence class."""
    keys = [[row[a] for a in subset] for row in rows]
    return [Counter(d for other, d in zip(keys, decisions, strict=True) if other == key) for key in keys]


def define_entropy(rows, decisions, missing, epsilon=0):
    def compute_power(subset):
        """2 to the power of (object count times entropy)."""
        class_counts = zip(_list_class_counts(rows, decisions, subset), decisions, strict=True)
        return prod(Fraction(counts.total(), counts[decision]) for counts, decision in class_counts)

    numerator, denominator = Fraction(epsilon).as_integer_ratio()
    limit = compute_power(range(len(rows[0]))) ** (denominator - numerator) * compute_power(()) ** numerator
    return cache(lambda subset: compute_power(subset) ** denominator <= limit)


def define_gini(rows, decisions, missing, epsilon=0):
    def sum_impurity(subset):
        return sum(
            1 - sum(Fraction(count, counts.total()) ** 2 for count in counts.values())
            for counts in _list_class_counts(rows, decisions, subset)
        )

    least = sum_impurity(range(len(rows[0])))
    limit = least + Fraction(epsilon) * (sum_impurity(()) - least)
    return cache(lambda subset: sum_impurity(subset) <= limit)


def define_majority(rows, decisions, missing, epsilon=0):
    def sum_majorities(subset):
        class_counts = _list_class_counts(rows, decisions, subset)
        return sum(Fraction(max(counts.values()), counts.total()) for counts in class_counts)

    return _define_degree(rows, sum_majorities, epsilon)


def _list_beta_decisions(rows, decisions, beta, subset):
    return [
        [decision for decision, count in counts.items() if count >= Fraction(beta) * counts.total()]
        for counts in _list_class_counts(rows, decisions, subset)
    ]


def _define_equality(rows, compute_preserved):
    expected = compute_preserved(range(len(rows[0])))
    return cache(lambda subset: compute_preserved(subset) == expected)


def define_beta_lower(rows, decisions, missing, beta):
    return _define_equality(rows, lambda subset: _list_beta_decisions(rows, decisions, beta, subset))


def define_beta_dependency(rows, decisions, missing, beta):
    return _define_equality(
        rows, lambda subset: sum(map(len, _list_beta_decisions(rows, decisions, beta, subset)))
    )


def define_dominance_consistency(rows, decisions, missing, consistency_threshold=0):
    objects = range(len(rows))

    def is_at_least(left, right):
        if left is None or right is None:
            return missing == "wildcard" or left == right
        return left == right if isinstance(left, str) else left >= right

    def list_approximations(subset):
        dominates = {
            (x, y)
            for x in objects
            for y in objects
            if all(is_at_least(rows[x][a], rows[y][a]) for a in subset)
        }
        approximations = []
        for bound in sorted(set(decisions)):
            for sign in (1, -1):
                complement = [y for y in objects if sign * decisions[y] < sign * bound]
                limit = Fraction(consistency_threshold) * len(complement)
                approximations.append(
                    [
                        x
                        for x in objects
                        if x not in complement
                        and sum((y, x)[::sign] in dominates for y in complement) <= limit
                    ]
                )
        return approximations

    return _define_equality(rows, list_approximations)


DEFINITIONS = {
    "positive-region": define_positive_region,
    "fuzzy-positive-region": define_fuzzy,
    "entropy": define_entropy,
    "gini": define_gini,
    "majority": define_majority,
    "beta-lower": define_beta_lower,
    "beta-dependency": define_beta_dependency,
    "dominance-consistency": define_dominance_consistency,
}
