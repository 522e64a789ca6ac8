"""The suites. Each yields its cases, and its docstring heads its table."""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import (
    custom,
    features,
    growth,
    lazy,
    measures,
    prediction,
    programs,
    sparse_counts,
    sparse_minima,
    theory,
)
from benchmarks.bench import Bench, Case, make_library_call, make_satred_command
from benchmarks.measure import Call, Command

_MANY_REDUCT_INPUTS = ("student-por", "lung-cancer", "landsat", "p8_32000", "win6400", "win25600")


def iterate_count_cases(bench: Bench) -> Iterator[Case]:
    """Counting all reducts from prebuilt clauses, on one thread."""
    options = bench.options
    for name, path in bench.resolve_inputs(
        *_MANY_REDUCT_INPUTS, "uniform:150:34:3", "hypergraph:100:150:50:70"
    ).items():
        edges = bench.write_edge_list(path)
        baselines = programs.make_counting_commands(options, edges)
        yield Case(
            name,
            Call("ours.prepare_count", edges),
            baselines,
            {"command": make_satred_command("count", "count", edges)},
        )


def iterate_listing_cases(bench: Bench) -> Iterator[Case]:
    """Writing all reducts to a file, on one thread: satred from the table, with names; SHD from clauses."""
    shd, output = bench.options.shd, bench.temporary_directory / "reducts.txt"
    for name, path in bench.resolve_inputs(*_MANY_REDUCT_INPUTS).items():
        arguments = [sys.executable, "-m", "satred", "all", path, "--jobs", 1, "--quiet"]
        extras = {
            "command": Command(arguments, lambda _: programs.count_lines(output), str(output)),
            "as arrays": Call("ours.prepare_listing", path),
        }
        baselines = {
            "SHD MMCS": shd and programs.make_shd_command(shd, "D", bench.write_edge_list(path), output)
        }
        yield Case(name, Call("ours.prepare_listing", path, output), baselines, extras)


def _iterate_minimum_cases(bench: Bench, has_costs: bool) -> Iterator[Case]:
    generated = (
        "uniform:100:60:2",
        "hypergraph:80:300:3:3",
        "hypergraph:200:500:2:2",
        "hypergraph:1000:150:15:25",
    )
    for name, path in bench.resolve_inputs(
        "student-por", "promoters", "landsat", "coil2000", "cnae-9", *generated
    ).items():
        edges, program = bench.write_edge_list(path), not has_costs and bench.options.findminhs
        costs = f"{edges}.costs" if has_costs else None
        baselines = {
            "RC2": make_library_call("pysat", "prepare_rc2", edges, costs),
            "findminhs": programs.make_findminhs_command(program, edges) if program else None,
            "HiGHS": make_library_call("highspy", "prepare_highs", edges, costs),
            "CP-SAT": make_library_call("ortools", "prepare_cp_sat", edges, costs),
        }
        options = []
        if costs:
            options = ["--costs", costs_table := edges.with_suffix(".csv")]
            costs_table.write_text(
                "".join(f"{vertex},{cost}\n" for vertex, cost in json.loads(Path(costs).read_text()).items())
            )
        extras = {"command": make_satred_command("cost", "minimum", edges, *options)}
        yield Case(name, Call("ours.prepare_minimum", edges, costs), baselines, extras)


def iterate_minimum_cases(bench: Bench) -> Iterator[Case]:
    """A proved minimum from prebuilt clauses, on one thread."""
    return _iterate_minimum_cases(bench, has_costs=False)


def iterate_cheapest_cases(bench: Bench) -> Iterator[Case]:
    """A proved cheapest reduct from prebuilt clauses, with random costs from 10 to 100, on one thread."""
    return _iterate_minimum_cases(bench, has_costs=True)


def iterate_frontier_cases(bench: Bench) -> Iterator[Case]:
    """Proved minima with millions of clauses or thousands of attributes: the command, on all cores."""
    for name, path in bench.resolve_inputs("leukemia", "colon", "optdigits", "splice").items():
        options = ["--ignore", "Instance_name"] if name == "splice" else []
        yield Case(name, make_satred_command("size", "minimum", path, *options, jobs=None), min_timeout=60)


def iterate_tall_cases(bench: Bench) -> Iterator[Case]:
    """The whole `satred count` process, on all cores, against a process that only reads with pandas."""
    kinds = ("tall", "tall-incomplete", "tall-set-valued", "tall-ordered")
    for name, path in bench.resolve_inputs(
        "connect-4", "kddcup", *(f"{kind}:100000" for kind in kinds), "tall:1000000"
    ).items():
        criterion = {"kddcup": "decision-relative", "tall-ordered:100000": "dominance-lower"}.get(name)
        script = (
            f"import pandas; pandas.read_csv({str(path)!r}, sep={chr(9) if '.tsv' in path.name else ','!r})"
        )
        options = ["--criterion", criterion] if criterion else []
        ours = make_satred_command("count", "count", path, *options, jobs=None)
        yield Case(
            name, ours, {"pandas, reading only": Command([sys.executable, "-c", script], lambda _: ...)}
        )


