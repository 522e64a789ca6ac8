"""The branching kernel of the search on pair counts.

An attribute separates no more new pairs in a larger set than in a smaller one. So a fractional knapsack,
with a node's gains as values and its remaining budget as capacity, bounds the gain of its whole subtree.
"""

from typing import NamedTuple

from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import make_bit
from satred.runtime.jit import compile_nonallocating


class EvaluatedNodes(NamedTuple):
    # (node_count, word_count)
    selected: Bits
    # (node_count, attribute_count): the attributes by descending gain per cost.
    order: Indices
    # The next three are indexed by node and attribute, and describe the node with that attribute added.
    # The number of newly separated pairs, or 0 if the attribute is no candidate.
    gains: Indices
    unseparated_counts: Indices
    total_costs: Indices
    # (node_count,): a lower bound on the unseparated pairs of every set in the subtree.
    min_unseparated: Indices


class Targets(NamedTuple):
    """A set meets target i if it is within both `max_costs[i]` and `max_unseparated[i]`."""

    max_costs: Indices
    max_unseparated: Indices


@compile_nonallocating
def write_children(nodes: EvaluatedNodes, costs: Indices, targets: Targets, children: Bits) -> int:
    """Write the children whose subtree may meet a target, and return their count.

    `costs` is (attribute_count,), without group fees. `children` is (capacity, 2, word_count) and zeroed;
    each gets its selected attributes, and as its candidates those that come later in `nodes.order`.
    """
    selected, order, gains = nodes.selected, nodes.order, nodes.gains
    child_count = 0
    for node in range(len(selected)):
        candidate_count, min_cost = 0, 1 << 62
        while candidate_count < len(costs) and gains[node, order[node, candidate_count]]:
            min_cost = min(min_cost, costs[order[node, candidate_count]])
            candidate_count += 1
        for rank in range(candidate_count - 1):
            attribute, is_feasible = order[node, rank], False
            for target in range(len(targets.max_costs)):
                capacity = targets.max_costs[target] - nodes.total_costs[node, attribute]
                if capacity < min_cost or nodes.min_unseparated[node] > targets.max_unseparated[target]:
                    continue
                deficit = nodes.unseparated_counts[node, attribute] - targets.max_unseparated[target]
                for later_rank in range(rank + 1, candidate_count):
                    if deficit <= 0:
                        break
                    gain, cost = gains[node, order[node, later_rank]], costs[order[node, later_rank]]
                    if cost > capacity:
                        # The margin covers rounding errors, here and in `order`.
                        deficit -= int(gain * (capacity / max(cost, 1)) + 1e-9 * deficit + 1e-3)
                        break
                    deficit, capacity = deficit - gain, capacity - cost
                is_feasible |= deficit <= 0
            if is_feasible:
                child_selected, child_candidates = children[child_count, 0], children[child_count, 1]
                for word in range(selected.shape[1]):
                    child_selected[word] = selected[node, word]
                child_selected[attribute >> 6] |= make_bit(attribute)
                for later_rank in range(rank + 1, candidate_count):
                    child_candidates[order[node, later_rank] >> 6] |= make_bit(order[node, later_rank])
                child_count += 1
    return child_count
