"""Size limits on input. Larger input is rejected before it exhausts memory."""

from dataclasses import dataclass
from typing import NoReturn

from satred.errors import InputError


@dataclass(frozen=True)
class Limit:
    maximum: int
    unit: str

    def check(self, size: int, location: str) -> None:
        if size > self.maximum:
            self.raise_error(location)

    def raise_error(self, location: str) -> NoReturn:
        raise InputError(f"{location}: over the limit of {self.maximum:,} {self.unit}")


BYTES = Limit(2**30, "bytes in a file, once unpacked")
ROWS = Limit(20_000_000, "rows")
COLUMNS = Limit(200_000, "columns")
CELLS = Limit(250_000_000, "cells")
# Also the default limit of the `csv` module.
CELL_LENGTH = Limit(131_072, "characters in a cell")
LINE_LENGTH = Limit(2**24, "characters in a line")
LINES = Limit(25_000_000, "lines")
XML_LENGTH = Limit(2**26, "characters in an XML file")
VERTICES = Limit(1_000_000, "vertices")
INCIDENCES = Limit(250_000_000, "incidences (vertices summed over all edges)")
# Checked by the queries that store each edge as a row of bits.
BIT_MATRIX = Limit(2**33, "edges times vertices")


def check_shape(row_count: int, column_count: int, location: str) -> None:
    COLUMNS.check(column_count, location)
    ROWS.check(row_count, location)
    CELLS.check(row_count * column_count, location)
