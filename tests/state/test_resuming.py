"""Runs that share a state emit the records of one run over it all."""

import json
import random
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

import warpscript_if as ws
from warpscript_if.command.main import main

SUMS = ws.Job(
    begin="0 'sum' STORE [ 'begin' $k ]",
    each="$sum $v + 'sum' STORE [ $key [ $k $sum ] ]",
    end="[ $k [ $sum $v ] ]",
)
LINES = ws.Job(
    begin="0 'n' STORE [ 'begin' 0 ]",
    each="$n 1 + 'n' STORE [ $key [ $n $value ] ]",
    end="[ $value $n ]",
)
EVERYTHING = ws.Job(
    begin="""
        NEWGTS 'g' RENAME 'gts' STORE ( ) 'set' STORE '0.0' ->BD 'bd' STORE COUNTER 'c' STORE
        [] 'a' STORE [ $a $a ] 'b' STORE [] 'ring' STORE $ring $ring +! DROP 7 PRNG 0 3 STORE
        <% 2 * %> 'twice' STORE <% 1 + %> 'NEXT' DEF 5 mapper.add 'mapper' STORE""",
    each="""
        $gts $key NaN NaN NaN $v ADDVALUE DROP $set $v +! DROP $c 1 COUNTERDELTA DROP $a $v +! DROP
        3 LOAD NEXT 3 STORE $seen $v $v PUT DROP
        [ $key [ $v @twice NEXT SRAND $b 1 GET SIZE 3 LOAD $seen SIZE $c COUNTERVALUE ] ]""",
    end="[ $set SIZE [ [ $gts $mapper 0 0 0 ] MAP 0 GET VALUES $ring 0 GET SIZE $bd TOSTRING ] ]",
)
BY_CODE = ws.Job(
    group="$value ',' SPLIT DUP SIZE 1 - GET SIZE 't' STORE $value 0 1 SUBSTRING",
    begin="0 'n' STORE",
    each="$n $t + 'n' STORE",
    end="[ $group $n ]",
)
CLASSIC = "<% [ 'end' $n ] %> <% $n 1 + 'n' STORE 2 ->LIST %> IFTE"


def csv_text(rng, count=120):
    notes = ["plain", '"two\nlines, and ""quotes"""', "é", '"a\r\nb"', "x"]
    rows = [
        f"{rng.choice('abcdefg')},{t + rng.randrange(3)},{rng.randrange(50)},{rng.choice(notes)}"
        for t in range(count)
    ]
    return rng.choice(["\n", "\r\n"]).join(["k,t,v,note", *rows, ""][: count + rng.choice([1, 2])])


def jsonl_text(rng):
    keys = ["a", "b" * 40, "c", "d"]
    rows = ({"k": rng.choice(keys), "t": t, "v": rng.randrange(9)} for t in range(100))
    return "".join(json.dumps(row) + "\n" for row in rows)


CASES = {
    "lines": (csv_text, LINES, {}),
    "no script": (csv_text, None, {"skip_lines": 3}),
    "delimiter": (csv_text, LINES, {"delimiter": ",1"}),
    "classic": (csv_text, CLASSIC, {"params": {"n": 0}}),
    "classic groups": (csv_text, CLASSIC, {"params": {"n": 0}, "format": "csv", "group_by": "k"}),
    "code groups": (csv_text, BY_CODE, {}),
    "rows": (csv_text, None, {"format": "csv"}),
    "groups": (csv_text, SUMS, {"format": "csv", "group_by": "k"}),
    "one thread": (csv_text, SUMS, {"format": "csv", "group_by": ["k", "v"], "threads": 1}),
    "number keys": (jsonl_text, SUMS, {"format": "jsonl", "group_by": "v"}),
    "long keys": (jsonl_text, SUMS, {"format": "jsonl", "group_by": "k"}),
    "idle": (csv_text, SUMS, {"format": "csv", "group_by": "k", "idle": ("t", 6)}),
    "values": (csv_text, EVERYTHING, {"format": "csv", "params": {"seen": {}}}),
    "values in groups": (
        csv_text,
        EVERYTHING,
        {"format": "csv", "group_by": "k", "params": {"seen": {}}},
    ),
    **{
        f"{name} in {frames} frames": (
            csv_text,
            ws.Job(
                f"{code} [ $key [ $t2 ->JSON $row ->JSON ] ]", begin=f"{{}} 'row' STORE {begin}"
            ),
            {"format": "csv", "group_by": "k", "params": {"t2": {"a": {}, "b": {}}, "u": [[]]}},
        )
        for frames, begin in [("narrow", ""), ("whole", "1 PRNG")]
        for name, code in {
            "a changed param": "$v 9 < <% $t2 'a' GET $v 'x' PUT DROP %> IFT",
            "a shared param": "$row $v 'x' PUT DROP $v 9 < <% $t2 'b' GET 'row' STORE %> IFT",
            "linked params": "$v 9 < <% $t2 $u 0 GET 'c' PUT DROP %> IFT $u 0 GET $v +! DROP",
            "a replaced param": "$v 9 < <% { 'z' $t2 SIZE } 't2' STORE %> IFT $t2 $v 'x' PUT DROP",
        }.items()
    },
    "adds": (
        csv_text,
        ws.Job("$s $v + 's' STORE", begin="0 's' STORE", adds=["s"]),
        {"format": "csv", "group_by": "k"},
    ),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("case", CASES)
def test_an_input_cut_at_any_bytes_gives_the_records_of_one_run(tmp_path, case, seed):
    rng, (make, job, options) = random.Random(seed), CASES[case]
    data, path, got = make(rng).encode(), tmp_path / "in", []
    for cut in [seed * 7, *sorted(rng.sample(range(20, len(data)), 7)), len(data)]:
        with path.open("ab") as file:
            file.write(data[file.tell() : cut])
        got += ws.read(path, job, state=tmp_path / "state", finish=cut == len(data), **options)
    assert got == list(ws.read(path, job, **options))


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "log").write_text("a\nb\n")
    return path


