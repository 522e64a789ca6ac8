"""Timing one subject. Each runs in a separate process, so that it can be killed and its memory measured."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from threading import Timer
from typing import Any, NamedTuple

# A short workload is repeated, and its best time counts.
MAX_REPEATS, MAX_REPEAT_SECONDS = 5, 3.0
# For a Python subject's imports, reading and compiling, which are not timed.
SETUP_SECONDS = 30


class Measurement(NamedTuple):
    seconds: float
    # None if it was stopped after `seconds`.
    answer: object = None
    megabytes: float | None = None


def _measure_best(measure_once: Callable[[], Measurement]) -> Measurement:
    runs = [measure_once()]
    while (
        runs[-1].answer is not None
        and len(runs) < MAX_REPEATS
        and sum(run.seconds for run in runs) < MAX_REPEAT_SECONDS
    ):
        runs.append(measure_once())
    return min(runs, key=lambda run: run.seconds)


def _run_process(arguments: Sequence[object], timeout: float, output: str | None = None) -> Measurement:
    """The answer is the standard output, unless that goes to a file."""
    with (
        open(output, "wb") if output else tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        start_time = time.perf_counter()
        process = subprocess.Popen([*map(str, arguments)], stdout=stdout, stderr=stderr)
        timer = Timer(timeout, process.kill)
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start_time, status
        timer.cancel()
        if (os.WIFSIGNALED(status) and seconds >= timeout) or os.WTERMSIG(status) == signal.SIGALRM:
            return Measurement(timeout)
        if os.WIFSIGNALED(status) or os.WEXITSTATUS(status) not in (0, 3):
            stderr.seek(0)
            raise RuntimeError(f"{' '.join(map(str, arguments))} failed:\n{stderr.read().decode()[-2000:]}")
        stdout.seek(0)
        megabytes = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
        return Measurement(seconds, "" if output else stdout.read().decode(), megabytes)


@dataclass(frozen=True)
class Command:
    """A whole process. `parse_answer` extracts the answer from its standard output."""

    arguments: Sequence[object]
    parse_answer: Callable[[str], object]
    output: str | None = None

    def measure(self, timeout: float) -> Measurement:
        best = _measure_best(lambda: _run_process(self.arguments, timeout, self.output))
        return best if best.answer is None else best._replace(answer=self.parse_answer(str(best.answer)))


class Call:
    """A function `module.name` of this package, which sets up and returns the workload to be timed."""

    def __init__(self, function: str, *arguments: object, **options: object) -> None:
        self.request = [function, arguments, options]

    def measure(self, timeout: float) -> Measurement:
        request = json.dumps([*self.request, timeout], default=str)
        measurement = _run_process(
            [sys.executable, "-m", "benchmarks.measure", request], 2 * timeout + SETUP_SECONDS
        )
        if measurement.answer is None:
            return Measurement(timeout)
        seconds, answer = json.loads(str(measurement.answer).splitlines()[-1])
        return Measurement(seconds, answer, measurement.megabytes)


def _time_function(function: str, arguments: list[Any], options: dict[str, Any], timeout: float) -> None:
    module, name = function.split(".")
    workload = getattr(import_module(f"benchmarks.{module}"), name)(*arguments, **options)

    def measure_once() -> Measurement:
        # The signal's default action ends even a solver that never returns to Python.
        signal.setitimer(signal.ITIMER_REAL, timeout)
        start_time = time.perf_counter()
        answer = workload()
        signal.setitimer(signal.ITIMER_REAL, 0)
        return Measurement(time.perf_counter() - start_time, answer)

    print("\n" + json.dumps(_measure_best(measure_once)[:2]), flush=True)
    os._exit(0)


if __name__ == "__main__":
    _time_function(*json.loads(sys.argv[1]))
