"""The disk cache of compiled kernels.

Numba stamps a cache entry with the kernel's own file, but the machine code also contains its callees and
their constants. Here the stamp covers every module that the kernel's module imports, directly or not.
"""

import hashlib
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from satred.errors import SatredError
from satred.runtime.files import open_output

_PACKAGE_PARENT = Path(__file__).parents[2]
_IMPORT_PATTERN = re.compile(r"^ *(?:lazy )?from (satred[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_DIGEST_SIZE = hashlib.sha256().digest_size


@cache
def _scan_module(path: Path) -> tuple[bytes, tuple[Path, ...]]:
    """The digest of the source at `path`, and the files of the satred modules that it imports."""
    source = path.read_bytes()
    imported_paths: list[Path] = []
    for module, names in _IMPORT_PATTERN.findall(source.decode()):
        module_path = _PACKAGE_PARENT.joinpath(*module.split("."))
        if module_path.is_dir():
            candidates = (module_path / f"{name}.py" for name in re.findall(r"\w+", names))
            imported_paths += filter(Path.is_file, candidates)
        else:
            imported_paths.append(module_path.with_suffix(".py"))
    return hashlib.sha256(source).digest(), tuple(imported_paths)


def find_dependencies(path: Path) -> set[Path]:
    """`path`, and the files of all satred modules that it imports transitively."""
    dependencies, pending = set(), [path]
    while pending:
        if (current := pending.pop()) not in dependencies:
            dependencies.add(current)
            pending += _scan_module(current)[1]
    return dependencies


@cache
def compute_source_stamp(path: Path) -> bytes:
    digests = sorted(_scan_module(dependency)[0] for dependency in find_dependencies(path))
    return hashlib.sha256(b"".join([numba.__version__.encode(), *digests])).digest()


class _EntryStore:
    """One file per signature, with no shared index that concurrent processes could corrupt.

    A file starts with a digest of the stamp and the payload, so stale and damaged entries are both misses.
    """

    def __init__(self, path_prefix: Path, source_stamp: bytes) -> None:
        self._path_prefix, self._source_stamp = path_prefix, source_stamp

    def _get_path(self, key: object) -> Path:
        return Path(f"{self._path_prefix}.{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.nbc")

    def _compute_digest(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._source_stamp + payload).digest()

    def load(self, key: object) -> Any:
        content = self._get_path(key).read_bytes()
        digest, payload = content[:_DIGEST_SIZE], content[_DIGEST_SIZE:]
        if digest != self._compute_digest(payload):
            return None
        stored_key, entry = pickle.loads(payload)
        return entry if stored_key == key else None

    def save(self, key: object, entry: object) -> None:
        payload = dumps((key, entry))
        with open_output(self._get_path(key), binary=True) as file:
            file.write(self._compute_digest(payload) + payload)


class KernelCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source_stamp = compute_source_stamp(Path(function.__code__.co_filename))
        self._cache_file = _EntryStore(Path(self.cache_path, self._impl.filename_base), source_stamp)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Unlike Numba, import no implementations of library functions: only a compilation needs them."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)

    def _guard_against_spurious_io_errors(self) -> suppress:
        """An unreadable entry or a full disk causes a recompilation, not an error."""
        return suppress(OSError, SatredError)
