"""Hadoop's codecs, xz and zip. Only the framing is ours; each library is imported when needed."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib import import_module
from typing import Any, BinaryIO

from warpscript_if._io.streams import CHUNK_SIZE, MAX_RECORD_SIZE, Chunk, Chunks, Cursor
from warpscript_if._io.urls import by_suffix
from warpscript_if._support.temporary import temporary_file
from warpscript_if.errors import InputError

_PACKAGE = "org.apache.hadoop.io.compress."
_STEP_SIZE = 512 << 10
"""In and out, so that most steps fill their output. After a trimmed one, malloc maps anew."""


class Codec:
    name: str
    suffix: str
    hadoop_classes: tuple[str, ...]
    """The first is the one to write in a SequenceFile's header."""
    module: str

    @cached_property
    def library(self) -> Any:
        return import_module(self.module)

    def compress(self, data: bytes) -> bytes:
        raise NotImplementedError

    @contextmanager
    def writing(self, file: BinaryIO, name: str) -> Iterator[Any]:
        """A file that compresses into another, which is called `name`."""
        yield _Compressing(file, self)
        file.write(self.compress(b""))  # as no bytes at all would be a cut file

    def chunks(self, file: io.RawIOBase | io.BufferedIOBase, offset: int = 0) -> Chunks:
        """Decompresses from `offset`, where the file stands, to its end."""
        raise NotImplementedError

    def decompress(self, data: bytes, offset: int) -> bytes:
        """A record or a block, which is at `offset` in its file."""
        pieces, size = [], 0
        for chunk in self.chunks(io.BytesIO(data), offset):
            pieces.append(chunk.data)
            if (size := size + len(chunk.data)) > MAX_RECORD_SIZE:
                raise self.complaint(offset, "decompresses to more than the limit of 1 GiB")
        return b"".join(pieces)

    def complaint(self, offset: int, fault: str) -> InputError:
        return InputError(f"the {self.name} data from offset {offset} {fault}")


class _Compressing:
    """Each write is a stream of its own, and every codec's reader joins them."""

    def __init__(self, file: BinaryIO, codec: Codec) -> None:
        self._file, self._codec = file, codec

    def write(self, data: bytes) -> None:
        if data:
            self._file.write(self._codec.compress(data))

    def flush(self) -> None:
        self._file.flush()


class _StreamCodec(Codec):
    """A file is any number of streams, one after another."""

    may_be_empty = False
    padding = b""
    """The byte that may fill the room after a stream."""

    def decompressor(self) -> Any:
        raise NotImplementedError

    def compress(self, data: bytes) -> bytes:
        return bytes(self.library.compress(data))

    def _step(self, decompressor: Any, data: bytes, offset: int) -> bytes:
        try:
            output: bytes = decompressor.decompress(data, _STEP_SIZE)
        except MemoryError:
            raise
        except Exception as error:  # each library has its own
            raise self.complaint(offset, f"is corrupt, or is not {self.name}: {error}") from None
        return output

    def chunks(self, file: io.RawIOBase | io.BufferedIOBase, offset: int = 0) -> Chunks:
        decompressor, is_whole = self.decompressor(), self.may_be_empty
        while data := file.read(_STEP_SIZE):
            size, has_output = len(data), False
            while (data := data.lstrip(self.padding) if is_whole else data) or has_output:
                output = self._step(decompressor, data, offset)
                yield Chunk(offset, output)
                has_output = len(output) == _STEP_SIZE and not decompressor.eof
                if is_whole := decompressor.eof:
                    data, decompressor = decompressor.unused_data, self.decompressor()
                else:  # zlib hands back the input that it has not come to, and the others keep it
                    data = getattr(decompressor, "unconsumed_tail", b"")
            offset += size
        if not is_whole:
            raise InputError(f"the {self.name} data is cut short at offset {offset}")

    def decompress(self, data: bytes, offset: int) -> bytes:
        decompressor = self.decompressor()  # one step will do for a record, and for most blocks
        output = self._step(decompressor, data, offset) if len(data) < _STEP_SIZE // 16 else b""
        if decompressor.eof and not decompressor.unused_data:
            return output
        return super().decompress(data, offset)


class _Deflate(_StreamCodec):
    name, suffix = "deflate", ".deflate"
    hadoop_classes: tuple[str, ...] = (_PACKAGE + "DefaultCodec", _PACKAGE + "DeflateCodec")
    window_bits = 15

    @cached_property
    def library(self) -> Any:
        try:
            return import_module("isal.isal_zlib")
        except ImportError:  # it has no wheel for this machine
            return import_module("zlib")

    def decompressor(self) -> Any:
        return self.library.decompressobj(self.window_bits)

    def compress(self, data: bytes) -> bytes:
        compressor = self.library.compressobj(wbits=self.window_bits)
        return bytes(compressor.compress(data) + compressor.flush())


class _Gzip(_Deflate):
    name, suffix, hadoop_classes = "gzip", ".gz", (_PACKAGE + "GzipCodec",)
    window_bits = 15 + 16


class _Bzip2(_StreamCodec):
    name, suffix, hadoop_classes = "bzip2", ".bz2", (_PACKAGE + "BZip2Codec",)
    module = "bz2"
    may_be_empty = True

    def decompressor(self) -> Any:
        return self.library.BZ2Decompressor()


class _Zstandard(_StreamCodec):
    name, suffix, hadoop_classes = "zstd", ".zst", (_PACKAGE + "ZStandardCodec",)
    module = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    may_be_empty = True

    def decompressor(self) -> Any:
        return self.library.ZstdDecompressor()


