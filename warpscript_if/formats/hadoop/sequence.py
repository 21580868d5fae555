"""The header and the compression of SequenceFiles. For the records, see csrc/hadoop/sequence.h."""

from __future__ import annotations

import io
import os
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from warpscript_if import _core, writables
from warpscript_if._engine.environment import Environment
from warpscript_if._engine.runner import Sources
from warpscript_if._engine.threads import Control
from warpscript_if._io.compression import Codec, codec_named
from warpscript_if._io.splits import FileSplit
from warpscript_if._io.storage import File
from warpscript_if._io.streams import (
    CHUNK_SIZE,
    Chunk,
    Chunks,
    Cursor,
    Stream,
    decoded_stream,
    naming,
    plain_stream,
)
from warpscript_if.errors import InputError
from warpscript_if.formats.files import FileInputFormat

MAGIC, VERSION = b"SEQ", 6
SYNC_ESCAPE, SYNC_SIZE = b"\xff" * 4, 16
RECORD_SIZES = struct.Struct(">ii")
"""Of the key and the value together, and of the key."""
BLOCK_PARTS = 4

_FIRST_WITH_BLOCKS, _FIRST_WITH_CODECS = 4, 5  # versions
_BLOCK_SIZES = struct.Struct(f">{1 + BLOCK_PARTS}I")
_SEARCH_SIZE = _BUFFER_SIZE = 128 << 10
_SHORT_SIZE = 8 << 10
_AS_VALUES, _AS_TEXT, _AS_BINARY = range(3)


class Header(NamedTuple):
    key_class: str
    value_class: str
    codec: Codec | None
    in_blocks: bool
    metadata: dict[str, str]
    sync: bytes

    def to_bytes(self) -> bytes:
        def texts(*items: str) -> bytes:
            return b"".join(writables.encode(item, "Text") for item in items)

        return b"".join(
            [
                MAGIC + bytes([VERSION]),
                texts(self.key_class, self.value_class),
                bytes([self.codec is not None, self.in_blocks]),
                texts(self.codec.hadoop_classes[0]) if self.codec else b"",
                len(self.metadata).to_bytes(4, "big"),
                *(texts(*pair) for pair in self.metadata.items()),
                self.sync,
            ]
        )

    @classmethod
    def read(cls, cursor: Cursor) -> Header:
        if cursor.take(len(MAGIC)) != MAGIC:
            raise InputError("this is not a SequenceFile: offset 0 does not hold SEQ")
        version = cursor.take(1)[0]
        if not _FIRST_WITH_BLOCKS <= version <= VERSION:
            raise InputError(f"offset 3 gives the version {version}, but only 4 to 6 can be read")
        key_class, value_class = _read_text(cursor), _read_text(cursor)
        is_compressed, in_blocks = map(bool, cursor.take(2))
        codec = None
        if is_compressed or in_blocks:
            codec = codec_named(_read_text(cursor) if version >= _FIRST_WITH_CODECS else "deflate")
        count = cursor.integer() if version == VERSION else 0
        metadata = {_read_text(cursor): _read_text(cursor) for _ in range(count)}
        return cls(key_class, value_class, codec, in_blocks, metadata, cursor.take(SYNC_SIZE))


def _read_size(cursor: Cursor) -> int:
    """A VInt that is not negative: from 128 on, the first byte counts those that follow."""
    first = cursor.take(1)[0]
    if first < 0x80:
        return first
    if not 0x8C <= first < 0x90:
        raise InputError(f"the size at offset {cursor.offset - 1} is impossible")
    return int.from_bytes(cursor.take(0x90 - first), "big")


def _read_text(cursor: Cursor) -> str:
    return cursor.take(_read_size(cursor)).decode(errors="replace")


def _find_sync(file: io.RawIOBase, sync: bytes, start: int, end: int) -> int | None:
    marker = SYNC_ESCAPE + sync
    for base in range(start, end, _SEARCH_SIZE):
        file.seek(base)
        window = file.read(min(_SEARCH_SIZE, end - base) + len(marker) - 1) or b""
        if (found := window.find(marker)) >= 0:
            return base + found
    return None


def _check_sync(found: bytes, header: Header, offset: int) -> None:
    if found != SYNC_ESCAPE + header.sync:
        raise InputError(f"the sync marker at offset {offset} is not the header's")


def _blocks(cursor: Cursor, header: Header, codec: Codec, end: int) -> Chunks:
    while sync := cursor.take(len(SYNC_ESCAPE) + SYNC_SIZE, or_nothing=True):
        offset = cursor.offset - len(sync)
        _check_sync(sync, header, offset)
        if offset >= end:
            return
        count, parts = _read_size(cursor), []
        for _ in range(BLOCK_PARTS):
            data = cursor.take(_read_size(cursor))
            parts.append(codec.decompress(data, cursor.offset - len(data)))
        yield Chunk(offset, b"".join([_BLOCK_SIZES.pack(count, *map(len, parts)), *parts]))


