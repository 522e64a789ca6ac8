"""Loading, naming and fingerprinting the data sets of a study."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from satred.bitsets import bits
from satred.criteria.criterion import Criterion
from satred.criteria.registry import CRITERIA
from satred.data.annotation import warn_about_identifiers
from satred.data.costs import Costs
from satred.data.hypergraph import Hypergraph
from satred.data.io.cost_files import parse_costs
from satred.data.io.reading import read
from satred.data.notes import Note
from satred.data.options import ReadOptions
from satred.data.table import Table
from satred.errors import CriterionError, InputError, TimeLimitError
from satred.formatting.messages import format_value
from satred.reduction.cost_model import CostModel
from satred.reduction.reduction import Reduction, reduce
from satred.runtime.execution import ExecutionContext
from satred.study.code_fingerprint import compute_code_fingerprint
from satred.study.sweeps import (
    CONSTRAINT_NAMES,
    DISCRETIZATION_NAMES,
    Variant,
    has_default_setting,
    list_variants,
)

type Amount = int | Decimal

# A criterion rejects an unsuitable table early in its compilation, so validation need not finish compiling.
_VALIDATION_TIMEOUT_SECONDS = 0.5


@dataclass(frozen=True)
class Dataset:
    name: str
    source: Table | Hypergraph
    criterion: Criterion
    # The fingerprint of the criterion's code; None for a built-in criterion.
    code_fingerprint: str | None
    attributes: tuple[str, ...]
    costs: Costs | None
    # The `bins` and `radius` arguments of `reduce`, and its active constraints.
    discretization: Mapping[str, Any]
    constraints: Mapping[str, Any]
    decision: tuple[str, ...]
    file_hash: str | None
    notes: tuple[Note, ...]
    # The criterion and every option that can change the optimum, formatted as command-line flags.
    settings: str
    # `name` without the swept values.
    source_name: str

    def create_reduction(self, **options: Any) -> Reduction:
        """Return a new `Reduction`, with no cached clauses."""
        # `load_datasets` has already issued the warning for this data set.
        options |= {**self.discretization, **self.constraints, **self._resolved_bins}
        reduction = Reduction(self.source, self.criterion, warn=False, **options)
        self.store_cuts(reduction)
        return reduction

    @cached_property
    def _resolved_bins(self) -> dict[str, Any]:
        return {}

    def store_cuts(self, reduction: Reduction) -> None:
        """Later reductions reuse a minimum set of cuts, which is expensive and need not be unique."""
        if reduction.system and any(column.has_minimum_cuts for column in reduction.system.attributes):
            self._resolved_bins["bins"] = reduction.cuts

    @cached_property
    def _cost_model(self) -> CostModel:
        return CostModel(self.costs, self.attributes)

    def compute_cost(self, attributes: Iterable[str]) -> Amount:
        """Return the cost of `attributes`, or their count if the data set has no costs."""
        selected = set(attributes)
        subset = bits.make_subset(index for index, name in enumerate(self.attributes) if name in selected)
        return self._cost_model.compute_amount(subset)

    @cached_property
    def fingerprint(self) -> str:
        """The hash of the parsed table and its settings. Journal keys contain it, so it must not change."""
        source = self.source
        digest = hashlib.sha256(ascii((self.criterion.name, self.costs, self.discretization)).encode())
        other_settings = {**self.criterion.parameters.settings, **self.constraints, **self._resolved_bins}
        if other_settings or self.code_fingerprint:
            digest.update(ascii((other_settings, self.code_fingerprint)).encode())
        if isinstance(source, Hypergraph):
            digest.update(ascii((source.vertices, source.edge_count)).encode())
            digest.update(np.concatenate([source.starts, source.members]).astype("<i8").data)
            return digest.hexdigest()
        digest.update(ascii((source.decision, source.missing, source.row_count)).encode())
        if "object" in self.constraints:
            digest.update(ascii(source.row_names).encode())
        # Version 1 of the journal does not say that these columns have no default bins or distances.
        code_names = [
            column.name for column in source.columns if column.is_nominal and column.kind == "numeric"
        ]
        if code_names and (self.criterion.uses_distances or has_default_setting(self.discretization)):
            digest.update(ascii(code_names).encode())
        for column in source.columns:
            values = [
                sorted(value) if isinstance(value, frozenset) else str(value) for value in column.values
            ]
            # Version 1 of the journal hashes every declared domain as ordinal.
            kind = "ordinal" if column.declared else column.kind
            digest.update(ascii((column.name, kind, column.preference, values)).encode())
            digest.update(column.codes.astype("<i4").data)
        return digest.hexdigest()


def get_file_stem(path: str) -> str:
    return Path(path.removesuffix(".gz")).stem or path


def load_datasets(
    argument: object,
    criterion: str | Criterion | None,
    settings: Mapping[str, Any],
    costs: object,
    read_options: Mapping[str, Any],
    time_limit: float | None = None,
) -> list[Dataset]:
    """Read and validate every data set before any step runs. `argument` is the `datasets` of `compare`.

    `settings` are keywords of `reduce`. Each source gives a data set for each combination of their values.
    """
    variants = list_variants(settings)
    is_built_in = not isinstance(criterion, Criterion) or CRITERIA.get(criterion.name) is criterion
    code_fingerprint = None if is_built_in else compute_code_fingerprint(criterion)
    entries: list[tuple[str | None, object]]
    if isinstance(argument, Mapping):
        entries = [(str(name), source) for name, source in argument.items()]
    elif isinstance(argument, list | tuple | Iterator):
        entries = [(None, source) for source in argument]
    else:
        entries = [(None, argument)]
    if not entries:
        raise InputError("there is no data set to compare on", parameter="datasets")
    if read_options and all(isinstance(source, Table | Hypergraph) for _, source in entries):
        raise InputError(
            f"{', '.join(read_options)}: pass these to read(), since the tables are already parsed"
        )
    sources = [
        source if isinstance(source, Table | Hypergraph) else read(source, **read_options)
        for _, source in entries
    ]
    stems = [get_file_stem(source.source).removeprefix("example ") for source in sources]
    datasets: dict[str, Dataset] = {}
    for ((explicit_name, _), source, stem), variant in product(
        zip(entries, sources, stems, strict=True), variants
    ):
        source_name = explicit_name or (stem if stems.count(stem) == 1 else source.source)
        name = source_name + variant.name_suffix
        if name in datasets:
            raise InputError(
                f"two data sets are named {format_value(name)}; pass each once, or give them distinct names",
                parameter="datasets",
                value=name,
            )
        datasets[name] = _build_dataset(
            source_name, source, criterion, code_fingerprint, variant, costs, time_limit
        )
        warn_about_identifiers(name, datasets[name].notes)
    return list(datasets.values())


def _build_dataset(
    source_name: str,
    source: Table | Hypergraph,
    criterion: str | Criterion | None,
    code_fingerprint: str | None,
    variant: Variant,
    costs: object,
    time_limit: float | None,
) -> Dataset:
    name = source_name + variant.name_suffix
    try:
        reduction = reduce(source, criterion, time_limit=time_limit, **variant.settings)
        ExecutionContext(jobs=None).run_with_timeout(_VALIDATION_TIMEOUT_SECONDS, reduction.build_problem)
        parsed_costs = None if costs is None else parse_costs(costs, reduction.attributes)
    except CriterionError:
        raise
    except TimeLimitError as error:
        raise TimeLimitError(f"{name}: {error}") from None
    except InputError as error:
        raise InputError(f"{name}: {error}", parameter=error.parameter, value=error.value) from None
    discretization = {key: value for key, value in variant.settings.items() if key in DISCRETIZATION_NAMES}
    constraints = {key: reduction.settings[key] for key in CONSTRAINT_NAMES if key in reduction.settings}
    dataset = Dataset(
        name=name,
        source=source,
        criterion=reduction.criterion_definition,
        code_fingerprint=code_fingerprint,
        attributes=reduction.attributes,
        costs=parsed_costs,
        discretization=discretization,
        constraints=constraints,
        decision=tuple(column.name for column in reduction.system.decisions) if reduction.system else (),
        file_hash=_hash_file(source.source),
        notes=reduction.notes,
        settings=_format_settings(reduction, discretization | constraints, costs),
        source_name=source_name,
    )
    dataset.store_cuts(reduction)
    return dataset


def _hash_file(path: str) -> str | None:
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _format_settings(reduction: Reduction, settings: Mapping[str, Any], costs: object) -> str:
    options = {**reduction.criterion_definition.parameters.settings, **settings}
    if isinstance(reduction.source, Table):
        defaults = vars(ReadOptions())
        options |= {
            name: value for name, value in vars(reduction.source.options).items() if value != defaults[name]
        }
        # The default is stated too, wherever it affects the optimum.
        if any(note.kind == "missing" for note in reduction.notes):
            options["missing"] = reduction.source.missing
    if costs is not None:
        options["costs"] = (
            os.path.basename(costs) if isinstance(costs, str | os.PathLike) else "(passed in Python)"
        )
    flags = (
        f"--{name.replace('_', '-')}" + ("" if value is True else f" {_format_flag_value(value)}")
        for name, value in options.items()
    )
    return ", ".join([f"criterion {reduction.criterion}", *flags])


def _format_flag_value(value: object) -> str:
    if isinstance(value, Mapping):
        return " ".join(f"{name}={_format_flag_value(item)}" for name, item in value.items())
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(_format_flag_value, sorted(value) if isinstance(value, frozenset) else value))
    return str(value) if str(value).strip() else repr(value)
