"""Character sets other than UTF-8."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from warpscript_if._engine.environment import Environment
from warpscript_if.errors import WarpScriptError

# Python counts these among its text encodings, though they are not character sets.
_TRANSFORMS = {"idna", "punycode", "raw-unicode-escape", "unicode-escape", "undefined", "charmap"}


@cache
def high_characters(encoding: str) -> bytes:
    """In UTF-16, what the bytes from 128 mean in a one-byte extension of ASCII; else nothing."""
    decoder = codecs.getincrementaldecoder(encoding)
    characters = "".join(decoder("replace").decode(bytes([byte])) for byte in range(256))
    is_simple = len(characters) == 256 and characters[:128] == "".join(map(chr, range(128)))
    return characters[128:].encode("utf-16-le") if is_simple else b""


def _charset(name: str) -> str:
    try:
        codec = codecs.lookup(name).name
        "".encode(codec)  # refuses a codec from bytes to bytes
    except (LookupError, ValueError):
        codec = "undefined"
    if codec in _TRANSFORMS:
        raise WarpScriptError(f"knows no character set named {name[:100]!r}")
    return codec


def charset_table(_: Environment, charset: str) -> bytes | None:
    """Its high characters, if they serve for encoding too: a few sets have a character twice."""
    high = high_characters(_charset(charset))
    held = "".join(map(chr, range(128))) + high.decode("utf-16-le").replace("\ufffd", "")
    return high if high and len(set(held)) == len(held) else None


@contextmanager
def _text_errors(environment: Environment, charset: str) -> Iterator[str]:
    """Gives the way to treat what a character set cannot hold."""
    try:
        yield "strict" if environment.strict else "replace"
    except (UnicodeEncodeError, UnicodeDecodeError) as error:
        raise WarpScriptError(
            f"would replace {error.object[error.start : error.end]!r:.40}, which is not {charset}: "
            "name another character set, or pass strict=False"
        ) from None


def encode_text(environment: Environment, text: str, charset: str) -> bytes:
    codec = _charset(charset)
    if codec.startswith(("utf-16", "utf-32")):
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    # Java's default order is big-endian, which it marks in UTF-16 only.
    if codec == "utf-16":
        return ("\ufeff" + text if text else "").encode("utf-16-be")
    with _text_errors(environment, charset) as errors:
        return text.encode("utf-32-be" if codec == "utf-32" else codec, errors)


def decode_text(environment: Environment, data: bytes, charset: str) -> str:
    codec = _charset(charset)
    if codec in ("utf-16", "utf-32"):
        marks = tuple("\ufeff".encode(f"{codec}-{order}") for order in ("be", "le"))
        codec = codec if data.startswith(marks) else f"{codec}-be"
    with _text_errors(environment, charset) as errors:
        return data.decode(codec, errors)
