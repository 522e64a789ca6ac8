"""The time limit of one computation."""

import math
import time
from copy import copy
from numbers import Real
from typing import Self

from satred.errors import InputError, TimeLimitError


class Deadline:
    """The clock starts at construction. A `time_limit` of None never expires."""

    def __init__(self, time_limit: float | None = None) -> None:
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
            raise InputError(
                f"`time_limit` must be a number of seconds, not {time_limit!r}", value=time_limit
            )
        self._start_time = time.perf_counter()
        self._time_limit = math.inf if time_limit is None else time_limit

    @property
    def elapsed_seconds(self) -> float:
        return time.perf_counter() - self._start_time

    @property
    def remaining_seconds(self) -> float:
        return max(0, self._time_limit - self.elapsed_seconds)

    @property
    def is_finite(self) -> bool:
        return self._time_limit < math.inf

    def check(self) -> None:
        """Raise TimeLimitError if the time limit has expired."""
        if (elapsed := self.elapsed_seconds) >= self._time_limit:
            raise TimeLimitError(
                f"the time limit, `time_limit={self._time_limit}`, expired after {elapsed:.1f} s"
            )

    def expire(self) -> None:
        """Make every later `check` raise, which stops the threads that use this deadline."""
        self._time_limit = 0

    def with_timeout(self, timeout: float) -> Self:
        """A copy that expires no later than `timeout` seconds from now."""
        shortened = copy(self)
        shortened._time_limit = min(self._time_limit, self.elapsed_seconds + timeout)
        return shortened
