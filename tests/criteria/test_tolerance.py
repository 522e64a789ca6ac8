import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import satred
from tests.criteria.assertions import COSTS, assert_matches_definition
from tests.definitions import tolerance
from tests.tables import draw_rows_and_decisions, make_table

COMPLETE_CELLS = st.integers(0, 2)
INCOMPLETE_CELLS = st.sampled_from([0, 1, 2, 0, 1, None])
SET_CELLS = st.none() | st.frozensets(st.sampled_from("abcd"), min_size=1, max_size=2)


@pytest.mark.parametrize("criterion", tolerance.PRESERVED)
@settings(max_examples=60)
@given(
    st.one_of(
        *(
            draw_rows_and_decisions(cells, max_rows=12)
            for cells in (COMPLETE_CELLS, INCOMPLETE_CELLS, SET_CELLS)
        )
    ),
    st.sampled_from(["wildcard", "wildcard", "value"]),
    COSTS,
)
@example(([[0, 1]], [0]), "wildcard", None).via("one row")
@example(([[0, 1], [1, 0], [1, 1]], [0, 0, 0]), "wildcard", None).via("one class")
@example(([[], []], [0, 1]), "wildcard", None).via("no attributes")
@example(([[None, None], [None, None]], [0, 1]), "wildcard", None).via("all missing")
@example(([[0, 1], [0, 1], [1, 1]], [0, 1, 1]), "wildcard", None).via("equal rows, different decisions")
def test_all_queries_match_the_definition(criterion, rows_and_decisions, missing, costs):
    rows, decisions = rows_and_decisions
    attribute_count = len(rows[0])

    def compute_value(subset):
        return tolerance.PRESERVED[criterion](tolerance.compute_granules(rows, subset, missing), decisions)

    reduction = satred.reduce(make_table(rows, decisions, missing=missing), criterion)
    assert_matches_definition(reduction, compute_value, costs)
    if criterion != "indiscernibility":
        positive_region = tolerance.compute_positive_region(
            tolerance.compute_granules(rows, range(attribute_count), missing), decisions
        )
        assert reduction.consistent == (len(positive_region) == len(rows))
