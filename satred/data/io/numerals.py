"""Exact parsing of numbers with decimal points or commas, digit grouping, and percent or currency signs."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

type Number = int | float | Decimal

# A column with more distinct texts is parsed in bulk, and stores its numbers in an array.
BULK_THRESHOLD = 4096
# A double distinguishes, and preserves the order of, all decimals of up to 15 digits.
_MAX_EXACT_LENGTH = 15
_CHUNK_SIZE = 1 << 18
_NUMBER_WITH_UNIT = re.compile(
    r"([-+\u2212]?)([A-Z]{0,2}[^\w\s.,+\u2212-]|)\s?(.*[0-9])\s?([^\w\s.,]|z\u0142|K\u010d|kr|)"
)
_ZERO_PADDED_LINE = re.compile(r"\n0[0-9]")


def _compile_number_pattern(decimal_mark: str, group_separator: str) -> re.Pattern[str]:
    digit_group = rf"[{group_separator} '\u00a0\u202f\u2019][0-9]{{3}}"
    integer_part = rf"[0-9]{{1,400}}|[1-9][0-9]{{0,2}}(?:{digit_group}){{1,20}}"
    mantissa = rf"(?:{integer_part})(?:[{decimal_mark}][0-9]{{0,400}})?|[{decimal_mark}][0-9]{{1,400}}"
    return re.compile(rf"[-+\u2212]?(?:(?:{mantissa})(?:[eE][-+]?[0-9]{{1,4}})?|[iI]nf(?:inity)?)")


# Keyed by the decimal mark, like _TRANSLATIONS.
_NUMBER_PATTERNS = {".": _compile_number_pattern(".", ","), ",": _compile_number_pattern(",", ".")}
_ANY_NUMBER = re.compile("|".join(pattern.pattern for pattern in _NUMBER_PATTERNS.values()))
_COMMON_REPLACEMENTS = dict.fromkeys(" '\u00a0\u202f\u2019", "") | {"\u2212": "-"}
_TRANSLATIONS = {
    ".": str.maketrans(_COMMON_REPLACEMENTS | {",": ""}),
    ",": str.maketrans(_COMMON_REPLACEMENTS | {".": "", ",": "."}),
}


def is_number(text: str, decimal_mark: str | None = None) -> bool:
    """Whether `text` is a number with `decimal_mark`, or with either mark if that is None."""
    pattern = _NUMBER_PATTERNS[decimal_mark] if decimal_mark else _ANY_NUMBER
    return pattern.fullmatch(text) is not None


def split_unit(text: str) -> tuple[str, tuple[str, str]]:
    """Split a text like 5% or -$5 into (number, (prefix, suffix)). Other texts get an empty unit."""
    if match := _NUMBER_WITH_UNIT.fullmatch(text):
        sign, prefix, digits, suffix = match.groups()
        unit = prefix + suffix
        is_unit = bool(prefix) != bool(suffix) and (
            unit in "%\N{PER MILLE SIGN}" or unit.isalpha() or unicodedata.category(unit[-1]) == "Sc"
        )
        if is_unit and is_number(sign + digits):
            return sign + digits, (prefix, suffix)
    return text, ("", "")


def is_quantity(text: str) -> bool:
    """Whether `text` is a number, with or without a percent or currency sign."""
    return is_number(split_unit(text)[0])


def find_valid_decimal_marks(texts: Sequence[str], decimal_mark: str | None = None) -> str:
    """The decimal marks under which all `texts` are numbers. Only `decimal_mark` is tried, if it is set."""
    marks = decimal_mark or ".,"
    return "".join([mark for mark in marks if all(map(_NUMBER_PATTERNS[mark].fullmatch, texts))])


def find_proven_decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that occur unambiguously in `texts`: in 1,5 but not in 1,500."""
    return {marks for text in texts if len(marks := find_valid_decimal_marks([text])) == 1 and marks in text}


def infer_decimal_mark(
    texts: Sequence[str], valid_marks: str, proven_marks: set[str], default: str | None
) -> str | None:
    """The only valid decimal mark of `texts`, else the only one proven in the file, else `default`."""
    if len(valid_marks) == 1 or not any("." in text or "," in text for text in texts):
        return valid_marks[0]
    return next(iter(proven_marks)) if len(proven_marks) == 1 else default


def describe_ambiguity(text: str) -> str:
    mark = "," if "," in text else "."
    return f"may be {text.replace(mark, '')} or {text.replace(mark, ' point ')}"


def normalize_number(text: str, decimal_mark: str) -> str:
    """Normalize a number to a decimal point and no digit grouping."""
    return text if text.isdigit() else text.translate(_TRANSLATIONS[decimal_mark])


def parse_exact_numbers(texts: Sequence[str]) -> list[Number]:
    """Parse normalized numbers as ints and floats, or all as Decimals if a float would round any."""
    numbers: list[Any] = [int(text) if text.lstrip("+-").isdigit() else float(text) for text in texts]
    if float not in map(type, numbers) or all(map(_is_lossless, texts, numbers, strict=True)):
        return numbers
    return list(map(Decimal, texts))


def _is_lossless(text: str, number: float) -> bool:
    if len(text) <= _MAX_EXACT_LENGTH and "e" not in text and "E" not in text:
        return True
    return abs(number) < 2**53 and (repr(number) == text or Decimal(repr(number)) == Decimal(text))


def parse_numbers_in_bulk(texts: list[str]) -> tuple[NDArray[Any], NDArray[np.intp]] | None:
    """The distinct numbers in the normalized `texts`, ascending, and each text's index among them.

    None if a text is no number, has a leading zero, or would be rounded by int64 or float64.
    """
    lines = "\n" + "\n".join(texts)
    if not lines.isascii() or _ZERO_PADDED_LINE.search(lines):
        return None
    non_integer_characters = lines.encode().translate(None, b"0123456789+-\n")
    if non_integer_characters.translate(None, b".eE"):
        return None
    has_floats, has_exponents = bool(non_integer_characters), bool(non_integer_characters.strip(b"."))
    parse, dtype = (float, np.float64) if has_floats else (int, np.int64)
    try:
        chunks = [
            np.fromiter(map(parse, texts[start : start + _CHUNK_SIZE]), dtype)
            for start in range(0, len(texts), _CHUNK_SIZE)
        ]
    except ValueError, OverflowError:
        return None
    numbers = np.concatenate(chunks)
    if has_floats and np.abs(numbers).max() >= 2**53:
        return None
    if has_floats and (has_exponents or max(map(len, texts)) > _MAX_EXACT_LENGTH):
        try:
            if not all(map(_is_lossless, texts, map(float, numbers), strict=True)):
                return None
        except InvalidOperation:
            return None
    return np.unique(numbers, return_inverse=True)


class NumberArray(Sequence[Number]):
    """A sequence of Python numbers that is backed by a NumPy array, in a quarter of a tuple's memory."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array

    def __len__(self) -> int:
        return len(self._array)

    @overload
    def __getitem__(self, index: int) -> Number: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Number]: ...
    def __getitem__(self, index: int | slice) -> Any:
        return NumberArray(self._array[index]) if isinstance(index, slice) else self._array.item(index)

    def __iter__(self) -> Iterator[Number]:
        yield from self._array.tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._array, dtype, copy=copy)


def convert_to_values(sorted_numbers: NDArray[Any]) -> Sequence[Number]:
    """Convert distinct, ascending numbers to `Column.values`."""
    if len(sorted_numbers) > BULK_THRESHOLD:
        return NumberArray(sorted_numbers)
    return tuple(sorted_numbers.tolist())
