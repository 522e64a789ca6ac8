"""How a computation ended, and an iterator that records it."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from operator import getitem
from typing import Any

from satred.errors import TimeLimitError


class Status(StrEnum):
    # A lazy result that has not been consumed to its end.
    RUNNING = "running"
    COMPLETE = "complete"
    # More items exist than `limit` allows.
    TRUNCATED = "truncated"
    TIMED_OUT = "timed-out"
    INTERRUPTED = "interrupted"


class LimitedBatches[Batch]:
    """Non-empty batches of at most `limit` items in all, with the `count` so far and the `status`.

    `count_items` and `slice_batch` serve batches that are not plain sequences.
    """

    def __init__(
        self,
        batches: Iterator[Batch],
        limit: int | None,
        count_items: Callable[[Any], int] = len,
        slice_batch: Callable[[Any, slice], Any] = getitem,
    ) -> None:
        self.count = 0
        self.status = Status.RUNNING
        self._limit, self._count_items, self._slice_batch = limit, count_items, slice_batch
        # Whether iteration has begun. `peek_batches` does not begin it.
        self.is_started = False
        self._source = self._iterate_within_limit(batches)
        self._peeked_batches: list[Batch] = []
        self._peek_error: BaseException | None = None
        self._batches = self._iterate_all()

    def __iter__(self) -> Iterator[Batch]:
        return self._batches

    def peek_batches(self, item_count: int) -> list[Batch]:
        """The first batches, with `item_count` items if there are so many; none once iteration has begun."""
        try:
            while not self.is_started and self.count < item_count:
                self._peeked_batches.append(next(self._source))
        except StopIteration:
            pass
        except BaseException as error:
            # The source is exhausted now, so iteration must raise too rather than end early.
            self._peek_error = error
            if not isinstance(error, TimeLimitError):
                raise
        return [] if self.is_started else self._peeked_batches

    def _iterate_all(self) -> Iterator[Batch]:
        self.is_started = True
        while self._peeked_batches:
            yield self._peeked_batches.pop(0)
        if self._peek_error:
            raise self._peek_error
        yield from self._source

    def _iterate_within_limit(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        try:
            for batch in batches:
                size = self._count_items(batch)
                retained_size = size if self._limit is None else min(size, self._limit - self.count)
                self.count += retained_size
                if retained_size:
                    yield self._slice_batch(batch, slice(retained_size))
                if retained_size < size:
                    self.status = Status.TRUNCATED
                    return
        except TimeLimitError:
            self.status = Status.TIMED_OUT
            raise
        except KeyboardInterrupt:
            self.status = Status.INTERRUPTED
            raise
        self.status = Status.COMPLETE
