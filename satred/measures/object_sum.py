"""Measures that sum a loss over the objects, so that a partial sum can already prove that a set fails."""

from abc import abstractmethod

import numpy as np

from satred.bitsets.bits import Indices
from satred.measures.measure import LossBounds, Measure
from satred.measures.trie import SetTrie
from satred.runtime.execution import ExecutionContext

_GOLDEN_RATIO = (1 + 5**0.5) / 2
_FIRST_CHUNK_SIZE = 32
# Also bounds the rounding error of a chunk's sums, which may have single precision.
MAX_CHUNK_SIZE = 128


def list_in_scattered_order(count: int) -> Indices:
    """The indices below `count` in a low-discrepancy order, so that every prefix is representative."""
    return (np.arange(count) * _GOLDEN_RATIO % 1).argsort()


class ObjectSumMeasure(Measure):
    # The number of terms in the sum.
    term_count: int

    @abstractmethod
    def add_losses(
        self, trie: SetTrie, terms: slice, bounds: LossBounds, execution: ExecutionContext
    ) -> None:
        """Add bounds on the sum of `terms` to `bounds`, for each output of `trie`."""

    def bound_losses(self, trie: SetTrie, execution: ExecutionContext, *, early_exit: bool) -> LossBounds:
        bounds, start = LossBounds(*np.zeros((2, *trie.candidates.shape))), 0
        is_open = np.ones(trie.output_count, np.bool_)
        while start < self.term_count and len(trie.nodes):
            execution.check()
            stop = min(start + min(max(_FIRST_CHUNK_SIZE, start), MAX_CHUNK_SIZE), self.term_count)
            self.add_losses(trie, slice(start, stop), bounds, execution)
            start = stop
            if early_exit and start < self.term_count:
                has_failed = is_open & ~((bounds.lower <= self.max_loss) & trie.candidates).any(axis=1)
                if has_failed.any():
                    is_open &= ~has_failed
                    bounds.upper[has_failed] = np.inf
                    trie = trie.restrict_outputs(is_open)
        return bounds
