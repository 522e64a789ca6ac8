"""Granules, and the lower and upper approximations that they define, under tolerance and dominance.

A row is in the lower approximation of a set if its granule is a subset of the set, and in the upper one if
its granule intersects the set. Under dominance, an upward set uses the dominating cone for the lower
approximation and the dominated cone for the upper one; a downward set swaps the two cones.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.bitsets.bits import Bits, Indices
from satred.criteria import dominance, tolerance
from satred.criteria.contexts import Flags
from satred.criteria.criterion import Criterion
from satred.data.io.sources import find_name_index, find_name_indices, get_object_names, select_names
from satred.data.notes import Note
from satred.data.options import Names
from satred.discernibility.granules import count_labels
from satred.discernibility.partition import find_representatives
from satred.errors import InputError
from satred.formatting.display import Displayable, Records
from satred.formatting.messages import format_count, format_set
from satred.formatting.tabular_result import TabularResult
from satred.formatting.text_table import TextTable
from satred.theory.approximation_space import ApproximationSpace, format_cells

# The maximum of decision classes times rows.
MAX_CELLS = 200_000_000
# The maximum total size of the listed granules.
MAX_GRANULE_MEMBERS = 20_000_000
_REGIONS = ("rows", "lower", "upper", "boundary")


def _make_region_property(region: str) -> property:
    """Return a property that decodes the row names of `region` on access."""

    def decode_rows(approximation: Approximation) -> tuple[str, ...]:
        names = approximation._object_names
        return tuple(names[bits.to_flags(approximation._sets, len(names))[_REGIONS.index(region)]].tolist())

    return property(decode_rows)


@dataclass(frozen=True, eq=False, repr=False)
class Approximation(Displayable):
    """A set of rows with its lower and upper approximation and its boundary."""

    name: str
    _object_names: NDArray[np.object_]
    # One bit set for each of _REGIONS.
    _sets: Bits

    rows, lower, upper, boundary = map(_make_region_property, _REGIONS)

    @cached_property
    def sizes(self) -> dict[str, int]:
        return dict(zip(_REGIONS, bits.count_members(self._sets).tolist(), strict=True))

    @property
    def accuracy(self) -> Fraction:
        """The size of the lower approximation divided by that of the upper one; 1 for the empty set."""
        return _compute_ratio(self.sizes["lower"], self.sizes["upper"])

    def format_lines(self) -> Iterator[str]:
        yield self.name
        yield from (f"  {region:9}{format_set(getattr(self, region))}" for region in _REGIONS)

    def __repr__(self) -> str:
        return f"<{self.name}: {', '.join(f'{region} {size:,}' for region, size in self.sizes.items())}>"

    def format_caption(self) -> str:
        return self.name

    def build_records(self) -> Records:
        rows = ((region, size, getattr(self, region)) for region, size in self.sizes.items())
        return Records(("region", "size", "members"), rows)


def _compute_ratio(numerator: int, denominator: int) -> Fraction:
    return Fraction(numerator, denominator) if denominator else Fraction(1)


@dataclass(frozen=True, eq=False, repr=False)
class Approximations(TabularResult):
    """The approximated sets, subscriptable by index or by name."""

    space: ApproximationSpace
    sets: list[Approximation]
    # The number of rows that lie in no boundary.
    certain_count: int

    def __getitem__(self, key: int | str) -> Approximation:
        if isinstance(key, str):
            names = [approximation.name for approximation in self.sets]
            return self.sets[find_name_indices(key, names, "an approximated set")[0]]
        return self.sets[key]

    def __iter__(self) -> Iterator[Approximation]:
        return iter(self.sets)

    @property
    def quality(self) -> Fraction:
        """The fraction of the rows that lie in no boundary."""
        return _compute_ratio(self.certain_count, self.space.system.object_count)

    @property
    def accuracy(self) -> Fraction:
        """The total lower size divided by the total upper size, over the proper subsets of the rows."""
        all_sizes = (approximation.sizes for approximation in self.sets)
        proper_sizes = [sizes for sizes in all_sizes if sizes["rows"] < self.space.system.object_count]
        return _compute_ratio(
            sum(sizes["lower"] for sizes in proper_sizes), sum(sizes["upper"] for sizes in proper_sizes)
        )

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.space.notes

    def build_text_table(self) -> TextTable:
        header, rows = self.build_records()
        return TextTable(header, [[*map(str, row[:-1]), f"{row[-1]:.4f}"] for row in rows])

    def format_lines(self) -> Iterator[str]:
        yield from self.build_text_table().format_lines()
        yield self.format_caption()

    def as_dict(self) -> dict[str, object]:
        sets = [
            {
                "name": approximation.name,
                **{region: getattr(approximation, region) for region in _REGIONS},
                "accuracy": float(approximation.accuracy),
            }
            for approximation in self.sets
        ]
        return {"approximations": sets, "accuracy": float(self.accuracy), "quality": float(self.quality)}

    def format_caption(self) -> str:
        return (
            f"accuracy {float(self.accuracy):.4f}, quality {float(self.quality):.4f} "
            f"({self.certain_count:,} of {format_count(self.space.system.object_count, 'row')} "
            "in no boundary)"
        )

    def build_records(self) -> Records:
        rows = (
            (approximation.name, *approximation.sizes.values(), float(approximation.accuracy))
            for approximation in self.sets
        )
        return Records(("set", *_REGIONS, "accuracy"), rows)


class _TargetSet(NamedTuple):
    name: str
    # For each label, whether its rows belong to the set.
    label_flags: Flags
    is_downward: bool


def approximate(
    source: object,
    rows: Names = None,
    *,
    attributes: Names = None,
    relation: str | Criterion | None = None,
    downward: bool = False,
    **options: Any,
) -> Approximations:
    """Approximate `rows`; by default the decision classes or, under dominance, their unions.

    `relation` defaults to tolerance, unless the table declares a dominance criterion. It may also be a
    criterion from `Criterion.from_relation`. Under dominance, `rows` is an upward set; `downward` makes it
    a downward set, or selects only the downward unions.
    `options` are those of `read`, and `bins`, `radius`, `time_limit`, `jobs` and `progress`.
    """
    space = ApproximationSpace.from_source(source, relation, attributes, options, needs_decision=rows is None)
    execution, row_count = space.execution, space.system.object_count
    names = np.array(get_object_names(space.table, space.system), object)
    if rows is None:
        labels = tolerance.compute_decision_classes(space.system)
        targets = _iterate_decision_targets(space, labels, downward)
    else:
        labels = np.zeros(row_count, np.intp)
        labels[find_name_indices(rows, names.tolist(), "a row")] = 1
        targets = iter([_TargetSet("the given rows", np.array([False, True]), downward)])
    if (label_count := int(labels.max(initial=0)) + 1) * row_count > MAX_CELLS:
        raise InputError(
            f"{space.table.source}: {label_count:,} classes in {row_count:,} rows are too many (their "
            f"product may be {MAX_CELLS:,}); select another decision with `decision`, or a set with `rows`"
        )
    class_indices = space.classify_rows(labels)
    representatives = find_representatives(class_indices)

    def build_intersection_test(use_downward_cones: bool) -> Callable[[Flags], Flags]:
        """Return a function from label flags to, for each row, whether its granule has a flagged label."""
        execution.check("finding granules")
        separators = space.build_separators(use_downward_cones)
        label_counts = count_labels(
            [separator.restrict_to(representatives) for separator in separators],
            labels[representatives],
            execution,
        )
        starts, granule_indices = label_counts.starts[:-1], label_counts.granule_indices[class_indices]
        return lambda flags: np.logical_or.reduceat(flags[label_counts.entry_labels], starts)[granule_indices]

    if space.relation == "dominance":
        upward_test, downward_test = build_intersection_test(False), build_intersection_test(True)
    else:
        upward_test = downward_test = build_intersection_test(downward)
    sets = []
    in_boundary = np.zeros(row_count, np.bool_)
    for name, label_flags, is_downward in targets:
        execution.check(f"approximating {name}")
        lower_test, upper_test = (downward_test, upward_test) if is_downward else (upward_test, downward_test)
        lower = ~lower_test(~label_flags)
        upper = upper_test(label_flags)
        in_boundary |= upper ^ lower
        regions = bits.from_flags(np.array([label_flags[labels], lower, upper, upper ^ lower]))
        sets.append(Approximation(name, names, regions))
    return Approximations(space, sets, row_count - int(in_boundary.sum()))


def _iterate_decision_targets(
    space: ApproximationSpace, labels: Indices, downward_only: bool
) -> Iterator[_TargetSet]:
    """Yield the decision classes or, under dominance, their upward and downward unions."""
    decisions = space.system.decisions
    representatives = find_representatives(labels)
    title = ", ".join(column.name for column in decisions)

    def format_class(label: int) -> str:
        return f"{title} = {format_cells(decisions, representatives[label])}"

    if space.relation == "tolerance":
        for label in range(len(representatives)):
            yield _TargetSet(format_class(label), np.arange(len(representatives)) == label, False)
        return
    ranks = dominance.compute_decision_ranks(space.system)[representatives]
    ascending_labels = np.lexsort(ranks.T[::-1]).tolist()
    if not downward_only:
        for label in reversed(ascending_labels):
            yield _TargetSet(f"{format_class(label)} or better", (ranks >= ranks[label]).all(axis=1), False)
    for label in ascending_labels:
        yield _TargetSet(f"{format_class(label)} or worse", (ranks <= ranks[label]).all(axis=1), True)


class Granule(NamedTuple):
    # The rows that have this granule. The field names are JSON keys.
    of: tuple[str, ...]
    rows: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Granules(TabularResult):
    """The distinct granules in row order, subscriptable by row name."""

    space: ApproximationSpace
    distinct: list[Granule]

    @cached_property
    def _members_by_row(self) -> dict[str, tuple[str, ...]]:
        """Only the rows whose names are unique."""
        name_counts = Counter(name for granule in self.distinct for name in granule.of)
        return {name: entry.rows for entry in self.distinct for name in entry.of if name_counts[name] == 1}

    def __getitem__(self, row: str | int) -> tuple[str, ...]:
        if (name := str(row).strip()) not in self._members_by_row:
            find_name_index(name, get_object_names(self.space.table, self.space.system), "a row")
        return self._members_by_row[name]

    def __iter__(self) -> Iterator[Granule]:
        return iter(self.distinct)

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.space.notes

    def build_text_table(self) -> TextTable:
        rows = [[", ".join(granule.of), format_set(granule.rows)] for granule in self.distinct]
        return TextTable(["of", "granule"], rows)

    def format_lines(self) -> Iterator[str]:
        return (f"{', '.join(granule.of)}: {format_set(granule.rows)}" for granule in self.distinct)

    def as_dict(self) -> dict[str, object]:
        return {"granules": [granule._asdict() for granule in self.distinct]}

    def format_caption(self) -> str:
        return format_count(len(self.distinct), "distinct granule")

    def build_records(self) -> Records:
        return Records(("of", "granule"), self.distinct)


def granules(
    source: object,
    *,
    attributes: Names = None,
    relation: str | Criterion | None = None,
    downward: bool = False,
    **options: Any,
) -> Granules:
    """For each row, the rows that tolerate or dominate it; with `downward`, those that it dominates."""
    space = ApproximationSpace.from_source(source, relation, attributes, options, needs_decision=False)
    execution = space.execution
    class_indices = space.classify_rows()
    representatives = find_representatives(class_indices)
    separators = space.build_separators(downward)
    execution.check("finding granules")
    sizes = count_labels(separators, np.zeros_like(class_indices), execution)
    member_count = int(sizes.counts[sizes.granule_indices[representatives]].sum())
    if member_count > MAX_GRANULE_MEMBERS:
        raise InputError(
            f"{space.table.source}: the granules contain {member_count:,} rows in total, too many to list; "
            f"the limit is {MAX_GRANULE_MEMBERS:,}"
        )
    class_counts = count_labels(
        [separator.restrict_to(representatives) for separator in separators],
        np.arange(len(representatives)),
        execution,
    )
    classes_by_granule, granule_indices = tolerance.compute_label_sets(class_counts)
    names = get_object_names(space.table, space.system)
    rows_by_class: list[list[int]] = [[] for _ in representatives]
    rows_by_granule: dict[int, list[int]] = {}
    for row, (class_index, granule_index) in enumerate(
        zip(class_indices.tolist(), granule_indices[class_indices].tolist(), strict=True)
    ):
        rows_by_class[class_index].append(row)
        rows_by_granule.setdefault(granule_index, []).append(row)
    distinct = []
    for granule_index, rows in rows_by_granule.items():
        execution.check()
        classes = classes_by_granule[granule_index]
        members = sorted(row for class_index in classes for row in rows_by_class[class_index])
        distinct.append(Granule(select_names(names, rows), select_names(names, members)))
    return Granules(space, distinct)
