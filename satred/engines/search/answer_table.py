"""Exact answers to the comparisons that a kernel cannot decide in rounded arithmetic.

A kernel looks up a constraint and a subset. On a miss it returns, and repeats that step with the answer.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.runtime.jit import compile_inline

# The columns of `Answers.slots`, and the values of the last.
_CONSTRAINT, _SUBSET, _ANSWER = range(3)
_EMPTY, _SATISFIED, _VIOLATED = range(3)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_FIRST_SLOT_COUNT = 1 << 12


class Answers(NamedTuple):
    # (a power of 2, 3): a hash table with linear probing.
    slots: NDArray[np.uint64]
    # (1,): the slot that lacks its answer, or -1.
    pending: Indices


@compile_inline
def look_up_violation(answers: Answers, constraint: np.uint32, subset: np.uint64) -> bool:
    """Whether `subset` violates `constraint`. If that is unknown, a slot becomes pending."""
    slots, mask = answers.slots, len(answers.slots) - 1
    slot = np.intp((subset + constraint * _MULTIPLIER) * _MULTIPLIER >> np.uint64(32)) & mask
    while slots[slot, _ANSWER]:
        if slots[slot, _CONSTRAINT] == constraint and slots[slot, _SUBSET] == subset:
            return slots[slot, _ANSWER] == _VIOLATED  # type: ignore[no-any-return]
        slot = slot + 1 & mask
    slots[slot, _CONSTRAINT], slots[slot, _SUBSET] = constraint, subset
    answers.pending[0] = slot
    return True


class AnswerTable:
    def __init__(self) -> None:
        self._reset_slots(_FIRST_SLOT_COUNT)

    def _reset_slots(self, slot_count: int) -> None:
        self.answers = Answers(np.zeros((slot_count, 3), np.uint64), np.full(1, -1, np.intp))
        self._answer_count = 0

    def answer_query(self, is_satisfied: Callable[[int, int], bool]) -> None:
        """Fill the pending slot, if there is one. This may replace `answers`."""
        slots, pending = self.answers
        if pending[0] < 0:
            return
        slot, pending[0] = slots[pending[0]], -1
        slot[_ANSWER] = _SATISFIED if is_satisfied(int(slot[_CONSTRAINT]), int(slot[_SUBSET])) else _VIOLATED
        self._answer_count += 1
        if 2 * self._answer_count > len(slots):
            self._reset_slots(4 * len(slots))
