"""satred's Python calls. Each function reads its input, and returns the workload to be timed."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
lazy from sklearn.datasets import load_wine

import satred
from benchmarks import libraries
from benchmarks.generate import GENERATORS, write_table
from satred.bitsets import bits
from satred.formatting.set_formatter import SetFormatter
from satred.runtime.execution import ExecutionContext

type Workload = Callable[[], object]


def _make_reduction_factory(
    path: str, read_options: dict[str, Any] | None = None, jobs: int = 1, **options: Any
) -> Callable[[], Any]:
    """Makes a new Reduction each time, so that no repeat finds the clauses built."""
    source = satred.read(path, **read_options or {})
    return lambda: satred.reduce(source, jobs=jobs, **options)


def _build_clauses(reduction: Any) -> Any:
    execution = reduction.start_execution()
    return reduction.build_problem(execution).build_all_clauses(execution)


def _warm_up_with_time_limit(query: Callable[[float | None], object]) -> Workload:
    """Load the kernels before timing, by calling `query` with short time limits."""
    for time_limit in (0.3, 0.3):
        query(time_limit)
    return lambda: query(None)


def prepare_count(path: str, max_size: int | None = None, **options: Any) -> Workload:
    make_reduction = _make_reduction_factory(path, **options)
    return _warm_up_with_time_limit(
        lambda time_limit: make_reduction().count(max_size, time_limit=time_limit).count
    )


def prepare_count_from_file(path: str, **options: Any) -> Workload:
    return _warm_up_with_time_limit(
        lambda time_limit: satred.reduce(path, jobs=1, **options).count(time_limit=time_limit).count
    )


def prepare_clauses(path: str, **options: Any) -> Workload:
    make_reduction = _make_reduction_factory(path, **options)
    return lambda: len(_build_clauses(make_reduction()))


def prepare_minimum(
    path: str, costs: str | None = None, query_options: dict[str, Any] | None = None, **options: Any
) -> Workload:
    make_reduction = _make_reduction_factory(path, **options)
    arguments = {"costs": costs and json.loads(Path(costs).read_text())} | (query_options or {})
    return _warm_up_with_time_limit(
        lambda time_limit: int(make_reduction().minimum(time_limit=time_limit, **arguments).cost or 0)
    )


def _warm_up(workload: Workload) -> Workload:
    """Load the kernels, by one complete run of a short `workload`."""
    workload()
    return workload


def prepare_custom_minimum(path: str, kind: str) -> Workload:
    source = satred.read(path)
    criterion = satred.Criterion.from_relation(kind, lambda column, x, y: x != y)
    if kind == "predicate":
        task = satred.Task(satred.reduce(source, jobs=1))
        criterion = satred.Criterion.from_predicate(kind, lambda table, names: task.preserves(names))
    return _warm_up(lambda: satred.reduce(source, criterion, jobs=1).minimum().size)


def prepare_reduct(path: str) -> Workload:
    return lambda: satred.reduce(path).minimum().reduct


def prepare_check(path: str, names: list[str]) -> Workload:
    make_reduction = _make_reduction_factory(path)
    return _warm_up(lambda: len(make_reduction().check(names).reasons))


def prepare_write(path: str, output: str) -> Workload:
    def run_workload() -> int:
        reduction = make_reduction()
        reduction.write(names := reduction.minimum().reduct, output)
        return len(names)

    make_reduction = _make_reduction_factory(path)
    return _warm_up(run_workload)


def prepare_coverage(path: str) -> Workload:
    make_reduction = _make_reduction_factory(path)
    return _warm_up(lambda: len(make_reduction().coverage().points))


def prepare_rules(path: str) -> Workload:
    make_reduction = _make_reduction_factory(path)
    return _warm_up(lambda: len(satred.decision_rules(make_reduction())))


def prepare_selector(path: str) -> Workload:
    from satred.sklearn import ReductSelector

    *features, target = (column.codes for column in satred.read(path).columns)
    cells = np.column_stack(features)
    return _warm_up(lambda: len(ReductSelector().fit(cells, target).reduct_))


def write_grouped_costs(path: str, output: str, seed: int) -> Workload:
    """Write random costs, with the first six attributes in two groups that have a fee."""
    names = satred.reduce(path).attributes
    costs = np.random.default_rng(seed).integers(10, 101, len(names))
    groups = [f"panel{index % 2}" if index < 6 else "" for index in range(len(names))]
    rows = [f"{name},{cost},{group}\n" for name, cost, group in zip(names, costs, groups, strict=True)]
    Path(output).write_text("".join([*rows, "panel0,50,\n", "panel1,80,\n"]))
    return lambda: output


def prepare_listing(
    path: str, output: str | None = None, limit: int | None = None, **options: Any
) -> Workload:
    """Write the reducts' names to a file, or else just take them as Boolean arrays."""

    def run_workload(limit: int | None) -> int:
        reducts = make_reduction().reducts(limit=limit)
        if output is None:
            return sum(map(len, reducts.batches()))
        formatter = SetFormatter.for_csv(reducts.attributes)
        with open(output, "wb") as file:
            for batch in reducts.packed():
                file.writelines(text for _, text in formatter.format_sets(batch))
        return int(reducts.count)

    make_reduction = _make_reduction_factory(path, **options)
    run_workload(1000)
    return lambda: run_workload(limit)


