"""SAT enumeration when all clauses are known: find a model, block its supersets, and split into cubes.

Blocking clauses slow a solver down. So each solver yields a bounded number of models, and the rest of its
cube is split on a clause into smaller cubes, each with a new solver and few blocking clauses.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pysat.solvers import MinisatGH

from satred.bitsets import absorption, bits
from satred.bitsets.bits import Bits
from satred.bitsets.critical import find_critical_attributes
from satred.engines.common import thresholds
from satred.engines.sat.solver import configure_solver, iterate_literal_lists, solve_in_slices
from satred.runtime.execution import ExecutionContext

_MODELS_PER_CLOCK_READ = 16


class _Cube(NamedTuple):
    """The reducts that contain `selected`, add only `candidates`, and contain no set of `blocked`."""

    selected: int
    candidates: int
    blocked: Bits


def iterate_reducts(
    clauses: Bits, attribute_count: int, max_size: int | None, execution: ExecutionContext, required: int = 0
) -> Iterator[Bits]:
    """Every minimal hitting set of at most `max_size` attributes that contains `required`, in batches."""
    stack = [
        _Cube(
            required, bits.make_full_mask(attribute_count) ^ required, bits.make_empty_matrix(attribute_count)
        )
    ]
    # For each depth, whether the previous cube had too many models.
    was_split = [False] * (attribute_count + 2)
    while stack:
        execution.check()
        cube = stack.pop()
        depth, selected = cube.selected.bit_count(), bits.to_row(cube.selected, clauses)
        hit_counts = bits.count_members(clauses & selected)
        unhit = bits.sort_by_size(clauses[hit_counts == 0] & bits.to_row(cube.candidates, clauses))
        max_added = None if max_size is None else max_size - depth
        relevant_clauses = clauses[hit_counts <= 1]
        if (
            (len(unhit) and not unhit[0].any())
            or (max_added is not None and max_added < 0)
            or (find_critical_attributes(selected, relevant_clauses) != selected).any()
        ):
            continue
        blocked, model_count = [cube.blocked], 0
        # Siblings are popped smallest first, so after one was split the rest are split without solving.
        if not (was_split[depth] and len(unhit)):
            for models in _iterate_models(cube, unhit, max_added, execution):
                blocked.append(models)
                model_count += len(models)
                # A model may leave a selected attribute without a critical clause.
                yield models[(find_critical_attributes(models, relevant_clauses) == models).all(axis=1)]
                if len(unhit) and model_count >= thresholds.MAX_MODELS_PER_CUBE:
                    break
            else:
                continue
        was_split[depth], was_split[depth + 1] = True, False
        stack += _split_cube(cube._replace(blocked=np.concatenate(blocked)), unhit[:1])


def _split_cube(cube: _Cube, clause: Bits) -> Iterator[_Cube]:
    candidates = cube.candidates
    for attribute in bits.to_lists(clause)[0]:
        candidates ^= 1 << attribute
        selected = cube.selected | 1 << attribute
        excluded = bits.make_full_mask(64 * clause.shape[1]) & ~(selected | candidates)
        yield _Cube(selected, candidates, cube.blocked[~bits.flag_intersecting(cube.blocked, excluded)])


def _iterate_models(
    cube: _Cube, unhit: Bits, max_added: int | None, execution: ExecutionContext
) -> Iterator[Bits]:
    """Batches of hitting sets in `cube`, among them all its reducts. None contains an earlier one."""
    attributes = np.array(bits.list_members(cube.candidates), np.intp)
    variable_count = len(attributes)
    new_indices = np.full(64 * unhit.shape[1], -1)
    new_indices[attributes] = range(variable_count)

    clauses = bits.remap_attributes(unhit, new_indices, variable_count)
    if cube.selected:
        clauses = absorption.remove_subsumed_clauses(clauses, execution)
    with MinisatGH(iterate_literal_lists(clauses, execution)) as solver:
        for blocked in bits.to_lists(
            bits.remap_attributes(cube.blocked, new_indices, variable_count), first=1
        ):
            solver.add_clause([-variable for variable in blocked])
        configure_solver(solver, variable_count, max_added, execution)
        batch_size = thresholds.MAX_MODELS_PER_CUBE if cube.selected else thresholds.FIRST_MODEL_BATCH_SIZE
        is_satisfiable = True
        while is_satisfiable:
            literals, offsets = [], [0]
            end_time = execution.deadline.elapsed_seconds + thresholds.MODEL_BATCH_SECONDS
            while len(offsets) <= batch_size and (is_satisfiable := solve_in_slices(solver, execution)):
                blocking_clause = [-literal for literal in solver.get_model()[:variable_count] if literal > 0]
                solver.add_clause(blocking_clause)
                literals += blocking_clause
                offsets.append(len(literals))
                if (
                    not len(offsets) % _MODELS_PER_CLOCK_READ
                    and execution.deadline.elapsed_seconds > end_time
                ):
                    break
            members = attributes[-1 - np.array(literals, np.intp)]
            added = bits.from_sparse(np.array(offsets), members, len(new_indices))
            yield added | bits.to_row(cube.selected, unhit)
            execution.check()
            batch_size = thresholds.MAX_MODELS_PER_CUBE
