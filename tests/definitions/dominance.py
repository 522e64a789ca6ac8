"""What the dominance criteria preserve. A cell is a number, or None if it is missing.

A decision is a tuple. Each column has a preference: "gain", "cost" or "none".
"""


def is_at_least(a, b, preference, missing="wildcard"):
    if a is None or b is None:
        return missing == "wildcard" or a is b
    return {"gain": a >= b, "cost": a <= b, "none": a == b}[preference]


def compute_cones(rows, subset, preferences, missing="wildcard"):
    """For each object, those that are at least as good."""
    return [
        {
            y
            for y, other in enumerate(rows)
            if all(is_at_least(other[a], row[a], preferences[a], missing) for a in subset)
        }
        for row in rows
    ]


def compute_upward_classes(decisions, preferences):
    """For each object, the upward class of its decision."""
    return compute_cones(decisions, range(len(preferences)), preferences)


def get_cones(above, classes):
    return above


def compute_lower_approximations(above, classes):
    return [{x for x, cone in enumerate(above) if cone <= upward} for upward in classes]


def compute_upper_approximations(above, classes):
    below = [{y for y, cone in enumerate(above) if x in cone} for x in range(len(above))]
    return [{x for x, cone in enumerate(below) if cone & upward} for upward in classes]


def compute_quality(above, classes):
    pairs = [(x, y) for x, cone in enumerate(above) for y in cone if y not in classes[x]]
    return {x for x in range(len(above)) if not any(x in pair for pair in pairs)}


PRESERVED = {
    "dominance": get_cones,
    "dominance-lower": compute_lower_approximations,
    "dominance-upper": compute_upper_approximations,
    "dominance-quality": compute_quality,
}
