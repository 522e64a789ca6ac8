"""Optional dependencies, imported when a feature first needs them."""

from importlib import import_module
from typing import Any

from satred.errors import SatredError

_DISTRIBUTION_NAMES = {"sklearn": "scikit-learn", "python_calamine": "python-calamine"}


def import_extra(module: str, extra: str) -> Any:
    """Import `module`, or raise an error that says how to install `extra`, its group in pyproject.toml."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        top_level_name = module.partition(".")[0]
        if (error.name or "").partition(".")[0] != top_level_name:
            raise
        package = _DISTRIBUTION_NAMES.get(top_level_name, top_level_name)
        raise SatredError(
            f"this feature requires {package}, which is not installed: run `pip install {package}`, "
            f'or `pip install ".[{extra}]"` in a clone of satred'
        ) from None
