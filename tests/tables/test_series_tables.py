"""Series to and from pandas, Polars, Arrow and numpy."""

import datetime
import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import warpscript_if as ws

LIBRARIES = pytest.mark.parametrize(
    "convert", [ws.to_arrow, ws.to_pandas, ws.to_polars, ws.to_numpy]
)
TICK = 1_700_000_000_123_456_789  # which a float cannot hold
SERIES = [
    ws.GTS("count", [TICK, TICK + 1], [2**62 + 1, -1], labels={"site": "a"}),
    ws.GTS(
        "speed",
        [TICK, TICK, TICK + 2],
        [1.5, 2.5, 3.5],
        labels={"site": "a"},
        latitudes=[48.1, None, -3.25],
        longitudes=[-4.5, None, 100.0],
        elevations=[None, 2**60 + 1, 7],
    ),
    ws.GTS("open", [1, 2], [True, False], labels={"site": "é", "x": ""}, attributes={"u": "m"}),
    ws.GTS("name", [3], ["<b>"]),
]


@LIBRARIES
@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("dates", [None, "ns"])
def test_a_round_trip_is_exact(convert, wide, dates):
    assert ws.to_series(convert(SERIES, wide=wide, dates=dates), timeunits="ns") == SERIES


@LIBRARIES
@pytest.mark.parametrize("wide", [False, True])
def test_no_series(convert, wide):
    assert ws.to_series(convert([ws.GTS("empty")], wide=wide)) == []


@LIBRARIES
def test_the_long_form_keeps_encoders_and_nan(convert):
    (encoder,) = ws.run("[ [ 2 1.0 2.0 3 1 ] [ 1 'a' ] [ 3 'ff' HEX-> ] ] ->ENCODER 'e' RENAME")
    back, gaps = ws.to_series(convert([encoder, ws.GTS("g", [1, 2], [math.nan, 1.0])]))
    assert back == encoder
    np.testing.assert_array_equal(gaps.values, [math.nan, 1.0])


def test_the_columns_are_pywarps():
    assert " ".join(ws.to_pandas(SERIES)) == (
        "class labels attributes ts lat lon elev l_value d_value b_value s_value bin_value"
    )
    assert ws.to_pandas(SERIES)["labels"][0] == {"site": "a"}
    wide = ws.to_arrow(SERIES[:2], wide=True)
    assert " ".join(wide.column_names) == (
        "ts l:site value:count value:speed lat:speed lon:speed elev:speed"
    )
    assert wide["ts"].to_pylist() == [TICK, TICK, TICK + 1, TICK + 2]
    assert wide["value:count"].to_pylist() == [2**62 + 1, None, -1, None]
    assert wide["value:speed"].to_pylist() == [1.5, 2.5, None, 3.5]


def test_the_records_of_a_job_are_series_too():
    records = ws.wrap([("k", SERIES[0])])
    assert ws.to_series(ws.to_arrow(records)) == SERIES[:1]


@pytest.mark.parametrize("labels", [{}, {"other": "labels"}])
def test_a_wide_column_has_one_type(labels):
    mixed = [ws.GTS("x", [1], [1]), ws.GTS("x", [2], [1.5], labels=labels)]
    with pytest.raises(ws.ConversionError, match="'x' differ in type"):
        ws.to_arrow(mixed, wide=True)


def test_an_ordinary_frame():
    times = pd.date_range("1970-01-01 01:00", periods=3, freq="s", tz="Europe/Paris")
    frame = pd.DataFrame({"city": ["a", "b", "a"], "wind": [1.0, None, 3.0], "n": [1, 2, 3]}, times)
    assert ws.to_series(frame, labels=["city"], timeunits="ms") == [
        ws.GTS("wind", [0, 2000], [1.0, 3.0], labels={"city": "a"}),
        ws.GTS("n", [0, 2000], [1, 3], labels={"city": "a"}),
        ws.GTS("n", [1000], [2], labels={"city": "b"}),
    ]
    days = pl.DataFrame({"day": [datetime.date(1970, 1, 2)], "x": ["a"]})
    assert ws.to_series(days) == [ws.GTS("x", [86_400_000_000], ["a"])]
    array = np.array([(5, 0.5)], [("t", "i4"), ("x", "f4")])
    assert ws.to_series(array, time="t") == [ws.GTS("x", [5], [0.5])]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"ts": pa.array([1], pa.timestamp("ns")), "x": [1]}, "not whole ticks in us"),
        ({"ts": [1.5], "x": [1]}, "not whole ticks"),
        ({"ts": [1, None], "x": [1, 2]}, "no tick"),
        ({"ts": [1], "x": [[1]]}, "values must be"),
        ({"ts": [1], "class": ["c"], "l_value": [1], "d_value": [1.0]}, "more than one value"),
        ({"when": [1], "x": [1]}, "time= must say"),
    ],
)
def test_what_would_be_lost_is_refused(columns, message):
    with pytest.raises((ws.ConversionError, ws.InputError), match=message):
        ws.to_series(columns)


@pytest.mark.parametrize("longitude", [None, math.nan])
def test_half_a_location_in_a_column_of_series_is_refused(longitude):
    gts = ws.GTS("a", [1], [2], latitudes=[48.5], longitudes=[2.5])
    table = ws.wrap([(0, gts)]).to_arrow()
    rows = table.to_pylist()
    rows[0]["value"]["longitudes"] = [longitude]
    halved = pa.Table.from_pylist(rows, table.schema)
    with pytest.raises(ws.Error, match=r"would lose the location with the latitude 48\.\d+ and"):
        list(ws.wrap(halved, ws.Job(each="[ NULL $value SIZE ]")))
