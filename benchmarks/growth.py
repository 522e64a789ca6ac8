"""The suite for growth with the rows, where granules overlap."""

from collections.abc import Callable, Iterator

import satred
from benchmarks.bench import Bench, Case
from benchmarks.measure import Call

_ROW_COUNTS = (5000, 50_000, 200_000)


def iterate_growth_cases(bench: Bench) -> Iterator[Case]:
    """The same kind of table with more and more rows, from the loaded table, on one thread."""
    for name, path in bench.resolve_inputs(*(f"tall-incomplete:{count}" for count in _ROW_COUNTS)).items():
        yield Case(f"heuristic entropy: {name}", Call("growth.prepare_entropy", path), min_timeout=30)
    for name, path in bench.resolve_inputs(*(f"tall-ordered:{count}" for count in _ROW_COUNTS)).items():
        call = Call("ours.prepare_minimum", path, criterion="dominance-lower")
        yield Case(f"dominance-lower, minimum: {name}", call)


def prepare_entropy(path: str) -> Callable[[], object]:
    table = satred.read(path)
    # Loads the kernels.
    satred.heuristic("entropy", table, jobs=1, time_limit=1)
    return lambda: satred.heuristic("entropy", table, jobs=1).size
