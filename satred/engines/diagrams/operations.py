"""From clauses to the ZDD of their minimal hitting sets, in three steps (Toda, 2013).

1. The ZDD of the clauses.
2. HIT: the BDD of the sets that hit them. With a variable, a set must hit the clauses that lack it. Without
   it, the set must also hit the remainders of the others: HIT(f) = node(HIT(low) AND HIT(high), HIT(low)).
3. MINIMIZE: the ZDD of that monotone function's minimal sets. A minimal set of the high child needs the
   variable unless it is also one of the low child: node(MINIMIZE(low), MINIMIZE(high) - MINIMIZE(low)).

This is a search that branches on the variables in a fixed order and solves each distinct subproblem once.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import clear_lowest_bit, find_highest_bit, find_lowest_bit
from satred.engines.diagrams.node_table import (
    FALSE,
    HIGH,
    LOW,
    MEMO,
    TRUE,
    UNKNOWN,
    VARIABLE,
    NodeTable,
    hash_triple,
    intern_node,
)
from satred.runtime.jit import compile_inline, compile_unvectorized

# The operations. The first two are unary, and have FALSE as their right operand.
HIT, MINIMIZE, _AND, _SUBTRACT = range(4)
# The columns of the cache of binary operations.
_OPERATION, _LEFT, _RIGHT, _RESULT = range(4)

FRAME = np.dtype(
    [
        ("operation", np.intp),
        ("left", np.intp),
        ("right", np.intp),
        # The operands' top variable, and their high cofactors.
        ("variable", np.intp),
        ("left_high", np.intp),
        ("right_high", np.intp),
        # How many of the recursive calls have returned, and the result of the first.
        ("stage", np.intp),
        ("low_result", np.intp),
    ]
)


@compile_unvectorized
def insert_clauses(
    table: NodeTable, clauses: Bits, low_children: Indices, start: int, step_quota: int
) -> int:
    """Add `clauses` to a ZDD from row `start`, until `step_quota` or a full `table`. Return the next row.

    `clauses` (clause_count + 1, word_count) ascend as integers. The last row has only an additional, highest
    variable. `low_children` (64 * word_count,) is initially FALSE. For each variable of the current row, it
    has the ZDD of the earlier rows that first differ there; so finally, at the additional one, that of all.
    """
    for row in range(start, len(clauses) - 1):
        if step_quota < 0 or table.node_count[0] + len(low_children) > len(table.nodes):
            return row
        last_word = clauses.shape[1] - 1
        while clauses[row, last_word] == clauses[row + 1, last_word]:
            last_word -= 1
        branch_variable = 64 * last_word + find_highest_bit(
            clauses[row, last_word] ^ clauses[row + 1, last_word]
        )
        # No later row shares the nodes below `branch_variable`.
        node = TRUE
        for word in range(last_word + 1):
            remaining_bits = clauses[row, word]
            while remaining_bits and 64 * word + find_lowest_bit(remaining_bits) < branch_variable:
                variable = 64 * word + find_lowest_bit(remaining_bits)
                node = intern_node(table, variable, low_children[variable], node)
                low_children[variable] = FALSE
                remaining_bits = clear_lowest_bit(remaining_bits)
                step_quota -= 1
        low_children[branch_variable] = node
    return len(clauses) - 1


@compile_unvectorized
def apply_operation(
    table: NodeTable, cache: NDArray[np.int32], frames: Any, depth: int, step_quota: int
) -> tuple[int, int]:
    """Continue the recursion in `frames`. Return its new depth and its result, which may still be UNKNOWN.

    `frames` has a record of type FRAME per variable, plus two; that at `depth` is the next call. It stops
    after `step_quota` calls, or when `table` is nearly full. `cache` (power of two, 4) is direct-mapped.
    """
    nodes, next_call = table.nodes, frames[depth]
    operation, left, right = next_call.operation, next_call.left, next_call.right
    while step_quota and table.node_count[0] + len(frames) <= len(nodes):
        step_quota -= 1
        if operation == _AND and left > right:
            left, right = right, left
        result = _find_result(nodes, cache, operation, left, right)
        if result == UNKNOWN:
            frame, variable = frames[depth], max(nodes[left, VARIABLE], nodes[right, VARIABLE])
            frame.operation, frame.left, frame.right = operation, left, right
            frame.variable, frame.stage = variable, 0
            left, frame.left_high = _split_node(nodes, left, variable, operation)
            right, frame.right_high = _split_node(nodes, right, variable, operation)
            depth += 1
            continue
        while True:
            if not depth:
                return 0, result
            frame = frames[depth - 1]
            operation = frame.operation
            frame.stage += 1
            if frame.stage == 1:
                frame.low_result, left, right = result, frame.left_high, frame.right_high
                break
            if frame.stage == 2 and operation < _AND:
                operation, left, right = _AND if operation == HIT else _SUBTRACT, result, frame.low_result
                break
            low, high = (result, frame.low_result) if operation == HIT else (frame.low_result, result)
            yields_bdd = operation != MINIMIZE and operation != _SUBTRACT
            is_redundant = high == (low if yields_bdd else FALSE)
            result = low if is_redundant else intern_node(table, frame.variable, low, high)
            if operation < _AND:
                nodes[frame.left, MEMO] = result
            else:
                slot = hash_triple(operation, frame.left, frame.right) & (len(cache) - 1)
                cache[slot, _OPERATION], cache[slot, _RESULT] = operation, result
                cache[slot, _LEFT], cache[slot, _RIGHT] = frame.left, frame.right
            depth -= 1
    next_call = frames[depth]
    next_call.operation, next_call.left, next_call.right = operation, left, right
    return depth, UNKNOWN


@compile_inline
def _find_result(
    nodes: NDArray[np.int32], cache: NDArray[np.int32], operation: int, left: int, right: int
) -> int:
    """The result if it is trivial or stored, or else UNKNOWN. The operands of _AND must ascend."""
    if operation < _AND:
        return int(nodes[left, MEMO])
    if left == FALSE or right == FALSE:
        return left
    if left == right:
        return left if operation == _AND else FALSE
    if operation == _AND and left == TRUE:
        return right
    slot = hash_triple(operation, left, right) & (len(cache) - 1)
    if cache[slot, _LEFT] == left and cache[slot, _RIGHT] == right and cache[slot, _OPERATION] == operation:
        return int(cache[slot, _RESULT])
    return UNKNOWN


@compile_inline
def _split_node(nodes: NDArray[np.int32], node: int, variable: int, operation: int) -> tuple[int, int]:
    """The low and high cofactors of an operand of `operation`."""
    if nodes[node, VARIABLE] == variable:
        return int(nodes[node, LOW]), int(nodes[node, HIGH])
    return node, node if operation == _AND else FALSE
