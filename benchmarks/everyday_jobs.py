"""Jobs as the manual teaches them, each with the query that gives the same in Polars.

Polars is given its schema, and warpscript_if no types.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import polars as pl

import warpscript_if as ws
from benchmarks.everyday_inputs import ISO
from benchmarks.workloads import MAIN_JOB

MINUTE = 60_000_000


def to_series(path, **options):
    job = ws.Job(
        begin="NEWGTS $sensor RENAME 'gts' STORE",
        each="$gts $time NaN NaN NaN $value ADDVALUE DROP",
        end="[ $sensor $gts SORT ]",
    )
    return ws.read(path, job, format=path.suffix[1:], group_by="sensor", **options)


SERIES_IN_A_MAP = {
    "begin": "{} 'series' STORE",
    "each": """$series $sensor CONTAINSKEY NOT <% NEWGTS $sensor RENAME $sensor PUT %> IFT
               $sensor GET $time NaN NaN NaN $value ADDVALUE DROP""",
    "end": "$series <% SORT 2 ->LIST %> FOREACH",
}


def series_in_one_split(path, **options):
    return ws.read(path, ws.Job(**SERIES_IN_A_MAP), format="csv", **options)


def classic(path):
    return ws.read(path, MAIN_JOB, reduce="MERGE SORT 2 ->LIST")


def ticks():
    """Polars reads times twice as fast by a format as by a schema."""
    return pl.col("time").str.to_datetime(ISO, time_unit="us", cache=False).dt.epoch("us")


def scan_readings(path):
    schema = {"sensor": pl.String, "time": pl.String, "value": pl.Float64}
    if path.suffix == ".parquet":
        return pl.scan_parquet(path).with_columns(pl.col("time").dt.epoch("us"))
    if path.suffix == ".txt":
        return pl.scan_csv(path, has_header=False, schema=schema | {"time": pl.Int64})
    scan = pl.scan_csv if path.suffix == ".csv" else pl.scan_ndjson
    return scan(path, schema=schema).with_columns(ticks())


def polars_series(path):
    return scan_readings(path).group_by("sensor").agg(pl.col("time", "value").sort_by("time"))


def stations(path, **options):
    """The task of the One Billion Row Challenge."""
    job = ws.Job(
        begin="$t 'low' STORE $t 'high' STORE 0.0 'sum' STORE 0 'n' STORE",
        each="""$low $t MIN 'low' STORE $high $t MAX 'high' STORE
                $sum $t + 'sum' STORE $n 1 + 'n' STORE""",
        end="[ $station [ $low $sum $n / $high ] ]",
    )
    columns = ["station", "t"]
    return ws.read(
        path, job, format="csv", separator=";", names=columns, group_by="station", **options
    )


def stations_on_lines(path):
    job = ws.Job(
        begin="{} 'all' STORE",
        each="""$value ';' SPLIT LIST-> DROP TODOUBLE 't' STORE 's' STORE $all $s GET 'r' STORE
                $r ISNULL <% $all [ $t $t $t 1 ] $s PUT DROP %>
                <% $r $r 0 GET $t MIN 0 SET $r 1 GET $t MAX 1 SET
                   $r 2 GET $t + 2 SET $r 3 GET 1 + 3 SET DROP %> IFTE""",
        end="$all <% 2 ->LIST %> FOREACH",
        reduce="""'parts' STORE
                  [ SWAP [ $parts <% DROP 0 GET %> LMAP MIN
                           0.0 $parts <% 2 GET + %> FOREACH 0 $parts <% 3 GET + %> FOREACH /
                           $parts <% DROP 1 GET %> LMAP MAX ] ]""",
    )
    return ws.read(path, job)


def polars_stations(path):
    schema = {"station": pl.String, "t": pl.Float64}
    rows = pl.scan_csv(path, separator=";", has_header=False, schema=schema)
    return rows.group_by("station").agg(low=pl.min("t"), mean=pl.mean("t"), high=pl.max("t"))


def sessions(path, **options):
    job = ws.Job(
        begin="$time 'start' STORE $time 'last' STORE 0 'n' STORE",
        each="""$time $last - 30 m >
                <% [ $user [ $start $n ] ] $time 'start' STORE 0 'n' STORE %> IFT
                $time 'last' STORE $n 1 + 'n' STORE""",
        end="[ $user [ $start $n ] ]",
    )
    return ws.read(path, job, format="csv", group_by="user", **options)


def polars_sessions(path):
    rows = pl.scan_csv(path, infer_schema=False).select("user", ticks())
    number = (pl.col("time").diff() > 30 * MINUTE).fill_null(False).cum_sum().over("user")
    groups = rows.group_by("user", number.alias("number"))
    return groups.agg(start=pl.min("time"), clicks=pl.len()).drop("number")


def spikes(path, **options):
    job = ws.Job(
        begin="$value 'mean' STORE",
        each="""$value $mean - 60.0001 > <% [ $sensor [ $time $value ] ] %> IFT
                $mean 0.875 * $value 0.125 * + 'mean' STORE""",
    )
    return ws.read(path, job, group_by="sensor", **options)


def polars_spikes(path):
    mean = pl.col("value").ewm_mean(alpha=0.125, adjust=False).shift().over("sensor")
    return scan_readings(path).filter(pl.col("value") - mean > 60.0001)


def wide_filter(path, **options):
    return ws.read(
        path, ws.Job("$ch7 18 > <% [ $device [ $ch7 $ch41 ] ] %> IFT"), format="csv", **options
    )


def polars_wide_filter(path):
    return pl.scan_csv(path).filter(pl.col("ch7") > 18).select("device", "ch7", "ch41")


class Workload(NamedTuple):
    title: str
    file: str
    read: Callable
    query: Callable
    columns: str = ""
    """The names of those of its result, unless that is series."""


_series = partial(Workload, query=polars_series)
_RANGES = "station low mean high"
WORKLOADS = {
    "series_csv": _series("CSV to series", "readings.csv", to_series),
    "series_jsonl": _series("JSON Lines to series", "readings.jsonl", to_series),
    "series_parquet": _series("Parquet to series", "readings.parquet", to_series),
    "series_one_split": _series("CSV to series, no group_by=", "readings.csv", series_in_one_split),
    "sessions": Workload(
        "Sessions from clicks", "clicks.csv", sessions, polars_sessions, "user start clicks"
    ),
    "spikes": Workload(
        "Spikes over a moving mean", "readings.parquet", spikes, polars_spikes, "sensor time value"
    ),
    "stations": Workload(
        "Least, mean and most", "stations.txt", stations, polars_stations, _RANGES
    ),
    "stations_lines": Workload(
        "The same on plain lines", "stations.txt", stations_on_lines, polars_stations, _RANGES
    ),
    "wide_filter": Workload(
        "3 columns of 52", "wide.csv", wide_filter, polars_wide_filter, "device ch7 ch41"
    ),
    "classic": _series("Classic script, sorted ticks", "sorted.txt", classic),
    "classic_shuffled": _series("Classic script, shuffled ticks", "shuffled.txt", classic),
}
