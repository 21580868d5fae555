"""Dates, against Python's own calendar and zone reader."""

import io
import pkgutil
import random
from datetime import datetime, timedelta, timezone
from itertools import compress
from zoneinfo import ZoneInfo

import pytest

import warpscript_if as ws

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
UNITS = {"ms": 10**3, "us": 10**6, "ns": 10**9}


def test_every_zone_agrees_with_zoneinfo():
    draw = random.Random(1)
    for name in pkgutil.get_data("tzdata", "zones").decode().split():
        zone = ZoneInfo.from_file(io.BytesIO(pkgutil.get_data("tzdata", f"zoneinfo/{name}")))
        seconds = [draw.randrange(-(4 * 10**9), 6 * 10**9) for _ in range(8)]
        (found,) = ws.run(f"<% STU * '{name}' ->TSELEMENTS %> false LMAP", seconds)
        for second, elements in zip(seconds, found, strict=True):
            time = (EPOCH + timedelta(seconds=second)).astimezone(zone)
            fields, iso = time.timetuple(), time.isocalendar()
            assert elements == [*fields[:6], 0, fields.tm_yday, iso.weekday, iso.week], name


@pytest.mark.parametrize("name", ["Europe/Dublin", "America/Nuuk", "Australia/Lord_Howe"])
@pytest.mark.parametrize("year", [1970, 1996, 2024, 2105, 2106])
def test_each_hour_of_a_year_agrees_with_zoneinfo(name, year):
    zone = ZoneInfo.from_file(io.BytesIO(pkgutil.get_data("tzdata", f"zoneinfo/{name}")))
    start = int(datetime(year - 1, 12, 20, tzinfo=timezone.utc).timestamp())
    seconds = [start + 3600 * hour - early for hour in range(24 * 390) for early in (0, 1)]
    (found,) = ws.run(f"<% STU * '{name}' ->TSELEMENTS [ 3 7 9 ] SUBLIST %> false LMAP", seconds)
    times = ((EPOCH + timedelta(seconds=second)).astimezone(zone) for second in seconds)
    assert found == [[t.hour, t.timetuple().tm_yday, t.isocalendar().week] for t in times]


@pytest.mark.parametrize(("units", "per_second"), UNITS.items())
def test_each_time_unit(units, per_second):
    text = f"1969-12-31T23:59:59.{per_second - 1}Z"
    assert ws.run("-1 ISO8601 DUP TOTIMESTAMP", timeunits=units) == [text, -1]
    span = 90 * per_second + per_second // 2
    assert ws.run("'PT1M30.5S' DURATION 90.5 s STU", timeunits=units) == [span, span, per_second]


@pytest.mark.parametrize(
    ("script", "answer"),
    [
        ("[ 2000 2 28 ] 1 ADDDAYS", [2000, 2, 29]),
        ("[ 2000 1 31 ] 1 ADDMONTHS", [2000, 2, 29]),
        ("[ 1996 2 29 ] 4 ADDYEARS", [2000, 2, 29]),
        ("0 'PT-0.5S' ADDDURATION", -500_000),
        ("'PT0.000249S' DURATION", 249),
        ("'-P1DT1S' DURATION", -86_401_000_000),
        ("MINLONG ISO8601 TOTIMESTAMP", -(2**63)),
    ],
)
def test_edges(script, answer):
    assert ws.run(script) == [answer]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("'junk' DURATION", "ISO 8601 duration"),
        ("0 'P1Djunk' ADDDURATION", "ISO 8601 duration"),
        ("0 MAXLONG ADDDAYS", "too far"),
        ("0 MINLONG ADDMONTHS", "too far"),
        ("0 'PT1S' MAXLONG ADDDURATION", "too far"),
        ("[ 2000 ] MAXLONG ADDYEARS", "beyond"),
        ("[ MAXLONG ] TSELEMENTS->", "calendar"),
        ("[ 2024 3 31 2 30 ] 'Europe/Paris' TSELEMENTS->", "skips"),
        ("'+999999999-01-01T00:00:00Z' TOTIMESTAMP", "too far"),
        ("'2024-03-27 10:00:00' TOTIMESTAMP", "PARSETIME"),
        ("0 '../zoneinfo/Europe/Paris' ISO8601", "no time zone"),
        ("0 'tzdata.zi' ISO8601", "no time zone"),
    ],
)
def test_refusals(script, message):
    with pytest.raises(ws.WarpScriptError, match=message):
        ws.run(script)


