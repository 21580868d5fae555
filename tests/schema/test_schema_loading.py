"""A job's output goes through the generated statements into databases, and comes back equal."""

import datetime as dt
import importlib.util
import json
import os
import pickle
import random
import shutil
import sqlite3
import struct
import subprocess
import sys
import tempfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

import warpscript_if as ws

TEXTS = ["tab\there", "two\nlines\r\n", "'single' \"double\" `back`", '"opens', "\\", "\\N", "\\."]
TEXTS += [
    "\\t \\\\n \\e",
    "😀 é\u2028",
    "",
    " padded ",
    "NULL",
    "%_;--\x01\x1a",
    "x" * 70_000,
    None,
]
LONGS = [2**63 - 1, -(2**63), 0, 2**53 + 1, None]
DOUBLES = [sys.float_info.max, sys.float_info.min, 5e-324, -0.1, 1e22, None]
DOUBLES += [
    struct.unpack("d", struct.pack("Q", random.Random(n).getrandbits(62)))[0] for n in range(200)
]
BYTES = [bytes(range(256)), b"", None]
CELLS = [TEXTS, LONGS, DOUBLES, [True, False, None], BYTES]
ROWS = [(*(cells[n % len(cells)] for cells in CELLS), n) for n in range(len(DOUBLES))]
NAMES = ["select", 'a "b"', "it's `c`", "order", "é\\", "n"]

TIMES = {
    "n": pa.int64(),
    "at": pa.timestamp("us", "UTC"),
    "day": pa.date32(),
    "price": pa.decimal128(30, 4),
}
DAY = 86_400 * 10**6
TIME_ROWS = [(0, 2**53 + 1, -DAY, Decimal("-12345678901234567890.0001")), (1, None, None, None)]
MOMENT = dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=TIME_ROWS[0][1])
PASSED_TICKS = [(0, 1_706_689_800_250_000, -DAY, 5), (1, -1, 0, 0), (2, None, None, None)]
PASSED_TICKS = [(n, at, at, at, day, clock) for n, at, day, clock in PASSED_TICKS]
LONE = pa.schema({"v": pa.string()})
LONE_ROWS = [("",), ("",), ("a",), (None,), (" ",), ("\\N",), ("",)]
NESTED_ROWS = [
    (0, TEXTS, {"a\t'": [LONGS[0]]}, {"x": 0.1, "y": "\\"}, ["a", 1]),
    (1, None, {"b": []}, {"x": None, "y": ""}, None),
]


@pytest.fixture(scope="module")
def folder():
    with tempfile.TemporaryDirectory() as name:  # pytest's own is closed to PostgreSQL's user
        os.chmod(name, 0o755)
        yield Path(name)


def written(path, name, rows, **shape):
    records = ws.wrap([(row[0], list(row[1:] or row)) for row in rows])
    schema = ws.schema.of(shape.get("schema", records), name=name, columns=shape.get("columns"))
    records.write(path, **shape)
    return schema, path


def passed_through(path):
    """A table whose times are written in ISO 8601."""
    n, at, _, _, day, clock = zip(*PASSED_TICKS, strict=True)
    local = pa.array(at, pa.timestamp("us"))
    columns = {
        "n": n,
        "local": local,
        "zoned": pa.array(at, pa.timestamp("us", "America/St_Johns")),
        "nanos": local.cast(pa.timestamp("ns", "UTC")),
        "day": pa.array(day, pa.timestamp("us")).cast(pa.date32()),
        "clock": pa.array(clock, pa.time64("us")),
    }
    records = ws.wrap(pa.table(columns), ws.Job(adds=[]))
    records.write(path)
    assert "T05:00:00.250-03:30" in path.read_text()
    return ws.schema.of(records, name="passed"), path


@pytest.fixture(scope="module")
def tables(folder):
    return {
        "flat": written(folder / 'it\'s a "b" [c]*?{d}=é.tsv', "table", ROWS, columns=NAMES),
        "times": written(f"{folder}/times/", "times", TIME_ROWS, schema=pa.schema(TIMES)),
        "passed": passed_through(folder / "passed.tsv"),
        "lone": written(folder / "lone.tsv", "lone", LONE_ROWS, schema=LONE),
        "nested": written(folder / "nested.tsv", "nested", NESTED_ROWS, columns=list("nabcd")),
    }


def statements(dialect, *tables):
    return "".join(
        schema.sql_create_table(dialect) + schema.sql_load(dialect, path) for schema, path in tables
    )


def from_text(lines, separator):
    """Of rows that a client printed, with text and bytes in hexadecimal."""
    readers = [lambda cell: bytes.fromhex(cell).decode(), int, float, lambda cell: cell in "1t"]
    readers += [bytes.fromhex, int]
    return [
        tuple(
            None if cell == "NULL" else read(cell)
            for read, cell in zip(readers, cells, strict=True)
        )
        for cells in (line.split(separator) for line in lines.splitlines())
    ]


