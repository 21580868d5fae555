"""Everyday jobs beside Polars, and some of them again on ten times the input.

Each figure is the median of first runs, each in a new process, whose imports are not timed. Polars
has the faster of its two engines. Every run's result is checked against the other side's.
"""

import argparse
import zlib
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pyarrow  # noqa: F401
from polars.testing import assert_frame_equal

from benchmarks.everyday_inputs import INPUTS, everyday_file
from benchmarks.everyday_jobs import WORKLOADS
from benchmarks.measuring import Cost, apart, measured
from benchmarks.workloads import DATA

ENGINES = ["in-memory", "streaming"]
AT_TEN_TIMES = ["series_parquet", "classic", "classic_shuffled"]
POINT_BYTES = 16


def checksums(series):
    """In place of the points, which are too many to send to another process."""
    rows = [
        (key, zlib.crc32(ticks.tobytes()), zlib.crc32(values.tobytes()))
        for key, ticks, values in series
    ]
    return pl.DataFrame(rows, ["key", "ticks", "values"], orient="row")


def run_ours(name, path):
    workload = WORKLOADS[name]
    if workload.columns:
        cost, table = measured(lambda: workload.read(path).to_arrow(workload.columns.split()))
        return cost, pl.from_arrow(table)
    cost, pairs = measured(lambda: list(workload.read(path)))
    return cost, checksums((key, gts.ticks, gts.values) for key, gts in pairs)


def run_polars(name, path, engine):
    workload = WORKLOADS[name]
    cost, frame = measured(lambda: workload.query(path).collect(engine=engine))
    if workload.columns:
        return cost, frame
    rows = zip(*frame.iter_columns(), strict=True)
    return cost, checksums(
        (key, times.to_numpy(), values.to_numpy()) for key, times, values in rows
    )


class Comparison(NamedTuple):
    ours: Cost
    theirs: Cost
    engine: str

    @property
    def ratio(self):
        return self.theirs.seconds / self.ours.seconds


def compare(name, options, scale, engines):
    """The sides take turns. An engine that is left far behind is not tried again."""
    path = everyday_file(options.data, WORKLOADS[name].file, scale)
    ours, theirs = [], {engine: [] for engine in engines}
    for _ in range(options.runs):
        cost, result = apart(run_ours, name, path)
        ours.append(cost)
        for engine, costs in theirs.items():
            cost, wanted = apart(run_polars, name, path, engine)
            costs.append(cost)
            assert_frame_equal(
                result, wanted, check_row_order=False, check_dtypes=False, rel_tol=1e-9
            )
        best = min(map(min, theirs.values())).seconds
        theirs = {name: costs for name, costs in theirs.items() if min(costs).seconds < 1.5 * best}
    cost, engine = min((Cost.median_of(costs), engine) for engine, costs in theirs.items())
    return Comparison(Cost.median_of(ours), cost, engine)


def report(name, scale, found, more=""):
    workload = WORKLOADS[name]
    given = INPUTS[workload.file]
    rows, ours, theirs = given.rows * scale, found.ours, found.theirs
    of_points = "" if workload.columns else f"{ours.growth / (rows * POINT_BYTES):.2f}x"
    print(
        f"{name:17}{rows / 1e6:5g} M  {given.order:14}{ours.seconds:6.2f} s{theirs.seconds:7.2f} s"
        f"{found.ratio:6.2f}x{ours.peak / 1e6:7.0f} MB{theirs.peak / 1e6:7.0f} MB"
        f"{of_points:>8}{more}",
        flush=True,
    )


def draw_chart(found, path):
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7, 0.3 * len(found) + 0.8), layout="constrained").subplots()
    titles = [WORKLOADS[name].title for name in found]
    bars = axes.barh(titles, [each.ratio for each in found.values()])
    axes.bar_label(bars, fmt=" %.1fx")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="Times as fast as Polars, on a first run", ylim=(len(found) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)
    axes.figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(WORKLOADS)} (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="of the inputs, which take 11 GB")
    parser.add_argument("--runs", type=int, default=3, help="for each median")
    parser.add_argument("--one-size", action="store_true", help="leaves out ten times the input")
    parser.add_argument("--data", type=Path, default=DATA, help="where the inputs are kept")
    parser.add_argument("--chart", type=Path, help="draws the ratios in this file")
    options = parser.parse_args()
    if unknown := set(options.names) - set(WORKLOADS):
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    print(
        f"{'Job':17}{'Rows':>7}  {'Its times':14}{'Time':>8}{'Polars':>9}{'Ratio':>7}"
        f"{'Peak':>10}{'Polars':>10}  Memory added, beside the points"
    )
    found = {}
    for name in options.names or WORKLOADS:
        found[name] = compare(name, options, options.scale, ENGINES)
        report(name, options.scale, found[name])
    if options.chart:
        draw_chart(found, options.chart)
    for name in [] if options.one_size else filter(AT_TEN_TIMES.__contains__, found):
        larger = compare(name, options, 10 * options.scale, [found[name].engine])
        growth = larger.ours.seconds / found[name].ours.seconds
        report(name, 10 * options.scale, larger, f"   {growth:.1f} times as long")
