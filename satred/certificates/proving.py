"""Writing a certificate: a SAT solver proves that a result omits no reduct."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import IO, Any

import numpy as np
from pysat.solvers import Glucose4

from satred.bitsets import bits
from satred.bitsets.bits import Bits
from satred.certificates import storage
from satred.certificates.claims import PROOF_LITERALS, Certificate, Claim, WitnessedClause, check_set_limits
from satred.certificates.drup import LiteralArray
from satred.certificates.formula import generate_formula
from satred.certificates.required_clauses import (
    RequiredClauses,
    build_certified_content,
    check_criterion_supported,
    compute_fingerprint,
    pack_sets,
)
from satred.certificates.schema import Count, RecordedOptions
from satred.certificates.sources import resolve_options
from satred.data import limits
from satred.data.io.cost_files import parse_costs
from satred.data.options import check_counts, materialize_iterators, parse_names, parse_orders
from satred.errors import InputError, SatredError, TimeLimitError
from satred.formatting.messages import format_set
from satred.reduction.reduction import Reduction, reduce
from satred.runtime.execution import ExecutionContext
from satred.runtime.files import FilePath, open_output

_LOCATION = "certificate"
# The solver starts with this number of the shortest clauses; others are added when a model violates them.
_INITIAL_CLAUSE_COUNT = 2000
_CLAUSES_PER_MODEL = 64
_CONFLICTS_PER_SLICE = 200
# Below the input size limit, with a margin for the other sections, so that the file can be read.
_PROOF_BYTES = limits.Limit(400_000_000, "bytes in a certificate's proof")


def certify(
    source: object,
    path: FilePath,
    criterion: str | None = None,
    *,
    minimum: bool = False,
    max_size: int | None = None,
    costs: object = None,
    all: bool = False,
    top: int | None = None,
    time_limit: float | None = None,
    **options: Any,
) -> list[tuple[str, ...]]:
    """Find every reduct, or with `minimum` a smallest or cheapest, and save them with a proof. Returns them.

    `max_size` is as in `Reduction.reducts`; `costs`, `all` and `top` as in `Reduction.minimum`; the rest as
    in `reduce`. At the time limit this raises TimeLimitError, and writes nothing. See docs/certificates.md.
    """
    has_minimum_options = costs is not None or all or top is not None
    if (minimum and max_size is not None) or (has_minimum_options and not minimum):
        raise InputError("`costs`, `all` and `top` require `minimum=True`, and `max_size` excludes it")
    options = materialize_iterators(options)
    reduction = reduce(source, criterion, **options)
    execution = reduction.start_execution(time_limit)
    kind = get_minimum_claim_kind(all, top) if minimum else "all"
    prover = Prover(reduction, kind, options, execution, max_size, costs)
    input_paths = [reduction.source.source, costs if isinstance(costs, str | os.PathLike) else None]
    with open_output(path, input_paths) as file:
        remaining_seconds = execution.deadline.remaining_seconds
        if minimum:
            result = reduction.minimum(prover.claim.costs, all=all, top=top, time_limit=remaining_seconds)
            if not result.complete:
                raise TimeLimitError(f"`time_limit={time_limit}` expired, so no certificate was written")
            batches: Iterable[Bits] = result.batches
        else:
            batches = reduction.reducts(max_size, time_limit=remaining_seconds).packed()
        for _ in prover.record_batches(batches):
            prover.check_size()
        prover.write(file)
    return [tuple(reduction.attributes[number - 1] for number in reduct) for reduct in prover.reducts]


def get_minimum_claim_kind(all: bool, top: int | None) -> str:
    return "ties" if all else "minimum" if top is None else "top"


def _serialize_read_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords of `read` that differ from their defaults, as JSON values."""
    converters: dict[object, Callable[[Any], Any]] = {
        list[str]: lambda names: [*parse_names(names)],
        dict[str, list[str]]: lambda orders: {
            name: [*values] for name, values in parse_orders(orders).items()
        },
        Count: int,
        bool: bool,
        str: str,
    }
    serialized = {}
    for key, value_type in RecordedOptions.__annotations__.items():
        if options.get(key) is not None:
            value = converters[value_type](options[key])
            # Empty `missing_marks` and `skip_lines=0` differ from the defaults, which detect them.
            if (value or key in ("missing_marks", "skip_lines")) and (key, value) != ("missing", "wildcard"):
                serialized[key] = value
    return serialized


