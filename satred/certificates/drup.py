"""A checker for DRUP proofs: each added clause must follow from the earlier ones by unit propagation.

Clauses and proofs are flat arrays in DIMACS numbering, each clause terminated by 0. Every clause that is
accepted follows from the formula, so deletions matter for speed alone and never undo a unit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.runtime.execution import ExecutionContext
from satred.runtime.jit import compile_inline, compile_nonallocating
from satred.runtime.progress import ProgressReport

type LiteralArray = NDArray[np.int32]

# The prefix of a clause that the proof deletes.
DELETE = 1_000_000_000

# A stored clause: its size (0 once deleted), its hash, the next clause of its bucket, and its literals,
# the two watched ones first. Variable v gives the literals 2v and 2v + 1.
_SIZE, _HASH, _NEXT, _LITERALS = range(4)
# The indices in `state`: the offset in `steps`, the first free offset in `clauses`, the length of the
# trail, and the visits in this call.
_STEP_OFFSET, _FREE_OFFSET, _DEPTH, _VISITS = range(4)
_CLAUSE, _BLOCKER = range(2)  # The columns of `watches`.
_RUNNING, _REFUTED, _INVALID_STEP = range(3)
_VISITS_PER_CALL = 2_000_000


class _ClauseStore(NamedTuple):
    """The checker's mutable state. `starts`, `ends`, `is_true`, `is_seen` and `trail` are (literals,)."""

    clauses: LiteralArray
    # Shape (literal occurrences, 2): a clause and its blocking literal. While that is true, it is skipped.
    watches: LiteralArray
    # Each literal's range in `watches`, with capacity for every clause that contains the literal.
    starts: LiteralArray
    ends: LiteralArray
    buckets: LiteralArray  # The first clause of each hash bucket, or 0.
    is_true: NDArray[np.bool_]
    is_seen: NDArray[np.bool_]
    trail: LiteralArray
    state: NDArray[np.int64]


def find_proof_error(
    formula: LiteralArray, variable_count: int, proof: LiteralArray, execution: ExecutionContext
) -> str | None:
    """Return why `proof` does not refute `formula`, or None if it does."""
    # The kernels check no bounds.
    steps = np.concatenate([formula, proof], dtype=np.int32)
    if any(len(part) and part[-1] for part in (formula, proof)):
        return "its last clause is not terminated"

    def format_step(index: int) -> str:
        return f"step {np.count_nonzero(steps[len(formula) : index] == 0) + 1:,}"

    is_deletion = steps == DELETE
    is_deletion[1:] &= steps[:-1] == 0
    if (is_out_of_range := ((steps > variable_count) | (steps < -variable_count)) & ~is_deletion).any():
        return f"{format_step(int(is_out_of_range.argmax()))} has a variable that the formula lacks"
    clause_count = int(np.count_nonzero(steps == 0))
    if (capacity := 1 + len(steps) + _LITERALS * clause_count) >= 2**30:
        return "it is too long to check"
    literal_count = 2 * variable_count + 2
    literals = steps[~is_deletion]
    occurrence_counts = np.bincount(2 * np.abs(literals) + (literals < 0), minlength=literal_count)
    starts = (np.cumsum(occurrence_counts) - occurrence_counts).astype(np.int32)
    store = _ClauseStore(
        np.zeros(capacity, np.int32),
        np.zeros((len(literals), 2), np.int32),
        starts,
        starts.copy(),
        np.zeros(clause_count + 1, np.int32),
        np.zeros(literal_count, np.bool_),
        np.zeros(literal_count, np.bool_),
        np.zeros(literal_count, np.int32),
        np.array([0, 1, 0, 0], np.int64),
    )
    while store.state[_STEP_OFFSET] < len(steps):
        fraction = max(0, int(store.state[_STEP_OFFSET]) - len(formula)) / (len(proof) or 1)
        execution.check(ProgressReport(f"checking the proof: {fraction:.0%}", fraction))
        status = _check_steps(steps, len(formula), store, _VISITS_PER_CALL)
        if status == _REFUTED:
            return None
        if status == _INVALID_STEP:
            return f"{format_step(store.state[_STEP_OFFSET])} does not follow by unit propagation"
    return "it ends without a contradiction"


