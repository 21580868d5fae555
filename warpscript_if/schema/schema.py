"""The columns of a table, and where they come from."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import Any

from warpscript_if._engine.environment import checked_timeunits
from warpscript_if._support.extras import require
from warpscript_if._values import field_names
from warpscript_if.errors import InputError
from warpscript_if.job.records import Records
from warpscript_if.schema import loading, pig, sql
from warpscript_if.schema.annotations import fields_of
from warpscript_if.schema.series import holds_series, points_schema
from warpscript_if.tables.layout import KEY_AND_VALUE, Columns, checked_names

Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Schema:
    """A named table. The statements that load it read the TSV that `Records.write` writes."""

    name: str
    fields: Any
    """A pyarrow Schema."""
    timeunits: str
    """Of the ticks that stand for times in the file."""

    def arrow(self) -> Any:
        """A pyarrow Schema, which also suits `schema=` on Records' methods."""
        return self.fields

    def pig(self) -> str:
        """For an AS clause: `(key: long, value: chararray)`."""
        return pig.describe(self.fields)

    def pig_load(self, path: Path) -> str:
        """Pig Latin that reads the file into a relation of the table's name."""
        return pig.load(self.name, self.fields, os.fspath(path), self.timeunits)

    def sql_create_table(self, dialect: str) -> str:
        """`dialect` is mysql, postgres, sqlite, duckdb, hive or spark."""
        return sql.Table(dialect, self.name, self.fields, self.timeunits).create()

    def sql_load(self, dialect: str, path: Path) -> str:
        """Statements that add the rows of a file, or of a job's folder, to that table."""
        table = sql.Table(dialect, self.name, self.fields, self.timeunits)
        return loading.load(table, os.fspath(path))


def of(
    source: object,
    *,
    name: str | None = None,
    columns: Columns = None,
    record_name: bool = False,
    timeunits: str | None = None,
) -> Schema:
    """The schema of a dataclass, a NamedTuple, an Arrow schema or table, or a job's records.

    A job is run, and its types are those of all its records; `columns` is as for `Records.write`.
    If its values are series, the table is that of `points(records)`. `name` defaults to the
    class's, in lower case with underscores, or else to "records". `record_name` adds Wukong's first
    column, rsrc, for the name of each record's type.
    """
    pa = require("pyarrow", "schema")
    default_name = "records"
    fields: Any
    if isinstance(source, Records):
        fields, timeunits = _infer(source, columns), timeunits or source.environment.timeunits
    elif columns is not None:
        raise InputError("columns= is for a job's records: other sources name their own")
    elif field_names(cls := source if isinstance(source, type) else type(source)) is not None:
        fields = fields_of(cls)
        default_name = re.sub("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", cls.__name__)
    elif hasattr(described := getattr(source, "schema", source), "__arrow_c_schema__"):
        fields = described
    else:
        raise InputError(
            "a schema is made from a dataclass, a NamedTuple, an Arrow schema or a job's records, "
            f"not from {source!r:.100}"
        )
    fields = pa.schema(fields)
    if record_name:
        fields = fields.insert(0, pa.field("rsrc", pa.string()))
    checked_names(fields.names)
    return Schema(name or default_name.lower(), fields, checked_timeunits(timeunits))


def _infer(records: Records, columns: Columns) -> list[Any]:
    records._require_one_off("the source of a schema")
    with records._rows(columns, in_arrow=False) as rows:
        contents = rows.survey_all()
    is_series = rows.layout == KEY_AND_VALUE and columns is None and holds_series(contents["value"])
    if is_series:
        del contents["value"]
    for name, each in contents.items():
        if not each.has_one_type and (each.is_flat or len(each.types) > 1):
            raise InputError(
                f"no one type holds all of the column {name}, which has "
                f"{' and '.join(sorted(each.types))}: convert them in the script"
            )
    fields = [
        rows.field(name, each, wrap_series=True) if each.has_one_type else (name, "string")
        for name, each in contents.items()
    ]
    return fields + points_schema() if is_series else fields
