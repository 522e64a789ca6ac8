"""The string representations of results."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

from satred.formatting.display import Displayable, Records
from satred.formatting.text_table import TextTable


def format_lazy_repr(description: str, count: int, complete: bool) -> str:
    return f"<a lazy listing of {description}: {count:,} ({'all' if complete else 'so far'})>"


class TabularResult(Displayable):
    """A result that prints as a table."""

    @property
    @abstractmethod
    def notes(self) -> tuple[Any, ...]:
        """The `Note` records of the defaults applied to the input. That class belongs to a higher layer."""

    @abstractmethod
    def build_text_table(self) -> TextTable: ...

    @abstractmethod
    def as_dict(self) -> dict[str, object]:
        """Return the object that the command prints as JSON."""

    def format_lines(self) -> Iterator[str]:
        return self.build_text_table().format_lines()

    def csv(self) -> str:
        return self.build_text_table().format_csv()

    def latex(self) -> str:
        return self.build_text_table().format_latex()

    def __repr__(self) -> str:
        return "\n".join(self.format_lines())

    def build_records(self) -> Records:
        table = self.build_text_table()
        return Records(table.header, table.rows)
