"""Criteria whose separators come from a user's function of two values."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from satred.criteria.compiled import CompiledCriterion
from satred.data.limits import Limit
from satred.data.table import MISSING, Column, System
from satred.discernibility.separators import Codes, Separator, separate_unequal
from satred.errors import CriterionError
from satred.formatting.messages import format_value
from satred.runtime.execution import ExecutionContext
from satred.runtime.user_code import format_exception

type ValueRelation = Callable[[Column, NDArray[Any], NDArray[Any]], ArrayLike]

_PAIRS_PER_CALL = 1 << 16
_VALUE_PAIRS = Limit(2**32, "pairs of distinct values that a relation compares")
_UNSEPARATED_PAIRS = Limit(50_000_000, "unseparated pairs of distinct values that do not form ranges")


class PairCompiler(Protocol):
    def __call__(
        self, system: System, execution: ExecutionContext, attributes: list[Separator] | None = None
    ) -> CompiledCriterion: ...


def compile_relation(
    name: str,
    separates: ValueRelation,
    compile_pairs: PairCompiler,
    system: System,
    execution: ExecutionContext,
) -> CompiledCriterion:
    separators = []
    for column in system.attributes:
        execution.check(f"comparing the values of {column.name}")
        adjacency = _evaluate_relation(name, separates, column, execution)
        separators.append(_build_separator(column, adjacency, system.missing == "value", execution))
    return compile_pairs(system, execution, separators)


def _evaluate_relation(
    name: str, separates: ValueRelation, column: Column, execution: ExecutionContext
) -> NDArray[np.uint8]:
    """A bit matrix, packed along its rows, of the pairs of values that `separates` does not separate."""

    def build_error(reason: str) -> CriterionError:
        return CriterionError(
            f"{column.location}: the relation of the criterion {format_value(name)} {reason}"
        )

    values = column.convert_values()
    if column.kind == "numeric" and (is_merged := values[1:] == values[:-1]).any():
        value, other_value = map(column.format_cell, column.values[int(is_merged.argmax()) :][:2])
        raise build_error(
            f"would get {value} and {other_value} as one float64; round them, or pass `text=COL`"
        )
    value_count = len(values)
    _VALUE_PAIRS.check(value_count**2, column.location)
    adjacency = np.empty((value_count, (value_count + 7) // 8), np.uint8)
    block_size = max(1, _PAIRS_PER_CALL // (value_count or 1))
    for start in range(0, value_count, block_size):
        execution.check()
        block = values[start : start + block_size]
        x, y = np.repeat(block, value_count), np.tile(values, len(block))
        try:
            separated = np.asarray(separates(column, x, y))
        except (Exception, SystemExit) as error:
            raise build_error(f"raised {format_exception(error)}") from error
        if separated.dtype != np.bool_ or separated.shape != x.shape:
            raise build_error(
                f"must return a Boolean array of shape {x.shape}, "
                f"not one of dtype {separated.dtype} and shape {separated.shape}"
            )
        separated = separated.reshape(len(block), value_count)
        if (diagonal := separated.diagonal(start)).any():
            value = column.format_cell(column.values[start + int(diagonal.argmax())])
            raise build_error(f"separates {format_value(value)} from itself")
        adjacency[start : start + block_size] = np.packbits(~separated, axis=1)
    return adjacency


def _build_separator(
    column: Column, adjacency: NDArray[np.uint8], missing_is_value: bool, execution: ExecutionContext
) -> Separator:
    """The cheapest representation: a partition, a range of codes for each value, or a set for each value."""
    value_count, codes = len(adjacency), column.codes
    # Code `value_count` is the missing value, which only itself matches.
    if missing_is_value:
        codes = np.where(codes == MISSING, np.int32(value_count), codes)
    low, high = (np.full(value_count + 1, value_count, np.int32) for _ in range(2))

    def list_neighbours(code: int) -> Codes:
        execution.check()
        return np.flatnonzero(np.unpackbits(adjacency[code])).astype(np.int32)

    for code in range(value_count):
        low[code], high[code] = list_neighbours(code)[[0, -1]]
    degrees = np.append(np.bitwise_count(adjacency).sum(axis=1, dtype=np.intp), 1)
    class_sizes = np.bincount(low)[low]
    if (class_sizes == degrees).all() and all(
        (low[list_neighbours(code)] == low[code]).all() for code in range(value_count)
    ):
        return separate_unequal(np.append(low, np.int32(MISSING))[codes])
    if (degrees == high - low + 1).all() and (np.diff(low) >= 0).all() and (np.diff(high) >= 0).all():
        separator = Separator(codes, codes, low, high)
        transposed = separator.transpose()
        return replace(
            separator, symmetric=bool((transposed.low == low).all() & (transposed.high == high).all())
        )
    _UNSEPARATED_PAIRS.check(int(degrees.sum()), column.location)
    all_codes = np.arange(value_count + 1, dtype=np.int32)
    neighbours = np.concatenate([*map(list_neighbours, range(value_count)), all_codes[-1:]])
    # The neighbours of each code, in the role of x, are followed by each code's singleton, in the role of y.
    offsets = np.cumsum(np.concatenate([[0], degrees, np.ones_like(degrees)]), dtype=np.int32)
    is_symmetric = all(
        (adjacency[neighbours[offsets[code] : offsets[code + 1]], code >> 3] & (128 >> (code & 7))).all()
        for code in range(value_count)
    )
    right = np.where(codes == MISSING, codes, codes + np.int32(value_count + 1))
    return Separator(codes, right, offsets[:-1], offsets[1:], np.append(neighbours, all_codes), is_symmetric)
