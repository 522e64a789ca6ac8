"""Whether a kernel is being compiled. This module does not import Numba."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import Event

_callbacks: list[Callable[[], None]] = []
# For each kernel that is being loaded or compiled, callers before callees: an event that is set afterwards.
_active_compilations: list[Event] = []


@contextmanager
def observe_compilation(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` if this process starts its first compilation inside the block."""
    _callbacks.append(callback)
    try:
        yield
    finally:
        _callbacks.remove(callback)


@contextmanager
def track_compilation() -> Iterator[None]:
    """The block loads a kernel, or compiles and stores it."""
    finished = Event()
    try:
        _active_compilations.append(finished)
        yield
    finally:
        finished.set()
        _active_compilations.remove(finished)


def get_active_compilation() -> Event | None:
    """An event that is set when the kernel that is being compiled, on any thread, has been stored."""
    return next(iter(_active_compilations), None)


@cache
def report_compilation(*, has_cache: bool) -> None:
    """Notify the observers and log a warning, once per process."""
    for callback in _callbacks:
        callback()
    logging.getLogger(__name__).warning(
        "Compiling kernels that no earlier run has needed: a few seconds. Later runs reuse them."
        if has_cache
        else "Compiling kernels, as every run will until NUMBA_CACHE_DIR names a writable directory."
    )
