"""`satred heuristic`: run one heuristic and check its result."""

import argparse

from satred.cli.exit_status import ExitStatus
from satred.cli.reduction_options import add_constraint_arguments, add_reduction_arguments, create_reduction
from satred.heuristics.registry import HEURISTICS, get_heuristic
lazy from satred.bitsets import bits
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.serialization import select_fields, serialize_metadata
lazy from satred.cli.summary import print_summary
lazy from satred.cli.writers import ReductWriter
lazy from satred.heuristics.selection import heuristic


def add_arguments(parser: argparse.ArgumentParser) -> None:
    methods = "; ".join(f"{entry.name} ({entry.description})" for entry in HEURISTICS.values())
    parser.add_argument("name", metavar="NAME", help=methods)
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for genetic (default: 0)")
    add_reduction_arguments(parser)
    add_constraint_arguments(parser)


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    get_heuristic(args.name)  # Rejects an unknown name before the input is read.
    reduction = create_reduction(args, invocation)
    selection = invocation.compute_result(
        lambda: heuristic(args.name, reduction, seed=args.seed, time_limit=invocation.remaining_seconds)
    )
    writer = ReductWriter(reduction.attributes, args.json, invocation.console)
    if selection.attributes is not None:
        subset = reduction.encode_subset(selection.attributes)
        writer.write_batch(bits.from_subsets([subset], len(reduction.attributes)))
    fields = select_fields(selection, "heuristic", "seed", "size", "preserves", "minimal", "complete")
    writer.close(fields | serialize_metadata(selection.metadata))
    status = invocation.get_result_status(selection.complete)
    status_line = writer.append_empty_set_remark(invocation.append_stop_cause(selection.summary, status))
    print_summary(reduction, selection.metadata, status_line, invocation)
    return invocation.get_exit_status(status)
