"""The picture of a long series, as a ratio of CPU time to drawing every point with matplotlib."""

import io

import numpy as np
from matplotlib.figure import Figure

import warpscript_if as ws
from benchmarks.tables import seconds

POINTS = 10_000_000


def draw_every_point(gts):
    figure = Figure(figsize=(8, 2.4), dpi=200)
    figure.subplots().plot(gts.ticks.view("datetime64[us]"), gts.values)
    figure.savefig(io.BytesIO(), format="png")


def main():
    walk = np.random.default_rng(0).normal(size=POINTS).cumsum()
    gts = ws.GTS("walk", 1_700_000_000_000_000 + 1_000_000 * np.arange(POINTS), walk)
    ours, theirs = seconds(gts._repr_html_), seconds(lambda: draw_every_point(gts))
    print(f"{POINTS:,} points: {ours:.2f} s, {theirs / ours:.1f} times as fast as matplotlib alone")
