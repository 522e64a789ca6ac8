"""Signal handling: enforces --time-limit and Ctrl-C on code that does not poll for them.

A computation normally stops itself at its next check. Reading and compiling have no checks, so after a
grace period a thread signals the main thread, whose handler raises KeyboardInterrupt. The time limit
lets the kernel that is being compiled finish first: otherwise no run with that limit would ever store it.
"""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from threading import Event, Thread, main_thread
from traceback import walk_stack
from types import FrameType

from satred.runtime.compilation import get_active_compilation

_GRACE_SECONDS = 0.5
_POLL_INTERVAL_SECONDS = 0.05

# The signal is not SIGINT, so that a late delivery is never mistaken for Ctrl-C.
if sys.platform == "win32":
    OVERDUE_SIGNAL, _signal_main_thread = signal.SIGBREAK, signal.raise_signal
else:
    # Only a real signal interrupts a read that is blocked on a pipe.
    OVERDUE_SIGNAL = signal.SIGUSR1
    _signal_main_thread = partial(signal.pthread_kill, main_thread().ident or 0)


class Watchdog:
    """The clock starts at construction. A write, as reported by `is_writing`, is not interrupted."""

    def __init__(self, is_writing: Callable[[], bool]) -> None:
        # Whether SIGINT was received.
        self.interrupted = False
        self._is_writing = is_writing
        self._start_time = time.perf_counter()
        self._time_limit: float | None = None
        # The value of `elapsed_seconds` at which the grace period starts.
        self._stop_time: float | None = None
        self._enforcement_stopped = Event()
        self._awaited_compilation: Event | None = None

    @contextmanager
    def enforce_limit(self, time_limit: float | None) -> Iterator[None]:
        """Install the signal handlers and run the monitor thread for the duration of the block."""
        self._time_limit = self._stop_time = time_limit
        handlers = {signal.SIGINT: self._handle_sigint, OVERDUE_SIGNAL: self._handle_overdue_signal}
        previous_handlers = {number: signal.signal(number, handler) for number, handler in handlers.items()}
        monitor = Thread(target=self._signal_while_overdue, daemon=True)
        monitor.start()
        try:
            yield
        finally:
            self.stop_enforcing()
            monitor.join()
            # Another thread may still be compiling, and the process is about to exit.
            with suppress(KeyboardInterrupt):
                while self._awaits_compilation():
                    time.sleep(_POLL_INTERVAL_SECONDS)
            for number, handler in previous_handlers.items():
                signal.signal(number, handler)

    def stop_enforcing(self) -> None:
        """Stop enforcing the time limit. From now on, SIGINT raises KeyboardInterrupt immediately."""
        self._enforcement_stopped.set()

    @property
    def elapsed_seconds(self) -> float:
        return time.perf_counter() - self._start_time

    @property
    def remaining_seconds(self) -> float | None:
        return None if self._time_limit is None else max(0.0, self._time_limit - self.elapsed_seconds)

    @property
    def _is_overdue(self) -> bool:
        return self._stop_time is not None and self.elapsed_seconds >= self._stop_time + _GRACE_SECONDS

    def _awaits_compilation(self) -> bool:
        """Whether the first compilation that this method has seen is unfinished. Ctrl-C awaits none."""
        compilation = self._awaited_compilation = self._awaited_compilation or get_active_compilation()
        return not (self.interrupted or compilation is None or compilation.is_set())

    def _handle_sigint(self, signal_number: int, frame: FrameType | None) -> None:
        if self._enforcement_stopped.is_set():
            self.interrupted = True
            raise KeyboardInterrupt
        if not self._is_overdue or self._awaits_compilation():
            self.interrupted, elapsed = True, self.elapsed_seconds
            self._stop_time = elapsed if self._stop_time is None else min(self._stop_time, elapsed)
        elif self._is_writing():
            # A second Ctrl-C does not wait for a blocked reader.
            raise KeyboardInterrupt
        else:
            self._handle_overdue_signal(signal_number, frame)

    def _handle_overdue_signal(self, signal_number: int, frame: FrameType | None) -> None:
        if (
            self._enforcement_stopped.is_set()
            or self._is_writing()
            or not self._is_overdue
            or self._awaits_compilation()
            or _is_in_llvmlite(frame)
        ):
            return
        # The code that catches the exception gets a new grace period.
        self._stop_time = self.elapsed_seconds
        raise KeyboardInterrupt

    def _signal_while_overdue(self) -> None:
        # The signal repeats, since the handler may ignore it and a C callback may discard the exception.
        while not self._enforcement_stopped.wait(_POLL_INTERVAL_SECONDS):
            if self._is_overdue:
                _signal_main_thread(OVERDUE_SIGNAL)


def _is_in_llvmlite(frame: FrameType | None) -> bool:
    """An exception in one of llvmlite's ctypes callbacks is discarded and corrupts the compiler's state."""
    return any("llvmlite" in caller.f_code.co_filename for caller, _ in walk_stack(frame))
