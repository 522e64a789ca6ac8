"""The discernibility matrix, the absorbed discernibility function and the information tree."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from satred.bitsets import bits
from satred.cnf.problem import Problem
from satred.criteria.contexts import Flags
from satred.criteria.criterion import Criterion
from satred.criteria.registry import CRITERIA, find_published_approximations
from satred.data.io.sources import find_name_index, get_object_names, select_names
from satred.data.notes import Note
from satred.data.options import check_choice
from satred.data.table import System, Table
from satred.discernibility.coverage import Coverage
from satred.discernibility.pairs import PairProblem
from satred.errors import InputError
from satred.formatting.display import Records
from satred.formatting.escaping import escape_latex
from satred.formatting.messages import format_set
from satred.formatting.tabular_result import TabularResult
from satred.formatting.text_table import TextTable
from satred.reduction.reduct_constraints import ReductConstraints
from satred.reduction.reduction import Reduction, coerce_to_reduction
from satred.reduction.results import decode_batch
from satred.runtime.execution import ExecutionContext
from satred.theory.fca.context import Context, Members
from satred.theory.fca.lattices import Concept, Concepts, Lattice, Side, decode_sides, format_side

MAX_MATRIX_ROWS = 500
MAX_TREE_ENTRIES = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class _ReductionResult(TabularResult):
    reduction: Reduction
    _title: ClassVar[str]

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.reduction.notes

    def format_caption(self) -> str:
        return f"{self._title} [{self.reduction.criterion}]"


@dataclass(frozen=True, eq=False, repr=False)
class Matrix(_ReductionResult):
    """`entries[i, j]` holds the attributes that discern row or concept i from j, for each required pair."""

    _title = "discernibility matrix"
    names: Members
    entries: dict[tuple[int, int], Side]
    # A symmetric matrix stores only the entries below the diagonal.
    symmetric: bool = False
    concepts: list[Concept] | None = None

    def __getitem__(self, pair: tuple[str, str]) -> Side | None:
        """Return the entry for a `pair` of names, or None if the pair is not required."""
        row, column = (find_name_index(name, self.names, "in the matrix") for name in pair)
        return self.entries.get((column, row) if self.symmetric and row < column else (row, column))

    def build_text_table(self) -> TextTable:
        rows = [[name, *[""] * len(self.names)] for name in self.names]
        for (row, column), entry in self.entries.items():
            rows[row][1 + column] = format_side(entry)
        if self.concepts is None:
            return TextTable(["", *self.names], rows)
        for cells, concept in zip(rows, self.concepts, strict=True):
            cells.insert(1, repr(concept))
        return TextTable(["", "concept", *self.names], rows)

    def as_dict(self) -> dict[str, object]:
        entries = [
            {"pair": select_names(self.names, pair), "attributes": entry}
            for pair, entry in self.entries.items()
        ]
        fields: dict[str, object] = {"names": self.names, "symmetric": self.symmetric, "entries": entries}
        if self.concepts is not None:
            fields["concepts"] = [concept._asdict() for concept in self.concepts]
        return fields


def _coerce_to_unconstrained_reduction(
    source: object, criterion: str | Criterion | None, settings: dict[str, Any]
) -> Reduction:
    reduction = coerce_to_reduction(source, criterion, settings)
    if reduction.constraints != ReductConstraints():
        raise InputError(
            "discernibility is shown without constraints: omit `require`, `forbid`, `tolerate` and `object`"
        )
    return reduction


def _build_monotone_problem(reduction: Reduction, execution: ExecutionContext) -> Problem:
    problem = reduction.build_problem(execution)
    if not problem.monotone:
        published_names = find_published_approximations(reduction.criterion_definition)
        hint = f"; the published one is that of `criterion={published_names[0]!r}`" if published_names else ""
        raise InputError(f"no discernibility matrix expresses {reduction.criterion} on this table{hint}")
    if problem.get_measure_form():
        label = reduction.criterion_definition.label
        raise InputError(f"{label} bounds a measure, which no discernibility matrix expresses")
    return problem


def matrix(
    source: object, criterion: str | Criterion | None = None, *, by: str | None = None, **settings: Any
) -> Matrix:
    """The discernibility matrix of a Reduction, or of any source that `reduce` accepts with `settings`.

    `by` is "rows" or "concepts", which compares each concept with its parents and is the default for
    lattice criteria.
    """
    reduction = _coerce_to_unconstrained_reduction(source, criterion, settings)
    table = reduction.source
    system = reduction.system
    execution = reduction.start_execution()
    if not isinstance(table, Table) or system is None:
        raise InputError(
            f"{table.source} is a hypergraph, which has no matrix; "
            "`discernibility_function` gives its clauses"
        )
    by = by or ("concepts" if reduction.criterion_definition.concept_matrix else "rows")
    check_choice("`by`", by, ("rows", "concepts"))
    if by == "concepts":
        return _build_concept_matrix(reduction, table, execution)
    return _build_row_matrix(reduction, table, system, execution)


def _build_row_matrix(
    reduction: Reduction, table: Table, system: System, execution: ExecutionContext
) -> Matrix:
    if (row_count := system.object_count) > MAX_MATRIX_ROWS:
        raise InputError(
            f"{table.source}: the matrix would be {row_count:,} by {row_count:,}, too large to show (the "
            f"limit is {MAX_MATRIX_ROWS:,} rows); `discernibility_function` gives its minimal entries"
        )
    problem = _build_monotone_problem(reduction, execution)
    if not isinstance(problem, PairProblem):
        raise InputError(
            f"{reduction.criterion} has no matrix by rows; `discernibility_function` gives its clauses"
        )
    symmetric = all(separator.symmetric for separator in problem.attributes)
    is_required: Flags = ~np.eye(row_count, dtype=np.bool_)
    if (selectors := problem.defining_selectors) is not None:
        is_required = np.logical_or.reduce(
            [[selector.flag_separated(x) for x in range(row_count)] for selector in selectors]
        )
    if symmetric:
        is_required = np.tril(is_required | is_required.T)
    entries: dict[tuple[int, int], Side] = {}
    for x in range(row_count):
        execution.check()
        separated = np.array([separator.flag_separated(x) for separator in problem.attributes], np.bool_)
        ys = np.flatnonzero(is_required[x]).tolist()
        sets = bits.from_flags(separated.reshape(problem.attribute_count, row_count).T[ys])
        entries.update(zip(((x, y) for y in ys), decode_batch(sets, reduction.attributes), strict=True))
    return Matrix(reduction, get_object_names(table, system), entries, symmetric)


def _build_concept_matrix(reduction: Reduction, table: Table, execution: ExecutionContext) -> Matrix:
    definition = reduction.criterion_definition.concept_matrix
    if definition is None:
        supported_names = ", ".join(name for name, criterion in CRITERIA.items() if criterion.concept_matrix)
        raise InputError(
            f"only these criteria have a matrix of concepts: {supported_names}",
            parameter="criterion",
            value=reduction.criterion,
        )
    kind = definition.lattice_kind
    lattice = Lattice.from_listing(Concepts(Context(table), kind, MAX_MATRIX_ROWS, execution))
    if definition.needs_distinct_rows and len(lattice) == 2:
        raise InputError(
            f"all rows are equal, so the matrix omits the only clause of {reduction.criterion}; "
            "`discernibility_function` gives it"
        )
    covers = lattice.covers
    if definition.children is not None:
        covers = covers[np.isin(covers[:, 0], getattr(lattice, definition.children))]
    intent_differences = lattice.intents[covers[:, 0]] & ~lattice.intents[covers[:, 1]]
    sides = decode_sides(intent_differences, reduction.attributes, kind == "oe")
    entries = {(child, parent): side for (child, parent), side in zip(covers.tolist(), sides, strict=True)}
    names = tuple(f"C{index + 1}" for index in range(len(lattice)))
    return Matrix(reduction, names, entries, concepts=lattice.concepts)


@dataclass(frozen=True, eq=False, repr=False)
class DiscernibilityFunction(_ReductionResult):
    """The discernibility function after absorption: a preserving set intersects every clause."""

    _title = "discernibility function"
    clauses: list[Members]

    def build_text_table(self) -> TextTable:
        return TextTable(["clause"], [[format_set(clause)] for clause in self.clauses])

    def format_lines(self) -> Iterator[str]:
        if not self.clauses:
            yield "true"
        for index, clause in enumerate(self.clauses):
            yield f"{'and' if index else '   '} ({' or '.join(clause) or 'false'})"

    def latex(self) -> str:
        literals = ([rf"\mbox{{{escape_latex(name)}}}" for name in clause] for clause in self.clauses)
        clauses = ("(" + (r" \vee ".join(clause) or r"\bot") + ")" for clause in literals)
        return "$" + ("\n\\wedge ".join(clauses) or r"\top") + "$"

    def as_dict(self) -> dict[str, object]:
        return {"function": self.clauses}

    def build_records(self) -> Records:
        return Records(("clause", "size"), ((clause, len(clause)) for clause in self.clauses))


def discernibility_function(
    source: object, criterion: str | Criterion | None = None, **settings: Any
) -> DiscernibilityFunction:
    """The minimal clauses, sorted by size. `source` is as for `matrix`, or a hypergraph."""
    reduction = _coerce_to_unconstrained_reduction(source, criterion, settings)
    execution = reduction.start_execution()
    _build_monotone_problem(reduction, execution)
    clauses = reduction.build_all_clauses(execution)
    assert clauses is not None
    sorted_clauses = sorted(sorted(bits.to_lists(clauses)), key=len)
    return DiscernibilityFunction(
        reduction, [select_names(reduction.attributes, clause) for clause in sorted_clauses]
    )


@dataclass(frozen=True, eq=False, repr=False)
class InformationTree(_ReductionResult):
    """The discernibility information tree, as its root-to-leaf paths in preorder."""

    _title = "information tree"
    paths: list[Members]

    def build_text_table(self) -> TextTable:
        depth = max(map(len, self.paths), default=1)
        rows = [[*path, *[""] * (depth - len(path))] for path in self.paths]
        return TextTable([f"level {level + 1}" for level in range(depth)], rows)

    def format_lines(self) -> Iterator[str]:
        yield "root"
        # Maps the path of each inner node to its last child.
        last_children = {path[:depth]: path[depth] for path in self.paths for depth in range(len(path))}
        previous_path: Members = ()
        for path in self.paths:
            indent = ""
            for depth, name in enumerate(path):
                is_last_child = last_children[path[:depth]] == name
                if path[: depth + 1] != previous_path[: depth + 1]:
                    yield indent + ("`-- " if is_last_child else "|-- ") + name
                indent += "    " if is_last_child else "|   "
            previous_path = path

    def as_dict(self) -> dict[str, object]:
        return {"paths": self.paths}


def information_tree(
    source: object, criterion: str | Criterion | None = None, **settings: Any
) -> InformationTree:
    """The prefix tree of the entries of `matrix`, without the paths that extend another path."""
    reduction = _coerce_to_unconstrained_reduction(source, criterion, settings)
    execution = reduction.start_execution()
    problem = _build_monotone_problem(reduction, execution)
    if not isinstance(problem, PairProblem):
        raise InputError(
            f"{reduction.criterion} has no matrix by rows, and so no tree; use `discernibility_function`"
        )
    raw_clauses = Coverage(problem, execution).build_raw_clauses(execution, MAX_TREE_ENTRIES)
    if raw_clauses is None:
        raise InputError(
            f"{reduction.source.source}: the matrix has more than {MAX_TREE_ENTRIES:,} distinct entries, too "
            "many to show as a tree; `discernibility_function` gives the minimal ones"
        )
    paths: list[list[int]] = []
    # In lexicographic order, a path immediately precedes all of its extensions.
    for path in sorted(bits.to_lists(raw_clauses.clauses)):
        if not paths or path[: len(paths[-1])] != paths[-1]:
            paths.append(path)
    return InformationTree(reduction, [select_names(reduction.attributes, path) for path in paths])
