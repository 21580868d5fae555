import gzip
import json
import os
import random
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from pathlib import Path
from types import MappingProxyType
from typing import Literal, NamedTuple

import pytest
from maven import class_path

import warpscript_if as ws
from warpscript_if.streaming import AccumulatingReducer, Script, Streamer

ROOT = Path(__file__).parents[2]
STREAM = [sys.executable, "-m", "warpscript_if", "stream"]
PYTHON_WORD_COUNT = [sys.executable, ROOT / "examples/word_count.py"]
WORDS = ws.Job(each="$value ' ' SPLIT <% 1 2 ->LIST %> FOREACH")
TOTAL = "0 SWAP <% + %> FOREACH 2 ->LIST"
SERIES = ROOT / "examples/csv_to_series.mc2"
MERGED = "MERGE SORT 2 ->LIST"
TEXT = "a b A 1\nb a\\n é 1.0 true\n\\N 007 1 a\n"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.setenv("WARPSCRIPT_SITE", os.devnull)


def call(*command, text=""):
    return subprocess.run(
        [*map(str, command)], input=text, capture_output=True, encoding="utf-8", timeout=200
    )


def piped(job, text):
    job = shlex.join(map(str, job))
    pipeline = f"{job} --map | LC_ALL=C sort | {job} --reduce"
    done = call("bash", "-o", "pipefail", "-c", pipeline, text=text)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def local(job, text, *options):
    Path("in").write_text(text, "utf-8")
    job.main(["--run=local", "--overwrite", *options, "in", "out"])
    return Path("out").read_text("utf-8").splitlines()


def failure(capfd, job, text, *options):
    with pytest.raises(SystemExit) as stopped:
        local(job, text, *options)
    assert stopped.value.code != 0
    assert os.listdir() == ["in"]
    return capfd.readouterr().err


def word_counts(path):
    pairs = ws.read(path, WORDS, reduce=TOTAL)
    return sorted(f"{word}\t{count}".replace("\\", "\\\\") for word, count in pairs)


def write_readings():
    """Two files, so that each series has a piece in each."""
    chance = random.Random(1)
    lines = [f"{chance.choice(['1', 'é', 'pump'])},{t},{chance.random()}\n" for t in range(60)]
    Path("readings").mkdir()
    for part in range(2):
        Path(f"readings/{part}.csv").write_text("".join(lines[part::2]), "utf-8")
    series = ws.read("readings", SERIES, reduce=MERGED)
    return {key: [[point[0], point[-1]] for point in gts.points()] for key, gts in series}


def points_in(lines):
    return {key: json.loads(text)["v"] for key, text in (line.split("\t") for line in lines)}


# Streamers


def test_a_streamer_calls_its_methods_in_order():
    class Noting(Streamer):
        def before_stream(self):
            self.emit("before")

        def recordize(self, line):
            return None if line.startswith("#") else line.split(",")

        def process(self, name, count):
            yield from [name] * int(count)

        def emit(self, record):
            super().emit(record.upper())

        def after_stream(self):
            yield "after"

    assert [*Noting().stream(["a,2", "# no", "b,1"])] == ["BEFORE", "A", "A", "B", "AFTER"]


def test_a_record_that_is_returned_is_not_taken_for_several():
    class Returning(Streamer):
        def process(self, name):
            return name, 1

    with pytest.raises(TypeError, match="must yield"):
        [*Returning().stream(["a"])]


def test_a_reducer_folds_adjacent_records():
    class Joining(AccumulatingReducer):
        def __init__(self):
            self.seen = []

        def start(self, key, value):
            self.seen = [value.upper()]

        def accumulate(self, key, value):
            self.seen.append(value)

        def finalize(self):
            yield self.key, "".join(self.seen)

        def after_stream(self):
            yield ("end",)

    lines = ["\\N\tx", "\\N\ty", "b\tz", "\\N\tw"]
    assert [*Joining().stream(lines)] == [(None, "Xxy"), ("b", "Zz"), (None, "Ww"), ("end",)]
    assert [*Joining().stream([])] == [("end",)]


def test_any_iterator_can_be_the_source():
    with closing(sqlite3.connect(":memory:")) as database:
        rows = database.execute("VALUES ('a', 1), ('1', 2), ('a', 3)")
        assert local(Script(Streamer(rows), TOTAL), "unread\n") == ["1\t2", "a\t4"]


