"""Serving Pig: what its protocols cannot carry, and then Apache Pig itself."""

import io
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import maven
import pyarrow as pa
import pytest

import warpscript_if as ws
from warpscript_if.pig import WarpScriptRun, outputSchema, serving


def answer(schema, function, request=b"|_\n"):
    output = io.BytesIO()
    source = io.BufferedReader(io.BytesIO(request))
    serving.serve_function(outputSchema(schema)(function), source, output)
    return output.getvalue()


def stream(schema, call, requests=b"|_\n"):
    output = io.BytesIO()
    serving.serve_stream(call, schema, io.BytesIO(requests), output)
    return output.getvalue()


@pytest.mark.parametrize(
    "request_",
    [
        b"Ca|_\nCb|_\n",
        b"Ca|\t_b|_\n",
        b"Ca|,_Cb|_\n",
        b"|(_Ca|_\n",
        b"|[_Ca#Cb#Cc|]_|_\n",
        b"|[_Ca|-_|]_|_\n",
        b"|(_" * 5000 + b"|_\n",
    ],
    ids=lambda request: repr(request[:20]),
)
def test_a_request_with_markers_in_its_text_is_refused(request_):
    with pytest.raises(ws.ConversionError, match="cannot be taken apart"):
        answer("n: long", lambda *fields: 1, request_)


def test_rows_of_changing_width_are_refused():
    with pytest.raises(ws.ConversionError, match="cannot be taken apart"):
        stream("n: long", lambda *fields: (1,), b"Ca|_\nCa|\t_Cb|_\n")


def test_a_map_may_hold_hashes_that_leave_no_doubt():
    reply = answer("t: chararray", lambda map: repr(map), b"|[_Ca#b#C#fff|,_Cc##|-_|]_|_\n")
    assert reply == b"{'a#b': '#fff', 'c#': None}|_\n"


UNFIT = [
    ("n: long", 1.5),
    ("n: long", 2**63),
    ("n: int", 2**31),
    ("n: long", True),
    ("d: double", 2**53 + 1),
    ("f: float", 1e39),
    ("b: boolean", "yes"),
    ("t: chararray", b"\xff"),
    ("t: chararray", "\ud800"),
    ("t: chararray", "a\rb"),
    ("t: tuple(a: long)", (1, 2)),
    ("t: tuple()", (1,)),
    ("b: bag{}", [(1,)]),
    ("m: map[]", {"a#": "b"}),
]


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        *UNFIT,
        ("t: chararray", "a|_\nb"),
        ("t: chararray", "|-_"),
        ("t: chararray", "long\n" * 1000),
        ("t: (a: bytearray)", (b"|,_",)),
        ("m: map[]", {"a": 1}),
        ("m: map[]", {"a": None}),
        ("m: map[]", {"a": "#"}),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_result_that_pig_would_misread_is_refused(schema, value):
    with pytest.raises(ws.ConversionError, match="cannot give Pig"):
        answer(schema, lambda: value)


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        *UNFIT,
        ("t: chararray", ""),
        ("t: chararray", "a\tb"),
        ("t: chararray", "a\nb"),
        ("t: (a: chararray)", ("a,b",)),
        ("t: (a: chararray)", (None,)),
        ("m: [chararray]", {"a": ""}),
        ("a: long, b: long", 1),
    ],
    ids=ascii,
)
def test_a_row_that_stream_would_misread_is_refused(schema, value):
    with pytest.raises(ws.ConversionError, match="cannot give Pig"):
        stream(schema, lambda: (value,))


def test_untyped_rows_are_refused():
    with pytest.raises(ws.ConversionError, match="PigStreamingUDF"):
        stream("n: long", lambda *fields: (1,), b"a\t1\n")


@pytest.mark.parametrize("schema", ["a: lung", "a: (b: long", "a: long,", "a: long, b: long", ""])
def test_a_bad_schema_is_refused(schema):
    with pytest.raises(ws.InputError):
        outputSchema(schema)


