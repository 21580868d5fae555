"""Records to and from Arrow, data frames and arrays."""

import datetime as dt
import random
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import warpscript_if as ws

PLACED = ws.GTS(
    "boat",
    [1, 2],
    [1.5, 2.5],
    labels={"flag": "é"},
    attributes={"size": "9"},
    latitudes=[48.5, None],
    longitudes=[-4.25, None],
    elevations=[None, 7],
)


def records(*values, **options):
    return ws.wrap(list(enumerate(values)), **options)


def column(table, **options):
    return [row["value"] for _, row in ws.wrap(table, **options)]


@pytest.mark.parametrize(
    ("values", "arrow_type"),
    [
        ([None, 1, None, -(2**63)], pa.int64()),
        ([None, 1, 2.5], pa.float64()),
        ([True, None, False] * 7, pa.bool_()),
        (["", None, "é😀"], pa.string()),
        ([b"\x00\xff", None], pa.binary()),
        ([None, None], pa.null()),
        ([[], None, [1, None], [2]], pa.list_(pa.int64())),
        ([[[1]], [[], [2.5]]], pa.list_(pa.list_(pa.float64()))),
        ([{"a": 1, "b": "x"}, None, {"b": "y", "a": 2}], pa.struct({"a": "int64", "b": "string"})),
        ([{"a": 1}, {"b": 2}, {}], pa.map_(pa.string(), pa.int64())),
        ([{"a": 1}, None, {}], pa.map_(pa.string(), pa.int64())),
        ([{1: "a"}, {2: None}], pa.map_(pa.int64(), pa.string())),
        ([{"a": 1, "b": "x"}, {"a": 2}], pa.struct({"a": "int64", "b": "string"})),
        ([["a", 1], ["b", 2]], pa.struct({"0": "string", "1": "int64"})),
        ([{1, 2}, set()], pa.list_(pa.int64())),
        ([Decimal("1.50"), None], pa.string()),
    ],
)
def test_types_are_inferred_and_read_back(values, arrow_type):
    table = records(*values).to_arrow()
    table.validate(full=True)
    assert table.schema.types == [pa.int64(), arrow_type]
    assert column(table) == values


def test_types_are_inferred_over_all_the_output_in_one_run():
    pairs = iter([*((i, None if i < 50000 else i) for i in range(100000)), (0, 0.5)])
    values = ws.wrap(pairs).to_arrow()["value"]
    assert (values.type, values.null_count, values[-2].as_py()) == (pa.float64(), 50000, 99999)


def test_no_records_make_an_empty_table():
    assert records().to_arrow().column_names == ["key", "value"]
    assert list(records().to_pandas(columns=["a", "b", "c"])) == ["a", "b", "c"]
    assert [len(array) for array in records().to_numpy()] == [0, 0]
    assert records().to_reader().read_all().num_rows == 0


@pytest.mark.parametrize(
    ("values", "arrow_type", "message"),
    [
        ([1, "a"], None, "cannot take a STRING where it holds int64"),
        ([0.5, 2**53 + 1], None, "cannot hold 9007199254740993 exactly as float64"),
        ([1, True], None, "cannot take a BOOLEAN"),
        (["a", "\ud83d"], None, "half of a surrogate pair"),
        ([1, 1.5], pa.int64(), "cannot hold 1.5 exactly"),
        ([1, 128], pa.int8(), "cannot hold 128 exactly as int8"),
        ([1, -1], pa.uint64(), "cannot hold -1 exactly"),
        ([0.5, 0.1], pa.float32(), "cannot hold 0.1 exactly as float32"),
        ([10**6, 1], pa.timestamp("s"), "cannot hold 1 exactly as timestamps in s"),
        ([1, 2**62], pa.timestamp("ns"), "exactly"),
        ([1.25, 1.255], pa.decimal128(5, 2), "cannot hold 1.255 exactly"),
        ([999, 1000], pa.decimal128(5, 2), "cannot hold 1000 exactly"),
        ([[{"a": 1}], [{}]], pa.list_(pa.struct({"a": "int64"})), "needs a MAP that has 'a'"),
        ([{"a": 1}, {"a": 1, "b": 2}], pa.struct({"a": "int64"}), "has no field for 'b'"),
    ],
)
def test_a_record_that_does_not_fit_is_shown(values, arrow_type, message):
    schema = arrow_type and pa.schema({"key": pa.int64(), "value": arrow_type})
    with pytest.raises(ws.ConversionError, match=message) as caught:
        records(*values).to_arrow(schema=schema)
    assert caught.value.record == (None, 1, values[1])
    assert str(caught.value).startswith("the column 'value' ")


