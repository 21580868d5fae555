"""`--map` with a WarpScript stage, beside the same mapper as a plain Python loop."""

import os
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

LINES = 4_000_000  # about 128 MB, which is what Hadoop gives a task
STREAM = [sys.executable, "-m", "warpscript_if", "stream", "--map"]
SERIES = Path(__file__).parent.parent / "examples/csv_to_series.mc2"

# The loops do not escape what they write, which the WarpScript stages do.
MAPPERS = {
    "words": (
        ["--each", "$value ',' SPLIT <% 1 2 ->LIST %> FOREACH"],
        """
for line in sys.stdin:
    for word in line.rstrip("\\n").split(","):
        write(f"{word}\\t1\\n")
""",
    ),
    "fields": (
        ["--each", "$value ',' SPLIT LIST-> DROP SWAP DROP TODOUBLE 1.8 * 32 + 2 ->LIST"],
        """
for line in sys.stdin:
    sensor, tick, value = line.split(",")
    write(f"{sensor}\\t{float(value) * 1.8 + 32}\\n")
""",
    ),
    "csv_to_series": (
        [str(SERIES), "--reducer", "MERGE SORT 2 ->LIST"],
        """
import json
series = {}
for line in sys.stdin:
    sensor, tick, value = line.split(",")
    series.setdefault(sensor, []).append((int(tick), float(value)))
for sensor, points in series.items():
    write(f"{sensor}\\t{json.dumps(sorted(points))}\\n")
""",
    ),
}


def seconds(command, path, runs):
    """The least CPU time, user and system, of a whole process."""
    unusual = ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if name not in unusual}

    def once():
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        with open(path, "rb") as lines:
            subprocess.run(
                command, stdin=lines, stdout=subprocess.DEVNULL, env=environment, check=True
            )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return min(once() for _ in range(runs))


def as_loop(body):
    indented = body.replace("\n", "\n    ")
    return [sys.executable, "-c", f"import sys\ndef run(write):{indented}\nrun(sys.stdout.write)"]


def main():
    ours = seconds([*STREAM, str(SERIES)], os.devnull, 10)
    bare = seconds([sys.executable, "-c", ""], os.devnull, 10)
    print(f"{'start':14} {ours * 1000:6.0f} ms, Python alone {bare * 1000:6.0f} ms")
    chance = random.Random(0)
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(
            f"sensor{chance.randrange(100)},{1700000000000000 + line},{chance.uniform(0, 99):.2f}\n"
            for line in range(LINES)
        )
        file.flush()
        for name, (arguments, loop) in MAPPERS.items():
            ours = seconds([*STREAM, *arguments], file.name, 3)
            theirs = seconds(as_loop(loop), file.name, 2)
            print(f"{name:14} {ours:6.2f} s, a loop {theirs:6.2f} s: {theirs / ours:.1f}x")
