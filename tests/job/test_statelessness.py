"""Which jobs are cut unseen, and that no result then depends on the threads."""

import pytest

import warpscript_if as ws
from warpscript_if._engine.environment import Environment
from warpscript_if._engine.runner import Runner
from warpscript_if.job.script import stages

PARAMS = {"k": 2, "table": {"a": -1}, "nested": {"a": [1]}, "series": ws.run("[ NEWGTS ]")[0]}
COUNTER = "<% 0 'n' CSTORE $n 1 + DUP 'n' STORE %>"


@pytest.fixture
def library(tmp_path):
    (tmp_path / "lib/u").mkdir(parents=True)
    (tmp_path / "lib/u/count.mc2").write_text(COUNTER)
    return tmp_path / "lib"


def why_stateful(job, **options):
    return Runner(*stages(job), Environment(params=PARAMS, strict=True, **options)).why_stateful()


@pytest.mark.parametrize(
    "job",
    [
        ws.Job("[ $key $value SIZE $k * ]"),
        ws.Job("[ $table $value GET $nested 'a' GET 0 GET ]"),
        ws.Job("[ $key $table $value GET ABS ]"),
        ws.Job("[ $key $nested 'a' GET 1 + <% 2 * %> false LMAP ]"),
        ws.Job("[ $table $value GET [] $key +! ]"),
        ws.Job("[ $table 'a' GET NEWGTS 1 NaN NaN NaN $key ADDVALUE ]"),
        ws.Job("[ $value @f $n ]", begin="<% TRIM %> 'f' STORE $k 1 + 'n' STORE"),
        ws.Job("$value '' == <% STOP %> IFT $key 9 > <% 'far' MSGFAIL %> IFT"),
        ws.Job("$value ',' SPLIT [ 'a' NULL 'b' ] LSTORE [ $a $b ]"),
    ],
)
def test_a_job_that_cannot_tell_is_cut(job):
    assert why_stateful(job) is None


@pytest.mark.parametrize(
    ("job", "reason"),
    [
        (ws.Job("$k 1 + 'k' STORE"), "$k is carried"),
        (ws.Job("[ $k 0 ] $key 9 > <% 0 'k' STORE %> IFT"), "$k is carried"),
        (ws.Job(" @f", begin="<% $k 1 + 'k' STORE %> 'f' STORE"), "$k is carried"),
        (ws.Job("<% $value TOLONG 'k' STORE %> <% %> <% %> TRY [ $k 0 ]"), "$k is carried"),
        (ws.Job("<% STOP 1 'k' STORE %> <% %> <% %> TRY [ $k 0 ]"), "$k is carried"),
        (ws.Job("PUSHR0 $key POPR0 DROP"), "register 0 is carried"),
        (ws.Job("$table 1 $value PUT DROP"), "PUT may change a MAP"),
        (ws.Job("$nested 'a' GET 1 +! DROP"), "+! may change a LIST"),
        (ws.Job("$nested 'a' GET <% %> SORTBY DROP"), "SORTBY may change"),
        (ws.Job("$bag 1 + DROP", begin="NEWBAG 'bag' STORE"), "+ may change a VLIST"),
        (ws.Job("!$nested DROP"), "holds a MAP"),
        (ws.Job("[ 0 $series SIZE ]"), "more than plain"),
        (ws.Job("[ $t 0 ]", begin="NOW 't' STORE"), "NOW depends"),
        (ws.Job("[ $p 0 ]", begin="$.conf '.path' GET 'p' STORE"), "$.conf may be read"),
        (ws.Job("", end="[ $key $value ]"), "$key may be read"),
        (ws.Job("true <% 1 'x' STORE %> MACRO-> REVERSE ->MACRO IFT"), "->MACRO may lead"),
        (ws.Job("true <% %> 'watch' TIMED IFT"), "TIMED may lead"),
        (ws.Job("$value EVAL"), "EVAL may lead"),
        (ws.Job(" @u/count DROP"), "library"),
        (ws.Job(" @u/count DROP", begin="NULL 'u/count' STORE"), "library"),
        (ws.Job("NULL 'u/count' STORE @u/count DROP"), "library"),
        (ws.Job("[ $key $value 'UTF-8' ->BYTES ->B58 ]"), "->B58 runs on one thread"),
    ],
)
def test_what_the_proof_cannot_see_is_state(job, reason, library):
    assert reason in why_stateful(job, macros=library)


def test_a_python_function_is_state():
    ws.function("NOTEFORTEST")(lambda value: value)
    assert "NOTEFORTEST depends" in why_stateful(ws.Job("[ $key $value NOTEFORTEST ]"))


@pytest.fixture
def long_lines(tmp_path):
    (tmp_path / "a.txt").write_text(("x" * 99_999 + "\n") * 130)
    return tmp_path / "a.txt"


def test_a_library_macro_behind_a_null_counts_every_record(long_lines, library):
    job = ws.Job("[ $key @u/count ]", begin="NULL 'u/count' STORE")
    assert list(ws.read(long_lines, job, macros=library, threads=2))[-1][1] == 130


def test_macros_that_come_as_records_keep_their_state():
    emitting = ws.Job(f"[ $key {COUNTER} ]")
    counting = "0 GET 'm' STORE @m 2 ->LIST"
    records = ws.wrap([(n, n) for n in range(20_000)], emitting, reduce=counting, threads=2)
    assert list(records) == [(n, n + 1) for n in range(20_000)]


def test_macros_from_a_wrapped_script_keep_their_state(long_lines):
    inner = ws.WarpScriptInputFormat(
        {
            "warpscript.inputformat.class": "text",
            "warpscript.inputformat.script": ws.Job(f"[ $key {COUNTER} ]"),
            "mapreduce.input.fileinputformat.inputdir": long_lines,
            "mapreduce.input.fileinputformat.split.maxsize": 1_000_000,
        }
    )
    assert list(ws.wrap(inner, ws.Job("[ $key @value ]"), threads=2))[-1][1] == 130
