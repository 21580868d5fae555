"""Seeded, made-up files as people have them, with headers, quotes and dates. Keys come mixed."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.measuring import apart

START = 1_700_000_000_000_000
TIME, ISO = pl.Datetime("us", "UTC"), "%Y-%m-%dT%H:%M:%S%.3fZ"


def names(draw, pattern, kinds, count):
    choices = pl.Series([pattern.format(n, n * 7919 % 97) for n in range(kinds)])
    return choices.gather(draw.integers(0, kinds, count))


def times(draw, count, order, step=10_000):
    """All are distinct. Those that are nearly sorted come up to 6,000 rows out of place."""
    places = draw.permutation(count) if order == "shuffled" else np.arange(count)
    if order == "nearly sorted":
        places = np.argsort(places + draw.integers(0, 6001, count), kind="stable")
    return pl.Series(START + places * step).cast(TIME)


def readings(draw, count, order):
    sensors, values = names(draw, "plant{1}.sensor{0}", 1000, count), draw.normal(50, 20, count)
    ticks = times(draw, count, order)
    return pl.DataFrame({"sensor": sensors, "time": ticks, "value": values.round(3)})


def stations(draw, count, _):
    places = names(draw, "Stäo{0}-{1}", 413, count)
    return pl.DataFrame({"station": places, "t": draw.normal(15, 10, count).round(1)})


def clicks(draw, count, order):
    users = names(draw, "u{0:06}", count // 60 + 1, count)
    pages = names(draw, 'Shoes, size {1} "wide" #{0}', 5000, count)
    return pl.DataFrame({"time": times(draw, count, order, 4000), "user": users, "page": pages})


def channels(draw, count, order):
    levels = {f"ch{n}": draw.normal(n, 5, count).round(2) for n in range(50)}
    devices = names(draw, "d{0}", 200, count)
    return pl.DataFrame({"time": times(draw, count, order, 10**6), "device": devices, **levels})


def as_csv(frame, path):
    frame.write_csv(path, datetime_format=ISO)


def as_jsonl(frame, path):
    frame.with_columns(pl.col(TIME).dt.strftime(ISO)).write_ndjson(path)


def as_lines(frame, path, separator=","):
    """No header, and times as ticks."""
    frame.cast({TIME: pl.Int64}).write_csv(path, separator=separator, include_header=False)


class Input(NamedTuple):
    make: Callable
    rows: int
    order: str
    """Of its times."""
    write: Callable


INPUTS = {
    "readings.csv": Input(readings, 10_000_000, "nearly sorted", as_csv),
    "readings.jsonl": Input(readings, 4_000_000, "nearly sorted", as_jsonl),
    "readings.parquet": Input(readings, 10_000_000, "nearly sorted", pl.DataFrame.write_parquet),
    "sorted.txt": Input(readings, 10_000_000, "sorted", as_lines),
    "shuffled.txt": Input(readings, 10_000_000, "shuffled", as_lines),
    "stations.txt": Input(stations, 30_000_000, "none", partial(as_lines, separator=";")),
    "clicks.csv": Input(clicks, 6_000_000, "sorted", as_csv),
    "wide.csv": Input(channels, 1_000_000, "sorted", as_csv),
}


def _write(name, scale, path):
    make, rows, order, write = INPUTS[name]
    write(make(np.random.default_rng(7), int(rows * scale), order), path)


def everyday_file(folder, name, scale=1):
    """The file, which is made if it is not there yet, and read once so that it is in the cache."""
    path = folder / f"everyday-{scale:g}" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f"unfinished-{name}")
        apart(_write, name, scale, unfinished)
        unfinished.rename(path)
    with open(path, "rb") as file:
        while file.read(1 << 20):
            pass
    return path
