"""`satred criteria`: list the registered criteria."""

import argparse

from satred.cli.exit_status import ExitStatus
from satred.cli.options import JSON_OPTION, add_options
lazy from satred.cli.invocation import Invocation
lazy from satred.criteria.registry import CRITERIA, FAMILIES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, JSON_OPTION)


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    console = invocation.console
    if args.json:
        records = [
            {
                "name": criterion.name,
                "family": family,
                "preserves": criterion.preserves,
                "decision": criterion.needs_decision,
                "stands_for": criterion.approximates,
            }
            for family, criteria in FAMILIES.items()
            for criterion in criteria
        ]
        console.print_json({"criteria": records})
    else:
        name_width = max(map(len, CRITERIA))
        for criterion in CRITERIA.values():
            console.print_line(f"{criterion.name:{name_width}}  preserves {criterion.preserves}")
    return ExitStatus.SUCCESS