def test_fields_survive_as_text():
    rows = [("a\tb", "c\nd\r", "", ""), (None, "\\N", "\\", "\\t"), ("",), ("😀\u2028", None)]
    seen = []

    class Keeping(Streamer):
        def process(self, *fields):
            seen.append(fields)

    local(Script(Streamer(rows), Keeping), "")
    assert sorted(seen, key=repr) == sorted(rows, key=repr)


class Kind(Enum):
    PUMP = 1


class Place(NamedTuple):
    name: str
    since: datetime


@dataclass
class Sensor:
    name: str
    serial: int
    gain: float | None
    is_on: bool
    key: bytes
    price: Decimal
    kind: Kind
    places: list[Place]
    limits: dict[int, float]


def test_typed_records_go_out_and_come_back():
    place = Place("a\tb", datetime(2024, 2, 29, 1, 2, 3, 4, timezone.utc))
    sensors = [
        Sensor("007", 2**70, 1e-7, True, b"\xff\0", Decimal("0.10"), Kind.PUMP, [place], {1: 2.5}),
        Sensor("", -1, None, False, b"", Decimal(3), Kind.PUMP, [], {}),
    ]

    class Typed(Streamer):
        record_type = Sensor

    lines = local(Script([Streamer(sensors), Typed]), "")
    assert [*Typed().stream(lines)] == sensors
    with pytest.raises(ws.InputError, match=r"Sensor\.serial cannot be 'x'"):
        [*Typed().stream([lines[1].replace("-1", "x")])]
    with pytest.raises(ws.InputError, match="needs the fields name, serial"):
        [*Typed().stream(["a\t1"])]


def test_typed_records_load_through_their_schema():
    @dataclass
    class User:
        name: str
        age: int | None
        key: bytes

    local(Script(Streamer([User("a\tb\\n", None, b"\xff")])), "")
    schema = ws.schema.of(User)
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(schema.sql_create_table("sqlite") + schema.sql_load("sqlite", "out"))
        assert database.execute("SELECT * FROM user").fetchall() == [("a\tb\\n", None, b"\xff")]


def test_times_are_microseconds_and_may_be_read_from_iso_8601():
    @dataclass
    class Visit:
        day: date
        at: time
        stays: tuple[timedelta, Literal["in", "out"]]
        seen: int = field(init=False)

    class Typed(Streamer):
        record_type = Visit

    line = '-86400000000\t1000000\t[5,"in"]\t7'
    assert local(Script([Typed]), '1969-12-31\t00:00:01\t[5,"in"]\t7\n') == [line]
    (visit,) = Typed().stream([line])
    assert (visit.day, visit.at, visit.seen) == (date(1969, 12, 31), time(0, 0, 1), 7)
    assert visit.stays == (timedelta(microseconds=5), "in")


def test_stages_cascade_in_one_process():
    class Doubling(Streamer):
        def process(self, word, count):
            yield word, count * 2

    class ReadingLines(Streamer):
        def recordize(self, line):
            return [line.replace("\t", "=")]

    job = Script([WORDS, Doubling, ws.Job(each="[ $key $value 1 + ]")], [TOTAL, ReadingLines])
    assert local(job, "a b a\n") == ["a=6", "b=3"]


def test_counters_status_and_prints_go_to_stderr(capfd):
    class Reporting(Streamer):
        def process(self, word):
            print("chatter")
            self.count("a,b", 2, group="words")
            self.status("at\nwork")
            if word == "x":
                self.bad_record("no good", word)
            else:
                yield word

    assert local(Script(Reporting), "a\nx\n") == ["a"]
    assert {
        "chatter",
        "reporter:counter:words,a;b,4",
        "reporter:counter:bad_record,no good,1",
        "reporter:status:at work",
        "bad record (no good): ('x',)",
    } == {*capfd.readouterr().err.splitlines()}


# Between a mapper and a reducer in WarpScript

