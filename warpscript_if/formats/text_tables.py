"""What CSV and JSON Lines share: they are read in blocks of whole records, and twice.

The first pass sees every value before a type is chosen, so that no later row can break it. It also
counts the rows of each block, which lets a file be cut with its row numbers intact.
"""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from warpscript_if.environment import Environment
from warpscript_if.errors import InputError
from warpscript_if.formats import encodings
from warpscript_if.formats.compression import codec_of
from warpscript_if.formats.files import UNLIMITED, FileSplit
from warpscript_if.formats.streams import CHUNK_SIZE, file_chunks
from warpscript_if.formats.tables import Outline, Part, RecordBatches, TableInputFormat
from warpscript_if.job.options import checked_count

_LONGEST_RECORD = 256 << 20
_LINE = re.compile(rb"[^\r\n]*(\r\n?|\n)")
_BOM = "\ufeff".encode()


class Block(NamedTuple):
    offset: int
    """In the text once it is decompressed and in UTF-8."""
    data: bytes


class TextTableInputFormat(TableInputFormat):
    def __init__(
        self, *args: Any, encoding: str = "utf-8", skip_lines: int = 0, **options: Any
    ) -> None:
        super().__init__(*args, **options)
        self._encoding = encodings.usual_name(encoding)
        self._skip_lines = checked_count("skip_lines", skip_lines)
        self._is_surveyed = False

    def records_end(self, text: bytes) -> int:
        """Where the last whole record ends, or 0."""
        raise NotImplementedError

    def survey(self, path: str, blocks: Iterator[Block]) -> Outline:
        """Notes the types of a file's values."""
        raise NotImplementedError

    def parse(self, path: str, block: Block, names: list[str]) -> list[Any]:
        """Record batches, once every file has been surveyed."""
        raise NotImplementedError

    def outline(self, path: str) -> Outline:
        if not self._is_surveyed:
            for file in self.list_files():
                super().outline(file.path)
            self._is_surveyed = True
        return super().outline(path)

    def _is_plain(self, path: str) -> bool:
        return self._encoding == "utf-8" and not codec_of(path)

    def outline_of(self, file: io.RawIOBase, path: str) -> Outline:
        names, parts = self.survey(path, self._blocks(file, path, 0, UNLIMITED))
        if parts and not self._is_plain(path):
            parts = [Part(0, sum(part.rows for part in parts))]
        return Outline(names, parts)

    def read_parts(
        self, file: io.RawIOBase, split: FileSplit, parts: range, names: list[str]
    ) -> RecordBatches:
        is_last = parts.stop == len(self.outline(split.path).parts)
        end = UNLIMITED if is_last else split.end
        for block in self._blocks(file, split.path, split.start, end):
            yield from self.parse(split.path, block, names)

    def _text(self, file: io.RawIOBase, path: str, start: int, end: int) -> Iterator[bytes]:
        file.seek(start)
        if self._is_plain(path):
            return iter(lambda: file.read(min(CHUNK_SIZE, end - file.tell())), b"")
        codec = codec_of(path)
        chunks = codec.chunks(file) if codec else file_chunks(file, 0, UNLIMITED)
        if self._encoding != "utf-8":
            chunks = encodings.as_utf8(chunks, self._encoding, self.strict)
        return (chunk.data for chunk in chunks if chunk.data)

    def _after_preamble(self, text: Iterator[bytes]) -> Block:
        """The first of the text, without a byte order mark and the lines that are to be skipped."""
        data = next(text, b"")
        encodings.check_text_start(Environment(strict=True), data[:16])
        offset, at = 0, len(_BOM) if data.startswith(_BOM) else 0
        for _ in range(self._skip_lines):
            while not (line := _LINE.match(data, at)) or line.end() == len(data):
                if not (more := next(text, b"")):
                    return Block(offset + len(data), b"")
                offset, data, at = offset + at, data[at:] + more, 0
            at = line.end()
        return Block(offset + at, data[at:])

    def _blocks(self, file: io.RawIOBase, path: str, start: int, end: int) -> Iterator[Block]:
        text = self._text(file, path, start, end)
        offset, first = (start, b"") if start else self._after_preamble(text)
        rest, fresh = b"", bytearray()
        for data in chain([first], text, [None]):
            fresh += b"\n" if data is None else data
            if data is not None and len(fresh) < len(rest):
                continue  # or a long record would be searched again and again
            rest += fresh
            fresh.clear()
            whole = rest[: self.records_end(rest)]
            if whole.lstrip(b"\r\n"):
                yield Block(offset, self._checked(whole, offset))
            offset, rest = offset + len(whole), rest[len(whole) :]
            if len(rest) > _LONGEST_RECORD or (rest and data is None):
                raise InputError(
                    f"the record at offset {offset} has a quote that is never closed, or is longer "
                    f"than the limit of {_LONGEST_RECORD >> 20} MiB: {rest[:100]!r}"
                )

    def _checked(self, data: bytes, offset: int) -> bytes:
        errors = "strict" if self.strict else "replace"
        try:
            return data if data.isascii() else data.decode(errors=errors).encode()
        except UnicodeDecodeError as error:
            raise InputError(
                f"the byte 0x{data[error.start]:02X} at offset {offset + error.start} is not "
                'UTF-8: give the file\'s encoding= or --encoding, such as "cp1252"'
            ) from None
