"""Lists the minimal sets that preserve a loss on linear constraints, from truth tables of 16,384 sets.

If f0 and f1 are a monotone function without and with the attribute a, its minimal sets are those of f0, and
a with each minimal set of f1 that is not one of f0. The search applies this to the attributes from the last,
so that minimality is a merge of sorted *records*: pairs of `subset >> 6` and a word with a bit for each value
of `subset & 63`. The first BLOCK_BITS attributes form a *block*, whose truth table is computed directly.
"""

import numpy as np

from satred.bitsets.bits import Indices
from satred.bitsets.lanes import (
    LANES,
    broadcast_word,
    load_lanes,
    make_bit,
    make_lane_indices,
    mask_nonzero,
    popcount,
    select_lanes,
    store_packed,
)
from satred.bitsets.short_lanes import (
    SHORT_LANES,
    broadcast_short,
    compare_shorts,
    max_shorts,
    subtract_shorts,
    sum_shorts,
)
from satred.engines.search.answer_table import Answers
from satred.engines.search.truth_table_block import (
    BLOCK_BITS,
    ENTRY_SHIFT,
    MAX_SUM,
    TILE_BITS,
    TILES_PER_BLOCK,
    WORDS_PER_TILE,
    Constraints,
    Span,
    State,
    decide_exactly,
    fill_truth_table,
    is_surely_failing,
    select_attribute,
)
from satred.runtime.jit import compile_inline, compile_unvectorized

# The indices of `State.cursor`. The first FINAL_COUNT records are the reducts within FINAL_LEVEL attributes.
LEVEL, SELECTED, RECORD_COUNT, FINAL_COUNT, FINAL_LEVEL = range(5)
# The columns of `State.frames`, and the values of the first.
PHASE, START, STOP, FIRST_RECORD, MIDDLE_RECORD = range(5)
ENTERED, EXCLUDED, INCLUDED = range(3)

_STEPS_PER_CALL = 2_000_000
# An entry is tested for dominance against this many of the first in its group.
_DOMINANCE_WINDOW = 6
# For each bit of a position in a word: the positions that have it.
_POSITION_MASKS = tuple(np.uint64(sum(1 << i for i in range(64) if i >> bit & 1)) for bit in range(6))


@compile_inline
def _has_weight(constraints: Constraints, entries: Indices, span: Span, attribute: int) -> bool:
    index = span[0]
    while index < span[1] and not constraints.supports[np.uint32(entries[index])] & make_bit(attribute):
        index += 1
    return index < span[1]


@compile_inline
def _drop_dominated(constraints: Constraints, state: State, span: Span, level: int) -> Span:
    """Append after `span` its entries, less some whose residual, if positive, stays below another's."""
    if level > SHORT_LANES:
        return span
    entries, weights, zeros = state.entries, constraints.rounded_weights, broadcast_short(0)
    is_decided = compare_shorts(load_lanes(state.lane_indices, 0), broadcast_short(level - 1))
    stop = group_start = span[1]
    group = -1
    for index in range(span[0], span[1]):
        entry = entries[np.uintp(index)]
        residual, constraint = entry >> ENTRY_SHIFT, np.uint32(entry)
        group_start = group_start if group == constraints.groups[constraint] else stop
        group = constraints.groups[constraint]
        added = load_lanes(weights, np.intp(constraint) * SHORT_LANES)
        # An attribute that alone satisfies the constraint is in no set that violates it.
        added |= (is_decided | compare_shorts(added, broadcast_short(residual))) & broadcast_short(MAX_SUM)
        is_dominated = False
        for other_index in range(group_start, min(stop, group_start + _DOMINANCE_WINDOW)):
            other = entries[np.uintp(other_index)]
            excess = subtract_shorts(load_lanes(weights, np.intp(np.uint32(other)) * SHORT_LANES), added)
            max_decrease = sum_shorts(max_shorts(excess, zeros)) + level + constraints.margin
            is_dominated |= (other >> ENTRY_SHIFT) - max_decrease > residual
        entries[np.uintp(stop)] = entry
        stop += not is_dominated
    return span[1], stop