VALUES = r"""
  1 '1' 1.0 '1.0' -0.0 0.0 1.0e300 '-5' '007' '' ' ' true 'true' NULL '\N' '\S1' '\Pa' NaN 'NaN'
  -1.0 0.0 / '-Infinity' MINLONG '9223372036854775808' '%09%0A%0D%00' '%EF%BB%BFa' 'é😀'
  '😀' 0 1 SUBSTRING 'a' 'UTF-8' ->BYTES [] [ 1 ] [ '1' 2 ] [ [ 1 2 ] NULL ] [ '' '' ]
  { 1 'a' '1' [ 2.5 ] } ( 1 ) [ 1 2 ] ->V '0.10' ->BD [ 1.0 2.0 ] ->VEC
  NEWGTS 'a%09' RENAME { 'k' 'v' } RELABEL 5 1.5 2.5 3 0.1 ADDVALUE 2 NaN NaN NaN 0.2 ADDVALUE
  NEWENCODER 1 NaN NaN NaN 'x' ADDVALUE 2 NaN NaN NaN 3 ADDVALUE
"""


def test_keys_and_values_keep_their_types():
    job = ws.Job(
        each="",
        end=f"[ {VALUES} ] <% 'v' STORE [ $v $v ] %> FOREACH",
        reduce="2 ->LIST SNAPSHOT 'UTF-8' ->BYTES ->HEX NULL 2 ->LIST",
    )
    expected = sorted(f"{text}\t\\N" for text, _ in ws.wrap([], job))
    assert len(expected) == 40
    assert sorted(local(Script(job), "")) == expected


def test_equal_maps_are_one_key():
    job = ws.Job(each="[ { 'a' 1 'b' 2 } 1 ] [ { 'b' 2 'a' 1 } 1 ]", reduce=TOTAL)
    assert local(Script(job), "x\n") == ['{"a":1,"b":2}\t2']


def test_groups_may_span_blocks_of_input():
    chance = random.Random(2)
    words = [f"w{int(chance.paretovariate(0.5))}" for _ in range(100_000)]
    assert sorted(local(Script(WORDS, TOTAL), "\n".join(words))) == word_counts("in")


def test_only_a_script_that_reduces_is_sent_marks():
    job = [*STREAM, "--each", "[ $value [ 1 $value ] ]"]
    assert call(*job, "--map", text="1\n").stdout == "1\t1\t1\n"
    assert call(*job, "--reducer", TOTAL, "--map", text="1\n").stdout == "\\S1\t1\t\\S1\n"


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        ("a\t1\nA\t1\na\t2\n", "LC_ALL=C sort"),
        ("a\t\\P\n", "damaged"),
        ("a\t\\P!!\n", "damaged"),
        ("a\t\\P/w==\n", "damaged"),
        ("a\t\\PCf////8P\n", "damaged"),
        ("a\t\\P" + "CQEJAQkB" * 1000 + "\n", "damaged"),
    ],
    ids=["unsorted", "empty", "not base 64", "no type", "cut short", "deep"],
)
def test_a_reducer_refuses_bad_lines(lines, complaint):
    done = call(*STREAM, "", "--reducer", "SIZE 2 ->LIST", "--reduce", text=lines)
    assert (done.returncode, done.stdout) == (1, "")
    assert complaint in done.stderr


@pytest.mark.parametrize(
    ("key", "complaint"), [("<% %>", "a key holds a MACRO"), ("[] DUP +!", "a key holds itself")]
)
def test_a_key_that_equals_only_itself_fails(capfd, key, complaint):
    assert complaint in failure(capfd, Script(ws.Job(each=f"[ {key} 1 ]"), TOTAL), "a\n")


# Pipes and local runs


def test_word_count_is_the_same_every_way():
    assert sorted(local(Script(WORDS, TOTAL), TEXT)) == (expected := word_counts("in"))
    assert sorted(piped([*STREAM, "--each", WORDS.each, "--reducer", TOTAL], TEXT)) == expected
    assert sorted(piped(PYTHON_WORD_COUNT, TEXT)) == expected
    assert sorted(call(*PYTHON_WORD_COUNT, "--run", "in", "-").stdout.splitlines()) == expected


def test_csv_to_series_is_the_same_every_way():
    expected, job = write_readings(), [*STREAM, SERIES, "--reducer", MERGED]
    text = "".join(path.read_text("utf-8") for path in Path("readings").iterdir())
    assert points_in(piped(job, text)) == expected
    assert points_in(call(*job, "--run=local", "readings", "-").stdout.splitlines()) == expected


