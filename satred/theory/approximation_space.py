"""An approximation space: the objects of a table under a tolerance or dominance relation."""

from typing import Any, NamedTuple

from satred.bitsets.bits import Indices
from satred.criteria import dominance, tolerance
from satred.criteria.criterion import Criterion
from satred.criteria.registry import CRITERIA
from satred.data.annotation import collect_notes
from satred.data.discretization.numeric import discretize_system
from satred.data.io.sources import coerce_to_table, restrict_attributes
from satred.data.notes import Note
from satred.data.options import Names, check_choice
from satred.data.table import MISSING, Column, System, Table
from satred.discernibility.pairs import PairProblem
from satred.discernibility.partition import compute_class_indices
from satred.discernibility.separators import Separator
from satred.errors import InputError
from satred.reduction.minimum_cuts import create_cut_selector
from satred.runtime.execution import ExecutionContext

RELATIONS = ("tolerance", "dominance")


class ApproximationSpace(NamedTuple):
    table: Table
    system: System
    relation: str
    execution: ExecutionContext
    # The separators of a user's relation, which replace those of tolerance.
    user_separators: list[Separator] | None = None

    @classmethod
    def from_source(
        cls,
        source: object,
        relation: str | Criterion | None,
        attributes: Names,
        options: dict[str, Any],
        *,
        needs_decision: bool,
    ) -> ApproximationSpace:
        """`options` are those of `read`, and `bins`, `radius`, `time_limit`, `jobs` and `progress`."""
        bins, radius = options.pop("bins", None), options.pop("radius", None)
        time_limit, jobs, progress = (options.pop(name, None) for name in ("time_limit", "jobs", "progress"))
        table = coerce_to_table(source, options)
        if relation is None:
            declared = CRITERIA.get(table.criterion or "")
            relation = "dominance" if declared and declared.relation == "dominance" else "tolerance"
        if isinstance(relation, Criterion) and (not relation.has_user_relation or radius is not None):
            raise InputError(
                f"approximations under {relation.name} need a criterion from Criterion.from_relation, "
                "and no `radius`",
                parameter="relation",
            )
        if not isinstance(relation, Criterion):
            check_choice("`relation`", relation, RELATIONS)
        system = table.build_system(needs_decision=needs_decision)
        if bins is not None or radius is not None:
            system = discretize_system(
                system, bins, radius, create_cut_selector(ExecutionContext(time_limit, progress=progress))
            )
        system = restrict_attributes(system, attributes)
        execution = ExecutionContext(time_limit, jobs, progress=progress)
        if not isinstance(relation, Criterion):
            return cls(table, system, relation, execution)
        problem = relation.compile(system, execution).problem
        assert isinstance(problem, PairProblem)
        return cls(table, system, "tolerance", execution, [*problem.attributes])

    @property
    def notes(self) -> tuple[Note, ...]:
        notes = collect_notes(self.table, self.system, dominance=self.relation == "dominance")
        return tuple(note for note in notes if note.kind != "identifier" or not self.user_separators)

    def build_separators(self, downward: bool = False) -> list[Separator]:
        if self.relation == "dominance":
            return dominance.build_separators(self.system, downward=downward)
        if downward:
            raise InputError("`downward` requires `relation='dominance'`")
        return self.user_separators or tolerance.build_separators(self.system)

    def classify_rows(self, *extra_codes: Indices) -> Indices:
        """Return each row's class index. The rows of a class agree on all attributes and `extra_codes`."""
        return compute_class_indices(
            [*extra_codes, *(column.codes for column in self.system.attributes)], self.system.object_count
        )


def format_cells(columns: tuple[Column, ...], row: int) -> str:
    cells = ((column, column.codes[row]) for column in columns)
    return ", ".join(
        "*" if code == MISSING else column.format_cell(column.values[code]) for column, code in cells
    )
