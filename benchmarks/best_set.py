"""The cost of the best hitting set in equal time, on one thread, beside the heuristics Root and NuSC."""

import argparse
import gzip
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

import satred
from benchmarks.measure import Call

# Edges of vertices numbered from 1, and each vertex's cost; None for unit costs.
type Instance = tuple[list[list[int]], list[int] | None]

# Each input's time limit in seconds.
_PUBLIC_INPUTS = {"paceh037": 10, "paceh021": 6, "scpnrg1": 4, "rail-516": 4, "sts-243": 2}
_GENERATED_SECONDS = 3


def _generate_uniform(
    rng: Generator, vertex_count: int, edge_count: int, size: int, max_cost: int
) -> Instance:
    edges = [sorted(set(edge)) for edge in rng.integers(1, vertex_count + 1, (edge_count, size)).tolist()]
    return edges, rng.integers(1, max_cost + 1, vertex_count).tolist() if max_cost > 1 else None


def _generate_domination(rng: Generator, side: int) -> Instance:
    """The closed neighbourhoods of a toroidal grid with diagonals, of whose links half are kept."""
    grid = np.arange(1, side * side + 1).reshape(side, side)
    edges = [[vertex] for vertex in range(1, side * side + 1)]
    for shift in ((0, 1), (1, 0), (1, 1), (1, -1)):
        links = np.column_stack([grid.ravel(), np.roll(grid, shift, (0, 1)).ravel()])
        for vertex, neighbour in links[rng.random(len(links)) < 0.5].tolist():
            edges[vertex - 1].append(neighbour)
            edges[neighbour - 1].append(vertex)
    return edges, None


def _generate_crews(rng: Generator, duty_count: int, trip_count: int) -> Instance:
    """Crew scheduling: a duty costs 1 or 2, and covers a few trips that are close in time."""
    edges: list[list[int]] = [[] for _ in range(trip_count)]
    sizes = rng.integers(2, 11, duty_count)
    for duty, size in enumerate(sizes.tolist(), 1):
        for trip in (rng.integers(trip_count) + np.cumsum(rng.integers(1, 9, size))) % trip_count:
            edges[trip].append(duty)
    return edges, np.where(sizes > 4, 2, 1).tolist()


GENERATORS: dict[str, Callable[[Generator], Instance]] = {
    "vertex-cover": partial(_generate_uniform, vertex_count=20_000, edge_count=60_000, size=2, max_cost=1),
    "weighted-triples": partial(_generate_uniform, vertex_count=3000, edge_count=9000, size=3, max_cost=20),
    "domination": partial(_generate_domination, side=150),
    "unit-cover": partial(_generate_uniform, vertex_count=2000, edge_count=1000, size=40, max_cost=1),
    "weighted-cover": partial(
        _generate_uniform, vertex_count=20_000, edge_count=2000, size=200, max_cost=100
    ),
    "crews": partial(_generate_crews, duty_count=40_000, trip_count=600),
}


def _read_instance(directory: Path, name: str) -> Instance:
    with gzip.open(directory / f"{name}.dat.gz", "rt") as file:
        edges = [list(map(int, line.split())) for line in file]
    if not (costs_path := directory / f"{name}.costs.csv.gz").exists():
        return edges, None
    with gzip.open(costs_path, "rt") as file:
        costs = {int(line.split(",")[0]): int(line.split(",")[1]) for line in file if line[0].isdigit()}
    return edges, [costs[vertex] for vertex in sorted(costs)]


def _format_rows(rows: Iterable[Iterable[object]]) -> str:
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def _compute_cost(instance: Instance, vertices: set[int]) -> int:
    edges, costs = instance
    if any(vertices.isdisjoint(edge) for edge in edges):
        raise RuntimeError(f"a set of {len(vertices)} vertices misses an edge")
    return sum(costs[vertex - 1] for vertex in vertices) if costs else len(vertices)


def prepare_best_set(path: str, costs_path: str | None, seconds: float) -> Callable[[], object]:
    """The time limit includes reading, but not loading the kernels."""

    def find_best_set() -> object:
        start_time = time.perf_counter()
        reduction = satred.reduce(path, jobs=1)
        remaining_seconds = max(0, seconds - time.perf_counter() + start_time)
        return reduction.minimum(costs_path, time_limit=remaining_seconds).reduct

    satred.reduce(path, jobs=1).minimum(costs_path, time_limit=min(seconds, 3))
    return find_best_set


