"""Columns as the yes/no attributes of a formal context."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from satred.data import limits
from satred.data.table import CROSSES, MISSING, Column, Value
from satred.errors import InputError
from satred.formatting.messages import format_value

_BOOLEAN_BY_TEXT = dict.fromkeys((*CROSSES, "1", "yes", "y", "true", "t"), True)
_BOOLEAN_BY_TEXT |= dict.fromkeys(("0", "no", "n", "false", "f", "."), False)
_YES_NO_PAIRS = (
    ({"yes", "y"}, {"no", "n"}),
    ({"true", "t"}, {"false", "f"}),
    ({"x", "\N{MULTIPLICATION SIGN}"}, {"."}),
)


def _parse_boolean(value: Value) -> bool | None:
    if isinstance(value, str):
        return _BOOLEAN_BY_TEXT.get(value.lower())
    return value == 1 if value in (0, 1) else None


def are_yes_no(values: Iterable[Value]) -> bool:
    return all(_parse_boolean(value) is not None for value in values)


def are_case_insensitive(texts: Sequence[str]) -> bool:
    """Whether `texts` are unambiguous yes/no values. Single letters need both members of one pair."""
    lowercase_texts = {text.lower() for text in texts}
    if not are_yes_no(lowercase_texts):
        return False
    if all(len(text) > 1 or not text.isalpha() for text in lowercase_texts):
        return True
    return any(
        lowercase_texts <= yes | no and lowercase_texts & yes and lowercase_texts & no
        for yes, no in _YES_NO_PAIRS
    )


def _compute_truth_values(column: Column) -> NDArray[np.int8]:
    """For each row: 1 for yes, 0 for no, -1 for neither."""
    truth_by_code = [-1 if boolean is None else boolean for boolean in map(_parse_boolean, column.values)]
    # The last entry serves the code MISSING.
    return np.array([*truth_by_code, 0 if column.blank_is_no else -1], np.int8)[column.codes]


def is_yes_no(column: Column) -> bool:
    return bool((_compute_truth_values(column) >= 0).all())


def compute_incidence(column: Column) -> NDArray[np.bool_]:
    """For each row: whether it has the attribute."""
    truth_values = _compute_truth_values(column)
    if (truth_values < 0).any():
        row = int(truth_values.argmin())
        code = column.codes[row]
        cell = "a missing value" if code == MISSING else format_value(column.format_cell(column.values[code]))
        raise InputError(
            f"column {format_value(column.name)}, row {row + 1}: {cell} is neither yes nor no "
            "(1/0, yes/no, true/false, or x against blank); `scale=True` makes one yes/no column per value"
        )
    return truth_values.astype(np.bool_)


def scale_column(column: Column) -> tuple[Column, ...]:
    """One 0/1 column for each value that occurs, or each member of a set. A missing cell has none."""
    codes_by_label: dict[str, list[int]] = {}
    for code in np.unique(column.codes[column.codes != MISSING]).tolist():
        value = column.values[code]
        for label in sorted(value) if isinstance(value, frozenset) else [column.format_cell(value)]:
            codes_by_label.setdefault(label, []).append(code)
    limits.check_shape(len(column.codes), len(codes_by_label), f"column {format_value(column.name)}, scaled")
    return tuple(
        Column(
            f"{column.name}={label}",
            np.isin(column.codes, codes).astype(np.int32),
            (0, 1),
            "numeric",
            scaled_from=column.name,
        )
        for label, codes in codes_by_label.items()
    )
