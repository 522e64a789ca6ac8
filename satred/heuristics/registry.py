"""The registry of heuristics. Their modules are imported on first use, so that `--help` needs none."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from satred.errors import InputError
from satred.formatting.messages import format_value, suggest_name
lazy from satred.heuristics.deletion import run_deletion
lazy from satred.heuristics.forward import run_forward
lazy from satred.heuristics.genetic import run_genetic
lazy from satred.heuristics.greedy_impurity import run_entropy, run_quickreduct
lazy from satred.heuristics.heuristic_input import HeuristicInput
lazy from satred.heuristics.information_tree import run_information_tree
lazy from satred.heuristics.johnson import run_johnson
lazy from satred.heuristics.max_discernibility import run_max_discernibility

type HeuristicFunction = Callable[[HeuristicInput], Iterator[int]]


class Heuristic(NamedTuple):
    name: str
    description: str
    # A lambda, since reading a lazily imported name imports its module.
    load_function: Callable[[], HeuristicFunction]
    is_randomized: bool = False
    # If set, `compare` runs it by default only under a criterion with parameters.
    needs_measure: bool = False


HEURISTICS = {
    heuristic.name: heuristic
    for heuristic in (
        Heuristic("johnson", "greedy on the minimal clauses", lambda: run_johnson),
        Heuristic(
            "max-discernibility", "greedy on the unseparated pairs of objects", lambda: run_max_discernibility
        ),
        Heuristic("quickreduct", "greedy on the positive region", lambda: run_quickreduct),
        Heuristic("entropy", "greedy on conditional entropy", lambda: run_entropy),
        Heuristic(
            "deletion", "deletes each attribute in turn, if the rest still preserves", lambda: run_deletion
        ),
        Heuristic(
            "information-tree",
            "selects the rightmost child in a prefix tree of the clauses",
            lambda: run_information_tree,
        ),
        Heuristic("genetic", "evolves the order of deletion", lambda: run_genetic, is_randomized=True),
        Heuristic(
            "forward",
            "greedy on the measure of a criterion with parameters",
            lambda: run_forward,
            needs_measure=True,
        ),
    )
}


def get_heuristic(name: str) -> Heuristic:
    if name not in HEURISTICS:
        suggestion = suggest_name(str(name), list(HEURISTICS))
        raise InputError(f"there is no heuristic {format_value(name)}; {suggestion}", value=name)
    return HEURISTICS[name]
