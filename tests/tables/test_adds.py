"""Job(adds=): a table that passes through a script, which adds columns and drops rows."""

import csv
import datetime as dt
import io
import json
import pickle
import random
import sqlite3
from decimal import Decimal
from functools import partial

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import warpscript_if as ws
from warpscript_if._engine import threads
from warpscript_if.command.main import main

TABLE = pa.table({"user": ["a", "b", "a", "b"], "amount": [5, -2, 7, 1]})
DOUBLE = ws.Job("$amount 2 * 'twice' STORE", adds=["twice"])
POSITIVE = ws.Job("$amount 0 < <% STOP %> IFT", adds=[])
NOON = dt.datetime(2024, 7, 1, 12)
KINDS = {
    "int8": pa.array([1, None, -3], pa.int8()),
    "uint64": pa.array([2**64 - 1, 0, None], pa.uint64()),
    "float32": pa.array([0.1, None, 2], pa.float32()),
    "date": pa.array([NOON.date(), None, dt.date(9999, 12, 31)]),
    "local": pa.array([NOON, None, NOON], pa.timestamp("ms")),
    "zoned": pa.array([1, None, 3], pa.timestamp("ns", "Europe/Paris")),
    "clock": pa.array([NOON.time(), None, dt.time(0, 0, 1)]),
    "duration": pa.array([1, None, 3], pa.duration("ms")),
    "decimal": pa.array([Decimal("1.50"), None, Decimal("-2.25")], pa.decimal128(9, 2)),
    "category": pa.array(["x", None, "y"]).dictionary_encode(),
    "view": pa.array(["a text of more than twelve bytes", None, ""], pa.string_view()),
    "fixed": pa.array([b"ab", None, b"cd"], pa.binary(2)),
    "list": pa.array([[NOON.date()], None, []]),
    "struct": pa.array([{"at": NOON, "n": 1}, None, {"at": None, "n": 2}]),
    "map": pa.array([[("k", 1)], None, []], pa.map_(pa.string(), pa.int16())),
}


def text(records, format, **options):
    records.write(file := io.BytesIO(), format, **options)
    return file.getvalue().decode()


def source_of(kind, table, folder):
    """What runs a job over the table, held in one of the ways that a table can be."""
    path = folder / f"table.{kind}"
    if kind == "parquet":
        pq.write_table(table, path, row_group_size=700)
    elif kind == "csv":
        pl.from_arrow(table).write_csv(path)
    elif kind == "jsonl":
        pl.from_arrow(table).write_ndjson(path)
    elif kind == "sqlite":
        with sqlite3.connect(path) as connection:
            table.to_pandas().to_sql("t", connection, index=False)
        connection.close()
        return lambda job, **options: ws.read_table(f"sqlite:///{path}", "t", job, **options)
    else:
        frames = {"arrow": lambda: table, "stream": lambda: table.to_reader(300)}
        frames |= {"pandas": table.to_pandas, "polars": lambda: pl.from_arrow(table)}
        return lambda job, **options: ws.wrap(frames[kind](), job, **options)
    return lambda job, **options: ws.read(path, job, format=kind, **options)


SOURCES = ["arrow", "stream", "pandas", "polars", "parquet", "csv", "jsonl", "sqlite"]


