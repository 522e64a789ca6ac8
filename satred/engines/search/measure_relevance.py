"""The core and the useful attributes under a threshold on a measure, whose clauses are not listed."""

import numpy as np

from satred.bitsets import bits
from satred.cnf.problem import MeasureForm
from satred.engines.search.measure_greedy import delete_attributes, find_core
from satred.engines.search.measure_search import MeasureSearch
from satred.measures.measure import Measure
from satred.runtime.execution import ExecutionContext

_DELETION_ATTEMPTS = 8


def find_reduct(form: MeasureForm[Measure], execution: ExecutionContext) -> int:
    """`form` must have a reduct."""
    attribute_count = form.measure.attribute_count
    batches = MeasureSearch(form, [1] * attribute_count).iterate_reducts(attribute_count, execution)
    return bits.to_subsets(next(filter(len, batches)))[0]


def find_core_and_useful(form: MeasureForm[Measure], execution: ExecutionContext) -> tuple[int, int]:
    """The intersection and the union of the reducts, which are listed only until both are settled."""
    measure, allowed = form.measure, form.required | form.available
    proved_core, intersection, union = form.required, allowed, 0
    if measure.monotone:
        proved_core = intersection = union = find_core(form, allowed, execution)
        removable = bits.list_members(allowed ^ proved_core)
        if measure.is_preserving(proved_core, execution):
            return proved_core, union
        rng = np.random.default_rng(0)
        for attribute in removable * _DELETION_ATTEMPTS:
            if not union >> attribute & 1:
                others = [other for other in rng.permutation(removable).tolist() if other != attribute]
                union |= delete_attributes(measure, allowed, [*others, attribute], execution)
    search = MeasureSearch(form._replace(required=proved_core), [1] * measure.attribute_count)
    batches = search.iterate_reducts(measure.attribute_count, execution)
    while (intersection, union) != (proved_core, allowed) and (batch := next(batches, None)) is not None:
        intersection &= ~bits.compute_union(~batch)
        union |= bits.compute_union(batch)
    return intersection, union
