"""Times ws.spark beside Spark itself, in one warm session: python -m benchmarks spark FILE

FILE is the workloads' readings.csv. Each time is the best wall time of four runs.
"""

import os
import sys
from pathlib import Path

import pyarrow as pa
from pyspark.sql import SparkSession, functions as F

import warpscript_if as ws
from benchmarks.workloads import best_seconds

TO_SERIES = Path(__file__).parent / "jobs/csv_to_series.mc2"
COLUMNS = "sensor string, tick long, reading double"
ROWS_TO_SERIES = ws.Job(
    begin="{} 'series' STORE",
    each="""$series $sensor CONTAINSKEY NOT <% NEWGTS $sensor PUT %> IFT
            $sensor GET $tick NaN NaN NaN $reading ADDVALUE DROP""",
    end="$series <% SIZE 2 ->LIST %> FOREACH",
)
LINES_TO_SERIES = ROWS_TO_SERIES._replace(
    each="""$value ',' SPLIT LIST-> DROP TODOUBLE 'reading' STORE TOLONG 'tick' STORE 'sensor' STORE
            """
    + ROWS_TO_SERIES.each
)


def compute(frame):
    frame.write.format("noop").mode("overwrite").save()


def count_batches(batches):
    yield pa.record_batch({"rows": [sum(map(len, batches))]})


def check_equal(ours, theirs):
    series = {key: ws.GTS.from_wrapper(value) for key, value in ours.collect()}
    columns = theirs.select("sensor", "points.tick", "points.reading")
    for row in columns.toLocalIterator():
        gts = series.pop(row.sensor)
        assert (gts.ticks.tolist(), gts.values.tolist()) == (row.tick, row.reading)
    assert not series


def compare(spark, path):
    rows = spark.read.csv(path, COLUMNS)
    lines = spark.sparkContext.newAPIHadoopFile(
        path,
        "org.apache.hadoop.mapreduce.lib.input.TextInputFormat",
        "org.apache.hadoop.io.LongWritable",
        "org.apache.hadoop.io.Text",
    )
    points = F.sort_array(F.collect_list(F.struct("tick", "reading")))
    grouped = rows.groupBy("sensor").agg(points.alias("points"))

    def read():
        return ws.spark.read(spark, path, TO_SERIES, reduce="MERGE SORT 2 ->LIST")

    check_equal(read(), grouped)
    contests = {
        "read, beside groupBy": (lambda: compute(read()), lambda: compute(grouped)),
        "map_partitions, beside counting": (
            lambda: lines.mapPartitions(ws.spark.map_partitions(LINES_TO_SERIES)).collect(),
            lambda: lines.mapPartitions(lambda pairs: [sum(1 for _ in pairs)]).collect(),
        ),
        "transform, beside counting": (
            lambda: compute(ws.spark.transform(rows, ROWS_TO_SERIES, "sensor string, size long")),
            lambda: compute(rows.mapInArrow(count_batches, "rows long")),
        ),
    }
    for name, runs in contests.items():
        ours, theirs = (best_seconds(run, 4) for run in runs)
        print(f"{name:32} {ours:6.2f} s {theirs:6.2f} s {ours / theirs:5.2f} of Spark's time")


def main():
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings = {
        "spark.driver.memory": "4g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark:
        compare(spark, sys.argv[1])
