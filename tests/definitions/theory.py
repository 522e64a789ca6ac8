"""Concepts, granular rules and dependencies, read off their definitions. A context is a list of 0/1 rows."""

from fractions import Fraction

from tests.definitions.reducts import find_minimal_sets, list_subsets


def compute_intent(rows, objects, value=1):
    return frozenset(a for a in range(len(rows[0])) if all(rows[x][a] == value for x in objects))


def compute_extent(rows, attributes, value=1):
    return frozenset(x for x, row in enumerate(rows) if all(row[a] == value for a in attributes))


def list_concepts(rows, kind):
    """Each as (extent, intent), where a three-way side is a pair of sets."""
    if kind == "classical":
        extents = {compute_extent(rows, subset) for subset in list_subsets(len(rows[0]))}
        return {(extent, compute_intent(rows, extent)) for extent in extents}
    if kind == "oe":
        intents = {
            (compute_intent(rows, objects), compute_intent(rows, objects, 0))
            for objects in list_subsets(len(rows))
        }
        return {
            (compute_extent(rows, had) & compute_extent(rows, lacked, 0), (had, lacked))
            for had, lacked in intents
        }
    extents = {
        (compute_extent(rows, subset), compute_extent(rows, subset, 0))
        for subset in list_subsets(len(rows[0]))
    }
    return {
        ((have, lack), compute_intent(rows, have) & compute_intent(rows, lack, 0)) for have, lack in extents
    }


def is_subconcept(concept, other):
    a, b = concept[0], other[0]
    return a != b and (a[0] <= b[0] and a[1] <= b[1] if isinstance(a, tuple) else a <= b)


def list_covers(concepts):
    return {
        (child, parent)
        for child in concepts
        for parent in concepts
        if is_subconcept(child, parent)
        and not any(is_subconcept(child, concept) and is_subconcept(concept, parent) for concept in concepts)
    }


def find_irreducible(concepts, precedes):
    """Those that are not the least element beyond everything before them."""

    def find_least_bound(elements):
        upper_bounds = [
            concept for concept in concepts if all(e == concept or precedes(e, concept) for e in elements)
        ]
        return next(
            concept for concept in upper_bounds if not any(precedes(other, concept) for other in upper_bounds)
        )

    return {
        concept
        for concept in concepts
        if find_least_bound([other for other in concepts if precedes(other, concept)]) != concept
    }


def list_neighbourhoods(decisions, strength):
    def compute_neighbourhood(x):
        extents = [compute_extent(decisions, [d]) for d in compute_intent(decisions, [x])] or [
            compute_extent(decisions, [])
        ]
        return frozenset.intersection(*extents) if strength == "strong" else frozenset.union(*extents)

    return {compute_neighbourhood(x) for x in range(len(decisions))}


def list_granular_rules(rows, decisions, strength):
    granules = {compute_extent(rows, compute_intent(rows, [x])) for x in range(len(rows))}
    pairs = [
        (g, neighbourhood)
        for g in granules
        for neighbourhood in list_neighbourhoods(decisions, strength)
        if g <= neighbourhood
    ]
    return [
        (
            compute_intent(rows, g),
            compute_intent(decisions, neighbourhood),
            len(g),
            len(neighbourhood),
            not any(
                (g, neighbourhood) != other and g <= other[0] and other[1] <= neighbourhood for other in pairs
            ),
        )
        for g, neighbourhood in pairs
    ]


def list_fused_rules(rows, decisions, strength):
    value_sets = {}
    for neighbourhood in list_neighbourhoods(decisions, strength):
        if inside := [
            row
            for x, row in enumerate(rows)
            if compute_extent(rows, compute_intent(rows, [x])) <= neighbourhood
        ]:
            value_sets[neighbourhood] = [set(cells) for cells in zip(*inside, strict=True)]
    rules = []
    for extent, intent in list_concepts(rows, "classical"):
        if extent and intent:
            confidences = {
                neighbourhood: Fraction(
                    sum(len(s) for a, s in enumerate(sets) if (a in intent) in s), sum(map(len, sets))
                )
                for neighbourhood, sets in value_sets.items()
            }
            rules += [
                (intent, compute_intent(decisions, neighbourhood), len(extent), confidence)
                for neighbourhood, confidence in confidences.items()
                if confidence == max(confidences.values())
            ]
    return rules


def compute_table_closure(rows, subset):
    groups = {}
    for row in rows:
        groups.setdefault(tuple(row[a] for a in sorted(subset)), []).append(row)
    return frozenset(
        a
        for a in range(len(rows[0]))
        if all(len({row[a] for row in group}) == 1 for group in groups.values())
    )


def compute_scheme_closure(dependencies, subset):
    larger = frozenset(subset).union(*(right for left, right in dependencies if left <= subset))
    return larger if larger == subset else compute_scheme_closure(dependencies, larger)


def find_keys(attribute_count, closure):
    return find_minimal_sets(attribute_count, lambda subset: len(closure(subset)) == attribute_count)


def find_antikeys(attribute_count, closure):
    others = [subset for subset in list_subsets(attribute_count) if len(closure(subset)) < attribute_count]
    return {subset for subset in others if not any(subset < other for other in others)}


def find_determinants(attribute_count, closure, target):
    return find_minimal_sets(
        attribute_count, lambda subset: target not in subset and target in closure(subset)
    )
