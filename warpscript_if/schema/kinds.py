"""Arrow's many types, sorted into the few kinds that Pig and the SQL dialects tell apart."""

from __future__ import annotations

from typing import Any

from warpscript_if._support.extras import require
from warpscript_if.errors import InputError
from warpscript_if.schema.times import Time
from warpscript_if.tables.inference import marks_of

NESTED = ("list", "map", "struct")

# By the start of a type's name, without any "large_" or "fixed_size_". The first that fits wins.
_KINDS: dict[str | tuple[str, ...], str] = {
    "bool": "boolean",
    "uint64": "decimal",
    ("int8", "int16", "int32", "int64", "uint", "duration", "time32", "time64"): "long",
    "timestamp[ns": "long",  # which few databases can hold
    "timestamp": "timestamp",
    "date": "date",
    ("halffloat", "float", "double"): "double",
    "decimal": "decimal",
    ("string", "null"): "text",
    "binary": "bytes",
    "list": "list",
    "map": "map",
    "struct": "struct",
}


def _storage(field: Any) -> Any:
    """A dictionary or an extension is the type that it wraps."""
    is_dictionary = require("pyarrow", "schema").types.is_dictionary(field.type)
    inner = field.type.value_type if is_dictionary else field.type
    return getattr(inner, "storage_type", inner)


def kind_of(field: Any) -> str:
    """One of those above, or "number" for a decimal of any size, or "series" for a wrapper."""
    marks, name = marks_of(field), str(_storage(field))
    if "decimal" in marks:
        return "number"
    if marks & {"gts", "encoder"} and name == "binary":
        return "series"
    for start, kind in _KINDS.items():
        if name.removeprefix("large_").removeprefix("fixed_size_").startswith(start):
            return kind
    raise InputError(f"neither Pig nor SQL has a type for {field.name}: {field.type}")


def time_of(field: Any, timeunits: str) -> Time | None:
    """None unless it holds times, whatever kind stands for them."""
    name = str(_storage(field))
    parts = next(filter(name.startswith, ("timestamp", "date", "time")), None)
    return Time(parts, timeunits) if parts else None


def digits_of(field: Any) -> tuple[int, int]:
    """The precision and scale of a decimal."""
    return getattr(_storage(field), "precision", 20), getattr(_storage(field), "scale", 0)


def parts_of(field: Any) -> list[Any]:
    """The item of a list, the key and value of a map, or the fields of a struct."""
    nested = _storage(field)
    if kind_of(field) == "map":
        return [nested.key_field, nested.item_field]
    return [nested.field(index) for index in range(nested.num_fields)]


def is_plain_json(field: Any) -> bool:
    """Whether a database that parses the JSON of a value by its type gets the same value."""
    kind = kind_of(field)
    if kind not in NESTED:
        return kind in ("boolean", "long", "double", "text")
    parts = parts_of(field)
    return (
        bool(parts)
        and all(is_plain_json(part) and "optional" not in marks_of(part) for part in parts)
        and "list" not in marks_of(field)
        and (kind != "map" or kind_of(parts[0]) == "text")
    )
