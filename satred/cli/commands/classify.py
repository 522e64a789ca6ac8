"""`satred classify`: predict the decision of new rows, or cross-validate without them."""

import argparse
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from itertools import batched
lazy import json

from satred.cli.exit_status import ExitStatus
from satred.cli.options import OUTPUT_OPTIONS, OptionTable, add_options, get_option_values
from satred.cli.source import add_source_arguments, load_table
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.rule_serialization import RuleSerializer
lazy from satred.cli.serialization import select_fields, serialize_metadata
lazy from satred.cli.summary import print_source_summary
lazy from satred.cli.writers import JsonListWriter, format_csv_row
lazy from satred.formatting.escaping import escape_formula
lazy from satred.prediction.classification import classify
lazy from satred.prediction.results import Classification

_ROWS_PER_WRITE = 4096
_OPTIONS: OptionTable = {
    "criterion": {"metavar": "NAME", "help": "a dominance criterion makes the predictions monotone"},
    "max_rules": {"type": int, "metavar": "N", "help": "sample at most N rules (default: 3,000 to 10,000)"},
    "max_size": {"type": int, "metavar": "K", "help": "at most K conditions in a rule (default: 20)"},
    "min_support": {"type": int, "metavar": "N", "help": "at least N rows support each rule"},
    "identifiers": {
        "choices": ["drop", "keep"],
        "default": "drop",
        "help": "use columns that name rows, or not",
    },
    "folds": {"type": int, "metavar": "N", "help": "the number of folds, without NEW (default: 10)"},
    "seed": {"type": int, "default": 0, "help": "for the sample of rules, and the folds"},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument(
        "new", nargs="?", metavar="NEW", help="the rows to classify, with the columns of FILE"
    )
    add_options(parser, _OPTIONS | OUTPUT_OPTIONS)


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    if args.example is not None and args.new is None:
        args.file, args.new = None, args.file
    console = invocation.console
    table = load_table(args)
    result = classify(
        table,
        args.new,
        new_format=args.format,
        time_limit=invocation.remaining_seconds,
        progress=invocation.report_progress,
        **get_option_values(args, _OPTIONS),
    )
    invocation.end_computation()
    if args.json:
        _print_json(result, invocation)
    elif result.folds:
        console.print_line(f"{result.accuracy:.4f}")
    else:
        for lines in batched(_iterate_csv_lines(result), _ROWS_PER_WRITE, strict=False):
            console.print_line("\n".join(lines))
    print_source_summary(table, result.system, result.notes, console)
    console.print_summary_line(str(result))
    return ExitStatus.SUCCESS


def _iterate_csv_lines(result: Classification) -> Iterator[str]:
    def format_cell(text: str) -> str:
        return format_csv_row([escape_formula(text)])

    format_class = cache(format_cell)
    # Hashing a rule takes longer than looking up its identity.
    rule_texts = {id(rule): format_cell(repr(rule)) for rule in result.rules}
    yield "row,prediction,probability,rule"
    for row, prediction, probability, is_matched, rule in result:
        reason = rule_texts.get(id(rule), "") if is_matched else "no rule matches"
        yield f"{format_cell(row)},{format_class(prediction)},{probability:.3f},{reason}"


def _print_json(result: Classification, invocation: Invocation) -> None:
    """`rules` has only the main rules of the rows, and each prediction has an index into it."""
    rules = {id(prediction.rule): prediction.rule for prediction in result if prediction.rule}
    index_by_identity = {identity: index for index, identity in enumerate(rules)}
    writer = JsonListWriter("predictions", invocation.console)
    for batch in batched(result, _ROWS_PER_WRITE, strict=False):
        records = (entry._asdict() | {"rule": index_by_identity.get(id(entry.rule))} for entry in batch)
        writer.write_items([json.dumps(record).encode() for record in records])
    serializer = RuleSerializer()
    serialized_rules = [
        json.loads(serializer.serialize_rule(rule), parse_float=Decimal) for rule in rules.values()
    ]
    fields = {"rules": serialized_rules} | select_fields(result, "accuracy", "unmatched", "folds")
    writer.close(fields | serialize_metadata(result.metadata))