def test_a_list_that_holds_itself_is_refused():
    with pytest.raises(ws.ConversionError, match="holds itself"):
        ws.wrap([], "DROP [ 0 [] DUP DUP +! SWAP +! ]").to_arrow()


@pytest.mark.parametrize(
    ("record", "columns", "row"),
    [
        (("a", 1), ["word", "count"], {"word": "a", "count": 1}),
        (("a", [1, 2.5]), ["id", "n", "mean"], {"id": "a", "n": 1, "mean": 2.5}),
        (("a", [1, 2.5]), ["n", "value"], {"key": "a", "n": 1, "value": 2.5}),
        (("a", [1, 2]), ["key", "value"], {"key": "a", "value": [1, 2]}),
        (("a", {"y": 1, "x": 2}), ["id", "x", "y"], {"id": "a", "x": 2, "y": 1}),
        (("a", {"y": 1, "x": 2}), True, {"key": "a", "y": 1, "x": 2}),
        ((["a", 9], 2.5), ["id", "hour", "mean"], {"id": "a", "hour": 9, "mean": 2.5}),
    ],
)
def test_columns_name_the_key_and_the_items(record, columns, row):
    job = ws.wrap([record])
    assert job.to_arrow(columns).to_pylist() == job.to_polars(columns).to_dicts() == [row]
    assert job.to_pandas(columns).to_dict("records") == [row]
    assert list(job.to_pandas(columns)) == list(row)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([[1, 2], [1]], "need a value of 2 items, not 1"),
        ([[1, 2], 3], "need a LIST as the value, not a LONG"),
        ([{"a": 1, "b": 2}, {"a": 1}], "the value has no 'b'"),
        ([{"a": 1, "b": 2}, {"a": 1, "b": 2, "c": 3}], "a key that is no column"),
        ([[1, 2, 3, 4]], r"must name each item.*\[1, 2, 3, 4\]"),
    ],
)
def test_every_record_must_fit_the_columns(values, message):
    with pytest.raises(ws.ConversionError, match=message):
        records(*values).to_arrow(["id", "a", "b"])


def test_a_schema_gives_names_and_types():
    schema = pa.schema(
        {"at": pa.timestamp("us", "UTC"), "day": pa.date32(), "price": pa.decimal128(6, 2)}
    )
    table = records([1500, 86400000, Decimal("-12.5")], timeunits="ms").to_arrow(schema=schema)
    assert table.schema == schema
    at = dt.datetime(1970, 1, 1, 0, 0, 1, 500000, dt.timezone.utc)
    assert table.to_pylist() == [{"at": at, "day": dt.date(1970, 1, 2), "price": Decimal("-12.50")}]
    with pytest.raises(ws.ConversionError, match="cannot take a NULL"):
        records(None).to_arrow(schema=[pa.field("n", pa.int64(), nullable=False)])


def test_a_series_is_a_struct_or_a_wrapper():
    plain = ws.GTS("t", [5], [0.5])
    bucketized = ws.run("[ SWAP bucketizer.last 10 5 2 ] BUCKETIZE 0 GET", plain)[0]
    assert records(plain).to_arrow()["value"].to_pylist() == [
        {"name": "t", "labels": [], "attributes": [], "ticks": [5], "values": [0.5]}
    ]
    job = records(plain, PLACED, None, bucketized)
    assert job.to_arrow()["value"][1]["elevations"].as_py() == [None, 7]
    assert column(job.to_arrow()) == [plain, PLACED, None, bucketized]
    assert list(job.to_pandas()["value"]) == list(job.to_numpy()[1]) == column(job.to_arrow())
    wrapped = job.to_arrow(schema={"key": pa.int64(), "value": pa.binary()})
    assert ws.GTS.from_wrapper(wrapped["value"][1].as_py()) == PLACED


