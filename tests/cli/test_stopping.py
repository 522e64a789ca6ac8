"""Stopping intractable computations. The timeouts only keep a failing test from hanging."""

import errno
import io
import json
import os
import signal
import subprocess
import time
from contextlib import closing, redirect_stdout

import pytest

from satred.cli import console, watchdog
from satred.cli.invocation import Invocation
from satred.cli.main import main
from satred.runtime.compilation import track_compilation
from tests.tables import write_edge_file

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and pipes")


@pytest.fixture
def intractable_path(tmp_path):
    return write_edge_file(tmp_path / "intractable.dat", 120, 1500, 12)


@pytest.mark.parametrize("engine", ["sat", "ilp", "search", "auto"])
def test_timed_out_minimum_has_a_reduct_and_a_lower_bound(cli, spawn, intractable_path, engine):
    # On a first run, the time may go to compiling.
    for seconds in (1.5, 6, 30):
        process = spawn("minimum", intractable_path, "--engine", engine, "--time-limit", seconds, "--json")
        stdout, stderr = process.communicate(timeout=90)
        assert process.returncode == 3
        if stdout and (result := json.loads(stdout))["reducts"]:
            break
    assert not result["optimal"]
    assert result["lower_bound"] < result["size"]
    assert b"PARTIAL" in stderr
    assert cli("check", intractable_path, *result["reducts"][0]).status == 0


@pytest.mark.parametrize(("engine", "unbuffered"), [("sat", ""), ("search", ""), ("search", "1")])
def test_ctrl_c_ends_a_listing_with_valid_json(spawn, intractable_path, engine, unbuffered):
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    process = spawn("all", intractable_path, "--engine", engine, "--json", bufsize=0, env=environment)
    first_byte = process.stdout.read(1)
    process.send_signal(signal.SIGINT)
    # A slow reader, such as a pager.
    time.sleep(1)
    stdout, stderr = process.communicate(timeout=60)
    result = json.loads(first_byte + stdout)
    assert (process.returncode, result["complete"]) == (130, False)
    assert result["count"] == len(result["reducts"]) > 0
    assert b"PARTIAL, interrupted" in stderr


def test_closed_pipe_exits_with_success_and_no_message(spawn, intractable_path):
    process = spawn("all", intractable_path, "--quiet")
    assert process.stdout.readline()
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_time_limit_interrupts_a_blocked_read(spawn):
    process = spawn("count", "-", "--time-limit", 1.5, stdin=subprocess.PIPE)
    assert process.wait(60) == 3
    assert b"time limit" in process.stderr.read()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_an_error(spawn):
    with open("/dev/full", "wb") as full_device:
        process = spawn("all", "--example", "cars", "--quiet", stdout=full_device)
    assert process.wait(60) == 2
    assert process.stderr.read() == b"satred: cannot write the answer: No space left on device\n"


def test_time_limit_expires_during_compilation(spawn, intractable_path, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cold")}
    process = spawn("minimum", intractable_path, "--time-limit", 2, env=environment)
    stderr = process.communicate(timeout=90)[1]
    assert process.returncode == 3
    assert b"Traceback" not in stderr
    assert (b"went to compiling" in stderr) == (b"Compiling kernels" in stderr)


def test_the_time_limit_waits_for_one_compilation_only(monkeypatch):
    monkeypatch.setattr(watchdog, "_GRACE_SECONDS", 0)
    monkeypatch.setattr(watchdog, "_signal_main_thread", lambda signal_number: None)
    with Invocation().install_handlers(time_limit=0):
        with track_compilation():
            signal.raise_signal(watchdog.OVERDUE_SIGNAL)
        with pytest.raises(KeyboardInterrupt), track_compilation():
            signal.raise_signal(watchdog.OVERDUE_SIGNAL)


def test_ctrl_c_does_not_wait_for_a_compilation(monkeypatch):
    monkeypatch.setattr(watchdog, "_GRACE_SECONDS", 0)
    monkeypatch.setattr(watchdog, "_signal_main_thread", lambda signal_number: None)
    with Invocation().install_handlers(time_limit=0), track_compilation():
        signal.raise_signal(watchdog.OVERDUE_SIGNAL)
        signal.raise_signal(signal.SIGINT)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(watchdog.OVERDUE_SIGNAL)


def test_overdue_signal_after_the_result_is_not_treated_as_ctrl_c(monkeypatch):
    monkeypatch.setattr(watchdog, "_GRACE_SECONDS", 0)
    monkeypatch.setattr(watchdog, "_signal_main_thread", lambda signal_number: None)
    invocation = Invocation()
    with invocation.install_handlers(time_limit=0):
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(watchdog.OVERDUE_SIGNAL)
        invocation.end_computation()
        signal.raise_signal(watchdog.OVERDUE_SIGNAL)
    assert invocation.get_exit_status(invocation.get_stop_status()) == 3


@pytest.mark.parametrize(("is_windows", "expected_status"), [(True, 0), (False, 2)])
@pytest.mark.parametrize("buffer_size", [1, 8192])
def test_einval_is_a_closed_pipe_only_on_windows(monkeypatch, is_windows, expected_status, buffer_size):
    class ClosedPipe(io.RawIOBase):
        def writable(self):
            return True

        def write(self, data):
            raise OSError(errno.EINVAL, "Invalid argument")

    pipe = ClosedPipe()
    stdout = io.TextIOWrapper(io.BufferedWriter(pipe, buffer_size))
    monkeypatch.setattr(console, "_IS_WINDOWS", is_windows)
    with closing(pipe), redirect_stdout(stdout):
        assert main(["count", "--example", "cars", "--quiet"]) == expected_status
