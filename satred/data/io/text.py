"""Reading a file, optionally gzipped, as blocks of decoded lines."""

import gzip
import io
import os
import re
import sys
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import IO

lazy from charset_normalizer import from_bytes

from satred.data import limits
from satred.data.notes import Note
from satred.errors import InputError
from satred.runtime.files import STANDARD_INPUT

_BLOCK_SIZE = 1 << 20
_LINE_END = re.compile(r"\r\n?|\n")
_NOT_TEXT_MESSAGE = (
    "this is not a text file, or `encoding` must name its encoding (such as cp1250 or utf-16-le)"
)


@dataclass(frozen=True)
class Text:
    """Blocks of complete lines. Reading a block releases it, so the text can be iterated only once."""

    source: str
    blocks: deque[str]
    line_count: int
    notes: tuple[Note, ...] = ()
    encoding: str = "utf-8"

    @property
    def head(self) -> str:
        return self.blocks[0] if self.blocks else ""

    def take_blocks(self) -> Iterator[str]:
        while self.blocks:
            yield self.blocks.popleft()

    def skip_lines(self, remaining_count: int) -> None:
        while remaining_count and self.blocks:
            *skipped, remainder = self.blocks.popleft().split("\n", min(remaining_count, self.line_count))
            remaining_count -= len(skipped)
            if remainder and not remaining_count:
                self.blocks.appendleft(remainder)

    def iterate_lines(self) -> Iterator[str]:
        for block in self.take_blocks():
            yield from io.StringIO(block)

    def iterate_statements(self, comment_prefix: str | tuple[str, ...] = ()) -> Iterator[tuple[int, str]]:
        """Yield the number and stripped text of each line that is neither blank nor a comment."""
        for line_number, line in enumerate(map(str.strip, self.iterate_lines()), 1):
            if line and not line.startswith(comment_prefix):
                yield line_number, line

    def format_location(self, line_number: int) -> str:
        return f"{self.source}, line {line_number}"


def get_source_name(path: str) -> str:
    return STANDARD_INPUT if path == "-" else path


def read_bytes(path: str) -> bytes:
    source = get_source_name(path)
    if path == "-" and sys.stdin is None:
        raise InputError("standard input is closed")
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
            limits.BYTES.check(0 if path == "-" else os.fstat(stream.fileno()).st_size, source)
            data = _read_within_limit(stream, source)
        if not data.startswith(b"\x1f\x8b"):
            return data
        with gzip.open(io.BytesIO(data)) as archive:
            # Seeking measures the decompressed size without buffering the data.
            limits.BYTES.check(archive.seek(limits.BYTES.maximum + 1), source)
            archive.rewind()
            return archive.read()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{source}: the gzip file is corrupt or truncated ({error})") from None
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror or error}") from None


def _read_within_limit(stream: IO[bytes], source: str) -> bytes:
    # In chunks, because a pipe has no size and `stream.read(limit)` would allocate the entire limit.
    buffer = io.BytesIO()
    while chunk := stream.read(_BLOCK_SIZE):
        buffer.write(chunk)
        limits.BYTES.check(buffer.tell(), source)
    return buffer.getvalue()


def read_text(path: str, encoding: str | None = None) -> Text:
    source = get_source_name(path)
    content, used_encoding = decode_text(read_bytes(path), source, encoding)
    note = Note("format", "Read as Windows-1252 text; --encoding names another code page.")
    notes = (note,) if encoding is None and used_encoding == "cp1252" else ()
    if "\0" in content:
        raise InputError(f"{source}: {_NOT_TEXT_MESSAGE}", parameter="encoding")
    blocks: deque[str] = deque()
    start = int(content.startswith("\ufeff"))
    line_count = 0
    while start < len(content):
        line_end = _LINE_END.search(content, start + _BLOCK_SIZE, start + limits.LINE_LENGTH.maximum)
        end = line_end.end() if line_end else len(content)
        limits.LINE_LENGTH.check(end - start, source)
        block = content[start:end]
        blocks.append(block.replace("\r\n", "\n").replace("\r", "\n") if "\r" in block else block)
        line_count += blocks[-1].count("\n")
        start = end
        limits.LINES.check(line_count, source)
    return Text(source, blocks, line_count, notes, used_encoding)


def decode_text(data: bytes, source: str, encoding: str | None) -> tuple[str, str]:
    """Return the text and the name of its encoding."""
    if encoding is not None:
        try:
            return data.decode(encoding), encoding
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"{source}: cannot be read with `encoding={encoding!r}`: {error}",
                parameter="encoding",
                value=encoding,
            ) from None
    # Tables are not prose, so these arguments disable the library's language and noise heuristics.
    match = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=10,
        language_threshold=1,
        preemptive_behaviour=False,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
    ).best()
    if match is None:
        raise InputError(f"{source}: {_NOT_TEXT_MESSAGE}", parameter="encoding")
    return str(match), match.encoding
