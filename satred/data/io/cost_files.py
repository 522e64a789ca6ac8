"""The reader of cost files: delimited rows of name, cost and optionally group."""

import os
from collections.abc import Sequence
from decimal import Decimal
from itertools import chain
from typing import Any, NamedTuple

from satred.data import limits
from satred.data.costs import Costs, Group, parse_cost, validate_costs
from satred.data.io import numerals
from satred.data.io.formats.cell_grid import CellGrid
from satred.data.io.formats.splitting import split_cells
from satred.data.io.text import read_text
from satred.data.options import ReadOptions
from satred.errors import InputError
from satred.formatting.messages import format_value

_COMMENT_HEADERS = frozenset({"remark", "remarks", "note", "notes", "comment", "comments"})
_NO_COLUMN = -1


class _CostRow(NamedTuple):
    line_number: int
    name: str
    cost: str
    group: str


def parse_costs(costs: Any, names: Sequence[str]) -> Costs:
    """Read `costs` if it is a path, and validate it against the attribute `names`."""
    if isinstance(costs, str | os.PathLike):
        return validate_costs(read_costs(costs, names), names, os.fsdecode(costs))
    return validate_costs(costs, names)


def read_costs(path: str | os.PathLike[str], names: Sequence[str] = ()) -> Costs:
    """Read a cost file. The row that has the name of a group gives its fee.

    The attribute `names` only serve to distinguish a header from a first row of data.
    """
    text = read_text(os.fsdecode(path))
    cells = split_cells(text, ReadOptions())
    rows = _strip_common_unit(_read_cost_rows(CellGrid.from_rows(text.source, cells.rows), names))
    proven_marks = numerals.find_proven_decimal_marks({row.cost for row in rows})
    # Large files repeat a few costs.
    cost_by_text: dict[str, Decimal] = {}
    prices: dict[str, Decimal] = {}
    members_by_group: dict[str, list[str]] = {}
    for line_number, name, cost, group in rows:
        location = text.format_location(line_number)
        if not name or not cost:
            raise InputError(f"{location}: a row of costs needs both a name and a cost")
        if name in prices:
            raise InputError(f"{location}: {format_value(name)} is listed twice")
        if cost not in cost_by_text:
            description, number = f"{location}: the cost of {format_value(name)}", cost
            if valid_marks := numerals.find_valid_decimal_marks([cost]):
                mark = numerals.infer_decimal_mark([cost], valid_marks, proven_marks, cells.decimal_mark)
                if mark is None:
                    ambiguity = numerals.describe_ambiguity(cost)
                    raise InputError(f"{description}, {cost}, {ambiguity}; drop the mark or add a final 0")
                number = numerals.normalize_number(cost, mark)
            cost_by_text[cost] = parse_cost(number, description)
        prices[name] = cost_by_text[cost]
        if group and group != name:
            members_by_group.setdefault(group, []).append(name)
    for group in members_by_group:
        if group not in prices:
            hint = "; decimal commas need quotes or semicolons" if group.isdigit() else ""
            raise InputError(
                f"{text.source}: no row gives the fee of {format_value(group)}, "
                f"which is named as a group{hint}"
            )
    groups = {group: Group(prices.pop(group), tuple(members)) for group, members in members_by_group.items()}
    return Costs(prices, groups)


def _strip_common_unit(rows: list[_CostRow]) -> list[_CostRow]:
    """Remove the currency sign, if all non-zero costs have the same one."""
    quantities = {cost: numerals.split_unit(cost) for cost in {row.cost for row in rows}}
    if len({unit for amount, unit in quantities.values() if amount != "0"}) != 1:
        return rows
    return [
        _CostRow(line_number, name, quantities[cost][0], group) for line_number, name, cost, group in rows
    ]


def _read_cost_rows(grid: CellGrid, names: Sequence[str]) -> list[_CostRow]:
    """The non-empty rows below the titles and the header."""
    if grid.sample[0][1][0] not in names:
        grid.skip_titles(has_header=True)
    first_row = grid.sample[0][1]
    is_repeated = any(row[0] == first_row[0] for _, row in grid.list_nonblank_rows()[1:])
    # A first row that starts with an attribute name is data, even if its cost is mistyped.
    has_header = (first_row[0] not in names or is_repeated) and not any(map(numerals.is_quantity, first_row))
    has_header |= first_row == ["", "0"]  # The header of pandas.Series.to_csv.
    column_indices = _find_cost_columns([cell.lower() for cell in first_row]) if has_header else (0, 1, 2)
    max_cell_count = max(3, len(first_row)) if has_header else 3
    rows: list[_CostRow] = []
    for line_number, row in chain(grid.sample[1 if has_header else 0 :], grid.remaining_rows):
        cells = [cell.strip() for cell in row]
        if any(cells[max_cell_count:]):
            raise InputError(
                f"{grid.format_location(line_number)}: a row of costs holds a name, a cost and "
                "at most a group"
            )
        if any(cells):
            name, cost, group = (cells[index] if 0 <= index < len(cells) else "" for index in column_indices)
            rows.append(_CostRow(line_number, name, cost, group))
            # Each name has one row, and at most one more for its group. Vertices may outnumber columns.
            if len(rows) > 2 * len(names):
                limits.COLUMNS.check(len(rows) // 2, grid.source)
    if not rows:
        raise InputError(f"{grid.source}: there are no rows of name and cost")
    return rows


def _find_cost_columns(header: list[str]) -> tuple[int, int, int]:
    """The column indices of the name, the cost and the group: 0, 1 and 2 unless `header` names others."""
    cost_index = next((header.index(label) for label in ("cost", "price") if label in header), 1)
    other_indices = [
        index for index, label in enumerate(header) if index != cost_index and label not in _COMMENT_HEADERS
    ]
    labelled_indices = [index for index in other_indices if header[index] == "group"]
    group_index = [*labelled_indices, *other_indices[1:], 2][0]
    name_index = next((index for index in other_indices if index != group_index), 0)
    is_comment = group_index < len(header) and group_index not in other_indices
    return name_index, cost_index, _NO_COLUMN if is_comment else group_index
