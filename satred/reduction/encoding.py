"""Export of a reduction's problem to a file for other solvers."""

import os
from contextlib import ExitStack
from dataclasses import dataclass
from decimal import Decimal
from pathlib import PurePath

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.cnf.export import FORMATS, Fee, Model
from satred.criteria.registry import find_published_approximations
from satred.errors import InputError, NoReductError
from satred.formatting.display import Records
from satred.formatting.escaping import escape_csv, escape_formula
from satred.formatting.messages import format_count
from satred.reduction.cost_model import CostModel
from satred.reduction.reduction import Reduction
from satred.reduction.results import Metadata, Result
from satred.runtime.execution import ExecutionContext
from satred.runtime.files import FilePath, open_output

# The keys of `Reduction.settings` that the file's title comment lists.
_TITLE_SETTINGS = ("cuts", "radius", "require", "forbid", "tolerate", "object")


@dataclass(frozen=True, eq=False, repr=False)
class Encoding(Result):
    path: str
    # The attribute name of each variable. Variables are numbered from 1.
    variables: dict[int, str]
    # The file that contains that mapping: `path` itself, if its format supports comments.
    map_path: str

    def __str__(self) -> str:
        clauses = format_count(self.metadata.clauses or 0, "clause")
        attributes = format_count(len(self.variables), "attribute")
        map_location = "its comments" if self.map_path == self.path else self.map_path
        return f"wrote {self.path}: {clauses} on {attributes}, whose names are in {map_location}"

    def build_records(self) -> Records:
        return Records(("variable", "attribute"), self.variables.items())


def encode(
    reduction: Reduction, path: FilePath, costs: object = None, *, time_limit: float | None = None
) -> Encoding:
    """Write the minimal clauses in the format of the suffix of `path`: .cnf, .wcnf, .lp, .mps or .dat.

    The reducts are the minimal models. The three formats with an objective minimise the number of
    attributes, or their `costs`, given as for `Reduction.minimum`. An edge list (.dat) cannot store
    the attribute names, so they are written to `path` + ".names.csv".
    """
    output_path = os.fsdecode(path)
    attributes = reduction.attributes
    suffix = PurePath(output_path).suffix.lower()
    if suffix not in FORMATS:
        raise InputError(
            f"{output_path}: the name must end in one of {', '.join(FORMATS)}, which sets the format",
            parameter="path",
            value=path,
        )
    file_format = FORMATS[suffix]
    if costs is not None and not file_format.supports_costs:
        raise InputError(f"{suffix} cannot hold costs; use .wcnf, .lp or .mps", parameter="costs")
    cost_model = CostModel(costs, attributes)
    amounts = [Decimal(cost_model.to_amount(cost)) for cost in cost_model.costs]
    fees = [Fee(group, bits.list_members(members)) for group, members in cost_model.groups.items()]
    input_paths = [reduction.source.source, costs if isinstance(costs, str | os.PathLike) else None]
    map_path = output_path if file_format.supports_comments else f"{output_path}.names.csv"
    variables = dict(enumerate(attributes, 1))
    execution = reduction.start_execution(time_limit)
    with ExitStack() as files:
        # Opened first, so that an invalid path is reported before the clauses are built.
        file = files.enter_context(open_output(output_path, input_paths, binary=True))
        if not file_format.supports_comments:
            rows = [
                f"{variable},{escape_csv(escape_formula(name))}\n" for variable, name in variables.items()
            ]
            files.enter_context(open_output(map_path, input_paths)).writelines(
                ["variable,attribute\n", *rows]
            )
        clauses = _build_sorted_clauses(reduction, execution)
        settings = "".join(f", with {key}" for key in _TITLE_SETTINGS if key in reduction.settings)
        label = reduction.criterion_definition.label.replace("`", "")
        title = f"satred, criterion {label}{settings}: the reducts are the minimal solutions"
        for chunk in file_format.write(Model(title, attributes, clauses, amounts, fees)):
            execution.check("writing")
            file.write(chunk)
        # A full disk must raise before either temporary file is renamed.
        file.flush()
    seconds = execution.deadline.elapsed_seconds
    metadata = Metadata(
        reduction.criterion, "none", seconds, len(clauses), reduction.settings, reduction.notes
    )
    return Encoding(metadata, output_path, variables, map_path)


def _build_sorted_clauses(reduction: Reduction, execution: ExecutionContext) -> Bits:
    """All minimal clauses, in an order that does not depend on thread scheduling."""
    clauses = reduction.build_all_clauses(execution)
    source_name = reduction.source.source
    if clauses is None and reduction.build_problem(execution).get_measure_form():
        raise InputError(
            f"{reduction.criterion_definition.label} bounds a measure, so its clauses are generated on "
            "demand and cannot be exported; all, count, minimum, core and check solve it"
        )
    if clauses is None:
        approximations = find_published_approximations(reduction.criterion_definition)
        raise InputError(
            f"{reduction.criterion} need not be monotone on {source_name}, so its clauses are generated on "
            "demand and cannot be exported; the sat and ilp engines solve it "
            "(all, count, minimum, core, check)"
            + "".join(f", and the published approximation {name} can be exported" for name in approximations)
        )
    if len(clauses) and not clauses[0].any():
        condition = " without the forbidden attributes" if reduction.constraints.forbidden else ""
        raise NoReductError(f"{source_name} has no reduct{condition}: one of its clauses is empty")
    return bits.sort_by_size(clauses[np.lexsort(clauses.T)])
