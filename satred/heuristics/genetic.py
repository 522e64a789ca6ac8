"""Wroblewski's order-based genetic search.

An individual is a permutation of the attributes, and represents the set that deletion in that order retains.
Its fitness is the reciprocal of that set's size. Parents are drawn by roulette-wheel selection. Crossover
takes a prefix of one parent and the rest in the other's order, and a mutation swaps two attributes. The
constants below, and elitism (the best individual always survives), are this implementation's choices.
"""

from collections.abc import Iterator

import numpy as np

from satred.bitsets.bits import Indices
from satred.heuristics.deleter import Deleter
from satred.heuristics.heuristic_input import HeuristicInput

_POPULATION_SIZE = 40
_CROSSOVER_PROBABILITY = 0.7
_MUTATION_PROBABILITY = 0.3
# The search ends after this many generations without a smaller set.
_STALL_LIMIT = 25


def run_genetic(inputs: HeuristicInput) -> Iterator[int]:
    rng, deleter = np.random.default_rng(inputs.seed), Deleter(inputs.problem, inputs.execution)
    population = [rng.permutation(inputs.problem.attribute_count) for _ in range(_POPULATION_SIZE)]
    best_size, stall_count = inputs.problem.attribute_count + 1, 0
    while stall_count < _STALL_LIMIT:
        stall_count, sizes = stall_count + 1, []
        for individual in population:
            # The prefix of an individual is deleted last, so it is the part worth inheriting.
            subset = deleter.delete_attributes(individual[::-1].copy())
            sizes.append(subset.bit_count())
            if sizes[-1] < best_size:
                best_size, stall_count = sizes[-1], 0
                yield subset
            if not subset:
                return
        fitness = 1 / np.array(sizes)
        parent_pairs = rng.choice(_POPULATION_SIZE, (_POPULATION_SIZE - 1, 2), p=fitness / fitness.sum())
        children = [_make_child(population[first], population[second], rng) for first, second in parent_pairs]
        population = [population[fitness.argmax()], *children]


def _make_child(first_parent: Indices, second_parent: Indices, rng: np.random.Generator) -> Indices:
    child = first_parent.copy()
    if rng.random() < _CROSSOVER_PROBABILITY:
        prefix_length = rng.integers(len(child)) + 1
        is_in_suffix = np.ones(len(child), np.bool_)
        is_in_suffix[first_parent[:prefix_length]] = False
        child[prefix_length:] = second_parent[is_in_suffix[second_parent]]
    if rng.random() < _MUTATION_PROBABILITY:
        swapped = rng.integers(len(child), size=2)
        child[swapped] = child[swapped[::-1]]
    return child