@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("seed", range(3))
def test_any_table_gives_the_rows_of_a_plain_loop(kind, seed, tmp_path):
    chance = random.Random(seed)
    rows = [
        {"id": i, "word": chance.choice(["fan", "a, b", "é"]), "n": chance.randrange(-9, 10)}
        for i in range(chance.choice([1, 50, 20_000 if kind == "arrow" else 2_000]))
    ]
    least, is_running = chance.randrange(-10, 8), chance.random() < 0.5
    adds = chance.sample(["total", "ratio", "flag", "word"], chance.randrange(5))
    each = f"""
        $n {least} < <% 'left over' STOP %> IFT
        60 $n / 'ratio' STORE
        {"$total" if is_running else 0} $n + 'total' STORE
        $n 5 > <% true 'flag' STORE %> IFT
        $word SIZE 'word' STORE
    """
    expected, total, failures = [], 0, 0
    for row in rows:
        failures += least <= row["n"] == 0
        if least <= row["n"] != 0:
            total = total * is_running + row["n"]
            made = {"total": total, "ratio": int(60 / row["n"]), "word": len(row["word"])}
            made["flag"] = row["n"] > 5 or None
            expected.append(row | {name: made[name] for name in adds})
    job = ws.Job(each, "0 'total' STORE" if is_running else None, adds=adds)
    run = source_of(kind, pa.Table.from_pylist(rows), tmp_path)
    options = {"on_error": "skip", "threads": chance.choice([1, 3])}
    if not is_running and kind not in ("csv", "jsonl", "sqlite"):
        options["split_size"] = chance.choice([None, 999])

    table = (records := run(job, **options)).to_arrow()
    assert table.column_names == list(dict.fromkeys(["id", "word", "n", *adds]))
    assert (table.to_pylist(), records.rejects.count) == (expected, failures)
    assert [row for _, row in run(job, **options)] == expected
    assert list(map(json.loads, text(run(job, **options), "jsonl").splitlines())) == expected
    run(job, **options).write(tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == expected


@pytest.mark.parametrize("each", ["", "$n 1 == <% STOP %> IFT", "STOP"])
@pytest.mark.parametrize("kind", ["arrow", "stream", "parquet"])
def test_columns_keep_their_types(kind, each, tmp_path):
    table = pa.table({**KINDS, "n": [0, 1, 2]})
    run = source_of(kind, table, tmp_path)
    table = pq.read_table(tmp_path / "table.parquet") if kind == "parquet" else table
    kept = {"": [0, 1, 2], "STOP": []}.get(each, [0, 2])
    expected = pa.concat_tables([table.slice(0, 0), *(table.slice(i, 1) for i in kept)])
    job = ws.Job(each, adds=[])
    assert run(job).to_arrow().equals(expected)
    assert run(job).to_reader().read_all().equals(expected)
    run(job).write(tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").equals(expected)


def test_so_they_do_with_no_script():
    table = pa.table(KINDS)
    assert ws.wrap(table).to_arrow(columns=True).drop_columns("key").equals(table)
    assert ws.wrap(table).to_arrow()["value"].equals(table.to_struct_array())
    assert ws.wrap(table).to_arrow(["row", *KINDS])["row"].to_pylist() == [0, 1, 2]


def test_a_frame_comes_back_with_its_own_types():
    frame = pd.DataFrame(
        {
            "amount": pd.array([1, -2, 3], "Int16"),
            "size": pd.Categorical(["s", "l", "s"], ["s", "m", "l"], ordered=True),
            "at": pd.date_range(NOON, periods=3, tz="Asia/Tokyo"),
            "on": pd.array([True, None, False], "boolean"),
            "tags": [["a"], [], ["b", "c"]],
        }
    )
    expected = frame[frame.amount > 0].reset_index(drop=True)
    pd.testing.assert_frame_equal(ws.wrap(frame, POSITIVE).to_pandas(), expected)
    twice = ws.wrap(frame, DOUBLE).to_pandas()
    pd.testing.assert_frame_equal(twice, frame.assign(twice=[2, -4, 6]))
    other = pl.from_pandas(frame).with_columns(pl.col("size").cast(pl.Enum(["s", "m", "l"])))
    back = ws.wrap(other, POSITIVE).to_polars()
    assert back.schema == other.schema
    assert back.equals(other.filter(pl.col("amount") > 0))


def test_the_columns_that_pass_are_not_copied():
    table = ws.wrap(TABLE, DOUBLE).to_arrow()
    assert (
        table["user"].chunk(0).buffers()[2].address == TABLE["user"].chunk(0).buffers()[2].address
    )


def test_times_are_iso_8601_in_text():
    names = ["date", "local", "clock", "list", "struct"]
    zoned = pa.array([1_500_000, None, 1], pa.timestamp("us", "Europe/Paris"))
    table = pa.table({**{name: KINDS[name] for name in names}, "zoned": zoned})
    records = ws.wrap(table, ws.Job(adds=[]))
    first = {"date": "2024-07-01", "local": "2024-07-01T12:00:00", "clock": "12:00:00"}
    first |= {"list": ["2024-07-01"], "struct": {"at": "2024-07-01T12:00:00", "n": 1}}
    first |= {"zoned": "1970-01-01T01:00:01.500+01:00"}
    assert json.loads(text(records, "jsonl").splitlines()[0]) == first
    assert json.loads(text(ws.wrap(table), "jsonl").splitlines()[0]) == {"key": 0, "value": first}
    last = list(csv.DictReader(io.StringIO(text(records, "csv"))))[-1]
    assert (last["date"], last["zoned"]) == ("9999-12-31", "1970-01-01T01:00:00.000001+01:00")


def test_files_whose_columns_differ_line_up(tmp_path):
    pq.write_table(pa.table({"n": pa.array([1], pa.int8())}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"day": [NOON.date()], "n": [300]}), tmp_path / "b.parquet")
    records = ws.read(tmp_path, ws.Job(adds=[]))
    assert records.to_arrow().to_pydict() == {"n": [1, 300], "day": [None, NOON.date()]}
    assert text(records, "csv") == "n,day\n1,\n300,2024-07-01\n"


def test_a_variable_is_carried_only_if_begin_sets_it_or_each_reads_it_first():
    def column(each, begin=None):
        return ws.wrap(TABLE, ws.Job(each, begin, adds=["x"])).to_arrow()["x"].to_pylist()

    sometimes = "$amount 1 > <% $amount 'x' STORE $x DROP %> IFT"
    assert column(sometimes) == [5, None, 7, None]
    assert column(" @m", f"<% {sometimes} %> 'm' STORE") == [5, None, 7, None]
    assert column(sometimes, "NULL 'x' STORE") == [5, 5, 7, 7]
    assert column("0 'x' CSTORE $x 1 + 'x' STORE") == [1, 2, 3, 4]
    assert column("$key 0 == <% 9 'x' STORE %> IFT $x 1 + 'x' STORE") == [10, 11, 12, 13]


def test_only_adds_changes_a_column(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"tags": [3, 1], "n": 1}\n')
    each = "$tags LSORT 0 GET 'least' STORE 7 'n' STORE"
    for adds, n in ((["least"], 1), (["n", "least"], 7)):
        records = ws.read(path, ws.Job(each, adds=adds), format="jsonl")
        assert list(records) == [(0, {"tags": [3, 1], "n": n, "least": 1})]


@pytest.mark.parametrize("kind", ["arrow", "csv"])
def test_columns_picks_and_schema_gives_types(kind, tmp_path):
    records = source_of(kind, TABLE, tmp_path)(DOUBLE)
    assert text(records, "csv", columns=["twice", "user"]).split()[:2] == ["twice,user", "10,a"]
    assert records.to_arrow(["twice"]).to_pydict() == {"twice": [10, -4, 14, 2]}
    types = records.to_arrow(schema={"twice": pa.duration("us"), "amount": pa.int8()}).schema.types
    assert types == [pa.string(), pa.int8(), pa.duration("us")]
    assert [len(column) for column in records.to_numpy()] == [4, 4, 4]
    with pytest.raises(ws.InputError, match="no column 'thrice'"):
        records.to_arrow(["thrice"])


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (ws.Job("$amount 0 >", adds=[]), "each must leave nothing.*true"),
        (ws.Job("[ $user $amount ]", adds=[]), "each must leave nothing"),
        (ws.Job(begin="[ 1 2 ]", adds=[]), "begin must leave nothing"),
        (ws.Job(end="[ 1 2 ]", adds=[]), "end must leave nothing"),
        (ws.Job("1 'total' STORE", adds=["totl"]), r"adds= names \$totl.*total"),
        (ws.Job(adds=7), "list of different names"),
        (ws.Job(adds=["user", "user"]), "list of different names"),
        (ws.Job(reduce="2 ->LIST", adds=[]), "reduce= cannot apply"),
        (ws.Job("$key 0 == 1 'a' IFTE 'x' STORE", adds=["x"]), "IFTE"),
        (ws.Job("[ 1 'a' ] $key 2 % GET 'x' STORE", adds=["x"]), "'x' cannot take a STRING"),
    ],
)
def test_mistakes_are_explained(job, message):
    with pytest.raises(ws.Error, match=message):
        ws.wrap(TABLE, job).to_arrow()


