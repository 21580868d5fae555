"""What format="csv" costs beside lines cut by SPLIT, and for each small file."""

import tempfile
from itertools import islice
from pathlib import Path

import warpscript_if as ws
from benchmarks.everyday_inputs import everyday_file
from benchmarks.everyday_jobs import SERIES_IN_A_MAP
from benchmarks.workloads import DATA, best_seconds

SMALL_FILES = 5000
SPLIT = """$value ',' SPLIT LIST-> DROP
           TODOUBLE 'value' STORE TOTIMESTAMP 'time' STORE 'sensor' STORE """
FILTER = ws.Job("$value 120 > <% [ $sensor $time ] %> IFT")


def seconds(path, job, **options):
    return best_seconds(lambda: sum(map(len, ws.read(path, job, **options).batches())), 3)


def main():
    csv = everyday_file(DATA, "readings.csv")
    for title, job in [("Series", ws.Job(**SERIES_IN_A_MAP)), ("A filter", FILTER)]:
        on_lines = seconds(csv, job._replace(each=SPLIT + job.each), skip_lines=1)
        print(f"{title:16}{seconds(csv, job, format='csv') / on_lines:6.2f}x the cost of lines")
    with tempfile.TemporaryDirectory() as folder, open(csv, "rb") as lines:
        header = next(lines)
        for number in range(SMALL_FILES):
            Path(folder, f"{number}.csv").write_bytes(header + b"".join(islice(lines, 10)))
        taken = seconds(folder, FILTER, format="csv")
    print(f"{'A small file':16}{taken / SMALL_FILES * 1e6:6.0f} µs")
