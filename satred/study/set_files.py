"""Reading the attribute sets that another tool selected from a CSV file."""

import csv
import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from satred.data.io.formats.splitting import NumberedRow, split_cells
from satred.data.io.text import Text, read_text
from satred.data.options import MISSING_MARKERS, ReadOptions, normalize_text
from satred.errors import InputError
from satred.formatting.messages import format_list, format_value, suggest_name
from satred.runtime.files import FilePath
from satred.study.datasets import Dataset, get_file_stem
from satred.study.records import Record

_COLUMN_NAMES = ("dataset", "heuristic", "seed", "attributes")


class ExternalSet(NamedTuple):
    dataset: str
    heuristic: str
    seed: int | None
    # Has the key `attributes` or `error`.
    record: Record


def read_set_file(path: FilePath, datasets: Sequence[Dataset]) -> list[ExternalSet]:
    """The header has `attributes` and optionally `dataset`, `heuristic` and `seed`, or is absent."""
    text = read_text(os.fsdecode(path))
    header, rows = _split_header(
        text, {normalize_text(name) for dataset in datasets for name in dataset.attributes}
    )
    has_several_sources = len({dataset.source_name for dataset in datasets}) > 1
    if "dataset" not in header and has_several_sources:
        raise InputError(f"{text.source}: with several data sets, it needs the header dataset,attributes")

    datasets_by_name = _index_datasets(datasets)
    external_sets = []
    # An ordered set.
    unknown_names: dict[str, None] = {}
    for line_number, row in rows:
        location = text.format_location(line_number)
        cells = dict(zip(header, row, strict=False))
        name = cells.get("dataset", "")
        if not name and has_several_sources:
            raise InputError(f"{location}: the data set is not named")
        named_datasets = datasets_by_name.get(name.casefold()) if name else datasets
        if named_datasets is None:
            unknown_names[name] = None
            continue
        if header[-1] == "attributes":
            attribute_cells = row[len(header) - 1 :]
        elif any(row[len(header) :]):
            raise InputError(f"{location}: more cells than the header has; put the attributes in quotes")
        else:
            attribute_cells = [cells.get("attributes", "")]
        heuristic = cells.get("heuristic") or get_file_stem(text.source)
        seed = _parse_seed(cells.get("seed", ""), location)
        record = _parse_attributes(attribute_cells, named_datasets[0], location)
        external_sets += [ExternalSet(dataset.name, heuristic, seed, record) for dataset in named_datasets]
    if not external_sets:
        dataset_names = format_list(dataset.name for dataset in datasets)
        hint = f"; it names {format_list(unknown_names)}" if unknown_names else ""
        raise InputError(f"{text.source}: there is no set for {dataset_names}{hint}")
    if unknown_names:
        logging.getLogger("satred").warning(
            "%s: not in this study: %s", text.source, format_list(unknown_names)
        )
    return external_sets


def _index_datasets(datasets: Sequence[Dataset]) -> dict[str, list[Dataset]]:
    """Map the case-folded names. A file name or source name selects all its data sets in a sweep."""
    datasets_by_source = defaultdict(list)
    for dataset in datasets:
        datasets_by_source[dataset.source_name].append(dataset)
    entries = [
        (name, group)
        for group in datasets_by_source.values()
        for name in (os.path.basename(group[0].source.source), group[0].source.source)
    ]
    # Later entries have priority.
    entries += [*datasets_by_source.items(), *((dataset.name, [dataset]) for dataset in datasets)]
    return {normalize_text(name).casefold(): group for name, group in entries}


def _split_header(text: Text, attributes: set[str]) -> tuple[list[str], list[NumberedRow]]:
    """Return the header and the rows below it. Without a header, every row is a set."""
    cells = split_cells(text, ReadOptions())
    rows = [(line_number, [normalize_text(cell).strip() for cell in row]) for line_number, row in cells.rows]
    rows = [(line_number, row) for line_number, row in rows if any(row)]
    if not rows:
        raise InputError(f"{text.source}: the file is empty")
    for index, (line_number, row) in enumerate(rows):
        header = [cell.lower().replace(" ", "") for cell in row]
        if set(header) & set(_COLUMN_NAMES) and not attributes.issuperset(filter(None, row)):
            if "attributes" not in header:
                raise InputError(
                    f"{text.format_location(line_number)}: the header has no column 'attributes'"
                )
            while not header[-1]:
                header.pop()
            return header, rows[index + 1 :]
    if cells.delimiter == " ":
        # An attribute name may contain spaces.
        rows = [(line_number, [" ".join(row)]) for line_number, row in rows]
    return ["attributes"], rows


def _parse_seed(cell: str, location: str) -> int | None:
    if cell in MISSING_MARKERS:
        return None
    with suppress(ArithmeticError):
        if (seed := Decimal(cell)) % 1 == 0:
            return int(seed)
    raise InputError(f"{location}: the seed {format_value(cell)} is not an integer", value=cell)


def _parse_attributes(cells: list[str], dataset: Dataset, location: str) -> Record:
    if not any(cells):
        return {"error": f"{location}: no attributes are listed; the empty set is {{}}"}
    # The cells are normalized, so the names must be. A name that needs no normalization has priority.
    name_by_alias = {normalize_text(name): name for name in dataset.attributes}
    name_by_alias |= {name: name for name in dataset.attributes}
    valid_names = set(name_by_alias)
    names = [name for cell in cells for name in _split_names(cell, valid_names)]
    for name in names:
        if name not in valid_names:
            hint = suggest_name(name, dataset.attributes)
            return {"error": f"{location}: {format_value(name)} is not an attribute; {hint}"}
    selected = {name_by_alias[name] for name in names}
    return {"attributes": [name for name in dataset.attributes if name in selected]}


def _split_names(cell: str, valid_names: set[str]) -> list[str]:
    """Split `cell` at commas, semicolons or spaces, except inside one of `valid_names`."""
    if cell in valid_names:
        return [cell]
    content = cell.strip("{}[]").replace("\n", " ")
    if content in valid_names:
        return [content]
    fields = next(csv.reader([content], delimiter=max(",;", key=content.count), skipinitialspace=True), [])
    names = []
    for field in map(str.strip, fields):
        tokens = [field] if field in valid_names else field.strip("'").split()
        names += tokens if valid_names.issuperset(tokens) else [field.strip("'")]
    return names
