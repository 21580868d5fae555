"""Spark 4 looks in each module named pyspark_* for a DefaultSource, and registers it by itself."""

from contextlib import suppress

__all__ = ["DefaultSource"]

with suppress(ImportError):  # without pyarrow, an error here would break Spark's other sources
    from warpscript_if.spark.data_source import WarpScriptSource as DefaultSource
