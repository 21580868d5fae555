"""Services to the core that turn bytes into other bytes: compression and rare character sets."""

from __future__ import annotations

import codecs
import zlib

from warpscript_if.environment import Environment
from warpscript_if.errors import WarpScriptError

MAX_INFLATED_SIZE = 1 << 30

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


def _inflate_stream(data: bytes, window: int, limit: int) -> tuple[bytes, bytes]:
    """The contents of the stream that starts the data, and the data after it."""
    decompressor = zlib.decompressobj(window)
    try:
        contents = decompressor.decompress(data, limit + 1)
    except zlib.error as error:
        raise WarpScriptError(
            f"cannot decompress the data: {str(error).rpartition(': ')[2]}"
        ) from None
    if len(contents) > limit:
        raise WarpScriptError(f"will not decompress to more than {MAX_INFLATED_SIZE:,} bytes")
    if not decompressor.eof:
        raise WarpScriptError("cannot decompress data that is cut short")
    return contents, decompressor.unused_data


def inflate(_: Environment, data: bytes) -> bytes:
    return _inflate_stream(data, zlib.MAX_WBITS, MAX_INFLATED_SIZE)[0]


def gunzip(_: Environment, data: bytes) -> bytes:
    members: list[bytes] = []
    limit = MAX_INFLATED_SIZE
    while not members or data.startswith(_GZIP_MAGIC):
        member, data = _inflate_stream(data, _GZIP_WINDOW, limit)
        members.append(member)
        limit -= len(member)
    return b"".join(members)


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
