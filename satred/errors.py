"""The exceptions and warnings that satred raises.

A message names a parameter in backticks, as Python spells it: `bins`, `no_header=True`, `case='fold'`.
The command translates these to its flags.
"""

import re
from typing import Any

# The first two alternatives skip users' text, which messages show as string literals.
PARAMETER_PATTERN = re.compile(
    r"""(?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`(?P<name>[a-z_]+)(?:=(?P<value>[^`]+))?`"""
)


class SatredError(Exception):
    """The base class of the errors that the caller can correct, as opposed to internal errors."""


class InputError(SatredError, ValueError):
    """A file, table or option is invalid. The message gives the location, the cause and the remedy.

    `parameter` is the keyword that is invalid or resolves an ambiguity, by default the first that the
    message names. `value` is the rejected value, if there is one.
    """

    def __init__(self, message: str, *, parameter: str | None = None, value: object = None) -> None:
        super().__init__(message)
        named_parameters = (match["name"] for match in PARAMETER_PATTERN.finditer(message) if match["name"])
        self.parameter = parameter or next(named_parameters, None)
        self.value = value


class CriterionError(InputError):
    """The function of a user's criterion raised an exception, or its result is invalid or not monotone."""

    def __init__(self, message: str) -> None:
        super().__init__(message, parameter="criterion")


class NoReductError(SatredError):
    """No attribute set satisfies the constraints."""


class TimeLimitError(SatredError):
    """`time_limit` expired in a call that cannot return a partial result."""


class TrivialReductWarning(UserWarning):
    """Identifiers or raw numbers separate nearly all rows, so a short reduct may be meaningless."""


class ExecutorError(SatredError):
    """The executor or cluster failed. `partial` is the partial result, if the call has one."""

    partial: Any = None