def test_it_needs_a_table():
    with pytest.raises(ws.InputError, match="adds= needs a table"):
        ws.wrap([(1, 2)], ws.Job(adds=[]))


def test_a_skipped_row_is_shown_whole():
    job = ws.Job("1 $amount 1 - / 'x' STORE", adds=["x"])
    records = ws.wrap(TABLE, job, on_error="skip")
    assert len(records.to_arrow(["x"])) == 3
    assert records.rejects.errors[0].record.value == {"user": "b", "amount": 1}


def test_the_tools_take_such_a_job(tmp_path, capfd):
    assert ws.trace(DOUBLE, TABLE)[0].emitted == [(0, {"user": "a", "amount": 5, "twice": 10})]
    assert ws.check(DOUBLE, columns=["amount"]) == []
    assert [each.code for each in ws.check(ws.Job(adds=["x"]))] == ["unknown_variable"]
    assert ws.wrap(TABLE, DOUBLE, threads=2).explain().reason is None
    assert pickle.loads(pickle.dumps(DOUBLE)) == ws.Job.from_text(str(DOUBLE)) == DOUBLE
    pq.write_table(TABLE, path := tmp_path / "a.parquet")
    flags = [str(path), "--output-format", "csv"]
    assert main(["run", "--each", POSITIVE.each, "--adds", "", *flags]) == 0
    assert capfd.readouterr().out == "user,amount\na,5\na,7\nb,1\n"
    assert main(["run", "--each", DOUBLE.each, "--adds", "twice", *flags]) == 0
    assert capfd.readouterr().out.startswith("user,amount,twice\na,5,10\n")


