"""`satred encode`: export the problem for an external solver."""

import argparse

from satred.cli.exit_status import ExitStatus
from satred.cli.reduction_options import add_constraint_arguments, add_reduction_arguments, create_reduction
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.serialization import select_fields, serialize_metadata
lazy from satred.cli.summary import print_summary
lazy from satred.reduction.encoding import encode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="a name that ends in .cnf, .wcnf, .lp, .mps or .dat",
    )
    parser.add_argument(
        "--costs", metavar="FILE", help="rows of name, cost: the objective of .wcnf, .lp, .mps"
    )
    add_reduction_arguments(parser)
    add_constraint_arguments(parser)


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    reduction = create_reduction(args, invocation)
    encoding = encode(reduction, args.output, args.costs, time_limit=invocation.remaining_seconds)
    invocation.end_computation()
    if args.json:
        fields = select_fields(encoding, "path", "map_path", "variables")
        invocation.console.print_json(fields | serialize_metadata(encoding.metadata))
    print_summary(reduction, encoding.metadata, str(encoding), invocation)
    return ExitStatus.SUCCESS
