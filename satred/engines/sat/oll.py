"""A resumable core-guided MaxSAT solver: OLL (Morgado, Dodaro and Marques-Silva, 2014).

The objective is `lower` plus the weights of the true *cost literals*, which at first are the attributes. A
*core* is a set of cost literals of which one must be true. Its minimum weight moves into `lower`, and a
totalizer over it supplies the cost literals that charge for a second true one, a third, and so on.
"""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from itertools import count, islice
from operator import neg
from typing import NamedTuple

import numpy as np

from satred.bitsets.incidence import IncidenceLists
from satred.engines.common import thresholds
from satred.engines.sat.oracle import SatOracle
from satred.engines.sat.totalizer import Totalizer

# A generator that yields None wherever it may be suspended, and returns a `Result`.
type Resumable[Result] = Generator[None, None, Result]


class Model(NamedTuple):
    subset: int
    # Whether no model of the clauses so far is cheaper.
    is_optimal: bool


class _Output(NamedTuple):
    """The cost literal that is true if at least `threshold` inputs of `totalizer` are."""

    totalizer: Totalizer
    threshold: int
    weight: int
    position: float


def _number_breadth_first(clauses: IncidenceLists, sources: list[int]) -> dict[int, float]:
    """Each attribute's assumption, with its index in a breadth-first search from each of `sources`."""
    rows, columns = clauses.to_lists(first=1), clauses.transpose().to_lists()
    positions: dict[int, float] = {}
    for source in sources:
        queue = [source]
        for assumption in queue:
            if assumption not in positions:
                positions[assumption] = len(positions)
                for row in columns[-1 - assumption]:
                    queue += map(neg, rows[row])
                    rows[row].clear()
    return positions


