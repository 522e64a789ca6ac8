import shutil
from pathlib import Path

import pytest

from satred.certificates import required_clauses


@pytest.fixture
def path(tmp_path):
    return tmp_path / "answer.cert"


@pytest.fixture
def version_1_files(tmp_path, monkeypatch):
    """Change to a directory with copies of the version 1 certificates and their tables."""
    shutil.copytree(Path(__file__).with_name("version-1"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["pairs", "sorting"])
def method(request, monkeypatch):
    """Compare every pair of rows, or sort them where the granules are equivalence classes."""
    monkeypatch.setattr(required_clauses, "_ROWS_PER_SORT", 0)
    if request.param == "pairs":
        monkeypatch.setattr(required_clauses, "has_equivalence_granules", lambda *_: False)
