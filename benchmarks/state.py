"""What state= costs the everyday jobs: python -m benchmarks state [NAME...]

Each figure is the median of first runs, each in a new process. With finish=True a run emits just
the batch run's records. Without, it saves the variables in place of running `end`.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow  # noqa: F401

from benchmarks.everyday_inputs import everyday_file
from benchmarks.everyday_jobs import WORKLOADS
from benchmarks.measuring import apart, measured
from benchmarks.workloads import DATA

NAMES = ["stations", "sessions", "series_csv", "spikes", "series_one_split", "wide_filter"]
FINISHES = [None, True, False]


def seconds(name, path, finish):
    workload = WORKLOADS[name]

    def run(options):
        records = workload.read(path, **options)
        return records.to_arrow() if workload.columns else list(records)

    with tempfile.TemporaryDirectory() as folder:
        cost, _ = measured(run, {} if finish is None else {"state": folder, "finish": finish})
    return cost.seconds


def report(name, path, runs):
    times = [[apart(seconds, name, path, finish) for finish in FINISHES] for _ in range(runs)]
    batch, finished, saved = np.median(times, axis=0)
    print(f"{name:17}{batch:6.2f} s{finished / batch:13.2f}x{saved / batch:7.2f}x", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(NAMES)} (default: all)")
    parser.add_argument("--runs", type=int, default=5, help="for each median")
    parser.add_argument("--data", type=Path, default=DATA, help="where the inputs are kept")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    print(f"{'Job':17}{'Batch':>8}{'finish=True':>14}{'Saved':>8}")
    for name in options.names or NAMES:
        report(name, everyday_file(options.data, WORKLOADS[name].file), options.runs)
