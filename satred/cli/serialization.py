"""JSON encoding, and the keys that every command's JSON object has."""

import json
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

lazy from satred.data.notes import Note
lazy from satred.reduction.results import Metadata

_SECONDS_DIGITS = 6


def format_json(value: object) -> str:
    """Like `json.dumps`, but a Decimal is written as an exact number."""
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, Mapping):
        members = (f"{json.dumps(str(key))}: {format_json(member)}" for key, member in value.items())
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list | tuple):
        # Long lists contain no Decimal, and `json.dumps` is much faster on them.
        with suppress(TypeError):
            return json.dumps(value)
        return "[" + ", ".join(map(format_json, value)) + "]"
    return json.dumps(value)


def select_fields(result: object, *names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names}


def round_seconds(seconds: float) -> float:
    return round(seconds, _SECONDS_DIGITS)


def serialize_notes(notes: Iterable[Note]) -> dict[str, object]:
    return {"notes": [note.as_dict() for note in notes]}


def serialize_metadata(metadata: Metadata) -> dict[str, object]:
    return {
        "criterion": metadata.criterion,
        "engine": metadata.engine,
        "seconds": round_seconds(metadata.seconds),
        "clauses": metadata.clauses,
        **(metadata.settings or {}),
        **serialize_notes(metadata.notes),
    }


def build_common_fields(criterion: str, start_time: float, notes: Iterable[Note]) -> dict[str, object]:
    """The keys of `serialize_metadata` for a result that uses neither an engine nor clauses."""
    seconds = time.perf_counter() - start_time
    return serialize_metadata(Metadata(criterion, "none", seconds, None, notes=tuple(notes)))
