"""Transposing a bit matrix."""

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits

# A multiple of 64, so that the blocks concatenate without gaps.
_ROWS_PER_BLOCK = 4096


def transpose_matrix(matrix: Bits, attribute_count: int) -> Bits:
    """For each attribute, the set of rows of `matrix` that contain it."""
    starts = range(0, len(matrix) or 1, _ROWS_PER_BLOCK)
    blocks = (bits.to_flags(matrix[start : start + _ROWS_PER_BLOCK], attribute_count) for start in starts)
    return np.hstack([bits.from_flags(flags.T) for flags in blocks])
