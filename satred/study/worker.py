"""A subprocess for code that may hang or crash.

Tasks are serialized by cloudpickle, so lambdas and notebook functions work. Records return as JSON.
Unlike a process pool's worker, the subprocess leads its own process group: a timeout also kills the programs
that a plugin started, even after the plugin has crashed, and Ctrl-C reaches only the parent.
"""

import faulthandler
import json
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

import cloudpickle

from satred.errors import SatredError, TimeLimitError
from satred.runtime.execution import ExecutionContext
from satred.runtime.user_code import format_exception
from satred.study.records import Record, make_timeout_record

# For imports and kernel compilation, to which the study's time limit does not apply.
_STARTUP_TIMEOUT_SECONDS = 120
_WATCHDOG_GRACE_SECONDS = 5
# faulthandler rejects a timeout that overflows its clock.
_MAX_WATCHDOG_SECONDS = 1e6


class Worker:
    """`initializer` runs in each new process, outside the time limit of any task."""

    def __init__(self, initializer: Callable[[], Record], progress: Callable[[str], None] | None) -> None:
        self._initializer, self._progress = initializer, progress
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> Record:
        """Start the process, and return the record of `initializer`."""
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,
        )
        return self.run_task(self._initializer, _STARTUP_TIMEOUT_SECONDS)

    def run_task(self, task: Callable[[], Record], time_limit: float | None) -> Record:
        """Return the record of `task`, or an error record if it raises, crashes or exceeds `time_limit`."""
        if self._process is None and "error" in (startup_record := self.start()):
            self.stop()
            return {"error": startup_record["error"]}
        process = self._process
        request = pickle.dumps((cloudpickle.dumps(task), time_limit))
        assert process is not None

        def send_request() -> bytes:
            assert process.stdin and process.stdout
            with suppress(OSError, ValueError):
                process.stdin.write(request)
                process.stdin.flush()
                return bytes(process.stdout.readline())
            return b""

        execution = ExecutionContext(time_limit, progress=self._progress)
        try:
            response = execution.scheduler.call_interruptibly(send_request, self.stop)
        except TimeLimitError:
            return make_timeout_record(time_limit)
        if not response.endswith(b"\n"):
            self.stop()
            return {"error": f"its process exited with status {process.returncode}"}
        record: Record = json.loads(response)
        return record

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(OSError), process:
                if hasattr(os, "killpg"):
                    os.killpg(process.pid, signal.SIGKILL)
                else:
                    process.kill()
            process.wait()


def _serve_requests() -> None:
    requests, responses = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    # Redirect the standard streams, so that a plugin's I/O cannot corrupt the protocol.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    while requests.peek(1):
        pickled_task, time_limit = pickle.load(requests)
        if time_limit is not None:
            # The watchdog terminates a hung task even if the parent process was killed.
            timeout = min(time_limit, _MAX_WATCHDOG_SECONDS) + _WATCHDOG_GRACE_SECONDS
            faulthandler.dump_traceback_later(timeout, exit=True)
        try:
            record = pickle.loads(pickled_task)()
        except BaseException as error:
            record = {"error": str(error) if isinstance(error, SatredError) else format_exception(error)}
        faulthandler.cancel_dump_traceback_later()
        sys.stderr.flush()
        print(json.dumps(record), file=responses, flush=True)


if __name__ == "__main__":
    _serve_requests()
