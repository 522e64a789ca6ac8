"""The suite for users' criteria, each beside the built-in criterion that gives the same answer."""

from collections.abc import Iterator

from benchmarks.bench import Bench, Case
from benchmarks.measure import Call


def iterate_custom_cases(bench: Bench) -> Iterator[Case]:
    """A proved minimum on one thread, under a user's relation and predicate that restate the default."""
    for name, path in bench.resolve_inputs("vote", "soybean", "hepatitis", "credit-g", "letter").items():
        baselines = {"built-in": Call("ours.prepare_minimum", path)}
        for kind in ("relation", "predicate"):
            yield Case(f"{name}, {kind}", Call("ours.prepare_custom_minimum", path, kind), baselines)