@pytest.mark.parametrize("kind", [*SOURCES, "parts"])
@pytest.mark.parametrize("seed", range(2))
def test_groups_add_to_rows_in_input_order(kind, seed, tmp_path):
    chance = random.Random(seed)
    rows = [
        {"id": i, "user": f"u{chance.randrange(30)}", "amount": chance.randrange(-9, 10)}
        for i in range(40_000 if kind == "arrow" else 1_500)
    ]
    balances, expected = {}, []
    for row in rows:
        if row["amount"] not in (0, 9):
            balances[row["user"]] = balance = balances.get(row["user"], 0) + row["amount"]
            expected.append(row | {"balance": balance, "low": balance < -20 or None})
            expected[-1]["group"] = row["user"]
    each = """
        $amount 9 == <% STOP %> IFT 1 $amount / DROP
        $balance $amount + 'balance' STORE $balance -20 < <% true 'low' STORE %> IFT
    """
    job = ws.Job(each, "0 'balance' STORE", adds=["balance", "low", "group"])
    table = pa.Table.from_pylist(rows)
    options = {"group_by": "user", "on_error": "skip", "threads": 1 + 2 * seed}
    if kind == "parts":
        for start in range(0, len(rows), 400):
            pq.write_table(table.slice(start, 400), tmp_path / f"{start:05}.parquet")
        run = partial(ws.read, tmp_path)
    else:
        run = source_of(kind, table, tmp_path)
    assert run(job, **options).to_arrow().to_pylist() == expected
    assert [row for _, row in run(job, **options)] == expected
    by_code = job._replace(group="$user")
    assert run(by_code, on_error="skip").to_arrow().to_pylist() == expected