def append(path, text):
    with open(path, "a") as file:
        file.write(text)


def values(script=None, **options):
    return [value for _, value in ws.read("log", script, state="state", **options)]


def test_no_new_input_is_no_records_and_a_finished_job_takes_no_more(log):
    assert values(LINES) == [0, [1, "a"], [2, "b"]]
    assert values(LINES) == []
    assert values(LINES, finish=True) == [2]
    assert values(LINES, finish=True) == []
    append(log, "c\n")
    with pytest.raises(ws.InputError, match="ended by finish"):
        values(LINES)


def test_a_loop_that_is_left_and_a_run_that_fails_commit_nothing(log):
    with ws.read("log", state="state") as records:
        next(records)
        with pytest.raises(ws.InputError, match="another run"):
            values()
    with pytest.raises(ws.WarpScriptError):
        ws.read("log", ws.Job("[ 1 $key 0 == <% 1 %> <% [] %> IFTE ]"), state="state").to_arrow()
    records = ws.read("log", state="state")
    records.explain(), records._repr_html_()
    assert records.to_arrow()["value"].to_pylist() == ["a", "b"]
    assert values() == []


def test_a_changed_job_goes_on_only_if_it_is_told_to(log):
    values(LINES, params={"p": 1})
    append(log, "c\n")
    other = LINES._replace(each="[ $key $n $p + ]")
    with pytest.raises(ws.InputError, match="the script and the param p changed"):
        values(other, params={"p": 10})
    assert values(other, params={"p": 10}, accept_changes=True) == [12]
    with pytest.raises(ws.InputError, match="timeunits= changed"):
        values(other, params={"p": 10}, accept_changes=True, timeunits="ms")


@pytest.mark.parametrize("call", ["@lib/outer", "'lib/out' 'er' + RUN"])
def test_a_changed_macro_is_a_changed_job(log, call):
    (folder := Path("macros/lib")).mkdir(parents=True)
    (folder / "outer.mc2").write_text("<% @lib/inner %>")
    (folder / "inner.mc2").write_text("<% 1 %>")
    job = ws.Job(f"[ $key {call} ]")
    assert values(job, macros="macros") == [1, 1]
    (folder / "unrelated.mc2").write_text("<% 3 %>")
    assert values(job, macros="macros") == []
    (folder / "inner.mc2").write_text("<% 2 %>")
    append(log, "c\n")
    with pytest.raises(ws.InputError, match="saved, the macro lib/inner changed"):
        values(job, macros="macros")
    assert values(job, macros="macros", accept_changes=True) == [2]
    assert values(job, macros="macros") == []


@pytest.mark.parametrize("minutes", [60, 20])
@pytest.mark.parametrize("step", [1, 3])
def test_rows_wait_until_an_hour_that_comes_twice_is_over(log, minutes, step):
    start, zone = datetime(2024, 10, 26, 22, tzinfo=timezone.utc), ZoneInfo("Europe/Paris")
    times = [start + timedelta(minutes=n) for n in range(0, 360, minutes)]
    lines = [f"{time.astimezone(zone):%Y-%m-%d %H:%M},1\n" for time in times]
    log.write_text("t,v\n")
    got = []
    for first in range(0, len(lines), step):
        append(log, "".join(lines[first : first + step]))
        got += values(ws.Job("[ $key $t ]"), format="csv", timezone="Europe/Paris")
    assert got == [int(time.timestamp()) * 10**6 for time in times]


