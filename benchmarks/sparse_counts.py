"""Counts on sparse and structured hypergraphs, where listing every reduct is slow or impossible."""

from collections.abc import Iterator

from benchmarks import programs
from benchmarks.bench import Bench, Case, Subject, make_library_call
from benchmarks.measure import Call

_MODEL_COUNTERS = ("Ganak", "HTC-BDD")
_LISTING_PEERS = ("SHD MMCS", "SHD RS", "RUNC-M", "HTC-BDD")
# Each input with the peers that can count it. HTC-BDD prints 0 for a count past 64 bits.
_PEERS_BY_INPUT = {
    "vc-path200": ("Ganak",),
    "ds-grid20x3-shuffled": _MODEL_COUNTERS,
    "vc-grid10x10": _MODEL_COUNTERS[::-1],
    "paths-10x7": _LISTING_PEERS[::-1],
    "TH200": _LISTING_PEERS,
    "SDTH202": _LISTING_PEERS,
    "SDFP37": _LISTING_PEERS[::-1],
    "bms2_200": ("RUNC-M", "SHD RS", "SHD MMCS", "HTC-BDD"),
    "hypergraph-cycle:400": ("Ganak",),
    "hypergraph-tree:500": ("Ganak",),
    "hypergraph-grid:20:6": _MODEL_COUNTERS,
    "hypergraph-domination:6:6": _MODEL_COUNTERS[::-1],
    "hypergraph-threshold:300": _LISTING_PEERS,
    "hypergraph-paths:9:7": _LISTING_PEERS,
}


def iterate_sparse_count_cases(bench: Bench) -> Iterator[Case]:
    """Counts on sparse and structured hypergraphs, on one thread. The generated ones are shuffled."""
    options = bench.options
    for name, path in bench.resolve_inputs(*_PEERS_BY_INPUT).items():
        edges = bench.write_edge_list(path)
        peers: dict[str, Subject | None] = {
            "Ganak": make_library_call("pyganak", "prepare_ganak", edges),
            **programs.make_counting_commands(options, edges),
        }
        yield Case(
            name, Call("ours.prepare_count", edges), {peer: peers[peer] for peer in _PEERS_BY_INPUT[name]}
        )
