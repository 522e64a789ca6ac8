"""`satred keys`: keys, antikeys and functional dependencies."""

import argparse
from collections.abc import Iterator, Mapping, Sequence
lazy import json

from satred.cli.exit_status import ExitStatus
from satred.cli.options import JOBS_OPTION, OUTPUT_OPTIONS, add_options, parse_names, parse_optional_names
from satred.cli.reduction_options import get_execution_options
from satred.cli.source import add_source_arguments, load_table
from satred.errors import InputError
lazy from satred.bitsets.bits import Bits
lazy from satred.cli.console import Console
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.serialization import serialize_metadata
lazy from satred.cli.summary import print_source_summary
lazy from satred.cli.writers import (
    JsonListWriter,
    ReductWriter,
    SetSerializer,
    escape_in_line,
    format_csv_row,
)
lazy from satred.formatting.messages import format_count
lazy from satred.runtime.execution import ExecutionContext
lazy from satred.runtime.status import Status
lazy from satred.theory.dependencies.determination import (
    ColumnSets,
    Dependencies,
    Determination,
    format_column_name,
)
lazy from satred.theory.dependencies.relations import Relation
lazy from satred.theory.dependencies.schemes import Scheme, keys_from_antikeys

# The columns of a right side, and the left sides that determine it.
type _DependencyBatch = tuple[tuple[str, ...], Bits]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    mode_group = parser.add_mutually_exclusive_group()
    mode_group.add_argument("--antikeys", action="store_true", help="the maximal sets that are not keys")
    mode_group.add_argument(
        "--determine", action="append", metavar="COL", help="the minimal sets that determine this column"
    )
    mode_group.add_argument("--dependencies", action="store_true", help="those of every column")
    mode_group.add_argument(
        "--closure", action="append", metavar="NAMES", help="all that these columns determine"
    )
    mode_group.add_argument(
        "--scheme", action="store_true", help="the relation scheme of a consistent decision table"
    )
    parser.add_argument(
        "--given", choices=["dependencies", "antikeys"], help="FILE holds these, one a line, and not a table"
    )
    parser.add_argument(
        "--columns",
        action="append",
        metavar="NAMES",
        help="with --given: all the columns (default: those named)",
    )
    parser.add_argument("--limit", type=int, metavar="N", help="stop after N sets")
    add_source_arguments(parser)
    add_options(parser, JOBS_OPTION)
    add_options(parser, OUTPUT_OPTIONS)


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    _validate_arguments(args)
    if args.given == "antikeys":
        return _print_keys_from_antikeys(args, invocation)
    source = _load_relation_or_scheme(args, invocation.console)
    execution = _start_execution(args, invocation)
    if args.closure is not None:
        return _print_closure(source, execution, args, invocation)
    if args.scheme or args.dependencies or args.determine:
        return _print_dependencies(source, execution, args, invocation)
    if args.antikeys:
        return _print_sets(source.antikeys(args.limit, execution=execution), "antikey", {}, args, invocation)
    extra_fields = {}
    if args.json and isinstance(source, Relation):
        # A table's keys are computed from its antikeys, so these cost nothing more.
        extra_fields["antikeys"] = list(source.antikeys(execution=execution))
    return _print_sets(source.keys(args.limit, execution=execution), "key", extra_fields, args, invocation)


def _validate_arguments(args: argparse.Namespace) -> None:
    if args.given is None:
        if args.columns is not None:
            raise InputError("--columns goes with --given; leave a table's columns out with --ignore")
    elif args.file is None or args.example is not None:
        raise InputError(f"--given needs a FILE of {args.given}")
    elif args.scheme:
        raise InputError("--scheme needs a decision table")
    elif args.given == "antikeys" and (args.antikeys or args.determine or args.dependencies or args.closure):
        raise InputError("antikeys settle the keys and nothing else; give a table or dependencies for this")


def _start_execution(args: argparse.Namespace, invocation: Invocation) -> ExecutionContext:
    return ExecutionContext(**get_execution_options(args, invocation))