class OllSolver:
    """Attribute a is variable a + 1. Only models that cost less than `cutoff` are sought.

    Between two items of `iterate_models`, the caller may add clauses to `oracle` and decrease `cutoff`.
    """

    def __init__(self, oracle: SatOracle, costs: Sequence[int]) -> None:
        # No model below `cutoff` costs less than `lower`.
        self.lower, self.cutoff = 0, sum(costs) + 1
        self._oracle, self._attribute_count = oracle, len(costs)
        self._new_variables = count(len(costs) + 1)
        # The keys are assumptions: the negations of the cost literals.
        self._weights = {-attribute - 1: cost for attribute, cost in enumerate(costs) if cost}
        # The breadth-first index of each assumption's attribute, or the mean over its totalizer's inputs.
        self._positions: dict[int, float] = {}
        self._outputs: dict[int, _Output] = {}
        # Outputs are delayed until the assumptions are satisfiable, so that the cores before are disjoint.
        self._delayed_outputs: list[_Output] = []
        self._max_weight = max(costs, default=0)
        self._exhaustion_credit = thresholds.EXHAUSTION_CREDIT
        self._has_found_core = False

    def load_clauses(self, clauses: IncidenceLists) -> Resumable[None]:
        """Add the first clauses, and extract the cores that need no SAT call."""
        degrees = clauses.count_degrees()
        # Attributes in few clauses are assumed first, which gives smaller cores.
        assumptions = (-1 - np.argsort(degrees, kind="stable")).tolist()
        self._weights = {
            literal: self._weights[literal] for literal in assumptions if literal in self._weights
        }
        shortest = clauses.sort_by_size()
        shortest = shortest.select_rows(shortest.starts[1:] <= thresholds.MAX_LOCALITY_LITERALS)
        self._positions = _number_breadth_first(shortest, assumptions)
        self._oracle.charge_literals(len(shortest.members))
        yield from self._relax_cliques(clauses.select_rows(clauses.sizes == 2))
        order = np.lexsort((clauses.sum_rows(degrees), clauses.sizes))
        for start in range(0, len(order), thresholds.CLAUSES_PER_SLICE):
            batch = clauses.select_rows(order[start : start + thresholds.CLAUSES_PER_SLICE]).to_lists(first=1)
            self._oracle.add_clauses(batch)
            for clause in batch:
                if clause and all(-variable in self._weights for variable in clause):
                    self._relax_core([-variable for variable in clause])
            yield None

    def iterate_models(self) -> Iterator[Model | None]:
        """Models, and None wherever the solver may be suspended. It ends once `lower` reaches `cutoff`.

        After an optimal model, the caller must add a clause that excludes it, or decrease `cutoff`.
        """
        # Stratification: lighter cost literals are ignored until the heavier ones are satisfiable.
        min_weight = self._select_stratum(self._max_weight + 1)
        yield from self._add_delayed_outputs()
        while self.lower < self.cutoff:
            self._harden_literals()
            assumptions = [literal for literal, weight in self._weights.items() if weight >= min_weight]
            self._oracle.charge_literals(len(self._weights))
            if not (yield from self._solve(assumptions)):
                if core := self._oracle.get_core():
                    self._relax_core((yield from self._minimize_core(core)))
                else:
                    self.lower = self.cutoff
                continue
            clause_count = self._oracle.clause_count
            is_optimal = not self._delayed_outputs and len(assumptions) == len(self._weights)
            yield Model(self._oracle.get_model(self._attribute_count), is_optimal)
            if clause_count == self._oracle.clause_count:
                if not self._delayed_outputs:
                    min_weight = self._select_stratum(min_weight)
                yield from self._add_delayed_outputs()

    def _select_stratum(self, previous_min_weight: int) -> int:
        lighter_weights = (weight for weight in self._weights.values() if weight < previous_min_weight)
        return max(lighter_weights, default=0) // thresholds.STRATUM_RATIO + 1

    def _harden_literals(self) -> None:
        """Falsify each cost literal whose weight would take the cost to `cutoff`."""
        gap = self.cutoff - self.lower
        if self._max_weight >= gap:
            hardened = [literal for literal, weight in self._weights.items() if weight >= gap]
            self._oracle.add_clauses([literal] for literal in hardened)
            for literal in hardened:
                del self._weights[literal]
            self._max_weight = max(self._weights.values(), default=0)

    def _relax_cliques(self, pairs: IncidenceLists) -> Resumable[None]:
        """At-most-one detection: in a clique of binary clauses, at most one attribute is false."""
        neighbours: defaultdict[int, set[int]] = defaultdict(set)
        for first, second in pairs.to_lists(first=1):
            neighbours[-first].add(-second)
            neighbours[-second].add(-first)
        for literal in sorted(neighbours, key=lambda literal: len(neighbours[literal])):
            while literal in self._weights and (
                candidates := {other for other in neighbours[literal] if other in self._weights}
            ):
                clique = [literal]
                while candidates:
                    sample = list(islice(candidates, thresholds.MAX_CLIQUE_CANDIDATES))
                    self._oracle.charge_literals(len(sample) * (len(candidates) + 20))
                    clique.append(
                        max(
                            sample,
                            key=lambda other: (len(neighbours[other] & candidates), -len(neighbours[other])),
                        )
                    )
                    candidates &= neighbours[clique[-1]]
                weight, all_true = self._subtract_min_weight(clique), next(self._new_variables)
                self.lower += weight * (len(clique) - 1)
                self._oracle.add_clauses([[all_true, *clique]])
                self._weights[-all_true], self._positions[-all_true] = weight, self._positions[literal]
                yield None

    def _subtract_min_weight(self, assumptions: Sequence[int]) -> int:
        min_weight = min(self._weights[literal] for literal in assumptions)
        for literal in assumptions:
            self._weights[literal] -= min_weight
            if not self._weights[literal]:
                del self._weights[literal]
        return min_weight

    def _relax_core(self, core: Sequence[int]) -> None:
        weight = self._subtract_min_weight(core)
        self.lower += weight
        # A totalizer's next output cannot be true before this one is, and has the totalizer's full weight.
        for literal in core:
            if output := self._outputs.pop(literal, None):
                self._delay_output(output._replace(threshold=output.threshold + 1))
        if len(core) == 1:
            self._oracle.add_clauses([[-core[0]]])
        else:
            # Each subtree then counts neighbouring literals, which shortens the refutations.
            inputs = [-literal for literal in sorted(core, key=self._positions.__getitem__)]
            position = sum(map(self._positions.__getitem__, core)) / len(core)
            self._delay_output(_Output(Totalizer(inputs), 2, weight, position))

    def _delay_output(self, output: _Output) -> None:
        if output.threshold <= output.totalizer.size:
            self._delayed_outputs.append(output)

    def _add_delayed_outputs(self) -> Resumable[None]:
        """Encode the outputs, with core exhaustion: one that is implied by itself is a core at once."""
        while self._delayed_outputs:
            outputs, self._delayed_outputs = self._delayed_outputs, []
            for output in outputs:
                totalizer, threshold, weight, position = output
                self._oracle.add_clauses(totalizer.extend_outputs(threshold, self._new_variables))
                literal = -totalizer.outputs[threshold - 1]
                self._weights[literal], self._outputs[literal] = weight, output
                self._positions[literal], self._max_weight = position, max(self._max_weight, weight)
                if self._exhaustion_credit > 0:
                    self._exhaustion_credit -= 1
                    if self._oracle.solve([literal], thresholds.EXHAUSTION_CONFLICTS) is False:
                        self._exhaustion_credit += thresholds.EXHAUSTION_CREDIT
                        self._relax_core([literal])
                yield None

    def _minimize_core(self, core: list[int]) -> Resumable[list[int]]:
        """Drop each assumption without which a short SAT call still finds a conflict."""
        # The lightest is tested first, since it limits the gain in `lower`.
        untested, necessary = sorted(core, key=self._weights.__getitem__, reverse=True), list[int]()
        while untested and 1 < len(untested) + len(necessary) <= thresholds.MAX_MINIMIZED_CORE_SIZE:
            literal = untested.pop()
            if self._oracle.solve(necessary + untested, thresholds.MINIMIZATION_CONFLICTS) is False:
                # An empty core means that the clauses are unsatisfiable, so that any set is a core.
                smaller_core = set(self._oracle.get_core() or necessary + untested)
                untested = [other for other in untested if other in smaller_core]
                necessary = [other for other in necessary if other in smaller_core]
            else:
                necessary.append(literal)
            yield None
        return necessary + untested

    def _solve(self, assumptions: Sequence[int]) -> Resumable[bool]:
        """Whether `assumptions` are satisfiable. It does not suspend between the answer and returning."""
        while True:
            yield None
            if (answer := self._oracle.solve(assumptions, thresholds.CONFLICTS_PER_MAXSAT_CALL)) is not None:
                self._has_found_core |= not answer
                return answer
            # Before the first core, the formula is just the input, on which MiniSat finds models sooner.
            if self._has_found_core:
                self._oracle.switch_to_cadical()