@compile_nonallocating
def _check_steps(steps: LiteralArray, formula_length: int, store: _ClauseStore, max_visits: int) -> int:
    """Process clauses of `steps` (flat) until `max_visits` is reached, and return the status.

    The first `formula_length` entries are the formula, which is added to `store` unchecked.
    """
    clauses, state = store.clauses, store.state
    state[_VISITS] = 0
    while state[_STEP_OFFSET] < len(steps) and state[_VISITS] < max_visits:
        start, clause = state[_STEP_OFFSET], state[_FREE_OFFSET]
        is_deletion = steps[start] == DELETE
        end = _copy_clause(steps, start + is_deletion, clause, store)
        if is_deletion:
            _delete_clause(clause, store)
        elif start >= formula_length and not _is_implied(clause, store):
            return _INVALID_STEP
        elif not _add_clause(clause, store):
            return _REFUTED
        state[_STEP_OFFSET] = end + 1
        state[_VISITS] += 1 + clauses[clause + _SIZE]
    return _RUNNING


@compile_inline
def _copy_clause(steps: LiteralArray, index: int, clause: int, store: _ClauseStore) -> int:
    """Copy the clause at `steps[index]` to the free offset `clause` of `store`, without duplicates.

    Return the index of its terminating 0.
    """
    clauses, size, digest = store.clauses, 0, 0
    while steps[index]:
        literal = 2 * abs(steps[index]) + (steps[index] < 0)
        if not store.is_seen[literal]:
            store.is_seen[literal] = True
            clauses[clause + _LITERALS + size] = literal
            size += 1
            mixed = literal * 0x9E3779B1 & 0x7FFFFFFF
            digest += (mixed ^ mixed >> 15) * 0x2C1B3C6D >> 20
        index += 1
    for offset in range(clause + _LITERALS, clause + _LITERALS + size):
        store.is_seen[clauses[offset]] = False
    clauses[clause + _SIZE], clauses[clause + _HASH] = size, digest & 0x7FFFFFFF
    return index


@compile_inline
def _delete_clause(copy: int, store: _ClauseStore) -> None:
    """Delete one clause of `store` that equals the clause at the offset `copy`, if there is one."""
    clauses = store.clauses
    bucket = clauses[copy + _HASH] % len(store.buckets)
    previous_clause, clause = 0, store.buckets[bucket]
    while clause:
        store.state[_VISITS] += 1
        if clauses[clause + _HASH] == clauses[copy + _HASH] and _are_equal_clauses(clause, copy, store):
            clauses[clause + _SIZE] = 0
            if previous_clause:
                clauses[previous_clause + _NEXT] = clauses[clause + _NEXT]
            else:
                store.buckets[bucket] = clauses[clause + _NEXT]
            return
        previous_clause, clause = clause, clauses[clause + _NEXT]


@compile_inline
def _are_equal_clauses(clause: int, other_clause: int, store: _ClauseStore) -> bool:
    """Whether the clauses at the offsets `clause` and `other_clause` of `store` are equal as sets."""
    clauses, size = store.clauses, store.clauses[clause + _SIZE]
    if size != clauses[other_clause + _SIZE]:
        return False
    shared_count = 0
    for offset in range(_LITERALS, _LITERALS + size):
        store.is_seen[clauses[clause + offset]] = True
    for offset in range(_LITERALS, _LITERALS + size):
        shared_count += store.is_seen[clauses[other_clause + offset]]
    for offset in range(_LITERALS, _LITERALS + size):
        store.is_seen[clauses[clause + offset]] = False
    return bool(shared_count == size)


@compile_inline
def _is_implied(clause: int, store: _ClauseStore) -> bool:
    """Whether negating the literals at the offset `clause` of `store` propagates to a conflict."""
    clauses, state = store.clauses, store.state
    base_depth, has_conflict = state[_DEPTH], False
    for offset in range(clause + _LITERALS, clause + _LITERALS + clauses[clause + _SIZE]):
        has_conflict |= not _assign_literal(clauses[offset] ^ 1, store)
    has_conflict = has_conflict or not _propagate_units(base_depth, store)
    for depth in range(base_depth, state[_DEPTH]):
        store.is_true[store.trail[depth]] = False
    state[_DEPTH] = base_depth
    return has_conflict


