"""The suites for concepts, dependencies and approximations."""

import json
import sys
from collections.abc import Iterator

from benchmarks.bench import Bench, Case, make_library_call, make_satred_command
from benchmarks.measure import Call, Command


def iterate_concepts_cases(bench: Bench) -> Iterator[Case]:
    """All concepts of a loaded context, and their cover relation, on one thread."""
    for name, path in bench.resolve_inputs("seasoningplanner_de", "bob-ross", "mushroom.cxt").items():
        extras = {
            "without covers": Call("ours.prepare_concepts", path),
            "command, counting": make_satred_command("count", "concepts", path, "--count", jobs=None),
        }
        # mushroom.cxt is far too large for the `concepts` package.
        baselines = (
            {}
            if name == "mushroom.cxt"
            else {"concepts": make_library_call("concepts", "prepare_concepts_package", path)}
        )
        yield Case(name, Call("ours.prepare_lattice", path), baselines, extras)


def iterate_dependencies_cases(bench: Bench) -> Iterator[Case]:
    """All minimal dependencies of a loaded table, on one thread. Both must find the same set."""
    tall = ("nursery", "letter", "bank-churn", "uniform:200000:10:12", "uniform:5000:18:300")
    wide = ("mushroom.arff", "credit-g", "hepatitis", "uniform:20:70:60", "uniform:30:70:30")
    for name, path in bench.resolve_inputs(*tall, *wide).items():
        relation_path = bench.write_relation(path)
        hyfd = make_library_call("desbordante", "prepare_hyfd", relation_path)
        extras = {"comparing the sets": hyfd and Call("ours.prepare_shared_dependencies", relation_path)}
        yield Case(name, Call("ours.prepare_dependencies", relation_path), {"HyFD": hyfd}, extras)


def iterate_approximations_cases(bench: Bench) -> Iterator[Case]:
    """Approximating a loaded table's classes, on one thread. The answer is the rows in no boundary."""

    def count_certain_rows(stdout: str) -> int:
        boundary_rows = {
            row for approximation in json.loads(stdout)["approximations"] for row in approximation["boundary"]
        }
        return 100_000 - len(boundary_rows)

    kinds = ("tall", "tall-incomplete", "tall-set-valued", "tall-ordered")
    for name, path in bench.resolve_inputs(*(f"{kind}:100000" for kind in kinds)).items():
        relation = "dominance" if "ordered" in name else "tolerance"
        # On all the attributes every set is exact; on a few, the granules are large and mixed.
        for attributes in (None, [f"a{a}" for a in range(6)]):
            arguments = [sys.executable, "-m", "satred", "approximate", path, "--relation", relation]
            arguments += ["--attributes", ",".join(attributes)] if attributes else []
            yield Case(
                f"{name}, 6 attributes" if attributes else name,
                Call("ours.prepare_approximations", path, relation=relation, attributes=attributes),
                extras={
                    "command": Command([*arguments, "--jobs", 1, "--json", "--quiet"], count_certain_rows)
                },
            )
