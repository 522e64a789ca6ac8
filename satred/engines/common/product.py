"""Undoing decomposition: the Cartesian product of the components' reducts, streamed in constant memory."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.cnf.simplify import Component, Decomposition
from satred.engines.common import thresholds
from satred.runtime.execution import ExecutionContext

# Each call starts a new iterator over the same batches.
type Stream = Callable[[], Iterator[Bits]]
# Maps one batch to any number of batches.
type Stage = Callable[[Bits], Iterator[Bits]]


def iterate_product(
    decomposition: Decomposition[Any],
    streams: Sequence[Stream],
    attribute_count: int,
    max_size: int | None,
    execution: ExecutionContext,
) -> Iterator[Bits]:
    """The core with one set from each component's stream, for every choice among equivalent attributes."""
    core, components = decomposition
    stage_count = 4 + sum(1 + len(_list_merged_classes(component)) for component in components)
    batch_size = max(16, thresholds.PRODUCT_BUFFER_WORDS // (stage_count * bits.count_words(attribute_count)))

    # Each factor has a lower bound on the size of its sets. A component with few reducts is enumerated
    # once and cached. The others become the outermost loops, which restart least often.
    streamed_factors: list[tuple[Stream, int]] = []
    cached_factors: list[tuple[Stream, int]] = []
    for component, stream in zip(components, streams, strict=True):
        expanded = partial(_expand_variables, component, stream, attribute_count, batch_size, execution)
        batches = _collect_batches(expanded(), batch_size) if len(components) > 1 else None
        if batches is None:
            streamed_factors.append((expanded, 1))
        elif not batches:
            return
        else:
            reducts = np.concatenate(batches)
            cached_factors.append((partial(iter, [reducts]), int(bits.count_members(reducts).min())))
    factors = streamed_factors + cached_factors

    min_remaining_size = sum(min_size for _, min_size in factors)
    if max_size is not None and core.bit_count() + min_remaining_size > max_size:
        return
    stages: list[Stage] = []
    for stream, min_size in factors:
        min_remaining_size -= min_size
        max_partial_size = None if max_size is None else max_size - min_remaining_size
        stages.append(partial(_multiply_by_stream, stream, max_partial_size, batch_size))
    yield from _apply_stages(iter([bits.from_subsets([core], attribute_count)]), stages, execution)


def _list_merged_classes(component: Component[Any]) -> list[list[int]]:
    return [attributes for attributes in component.equivalent_attributes if len(attributes) > 1]


def _collect_batches(batches: Iterator[Bits], max_row_count: int) -> list[Bits] | None:
    """All of `batches`, or None if they have more than `max_row_count` rows."""
    collected, row_count = [], 0
    for batch in batches:
        collected.append(batch)
        row_count += len(batch)
        if row_count > max_row_count:
            return None
    return collected


def _apply_stages(
    batches: Iterator[Bits], stages: Sequence[Stage], execution: ExecutionContext
) -> Iterator[Bits]:
    """Chain `stages` with an explicit stack: there may be thousands, too many to nest generators."""
    stack = [batches]
    while stack:
        batch = next(stack[-1], None)
        if batch is None:
            stack.pop()
        elif len(batch) and len(stack) > len(stages):
            yield batch
        elif len(batch):
            execution.check()
            stack.append(stages[len(stack) - 1](batch))


def _expand_variables(
    component: Component[Any],
    stream: Stream,
    attribute_count: int,
    batch_size: int,
    execution: ExecutionContext,
) -> Iterator[Bits]:
    """Map the sets of variables in `stream` to all the sets of attributes that they represent."""
    representatives = np.array([attributes[0] for attributes in component.equivalent_attributes])
    stages = [
        partial(_substitute_equivalents, attributes, batch_size)
        for attributes in _list_merged_classes(component)
    ]
    step = 1 + thresholds.PRODUCT_BUFFER_WORDS // (4 * bits.count_words(attribute_count))
    slices = (batch[start : start + step] for batch in stream() for start in range(0, len(batch), step))
    remapped = (bits.remap_attributes(batch, representatives, attribute_count) for batch in slices)
    return _apply_stages(remapped, stages, execution)


def _substitute_equivalents(attributes: list[int], batch_size: int, batch: Bits) -> Iterator[Bits]:
    """`batch`, and its sets that contain `attributes[0]` with each other attribute substituted for that."""
    representative = 1 << attributes[0]
    substitutes = bits.from_subsets((1 << attribute for attribute in attributes[1:]), 64 * batch.shape[1])
    reduced_sets = batch[bits.flag_intersecting(batch, representative)] ^ bits.to_row(representative, batch)
    substituted = _iterate_unions(reduced_sets, substitutes, batch_size)
    # Small batches are concatenated, or each further stage would double their number.
    yield np.concatenate([batch, next(substituted, batch[:0])]) if len(batch) < batch_size else batch
    yield from substituted


def _multiply_by_stream(stream: Stream, max_size: int | None, batch_size: int, batch: Bits) -> Iterator[Bits]:
    for factor in stream():
        for unions in _iterate_unions(batch, factor, batch_size):
            yield unions if max_size is None else unions[bits.count_members(unions) <= max_size]


def _iterate_unions(first_sets: Bits, second_sets: Bits, batch_size: int) -> Iterator[Bits]:
    """Every union of one of `first_sets` and one of `second_sets`, in batches of about `batch_size`."""
    step = max(1, batch_size // len(second_sets))
    for start in range(0, len(first_sets), step):
        yield (second_sets[:, None] | first_sets[start : start + step]).reshape(-1, first_sets.shape[1])
