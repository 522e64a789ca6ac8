"""The base of results that are computed while they are iterated."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, cast

from satred.errors import SatredError
from satred.formatting.display import MAX_DISPLAYED_ROWS, Displayable, Records
from satred.formatting.messages import format_count
from satred.runtime.status import LimitedBatches, Status


class LazyResult[Batch, Item](Displayable):
    """A single-pass iterator. At the time limit, iteration raises TimeLimitError."""

    # What one item is called, and the columns of its record.
    _noun: str
    _record_columns: Sequence[str]

    def __init__(self, batches: LimitedBatches[Batch]) -> None:
        self._batches = batches
        self._items = self._decode_batches(batches)

    @abstractmethod
    def _decode_batch(self, batch: Batch) -> Iterator[Item]: ...

    def _to_record(self, item: Item) -> Sequence[Any]:
        """A named tuple is its own record."""
        return cast(Sequence[Any], item)

    def _decode_batches(self, batches: Iterable[Batch]) -> Iterator[Item]:
        return chain.from_iterable(map(self._decode_batch, batches))

    @property
    def count(self) -> int:
        """The number of items found so far."""
        return self._batches.count

    @property
    def status(self) -> Status:
        return self._batches.status

    @property
    def complete(self) -> bool:
        return self.status is Status.COMPLETE

    def __iter__(self) -> Iterator[Item]:
        return self._items

    def __next__(self) -> Item:
        return next(self._items)

    def packed(self) -> Iterator[Batch]:
        """The batches, with sets as bit matrices: element a is bit a % 64 of the uint64 in column a // 64."""
        return iter(self._batches)

    def build_records(self) -> Records:
        if self._batches.is_started:
            raise SatredError(
                f"this listing has been iterated, so its frame would lack {self._noun}s; request a new one"
            )
        return Records(self._record_columns, map(self._to_record, self))

    def format_caption(self) -> str:
        text = format_count(self.count, self._noun)
        return f"{text}: complete" if self.complete else f"PARTIAL: {text} so far"

    def _build_preview(self) -> Records:
        items = self._decode_batches(self._batches.peek_batches(MAX_DISPLAYED_ROWS + 1))
        return Records(self._record_columns, map(self._to_record, items))
