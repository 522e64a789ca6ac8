"""`satred minimum`: find reducts of minimum size or cost."""

import argparse

from satred.cli.certifier import Certifier, add_certificate_argument
from satred.cli.exit_status import ExitStatus
from satred.cli.options import get_option_values
from satred.cli.reduction_options import add_constraint_arguments, add_reduction_arguments, create_reduction
from satred.errors import InputError
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.serialization import select_fields, serialize_metadata
lazy from satred.cli.summary import print_summary
lazy from satred.cli.writers import ReductWriter
lazy from satred.data.io.writing import check_output_name
lazy from satred.reduction.results import Minimum


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="list every reduct that ties for the minimum")
    parser.add_argument("--limit", type=int, metavar="N", help="with --all, stop after N reducts")
    parser.add_argument("--top", type=int, metavar="K", help="list the K cheapest reducts, in order")
    parser.add_argument(
        "--costs", metavar="FILE", help="rows of name, cost and maybe group: find a cheapest reduct"
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write the columns of the (first) reduct, as CSV or TSV"
    )
    add_certificate_argument(parser)
    add_reduction_arguments(parser)
    add_constraint_arguments(parser)


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    console = invocation.console
    reduction = create_reduction(args, invocation)
    if args.output is not None:
        if reduction.system is None:
            raise InputError(f"-o needs a table, and {reduction.source.source} is a hypergraph")
        check_output_name(args.output)
    certifier = Certifier(args, reduction, invocation)
    options = get_option_values(args, ("all", "limit", "top"))
    minimum = invocation.compute_result(
        lambda: reduction.minimum(certifier.costs, **options, time_limit=invocation.remaining_seconds)
    )
    writer = ReductWriter(reduction.attributes, args.json, console)
    for batch in certifier.record_batches(minimum.batches):
        writer.write_batch(batch)
    writer.close(_serialize_minimum(minimum) | certifier.write_certificate(minimum.complete))
    reached_limit = minimum.optimal and args.limit is not None and minimum.count >= args.limit
    status = invocation.get_result_status(minimum.complete, truncated=reached_limit)
    status_line = minimum.summary if reached_limit else invocation.append_stop_cause(minimum.summary, status)
    status_line = writer.append_empty_set_remark(status_line)
    print_summary(reduction, minimum.metadata, status_line, invocation, writer.sample)
    if minimum.costs and args.costs:
        console.print_summary_line("costs: " + ", ".join(map(str, minimum.costs)))
    if args.output is not None and minimum.reduct is not None:
        reduction.write(minimum.reduct, args.output, [args.costs])
        console.print_summary_line(f"wrote {args.output}")
    return certifier.report_result(invocation.get_exit_status(status))


def _serialize_minimum(minimum: Minimum) -> dict[str, object]:
    fields = select_fields(minimum, "size", "cost", "optimal", "lower_bound", "complete")
    fields |= {name: value for name, value in select_fields(minimum, "groups", "costs").items() if value}
    if minimum.unseparated is not None:
        fields["unseparated"] = minimum.unseparated
    return fields | serialize_metadata(minimum.metadata)
