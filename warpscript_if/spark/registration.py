"""ws.spark.register, apart from the data source, which Spark 3.5 cannot import."""

from __future__ import annotations

from pyspark.sql import SparkSession

from warpscript_if.errors import InputError


def register(spark: SparkSession, name: str = "warpscript") -> None:
    """On Spark 4, makes `spark.read.format(name)` know the Python functions that exist now."""
    if not hasattr(spark, "dataSource"):
        raise InputError("spark.read.format needs Spark 4: use ws.spark.read")
    from warpscript_if.spark.data_source import with_functions

    spark.dataSource.register(with_functions(name))
