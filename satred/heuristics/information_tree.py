"""The discernibility information tree, for ordered tables and any other problem in positive clauses.

The method stores the raw clauses as paths of a prefix tree, selects the one-node paths, and then repeatedly
selects the root's rightmost child, each time deleting the paths that contain the selected attribute.

The tree need not be built. If the rightmost child is a, then every remaining path starts at or
before a, and one starts at a. So the selected attributes, with all those up to a, preserve, and without
a they do not: a is the next attribute that deletion from the last column would retain. Deletion retains
the core in any order, so the two give the same reduct.
"""

from collections.abc import Iterator

import numpy as np

from satred.heuristics.deleter import Deleter
from satred.heuristics.heuristic_input import HeuristicInput


def run_information_tree(inputs: HeuristicInput) -> Iterator[int]:
    if not inputs.problem.monotone:
        raise inputs.make_requirement_error("a discernibility matrix")
    order = np.arange(inputs.problem.attribute_count)[::-1].copy()
    yield Deleter(inputs.problem, inputs.execution).delete_attributes(order)
