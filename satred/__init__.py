"""Exact attribute reduction: every reduct of a table, or a proved minimum."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# A name's module is imported at its first use, which keeps `satred --help` quick.
_MODULES = {
    "approximate": "theory.approximations",
    "certify": "certificates.proving",
    "Check": "results",
    "compare": "study.comparison",
    "concepts": "theory.lattices",
    "Context": "theory.context",
    "contingency": "theory.contingency",
    "Costs": "data.costs",
    "Count": "results",
    "CRITERIA": "criteria.names",
    "Curve": "results",
    "decision_rules": "theory.decision_rules",
    "DecisionContext": "theory.granular_rules",
    "discernibility_function": "theory.matrices",
    "draw": "theory.hasse",
    "encode": "encoding",
    "Encoding": "encoding",
    "example": "data.examples",
    "example_names": "data.examples",
    "granules": "theory.approximations",
    "Group": "data.costs",
    "heuristic": "heuristics.selection",
    "Hypergraph": "data.hypergraph",
    "information_tree": "theory.matrices",
    "ExecutorError": "errors",
    "InputError": "errors",
    "Interrupted": "results",
    "keys_from_antikeys": "theory.schemes",
    "lattice": "theory.lattices",
    "Listing": "results",
    "matrix": "theory.matrices",
    "Minimum": "results",
    "NoReductError": "errors",
    "Note": "data.notes",
    "plot_coverage": "study.curve",
    "plot_profile": "study.figures",
    "profile": "study.profile",
    "read": "data.reading",
    "reduce": "reduction",
    "Reduction": "reduction",
    "Relation": "theory.relations",
    "Relevance": "results",
    "SatredError": "errors",
    "Scheme": "theory.schemes",
    "Selection": "heuristics.selection",
    "Study": "study.study",
    "Table": "data.table",
    "Task": "study.plugins",
    "TimeLimitError": "errors",
    "TrivialReductWarning": "errors",
    "Verdict": "certificates.verification",
    "verify": "certificates.verification",
}
__all__ = list(_MODULES)

if TYPE_CHECKING:
    from satred.certificates.proving import certify as certify
    from satred.certificates.verification import Verdict as Verdict
    from satred.certificates.verification import verify as verify
    from satred.criteria.names import CRITERIA as CRITERIA
    from satred.data.costs import Costs as Costs
    from satred.data.costs import Group as Group
    from satred.data.examples import example as example
    from satred.data.examples import example_names as example_names
    from satred.data.hypergraph import Hypergraph as Hypergraph
    from satred.data.notes import Note as Note
    from satred.data.reading import read as read
    from satred.data.table import Table as Table
    from satred.encoding import Encoding as Encoding
    from satred.encoding import encode as encode
    from satred.errors import ExecutorError as ExecutorError
    from satred.errors import InputError as InputError
    from satred.errors import NoReductError as NoReductError
    from satred.errors import SatredError as SatredError
    from satred.errors import TimeLimitError as TimeLimitError
    from satred.errors import TrivialReductWarning as TrivialReductWarning
    from satred.heuristics.selection import Selection as Selection
    from satred.heuristics.selection import heuristic as heuristic
    from satred.reduction import Reduction as Reduction
    from satred.reduction import reduce as reduce
    from satred.results import Check as Check
    from satred.results import Count as Count
    from satred.results import Curve as Curve
    from satred.results import Interrupted as Interrupted
    from satred.results import Listing as Listing
    from satred.results import Minimum as Minimum
    from satred.results import Relevance as Relevance
    from satred.study.comparison import compare as compare
    from satred.study.curve import plot_coverage as plot_coverage
    from satred.study.figures import plot_profile as plot_profile
    from satred.study.plugins import Task as Task
    from satred.study.profile import profile as profile
    from satred.study.study import Study as Study
    from satred.theory.approximations import approximate as approximate
    from satred.theory.approximations import granules as granules
    from satred.theory.context import Context as Context
    from satred.theory.contingency import contingency as contingency
    from satred.theory.decision_rules import decision_rules as decision_rules
    from satred.theory.granular_rules import DecisionContext as DecisionContext
    from satred.theory.hasse import draw as draw
    from satred.theory.lattices import concepts as concepts
    from satred.theory.lattices import lattice as lattice
    from satred.theory.matrices import discernibility_function as discernibility_function
    from satred.theory.matrices import information_tree as information_tree
    from satred.theory.matrices import matrix as matrix
    from satred.theory.relations import Relation as Relation
    from satred.theory.schemes import Scheme as Scheme
    from satred.theory.schemes import keys_from_antikeys as keys_from_antikeys


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'satred' has no attribute {name!r}")
    return getattr(import_module(f"satred.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