@pytest.mark.parametrize(
    ("text", "pattern", "in_utc"),
    [
        ("2024-03-27 10:00:00", "yyyy-MM-dd HH:mm:ss", "2024-03-27T09:00:00"),
        ("14/Nov/2023:10:00:00 -0130", "dd/MMM/yyyy:HH:mm:ss Z", "2023-11-14T11:30:00"),
        ("20240327100000", "yyyyMMddHHmmss", "2024-03-27T09:00:00"),
        (
            "2024-07-01T10:00:00.1234567Z",
            "yyyy-MM-dd'T'HH:mm:ss.SSSX",
            "2024-07-01T10:00:00.123456",
        ),
        ("Monday, JULY 1, 24 12:05 am", "EEEE, MMMM d, yy h:mm a", "2024-06-30T22:05:00"),
        ("7/1/2024 12:05 PM", "M/d/y h:mm a", "2024-07-01T10:05:00"),
        ("Nov  4 10:00", "MMM d HH:mm[:ss[.S]]", "1970-11-04T09:00:00"),
        ("Nov 14 10:00:07.5", "MMM d HH:mm[:ss[.S]]", "1970-11-14T09:00:07.5"),
        ("2024-366", "yyyy-DDD", "2024-12-30T23:00:00"),
        ("[2024 9 o'clock Asia/Tokyo]", "'['y H 'o''clock' VV']'", "2024-01-01T00:00:00"),
        ("2024-03-31 02:30", "y-M-d H:m", "2024-03-31T01:30:00"),
        ("2024-10-27 02:30", "y-M-d H:m", "2024-10-27T00:30:00"),
    ],
)
def test_parsetime(text, pattern, in_utc):
    assert ws.run("'Europe/Paris' PARSETIME", text, pattern) == ws.run("TOTIMESTAMP", in_utc + "Z")


@pytest.mark.parametrize(
    ("text", "pattern", "message"),
    [
        ("2024/03", "yyyy-MM", "near character 5"),
        ("2024-03 and more", "yyyy-MM", "near character 8"),
        ("2023-02-29", "yyyy-MM-dd", "no such date"),
        ("2023-366", "yyyy-DDD", "no such date"),
        ("10:00", "hh:mm", "AM or PM"),
        ("02:30 PM", "HH:mm a", "24-hour clock"),
        ("2024T", "yyyyT", "letter T"),
        ("2024", "yyyy'", "unmatched"),
        ("2024", "yyyy][", "unmatched"),
        ("2024", "[" * 1000, "unmatched"),
    ],
)
def test_parsetime_refusals(text, pattern, message):
    with pytest.raises(ws.WarpScriptError, match=message):
        ws.run("'UTC' PARSETIME", text, pattern)


@pytest.mark.parametrize(
    "zone", ["Europe/Paris", "America/Havana", "Australia/Lord_Howe", "Pacific/Apia"]
)
@pytest.mark.parametrize("year", [2011, 2050])
def test_strictness_refuses_just_the_times_that_come_twice_or_never(zone, year):
    place, start = ZoneInfo(zone), datetime(year, 1, 1)
    times = [start + timedelta(minutes=30 * step) for step in range(365 * 48)]
    unclear = [
        time
        for time in times
        if time.replace(tzinfo=place).utcoffset() != time.replace(tzinfo=place, fold=1).utcoffset()
    ]
    texts = [f"{time:%Y-%m-%d %H:%M}" for time in times]
    elements = [list(time.timetuple()[:5]) for time in times]
    for reader, inputs in [
        ("'y-M-d H:m' $zone PARSETIME", texts),
        ("$zone TSELEMENTS->", elements),
    ]:
        code = f"<% DROP <% {reader} DROP false %> <% true %> <% %> TRY %> LMAP"
        (refused,) = ws.run(code, inputs, params={"zone": zone}, strict=True)
        assert list(compress(times, refused)) == unclear


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("'2024-10-27 02:30' 'y-M-d H:m' 'Europe/Paris' PARSETIME", "02:30, which comes twice"),
        ("'2024-03-31 02:30 Europe/Paris' 'y-M-d H:m VV' 'UTC' PARSETIME", "never comes"),
        ("[ 2024 10 27 2 ] 'Europe/Paris' TSELEMENTS->", "twice.*give an offset"),
        ("[ 2024 1 1 0 0 1.5 ] TSELEMENTS->", "cut 1.5 to 1"),
        ("[ 2024 1 1 0 0 0 2500000 ] TSELEMENTS->", "drop the whole seconds"),
    ],
)
def test_strictness_says_what_is_unclear(code, message):
    ws.run(code)
    with pytest.raises(ws.WarpScriptError, match=message):
        ws.run(code, strict=True)


@pytest.mark.parametrize(
    "code",
    [
        "'2024-10-27 02:30 +01' 'y-M-d H:m X' 'Europe/Paris' PARSETIME",
        "'2024-10-27T02:30+01:00[Europe/Paris]' TOTIMESTAMP",
        "'2018-11-04' 'y-M-d' 'America/Sao_Paulo' PARSETIME",
        "[ 2024 11 3 ] 'America/Havana' TSELEMENTS->",
        "'2024-10-26T02:30+02:00' TOTIMESTAMP 'Europe/Paris' 1 ADDDAYS",
    ],
)
def test_strictness_allows_times_that_are_clear(code):
    assert ws.run(code, strict=True) == ws.run(code)
