"""Runs the splits of a job on threads, and gives their batches in input order."""

from __future__ import annotations

import atexit
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any, Generic, Protocol, TypeVar

from warpscript_if import _core

Batches = Generator[_core.Batch, None, None]

MOST_QUEUED_BYTES = 8 << 20  # for each thread
TICK_SECONDS = 0.1
_PATIENCE_SECONDS = 0.25  # for a thread that is inside one long call to come out


def is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Control:
    """What the threads of one run of a job share: its cancellation and its progress."""

    def __init__(
        self, on_tick: Callable[[Control], None] | None = None, *, is_live: bool = False
    ) -> None:
        self.is_live = is_live
        """Someone waits for each record, and not only for them all."""
        self.cancelled = False
        self.spare_threads = 0
        """Those that the job has no split for, which a format may use to read ahead."""
        self._on_tick = on_tick
        self._lock = threading.RLock()  # re-entered when the collector closes an iterator
        self._tasks: set[_core.Task | Control] = set()
        self._sources: set[_core.Source] = set()
        self._finished_bytes = 0

    @contextmanager
    def cancelling(self, task: _core.Task | Control) -> Iterator[None]:
        self._tasks.add(task)
        try:
            if self.cancelled:
                task.cancel()
            yield
        finally:
            self._tasks.discard(task)

    def cancel(self) -> None:
        self.cancelled = True
        for task in list(self._tasks):
            task.cancel()

    def begin_reading(self, source: _core.Source) -> None:
        self._sources.add(source)

    def end_reading(self, source: _core.Source) -> None:
        with self._lock:
            self._sources.discard(source)
            self._finished_bytes += source.covered

    @property
    def bytes_read(self) -> int:
        with self._lock:
            return self._finished_bytes + sum(source.covered for source in list(self._sources))

    def tick(self) -> None:
        """Called now and then on the consumer's thread."""
        if self._on_tick:
            self._on_tick(self)


class _Weighed(Protocol):
    @property
    def bytes(self) -> int: ...


Item = TypeVar("Item", bound=_Weighed)
"""A batch, or a chunk of a file that is read ahead."""
_Items = Generator[Item, None, None]


class _Pool(Generic[Item]):
    """Each producer has a queue, which ends with None or an exception."""

    def __init__(
        self,
        producers: Sequence[Callable[[], _Items[Item]]],
        threads: int,
        control: Control,
        most_bytes: int | None,
    ) -> None:
        self._control = control
        self._waiting = deque(enumerate(producers))
        self._queues = [deque[Item | BaseException | None]() for _ in producers]
        self._current = 0  # the queue that the consumer is at
        self._queued_bytes = 0
        self._most_bytes = max(most_bytes or 0, threads * MOST_QUEUED_BYTES)
        self._changed = threading.Condition()
        self._process = os.getpid()  # a fork leaves the threads behind, and perhaps the lock held
        # Daemons, or a job that a global still holds would keep the process from ending.
        self._threads = [
            threading.Thread(target=self._work, name="warpscript", daemon=True)
            for _ in range(threads)
        ]

    def _put(self, index: int, item: Item | BaseException | None) -> None:
        with self._changed:
            self._queues[index].append(item)
            self._queued_bytes += getattr(item, "bytes", 0)
            self._changed.notify_all()
            # The consumer's own queue may always be refilled, or later ones could starve it.
            self._changed.wait_for(
                lambda: (
                    self._queued_bytes < self._most_bytes
                    or (index == self._current and not self._queues[index])
                    or self._control.cancelled
                    or (item is None and index <= self._current)
                )
            )

    def _produce(self, index: int, producer: Callable[[], _Items[Item]]) -> None:
        try:
            with closing(producer()) as batches:
                for batch in batches:
                    self._put(index, batch)
                    if self._control.cancelled:
                        break
        except BaseException as error:
            self._waiting.clear()  # nothing after this will be wanted
            self._put(index, error)
        else:
            self._put(index, None)

    def _work(self) -> None:
        while not self._control.cancelled:
            try:
                work = self._waiting.popleft()
            except IndexError:
                return
            self._produce(*work)
            del work

    def _take(self) -> Item | BaseException | None:
        queue = self._queues[self._current]
        while os.getpid() == self._process:
            self._control.tick()
            with self._changed:
                if self._changed.wait_for(lambda: queue, TICK_SECONDS):
                    item = queue.popleft()
                    self._queued_bytes -= getattr(item, "bytes", 0)
                    self._current += item is None
                    self._changed.notify_all()
                    return item
            if not any(thread.is_alive() for thread in self._threads) and not queue:
                raise RuntimeError("this job's threads have been stopped")
        raise RuntimeError("this job's threads were left behind by a fork")

    def batches(self) -> _Items[Item]:
        _POOLS.add(self)
        try:
            for thread in self._threads:
                thread.start()
            while self._current < len(self._queues):
                item = self._take()
                if isinstance(item, BaseException):
                    raise item
                if item is not None:
                    yield item
        finally:
            self.stop()

    def stop(self) -> None:
        if os.getpid() != self._process:
            return
        if self._current < len(self._queues):
            self._control.cancel()
        with self._changed:
            self._changed.notify_all()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for thread in self._threads:
            if thread.is_alive() and threading.current_thread() not in self._threads:
                thread.join(max(deadline - time.monotonic(), 0))
        _POOLS.discard(self)


_POOLS: set[_Pool[Any]] = set()


@atexit.register
def _stop_all() -> None:
    for pool in list(_POOLS):
        pool.stop()


def on_threads(
    producers: Sequence[Callable[[], _Items[Item]]],
    threads: int,
    control: Control,
    *,
    most_bytes: int | None = None,
) -> _Items[Item]:
    """The batches of each producer in turn. `most_bytes` lets the threads run further ahead."""
    return _Pool(producers, min(threads, len(producers)), control, most_bytes).batches()


def on_this_thread(
    producers: Iterable[Callable[[], _Items[Item]]], control: Control
) -> _Items[Item]:
    for producer in producers:
        with closing(producer()) as batches:
            for batch in batches:
                control.tick()
                yield batch


class Spread:
    """Does some work on each of several inputs, on threads, and gives the results in order."""

    def __init__(self, threads: int | None = None, run: Control | None = None) -> None:
        """The work stops if the `run` that it is for is cancelled."""
        self.threads, self._run = threads, run

    def _stop_if_cancelled(self, _: Control) -> None:
        if self._run and self._run.cancelled:
            raise RuntimeError("this job's threads have been stopped")

    def __call__(self, work: Callable[[Any, Control], Any], inputs: Sequence[Any]) -> Iterable[Any]:
        def produce(one: object) -> _Items[Any]:
            yield SimpleNamespace(value=work(one, control), bytes=0)

        control, threads = Control(self._stop_if_cancelled), self.threads or available_cores()
        if min(threads, len(inputs)) < 2:
            return (work(one, control) for one in inputs)
        producers = [partial(produce, one) for one in inputs]
        return (result.value for result in on_threads(producers, threads, control))
