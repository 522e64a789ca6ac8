"""The certificate file. docs/certificates.md describes its format."""

import json
import os
import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import IO, Any

import numpy as np
from msgspec import UNSET
from msgspec.structs import astuple

from satred.certificates.claims import (
    ATTRIBUTES,
    MEMBERS,
    PROOF_LITERALS,
    SETS,
    VERSION,
    Certificate,
    Claim,
    WitnessedClause,
    check_set_limits,
)
from satred.certificates.definitions import DEFINITIONS
from satred.certificates.drup import DELETE, LiteralArray
from satred.certificates.required_clauses import check_criterion_supported
from satred.certificates.schema import Header, validate_header
from satred.data.costs import Costs, Group
from satred.data.hypergraph import HITTING_SET
from satred.data.io.cost_files import parse_costs
from satred.data.io.text import Text, get_source_name, read_text
from satred.data.limits import Limit
from satred.errors import InputError
from satred.formatting.messages import format_list, format_value
from satred.runtime.execution import ExecutionContext
from satred.runtime.files import FilePath

_MAGIC = "satred certificate"
_SECTIONS = ("reducts", "clauses", "proof", "end")
_BEFORE_SECTIONS = -1
_PROOF_SECTION = _SECTIONS.index("proof")
_END_SECTION = _SECTIONS.index("end")
_NUMBERS = r"(?:-?[1-9][0-9]{0,8}[ \t]++)*+0"
_SET_LINES = re.compile(rf"(?:[ \t]*+(?:{_NUMBERS}[ \t]*+)?\n)*+")
_PROOF_LINES = re.compile(rf"(?:[ \t]*+(?:(?:d[ \t]++)?{_NUMBERS}[ \t]*+)?\n)*+")
_NUMBERS_PER_WRITE = 1 << 18
_COST_DIGITS = Limit(100, "characters in a cost of a certificate")
_GROUPS = Limit(1000, "groups of costs in a certificate")


def build_header(claim: Claim) -> dict[str, Any]:
    header: dict[str, Any] = {
        "claim": claim.kind,
        "criterion": claim.criterion,
        "attributes": [*claim.attributes],
        "fingerprint": claim.fingerprint,
    }
    optional_fields = {
        "read": claim.read_options,
        "resolved": claim.resolved_options,
        "cuts": claim.cuts,
        "radius": claim.radius,
    }
    header |= {key: dict(value) for key, value in optional_fields.items() if value}
    header |= {
        key: [*names] for key, names in (("require", claim.require), ("forbid", claim.forbid)) if names
    }
    if claim.max_size is not None:
        header["max_size"] = claim.max_size
    if claim.costs is not None:
        header["costs"] = {name: str(cost) for name, cost in claim.costs.prices.items()}
        if groups := claim.costs.groups.items():
            header["groups"] = {
                name: {"fee": str(group.fee), "members": [*group.members]} for name, group in groups
            }
    return header


def parse_claim(document: Any, location: str) -> Claim:
    """Validate the decoded JSON header `document`, and convert it to a claim."""
    header = validate_header(document, location)
    check_criterion_supported(header.criterion, location)
    ATTRIBUTES.check(len(header.attributes), location)
    excluded_keys = ["costs" if header.claim == "all" else "max_size"]
    if header.costs is UNSET:
        excluded_keys.append("groups")
    if header.criterion == HITTING_SET or DEFINITIONS[header.criterion].relation == "context":
        excluded_keys += ["cuts", "radius"]
    if conflicting_keys := [key for key in excluded_keys if key in document]:
        raise InputError(f"{location}: {format_list(conflicting_keys)} conflicts with the rest of the claim")
    if unknown_names := sorted({*header.require, *header.forbid} - {*header.attributes}):
        raise InputError(f"{location}: {format_list(unknown_names)} is not an attribute")
    return Claim(
        kind=header.claim,
        criterion=header.criterion,
        attributes=header.attributes,
        fingerprint=header.fingerprint,
        read_options=document.get("read", {}),
        cuts=header.cuts,
        radius=header.radius,
        require=header.require,
        forbid=header.forbid,
        max_size=None if header.max_size is UNSET else header.max_size,
        costs=_parse_header_costs(header, location),
        resolved_options=document.get("resolved", {}),
    )


