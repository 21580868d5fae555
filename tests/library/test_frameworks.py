"""BUCKETIZE, MAP and REDUCE on inputs larger or odder than the conformance cases have."""

import math
import random
import statistics

import pytest

import warpscript_if as ws


def series(ticks, values):
    return ws.run("'v' STORE [] [] [] $v MAKEGTS", list(ticks), list(values))[0]


def points(gts):
    return [(point[0], point[-1]) for point in gts.points()]


def mapped(gts, settings):
    return ws.run(f"'g' STORE [ $g {settings} ] MAP 0 GET", gts)[0]


def median_deviation(values):
    centre = statistics.median(values)
    return statistics.median(abs(value - centre) for value in values)


DIRECT = {
    "mapper.sum": math.fsum,
    "mapper.mean": statistics.fmean,
    "mapper.max": max,
    "mapper.min": min,
    "mapper.median": statistics.median,
    "mapper.mad": median_deviation,
    "mapper.product": math.prod,
    "mapper.count": len,
    "false mapper.var.welford": statistics.pvariance,
    "90 mapper.percentile": lambda values: sorted(values)[math.ceil(0.9 * len(values)) - 1],
}


@pytest.mark.parametrize("mapper", DIRECT)
@pytest.mark.parametrize("occurrences", [0, -1000])
def test_sliding_windows_agree_with_each_window_alone(mapper, occurrences):
    chance = random.Random(1)
    ticks = sorted(chance.sample(range(400), 150))
    values = [chance.randint(1, 40) / 16 for _ in ticks]
    result = points(mapped(series(ticks, values), f"{mapper} -60 -25 {occurrences}"))
    assert [tick for tick, _ in result] == (ticks[::-1] if occurrences else ticks)
    for tick, value in result:
        window = [v for t, v in zip(ticks, values, strict=True) if tick - 60 <= t <= tick + 25]
        assert value == pytest.approx(DIRECT[mapper](window), rel=1e-9)


@pytest.mark.parametrize("intruder", [1e300, math.inf, math.nan])
def test_a_value_that_has_left_the_window_leaves_no_trace(intruder):
    values = [0.1] * 200
    values[50] = intruder
    sums = mapped(series(range(200), values), "mapper.sum 39 0 0").values
    assert list(sums[90:]) == pytest.approx([4.0] * 110, rel=1e-12)


def test_a_product_survives_a_passing_overflow():
    gts = series(range(4), [1e300, 1e300, 1e-300, 1e-300])
    assert mapped(gts, "mapper.product 3 0 -1").values[0] == pytest.approx(1)


def test_empty_buckets_cost_nothing():
    gts = series([1, 2_000_000_000], [1, 2])
    (bucketized,) = ws.run("'g' STORE [ $g bucketizer.sum 0 1 0 ] BUCKETIZE 0 GET", gts)
    assert bucketized.buckets == (2_000_000_000, 1, 2_000_000_000)
    assert points(mapped(bucketized, "mapper.sum 1 0 0")) == [(1, 1), (2, 1), (2_000_000_000, 2)]


def test_windows_and_buckets_reach_the_ends_of_time():
    gts = series([-(2**63), 2**63 - 1], [1, 2])
    assert list(mapped(gts, "mapper.count MINLONG MINLONG 0").values) == [1, 1]
    assert list(mapped(gts, "mapper.count MAXLONG MAXLONG 0").values) == [2, 2]
    script = "'g' STORE [ $g bucketizer.sum 0 0 4 ] BUCKETIZE 0 GET VALUES"
    assert ws.run(script, gts) == [[2, 1]]


def test_reduce_merges_many_series_in_their_order():
    chance = random.Random(2)
    members = [sorted(chance.sample(range(60), chance.randint(0, 50))) for _ in range(200)]
    group = [series(ticks, [number] * len(ticks)) for number, ticks in enumerate(members)]
    (joined,) = ws.run("'l' STORE [ $l [] ',' reducer.join ] REDUCE 0 GET", group)
    assert points(joined) == [
        (tick, ",".join(str(number) for number, ticks in enumerate(members) if tick in ticks))
        for tick in range(60)
    ]


def test_welford_counts_only_the_values_that_there_are():
    group = [series([1], [9.0]), series([2], [1.0]), series([2], [3.0])]
    script = "'l' STORE [ $l [] false reducer.var.welford ] REDUCE 0 GET VALUES"
    assert ws.run(script, group) == [[0.0, 1.0]]


def test_a_count_of_calendar_buckets_keeps_the_oldest():
    day = 86_400_000_000
    gts = series([day * n for n in range(1, 6)], range(1, 6))
    script = "'g' STORE [ $g bucketizer.sum 6 d 1 - 'P1D' 3 ] BUCKETIZE.CALENDAR 0 GET"
    assert points(ws.run(script, gts)[0]) == [(3, 3), (4, 4), (5, 5)]


@pytest.mark.parametrize(
    ("place", "course"), [("1 0", 0), ("0 1", 90), ("-1 0", 180), ("0 -1", 270)]
)
def test_true_course_is_clockwise_from_north(place, course):
    gts = ws.run(f"NEWGTS 1 0 0 NaN 0 ADDVALUE 2 {place} NaN 0 ADDVALUE")[0]
    assert mapped(gts, "mapper.truecourse 1 0 -1").values[0] == pytest.approx(course, abs=1e-5)


