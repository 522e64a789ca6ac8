"""`satred check`: test whether a set of attributes is a reduct."""

import argparse

from satred.cli.exit_status import ExitStatus
from satred.cli.options import parse_names
from satred.cli.reduction_options import add_constraint_arguments, add_reduction_arguments, create_reduction
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.serialization import serialize_metadata
lazy from satred.cli.summary import print_summary
lazy from satred.reduction.results import Witness


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_reduction_arguments(parser)
    add_constraint_arguments(parser)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="the attributes, or a line that `all` printed"
    )


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    if args.example is not None and args.file is not None:
        # With --example, the first positional argument is an attribute name.
        args.file, args.names = None, [args.file, *args.names]
    console = invocation.console
    reduction = create_reduction(args, invocation)
    names = parse_names(args.names, reduction.attributes)
    check = reduction.check(names, time_limit=invocation.remaining_seconds)
    measure = None
    if reduction.criterion_definition.parameters.settings:
        measure = reduction.compute_measure(names, time_limit=invocation.remaining_seconds)
    invocation.end_computation()
    if args.json:
        witness = check.missed and _serialize_witness(check.missed)
        fields = {
            "preserves": check.preserves,
            "minimal": check.minimal,
            "witness": witness if check.smaller is None else {"smaller": check.smaller},
            "reasons": {name: _serialize_witness(reason) for name, reason in check.reasons.items()},
        }
        if measure is not None:
            fields["measure"] = measure._asdict()
        console.print_json(fields | serialize_metadata(check.metadata))
    else:
        reason_lines = (f"  {name}: {reason}" for name, reason in check.reasons.items())
        console.print_escaped_lines([str(check), *reason_lines, *([] if measure is None else [str(measure)])])
    print_summary(reduction, check.metadata, "a reduct" if check else "not a reduct", invocation)
    return ExitStatus.SUCCESS if check else ExitStatus.NEGATIVE


def _serialize_witness(witness: Witness) -> dict[str, object]:
    fields: dict[str, object] = {"clause": witness.clause, "rows": witness.rows or None}
    if witness.unless_without:
        fields["unless_without"] = witness.unless_without
    return fields
