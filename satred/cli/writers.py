"""Streaming long lists of sets to standard output, as text or JSON."""

import json
from collections.abc import Iterable, Mapping, Sequence

from satred.cli.console import Console, escape_on_terminal
from satred.cli.serialization import format_json
lazy from satred.bitsets.bits import Bits
lazy from satred.formatting.escaping import escape_csv
lazy from satred.formatting.set_formatter import SetFormatter

# The summary checks at most this many reducts of a published matrix against the criterion's definition.
_MAX_SAMPLE_SIZE = 1000
_JSON_SEPARATOR = b", "


def format_csv_row(names: Iterable[str]) -> str:
    return ",".join(escape_csv(escape_on_terminal(name)) for name in names)


def escape_in_line(name: str) -> str:
    """Like `escape_on_terminal`, for a format in which a newline ends the record."""
    return escape_on_terminal(name).replace("\n", "\\n")


class JsonListWriter:
    """Streams a list under `key`, the first key of a JSON object.

    Nothing is written before the first item, so that an early error leaves standard output empty.
    """

    def __init__(self, key: str, console: Console) -> None:
        self._pending_prefix = f'{{"{key}": ['.encode()
        self._console = console

    def write_chunk(self, chunk: bytes | memoryview) -> None:
        """`chunk` holds one or more serialized items, each preceded by the separator."""
        if self._pending_prefix:
            chunk = self._pending_prefix + chunk[len(_JSON_SEPARATOR) :]
        self._console.write(chunk)
        self._pending_prefix = b""

    def write_items(self, items: Sequence[bytes]) -> None:
        if items:
            self.write_chunk(_JSON_SEPARATOR.join([b"", *items]))

    def close(self, fields: Mapping[str, object]) -> None:
        """End the list, and the object with its other `fields`."""
        self._console.print_line(f"{self._pending_prefix.decode()}], {format_json(fields)[1:]}")


class ReductWriter:
    """Writes sets of `names` as CSV rows, or as JSON lists under `key`."""

    def __init__(self, names: Sequence[str], as_json: bool, console: Console, key: str = "reducts") -> None:
        self.count = 0
        # The first batches, for the summary.
        self.sample: list[Bits] = []
        self._has_empty_set = False
        self._console = console
        self._json_writer = JsonListWriter(key, console) if as_json else None
        self._formatter = (
            SetFormatter.for_json(names)
            if as_json
            else SetFormatter.for_csv([*map(escape_on_terminal, names)])
        )

    def write_batch(self, batch: Bits) -> None:
        if len(batch) == 1 and not batch.any():
            self._has_empty_set = True
        if self.count < _MAX_SAMPLE_SIZE:
            self.sample.append(batch[: _MAX_SAMPLE_SIZE - self.count].copy())
        write_chunk = self._json_writer.write_chunk if self._json_writer else self._console.write
        for set_count, chunk in self._formatter.format_sets(batch):
            write_chunk(chunk)
            self.count += set_count
        self._console.flush()

    def close(self, fields: Mapping[str, object]) -> None:
        """End the JSON object, if there is one, with `fields`."""
        if self._json_writer:
            self._json_writer.close(fields)

    def append_empty_set_remark(self, summary: str) -> str:
        if not self._has_empty_set:
            return summary
        if self._json_writer:
            return f"{summary}; it is the empty set"
        return f"{summary}; it is the empty set, printed as an empty line"


class SetSerializer:
    """Serializes sets of `names` in bulk, as JSON lists or as text between the two `brackets`."""

    def __init__(self, names: Sequence[str], as_json: bool, brackets: str = "{}") -> None:
        if as_json:
            brackets = "[]"
        escaped_names = [*map(json.dumps if as_json else escape_in_line, names)]
        self._formatter = SetFormatter(escaped_names, brackets[:1], ", ", brackets[1:] + "\n")

    def serialize_sets(self, sets: Bits) -> list[bytes]:
        chunks = self._formatter.format_sets(sets)
        return [line for _, chunk in chunks for line in bytes(chunk).split(b"\n")[:-1]]
