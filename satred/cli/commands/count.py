"""`satred count`: count the reducts by size."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial

from satred.cli.exit_status import ExitStatus
from satred.cli.reduction_options import add_constraint_arguments, add_reduction_arguments, create_reduction
lazy from satred.cli.invocation import Invocation
lazy from satred.cli.serialization import select_fields, serialize_metadata
lazy from satred.cli.summary import format_reduct_count, print_summary
lazy from satred.formatting.messages import format_count
lazy from satred.formatting.plot_style import get_figure_format
lazy from satred.reduction.estimate import Estimate, format_estimate, to_scientific
lazy from satred.reduction.profile import Profile, profile
lazy from satred.reduction.results import Count
lazy from satred.runtime.status import Status
lazy from satred.study.figures import plot_profile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--max-size", type=int, metavar="K", help="only reducts of at most K attributes")
    parser.add_argument(
        "--estimate", action="store_true", help="estimate by sampling, within --time-limit (default: 5)"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for --estimate (default: 0)")
    parser.add_argument("--plot", metavar="FILE", help="chart lengths and frequencies, as .png, .pdf or .svg")
    add_reduction_arguments(parser)
    add_constraint_arguments(parser)


def run_command(args: argparse.Namespace, invocation: Invocation) -> ExitStatus:
    console = invocation.console
    reduction = create_reduction(args, invocation)
    count_reducts: Callable[..., Count] = reduction.count
    if args.plot:
        get_figure_format(args.plot)  # Rejects an unsupported extension before the computation.
        count_reducts = partial(profile, reduction)
    result = invocation.compute_result(
        lambda: count_reducts(
            args.max_size, estimate=args.estimate, seed=args.seed, time_limit=invocation.remaining_seconds
        )
    )
    if args.json:
        fields = select_fields(result, "count", "by_size", "complete")
        console.print_json(fields | _serialize_estimate(result) | serialize_metadata(result.metadata))
    else:
        for line in _format_result(result):
            console.print_line(line)
    # The default time limit of --estimate is the library's, so the watchdog does not know of it.
    status = (
        result.status if result.status is Status.TIMED_OUT else invocation.get_result_status(result.complete)
    )
    count_text = format_reduct_count(result.count, args.max_size)
    status_line = invocation.format_listing_status(count_text, status)
    if isinstance(result, Estimate) and result.samples and status is Status.TIMED_OUT:
        samples_text = f"{format_count(result.samples, 'sample')} with seed {result.seed}"
        status, status_line = Status.COMPLETE, f"ESTIMATE from {samples_text}; counted: at least {count_text}"
    print_summary(reduction, result.metadata, status_line, invocation)
    if args.plot and isinstance(result, Profile):
        plot_profile(result, args.plot, [args.file])
    if result.complete and not result.count and args.max_size is None:
        return ExitStatus.NEGATIVE
    return invocation.get_exit_status(status)


def _format_result(result: Count) -> Iterator[str]:
    caveat = result.caveat if isinstance(result, Estimate) else None
    if isinstance(result, Estimate) and result.estimate is not None and not result.complete:
        yield format_estimate(result.estimate, result.interval, caveat=caveat)
        for size, estimate in result.estimate_by_size.items():
            yield f"size {size}: {format_estimate(estimate, result.interval_by_size[size])}"
        return
    remark = "partial" if caveat is None else f"partial; {caveat}"
    yield str(result.count) if result.complete else f"at least {result.count} ({remark})"
    for size, reduct_count in result.by_size.items():
        yield f"size {size}: {reduct_count}"


def _serialize_estimate(result: Count) -> dict[str, object]:
    """Large estimates get an exponent, so that they cannot be mistaken for exact integers."""
    if not isinstance(result, Estimate):
        return {}

    def convert_numbers(value: object) -> object:
        match value:
            case int() if not result.complete:
                return to_scientific(value)
            case tuple():
                return [*map(convert_numbers, value)]
            case dict():
                return {key: convert_numbers(member) for key, member in value.items()}
        return value

    names = ["estimate", "interval", "estimate_by_size", "interval_by_size"]
    names += ["estimate_by_attribute", "interval_by_attribute"]
    fields = {name: convert_numbers(getattr(result, name)) for name in names if hasattr(result, name)}
    return fields | select_fields(result, "caveat", "samples", "seed")
