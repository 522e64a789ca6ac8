"""Importing the code of users' criteria and plugins, and describing its exceptions."""

import os
import site
import sys
import traceback
from importlib import import_module
from operator import attrgetter

from satred.errors import InputError

_LIBRARY_DIRECTORIES = (os.path.dirname(os.__file__), *site.getsitepackages(), site.getusersitepackages())
_MAX_ERROR_LENGTH = 300


def is_installed(path: str) -> bool:
    return path.startswith(_LIBRARY_DIRECTORIES)


def import_object(reference: str) -> object:
    """Import "module:name" or "path/file.py:name". The working directory is searched first.

    This runs code, so `reference` must be an argument that the user gave, and never a file's content.
    """
    location, _, object_name = reference.rpartition(":")
    directory, module_name = os.getcwd(), location
    if is_file := location.endswith(".py"):
        if not os.path.isfile(location):
            raise InputError(f"there is no file {location}")
        directory, module_name = os.path.split(os.path.abspath(location).removesuffix(".py"))
        if "." in module_name:
            raise InputError(f"a module's name cannot contain a dot; rename {location}")
    sys.path.insert(0, directory)
    try:
        module = import_module(module_name)
    finally:
        # Later imports of the user's code still find its siblings, but those shadow no library.
        sys.path.remove(directory)
        if directory not in sys.path:
            sys.path.append(directory)
    module_path = getattr(module, "__file__", None) or module_name
    if is_file and os.path.realpath(module_path) != os.path.realpath(location):
        raise InputError(f"another module is named {module_name}; rename {location}")
    try:
        return attrgetter(object_name)(module)
    except AttributeError:
        raise InputError(f"{module_path} has no {object_name}") from None


def format_exception(error: BaseException) -> str:
    """One line with the type and message of `error`, and the innermost line of the user's code."""
    description = type(error).__name__
    if message := " ".join(str(error).split())[:_MAX_ERROR_LENGTH].encode(errors="replace").decode():
        description += f": {message}"
    # The first frame is the one that caught `error`.
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((frame for frame in frames[:0:-1] if not is_installed(frame.filename)), frames[-1])
    if not frame.filename.startswith("<"):
        description += f" ({os.path.basename(frame.filename)}, line {frame.lineno})"
    return description