def prepare_concepts(path: str, kind: str = "classical") -> Workload:
    """Every extent and intent, as bit sets."""
    table = satred.read(path)
    return _warm_up(lambda: sum(len(extents) for extents, _ in satred.concepts(table, kind).packed()))


def prepare_lattice(path: str) -> Workload:
    """Also the cover relation, without which the `concepts` package lists nothing."""
    table = satred.read(path)
    return _warm_up(lambda: len(satred.lattice(table)))


def _iterate_dependencies(table: Any) -> Any:
    return satred.Relation(table).dependencies(execution=ExecutionContext(jobs=1)).packed()


def prepare_dependencies(path: str) -> Workload:
    table = satred.read(path, no_id=True)
    return _warm_up(lambda: sum(len(determinants) for _, determinants in _iterate_dependencies(table)))


def prepare_approximations(path: str, **options: Any) -> Workload:
    """The number of rows in no boundary."""
    table = satred.read(path)
    return _warm_up(lambda: satred.approximate(table, jobs=1, **options).certain_count)


def prepare_shared_dependencies(path: str) -> Workload:
    """How many both find. If that is also the number that each finds, they find the same set."""
    find_dependencies, batches = (
        libraries.make_hyfd_finder(path),
        _iterate_dependencies(satred.read(path, no_id=True)),
    )
    our_pairs = {(lhs, rhs) for rhs, determinants in batches for lhs in bits.to_subsets(determinants)}
    return lambda: len(
        our_pairs & {(bits.make_subset(fd.lhs_indices), fd.rhs_index) for fd in find_dependencies()}
    )


def generate_input(path: str, kind: str, seed: int, *shape: int) -> Workload:
    GENERATORS[kind](Path(path), np.random.default_rng(seed), *shape)
    return lambda: path


def write_wine(path: str) -> Workload:
    load_wine(as_frame=True).frame.to_csv(path, index=False)
    return lambda: path


def write_edge_list(path: str, output: str, seed: int, **read_options: Any) -> Workload:
    """Write a file's minimal clauses as an edge list, and beside it a random cost for each vertex in use."""
    edges = bits.to_lists(_build_clauses(satred.reduce(path, **read_options)))
    vertices = sorted({vertex for edge in edges for vertex in edge})
    labels = {vertex: str(index) for index, vertex in enumerate(vertices, 1)}
    Path(output).write_text("".join(" ".join(map(labels.__getitem__, edge)) + "\n" for edge in edges))
    costs = np.random.default_rng(seed).integers(10, 101, len(labels)).tolist()
    Path(output + ".costs").write_text(json.dumps(dict(zip(labels.values(), costs, strict=True))))
    return lambda: output


def write_relation(path: str, output: str) -> Workload:
    """Write a table's distinct rows as integer codes, which every program parses identically."""
    codes = np.column_stack([column.codes for column in satred.read(path).columns]) + 1
    write_table(Path(output), np.unique(codes, axis=0))
    return lambda: output
