"""ws.trace(failure=True): the calls that lead to a job's first failure."""

import random

import pyarrow as pa
import pytest

import warpscript_if as ws
from warpscript_if.command.main import main

SUM = ws.Job(begin="0 'sum' STORE", each="$sum 100 $n / + 'sum' STORE", end="[ 'all' $sum ]")


def rows(count, zero_at):
    return [{"user": f"u{i % 3}", "n": 0 if i == zero_at else 100} for i in range(count)]


def keys(trace):
    return [call.record[0] if call.record else call.kind for call in trace]


@pytest.mark.parametrize("form", [list, iter, pa.Table.from_pylist])
def test_the_calls_before_a_late_failure_have_their_true_state(form):
    trace = ws.trace(SUM, form(rows(30_000, 25_000)), failure=True)
    assert keys(trace) == [24_998, 24_999, 25_000]
    assert trace[-1].record == (25_000, {"n": 0})
    assert trace[-1].steps[0].stack == [25_000]
    assert trace[-1].steps[-1].code == trace.error.function == "/"


def test_records_need_no_keys_of_their_own():
    job = ws.Job(begin="0 'n' STORE", each="$n 1 + 'n' STORE $n 5000 < ASSERT [ $key $n ]")
    trace = ws.trace(job, [(None, "same")] * 6000, 2, failure=True)
    assert [call.emitted for call in trace] == [[(None, 4999)], []]


def test_an_early_failure_shows_begin():
    assert keys(ws.trace(SUM, rows(9, 1), failure=True)) == ["begin", 0, 1]
    assert keys(ws.trace(SUM._replace(begin="1 0 / 'sum' STORE"), rows(9, 1), failure=True)) == [
        "begin"
    ]


def test_a_job_that_passes_has_nothing_to_show():
    trace = ws.trace(SUM, rows(9, None), failure=True)
    assert (trace, trace.error) == ([], None)
    assert "nothing failed" in repr(trace)


@pytest.mark.parametrize(
    ("job", "options"),
    [
        (SUM, {"group_by": "user"}),
        (SUM, {"group_by": ["user", "user"]}),
        (SUM._replace(group="$user 'u0' == <% STOP %> IFT $user"), {}),
    ],
)
def test_with_groups_the_calls_are_those_of_the_group(job, options):
    trace = ws.trace(job, rows(10_000, 9001), failure=True, **options)
    assert keys(trace) == [8995, 8998, 9001]
    assert trace[-1].steps[-4].stack == [3000]
    assert trace.error.group == ("u1",)


def test_a_failure_of_end():
    job = SUM._replace(end="$user 'u1' != ASSERT")
    assert keys(ws.trace(job, rows(12, None), failure=True, group_by="user")) == [7, 10, "end"]
    assert keys(ws.trace(job, rows(11, None), failure=True)) == [9, 10, "end"]


def test_a_failure_of_group():
    trace = ws.trace(SUM._replace(group="1 $n /"), rows(99, 50), 1, failure=True)
    assert (keys(trace), trace.error.places[0].origin) == ([50], "group")


def test_a_failure_of_reduce():
    job = ws.Job(reduce="0 GET 1 SWAP / 2 ->LIST")
    trace = ws.trace(job, [(key, key - 40) for key in range(99)] * 2, 1, failure=True)
    assert [(call.kind, call.record) for call in trace] == [("reduce", (40, [0, 0]))]


def test_each_split_starts_afresh():
    trace = ws.trace(SUM, rows(99, 57), 1, failure=True, split_size=10)
    assert trace[0].steps[0].stack == [7]


def test_sorted_records_are_traced_in_their_order():
    table = [{"at": at, "n": n} for at, n in [(3, 0), (None, 50), (4, 1), (1, 25)]]
    assert keys(ws.trace(SUM, table, 2, failure=True, order_by="at")) == [3, 0]
    first = ws.trace(SUM, table[1:], order_by="at")
    assert [call.steps[-1].variables["sum"] for call in first if call.record] == [2, 6, 106]


def test_a_record_that_would_be_skipped(tmp_path):
    (path := tmp_path / "rows.csv").write_text("user,n\na,100\nshort\nb,0\nc,0\n")
    trace = ws.trace(SUM, path, 1, failure=True, format="csv", on_error="skip")
    assert trace[0].record == (2, {"user": "b", "n": 0})


@pytest.mark.parametrize("seed", range(30))
def test_the_trace_ends_with_the_error_of_the_job(seed):
    chance = random.Random(seed)
    table = [
        {"user": chance.choice(["a", None, 1, 1.0]), "at": at + chance.randrange(9), "n": 100}
        for at in range(400)
    ]
    limit = chance.randrange(1, 8)
    check = f" $sum {limit} < ASSERT "
    job = SUM._replace(**chance.choice([{"each": SUM.each + check}, {"end": check}]))
    options = chance.choice([{}, {"order_by": "at"}, {"idle": ("at", 12)}])
    with pytest.raises(ws.WarpScriptError) as caught:
        list(ws.wrap(table, job, group_by="user", **options))
    trace = ws.trace(job, table, failure=True, group_by="user", **options)
    assert repr((trace.error.record, trace.error.group)) == repr(
        (caught.value.record, caught.value.group)
    )
    assert trace[-1].steps[-1].code == "ASSERT"


def test_a_row_is_shown_with_its_columns():
    (call,) = ws.trace(ws.Job("$n 'm' STORE", adds=["m"]), rows(1, None))
    assert call.record == (0, {"n": 100, "user": "u0"})
    assert call.emitted == [(0, {"user": "u0", "n": 100, "m": 100})]


def test_the_error_says_how_to_trace_it(tmp_path, capsys):
    with pytest.raises(ws.WarpScriptError, match=r"ws.trace\(job, input, failure=True\)"):
        list(ws.wrap(rows(9, 5), SUM))
    (path := tmp_path / "numbers.txt").write_text("1\n" * 9 + "x\n")
    job = ["--each", "[ $key $value TOLONG ]", str(path), "--threads", "2"]
    assert main(["run", *job]) == 1
    assert "warpscript trace --failure" in capsys.readouterr().err
    assert main(["trace", "--failure", "-n", "1", *job]) == 1
    assert capsys.readouterr().out.startswith("── record 18 'x'")
