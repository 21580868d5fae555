"""Chunks go from the threads that read to every shard, and what the shards emit is merged."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any, NamedTuple

from warpscript_if import _core
from warpscript_if._engine.rejects import Attempts, Reject
from warpscript_if._engine.sharing import SharedWork
from warpscript_if._engine.threads import TICK_SECONDS, Control

_MOST_AHEAD = 2  # chunks that one shard may be ahead of another


class Fault(NamedTuple):
    """An error, which keeps its place among the records."""

    error: Exception
    is_skipped: bool = False
    bytes: int = 4096


class Routed(NamedTuple):
    chunk: _core.RowChunk
    path: str | None
    progress: float = 0
    """The share of the input that came before its morsel, if known. Series grow by it."""

    @property
    def bytes(self) -> int:
        return self.chunk.bytes


Routing = Generator[Routed | Fault, None, None]


class Emitted(NamedTuple):
    """What a shard has emitted up to a position. See csrc/groups/shard.h."""

    reached: int
    batch: _core.Batch | None = None
    positions: bytes = b""
    fault: Fault | None = None
    """It comes after the batch."""

    @property
    def bytes(self) -> int:
        return (self.batch.bytes if self.batch else 0) + (self.fault.bytes if self.fault else 0)


Emissions = Generator[Emitted, None, None]


class Exchange:
    """Gives each shard every chunk in turn. The one that is furthest ahead fetches the next."""

    def __init__(self, shards: int, control: Control, *, is_portable: bool = False) -> None:
        self.shards, self._control, self._is_portable = shards, control, is_portable
        self.has_had_records = False
        self._routing: Routing | None = None
        self._work: SharedWork[Any] | None = None
        self._items: deque[Routed | Fault | None] = deque()
        self._passed = 0  # those before `_items`, which every shard has done with
        self._places = [0] * shards
        self._is_fetching = False
        self._failure: Exception | None = None
        self._deferred_from = float("inf")
        self._changed = threading.Condition()
        self._spare: list[_core.RowChunk] = []

    def open(self, routing: Routing, work: SharedWork[Any] | None = None) -> None:
        """The routing may come of `work` that the shards' own threads are to do."""
        self._routing, self._work = routing, work

    @contextmanager
    def attending(self) -> Iterator[None]:
        """For a shard's thread. If it fails so do the others, which would wait for it for ever."""
        try:
            yield
        except Exception as error:
            self._failure = self._failure or error
            raise
        finally:
            if self._work:
                self._work.leave()

    def close(self) -> None:
        """Stops the threads that read. A shard that is waiting for them does so as it wakes."""
        with self._changed:
            routing, self._routing = self._routing, None
            is_fetching = self._is_fetching
            self._changed.notify_all()
        if routing and not is_fetching:
            routing.close()

    def new_chunk(self) -> _core.RowChunk:
        try:
            return self._spare.pop()
        except IndexError:
            return _core.RowChunk(self.shards, self._is_portable)

    def give_back(self, chunk: _core.RowChunk) -> None:
        chunk.clear()
        self._spare.append(chunk)

    def defer(self) -> None:
        """Has every shard hold its output back, from the first item that none has had.

        One that did so alone would leave the others' output waiting for it, and so their input.
        """
        with self._changed:
            self._deferred_from = min(self._deferred_from, self._passed + len(self._items))

    def is_deferred_after(self, shard: int) -> bool:
        """The item that a shard has now."""
        return self._places[shard] + 1 >= self._deferred_from

    def _fetch(self, routing: Routing) -> None:
        item: Routed | Fault | None
        try:
            item = next(routing, None)
        except Exception as error:
            item = Fault(error)
        with self._changed:
            self._items.append(item)
            self.has_had_records |= isinstance(item, Routed)
            self._is_fetching = False
            is_closed = not self._routing
            self._changed.notify_all()
        if is_closed:
            routing.close()

    def _item(self, number: int) -> Routed | Fault | None:
        while True:
            with self._changed:
                if self._failure:
                    raise self._failure
                if self._control.cancelled or not (routing := self._routing):
                    raise RuntimeError("this job's threads have been stopped")
                if number < self._passed + len(self._items):
                    return self._items[number - self._passed]
                may_fetch = not self._is_fetching and len(self._items) <= _MOST_AHEAD
                self._is_fetching |= may_fetch
                state = self._passed, len(self._items)
            if may_fetch:
                self._fetch(routing)
            elif not (self._work and self._work.help()):
                with self._changed:
                    if state == (self._passed, len(self._items)) and self._routing:
                        self._changed.wait(TICK_SECONDS)

    def _pass(self, shard: int) -> None:
        with self._changed:
            self._places[shard] += 1
            if min(self._places) > self._passed:
                self._passed += 1
                if isinstance(item := self._items.popleft(), Routed):
                    self.give_back(item.chunk)
                self._changed.notify_all()

    def items(self, shard: int) -> Iterator[Routed | Fault]:
        """They end with the first fault that is not skipped."""
        while item := self._item(self._places[shard]):
            yield item
            if isinstance(item, Fault) and not item.is_skipped:
                return
            self._pass(shard)


def merged(streams: Sequence[Emissions]) -> Attempts:
    """The records and faults of all the shards, by their positions."""
    with ExitStack() as stack:
        for stream in streams:
            stack.enter_context(closing(stream))
        heads = {stream: head for stream in streams if (head := next(stream, None))}
        while heads:
            stream = min(heads, key=lambda each: heads[each].reached)
            reached, batch, _, fault = heads[stream]
            parts = tuple((head.batch, head.positions) for head in heads.values() if head.batch)
            if parts and len(streams) > 1:
                batch = _core.merge_outputs(parts, reached)
            if batch:
                yield batch
            if fault and not fault.is_skipped:
                raise fault.error
            if fault:
                yield Reject(fault.error.with_traceback(None))  # type: ignore[arg-type]
            del batch, parts, heads[stream]
            if head := next(stream, None):
                heads[stream] = head
