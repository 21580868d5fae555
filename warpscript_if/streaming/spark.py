"""`--run=spark`: Spark SQL's TRANSFORM pipes the lines, which no Python worker then touches."""

from __future__ import annotations

from pathlib import Path

from warpscript_if._extras import require
from warpscript_if.errors import InputError
from warpscript_if.streaming.launch import Launch
from warpscript_if.streaming.shipping import archived

# No line holds a carriage return, so each is one column. One that is only \N comes back as NULL.
_PIPED = r"""SELECT coalesce(line, '\\N') AS value FROM (
SELECT TRANSFORM(value) ROW FORMAT DELIMITED FIELDS TERMINATED BY '\r'
USING 'sh {program}' AS (line STRING) ROW FORMAT DELIMITED FIELDS TERMINATED BY '\r'
FROM {lines})"""
_INPUT = "streaming_input"


def _first_fields(count: int | None) -> str:
    return rf"substring_index(value, '\t', {count})" if count else "value"


def _query(launch: Launch, archive: Path) -> str:
    mapped = _PIPED.format(program=f"{archive.name}/map", lines=_INPUT)
    if not launch.reduces:
        return mapped
    partition = _first_fields(launch.arguments.partition_fields)
    order = _first_fields(launch.arguments.sort_fields)
    shuffled = f"(SELECT value FROM ({mapped})\nDISTRIBUTE BY {partition} SORT BY {order})"
    return _PIPED.format(program=f"{archive.name}/reduce", lines=shuffled)


def _submit(launch: Launch, archive: Path) -> None:
    sql, errors = require("pyspark.sql", "spark"), require("pyspark.errors", "spark")
    protocol = require("py4j.protocol", "spark")

    tasks = launch.arguments.reduce_tasks
    settings = {"spark.sql.shuffle.partitions": tasks} if tasks else {}
    settings.update(launch.arguments.conf)
    is_ours = sql.SparkSession.getActiveSession() is None
    spark = sql.SparkSession.builder.config(map=settings).getOrCreate()
    try:
        spark.sparkContext.addArchive(archive.as_uri())
        # Without the lookup, Spark would pass over inner folders and say nothing.
        spark.read.text(launch.globs, recursiveFileLookup=True).createOrReplaceTempView(_INPUT)
        spark.sql(_query(launch, archive)).write.text(launch.output)
    except (errors.PySparkException, protocol.Py4JJavaError) as error:
        cause = str(error).partition("\n\tat ")[0]
        raise InputError(f"Spark failed: {cause}") from error
    finally:
        if is_ours:
            spark.stop()


def run(launch: Launch) -> None:
    with archived(launch, comment="--") as archive:
        if launch.arguments.dry_run:
            print(f"-- {_INPUT} is {launch.globs}; the result goes to {launch.output!r}")
            print(_query(launch, archive))
        else:
            _submit(launch, archive)
