"""Cuts what is new in a file into blocks of whole records, and opens a reader on each.

Blocks come one after another. The bulk of a long backlog is instead cut as for any other job, to be
read on all threads, and only its end goes in blocks.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from warpscript_if import _core
from warpscript_if._engine.runner import Sources
from warpscript_if._engine.threads import Control
from warpscript_if._io.splits import UNLIMITED, FileSplit
from warpscript_if._io.streams import CHUNK_SIZE, Chunk, Stream, naming
from warpscript_if.errors import InputError
from warpscript_if.formats.hadoop.text import TextInputFormat
from warpscript_if.job.inputs import Split
from warpscript_if.job.resuming.taken import Content, Taken
from warpscript_if.tables.kept_types import ColumnTypes

_LONGEST_RECORD = 256 << 20
_LAST_BYTES = 64 << 10
_LINE_BREAK = re.compile(rb"\r\n?|\n")


class Block(NamedTuple):
    open: Split | None
    taken: Taken
    """Once its records have been."""
    bytes: int = 0


class Bulk(NamedTuple):
    """Whole records, from where a file was left."""

    splits: Sequence[tuple[Split, int]]
    """Each with the offset of its end."""
    taken: Taken
    """Once they have been, though its marks, offset and checksum may be for only the first."""


class Selection(NamedTuple):
    """As InputFormat.select."""

    used: Sequence[str] | None = None
    spare: Sequence[str] = ()
    passes_rows: bool = False


def stream_of(data: bytes, offset: int) -> Stream:
    return Stream(iter([Chunk(len(data), data)]), 0, UNLIMITED, offset, decoded=True)


def after_last_line(data: bytes) -> int:
    """A CR at the very end may yet have its LF."""
    end = data.rfind(b"\n") + 1
    return data.rfind(b"\r", end, -1) + 1 or end


def only_source(open_source: Callable[[], _core.Source], path: str, _: Control) -> Sources:
    yield open_source(), path


class Cutter:
    selection = Selection()

    def select(self, selection: Selection) -> None:
        """After this, the blocks of different files may be cut on different threads."""
        self.selection = selection

    def learn_from(self, examples: Sequence[tuple[Content, bool]]) -> None:
        """Files that have something new, each with whether it is closed."""

    def names(self) -> list[str] | None:
        """Those of a table's columns, once it has had a row."""
        return None

    def kept_types(self, names: Sequence[str]) -> ColumnTypes:
        """As InputFormat's."""
        return {}

    def block(self, content: Content, taken: Taken, data: bytes, is_last: bool) -> Block | None:
        """Of as much of `data` as is whole records, or all if it `is_last`."""
        raise NotImplementedError

    def first_block(self, content: Content, taken: Taken) -> Block | None:
        """If it has the marks that the file will be known by."""
        with naming(content.path):
            block = self.block(content, taken, content.read(taken.offset, CHUNK_SIZE), False)
        return block if block and block.taken.has_marks else None

    def bulk(self, content: Content, taken: Taken, is_closed: bool, size: int) -> Bulk | None:
        """For a plain file with several blocks to go, in splits of about `size` bytes."""
        return None

    def blocks(self, content: Content, taken: Taken, is_closed: bool) -> Iterator[Block]:
        parts: list[bytes] = []
        size = tried = 0
        with closing(content.chunks(taken.offset)) as chunks:
            is_spent = False
            while not is_spent:
                chunk = next(chunks, None)
                is_spent = chunk is None
                parts += [chunk] if chunk else []
                size += len(chunk or b"")
                # A long record is looked at only as it doubles.
                if not size or (not is_spent and size < 2 * tried):
                    continue
                data = b"".join(parts)
                with naming(content.path):
                    if block := self.block(content, taken, data, is_spent and is_closed):
                        data, taken = data[block.taken.offset - taken.offset :], block.taken
                    if len(data) > _LONGEST_RECORD:
                        raise InputError(f"the record at offset {taken.offset} is over 256 MiB")
                parts, size, tried = [data] * bool(data), len(data), len(data)
                if block:
                    yield block
        yield Block(None, taken._replace(version=content.version))


class LineCutter(Cutter):
    def __init__(self, source: TextInputFormat) -> None:
        self._format, self._delimiter = source, source.delimiter_bytes()
        self._ends = re.compile(re.escape(self._delimiter)) if self._delimiter else _LINE_BREAK

    def _whole_lines(self, data: bytes) -> bytes:
        if self._delimiter:
            return data[: len(data) - len(data.split(self._delimiter)[-1])]
        return data[: after_last_line(data)]

    def block(self, content: Content, taken: Taken, data: bytes, is_last: bool) -> Block | None:
        if not (data := data if is_last else self._whole_lines(data)):
            return None
        header = max((self._format.options.get("skip_lines") or 0) - taken.rows, 0)
        header *= not taken.first
        ends = [
            found.end() for _, found in zip(range(header), self._ends.finditer(data), strict=False)
        ]
        body = len(data) if len(ends) < header else max(ends, default=0)
        opener = partial(
            self._format.open_lines, stream_of(data, taken.offset), header, not taken.offset
        )
        after = taken.after(data, body)._replace(rows=taken.rows + len(ends))
        return Block(partial(only_source, opener, content.path), after, len(data))

    def bulk(self, content: Content, taken: Taken, is_closed: bool, size: int) -> Bulk | None:
        """The splits go from the terminator before their first line to that of their last."""
        delimiter, source = self._delimiter, self._format
        if any(delimiter.endswith(delimiter[:count]) for count in range(1, len(delimiter))):
            return None  # as two could overlap, only a search from the last one tells where it is
        last_bytes = content.read(offset := content.file.size - _LAST_BYTES, _LAST_BYTES)
        whole, block = len(self._whole_lines(last_bytes)), self.first_block(content, taken)
        if not (whole and block and block.open):
            return None
        back = len(delimiter) or 1
        start, end = block.taken.offset - back, offset + whole - back
        splits = [
            (
                partial(source.open_sources, FileSplit(content.file.path, low, high - low)),
                high + back,
            )
            for low, high in pairwise([*range(start, end, size), end])
        ]
        return Bulk([(block.open, block.taken.offset), *splits], block.taken)
