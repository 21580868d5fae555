"""Jobs with order_by=, beside Polars. Each is a first run in a new process."""

import numpy as np
import polars as pl
from polars.testing import assert_series_equal

import warpscript_if as ws
from benchmarks.everyday_inputs import names, times
from benchmarks.measuring import apart, measured

ROWS = 5_000_000
SMOOTH = "$mean ISNULL <% $value %> <% $mean $value + 0.5 * %> IFTE 'mean' STORE"
BEGIN = "NULL 'mean' STORE"
SMOOTHED = pl.col("value").ewm_mean(alpha=0.5, adjust=False)
AS_OF = ws.Job(
    begin="NULL 'latest' STORE",
    each="$source 'quotes' == <% $value 'latest' STORE %> <% [ $time $latest ] %> IFTE",
)


def readings(groups, order):
    draw = np.random.default_rng(7)
    return pl.DataFrame(
        {
            "sensor": names(draw, "sensor{0}", groups, ROWS),
            "time": times(draw, ROWS, order).to_physical(),
            "priority": draw.integers(0, 10, ROWS),
            "batch": names(draw, "batch-{1}-{0}", 20_000, ROWS),
            "value": draw.normal(50, 20, ROWS),
        }
    )


def our_last(frame, by):
    job = ws.Job(SMOOTH, BEGIN, "[ $sensor $mean ]")
    return ws.wrap(frame, job, group_by="sensor", order_by=by).to_polars()["value"]


def polars_last(frame, by):
    values = pl.col("value").sort_by(by, maintain_order=True)
    last = values.ewm_mean(alpha=0.5, adjust=False).last()
    return frame.group_by("sensor", maintain_order=True).agg(last)["value"]


def our_column(frame, by):
    job = ws.Job(SMOOTH, BEGIN, adds=["mean"])
    return ws.wrap(frame, job, group_by="sensor", order_by=by).to_polars()["mean"]


def polars_column(frame, by):
    return frame.with_columns(SMOOTHED.over("sensor", order_by=by))["value"]


def quotes_and_trades(frame):
    return frame[: ROWS // 2], frame[ROWS // 2 :].drop("value")


def our_join(frame, by):
    quotes, trades = quotes_and_trades(frame)
    both = ws.union(quotes=quotes, trades=trades)
    return ws.wrap(both, AS_OF, group_by="sensor", order_by=by).to_polars()["value"]


def polars_join(frame, by):
    quotes, trades = (each.sort(by) for each in quotes_and_trades(frame))
    return trades.join_asof(quotes, on=by[0], by="sensor", check_sortedness=False)["value"]


ENGINES = {
    "last": (our_last, polars_last),
    "column": (our_column, polars_column),
    "as-of join": (our_join, polars_join),
}
CASES = [
    *(
        (job, groups, order, ["time"])
        for job in ("last", "column")
        for groups in (40, 1000, 500_000)
        for order in ("sorted", "nearly sorted", "shuffled")
    ),
    ("last", 1000, "shuffled", ["priority", "time"]),
    ("last", 1000, "shuffled", ["batch"]),
    ("as-of join", 1000, "shuffled", ["time"]),
]


def on_readings(engine, groups, order, by):
    return measured(engine, readings(groups, order), by)


def main():
    for job, groups, order, by in CASES:
        (own, result), (other, wanted) = (
            apart(on_readings, engine, groups, order, by) for engine in ENGINES[job]
        )
        assert_series_equal(result.sort(), wanted.sort(), check_names=False)
        own, other = own.seconds, other.seconds
        name = f"{job}, {groups:,} groups, {order}, by {' and '.join(by)}"
        print(f"{name:56}{own:7.2f} s   polars{other:7.2f} s{other / own:7.1f}x", flush=True)