def test_pandas_and_numpy_round_nothing():
    job = records([2**62 + 1, 1, True, "a", {"k": [1]}], [None, 2.5, False, None, None])
    names = ["n", "x", "b", "s", "m"]
    frame = job.to_pandas(names)
    assert (frame["n"].dtype, frame["n"][0], frame["m"][0]) == ("Int64", 2**62 + 1, {"k": [1]})
    keys, n, x, b, s, _ = job.to_numpy(names)
    assert [array.dtype for array in (keys, n, x, b, s)] == ["i8", "O", "f8", "?", "O"]
    assert (list(n), list(x), list(b)) == ([2**62 + 1, None], [1, 2.5], [True, False])
    with pytest.raises(ws.ConversionError):
        records(0.5, 2**62 + 1).to_numpy()


def test_a_reader_streams_with_the_types_of_the_first_batches():
    late = ((i, 0.5 if i == 400000 else i) for i in range(10**9))
    reader = ws.wrap(late).to_reader()
    assert reader.read_next_batch()["value"][0].as_py() == 0
    with pytest.raises(ws.ConversionError, match="give schema="):
        reader.read_all()


def test_records_are_an_arrow_stream():
    job = records("a", "b")
    assert pa.table(job).to_pydict() == {"key": [0, 1], "value": ["a", "b"]}
    assert pl.DataFrame(job).rows() == list(job) == list(ws.wrap(job))
    schema = pa.schema({"key": pa.int8(), "value": pa.large_string()})
    assert pa.RecordBatchReader.from_stream(job, schema).read_all().schema == schema


TEXTS = ["", "a", None, "é" * 40, "twelve bytes", "thirteen byte"] * 9


@pytest.mark.parametrize(
    ("array", "values"),
    [
        *((pa.array([1, None, -100], kind), [1, None, -100]) for kind in ["i1", "i2", "i4", "i8"]),
        *((pa.array([1, None, 255], kind), [1, None, 255]) for kind in ["u1", "u2", "u4", "u8"]),
        *(
            (pa.array(np.array([-1.5, 2**-20, np.inf], kind)), [-1.5, 2**-20, np.inf])
            for kind in ["f2", "f4", "f8"]
        ),
        *((pa.array(TEXTS, kind), TEXTS) for kind in ["string", "large_string", pa.string_view()]),
        (pa.array(TEXTS).dictionary_encode(), TEXTS),
        (pa.array([b"ab", None, b"cd"], pa.binary(2)), [b"ab", None, b"cd"]),
        (pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int8(), 2)), [[1, 2], None, [3, 4]]),
        (pa.array([[], ["a"], None], pa.large_list(pa.string())), [[], ["a"], None]),
        (pa.array([{"a": 1}, None, {"a": None}]), [{"a": 1}, None, {"a": None}]),
        (pa.array([-1, 2], pa.timestamp("s", "Europe/Paris")), [-(10**6), 2 * 10**6]),
        (pa.array([0, 3000], pa.duration("ns")), [0, 3]),
        (pa.array([0, 1], pa.date32()), [0, 86400 * 10**6]),
        (pa.array([Decimal("-1.50"), Decimal(10**30)]), [Decimal("-1.50"), Decimal(10**30)]),
    ],
)
def test_arrow_types_come_in(array, values):
    table = pa.table({"value": array})
    assert column(table) == values
    assert column(table.slice(1)) == values[1:]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (pa.array([0, 2**63], pa.uint64()), "'value' of row 1 holds 9223372036854775808"),
        (pa.array([0, -1], pa.timestamp("ns")), "row 1 holds a time between two ticks"),
        (pa.array([0, 2**62], pa.timestamp("s")), "out of the range of ticks"),
        (pa.array([b"a", b"\xff"]).view(pa.string()), "not UTF-8"),
        (pa.array([(1, 2, 3)], pa.month_day_nano_interval()), "not supported"),
    ],
)
def test_what_cannot_come_in_exactly_is_refused(array, message):
    with pytest.raises(ws.InputError, match=message):
        column(pa.table({"value": array}))