def _parse_header_costs(header: Header, location: str) -> Costs | None:
    if header.costs is UNSET:
        return None
    _GROUPS.check(len(header.groups), location)
    for amount in (*header.costs.values(), *(group.fee for group in header.groups.values())):
        _COST_DIGITS.check(len(amount), location)
    # `parse_costs` converts the strings to decimals.
    amounts: Any = header.costs
    groups = {name: Group(*astuple(group)) for name, group in header.groups.items()}
    try:
        return parse_costs(Costs(amounts, groups), header.attributes)
    except InputError as error:
        raise InputError(f"{location}: {error}") from None


def write_certificate(certificate: Certificate, file: IO[str], execution: ExecutionContext) -> None:
    file.write(f"{_MAGIC} {VERSION}\n{json.dumps(build_header(certificate.claim))}\n")
    clauses = ([clause.row, clause.other_row, *clause.attributes] for clause in certificate.clauses)
    for section, lines in (("reducts", certificate.reducts), ("clauses", clauses)):
        file.write(section + "\n")
        for line in lines:
            execution.check("writing the certificate")
            file.write(" ".join(map(str, [*line, 0])) + "\n")
    file.write("proof\n")
    tokens_by_number = {number: f"{number} " for number in np.unique(certificate.proof).tolist()}
    tokens_by_number |= {0: "0\n", DELETE: "d "}
    for start in range(0, len(certificate.proof), _NUMBERS_PER_WRITE):
        execution.check()
        numbers = certificate.proof[start : start + _NUMBERS_PER_WRITE].tolist()
        file.write("".join(map(tokens_by_number.__getitem__, numbers)))
    file.write("end\n")


def parse_numbers(lines: str) -> LiteralArray:
    """Parse well-formed `lines` of a section. The prefix "d" becomes DELETE."""
    lines = lines.replace("d", str(DELETE)).strip()
    return np.fromstring(lines, np.int32, sep=" ") if lines else np.zeros(0, np.int32)


def load_certificate(path: FilePath, execution: ExecutionContext) -> Certificate:
    """Read the certificate at `path`. The result is well-formed, but its claim is not verified."""
    name = os.fsdecode(path)
    not_certificate_message = (
        f"{get_source_name(name)} is not a satred certificate, which starts with '{_MAGIC} {VERSION}'"
    )
    try:
        text = read_text(name)
    except InputError as error:
        # A certificate has no `encoding` parameter, so undecodable data is not a certificate.
        if error.parameter == "encoding":
            raise InputError(not_certificate_message) from None
        raise
    version_line, line_number = _take_nonblank_line(text, 0)
    if not (version := re.fullmatch(rf"{_MAGIC} ([1-9][0-9]{{0,8}})", version_line)):
        raise InputError(not_certificate_message)
    if int(version[1]) > VERSION:
        raise InputError(
            f"{text.source} has format version {version[1]}, and this satred reads up to {VERSION}; "
            "upgrade satred"
        )
    header_line, line_number = _take_nonblank_line(text, line_number)
    try:
        # msgspec's decoder accepts duplicate keys, so it only validates the decoded header.
        header = json.loads(
            header_line, parse_int=_parse_bounded_int, object_pairs_hook=_reject_duplicate_keys
        )
    except ValueError, RecursionError:
        raise InputError(f"{text.format_location(line_number)}: the claim is corrupt or truncated") from None
    claim = parse_claim(header, text.format_location(line_number))
    reducts, clauses, proof = _parse_sections(text, line_number + 1, execution)
    attribute_count = len(claim.attributes)
    witnessed_clauses = [
        WitnessedClause(x, y, attributes)
        for x, y, *attributes in _split_sets(clauses, 2, attribute_count, f"{text.source}: clause")
    ]
    listed_reducts = _split_sets(reducts, 0, attribute_count, f"{text.source}: reduct")
    return Certificate(claim, listed_reducts, witnessed_clauses, proof, int(version[1]))