def test_sqlite(tables):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(statements("sqlite", *tables.values()))
        assert database.execute('SELECT * FROM "table"').fetchall() == ROWS
        assert database.execute("SELECT * FROM passed").fetchall() == PASSED_TICKS
        assert database.execute("SELECT * FROM lone").fetchall() == LONE_ROWS
        assert database.execute("SELECT * FROM times").fetchone() == (
            *TIME_ROWS[0][:3],
            str(TIME_ROWS[0][3]),
        )
        nested = database.execute("SELECT a, b, c, d FROM nested").fetchone()
        assert tuple(map(json.loads, nested)) == NESTED_ROWS[0][1:]


def test_the_sqlite_shell(tables, tmp_path, needs):
    script = statements("sqlite", tables["flat"]).encode()
    shell = needs("sqlite3", shutil.which("sqlite3"))
    subprocess.run([shell, "-bail", tmp_path / "db"], input=script, check=True, timeout=60)
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        assert database.execute('SELECT * FROM "table"').fetchall() == ROWS


def test_duckdb(tables):
    with duckdb.connect() as database:
        database.execute("SET TimeZone = 'Asia/Tokyo';" + statements("duckdb", *tables.values()))
        passed = (
            "SELECT n, epoch_us(local), epoch_us(zoned), nanos, epoch_us(day), clock FROM passed"
        )
        assert database.sql(passed).fetchall() == PASSED_TICKS
        assert database.sql('FROM "table"').fetchall() == ROWS
        assert database.sql("FROM lone").fetchall() == LONE_ROWS
        times = database.sql('SELECT n, epoch_us("at"), epoch_us(day), price FROM times')
        assert times.fetchall() == TIME_ROWS
        nested = database.sql("FROM nested").fetchall()
        assert nested == [(*NESTED_ROWS[0][:4], '["a",1]'), NESTED_ROWS[1]]


@pytest.mark.parametrize("suffix", ["gz", "zst"])
def test_duckdb_reads_its_codecs(tmp_path, suffix):
    table = written(tmp_path / f"a.tsv.{suffix}", "t", ROWS, columns=NAMES)
    with duckdb.connect() as database:
        assert database.execute(statements("duckdb", table) + "FROM t").fetchall() == ROWS


@pytest.mark.parametrize(
    ("targets", "name", "first", "message"),
    [
        *(
            ("duckdb", f"a.tsv.{suffix}", "a", "plain or gzip or zstd TSV")
            for suffix in ("bz2", "lz4", "snappy", "deflate")
        ),
        ("mysql postgres sqlite", "a.tsv.zst", "a", "plain TSV"),
        ("mysql postgres sqlite duckdb spark hive pig", "a.csv", "a", "TSV, not"),
        ("duckdb spark hive pig", "a.jsonl.gz", "a", "TSV, not"),
        ("duckdb spark hive pig", "a.tsv.gz", "\ufeffa", "would drop"),
        ("spark hive pig", "_a.tsv", "a", "would skip"),
    ],
)
def test_a_file_that_would_load_wrongly_is_refused(tmp_path, targets, name, first, message):
    schema, path = written(tmp_path / name, "t", [(first,)], schema=LONE)
    for target in targets.split():
        with pytest.raises(ws.InputError, match=message):
            schema.pig_load(path) if target == "pig" else schema.sql_load(target, path)


@pytest.mark.outside
@pytest.mark.parametrize("dialect", ["postgres", "mysql"])
def test_times_of_any_year_load_exactly_in_any_zone(request, folder, dialect):
    server, draw = request.getfixturevalue(dialect), random.Random(1)
    ticks = [-1, 0, *(draw.randrange(-300_000 * DAY, 2_900_000 * DAY) for _ in range(200))]
    shape = pa.schema({"at": pa.timestamp("us", "UTC")})
    table = written(folder / f"{dialect}.tsv", "years", [(tick,) for tick in ticks], schema=shape)
    run = server.sql if dialect == "mysql" else server.psql
    run("SET TIME ZONE 'Europe/Paris';" * (dialect == "postgres") + statements(dialect, table))
    assert [row["at"] for _, row in ws.read_table(server.url, "years")] == ticks


@pytest.mark.outside
def test_postgres(tables, postgres):
    postgres.psql("SET TIME ZONE 'Asia/Tokyo';" + statements("postgres", *tables.values()))
    assert [(*row.values(),) for _, row in ws.read_table(postgres.url, "passed")] == PASSED_TICKS
    query = "SELECT encode(convert_to(a, 'UTF8'), 'hex'), b, c, d, encode(e, 'hex'), n"
    found = postgres.psql(f'\\pset null NULL\n{query} FROM "table" AS t (a, b, c, d, e) ORDER BY n')
    assert from_text(found, "|") == ROWS
    assert [(row["v"],) for _, row in ws.read_table(postgres.url, "lone")] == LONE_ROWS
    times = postgres.psql("SET TIME ZONE UTC; SELECT * FROM times WHERE n = 0")
    assert times == f"0|{MOMENT:%F %T.%f}+00|1969-12-31|{TIME_ROWS[0][3]}\n"
    assert json.loads(postgres.psql("SELECT a FROM nested WHERE n = 0")) == TEXTS


