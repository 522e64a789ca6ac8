"""Classical, object-induced (OE) and attribute-induced (AE) concepts, and their lattices."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.data.notes import Note
from satred.data.options import Names, check_counts
from satred.errors import InputError
from satred.formatting.display import Displayable, Records
from satred.formatting.lazy_result import LazyResult
from satred.formatting.messages import format_count, format_set
from satred.formatting.tabular_result import format_lazy_repr
from satred.reduction.results import decode_batch
from satred.runtime.execution import ExecutionContext
from satred.runtime.status import LimitedBatches
from satred.theory.fca import closures
from satred.theory.fca.context import Context, Members

# Extents and intents, as sets of the rows and columns of `Context.build_matrix`.
type Batch = tuple[Bits, Bits]
# An extent or an intent. A signed (three-way) side is a pair: the positive and the negative part.
type Side = Members | tuple[Members, Members]

MAX_CONCEPTS = 2_000_000


def format_side(side: Side) -> str:
    parts = [format_set(part) for part in side if isinstance(part, tuple)]
    return f"({', '.join(parts)})" if parts else format_set(map(str, side))


class Concept(NamedTuple):
    """The intent of an OE concept and the extent of an AE concept are pairs (positive, negative)."""

    extent: Side
    intent: Side

    def __repr__(self) -> str:
        return f"({format_side(self.extent)}, {format_side(self.intent)})"


def split_signed_sets(sets: Bits, element_count: int, signed: bool) -> list[Bits]:
    """Return the positive and the negative parts of `sets` if `signed`, and otherwise `[sets]`."""
    if not signed:
        return [sets]
    retained = np.arange(element_count)
    dropped = np.full(element_count, -1)
    return [
        bits.remap_attributes(sets, np.concatenate(mapping), element_count)
        for mapping in ((retained, dropped), (dropped, retained))
    ]


def decode_sides(sets: Bits, names: Members, signed: bool) -> Iterator[Side]:
    parts = [decode_batch(part, names) for part in split_signed_sets(sets, len(names), signed)]
    return zip(parts[0], parts[1], strict=True) if signed else parts[0]


def _decode_concepts(context: Context, kind: str, batch: Batch) -> Iterator[Concept]:
    extents = decode_sides(batch[0], context.objects, kind == "ae")
    intents = decode_sides(batch[1], context.attributes, kind == "oe")
    return map(Concept, extents, intents, strict=False)


class Concepts(LazyResult[Batch, Concept]):
    """A lazy iterator of concepts. In a packed batch, a signed side has its negative part second."""

    _noun, _record_columns = "concept", Concept._fields

    def __init__(self, context: Context, kind: str, limit: int | None, execution: ExecutionContext) -> None:
        check_counts(limit=limit)
        self.context, self.kind, self.execution = context, kind, execution
        batches = LimitedBatches(
            closures.iterate_concepts(context.build_matrix(kind), execution),
            limit,
            count_items=lambda batch: len(batch[0]),
            slice_batch=lambda batch, indices: (batch[0][indices], batch[1][indices]),
        )
        super().__init__(batches)
        execution.progress.status = lambda: f"listing: {format_count(self.count, 'concept')} so far"

    def _decode_batch(self, batch: Batch) -> Iterator[Concept]:
        return _decode_concepts(self.context, self.kind, batch)

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.context.notes

    def __repr__(self) -> str:
        return format_lazy_repr(f"{self.kind} concepts", self.count, self.complete)


class Lattice(Displayable):
    """All concepts and their order. The other fields identify a concept by its index in `concepts`."""

    def __init__(
        self, context: Context, kind: str, batches: Iterable[Batch], execution: ExecutionContext
    ) -> None:
        self.context, self.kind = context, kind
        self.extents, self.intents = map(np.concatenate, zip(*batches, strict=True))
        # The cover relation, as rows (child, parent).
        self.covers = closures.compute_covers(
            context.build_matrix(kind), self.extents, self.intents, execution
        )

    @classmethod
    def from_listing(cls, listing: Concepts) -> Lattice:
        """Consume an unstarted `listing`. Raise InputError if its limit truncates it."""
        batches = list(listing.packed())
        if not listing.complete:
            raise InputError(
                f"{listing.context.table.source}: the {listing.kind} lattice has more than "
                f"{format_count(listing.count, 'concept')}, the limit for this operation; "
                "select fewer attributes"
            )
        return cls(listing.context, listing.kind, batches, listing.execution)

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.context.notes

    def __len__(self) -> int:
        return len(self.extents)

    @cached_property
    def concepts(self) -> list[Concept]:
        return list(_decode_concepts(self.context, self.kind, (self.extents, self.intents)))

    @property
    def join_irreducible(self) -> list[int]:
        """The indices of the concepts with exactly one child."""
        return list(np.flatnonzero(np.bincount(self.covers[:, 1]) == 1).tolist())

    @property
    def meet_irreducible(self) -> list[int]:
        """The indices of the concepts with exactly one parent."""
        return list(np.flatnonzero(np.bincount(self.covers[:, 0]) == 1).tolist())

    def compute_reduced_labels(self) -> Batch:
        """For each concept, the objects that no child has, and the attributes that no parent has."""
        child_objects, parent_attributes = np.zeros_like(self.extents), np.zeros_like(self.intents)
        children, parents = self.covers.T
        np.bitwise_or.at(child_objects, parents, self.extents[children])
        np.bitwise_or.at(parent_attributes, children, self.intents[parents])
        return self.extents & ~child_objects, self.intents & ~parent_attributes

    def format_order(self) -> Iterator[str]:
        """Yield a line for each concept's parents, then the irreducibles. Index 0 is written C1."""
        for child, covers in groupby(self.covers.tolist(), itemgetter(0)):
            yield f"C{child + 1} < " + ", ".join(f"C{parent + 1}" for _, parent in covers)
        for operation, indices in (("join", self.join_irreducible), ("meet", self.meet_irreducible)):
            yield f"{operation}-irreducible: " + (", ".join(f"C{index + 1}" for index in indices) or "none")

    def __repr__(self) -> str:
        return f"<{self.format_caption()}>"

    def build_records(self) -> Records:
        concepts = _decode_concepts(self.context, self.kind, (self.extents, self.intents))
        return Records(Concept._fields, concepts)

    def format_caption(self) -> str:
        size = f"{format_count(len(self), 'concept')}, {format_count(len(self.covers), 'cover')}"
        return f"{self.kind} lattice of {self.context.table.source}: {size}"


def concepts(
    source: object,
    kind: str = "classical",
    *,
    attributes: Names = None,
    limit: int | None = None,
    time_limit: float | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Concepts:
    """List lazily the concepts of a Context, a table, or any source that `read` accepts with `options`."""
    table = source.table if isinstance(source, Context) else source
    if isinstance(source, Context) and attributes is None:
        attributes = source.attributes
    return Concepts(
        Context(table, attributes, **options), kind, limit, ExecutionContext(time_limit, progress=progress)
    )


def lattice(
    source: object, kind: str = "classical", *, limit: int = MAX_CONCEPTS, **settings: Any
) -> Lattice:
    """Build the lattice, or raise InputError above `limit` concepts. `settings` are those of `concepts`."""
    return Lattice.from_listing(concepts(source, kind, limit=limit, **settings))
