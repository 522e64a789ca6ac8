"""The summary on standard error: the input, the criterion, the engine and the status of the result."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

lazy import numpy as np

from satred.cli.console import Console
from satred.cli.flags import get_flag_name
from satred.cli.invocation import Invocation
from satred.errors import TimeLimitError
lazy from satred.bitsets.bits import Bits
lazy from satred.criteria.audit import count_non_preserving
lazy from satred.criteria.parameters import PARAMETER_NAMES
lazy from satred.data.hypergraph import Hypergraph
lazy from satred.data.notes import Note
lazy from satred.data.table import System, Table
lazy from satred.formatting.messages import format_count, join_names
lazy from satred.reduction.reduction import Reduction
lazy from satred.reduction.results import Metadata
lazy from satred.runtime.execution import ExecutionContext

_HEADLINE_KINDS = ("decision", "row-names", "missing")
_MAX_LINES_PER_KIND = 16


def print_summary(
    reduction: Reduction,
    metadata: Metadata,
    status_line: str,
    invocation: Invocation,
    sample: Sequence[Bits] = (),
) -> None:
    """`sample` holds batches of the printed reducts, which are audited if the criterion is approximate."""
    console = invocation.console
    if console.quiet:
        return
    if isinstance(reduction.source, Hypergraph):
        definition = "a reduct meets every edge"
    else:
        definition = f"a reduct preserves {reduction.criterion_definition.preserves}"
    if metadata.clauses is None:
        clause_count_text = "clauses not all built"
    else:
        clause_count_text = format_count(metadata.clauses, "minimal clause")
    lines = [
        *_format_source(reduction.source, reduction.system, reduction.notes, reduction.consistent),
        f"criterion {metadata.criterion}: {definition}",
        *_format_constraints(metadata.settings or reduction.settings),
        f"engine {metadata.engine}, {clause_count_text}, {metadata.seconds:.2f} s",
        *_audit_sample(reduction, sample, invocation),
        status_line,
    ]
    for line in lines:
        console.print_summary_line(line)


def print_source_summary(
    source: Table | Hypergraph,
    system: System | None,
    notes: Sequence[Note],
    console: Console,
    consistent: bool | None = None,
) -> None:
    if not console.quiet:
        for line in _format_source(source, system, notes, consistent):
            console.print_summary_line(line)


def format_reduct_count(reduct_count: int, max_size: int | None) -> str:
    text = format_count(reduct_count, "reduct")
    return text if max_size is None else f"{text} of at most {format_count(max_size, 'attribute')}"


def _audit_sample(reduction: Reduction, sample: Sequence[Bits], invocation: Invocation) -> Iterator[str]:
    """Report how many reducts in `sample` violate the exact criterion that this one approximates."""
    if reduction.system is None or not (exact_name := reduction.criterion_definition.approximates):
        return
    failure_count = None
    if sample and not invocation.watchdog.interrupted:
        with suppress(TimeLimitError):
            execution = ExecutionContext(invocation.remaining_seconds)
            failure_count = count_non_preserving(
                reduction.criterion, reduction.system, np.concatenate(sample), execution
            )
    prefix = f"of {format_count(sum(map(len, sample)), 'reduct')} checked"
    if failure_count is None:
        yield f"a reduct of the published matrix need not preserve {exact_name}"
    elif failure_count:
        advice = f"use --criterion {exact_name}"
        yield f"WARNING: {prefix}, {failure_count:,} would not preserve {exact_name}; {advice}"
    else:
        yield f"{prefix}, every one preserves {exact_name}"


def _format_constraints(settings: Mapping[str, Any]) -> Iterator[str]:
    if flags := [f"{get_flag_name(name)} {settings[name]}" for name in PARAMETER_NAMES if name in settings]:
        yield f"parameters: {' '.join(flags)}"
    if "object" in settings:
        yield f"local: for row {settings['object']} only"
    if "allowance" in settings:
        pair_count_text = format_count(settings["required_pairs"], "required pair")
        yield f"approximate: up to {settings['allowance']:,} of {pair_count_text} may stay unseparated"
    for key, label in (("require", "required"), ("forbid", "forbidden")):
        if key in settings:
            yield f"{label}: {join_names(settings[key])}"


def _format_source(
    source: Table | Hypergraph, system: System | None, notes: Sequence[Note], consistent: bool | None
) -> Iterator[str]:
    """A headline with the dimensions and the short notes, then a line for each other note."""
    if isinstance(source, Hypergraph):
        edge_count_text = format_count(source.edge_count, "edge")
        yield f"{source.source}: a hypergraph with {edge_count_text} on {len(source.vertices):,} vertices"
        yield from notes
        return
    assert system is not None
    headline_notes = [note for note in notes if note.kind in _HEADLINE_KINDS and note not in source.notes]
    headline_kinds = {note.kind for note in headline_notes}
    phrases = [format_count(system.object_count, "row"), format_count(len(system.attributes), "attribute")]
    if "decision" not in headline_kinds:
        phrases.append("no decision")
    phrases += headline_notes
    if "missing" not in headline_kinds:
        phrases.append("0 missing cells")
    if consistent is not None:
        phrases.append("consistent" if consistent else "inconsistent")
    yield f"{source.source}: {', '.join(phrases)}"
    count_by_kind = Counter[str]()
    for note in notes:
        if note not in headline_notes:
            count_by_kind[note.kind] += 1
            if count_by_kind[note.kind] <= _MAX_LINES_PER_KIND:
                yield note
    for kind, note_count in count_by_kind.items():
        if note_count > _MAX_LINES_PER_KIND:
            yield f"--json lists {format_count(note_count - _MAX_LINES_PER_KIND, 'more note')} of kind {kind}"
