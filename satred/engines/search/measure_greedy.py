"""Single reducts of a monotone measure, without a proof of optimality."""

from collections.abc import Iterable, Sequence

import numpy as np

from satred.bitsets import bits
from satred.cnf.problem import MeasureForm
from satred.measures.measure import Measure
from satred.runtime.execution import ExecutionContext

_CORE_BATCH_SIZE = 16


def delete_attributes(
    measure: Measure, subset: int, order: Iterable[int], execution: ExecutionContext
) -> int:
    """Remove each attribute of `order` from the preserving `subset`, if the rest preserves."""
    for attribute in order:
        execution.check()
        if measure.is_preserving(subset & ~(1 << attribute), execution):
            subset &= ~(1 << attribute)
    return subset


def find_core(form: MeasureForm[Measure], reduct: int, execution: ExecutionContext) -> int:
    """The attributes of every reduct. `reduct` is any preserving set, which contains them."""
    measure, core = form.measure, form.required
    members = np.array(bits.list_members(reduct & ~core), np.intp)
    for start in range(0, len(members), _CORE_BATCH_SIZE):
        removed = members[start : start + _CORE_BATCH_SIZE]
        sets = measure.to_flags(form.required | form.available).repeat(len(removed), axis=0)
        sets[np.arange(len(removed)), removed] = False
        core |= bits.make_subset(removed[~measure.flag_preserving(sets, execution)])
    return core


def find_greedy_reduct(form: MeasureForm[Measure], costs: Sequence[int], execution: ExecutionContext) -> int:
    """Forward selection by estimated gain per cost, then deletion. `form` must have a reduct."""
    measure, subset = form.measure, form.required
    candidates = measure.to_flags(form.available & ~subset).copy()
    total_cost = sum(costs) or 1
    relative_costs = np.array([cost / total_cost for cost in costs[: measure.attribute_count]]) + 1e-9
    added: list[int] = []
    is_preserving = measure.is_preserving(subset, execution)
    while not is_preserving:
        completes, losses = measure.evaluate_extensions(measure.to_flags(subset), candidates, execution)
        losses = losses[0].clip(min=measure.max_loss)
        gains = losses[candidates[0]].max() * (1 + 1e-3) - losses + 1e-9
        added.append(int(np.argmax(np.where(candidates[0], gains / relative_costs, -1))))
        subset |= 1 << added[-1]
        candidates[0, added[-1]], is_preserving = False, completes[0, added[-1]]
    return delete_attributes(
        measure, subset, sorted(added, key=lambda attribute: -costs[attribute]), execution
    )
