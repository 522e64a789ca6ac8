"""Hypothesis strategies for these tests, and conversion of result names to indices."""

from hypothesis import strategies as st

FLAGS = st.integers(0, 1)
NUMBERS = st.sampled_from([0, 1, 2, 0, 1, None])
SETS = st.none() | st.frozensets(st.sampled_from("abc"), min_size=1)


@st.composite
def generate_rows(draw, cells, max_rows=7, max_columns=5, min_columns=1, row_count=None):
    row_count = row_count or draw(st.integers(1, max_rows))
    column_count = draw(st.integers(min_columns, max_columns))
    rows = st.lists(cells, min_size=column_count, max_size=column_count)
    return draw(st.lists(rows, min_size=row_count, max_size=row_count))


def parse_objects(names):
    """Row names are 1-based."""
    return frozenset(int(name) - 1 for name in names)


def parse_attributes(names):
    return frozenset(int(name.removeprefix("d")) for name in names)


def parse_side(side, parse_names):
    is_signed = len(side) == 2 and isinstance(side[0], tuple)
    return tuple(map(parse_names, side)) if is_signed else parse_names(side)


def parse_concept(concept):
    return parse_side(concept.extent, parse_objects), parse_side(concept.intent, parse_attributes)