def _records(
    peek: Callable[[], bytes], cursor: Cursor, header: Header, codec: Codec, end: int
) -> Iterator[bytes]:
    """After a short record, the core takes all that it can of those that follow."""
    core: _core.Writables | None = _core.Writables(Environment())
    while sizes := cursor.take(RECORD_SIZES.size, or_nothing=True):
        offset = cursor.offset - len(sizes)
        size, key_size = RECORD_SIZES.unpack(sizes)
        if size == -1:
            _check_sync(sizes + cursor.take(SYNC_SIZE - 4), header, offset)
            if offset >= end:
                return
        elif 0 <= key_size <= size:
            body = cursor.take(size)
            value = codec.decompress(body[key_size:], offset + len(sizes) + key_size)
            yield RECORD_SIZES.pack(key_size + len(value), key_size) + body[:key_size] + value
            if core and size <= _SHORT_SIZE:
                if run := core.decompress(peek(), codec.name, header.sync, end - cursor.offset):
                    cursor.take(run[1])
                    yield run[0]
                else:
                    core = None
        else:
            raise InputError(f"the size of the record at offset {offset} is impossible")


def _gathered(records: Iterator[bytes], cursor: Cursor) -> Chunks:
    offset, data = cursor.offset, bytearray()
    try:
        for record in records:
            data += record
            if len(data) >= CHUNK_SIZE:
                yield Chunk(offset, bytes(data))
                offset, data = cursor.offset, bytearray()
    except InputError:
        yield Chunk(offset, bytes(data))  # the records before the fault
        raise
    yield Chunk(offset, bytes(data))


@contextmanager
def _stream(
    file: io.RawIOBase, header: Header, offset: int, split: FileSplit, control: Control
) -> Iterator[Stream]:
    if not header.codec:
        with plain_stream(file, split, control, offset) as stream:
            yield stream
        return
    if file.seekable():
        file.seek(offset)
    with io.BufferedReader(file, _BUFFER_SIZE) as buffered:
        cursor = Cursor(buffered, offset)
        if header.in_blocks:
            chunks = _blocks(cursor, header, header.codec, split.end)
        else:
            chunks = _gathered(
                _records(buffered.peek, cursor, header, header.codec, split.end), cursor
            )
        with decoded_stream(chunks, split, control) as stream:
            yield stream


class SequenceFileInputFormat(FileInputFormat):
    """Keys and values are what their Writables hold."""

    inner_folders = "map_files"
    smallest_split = 100 << 10
    _form = _AS_VALUES

    def list_files(self) -> Sequence[File]:
        """Hadoop takes the index of a MapFile that is named for records; ws.read does not."""
        files = super().list_files()
        if self.given_files is None:
            return files
        places = [os.path.split(file.path) for file in files]
        indexes = {f"{folder}/index" for folder, name in places if name == "data"}
        return [file for file in files if file.path not in indexes]

    def _declarations(self, header: Header) -> str:
        keys = header.metadata | self.conf
        key = writables.DECLARATION + writables.ARRAY
        is_bare = writables.ARRAY in (header.key_class, header.value_class) and key not in keys
        if is_bare and self._form != _AS_BINARY:
            raise InputError(
                f"a plain ArrayWritable does not say what it holds: set {key} to array:<class>"
            )
        return writables.declarations(keys)

    def open_sources(self, split: FileSplit, control: Control) -> Sources:
        with self.storage.open(split.path, control, split.end) as file, naming(split.path):
            header = Header.read(cursor := Cursor(file))
            declarations, offset = self._declarations(header), cursor.offset
            if split.start:
                found = _find_sync(file, header.sync, max(split.start, offset), split.end)
                offset = file.seek(0, os.SEEK_END) if found is None else found
            with _stream(file, header, offset, split, control) as stream:
                records = _core.open_sequence_records(
                    stream,
                    header.key_class,
                    header.value_class,
                    declarations,
                    header.sync,
                    header.in_blocks,
                    self._form,
                    self.strict,
                )
                yield records, split.path


class SequenceFileAsTextInputFormat(SequenceFileInputFormat):
    """Keys and values are strings, as Java's toString gives them."""

    _form = _AS_TEXT


class SequenceFileAsBinaryInputFormat(SequenceFileInputFormat):
    """Keys and values are the bytes of their Writables."""

    _form = _AS_BINARY
