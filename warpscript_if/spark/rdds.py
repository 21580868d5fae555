"""Scripts over the partitions of an RDD."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Any

from warpscript_if.formats.base import pull
from warpscript_if.job.script import Code, Convention, Job
from warpscript_if.spark.shipping import Partition, Shipment
from warpscript_if.spark.values import RowForm, from_spark, wants_maps, with_rows


def map_partitions(
    script: Code | Job, *, pairs: bool = True, rows: RowForm = "list", **options: Any
) -> Callable[[Iterable[Any]], Iterator[Any]]:
    """A function for `rdd.mapPartitions`, to which each partition of (key, value) pairs is a split.

    With `pairs=False` the script has the record alone under `false`, and each level that it leaves
    is a record. A Row comes as a LIST, or with `rows="map"` as a MAP. Other options are ws.wrap's.
    """
    as_maps = wants_maps(rows)
    convention = Convention.PAIRS if pairs else Convention.VALUES
    job = Shipment(Partition("ws.spark.map_partitions"), script, options, convention)
    makes_rows = bool(job.words & {"->SPARKROW", "->SPARKTUPLE2"})

    def run_partition(records: Iterable[Any]) -> Iterator[Any]:
        adapt = partial(from_spark, job.environment, as_maps)
        if as_maps:  # a Row that is the pair itself stays one
            records = (tuple(map(adapt, each)) if pairs else adapt(each) for each in records)
        sources = partial(pull, records if pairs else enumerate(records), adapt)
        emitted = chain.from_iterable(job.sift(job.attempt(sources)))
        results = emitted if pairs else map(itemgetter(1), emitted)
        return map(with_rows, results) if makes_rows else results

    return run_partition