def _load_relation_or_scheme(args: argparse.Namespace, console: Console) -> Determination:
    if args.given is None:
        table = load_table(args)
        relation = Relation(table)
        notes = relation.get_notes("scheme" if args.scheme else "keys")
        print_source_summary(table, relation.system, notes, console)
        return relation
    scheme = Scheme.read(args.file, parse_optional_names(args.columns, ()), args.encoding)
    console.print_summary_line(f"columns: {', '.join(scheme.columns)}")
    return scheme


def _print_keys_from_antikeys(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    keys = keys_from_antikeys(
        args.file,
        parse_optional_names(args.columns, ()),
        args.limit,
        encoding=args.encoding,
        execution=_start_execution(args, invocation),
    )
    invocation.console.print_summary_line(f"columns: {', '.join(keys.attributes)}")
    return _print_sets(keys, "key", {}, args, invocation)


def _print_closure(
    source: Determination, execution: ExecutionContext, args: argparse.Namespace, invocation: Invocation
) -> ExitStatus:
    closure = source.closure(parse_names(args.closure, source.columns))
    invocation.end_computation()
    if args.json:
        metadata = source.build_metadata("closure", execution)
        invocation.console.print_json({"closure": closure} | serialize_metadata(metadata))
    else:
        invocation.console.print_line(format_csv_row(closure))
    return ExitStatus.SUCCESS


def _print_sets(
    listing: ColumnSets,
    noun: str,
    extra_fields: Mapping[str, object],
    args: argparse.Namespace,
    invocation: Invocation,
) -> ExitStatus:
    """`noun` is "key" or "antikey"; its plural is the JSON key."""
    writer = ReductWriter(listing.attributes, args.json, invocation.console, f"{noun}s")
    status = invocation.stream_listing(listing.packed(), writer.write_batch, lambda: listing.complete)
    fields = {**extra_fields, "count": writer.count, "complete": status == Status.COMPLETE}
    writer.close(fields | serialize_metadata(listing.metadata))
    status_line = invocation.format_listing_status(format_count(writer.count, noun), status)
    invocation.console.print_summary_line(writer.append_empty_set_remark(status_line))
    return invocation.get_exit_status(status)


def _print_dependencies(
    source: Determination, execution: ExecutionContext, args: argparse.Namespace, invocation: Invocation
) -> ExitStatus:
    listing: ColumnSets | Dependencies
    batches: Iterator[_DependencyBatch]
    if args.scheme and isinstance(source, Relation):
        decision, listing = source.reducts(args.limit, execution=execution)
        batches = ((decision, left_sides) for left_sides in listing.packed())
    else:
        targets = parse_optional_names(args.determine, source.columns)
        listing = source.dependencies(targets, args.limit, execution=execution)
        batches = (((source.columns[index],), left_sides) for index, left_sides in listing.packed())
    writer = _DependencyWriter(source.columns, args.json, invocation.console)
    status = invocation.stream_listing(batches, writer.write_batch, lambda: listing.complete)
    if writer.json_writer:
        metadata = source.build_metadata("scheme" if args.scheme else "dependencies", execution)
        fields = {"count": writer.count, "complete": status == Status.COMPLETE}
        writer.json_writer.close(fields | serialize_metadata(metadata))
    count_text = f"{writer.count:,} minimal {'dependency' if writer.count == 1 else 'dependencies'}"
    invocation.console.print_summary_line(invocation.format_listing_status(count_text, status))
    return invocation.get_exit_status(status)


class _DependencyWriter:
    def __init__(self, columns: Sequence[str], as_json: bool, console: Console) -> None:
        self.count = 0
        self.json_writer = JsonListWriter("dependencies", console) if as_json else None
        self._console = console
        names = columns if as_json else [*map(format_column_name, columns)]
        self._serializer = SetSerializer(names, as_json, brackets="")

    def write_batch(self, batch: _DependencyBatch) -> None:
        right_side, left_sides = batch
        left_texts = self._serializer.serialize_sets(left_sides)
        if self.json_writer:
            suffix = f', "right": {json.dumps(right_side)}}}'.encode()
            self.json_writer.write_items([b'{"left": ' + left_text + suffix for left_text in left_texts])
        else:
            suffix = f" -> {escape_in_line(', '.join(map(format_column_name, right_side)))}\n".encode()
            self._console.write((suffix.join(left_texts) + suffix).lstrip())
        self._console.flush()
        self.count += len(left_sides)
