"""Output files that are written atomically and never overwrite an input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from satred.errors import InputError, SatredError

type FilePath = str | os.PathLike[str]

# The source name of a table that was read from the path "-".
STANDARD_INPUT = "standard input"
_CREATE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


@contextmanager
def open_output(
    path: FilePath, inputs: Iterable[FilePath | None] = (), binary: bool = False
) -> Iterator[IO[Any]]:
    """Open a temporary file that is renamed to `path` only if the block ends without an exception.

    `path` must not be one of `inputs`. Text is encoded as UTF-8, without newline translation.
    """
    filename = os.fsdecode(path)
    if any(_is_same_file(filename, input_path) for input_path in inputs if input_path is not None):
        raise InputError(f"{filename} is an input and will not be overwritten; choose another name")
    options: dict[str, Any] = {"mode": "wb"} if binary else {"mode": "w", "encoding": "utf-8", "newline": ""}
    try:
        if os.path.exists(filename) and not os.path.isfile(filename):
            # A pipe or a device must be written to, not replaced. A directory fails here.
            with open(filename, **options) as file:
                yield file
        else:
            with (
                _replace_atomically(os.path.realpath(filename)) as descriptor,
                open(descriptor, **options) as file,
            ):
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = "its directory does not exist" if isinstance(error, FileNotFoundError) else error.strerror
        raise SatredError(f"cannot write {filename}: {cause or error}") from None


@contextmanager
def _replace_atomically(target_path: str) -> Iterator[int]:
    """Yield the descriptor of a new file in the directory of `target_path`, and rename it on success."""
    temporary_path = os.path.join(os.path.dirname(target_path), f".satred-{os.urandom(8).hex()}.part")
    target_exists = os.path.exists(target_path)
    if target_exists and not os.access(target_path, os.W_OK):
        raise PermissionError("it is read-only")
    try:
        # The existing file may be private, so its replacement is private until it gets the same mode.
        yield os.open(temporary_path, _CREATE_FLAGS, 0o600 if target_exists else 0o666)
        if target_exists:
            shutil.copymode(target_path, temporary_path)
        os.replace(temporary_path, target_path)
    finally:
        with suppress(OSError):
            os.remove(temporary_path)


def _is_same_file(filename: str, input_path: FilePath) -> bool:
    try:
        # The shell may have redirected standard input (descriptor 0) from `filename`.
        input_stat = os.stat(0 if input_path in ("-", STANDARD_INPUT) else input_path)
        return os.path.samestat(os.stat(filename), input_stat)
    except OSError, ValueError:
        return False
