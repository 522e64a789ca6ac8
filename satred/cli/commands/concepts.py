"""`satred concepts`: list formal concepts and draw their lattice."""

import argparse
import time
from collections.abc import Iterator, Sequence

from satred.cli.exit_status import ExitStatus
from satred.cli.options import OUTPUT_OPTIONS, add_attributes_argument, add_options, parse_column_names
from satred.cli.source import add_source_arguments, load_table
from satred.errors import InputError
lazy from satred.bitsets.bits import Bits
lazy from satred.cli.console import Console
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.serialization import build_common_fields, select_fields
lazy from satred.cli.summary import print_source_summary
lazy from satred.cli.writers import JsonListWriter, SetSerializer
lazy from satred.formatting.messages import format_count
lazy from satred.runtime.status import Status
lazy from satred.theory.fca import hasse, lattices
lazy from satred.theory.fca.context import Context


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kind",
        choices=["classical", "oe", "ae"],
        default="classical",
        help="classical (the default), or three-way: object-induced or attribute-induced",
    )
    parser.add_argument("--limit", type=int, metavar="N", help="stop after N concepts")
    mode_group = parser.add_mutually_exclusive_group()
    mode_group.add_argument(
        "--covers", action="store_true", help="add the cover relation and the irreducibles"
    )
    mode_group.add_argument("--count", action="store_true", help="print only the number of concepts")
    add_attributes_argument(parser)
    parser.add_argument("--draw", metavar="OUT", help="write the Hasse diagram, as .svg, .pdf, .png or .dot")
    parser.add_argument(
        "--beside", action="append", metavar="NAMES", help="draw the lattice of these attributes next to it"
    )
    parser.add_argument(
        "--labels", choices=["reduced", "full"], help="each name once (the default), or at every concept"
    )
    add_source_arguments(parser)
    add_options(parser, OUTPUT_OPTIONS)


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    if args.draw is None and (args.beside or args.labels):
        raise InputError("--beside and --labels go with --draw")
    console = invocation.console
    table = load_table(args)
    # This also imports the kernels before the clock starts.
    max_concept_count = lattices.MAX_CONCEPTS
    start_time = time.perf_counter()
    context = Context(table, parse_column_names(args.attributes, table))
    if args.draw is not None:
        _draw_diagram(context, args, invocation)
    listing = lattices.concepts(
        context,
        args.kind,
        limit=args.limit,
        time_limit=invocation.remaining_seconds,
        progress=invocation.report_progress,
    )
    lattice: lattices.Lattice | None = None

    def iterate_and_build_lattice() -> Iterator[lattices.Batch]:
        nonlocal lattice
        retained_batches = []
        for batch in listing.packed():
            yield batch
            if args.covers and listing.count <= max_concept_count:
                retained_batches.append(batch)
        if args.covers and listing.complete and listing.count <= max_concept_count:
            lattice = lattices.Lattice(context, args.kind, retained_batches, listing.execution)

    writer = _ConceptWriter(context, args, console)
    status = invocation.stream_listing(
        iterate_and_build_lattice(), writer.write_batch, lambda: listing.complete
    )
    lacks_covers = args.covers and lattice is None
    complete = status == Status.COMPLETE and not lacks_covers
    fields = {"count": writer.count, "complete": complete, "kind": args.kind}
    writer.close(lattice, fields | build_common_fields(args.kind, start_time, context.notes))
    print_source_summary(table, context.system, context.notes, console)
    kind_label = args.kind if args.kind == "classical" else args.kind.upper()
    # The computation of the covers may have been stopped after the last concept.
    listing_status = Status.COMPLETE if listing.complete else status
    count_text = format_count(writer.count, f"{kind_label} concept")
    console.print_summary_line(invocation.format_listing_status(count_text, listing_status))
    if lacks_covers:
        console.print_summary_line(
            f"PARTIAL, no covers: they need time, and all the concepts, {max_concept_count:,} at most"
        )
    return invocation.get_exit_status(status)


def _draw_diagram(context: Context, args: argparse.Namespace, invocation: Invocation) -> None:
    limit = hasse.MAX_DRAWN_CONCEPTS[hasse.get_diagram_format(args.draw)]

    def build_lattice(attributes: list[str] | None) -> lattices.Lattice:
        return lattices.lattice(
            context, args.kind, attributes=attributes, limit=limit, time_limit=invocation.remaining_seconds
        )

    second_lattice = None
    if args.beside is not None:
        second_lattice = build_lattice(parse_column_names(args.beside, context.table))
    hasse.draw(build_lattice(None), args.draw, second_lattice, args.labels or "reduced")
    invocation.console.print_summary_line(f"drew {args.draw}")


class _ComponentSerializer:
    """Serializes the extents or the intents. A signed component is a pair: a positive and a negative set."""

    def __init__(self, names: Sequence[str], is_signed: bool, as_json: bool) -> None:
        self._serializer = SetSerializer(names, as_json)
        self._name_count = len(names)
        self._is_signed = is_signed
        pair_template = b"[%b, %b]" if as_json else b"(%b, %b)"
        self.template = pair_template if is_signed else b"%b"

    def serialize_columns(self, sets: Bits) -> list[list[bytes]]:
        """One list for each placeholder of `template`, with an item per concept."""
        parts = lattices.split_signed_sets(sets, self._name_count, self._is_signed)
        return [*map(self._serializer.serialize_sets, parts)]


class _ConceptWriter:
    def __init__(self, context: Context, args: argparse.Namespace, console: Console) -> None:
        self.count = 0
        self._args, self._console = args, console
        self._json_writer = JsonListWriter("concepts", console) if args.json and not args.count else None
        self._extents = _ComponentSerializer(context.objects, args.kind == "ae", args.json)
        self._intents = _ComponentSerializer(context.attributes, args.kind == "oe", args.json)
        concept_template = b'{"extent": %b, "intent": %b}' if args.json else b"(%b, %b)"
        self._template = concept_template % (self._extents.template, self._intents.template)

    def write_batch(self, batch: lattices.Batch) -> None:
        extents, intents = batch
        if not self._args.count:
            columns = self._extents.serialize_columns(extents) + self._intents.serialize_columns(intents)
            lines = list(map(self._template.__mod__, zip(*columns, strict=True)))
            if self._json_writer:
                self._json_writer.write_items(lines)
            else:
                if self._args.covers:
                    lines = [b"C%d %b" % numbered_line for numbered_line in enumerate(lines, self.count + 1)]
                self._console.write(b"\n".join([*lines, b""]))
            self._console.flush()
        self.count += len(extents)

    def close(self, lattice: lattices.Lattice | None, fields: dict[str, object]) -> None:
        if self._json_writer:
            self._json_writer.close(_serialize_order(lattice) | fields if self._args.covers else fields)
        elif self._args.json:
            self._console.print_json(fields)
        elif self._args.count:
            self._console.print_line(str(self.count) if fields["complete"] else f"at least {self.count}")
        elif lattice is not None:
            self._console.print_escaped_lines(lattice.format_order())


def _serialize_order(lattice: lattices.Lattice | None) -> dict[str, object]:
    if lattice is None:
        return dict.fromkeys(("covers", "join_irreducible", "meet_irreducible"))
    irreducibles = select_fields(lattice, "join_irreducible", "meet_irreducible")
    return {"covers": lattice.covers.tolist()} | irreducibles
