"""The entry point: the table of commands, argument parsing, and the exit status of each exception."""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn
lazy from importlib.metadata import version

from satred.cli.exit_status import ExitStatus
from satred.cli.flags import FlagTranslator
from satred.errors import InputError, NoReductError, SatredError, TimeLimitError, TrivialReductWarning
lazy from satred.cli.console import Console
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.user_criterion import load_criterion

# With the default, a tenth of the start-up time goes to collections while Numba is imported.
_GC_THRESHOLD = 100_000

# A command is a row here, in the order of --help, and the module of that name in `satred.cli.commands`,
# which defines `add_arguments(parser)` and `run_command(args, invocation) -> ExitStatus`.
COMMANDS = {
    "all": "list every reduct",
    "count": "count the reducts, in all and by size",
    "minimum": "find a smallest or cheapest reduct, with proof",
    "coverage": "show the most pairs that can be separated at each size or cost",
    "core": "class each attribute as core, useful or redundant",
    "check": "say whether some attributes are a reduct, and why",
    "verify": "check a certificate of `all` or `minimum` against its table",
    "heuristic": "run one published heuristic, and check its answer",
    "compare": "measure heuristics against the proved optimum",
    "encode": "write the problem as CNF, WCNF, LP, MPS or an edge list",
    "bireducts": "list the minimal sets of attributes that decide on maximal sets of rows",
    "approximate": "approximate the decision classes or some rows, or list the granules",
    "matrix": "show the discernibility matrix, function or tree, or contingency tables",
    "concepts": "list the classical or three-way concepts, and draw their lattice",
    "rules": "list the decision rules",
    "classify": "predict the decision of new rows by rules, or cross-validate",
    "keys": "list keys, antikeys and functional dependencies",
    "criteria": "list what a reduct can preserve",
}


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")

    @property
    def flags(self) -> set[str]:
        return {flag for action in self._actions for flag in action.option_strings}


def build_command_parser(command: str) -> _ArgumentParser:
    description = COMMANDS[command].capitalize() + "."
    parser = _ArgumentParser(prog=f"satred {command}", description=description, allow_abbrev=False)
    module = import_module(f"satred.cli.commands.{command}")
    module.add_arguments(parser)
    parser.set_defaults(run_command=module.run_command)
    return parser


def _handle_top_level_arguments(arguments: Sequence[str]) -> NoReturn:
    """`arguments` name no command: print the help or the version, or raise a usage error."""
    parser = _ArgumentParser(
        prog="satred",
        description="Exact attribute reduction: every reduct of a table, or a proved minimum.",
        epilog="Try `satred all --example cars-rated`, or `satred COMMAND --help`.",
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for command, description in COMMANDS.items():
        subparsers.add_parser(command, help=description)
    if not parser.parse_args(arguments).version:
        parser.error("give a command: " + ", ".join(COMMANDS))
    print("satred", version("satred"))
    parser.exit()


def _parse_arguments(arguments: Sequence[str]) -> tuple[argparse.Namespace, FlagTranslator]:
    if not arguments or arguments[0] not in COMMANDS:
        _handle_top_level_arguments(arguments)
    parser = build_command_parser(arguments[0])
    return parser.parse_intermixed_args(arguments[1:]), FlagTranslator(parser.flags, arguments)


def _dispatch_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    if sys.stdout is None:
        raise InputError("standard output is closed")
    invocation.console.quiet = getattr(args, "quiet", False)
    with (
        invocation.install_handlers(getattr(args, "time_limit", None)),
        # The summary and the JSON contain the note that corresponds to this warning.
        warnings.catch_warnings(action="ignore", category=TrivialReductWarning),
    ):
        if ":" in (getattr(args, "criterion", None) or ""):
            args.criterion = load_criterion(args.criterion)
        exit_status: ExitStatus = args.run_command(args, invocation)
        invocation.console.flush()
    invocation.report_partial_result(exit_status)
    return exit_status


def main(arguments: Sequence[str]) -> int:
    # The arguments are parsed first, so that --help imports nothing that only a running command needs.
    try:
        args, translator = _parse_arguments(arguments)
        invocation = Invocation(translator)
    except InputError as error:
        Console().print_error(str(error))
        return ExitStatus.ERROR
    except KeyboardInterrupt:
        return ExitStatus.INTERRUPTED
    console = invocation.console
    try:
        return _dispatch_command(args, invocation)
    except KeyboardInterrupt, TimeLimitError:
        status = invocation.get_stop_status()
        console.print_error(f"{invocation.format_stop_cause(status)} before there was an answer")
        if invocation.last_report:
            console.print_summary_line(f"last progress: {invocation.last_report}")
        exit_status = invocation.get_exit_status(status)
        if invocation.has_compiled:
            invocation.report_partial_result(exit_status)
        return exit_status
    except BrokenPipeError:
        return ExitStatus.SUCCESS
    except NoReductError as error:
        # The message names no parameter, and lists attributes without quotes.
        console.print_error(str(error))
        return ExitStatus.NEGATIVE
    except SatredError as error:
        console.print_error(invocation.format_error(error))
    except MemoryError:
        console.print_error("out of memory")
    except OSError as error:
        console.print_error(f"{error.filename or 'cannot write the answer'}: {error.strerror or error}")
    return ExitStatus.ERROR


def run_and_exit() -> NoReturn:
    sys.set_int_max_str_digits(0)
    gc.set_threshold(_GC_THRESHOLD)
    exit_status = main(sys.argv[1:])
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    # A solver's thread may still be running, and Numba's teardown takes longer than most commands.
    os._exit(exit_status)