@pytest.mark.parametrize("begin", ["", "1 PRNG"])
def test_groups_neither_copy_nor_save_a_table_that_they_only_read(log, begin):
    job = ws.Job("$m $table $v GET 'w' GET $v PUT DROP", begin=f"{{}} 'm' STORE {begin}")
    log.write_text("k,v\n" + "".join(f"{n},{n}\n" for n in range(3000)))
    table = {n: {"w": n, "note": "hunter2"} for n in range(5000)}
    values(job, format="csv", group_by="k", params={"table": table}, memory="16MB")
    assert b"hunter2" not in Path("state/state.sqlite").read_bytes()


@pytest.mark.parametrize("state", ["in/state", "out/_state"])
def test_the_state_may_lie_among_the_input_or_the_output(log, state):
    Path("in").mkdir()
    for line in "ab":
        append("in/log", f"{line}\n")
        ws.read("in/*", state=state).write("out/")
    assert [path.read_text() for path in sorted(Path("out").glob("part-*"))] == ["0\ta\n", "2\tb\n"]


def test_types_are_those_of_the_first_run(log):
    log.write_text("code,x\nA1,1.5\n")
    values(format="csv")
    append(log, "7,2\n")
    assert repr(values(format="csv")) == "[{'code': '7', 'x': 2.0}]"
    append(log, "8,oops\n")
    with pytest.raises(ws.InputError, match="line 4"):
        values(format="csv")
    assert values(format="csv", types={"x": "string"}, accept_changes=True)[0]["x"] == "oops"


def test_what_cannot_be_saved_is_refused_by_name_and_secrets_are_left_out(log):
    deep = ws.Job("[] 1 2000 <% DROP 1 ->LIST %> FOR 'deep' STORE")
    with pytest.raises(ws.ConversionError, match=r"the variable \$deep"):
        values(deep)
    job = ws.Job("[ $key $token SIZE ]")
    assert (
        values(job, params={"token": "hunter2" * 20}, conf={"db.password": "hunter2"}) == [140] * 2
    )
    assert b"hunter2" not in Path("state/state.sqlite").read_bytes()


@pytest.mark.parametrize(
    "run",
    [
        lambda: ws.wrap([(1, 2)], state="state"),
        lambda: ws.wrap(ws.read("log", state="state")),
        lambda: ws.union(a=ws.read("log", format="csv", state="state")),
        lambda: ws.schema.of(ws.read("log", state="state")),
        lambda: values(reduce="2 ->LIST"),
        lambda: values(ws.Job("[ 1 !$x ]", begin="[] 'x' STORE")),
        lambda: values(encoding="utf-16"),
        lambda: list(ws.read("/dev/null", state="state")),
        lambda: ws.read("log", state="state").write("out.jsonl"),
    ],
)
def test_what_cannot_be_resumed_says_so(log, run):
    with pytest.raises(ws.InputError, match="state="):
        run()


def test_parts_are_added_in_any_format_and_never_beside_anothers(log):
    parquet = pytest.importorskip("pyarrow.parquet")
    log.write_text("k,day,v\na,2024-01-01,1\nb,2024-01-02,2\n")
    for more in ("", "", "a,2024-01-03,3\n"):
        append(log, more)
        ws.read("log", format="csv", state="state").write("out", "parquet", partition_by="k")
    table = parquet.read_table("out").sort_by("v")
    assert table["k"].to_pylist() == ["a", "b", "a"]
    assert str(table["day"].type) == "date32[day]"
    with pytest.raises(FileExistsError, match="not from this state"):
        ws.read("log", state="other").write("out")


def test_new_files_of_parquet_are_taken_whole(log):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    job, got = SUMS._replace(begin="0 'sum' STORE"), []
    for day in range(3):
        Path(f"in/day={day}").mkdir(parents=True)
        table = pa.table({"k": ["a", "b"], "v": pa.array([day, 1], "int8")})
        parquet.write_table(table, f"in/day={day}/part.parquet")
        for finish in (False, day == 2):
            got += ws.read("in", job, group_by="k", state="state", finish=finish)
        copy = ws.read("in", state="copy").to_arrow()
        assert copy.equals(ws.read("in").to_arrow()[2 * day :])
    assert got == list(ws.read("in", job, group_by="k"))


