"""Checking a certificate against its data, without the engines and criteria that produced it."""

import json
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import MAX_PREC, Context, Decimal
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satred.certificates import drup, storage
from satred.certificates.claims import Certificate, Claim
from satred.certificates.definitions import PackedSets, uses_dominance
from satred.certificates.formula import generate_formula
from satred.certificates.required_clauses import (
    ClauseBlock,
    RequiredClauses,
    build_certified_content,
    list_attribute_numbers,
    pack_sets,
)
from satred.certificates.sources import matches_claim, read_certified_source
from satred.data.annotation import collect_notes
from satred.data.discretization.numeric import discretize_system
from satred.data.hypergraph import Hypergraph
from satred.data.notes import Note
from satred.data.table import System, Table
from satred.errors import InputError
from satred.formatting.display import Displayable, Records
from satred.formatting.messages import format_count, format_set
from satred.runtime.execution import ExecutionContext
from satred.runtime.files import FilePath
from satred.runtime.jit import compile_nonallocating

type WordMatrix = NDArray[np.uint64]

_STEPS_PER_CALL = 20_000_000


class _FalseClaimError(Exception):
    pass


@dataclass(frozen=True, eq=False, repr=False)
class Verdict(Displayable):
    """True if the certificate's claim holds."""

    certificate: Certificate
    source: str
    # The decision columns; None if the data is not what was certified.
    decision: tuple[str, ...] | None
    # The counts of the rows used and the rows read. Also None for a hypergraph.
    rows: tuple[int, int] | None
    # The first error, and the check that found it: "table", "clause", "reduct" or "proof".
    fault: str | None = None
    part: str | None = None
    # Set if the data matches only under a reading that the current defaults would not make.
    note: str | None = None
    notes: tuple[Note, ...] = ()

    @property
    def holds(self) -> bool:
        return self.fault is None

    def __bool__(self) -> bool:
        return self.holds

    @property
    def reducts(self) -> list[tuple[str, ...]]:
        """The reducts, in the certificate's order."""
        names = self.certificate.claim.attributes
        return [tuple(names[number - 1] for number in reduct) for reduct in self.certificate.reducts]

    @property
    def claim(self) -> str:
        """The statement, with every setting of the certificate, since it may be false without them."""
        claim = self.certificate.claim
        header = storage.build_header(claim)
        settings = [key for key in ("cuts", "radius", "require", "forbid") if key in header]
        parts = [_format_statement(self.certificate), f"under {claim.criterion}"]
        if settings:
            parts.append(f"with the stated {' and '.join(settings)}")
        if claim.read_options:
            parts.append(f"read with {shlex.join(_format_read_flags(claim.read_options))}")
        return ", ".join(parts)

    def format_lines(self) -> list[str]:
        """Return the result, and the data and settings that the claim depends on."""
        claim = self.certificate.claim
        header = storage.build_header(claim)
        details = {"data": self.source, "decision": ", ".join(self.decision or ())}
        details["attributes"] = ", ".join(claim.attributes)
        if self.rows:
            used_count, row_count = self.rows
            details["rows"] = f"{used_count:,}"
            if used_count < row_count:
                details["rows"] += f" of {row_count:,}; the others have no decision"
        for key in ("cuts", "radius", "require", "forbid", "costs", "groups"):
            details[key] = json.dumps(header[key], ensure_ascii=False) if key in header else ""
        details["note"] = self.note or ""
        failure_lines = [f"NOT verified: {self.fault}", f"  claim: {self.claim}"]
        lines = [f"verified: {self.claim}"] if self.holds else failure_lines
        return lines + [f"  {key}: {value}" for key, value in details.items() if value]

    def __str__(self) -> str:
        return "\n".join(self.format_lines())

    def __repr__(self) -> str:
        return f"<{self.format_lines()[0]}>"

    def format_caption(self) -> str:
        return "; ".join(self.format_lines())

    def build_records(self) -> Records:
        return Records(("reduct", "verified"), ((reduct, self.holds) for reduct in self.reducts))


