"""Formatting of attribute bit sets as UTF-8 text, at millions of sets per second."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import clear_lowest_bit, find_lowest_bit, load_lanes, store_lanes
from satred.formatting.escaping import escape_csv
from satred.runtime.jit import compile_inline, compile_nonallocating

# Tokens are copied in vectors of this many bytes, so source and destination need this much padding.
_VECTOR_BYTES = 64
# A chunk is small enough to stay in the CPU cache until it is written.
_CHUNK_BYTES = 1 << 18


class SetFormatter:
    """Formats each set as `prefix`, the `names` of its members joined by `separator`, and `suffix`."""

    def __init__(self, names: Sequence[str], prefix: str, separator: str, suffix: str) -> None:
        tokens = [text.encode() for text in (*(name + separator for name in names), prefix, suffix)]
        self._token_offsets = np.cumsum([0, *map(len, tokens)])
        self._token_bytes = np.frombuffer(bytearray().join([*tokens, bytes(_VECTOR_BYTES)]), np.uint8)
        self._separator_length = len(separator.encode())
        self._buffer = np.empty(_CHUNK_BYTES + len(self._token_bytes), np.uint8)

    @classmethod
    def for_csv(cls, names: Sequence[str]) -> SetFormatter:
        return cls([*map(escape_csv, names)], "", ",", "\n")

    @classmethod
    def for_json(cls, names: Sequence[str]) -> SetFormatter:
        """Each set becomes a JSON array with a leading comma."""
        return cls([*map(json.dumps, names)], ", [", ", ", "]")

    def format_sets(self, sets: Bits) -> Iterator[tuple[int, memoryview]]:
        """Yield the set count and the text of each chunk. The next chunk overwrites the same buffer."""
        while len(sets):
            set_count, length = _format_chunk(
                sets, self._token_bytes, self._token_offsets, self._separator_length, self._buffer
            )
            yield set_count, self._buffer.data[:length]
            sets = sets[set_count:]


@compile_nonallocating
def _format_chunk(
    sets: Bits,
    token_bytes: NDArray[np.uint8],
    token_offsets: Indices,
    separator_length: int,
    buffer: NDArray[np.uint8],
) -> tuple[int, int]:
    """Format `sets` (set_count, word_count) into `buffer` until it exceeds _CHUNK_BYTES.

    `token_offsets` (attribute_count + 3) delimits the tokens in `token_bytes`: each name followed by the
    separator of `separator_length` bytes, then the prefix and the suffix. Returns the numbers of sets and
    of bytes written.
    """
    prefix_token, suffix_token = len(token_offsets) - 3, len(token_offsets) - 2
    length = 0
    for set_index in range(len(sets)):
        length = prefix_end = _append_token(token_bytes, token_offsets, prefix_token, buffer, length)
        for word_index in range(sets.shape[1]):
            remaining_bits = sets[set_index, word_index]
            while remaining_bits:
                attribute = 64 * word_index + find_lowest_bit(remaining_bits)
                length = _append_token(token_bytes, token_offsets, attribute, buffer, length)
                remaining_bits = clear_lowest_bit(remaining_bits)
        # The suffix overwrites the last separator, unless the set is empty.
        length = max(prefix_end, length - separator_length)
        length = _append_token(token_bytes, token_offsets, suffix_token, buffer, length)
        if length > _CHUNK_BYTES:
            return set_index + 1, length
    return len(sets), length


@compile_inline
def _append_token(
    token_bytes: NDArray[np.uint8], token_offsets: Indices, token: int, buffer: NDArray[np.uint8], length: int
) -> int:
    """Copy token number `token` to `buffer[length:]` and return the new length. See `_format_chunk`."""
    start, end = token_offsets[np.uintp(token)], token_offsets[np.uintp(token + 1)]
    store_lanes(buffer, length, load_lanes(token_bytes, start))
    while end - start > _VECTOR_BYTES:
        start, length = start + _VECTOR_BYTES, length + _VECTOR_BYTES
        store_lanes(buffer, length, load_lanes(token_bytes, start))
    return int(length + end - start)