class _Xz(_StreamCodec):
    name, suffix, module, padding = "xz", ".xz", "lzma", b"\0"

    def decompressor(self) -> Any:
        return self.library.LZMADecompressor()


class _Zip(Codec):
    """An archive of one file, beside any folders and what macOS adds."""

    name, suffix, module = "zip", ".zip", "zipfile"

    @contextmanager
    def writing(self, file: BinaryIO, name: str) -> Iterator[Any]:
        with (
            self.library.ZipFile(file, "w", self.library.ZIP_DEFLATED) as archive,
            archive.open(os.path.splitext(name)[0], "w", force_zip64=True) as member,
        ):
            yield member

    def _only_member(self, archive: Any) -> Any:
        members = [
            member
            for member in archive.infolist()
            if not (member.is_dir() or member.filename.startswith("__MACOSX/"))
            and os.path.basename(member.filename) != ".DS_Store"
        ]
        if len(members) != 1:
            names = [member.filename for member in members]
            raise InputError(
                f"this zip archive holds {len(names)} files, not one: {names!r:.200}; unpack it, "
                "or choose among them with a path such as zip://*.csv::file:///data/a.zip"
            )
        if members[0].flag_bits & 1:
            raise InputError("this zip archive needs a password: unpack it first")
        return members[0]

    def chunks(self, file: io.RawIOBase | io.BufferedIOBase, offset: int = 0) -> Chunks:
        import shutil  # which would slow the start of every command

        with ExitStack() as stack:
            if not file.seekable():  # the list of members is at the end
                shutil.copyfileobj(file, copy := stack.enter_context(temporary_file()))
                copy.flush()
                file = stack.enter_context(open(copy.name, "rb"))
            try:
                archive = stack.enter_context(self.library.ZipFile(file))
                member = stack.enter_context(archive.open(self._only_member(archive)))
                while data := member.read(CHUNK_SIZE):
                    yield Chunk(offset, data)
                    offset = file.tell()
            except (InputError, InterruptedError, MemoryError):
                raise
            except Exception as error:  # each method of compression has its own
                raise self.complaint(offset, f"cannot be unpacked: {error}") from None


class _BlockCodec(Codec):
    """Hadoop's own framing: a block's size, then compressed pieces of it, each after its size."""

    module = "cramjam"
    _WRITTEN_SIZE = 128 << 10  # even if it grows, a piece must fit Hadoop's buffer of 256 KiB
    _BEST_RATIO = 255

    def _pack(self, data: bytes) -> Any:
        raise NotImplementedError

    def _unpack(self, data: bytes, room: bytearray) -> int:
        raise NotImplementedError

    def compress(self, data: bytes) -> bytes:
        framed = bytearray() if data else bytearray(4)
        for start in range(0, len(data), self._WRITTEN_SIZE):
            piece = self._pack(block := data[start : start + self._WRITTEN_SIZE])
            framed += len(block).to_bytes(4, "big") + len(piece).to_bytes(4, "big")
            framed += memoryview(piece)
        return bytes(framed)

    def chunks(self, file: io.RawIOBase | io.BufferedIOBase, offset: int = 0) -> Chunks:
        cursor = Cursor(file, offset)
        while header := cursor.take(4, or_nothing=True):
            left = int.from_bytes(header, "big")
            if left > MAX_RECORD_SIZE:
                raise self.complaint(
                    cursor.offset - 4, "is not in Hadoop's framing, or is over the limit of 1 GiB"
                )
            while left:
                offset = cursor.offset
                piece = cursor.take(cursor.integer())
                room = bytearray(min(left, self._BEST_RATIO * len(piece)))
                try:
                    size = self._unpack(piece, room)
                except self.library.DecompressionError as error:
                    raise self.complaint(offset, f"is corrupt: {error}") from None
                left -= size
                yield Chunk(offset, bytes(memoryview(room)[:size]))


class _Snappy(_BlockCodec):
    name, suffix, hadoop_classes = "snappy", ".snappy", (_PACKAGE + "SnappyCodec",)

    def _pack(self, data: bytes) -> Any:
        return self.library.snappy.compress_raw(data)

    def _unpack(self, data: bytes, room: bytearray) -> int:
        return int(self.library.snappy.decompress_raw_into(data, room))


class _Lz4(_BlockCodec):
    name, suffix, hadoop_classes = "lz4", ".lz4", (_PACKAGE + "Lz4Codec",)

    def _pack(self, data: bytes) -> Any:
        return self.library.lz4.compress_block(data, store_size=False)

    def _unpack(self, data: bytes, room: bytearray) -> int:
        return int(self.library.lz4.decompress_block_into(data, room, output_len=len(room)))


DEFLATE, BZIP2 = _Deflate(), _Bzip2()
_CODECS = (DEFLATE, _Gzip(), BZIP2, _Snappy(), _Lz4(), _Zstandard())
_BY_SUFFIX = {codec.suffix: codec for codec in (*_CODECS, _Xz(), _Zip())}


def codec_of(path: str) -> Codec | None:
    """The codec that a file's suffix names."""
    return by_suffix(path, _BY_SUFFIX)


def codec_named(name: str) -> Codec:
    """By its short name or its Hadoop class."""
    for codec in _CODECS:
        if name == codec.name or name in codec.hadoop_classes:
            return codec
    known = ", ".join(codec.name for codec in _CODECS)
    raise InputError(f"the codec {name!r:.200} is unknown: there are {known}")
