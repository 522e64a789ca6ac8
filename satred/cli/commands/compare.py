"""`satred compare`: measure heuristics against the proved optimum."""

import argparse
import math
import os
import time
from functools import partial
from itertools import batched

from satred.cli.exit_status import ExitStatus
from satred.cli.options import JSON_OPTION, QUIET_OPTION, add_options, get_option_values
from satred.cli.reduction_options import (
    GENERAL_OPTIONS,
    PARAMETER_OPTIONS,
    SCHEDULER_OPTION,
    add_constraint_arguments,
    add_numeric_arguments,
    get_reduction_options,
)
from satred.cli.source import add_input_options, load_example, load_file
from satred.errors import InputError
from satred.heuristics.registry import HEURISTICS
lazy from satred.cli.console import Console
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.serialization import round_seconds
lazy from satred.cli.summary import print_source_summary
lazy from satred.criteria.criterion import Criterion
lazy from satred.criteria.registry import CRITERIA
lazy from satred.data.hypergraph import Hypergraph
lazy from satred.data.table import Table
lazy from satred.study.comparison import compare
lazy from satred.study.study import Study
lazy from satred.study.tables import format_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="tables or hypergraphs")
    parser.add_argument(
        "--example", action="append", default=[], metavar="NAME", help="a bundled table; can be repeated"
    )
    parser.add_argument(
        "--heuristic",
        action="extend",
        type=lambda names: [name.strip() for name in names.split(",")],
        metavar="NAMES",
        help=f"some of {', '.join(HEURISTICS)}, or none (default: all)",
    )
    parser.add_argument(
        "--plugin", action="append", default=[], metavar="MODULE:FUNCTION", help="a heuristic of your own"
    )
    parser.add_argument(
        "--sets", action="append", default=[], metavar="FILE", help="a CSV of sets that another tool chose"
    )
    parser.add_argument("--costs", metavar="FILE", help="rows of name, cost: measure cost in place of size")
    parser.add_argument(
        "--seeds", type=int, default=5, metavar="N", help="run genetic and plugins N times (default: 5)"
    )
    parser.add_argument(
        "--accuracy", action="store_true", help="cross-validate three classifiers on each selection"
    )
    parser.add_argument(
        "--classifier", action="append", choices=["knn", "tree", "svm"], help="cross-validate only these"
    )
    parser.add_argument("--folds", type=int, default=5, metavar="K", help="for cross-validation (default: 5)")
    parser.add_argument(
        "--out", metavar="DIR", help="write tables, figures and a report there, and resume from there"
    )
    # The watchdog would apply a `time_limit` to the entire command.
    parser.add_argument(
        "--time-limit",
        dest="step_time_limit",
        type=float,
        default=60,
        metavar="SECONDS",
        help="for each step (default: 60)",
    )
    add_options(parser, GENERAL_OPTIONS | SCHEDULER_OPTION | JSON_OPTION | QUIET_OPTION)
    add_input_options(parser)
    add_numeric_arguments(parser)
    description = (
        "A list, such as --delta 0.1,0.15,0.2, is swept; so is one for --tolerate, --radius or --bins."
    )
    sweep_options = {name: settings | {"action": "append"} for name, settings in PARAMETER_OPTIONS.items()}
    add_options(parser.add_argument_group("parameters of the criterion", description), sweep_options)
    add_constraint_arguments(parser)


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    if not args.files and not args.example:
        raise InputError("give a FILE or several, or --example NAME")
    console = invocation.console
    sources = [load_file(path, args) for path in args.files]
    sources += [load_example(name, args) for name in args.example]
    run_study = partial(
        compare,
        sources,
        args.heuristic and [name for name in args.heuristic if name != "none"],
        plugins=args.plugin,
        accuracy=args.classifier or args.accuracy,
        time_limit=None if args.step_time_limit == math.inf else args.step_time_limit,
        progress=invocation.report_progress,
        **get_option_values(args, ["sets", "costs", "seeds", "folds", "out"]),
        **get_reduction_options(args, invocation, sources[0]),
    )
    start_time = time.perf_counter()
    study = invocation.compute_result(run_study)
    criterion_names = list(dict.fromkeys(entry["criterion"] for entry in study.record["inputs"]))
    if args.json:
        fields = {
            "criterion": ", ".join(criterion_names),
            "engine": args.engine,
            "seconds": round_seconds(time.perf_counter() - start_time),
            "clauses": None,
        }
        console.print_json(study.as_dict() | fields)
    else:
        console.print_line(str(study))
    criteria = dict(CRITERIA)
    if isinstance(args.criterion, Criterion):
        criteria[args.criterion.name] = args.criterion
    # A hypergraph has no registered criterion.
    _print_study_summary(
        study, sources, {name: criteria[name] for name in criterion_names if name in criteria}, console
    )
    if not study.complete:
        resume_hint = "; the same command resumes it" if args.out else ""
        console.print_summary_line(f"PARTIAL, {invocation.format_stop_cause(study.status)}{resume_hint}")
        return invocation.get_exit_status(study.status)
    if args.out:
        console.print_summary_line(f"report: {os.path.join(args.out, 'report.html')}")
    if unproved_names := [result.dataset for result in study.datasets if result.optimum is None]:
        console.print_summary_line(
            f"PARTIAL: the time limit expired before the optimum was proved for {', '.join(unproved_names)}"
        )
        return ExitStatus.TIME_LIMIT
    return ExitStatus.SUCCESS


def _print_study_summary(
    study: Study, sources: list[Table | Hypergraph], criteria: dict[str, Criterion], console: Console
) -> None:
    # In a sweep, each source has several consecutive data sets.
    inputs = study.record["inputs"]
    entries_by_source = batched(inputs, len(inputs) // len(sources), strict=True)
    for source, entries in zip(sources, entries_by_source, strict=True):
        system = None
        if isinstance(source, Table):
            system = source.build_system(needs_decision=criteria[entries[0]["criterion"]].needs_decision)
        first_notes, *other_notes = (study.notes_by_dataset[entry["dataset"]] for entry in entries)
        common_notes = [note for note in first_notes if all(note in notes for notes in other_notes)]
        print_source_summary(source, system, common_notes, console)
        for entry in entries:
            for note in study.notes_by_dataset[entry["dataset"]]:
                if note not in common_notes:
                    console.print_summary_line(f"{entry['dataset']}: {note}")
    console.print_summary_line(format_settings(study))
    for name, preserves in dict.fromkeys((entry["criterion"], entry["preserves"]) for entry in inputs):
        if name in criteria:
            console.print_summary_line(f"criterion {name}: a reduct preserves {preserves}")
    if reused_step_count := study.record["steps_reused"]:
        console.print_summary_line(f"resumed: {reused_step_count:,} steps were finished already")
