"""Groups of files on Spark, which carries the lanes of each chunk from routers to shards."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

from warpscript_if._engine.exchange import Exchange, Routed, Routing


def as_buckets(chunks: Iterable[Routed], count: int) -> Iterator[tuple[int, bytes]]:
    """Each lane that has rows, after a line that says where they come from."""
    for chunk, path, _ in chunks:
        head = json.dumps(path).encode() + b"\n"
        yield from ((lane, head + rows) for lane in range(count) if (rows := chunk.lane(lane)))


def from_pieces(batches: Iterable[Any], exchange: Exchange) -> Routing:
    """For Arrow batches of shuffle.SCHEMA."""
    pieces: list[bytes] = []
    for batch in batches:
        for piece, is_last in zip(
            *(batch[name].to_pylist() for name in ("piece", "is_last")), strict=True
        ):
            pieces.append(piece)
            if is_last:
                head, _, rows = b"".join(pieces).partition(b"\n")
                pieces.clear()
                chunk = exchange.new_chunk()
                chunk.fill(rows)
                yield Routed(chunk, json.loads(head))