@compile_inline
def _add_clause(clause: int, store: _ClauseStore) -> bool:
    """Add the clause copied to the offset `clause` to `store`. Return False on a conflict."""
    clauses, literals_start, non_false_count = store.clauses, clause + _LITERALS, 0
    for offset in range(literals_start, literals_start + clauses[clause + _SIZE]):
        literal = clauses[offset]
        if not store.is_true[literal ^ 1]:
            clauses[offset], clauses[literals_start + non_false_count] = (
                clauses[literals_start + non_false_count],
                literal,
            )
            non_false_count += 1
    if non_false_count < 2:
        base_depth = store.state[_DEPTH]
        return (
            non_false_count == 1
            and _assign_literal(clauses[literals_start], store)
            and _propagate_units(base_depth, store)
        )
    for watch_index in range(2):
        _add_watch(
            clauses[literals_start + watch_index], clause, clauses[literals_start + 1 - watch_index], store
        )
    bucket = clauses[clause + _HASH] % len(store.buckets)
    clauses[clause + _NEXT], store.buckets[bucket] = store.buckets[bucket], clause
    store.state[_FREE_OFFSET] = literals_start + clauses[clause + _SIZE]
    return True


@compile_inline
def _assign_literal(literal: int, store: _ClauseStore) -> bool:
    """Make `literal` true in `store`. Return False if it is already false."""
    if store.is_true[literal ^ 1]:
        return False
    if not store.is_true[literal]:
        store.is_true[literal] = True
        store.trail[store.state[_DEPTH]] = literal
        store.state[_DEPTH] += 1
    return True


@compile_inline
def _add_watch(literal: int, clause: int, blocker: int, store: _ClauseStore) -> None:
    """Append the offset `clause`, with the literal `blocker`, to the watches of `literal` in `store`."""
    end = store.ends[literal]
    store.watches[end, _CLAUSE], store.watches[end, _BLOCKER] = clause, blocker
    store.ends[literal] = end + 1


@compile_inline
def _propagate_units(depth: int, store: _ClauseStore) -> bool:
    """Propagate the literals of `store.trail` from the index `depth`. Return False on a conflict."""
    clauses, watches, is_true = store.clauses, store.watches, store.is_true
    is_consistent = True
    while is_consistent and depth < store.state[_DEPTH]:
        false_literal = store.trail[depth] ^ 1
        depth += 1
        watch_index, end = store.starts[false_literal], store.ends[false_literal]
        store.state[_VISITS] += end - watch_index
        while is_consistent and watch_index < end:
            if is_true[np.uint32(watches[np.uint32(watch_index), _BLOCKER])]:
                watch_index += 1
                continue
            clause = watches[watch_index, _CLAUSE]
            literals_start = clause + _LITERALS
            literal_index, literals_end = literals_start + 2, literals_start + clauses[clause + _SIZE]
            other_watch = clauses[literals_start] ^ clauses[literals_start + 1] ^ false_literal
            if literals_end > literals_start and is_true[other_watch]:
                watches[watch_index, _BLOCKER] = other_watch
                watch_index += 1
                continue
            while literal_index < literals_end and is_true[np.uint32(clauses[np.uint32(literal_index)] ^ 1)]:
                literal_index += 1
            if literal_index == literals_end:
                is_consistent = _assign_literal(other_watch, store)
                watch_index += 1
            elif literal_index < literals_end and is_true[clauses[literal_index]]:
                watches[watch_index, _BLOCKER] = clauses[literal_index]
                watch_index += 1
            else:
                # Move the watch to another literal's list, or drop it if the clause is deleted.
                if literal_index < literals_end:
                    clauses[literals_start], clauses[literals_start + 1], clauses[literal_index] = (
                        other_watch,
                        clauses[literal_index],
                        false_literal,
                    )
                    _add_watch(clauses[literals_start + 1], clause, other_watch, store)
                end -= 1
                watches[watch_index, _CLAUSE], watches[watch_index, _BLOCKER] = (
                    watches[end, _CLAUSE],
                    watches[end, _BLOCKER],
                )
        store.ends[false_literal] = end
    return is_consistent