def _format_read_flags(read_options: Mapping[str, Any]) -> Iterator[str]:
    """Yield the command-line arguments that correspond to the keywords `read_options`."""
    for key, argument in read_options.items():
        flag = "--" + key.replace("_", "-")
        if isinstance(argument, bool):
            yield from [flag] if argument else []
            continue
        if key == "order":
            argument = [f"{name}={','.join(values)}" if values else name for name, values in argument.items()]
        elif key == "missing_marks":
            argument = ",".join(argument)
        for value in argument if isinstance(argument, list) else [argument]:
            yield from (flag, str(value))


def verify(
    source: object,
    certificate: FilePath,
    *,
    time_limit: float | None = None,
    progress: Callable[[str], None] | None = None,
) -> Verdict:
    """Check a certificate file against its table or hypergraph. InputError if either cannot be read.

    A file or a data frame is read as the certificate says. A `Table` or `Hypergraph` is taken as it is.
    """
    execution = ExecutionContext(time_limit, progress=progress)
    return verify_source(storage.load_certificate(certificate, execution), source, execution)


def verify_source(certificate: Certificate, source: object, execution: ExecutionContext) -> Verdict:
    """Read `source` as it was read for `certificate`, and check the claim against it."""
    data, options, note = read_certified_source(certificate, source, execution)
    claim = replace(certificate.claim, read_options=options)
    return replace(verify_certificate(replace(certificate, claim=claim), data, execution), note=note)


def verify_certificate(
    certificate: Certificate, source: Table | Hypergraph, execution: ExecutionContext
) -> Verdict:
    claim = certificate.claim
    part = "table"
    decision = rows = None
    notes = source.notes
    try:
        if not matches_claim(claim, source):
            raise _FalseClaimError(f"{source.source} has changed, or is not the data that was certified")
        content = build_certified_content(source, claim.criterion)
        part = "clause"
        decision = tuple[str, ...]()
        if isinstance(content, System) and isinstance(source, Table):
            decision = tuple(column.name for column in content.decisions)
            rows = content.object_count, source.row_count
        required_clauses = RequiredClauses(
            content, claim.criterion, claim.cuts, claim.radius, source.source, execution
        )
        if isinstance(content, System) and isinstance(source, Table):
            # Bins that `reduce` would reject today leave only the reader's notes, and do not fail the check.
            with suppress(InputError):
                system = discretize_system(content, claim.cuts, claim.radius)
                dominance = uses_dominance(claim.criterion)
                notes = collect_notes(source, system, dominance=dominance, forbidden=claim.forbid)
        _check_clauses(certificate, required_clauses)
        part = "reduct"
        _check_constraints(certificate)
        _check_reducts(certificate, required_clauses, execution)
        part = "proof"
        _check_proof(certificate, execution)
    except _FalseClaimError as error:
        return Verdict(certificate, source.source, decision, rows, str(error), part, notes=notes)
    return Verdict(certificate, source.source, decision, rows, notes=notes)


def _format_attribute_set(claim: Claim, numbers: list[int]) -> str:
    return format_set(claim.attributes[number - 1] for number in numbers)


def _format_weight(claim: Claim, reduct: list[int]) -> str:
    if claim.costs is None:
        return f"size {len(reduct)}"
    names = {claim.attributes[number - 1] for number in reduct}
    fees = [group.fee for group in claim.costs.groups.values() if names.intersection(group.members)]
    amounts = [*map(claim.costs.prices.__getitem__, names), *fees]
    return f"cost {reduce(Context(prec=MAX_PREC).add, amounts, Decimal(0))}"


def _format_statement(certificate: Certificate) -> str:
    claim, reducts = certificate.claim, certificate.reducts
    count_text = format_count(len(reducts), "reduct")
    comparative = "cheaper" if claim.costs else "smaller"
    if claim.kind == "all":
        size_clause = "" if claim.max_size is None else f" of size at most {claim.max_size}"
        if not reducts:
            return f"there is no reduct{size_clause}"
        return f"{count_text}{size_clause}, and there is no other"
    if not reducts:
        return "a minimum, with no reduct given"
    measure = _format_weight(claim, max(reducts, key=claim.compute_weight))
    if claim.kind == "top":
        return f"{count_text} of up to {measure}, and no other is {comparative} than that"
    if claim.kind == "ties":
        return f"{count_text} of {measure}, and every other is {'costlier' if claim.costs else 'larger'}"
    return f"{_format_attribute_set(claim, reducts[0])} is a reduct of {measure}, and none is {comparative}"


