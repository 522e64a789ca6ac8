"""Proved minima of wide, sparse problems: text tables, dominating sets, vertex covers and set covers."""

import csv
import gzip
import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks import programs
from benchmarks.bench import Bench, Case, Subject, make_library_call
from benchmarks.measure import Call

_MAXSAT_PEERS = ("UWrMaxSat", "UzL", "CASHWMaxSAT")
_UZL_FIRST = ("UzL", "UWrMaxSat", "CASHWMaxSAT")
_ILP_PEERS = ("HiGHS", "SCIP")
# Each input with its peers, the fastest first. The inputs of `_ILP_PEERS` have costs.
_PEERS_BY_INPUT = {
    **dict.fromkeys(("medical.arff", "enron", "streets", "bremen300", "stride19551"), _MAXSAT_PEERS),
    **dict.fromkeys(("pace001", "pace002", "pace084", "ds-grid12x12"), _MAXSAT_PEERS),
    **dict.fromkeys(("pace096", "stride11"), _UZL_FIRST),
    **dict.fromkeys(("scpa1.dat.gz", "scpc1.dat.gz", "scpd1.dat.gz"), _ILP_PEERS),
    "rail-516.dat.gz": _ILP_PEERS[::-1],
    **dict.fromkeys(("hypergraph-domination:9:13", "hypergraph:400:400:2:4"), _MAXSAT_PEERS),
    "hypergraph:150:600:2:2": _UZL_FIRST,
    **dict.fromkeys(("hypergraph:2000:200:20:60", "hypergraph:400:500:3:6"), _ILP_PEERS),
}


def _write_instance(bench: Bench, path: Path, has_costs: bool) -> tuple[Path, Path | None]:
    """An edge list and its costs. A public hypergraph is only decompressed; other inputs are encoded."""
    if not path.name.endswith(".dat.gz"):
        edges = bench.write_edge_list(path)
        return edges, Path(f"{edges}.costs") if has_costs else None
    edges = bench.temporary_directory / path.stem
    edges.write_bytes(gzip.decompress(path.read_bytes()))
    if not has_costs:
        return edges, None
    with gzip.open(path.with_name(f"{edges.stem}.costs.csv.gz"), "rt") as file:
        costs = {row["name"]: int(row["cost"]) for row in csv.DictReader(file)}
    (costs_path := edges.with_suffix(".costs")).write_text(json.dumps(costs))
    return edges, costs_path


def iterate_sparse_minimum_cases(bench: Bench) -> Iterator[Case]:
    """A proved minimum of wide, sparse clauses, on one thread. Those beside HiGHS and SCIP have costs."""
    for name, path in bench.resolve_inputs(*_PEERS_BY_INPUT).items():
        peer_names = _PEERS_BY_INPUT[name]
        edges, costs = _write_instance(bench, path, has_costs="HiGHS" in peer_names)
        peers: dict[str, Subject | None] = {
            "UWrMaxSat": make_library_call("hermax", "prepare_hermax", edges, costs, "UWrMaxSAT"),
            "CASHWMaxSAT": make_library_call("hermax", "prepare_hermax", edges, costs, "CASHWMaxSAT"),
            "UzL": bench.options.uzl and programs.make_uzl_command(bench.options.uzl, edges),
            "HiGHS": make_library_call("highspy", "prepare_highs", edges, costs),
            "SCIP": make_library_call("pyscipopt", "prepare_scip", edges, costs),
        }
        yield Case(
            name, Call("ours.prepare_minimum", edges, costs), {peer: peers[peer] for peer in peer_names}
        )
