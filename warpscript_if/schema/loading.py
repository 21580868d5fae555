"""Statements that load the TSV of Records.write: each dialect reads text, then converts it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path

from warpscript_if._io.storage import url_root
from warpscript_if.errors import InputError
from warpscript_if.schema.escapes import NULL, UNESCAPING, hadoop_glob
from warpscript_if.schema.files import check, format_of
from warpscript_if.schema.kinds import NESTED
from warpscript_if.schema.sql import Column, Table
from warpscript_if.schema.sqlite import insert_rows

# How a cell of text becomes each kind that needs more than a CAST.
_MYSQL_TIME = "TIMESTAMP '1970-01-01 00:00:00' + INTERVAL {microseconds} MICROSECOND"
_CONVERSIONS = {
    "mysql": {
        "boolean": "{cell} = 'true'",
        "bytes": "FROM_BASE64({cell})",
        # LOAD DATA LOCAL would store 0 for a NaN or an infinity. Overflowing makes it fail instead.
        "double": "IF({cell} IN ('NaN', 'Infinity', '-Infinity'), EXP(LENGTH({cell})*999), {cell})",
        "timestamp": _MYSQL_TIME,
        "date": f"DATE({_MYSQL_TIME})",
    },
    "postgres": {
        "bytes": "decode({cell}, 'base64')",
        # In two parts: a product is exact only to 2**53, and before version 15 text only to 2**31.
        "timestamp": "(TIMESTAMP 'epoch' + {microseconds} / 86400000000 * INTERVAL '1 day'"
        " + {microseconds} % 86400000000 * INTERVAL '1 microsecond') AT TIME ZONE 'UTC'",
        "date": "DATE 'epoch' + {days}",
    },
    "duckdb": {
        "bytes": "from_base64({cell})",
        "timestamp": "make_timestamp({microseconds}) AT TIME ZONE 'UTC'",
        "date": "DATE 'epoch' + {days}",
        **dict.fromkeys(NESTED, "CAST(CAST({cell} AS JSON) AS {type})"),
    },
    "hive": {"bytes": "unbase64({cell})", "date": "date_add('1970-01-01', {days})"},
    "spark": {
        "bytes": "unbase64({cell})",
        "timestamp": "timestamp_micros({microseconds})",
        "date": "date_from_unix_date({days})",
        **dict.fromkeys(NESTED, "from_json({cell}, {type_as_text}, map('mode', 'FAILFAST'))"),
    },
}


def _convert(table: Table, column: Column, cell: str) -> str:
    if column.time:
        cell = column.time.in_sql(table.dialect, cell)
    if column.kind == "text" or column.kind in NESTED:
        for old, new in () if table.dialect in ("mysql", "postgres") else UNESCAPING.items():
            cell = f"replace({cell}, {table.text(old)}, {table.text(new)})"
    is_implicit = column.kind == "text" or table.dialect == "mysql"
    default = "{cell}" if is_implicit else "CAST({cell} AS {type})"
    microseconds = f"({cell} * 1000)" if table.timeunits == "ms" else cell
    template = _CONVERSIONS[table.dialect].get(column.kind, default)
    return template.format(
        cell=cell,
        type=column.type,
        type_as_text=table.text(column.type),
        microseconds=microseconds,
        days=f"CAST(floor({microseconds} / 86400000000.0) AS INT)",
    )


def _cells(table: Table) -> list[str]:
    return [f"c{number}" for number in range(1, len(table.columns) + 1)]


def _insert(table: Table, source: str) -> str:
    """`source` has a column of text for each of `_cells`."""
    pairs = zip(table.columns, _cells(table), strict=True)
    values = ",\n".join(f"    {_convert(table, column, cell)}" for column, cell in pairs)
    return f"INSERT INTO {table.quoted(table.name)} SELECT\n{values}\nFROM {source};\n"


def _mysql(table: Table, path: str) -> str:
    cells = [f"@{cell}" for cell in _cells(table)]
    assignments = ",\n".join(
        f"    {column.name} = {_convert(table, column, cell)}"
        for column, cell in zip(table.columns, cells, strict=True)
    )
    return (
        f"LOAD DATA LOCAL INFILE {table.text(path)} INTO TABLE {table.quoted(table.name)}\n"
        f"CHARACTER SET utf8mb4 ({', '.join(cells)}) SET\n{assignments};\n"
    )


def _postgres(table: Table, path: str) -> str:
    source = f"FROM {table.text(os.path.abspath(path))} (ENCODING 'UTF8');\n"
    if not any(column.time or column.kind in _CONVERSIONS["postgres"] for column in table.columns):
        return f"COPY {table.quoted(table.name)} {source}"
    staging = table.quoted(f"text_of_{table.name}")
    return (
        f"CREATE TEMPORARY TABLE {staging} ({', '.join(f'{c} TEXT' for c in _cells(table))});\n"
        f"COPY {staging} {source}{_insert(table, staging)}DROP TABLE {staging};\n"
    )


def _duckdb(table: Table, path: str) -> str:
    glob = path if url_root(path) else re.sub(r"[*?\[]", r"[\g<0>]", path)
    columns = ", ".join(f"{cell}: 'VARCHAR'" for cell in _cells(table))
    is_narrow = len(table.columns) == 1
    source = (
        f"read_csv({table.text(glob)}, columns = {{{columns}}},\n"
        "    auto_detect = false, header = false, hive_partitioning = false, delim = '\\t',\n"
        f"    quote = '', escape = '', nullstr = {table.text('' if is_narrow else NULL)},"
        " max_line_size = 33554432)"
    )
    if is_narrow:  # DuckDB skips an empty line, unless that is how NULL is spelled
        source = f"(SELECT nullif(coalesce(c1, ''), {table.text(NULL)}) AS c1 FROM {source})"
    return _insert(table, source)


def _absolute_glob(path: str) -> str:
    return hadoop_glob(path if url_root(path) else os.path.abspath(path))


def _spark(table: Table, path: str) -> str:
    cells = ", ".join(
        f"nullif(cells[{index}], {table.text(NULL)}) AS {cell}"
        for index, cell in enumerate(_cells(table))
    )
    lines = f"SELECT split(value, '\\t') AS cells FROM text.{table.quoted(_absolute_glob(path))}"
    return _insert(table, f"(SELECT {cells}\n    FROM ({lines}))")


def _hive(table: Table, path: str) -> str:
    if url_root(path):
        raise InputError(f"Hive would move {path} rather than copy it: give a local path")
    load_into = f"LOAD DATA LOCAL INPATH {table.text(_absolute_glob(path))} INTO TABLE"
    if format_of(path) == "parquet":
        return f"{load_into} {table.quoted(table.name)};\n"
    for column in table.columns:
        if column.kind in (*NESTED, "series", "timestamp"):
            raise InputError(
                f"Hive cannot read the column {column.name} from text: write a .parquet file"
            )
    staging = table.quoted(f"text_of_{table.name}")
    return (
        f"CREATE TABLE {staging} ({', '.join(f'{cell} STRING' for cell in _cells(table))})\n"
        "ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' STORED AS TEXTFILE;\n"
        f"{load_into} {staging};\n{_insert(table, staging)}DROP TABLE {staging};\n"
    )


_LOADERS: dict[str, Callable[[Table, str], str]] = {
    "mysql": _mysql,
    "postgres": _postgres,
    "sqlite": insert_rows,
    "duckdb": _duckdb,
    "hive": _hive,
    "spark": _spark,
}


def load(table: Table, path: str) -> str:
    files = sorted(map(str, Path(path).glob("part-*"))) if os.path.isdir(path) else [path]
    if not files:
        raise InputError(f"the folder {path} holds no job's output")
    for file in files:
        check(table.dialect, file, len(table.columns))
    return "".join(_LOADERS[table.dialect](table, file) for file in files)
