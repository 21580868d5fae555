"""Services to the core that turn bytes into other bytes: compression and rare character sets."""

from __future__ import annotations

import codecs
import zlib
from io import BytesIO

from warpscript_if.environment import Environment
from warpscript_if.errors import WarpScriptError

MAX_INFLATED_SIZE = 1 << 30

_PIECE_SIZE = 1 << 14
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_WINDOW = zlib.MAX_WBITS + 16
_SYSTEM_FIELD = 9  # in a gzip header, where zlib names the platform and Java writes "unknown"

# Python counts these among its text encodings, though they are not character sets.
_TRANSFORMS = {"idna", "punycode", "raw-unicode-escape", "unicode-escape", "undefined", "charmap"}


def deflate(_: Environment, data: bytes) -> bytes:
    return zlib.compress(data)


def gzip(_: Environment, data: bytes) -> bytes:
    compressor = zlib.compressobj(wbits=_GZIP_WINDOW)
    packed = compressor.compress(data) + compressor.flush()
    return packed[:_SYSTEM_FIELD] + b"\xff" + packed[_SYSTEM_FIELD + 1 :]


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


def _charset(name: str) -> str:
    try:
        codec = codecs.lookup(name).name
        "".encode(codec)  # refuses a codec from bytes to bytes
    except (LookupError, ValueError):
        codec = "undefined"
    if codec in _TRANSFORMS:
        raise WarpScriptError(f"knows no character set named {name[:100]!r}")
    return codec


def encode_text(_: Environment, text: str, charset: str) -> bytes:
    codec = _charset(charset)
    if codec.startswith(("utf-16", "utf-32")):
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    # Java's default order is big-endian, which it marks in UTF-16 only.
    if codec == "utf-16":
        return ("\ufeff" + text if text else "").encode("utf-16-be")
    return text.encode("utf-32-be" if codec == "utf-32" else codec, "replace")


def decode_text(_: Environment, data: bytes, charset: str) -> str:
    codec = _charset(charset)
    if codec in ("utf-16", "utf-32"):
        marks = tuple("\ufeff".encode(f"{codec}-{order}") for order in ("be", "le"))
        codec = codec if data.startswith(marks) else f"{codec}-be"
    return data.decode(codec, "replace")
