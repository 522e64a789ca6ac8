"""What the lattice criteria preserve, read off the whole lattice. A context is a list of 0/1 rows."""


def build_context(rows, subset):
    """All the objects, and the columns as sets of them."""
    return frozenset(range(len(rows))), [frozenset(x for x, row in enumerate(rows) if row[a]) for a in subset]


def build_object_induced(rows, subset):
    objects, columns = build_context(rows, subset)
    return objects, columns + [objects - column for column in columns]


def build_attribute_induced(rows, subset):
    """An extent is a pair: the objects with all of some attributes, and those with none of them."""
    objects = frozenset((x, has) for x in range(len(rows)) for has in (0, 1))
    return objects, [frozenset((x, row[a]) for x, row in enumerate(rows)) for a in subset]


def compute_extents(objects, columns):
    extents = {objects}
    for column in columns:
        extents |= {extent & column for extent in extents}
    return extents


def find_meet_irreducible(objects, columns):
    """The extents with exactly one upper neighbour."""
    extents = compute_extents(objects, columns)
    above = {extent: [other for other in extents if other > extent] for extent in extents}
    return {e for e in extents if sum(not any(f < g for f in above[e]) for g in above[e]) == 1}


def find_join_irreducible(objects, columns):
    """The extents with exactly one lower neighbour."""
    extents = compute_extents(objects, columns)
    below = {extent: [other for other in extents if other < extent] for extent in extents}
    return {e for e in extents if sum(not any(f > g for f in below[e]) for g in below[e]) == 1}


def compute_object_extents(objects, columns):
    extents = compute_extents(objects, columns)
    return {x: min((extent for extent in extents if x in extent), key=len) for x in objects}


def compute_attribute_extents(objects, columns):
    return set(columns)


PRESERVED = {
    "lattice": (build_context, compute_extents),
    "granular": (build_context, compute_object_extents),
    "oe-lattice": (build_object_induced, compute_extents),
    "oe-meet": (build_object_induced, find_meet_irreducible),
    "oe-join": (build_object_induced, find_join_irreducible),
    "oe-granular": (build_object_induced, compute_object_extents),
    "ae-lattice": (build_attribute_induced, compute_extents),
    "ae-meet": (build_attribute_induced, find_meet_irreducible),
    "ae-join": (build_attribute_induced, find_join_irreducible),
    "ae-granular": (build_attribute_induced, compute_attribute_extents),
}
