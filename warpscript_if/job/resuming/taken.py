"""What has been taken of a file, and whether some file, under any name, starts with that."""

from __future__ import annotations

import fcntl
import sys
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from functools import cached_property, partial
from typing import Any, NamedTuple

from warpscript_if._io.compression import codec_of
from warpscript_if._io.splits import UNLIMITED
from warpscript_if._io.storage import File, Storage
from warpscript_if._io.streams import file_chunks, naming
from warpscript_if._io.versions import SAMPLE_SIZE, version_of
from warpscript_if.job.resuming.checksums import RunningChecksum, crc32

_FS_IOC_GETVERSION = 0x80087601  # Linux's
_LONGEST_MARK = 256
_MOST_CHECKED_WHOLE = 256 << 20

Mark = Sequence[int]
"""The offset, the size and the CRC-32 of some bytes."""


class Taken(NamedTuple):
    """Offsets are in the file's content, once that is decompressed."""

    path: str
    inode: int = 0
    version: str = ""
    """Its size, stamp and sample, if the file had no more whole records then."""
    offset: int = 0
    checksum: int = 0
    """Of all before `offset`."""
    start: Mark = (0, 0, 0)
    """Of as much of that as is in the first SAMPLE_SIZE bytes."""
    first: Mark | None = None
    last: Mark | None = None
    """Two of its lines, by which an edited copy is known."""
    rows: int = 0
    """Of a table; for text, the lines that skip_lines= has left out."""
    line: int = 0
    head: Any = None
    """Of a table: its syntax and its header."""
    is_gone: bool = False
    generation: int = 0

    @property
    def waiting(self) -> int:
        """The bytes of an unfinished record."""
        is_known = self.version and not codec_of(self.path)
        return max(int(self.version.split()[0]) - self.offset, 0) if is_known else 0

    @property
    def has_marks(self) -> bool:
        """Those that no later bytes will change."""
        return bool(self.first) and self.offset >= SAMPLE_SIZE

    def after(self, data: bytes, body: int) -> Taken:
        """With these next bytes, whose records start at `body`."""
        offset, (_, size, checksum) = self.offset, self.start
        more = data[: SAMPLE_SIZE - size]

        def mark(start: int, end: int) -> Mark:
            return offset + start, end - start, crc32(data[start:end])

        first, last = self.first, self.last
        if body < (end := len(data)):
            limit = min(body + _LONGEST_MARK, end)
            first = first or mark(body, data.find(b"\n", body, limit) + 1 or limit)
            limit = max(end - _LONGEST_MARK, body)
            last = mark(data.rfind(b"\n", limit, end - 1) + 1 or limit, end)
        return self._replace(
            version="",
            offset=offset + end,
            checksum=crc32(data, self.checksum),
            start=(0, size + len(more), crc32(more, checksum)),
            first=first,
            last=last,
        )

    def further(self, content: Content, end: int, checksum: int) -> Taken:
        """With all up to `end`. It `has_marks`."""
        start = max(end - _LONGEST_MARK, self.first[0] if self.first else 0)
        last_bytes = content.read(start, end - start)
        return self._replace(offset=start).after(last_bytes, 0)._replace(checksum=checksum)


class Content:
    """One version of a file, decompressed."""

    def __init__(self, file: File, storage: Storage, is_named: bool = True) -> None:
        version = version_of(file.path)
        assert version
        self.file, self.path, self._storage = file, str(file.path), storage
        self.is_named = is_named
        """By the input's paths, and not only found beside a file that is."""
        self.inode, self.stamp = version.inode, version.stamp
        self.version = f"{version.size} {version.stamp} {version.sample}"
        self.codec = codec_of(file.path)
        self.is_plain = bool(version.host) and not self.codec
        """It costs little to read twice, or in any order."""
        self._start: bytes | None = None

    @cached_property
    def generation(self) -> int:
        """It tells a new file from the deleted one whose inode it has. 0 if it is not known."""
        with suppress(OSError), open(self.path, "rb", buffering=0) as file:
            return int.from_bytes(fcntl.ioctl(file, _FS_IOC_GETVERSION, bytes(8)), sys.byteorder)
        return 0

    def renewed(self) -> Content:
        """What has its path now."""
        file = self._storage.find(self.file.path)
        return Content(file, self._storage) if file and version_of(file.path) else self

    def has_inode_of(self, taken: Taken) -> bool:
        return self.inode == taken.inode and (
            not taken.generation or self.generation in (0, taken.generation)
        )

    def chunks(self, offset: int = 0) -> Generator[bytes, None, None]:
        with naming(self.path), self._storage.open(self.file.path) as opened:
            if not self.codec:
                opened.seek(offset)
                yield from (chunk.data for chunk in file_chunks(opened, offset, UNLIMITED))
                return
            for _, data in self.codec.chunks(opened):
                if len(data) > offset:
                    yield data[offset:]
                offset = max(offset - len(data), 0)

    def read(self, offset: int, size: int) -> bytes:
        if not self.codec:
            with naming(self.path), self._storage.open(self.file.path, end=offset + size) as opened:
                opened.seek(offset)
                return opened.read(max(min(size, self.file.size - offset), 0)) or b""
        data = b""
        with closing(self.chunks(offset)) as chunks:
            while len(data) < size and (more := next(chunks, None)) is not None:
                data += more
        return data[:size]

    def checksum(self, offset: int, value: int, end: int) -> RunningChecksum:
        """For one that is not compressed."""
        return RunningChecksum(partial(self._storage.open, self.file.path), offset, value, end)

    @property
    def start(self) -> bytes:
        if self._start is None:
            self._start = self.read(0, SAMPLE_SIZE)
        return self._start

    def has(self, mark: Mark | None) -> bool:
        if not mark:
            return False
        offset, size, checksum = mark
        is_early = offset + size <= SAMPLE_SIZE
        data = self.start[offset : offset + size] if is_early else self.read(offset, size)
        return len(data) == size and crc32(data) == checksum

    def holds(self, taken: Taken, is_thorough: bool) -> bool:
        """Whether it starts with what was taken. A long file that has grown is only sampled."""
        if not self.has(taken.start):
            return False
        if taken.offset <= SAMPLE_SIZE:
            return True
        has_grown = self.file.size > taken.offset
        if (
            not self.codec
            and has_grown
            and not (is_thorough and taken.offset <= _MOST_CHECKED_WHOLE)
        ):
            return not taken.last or self.has(taken.last)
        if self.is_plain:
            with naming(self.path):
                checksum = self.checksum(0, 0, taken.offset).result()
            return self.file.size >= taken.offset and checksum == taken.checksum
        left, checksum = taken.offset, 0
        with closing(self.chunks()) as chunks:
            while left > 0 and (data := next(chunks, None)) is not None:
                left, checksum = left - len(data), crc32(data[:left], checksum)
        return left <= 0 and checksum == taken.checksum

    def ends_before(self, offset: int) -> bool:
        return not self.read(offset - 1, 1)
