"""Runs each recipe of docs/cookbook.md alone, on more data, beside plain Python or Polars."""

import math
import random
import re
import runpy
from collections import Counter, defaultdict
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from warp10_stand_in import READ_TOKEN, WRITE_TOKEN, stand_in

import warpscript_if as ws

ROOT = Path(__file__).parents[2]
DATA = Path("examples/cookbook")
SECTIONS = dict(
    section.split("\n", 1) for section in (ROOT / "docs/cookbook.md").read_text().split("\n## ")
)
make_data = runpy.run_path(ROOT / DATA / "make_data.py")["write"]


@pytest.fixture(autouse=True)
def more_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_data(DATA, scale=300)


def code_of(title, kind="python"):
    return re.search(rf"(?s)```{kind}\b[^\n]*\n(.*?)```", SECTIONS[title])[1]


def cook(title):
    """The recipe's variables."""
    exec(code_of(title), names := {})
    return names


def table(name):
    return pl.read_csv(DATA / f"{name}.csv", try_parse_dates=True)


def assert_same(frame, expected, **options):
    assert len(expected) > 1
    assert_frame_equal(pl.from_pandas(frame), expected, check_dtypes=False, **options)


def runs_of(rows, key, gap):
    """Numbers each key's runs of rows that are no more than `gap` apart."""
    is_new = (pl.col("time").diff() > gap).fill_null(False)
    return rows.with_columns(run=is_new.cum_sum().over(key))


def test_the_data_is_what_its_script_makes(tmp_path):
    make_data(tmp_path / "small")
    made, kept = (sorted(folder.glob("*.csv")) for folder in (tmp_path / "small", ROOT / DATA))
    assert [path.read_text() for path in made] == [path.read_text() for path in kept]


def test_a_running_balance():
    balances, rows = Counter(), []
    for row in table("payments").iter_rows(named=True):
        if accepted := balances[row["account"]] + row["amount"] >= 0:
            balances[row["account"]] += row["amount"]
        rows.append({**row, "accepted": accepted, "balance": balances[row["account"]]})
    assert_same(cook("A running balance")["ledger"], pl.DataFrame(rows))


def test_sessions():
    runs = runs_of(table("clicks"), "user", timedelta(minutes=30)).group_by("user", "run")
    expected = runs.agg(start=pl.min("time"), end=pl.max("time"), clicks=pl.len()).drop("run")
    assert_same(cook("Sessions")["sessions"], expected, check_row_order=False)


def test_alarms():
    level = pl.when(pl.col("celsius") > 90).then(True).when(pl.col("celsius") < 80).then(False)
    alarms = table("temperatures").with_columns(
        alarm=level.forward_fill().fill_null(False).over("sensor")
    )
    before = pl.col("alarm").shift(fill_value=False).over("sensor")
    assert_same(cook("Alarms with hysteresis")["changes"], alarms.filter(pl.col("alarm") != before))


def test_dropping_repeats():
    last_kept, rows = {}, []
    for row in table("alerts").iter_rows(named=True):
        key = row["host"], row["message"]
        if key not in last_kept or row["time"] - last_kept[key] >= timedelta(minutes=10):
            last_kept[key] = row["time"]
            rows.append(row)
    assert_same(cook("Dropping repeats")["kept"], pl.DataFrame(rows))


def test_counters():
    step = pl.col("count").diff()
    used = pl.when(step < 0).then("count").otherwise(step).sum()
    meters = table("meters").group_by("meter", maintain_order=True)
    assert_same(
        cook("Counters that reset")["usage"], meters.agg(used=used, resets=(step < 0).sum())
    )


def metres_between(start, end):
    """By the chord between two points of a sphere."""
    points = (
        (math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat))
        for lat, lon in (map(math.radians, place) for place in (start, end))
    )
    return 2 * 6_371_000 * math.asin(math.dist(*points) / 2)


def test_trips():
    runs = runs_of(table("positions"), "van", timedelta(minutes=20)).group_by("van", "run")
    expected = [
        {
            "van": van,
            "start": trip["time"][0],
            "minutes": (trip["time"][-1] - trip["time"][0]) // timedelta(minutes=1),
            "metres": round(
                sum(metres_between(*leg) for leg in pairwise(trip["lat", "lon"].rows()))
            ),
        }
        for (van, _), trip in runs
    ]
    trips = cook("Trips from GPS points")["trips"]
    assert_same(trips, pl.DataFrame(expected), check_row_order=False)


def test_an_as_of_join():
    quotes = table("quotes").rename({"price": "quote"})
    expected = table("trades").join_asof(quotes, on="time", by="symbol", check_sortedness=False)
    assert_same(cook("An as-of join")["priced"], expected)


def test_resampling():
    means = cook("Resampling and filling gaps")["means"]
    for (sensor,), rows in table("temperatures").group_by("sensor"):
        buckets = rows.group_by_dynamic("time", every="15m", closed="right", label="right")
        sparse = buckets.agg(pl.mean("celsius"))
        expected = sparse.upsample("time", every="15m").with_columns(
            pl.col("celsius").interpolate()
        )
        ours = means[f"value:{sensor}"].dropna().tz_localize(None)
        assert len(sparse) < len(expected)
        assert_same(ours.rename("celsius").rename_axis("time").reset_index(), expected)


def test_a_daily_run():
    run, payments = cook("A daily run")["run"], table("payments").drop("time")
    payments = payments.with_columns(pl.col("account") + "2")
    for day, rows in enumerate(payments.iter_slices(500)):
        rows.write_csv(f"inbox/{day}.csv")
        run()
    expected = payments.with_columns(total=pl.col("amount").cum_sum().over("account"))
    assert_frame_equal(pl.read_parquet("totals/*.parquet")[3:], expected)


def test_following_a_log():
    job, chance = cook("Following a log")["job"], random.Random(1)
    logins = [(f"{n}s", chance.choice(["ok", "failed"]), chance.choice("abc")) for n in range(900)]
    outcomes, expected = defaultdict(lambda: ["ok"]), []
    for clock, outcome, address in logins:
        outcomes[address].append(outcome)
        if outcomes[address][-4:] == ["ok", "failed", "failed", "failed"]:
            expected.append((address, clock))
    Path("more.log").write_text("".join(" ".join(login) + "\n" for login in logins))
    with ws.read("more.log", job, follow=True) as records:
        assert [next(records) for _ in expected] == expected != []


def test_loading_a_warp10(monkeypatch):
    names, title = cook("Loading a Warp 10"), "Loading a Warp 10"
    monkeypatch.setenv("WARP10_WRITE_TOKEN", WRITE_TOKEN)
    with stand_in() as server:
        exec(code_of(title, "py").replace("http://127.0.0.1:8080/api/v0", server.url), names)
        stores = ["meters.gts", ws.Warp10(server.url, READ_TOKEN)]
        for (meter,), rows in table("meters").group_by("meter"):
            fetch = f"[ '' 'meter.count' {{ 'meter' '{meter}' }} MAXLONG -9999 ] FETCH 0 GET SORT"
            for (series,) in (ws.run(fetch, store=store) for store in stores):
                assert series.ticks.tolist() == rows["time"].dt.epoch("us").to_list()
                assert series.values.tolist() == rows["count"].to_list()


def test_the_job_that_is_tested():
    levels = random.Random(1).choices(range(1, 10_000), k=900)
    highs = [at for at, level in enumerate(levels) if level > max(levels[:at], default=0)]
    expected = ws.GTS("peaks", highs, [levels[at] for at in highs])
    assert cook("Testing a job")["peaks"](*levels) == expected