def test_groups_keep_types_and_must_leave_nothing():
    table = pa.table({**KINDS, "n": [0, 1, 0]})
    count = ws.Job("'$seen 1 +' EVAL 'seen' STORE", "0 'seen' STORE", adds=["seen"])
    assert ws.wrap(TABLE, count, group_by="user").to_arrow()["seen"].to_pylist() == [1, 1, 2, 2]
    count = count._replace(each="$seen 1 + 'seen' STORE")
    counted = ws.wrap(table, count, group_by="n").to_arrow()
    assert counted.equals(table.append_column("seen", pa.array([1, 1, 2])))
    assert ws.wrap(table, ws.Job("STOP", adds=[]), group_by="n").to_arrow().schema == table.schema
    for part in ("begin", "each", "end"):
        with pytest.raises(ws.WarpScriptError, match=f"{part} must leave nothing"):
            list(ws.wrap(TABLE, ws.Job(**{part: "[ 1 2 ]"}, adds=[]), group_by="user"))


WRITTEN = """day,local,zoned,french,late
2024-01-31,2024-01-31 08:30:00,2024-01-31T00:00:00Z,31/01/2024,2024-01-31
,2024-02-01 08:30:00.25,2024-02-01T01:00:00+01:00,01/02/2024,2024-02-01
"""


def test_times_of_text_stay_dates_local_times_or_instants(tmp_path):
    header, first, second = WRITTEN.splitlines(keepends=True)
    (path := tmp_path / "a.csv").write_text(header + first * 9_000 + second[:-1] + " 10:00\n")
    ws.read(path, format="csv").write(tmp_path / "a.parquet", columns=True)
    day, local, instant = pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC")
    assert pq.read_schema(tmp_path / "a.parquet").types[1:] == [day, local, instant, day, local]
    path.write_text(WRITTEN)
    assert text(ws.read(path, ws.Job(adds=[]), format="csv"), "csv").split()[1:] == [
        "2024-01-31,2024-01-31T08:30:00,2024-01-31T00:00:00Z,2024-01-31,2024-01-31",
        ",2024-02-01T08:30:00.250,2024-02-01T00:00:00Z,2024-02-01,2024-02-01",
    ]
    paris = ws.read(path, format="csv", timezone="Europe/Paris", timeunits="ms")
    assert paris.to_arrow(True)["local"].type == pa.timestamp("ms", "Europe/Paris")
    assert json.loads(text(paris, "jsonl", columns=True).split()[0])["local"].endswith("+01:00")
    ticks = text(ws.read(path, ws.Job(), format="csv", columns=["day"]), "text", columns=True)
    assert ticks.split()[1] == "1706659200000000"


def test_times_of_json_dicts_and_unions_stay_times(tmp_path):
    rows = [{"at": NOON, "day": NOON.date()}, {"at": None, "day": None}]
    ws.wrap(rows, ws.Job(adds=[])).write(path := tmp_path / "a.jsonl")
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    tables = {"a": rows, "b": ws.read(path, format="jsonl"), "c": ws.read(tmp_path / "a.parquet")}
    joined = ws.wrap(ws.union(**tables), ws.Job(adds=[])).to_arrow()
    assert joined.to_pylist() == [row | {"source": name} for name in tables for row in rows]
    assert ws.wrap(iter([{"n": 1}]), ws.Job(adds=["key"])).to_arrow().to_pylist() == [
        {"n": 1, "key": 0}
    ]


def test_a_column_whose_type_widens_late_and_its_schema():
    table = pa.table({"n": range(200_000)})
    each = "$n 150000 >= <% $n 199999 == <% 0.5 %> <% 1 %> IFTE 'x' STORE %> IFT"
    column = ws.wrap(table, ws.Job(each, adds=["x"])).to_arrow()["x"]
    assert column.to_pylist() == [None] * 150_000 + [1.0] * 49_999 + [0.5]
    assert ws.schema.of(ws.wrap(TABLE, DOUBLE)).arrow().names == ["user", "amount", "twice"]


