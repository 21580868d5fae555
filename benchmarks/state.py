"""What state= costs a batch run: python -m benchmarks state [NAME...]

Each run is a first one, in a new process. With finish=True it does the batch run's work and emits
its records. Without, it saves the groups in place of running `end`.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import warpscript_if as ws
from benchmarks import groups
from benchmarks.groups import timed, write_input
from benchmarks.spilling import apart

MEAN = ws.Job(
    begin="0.0 'mean' STORE",
    each="$mean 0.875 * $value 0.125 * + 'mean' STORE",
    end="[ NULL $mean ]",
)
OUTLIERS = ws.Job("$value 120 > <% [ $sensor $value ] %> IFT")
JOBS = {
    name: groups.WORKLOADS[name][:3] for name in ("stations", "sessions", "series_csv", "spikes")
} | {
    "no_groups": ("readings.csv", MEAN, {"format": "csv"}),
    "filter": ("readings.csv", OUTLIERS, {"format": "csv"}),
}
SIDES = ("batch", "finished", "saved")
REPEATS = 5


def seconds(name, path, side):
    _, job, options = JOBS[name]
    finish = list if job is groups.SERIES else ws.Records.to_arrow
    with tempfile.TemporaryDirectory() as folder:
        more = {} if side == "batch" else {"state": folder, "finish": side == "finished"}
        return timed(lambda: finish(ws.read(path, job, **options, **more)))[0]


def compare(name, folder):
    if not (path := folder / JOBS[name][0]).exists():
        apart(write_input, path)
    runs = [[apart(seconds, name, path, side) for side in SIDES] for _ in range(REPEATS)]
    batch, *others = np.median(runs, axis=0)
    costs = (f"{side} {each / batch:5.2f}x" for side, each in zip(SIDES[1:], others, strict=True))
    print(f"{name:12}{batch:6.2f} s   {'   '.join(costs)}", flush=True)


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or JOBS:
            compare(name, Path(folder))
