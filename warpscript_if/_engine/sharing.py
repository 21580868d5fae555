"""Work that threads do when they would otherwise wait for its results.

With threads of their own, the producers would always run as far ahead as they may, and what they
made would have left the cache, and taken fresh memory, by the time it was used.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import Generic

from warpscript_if._engine.threads import MOST_QUEUED_BYTES, TICK_SECONDS, Control, Item


class SharedWork(Generic[Item]):
    """A producer stays with the thread that starts it, which must keep coming back to help."""

    def __init__(
        self,
        producers: Sequence[Callable[[], Generator[Item, None, None]]],
        threads: int,
        control: Control,
    ) -> None:
        self._waiting = deque(enumerate(producers))
        self._started: dict[int, tuple[int, Generator[Item, None, None]]] = {}
        """By thread."""
        self._queues = [deque[Item | BaseException | None]() for _ in producers]
        self._current = 0
        self._room = threads * MOST_QUEUED_BYTES
        self._control, self._changed = control, threading.Condition()

    def _claim(self) -> tuple[int, Generator[Item, None, None]] | None:
        thread = threading.get_ident()
        own = self._started.get(thread)
        if not own and not self._waiting:
            return None
        index = (own or self._waiting[0])[0]
        if self._room <= 0 and (index > self._current or self._queues[index]):
            return None
        return self._started.pop(thread, None) or (index, self._waiting.popleft()[1]())

    def help(self) -> bool:
        """Makes one item, if this thread has any to make and there is room for it."""
        with self._changed:
            if not (claimed := self._claim()):
                return False
        index, producer = claimed
        item: Item | BaseException | None
        try:
            item = next(producer, None)
        except BaseException as error:
            item = error
        with self._changed:
            self._queues[index].append(item)
            self._room -= getattr(item, "bytes", 0)
            if isinstance(item, BaseException):
                self._waiting.clear()
            elif item is not None:
                self._started[threading.get_ident()] = claimed
            self._changed.notify_all()
        return True

    def leave(self) -> None:
        """For a thread that will help no more. The items fail where its producer stopped."""
        if own := self._started.pop(threading.get_ident(), None):
            own[1].close()
            self._queues[own[0]].append(RuntimeError("this job's threads have been stopped"))

    def items(self) -> Generator[Item, None, None]:
        """Those of each producer in turn."""
        while self._current < len(self._queues):
            queue = self._queues[self._current]
            while not queue:
                if self._control.cancelled:
                    raise RuntimeError("this job's threads have been stopped")
                if not self.help():
                    with self._changed:
                        self._changed.wait_for(queue.__len__, TICK_SECONDS)
            with self._changed:
                item = queue.popleft()
                self._room += getattr(item, "bytes", 0)
                self._current += item is None
            if isinstance(item, BaseException):
                raise item
            if item is not None:
                yield item
