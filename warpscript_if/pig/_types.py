"""Pig's schemas, read from their text."""

from __future__ import annotations

import re
from collections import deque
from typing import NamedTuple

from warpscript_if.errors import InputError

SCALARS = {"boolean", "int", "long", "float", "double", "biginteger", "bigdecimal", "datetime"}
SCALARS |= {"chararray", "bytearray"}
_KINDS = {"(": "tuple", "{": "bag", "[": "map"}
_BRACKETS = {"tuple": ("(", ")"), "bag": ("{", "}"), "map": ("[", "]")}
_TOKEN = re.compile(r"\w+(?:::\w+)*|\S")


class Field(NamedTuple):
    name: str | None
    kind: str
    parts: tuple[Field, ...] = ()
    """A tuple's fields, a bag's tuple or a map's value, where the schema gives them."""


def parse_schema(text: str) -> tuple[Field, ...]:
    tokens = deque([*_TOKEN.findall(text), "", ""])
    try:
        return _fields(tokens, "")
    except (ValueError, RecursionError) as error:
        raise InputError(f"cannot read the Pig schema {text!r}: {error}") from None


def _expect(tokens: deque[str], wanted: str) -> None:
    if (found := tokens.popleft()) != wanted:
        raise ValueError(f"it needs {wanted or 'its end'} before {found or 'its end'}")


def _fields(tokens: deque[str], closer: str) -> tuple[Field, ...]:
    fields: list[Field] = []
    while tokens[0] not in (closer, ""):
        if fields:
            _expect(tokens, ",")
        fields.append(_field(tokens))
    _expect(tokens, closer)
    return tuple(fields)


def _field(tokens: deque[str]) -> Field:
    name = None
    if tokens[1] == ":":
        name, _ = tokens.popleft(), tokens.popleft()
    word = tokens[0].lower()
    if word in _KINDS or word in _BRACKETS:
        kind = _KINDS.get(word) or tokens.popleft().lower()
        opener, closer = _BRACKETS[kind]
        _expect(tokens, opener)
        parts = _fields(tokens, closer)
        if kind == "bag" and parts and [part.kind for part in parts] != ["tuple"]:
            parts = (Field(None, "tuple", parts),)
        return Field(name, kind, parts)
    if word in SCALARS:
        return Field(name, tokens.popleft().lower())
    if name or not word.isidentifier():
        raise ValueError(f"it needs a type before {tokens[0] or 'its end'}")
    return Field(tokens.popleft(), "bytearray")