def test_a_table_with_no_rows_keeps_its_types():
    empty = pa.table(KINDS).slice(0, 0)
    assert ws.wrap(empty, ws.Job(adds=[])).to_arrow().schema == empty.schema


@pytest.mark.parametrize("kind", ["arrow", "parquet", "csv"])
def test_one_such_job_is_a_table_for_the_next(kind, tmp_path):
    table = TABLE.append_column("day", [[NOON.date()] * 4])
    doubled = source_of(kind, table, tmp_path)(DOUBLE)
    total = ws.Job("$sum $twice + 'sum' STORE", "0 'sum' STORE", adds=["sum"])
    result = ws.wrap(doubled, total, group_by="user").to_arrow()
    assert result.select(table.column_names).equals(table)
    assert result["sum"].to_pylist() == [10, -4, 24, -2]
    assert list(ws.wrap(doubled, columns=["twice"]))[1] == (1, {"twice": -4})


@pytest.mark.parametrize("kind", ["arrow", "parquet", "csv"])
@pytest.mark.parametrize("options", [{"group_by": "user"}, {"group_by": "user", "memory": 1}, {}])
def test_order_by_orders_the_script_and_not_the_rows(kind, options, tmp_path):
    chance = random.Random(0)
    rows = [
        {"user": chance.randrange(40), "at": chance.randrange(500), "day": NOON.date()}
        for _ in range(3_000)
    ]
    run, seen = source_of(kind, pa.Table.from_pylist(rows), tmp_path), {}
    ordered = sorted(rows, key=lambda row: row["at"])
    if not options:
        assert run(None, order_by="at").to_arrow(True).drop_columns("key").to_pylist() == ordered
    for row in ordered:
        group = row["user"] if options else None
        row["rank"] = seen[group] = seen.get(group, 0) + 1
    each = "$rank 1 + 'rank' STORE $rank 3 == <% STOP %> IFT"
    records = run(ws.Job(each, "0 'rank' STORE", adds=["rank"]), order_by="at", **options)
    assert records.to_arrow().to_pylist() == [row for row in rows if row["rank"] != 3]


def test_in_the_input_format(tmp_path):
    (tmp_path / "in.csv").write_text("a,b\n1,x\n2,y\n")
    conf = {
        "warpscript.inputformat.class": "csv",
        "warpscript.inputformat.script": ws.Job("$a 2 * 'twice' STORE", adds=["twice"]),
        "mapreduce.input.fileinputformat.inputdir": str(tmp_path / "in.csv"),
    }
    assert [row for _, row in ws.wrap(ws.WarpScriptInputFormat(conf))] == [
        {"a": 1, "b": "x", "twice": 2},
        {"a": 2, "b": "y", "twice": 4},
    ]


def test_a_streaming_job_refuses_it(capsys):
    with pytest.raises(SystemExit):
        ws.streaming.Script(ws.Job("1 'x' STORE", adds=["x"])).main(["--map"])
    assert "a streaming job has no" in capsys.readouterr().err


def test_views_of_a_wide_table_do_not_fill_the_queues_of_threads(monkeypatch):
    weights, put = [], threads._Pool._put

    def weighing(pool, index, item):
        weights.append(getattr(item, "bytes", 0))
        put(pool, index, item)

    monkeypatch.setattr(threads._Pool, "_put", weighing)
    table = pa.table({f"c{i}": range(300_000) for i in range(20)})
    job = ws.Job("$c1 $c2 + 'sum' STORE", adds=["sum"])
    assert ws.wrap(table, job, threads=2).to_arrow()["sum"].to_pylist() == [*range(0, 600_000, 2)]
    assert 0 < sum(weights) < table.nbytes / 2
