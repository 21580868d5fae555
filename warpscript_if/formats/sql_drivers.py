"""Connections to SQL databases. SQLAlchemy writes the statements; it or ADBC runs them."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from operator import itemgetter
from types import NoneType
from typing import Any
from urllib.parse import quote, urlencode

from warpscript_if._extras import require
from warpscript_if._secrets import driver_errors
from warpscript_if.errors import InputError
from warpscript_if.formats.base import pull
from warpscript_if.job.runner import Sources
from warpscript_if.tables.frames import rows_of
from warpscript_if.tables.inference import marked_field

_BATCH_ROWS = 2048
_FIRST_FETCH_ROWS = 64
_FETCH_BYTES = 1 << 20
_WRAPPED_MICROSECONDS = -(2**62)
_ARROW_TYPES = {bool: "bool", int: "int64", float: "double", str: "string", bytes: "binary"}
_ARROW_TYPES |= {datetime: "timestamp[us]", date: "date32", time: "time64[us]"}
_ARROW_TYPES |= {timedelta: "duration[us]", NoneType: "null"}
_DEFAULT_DRIVERS = {"mysql": "mysql+pymysql", "mariadb": "mariadb+pymysql"}
# ADBC gives these as they are. It would flatten an array, and leave most others as raw bytes.
_PLAIN_IN_POSTGRES = {"bool", "int2", "int4", "int8", "float4", "float8", "bytea"}
_PLAIN_IN_POSTGRES |= {"text", "varchar", "bpchar", "date", "time", "timestamp", "timestamptz"}
_MARKS_IN_POSTGRES = {"numeric": "decimal", "json": "json", "jsonb": "json"}


class Database:
    """Any database that SQLAlchemy knows. The statements select from a table aliased `source`."""

    keeps_inner_order = False
    """A subquery's ORDER BY holds outside it. MariaDB drops it."""

    def __init__(self, connection: Any) -> None:
        self._sa = require("sqlalchemy", "sql")
        self._pa = require("pyarrow", "sql")
        self._connection = connection

    def column(self, name: str) -> Any:
        table = self._sa.table("source", self._sa.column(self._sa.quoted_name(name, True)))
        return self._sa.literal_column(str(table.c[0].compile(dialect=self._dialect())))

    def _dialect(self) -> Any:
        return type(self._connection.dialect)(paramstyle="named")

    def describe(self, statement: Any) -> list[str]:
        """The names of its columns."""
        with self._connection.execute(statement) as result:
            return list(result.keys())

    def fetch(self, statement: Any) -> list[Any]:
        return list(self._connection.execute(statement))

    def portable(self, key: Any) -> list[Any]:
        """The columns from which `bind` makes a key again, in any process."""
        return [key]

    def bind(self, edge: tuple[Any, ...]) -> Any:
        return self._sa.literal(edge[0], self._sa.types.NullType())

    def _batches(self, rows: Any, names: Sequence[str]) -> Generator[Any, None, None]:
        is_whole = isinstance(rows, self._sa.TextClause)
        statement = rows if is_whole else rows.add_columns(*map(self.column, names))
        must_stream = self._connection.dialect.supports_server_side_cursors
        streaming = statement.execution_options(stream_results=must_stream)
        with self._connection.execute(streaming) as result:
            # The driver's own tuples cost far less, but a streaming result has read ahead of them.
            reader = result if must_stream else result.cursor
            while batch := reader.fetchmany(_BATCH_ROWS):
                yield batch

    def sources(self, rows: Any, names: Sequence[str], row: int, as_lists: bool) -> Sources:
        with closing(self._batches(rows, names)) as batches:
            for batch in batches:
                if (arrow := self._arrow_batch(names, batch)) is not None:
                    yield rows_of(arrow, row, as_lists=as_lists), None
                elif as_lists:
                    yield from pull(enumerate(map(list, batch), row))
                else:
                    yield from pull(
                        enumerate((dict(zip(names, r, strict=True)) for r in batch), row)
                    )
                row += len(batch)

    def _field(self, name: str, kind: type) -> Any:
        """What Arrow has no type for is text."""
        mark = "decimal" if kind is Decimal else None
        return marked_field(name, _ARROW_TYPES.get(kind, "string"), mark)

    def _arrow_batch(self, names: Sequence[str], batch: list[Any]) -> Any:
        """None if Arrow would change a value, as in a column of SQLite's that mixes types."""
        fields, arrays = [], []
        for name, column in _columns(names, batch):
            kind, *others = _kinds(column) or {NoneType}
            if others or kind in (list, dict):
                return None
            cells = column if kind in _ARROW_TYPES else [c if c is None else str(c) for c in column]
            fields.append(self._field(name, kind))
            arrays.append(self._pa.array(cells, fields[-1].type))
        return self._pa.record_batch(arrays, schema=self._pa.schema(fields))

    def arrow_schema(self, source: Any, rows: Any, names: Sequence[str]) -> Any:
        """From all the values, as these drivers tell no types, or else from the declarations."""
        kinds: dict[str, set[type]] = {name: set() for name in names}
        for batch in self._batches(rows, names):
            for name, column in _columns(names, batch):
                kinds[name] |= _kinds(column)
        declared = self._declared_kinds(source.element)
        fields = []
        for name, found in kinds.items():
            found = {float} if found == {int, float} else found or {declared.get(name, str)}
            if len(found) > 1:
                mixture = " and ".join(sorted(kind.__name__ for kind in found))
                raise InputError(f"the column {name!r} mixes {mixture}: CAST it in a query")
            fields.append(self._field(name, found.pop()))
        return self._pa.schema(fields)

    def _declared_kinds(self, table: Any) -> dict[str, type]:
        kinds = {}
        if isinstance(table, self._sa.TableClause):
            for column in self._sa.inspect(self._connection).get_columns(table.name, table.schema):
                with suppress(NotImplementedError):
                    kinds[column["name"]] = column["type"].python_type
        return kinds


