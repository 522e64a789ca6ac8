"""The `status` of results, and the validation of a Reduction's arguments at construction."""

import pickle

import pytest

import satred
from satred.runtime.status import Status


@pytest.fixture
def reduction():
    """It has exactly two reducts, of equal size."""
    return satred.reduce(satred.example("cars-rated"))


@pytest.mark.parametrize(
    ("limit", "expected_status"), [(None, Status.COMPLETE), (2, Status.COMPLETE), (1, Status.TRUNCATED)]
)
def test_limit_truncates_only_if_a_reduct_is_omitted(reduction, limit, expected_status):
    listing = reduction.reducts(limit=limit)
    assert listing.status is Status.RUNNING
    assert len(list(listing)) == listing.count == (limit or 2)
    assert listing.status is reduction.minimum(all=True, limit=limit).status is expected_status


@pytest.mark.parametrize("query", ["count", "minimum", "coverage"])
def test_query_after_a_timeout_completes(reduction, query):
    timed_out = getattr(reduction, query)(time_limit=0)
    assert timed_out.status is Status.TIMED_OUT and not timed_out.complete
    retried = getattr(reduction, query)()
    assert retried.status is Status.COMPLETE and retried.complete


def test_listing_records_a_timeout(reduction):
    listing = reduction.reducts(time_limit=0)
    with pytest.raises(satred.TimeLimitError):
        list(listing)
    assert listing.status is Status.TIMED_OUT


def test_constructor_applies_the_constraints():
    reduction = satred.Reduction(satred.example("cars-rated"), forbid="Size")
    assert list(reduction.reducts()) == [("Mileage", "Max-Speed")]
    with pytest.raises(satred.InputError) as raised:
        satred.Reduction(satred.example("cars-rated"), tolerate=2)
    assert (raised.value.parameter, raised.value.value) == ("tolerate", 2)


def test_an_interruption_keeps_its_partial_result_across_processes():
    assert pickle.loads(pickle.dumps(satred.Interrupted([1]))).partial == [1]