@compile_inline
def _write_minimal_sets(state: State, selected: int, word_count: int, record_count: int) -> int:
    """Append the records of the minimal sets in the truth table, and return the new `record_count`."""
    table, records, zeros = state.truth_table, state.records, broadcast_word(0)
    for first_word in range(0, word_count, LANES):
        start = LANES + first_word
        words = load_lanes(table, start)
        supersets = select_lanes(0b10101010, load_lanes(table, start - 1), zeros)
        supersets |= select_lanes(0b11001100, load_lanes(table, start - 2), zeros)
        supersets |= select_lanes(0b11110000, load_lanes(table, start - 4), zeros)
        for bit in range(6):
            supersets |= words << broadcast_word(1 << bit) & broadcast_word(_POSITION_MASKS[bit])
        for bit in range(3, BLOCK_BITS - 6):
            if first_word >> bit & 1:
                supersets |= load_lanes(table, start - (1 << bit))
        words &= ~supersets
        mask, keys = mask_nonzero(words), make_lane_indices(selected >> 6 | first_word)
        if mask:
            store_packed(records, record_count, keys, mask)
            store_packed(records, records.shape[1] + record_count, words, mask)
            record_count += popcount(mask)
    return record_count


@compile_inline
def _subtract_records(records: Indices, start: int, middle: int, stop: int, key_bit: int) -> int:
    """Remove from [`middle`, `stop`) the sets in [`start`, `middle`) plus `key_bit`; return the new stop."""
    keys, words, source, target = records[0], records[1], middle, middle
    while source < stop:
        key, other_key = keys[np.uintp(source)], keys[np.uintp(start)] | key_bit
        other_key = other_key if start < middle else key + 1
        word = words[np.uintp(source)] & ~(words[np.uintp(start)] & -np.intp(key == other_key))
        keys[np.uintp(source + (target - source) * (key <= other_key))] = key
        words[np.uintp(source + (target - source) * (key <= other_key))] = word
        target += (key <= other_key) & (word != 0)
        source += key <= other_key
        start += key >= other_key
    return target


@compile_unvectorized
def run_search(constraints: Constraints, state: State, answers: Answers) -> bool:
    """Continue for a bounded number of steps, or until LEVEL is past the root. False if `records` is full."""
    cursor, frames, entries, records = state.cursor, state.frames, state.entries, state.records
    level, selected, record_count, step_count = cursor[LEVEL], cursor[SELECTED], cursor[RECORD_COUNT], 0
    max_record_count = records.shape[1] - TILES_PER_BLOCK * WORDS_PER_TILE - LANES
    while level < len(frames) and step_count < _STEPS_PER_CALL and record_count <= max_record_count:
        frame = frames[level]
        span = frame[START], frame[STOP]
        step_count += 8 + span[1] - span[0]
        if frame[PHASE] == INCLUDED:
            selected ^= 1 << level - 1
            record_count = _subtract_records(
                records, frame[FIRST_RECORD], frame[MIDDLE_RECORD], record_count, 1 << level - 7
            )
        elif frame[PHASE] == EXCLUDED and not _has_weight(constraints, entries, span, level - 1):
            pass
        elif frame[PHASE] == EXCLUDED:
            frame[PHASE], frame[MIDDLE_RECORD] = INCLUDED, record_count
            level -= 1
            selected |= 1 << level
            frames[level, PHASE] = ENTERED
            frames[level, START], frames[level, STOP] = select_attribute(
                constraints, entries, span, level, span[1]
            )
            continue
        elif not is_surely_failing(constraints, entries, span, 0) and decide_exactly(
            constraints, entries, answers, span, selected
        ):
            records[0, record_count], records[1, record_count] = selected >> 6, 1
            record_count += 1
        elif answers.pending[0] >= 0:
            break
        elif is_surely_failing(constraints, entries, span, level):
            pass
        elif level > BLOCK_BITS:
            frame[START], frame[STOP] = span = _drop_dominated(constraints, state, span, level)
            frame[PHASE], frame[FIRST_RECORD] = EXCLUDED, record_count
            level -= 1
            frames[level, PHASE], frames[level, START], frames[level, STOP] = ENTERED, span[0], span[1]
            continue
        else:
            span = _drop_dominated(constraints, state, span, level)
            fill_truth_table(constraints, state, answers, span, selected, 1 << level - TILE_BITS)
            if answers.pending[0] >= 0:
                break
            record_count = _write_minimal_sets(state, selected, 1 << level - 6, record_count)
            step_count += 32 * (span[1] - span[0])
        if not selected:
            cursor[FINAL_COUNT], cursor[FINAL_LEVEL] = record_count, level
        level += 1
    cursor[LEVEL], cursor[SELECTED], cursor[RECORD_COUNT] = level, selected, record_count
    return record_count <= max_record_count  # type: ignore[no-any-return]
