"""Series as Python makes and reads them, wrappers, and what strict mode refuses."""

import contextlib
import math
import pickle
import random

import numpy as np
import pytest

import warpscript_if as ws

MIXED = """NEWENCODER 'mixed' RENAME
    [ 1 7 ] ADDVALUE [ 2 48.5 -4.5 10 'two' ] ADDVALUE [ 3 2.5 ] ADDVALUE"""


def test_a_gts_holds_its_columns():
    gts = ws.GTS(
        "speed",
        np.array([30, 10], "int32"),
        [1, 2.5],
        labels={"car": "a"},
        attributes={"unit": "m/s"},
        latitudes=[48.5, None],
        longitudes=np.array([-4.5, np.nan]),
        elevations=[None, 12.0],
    )
    script = """NEWGTS 'speed' RENAME { 'car' 'a' } RELABEL { 'unit' 'm/s' } SETATTRIBUTES
        30 48.5 -4.5 NaN 1.0 ADDVALUE 10 NaN NaN 12 2.5 ADDVALUE"""
    assert [gts] == ws.run(script)
    np.testing.assert_allclose(gts.latitudes, [48.5, np.nan])
    np.testing.assert_allclose(gts.longitudes, [-4.5, np.nan], atol=1e-7)
    np.testing.assert_equal(gts.elevations, [np.nan, 12])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2**63 - 1], [1, 2**63 - 1]),
        ([np.int8(1), 2], [1, 2]),
        (np.array([1, 2], "uint64"), [1, 2]),
        (np.array([0.5, 2], "float32"), [0.5, 2.0]),
        (np.array([1, 2], ">i8"), [1, 2]),
        (np.arange(4)[::2], [0, 2]),
        (range(2), [0, 1]),
        ([True, False], [True, False]),
        (np.array(["é", ""]), ["é", ""]),
        (("a\0", "b"), ["a\0", "b"]),
    ],
)
def test_values_keep_their_type(values, expected):
    assert repr(ws.run("VALUES", ws.GTS("a", [1, 2], values))) == repr([expected])


@pytest.mark.parametrize(
    "arguments",
    [
        {"ticks": [1.5, 2]},
        {"ticks": [math.nan, 2]},
        {"ticks": [True, False]},
        {"ticks": np.array(["2020-01-01", "2020-01-02"], "datetime64[D]")},
        {"ticks": [1]},
        {"values": [2**63, 1]},
        {"values": np.array([2**63, 1], "uint64")},
        {"values": [2**53 + 1, 0.5]},
        {"values": [1, "2"]},
        {"values": [1, True]},
        {"values": [1, None]},
        {"values": [b"a", b"b"]},
        {"values": "ab"},
        {"values": np.ones((2, 2))},
        {"values": np.ma.array([1, 2], mask=[0, 1])},
        {"latitudes": [1, 2]},
        {"latitudes": [91, 2], "longitudes": [1, 2]},
        {"latitudes": [None, 2], "longitudes": [1, 2]},
        {"elevations": [0.5, 1]},
        {"labels": {"a": 1}},
    ],
)
def test_what_would_be_lost_is_refused(arguments):
    with pytest.raises(ws.ConversionError):
        ws.GTS("a", **{"ticks": [1, 2], "values": [1, 2], **arguments})


def test_equality_is_by_content():
    gts = ws.GTS("a", [1, 2], [math.nan, 0.0], labels={"x": "1", "y": "2"})
    same = ws.GTS("a", [1, 2], [math.nan, 0.0], labels={"y": "2", "x": "1"})
    assert gts == same
    assert hash(gts) == hash(same)
    for change in [
        "'b' RENAME",
        "RSORT",
        "{ 'u' 'v' } SETATTRIBUTES",
        "ASENCODERS",
        "[ 2 -0.0 ] SETVALUE",
    ]:
        assert [gts] != ws.run(change, gts)


def test_equal_series_stay_apart_as_keys():
    (result,) = ws.run("{ NEWGTS 1 NEWGTS 2 }")
    assert list(result.values()) == [1, 2]


