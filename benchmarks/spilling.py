"""reduce= past its memory, beside DuckDB under the same limit: python -m benchmarks spilling [ROWS]

The job sums the values of half as many keys as there are rows.
Each figure is the median of first runs.
"""

import sys
import tempfile
from pathlib import Path

import warpscript_if as ws
from benchmarks.measuring import Cost, apart, measured

MEMORY, RUNS = "200MB", 3
TOTALS = ws.Job("[ $name $amount ]", reduce="0 SWAP <% + %> FOREACH 2 ->LIST")
QUERY = "SELECT name, sum(amount) FROM read_csv('{}') GROUP BY name"


def write_input(path, rows):
    import duckdb

    made = f"SELECT 'key' || i * 7919 % {rows // 2} AS name, i % 1000 AS amount"
    duckdb.sql("SET enable_progress_bar = false")
    duckdb.sql(f"COPY ({made} FROM range({rows}) AS numbers(i)) TO '{path}'")


def ours(path, output, memory):
    ws.read(path, TOTALS, format="csv", memory=memory).write(output, header=False)


def with_duckdb(path, output, memory):
    import duckdb

    settings = {"memory_limit": memory, "temp_directory": str(path.parent / "duckdb")}
    connection = duckdb.connect(config=settings)
    connection.sql("SET enable_progress_bar = false")
    connection.sql(f"COPY ({QUERY.format(path)}) TO '{output}' (HEADER false)")


def same_lines(first, second):
    return sorted(first.read_bytes().splitlines()) == sorted(second.read_bytes().splitlines())


def main():
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 12_000_000
    runs = {
        f"reduce=, {MEMORY}": (ours, MEMORY),
        f"DuckDB, {MEMORY}": (with_duckdb, MEMORY),
        "reduce=, no limit": (ours, None),
    }
    with tempfile.TemporaryDirectory() as folder:
        path, outputs = Path(folder, "input.csv"), [Path(folder, f"{n}.csv") for n in range(3)]
        apart(write_input, path, rows)
        costs = {name: [] for name in runs}
        for _ in range(RUNS):
            for (name, (work, memory)), output in zip(runs.items(), outputs, strict=True):
                output.unlink(missing_ok=True)
                costs[name].append(apart(measured, work, path, output, memory)[0])
        for name, cost in zip(costs, map(Cost.median_of, costs.values()), strict=True):
            print(f"{name:20}{cost.seconds:7.2f} s{cost.peak / 1e6:7.0f} MB")
        assert outputs[0].read_bytes() == outputs[2].read_bytes()
        assert same_lines(outputs[0], outputs[1])
