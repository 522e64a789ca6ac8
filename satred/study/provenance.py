"""The versions, settings and input hashes that are needed to reproduce a study."""

import hashlib
import os
import platform
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from satred.data.table import Table
from satred.study.datasets import Dataset
from satred.study.runner import StudyRunner

_PACKAGES = (
    "satred",
    "numpy",
    "numba",
    "python-sat",
    "pulp",
    "highspy",
    "scipy",
    "scikit-learn",
    "matplotlib",
)


def build_provenance(
    datasets: Sequence[Dataset], runner: StudyRunner, fold_count: int | None
) -> dict[str, Any]:
    """Return `Study.record`."""
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return {
        "versions": versions,
        "satred_sha256": _hash_source_code(),
        "platform": f"{platform.system()} {platform.machine()}",
        "jobs": runner.jobs,
        "engine": runner.engine,
        "time_limit": runner.time_limit,
        "seeds": list(runner.seeds),
        "folds": fold_count,
        "plugins": {name: plugin.fingerprint for name, plugin in runner.plugins.items()},
        "inputs": [*map(_describe_input, datasets)],
        "steps_reused": runner.journal.reused_step_count,
    }


def _describe_input(dataset: Dataset) -> dict[str, Any]:
    settings = {**dataset.criterion.parameters.settings, **dataset.discretization, **dataset.constraints}
    if dataset.code_fingerprint:
        settings["criterion_sha256"] = dataset.code_fingerprint
    return {
        "dataset": dataset.name,
        "file": os.path.basename(dataset.source.source),
        "file_sha256": dataset.file_hash,
        "content_sha256": dataset.fingerprint,
        "criterion": dataset.criterion.name,
        "preserves": dataset.criterion.preserves,
        **{name: str(value) for name, value in settings.items()},
        "settings": dataset.settings,
        "decision": dataset.decision,
        "missing": dataset.source.missing if isinstance(dataset.source, Table) else None,
    }


@cache
def _hash_source_code() -> str:
    """Identify the installed satred, including unreleased versions."""
    paths = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
