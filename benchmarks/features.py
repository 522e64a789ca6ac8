"""Suites for features that no peer has. Each case is timed through the Python call and the whole command."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.bench import Bench, Case, make_satred_command
from benchmarks.measure import Call

_MULTI_LABEL_OPTIONS = {"decision": "d*"}
# A criterion of each family and kind: the subcommand, and a small and a large input with how to read them.
_CRITERIA: Sequence[tuple[str, str, Sequence[tuple[str, dict[str, str]]]]] = [
    ("generalized-decision", "count", [("vote", {}), ("tall-set-valued:100000", {})]),
    ("positive-region", "count", [("primary-tumor", {}), ("tall-incomplete:100000", {})]),
    ("distribution", "count", [("primary-tumor", {}), ("kddcup", {})]),
    ("max-distribution", "count", [("primary-tumor", {}), ("kddcup", {})]),
    ("dominance-lower", "count", [("windsor.isf", {}), ("tall-ordered:100000", {})]),
    ("dominance-quality", "count", [("windsor.isf", {}), ("tall-ordered:100000", {})]),
    *(
        (name, "count", [("bob-ross", {}), ("mushroom.cxt", {})])
        for name in ("lattice", "granular", "oe-lattice", "ae-join")
    ),
    ("oe-granular", "minimum", [("bob-ross", {}), ("mushroom.cxt", {})]),
    (
        "strong-neighbourhood",
        "minimum",
        [("uniform:20:8:2:3", _MULTI_LABEL_OPTIONS), ("medical.arff", {"decision": "Class-*"})],
    ),
    *(
        (
            name,
            "count",
            [("uniform:20:8:2:3", _MULTI_LABEL_OPTIONS), ("uniform:200:20:2:3", _MULTI_LABEL_OPTIONS)],
        )
        for name in ("strong-distribution", "weak-max-distribution", "weak-distribution-matrix")
    ),
]


def format_flags(options: dict[str, Any]) -> list[object]:
    return [part for key, value in options.items() for part in (f"--{key.replace('_', '-')}", value)]


def iterate_criteria_cases(bench: Bench) -> Iterator[Case]:
    """Each family of criteria on a small and a large input, from the loaded table, on one thread."""
    for criterion, subcommand, inputs in _CRITERIA:
        for name, read_options in inputs:
            for path in bench.resolve_inputs(name).values():
                key = "count" if subcommand == "count" else "size"
                command = make_satred_command(
                    key, subcommand, path, "--criterion", criterion, *format_flags(read_options)
                )
                call = Call(
                    f"ours.prepare_{subcommand}", path, read_options=read_options, criterion=criterion
                )
                yield Case(f"{criterion}, {subcommand}: {name}", call, extras={"command": command})


def iterate_analysis_cases(bench: Bench) -> Iterator[Case]:
    """The analyst's options on a small and a large table, from the loaded table, on one thread."""
    for index, (discrete, numeric) in enumerate([("hepatitis", "heart-c"), ("connect-4", "letter")]):
        for name, path in bench.resolve_inputs(discrete).items():
            yield from _iterate_constraint_cases(
                bench, name, path, *[("SEX", "BILIRUBIN"), ("a1", "g6")][index]
            )
        for name, path in bench.resolve_inputs(numeric).items():
            for options in ({"bins": "entropy"}, {"radius": 1}):
                command = make_satred_command("size", "minimum", path, *format_flags(options))
                yield _make_case(
                    "minimum", name, options, Call("ours.prepare_minimum", path, **options), command
                )
    for name, path in bench.resolve_inputs("hepatitis", "letter").items():
        yield _make_case(
            "coverage",
            name,
            {},
            Call("ours.prepare_coverage", path),
            make_satred_command("points", "coverage", path),
        )
        yield Case(f"selector: {name}", Call("ours.prepare_selector", path))
    for name, path in bench.resolve_inputs("hepatitis", "mushroom.arff").items():
        yield _make_case(
            "rules", name, {}, Call("ours.prepare_rules", path), make_satred_command("rules", "rules", path)
        )


def _make_case(subcommand: str, name: str, options: dict[str, Any], call: Call, command: Any) -> Case:
    return Case(
        f"{' '.join(map(str, [subcommand, *format_flags(options)]))}: {name}",
        call,
        extras={"command": command},
    )


def _iterate_constraint_cases(
    bench: Bench, name: str, path: Path, required: str, forbidden: str
) -> Iterator[Case]:
    for options in ({"require": required, "forbid": forbidden}, {"tolerate": "1%"}, {"object": "7"}):
        command = make_satred_command("size", "minimum", path, *format_flags(options))
        yield _make_case("minimum", name, options, Call("ours.prepare_minimum", path, **options), command)
    costs = bench.temporary_directory / "costs.csv"
    Call("ours.write_grouped_costs", path, costs, bench.options.seed).measure(600)
    call = Call("ours.prepare_minimum", path, query_options={"costs": costs, "top": 100})
    command = make_satred_command("cost", "minimum", path, "--costs", costs, "--top", 100)
    yield _make_case("minimum with groups", name, {"top": 100}, call, command)
    reduct = Call("ours.prepare_reduct", path).measure(600).answer
    assert isinstance(reduct, list)
    yield _make_case(
        "check",
        name,
        {},
        Call("ours.prepare_check", path, reduct),
        make_satred_command("reasons", "check", path, *reduct),
    )
    output = bench.temporary_directory / "reduced.csv"
    call, command = (
        Call("ours.prepare_write", path, output),
        make_satred_command("size", "minimum", path, "-o", output),
    )
    yield _make_case("minimum -o", name, {}, call, command)
