"""`satred matrix`: the discernibility matrix, function or tree, and contingency tables."""

import argparse
import time
from functools import partial

from satred.cli.exit_status import ExitStatus
from satred.cli.options import add_attributes_argument, get_option_values, parse_column_names
from satred.cli.reduction_options import (
    NUMERIC_OPTIONS,
    PARAMETER_OPTIONS,
    add_reduction_arguments,
    get_execution_options,
)
from satred.cli.source import load_source, load_table
from satred.errors import InputError
lazy from satred.cli.console import escape_on_terminal
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.serialization import build_common_fields, serialize_metadata
lazy from satred.cli.summary import print_source_summary, print_summary
lazy from satred.formatting.tabular_result import TabularResult
lazy from satred.reduction.reduction import reduce
lazy from satred.reduction.results import Metadata
lazy from satred.theory import matrices
lazy from satred.theory.contingency import contingency


def add_arguments(parser: argparse.ArgumentParser) -> None:
    mode_group = parser.add_mutually_exclusive_group()
    mode_group.add_argument(
        "--by", choices=["rows", "concepts"], help="default: concepts for a lattice criterion, else rows"
    )
    mode_group.add_argument("--function", action="store_true", help="the discernibility function, absorbed")
    mode_group.add_argument("--tree", action="store_true", help="the discernibility information tree")
    mode_group.add_argument(
        "--contingency", action="store_true", help="the contingency tables, with pair counts"
    )
    add_attributes_argument(parser, "for --contingency, these attributes only")
    parser.add_argument("--csv", action="store_true", help="print CSV")
    parser.add_argument("--latex", action="store_true", help="print LaTeX")
    add_reduction_arguments(parser)


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    if [args.csv, args.latex, args.json].count(True) > 1:
        raise InputError("give only one of --csv, --latex and --json")
    if args.contingency:
        return _print_contingency_tables(args, invocation)
    if args.attributes is not None:
        raise InputError("--attributes goes with --contingency; leave columns out with --ignore")
    source = load_source(args)
    options = get_option_values(args, NUMERIC_OPTIONS | PARAMETER_OPTIONS)
    reduction = reduce(source, args.criterion, **options, **get_execution_options(args, invocation))
    start_time = time.perf_counter()
    clause_count = None
    result: TabularResult
    if args.function:
        result = function = matrices.discernibility_function(reduction)
        legend = "a preserving set holds an attribute of every clause"
        clause_count = len(function.clauses)
    elif args.tree:
        result = matrices.information_tree(reduction)
        legend = "a preserving set meets every path"
    else:
        result = matrix = matrices.matrix(reduction, by=args.by)
        pair = "a row from a column" if matrix.concepts is None else "a child (row) from its parent (column)"
        legend = f"an entry tells {pair}; a blank pair need not be told apart"
    seconds = time.perf_counter() - start_time
    metadata = Metadata(
        reduction.criterion, "none", seconds, clause_count, reduction.settings, reduction.notes
    )
    _print_result(result, serialize_metadata(metadata), args, invocation)
    print_summary(reduction, metadata, legend, invocation)
    return ExitStatus.SUCCESS


def _print_contingency_tables(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    if args.criterion is not None:
        raise InputError("contingency tables count pairs of different decisions, under no --criterion")
    for name, value in get_option_values(args, PARAMETER_OPTIONS).items():
        if value is not None:
            raise InputError(f"`{name}` does not apply to --contingency")
    table = load_table(args)
    # The name is resolved before the clock starts, so that `seconds` excludes the import.
    compute = partial(contingency, table, parse_column_names(args.attributes, table))
    start_time = time.perf_counter()
    result = compute(**get_option_values(args, NUMERIC_OPTIONS), **get_execution_options(args, invocation))
    _print_result(
        result, build_common_fields("decision-relative", start_time, result.notes), args, invocation
    )
    print_source_summary(table, result.space.system, result.notes, invocation.console)
    if args.csv or args.latex:
        invocation.console.print_summary_line(result.pair_summary)
    return ExitStatus.SUCCESS


def _print_result(
    result: TabularResult, common_fields: dict[str, object], args: argparse.Namespace, invocation: Invocation
) -> None:
    invocation.end_computation()
    if args.json:
        invocation.console.print_json(result.as_dict() | common_fields)
    elif args.csv or args.latex:
        text = result.csv() if args.csv else result.latex()
        invocation.console.print_line("\n".join(map(escape_on_terminal, text.split("\n"))))
    else:
        invocation.console.print_escaped_lines(result.format_lines())
