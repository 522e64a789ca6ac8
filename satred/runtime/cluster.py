"""A Dask cluster, as an executor for the search engine's tasks."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, InvalidStateError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from threading import Event, Lock, Thread
from typing import Any

from satred.errors import ExecutorError, InputError
from satred.runtime.extras import import_extra

_CONNECT_TIMEOUT_SECONDS = 10
_POLL_INTERVAL_SECONDS = 0.5
_RESPONSE_TIMEOUT_SECONDS = 30
# Long enough for Dask to restart a worker process that died.
_NO_WORKER_TIMEOUT_SECONDS = 10
_CLOSE_TIMEOUT_SECONDS = 1
# These log a traceback for each connection error, which `ExecutorError` reports once.
_DASK_LOGGERS = ("distributed", "distributed.client", "tornado.application", "asyncio")


class _MonitoredExecutor(Executor):
    """Fails its futures with `ExecutorError` when the scheduler or the last worker is lost.

    Cancelling a future does not reach Dask: that call blocks on a lost scheduler, and tasks are short.
    """

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        # Tasks never repeat, so hashing them to find equal ones would be wasted work.
        self._executor = client.get_executor(pure=False)
        self._pending: set[Future[Any]] = set()
        self._error: ExecutorError | None = None
        self._lock = Lock()
        self._stopped = Event()
        Thread(target=self._monitor_cluster, daemon=True).start()

    def submit[**P, Result](
        self, function: Callable[P, Result], /, *args: P.args, **kwargs: P.kwargs
    ) -> Future[Result]:
        future: Future[Result] = Future()
        with self._lock:
            if self._error:
                raise self._error
            self._pending.add(future)
        try:
            dask_future = self._executor.submit(function, *args, **kwargs)
        except Exception:
            if self._client.status == "running":
                raise
            self._report_lost_scheduler()
        else:
            dask_future.add_done_callback(partial(self._forward_result, future))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._stopped.set()

    def _forward_result(self, future: Future[Any], dask_future: Future[Any]) -> None:
        if dask_future.cancelled():
            self._report_lost_scheduler()
        elif error := dask_future.exception():
            self._fail_pending(f"a task failed on the Dask cluster at {self._address}: {error!r}")
        else:
            with self._lock, suppress(InvalidStateError):
                self._pending.discard(future)
                future.set_result(dask_future.result())

    def _monitor_cluster(self) -> None:
        last_worker_time = time.monotonic()
        while not self._stopped.wait(_POLL_INTERVAL_SECONDS):
            try:
                workers = self._client.nthreads(callback_timeout=_RESPONSE_TIMEOUT_SECONDS)
            except Exception:  # Dask raises OSError, RuntimeError or AttributeError, by the client's state.
                return self._report_lost_scheduler()
            if workers:
                last_worker_time = time.monotonic()
            elif time.monotonic() - last_worker_time >= _NO_WORKER_TIMEOUT_SECONDS:
                return self._fail_pending(
                    f"the Dask scheduler at {self._address} has had no workers "
                    f"for {_NO_WORKER_TIMEOUT_SECONDS} s"
                )

    def _report_lost_scheduler(self) -> None:
        self._fail_pending(f"lost the connection to the Dask scheduler at {self._address}")

    def _fail_pending(self, message: str) -> None:
        with self._lock:
            self._error = self._error or ExecutorError(message)
            while self._pending:
                with suppress(InvalidStateError):
                    self._pending.pop().set_exception(self._error)


def _close_client(client: Any) -> None:
    with suppress(OSError):
        client.close(timeout=_CLOSE_TIMEOUT_SECONDS)


@contextmanager
def connect_to_cluster(address: str) -> Iterator[tuple[Executor, int]]:
    """Yield an executor for the Dask scheduler at `address`, and its workers' total thread count."""
    distributed = import_extra("distributed", "cluster")
    with ExitStack() as cleanup:
        for logger in map(logging.getLogger, _DASK_LOGGERS):
            cleanup.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        try:
            client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
            cleanup.callback(_close_client, client)
            thread_count = sum(client.nthreads().values())
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        if not thread_count:
            raise InputError(f"the Dask scheduler at {address} has no workers")
        yield cleanup.enter_context(_MonitoredExecutor(client, address)), thread_count
