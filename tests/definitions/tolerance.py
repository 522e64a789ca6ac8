"""What the tolerance criteria preserve. A cell is a value, a set of values, or None if it is missing."""

from fractions import Fraction


def are_tolerant(a, b, missing):
    if a is None or b is None:
        return missing == "wildcard" or a is b
    return bool(a & b) if isinstance(a, set | frozenset) else a == b


def compute_granules(rows, subset, missing="wildcard"):
    return [
        {y for y, other in enumerate(rows) if all(are_tolerant(row[a], other[a], missing) for a in subset)}
        for row in rows
    ]


def get_granules(granules, decisions):
    return granules


def compute_generalized_decision(granules, decisions):
    return [{decisions[y] for y in granule} for granule in granules]


def compute_positive_region(granules, decisions):
    return {x for x, granule in enumerate(granules) if all(decisions[y] == decisions[x] for y in granule)}


def compute_decision_relative(granules, decisions):
    return [{y for y in granule if decisions[y] != decisions[x]} for x, granule in enumerate(granules)]


def compute_shares(granules, classes):
    return [[Fraction(len(members & granule), len(granule)) for members in classes] for granule in granules]


def find_largest_shares(shares):
    return [{j for j, share in enumerate(row) if share == max(row)} for row in shares]


def compute_distribution(granules, decisions):
    return compute_shares(
        granules, [{y for y, d in enumerate(decisions) if d == label} for label in set(decisions)]
    )


def compute_max_distribution(granules, decisions):
    return find_largest_shares(compute_distribution(granules, decisions))


PRESERVED = {
    "indiscernibility": get_granules,
    "generalized-decision": compute_generalized_decision,
    "positive-region": compute_positive_region,
    "decision-relative": compute_decision_relative,
    "distribution": compute_distribution,
    "max-distribution": compute_max_distribution,
}
