"""What each interface costs beyond the script itself, in time and in memory."""

import argparse
import subprocess
import sys
import tempfile
from collections import deque
from pathlib import Path

import warpscript_if as ws
from benchmarks.inputs import input_file
from benchmarks.workloads import DATA, HERE, MAIN_JOB, best_seconds

FILTER = HERE / "jobs" / "csv_filter.mc2"
COUNT = "0 'n' CSTORE <% [ 0 $n ] %> <% DROP DROP $n 1 + 'n' STORE %> IFTE"


def show(name, figure):
    print(f"{name:<58}{figure}", flush=True)


def consume(records):
    return best_seconds(lambda: deque(records, 0), 5)


def in_new_process(setup, work):
    """The seconds that `work` takes, and the MB by which it raises the peak of resident memory."""
    peak = "int(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    program = f"import re, time; {setup}; a = {peak}; t = time.perf_counter(); {work}; "
    program += f"print(time.perf_counter() - t, ({peak} - a) / 1000, {peak} / 1000)"
    return [
        float(word) for word in subprocess.check_output([sys.executable, "-c", program]).split()
    ]


def filter_in_python(pairs):
    for _, line in pairs:
        sensor, _, text = line.split(",")
        if (value := float(text)) > 90:
            yield sensor, value * 1.8 + 32


def time_calls(readings):
    show(
        "import warpscript_if",
        f"{min(in_new_process('pass', 'import warpscript_if')[0] for _ in range(5)) * 1e3:.0f} ms",
    )
    show(
        'ws.run("1 2 +")',
        f"{best_seconds(lambda: [ws.run('1 2 +') for _ in range(10**5)], 5) * 10:.1f} µs",
    )
    lines = ws.read(readings)
    show(
        "iterating over (LONG, STRING) pairs, each",
        f"{consume(lines) / sum(map(len, lines.batches())) * 1e9:.0f} ns",
    )
    pairs = [pair for pair, _ in zip(lines, range(10**6), strict=False)]
    assert list(ws.wrap(pairs, FILTER)) == list(filter_in_python(pairs))
    ratio = best_seconds(lambda: deque(filter_in_python(pairs), 0), 5) / consume(
        ws.wrap(pairs, FILTER)
    )
    show("csv_filter on a list of tuples, beside a Python loop", f"{ratio:.1f}x")
    for script, options in [(FILTER, {}), (MAIN_JOB, {"reduce": "MERGE SORT 2 ->LIST"})]:
        # By batches, or this thread would keep the second core busy beside the one worker.
        jobs = (ws.read(readings, script, threads=n, **options) for n in (1, 2))
        one, two = (best_seconds(lambda job=job: deque(job.batches(), 0), 5) for job in jobs)
        show(f"{script.stem} on two threads, beside one", f"{one / two:.2f}x")


def time_small_files():
    with tempfile.TemporaryDirectory() as folder:
        for number in range(10_000):
            Path(folder, f"{number}.txt").write_text("a line\n")
        seconds = best_seconds(lambda: list(ws.read(folder, COUNT)), 3)
    show("a folder of 10,000 small files, each", f"{seconds * 100:.0f} µs")


def measure_memory(readings, tenth):
    setup = "import warpscript_if as ws, collections"
    for name, work in [
        ("csv_filter", f"collections.deque(ws.read(PATH, '@{FILTER}'), 0)"),
        ("csv_to_series", f"list(ws.read(PATH, '@{MAIN_JOB}', reduce='MERGE SORT 2 ->LIST'))"),
    ]:
        small, large = (
            in_new_process(f"{setup}; PATH = '{path}'", work) for path in (tenth, readings)
        )
        show(
            f"{name}: peak memory; on a tenth of the input", f"{large[2]:.0f} MB; {small[2]:.0f} MB"
        )
    script = "{} 0 999999 <% 'i' STORE [ $i $i 0.5 * ] 'user' $i TOSTRING + PUT %> FOR"
    ours = in_new_process(setup, f'kept = ws.Stack().exec("{script}")')[1]
    theirs = in_new_process(setup, "kept = {f'user{i}': [i, i * 0.5] for i in range(10**6)}")[1]
    show("1 M keys with lists of two, as a share of a dict's memory", f"{ours / theirs:.0%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    folder = parser.parse_args().data
    readings = input_file(folder, "readings.csv", 1)
    time_calls(readings)
    time_small_files()
    measure_memory(readings, input_file(folder, "readings.csv", 0.1))
