"""The journal of completed steps, from which a study resumes.

The file has one JSON object per line. The first names the format and its version. Each other has a `key`,
the hash of all inputs of the step; its `value`; and `stopped_at`, the time limit if the step timed out.
A step that timed out is repeated only under a greater time limit.
"""

import hashlib
import json
import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from satred.errors import InputError, SatredError
from satred.study.records import Record

JOURNAL_FILENAME = "progress.jsonl"
_HEADER = json.dumps({"format": "satred study", "version": 1})
# Part of every key. Replace it only when a stored step would be wrong, as after a fix to a criterion or
# a change to a heuristic's choices: every step is then recomputed.
_KEY_SALT = "42a5ffd3c618411f7c8c87ec465635442de2df54ce8507438524690a4e19318f"


class _Entry(NamedTuple):
    value: Record
    stopped_at: float | None


class Journal:
    """With `directory=None`, the entries are cached in memory only."""

    def __init__(self, directory: Path | None = None) -> None:
        self._path = directory and directory / JOURNAL_FILENAME
        self._entries = {} if self._path is None else self._load_entries(self._path)
        # The keys from the file that this study has not requested yet.
        self._unused_stored_keys = set(self._entries)
        self.reused_step_count = 0

    def run_step(
        self, key: tuple[object, ...], task: Callable[[], Record], time_limit: float | None
    ) -> Record:
        """Return the stored record for `key`, or run `task`, which enforces `time_limit`, and store it."""
        key_hash = hashlib.sha256(ascii((_KEY_SALT, key)).encode()).hexdigest()
        entry = self._entries.get(key_hash)
        max_seconds = math.inf if time_limit is None else time_limit
        if entry is None or (entry.stopped_at is not None and entry.stopped_at < max_seconds):
            record = task()
            entry = self._entries[key_hash] = _Entry(record, time_limit if record.get("timed_out") else None)
            # A failure may be transient, so it is not persisted and the next study retries the step.
            if record.get("timed_out") or not record.get("error"):
                self._append_text("\n" + json.dumps({"key": key_hash, **entry._asdict()}))
        elif key_hash in self._unused_stored_keys:
            self.reused_step_count += 1
        self._unused_stored_keys.discard(key_hash)
        return entry.value

    def _load_entries(self, path: Path) -> dict[str, _Entry]:
        """Parse the file, or write the header if the file is missing or empty."""
        header, *lines = (path.read_bytes() if path.exists() else b"").splitlines() or [b""]
        if not header:
            self._append_text(_HEADER)
        elif header != _HEADER.encode():
            raise InputError(
                f"{path} is not a study of this version of satred; set `out` to another directory"
            )
        entries = {}
        for line in lines:
            # A killed process may have left a truncated line.
            with suppress(ValueError, KeyError, TypeError):
                fields = json.loads(line)
                entries[fields["key"]] = _Entry(fields["value"], fields["stopped_at"])
        return entries

    def _append_text(self, text: str) -> None:
        if self._path is None:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="ascii") as file:
                file.write(text)
        except OSError as error:
            raise SatredError(f"cannot write {self._path}: {error.strerror}") from None
