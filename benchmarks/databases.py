"""SQL tables, as ratios of this process's CPU time to that of SQLAlchemy's loop over the rows.

python -m benchmarks databases [URL...], where each URL is a PostgreSQL server's (needs psycopg)
"""

import sys
import tempfile

import sqlalchemy

import warpscript_if as ws
from benchmarks.tables import NOTHING, seconds

ROWS = 500_000
QUERY = f"""
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS})
SELECT 'sensor-' || (i % 1000) AS sensor, i AS tick, CAST(i AS REAL) / 7 AS reading FROM n
"""


def compare(url):
    def peer():
        with sqlalchemy.create_engine(url).connect() as connection:
            for _ in connection.execution_options(yield_per=2048).execute(sqlalchemy.text(QUERY)):
                pass

    taken = seconds(lambda: list(ws.read_table(url, QUERY, NOTHING, threads=1)))
    name = url.partition(":")[0]
    print(f"{name:32}{taken / ROWS * 1e9:6.0f} ns a row{taken / seconds(peer):7.2f}x")


def main():
    with tempfile.NamedTemporaryFile() as empty:
        for url in f"sqlite:///{empty.name}", *sys.argv[1:]:
            compare(url)
