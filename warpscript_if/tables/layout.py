"""How the key and the value of a record become the cells of a row."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from warpscript_if import _core
from warpscript_if._support.extras import require
from warpscript_if.errors import BadRecord, ConversionError, InputError, OptionError
from warpscript_if.tables.inference import Contents, field_for

Columns = Sequence[str] | Literal[True] | None
"""Names, or True for the keys of the first record's map."""
Spread = bool | int | list[str]
"""One cell or none, the items of a list of this size, or the values of a map with these keys."""

POINT_TYPES = {"ts": "int64", "lat": "double", "lon": "double", "elev": "int64"}
POINT_TYPES |= {"l_value": "int64", "d_value": "double", "b_value": "bool"}
POINT_TYPES |= {"s_value": "string", "bin_value": "binary"}
"""The columns for a point of a series, as pywarp names them: a tick, a place and a value."""

POINT_CELLS = """
LIST-> DROP [ 'tick' 'latitude' 'longitude' 'elevation' 'reading' ] STORE
[ $tick $latitude ISNaN <% NULL NULL %> <% $latitude $longitude %> IFTE
  $elevation ISNaN <% NULL %> <% $elevation %> IFTE NULL NULL NULL NULL NULL ]
$reading $places $reading TYPEOF GET SET
"""
"""Turns a point, as FOREACH gives it, into a list of POINT_TYPES. POINT_SETUP must have run."""
POINT_SETUP = "{ 'LONG' 4 'DOUBLE' 5 'BOOLEAN' 6 'STRING' 7 'BYTES' 8 } 'places' STORE"


class Layout(NamedTuple):
    names: list[str]
    key: Spread = True
    value: Spread = True


KEY_AND_VALUE = Layout(["key", "value"])


def checked_names(columns: Sequence[str]) -> list[str]:
    if isinstance(columns, str) or not isinstance(columns, Collection):
        raise InputError(f"columns must be a list of names, not {columns!r:.200}")
    names = list(columns)
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"columns must be a list of names, not {names!r:.200}")
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise InputError(f"two columns have the name {repeated!r}")
    return names


def checked_schema(schema: Any) -> Any:
    try:
        return require("pyarrow", "arrow").schema(schema)
    except (TypeError, ValueError) as error:
        example = '{"user": "string", "at": "timestamp[us]", "n": "int64", "mean": "double"}'
        message = f"schema= takes Arrow's types, as in {example}: {error}"
        raise OptionError(message, "bad_option", "schema") from None


class Request:
    """What the caller asked for with `columns=` or `schema=`."""

    def __init__(self, columns: Columns = None, schema: Any = None) -> None:
        if columns is not None and schema is not None:
            raise InputError("give columns= or schema=, not both: a schema names its columns")
        self.schema = None if schema is None else checked_schema(schema)
        columns = columns if self.schema is None else self.schema.names
        self._columns = columns if columns is None or columns is True else checked_names(columns)

    def layout(self, first: _core.Batch | None) -> Layout:
        """The first record decides, and all others must be like it."""
        if self._columns is None or (first is None and self._columns is True):
            return KEY_AND_VALUE
        if first is None:
            return Layout(self._names(None), True, len(self._names(None)) - 1)
        key, value = next(iter(first))
        names = self._names(value)
        if names == KEY_AND_VALUE.names and not _has_keys(value, names):
            return KEY_AND_VALUE
        for key_width in [1, len(key) if isinstance(key, list | Mapping) else 1, 0]:
            key_spread = self._spread(key, names[:key_width], may_be_whole=True)
            value_spread = self._spread(value, names[key_width:], may_be_whole=False)
            if key_spread is None or not value_spread:
                continue
            if key_spread is False and self.schema is None and "key" not in names:
                return Layout(["key", *names], True, value_spread)
            return Layout(names, key_spread, value_spread)
        raise ConversionError(
            f"the columns {names} must name each item of the value, after the key if you wish, "
            f"but the first record is at {BadRecord(None, key, value)}"
        )

    def field(
        self, layout: Layout, name: str, contents: Contents, timeunits: str, wrap_series: bool
    ) -> Any:
        """For a column, when there is no schema."""
        return field_for(name, contents, wrap_series=wrap_series)

    def spelling(self) -> dict[str | None, Any]:
        """Where the values have times, for text: see `_core.spell_times`."""
        return {}

    def _names(self, value: object) -> list[str]:
        if isinstance(self._columns, list):
            return self._columns
        if not isinstance(value, Mapping):
            raise ConversionError(f"columns=True needs maps as values, not {value!r:.200}")
        return checked_names(list(value))

    def _spread(self, part: object, names: list[str], *, may_be_whole: bool) -> Spread | None:
        """How a key or a value fills these columns, or None if it cannot."""
        if not names:
            return False
        if _has_keys(part, names):
            return names
        if len(names) == 1 and (
            may_be_whole
            or not isinstance(part, list | Mapping)
            or (self.schema is not None and self.schema.field(names[0]).type.num_fields > 0)
        ):
            return True
        return len(names) if isinstance(part, list) and len(part) == len(names) else None


def _has_keys(part: object, names: list[str]) -> bool:
    return isinstance(part, Mapping) and len(part) == len(names) and all(n in part for n in names)
