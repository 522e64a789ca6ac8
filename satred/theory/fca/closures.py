"""The concepts of a Boolean matrix, and their cover relation.

Both use the occurrence delivery of LCM (Uno, Kiyomi and Arimura, 2004): one pass over a concept's rows
gives, for every column outside its intent, the number of rows that have it and their common columns.
As in Close-by-One (Kuznetsov, 1993), a child is visited only if it gains no column with a lower index than
its generator, so each concept is generated once and none has to be stored.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.bitsets.lanes import clear_lowest_bit, find_lowest_bit, make_bit
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_inline, compile_nonallocating
from satred.runtime.progress import ProgressReport

_STEPS_PER_CALL = 20_000_000
_WORDS_PER_BATCH = 1 << 19


class _PackedContext(NamedTuple):
    rows: Bits
    columns: Bits
    full_extent: Bits
    # Scratch, per column: the extent size and the intent of the child that the column generates.
    child_sizes: Indices
    child_intents: Bits


def _pack_context(incidence: NDArray[np.bool_]) -> _PackedContext:
    row_count, column_count = incidence.shape
    rows = bits.from_flags(incidence)
    return _PackedContext(
        rows,
        columns=bits.from_flags(incidence.T),
        full_extent=bits.from_flags(np.ones((1, row_count), np.bool_))[0],
        child_sizes=np.empty(column_count, np.intp),
        child_intents=np.empty((column_count, rows.shape[1]), np.uint64),
    )


def _should_transpose(incidence: NDArray[np.bool_]) -> bool:
    """The cost is quadratic in the column count, so a wide matrix is transposed."""
    return bool(incidence.shape[1] > max(64, len(incidence)))


def iterate_concepts(
    incidence: NDArray[np.bool_], execution: ExecutionContext
) -> Iterator[tuple[Bits, Bits]]:
    """Yield every concept once, in batches (extents, intents) that are sorted by descending extent size."""
    transposed = _should_transpose(incidence)
    for batch in _search_depth_first(incidence.T if transposed else incidence, execution):
        extents, intents = batch[::-1] if transposed else batch
        order = np.argsort(-bits.count_members(extents).astype(np.intp), kind="stable")
        yield extents[order], intents[order]


def _search_depth_first(
    incidence: NDArray[np.bool_], execution: ExecutionContext
) -> Iterator[tuple[Bits, Bits]]:
    context, column_count = _pack_context(incidence), incidence.shape[1]
    # For each pending concept: its intent, and the lowest column that it may add.
    stack = bits.from_flags(np.all(incidence, axis=0, keepdims=True))
    start_columns = np.zeros(1, np.intp)
    if len(incidence) and not incidence.all(axis=1).any():
        # Occurrence delivery cannot generate the concept with an empty extent.
        stack = np.concatenate([bits.from_subsets([bits.make_full_mask(column_count)], column_count), stack])
        start_columns = np.array([column_count, 0])
    stack_size, word_count = stack.shape
    batch_capacity = 1 + _WORDS_PER_BATCH // (word_count + len(context.full_extent))
    while stack_size:
        execution.check()
        if len(stack) < stack_size + 4 * column_count:
            capacity = 2 * stack_size + 8 * column_count
            stack = np.resize(stack, (capacity, word_count))
            start_columns = np.resize(start_columns, capacity)
        extents = np.empty((batch_capacity, len(context.full_extent)), np.uint64)
        intents = np.empty((batch_capacity, word_count), np.uint64)
        stack_size, count = _visit_concepts(context, stack, start_columns, stack_size, extents, intents)
        yield extents[:count], intents[:count]


def compute_covers(
    incidence: NDArray[np.bool_], extents: Bits, intents: Bits, execution: ExecutionContext
) -> Indices:
    """Return the sorted index pairs (child, parent). `extents` and `intents` must hold every concept."""
    transposed = _should_transpose(incidence)
    context = _pack_context(incidence.T if transposed else incidence)
    row_sets, column_sets = (intents, extents) if transposed else (extents, intents)
    concept_count, word_count = column_sets.shape
    keys = _view_as_sort_keys(column_sets)
    order = np.argsort(keys)
    sorted_keys = keys[order]
    capacity = len(context.child_sizes) + 1 + _WORDS_PER_BATCH // word_count
    children, parents = np.empty((capacity, word_count), np.uint64), np.empty(capacity, np.intp)
    batches, start = [], 0
    while start < concept_count:
        status = f"finding covers: {start:,} of {concept_count:,} concepts"
        execution.check(ProgressReport(status, start / concept_count))
        start, count = _find_lower_covers(context, row_sets, column_sets, start, children, parents)
        child_indices = order[np.searchsorted(sorted_keys, _view_as_sort_keys(children[:count]))]
        batches.append(np.column_stack([child_indices, parents[:count]]))
    covers: NDArray[np.intp] = np.concatenate(batches)[:, :: -1 if transposed else 1]
    cover_order: Indices = np.argsort(covers[:, 0] * concept_count + covers[:, 1])
    return covers[cover_order]


def _view_as_sort_keys(sets: Bits) -> NDArray[np.generic]:
    """View each row of `sets` as one sortable scalar."""
    return sets[:, 0] if sets.shape[1] == 1 else sets.view(f"V{8 * sets.shape[1]}")[:, 0]


@compile_inline
def _deliver_occurrences(context: _PackedContext, extent: Bits, intent: Bits, start_column: int) -> int:
    """Fill the scratch of `context` for the columns from `start_column` on that `intent` lacks.

    `extent` is (row words,) and `intent` is (column words,). Return the step count.
    """
    rows, child_sizes, child_intents = context.rows, context.child_sizes, context.child_intents
    word_count = len(intent)
    for column in range(start_column, len(child_sizes)):
        child_sizes[column] = 0
    step_count = len(child_sizes) + len(extent)
    for row_word in range(len(extent)):
        members = extent[row_word]
        while members:
            row = np.uintp(64 * row_word + find_lowest_bit(members))
            members = clear_lowest_bit(members)
            for word in range(start_column >> 6, word_count):
                remaining = rows[row, word] & ~intent[word]
                if word == start_column >> 6:
                    remaining &= ~(make_bit(start_column) - np.uint64(1))
                step_count += 1
                while remaining:
                    generator = np.uintp(64 * word + find_lowest_bit(remaining))
                    remaining = clear_lowest_bit(remaining)
                    # The first row of a child overwrites the stale scratch.
                    reset_mask = np.uint64(0) if child_sizes[generator] else ~np.uint64(0)
                    for intent_word in range(word_count):
                        common = child_intents[generator, np.uintp(intent_word)] | reset_mask
                        child_intents[generator, np.uintp(intent_word)] = common & rows[row, intent_word]
                    child_sizes[generator] += 1
                    step_count += word_count
    return step_count


@compile_nonallocating
def _visit_concepts(
    context: _PackedContext,
    stack: Bits,
    start_columns: Indices,
    stack_size: int,
    extents: Bits,
    intents: Bits,
) -> tuple[int, int]:
    """Pop concepts into the output and push their canonical children, until a buffer or step limit.

    `stack` (stack capacity, column words) and `start_columns` (stack capacity,) have `stack_size` entries.
    The output is `extents` (batch capacity, row words) and `intents` (batch capacity, column words).
    Return the new stack size and the number of concepts written.
    """
    column_count, word_count, count, step_count = len(context.child_sizes), stack.shape[1], 0, 0
    while (
        stack_size
        and count < len(intents)
        and stack_size + column_count <= len(stack)
        and step_count < _STEPS_PER_CALL
    ):
        stack_size -= 1
        extent, intent, start_column = extents[count], intents[count], start_columns[stack_size]
        count += 1
        for row_word in range(len(extent)):
            extent[row_word] = context.full_extent[row_word]
        for word in range(word_count):
            remaining = intent[word] = stack[stack_size, word]
            while remaining:
                column_extent = context.columns[64 * word + find_lowest_bit(remaining)]
                remaining = clear_lowest_bit(remaining)
                for row_word in range(len(extent)):
                    extent[row_word] &= column_extent[row_word]
        step_count += _deliver_occurrences(context, extent, intent, start_column)
        for column in range(column_count - 1, start_column - 1, -1):
            if not context.child_sizes[column]:
                continue
            word = 0
            while context.child_intents[column, word] == intent[word]:
                word += 1
            if 64 * word + find_lowest_bit(context.child_intents[column, word] ^ intent[word]) == column:
                for word in range(word_count):
                    stack[stack_size, word] = context.child_intents[column, word]
                start_columns[stack_size] = column + 1
                stack_size += 1
    return stack_size, count


@compile_nonallocating
def _find_lower_covers(
    context: _PackedContext, extents: Bits, intents: Bits, start: int, children: Bits, parents: Indices
) -> tuple[int, int]:
    """Write the lower covers of the concepts from index `start` on, until a buffer or step limit.

    A child is a lower cover if every column that it gains generates that same child. `extents` is
    (concepts, row words) and `intents` (concepts, column words). Each cover's intent goes to `children`
    (capacity, column words), and its parent's index to `parents` (capacity,).
    Return the next `start` and the number of covers written.
    """
    column_count, word_count, count, step_count = len(context.child_sizes), intents.shape[1], 0, 0
    for parent in range(start, len(intents)):
        if count + column_count >= len(parents) or step_count > _STEPS_PER_CALL:
            return parent, count
        step_count += _deliver_occurrences(context, extents[parent], intents[parent], 0)
        previous_count, lacks_column = count, False
        for column in range(column_count):
            lacks_column |= not intents[parent, column >> 6] & make_bit(column)
            is_cover = context.child_sizes[column] > 0
            for word in range(word_count):
                remaining = context.child_intents[column, word] & ~intents[parent, word]
                while remaining and is_cover:
                    gained = 64 * word + find_lowest_bit(remaining)
                    remaining = clear_lowest_bit(remaining)
                    is_cover = gained >= column and context.child_sizes[gained] == context.child_sizes[column]
            if is_cover:
                for word in range(word_count):
                    children[count, word] = context.child_intents[column, word]
                parents[count] = parent
                count += 1
        if lacks_column and count == previous_count:
            # The only lower cover is the concept with an empty extent.
            for word in range(word_count):
                children[count, word] = 0
            for column in range(column_count):
                children[count, column >> 6] |= make_bit(column)
            parents[count] = parent
            count += 1
    return len(intents), count