@pytest.mark.outside
def test_mysql(tables, mysql):
    mysql.sql(statements("mysql", *tables.values()))
    assert [(*row.values(),) for _, row in ws.read_table(mysql.url, "passed")] == PASSED_TICKS
    renamed = "WITH t (a, b, c, d, e, n) AS (SELECT * FROM `table`)"
    found = mysql.sql(f"{renamed} SELECT HEX(a), b, c, d, HEX(e), n FROM t ORDER BY n")
    assert from_text(found, "\t") == ROWS
    assert [(row["v"],) for _, row in ws.read_table(mysql.url, "lone")] == LONE_ROWS
    times = mysql.sql("SELECT * FROM times WHERE n = 0")
    assert times == f"0\t{MOMENT:%F %T.%f}\t1969-12-31\t{TIME_ROWS[0][3]}\n"


@pytest.mark.outside
def test_a_nan_is_refused_where_it_cannot_be_stored(mysql, tmp_path):
    table = written(tmp_path / "nan.tsv", "nan", [(1, float("nan"))], columns=["n", "x"])
    with pytest.raises(RuntimeError, match="out of range"):
        mysql.sql(statements("mysql", table))
    with pytest.raises(ws.InputError, match="SQLite has no NaN"):
        statements("sqlite", table)


SPARK = """
import pickle, sys
from pyspark.sql import SparkSession

builder = SparkSession.builder.master("local[1]").enableHiveSupport()
builder.config("spark.ui.enabled", "false")
builder.config("spark.driver.defaultJavaOptions", "-XX:TieredStopAtLevel=1")
with builder.getOrCreate() as spark:
    found = {}
    for name, (script, query) in pickle.load(sys.stdin.buffer).items():
        for statement in script.split(";\\n")[:-1]:
            spark.sql(statement)
        found[name] = [tuple(row.asDict(True).values()) for row in spark.sql(query).collect()]
with open("found", "wb") as file:
    pickle.dump(found, file)
"""


@pytest.fixture(scope="module")
def from_spark(tables, folder, needs, tmp_path_factory):
    """What one session reads back. Spark runs Hive's statements with Hive's own libraries."""
    needs("pyspark and Java", importlib.util.find_spec("pyspark") and shutil.which("java"))
    hive = written(folder / "it's hive.tsv", "hive", ROWS, columns=list("abcden"))
    parquet = written(folder / "hive.parquet", "parquet", NESTED_ROWS, columns=list("nabcd"))
    lone = written(folder / "lone.tsv.bz2", "lone_hive", LONE_ROWS, schema=LONE)
    times = "SELECT n, unix_micros(at), unix_date(day) * 86400000000, price FROM times"
    passed = "n, unix_micros(local), unix_micros(zoned), nanos, unix_date(day) * 86400000000, clock"
    days = ws.wrap(pa.table({"day": pa.array([-1, 19753], pa.date32())}), ws.Job(adds=[]))
    days.write(folder / "days.tsv")
    days = ws.schema.of(days, name="days"), folder / "days.tsv"
    work = {
        "passed": (statements("spark", tables["passed"]), f"SELECT {passed} FROM passed"),
        "days": (statements("hive", days), "SELECT unix_date(day) FROM days"),
        "flat": (statements("spark", tables["flat"]), "SELECT * FROM `table`"),
        "times": (statements("spark", tables["times"]), times),
        "nested": (statements("spark", tables["nested"]), "SELECT * FROM nested"),
        "lone": (statements("spark", tables["lone"]), "SELECT * FROM lone"),
        "lone_hive": (statements("hive", lone), "SELECT * FROM lone_hive"),
        "hive": (statements("hive", hive), "SELECT * FROM hive"),
        "parquet": (statements("hive", parquet), "SELECT n, a, b, c FROM parquet"),
    }
    place = tmp_path_factory.mktemp("spark")
    command, variables = [sys.executable, "-c", SPARK], os.environ | {"SPARK_LOCAL_IP": "127.0.0.1"}
    subprocess.run(
        command, input=pickle.dumps(work), cwd=place, env=variables, check=True, timeout=400
    )
    return pickle.loads((place / "found").read_bytes())


@pytest.mark.outside
def test_spark(from_spark):
    assert from_spark["flat"] == ROWS
    assert from_spark["lone"] == LONE_ROWS
    assert from_spark["passed"] == PASSED_TICKS
    assert from_spark["times"] == TIME_ROWS
    assert from_spark["nested"] == [(*NESTED_ROWS[0][:4], '["a",1]'), NESTED_ROWS[1]]


@pytest.mark.outside
def test_hive_through_spark(from_spark):
    assert from_spark["days"] == [(-1,), (19753,)]
    assert from_spark["hive"] == ROWS
    assert from_spark["lone_hive"] == LONE_ROWS
    assert from_spark["parquet"] == [row[:4] for row in NESTED_ROWS]
