"""The kernel cache never serves stale or damaged machine code."""

import ast
import os
import shutil
import subprocess
import sys

import pytest

from satred.runtime import jit
from satred.runtime.kernel_cache import find_dependencies
from tests.conftest import ROOT

CONSTANTS = "OFFSET = {offset}\n"
CALLEE = f"""\
from satred.constants import OFFSET
from {jit.__name__} import {jit.compile_inline.__name__} as inline

@inline
def scale_number(number):
    return {{factor}} * number + OFFSET
"""
CALLER = f"""\
from satred import callee
from {jit.__name__} import {jit.compile_nonallocating.__name__} as compiled

@compiled
def call_callee(number):
    return callee.scale_number(number)

print(call_callee(10), "cached" if call_callee.stats.cache_hits else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    """A copy of satred with a kernel whose callee and constant are in other files."""
    package = shutil.copytree(ROOT / "satred", tmp_path / "satred", ignore=shutil.ignore_patterns("*.nb?"))
    (package / "constants.py").write_text(CONSTANTS.format(offset=0))
    (package / "callee.py").write_text(CALLEE.format(factor=2))
    (package / "caller.py").write_text(CALLER)
    return package


def run_caller(package):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    command = [sys.executable, "-B", "-c", "import satred.caller"]
    process = subprocess.run(command, cwd=package.parent, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


def test_a_change_to_a_callee_or_a_constant_recompiles_the_caller(package):
    assert [run_caller(package), run_caller(package)] == ["20 compiled", "20 cached"]
    (package / "callee.py").write_text(CALLEE.format(factor=3))
    assert run_caller(package) == "30 compiled"
    (package / "constants.py").write_text(CONSTANTS.format(offset=1))
    assert run_caller(package) == "31 compiled"


def test_a_recompiled_caller_loads_its_inline_callee(package):
    run_caller(package)
    (package / "caller.py").write_text(CALLER.replace("call_callee.stats", "callee.scale_number.stats"))
    assert run_caller(package) == "20 cached"


def test_a_damaged_or_unwritable_entry_causes_a_recompilation(package):
    run_caller(package)
    (entry,) = package.glob("__pycache__/caller.*.nbc")
    content = bytearray(entry.read_bytes())
    content[len(content) // 2] ^= 1
    for damaged_content in (b"", content):
        entry.write_bytes(damaged_content)
        assert run_caller(package) == "20 compiled"
    assert run_caller(package) == "20 cached"
    entry.unlink()
    entry.mkdir()
    assert run_caller(package) == "20 compiled"


def test_the_dependency_scan_finds_every_import():
    for path in ROOT.glob("satred/**/*.py"):
        modules = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                modules |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        paths = {ROOT / f"{module.replace('.', '/')}.py" for module in modules if module.startswith("satred")}
        assert {imported for imported in paths if imported.is_file()} <= find_dependencies(path)
