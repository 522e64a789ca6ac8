"""The interface of the optimizers: one works on clauses, the other on pair counts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from satred.bitsets.bits import Bits
from satred.runtime.execution import ExecutionContext


class Optimizer(ABC):
    """Minimizes the cost of a reduct. The properties are valid however `minimize` ends."""

    # The name of the engine that ran last.
    engine: str

    @property
    @abstractmethod
    def best_subset(self) -> int | None:
        """The cheapest reduct found so far."""

    @property
    @abstractmethod
    def lower_bound(self) -> int:
        """A proved lower bound on the cost of every reduct."""

    @property
    @abstractmethod
    def is_optimal(self) -> bool:
        """Whether `best_subset` is proved to have the minimum cost."""

    @abstractmethod
    def minimize(self, execution: ExecutionContext) -> None:
        """Run until `is_optimal`. The other methods require that this has returned."""

    @abstractmethod
    def iterate_ties(self, execution: ExecutionContext) -> Iterator[Bits]:
        """Every reduct of minimum cost, once, in batches."""

    @abstractmethod
    def iterate_cheapest(self, count: int, execution: ExecutionContext) -> Iterator[int]:
        """The `count` cheapest reducts, in order of cost."""
