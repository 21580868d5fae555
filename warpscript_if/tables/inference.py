"""Chooses Arrow types from what csrc/table/output/survey.c has seen.

Where values disagree the first one's type is taken, and building then shows the first
record that does not fit.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from warpscript_if import _core
from warpscript_if._support.extras import require
from warpscript_if.errors import ConversionError

_MARK = "warpscript_if.v1."
AS_LIST = {_MARK + "type": "list"}
"""The metadata of a struct that is read as a LIST."""
_TRAITS = {**dict(enumerate(_core.type_names())), 32: "inexact", 33: "located"}
_TRAITS |= {34: "elevated", 35: "bucketized"}
_OTHER_ITEMS, _OTHER_KEYS = object(), object()
_MOST_FIELDS = 1024
_FLAT = {"BOOLEAN": "bool", "LONG": "int64", "DOUBLE": "double", "STRING": "string"}
_FLAT |= {"BYTES": "binary"}
_COMPATIBLE = [{"LONG", "DOUBLE"}, {"LIST", "VLIST"}]
SERIES = {"GTS", "ENCODER"}


class Contents:
    """What one place in a table holds: a column, or a member of the lists or maps in one."""

    def __init__(self, notes: Iterable[Any]) -> None:
        self._notes = list(notes)
        bits = 0
        for note in self._notes:
            bits |= note[0]
        self.traits = {name for bit, name in _TRAITS.items() if bits >> bit & 1}
        self.types = {name for name in self.traits if name.isupper()} - {"NULL"}
        firsts = (_TRAITS[note[1]] for note in self._notes)
        self.first = next((name for name in firsts if name != "NULL"), "NULL")
        self.count: int = sum(note[2] for note in self._notes)
        self.present: int = self.count - sum(note[3] for note in self._notes)

    @classmethod
    def union(cls, several: Iterable[Contents]) -> Contents:
        return cls(note for contents in several for note in contents._notes)

    @cached_property
    def members(self) -> dict[object, Contents]:
        notes = defaultdict(list)
        for *_, members in self._notes:
            for name, note in (members or {}).items():
                other = _OTHER_ITEMS if name else _OTHER_KEYS
                notes[other if isinstance(name, bool) else name].append(note)
        return {name: Contents(each) for name, each in notes.items()}

    @cached_property
    def items(self) -> Contents:
        """The items of its lists and the values of its maps and series, all taken together."""
        return Contents.union(each for key, each in self.members.items() if key is not _OTHER_KEYS)

    @property
    def is_flat(self) -> bool:
        return self.types <= _FLAT.keys()

    @property
    def is_decimal(self) -> bool:
        """Whether it holds BIGDECIMALs, and nothing but numbers beside them."""
        return self.types - {"LONG", "DOUBLE"} == {"BIGDECIMAL"}

    @property
    def is_regular(self) -> bool:
        """Whether its lists all have one size, or its maps one set of names."""
        return self._has_fields and all(m.count == self.present for m in self.members.values())

    @property
    def _has_fields(self) -> bool:
        wanted = str if self.first == "MAP" else int
        return 0 < len(self.members) <= _MOST_FIELDS and all(
            isinstance(name, wanted) for name in self.members
        )

    @cached_property
    def is_struct(self) -> bool:
        if self.first == "MAP":
            return self.is_regular or (self._has_fields and not self.items.has_one_type)
        return self.first == "LIST" and self.is_regular and not self.items.has_one_type

    @cached_property
    def has_one_type(self) -> bool:
        if self.is_decimal:
            return True
        if len(self.types) > 1 and (self.types not in _COMPATIBLE or "inexact" in self.traits):
            return False
        inner = self.members.values() if self.is_struct else [self.items] if self.members else []
        return all(each.has_one_type for each in inner)

    @property
    def is_decided(self) -> bool:
        """Whether it has shown more than nulls and empty lists."""
        return bool(self.types) and (self.first not in ("LIST", "MAP") or self.items.is_decided)

    def is_kept_by(self, sample: Contents) -> bool:
        """Whether the type chosen for the sample holds these values, and can give them back."""
        if len(sample.types) > 1 or not self.types <= sample.types:
            return False
        return self.is_flat or (
            self.types <= {"LIST", "MAP"}
            and self.is_regular
            and sample.is_regular
            and sample.has_one_type
            and self.members.keys() == sample.members.keys()
            and ("inexact" in self.items.traits) <= ("inexact" in sample.items.traits)
            and all(m.is_flat and m.is_kept_by(sample.members[n]) for n, m in self.members.items())
        )


def shape_of(note: Any) -> tuple[Any, ...]:
    """Quicker to make than its Contents, and equal where those would give `is_kept_by` the same."""
    traits, _, count, nulls, members = note
    inner = members.items() if members else ()
    return traits, *((name, each[0], each[2] == count - nulls) for name, each in inner)


def field_for(name: str, contents: Contents, *, wrap_series: bool, optional: bool = False) -> Any:
    """With `wrap_series`, a series is the bytes of its wrapper, which hold any series exactly."""
    return marked_field(name, *_type_for(contents, wrap_series), optional=optional)


def marked_field(
    name: str, arrow_type: Any, mark: str | None = None, *, optional: bool = False
) -> Any:
    """A field with a mark that says what it holds. csrc/table/arrow/arrow.c reads the mark."""
    marks = {_MARK + "type": mark, _MARK + "optional": "true" if optional else None}
    metadata = {key: value for key, value in marks.items() if value}
    try:
        return require("pyarrow", "arrow").field(name, arrow_type, metadata=metadata or None)
    except UnicodeEncodeError:
        raise ConversionError(f"the name {name!r:.200} holds half of a surrogate pair") from None


def marks_of(field: Any) -> set[str]:
    """A field's mark, and "optional" if it is."""
    metadata = field.metadata or {}
    mark = metadata.get(f"{_MARK}type".encode(), b"").decode()
    return {mark, "optional" if f"{_MARK}optional".encode() in metadata else ""} - {""}


