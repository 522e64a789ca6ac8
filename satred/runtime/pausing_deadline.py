"""A deadline for default time limits, which the first run must not spend on compiling."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

from satred.runtime.deadline import Deadline


class _PausingDeadline(Deadline, event.Listener):  # type: ignore[misc]
    """Compilations nest, and Numba's global lock keeps those of different threads apart."""

    _depth = 0
    _pause_time = 0.0

    @property
    def elapsed_seconds(self) -> float:
        return self._pause_time - self._start_time if self._depth else super().elapsed_seconds

    def on_start(self, compile_event: Any) -> None:
        if not self._depth:
            self._pause_time = time.perf_counter()
        self._depth += 1

    def on_end(self, compile_event: Any) -> None:
        if self._depth == 1:
            self._start_time += time.perf_counter() - self._pause_time
        self._depth = max(0, self._depth - 1)


@contextmanager
def start_pausing_deadline(time_limit: float) -> Iterator[Deadline]:
    """A deadline whose clock stops while Numba compiles inside the block."""
    with event.install_listener("numba:compile", _PausingDeadline(time_limit)) as deadline:
        yield deadline