def test_inputs_are_lists_globs_and_folders():
    Path("folder").mkdir()
    for name in ("a", "b", "c1", "c2", "folder/d", "folder/_SUCCESS"):
        Path(name).write_text(name)
    Script().main(["--run=local", "a,b", "c*", "folder", "out"])
    assert Path("out").read_text() == "a\nb\nc1\nc2\nfolder/d\n"


def test_other_options_reach_both_sides():
    class Signing(Streamer):
        def process(self, word, text):
            yield word, text == self.options["my-text"]

    text = "a 'b' \"c\" $(d)"
    job = Script(ws.Job(each="[ $value 'my-text' LOAD ]"), Signing)
    assert local(job, "x\n", f"--my-text={text}") == ["x\ttrue"]


def test_commands_take_the_place_of_stages():
    assert local(Script(WORDS, TOTAL), "a\nb\na\n", "--map-command=sed 's/$/\t2/'") == [
        "a\t4",
        "b\t2",
    ]
    assert local(Script(WORDS, TOTAL), "1 b 1\n", "--reduce_command=uniq") == ["1\t1", "b\t1"]
    assert local(
        Script(), "a\n" * 200_000, "--map-command", "cat", "--reduce-command", "head -1"
    ) == ["a"]


def test_sort_fields_leave_the_rest_in_input_order():
    job, text = Script(None, Streamer), "b\t2\tz\nb\t1\tz\nb\t2\ta\na\t3\t\n"
    assert local(job, text) == ["a\t3\t", "b\t1\tz", "b\t2\ta", "b\t2\tz"]
    assert local(job, text, "--sort-fields=2") == ["a\t3\t", "b\t1\tz", "b\t2\tz", "b\t2\ta"]


@pytest.mark.parametrize(
    ("job", "options", "complaint"),
    [
        (Script(ws.Job(each="[ $value $value TOLONG ]")), [], "TOLONG"),
        (Script(ws.Job(each="[ $value $value TOLONG ]"), TOTAL), [], "TOLONG"),
        (Script(WORDS, "DROP TOLONG 1 2 ->LIST"), [], "TOLONG"),
        (Script(WORDS, TOTAL), ["--map-command=cat; exit 3"], "status 3"),
        (Script(WORDS), ["--map-command=false | cat"], "status 1"),
        (Script(WORDS), ["--reduce-command=cat; exit 4"], "status 4"),
        (Script(WORDS, TOTAL), ["--partition-fields=2"], "must be 1"),
        (Script(WORDS), ["--verbose"], "unrecognized"),
        (Script(WORDS), ["--skip-lines=1"], "--skip-lines is an option of `warpscript run`"),
        (Script(Streamer), ["--format=csv"], "--format is an option of"),
        (Script(WORDS), ["--on_error=skip"], "--on_error is an option of"),
        (Script(WORDS), ["--output-format=csv"], "--output-format is an option of"),
        (Script(WORDS), ["--sort-fields=1"], "--sort-fields needs a reducer"),
        (Script(WORDS, TOTAL), ["--reduce-tasks=2"], "--reduce-tasks is for --run=hadoop or spark"),
        (Script(WORDS), ["--hadoop-command=hadoop"], "--hadoop-command is for --run=hadoop"),
        (Script(WORDS), [f"--file={SERIES}"], "--file ships nothing"),
        (Script(WORDS), ["a.parquet"], "reads lines of text, not a.parquet"),
    ],
)
def test_a_failure_leaves_no_output(capfd, job, options, complaint):
    assert complaint in failure(capfd, job, "1\n" * 50_000 + "x\n", *options)


def test_a_job_may_have_an_option_of_run_as_its_own():
    class Formatting(Streamer):
        options = MappingProxyType({"format": "{}"})

        def process(self, word):
            yield self.options["format"].format(word)

    assert local(Script(Formatting), "a\n", "--format=<{}>", "--file=in") == ["<a>"]
    assert local(Script(ws.Job("[ $value $format ]")), "a\n", "--format=b") == ["a\tb"]


def test_a_filter_refuses_the_options_of_a_whole_run():
    done = call(*STREAM, "--each", WORDS.each, "--map", "--sort-fields", "2")
    assert "--sort-fields needs --run" in done.stderr
    done = call(*STREAM, "--each", WORDS.each, "--map", "--skip-lines=1")
    assert "--skip-lines is an option of" in done.stderr


