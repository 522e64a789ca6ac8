"""Depth-first search for the minimal sets that satisfy linear constraints, generalising MMCS.

A constraint is violated while its *residual*, the threshold minus the selected weights, is positive. A
selected attribute is *critical* for a constraint that is violated without it, and a minimal set has one for
each member. Weights are rounded, so residuals in (0, `margin`] are undecided. If the result depends on one,
the kernel looks it up in `answer_table`.

An *entry* is `residual << 32 | constraint`. A node has a list of entries for its violated constraints, and
one per member for the satisfied constraints that it is critical for, with the residual without it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.bitsets.lanes import clear_lowest_bit, find_lowest_bit, make_bit, popcount
from satred.engines.search.answer_table import Answers, look_up_violation
from satred.runtime.jit import compile_inline, compile_nonallocating, compile_unvectorized

type Words = NDArray[np.uint64]
# A start and a stop index.
type Span = tuple[int, int]

# Residuals and weights are at most 1 << WEIGHT_BITS.
WEIGHT_BITS = 24
# The columns of `State.nodes`. Each is a set of attributes.
SELECTED, CANDIDATES, BRANCHES = range(3)
# The indices of `State.cursor`.
DEPTH, REDUCT_COUNT, MAX_COST = range(3)

_STEPS_PER_CALL = 5_000_000
# The number of violated constraints whose clauses compete for branching grows with the subtree.
_SAMPLES_PER_CANDIDATE = 3


class Constraints(NamedTuple):
    # (constraint_count, attribute_count + 1). The last attribute has only zeros; the root selects it.
    weights: NDArray[np.int32]
    # (constraint_count, bucket_count + 1): the attributes whose weight is below `bucket << shift`.
    light_attributes: Words
    # (constraint_count,): the attributes whose exact weight is not 0.
    supports: Words
    shift: int
    margin: int
    # (attribute_count + 1,)
    costs: Indices
    # The least and the greatest cost of a real attribute.
    cost_range: tuple[int, int]


class State(NamedTuple):
    cursor: Indices
    # (attribute_count + 2, 3): the nodes of the current path. Depth 0 precedes the root.
    nodes: Words
    # (attribute_count + 2,): each node's cost, its current child's attribute, and the end of its entries.
    node_costs: Indices
    members: Indices
    tops: Indices
    # (attribute_count + 2, attribute_count + 2, 2): the range in `entries` of each list of each node.
    # List 0 has the violated constraints, and list j those of `members[j]`.
    ranges: Indices
    entries: Indices
    reducts: Words
    answers: Answers


@compile_nonallocating
def fill_constraints(
    constraints: Constraints, weights: NDArray[np.float64], order: Indices, columns: Indices, scale: float
) -> None:
    """Round `weights[order][:, columns] * scale` into `constraints`, whose `light_attributes` are zeroed."""
    for constraint in range(len(order)):
        row, masks = weights[order[constraint]], constraints.light_attributes[constraint]
        for attribute in range(len(columns)):
            weight = int(min(row[np.uintp(columns[attribute])] * scale + 0.5, 1 << WEIGHT_BITS))
            constraints.weights[constraint, attribute] = weight
            # The weights of a bucket past the last one are light for no residual.
            bucket = (weight >> constraints.shift) + 1
            masks[np.uintp(min(bucket, len(masks) - 1))] |= make_bit(attribute) * np.uint64(
                bucket < len(masks)
            )
        mask = np.uint64(0)
        for bucket in range(len(masks)):
            mask |= masks[bucket]
            masks[bucket] = mask


@compile_inline
def _get_weight(constraints: Constraints, entry: int, attribute: int) -> int:
    return np.int64(constraints.weights[np.uint32(entry), np.uintp(attribute)])  # type: ignore[return-value]


@compile_inline
def _find_insufficient(
    constraints: Constraints, entries: Indices, span: Span, added: int, removed: int, queried: np.uint64
) -> tuple[np.uint64, np.uint64]:
    """The attributes that surely, and that possibly, leave one of the entries in `span` violated.

    `added` and `removed` first change the residuals. The scan ends once the first set contains `queried`.
    """
    surely = possibly = np.uint64(0)
    shift, index = constraints.shift & 31, span[0]
    while index < span[1] and queried & ~surely:
        entry = entries[np.uintp(index)]
        change = _get_weight(constraints, entry, removed) - _get_weight(constraints, entry, added)
        residual, masks = (entry >> 32) + change, constraints.light_attributes[np.uint32(entry)]
        surely |= masks[np.uintp(max(residual - constraints.margin, 0) >> shift)]
        possibly |= masks[np.uintp(max(residual + (1 << shift) - 1, 0) >> shift)]
        index += 1
    return surely, possibly


@compile_inline
def _is_any_violated(
    constraints: Constraints, state: State, span: Span, changes: tuple[int, int, int], subset: np.uint64
) -> bool:
    """Exactly, for the entries in `span`. `changes` adds two attributes and removes one, giving `subset`."""
    added, other, removed = changes
    for index in range(span[0], span[1]):
        entry = state.entries[np.uintp(index)]
        change = _get_weight(constraints, entry, removed) - _get_weight(constraints, entry, other)
        residual = (entry >> 32) - _get_weight(constraints, entry, added) + change
        if residual > 0 and (
            residual > constraints.margin
            or look_up_violation(
                state.answers, np.uint32(entry), subset & constraints.supports[np.uint32(entry)]
            )
        ):
            return True
    return False


@compile_inline
def _copy_violated(
    constraints: Constraints, entries: Indices, span: Span, added: int, removed: int, stop: int
) -> int:
    """Append at `stop` the entries in `span` that are violated after the change; return the new stop."""
    for index in range(span[0], span[1]):
        entry = entries[np.uintp(index)]
        entry += _get_weight(constraints, entry, removed) - _get_weight(constraints, entry, added) << 32
        entries[np.uintp(stop)] = entry
        stop += entry >> 32 > 0
    return stop


@compile_inline
def _find_branches(constraints: Constraints, violated: Indices, candidates: np.uint64) -> np.uint64:
    """A short clause: the heaviest candidates of a violated constraint, without which it stays violated."""
    shortest = candidates
    for index in range(np.uintp(min(len(violated), _SAMPLES_PER_CANDIDATE * popcount(candidates)))):
        entry, clause, remaining = violated[index], np.uint64(0), candidates
        excess = constraints.margin - (entry >> 32)
        while remaining:
            excess += _get_weight(constraints, entry, find_lowest_bit(remaining))
            remaining = clear_lowest_bit(remaining)
        while excess >= 0 and popcount(clause) < popcount(shortest):
            heaviest, remaining = 0, candidates & ~clause
            while remaining:
                attribute = find_lowest_bit(remaining)
                heaviest = max(heaviest, _get_weight(constraints, entry, attribute) << 6 | attribute)
                remaining = clear_lowest_bit(remaining)
            if heaviest < 64:
                break
            clause |= make_bit(heaviest)
            excess -= heaviest >> 6
        if excess < 0:
            shortest = clause
    return shortest


@compile_inline
def _remove_unaffordable(constraints: Constraints, candidates: np.uint64, slack: int) -> np.uint64:
    remaining = candidates
    while slack < constraints.cost_range[1] and remaining:
        if constraints.costs[find_lowest_bit(remaining)] > slack:
            candidates ^= make_bit(find_lowest_bit(remaining))
        remaining = clear_lowest_bit(remaining)
    return candidates


@compile_inline
def _get_span(state: State, depth: int, index: int) -> Span:
    bounds = state.ranges[np.uintp(depth), np.uintp(index)]
    return bounds[0], bounds[1]


@compile_inline
def _classify_candidates(
    constraints: Constraints, state: State, depth: int, selected: np.uint64, candidates: np.uint64, slack: int
) -> tuple[np.uint64, np.uint64]:
    """For the current child of `depth`: the candidates that give reducts, and those to branch on."""
    entries, violated, added = state.entries, _get_span(state, depth, 0), state.members[depth]
    nothing = constraints.weights.shape[1] - 1
    surely, possibly = _find_insufficient(constraints, entries, violated, added, nothing, candidates)
    completing, undecided = candidates & ~surely, candidates & ~surely & possibly
    while undecided:
        attribute = find_lowest_bit(undecided)
        if _is_any_violated(
            constraints, state, violated, (added, attribute, nothing), selected | make_bit(attribute)
        ):
            completing ^= make_bit(attribute)
        undecided = clear_lowest_bit(undecided)
    candidates &= ~completing
    if slack < 2 * constraints.cost_range[0]:
        candidates = np.uint64(0)
    # Each member must stay critical. The newest is critical only for the parent's violated constraints.
    for index in range(depth, 0, -1):
        candidates = candidates if clear_lowest_bit(candidates) else np.uint64(0)
        member, queried = state.members[np.uintp(index)], candidates | completing
        if not queried:
            break
        critical = _get_span(state, depth, index) if index < depth else (0, 0)
        surely, possibly = _find_insufficient(constraints, entries, critical, added, nothing, queried)
        more = _find_insufficient(constraints, entries, violated, added, member, queried & ~surely)
        candidates &= possibly | more[1]
        completing &= possibly | more[1]
        undecided = completing & ~(surely | more[0])
        while undecided:
            attribute = find_lowest_bit(undecided)
            subset = selected ^ make_bit(member) | make_bit(attribute)
            if not (
                _is_any_violated(constraints, state, critical, (added, attribute, nothing), subset)
                or _is_any_violated(constraints, state, violated, (added, attribute, member), subset)
            ):
                completing ^= make_bit(attribute)
            undecided = clear_lowest_bit(undecided)
    return completing, candidates


@compile_inline
def _write_critical_lists(constraints: Constraints, state: State, depth: int, stop: int) -> int:
    """Append at `stop` the members' lists for the current child of `depth`, and return the new stop."""
    entries, ranges, added = state.entries, state.ranges[depth + 1], state.members[depth]
    nothing, start, violated = constraints.weights.shape[1] - 1, stop, _get_span(state, depth, 0)
    for index in range(violated[0], violated[1]):
        entry = entries[np.uintp(stop)] = entries[np.uintp(index)]
        stop += entry >> 32 <= _get_weight(constraints, entry, added)
    satisfied = start, stop
    if depth:
        ranges[depth, 0], ranges[depth, 1] = satisfied
    for index in range(1, depth):
        ranges[np.uintp(index), 0] = stop
        stop = _copy_violated(constraints, entries, _get_span(state, depth, index), added, nothing, stop)
        stop = _copy_violated(constraints, entries, satisfied, added, state.members[np.uintp(index)], stop)
        ranges[np.uintp(index), 1] = stop
    return stop


