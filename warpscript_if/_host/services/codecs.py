"""Services to the core for what csrc/library/bytes/compression.h leaves to the host."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from functools import cache
from io import BytesIO

from warpscript_if._engine.environment import Environment
from warpscript_if.errors import WarpScriptError

MAX_INFLATED_SIZE = 1 << 30

_PIECE_SIZE = 1 << 14
_COMPRESSED_PIECE_SIZE = 1 << 20
_REPETITIVE_RATIO = 20
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_WINDOW = zlib.MAX_WBITS + 16
_SYSTEM_FIELD = 9  # in a gzip header, where zlib names the platform and Java writes "unknown"


def _compressed(data: bytes, window: int) -> bytes:
    """In pieces, between which Ctrl-C is heard."""
    compressor, view = zlib.compressobj(wbits=window), memoryview(data)
    starts = range(0, len(data), _COMPRESSED_PIECE_SIZE)
    pieces = [compressor.compress(view[at : at + _COMPRESSED_PIECE_SIZE]) for at in starts]
    return b"".join([*pieces, compressor.flush()])


def deflate(_: Environment, data: bytes) -> bytes:
    return _compressed(data, zlib.MAX_WBITS)


def gzip(_: Environment, data: bytes) -> bytes:
    packed = _compressed(data, _GZIP_WINDOW)
    return packed[:_SYSTEM_FIELD] + b"\xff" + packed[_SYSTEM_FIELD + 1 :]


def gzip_quickly(environment: Environment, data: bytes) -> bytes:
    """By ISA-L, where zlib is slow. Data that is very repetitive still gets Java's bytes.

    On 100 kB of packed points it takes a twentieth of the time, for up to an eighth more bytes.
    """
    if compress := _isal_compress():
        packed = compress(data, 1, _GZIP_WINDOW)
        if len(packed) * _REPETITIVE_RATIO > len(data):
            return packed
    return gzip(environment, data)


@cache
def _isal_compress() -> Callable[[bytes, int, int], bytes] | None:
    try:
        from isal.isal_zlib import compress
    except ImportError:  # it has no wheel for this machine
        return None
    return compress


def _inflate_stream(data: memoryview, window: int, output: BytesIO) -> memoryview:
    """Decompresses the stream that starts the data, and returns the data after it."""
    decompressor = zlib.decompressobj(window)
    # In pieces, since zlib copies what follows a stream, and a gzip file may have many.
    for start in range(0, len(data), _PIECE_SIZE):
        piece = data[start : start + _PIECE_SIZE]
        try:
            output.write(decompressor.decompress(piece))
        except zlib.error as error:
            reason = str(error).rpartition(": ")[2]
            raise WarpScriptError(f"cannot decompress the data: {reason}") from None
        if output.tell() > MAX_INFLATED_SIZE:
            raise WarpScriptError(f"will not decompress to more than {MAX_INFLATED_SIZE:,} bytes")
        if decompressor.eof:
            return data[start + len(piece) - len(decompressor.unused_data) :]
    raise WarpScriptError("cannot decompress data that is cut short")


def inflate(_: Environment, data: bytes) -> bytes:
    output = BytesIO()
    _inflate_stream(memoryview(data), zlib.MAX_WBITS, output)
    return output.getvalue()


def gunzip(_: Environment, data: bytes) -> bytes:
    output = BytesIO()
    rest = _inflate_stream(memoryview(data), _GZIP_WINDOW, output)
    while rest[: len(_GZIP_MAGIC)] == _GZIP_MAGIC:
        rest = _inflate_stream(rest, _GZIP_WINDOW, output)
    return output.getvalue()
