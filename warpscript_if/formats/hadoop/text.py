"""Lines of text."""

from __future__ import annotations

import io
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from functools import partial
from itertools import chain, islice, pairwise
from typing import Any, ClassVar, NamedTuple

from warpscript_if import _core
from warpscript_if._engine.conf import FILE_INPUT
from warpscript_if._engine.options import FieldOptions, LineOptions, ReadOptions
from warpscript_if._engine.runner import Sources, unchanged
from warpscript_if._engine.threads import Control
from warpscript_if._host.services.charsets import high_characters
from warpscript_if._io import bzip2, encodings
from warpscript_if._io.compression import BZIP2, Codec, codec_of
from warpscript_if._io.splits import UNLIMITED, FileSplit
from warpscript_if._io.storage import File
from warpscript_if._io.streams import (
    Chunk,
    Chunks,
    Stream,
    decoded_stream,
    file_chunks,
    naming,
    plain_stream,
)
from warpscript_if._io.versions import ReadAt, is_stream
from warpscript_if.errors import InputError
from warpscript_if.formats.files import FileInputFormat

_DELIMITER = "textinputformat.record.delimiter"
_MAX_LENGTH = "mapreduce.input.linerecordreader.line.maxlength"
_SEPARATOR = "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
_LINES_PER_MAP = "mapreduce.input.lineinputformat.linespermap"
_LOOK_BEHIND = 4096
_LOOK_AHEAD = 16 << 20


