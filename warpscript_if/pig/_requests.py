"""Reads the rows that Pig's PigStreamingUDF writes: tagged scalars between markers such as `|,_`.

Pig escapes nothing, so text may hold what looks like a marker. Whatever shows that is an error.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any

from warpscript_if.errors import ConversionError

END = b"|_\n"

_MARKER = re.compile(rb"(\|[-\t,(){}\[\]]_)")
_CLOSERS = {b"|(_": b"|)_", b"|{_": b"|}_", b"|[_": b"|]_"}
_READERS: dict[bytes, Callable[[str], object]] = {
    b"B": {"true": True, "false": False}.__getitem__,
    b"C": str,
    b"D": float,
    b"E": Decimal,
    b"F": float,
    b"I": int,
    b"L": int,
    b"N": int,
    b"T": lambda text: datetime.fromisoformat(text.replace("Z", "+00:00")),
}
_KEY_END = re.compile(b"#(?=[A%b])" % b"".join(_READERS))
_MALFORMED = (LookupError, ValueError, ArithmeticError, RecursionError)


def garbled(request: bytes) -> ConversionError:
    return ConversionError(
        "Pig sent a row that cannot be taken apart, as its protocol cannot carry text with a "
        "marker such as |,_ or |_, nor a map entry with two places where its key might end: "
        f"{request[:200]!r}"
    )


def read_request(request: bytes) -> list[Any]:
    """The fields of a row, which is given without its END."""
    try:
        if END in request:
            raise ValueError
        return _items(deque([*filter(None, _MARKER.split(request)), END]), b"|\t_", END, _value)
    except _MALFORMED:
        raise garbled(request) from None


def _items(
    tokens: deque[bytes], separator: bytes, closer: bytes, read: Callable[[deque[bytes]], Any]
) -> list[Any]:
    items = [] if tokens[0] == closer else [read(tokens)]
    while (token := tokens.popleft()) != closer:
        if token != separator:
            raise ValueError
        items.append(read(tokens))
    return items


def _scalar(token: bytes) -> object:
    return token[1:] if token[:1] == b"A" else _READERS[token[:1]](token[1:].decode())


def _value(tokens: deque[bytes]) -> object:
    token = tokens.popleft()
    if token not in _CLOSERS:
        return None if token == b"|-_" else _scalar(token)
    if token == b"|[_":
        return dict(_items(tokens, b"|,_", _CLOSERS[token], _entry))
    items = _items(tokens, b"|,_", _CLOSERS[token], _value)
    return tuple(items) if token == b"|(_" else items


def _entry(tokens: deque[bytes]) -> tuple[object, object]:
    """A bare # follows the key, and may be in the key or the value too: just one must fit."""
    token = tokens.popleft()
    if tokens[0] == b"|-_" or tokens[0] in _CLOSERS:
        if not token.endswith(b"#"):
            raise ValueError
        return _scalar(token[:-1]), _value(tokens)
    readings = []
    for cut in _KEY_END.finditer(token):
        with suppress(*_MALFORMED):
            readings.append((_scalar(token[: cut.start()]), _scalar(token[cut.end() :])))
        if len(readings) > 1:
            raise ValueError
    return readings[0]
