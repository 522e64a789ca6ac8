"""Forward selection on the criterion's own measure: add the attribute of least loss, until the set preserves.

This is FARNeMF under `delta`, fuzzy-rough QuickReduct under a fuzzy positive region, and the usual greedy
method for entropy, Gini impurity, majority and variable precision.
"""

from collections.abc import Iterator

import numpy as np

from satred.bitsets import bits
from satred.heuristics.heuristic_input import HeuristicInput

# Losses within this relative difference tie, so that rounding does not select among equal attributes.
_RELATIVE_TOLERANCE = 1e-9


def run_forward(inputs: HeuristicInput) -> Iterator[int]:
    execution, subset = inputs.execution, inputs.constraints.required
    if (measure := inputs.compiled.build_measure(execution)) is None:
        raise inputs.make_requirement_error("a measure with a threshold")
    excluded = inputs.constraints.forbidden | measure.irrelevant
    allowed = bits.make_full_mask(measure.attribute_count) & ~excluded
    yield subset
    while allowed & ~subset and not inputs.problem.is_preserving(subset, execution):
        losses = measure.score_extensions(subset, allowed & ~subset, execution)
        subset |= 1 << int(np.argmax(losses <= losses.min() + _RELATIVE_TOLERANCE * (1 + abs(losses.min()))))
        yield subset
