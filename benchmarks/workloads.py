"""Times the workloads beside Polars, DuckDB and Warp 10, after checking that the results agree.

Warp 10 is timed if WARP10_CLASSPATH names its jars; WARP10_JAVA may name the java to use.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import timeit
import zlib
from collections import deque
from pathlib import Path

import numpy as np

import warpscript_if as ws
from benchmarks.inputs import input_file
from warpscript_if._engine.threads import available_cores

HERE = Path(__file__).parent
MAIN_JOB = HERE / "jobs" / "csv_to_series.mc2"
RATIOS = {}


def best_seconds(work, repeats):
    return min(timeit.repeat(work, number=1, repeat=repeats))


def report(name, seconds, peer=None, peer_seconds=None):
    beside = (
        f"{peer:>8} {peer_seconds:7.3f} s {peer_seconds / seconds:6.1f}x" if peer_seconds else ""
    )
    print(f"{name:<22}{seconds:7.3f} s {beside}", flush=True)
    if peer_seconds:
        RATIOS[name, peer] = peer_seconds / seconds


def draw_chart(path):
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7, 0.24 * len(RATIOS) + 0.8), layout="constrained").subplots()
    labels = [name if name != "main" else f"main job, beside {peer}" for name, peer in RATIOS]
    colours = ["tab:orange" if name == "main" else "tab:blue" for name, _ in RATIOS]
    axes.bar_label(axes.barh(labels, RATIOS.values(), color=colours), fmt=" %.1fx")
    axes.set(
        xlabel="Times as fast as Warp 10, or as the peer named", ylim=(len(RATIOS) - 0.4, -0.6)
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.figure.savefig(path, dpi=90)


def require_agreement(agree, name, peer):
    if not agree:
        sys.exit(f"{name}: {peer} gives another result")


def with_polars(path):
    import polars as pl

    schema = {"sensor": pl.String, "tick": pl.Int64, "value": pl.Float64}
    rows = pl.scan_csv(path, has_header=False, schema=schema)
    return rows.group_by("sensor").agg(pl.col("tick", "value").sort_by("tick")).collect()


def with_duckdb(path):
    import duckdb

    query = """
        SELECT sensor, list_sort(list({tick: tick, value: value}))
        FROM read_csv(?, header = false,
                      columns = {sensor: 'VARCHAR', tick: 'BIGINT', value: 'DOUBLE'})
        GROUP BY sensor
    """
    return duckdb.sql(query, params=[str(path)]).to_arrow_table()


def columns_of_polars(frame):
    return {
        sensor: (frame["tick"][row], frame["value"][row])
        for row, sensor in enumerate(frame["sensor"])
    }


def columns_of_duckdb(table):
    return {
        sensor.as_py(): points.values.flatten()
        for sensor, points in zip(*table.columns, strict=True)
    }


def warp10(*arguments):
    """Its best warm time and a digest of its result, or nothing if it is not at hand."""
    if not (classpath := os.environ.get("WARP10_CLASSPATH")):
        return None, None
    command = [os.environ.get("WARP10_JAVA", "java"), "-cp", classpath, HERE / "Warp10Peer.java"]
    answer = json.loads(subprocess.check_output([*command, *map(str, arguments)]).splitlines()[-1])
    return answer["seconds"], answer["digest"]


def time_main_job(options):
    """Whole series, merged across splits, as a GROUP BY gives them."""
    path = input_file(options.data, "readings.csv", options.scale)

    def run():
        return list(ws.read(path, MAIN_JOB, reduce="MERGE SORT 2 ->LIST"))

    for peer, group, columns_of in [
        ("Polars", with_polars, columns_of_polars),
        ("DuckDB", with_duckdb, columns_of_duckdb),
    ]:
        ours, theirs = dict(run()), columns_of(group(path))
        same = ours.keys() == theirs.keys() and all(
            np.array_equal(series.ticks, theirs[key][0])
            and np.array_equal(series.values, theirs[key][1])
            for key, series in ours.items()
        )
        require_agreement(same, "main", peer)
        del ours, theirs
        report(
            "main",
            best_seconds(run, options.repeats),
            peer,
            best_seconds(lambda group=group: group(path), options.repeats),
        )
    seconds, _ = warp10("job", MAIN_JOB, path, available_cores(), options.repeats)
    if seconds:
        report("main", best_seconds(run, options.repeats), "Warp 10", seconds)


def digest(records):
    """As in Warp10Peer.java."""
    keys, count, total = set(), 0, 0.0
    for key, value in records:
        keys.add(key)
        value = ws.GTS.from_wrapper(value) if isinstance(value, bytes) else value
        value = zlib.crc32(value.encode()) if isinstance(value, str) else value
        count += len(value) if isinstance(value, ws.GTS) else 1
        total += value.values.sum() if isinstance(value, ws.GTS) else value
    return {"keys": len(keys), "count": count, "sum": total}


def time_job(script, options):
    """One split on each core, unmerged. The script's first line names its input."""
    path = input_file(options.data, script.read_text("utf-8").split()[1].rstrip(":"), options.scale)
    splits = 1 if path.suffix == ".gz" else available_cores()
    format_name = {".seq": "sequence", ".parquet": "parquet"}.get(path.suffix, "text")
    records = ws.read(path, script, format=format_name, split_size=path.stat().st_size // splits)
    # Warp 10 has no reader for Parquet.
    seconds, theirs = (
        (None, None)
        if path.suffix == ".parquet"
        else warp10("job", script, path, splits, options.repeats)
    )
    ours = digest(records)
    require_agreement(
        not theirs or all(math.isclose(ours[key], theirs[key]) for key in ours),
        script.stem,
        "Warp 10",
    )
    report(
        script.stem, best_seconds(lambda: deque(records, 0), options.repeats), "Warp 10", seconds
    )


def time_script(script, options):
    code = script.read_text("utf-8")
    seconds, theirs = warp10("script", script, options.repeats)
    require_agreement(theirs is None or ws.run(code) == theirs, script.stem, "Warp 10")
    report(script.stem, best_seconds(lambda: ws.run(code), options.repeats), "Warp 10", seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        help="main, jobs, scripts, idioms, or the name of one of them (default: all)",
    )
    parser.add_argument(
        "--scale", type=float, default=1, help="of the inputs, which take 2 GB at 1"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--data", type=Path, default=HERE / "data", help="where the inputs are kept"
    )
    parser.add_argument("--chart", type=Path, help="draws the ratios in this file")
    options = parser.parse_args()
    if not options.names or "main" in options.names:
        time_main_job(options)
    for folder, time_one in [("jobs", time_job), ("scripts", time_script), ("idioms", time_job)]:
        for script in sorted((HERE / folder).glob("*.mc2")):
            if not options.names or {folder, script.stem} & set(options.names):
                time_one(script, options)
    if options.chart:
        draw_chart(options.chart)
