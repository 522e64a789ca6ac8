"""Declaring options in tables, and the options that most commands share."""

import argparse
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any
lazy import csv
lazy import io

from satred.cli.flags import get_flag_name
lazy from satred.data.table import Table

# Maps a parameter name to the keywords of `add_argument` for its flag.
type OptionTable = dict[str, dict[str, Any]]


def _parse_seconds(text: str) -> float:
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")


JOBS_OPTION: OptionTable = {
    "jobs": {"type": int, "metavar": "N", "help": "threads to use (default: all cores)"}
}
JSON_OPTION: OptionTable = {"json": {"action": "store_true", "help": "print one JSON object"}}
QUIET_OPTION: OptionTable = {"quiet": {"action": "store_true", "help": "print no summary and no progress"}}
OUTPUT_OPTIONS: OptionTable = {
    "time_limit": {
        "type": _parse_seconds,
        "metavar": "SECONDS",
        "help": "stop then, and print what was found",
    },
    **JSON_OPTION,
    **QUIET_OPTION,
}


def add_options(container: argparse._ActionsContainer, options: OptionTable) -> None:
    """Add a flag for each row of `options` to a parser or an argument group."""
    for parameter, settings in options.items():
        container.add_argument(get_flag_name(parameter), **settings)


def get_option_values(args: argparse.Namespace, parameters: Iterable[str]) -> dict[str, Any]:
    """The keyword arguments for those of `parameters` that the command has."""
    return {parameter: getattr(args, parameter) for parameter in parameters if parameter in args}


def add_attributes_argument(
    parser: argparse.ArgumentParser, purpose: str = "use only these attributes"
) -> None:
    help_text = f"{purpose}: a line that `all` printed, or one name"
    parser.add_argument("--attributes", action="append", metavar="NAMES", help=help_text)


def parse_names(arguments: Iterable[str], valid_names: Sequence[str]) -> list[str]:
    """The names in `arguments`. An argument that is not in `valid_names` is parsed as a CSV row of names."""
    rows = (
        [argument] if argument in valid_names else next(csv.reader(io.StringIO(argument, newline="")), [])
        for argument in arguments
    )
    return [name for row in rows for name in row]


def parse_optional_names(arguments: Iterable[str] | None, valid_names: Sequence[str]) -> list[str] | None:
    return None if arguments is None else parse_names(arguments, valid_names)


def parse_column_names(arguments: Iterable[str] | None, table: Table) -> list[str] | None:
    return parse_optional_names(arguments, [column.name for column in table.columns])