class TextInputFormat(FileInputFormat):
    """The key is a line's byte offset, and the value its text.

    `skip_lines` leaves out the header of each file. `delimiter` replaces LF, CR and CRLF.
    """

    own_options: ClassVar[tuple[type, ...]] = (LineOptions,)

    def configure(self, options: ReadOptions) -> None:
        self._skip_lines = min(options.get("skip_lines") or 0, UNLIMITED)
        self._encoding = encodings.usual_name(options.get("encoding") or "utf-8")
        self._high_characters = high_characters(self._encoding)
        self._is_transcoded = self._encoding != "utf-8" and not self._high_characters
        self._given_delimiter = options.get("delimiter", self.conf.get(_DELIMITER))

    def _encoded(self, text: str) -> bytes:
        """As the reader in C will see it."""
        try:
            return text.encode("utf-8" if self._is_transcoded else self._encoding)
        except UnicodeError:
            raise InputError(f"{text!r} cannot occur in encoding={self._encoding!r}") from None

    def delimiter_bytes(self) -> bytes:
        if self._given_delimiter == "":
            raise InputError(f"delimiter= or {_DELIMITER} must not be empty")
        return self._encoded(self._given_delimiter or "")

    def _reader_options(self) -> dict[str, Any]:
        return {
            "skip_from_size": self.conf.integer(_MAX_LENGTH, UNLIMITED),
            "strict": self.strict,
            "high_characters": self._high_characters,
        }

    @property
    def has_a_record_per_line(self) -> bool:
        """And its lines can be told apart in the file's own bytes."""
        return not self._is_transcoded

    def open_lines(self, stream: Stream, header_lines: int, is_start: bool) -> _core.Source:
        """For whole lines that the caller has read."""
        return _core.open_lines(
            stream,
            delimiter=self.delimiter_bytes(),
            header_lines=header_lines,
            checks_start=is_start,
            **self._reader_options(),
        )

    def is_splittable(self, path: str) -> bool:
        return codec_of(path) in (None, BZIP2) and not self._is_transcoded

    def cut(self, file: File, size: int) -> Iterator[FileSplit]:
        size = size if self.is_splittable(file.path) else UNLIMITED
        return self._with_header_in_first(file, list(super().cut(file, size)))

    def _with_header_in_first(self, file: File, splits: list[FileSplit]) -> Iterator[FileSplit]:
        """No other split can count the lines before it."""
        header_end = self._header_end(file) if self._skip_lines and len(splits) > 1 else 0
        later = [split for split in splits[1:] if split.start >= header_end]
        return iter([FileSplit(file.path, 0, later[0].start if later else file.size), *later])

    def _header_end(self, file: File) -> int:
        with closing(self._line_offsets(file, 1)) as offsets:
            left = next(offsets, None)
        if left is None or not codec_of(file.path):
            return file.size if left is None else left
        with self.storage.open(file.path) as opened, naming(file.path):
            for offset, data in bzip2.blocks(opened, 0, file.size):
                if (left := left - len(data)) <= 0:
                    return offset + 1
        return file.size

    def _line_offsets(self, file: File, step: int) -> Generator[int, None, None]:
        """Of every so many lines after the header, whatever they hold."""
        control = Control()
        sources = partial(self._open, FileSplit(file.path, 0, file.size), control, {})
        with closing(_core.Pairs(unchanged(sources, control))) as pairs:
            yield from (key for key, _ in islice(pairs, 0, None, step))

    def get_morsels_of(self, size: int) -> list[FileSplit]:
        """The keys of a bzip2 file depend on where it is cut."""
        return [
            split
            for file in self.list_files()
            for split in self.cut(file, UNLIMITED if codec_of(file.path) else size)
        ]

    def _stream(
        self,
        file: io.RawIOBase,
        split: FileSplit,
        control: Control,
        codec: Codec | None,
        delimiter: bytes,
    ) -> AbstractContextManager[Stream]:
        if not codec and not self._is_transcoded:
            return plain_stream(
                file, split, control, _outside_delimiters(file, split.start, delimiter)
            )
        before = b""
        chunks: Chunks
        if codec is BZIP2:
            before = _bzip2_look_behind(file, split.start, delimiter)
            chunks = chain([Chunk(split.start, before)], bzip2.blocks(file, split.start, split.end))
        else:
            chunks = codec.chunks(file) if codec else file_chunks(file, 0, split.end)
        if self._is_transcoded:
            chunks = encodings.as_utf8(chunks, self._encoding, self.strict)
        return decoded_stream(chunks, split, control, split.start - len(before))

    def _open(self, split: FileSplit, control: Control, options: dict[str, Any]) -> Sources:
        codec, delimiter = codec_of(split.path), self.delimiter_bytes()
        record_end = (
            None if codec or self._is_transcoded else partial(line_end, delimiter=delimiter)
        )
        with (
            self.storage.open(split.path, control, split.end, record_end) as file,
            naming(split.path),
            self._stream(file, split, control, codec, delimiter) as stream,
        ):
            lines = _core.open_lines(
                stream,
                delimiter=delimiter,
                header_lines=0 if split.start else self._skip_lines,
                checks_start=split.start == 0 and self.given_files is not None,
                **options,
            )
            yield lines, split.path

    def open_sources(self, split: FileSplit, control: Control) -> Sources:
        return self._open(split, control, self._reader_options())


class KeyValueTextInputFormat(TextInputFormat):
    """A line's key ends at its first `separator`, which is a tab by default."""

    own_options = (LineOptions, FieldOptions)

    def configure(self, options: ReadOptions) -> None:
        super().configure(options)
        self._given_delimiter = options.get("delimiter")  # as Hadoop ignores its key here
        self._separator = self.conf.text(_SEPARATOR)
        if (separator := options.get("separator")) is not None:
            if len(encoded := self._encoded(separator)) != 1:
                raise InputError(f"separator= must be a character of one byte, not {separator!r}")
            self._separator = chr(encoded[0])

    def _reader_options(self) -> dict[str, Any]:
        if self._separator == "":
            raise InputError(f"{_SEPARATOR} must not be empty")
        low_byte = (self._separator or "\t").encode("utf-16-le", "surrogatepass")[0]
        return {**super()._reader_options(), "separator": low_byte}


