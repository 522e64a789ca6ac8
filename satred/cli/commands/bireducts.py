"""`satred bireducts`: list the pairs of a minimal set of attributes and a maximal set of rows."""

import argparse

from satred.cli.exit_status import ExitStatus
from satred.cli.reduction_options import add_reduction_arguments, create_reduction
from satred.cli.source import load_table
lazy from satred.bitsets.bits import Bits
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.serialization import serialize_metadata
lazy from satred.cli.summary import print_source_summary
lazy from satred.cli.writers import JsonListWriter, SetSerializer
lazy from satred.formatting.messages import format_count
lazy from satred.runtime.status import Status
lazy from satred.theory.bireducts import DEFAULT_CRITERION, bireducts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--epsilon", dest="max_excluded", metavar="FRACTION", help="exclude at most this fraction of the rows"
    )
    parser.add_argument("--limit", type=int, metavar="N", help="stop after N bireducts")
    add_reduction_arguments(parser, with_parameters=False)


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    console, args.criterion = invocation.console, args.criterion or DEFAULT_CRITERION
    reduction = create_reduction(args, invocation, load_table(args))
    listing = bireducts(
        reduction, epsilon=args.max_excluded, limit=args.limit, time_limit=invocation.remaining_seconds
    )
    serializers = [SetSerializer(names, args.json) for names in (reduction.attributes, listing.row_names)]
    template = b'{"attributes": %b, "excluded": %b}' if args.json else b"%b excluding %b\n"
    json_writer, printed_count = JsonListWriter("bireducts", console), 0

    def print_batch(batch: Bits) -> None:
        nonlocal printed_count
        sides = map(SetSerializer.serialize_sets, serializers, listing.split_batch(batch), strict=True)
        items = [template % pair for pair in zip(*sides, strict=True)]
        if args.json:
            json_writer.write_items(items)
        else:
            console.write(b"".join(items))
        printed_count += len(items)
        console.flush()

    status = invocation.stream_listing(listing.packed(), print_batch, lambda: listing.complete)
    complete = status == Status.COMPLETE
    if args.json:
        json_writer.close(
            {"count": printed_count, "complete": complete} | serialize_metadata(listing.metadata)
        )
    print_source_summary(reduction.source, reduction.system, listing.notes, console, reduction.consistent)
    console.print_summary_line(
        invocation.format_listing_status(format_count(printed_count, "bireduct"), status)
    )
    return ExitStatus.NEGATIVE if complete and not printed_count else invocation.get_exit_status(status)