def _run_satred(instance: Instance, seconds: int, path: Path) -> tuple[set[int], float | None]:
    """The best set, and the peak memory in megabytes."""
    edges, costs = instance
    path.write_text(_format_rows([["p hs", _count_vertices(instance), len(edges)], *edges]))
    costs_path = path.with_suffix(".csv")
    costs_path.write_text("".join(f"{vertex},{cost}\n" for vertex, cost in enumerate(costs or (), 1)))
    measurement = Call("best_set.prepare_best_set", path, costs and costs_path, seconds).measure(seconds + 30)
    assert isinstance(measurement.answer, list)
    return set(map(int, measurement.answer)), measurement.megabytes


def _count_vertices(instance: Instance) -> int:
    edges, costs = instance
    return len(costs) if costs else max(map(max, edges))


def _run_root(program: str, seconds: int, path: Path) -> set[int]:
    """It reads the PACE file `path`, and prints its best set on SIGTERM. Its time includes reading."""
    with path.open() as file, subprocess.Popen([program], stdin=file, stdout=subprocess.PIPE) as process:
        try:
            output, _ = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            process.terminate()
            output, _ = process.communicate()
    return set(map(int, output.split()[1:]))


def _run_nusc(program: str, instance: Instance, seconds: int, path: Path) -> set[int]:
    """It reads the OR-Library format. Its time excludes reading and its reductions."""
    edges, costs = instance
    costs = costs or [1] * _count_vertices(instance)
    path.write_text(_format_rows([[len(edges), len(costs)], costs, *([len(edge), *edge] for edge in edges)]))
    output = subprocess.run([program, path, str(seconds), "1"], capture_output=True, text=True, check=True)
    flags = next(line for line in output.stdout.splitlines() if line.startswith("v ")).split()[1:]
    return {vertex for vertex, flag in enumerate(flags, 1) if flag == "1"}


def _measure_row(name: str, instance: Instance, seconds: int, options: argparse.Namespace) -> str:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "edges.hgr")
        vertices, megabytes = _run_satred(instance, seconds, path)
        peer_sets = [
            _run_root(options.root, seconds, path) if options.root and not instance[1] else None,
            _run_nusc(options.nusc, instance, seconds, path) if options.nusc else None,
        ]
    cost = _compute_cost(instance, vertices)
    peer_costs = [peer_set and _compute_cost(instance, peer_set) for peer_set in peer_sets]
    best_peer_cost = min(filter(None, peer_costs), default=None)
    excess = f"{cost / best_peer_cost - 1:+.2%}" if best_peer_cost else ""
    peer_cells = " | ".join(f"{peer_cost:,}" if peer_cost else "" for peer_cost in peer_costs)
    return f"| {name} | {seconds} | {cost:,} | {megabytes:,.0f} | {peer_cells} | {excess} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.best_set", description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("SATRED_DATA"), help="the public data sets"
    )
    parser.add_argument("--only", default="", metavar="TEXT", help="only the inputs whose name contains this")
    parser.add_argument("--seed", type=int, default=0, help="for the generated inputs")
    for peer in ("root", "nusc"):
        parser.add_argument(f"--{peer}", metavar="PROGRAM", help="the path of this peer")
    options = parser.parse_args()
    print(f"{__doc__}\n\n| Input | Seconds | satred | MB | Root | NuSC | Excess |\n|---|{'--:|' * 6}")
    for name, seconds in (_PUBLIC_INPUTS | dict.fromkeys(GENERATORS, _GENERATED_SECONDS)).items():
        if options.only not in name:
            continue
        if name in GENERATORS:
            instance = GENERATORS[name](np.random.default_rng(options.seed))
        elif options.data:
            instance = _read_instance(options.data / "sparse", name)
        else:
            print(f"skipped for lack of --data: {name}", file=sys.stderr)
            continue
        print(_measure_row(name, instance, seconds, options), flush=True)


if __name__ == "__main__":
    main()
