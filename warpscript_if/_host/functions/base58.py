"""Base58."""

from __future__ import annotations

from warpscript_if._host.library import builtin
from warpscript_if.errors import WarpScriptError


def _utf8(data: str | bytes) -> bytes:
    return data.encode(errors="replace") if isinstance(data, str) else data


@builtin("->B58", "data:STRING|BYTES -> STRING")
def _to_base58(data: str | bytes) -> str:
    """Encodes in Bitcoin's Base58."""
    import base58

    return base58.b58encode(_utf8(data)).decode()


@builtin("->B58C", "data:STRING|BYTES prefix:BYTES -> STRING")
def _to_checked_base58(data: str | bytes, prefix: bytes) -> str:
    """Encodes in Base58Check: the prefix, the data and a checksum."""
    import base58

    return base58.b58encode_check(prefix + _utf8(data)).decode()


def _decode_base58(text: str, *, checked: bool) -> bytes:
    import base58

    try:
        if text != text.rstrip():  # which the library would skip
            raise ValueError("it ends with a space")
        return base58.b58decode_check(text) if checked else base58.b58decode(text)
    except ValueError as error:
        raise WarpScriptError(f"cannot read {text[:200]!r} as Base58: {error}") from None


@builtin("B58->", "text:STRING -> BYTES")
def _from_base58(text: str) -> bytes:
    """Reads Bitcoin's Base58."""
    return _decode_base58(text, checked=False)


@builtin("B58C->", "text:STRING prefix:BYTES -> BYTES")
def _from_checked_base58(text: str, prefix: bytes) -> bytes:
    """Reads Base58Check, and gives the data if the prefix and the checksum are right."""
    data = _decode_base58(text, checked=True)
    if not data.startswith(prefix):
        raise WarpScriptError(f"finds that the data does not start with {prefix.hex()}")
    return data[len(prefix) :]