@pytest.mark.parametrize(
    "series",
    [
        ws.GTS(),
        ws.GTS("zeros", [0, -(2**63), 2**63 - 1], [0.0, -0.0, math.nan]),
        ws.GTS(
            "longs", range(4), [0, -(2**63), 2**63 - 1, -(2**63)], elevations=[1, 2**62, None, 1]
        ),
        ws.GTS("half \ud83d", [1, 2], ["\ude00", "\ude00"], labels={"empty": ""}),
        ws.GTS("long", range(5000), np.arange(5000) % 7 / 10),
        *ws.run(MIXED),
    ],
    ids=ascii,
)
def test_pickles_and_wrappers_lose_nothing(series):
    assert pickle.loads(pickle.dumps(series)) == series
    for wrapper in [series.to_wrapper(), *ws.run("DUP WRAP SWAP WRAPOPT", series)]:
        assert type(series).from_wrapper(wrapper) == series


def test_a_gts_does_not_take_a_wrapper_of_several_types():
    with pytest.raises(ws.InputError, match="would convert a STRING to LONG"):
        ws.GTS.from_wrapper(ws.run(MIXED)[0].to_wrapper())


@pytest.mark.parametrize("function", ["UNWRAP", "UNWRAPENCODER", "GOLDWRAP", "->GTS"])
def test_damaged_wrappers_fail_cleanly(function):
    chance = random.Random(1)
    (whole,) = ws.run(MIXED + " { 'a' 'b' } RELABEL WRAPFAST")
    for size in range(len(whole)):
        with pytest.raises(ws.WarpScriptError, match="needs a wrapper"):
            ws.run(function, whole[:size])
    for _ in range(1000):
        damaged = bytearray(whole)
        for _ in range(2):
            damaged[chance.randrange(len(whole))] = chance.randrange(256)
        with contextlib.suppress(ws.WarpScriptError):
            ws.run(function, damaged)


def test_text_reads_back_as_it_was_written():
    gts = ws.GTS(
        "a b{",
        [2, 1],
        ["it's 100%", "\n"],
        labels={"k,=": "}é"},
        attributes={"u": "v"},
        latitudes=[1.5, None],
        longitudes=[2.5, None],
        elevations=[None, -3],
    )
    assert ws.run("TOSTRING PARSE", gts) == [[gts]]


def test_nesting_has_a_limit():
    with pytest.raises(ws.WarpScriptError, match="nest at most"):
        ws.run("PARSEVALUE", "[" * 2000 + "]" * 2000)
    with pytest.raises(ws.WarpScriptError, match="nested at most"):
        ws.run("[] DUP DUP +! DROP DEDUP")


@pytest.mark.parametrize(
    "script",
    [
        "NEWGTS [ 1 1 ] ADDVALUE [ 2 2.7 ] ADDVALUE",
        "NEWGTS [ 1 1 ] ADDVALUE [ 1 'a' ] SETVALUE",
        "NEWGTS [ 1 NULL ] ADDVALUE",
        "[] [] [] [] [ 1 2.7 ] MAKEGTS",
        "[ NEWGTS [ 1 1 ] ADDVALUE NEWGTS [ 2 2.7 ] ADDVALUE ] MERGE",
        "[ NEWGTS [ 1 1 ] ADDVALUE DUP WRAP ] MERGE",
        "'1// a{} 1%0A=2// 2.7' PARSE",
        MIXED + " WRAP UNWRAP",
        MIXED + " {} ->GTS",
    ],
)
def test_strict_mode_refuses_to_lose_values(script):
    assert len(ws.run(script)) == 1
    with pytest.raises(ws.WarpScriptError, match=r"would (convert|drop) .*: "):
        ws.run(script, strict=True)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("[ 1 ] [ NaN ] [ NaN ] [ NaN ] [ 1 ] MAKEGTS TOSTRING", ["1// {}{} 1\r\n"]),
        ("'a{b=c=d}' PARSESELECTOR", ["a", {"b": "=c=d"}]),
    ],
)
def test_faults_of_warp_10_are_not_copied(script, expected):
    assert ws.run(script) == expected
