"""The arguments that select the input and control how it is read."""

import argparse
from typing import Any

from satred.cli.options import OptionTable, add_options, get_option_values
from satred.data.options import FORMATS
from satred.errors import InputError
lazy from satred.data.examples import example, example_names
lazy from satred.data.hypergraph import Hypergraph
lazy from satred.data.io.reading import read
lazy from satred.data.io.sources import coerce_to_table
lazy from satred.data.table import Table

_COLUMN_LIST: dict[str, Any] = {"action": "append", "metavar": "COL"}
_SWITCH: dict[str, Any] = {"action": "store_true"}

# Each row is a flag and the keyword of `read` with the same name.
_OPTIONS: OptionTable = {
    "decision": _COLUMN_LIST
    | {"help": "a decision column, or a pattern like 'Class-*' (default: the last column)"},
    "no_decision": _SWITCH | {"help": "every column is an attribute"},
    "id": {"metavar": "COL", "help": "the column that names the rows"},
    "no_id": _SWITCH | {"help": "the first column is an attribute even if it looks like row names"},
    "ignore": _COLUMN_LIST | {"help": "leave this column out"},
    "missing": {
        "choices": ["wildcard", "value"],
        "default": "wildcard",
        "help": "a missing cell matches any value (the default), or is a value of its own",
    },
    "missing_marks": {
        "metavar": "MARKS",
        "action": "extend",
        "type": lambda markers: markers.split(","),
        "help": "what marks a missing cell, separated by commas (default: ',?,*,NA,N/A,NaN')",
    },
    "case": {"choices": ["fold", "keep"], "help": "High and high are one value, or two"},
    "order": {
        "action": "append",
        "metavar": "COL=LOW,...,HIGH",
        "help": "the order of a column's values; 'declared' accepts the order in which the file lists them",
    },
    "prefer_lower": _COLUMN_LIST | {"help": "under dominance, lower is better in this column"},
    "nominal": _COLUMN_LIST
    | {"help": "this column's values are only equal or not, even if they are numbers"},
    "text": _COLUMN_LIST | {"help": "this column holds text: no numbers, sets or crosses"},
    "numeric": _COLUMN_LIST | {"help": "this column holds numbers, even if stored as text or categories"},
    "scale": _SWITCH | {"help": "turn each attribute that is not yes/no into one yes/no column per value"},
    "format": {"metavar": "NAME", "help": f"{', '.join(FORMATS)} (default: guessed)"},
    "no_header": _SWITCH | {"help": "the first row is data; the columns are a1, a2, ..."},
    "skip_lines": {"type": int, "metavar": "N", "help": "the number of title lines above the table"},
    "delimiter": {"metavar": "CHAR", "help": "what separates cells: a character, 'tab' or 'space'"},
    "decimal": {"choices": [".", ","], "metavar": "MARK", "help": "the decimal mark, '.' or ','"},
    "encoding": {"metavar": "NAME", "help": "the text encoding, such as cp1250"},
    "sheet": {"metavar": "NAME", "help": "the sheet of a workbook"},
}


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    """Add FILE, --example and the input options."""
    parser.add_argument("file", nargs="?", metavar="FILE", help="a table or hypergraph; - for standard input")
    parser.add_argument(
        "--example", metavar="NAME", help="a bundled table in place of FILE, such as cars-rated"
    )
    add_input_options(parser)


def add_input_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("input", "Options that take COL can be repeated, except --id.")
    add_options(group, _OPTIONS)


def load_file(path: str, args: argparse.Namespace) -> Table | Hypergraph:
    return read(path, **get_option_values(args, _OPTIONS))


def load_example(name: str, args: argparse.Namespace) -> Table | Hypergraph:
    return example(name, **get_option_values(args, _OPTIONS))


def load_source(args: argparse.Namespace) -> Table | Hypergraph:
    """Read FILE or --example."""
    if args.file is not None and args.example is not None:
        raise InputError("give either FILE or --example, not both")
    if args.file is not None:
        return load_file(args.file, args)
    if args.example is None:
        raise InputError(f"give a FILE, or --example with one of: {', '.join(example_names())}")
    return load_example(args.example, args)


def load_table(args: argparse.Namespace) -> Table:
    """Like `load_source`, but a hypergraph is an error."""
    return coerce_to_table(load_source(args), {})
