"""The options of `reduce`. Each row of these tables is a flag and the keyword with the same name."""

import argparse
from typing import Any

from satred.cli.options import (
    JOBS_OPTION,
    OUTPUT_OPTIONS,
    OptionTable,
    add_options,
    get_option_values,
    parse_names,
)
from satred.cli.source import add_source_arguments, load_source
lazy from satred.cli.invocation import Invocation
lazy from satred.data.hypergraph import Hypergraph
lazy from satred.data.table import Table
lazy from satred.reduction.reduction import Reduction, reduce
lazy from satred.runtime import cluster

GENERAL_OPTIONS: OptionTable = {
    "criterion": {
        "metavar": "NAME",
        "help": "what a reduct preserves; see `satred criteria`; MODULE:NAME for your own",
    },
    "engine": {"choices": ["auto", "sat", "ilp", "search"], "default": "auto", "help": "default: auto"},
    **JOBS_OPTION,
}
SCHEDULER_OPTION: OptionTable = {
    "scheduler": {"metavar": "ADDRESS", "help": "run the search engine on this Dask cluster"}
}
NUMERIC_OPTIONS: OptionTable = {
    "bins": {
        "action": "append",
        "metavar": "[COL=]HOW",
        "help": "width:N, frequency:N, entropy, minimum or cuts:X,Y,...",
    },
    "radius": {
        "action": "append",
        "metavar": "[COL=]R",
        "help": "numbers that differ by at most R count as equal",
    },
}
PARAMETER_OPTIONS: OptionTable = {
    "delta": {"metavar": "D", "help": "positive-region: rows at a distance of at most D are neighbours"},
    "metric": {"metavar": "NAME", "help": "with --delta: euclidean (default), manhattan or chebyshev"},
    "t_norm": {"metavar": "NAME", "help": "fuzzy-positive-region: lukasiewicz (default), minimum or product"},
    "normalize": {
        "metavar": "SCALE",
        "help": "divide differences by range (default with --delta), std (default if fuzzy) or none",
    },
    "epsilon": {"metavar": "FRACTION", "help": "the fraction of the measure that may be lost (default: 0)"},
    "beta": {"metavar": "B", "help": "beta-lower, beta-dependency: the minimum fraction of a decision"},
    "consistency_threshold": {
        "metavar": "T",
        "help": "dominance-consistency: the fraction of counterexamples allowed in a cone (default: 0)",
    },
}
CONSTRAINT_OPTIONS: OptionTable = {
    "require": {"action": "append", "metavar": "NAME", "help": "include this attribute in every reduct"},
    "forbid": {"action": "append", "metavar": "NAME", "help": "exclude this attribute from every reduct"},
    "tolerate": {
        "metavar": "FRACTION",
        "help": "let this fraction of the required pairs stay unseparated, as 0.01 or 1%%",
    },
    "object": {"metavar": "ROW", "help": "preserve the criterion for this row only"},
}
# The options whose values are attribute names, or CSV rows of them.
_NAME_LIST_OPTIONS = ("require", "forbid")


def add_reduction_arguments(parser: argparse.ArgumentParser, *, with_parameters: bool = True) -> None:
    add_source_arguments(parser)
    add_options(parser, GENERAL_OPTIONS)
    add_options(parser, SCHEDULER_OPTION)
    add_options(parser, OUTPUT_OPTIONS)
    add_numeric_arguments(parser)
    if with_parameters:
        add_options(parser.add_argument_group("parameters of the criterion"), PARAMETER_OPTIONS)


def add_numeric_arguments(parser: argparse.ArgumentParser) -> None:
    description = "Each applies to all numeric columns, or with COL= to one, and can be repeated."
    add_options(parser.add_argument_group("numeric columns", description), NUMERIC_OPTIONS)


def add_constraint_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("constraints", "--require and --forbid can be repeated.")
    add_options(group, CONSTRAINT_OPTIONS)


def get_execution_options(args: argparse.Namespace, invocation: Invocation) -> dict[str, Any]:
    """The keywords of a library call that takes a table instead of a Reduction."""
    return {
        "time_limit": invocation.remaining_seconds,
        "jobs": args.jobs,
        "progress": invocation.report_progress,
    }


def create_reduction(
    args: argparse.Namespace, invocation: Invocation, table: Table | None = None
) -> Reduction:
    """Call `reduce` with the options in `args`, on `table` or else on the source that `args` selects."""
    source = table or load_source(args)
    options = get_reduction_options(args, invocation, source)
    return reduce(source, progress=invocation.report_progress, **options)


def get_reduction_options(
    args: argparse.Namespace, invocation: Invocation, source: Table | Hypergraph
) -> dict[str, Any]:
    """The keywords of `reduce` in `args`. This connects to the cluster, if there is one."""
    options = get_option_values(
        args, GENERAL_OPTIONS | NUMERIC_OPTIONS | PARAMETER_OPTIONS | CONSTRAINT_OPTIONS
    )
    names = source.vertices if isinstance(source, Hypergraph) else [column.name for column in source.columns]
    for parameter in _NAME_LIST_OPTIONS:
        options[parameter] = parse_names(options.get(parameter) or (), names)
    if args.scheduler:
        connection = cluster.connect_to_cluster(args.scheduler)
        options["executor"], thread_count = invocation.resources.enter_context(connection)
        if args.jobs is None:
            options["jobs"] = thread_count
    return options
