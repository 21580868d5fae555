"""The CRC-32 of a state's parts, and of the input that it has taken."""

from __future__ import annotations

import io
import threading
from collections.abc import Callable
from typing import Protocol

from warpscript_if._io.compression import DEFLATE

_READ_SIZE = 1 << 20  # which stays in the cache between the two passes
_LEAD = 8 << 20


class _Crc32(Protocol):
    def __call__(self, data: bytes | bytearray | memoryview, value: int = 0, /) -> int: ...


crc32: _Crc32 = DEFLATE.library.crc32


class RunningChecksum:
    """Of a file up to `end`, given its value up to `offset`. Any thread may move it on."""

    def __init__(
        self, open_file: Callable[[], io.RawIOBase], offset: int, value: int, end: int
    ) -> None:
        self._open_file, self._offset, self._value, self._end = open_file, offset, value, end
        self._lock = threading.Lock()

    def _advance(self, end: int) -> None:
        room = memoryview(bytearray(min(end - self._offset, _READ_SIZE)))
        with self._open_file() as file:
            file.seek(self._offset)
            while self._offset < end and (size := file.readinto(room[: end - self._offset])):
                self._value = crc32(room[:size], self._value)
                self._offset += size

    def keep_ahead_of(self, offset: int) -> None:
        """Where a reader is going, so that the disk is read once. It waits for no other thread."""
        if self._offset < offset and self._lock.acquire(blocking=False):
            try:
                self._advance(min(max(offset, self._offset) + _LEAD, self._end))
            finally:
                self._lock.release()

    def result(self) -> int:
        """Of less, if the file is shorter."""
        with self._lock:
            self._advance(self._end)
            return self._value
