"""A table in one dialect of SQL: its names, its types and its CREATE TABLE."""

from __future__ import annotations

from typing import Any, NamedTuple

from warpscript_if._support.extras import require
from warpscript_if.errors import InputError
from warpscript_if.schema.kinds import NESTED, digits_of, is_plain_json, kind_of, parts_of, time_of
from warpscript_if.schema.times import Time


class _Dialect(NamedTuple):
    """Its types, by kind. A kind with None is kept as text, or as ticks if it is a time."""

    boolean: str = "BOOLEAN"
    long: str = "BIGINT"
    double: str = "DOUBLE"
    text: str = "STRING"
    bytes: str = "BINARY"
    timestamp: str | None = "TIMESTAMP"
    date: str | None = "DATE"
    number: str | None = None
    most_digits: tuple[int, int] = 38, 38
    """The precision and scale of a DECIMAL."""
    nested: dict[str, str] | None = None
    options: str = ""


_ANGLES = {"list": "ARRAY<{}>", "map": "MAP<{}>", "struct": "STRUCT<{}>", "member": "{}: {}"}
_PARENTHESES = {"list": "{}[]", "map": "MAP({})", "struct": "STRUCT({})", "member": "{} {}"}

_DIALECTS = {
    "mysql": _Dialect(
        text="LONGTEXT",
        bytes="LONGBLOB",
        timestamp="DATETIME(6)",
        most_digits=(65, 30),
        options=" CHARACTER SET utf8mb4 COLLATE utf8mb4_bin",
    ),
    "postgres": _Dialect(
        double="DOUBLE PRECISION",
        text="TEXT",
        bytes="BYTEA",
        timestamp="TIMESTAMPTZ",
        number="NUMERIC",
        most_digits=(1000, 1000),
    ),
    "sqlite": _Dialect("INTEGER", "INTEGER", "REAL", "TEXT", "BLOB", None, None, None, (0, 0)),
    "duckdb": _Dialect(text="VARCHAR", bytes="BLOB", timestamp="TIMESTAMPTZ", nested=_PARENTHESES),
    "hive": _Dialect(nested=_ANGLES, options=" STORED AS PARQUET"),
    "spark": _Dialect(nested=_ANGLES, options=" USING parquet"),
}
DIALECTS = tuple(_DIALECTS)


class Column(NamedTuple):
    name: str
    """Quoted."""
    kind: str
    """Of what the table holds, which may be "text" for another kind of field."""
    type: str
    time: Time | None = None


class Table:
    def __init__(self, dialect: str, name: str, fields: Any, timeunits: str) -> None:
        if dialect not in _DIALECTS:
            raise InputError(f"the dialects are {', '.join(DIALECTS)}, not {dialect!r}")
        self.dialect, self.name, self.timeunits = dialect, name, timeunits
        self._types = _DIALECTS[dialect]
        self._syntax = require("sqlglot", "schema").exp
        self.columns = [self._column(field) for field in fields]

    def quoted(self, name: str) -> str:
        if "${" in name and self.dialect in ("hive", "spark"):
            raise InputError(f"{self.dialect} would take part of the name {name} for a variable")
        return str(self._syntax.to_identifier(name, quoted=True).sql(self.dialect))

    def text(self, text: str) -> str:
        """A string literal."""
        return str(self._syntax.Literal.string(text).sql(self.dialect))

    def create(self) -> str:
        columns = ",\n".join(f"    {column.name} {column.type}" for column in self.columns)
        return f"CREATE TABLE {self.quoted(self.name)} (\n{columns}\n){self._types.options};\n"

    def _kind(self, field: Any) -> str:
        kind, types = kind_of(field), self._types
        reads_parquet = self.dialect == "hive"  # and so has no JSON to parse
        if kind == "series":
            return kind if reads_parquet else "text"
        if kind in NESTED:
            return kind if types.nested and (reads_parquet or is_plain_json(field)) else "text"
        if kind in ("timestamp", "date"):
            return kind if types.timestamp and self.timeunits != "ns" else "long"
        if kind == "decimal":
            precision, scale = digits_of(field)
            most_precision, most_scale = types.most_digits
            if precision <= most_precision and 0 <= scale <= min(precision, most_scale):
                return kind
        if kind in ("decimal", "number"):
            return "number" if types.number else "text"
        return kind

    def _column(self, field: Any) -> Column:
        name, kind = self.quoted(field.name), self._kind(field)
        if kind == "decimal":
            return Column(name, kind, "DECIMAL({}, {})".format(*digits_of(field)))
        if kind not in NESTED or not (forms := self._types.nested):
            plain = getattr(self._types, "bytes" if kind == "series" else kind)
            return Column(name, kind, plain, time_of(field, self.timeunits))
        member = forms["member"] if kind == "struct" else "{1}"
        parts = (member.format(part.name, part.type) for part in map(self._column, parts_of(field)))
        return Column(name, kind, forms[kind].format(", ".join(parts)))