def _columns(names: Sequence[str], batch: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    return ((name, list(map(itemgetter(index), batch))) for index, name in enumerate(names))


def _kinds(column: list[Any]) -> set[type]:
    return set(map(type, column)) - {NoneType}


class _Postgres(Database):
    """Through ADBC, which turns the server's binary rows into Arrow with no Python in between."""

    keeps_inner_order = True
    _types: dict[str, str]
    """Of the columns that were last described."""

    def _dialect(self, paramstyle: str = "named") -> Any:
        dialect_type = require("sqlalchemy.dialects.postgresql.base", "sql").PGDialect
        return dialect_type(paramstyle=paramstyle)

    def _run(self, sql: str, values: Sequence[Any] = ()) -> Any:
        options = {"adbc.postgresql.use_copy": "false"}  # COPY takes neither values nor FETCH
        with self._connection.cursor(adbc_stmt_kwargs=options) as cursor:
            cursor.execute(sql, values or None)
            return cursor.fetch_arrow_table()

    def _execute(self, statement: Any, prefix: str = "") -> Any:
        compiled = statement.compile(dialect=self._dialect("numeric_dollar"))
        return self._run(f"{prefix}{compiled}", [compiled.params[n] for n in compiled.positiontup])

    def describe(self, statement: Any) -> list[str]:
        schema = self._execute(statement).schema
        self._types = {field.name: field.metadata[b"POSTGRESQL:type"].decode() for field in schema}
        return list(schema.names)

    def fetch(self, statement: Any) -> list[Any]:
        columns = self._execute(statement).columns
        return list(zip(*(column.to_pylist() for column in columns), strict=True))

    def portable(self, key: Any) -> list[Any]:
        """Text, which holds a key of any type, and the type's name as the server quotes it."""
        sa = self._sa
        type_name = sa.func.format_type(sa.func.pg_typeof(key), sa.literal_column("-1"))
        return [key.cast(sa.Text), type_name]

    def bind(self, edge: tuple[Any, ...]) -> Any:
        text, type_name = edge
        return self._sa.literal(text).op("::", precedence=100)(self._sa.literal_column(type_name))

    def _output(self, name: str) -> tuple[Any, str | None]:
        """What to select for a column, and the mark that says how to read it."""
        column, kind = self.column(name), self._types[name]
        if kind in _PLAIN_IN_POSTGRES:
            return column, None
        if kind.startswith("_"):
            return self._sa.func.to_json(column).cast(self._sa.Text), "json"
        return column.cast(self._sa.Text), _MARKS_IN_POSTGRES.get(kind)

    def arrow_schema(self, source: Any, rows: Any, names: Sequence[str]) -> Any:
        outputs, marks = zip(*map(self._output, names), strict=True)
        types = self._execute(rows.add_columns(*outputs).limit(0)).schema.types
        return self._pa.schema(map(marked_field, names, types, marks))

    def sources(self, rows: Any, names: Sequence[str], row: int, as_lists: bool) -> Sources:
        """Through a cursor on the server, as ADBC would hold all that a bound statement gives."""
        outputs, marks = zip(*map(self._output, names), strict=True)
        self._run("SET LOCAL cursor_tuple_fraction = 1")  # plan for all the rows
        self._execute(rows.add_columns(*outputs), "DECLARE split NO SCROLL CURSOR FOR ")
        count = _FIRST_FETCH_ROWS
        while fetched := self._run(f"FETCH {count:d} FROM split"):
            schema = self._pa.schema(map(marked_field, names, fetched.schema.types, marks))
            for batch in self._pa.table(fetched.columns, schema=schema).to_batches():
                self._refuse_infinity(batch)
                yield rows_of(batch, row, as_lists=as_lists), None
                row += batch.num_rows
            count = min(8 * count, count * _FETCH_BYTES // (fetched.nbytes + 1) + 1)

    def _refuse_infinity(self, batch: Any) -> None:
        """ADBC's arithmetic wraps both infinities round to a time before any that is valid."""
        for field, column in zip(batch.schema, batch.columns, strict=True):
            if self._pa.types.is_timestamp(field.type):
                earliest = require("pyarrow.compute", "sql").min(column).value
                if earliest is not None and earliest < _WRAPPED_MICROSECONDS:
                    raise InputError(
                        f"the column {field.name!r} holds an infinite timestamp, which has no "
                        "tick: replace it in a query, with NULLIF"
                    )


def _parsed(text: str, user: str | None, password: str | None) -> Any:
    """SQLAlchemy's URL, from that or from JDBC's. The errors quote none of it."""
    sa, url = require("sqlalchemy", "sql"), None
    if text.startswith("jdbc:sqlite:"):
        return sa.URL.create("sqlite", database=text.removeprefix("jdbc:sqlite:"))
    with suppress(sa.exc.ArgumentError, ValueError):
        url = sa.make_url(text.removeprefix("jdbc:"))
    if url is None or "@" in f"{url.host}{url.database if url.password else ''}":
        raise InputError(
            "a database's URL is like postgresql://user:password@host/name or sqlite:///path, "
            "with any @ in the password written %40"
        )
    return url.difference_update_query(["user", "password"]).set(
        drivername=_DEFAULT_DRIVERS.get(url.drivername, url.drivername),
        username=user or url.query.get("user"),
        password=password or url.query.get("password"),
    )


@contextmanager
def connect(text: str, user: str | None, password: str | None) -> Iterator[Database]:
    """Any failure while it is open becomes an InputError. Nothing is committed."""
    sa, url = require("sqlalchemy", "sql"), _parsed(text, user, password)
    backend = url.get_backend_name()
    if backend == "sqlite" and "uri" not in url.query and not os.path.isfile(url.database or ""):
        raise InputError(f"there is no SQLite database at {url.database!r}")  # nor is one made
    with driver_errors(f"cannot read from {url.render_as_string()}", url.password):
        if backend in ("postgresql", "postgres"):
            adbc = require("adbc_driver_postgresql.dbapi", "sql")
            with adbc.connect(_libpq_url(url)) as connection:
                yield _Postgres(connection)
        else:
            # A reader that is left unfinished may be closed on another thread.
            options = {"check_same_thread": False} if backend == "sqlite" else {}
            engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=options)
            with engine.connect() as connection:
                yield Database(connection)


def _libpq_url(url: Any) -> str:
    parts = {"host": url.host, "port": url.port, "dbname": url.database, "user": url.username}
    parts |= {"password": url.password, **url.query}
    return "postgresql://?" + urlencode({k: v for k, v in parts.items() if v}, quote_via=quote)