def test_frames_batches_and_streams_come_in():
    table = pa.table({"a": [1, 2, 3], "b": ["x", None, "z"]})
    rows = list(enumerate(table.to_pylist()))
    stream = pa.RecordBatchReader.from_batches(table.schema, table.to_batches(2))
    frame = pl.from_arrow(table)
    for source in [table, table.to_batches()[0], stream, table.to_pandas(), frame, frame.lazy()]:
        job = ws.wrap(source)
        assert list(job) == rows
    assert list(ws.wrap(table, columns=["b"]))[2] == (2, {"b": "z"})
    with pytest.raises(ws.InputError, match="has no column 'c'"):
        ws.wrap(table, columns=["c"])


def test_a_stream_is_read_once():
    job = ws.wrap(pa.table({"a": [1]}).to_reader())
    assert len(list(job)) == 1
    with pytest.raises(ws.InputError, match="has been read"):
        list(job)


def test_the_index_of_a_pandas_frame_is_a_column_if_it_is_data():
    frame = pd.DataFrame({0: [1.5]}, index=pd.DatetimeIndex(["1970-01-01 00:00:01"], name="at"))
    assert list(ws.wrap(frame, timeunits="ms")) == [(0, {"at": 1000, "0": 1.5})]
    assert list(ws.wrap(pd.DataFrame({"a": [1, 2]}).iloc[::-1])) == [(0, {"a": 2}), (1, {"a": 1})]


@pytest.mark.parametrize("split_size", [None, 1, 7, 1000])
@pytest.mark.parametrize("streamed", [False, True])
def test_kept_strings_outlive_their_batch_and_rows_keep_their_numbers(split_size, streamed):
    chance = random.Random(1)
    words = ["w" * chance.randrange(90) for _ in range(300)]
    batches = (pa.record_batch({"word": words[i : i + 30]}) for i in range(0, 300, 30))
    stream = pa.RecordBatchReader.from_batches(pa.schema({"word": "string"}), batches)
    keep = "[] 'all' CSTORE <% $all LIST-> DROP %> <% 2 ->LIST $all SWAP +! DROP %> IFTE"
    job = ws.wrap(stream if streamed else stream.read_all(), keep, split_size=split_size)
    assert list(job) == [(i, {"word": word}) for i, word in enumerate(words)]


def test_strictness_refuses_a_map_with_two_values_for_a_key():
    table = pa.table({"m": pa.array([[(7, 1), (7, 2)]], pa.map_(pa.int8(), pa.int8()))})
    assert list(ws.wrap(table, strict=False)) == [(0, {"m": {7: 2}})]
    with pytest.raises((ws.InputError, ws.WarpScriptError), match="two values for one key, LONG 7"):
        list(ws.wrap(table))


LATE_CHANGES = [
    ([1, 0.5], [2, 1.5]),
    ([1, 0.5], [2**62 + 1, 1.5]),
    ([1, 0.5], [2, 1.5, 2.5]),
    ([1, 0.5], [None, 1.5]),
    ([1, 0.5], None),
    ([1, 2], [1.5, 2]),
    ([1, "a"], [1.5, None]),
    ([None, "a"], [[1], "b"]),
    ({"a": 1, "b": "x"}, {"a": 2}),
    ({"a": 1}, {"b": 2}),
    (1, 0.5),
    (1, Decimal("0.10")),
    (None, [1, 2]),
]


@pytest.mark.parametrize(("usual", "late"), LATE_CHANGES)
def test_a_late_value_changes_the_type_of_those_before_it(usual, late):
    count = 40_000  # several batches
    few = ws.wrap([(0, usual), (1, late)]).to_arrow()
    many = ws.wrap([*enumerate([usual] * count), (count, late)]).to_arrow()
    assert many.schema.equals(few.schema, check_metadata=True)
    assert many["key"].to_pylist() == list(range(count + 1))
    first, last = few["value"].to_pylist()
    assert many["value"].to_pylist() == [first] * count + [last]


@pytest.mark.parametrize("late", [0.5, "a", [1], None])
def test_pandas_takes_a_late_value_of_another_type(late):
    count = 40_000
    pairs = [*enumerate([7] * count), (count, late)]
    if late == "a":
        with pytest.raises(ws.ConversionError, match="cannot take a STRING"):
            ws.wrap(pairs).to_pandas()
        return
    few, many = (ws.wrap(each).to_pandas()["value"] for each in (pairs[-2:], pairs))
    assert (len(many), many.dtype) == (count + 1, few.dtype)
    assert many[-2:].reset_index(drop=True).equals(few)
    assert (many[:-1] == 7).all()
