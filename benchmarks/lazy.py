"""The suites for tables whose minimal clauses are too many to build, and their workloads."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.bench import Bench, Case, make_library_call
from benchmarks.generate import write_table
from benchmarks.measure import Call
lazy import satred
lazy from benchmarks.ours import Workload
lazy from satred.runtime.execution import ExecutionContext


def iterate_lazy_cases(bench: Bench) -> Iterator[Case]:
    """Dense tables with millions of minimal clauses, from the loaded table, on one thread."""
    for name, path in bench.resolve_inputs("optdigits", "splice", "dna", "uniform:4000:90:3").items():
        read_options = {"ignore": "Instance_name"} if name == "splice" else {}
        for label, options in {
            "the first reduct": {"limit": 1},
            "the first 100,000": {"limit": 100_000},
            "the first 1,000 by sat": {"limit": 1000, "engine": "sat"},
        }.items():
            call = Call("ours.prepare_listing", path, read_options=read_options, **options)
            yield Case(f"{name}, {label}", call)
        yield Case(f"{name}, core", Call("lazy.prepare_relevance", path, **read_options))
        if name == "optdigits":
            yield Case(f"{name}, all up to size 6", Call("ours.prepare_count", path, max_size=6))


def iterate_lazy_keys_cases(bench: Bench) -> Iterator[Case]:
    """All minimal keys of a dense table's first columns, on one thread. On all columns, nothing finishes."""
    relation_path = bench.temporary_directory / "relation.csv"
    column_counts = {"optdigits": (36, 42), "dna": (60, 66), "uniform:3000:24:4": (24,)}
    for name, path in bench.resolve_inputs(*column_counts).items():
        for column_count in column_counts[name]:
            Call("lazy.write_first_columns", path, relation_path, column_count).measure(600)
            baselines = {"HPIValid": make_library_call("desbordante", "prepare_hpivalid", relation_path)}
            yield Case(f"{name}, {column_count} columns", Call("lazy.prepare_keys", relation_path), baselines)


def prepare_relevance(path: str, **read_options: Any) -> Workload:
    """The number of attributes that are in some reduct."""

    def run_workload() -> int:
        reduction = satred.reduce(table, jobs=1)
        return len(reduction.attributes) - len(reduction.relevance().redundant)

    table = satred.read(path, **read_options)
    run_workload()
    return run_workload


def prepare_keys(path: str) -> Workload:
    def count_keys(limit: int | None) -> int:
        return sum(map(len, satred.Relation(table).keys(limit, execution=ExecutionContext(jobs=1)).packed()))

    table = satred.read(path, no_id=True)
    count_keys(1000)
    return lambda: count_keys(None)


def write_first_columns(path: str, output: str, column_count: int) -> Workload:
    """Write the distinct rows of the first `column_count` columns as integer codes."""
    codes = np.column_stack([column.codes for column in satred.read(path).columns[:column_count]]) + 1
    write_table(Path(output), np.unique(codes, axis=0))
    return lambda: output