class NLineInputFormat(TextInputFormat):
    """Each split has the same number of lines."""

    def skips_folders(self) -> bool:
        return False

    def get_splits(self) -> list[FileSplit]:
        count = self.conf.integer(_LINES_PER_MAP, 1)
        return [
            split
            for file in self.list_files()
            if file.size or is_stream(file.path)
            for split in self._cut_by_lines(file, count if count > 0 else UNLIMITED)
        ]

    def _cut_by_lines(self, file: File, count: int) -> list[FileSplit]:
        if not file.size:  # a stream, which can be read only from its start
            return [FileSplit(file.path, 0, 0)]
        # A split starts at the terminator before its first line, but only the first starts at 0.
        back = len(self.delimiter_bytes()) or 1
        cuts = [offset - back for offset in self._line_offsets(file, count) if offset > back]
        if not codec_of(file.path):
            edges = pairwise([0, *cuts, file.size - 1])
            return [FileSplit(file.path, start, end - start) for start, end in edges]
        if cuts:
            raise InputError(f"{file.path} is compressed, so it cannot be cut every {count} lines")
        return [FileSplit(file.path, 0, file.size)]


class CombineFileSplit(NamedTuple):
    parts: tuple[FileSplit, ...]

    @property
    def length(self) -> int:
        return sum(part.length for part in self.parts)


class CombineTextInputFormat(TextInputFormat):
    """Small files share a split, up to the largest split size if one is set."""

    inner_folders = "skip"

    def _parts(self, file: File, most: int) -> Iterator[FileSplit]:
        start = 0
        while (left := file.size - start) > most and self.is_splittable(file.path):
            length = left // 2 if left < 2 * most else most
            yield FileSplit(file.path, start, length)
            start += length
        yield FileSplit(file.path, start, left)

    def get_splits(self) -> Sequence[CombineFileSplit]:
        most = max(self.conf.integer(FILE_INPUT + "split.maxsize", 0), 0) or UNLIMITED
        groups: list[list[FileSplit]] = []
        room = 0
        for file in sorted(self.list_files()):
            for part in self._with_header_in_first(file, list(self._parts(file, most))):
                if room <= 0:
                    groups.append([])
                    room = most
                groups[-1].append(part)
                room -= part.length
        return [CombineFileSplit(tuple(group)) for group in groups]

    def open_sources(self, split: FileSplit | CombineFileSplit, control: Control) -> Sources:
        for part in split.parts if isinstance(split, CombineFileSplit) else [split]:
            yield from super().open_sources(part, control)


def line_end(read_at: ReadAt, offset: int, delimiter: bytes = b"") -> int:
    """The RecordEnd of lines."""
    start = max(offset - (len(delimiter) or 1), 0)
    found = re.search(re.escape(delimiter) or rb"[\r\n]", read_at(_LOOK_AHEAD, start))
    return start + found.end() if found else offset


def _outside_delimiters(file: io.RawIOBase | io.BytesIO, offset: int, delimiter: bytes) -> int:
    """The nearest offset, at or before the given one, that no occurrence of the delimiter spans.

    A search from there finds what a search from the start of the file would, even for a delimiter
    such as `||`, whose occurrences can overlap.
    """
    reach = len(delimiter) - 1
    while offset > 0 and reach > 0:
        base = file.seek(max(offset - reach - _LOOK_BEHIND, 0))
        window = file.read(offset + reach - base) or b""
        while offset - base >= reach or base == 0:
            found = window.find(delimiter, max(offset - base - reach, 0), offset - base + reach)
            if found < 0:
                return offset
            offset = base + found
    return offset


def _bzip2_look_behind(file: io.RawIOBase, start: int, delimiter: bytes) -> bytes:
    """As much of the text before a split as is needed to tell where its delimiters are."""
    reach, text = len(delimiter) - 1, b""
    if not any(delimiter.endswith(delimiter[:size]) for size in range(1, len(delimiter))):
        return text  # they cannot overlap
    for block in bzip2.blocks_before(file, start):
        text = block + text
        offset = _outside_delimiters(io.BytesIO(text), len(text) - reach, delimiter)
        if offset >= reach:
            return text[offset:]
    return text