def _check_clauses(certificate: Certificate, required_clauses: RequiredClauses) -> None:
    """Check that each clause is the separating set of two rows that must be separated."""
    claim, clauses = certificate.claim, certificate.clauses
    is_required = required_clauses.flag_required(ClauseBlock.from_clauses(clauses, len(claim.attributes)))
    if not is_required.all():
        clause = clauses[is_required.argmin()]
        raise _FalseClaimError(
            f"the clause {_format_attribute_set(claim, clause.attributes)} "
            f"does not follow from {required_clauses.format_witness(clause)}"
        )


def _check_constraints(certificate: Certificate) -> None:
    """Check the listed reducts against the claim's kind and constraints, and for duplicates."""
    claim, reducts = certificate.claim, certificate.reducts
    if (claim.kind != "all" and not reducts) or (claim.kind == "minimum" and len(reducts) > 1):
        raise _FalseClaimError(f"{len(reducts):,} reducts are listed for a minimum")
    required, forbidden = (
        {claim.variables[name] for name in names} for names in (claim.require, claim.forbid)
    )
    tie_weight = claim.compute_weight(reducts[0]) if claim.kind == "ties" else None
    seen_reducts: set[tuple[int, ...]] = set()
    for reduct in reducts:
        if tuple(reduct) in seen_reducts:
            fault = "is listed twice"
        elif not (required.issubset(reduct) and forbidden.isdisjoint(reduct)):
            fault = "lacks a required attribute, or has a forbidden one"
        elif claim.max_size is not None and len(reduct) > claim.max_size:
            fault = f"has more than {claim.max_size} attributes"
        elif tie_weight is not None and claim.compute_weight(reduct) != tie_weight:
            fault = f"does not tie with {_format_attribute_set(claim, reducts[0])}"
        else:
            seen_reducts.add(tuple(reduct))
            continue
        raise _FalseClaimError(f"{_format_attribute_set(claim, reduct)} {fault}")


def _check_reducts(
    certificate: Certificate, required_clauses: RequiredClauses, execution: ExecutionContext
) -> None:
    """Check that each reduct hits every required clause, and has a critical clause per attribute."""
    claim = certificate.claim
    attribute_count = len(certificate.claim.attributes)
    if not certificate.reducts:
        return
    reducts = pack_sets(certificate.reducts, attribute_count)
    necessary = reducts & pack_sets([[claim.variables[name] for name in claim.require]], attribute_count)

    def check_block(block: ClauseBlock) -> None:
        batch_size = 1 + _STEPS_PER_CALL // _view_as_words(reducts).size
        for start in range(0, len(block.sets), batch_size):
            execution.check()
            sets = _view_as_words(block.sets[start : start + batch_size])
            index, reduct_index = _find_unhit_set(sets, _view_as_words(reducts), _view_as_words(necessary))
            if index >= 0:
                unhit_clause = block.get_clause(start + index)
                raise _FalseClaimError(
                    f"{_format_attribute_set(claim, certificate.reducts[reduct_index])} is not a reduct: "
                    f"it has none of {_format_attribute_set(claim, unhit_clause.attributes)}, "
                    f"from {required_clauses.format_witness(unhit_clause)}"
                )

    def iterate_reduced_sets() -> Iterator[list[int]]:
        for index in np.flatnonzero((necessary != reducts).any(axis=1)):
            for number in list_attribute_numbers(reducts[index] & ~necessary[index]):
                yield [member for member in certificate.reducts[index] if member != number]

    clauses = ClauseBlock.from_clauses(
        sorted(certificate.clauses, key=lambda clause: len(clause.attributes)), attribute_count
    )
    check_block(clauses)
    # The stored clauses prove nearly every attribute necessary, so few subsets remain to be sorted.
    if required_clauses.should_sort(len(reducts)):
        check_block(required_clauses.find_unhit_clauses(certificate.reducts))
        check_block(required_clauses.find_unhit_clauses(iterate_reduced_sets()))
    else:
        # A superset of a clause that is hit is redundant. Filtering those saves time for many reducts.
        known_sets = _view_as_words(clauses.sets[: len(reducts)])
        batch_size = 1 + 10 * _STEPS_PER_CALL // (1 + known_sets.size)
        for block in required_clauses.iterate_blocks():
            for start in range(0, len(block.sets), batch_size):
                execution.check()
                sets = _view_as_words(block.sets[start : start + batch_size])
                is_new = np.empty(len(sets), np.bool_)
                _flag_unsubsumed_sets(sets, known_sets, is_new)
                new_indices = start + np.flatnonzero(is_new)
                check_block(ClauseBlock._make(array[new_indices] for array in block))
    if len(non_minimal_indices := np.flatnonzero((necessary != reducts).any(axis=1))):
        index = non_minimal_indices[0]
        redundant_attribute = list_attribute_numbers(reducts[index] & ~necessary[index])[0]
        raise _FalseClaimError(
            f"{_format_attribute_set(claim, certificate.reducts[index])} is not a reduct: "
            f"it preserves without {claim.attributes[redundant_attribute - 1]}"
        )


