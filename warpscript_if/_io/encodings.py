"""The encodings of text files."""

from __future__ import annotations

import codecs

from warpscript_if._host.services.file_signs import check_encoded_start
from warpscript_if._io.streams import Chunk, Chunks
from warpscript_if.errors import InputError


def usual_name(encoding: str) -> str:
    try:
        "".encode(encoding)  # refuses a codec from bytes to bytes
    except (LookupError, TypeError, ValueError):
        raise InputError(f"encoding={encoding!r} is unknown") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def as_utf8(chunks: Chunks, encoding: str, strict: bool) -> Chunks:
    decoder = codecs.getincrementaldecoder(encoding)("strict" if strict else "replace")
    passed = 0
    try:
        for offset, data in chunks:
            if not passed:
                check_encoded_start(data)
            passed += len(data)
            yield Chunk(offset, decoder.decode(data).encode(errors="replace"))
        if rest := decoder.decode(b"", final=True):
            yield Chunk(offset, rest.encode(errors="replace"))
    except UnicodeError as error:
        place = (
            passed - len(error.object) + error.start if isinstance(error, UnicodeDecodeError) else 0
        )
        raise InputError(
            f"the text at offset {place} is not valid in encoding={encoding!r}: "
            f"{getattr(error, 'reason', error)}"
        ) from None
