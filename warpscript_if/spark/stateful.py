"""Groups of a streaming DataFrame, whose variables Spark's state store keeps.

Spark's stateful operator passes rows through pandas, which would change their types. So they go in
and come out as Arrow's own bytes.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.types import StructField, StructType

from warpscript_if import _core
from warpscript_if._engine.environment import TICKS_PER_SECOND
from warpscript_if._engine.lasting import BEFORE_ALL_TIME, resumed
from warpscript_if._engine.runner import Sources
from warpscript_if.errors import InputError
from warpscript_if.job.resuming.identity import refuse_unresumable
from warpscript_if.spark.shapes import Shape
from warpscript_if.spark.shipping import Shipment
from warpscript_if.tables.frames import rows_of

_VERSION = 1
_HEAD = struct.Struct("<BIqq")  # see docs/state.md
_CARRIED = "is_clock boolean, clock timestamp, place long, rows binary"


class _SavedGroup:
    """A Saved that has one page."""

    variables: bytes | None = None
    size = 0

    def __init__(self, data: bytes | None, now: int, has_expired: bool) -> None:
        self._page, self.position, self.now = b"", 0, now
        self._has_expired, self.last = has_expired, 0
        if data:
            version, checksum, self.position, own_now = _HEAD.unpack_from(data)
            self._page, self.now = data[_HEAD.size :], max(now, own_now)
            if version != _VERSION or zlib.crc32(self._page) != checksum:
                raise InputError("a group's state is damaged, or needs a later release", "damaged")

    def __bytes__(self) -> bytes:
        head = _HEAD.pack(_VERSION, zlib.crc32(self._page), self.position, self.now)
        return self._page and head + self._page

    def is_final(self) -> bool:
        return self._has_expired

    def other_pages(self) -> Iterator[bytes]:
        page, self._page = self._page, b""
        yield page

    def pages_wanted(self, keeper: _core.Keeper, rows: int, expired: int | None) -> Iterator[bytes]:
        return self.other_pages()

    def save_groups(self, keepers: Sequence[_core.Keeper]) -> None:
        [keeper] = keepers
        keeper.keep(next(self.other_pages()))
        if page := keeper.take_page(1):
            _, _, self._page, _, self.last = page


def _encoded(batch: Any) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return bytes(sink.getvalue().to_pybytes())


def _decoded(pieces: Iterable[bytes]) -> Iterator[Any]:
    return (batch for piece in pieces for batch in pa.ipc.open_stream(piece))


def _ticks_per_millisecond(job: Shipment) -> int:
    return TICKS_PER_SECOND[job.environment.timeunits] // 1000


def _latest_time(job: Shipment, batch: Any) -> int | None:
    """In microseconds."""
    if not (idle := job.options.get("idle")):
        return None
    times = batch[idle[0]]
    if pa.types.is_temporal(times.type):
        return pc.max(times.cast(pa.timestamp("us")).cast("int64")).as_py()  # type: ignore[no-any-return]
    latest = pc.max(times).as_py()
    return latest * 1000 // _ticks_per_millisecond(job) if isinstance(latest, int) else None


def _by_group(
    job: Shipment, keys: Sequence[str], schema: Any, batches: Iterable[Any]
) -> Iterator[Any]:
    """A row for each group of a batch, and one for the watermark.

    Only that one has a time, as Spark would drop any row that came late.
    """
    context, names = TaskContext.get(), schema.names[: len(keys)]
    for place, batch in enumerate(batches, (context.partitionId() if context else 0) << 32):
        numbered = pa.table(
            [*map(batch.column, keys), pa.array(range(len(batch)), "int64")], [*names, "n"]
        )
        groups = numbered.group_by(names, use_threads=False).aggregate([("n", "list")])
        pieces = [_encoded(batch.take(numbers.values)) for numbers in groups["n_list"]]
        count = len(pieces)
        columns = [groups[name].combine_chunks() for name in names]
        columns += [[False] * count, [None] * count, [place] * count, pieces]
        yield pa.record_batch(columns, schema=schema)
        if (latest := _latest_time(job, batch)) is not None:
            yield pa.RecordBatch.from_pylist([{"is_clock": True, "clock": latest}], schema)


def _run_group(
    job: Shipment, shape: Shape, key: tuple[Any, ...], frames: Iterable[Any], state: Any
) -> Iterator[Any]:
    pieces = (
        sorted(each for frame in frames for each in zip(frame.place, frame.rows, strict=True))
        if not key[-1]
        else []
    )
    if not (pieces or state.hasTimedOut):
        return
    idle, per_millisecond = job.options.get("idle"), _ticks_per_millisecond(job)
    watermark = state.getCurrentWatermarkMs() if idle else 0
    saved = _SavedGroup(
        bytes(state.get[0]) if state.exists else None,
        watermark * per_millisecond or BEFORE_ALL_TIME,
        state.hasTimedOut,
    )

    def sources(row: int) -> Sources:
        for batch in _decoded(bytes(rows) for _, rows in pieces):
            yield rows_of(batch, row, job.input.selected), None
            row += len(batch)

    attempts = job.attempt(partial(sources, saved.position), resumed(job.mapper, saved))
    output = list(map(_encoded, shape.fill(job.sift(attempts), job.environment)))
    if not (data := bytes(saved)):
        state.remove()
    else:
        state.update((bytearray(data),))
    if data and idle:  # Spark waits for its watermark to pass this
        state.setTimeoutTimestamp(max((saved.last + idle[1] - 1) // per_millisecond, watermark, 1))
    if output:
        yield pd.DataFrame({"rows": output})


def in_groups(stream: DataFrame, job: Shipment, keys: Sequence[str], shape: Shape) -> DataFrame:
    refuse_unresumable(job.job, {})
    names = [f"key{place}" for place in range(len(keys))]
    fields = [
        StructField(name, stream.schema[key].dataType)
        for name, key in zip(names, keys, strict=True)
    ]
    schema = StructType([*fields, *stream.sparkSession.createDataFrame([], _CARRIED).schema])
    carried = stream.mapInArrow(
        partial(_by_group, job, keys, Shape.declared(schema).schema), schema
    )
    expires = "idle" in job.options
    grouped = (carried.withWatermark("clock", "0 seconds") if expires else carried).groupBy(
        *names, "is_clock"
    )
    emitted = grouped.applyInPandasWithState(
        lambda key, frames, state: _run_group(job, shape, key, frames, state),
        "rows binary",
        "variables binary",
        "append",
        "EventTimeTimeout" if expires else "NoTimeout",
    )
    return emitted.mapInArrow(
        lambda batches: _decoded(piece.as_py() for batch in batches for piece in batch["rows"]),
        shape.for_spark,
    )
