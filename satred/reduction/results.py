"""The results of a Reduction's queries. Each has metadata, and a status if it can be partial."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.criteria.parameters import PARAMETER_NAMES
from satred.data.notes import Note
from satred.errors import SatredError
from satred.formatting.display import Displayable, Records
from satred.formatting.lazy_result import LazyResult
from satred.formatting.messages import format_count, format_set
from satred.runtime.status import LimitedBatches, Status

type Reduct = tuple[str, ...]

_DECODE_CHUNK_SIZE = 4096


def decode_batch(batch: Bits, attributes: Reduct) -> Iterator[Reduct]:
    """Convert each bit set of `batch` to a tuple of names from `attributes`."""
    for start in range(0, len(batch), _DECODE_CHUNK_SIZE):
        starts, members = bits.to_sparse(batch[start : start + _DECODE_CHUNK_SIZE])
        names, offsets = np.array(attributes, object)[members].tolist(), starts.tolist()
        yield from map(tuple, map(names.__getitem__, map(slice, offsets, offsets[1:], strict=False)))


class Interrupted(KeyboardInterrupt):
    """Raised on Ctrl-C. `partial` is the result so far."""

    def __init__(self, partial: Any = None) -> None:
        super().__init__()
        self.partial = partial


class Metadata(NamedTuple):
    """How a result was computed."""

    criterion: str
    engine: str
    # The elapsed time of the query, which excludes reading the table.
    seconds: float
    # The number of minimal clauses; None if they were never all built.
    clauses: int | None
    # The criterion's parameters, and the active cuts, radii, constraints, tolerance and object, if any.
    settings: Mapping[str, Any] | None = None
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Result(Displayable):
    metadata: Metadata

    @property
    def criterion(self) -> str:
        return self.metadata.criterion

    @property
    def engine(self) -> str:
        return self.metadata.engine

    @property
    def seconds(self) -> float:
        return self.metadata.seconds

    @property
    def clauses(self) -> int | None:
        return self.metadata.clauses

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.metadata.settings or {}

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.metadata.notes

    @property
    def cuts(self) -> Mapping[str, tuple[Decimal, ...]]:
        """The cut points of each binned column."""
        return dict(self.settings.get("cuts", {}))

    def format_caption(self) -> str:
        return f"{self} [{self._format_method()}]"

    def _format_method(self) -> str:
        constraints = [
            f"{key} {self.settings[key]}"
            for key in (*PARAMETER_NAMES, "object", "tolerate")
            if key in self.settings
        ]
        return ", ".join([self.criterion, *constraints, self.engine])

    def __repr__(self) -> str:
        return f"<{self.format_caption()}>"


@dataclass(frozen=True, eq=False, repr=False)
class InterruptibleResult(Result):
    """A result that is partial unless its `status` is COMPLETE."""

    status: Status

    @property
    def complete(self) -> bool:
        return self.status is Status.COMPLETE


@dataclass(frozen=True, eq=False, repr=False)
class Count(InterruptibleResult):
    """A complete count equals its `count` and converts to `int`. A partial count does neither."""

    by_size: Mapping[int, int]

    @property
    def count(self) -> int:
        return sum(self.by_size.values())

    def __index__(self) -> int:
        if not self.complete:
            raise SatredError("this count is partial; .count is a lower bound")
        return self.count

    def __eq__(self, other: object) -> bool:
        return self.complete and other == self.count

    def __hash__(self) -> int:
        return hash(self.count)

    def __str__(self) -> str:
        text = format_count(self.count, "reduct")
        return text if self.complete else f"PARTIAL: at least {text}"

    def build_records(self) -> Records:
        return Records(("size", "count" if self.complete else "at_least"), self.by_size.items())


@dataclass(frozen=True, eq=False, repr=False)
class Minimum(InterruptibleResult):
    """The best reduct found, all its ties, or the cheapest reducts in order. The default cost is the size.

    It is `complete` if it is `optimal` and contains every requested reduct.
    """

    attributes: Reduct
    batches: tuple[Bits, ...]
    cost: int | Decimal | None
    lower_bound: int | Decimal
    # Whether `cost` is proved minimum.
    optimal: bool
    # The groups whose fees are included in the cost of the first reduct.
    groups: tuple[str, ...] = ()
    # With `top`: the cost of each reduct.
    costs: tuple[int | Decimal, ...] | None = None
    # With `tolerate`: the number of required pairs that the first reduct leaves unseparated.
    unseparated: int | None = None

    @cached_property
    def reducts(self) -> list[Reduct]:
        return list(self._iterate_reducts())

    def _iterate_reducts(self) -> Iterator[Reduct]:
        return chain.from_iterable(decode_batch(batch, self.attributes) for batch in self.batches)

    @property
    def count(self) -> int:
        return sum(map(len, self.batches))

    @property
    def reduct(self) -> Reduct | None:
        """None only if the search was stopped before it found a reduct."""
        return next(decode_batch(self.batches[0][:1], self.attributes)) if self.batches else None

    @property
    def size(self) -> int | None:
        return None if self.reduct is None else len(self.reduct)

    @property
    def summary(self) -> str:
        if self.reduct is None:
            return f"PARTIAL: no reduct found yet; lower bound {self.lower_bound}"
        if not self.optimal:
            return f"PARTIAL: {self._format_objective()}, not proved minimum; lower bound {self.lower_bound}"
        text = f"{self._format_objective()}, proved minimum"
        reducts = format_count(self.count, "reduct")
        if self.costs is not None:
            text += f"; the cheapest {reducts} in order, up to cost {self.costs[-1]}"
        elif self.count > 1 or not self.complete:
            text += f"; {reducts} of that cost"
        return text if self.complete else f"{text}, a PARTIAL list"

    def _format_objective(self) -> str:
        text = f"size {self.size}"
        if isinstance(self.cost, Decimal):
            text += f", cost {self.cost}"
        if self.groups:
            text += f" (paying for {', '.join(self.groups)})"
        if self.unseparated is not None:
            text += f", {format_count(self.unseparated, 'pair')} unseparated"
        return text

    def __str__(self) -> str:
        return self.summary if self.reduct is None else f"{format_set(self.reduct)}: {self.summary}"

    def build_records(self) -> Records:
        rows = (
            (reduct, len(reduct), cost, self.optimal and cost == self.cost)
            for reduct, cost in zip(self._iterate_reducts(), self.costs or repeat(self.cost), strict=False)
        )
        return Records(("reduct", "size", "cost", "optimal"), rows)


class Point(NamedTuple):
    """A Pareto optimum of `cost` and the number of `unseparated` pairs, attained by `attributes`."""

    cost: int | Decimal
    attributes: Reduct
    unseparated: int
    required_pairs: int

    @property
    def coverage(self) -> float:
        return 1 - self.unseparated / (self.required_pairs or 1)

    @property
    def percent(self) -> str:
        """The coverage, rounded down so that only full coverage is shown as 100%."""
        pair_count = self.required_pairs or 1
        parts_per_million = (pair_count - self.unseparated) * 10**6 // pair_count
        return f"{parts_per_million / 10**4:.4f}%"


@dataclass(frozen=True, eq=False, repr=False)
class Curve(InterruptibleResult):
    """The maximum coverage of the required pairs by size or cost. Each point is proved optimal.

    It is `complete` if it contains every point within the budget.
    """

    points: tuple[Point, ...]

    @property
    def summary(self) -> str:
        text = format_count(len(self.points), "point")
        if self.points:
            last_point = self.points[-1]
            text += (
                f", up to {last_point.percent} of {format_count(last_point.required_pairs, 'required pair')}"
            )
        return f"{text}: complete" if self.complete else f"PARTIAL: the first {text}"

    @property
    def measure(self) -> str:
        return "cost" if any(isinstance(point.cost, Decimal) for point in self.points) else "size"

    def format_lines(self) -> list[str]:
        """The points as a text table, with the numeric columns right-aligned."""
        rows = [(self.measure, "coverage", "unseparated", "attributes")]
        rows += [
            (str(point.cost), point.percent, f"{point.unseparated:,}", format_set(point.attributes))
            for point in self.points
        ]
        column_widths = [max(len(row[column]) for row in rows) for column in range(3)]
        return ["  ".join([*map(str.rjust, row, column_widths, strict=False), row[3]]) for row in rows]

    def __str__(self) -> str:
        lines = self.format_lines()
        return "\n".join(lines if self.complete else [*lines, self.summary])

    def __repr__(self) -> str:
        return str(self)

    def format_caption(self) -> str:
        return f"{self.summary} [{self._format_method()}]"

    def build_records(self) -> Records:
        rows = ((point.cost, point.coverage, point.unseparated, point.attributes) for point in self.points)
        return Records((self.measure, "coverage", "unseparated", "attributes"), rows)


@dataclass(frozen=True, eq=False, repr=False)
class Relevance(Result):
    """The attributes that are in every reduct, in some but not all, and in none."""

    core: Reduct
    useful: Reduct
    redundant: Reduct

    def __str__(self) -> str:
        core, useful, redundant = map(format_set, (self.core, self.useful, self.redundant))
        return f"core {core}, useful {useful}, redundant {redundant}"

    def build_records(self) -> Records:
        kinds = ("core", "useful", "redundant")
        return Records(
            ("attribute", "relevance"), [(name, kind) for kind in kinds for name in getattr(self, kind)]
        )


class Witness(NamedTuple):
    """A preserving set must contain an attribute of `clause`, or omit one of `unless_without`."""

    clause: Reduct
    # The two rows that only `clause` separates, or the single row whose value is not preserved.
    rows: tuple[str, ...] = ()
    unless_without: Reduct = ()
    # The constraint that implies the clause, if `rows` is empty.
    cause: str = ""

    def __str__(self) -> str:
        requirement = self.clause[0] if len(self.clause) == 1 else f"one of {format_set(self.clause)}"
        if self.unless_without:
            requirement += f", or fewer of {format_set(self.unless_without)}"
        if len(self.rows) == 2:
            return f"telling row {self.rows[0]} from row {self.rows[1]} needs {requirement}"
        subject = f"row {self.rows[0]}" if self.rows else self.cause or "a clause"
        return f"{subject} needs {requirement}"


@dataclass(frozen=True, eq=False, repr=False)
class Check(Result):
    """Truthy if `attributes` are a reduct."""

    attributes: Reduct
    # A clause that they violate; None if they preserve the criterion.
    missed: Witness | None
    # A reduct that is a proper subset of them, if they preserve and are not minimal.
    smaller: Reduct | None = None
    # For a reduct: the clause that removing each attribute would violate.
    reasons: Mapping[str, Witness] = field(default_factory=dict)

    @property
    def preserves(self) -> bool:
        return self.missed is None

    @property
    def minimal(self) -> bool:
        return self.preserves and self.smaller is None

    def __bool__(self) -> bool:
        return self.minimal

    def __str__(self) -> str:
        subject = format_set(self.attributes)
        if self.missed is not None:
            return f"{subject} is not a reduct: it does not preserve, as {self.missed}"
        if self.smaller is not None:
            return f"{subject} is not a reduct: it preserves, but so does {format_set(self.smaller)}"
        return f"{subject} is a reduct"

    def build_records(self) -> Records:
        reasons = {name: str(witness) for name, witness in self.reasons.items()}
        return Records(("attribute", "reason"), [(name, reasons.get(name)) for name in self.attributes])


class Listing(LazyResult[Bits, Reduct]):
    """A lazy, single-pass iterator of reducts. At the time limit, iteration raises TimeLimitError."""

    _noun, _record_columns = "reduct", ("reduct", "size")

    def __init__(
        self,
        attributes: Reduct,
        batches: Iterator[Bits],
        limit: int | None,
        build_metadata: Callable[[], Metadata],
    ) -> None:
        self.attributes = attributes
        self._build_metadata = build_metadata
        super().__init__(LimitedBatches(batches, limit))

    def format_caption(self) -> str:
        return f"{super().format_caption()} [{self.metadata.criterion}]"

    def _decode_batch(self, batch: Bits) -> Iterator[Reduct]:
        return decode_batch(batch, self.attributes)

    def _to_record(self, item: Reduct) -> tuple[Reduct, int]:
        return item, len(item)

    @property
    def metadata(self) -> Metadata:
        return self._build_metadata()

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.metadata.notes

    def batches(self) -> Iterator[NDArray[np.bool_]]:
        """Batches as Boolean arrays of shape (reducts, attributes)."""
        return (bits.to_flags(batch, len(self.attributes)) for batch in self._batches)

    def __repr__(self) -> str:
        state = "all" if self.complete else "so far"
        return f"<a lazy listing: {format_count(self.count, 'reduct')} ({state}) [{self.metadata.criterion}]>"
