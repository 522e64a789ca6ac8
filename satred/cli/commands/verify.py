"""`satred verify`: check a certificate against its table."""

import argparse
from functools import partial

from satred.cli.exit_status import ExitStatus
from satred.cli.options import OUTPUT_OPTIONS, add_options
from satred.errors import InputError
lazy from satred.certificates import storage
lazy from satred.certificates.verification import verify_source
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.serialization import round_seconds, select_fields, serialize_notes
lazy from satred.data.examples import example
lazy from satred.runtime.execution import ExecutionContext


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", nargs="?", metavar="DATA", help="the table or hypergraph; it is read as the certificate says"
    )
    parser.add_argument("certificate", metavar="FILE", help="what --certificate wrote")
    parser.add_argument("--example", metavar="NAME", help="a bundled table in place of DATA")
    add_options(parser, OUTPUT_OPTIONS)


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    if (args.data is None) == (args.example is None):
        raise InputError("give DATA or --example NAME, and then the certificate: satred verify DATA FILE")
    if args.data == args.certificate == "-":
        raise InputError("only one of DATA and FILE can be standard input")
    console = invocation.console
    execution = ExecutionContext(invocation.remaining_seconds, progress=invocation.report_progress)
    certificate = storage.load_certificate(args.certificate, execution)
    source = partial(example, args.example) if args.data is None else args.data
    verdict = verify_source(certificate, source, execution)
    invocation.end_computation()
    seconds = execution.deadline.elapsed_seconds
    if args.json:
        console.print_json(
            {
                **select_fields(verdict, "holds", "fault", "part", "note"),
                "statement": verdict.claim,
                **select_fields(verdict, "decision", "rows"),
                **storage.build_header(verdict.certificate.claim),
                **serialize_notes(verdict.notes),
                "reducts": verdict.reducts,
                "seconds": round_seconds(seconds),
            }
        )
    else:
        console.print_escaped_lines(verdict.format_lines())
    for note in verdict.notes:
        console.print_summary_line(note)
    # Each proof step is a zero-terminated clause.
    step_count = (certificate.proof == 0).sum()
    sizes = (
        f"reducts {len(certificate.reducts):,}, clauses {len(certificate.clauses):,}, steps {step_count:,}"
    )
    console.print_summary_line(f"{args.certificate}: {sizes}; {seconds:.2f} s")
    return ExitStatus.SUCCESS if verdict else ExitStatus.NEGATIVE
