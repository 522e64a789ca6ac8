import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
from distributed import Client, LocalCluster

import satred
from satred.engines.common import thresholds
from satred.runtime import cluster as cluster_module
from satred.runtime import scheduler
from tests.conftest import ROOT
from tests.tables import write_edge_file

pytestmark = pytest.mark.skipif(os.name != "posix", reason="kills a worker with a signal")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**options, silence_logs=100) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(autouse=True)
def disable_serial_phase(monkeypatch):
    monkeypatch.setattr(scheduler, "SERIAL_SECONDS", 0)


def count_executed_tasks(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_cluster_and_local_results_are_equal(client, cli, tmp_path):
    edge_path = write_edge_file(tmp_path / "edges.dat", 30, 100, 8)
    for command, key in (("count", "by_size"), ("minimum", "size")):
        arguments, initial_task_count = (
            [command, edge_path, "--engine", "search", "--json"],
            count_executed_tasks(client),
        )
        result = cli(*arguments, "--scheduler", client.scheduler.address)
        assert (result.status, result.json[key]) == (0, cli(*arguments).json[key])
        assert count_executed_tasks(client) > initial_task_count


def test_killed_worker_causes_no_lost_or_duplicate_reducts(client, tmp_path):
    edge_path = write_edge_file(tmp_path / "edges.dat", 38, 150, 10)
    reduction = satred.reduce(edge_path, engine="search", executor=client.get_executor(pure=False), jobs=2)
    batches = reduction.reducts().packed()
    actual_batches = [next(batches).copy()]
    os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
    actual_batches += [batch.copy() for batch in batches]
    expected_batches = [batch.copy() for batch in satred.reduce(edge_path).reducts().packed()]
    assert len(actual_batches[0]) < sum(map(len, expected_batches)) / 4
    assert np.array_equal(
        np.sort(np.concatenate(actual_batches), None), np.sort(np.concatenate(expected_batches), None)
    )


def test_thread_pool_executor_is_accepted(tmp_path):
    edge_path = write_edge_file(tmp_path / "edges.dat", 30, 100, 8)
    with ThreadPoolExecutor(3) as executor:
        count = satred.reduce(edge_path, executor=executor, jobs=3).count()
    assert count.by_size == satred.reduce(edge_path, jobs=1).count().by_size


def test_connection_error_names_the_scheduler_address(cli, monkeypatch):
    monkeypatch.setattr(cluster_module, "_CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{non_listening_socket.getsockname()[1]}"
        result = cli("count", "--example", "cars", "--scheduler", address)
    assert (result.status, result.out) == (2, "")
    assert f"no Dask scheduler answers at {address}" in result.err


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture
def disposable_cluster():
    """A process with a scheduler and one worker, which it closes when it reads a line."""
    script = """
import sys
from distributed import LocalCluster
cluster = LocalCluster(
    n_workers=1, threads_per_worker=1, processes=False, protocol="tcp://", host="127.0.0.1",
    scheduler_port=0, dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
)
print(cluster.scheduler_address, flush=True)
sys.stdin.readline()
cluster.scale(0)
sys.stdin.readline()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], text=True, cwd=ROOT, **pipes) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("failure", "message"),
    [("scheduler", "lost the connection to the Dask scheduler"), ("workers", "has had no workers")],
)
def test_cluster_failure_keeps_the_partial_count(disposable_cluster, tmp_path, failure, message):
    cluster_process, address = disposable_cluster
    edge_path, output_path = write_edge_file(tmp_path / "edges.dat", 64, 1500, 12), tmp_path / "answer.json"
    script = (
        "from satred.runtime import cluster; cluster._NO_WORKER_TIMEOUT_SECONDS = 1; import satred.__main__"
    )
    arguments = [sys.executable, "-c", script, "count", edge_path, "--json", "--scheduler", address]
    with (
        output_path.open("w") as output,
        subprocess.Popen(arguments, stdout=output, stderr=subprocess.PIPE, text=True, cwd=ROOT) as process,
    ):
        try:
            with Client(address, set_as_default=False) as observer:
                wait_until(lambda: count_executed_tasks(observer) > 4)
            if failure == "scheduler":
                cluster_process.kill()
            else:
                print(file=cluster_process.stdin, flush=True)
            stderr = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    answer = json.loads(output_path.read_text())
    assert (process.returncode, answer["complete"]) == (2, False)
    assert answer["count"] > 0
    assert message in stderr.splitlines()[-1] and "PARTIAL" in stderr
    assert "Traceback" not in stderr and "distributed" not in stderr


class FailingExecutor(ThreadPoolExecutor):
    """Runs `task_count` tasks, and then is broken."""

    def __init__(self, task_count):
        super().__init__(1)
        self.remaining_task_count = task_count

    def submit(self, *arguments):
        if not self.remaining_task_count:
            raise BrokenExecutor
        self.remaining_task_count -= 1
        return super().submit(*arguments)


def test_broken_executor_raises_with_the_partial_count(tmp_path):
    edge_path = write_edge_file(tmp_path / "edges.dat", 64, 1500, 12)
    with FailingExecutor(4) as executor, pytest.raises(satred.ExecutorError) as raised:
        satred.reduce(edge_path, executor=executor, jobs=1).count()
    assert raised.value.partial.count > 0 and not raised.value.partial.complete


def test_broken_executor_ends_a_listing_with_valid_json(cli, monkeypatch, tmp_path):
    edge_path = write_edge_file(tmp_path / "edges.dat", 64, 1500, 12)
    monkeypatch.setattr(thresholds, "EXECUTOR_TASK_FACTOR", 1)
    monkeypatch.setattr(thresholds, "RESULT_WORDS_PER_TASK", 1000)
    with FailingExecutor(4) as executor:
        monkeypatch.setattr(cluster_module, "connect_to_cluster", lambda address: nullcontext((executor, 1)))
        result = cli("all", edge_path, "--json", "--scheduler", "unused")
    assert (result.status, result.json["complete"]) == (2, False)
    assert result.json["count"] == len(result.json["reducts"]) > 0
    assert "PARTIAL, stopped by a cluster failure" in result.err


def test_broken_executor_ends_a_study_with_its_partial_result(cli, monkeypatch, tmp_path):
    edge_path = write_edge_file(tmp_path / "edges.dat", 64, 1500, 12)
    with FailingExecutor(0) as executor:
        monkeypatch.setattr(cluster_module, "connect_to_cluster", lambda address: nullcontext((executor, 1)))
        options = ("--heuristic", "johnson", "--scheduler", "unused", "--out", tmp_path / "out", "--json")
        result = cli("compare", edge_path, *options)
    assert (result.status, result.json["complete"]) == (2, False)
    assert "PARTIAL, stopped by a cluster failure; the same command resumes it" in result.err
