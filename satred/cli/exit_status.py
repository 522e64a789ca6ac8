"""The exit statuses of the command, as docs/commands.md lists them."""

from enum import IntEnum


class ExitStatus(IntEnum):
    SUCCESS = 0
    # `check` or `verify` rejects its input, or no reduct satisfies the constraints.
    NEGATIVE = 1
    ERROR = 2
    TIME_LIMIT = 3
    INTERRUPTED = 130
