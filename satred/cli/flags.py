"""Translating the parameters that a library message names to the command's flags."""

import re
from collections.abc import Collection, Iterable
lazy import ast
lazy import shlex

from satred.errors import PARAMETER_PATTERN

# The parameters and functions whose flag has a different name.
_FLAG_BY_PARAMETER = {
    "heuristics": "--heuristic",
    "plugins": "--plugin",
    "discernibility_function": "--function",
}
# The flags that take a list as one comma-separated value. Every other flag is repeated.
_COMMA_SEPARATED_FLAGS = ("--missing-marks", "--heuristic")


def get_flag_name(parameter: str) -> str:
    return _FLAG_BY_PARAMETER.get(parameter) or "--" + parameter.replace("_", "-")


class FlagTranslator:
    """`bins` becomes --bins, `no_header=True` --no-header, and `case='fold'` --case fold.

    Only the command's `flags` are produced. String literals and the command-line `arguments`, such as
    file names, are the user's text and are not translated.
    """

    def __init__(self, flags: Collection[str] = (), arguments: Iterable[str] = ()) -> None:
        self._flags = flags
        self._protected_texts = [argument for argument in arguments if "`" in argument]

    def translate_message(self, message: str) -> str:
        pattern = "|".join([*map(re.escape, self._protected_texts), PARAMETER_PATTERN.pattern])
        return re.sub(pattern, self._translate_match, message)

    def _translate_match(self, match: re.Match[str]) -> str:
        if match["name"] is None or (flag := get_flag_name(match["name"])) not in self._flags:
            return match[0]
        return _format_flag(flag, match["value"]) or match[0]


def _format_flag(flag: str, value_source: str | None) -> str | None:
    """`flag` with the value that `value_source` spells in Python, or None if no flag can express it."""
    if value_source in (None, "True"):
        return flag
    try:
        value = ast.literal_eval(value_source)
    except ValueError, SyntaxError:  # A placeholder, such as COL.
        return f"{flag} {value_source}"
    match value:
        case None | False | []:
            return None
        case ellipsis if ellipsis is ...:
            return f"{flag} ..."
        case dict():
            values = [f"{column}={_join_values(setting)}" for column, setting in value.items()]
        case list() | tuple() if flag not in _COMMA_SEPARATED_FLAGS:
            values = [*map(str, value)]
        case _:
            values = [_join_values(value)]
    return " ".join(f"{flag} {shlex.quote(text)}" for text in values)


def _join_values(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
