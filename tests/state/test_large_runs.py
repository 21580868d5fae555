"""Long backlogs, several shards and little memory change nothing in what a job emits or saves."""

import json
import random
import sqlite3
import zlib
from contextlib import closing

import pytest

import warpscript_if as ws
from warpscript_if.job.resuming import table_blocks

SUMS = ws.Job(
    begin="0 'sum' STORE",
    each="$sum $v + 'sum' STORE $v 0 == <% [ $key [ $k $sum ] ] %> IFT",
    end="[ $k $sum ]",
)
TOTAL = ws.Job(
    begin="0 'n' STORE",
    each="$n $value SIZE + 'n' STORE $n 97 % 0 == <% [ $key $value ] %> IFT",
    end="[ NULL $n ]",
)
FILTER = ws.Job("$v $least < <% [ $key $k ] %> IFT", begin="1 'least' STORE [ 'begin' 0 ]")
PADDING = "x" * 300


@pytest.fixture(autouse=True)
def short_open_quotes(monkeypatch):
    """Or files this small would be left to blocks whenever they end inside quotes."""
    monkeypatch.setattr(table_blocks, "_LONGEST_OPEN_QUOTE", 4096)


def csv_text(rng, ending="\n"):
    notes = [PADDING, f'"two{ending}lines, and ""quotes"" {PADDING}"']
    rows = (f"k{rng.randrange(500)},{rng.randrange(50)},{rng.choice(notes)}" for _ in range(26_000))
    return ending.join(["k,v,note", *rows])


def jsonl_text(rng):
    rows = ({"k": rng.randrange(500), "v": rng.randrange(50), "x": PADDING} for _ in range(26_000))
    return "".join(json.dumps(row) + "\n" for row in rows)


CASES = {
    "lines": (csv_text, TOTAL, {"skip_lines": 2}),
    "crlf": (lambda rng: csv_text(rng, "\r\n"), TOTAL, {}),
    "delimiter": (lambda rng: csv_text(rng, "<>"), TOTAL, {"delimiter": "<>"}),
    "groups of lines": (csv_text, TOTAL._replace(group="$value 0 2 SUBSTRING"), {}),
    "groups": (csv_text, SUMS, {"format": "csv", "group_by": "k"}),
    "idle": (csv_text, SUMS, {"format": "csv", "group_by": "k", "idle": ("v", 45)}),
    "no groups": (csv_text, SUMS, {"format": "csv"}),
    "filter": (csv_text, FILTER, {"format": "csv"}),
    "jsonl": (jsonl_text, SUMS, {"format": "jsonl", "group_by": "k"}),
}


def files_in(state):
    with closing(sqlite3.connect(state / "state.sqlite")) as database:
        return [json.loads(data) for (data,) in database.execute("SELECT data FROM files")]


@pytest.mark.parametrize("case", CASES)
def test_a_long_backlog_on_any_threads(tmp_path, case):
    rng, (make, job, options) = random.Random(case), CASES[case]
    data, path, state, got = make(rng).encode(), tmp_path / "in", tmp_path / "state", []
    cuts = [len(data) // 3 + rng.randrange(999), 2 * len(data) // 3 + rng.randrange(999), len(data)]
    for cut, threads in zip(cuts, rng.sample([1, 2, 5], 3), strict=True):
        with path.open("ab") as file:
            file.write(data[file.tell() : cut])
        got += ws.read(path, job, state=state, finish=cut == len(data), threads=threads, **options)
        [taken] = files_in(state)
        assert taken["offset"] > cut - 700
        for offset, size, checksum in [taken[mark] for mark in ("start", "first", "last")]:
            assert zlib.crc32(data[offset : offset + size]) == checksum
        assert zlib.crc32(data[: taken["offset"]]) == taken["checksum"]
    assert got == list(ws.read(path, job, **options))


def test_a_bad_row_deep_in_a_backlog_has_its_line(tmp_path):
    (path := tmp_path / "in").write_text("k,v,note\n" + (rows := f"a,1,{PADDING}\n" * 9000))
    options = {"format": "csv", "group_by": "k", "state": tmp_path / "state"}
    list(ws.read(path, SUMS, **options))
    with path.open("a") as file:
        file.write(f"{rows}a,oops,x\n{rows}")
    with pytest.raises(ws.InputError, match="line 18002"):
        list(ws.read(path, SUMS, **options))


def test_large_files_of_parquet(tmp_path):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    (folder := tmp_path / "in").mkdir()
    rng, options, got = random.Random(0), {"group_by": "k", "threads": 3}, []
    for day in range(2):
        rows = [{"k": n % 99, "v": n % 50, "x": rng.randbytes(400)} for n in range(8000)]
        parquet.write_table(pa.Table.from_pylist(rows), folder / f"{day}.parquet", 1000)
        got += ws.read(folder, SUMS, state=tmp_path / "state", finish=day == 1, **options)
    assert got == list(ws.read(folder, SUMS, **options))
    assert [each["checksum"] for each in files_in(tmp_path / "state")] == [
        zlib.crc32(path.read_bytes()) for path in sorted(folder.iterdir())
    ]


def test_explain_tells_the_threads_of_a_first_run_and_of_the_next(tmp_path):
    (path := tmp_path / "in").write_text(csv_text(random.Random(0)))
    options = {"format": "csv", "threads": 2, "state": tmp_path / "state"}
    assert ws.read(path, FILTER, **options).explain().threads == 2
    assert ws.read(path, SUMS, **options).explain().threads == 1
    records = ws.read(path, SUMS, group_by="k", **options)
    for _ in range(2):
        assert "groups: by k, on 2 threads" in records.explain()
        list(records)


LISTS = ws.Job(
    begin="[] 'all' STORE NEWGTS 'gts' STORE",
    each="""$all 100 $v / +! DROP $gts $key NaN NaN NaN $v ADDVALUE DROP
            $v 5 < <% [ $k $all SIZE ] %> IFT""",
    end="[ $k [ $all $gts VALUES ] ]",
)


@pytest.mark.parametrize("seed", range(4))
def test_groups_that_outgrow_memory(tmp_path, seed):
    def run(**more):
        records = ws.read(path, LISTS, format="csv", group_by="k", on_error="skip", **more)
        return list(records), [error.record[1:] for error in records.rejects.errors]

    rng, got, bad = random.Random(seed), [], []
    (path := tmp_path / "in").write_text("k,v,note\n")
    for count in (30, 9000, 9000, 5, 200):
        with path.open("a") as file:
            for _ in range(count):
                key = f"k{rng.randrange(3000):0{rng.choice([1, 30])}}"
                file.write(f"{key},{rng.randrange(bool(rng.randrange(20)), 99)},{PADDING}\n")
        memory, threads = rng.choice(["1kB", "1MB", "8MB", "1GB"]), rng.choice([1, 2, 3])
        records, rejects = run(
            state=tmp_path / "state", finish=count == 200, memory=memory, threads=threads
        )
        got, bad = got + records, bad + rejects
    assert (got, bad) == run()
    assert bad


def test_one_group_alone_must_fit_in_memory(tmp_path):
    (path := tmp_path / "in").write_text("k,v\n" + "a,1\n" * 600_000)
    options = {"format": "csv", "group_by": "k", "state": tmp_path / "state"}
    with pytest.raises(ws.InputError, match="the group 'a' alone holds more than memory="):
        list(ws.read(path, LISTS._replace(each="$all $v +! DROP"), memory="1MB", **options))