def _view_as_words(sets: PackedSets) -> WordMatrix:
    return sets.view(np.uint64)


@compile_nonallocating
def _flag_unsubsumed_sets(sets: WordMatrix, known_sets: WordMatrix, is_new: NDArray[np.bool_]) -> None:
    """Set `is_new` (sets,) to whether each of `sets` contains none of `known_sets`.

    `sets` and `known_sets` are bit rows of shape (count, word_count).
    """
    for index in range(len(sets)):
        is_new[index] = True
        for known_index in range(len(known_sets)):
            word = 0
            while word < sets.shape[1] and not known_sets[known_index, word] & ~sets[index, word]:
                word += 1
            if word == sets.shape[1]:
                is_new[index] = False
                break


@compile_nonallocating
def _find_unhit_set(sets: WordMatrix, reducts: WordMatrix, necessary: WordMatrix) -> tuple[int, int]:
    """Return the indices of a set and a reduct that are disjoint, or (-1, -1).

    `sets` is (sets, word_count); `reducts` and `necessary` are (reducts, word_count). An attribute that
    is the only one of its reduct to hit a set is added to that reduct's row of `necessary`.
    """
    for reduct_index in range(len(reducts)):
        for set_index in range(len(sets)):
            hit_word_count, last_hit_word = 0, 0
            for word in range(sets.shape[1]):
                if sets[set_index, word] & reducts[reduct_index, word]:
                    hit_word_count, last_hit_word = hit_word_count + 1, word
            if not hit_word_count:
                return set_index, reduct_index
            intersection = sets[set_index, last_hit_word] & reducts[reduct_index, last_hit_word]
            if hit_word_count == 1 and not intersection & (intersection - np.uint64(1)):
                necessary[reduct_index, last_hit_word] |= intersection
    return -1, -1


def _check_proof(certificate: Certificate, execution: ExecutionContext) -> None:
    claim, clauses = certificate.claim, (clause.attributes for clause in certificate.clauses)
    terminated_clauses = (
        [*clause, 0]
        for clause in generate_formula(claim, certificate.reducts, clauses, "the certificate", execution)
    )
    literals = np.fromiter(chain.from_iterable(terminated_clauses), np.int32)
    variable_count = max(len(claim.weights), int(np.abs(literals).max(initial=0)))
    if proof_error := drup.find_proof_error(literals, variable_count, certificate.proof, execution):
        comparative = "cheaper" if claim.costs else "smaller"
        goal = f"none is {comparative}" if claim.kind == "minimum" else "no reduct is missing"
        raise _FalseClaimError(f"the proof does not show that {goal}: {proof_error}")
