"""The CRC-32 of a state's parts, and of the input that it has taken."""

from __future__ import annotations

import io
import threading
from collections.abc import Callable
from typing import Protocol

from warpscript_if._io.compression import DEFLATE

_READ_SIZE = 512 << 10  # which stays in the cache between the two passes


class _Crc32(Protocol):
    def __call__(self, data: bytes | bytearray | memoryview, value: int = 0, /) -> int: ...


crc32: _Crc32 = DEFLATE.library.crc32


class RunningChecksum:
    """Of a file up to `offset`. Any thread that is about to read further may move it on."""

    def __init__(self, open_file: Callable[[], io.RawIOBase], offset: int, value: int) -> None:
        self._open_file, self.offset, self._value = open_file, offset, value
        self._lock = threading.Lock()

    def up_to(self, end: int) -> int:
        """Its value, which is for less if the file is shorter, or for more if it was past `end`."""
        with self._lock:
            if self.offset < end:
                room = memoryview(bytearray(min(end - self.offset, _READ_SIZE)))
                with self._open_file() as file:
                    file.seek(self.offset)
                    while self.offset < end and (size := file.readinto(room[: end - self.offset])):
                        self._value = crc32(room[:size], self._value)
                        self.offset += size
            return self._value
