"""The record of a default or an inference that satred applied to the input."""

from collections.abc import Iterable
from typing import Literal, Self

type NoteKind = Literal[
    "format",
    "layout",
    "values",
    "missing",
    "rows",
    "row-names",
    "decision",
    "order",
    "bins",
    "identifier",
    "degenerate",
]


class Note(str):
    """A sentence for the user, with its `kind` and the `columns` that it concerns for programs."""

    kind: NoteKind
    columns: tuple[str, ...]

    def __new__(cls, kind: NoteKind, text: str, columns: Iterable[str] = ()) -> Self:
        note = super().__new__(cls, text)
        note.kind = kind
        note.columns = tuple(columns)
        return note

    def __getnewargs__(self) -> tuple[NoteKind, str, tuple[str, ...]]:  # type: ignore[override]
        return self.kind, str(self), self.columns

    def as_dict(self) -> dict[str, object]:
        """The record that `--json` prints."""
        return {"kind": self.kind, "text": str(self), "columns": list(self.columns)}
