"""The pairs of rows that a criterion requires, each with the attributes that separate it."""

from tests.definitions.tolerance import compute_granules


def list_tolerance_pairs(rows, decisions, criterion, missing="wildcard"):
    """Unordered pairs."""
    attribute_count = len(rows[0])
    full_granules = compute_granules(rows, range(attribute_count), missing)
    single_attribute_granules = [compute_granules(rows, [a], missing) for a in range(attribute_count)]

    def is_selected(x, y):
        granule_decisions = {decisions[z] for z in full_granules[x]}
        return {
            "indiscernibility": True,
            "generalized-decision": decisions[y] not in granule_decisions,
            "positive-region": len(granule_decisions) == 1 and decisions[y] != decisions[x],
            "decision-relative": decisions[y] != decisions[x],
        }[criterion]

    return {
        (x, y): frozenset(a for a in range(attribute_count) if y not in single_attribute_granules[a][x])
        for y in range(len(rows))
        for x in range(y)
        if y not in full_granules[x] and (is_selected(x, y) or is_selected(y, x))
    }


def count_unseparated(pairs, subset):
    return sum(not clause & subset for clause in pairs.values())
