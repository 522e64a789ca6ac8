"""The difference sets of a table with few columns, for all columns in one partition refinement.

The rows are partitioned by one column after another. The columns that vary within a group form a difference
set: the other columns determine none of them. Each unvisited pair in a group differs on every skipped column,
so the group is pruned once the skipped columns subsume all that it could yield.

This refinement duplicates that of `satred.discernibility.partition` for speed: the shared one refines all
groups by fixed columns without pruning, inside a PairProblem that is solved once per target column.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.bitsets.lanes import find_lowest_bit
from satred.discernibility.separators import Codes
from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_inline, compile_nonallocating

# The lookup tables have 2 ** column_count entries, a cost that only many rows amortize.
_MAX_COLUMN_COUNT = 24
_MAX_ENTRIES_PER_ROW = 256
# Rows are padded to this length or to _MAX_COLUMN_COUNT, because loops of a fixed length vectorize.
NARROW_COLUMN_COUNT = 16
_MAX_PAIRWISE_GROUP_SIZE = 5
_STEPS_PER_CALL = 5_000_000

# A pending group: its rows are members[depth, start:end]. `varying` is the set of columns that may vary in
# it, and is exact unless `is_new`. `skipped` is the set of columns that it has been partitioned by already.
_FRAME = np.dtype([(field, np.int32) for field in ("depth", "start", "end", "varying", "skipped", "is_new")])


class _Workspace(NamedTuple):
    # The codes as (columns, rows), and as (rows, padded columns).
    columns: Codes
    rows: Codes
    # (columns + 1, rows): for each depth, the row indices of its groups.
    members: Codes
    # (capacity,) of _FRAME.
    stack: NDArray[np.void]
    # (2 ** columns,): for each set S, the columns c such that S and c together contain a recorded
    # difference set that has c.
    subsumed_targets: NDArray[np.uint32]
    # (2 ** columns,): whether the set is a recorded difference set.
    is_difference: NDArray[np.bool_]
    # Scratch of the counting sort, (codes,).
    code_counts: Codes
    write_offsets: Codes


def is_applicable(column_count: int, row_count: int) -> bool:
    return column_count <= _MAX_COLUMN_COUNT and 1 << column_count <= _MAX_ENTRIES_PER_ROW * row_count


def compute_differences(codes: Codes, execution: ExecutionContext) -> Bits:
    """Return difference sets that include the minimal ones of each column. `codes` is (columns, rows)."""
    column_count, row_count = codes.shape
    # Columns of high cardinality come first, because they give the smallest groups.
    order = np.argsort(-codes.max(axis=1, initial=0), kind="stable")
    padded_count = NARROW_COLUMN_COUNT if column_count <= NARROW_COLUMN_COUNT else _MAX_COLUMN_COUNT
    code_count = int(codes.max(initial=0)) + 1
    workspace = _Workspace(
        columns=codes[order],
        rows=np.zeros((row_count, padded_count), np.int32),
        members=np.empty((column_count + 1, row_count), np.int32),
        stack=np.zeros((column_count + 1) * (row_count // 2 + 2), _FRAME),
        subsumed_targets=np.zeros(1 << column_count, np.uint32),
        is_difference=np.zeros(1 << column_count, np.bool_),
        code_counts=np.zeros(code_count, np.int32),
        write_offsets=np.zeros(code_count, np.int32),
    )
    workspace.rows[:, :column_count] = workspace.columns.T
    workspace.members[0] = np.arange(row_count)
    root, stack_size = workspace.stack[0], 1
    root["end"], root["varying"], root["is_new"] = row_count, bits.make_full_mask(column_count), True
    while stack_size:
        execution.check("comparing rows")
        stack_size = _refine_groups(workspace, stack_size)
    differences = np.flatnonzero(workspace.is_difference).astype(np.uint64)[:, None]
    return bits.remap_attributes(differences, order, column_count)


@compile_inline
def _compute_difference(rows: Codes, x: int, y: int) -> int:
    """Return the set of columns on which rows `x` and `y` of `rows` (rows, padded columns) differ."""
    difference = 0
    for column in range(NARROW_COLUMN_COUNT):
        difference |= (rows[np.uintp(x), column] != rows[np.uintp(y), column]) << column
    if rows.shape[1] > NARROW_COLUMN_COUNT:
        for column in range(NARROW_COLUMN_COUNT, _MAX_COLUMN_COUNT):
            difference |= (rows[np.uintp(x), column] != rows[np.uintp(y), column]) << column
    return difference


@compile_inline
def _record_difference(workspace: _Workspace, difference: int) -> None:
    """Record the column set `difference` in `workspace`, unless it is subsumed for each of its columns."""
    subsumed_targets = workspace.subsumed_targets
    new_targets = difference & ~int(np.intp(subsumed_targets[difference]))
    while new_targets:
        workspace.is_difference[difference] = True
        target = new_targets & -new_targets
        new_targets ^= target
        base = difference ^ target
        complement, extension = (len(subsumed_targets) - 1) ^ base, 0
        while True:
            if subsumed_targets[base | extension] & target:
                # The next supersets, which only add lower columns, are marked too.
                extension |= complement & ((extension & -extension) - 1)
            subsumed_targets[base | extension] |= target
            extension = (extension - complement) & complement
            if not extension:
                break


@compile_nonallocating
def _refine_groups(workspace: _Workspace, stack_size: int) -> int:
    """Process the `stack_size` frames of `workspace` up to the step limit, and return the new stack size."""
    stack, code_counts, write_offsets = workspace.stack, workspace.code_counts, workspace.write_offsets
    step_count = 0
    while stack_size and step_count < _STEPS_PER_CALL:
        stack_size -= 1
        frame = stack[stack_size]
        depth, skipped = np.intp(frame["depth"]), np.intp(frame["skipped"])
        varying = int(np.intp(frame["varying"]))
        group = workspace.members[depth, frame["start"] : frame["end"]]
        step_count += len(group) + _MAX_COLUMN_COUNT
        if not varying & ~np.intp(workspace.subsumed_targets[skipped]):
            continue
        if len(group) <= _MAX_PAIRWISE_GROUP_SIZE:
            for x in range(len(group)):
                for y in range(x):
                    _record_difference(workspace, _compute_difference(workspace.rows, group[x], group[y]))
            continue
        if frame["is_new"]:
            upper_bound, varying = varying, 0
            for row in group:
                varying |= _compute_difference(workspace.rows, group[0], row)
                if varying == upper_bound:
                    break
            _record_difference(workspace, varying)
        if skipped & ~varying or skipped == varying:
            continue
        column = find_lowest_bit(np.uint64(varying & ~skipped))
        frame["varying"], frame["skipped"], frame["is_new"] = varying, skipped | 1 << column, 0
        stack_size += 1
        codes, child_members, end = workspace.columns[column], workspace.members[depth + 1], 0
        for row in group:
            code_counts[np.uintp(codes[np.uintp(row)])] += 1
        for row in group:
            code = np.uintp(codes[np.uintp(row)])
            size, code_counts[code] = code_counts[code], 0
            if size == 1:
                continue
            if size:
                child = stack[stack_size]
                child["depth"], child["start"], child["end"] = depth + 1, end, end + size
                child["varying"], child["skipped"], child["is_new"] = varying ^ 1 << column, skipped, 1
                write_offsets[code], end, stack_size = end, end + size, stack_size + 1
            child_members[np.uintp(write_offsets[code])] = row
            write_offsets[code] += 1
    return stack_size
