"""Conversion between the user's decimal costs and the engines' integer costs and results."""

from collections.abc import Sequence
from decimal import Decimal
from functools import cache

from satred.bitsets import bits
from satred.cnf.constraints import compute_total_cost
from satred.data.costs import Costs
from satred.data.io.cost_files import parse_costs
from satred.engines.optimization.minimum_search import MinimumSearch
from satred.measures.pair_count import PairCounter
from satred.reduction.results import Metadata, Minimum
from satred.runtime.execution import ExecutionContext
from satred.runtime.status import Status


class CostModel:
    """Decimal costs as integer multiples of their smallest decimal unit. Each attribute defaults to 1."""

    def __init__(self, costs: object, names: Sequence[str]) -> None:
        parsed = Costs({}) if costs is None else parse_costs(costs, names)
        amounts = [*parsed.prices.values(), *(group.fee for group in parsed.groups.values())]
        # Distinct by their digits, since 1.0 equals 1 but has a fraction digit.
        distinct_amounts = [*map(Decimal, set(map(str, amounts)))]
        self._fraction_digits = max([0, *(-int(amount.as_tuple().exponent) for amount in distinct_amounts)])
        self._has_costs = costs is not None
        self.names = tuple(names)
        # Each attribute's cost, followed by each group's fee.
        self.costs = [1] * len(names) if costs is None else [*map(cache(self.to_units), amounts)]
        index_by_name = {name: index for index, name in enumerate(names if parsed.groups else ())}
        self.groups = {
            name: bits.make_subset(index_by_name[member] for member in group.members)
            for name, group in parsed.groups.items()
        }

    def to_units(self, amount: Decimal) -> int:
        """`amount` in integer units, rounded down."""
        numerator, denominator = amount.as_integer_ratio()
        return int(numerator * 10**self._fraction_digits // denominator)

    def to_amount(self, units: int) -> int | Decimal:
        if not self._has_costs:
            return units
        # Constructed from digits, since Decimal arithmetic rounds to the context's precision.
        return Decimal((0, Decimal(units).as_tuple().digits, -self._fraction_digits))

    def list_charged_groups(self, subset: int) -> tuple[str, ...]:
        return tuple(name for name, members in self.groups.items() if members & subset)

    def compute_amount(self, subset: int) -> int | Decimal:
        """The total cost of `subset`, including group fees."""
        return self.to_amount(compute_total_cost(subset, self.costs, [*self.groups.values()]))


def format_minimum_progress(search: MinimumSearch, cost_model: CostModel) -> str:
    best_cost = "none yet" if search.best_subset is None else cost_model.compute_amount(search.best_subset)
    return f"minimising: best {best_cost}, lower bound {cost_model.to_amount(search.lower_bound)}"


def build_minimum(
    search: MinimumSearch,
    cost_model: CostModel,
    metadata: Metadata,
    status: Status,
    pair_counter: PairCounter | None,
) -> Minimum:
    """Convert the state of `search` to a result. `status` is how its `solve` call ended."""
    if search.is_complete:
        status = Status.COMPLETE
    elif status is Status.COMPLETE:
        status = Status.TRUNCATED
    batches = tuple(search.batches)
    cost, unseparated_count, first_subset = None, None, 0
    if batches:
        (first_subset,) = bits.to_subsets(batches[0][:1])
        cost = cost_model.compute_amount(first_subset)
        if pair_counter is not None:
            unseparated_count = pair_counter.count_unseparated(first_subset, ExecutionContext())
    return Minimum(
        metadata,
        status,
        attributes=cost_model.names,
        batches=batches,
        cost=cost,
        lower_bound=cost_model.to_amount(search.lower_bound),
        optimal=search.is_optimal,
        groups=cost_model.list_charged_groups(first_subset),
        costs=None if search.top is None else tuple(map(cost_model.compute_amount, search.ranked_subsets)),
        unseparated=unseparated_count,
    )
