"""Decision bireducts and minimum sets of cuts, by trying every candidate."""

from fractions import Fraction
from itertools import combinations, count, pairwise

from tests.definitions.reducts import list_subsets
from tests.definitions.tolerance import compute_granules


def find_bireducts(rows, decisions, missing):
    """The pairs (attributes, excluded rows) where no attribute can be removed and no row included."""
    attribute_sets = list_subsets(len(rows[0]))
    granules = {attributes: compute_granules(rows, attributes, missing) for attributes in attribute_sets}

    def is_determined(attributes, excluded):
        return all(
            decisions[x] == decisions[y]
            for x, granule in enumerate(granules[attributes])
            for y in granule
            if not excluded & {x, y}
        )

    return {
        (attributes, excluded)
        for attributes in attribute_sets
        for excluded in list_subsets(len(rows))
        if is_determined(attributes, excluded)
        and not any(is_determined(attributes - {a}, excluded) for a in attributes)
        and not any(is_determined(attributes, excluded - {x}) for x in excluded)
    }


def find_minimum_cut_sets(rows, decisions, cut_columns, missing):
    """Every smallest set of (column, midpoint) that leaves the same conflicts as all midpoints do."""
    midpoints = [
        (a, Fraction(lower + upper, 2))
        for a in cut_columns
        for lower, upper in pairwise(sorted({row[a] for row in rows} - {None}))
    ]

    def find_conflicts(cuts):
        binned_rows = [
            [
                sum(cell > cut for column, cut in cuts if column == a)
                if a in cut_columns and cell is not None
                else cell
                for a, cell in enumerate(row)
            ]
            for row in rows
        ]
        granules = compute_granules(binned_rows, range(len(rows[0])), missing)
        return {(x, y) for x, granule in enumerate(granules) for y in granule if decisions[x] != decisions[y]}

    expected = find_conflicts(midpoints)
    for size in count():
        if cut_sets := [
            set(cuts) for cuts in combinations(midpoints, size) if find_conflicts(cuts) == expected
        ]:
            return cut_sets
