"""`satred rules`: minimal decision rules of a table, or granular rules of a decision context."""

import argparse
import time
from collections.abc import Iterable
lazy import json
lazy from dataclasses import replace

from satred.cli.exit_status import ExitStatus
from satred.cli.flags import get_flag_name
from satred.cli.options import (
    OptionTable,
    add_attributes_argument,
    add_options,
    get_option_values,
    parse_column_names,
    parse_names,
)
from satred.cli.reduction_options import (
    CONSTRAINT_OPTIONS,
    add_constraint_arguments,
    add_reduction_arguments,
    create_reduction,
    get_execution_options,
)
from satred.errors import InputError
lazy from satred.cli.console import escape_control_characters
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.rule_serialization import RuleSerializer
lazy from satred.cli.serialization import build_common_fields, serialize_metadata
lazy from satred.cli.summary import print_source_summary, print_summary
lazy from satred.cli.writers import JsonListWriter
lazy from satred.criteria.criterion import Strength
lazy from satred.data.io.sources import coerce_to_table
lazy from satred.data.options import check_counts
lazy from satred.data.table import Table
lazy from satred.formatting.messages import format_count
lazy from satred.reduction.reduction import Reduction
lazy from satred.rules import decision_rules
lazy from satred.rules.granular_rules import DecisionContext, FusedRule, GranularRule
lazy from satred.runtime.status import LimitedBatches, Status

_GRANULAR_RULE_OPTIONS: OptionTable = {
    "optimal": {"action": "store_true", "help": "only the optimal granular rules"},
    "fuse": {"action": "store_true", "help": "a rule for every concept, with its confidence"},
}
_MINIMAL_RULE_OPTIONS: OptionTable = {
    "max_size": {"type": int, "metavar": "K", "help": "only rules of at most K conditions"},
    "min_support": {"type": int, "metavar": "N", "help": "only rules that N rows or more support"},
    "min_confidence": {
        "metavar": "FRACTION",
        "help": "only rules of at least this confidence, as 0.9 or 90%%",
    },
    "cover": {"action": "store_true", "help": "a proved smallest set of the rules that covers the rows"},
    "shortest": {"action": "store_true", "help": "only each row's rules of fewest conditions"},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--limit", type=int, metavar="N", help="stop after N rules")
    add_attributes_argument(parser)
    group = parser.add_argument_group("decision contexts", "For strong-neighbourhood and weak-neighbourhood.")
    add_options(group.add_mutually_exclusive_group(), _GRANULAR_RULE_OPTIONS)
    description = "For the tolerance and dominance criteria, as are the constraints."
    add_options(parser.add_argument_group("tables", description), _MINIMAL_RULE_OPTIONS)
    add_constraint_arguments(parser)
    add_reduction_arguments(parser)


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    reduction = create_reduction(args, invocation)
    criterion = reduction.criterion_definition
    strength = criterion.neighbourhood_strength if criterion.has_granular_rules else None
    unsupported_options = _MINIMAL_RULE_OPTIONS | CONSTRAINT_OPTIONS if strength else _GRANULAR_RULE_OPTIONS
    for parameter, value in get_option_values(args, unsupported_options).items():
        if value is not None and value is not False:
            raise InputError(
                f"{get_flag_name(parameter)} does not apply to rules under {reduction.criterion}"
            )
    if strength:
        return _print_granular_rules(reduction, strength, args, invocation)
    return _print_minimal_rules(reduction, args, invocation)


def _print_minimal_rules(
    reduction: Reduction, args: argparse.Namespace, invocation: Invocation
) -> ExitStatus:
    console = invocation.console
    if args.attributes is not None and isinstance(table := reduction.source, Table):
        subset = reduction.encode_subset(parse_names(args.attributes, reduction.attributes))
        dropped_names = set(reduction.attributes).difference(reduction.decode_subset(subset))
        columns = tuple(column for column in table.columns if column.name not in dropped_names)
        reduction = create_reduction(args, invocation, replace(table, columns=columns))
    option_values = get_option_values(args, [*_MINIMAL_RULE_OPTIONS, "limit"])
    options = {parameter: value for parameter, value in option_values.items() if value is not None}
    serialize = options["_serialize"] = RuleSerializer().serialize_rule if args.json else _serialize_as_line
    rules = invocation.compute_result(
        lambda: decision_rules.decision_rules(reduction, **options, time_limit=invocation.remaining_seconds)
    )
    batches = [[*map(serialize, rules)]] if args.cover else rules.iterate_serialized()
    if args.json:
        json_writer = JsonListWriter("rules", console)
        for batch in batches:
            json_writer.write_items(batch)
        fields = {"count": len(rules), "uncovered": rules.uncovered, "complete": rules.complete}
        if rules.lower_bound is not None:
            fields["lower_bound"] = rules.lower_bound
        json_writer.close(fields | serialize_metadata(rules.metadata))
    else:
        for batch in batches:
            console.write(b"".join(batch))
    status_line = str(rules)
    if tolerance := reduction.constraints.tolerate:
        status_line += f"; the tolerance is {tolerance:%} of each row's required pairs"
    if rules.exceeded_maximum:
        invocation.size_limit_cause = f"stopped at the maximum of {decision_rules.MAX_RULES:,} rules"
    status = invocation.get_result_status(rules.complete, truncated=rules.finished)
    print_summary(reduction, rules.metadata, invocation.append_stop_cause(status_line, status), invocation)
    return invocation.get_exit_status(status)


def _serialize_as_line(rule: decision_rules.Rule) -> bytes:
    return f"{escape_control_characters(repr(rule))}\n".encode()


def _print_granular_rules(
    reduction: Reduction, strength: Strength, args: argparse.Namespace, invocation: Invocation
) -> ExitStatus:
    check_counts(limit=args.limit)
    console = invocation.console
    table = coerce_to_table(reduction.source, {})
    start_time = time.perf_counter()
    attributes = parse_column_names(args.attributes, table)
    context = DecisionContext(
        table, strength, attributes=attributes, **get_execution_options(args, invocation)
    )
    rules: Iterable[FusedRule | GranularRule]
    rules = context.fused_rules() if args.fuse else context.granular_rules(optimal=args.optimal)
    batches = LimitedBatches(([rule] for rule in rules), args.limit)
    json_writer = JsonListWriter("rules", console)
    printed_count = 0

    def print_batch(batch: list[FusedRule | GranularRule]) -> None:
        nonlocal printed_count
        if args.json:
            json_writer.write_items([json.dumps(rule._asdict(), default=float).encode() for rule in batch])
        else:
            console.print_escaped_lines(map(repr, batch))
        printed_count += len(batch)

    status = invocation.stream_listing(batches, print_batch, lambda: batches.status == Status.COMPLETE)
    if args.json:
        fields = {"count": printed_count, "complete": status == Status.COMPLETE}
        json_writer.close(fields | build_common_fields(reduction.criterion, start_time, context.notes))
    print_source_summary(table, context.system, context.notes, console, context.consistent)
    kind = "fused" if args.fuse else "optimal granular" if args.optimal else "granular"
    count_text = format_count(printed_count, f"{strength} {kind} rule")
    console.print_summary_line(invocation.format_listing_status(count_text, status))
    return invocation.get_exit_status(status)