def test_a_write_to_a_server_commits_only_if_it_succeeds(log):
    stand_in = pytest.importorskip("warp10_stand_in")
    job = ws.Job("[ NULL NEWGTS 'ws.' $value + RENAME $key NaN NaN NaN 1 ADDVALUE ]")
    with stand_in.stand_in() as front:
        server = ws.Warp10(front.url, stand_in.READ_TOKEN, stand_in.WRITE_TOKEN)
        front.mischief = lambda request: stand_in.refusal(403, "no")
        with pytest.raises(ws.Error):
            ws.read("log", job, state="state", store=server).write(server)
        front.mischief = lambda request: None
        ws.read("log", job, state="state", store=server).write(server)
        assert sorted(gts.name for _, gts in ws.wrap(server.series("~ws.*{}"))) == ["ws.a", "ws.b"]
    assert values(job) == []
    assert stand_in.WRITE_TOKEN.encode() not in Path("state/state.sqlite").read_bytes()


def test_a_binary_file_must_not_grow(log):
    assert values(format="fixed", record_length=2) == [b"a\n", b"b\n"]
    append(log, "c\n")
    with pytest.raises(ws.InputError, match="has grown"):
        values(format="fixed", record_length=2)


def test_a_commit_writes_only_the_pages_that_changed(log):
    def pages():
        with closing(sqlite3.connect("state/state.sqlite")) as database:
            return set(database.execute("SELECT * FROM pages WHERE number >= 0"))

    job, options = SUMS._replace(begin="0 'sum' STORE"), {"format": "csv", "group_by": "k"}
    log.write_text("k,v\n")
    for start in (0, 40_000):  # the second run has to make more pages
        append(log, "".join(f"{k},{k}\n" for k in range(start, start + 40_000)))
        values(job, **options)
    before = pages()
    append(log, "5,1\n79999,1\n")
    assert values(job, **options) == [[5, 6], [79999, 80000]]
    assert len(before) > 1024 and len(pages() - before) == 2
    assert [key for key, _ in ws.read("log", job, state="state", finish=True, **options)] == [
        *range(80_000)
    ]


def test_damage_is_an_error_or_harmless(log):
    log.write_text(csv_text(random.Random(0), 40) + "\n")
    options = {"format": "csv", "group_by": "k"}
    values(SUMS, **options)
    append(log, "a,1,1,x\n")
    database, rng = Path("state/state.sqlite"), random.Random(0)
    good, errors = database.read_bytes(), 0
    expected = values(SUMS, finish=True, **options)
    flips = rng.sample([place for place, byte in enumerate(good) if byte], 80)
    flipped = [good[:at] + bytes([good[at] ^ 1 << at % 8]) + good[at + 1 :] for at in flips]
    for bad in [b"", good[:100], good[: len(good) // 2], *flipped]:
        database.write_bytes(bad)
        try:
            assert values(SUMS, finish=True, **options) == expected
        except ws.InputError:
            errors += 1
    assert errors > 40


def test_the_command_resumes_and_shows_the_state(log, capsys):
    log.write_text("k,v\na,1\nb,2\na,3\n")
    job = ["--begin", SUMS.begin, "--each", SUMS.each, "--group-by", "k", "--format", "csv"]
    assert main(["run", *job, "log", "--state", "state", "-o", "out/", "--idle", "v,100"]) == 0
    assert main(["state", "state"]) == main(["state", "state", "--group", "a"]) == 0
    shown = capsys.readouterr().out
    assert f"{log}: 16 bytes taken\ngroups: 2\n  'a'\n  'b'\n" in shown
    assert "$sum = 4" in shown
    assert main(["state", "."]) == 1


SAMPLES = Path(__file__).parents[1] / "samples" / "state_v1"


@pytest.mark.parametrize("name", ["groups", "idle", "values", "values in groups"])
def test_a_state_of_the_first_layout_goes_on(tmp_path, name):
    _, job, options = CASES[name]
    shutil.copy(SAMPLES / "input.csv", log := tmp_path / "input.csv")
    (tmp_path / "state").mkdir()
    shutil.copy(SAMPLES / f"{name.replace(' ', '_')}.sqlite", tmp_path / "state" / "state.sqlite")
    earlier = list(ws.read(log, job, state=tmp_path / "fresh", **options))
    append(log, "a,200,1,x\nz,201,2,y\n")
    later = list(ws.read(log, job, state=tmp_path / "state", finish=True, **options))
    assert earlier + later == list(ws.read(log, job, **options))
