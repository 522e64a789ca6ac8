"""Peers that are programs. They are timed as whole processes, reading their input included."""

import json
import os
import re
import shutil
from argparse import Namespace
from pathlib import Path

from benchmarks.libraries import read_edges
from benchmarks.measure import Command


def count_lines(path: str | Path) -> int:
    with open(path, "rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))


def make_shd_command(program: str, mode: str, edges: Path, output: Path | None = None) -> Command:
    """Mode D is MMCS, and mode 0 is RS. Either prints the count first."""
    output_arguments = [output] if output else []
    return Command([program, mode, edges, *output_arguments], lambda stdout: int(stdout.split()[0]))


def make_runc_m_command(program: str, edges: Path) -> Command:
    # It infers the format from the file suffix.
    renamed_path = shutil.copy(edges, edges.with_suffix(".hg"))
    return Command([program, renamed_path, os.devnull], lambda stdout: int(stdout.split()[0]))


def make_htc_bdd_command(program: str, edges: Path) -> Command:
    return Command([program, edges], lambda stdout: int(re.findall(r"#sets\s+(\d+)", stdout)[-1]))


def make_counting_commands(options: Namespace, edges: Path) -> dict[str, Command | None]:
    """The programs that count minimal hitting sets, or None for each that `options` has no path of."""
    return {
        "SHD MMCS": options.shd and make_shd_command(options.shd, "D", edges),
        "SHD RS": options.shd and make_shd_command(options.shd, "0", edges),
        "RUNC-M": options.runc_m and make_runc_m_command(options.runc_m, edges),
        "HTC-BDD": options.htc_bdd and make_htc_bdd_command(options.htc_bdd, edges),
    }


def make_findminhs_command(program: str, edges: Path) -> Command:
    graph, settings, solution = (edges.with_suffix(f".{name}") for name in ("graph", "settings", "solution"))
    zero_based_edges = [[vertex - 1 for vertex in edge] for edge in read_edges(edges)]
    graph.write_text(
        json.dumps({"num_nodes": max(map(max, zero_based_edges)) + 1, "edges": zero_based_edges})
    )
    # The settings that its authors give as their defaults.
    enabled_bounds = dict.fromkeys(("max_degree", "efficiency", "packing", "sum_over_packing"), True)
    bound_settings = {
        f"enable_{name}_bound": value for name, value in (enabled_bounds | {"sum_degree": False}).items()
    }
    other_settings = {"enable_local_search": False, "packing_from_scratch_limit": 3, "greedy_mode": "Once"}
    settings.write_text(json.dumps(bound_settings | other_settings))
    arguments = [program, "solve", "--json", graph, settings, "--solution", solution]
    return Command(arguments, lambda _: len(json.loads(solution.read_text())))


def make_uzl_command(program: str, edges: Path) -> Command:
    """It reads the PACE format from standard input, and prints the size first."""
    edge_lists, pace_path = read_edges(edges), edges.with_suffix(".hgr")
    rows = [["p hs", max(map(max, edge_lists)), len(edge_lists)], *edge_lists]
    pace_path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    return Command(
        ["sh", "-c", 'exec "$0" < "$1"', program, pace_path], lambda stdout: int(stdout.split()[0])
    )


def make_rseslib_command(class_path: str, table: Path, output: Path) -> Command:
    """All global reducts. By default it takes a missing cell as a value."""
    arguments = ["java", "-cp", class_path, "rseslib.example.ComputeReducts", "-d", "None", table, output]
    return Command(arguments, lambda _: count_lines(output))