@compile_unvectorized
def run_search(constraints: Constraints, state: State) -> bool:
    """Continue for a bounded number of steps, or until depth -1. Return whether `entries` must grow."""
    cursor, nodes, entries = state.cursor, state.nodes, state.entries
    depth, step_count, nothing = cursor[DEPTH], 0, constraints.weights.shape[1] - 1
    while depth >= 0:
        node = nodes[np.uintp(depth)]
        if not node[BRANCHES]:
            depth -= 1
            continue
        cursor[DEPTH] = depth
        if step_count > _STEPS_PER_CALL or cursor[REDUCT_COUNT] + 64 > len(state.reducts):
            return False
        violated, top = _get_span(state, depth, 0), state.tops[depth]
        if 2 * top - violated[0] + (depth + 3) * (violated[1] - violated[0] + 1) > len(entries):
            return True
        step_count += 50 + top - violated[0]
        added = state.members[depth] = find_lowest_bit(node[BRANCHES])
        added_set = make_bit(added) if depth else np.uint64(0)
        selected, cost = node[SELECTED] | added_set, state.node_costs[depth] + constraints.costs[added]
        slack = cursor[MAX_COST] - cost
        candidates = _remove_unaffordable(constraints, node[CANDIDATES], slack)
        completing, candidates = _classify_candidates(constraints, state, depth, selected, candidates, slack)
        if state.answers.pending[0] >= 0:
            return False
        # Later siblings may select this attribute, and earlier ones may not.
        node[BRANCHES] = clear_lowest_bit(node[BRANCHES])
        node[CANDIDATES] |= added_set
        while completing:
            state.reducts[cursor[REDUCT_COUNT]] = selected | make_bit(find_lowest_bit(completing))
            cursor[REDUCT_COUNT] += 1
            completing = clear_lowest_bit(completing)
        if not clear_lowest_bit(candidates):
            continue
        stop = _copy_violated(constraints, entries, violated, added, nothing, top)
        branches = _find_branches(constraints, entries[top:stop], candidates)
        if branches:
            state.ranges[depth + 1, 0, 0], state.ranges[depth + 1, 0, 1] = top, stop
            state.tops[depth + 1] = _write_critical_lists(constraints, state, depth, stop)
            depth += 1
            nodes[depth, SELECTED], nodes[depth, CANDIDATES] = selected, candidates & ~branches
            nodes[depth, BRANCHES], state.node_costs[depth] = branches, cost
    cursor[DEPTH] = depth
    return False
