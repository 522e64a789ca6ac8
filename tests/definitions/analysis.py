"""Required pairs, local criteria and costs, for tables whose numbers may have a radius."""

from fractions import Fraction

from tests.definitions import dominance, tolerance
from tests.definitions.reducts import find_minimal_sets

ORDERED = tuple(dominance.PRESERVED)


class Case:
    """A table under a criterion. A cell is a number, or None if it is missing."""

    def __init__(self, rows, decisions, criterion, missing="wildcard", radius=0, lower=()):
        self.rows, self.decisions, self.criterion = rows, decisions, criterion
        self.missing, self.radius, self.lower = missing, Fraction(str(radius)), lower
        self.attribute_count, self.objects = len(rows[0]), range(len(rows))
        self.ordered = criterion in ORDERED
        self.apart = {
            (x, y): frozenset(
                a for a in range(self.attribute_count) if self._is_separated(a, rows[x][a], rows[y][a])
            )
            for x in self.objects
            for y in self.objects
        }
        self.full_granules = self.granules(frozenset(range(self.attribute_count)))

    def _is_separated(self, a, value, other_value):
        if value is None or other_value is None:
            return self.missing == "value" and value is not other_value
        difference = Fraction(str(value)) - Fraction(str(other_value))
        return (
            abs(difference) if not self.ordered else -difference if a in self.lower else difference
        ) > self.radius

    def granules(self, subset):
        return [{y for y in self.objects if not self.apart[x, y] & subset} for x in self.objects]

    def _compute_preserved(self, granules, x):
        d, criterion = self.decisions, self.criterion
        if self.ordered:
            preserved = dominance.PRESERVED[criterion](
                granules, [{y for y in self.objects if d[y] >= t} for t in d]
            )
        else:
            preserved = tolerance.PRESERVED[criterion](granules, d)
        if x is None:
            return preserved
        if criterion in ("dominance-lower", "dominance-upper"):
            return [x in approximation for approximation in preserved]
        return x in preserved if isinstance(preserved, set) else preserved[x]

    def preserves(self, subset, x=None):
        """For the whole table, or for the row x."""
        return self._compute_preserved(self.granules(subset), x) == self._compute_preserved(
            self.full_granules, x
        )

    def _is_selected(self, x, y):
        d, granule_decisions = self.decisions, {self.decisions[z] for z in self.full_granules[x]}
        if self.criterion == "dominance-quality":
            return d[y] < d[x] and (
                self._compute_preserved(self.full_granules, x)
                or self._compute_preserved(self.full_granules, y)
            )
        if self.criterion in ("distribution", "max-distribution"):
            return self._compute_preserved(self.full_granules, x) != self._compute_preserved(
                self.full_granules, y
            )
        return {
            "generalized-decision": d[y] not in granule_decisions,
            "positive-region": len(granule_decisions) == 1 and d[y] != d[x],
            "decision-relative": d[y] != d[x],
            "dominance-lower": d[y] < min(granule_decisions),
            "dominance-upper": all(d[z] < d[x] for z in self.objects if y in self.full_granules[z]),
        }.get(self.criterion, True)

    def list_required_pairs(self, row=None):
        """For each, the attributes that separate it."""
        pairs = [pair for pair, clause in self.apart.items() if clause and self._is_selected(*pair)]
        if row is None:
            pairs = pairs if self.ordered else {(min(pair), max(pair)) for pair in pairs}
        elif self.criterion == "dominance-quality":
            pairs = [
                pair for pair in pairs if row in pair and self._compute_preserved(self.full_granules, row)
            ]
        else:
            pairs = [pair for pair in pairs if pair[self.criterion == "dominance-upper"] == row]
        return {pair: self.apart[pair] for pair in pairs}


def find_constrained_reducts(attribute_count, accepts, require=frozenset(), forbid=frozenset()):
    return find_minimal_sets(
        attribute_count, lambda subset: require <= subset and not subset & forbid and accepts(subset)
    )


def compute_cost(subset, costs, groups=()):
    """`groups` are pairs of a fee and a set of members."""
    return sum(costs[a] for a in subset) + sum(fee for fee, members in groups if members & subset)
