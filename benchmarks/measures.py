"""The criteria for numeric and noisy tables."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.bench import Bench, Case, make_satred_command
from benchmarks.features import format_flags
from benchmarks.measure import Call

_NEIGHBOURHOOD = {"criterion": "positive-region", "delta": "0.15"}
_FUZZY = {"criterion": "fuzzy-positive-region"}
_ENTROPY = {"criterion": "entropy", "epsilon": "0.1"}
_EPSILON = {"epsilon": "0.05"}
# The query, the input, and the options.
_CASES: list[tuple[str, str, dict[str, Any]]] = [
    ("listing", "wine", _NEIGHBOURHOOD),
    *(("listing", "ionosphere", options) for options in (_NEIGHBOURHOOD, _FUZZY, _FUZZY | _EPSILON)),
    *(
        ("minimum", "ionosphere", options | epsilon)
        for options in (_NEIGHBOURHOOD, _FUZZY)
        for epsilon in ({}, _EPSILON)
    ),
    *(("minimum", name, _ENTROPY) for name in ("vote", "soybean", "kr-vs-kp")),
    ("minimum", "wine", {"bins": "minimum"}),
    ("count", "vote", _ENTROPY),
    ("count", "vote", {"criterion": "beta-dependency", "beta": "0.9"}),
    ("count", "windsor.isf", {"criterion": "dominance-consistency", "consistency_threshold": "0.05"}),
    ("minimum", "gaussian:500:25", _NEIGHBOURHOOD),
    ("minimum", "gaussian:500:25", _FUZZY | _EPSILON),
    ("minimum", "gaussian:2000:30", _FUZZY),
]
_READ_OPTIONS = {"vote": {"missing": "value"}, "soybean": {"missing": "value"}}


def _list_paths(bench: Bench, name: str) -> list[Path]:
    if name != "wine":
        return [*bench.resolve_inputs(name).values()]
    if bench.options.only not in name:
        return []
    Call("ours.write_wine", path := bench.temporary_directory / "wine.csv").measure(600)
    return [path]


def iterate_measure_cases(bench: Bench) -> Iterator[Case]:
    """The criteria for numeric and noisy tables, from the loaded table, on one thread."""
    for query, name, options in _CASES:
        read_options, flags = _READ_OPTIONS.get(name, {}), format_flags(options)
        for path in _list_paths(bench, name):
            key, subcommand = ("size", "minimum") if query == "minimum" else ("count", "count")
            command = make_satred_command(key, subcommand, path, *flags, *format_flags(read_options))
            call = Call(f"ours.prepare_{query}", path, read_options=read_options, **options)
            label = f"{query} {' '.join(map(str, flags)).removeprefix('--criterion ')}: {name}"
            yield Case(label, call, extras={f"{subcommand} command": command})
