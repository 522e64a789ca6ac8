"""The formula of a certificate, which every reduct that it wrongly omits satisfies.

Proofs refer to its variables, so their numbering is part of the file format: see docs/certificates.md.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from satred.certificates.claims import Claim
from satred.data.limits import Limit
from satred.runtime.execution import ExecutionContext

PARTIAL_SUMS = Limit(1_000_000, "partial sums of sizes or costs in a certificate's formula")


def generate_formula(
    claim: Claim,
    reducts: list[list[int]],
    clauses: Iterable[list[int]],
    location: str,
    execution: ExecutionContext,
) -> Iterator[list[int]]:
    """A model hits the clauses, satisfies the constraints and the bound, and contains none of the reducts."""
    bound = claim.compute_weight_bound(reducts)
    all_clauses = chain(
        clauses,
        ([claim.variables[name]] for name in claim.require),
        ([-claim.variables[name]] for name in claim.forbid),
        ([-number for number in reduct] for reduct in reducts),
        (
            [-member, group_variable]
            for group_variable, members in enumerate(claim.group_variables, len(claim.attributes) + 1)
            for member in sorted(members)
        ),
        () if bound is None else _encode_weight_bound(claim.weights, bound, location),
    )
    for index, clause in enumerate(all_clauses):
        if not index % 1024:
            execution.check("building the certificate's formula")
        yield clause


def _encode_weight_bound(weights: list[int], bound: int, location: str) -> Iterator[list[int]]:
    """A sequential counter: for each prefix and each sum that it can have, a variable for reaching it."""
    if bound < 0:
        yield []
    if not 0 <= bound < sum(weights):
        return
    last_variable = len(weights)
    # For each sum of the prefix, the negation of its variable. The sum 0 is always reached, and has none.
    negations_by_sum: dict[int, list[int]] = {0: []}
    for weighted_variable, weight in enumerate(weights, 1):
        if not weight:
            continue
        extended_sums = {total + weight for total in negations_by_sum if total + weight <= bound}
        sums = sorted({*negations_by_sum, *extended_sums} - {0})
        variables_by_sum = {total: variable for variable, total in enumerate(sums, last_variable + 1)}
        last_variable += len(sums)
        PARTIAL_SUMS.check(last_variable - len(weights), location)
        for previous_sum, negation in negations_by_sum.items():
            if previous_sum:
                yield [*negation, variables_by_sum[previous_sum]]
            extended_sum = previous_sum + weight
            consequence = [variables_by_sum[extended_sum]] if extended_sum <= bound else []
            yield [*negation, -weighted_variable, *consequence]
        yield from ([-higher, lower] for lower, higher in pairwise(variables_by_sum.values()))
        negations_by_sum = {0: []} | {total: [-variable] for total, variable in variables_by_sum.items()}
