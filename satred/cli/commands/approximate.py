"""`satred approximate`: lower and upper approximations, and granules."""

import argparse
import time
from collections.abc import Callable
from functools import partial
lazy from dataclasses import replace

from satred.cli.exit_status import ExitStatus
from satred.cli.options import (
    add_attributes_argument,
    get_option_values,
    parse_column_names,
    parse_optional_names,
)
from satred.cli.reduction_options import NUMERIC_OPTIONS, add_reduction_arguments, get_execution_options
from satred.cli.source import load_table
from satred.errors import InputError
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.serialization import build_common_fields
lazy from satred.cli.summary import print_source_summary
lazy from satred.criteria.criterion import Criterion
lazy from satred.criteria.registry import resolve_criterion
lazy from satred.theory.approximations import Approximations, Granules, approximate, granules

_MAX_ROWS_LISTED_BY_DEFAULT = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    mode_group = parser.add_mutually_exclusive_group()
    mode_group.add_argument(
        "--rows", action="append", metavar="NAMES", help="approximate these rows, not the decision classes"
    )
    mode_group.add_argument(
        "--granules", action="store_true", help="list the granules (the default with no decision)"
    )
    add_attributes_argument(parser)
    parser.add_argument(
        "--relation",
        choices=["tolerance", "dominance"],
        help="default: tolerance, unless the criterion is one of dominance",
    )
    parser.add_argument(
        "--downward", action="store_true", help="under dominance: the cones below, and downward sets"
    )
    parser.add_argument(
        "--list",
        action="store_true",
        help=f"name the rows of each set, even beyond {_MAX_ROWS_LISTED_BY_DEFAULT} rows",
    )
    add_reduction_arguments(parser, with_parameters=False)


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    console = invocation.console
    table = load_table(args)
    if isinstance(args.criterion, Criterion):
        if args.relation is not None:
            raise InputError("--relation cannot be combined with your own --criterion, which is the relation")
        args.relation = args.criterion
    elif args.criterion is not None:
        criterion = resolve_criterion(table, args.criterion)
        if criterion.parameter_names and criterion.rule_conclusion is None:
            raise InputError(f"approximations are crisp, so `criterion` cannot be {criterion.name}")
        table = replace(table, criterion=criterion.name)
    lists_granules = args.granules or (args.rows is None and table.decision == ())
    row_names = parse_optional_names(args.rows, table.row_names or ())
    # The name is resolved before the clock starts, so that `seconds` excludes the import.
    compute: Callable[..., Approximations | Granules]
    compute = partial(granules, table) if lists_granules else partial(approximate, table, row_names)
    start_time = time.perf_counter()
    result = compute(
        attributes=parse_column_names(args.attributes, table),
        **get_option_values(args, [*NUMERIC_OPTIONS, "relation", "downward"]),
        **get_execution_options(args, invocation),
    )
    invocation.end_computation()
    system, relation = result.space.system, result.space.relation
    common_fields = build_common_fields(relation, start_time, result.notes)
    if args.json:
        console.print_json(result.as_dict() | {"attributes": system.names} | common_fields)
    else:
        lists_rows = args.list or system.object_count <= _MAX_ROWS_LISTED_BY_DEFAULT
        if isinstance(result, Approximations) and lists_rows:
            for approximation in result:
                console.print_escaped_lines([*approximation.format_lines(), ""])
        console.print_escaped_lines(result.format_lines())
    print_source_summary(table, system, result.notes, console)
    console.print_summary_line(f"relation {relation}, {common_fields['seconds']:.2f} s")
    return ExitStatus.SUCCESS
