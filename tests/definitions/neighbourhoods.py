"""What the criteria of a decision context preserve. Attributes and decisions are lists of 0/1 rows."""

from tests.definitions.tolerance import compute_shares, find_largest_shares


def compute_granules(rows, subset):
    return [{y for y, other in enumerate(rows) if all(other[a] for a in subset if row[a])} for row in rows]


def compute_neighbourhoods(decisions, strength):
    neighbourhoods = []
    for decision_row in decisions:
        extents = [
            {y for y, other in enumerate(decisions) if other[d]} for d, has in enumerate(decision_row) if has
        ]
        combine = set.intersection if strength == "strong" else set.union
        neighbourhoods.append(frozenset(combine(*extents) if extents else range(len(decisions))))
    return neighbourhoods


def compute_outside_parts(granules, neighbourhoods):
    return [granule - members for granule, members in zip(granules, neighbourhoods, strict=True)]


def compute_distribution(granules, neighbourhoods):
    return compute_shares(granules, list(dict.fromkeys(neighbourhoods)))


def compute_max_distribution(granules, neighbourhoods):
    return find_largest_shares(compute_distribution(granules, neighbourhoods))


def list_matrix_entries(rows, values):
    """The published matrix: for objects whose values differ, what the first has and the second lacks."""
    entries = [
        {a for a, has in enumerate(row) if has and not other[a]}
        for row, value in zip(rows, values, strict=True)
        for other, other_value in zip(rows, values, strict=True)
        if value != other_value
    ]
    return [entry for entry in entries if entry]


PRESERVED = {
    "neighbourhood": compute_outside_parts,
    "distribution": compute_distribution,
    "max-distribution": compute_max_distribution,
}