@dataclass
class Reading:
    at: int
    group: str


@dataclass
class Load:
    order: str
    count: int
    mean: float
    ok: bool


@dataclass
class Everything:
    first: Reading
    readings: list[Reading]
    counts: dict[str, list[int]]
    pair: tuple[bytes, float]


NESTED = "[ 1 [ 'a' ] [[ 1 ]] ] [] {} { 'a' [ 1.0 ] } { 'a' { 'b' NULL } } NEWBAG NULL true"
TEXTS = ["tab\there", "two\nlines\n", "\\t \\\\ \\e \\N", "\\N", "'\"$x😀|_#,(", "", None]
ROWS = [(text, [-(2**63) + n, 0.1 * n, n % 2 == 0]) for n, text in enumerate(TEXTS)]
ROWS += [("nulls", [None] * 3), ("far", [2**63 - 1, float("-inf"), True])]

FUNCTIONS = """
from warpscript_if.pig import WarpScriptRun, outputSchema
run = WarpScriptRun()

@outputSchema("stack: tuple(text: chararray, n: long, x: double, ok: boolean)")
def row(code, *fields):
    return run(code, *fields)

@outputSchema("NESTED_RESULT")
def nested(*fields):
    print("not for Pig")
    return run("@nest.mc2", *fields)

@outputSchema("text: chararray")
def text(field):
    return field
""".replace(
    "NESTED_RESULT",
    "stack: (b: {(n: long, t: (s: chararray))}, none: {(n: long)}, m: [chararray], e: [chararray], "
    "raw: bytearray, at: datetime, big: biginteger)",
)

SCRIPT = """
SET pig.streaming.udf.python.command '{python} -m warpscript_if.pig';
REGISTER 'functions.py' USING streaming_python AS ws;
DEFINE show `{python} -m warpscript_if pig show.mc2 --returns hex:chararray`
    INPUT(stdin USING org.apache.pig.impl.streaming.PigStreamingUDF());
DEFINE nest `{python} -m warpscript_if pig streamed.mc2 --returns {streamed}`
    INPUT(stdin USING org.apache.pig.impl.streaming.PigStreamingUDF());

{load}
loaded = STREAM load_ THROUGH show;
STORE loaded INTO 'loaded';

{times}
STORE times INTO 'times';

called = FOREACH load_ GENERATE FLATTEN(ws.row('', ws.text(order_), count, mean, ok));
called = STREAM called THROUGH show;
STORE called INTO 'called';

one = FILTER load_ BY order_ == 'far';
nested = FOREACH one GENERATE FLATTEN(ws.nested(
    TOBAG(TOTUPLE(1, 'a'), TOTUPLE(2, 'b,c')),
    ToDate('2024-02-29T01:02:03.004+01:00'), (biginteger)'12345678901234567890123'));
nested = FOREACH nested GENERATE b, none, m, e, raw, ToString(at), (chararray)big;
nested = STREAM nested THROUGH show;
STORE nested INTO 'nested';

streamed = STREAM load_ THROUGH nest
    AS (b: {{(n: long, s: chararray)}}, m: [double], none: {{(n: long)}});
streamed = STREAM streamed THROUGH show;
STORE streamed INTO 'streamed';

stack = LOAD 'unread' AS {stack};
DESCRIBE stack;
everything = LOAD 'unread' AS {everything};
DESCRIBE everything;
"""


