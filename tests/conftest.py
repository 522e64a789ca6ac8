import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from satred.cli.main import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli():
    """Run a command in this process."""

    def run_command(*arguments):
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            status = main([*map(str, arguments)])
        out.flush()
        return CommandResult(status, out.buffer.getvalue().decode(), err.getvalue())

    return run_command


@pytest.fixture
def spawn():
    """Start a command in a process of its own."""
    processes = []

    def start_process(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": ROOT} | options
        processes.append(subprocess.Popen([sys.executable, "-m", "satred", *map(str, arguments)], **options))
        return processes[-1]

    yield start_process
    for process in processes:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def data():
    """The directory of public data sets, which are not part of the project."""
    directory = os.environ.get("SATRED_DATA")
    if not directory:
        pytest.skip("set SATRED_DATA to the directory of public data sets")
    return Path(directory)