@pytest.mark.parametrize("mode", ["local", "hadoop", "spark"])
@pytest.mark.parametrize("name", ["a.parquet", "a.seq/", "a.CSV", "a.jsonl", "a.tsv.gz", "a.xlsx"])
def test_output_is_not_named_as_another_format(capfd, mode, name):
    Path("in").write_text("a\n")
    with pytest.raises(SystemExit):
        Script(WORDS).main([f"--run={mode}", "in", name])
    assert "name the output .tsv" in capfd.readouterr().err
    assert os.listdir() == ["in"]


def test_commands_and_unchanged_lines_may_be_of_any_format():
    Path("in").write_text("a,b\n")
    Script().main(["--run=local", "in", "out.csv"])
    Script(Streamer).main(["--run=local", "--reduce-command=gzip", "out.csv", "out.csv.gz"])
    assert gzip.decompress(Path("out.csv.gz").read_bytes()) == b"a,b\n"


@pytest.mark.parametrize(
    "action",
    [
        ["--run=local", "--reduce-command=echo >&2; sleep 1"],
        ["--run=hadoop", "--hadoop-command=sh -c 'echo >&2; sleep 1'"],
    ],
)
def test_sigterm_leaves_no_temporary_file(monkeypatch, tmp_path, action):
    Path("in").write_text("a\n")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [*STREAM, "--each", WORDS.each, *action, "in", "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as job:
        job.stderr.readline()
        assert os.listdir() != ["in"]
        job.terminate()
    assert job.returncode == -signal.SIGTERM
    assert os.listdir() == ["in"]


FORKING_JOB = """
import os, sys
from warpscript_if.streaming import Script, Streamer

class Forking(Streamer):
    def after_stream(self):
        if os.fork() == 0:
            sys.exit()
        os.wait()
        yield "z"

Script(Forking, Forking).main()
"""


def test_a_forked_child_leaves_the_job_alone():
    Path("in").write_text("b\na\n")
    done = call(sys.executable, "-c", FORKING_JOB, "--run=local", "in", "out")
    assert done.returncode == 0, done.stderr
    assert Path("out").read_text() == "a\nb\nz\nz\n"


@pytest.mark.parametrize("fields", [0, 1, 2])
def test_a_local_sort_spills_and_is_in_byte_order(fields):
    chance = random.Random(fields)
    lines = ["".join(chance.choices("aé\t\x01", k=chance.randint(1, 9))) for _ in range(20_000)]
    options = ["--memory=50KB", "--reduce-command=cat", *[f"--sort-fields={fields}"] * bool(fields)]
    expected = sorted(lines, key=lambda line: "\t".join(line.split("\t")[: fields or None]))
    assert local(Script(), "\n".join(lines), *options) == expected


@pytest.mark.parametrize("mapper", [[], ["--map-command=cat"]])
def test_a_sort_that_fails_fails_the_job(mapper):
    Path("in").write_text("a\n" * 2_000_000)
    job = shlex.join([*STREAM, "--each", WORDS.each, "--reducer", TOTAL, *mapper, "--memory=1"])
    done = call("bash", "-c", f"ulimit -f 100; {job} --run=local in out")
    assert "cannot write a temporary file" in done.stderr
    assert "--temp-dir" in done.stderr
    assert os.listdir() == ["in"]


def test_output_is_replaced_only_on_request():
    local(Script(), "old\n")
    with pytest.raises(SystemExit):
        Script(WORDS).main(["--run=local", "in", "out"])
    assert Path("out").read_text() == "old\n"


def test_a_dry_run_prints_a_command_that_works():
    Path("in").write_text("b a b\n")
    job = [*STREAM, "--each", "[ $value [ $tag $n ] ]", "--set", "n=1", "--tag=it's"]
    job += ["--sort-fields", "1"]
    printed = call(
        *job, "--reducer", "0 GET 2 ->LIST", "--run=local", "--dry-run", "in", "out"
    ).stdout
    assert os.listdir() == ["in"]
    assert call("bash", "-c", printed).returncode == 0
    assert Path("out").read_text() == "b a b\tit's\t1\n"


def test_a_bare_run_follows_the_site_file(monkeypatch):
    Path("site").write_text("[streaming]\nrun = hadoop\nhadoop-command = hadoop jar s.jar\n")
    monkeypatch.setenv("WARPSCRIPT_SITE", "site")
    options = ["--partition-fields=2", "--reduce-tasks=3", "--tag=a b"]
    *tasks, command = call(
        *PYTHON_WORD_COUNT, "--run", "a,b{c,d}", "out", "--dry-run", *options
    ).stdout.splitlines()
    assert [task.endswith(" '--tag=a b'") for task in tasks] == [True, True]
    assert command.startswith("hadoop jar s.jar -D ")
    for part in ("options=-k1,2 ", "reduces=3 ", "-input a -input 'b{c,d}' -output out "):
        assert part in command


def imported_by(*arguments):
    done = call(sys.executable, "-X", "importtime", *arguments)
    return {line.rpartition(" ")[2] for line in done.stderr.splitlines()}


def test_a_filter_imports_little():
    imported = imported_by(*STREAM[1:], "--each", WORDS.each, "--map")
    imported -= imported_by("-c", "import argparse; argparse.HelpFormatter('', width=1)")
    assert "warpscript_if.streaming.stages" in imported
    assert imported.isdisjoint({"dataclasses", "numpy", "shutil", "subprocess", "tempfile"})


# Clusters

SHIPPED_JOB = f"""
import warpscript_if as ws
from helper import Tagging

words = ws.Job(each="$value ' ' SPLIT <% @lib/one %> FOREACH")
ws.streaming.Script(words, [{TOTAL!r}, Tagging], macros="macros").main()
"""
HELPER = """
from warpscript_if.streaming import Streamer

class Tagging(Streamer):
    def process(self, word, count):
        self.count("words")
        yield word, count, self.options["tag"], ""
"""
TAG = "a 'b' \"c\" ${user.name} é"


def shipped_job():
    """It needs a macro, a module and an option. Gives its command, and the lines that are right."""
    Path("macros/lib").mkdir(parents=True)
    Path("macros/lib/one.mc2").write_text("<% 1 2 ->LIST %>")
    for name, text in {"job.py": SHIPPED_JOB, "helper.py": HELPER, "in": TEXT}.items():
        Path(name).write_text(text, "utf-8")
    command = [sys.executable, "job.py", f"--tag={TAG}"]
    return command, [f"{line}\t{TAG}\t" for line in word_counts("in")]


def parts(done, folder):
    assert done.returncode == 0, done.stderr
    assert Path(folder, "_SUCCESS").exists()
    texts = [part.read_text("utf-8") for part in Path(folder).glob("part-*")]
    return sorted("".join(texts).splitlines())


@pytest.fixture
def hadoop(needs):
    jars = [f"org.apache.hadoop:hadoop-{name}:3.4.2" for name in ("streaming", "client")]
    path = needs("Java and Maven", class_path(*jars))
    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", path]
    command = shlex.join([*java, "org.apache.hadoop.streaming.HadoopStreaming"])
    settings = [
        "fs.defaultFS=file:///",
        "mapreduce.framework.name=local",
        f"hadoop.tmp.dir={Path.cwd()}/tmp",
    ]
    return ["--run=hadoop", "--hadoop-command", command, *(f"-D{text}" for text in settings)]


@pytest.mark.outside
def test_on_hadoop(hadoop):
    job, expected = shipped_job()
    assert parts(call(*job, *hadoop, "--reduce-tasks=2", "in", "words"), "words") == expected

    expected, job = write_readings(), [*STREAM, SERIES, "--reducer", MERGED]
    assert points_in(parts(call(*job, *hadoop, "readings", "series"), "series")) == expected


COUNTING = ["--each", "$value 'x' == <% [ $value 1 ] %> IFT", "--reduce-command=wc -l | xargs"]


@pytest.mark.outside
def test_a_reducer_with_no_input_is_heard_on_hadoop(hadoop):
    for name, text in {"none": "a\n", "some": "x\nx\n"}.items():
        Path(name).write_text(text)
    assert call(*STREAM, *COUNTING, "--run=local", "none", "-").stdout == "0\n"
    assert parts(call(*STREAM, *COUNTING, *hadoop, "--reduce-tasks=2", "none", "a"), "a") == ["0"]
    assert parts(call(*STREAM, *COUNTING, *hadoop, "none,some", "b"), "b") == ["2"]
    Path("empty").mkdir()
    done = call(*STREAM, *COUNTING, *hadoop, "empty", "c")
    assert done.returncode == 1
    assert "the input has no file" in done.stderr


@pytest.mark.outside
def test_a_task_that_fails_on_hadoop_leaves_no_part(hadoop):
    Path("good").write_text("1\n2\n")
    Path("bad").write_text("x\n")
    done = call(*STREAM, "--each", "[ $value TOLONG [] ]", *hadoop, "good,bad", "out")
    assert done.returncode == 1
    assert [*Path().glob("out/*")] == []


@pytest.mark.outside
def test_on_spark(needs, monkeypatch):
    """One session serves all the jobs, as starting it takes most of the time."""
    needs("java", shutil.which("java"))
    job, expected = shipped_job()
    series = write_readings()
    Path("empty").touch()
    Path("all.py").write_text(f"""
import runpy, sys
from pyspark.sql import SparkSession
from warpscript_if.command.main import main

spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", False).getOrCreate()
run = ["--run=spark", "--reduce-tasks=2"]
assert main(["stream", {str(SERIES)!r}, "--reducer", {MERGED!r}, *run, "readings", "series"]) == 0
assert main(["stream", "--each", "[ $value TOLONG 1 ]", run[0], "in", "failed"]) == 1
assert main(["stream", *{COUNTING!r}, *run, "in", "none"]) == 0
assert main(["stream", "--end", "[ 'end' 1 ]", run[0], "empty", "ended"]) == 0
sys.argv = [*{job[1:]!r}, *run, "in", "words"]
runpy.run_path("job.py", run_name="__main__")
spark.stop()
""")
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    done = call(sys.executable, "all.py")
    assert parts(done, "words") == expected
    assert points_in(parts(done, "series")) == series
    assert parts(done, "none") == ["0"]
    assert parts(done, "ended") == ["end\t1"]
    assert "TOLONG" in done.stderr.partition("Spark failed")[2]
    assert [*Path().glob("failed/*")] == []


def test_a_character_is_escaped_wherever_it_stands_in_a_short_field():
    texts = ["x" * size + end for size in range(36) for end in ("", "\t", "\\", "\n!", "é")]
    each = "$value JSON-> 7 2 ->LIST"
    shown = call(*STREAM, "--map", "--each", each, text="\n".join(map(json.dumps, texts))).stdout
    escapes = str.maketrans({"\t": "\\t", "\\": "\\\\", "\n": "\\n"})
    assert shown == "".join(f"{text.translate(escapes)}\t7\n" for text in texts)


@pytest.mark.parametrize("reducer", [[], ["--reducer", TOTAL]])
def test_lines_that_are_written_at_once_keep_their_place_among_the_rest(reducer):
    """A record that holds a map or a nested list is copied, and written with its batch."""
    fields = {"1": "1", "'a%09'": r"a\t", "2.5": "2.5", "NULL": r"\N", "[ 1 'é' ]": "1\té"}
    fields["'7'"] = r"\S7" if reducer else "7"
    fields["{ 'k' 1 }"] = r"\P" if reducer else '{"k":1}'
    each = f"$value ' ' SPLIT <% [ {' '.join(fields)} ] 2 PICK SIZE 7 % GET 2 ->LIST %> FOREACH"
    draw = random.Random(0)
    sizes = [*range(6), 36] * 30 + [6]
    rows = [["w" * size for size in draw.choices(sizes, k=1 + n % 45)] for n in range(3000)]
    text = "".join(" ".join(row) + "\n" for row in rows)
    mapped = call(*STREAM, "--map", "--each", each, *reducer, text=text).stdout
    texts = list(fields.values())
    expected = [f"{word}\t{texts[len(word) % 7]}" for row in rows for word in row]
    assert re.sub(r"(?<=\\P).*", "", mapped).splitlines() == expected


def test_a_record_that_fails_leaves_no_line():
    each = "$value ' ' SPLIT <% DUP TOLONG 2 ->LIST %> FOREACH"
    mapped = call(*STREAM, "--map", "--each", each, text="1 2\n" * 5000 + "3 x\n")
    assert mapped.returncode != 0 and mapped.stdout == "1\t1\n2\t2\n" * 5000