class Prover:
    """Construct it before the search: the constructor rejects what certificates do not support."""

    def __init__(
        self,
        reduction: Reduction,
        kind: str,
        options: Mapping[str, Any],
        execution: ExecutionContext,
        max_size: int | None = None,
        costs: object = None,
    ) -> None:
        """`options` contains the keywords with which the table was read; other keys are ignored."""
        check_criterion_supported(reduction.criterion, _LOCATION)
        check_counts(max_size=max_size)
        settings, names = reduction.settings, reduction.attributes
        unsupported = [*reduction.criterion_definition.parameters.settings]
        unsupported += [name for name in ("object", "tolerate") if settings.get(name, 0) != 0]
        if unsupported:
            raise InputError(f"a certificate does not support `{unsupported[0]}`")
        content = build_certified_content(reduction.source, reduction.criterion)
        cuts = {name: [*map(str, value)] for name, value in settings.get("cuts", {}).items()}
        radius = {name: str(value) for name, value in settings.get("radius", {}).items()}
        self._required_clauses = RequiredClauses(
            content, reduction.criterion, cuts, radius, reduction.source.source, execution
        )
        read_options = _serialize_read_options(options)
        claim = Claim(
            kind,
            reduction.criterion,
            names,
            compute_fingerprint(content),
            read_options,
            cuts,
            radius,
            settings.get("require", ()),
            settings.get("forbid", ()),
            None if max_size is None else min(int(max_size), max(len(names), 10**9)),
            None if costs is None else parse_costs(costs, names),
            resolve_options(reduction.source, reduction.criterion, read_options),
        )
        # Round-trip through the header, so that the proof is about the claim that the verifier parses.
        self.claim = storage.parse_claim(storage.build_header(claim), _LOCATION)
        self.reducts: list[list[int]] = []
        self._reduction, self._execution = reduction, execution
        self._reduct_count = self._member_count = 0

    def record_batches(self, batches: Iterable[Bits]) -> Iterator[Bits]:
        """Yield `batches` unchanged, and store their reducts while they are within the size limits."""
        for batch in batches:
            self._reduct_count += len(batch)
            self._member_count += int(bits.count_members(batch).sum())
            try:
                self.check_size()
                self.reducts += bits.to_lists(batch, first=1)
            except InputError:
                self.reducts.clear()
            yield batch

    def check_size(self) -> None:
        check_set_limits(self._reduct_count, self._member_count, len(self.claim.attributes), _LOCATION)

    def write(self, file: IO[str]) -> None:
        """Prove that the recorded reducts are the complete result, and write the certificate to `file`."""
        self.check_size()
        clauses, proof = self._refute_formula()
        certificate = Certificate(self.claim, self.reducts, self._find_witnesses(clauses), proof)
        storage.write_certificate(certificate, file, self._execution)

    def _refute_formula(self) -> tuple[list[list[int]], LiteralArray]:
        """Return the clauses that the solver needed, and its refutation."""
        execution = self._execution
        attribute_count = len(self.claim.attributes)
        problem = self._reduction.build_table_problem(execution)
        clauses = bits.to_lists(problem.sample_clauses(execution).clauses[:_INITIAL_CLAUSE_COUNT], first=1)
        with Glucose4(with_proof=True) as solver:
            solver.append_formula(generate_formula(self.claim, self.reducts, clauses, _LOCATION, execution))
            while self._is_satisfiable(solver):
                selected = bits.make_subset(
                    literal - 1 for literal in solver.get_model()[:attribute_count] if literal > 0
                )
                sample = problem.sample_clauses(execution).clauses
                violated_sample = sample[~bits.flag_intersecting(sample, selected)][:_CLAUSES_PER_MODEL]
                violated_clauses = bits.to_lists(violated_sample, first=1) or [
                    [attribute + 1 for attribute in bits.list_members(clause.positive)]
                    for clause in problem.find_violated_clauses(selected, execution)
                ]
                if not violated_clauses:
                    omitted_set = format_set(self._reduction.decode_subset(selected))
                    raise SatredError(f"the answer is wrong: {omitted_set} is also preserving")
                solver.append_formula(violated_clauses)
                clauses += violated_clauses
            check_set_limits(len(clauses), sum(map(len, clauses)), attribute_count, _LOCATION)
            return clauses, self._extract_proof(solver)

    def _is_satisfiable(self, solver: Glucose4) -> bool:
        """Solve in slices, to check the deadline. With `expect_interrupt`, PySAT leaves SIGINT alone."""
        descriptor = solver.prfile.fileno()
        while True:
            self._execution.check(f"proving: {solver.accum_stats()['conflicts']:,} conflicts so far")
            _PROOF_BYTES.check(os.fstat(descriptor).st_size, _LOCATION)
            solver.conf_budget(_CONFLICTS_PER_SLICE)
            if (satisfiable := solver.solve_limited(expect_interrupt=True)) is not None:
                return bool(satisfiable)

    def _extract_proof(self, solver: Glucose4) -> LiteralArray:
        lines = iter(solver.get_proof())
        parts = []
        while part := " ".join(islice(lines, 50_000)):
            self._execution.check()
            parts.append(storage.parse_numbers(part))
        # The solver may continue after the empty clause, or omit it if the formula contains it.
        proof = np.concatenate([*parts, np.zeros(1, np.int32)])
        proof = proof[: 1 + np.argmax((proof == 0) & (np.roll(proof, 1) == 0))]
        PROOF_LITERALS.check(len(proof), _LOCATION)
        return proof

    def _find_witnesses(self, clauses: list[list[int]]) -> list[WitnessedClause]:
        """Return each of `clauses` with a pair of rows that requires it."""
        attribute_count = len(self.claim.attributes)
        if self._required_clauses.should_sort(len(clauses)):
            # A pair may yield a subset of the clause, which keeps the proof valid.
            unhit_clauses = self._required_clauses.find_unhit_clauses(
                {*range(1, attribute_count + 1)}.difference(members) for members in clauses
            )
            if len(unhit_clauses.sets) < len(clauses):
                raise SatredError("a clause is not required by any pair of rows")
            return [*map(unhit_clauses.get_clause, range(len(clauses)))]
        sets = pack_sets(clauses, attribute_count)
        pending_clauses = {members.tobytes(): clause for members, clause in zip(sets, clauses, strict=True)}
        hash_filter = np.zeros(1 << 22, np.bool_)
        hash_filter[_hash_sets(sets)] = True
        witnessed_clauses: list[WitnessedClause] = []
        for block in self._required_clauses.iterate_blocks() if pending_clauses else ():
            for index in np.flatnonzero(hash_filter[_hash_sets(block.sets)]).tolist():
                if (clause := pending_clauses.pop(block.sets[index].tobytes(), None)) is not None:
                    witnessed_clauses.append(
                        WitnessedClause(int(block.rows[index]), int(block.other_rows[index]), clause)
                    )
            if not pending_clauses:
                break
        if pending_clauses:
            names = format_set(self.claim.attributes[number - 1] for number in pending_clauses.popitem()[1])
            raise SatredError(f"no pair of rows requires the clause {names}")
        return witnessed_clauses


def _hash_sets(sets: np.ndarray) -> np.ndarray:
    """Return a 22-bit hash of each of the packed `sets`."""
    hashes = np.zeros(len(sets), np.uint64)
    for word in sets.view(np.uint64).T:
        hashes = (hashes ^ hashes >> np.uint64(29) ^ word) * np.uint64(0x9E3779B97F4A7C15)
    return (hashes >> np.uint64(42)).astype(np.intp)
