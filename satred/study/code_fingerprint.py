"""The fingerprint of a user's criterion, which decides whether a journal's steps still apply to it."""

import ast
import hashlib
import io
import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from satred.runtime.user_code import is_installed


def _get_module_name(value: object) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return name if isinstance(name, str) else ""


def _iterate_imports(module: ModuleType, path: str) -> Iterator[str]:
    """The modules that `from` statements name, since an imported constant does not refer to its module."""
    for node in ast.walk(ast.parse(Path(path).read_bytes())) if path.endswith(".py") else ():
        # A relative import that is invalid in this package may be guarded by `try`.
        with suppress(ImportError):
            if isinstance(node, ast.ImportFrom):
                yield resolve_name("." * node.level + (node.module or ""), module.__package__)


class _ModuleRecorder(cloudpickle.Pickler):  # type: ignore[misc]
    """Records the modules of the functions and classes, which may be pickled by name only."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.module_names: set[str] = set()

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, FunctionType | ModuleType | type):
            self.module_names.add(_get_module_name(value))
        return super().reducer_override(value)


def compute_code_fingerprint(value: object) -> str:
    """Hash the pickle of `value`, its modules, and the non-installed modules that those refer to.

    What cannot be pickled gets a random fingerprint, so that no stored step is reused for it.
    """
    recorder = _ModuleRecorder(buffer := io.BytesIO())
    try:
        recorder.dump(value)
    except Exception:
        return uuid.uuid4().hex
    sources: dict[str, bytes] = {}
    pending_names = [*recorder.module_names]
    while pending_names:
        name = pending_names.pop()
        path = getattr(sys.modules.get(name), "__file__", None)
        # The functions of __main__ are pickled by value.
        is_excluded = name in sources or name.partition(".")[0] in ("satred", "__main__")
        if is_excluded or not isinstance(path, str) or not os.path.isfile(path):
            continue
        if not is_installed(path):
            pending_names += map(_get_module_name, [*vars(sys.modules[name]).values()])
            pending_names += _iterate_imports(sys.modules[name], path)
        elif name not in recorder.module_names:
            continue
        sources[name] = Path(path).read_bytes()
    return hashlib.sha256(
        b"".join([buffer.getvalue(), *map(sources.__getitem__, sorted(sources))])
    ).hexdigest()