def _type_for(contents: Contents, wrap_series: bool) -> tuple[Any, str | None]:
    pa, first = require("pyarrow", "arrow"), contents.first

    def field(name: str, inner: Contents, optional: bool = False) -> Any:
        return field_for(name, inner, wrap_series=wrap_series, optional=optional)

    if first == "BIGDECIMAL" or contents.is_decimal:
        return pa.string(), "decimal"
    if first in _FLAT:
        is_real = first == "LONG" and "DOUBLE" in contents.types
        return pa.type_for_alias(_FLAT["DOUBLE" if is_real else first]), None
    if first in SERIES:
        values = field("item", contents.items)
        return pa.binary() if wrap_series else _series_type(contents, values), first.lower()
    if contents.is_struct:
        fields = [
            field(str(name), each, first == "MAP" and _is_optional(each, contents))
            for name, each in contents.members.items()
        ]
        return pa.struct(fields), "list" if first == "LIST" else None
    if first == "MAP":
        named = any(isinstance(name, str) for name in contents.members)
        keys = contents.members.get(_OTHER_KEYS)
        key = field("key", keys) if keys and keys.types and not named else pa.field("key", "string")
        return pa.map_(key.with_nullable(False), field("value", contents.items)), None
    if first in ("LIST", "VLIST", "SET"):
        return pa.list_(field("item", contents.items)), None if first == "LIST" else first.lower()
    return pa.null(), None


def _is_optional(member: Contents, maps: Contents) -> bool:
    """A null can stand for a missing key only where it stands for nothing else."""
    return "NULL" not in member.traits and member.count < maps.present


def _series_type(contents: Contents, values: Any) -> Any:
    pa = require("pyarrow", "arrow")
    labels, longs = pa.map_(pa.string(), pa.string()), pa.list_(pa.int64())
    fields = {"name": pa.string(), "labels": labels, "attributes": labels, "ticks": longs}
    fields["values"] = pa.list_(values)
    if "located" in contents.traits:
        fields["latitudes"] = fields["longitudes"] = pa.list_(pa.float64())
    if "elevated" in contents.traits:
        fields["elevations"] = longs
    if "bucketized" in contents.traits:
        fields["buckets"] = longs
    return pa.struct(fields)
