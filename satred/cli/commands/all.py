"""`satred all`: list every reduct."""

import argparse

from satred.cli.certifier import Certifier, add_certificate_argument
from satred.cli.exit_status import ExitStatus
from satred.cli.reduction_options import add_constraint_arguments, add_reduction_arguments, create_reduction
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.serialization import serialize_metadata
lazy from satred.cli.summary import format_reduct_count, print_summary
lazy from satred.cli.writers import ReductWriter
lazy from satred.runtime.status import Status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--limit", type=int, metavar="N", help="stop after N reducts")
    parser.add_argument("--max-size", type=int, metavar="K", help="only reducts of at most K attributes")
    add_certificate_argument(parser)
    add_reduction_arguments(parser)
    add_constraint_arguments(parser)


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    reduction = create_reduction(args, invocation)
    certifier = Certifier(args, reduction, invocation)
    listing = reduction.reducts(args.max_size, args.limit, time_limit=invocation.remaining_seconds)
    writer = ReductWriter(reduction.attributes, args.json, invocation.console)
    batches = certifier.record_batches(listing.packed())
    status = invocation.stream_listing(batches, writer.write_batch, lambda: listing.complete)
    complete, metadata = status == Status.COMPLETE, listing.metadata
    fields = {"count": writer.count, "complete": complete} | serialize_metadata(metadata)
    writer.close(fields | certifier.write_certificate(complete))
    status_line = invocation.format_listing_status(format_reduct_count(writer.count, args.max_size), status)
    print_summary(reduction, metadata, writer.append_empty_set_remark(status_line), invocation, writer.sample)
    if complete and not writer.count and args.max_size is None:
        return certifier.report_result(ExitStatus.NEGATIVE)
    return certifier.report_result(invocation.get_exit_status(status))