def iterate_keys_cases(bench: Bench) -> Iterator[Case]:
    """All minimal keys of a loaded table without duplicate rows, on one thread."""
    tables = (
        "connect-4",
        "letter",
        "mushroom.arff",
        "student-por",
        "dermatology",
        "tall:100000",
        "uniform:40:80:8",
    )
    for name, path in bench.resolve_inputs(*tables).items():
        relation_path = bench.write_relation(path)
        ours = Call(
            "ours.prepare_count", relation_path, criterion="indiscernibility", read_options={"no_id": True}
        )
        yield Case(
            name, ours, {"HPIValid": make_library_call("desbordante", "prepare_hpivalid", relation_path)}
        )


def iterate_rseslib_cases(bench: Bench) -> Iterator[Case]:
    """All reducts from the file, with missing cells as values, on one thread."""
    class_path = bench.options.rseslib
    for name, path in bench.resolve_inputs(
        "mushroom.arff", "flags", "kr-vs-kp", "dermatology", "letter"
    ).items():
        baselines = {
            "Rseslib": class_path
            and programs.make_rseslib_command(class_path, path, bench.temporary_directory / "reducts.txt")
        }
        extras = {"command": make_satred_command("count", "all", path, "--missing", "value", "--no-id")}
        yield Case(
            name, Call("ours.prepare_count_from_file", path, missing="value", no_id=True), baselines, extras
        )


def iterate_sat_cases(bench: Bench) -> Iterator[Case]:
    """`--engine sat` listing all reducts from prebuilt clauses, against Hitman with its default settings."""
    for name, path in bench.resolve_inputs("flags", "dermatology", "student-por").items():
        edges = bench.write_edge_list(path)
        extras = {
            "Hitman on MinisatGH": make_library_call(
                "pysat", "prepare_hitman", edges, htype="sat", solver="mgh"
            ),
            "auto": Call("ours.prepare_listing", edges),
        }
        baselines = {"Hitman": make_library_call("pysat", "prepare_hitman", edges)}
        yield Case(name, Call("ours.prepare_listing", edges, engine="sat"), baselines, extras)


def iterate_rate_cases(bench: Bench) -> Iterator[Case]:
    """`--engine sat` as the reduct count grows, from prebuilt clauses."""
    for name, path in bench.resolve_inputs("lung-cancer").items():
        for limit in (100_000, 1_000_000, 3_000_000):
            call = Call("ours.prepare_listing", bench.write_edge_list(path), limit=limit, engine="sat")
            yield Case(f"{name}, the first {limit:,}", call, min_timeout=120)


def iterate_ilp_cases(bench: Bench) -> Iterator[Case]:
    """`--engine ilp` against the plain HiGHS model, and beside the other engines."""
    for name, path in bench.resolve_inputs("student-por", "promoters", "landsat", "cnae-9", "zoo").items():
        edges = bench.write_edge_list(path)
        extras = {
            engine: Call("ours.prepare_minimum", edges, engine=engine) for engine in ("sat", "search", "auto")
        }
        baselines = {"HiGHS": make_library_call("highspy", "prepare_highs", edges, None)}
        yield Case(name, Call("ours.prepare_minimum", edges, engine="ilp"), baselines, extras)


def iterate_cores_cases(bench: Bench) -> Iterator[Case]:
    """Two threads against one."""
    output = bench.temporary_directory / "reducts.txt"
    for phase, function, name, options in [
        ("building", "ours.prepare_clauses", "tall-incomplete:100000", {}),
        ("counting", "ours.prepare_count", "landsat", {}),
        ("listing", "ours.prepare_listing", "landsat", {"output": output}),
        ("minimising", "ours.prepare_minimum", "splice", {"read_options": {"ignore": "Instance_name"}}),
    ]:
        for path in bench.resolve_inputs(name).values():
            serial_call, parallel_call = (Call(function, path, jobs=jobs, **options) for jobs in (1, 2))
            yield Case(f"{phase} {name}", parallel_call, {"one thread": serial_call}, rounds=4)


SUITES: dict[str, Callable[[Bench], Iterator[Case]]] = {
    "count": iterate_count_cases,
    "sparse-count": sparse_counts.iterate_sparse_count_cases,
    "listing": iterate_listing_cases,
    "minimum": iterate_minimum_cases,
    "cheapest": iterate_cheapest_cases,
    "sparse-minimum": sparse_minima.iterate_sparse_minimum_cases,
    "frontier": iterate_frontier_cases,
    "tall": iterate_tall_cases,
    "keys": iterate_keys_cases,
    "lazy": lazy.iterate_lazy_cases,
    "lazy-keys": lazy.iterate_lazy_keys_cases,
    "rseslib": iterate_rseslib_cases,
    "sat": iterate_sat_cases,
    "rate": iterate_rate_cases,
    "ilp": iterate_ilp_cases,
    "cores": iterate_cores_cases,
    "criteria": features.iterate_criteria_cases,
    "measures": measures.iterate_measure_cases,
    "analysis": features.iterate_analysis_cases,
    "custom": custom.iterate_custom_cases,
    "growth": growth.iterate_growth_cases,
    "prediction": prediction.iterate_prediction_cases,
    "concepts": theory.iterate_concepts_cases,
    "dependencies": theory.iterate_dependencies_cases,
    "approximations": theory.iterate_approximations_cases,
}