def test_a_macro_that_gives_no_point_leaves_nothing_on_the_stack():
    script = "'g' STORE [ $g <% DROP [ NULL ] %> 0 1 0 ] BUCKETIZE 0 GET SIZE"
    assert ws.run(script, series([1, 2], [1, 2])) == [0]


@pytest.mark.parametrize(
    "call",
    [
        "[ $g $m 0 1 0 ] DUP 'p' STORE BUCKETIZE",
        "[ $g $m 0 0 0 ] DUP 'p' STORE MAP",
        "[ [ $g ] [] $m ] DUP 'p' STORE REDUCE",
    ],
)
def test_a_macro_may_change_the_series_and_the_parameters(call):
    meddle = (
        "$g 0 NaN NaN NaN 7 ADDVALUE RSORT DROP <% $p SIZE 0 > %> <% $p 0 REMOVE 2 DROPN %> WHILE"
    )
    script = f"'g' STORE <% {meddle} 7 GET %> MACROMAPPER 'm' STORE {call} 0 GET VALUES LSORT"
    assert ws.run(script, series([1, 2, 3], [4, 5, 6])) == [[4, 5, 6]]


def test_guards_nest_to_any_depth():
    guarded = "mapper.sum 1 100000 <% DROP 2 2 STRICTMAPPER %> FOR 1 0 0"
    assert points(mapped(series([1, 2], [3, 4]), guarded)) == [(2, 7)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("[ $g mapper.abs 0 1 0 ] BUCKETIZE", "cannot use mapper.abs as a bucketizer"),
        ("[ $g mapper.abs 1 0 0 ] MAP", "needs one point at a time for mapper.abs"),
        ("[ $g bucketizer.sum MAXLONG 1 0 ] BUCKETIZE", "needs a count of buckets"),
        ("[ $g bucketizer.sum 1 d 'PT0S' 0 ] BUCKETIZE.CALENDAR", "needs a positive duration"),
        ("[ $g 0 mapper.mod 0 0 0 ] MAP", "modulo 0"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(ws.WarpScriptError, match=message):
        ws.run(f"'g' STORE {call}", series([1, 2], [3, 4]))


EVERYWHERE = "'POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0))' 6 false GEO.WKT"


@pytest.mark.parametrize(
    ("mapper", "kept"),
    [
        ("'b' mapper.gt", "cd"),
        ("'b' mapper.ne 1 9 STRICTMAPPER", "acd"),
        ("2.5 mapper.lt.lat", "ab"),
        ("2 mapper.ge.elev", "bcd"),
        ("1 mapper.eq.tick", "abc"),
        ("'[bc]' mapper.regexp.match", "bc"),
        (f"{EVERYWHERE} mapper.geo.within", "abcd"),
        ("30 mapper.geo.approximate", "abcd"),
    ],
)
def test_points_that_share_a_tick_are_each_judged_alone(mapper, kept):
    gts = ws.run("[ 1 1 1 2 ] [ 1 2 3 4 ] DUP DUP [ 'a' 'b' 'c' 'd' ] MAKEGTS")[0]
    assert "".join(mapped(gts, f"{mapper} 0 0 0").values) == kept


def test_points_that_share_a_tick_keep_their_own_places():
    gts = ws.run("[ 1 1 ] [ 1 50 ] DUP DUP [ 0 ] MAKEGTS")[0]
    assert list(mapped(gts, f"{EVERYWHERE} mapper.geo.fence 0 0 0").values) == [True, False]
    assert [point[3] for point in mapped(gts, "7 mapper.replace 0 0 0").points()] == [1, 50]


def test_dedup_still_chooses_among_all_the_points_at_a_tick():
    gts = series([1, 1, 1], [1.0, 5.0, 6.0])
    assert ws.run("3.0 mapper.gt DEDUP VALUES", gts) == [[5.0]]


@pytest.mark.parametrize(
    ("mapper", "window"),
    [
        *[(mapper, "0 0") for mapper in ["2.5 mapper.mul", "mapper.tostring", "mapper.finite"]],
        *[
            (mapper, window)
            for mapper in ["0 mapper.ge", "mapper.delta", "mapper.median", "mapper.count"]
            for window in ["0 0", "1 0", "2 20", "100 100"]
        ],
    ],
)
@pytest.mark.parametrize("kind", [int, float])
def test_an_elevation_makes_no_difference_to_the_values_of_a_mapper(mapper, window, kind):
    """Without one, MAP takes a shorter way."""
    draw = random.Random(1)
    ticks = draw.sample(range(1000), 60)
    values = [kind(draw.uniform(-9, 9)) for _ in ticks]
    (elevated,) = ws.run("[ 't' 'v' ] STORE $t [] [] $t $v MAKEGTS", ticks, values)
    settings = f"{mapper} {window} 0"
    assert points(mapped(series(ticks, values), settings)) == points(mapped(elevated, settings))
