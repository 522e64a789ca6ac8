"""The error of sampling alone on inputs with a known count, and the coverage of its intervals over seeds."""

import argparse
import csv
import os
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import satred
from benchmarks.generate import GENERATORS
from satred.cnf.simplify import decompose_clauses
from satred.engines.estimation.estimator import CountEstimator, SamplingOptions
from satred.engines.estimation.query_tree import create_lazy_query
from satred.engines.estimation.statistics import Approximation
from satred.runtime.execution import ExecutionContext

# A sample would visit all of a smaller tree.
_MIN_COUNT = 5000
_MAX_RELATIVE_ERROR = 0.1
# Published counts, too large to enumerate quickly.
_SPARSE_COUNTS = {
    "vc-path200": 2543432067485486280797899,
    "ds-grid20x3-shuffled": 1286012537,
    "vc-grid10x10": 10264692132,
    "paths-10x7": 22675257,
    "SDTH202": 10102,
    "SDFP37": 16843,
    "bms2_200": 89448,
}
_GENERATED_INPUTS = ("uniform:60:32:3", "uniform:200:28:2", "hypergraph:44:150:4:20", "hypergraph:50:70:2:3")
# These are sampled a second time, with clauses from the table.
_QUERIED_INPUTS = ("dermatology", "lung-cancer", "student-por")


class Input(NamedTuple):
    name: str
    reduction: Any
    reduct_count: int
    is_queried: bool = False


def _iterate_inputs(data: Path | None, directory: Path) -> Iterator[Input]:
    for name in _GENERATED_INPUTS:
        kind, *shape = name.split(":")
        path = directory / ("input.dat" if kind == "hypergraph" else "input.csv")
        GENERATORS[kind](path, np.random.default_rng(0), *map(int, shape))
        yield Input(name, satred.reduce(path), satred.reduce(path).count().count)
    if data is None:
        return
    for row in csv.DictReader((data / "expected.tsv").read_text().splitlines(), delimiter="\t"):
        flags, path = row["options"].split(), data / row["file"]
        if int(row["reducts"] or 0) >= _MIN_COUNT and flags[::2] in ([], ["--criterion"]):
            name = " ".join([path.name.split(".")[0], *flags[1:]])
            yield Input(name, satred.reduce(path, *flags[1:]), int(row["reducts"]))
            if name in _QUERIED_INPUTS:
                yield Input(f"{name}, from the table", satred.reduce(path), int(row["reducts"]), True)
    for name, reduct_count in _SPARSE_COUNTS.items():
        yield Input(name, satred.reduce(data / "sparse" / f"{name}.dat.gz"), reduct_count)


def _estimate_count(source: Input, seed: int, should_continue: Callable[[int, float], bool]) -> Approximation:
    """`should_continue` takes the number of samples and their CPU seconds."""
    execution, options = ExecutionContext(), SamplingOptions(seed=seed)
    problem = source.reduction.build_problem(execution)
    if source.is_queried:
        queries = [create_lazy_query(problem.open_lazy_clauses(0, execution))]
        estimator = CountEstimator.from_queries(queries, problem.attribute_count, options)
    else:
        decomposition = decompose_clauses(problem.build_all_clauses(execution), problem.attribute_count)
        estimator = CountEstimator.from_decomposition(decomposition, problem.attribute_count, options)
    start_time = time.process_time()
    estimator.sample_while(
        lambda: (
            not estimator.sample_count
            or should_continue(estimator.sample_count, time.process_time() - start_time)
        ),
        execution.scheduler,
    )
    return estimator.estimate_total()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.estimates", description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("SATRED_DATA"), help="the public data sets"
    )
    parser.add_argument("--only", default="", metavar="TEXT", help="only the inputs whose name contains this")
    parser.add_argument("--seconds", type=float, default=2, help="CPU time for the error (default: 2)")
    parser.add_argument("--seeds", type=int, default=4, help="intervals per input (default: 4)")
    parser.add_argument("--samples", type=int, default=10, help="samples per interval (default: 10)")
    options = parser.parse_args()
    warnings.simplefilter("ignore", satred.TrivialReductWarning)
    errors, coverage_flags = [], []
    print("| Input | Count | Error | Intervals that cover it | Withheld |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as directory:
        for source in _iterate_inputs(options.data, Path(directory)):
            if options.only not in source.name:
                continue
            # These also load the kernels, before the timed estimate.
            intervals = [
                _estimate_count(source, seed, lambda count, _: count < options.samples).interval
                for seed in range(1, options.seeds + 1)
            ]
            flags = [low <= source.reduct_count <= high for low, high in filter(None, intervals)]
            estimate = _estimate_count(source, 0, lambda _, seconds: seconds < options.seconds).estimate
            errors.append(estimate / source.reduct_count - 1)
            coverage_flags += flags
            cells = [f"{source.reduct_count:,}", f"{errors[-1]:+.1%}", f"{sum(flags)} of {len(flags)}"]
            print(f"| {source.name} | {' | '.join(cells)} | {intervals.count(None)} |", flush=True)
    accurate_count = sum(abs(error) <= _MAX_RELATIVE_ERROR for error in errors)
    print(f"\nWithin {_MAX_RELATIVE_ERROR:.0%}: {accurate_count} of {len(errors)} inputs.", end=" ")
    print(f"Covering: {sum(coverage_flags)} of {len(coverage_flags)} intervals.")


if __name__ == "__main__":
    main()
