"""Reading a certificate's data as it was read when the certificate was written."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from satred.certificates import migration
from satred.certificates.claims import Certificate, Claim
from satred.certificates.definitions import uses_dominance
from satred.certificates.required_clauses import build_certified_content, compute_fingerprint
from satred.data.hypergraph import HITTING_SET, Hypergraph
from satred.data.io.reading import read
from satred.data.io.text import get_source_name, read_bytes
from satred.data.table import MISSING, Column, System, Table
from satred.errors import InputError
from satred.runtime.execution import ExecutionContext


class Reading(NamedTuple):
    data: Table | Hypergraph
    # The keywords of `read` that gave `data`.
    options: Mapping[str, Any]
    note: str | None = None


def matches_claim(claim: Claim, data: Table | Hypergraph) -> bool:
    """Whether `data` has the attributes and the fingerprint of `claim`."""
    if isinstance(data, Hypergraph) != (claim.criterion == HITTING_SET):
        return False
    try:
        content = build_certified_content(data, claim.criterion)
    except InputError:  # It has no decision.
        return False
    names = content.vertices if isinstance(content, Hypergraph) else content.names
    return names == claim.attributes and compute_fingerprint(content) == claim.fingerprint


def resolve_options(
    data: Table | Hypergraph, criterion: str, explicit_options: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the resolved default of each keyword of `read` that is not in `explicit_options`."""
    resolved: dict[str, Any] = dict(data.detected)
    if isinstance(data, Table):
        system = build_certified_content(data, criterion)
        assert isinstance(system, System)
        decision = [column.name for column in system.decisions] or [*(data.decision or ())]
        resolved |= {"decision": decision} if decision else {"no_decision": True}
        resolved |= {"no_id": True} if data.id_column is None else {"id": data.id_column}
        resolved["missing"] = data.missing
        columns = (*data.columns, *system.decisions)
        # Scaled columns do not retain their missing markers.
        if not data.options.scale:
            resolved["missing_marks"] = sorted(
                {marker for column in columns for marker in column.missing_markers}
            )
    return {key: value for key, value in resolved.items() if key not in explicit_options}


def read_certified_source(certificate: Certificate, source: object, execution: ExecutionContext) -> Reading:
    """The first reading of `source` that matches the claim, or else the one under its recorded options.

    `source` is anything that `read` takes, data that is read already, or a function of `read`'s keywords.
    """
    if isinstance(source, Table | Hypergraph):
        # Nothing confirms the certificate's options for data that is read already, so none is reported.
        if certificate.version == 1 and isinstance(source, Table):
            table = migration.order_declared_values(source)
            if not matches_claim(certificate.claim, source) and matches_claim(certificate.claim, table):
                is_equivalent = _are_equivalent(source, table, certificate.claim)
                return Reading(table, {}, None if is_equivalent else migration.NOTE)
        return Reading(source, {})
    if not isinstance(source, str | os.PathLike) or (source != "-" and not Path(source).is_fifo()):
        return _select_reading(certificate, source, execution)
    name = get_source_name(os.fsdecode(source))
    with _spool_stream(os.fsdecode(source)) as path:
        try:
            reading = _select_reading(certificate, path, execution)
        except InputError as error:
            raise InputError(str(error).replace(path, name)) from None
    return reading._replace(data=replace(reading.data, source=name))


@contextmanager
def _spool_stream(path: str) -> Iterator[str]:
    """Copy a pipe to a temporary file of the same name, which can be read more than once."""
    with TemporaryDirectory() as directory:
        copy = Path(directory, Path(path).name)
        copy.write_bytes(read_bytes(path))
        yield str(copy)


def _select_reading(certificate: Certificate, source: object, execution: ExecutionContext) -> Reading:
    claim = certificate.claim
    default_reading: Table | Hypergraph | InputError
    try:
        default_reading = _read_source(source, claim.read_options)
    except InputError as error:
        default_reading = error
    if not isinstance(default_reading, InputError) and matches_claim(claim, default_reading):
        return Reading(default_reading, claim.read_options)
    fallback = None
    for reading in _list_explicit_readings(certificate, source):
        execution.check("reading the data")
        if matches_claim(claim, reading.data):
            is_equivalent = isinstance(default_reading, Table) and _are_equivalent(
                default_reading, reading.data, claim
            )
            return Reading(reading.data, claim.read_options) if is_equivalent else reading
        fallback = fallback or Reading(reading.data, reading.options)
    if not isinstance(default_reading, InputError):
        return Reading(default_reading, claim.read_options)
    if fallback is None or certificate.version > 1:
        raise default_reading
    return fallback


def _read_source(source: object, options: Mapping[str, Any]) -> Table | Hypergraph:
    data: Table | Hypergraph = source(**options) if callable(source) else read(source, **options)
    return data


def _list_explicit_readings(certificate: Certificate, source: object) -> Iterator[Reading]:
    claim = certificate.claim
    if certificate.version == 1 and not callable(source):
        for data, options in migration.list_readings(source, claim):
            yield Reading(data, options, migration.NOTE)
    elif claim.resolved_options:
        options = {**claim.resolved_options, **claim.read_options}
        note = "the current defaults read this data differently, so the certificate's resolved options apply"
        with suppress(InputError):
            yield Reading(_read_source(source, options), options, note)
        if not callable(source):
            note = "the claim is about this data with its intervals compared as text"
            with suppress(InputError):
                yield Reading(*migration.read_intervals_as_text(source, options), note)


def _are_equivalent(table: Table, other_data: Table | Hypergraph, claim: Claim) -> bool:
    """Whether two readings pose the same problem, even if their values are numbered differently."""
    try:
        system = build_certified_content(table, claim.criterion)
        other_system = build_certified_content(other_data, claim.criterion)
    except InputError:
        return False
    if not (isinstance(system, System) and isinstance(other_system, System)):
        return False
    columns, other_columns = ((*content.attributes, *content.decisions) for content in (system, other_system))
    return (
        [column.name for column in columns] == [column.name for column in other_columns]
        and np.array_equal(system.rows, other_system.rows)
        and all(
            _have_same_cells(*pair, compare_order=uses_dominance(claim.criterion))
            for pair in zip(columns, other_columns, strict=True)
        )
    )


def _have_same_cells(column: Column, other_column: Column, *, compare_order: bool) -> bool:
    if column.kind != other_column.kind and (
        compare_order or {column.kind, other_column.kind} != {"nominal", "ordinal"}
    ):
        return False
    if compare_order and not np.array_equal(column.codes, other_column.codes):
        return False
    return (
        np.array_equal(column.codes == MISSING, other_column.codes == MISSING)
        and column.format_cells() == other_column.format_cells()
    )