@pytest.fixture(scope="module")
def pig(needs, tmp_path_factory):
    """The folder in which Apache Pig has run SCRIPT, and what it printed."""
    jars = needs(
        "Java and Maven", maven.class_path("org.apache.pig:pig:0.18.0", maven.HADOOP_CLIENT)
    )
    folder = tmp_path_factory.mktemp("pig")
    data = folder / "it's $a, [b] {c}*.tsv"
    schema = ws.schema.of(Load)
    ws.wrap(ROWS).write(data, schema=schema.arrow())
    (folder / "times.tsv").write_text(
        "1970-01-01T01:00:01.250+01:00\t1969-12-31\t00:00:02.000001\n"
        "1969-12-31T23:59:59\t-5\t7\n-7\t\\N\t00:01:00\n"
    )
    times = pa.schema({"at": pa.timestamp("us"), "day": pa.date32(), "clock": pa.time64("us")})
    script = SCRIPT.format(
        times=ws.schema.of(times, name="times").pig_load(folder / "times.tsv"),
        python=Path(sys.executable).name,
        load=schema.pig_load(data),
        streamed="'b:{(n:long,s:chararray)},m:[double],none:{(n:long)}'",
        stack=ws.run(f"{NESTED} PIGSCHEMA")[-1],
        everything=ws.schema.of(Everything).pig(),
    )
    files = {
        "script.pig": script,
        "functions.py": FUNCTIONS,
        "show.mc2": "DEPTH ->LIST REVERSE ->PICKLE ->HEX",
        "nest.mc2": "[ 'big' 'at' 'bag' ] STORE $big $at '0a00ff' HEX-> {} { 'k' 'v,w' } NEWBAG "
        "NEWBAG $bag <% LIST-> DROP 1 ->LIST 2 ->LIST + %> FOREACH",
        "streamed.mc2": "'text' STORE CLEAR $text 'far' == "
        "<% NEWBAG { 'a' NaN 'b' NULL } [[ [ NULL '' ] [ 1 'x y' ] ]] %> IFT",
    }
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    return folder, run_pig(jars, folder)


def run_pig(jars, folder):
    command = ["java", "-Xmx1g", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8", "-cp", jars]
    command += [f"-Djava.io.tmpdir={folder}", f"-Duser.home={folder}", "org.apache.pig.Main"]
    command += [f"-D{key}={folder}" for key in ("hadoop.tmp.dir", "pig.temp.dir")]
    command += ["-x", "local", "-d", "WARN", "script.pig"]
    variables = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(Path(ws.__file__).parent.parent),
    }
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def stored(pig, name):
    lines = [line for part in (pig[0] / name).glob("part-*") for line in part.read_text().split()]
    return [WarpScriptRun()("HEX-> PICKLE->", line)[0] for line in lines]


@pytest.mark.outside
@pytest.mark.parametrize("name", ["loaded", "called"])
def test_pig_loads_a_jobs_output_and_passes_it_through_a_udf(pig, name):
    assert stored(pig, name) == [(text, *rest) for text, rest in ROWS]


@pytest.mark.outside
def test_pig_loads_ticks_and_iso_times(pig):
    (part,) = (pig[0] / "times").glob("part-*")
    assert part.read_text() == "1250000\t-86400000000\t2000001\n-1000000\t-5\t7\n-7\t\t60000000\n"


@pytest.mark.outside
def test_pig_passes_nested_values_through_a_udf(pig):
    bag, at = ((1, ("a",)), (2, ("b,c",))), "2024-02-29T01:02:03.004+01:00"
    assert stored(pig, "nested") == [
        (bag, (), {"k": "v,w"}, {}, b"\n\0\xff", at, "12345678901234567890123")
    ]


@pytest.mark.outside
def test_pig_reads_nested_values_from_a_stream(pig):
    (row,) = stored(pig, "streamed")
    assert repr(row) == "(((None, ''), (1, 'x y')), {'a': nan, 'b': None}, ())"


@pytest.mark.outside
def test_pig_parses_the_schemas(pig):
    assert pig[1].splitlines() == [
        "stack: {top: boolean,l2: bytearray,l3: {()},l4: map[map[]],l5: map[(f1: double)],"
        "l6: map[],l7: (),l8: (f1: long,f2: (f1: chararray),f3: {()})}",
        "everything: {first: (at: long,group_: chararray),readings: {(at: long,group_: chararray)},"
        "counts: map[{(f1: long)}],pair: (f1: bytearray,f2: double)}",
    ]
