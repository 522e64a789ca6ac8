"""`satred coverage`: the maximum number of separated pairs at each size or cost."""

import argparse

from satred.cli.exit_status import ExitStatus
from satred.cli.reduction_options import add_constraint_arguments, add_reduction_arguments, create_reduction
from satred.errors import InputError
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.serialization import serialize_metadata
lazy from satred.cli.summary import print_summary
lazy from satred.formatting.plot_style import get_figure_format, save_figure
lazy from satred.study.curve import plot_coverage


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--costs", metavar="FILE", help="rows of name, cost and maybe group")
    parser.add_argument("--budget", metavar="B", help="stop at this cost, or without costs at this size")
    parser.add_argument("--plot", metavar="FILE", help="draw the curve, as PNG, PDF or SVG")
    add_reduction_arguments(parser)
    add_constraint_arguments(parser)


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    if args.engine not in ("auto", "search"):
        raise InputError("only the search engine computes coverage")
    if args.plot is not None:
        get_figure_format(args.plot)  # Rejects an unsupported extension before the computation.
    console = invocation.console
    reduction = create_reduction(args, invocation)
    curve = invocation.compute_result(
        lambda: reduction.coverage(args.costs, args.budget, time_limit=invocation.remaining_seconds)
    )
    if args.json:
        points = [point._asdict() | {"coverage": point.coverage} for point in curve.points]
        console.print_json(
            {"points": points, "complete": curve.complete} | serialize_metadata(curve.metadata)
        )
    else:
        console.print_escaped_lines(curve.format_lines())
    status = invocation.get_result_status(curve.complete)
    print_summary(reduction, curve.metadata, invocation.append_stop_cause(curve.summary, status), invocation)
    if args.plot is not None and curve.points:
        save_figure(plot_coverage(curve), args.plot, [args.file, args.costs])
    if curve.complete and not curve.points:
        return ExitStatus.NEGATIVE
    return invocation.get_exit_status(status)
