"""`satred core`: classify each attribute as core, useful or redundant."""

import argparse

from satred.cli.exit_status import ExitStatus
from satred.cli.reduction_options import add_constraint_arguments, add_reduction_arguments, create_reduction
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.serialization import select_fields, serialize_metadata
lazy from satred.cli.summary import print_summary
lazy from satred.cli.writers import format_csv_row


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_reduction_arguments(parser)
    add_constraint_arguments(parser)


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    console = invocation.console
    reduction = create_reduction(args, invocation)
    relevance = reduction.relevance(time_limit=invocation.remaining_seconds)
    invocation.end_computation()
    names_by_class = select_fields(relevance, "core", "useful", "redundant")
    if args.json:
        console.print_json(names_by_class | serialize_metadata(relevance.metadata))
    else:
        for class_name, names in names_by_class.items():
            console.print_line(f"{class_name}: {format_csv_row(names)}".rstrip())
    core_count, useful_count, redundant_count = map(len, names_by_class.values())
    status_line = (
        f"attributes in every reduct: {core_count}; in some: {useful_count}; in none: {redundant_count}"
    )
    print_summary(reduction, relevance.metadata, status_line, invocation)
    return ExitStatus.SUCCESS
