"""The cures that errors suggest, and the errors that must suggest none."""

import pickle
import shlex
from itertools import count

import pandas as pd
import pyarrow as pa
import pytest

import warpscript_if as ws
from warpscript_if.command.main import main

SENSORS = "examples/sensors.csv"
COUNT = "0 'n' STORE"


def failure(action):
    with pytest.raises(ws.WarpScriptError) as caught:
        action()
    return caught.value


def assert_hint(error, said):
    if said is None:
        assert error.hint is None
    else:
        assert said in error.hint
        assert str(pickle.loads(pickle.dumps(error))).endswith(f"\n  hint: {error.hint}")


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("[$city $temp]", "[$city is read as one word: each bracket"),
        ("[1 2 3]", "each bracket"),
        ("{'a' 1 }", "{'a' is read as one word"),
        ("<%1 2%>", "each bracket"),
        ("<% 1 2%>", "each bracket"),
        ("1 'a' STORE [ $a]", "each bracket"),
        ("<% 1 %> 'one' STORE [ @one]", "each bracket"),
        ("1 2+", "an operator follows"),
        ("1.5*2", "an operator follows"),
        ("1 'a' STORE 2 $a*", "an operator follows"),
        ("[ 1, 2 ]", "no commas"),
        ("[ 1 , 2 ]", "no commas"),
        ("1 'a' STORE [ $a, 2 ]", "no commas"),
        ("SQRT(4)", "no parentheses"),
        ("5 'x' STORE x", "$x"),
        ("1 + 2", "arguments come before"),
        ("[ 1 + 2 * 3 ]", "arguments come before"),
        ("1 > 2 <% %> IFT", "arguments come before"),
        ("SPLIT 'a,b' ','", "arguments come before"),
        ("NULL 2 *", "ISNULL"),
        ("2 NULL +", "ISNULL"),
        ("1.0 NULL >", "ISNULL"),
        ("NULL TOLONG", "ISNULL"),
        ("[ 1 NULL ] MAX", "ISNULL"),
        ("NEWGTS 1 NaN NaN NaN NULL ADDVALUE", "ISNULL"),
        ("NEWGTS NULL NaN NaN NaN 1 ADDVALUE", "ISNULL"),
        ("x = 5", "5 'x' STORE"),
        ("$total += 1", "5 'x' STORE"),
        ("5 x STORE", "5 'x' STORE"),
        ("5 $x STORE", "5 'x' STORE"),
        ("1 1 =", "== compares"),
        ("None", "is NULL"),
        ("30m", "30 m"),
        ("NOW 30 min -", "30 m"),
        ("1 '2024-03-01' >", "PARSETIME"),
        ("'1.5' 2.0 *", "TODOUBLE"),
        ("true <% 1 %> <% 2 %> IFT", "IFTE"),
        ("1 <% 2 %> IFT", None),
        ("[ 1 2 ] min", None),
        ("1 ->LSIT", None),
        ("'1' JSN->", None),
        ("2020-01", None),
        ("$list[0]", None),
        ("'a]' LOAD", None),
        ("script.mc2", None),
        ("$value", None),
        ("1.8 * 32 +", None),
        ("TOLONG 'n' STORE", None),
        ("DROP 1", None),
        ("true + ", None),
        ("5 NULL GET", None),
        ("NULL +", None),
        ("'it is NULL' MSGFAIL", None),
    ],
)
def test_plain_code(code, said):
    assert_hint(failure(lambda: ws.run(code)), said)


