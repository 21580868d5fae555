"""Times jobs, scripts and idioms beside Warp 10, after checking that the results agree.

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

import warpscript_if as ws
from benchmarks.inputs import input_file
from warpscript_if._engine.threads import available_cores

HERE = Path(__file__).parent
MAIN_JOB = HERE / "jobs" / "csv_to_series.mc2"
DATA = HERE / "data"


def best_seconds(work, repeats):
    return min(timeit.repeat(work, number=1, repeat=repeats))


def report(name, seconds, peer=None, peer_seconds=None):
    beside = (
        f"{peer:>8} {peer_seconds:7.3f} s {peer_seconds / seconds:6.1f}x" if peer_seconds else ""
    )
    print(f"{name:<22}{seconds:7.3f} s {beside}", flush=True)


def require_agreement(agree, name, peer):
    if not agree:
        sys.exit(f"{name}: {peer} gives another result")


def warp10(*arguments):
    """Its best warm time and a digest of its result, or nothing if it is not at hand."""
    if not (classpath := os.environ.get("WARP10_CLASSPATH")):
        return None, None
    command = [os.environ.get("WARP10_JAVA", "java"), "-cp", classpath, HERE / "Warp10Peer.java"]
    answer = json.loads(subprocess.check_output([*command, *map(str, arguments)]).splitlines()[-1])
    return answer["seconds"], answer["digest"]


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
        help="jobs, scripts, idioms, or the name of one of them (default: all)",
    )
    parser.add_argument(
        "--scale", type=float, default=1, help="of the inputs, which take 2.6 GB at 1"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--data", type=Path, default=DATA, help="where the inputs are kept")
    options = parser.parse_args()
    for folder, time_one in [("jobs", time_job), ("scripts", time_script), ("idioms", time_job)]:
        for script in sorted((HERE / folder).glob("*.mc2")):
            if not options.names or {folder, script.stem} & set(options.names):
                time_one(script, options)
