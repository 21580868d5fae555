"""Writes values for Pig to read by a schema, in its two syntaxes.

Neither has escapes, and Pig reads what does not fit its schema as null or as something else. So
each value is checked against its field, and against what the syntax would mistake it for.
"""

from __future__ import annotations

import math
import re
import select
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, NoReturn

from warpscript_if.errors import ConversionError
from warpscript_if.pig._requests import END
from warpscript_if.pig._types import Field

_BYTEARRAY = Field(None, "bytearray")
_INTEGER_BITS = {"int": 31, "long": 63, "biginteger": math.inf}
_LARGEST_FLOAT = 3.4028234663852886e38
_JAVA_SPELLINGS = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def _refuse(field: Field, value: object, reason: str) -> NoReturn:
    place = f"{field.name}: {field.kind}" if field.name else field.kind
    raise ConversionError(f"cannot give Pig {value!r:.200} as its {place}: {reason}")


def _spell(kind: str, value: object) -> str | None:
    """None if Pig would not read the same value back as that kind."""
    if isinstance(value, bool):
        return str(value).lower() if kind == "boolean" else None
    if isinstance(value, str):
        return value if kind in ("chararray", "bytearray") else None
    if isinstance(value, datetime):
        fits = kind == "datetime" and value.tzinfo and value.microsecond % 1000 == 0
        return value.isoformat(timespec="milliseconds") if fits else None
    if kind in _INTEGER_BITS and isinstance(value, int):
        return str(value) if max(value, ~value).bit_length() <= _INTEGER_BITS[kind] else None
    if kind in ("float", "double") and isinstance(value, int | float):
        inexact = isinstance(value, int) and (abs(value) > 2**1023 or float(value) != value)
        overflows = kind == "float" and _LARGEST_FLOAT < abs(value) < math.inf
        return None if inexact or overflows else _JAVA_SPELLINGS.get(str(value), str(value))
    if kind == "bigdecimal" and isinstance(value, int | Decimal):
        return str(value)
    return None


class _Syntax(ABC):
    marker: bytes
    """Gives a bracket or comma, with %."""

    @abstractmethod
    def null(self, field: Field, nested: bool) -> bytes: ...

    @abstractmethod
    def fault(self, text: bytes, nested: bool) -> str | None:
        """Why Pig would misread a scalar, if it would."""

    @abstractmethod
    def map_value(self, field: Field, value: object) -> bytes: ...

    def enclose(self, brackets: bytes, items: list[bytes]) -> bytes:
        opener, comma, closer = (self.marker % mark for mark in (brackets[:1], b",", brackets[1:]))
        return opener + comma.join(items) + closer

    def write(self, field: Field, value: object, nested: bool = True) -> bytes:
        if value is None:
            return self.null(field, nested)
        if field.kind == "tuple" and isinstance(value, tuple):
            return self.enclose(b"()", self.fields(field, value, nested=True))
        if field.kind == "bag" and isinstance(value, list):
            return self._bag(field, value)
        if field.kind == "map" and isinstance(value, Mapping):
            return self._map(field, value)
        return self._scalar(field, value, nested)

    def fields(self, field: Field, values: Sequence[object], nested: bool) -> list[bytes]:
        if not values or len(values) != len(field.parts):
            _refuse(field, values, f"the schema lists {len(field.parts) or 'no'} fields for it")
        return [self.write(*pair, nested) for pair in zip(field.parts, values, strict=True)]

    def _bag(self, field: Field, items: list[object]) -> bytes:
        row = field.parts[0] if field.parts else Field(field.name, "tuple")
        rows = (item if isinstance(item, tuple) else (item,) for item in items)
        return self.enclose(b"{}", [self.write(row, item) for item in rows])

    def _map(self, field: Field, entries: Mapping[Any, Any]) -> bytes:
        keys = Field(field.name, "chararray")
        values = (field.parts or (_BYTEARRAY,))[0]._replace(name=field.name)
        written = []
        for key, value in entries.items():
            if not (name := self._scalar(keys, key, nested=True)) or b"#" in name:
                _refuse(field, key, "a key cannot be empty or hold #")
            written.append(name + b"#" + self.map_value(values, value))
        return self.enclose(b"[]", written)

    def _scalar(self, field: Field, value: object, nested: bool) -> bytes:
        if field.kind == "bytearray" and isinstance(value, bytes | bytearray):
            text = bytes(value)
        elif (spelling := _spell(field.kind, value)) is None:
            _refuse(field, value, "that type cannot hold it")
        else:
            try:
                text = spelling.encode()
            except UnicodeEncodeError:
                _refuse(field, value, "UTF-8 has no form for half of a surrogate pair")
        if fault := self.fault(text, nested):
            _refuse(field, value, fault)
        return text


class FunctionSyntax(_Syntax):
    """What a streaming UDF answers."""

    marker = b"|%b_"
    _special = re.compile(rb"\r|\|[-,(){}\[\]]_|\|_\n")

    def reply(self, field: Field, value: object) -> bytes:
        text = self.write(field, value, nested=False)
        # Pig pads a line after the first with zeros if it reads it in two pieces, which only a
        # pipe's atomic write rules out.
        if b"\n" in text and len(text + END) > select.PIPE_BUF:
            _refuse(field, value, f"a result with a newline must fit in {select.PIPE_BUF} bytes")
        return text + END

    def null(self, field: Field, nested: bool) -> bytes:
        return b"|-_"

    def fault(self, text: bytes, nested: bool) -> str | None:
        found = self._special.search(text)
        return f"Pig's UDF protocol cannot carry {found[0].decode()!r}" if found else None

    def map_value(self, field: Field, value: object) -> bytes:
        if not isinstance(value, str) or "#" in value:
            _refuse(field, value, "in a UDF's result, a map holds only text with no # in it")
        return self.write(field, value)

    def enclose(self, brackets: bytes, items: list[bytes]) -> bytes:
        # Between two markers with nothing else, Pig finds one empty item. It never looks at the
        # brackets themselves.
        return super().enclose(brackets, items) if items else brackets


class StreamSyntax(_Syntax):
    """What a STREAM command prints: PigStorage's lines."""

    marker = b"%b"
    _special = re.compile(rb"[\t\n\r]")
    _special_inside = re.compile(rb"[\t\n\r,(){}\[\]]")

    def line(self, schema: tuple[Field, ...], values: Sequence[object]) -> bytes:
        return b"\t".join(self.fields(Field("row", "tuple", schema), values, nested=False)) + b"\n"

    def null(self, field: Field, nested: bool) -> bytes:
        if nested and field.kind not in ("boolean", "int", "long", "float", "double"):
            _refuse(field, None, "inside a tuple, STREAM has a null only for numbers and booleans")
        return b""

    def fault(self, text: bytes, nested: bool) -> str | None:
        if found := (self._special_inside if nested else self._special).search(text):
            return f"STREAM cannot carry {found[0].decode()!r} there"
        return None if text or nested else "STREAM would read it as null"

    def map_value(self, field: Field, value: object) -> bytes:
        return b"" if value is None else self.write(field, value) or self.write(field, value, False)