def test_a_script_that_catches_an_error_sees_no_hint():
    (caught,) = ws.run("<% NULL 2 * %> <% ERROR %> <% %> TRY")
    assert "ISNULL" not in str(caught)


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize(
    ("script", "format", "said"),
    [
        ("[ $sensor $value ]", "csv", "if sensor is a column, it needs a ws.Job"),
        ("[ $sensor $value ]", None, 'a ws.Job, and a format, such as format="csv"'),
        ("[ $key $value ]", None, "only a ws.Job has $key"),
        (ws.Job("[ $sensor $value ]"), None, "it needs a format"),
        (ws.Job("[ $city $value ]"), "csv", None),
        (ws.Job("[ $key $vaule ]"), None, None),
        (ws.Job(begin="$city"), None, None),
        (ws.Job(end="$city"), None, None),
        (ws.Job(reduce="$city"), None, None),
        (ws.Job("[ $key $value]"), None, "each bracket"),
        ("examples/csv_to_series.mc2", None, 'write "@examples/csv_to_series.mc2"'),
        (ws.Job(end="last.mc2"), None, 'write "@last.mc2"'),
        (ws.Job(reduce="sum.mc2"), None, 'write "@sum.mc2"'),
        (ws.Job("NOPE"), None, None),
    ],
)
def test_a_job(script, format, said, strict):
    assert_hint(failure(lambda: list(ws.read(SENSORS, script, format=format, strict=strict))), said)


def test_only_an_input_that_could_have_columns_is_said_to():
    assert_hint(failure(lambda: ws.wrap([(0, "a")], "$city")), None)
    assert_hint(failure(lambda: ws.wrap(pa.table({"city": ["a"]}), "$city")), "ws.Job")


def test_a_column_without_its_dollar():
    assert_hint(failure(lambda: ws.read(SENSORS, ws.Job("[ sensor 1 ]"), format="csv")), "$sensor")


@pytest.mark.parametrize(
    ("each", "said"),
    [("$sum $n + 'sum' STORE", "begin must set it"), ("'sum' $n 2 * STORE", "5 'x' STORE")],
)
def test_a_variable_with_no_value_yet(each, said):
    assert_hint(failure(lambda: list(ws.wrap([{"n": 1}], ws.Job(each, adds=["sum"])))), said)


def test_a_skipped_record_has_its_hint():
    records = ws.wrap([(0, None)], ws.Job("[ $key $value 2 * ]"), on_error="skip")
    assert not list(records)
    assert_hint(records.rejects.errors[0], "ISNULL")


@pytest.mark.parametrize(
    ("script", "part", "said"),
    [
        (ws.Job("[ $sensor $tick $value ]"), "each", "make the value a list"),
        (ws.Job("[ $sensor ]"), "each", "in a pair"),
        (ws.Job(begin=f"{COUNT} $n"), "begin", "in a pair"),
        (ws.Job(begin=COUNT, end="$n"), "end", "in a pair"),
        (ws.Job(reduce="SIZE"), "reduce", "2 ->LIST"),
        ("[ 1 2 ]", "the script", "must use up what it is given"),
        ("<% 1 %> <% DROP DROP %> IFTE", "the script", "in a pair"),
    ],
)
def test_what_is_not_a_pair(script, part, said):
    error = failure(lambda: list(ws.read(SENSORS, script, format="csv")))
    assert error.message.startswith(f"{part} must leave only [ key value ] pairs")
    assert_hint(error, said)


@pytest.mark.parametrize(
    "source", [pd.DataFrame({"a": [1]}), pa.table({"a": [1]}), [(0, 1)], enumerate(count()), 7]
)
def test_read_sends_what_is_not_paths_to_wrap(source):
    with pytest.raises(ws.InputError, match=r"use ws\.wrap"):
        ws.read(source)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("a,b;c\nd,e;f\n", "--separator ';'"),
        ("1,2\n", "--header"),
        ('a,b\n"1,500",2\n', "--types 'a=string'"),
        ("a\n1\n2\nERR\n", "--null-values ERR"),
        ("a\nkWh\n1\n2\n", "--skip-after-header 1"),
        ("a\n01/02/2024\n", "--date-format dd/MM/yyyy --timezone Europe/Paris"),
    ],
)
def test_the_option_that_an_error_names_is_the_cure(tmp_path, capsys, text, flags):
    (tmp_path / "in.csv").write_text(text)
    words = ["run", "--each", "[ $key $value ]", "--format", "csv", str(tmp_path / "in.csv")]
    assert main(words) == 1
    assert flags.split()[0].removeprefix("--") in capsys.readouterr().err.replace("_", "-")
    assert main([*words, *shlex.split(flags)]) == 0


def test_showing_records_does_not_use_them_up():
    records = ws.wrap(iter([(0, 1)]))
    assert "list()" in repr(records)
    assert list(records) == [(0, 1)]
