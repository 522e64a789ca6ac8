"""Formulas that a workbook stores without a result, which python-calamine reads as empty cells."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

_FORMULA_TAG = re.compile(rb"[<:]f[\s>/]")
_RECALCULATION = re.compile(rb'fullCalcOnLoad="(1|true)"')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def find_uncached_formula(archive: zipfile.ZipFile, sheet_name: str, skipped_row_count: int) -> str | None:
    """Locate the first uncached formula after `skipped_row_count` rows of an .xlsx, .xlsm or .ods file."""
    members = archive.namelist()
    if "xl/workbook.xml" in members:
        formulas = _scan_xlsx(archive, sheet_name)
    elif "content.xml" in members:
        formulas = _scan_ods(archive.read("content.xml"), sheet_name)
    else:
        return None
    return next((location for row, location in formulas if row > skipped_row_count), None)


def _scan_xlsx(archive: zipfile.ZipFile, sheet_name: str) -> Iterator[tuple[int, str]]:
    workbook = archive.read("xl/workbook.xml")
    content = archive.read(_find_sheet_member(archive, workbook, sheet_name))
    if not _FORMULA_TAG.search(content):
        return
    # XlsxWriter stores 0 for every result, and asks for a recalculation when the file is opened.
    has_placeholders = bool(_RECALCULATION.search(workbook))
    zero_formulas: list[tuple[int, str]] = []
    row_number = 0
    for _, row in ElementTree.iterparse(io.BytesIO(content)):
        if row.tag.rpartition("}")[2] != "row":
            continue
        row_number = int(row.get("r", row_number + 1))
        for cell in row.iterfind("{*}c"):
            if cell.find("{*}f") is None:
                continue
            formula = row_number, f"cell {cell.get('r')}" if cell.get("r") else f"row {row_number}"
            value = cell.findtext("{*}v")
            if not value and cell.find("{*}is") is None and (value is None or cell.get("t") != "str"):
                yield formula
            elif value != "0":
                has_placeholders = False
            elif has_placeholders:
                zero_formulas.append(formula)
        row.clear()
    if has_placeholders:
        yield from zero_formulas


def _find_sheet_member(archive: zipfile.ZipFile, workbook: bytes, sheet_name: str) -> str:
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {relationship.get("Id"): relationship.get("Target", "") for relationship in relationships}
    identifiers = {
        sheet.get("name"): value
        for sheet in ElementTree.fromstring(workbook).iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }
    member = "xl/" + targets[identifiers[sheet_name]].removeprefix("/").removeprefix("xl/")
    return {name.lower(): name for name in archive.namelist()}[member.lower()]


def _scan_ods(content: bytes, sheet_name: str) -> Iterator[tuple[int, str]]:
    if b":formula=" not in content:
        return
    row_number, is_selected = 1, False
    for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            row_number, is_selected = 1, element.get(f"{_TABLE}name") == sheet_name
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            # An empty text result has a paragraph, but no value type.
            cells = (cell for cell in element if cell.get(_VALUE_TYPE) is None and len(cell) == 0)
            if is_selected and any(cell.get(f"{_TABLE}formula") for cell in cells):
                yield row_number, f"row {row_number}"
            row_number += int(element.get(f"{_TABLE}number-rows-repeated", 1))
            element.clear()