def _take_nonblank_line(text: Text, line_number: int) -> tuple[str, int]:
    """Consume the next non-blank line after `line_number`, and return it with its number."""
    for block in text.take_blocks():
        remainder = block.lstrip()
        line_number += block.count("\n", 0, len(block) - len(remainder))
        if remainder:
            content, _, remainder = remainder.partition("\n")
            text.blocks.appendleft(remainder)
            return content.strip(), line_number + 1
    return "", line_number + 1


def _parse_bounded_int(digits: str) -> int:
    if len(digits) > 100:
        raise ValueError
    return int(digits)


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Reject duplicate keys, so that a human reader and the verifier see the same values."""
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError
    return mapping


def _parse_sections(text: Text, line_number: int, execution: ExecutionContext) -> Iterator[LiteralArray]:
    """Yield the numbers of each section. `line_number` is that of the first unread line."""
    parts: list[LiteralArray] = []
    section, number_count = _BEFORE_SECTIONS, 0
    for block in chain(text.take_blocks(), [""]):
        if block and not block.endswith("\n"):
            block += "\n"
        while block:
            execution.check("reading the certificate")
            heading, is_proof = _SECTIONS[section + 1 : section + 2], section == _PROOF_SECTION
            match = (_PROOF_LINES if is_proof else _SET_LINES).match(block)
            valid_prefix = match[0] if match else ""
            parts.append(parse_numbers(valid_prefix))
            number_count += len(parts[-1])
            (PROOF_LITERALS if is_proof else MEMBERS).check(number_count - 3 * SETS.maximum, text.source)
            if number_count and section in (_BEFORE_SECTIONS, _END_SECTION):
                raise InputError(f"{text.format_location(line_number)}: numbers are outside the sections")
            line_number += valid_prefix.count("\n")
            if len(valid_prefix) == len(block):
                break
            next_line, _, block = block[len(valid_prefix) :].partition("\n")
            if (next_line.strip(),) != heading:
                expected = f"numbers that end in 0, or {heading[0]!r}" if heading else "nothing after 'end'"
                raise InputError(
                    f"{text.format_location(line_number)}: corrupt or truncated: "
                    f"expected {expected}, not {format_value(next_line)}"
                )
            if section != _BEFORE_SECTIONS:
                yield np.concatenate(parts)
            parts, number_count = [], 0
            section += 1
            line_number += 1
    if section != _END_SECTION:
        raise InputError(f"{text.source} is truncated: its last line is not 'end'")


def _split_sets(
    numbers: LiteralArray, row_field_count: int, attribute_count: int, location: str
) -> list[list[int]]:
    """Split `numbers` into lines of `row_field_count` row numbers and ascending attribute numbers."""
    ends = np.flatnonzero(numbers == 0)
    check_set_limits(
        len(ends), len(numbers) - (1 + row_field_count) * len(ends), attribute_count, location + "s"
    )
    flat_numbers = numbers.tolist()
    lines = [flat_numbers[end + 1 : next_end] for end, next_end in pairwise([-1, *ends.tolist()])]
    for ordinal, line in enumerate(lines, 1):
        members = line[row_field_count:]
        if (
            len(line) < row_field_count
            or min(line, default=1) < 1
            or max(members, default=0) > attribute_count
        ):
            raise InputError(f"{location} {ordinal:,} lacks a number, or has one out of range")
        if members != sorted(set(members)):
            raise InputError(
                f"{location} {ordinal:,} does not list its attributes once each, in ascending order"
            )
    return lines
