"""Mulan's XML file, which lists the labels of the ARFF file beside it."""

import os
import re

from satred.data.io.formats.xml import parse_xml
from satred.data.io.raw_table import RawTable
from satred.data.io.text import read_text
from satred.data.notes import Note
from satred.data.options import ReadOptions
from satred.errors import InputError
from satred.formatting.messages import format_value


def declare_labels(raw_table: RawTable, options: ReadOptions) -> None:
    """Make the labels the decisions of `raw_table`, if a label file exists and no decision is set."""
    if raw_table.decision or options.decision or options.no_decision or options.version_1:
        return
    path = _find_label_file(raw_table.source)
    if path is None:
        return
    advice = "correct it, or pass `decision` or `no_decision=True` to read the ARFF file without it"
    try:
        root = parse_xml(read_text(path, options.encoding))
    except InputError as error:
        raise InputError(f"{error}; {advice}") from None
    if root.tag.rpartition("}")[2] != "labels":
        return
    # Labels may be nested in a hierarchy.
    labels = {label.get("name", "").strip() for label in root.iterfind(".//{*}label")}
    names = [column.name for column in raw_table.columns]
    if not labels:
        raise InputError(f"{path}: there is no <label>; {advice}")
    if unknown_labels := labels.difference(names):
        raise InputError(
            f"{path}: the label {format_value(min(unknown_labels))} is not in {raw_table.source}; {advice}"
        )
    raw_table.decision = tuple(name for name in names if name in labels)
    message = f"The decisions are the labels in {os.path.basename(path)}; --decision overrides."
    raw_table.notes.append(Note("decision", message, raw_table.decision))


def _find_label_file(arff_path: str) -> str | None:
    stem = re.sub(r"(?i)\.arff(\.gz)?$", "", arff_path)
    if stem == arff_path:
        return None
    # Mulan's training and test sets share one label file.
    stems = (stem, re.sub(r"[-_](train|test)$", "", stem))
    paths = (candidate + suffix for candidate in stems for suffix in (".xml", ".XML", ".xml.gz"))
    return next(filter(os.path.isfile, paths), None)
