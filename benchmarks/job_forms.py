"""The examples as Jobs, against the same in the classic form: CPU time on one thread."""

import random
import runpy
import tempfile
from collections import deque
from pathlib import Path

import warpscript_if as ws
from benchmarks.tables import seconds

EXAMPLES = Path(__file__).parent.parent / "examples"
LINES = 2_000_000
SENSORS = [f"sensor{number}" for number in range(1000)]


def run_once(records):
    return seconds(lambda: deque(records.batches(), 0), repeats=1)


def main():
    draw = random.Random(1)
    params = {"gap": 30 * 60 * 10**6, "sites": {name: name[-2:] for name in SENSORS[::2]}}
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(
            f"{draw.choice(SENSORS)},{1_700_000_000_000_000 + line * 10**6},{draw.random():.3f}\n"
            for line in range(LINES)
        )
        file.flush()
        print(f"{'':15}{'classic':>10}{'Job':>10}{'ratio':>10}")
        for name, job in runpy.run_path(EXAMPLES / "jobs.py")["JOBS"].items():
            forms = [
                ws.read(file.name, script, params=params, threads=1)
                for script in (EXAMPLES / f"{name}.mc2", job)
            ]
            rounds = [[run_once(records) for records in forms] for _ in range(7)]
            classic, parts = map(min, zip(*rounds, strict=True))
            print(f"{name:15}{classic:10.3f}{parts:10.3f}{parts / classic:10.2f}")


if __name__ == "__main__":
    main()
