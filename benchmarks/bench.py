"""The suites' inputs, the constructors of timed subjects, and the definition of a case."""

import json
import sys
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmarks.measure import Call, Command

type Subject = Call | Command


@dataclass(frozen=True)
class Case:
    """Subjects that must give the same answer. `baselines` are ordered by expected time."""

    name: str
    ours: Subject
    baselines: Mapping[str, Subject | None] = field(default_factory=dict)
    # Measured and shown, but not part of the ratio.
    extras: Mapping[str, Subject | None] = field(default_factory=dict)
    # The timeout of `ours` in seconds, if `--timeout` is smaller.
    min_timeout: float = 0
    # For ratios near the timing noise, subjects alternate for several rounds, and the best time counts.
    rounds: int = 1


class Bench:
    def __init__(self, options: Namespace, temporary_directory: Path) -> None:
        self.options, self.temporary_directory = options, temporary_directory

    def _resolve_input(self, name: str) -> Path | None:
        """A public data set by its stem, or a generated input such as `uniform:200:20:2`."""
        kind, *shape = name.split(":")
        if not shape:
            paths = sorted(self.options.data.glob(f"*/{name}*")) if self.options.data else []
            return next((path for path in paths if name in (path.name, path.name.split(".")[0])), None)
        path = self.temporary_directory / (
            name.replace(":", "-") + (".dat" if kind.startswith("hypergraph") else ".csv")
        )
        if not path.exists():
            Call("ours.generate_input", path, kind, self.options.seed, *map(int, shape)).measure(600)
        return path

    def resolve_inputs(self, *names: str) -> Mapping[str, Path]:
        """The paths of those `names` that match `--only` and are available."""
        paths = {name: self._resolve_input(name) for name in names if self.options.only in name}
        if missing_names := [name for name, path in paths.items() if path is None]:
            print(f"skipped for lack of --data: {', '.join(missing_names)}", file=sys.stderr)
        return {name: path for name, path in paths.items() if path}

    def write_edge_list(self, path: Path) -> Path:
        """The input's minimal clauses as an edge list, with random costs in a file `.costs` beside it."""
        edges = self.temporary_directory / f"{path.name.split('.')[0]}-edges.dat"
        if not edges.exists():
            Call("ours.write_edge_list", path, edges, self.options.seed).measure(600)
        return edges

    def write_relation(self, path: Path) -> Path:
        """The input's distinct rows as integer codes, in a file that the next call overwrites."""
        relation_path = self.temporary_directory / "relation.csv"
        Call("ours.write_relation", path, relation_path).measure(600)
        return relation_path


def make_library_call(module: str, function: str, *arguments: object, **options: Any) -> Call | None:
    """A peer from `libraries`, if its module is installed."""
    return Call(f"libraries.{function}", *arguments, **options) if find_spec(module) else None


def make_satred_command(key: str, *arguments: object, jobs: int | None = 1) -> Command:
    """The whole command. Its answer is the value of `key` in its JSON, or that value's length."""

    def parse_answer(stdout: str) -> object:
        value = json.loads(stdout)[key]
        return len(value) if isinstance(value, list | dict) else value

    jobs_arguments = ["--jobs", jobs] if jobs else []
    return Command(
        [sys.executable, "-m", "satred", *arguments, *jobs_arguments, "--json", "--quiet"], parse_answer
    )
