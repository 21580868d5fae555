"""Files wherever they are: on this machine, or behind a URL that fsspec knows."""

from __future__ import annotations

import io
import os
import re
import select
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from warpscript_if._extras import require
from warpscript_if.errors import InputError
from warpscript_if.job.threads import Control

STANDARD_INPUT = "<stdin>"

_URL_ROOT = re.compile(r"(?!file:)[a-zA-Z][a-zA-Z0-9+.-]+://[^/]*")
_SMALLEST_REQUEST = 64 << 10
_LARGEST_REQUEST = 8 << 20
_WAIT_MILLISECONDS = 50


class File(NamedTuple):
    path: str
    size: int
    """0 for a pipe, whose size is not known."""
    is_folder: bool = False


def url_root(path: str) -> str:
    """The scheme and the bucket or host of a remote path, and nothing for a local one."""
    return match[0] if (match := _URL_ROOT.match(path)) else ""


def without_file_scheme(path: str) -> str:
    return re.sub("^file:(//)?", "", path)


@contextmanager
def explained(action: str, path: str) -> Iterator[None]:
    """Remote file systems raise whatever their client libraries do."""
    try:
        yield
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        raise InputError(f"cannot {action} {path}: {cause}") from error


class Storage:
    """Finds and opens files. `options` are for fsspec's file systems."""

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        self._options = dict(options or {})
        self._roots: set[str] = set()

    def _remote(self, url: str) -> tuple[Any, str]:
        system, path = require("fsspec", "remote").url_to_fs(url, **self._options)
        if url_root(url) not in self._roots:
            self._roots.add(url_root(url))
            system.invalidate_cache()  # fsspec remembers what an earlier job listed
        return system, path

    def find(self, path: str) -> File | None:
        with explained("list", path):
            try:
                if url_root(path):
                    system, inner = self._remote(path)
                    info = system.info(inner)
                    return File(path, info["size"] or 0, info["type"] == "directory")
                status = os.stat(path)
            except (FileNotFoundError, NotADirectoryError):
                return None
        size = status.st_size if stat.S_ISREG(status.st_mode) else 0
        return File(path, size, stat.S_ISDIR(status.st_mode))

    def names_in(self, folder: str) -> list[str]:
        with explained("list", folder):
            if not url_root(folder):
                return sorted(os.listdir(folder))
            system, inner = self._remote(folder)
            paths = {path.rstrip("/") for path in system.ls(inner, detail=False)}
            return sorted(path.rpartition("/")[2] for path in paths - {inner.rstrip("/")})

    def open(
        self, path: str, control: Control | None = None, end: int | None = None
    ) -> io.RawIOBase:
        """A file for reading, which the caller closes. Only a pipe cannot seek or reads short.

        A wait for a pipe ends when `control` is cancelled. A remote file is not fetched ahead of
        need past `end`.
        """
        with explained("open", path):
            if url_root(path):
                return _RemoteFile(path, *self._remote(path), end)
            if path == STANDARD_INPUT:
                return _Pipe(os.dup(0), control)
            if stat.S_ISREG(os.stat(path).st_mode):
                return io.FileIO(path)
            return _Pipe(os.open(path, os.O_RDONLY | os.O_NONBLOCK), control)


def descriptor_of(file: io.RawIOBase) -> int | None:
    """For C to read without the GIL; None for a remote file."""
    return None if isinstance(file, _RemoteFile) else file.fileno()


class _Pipe(io.RawIOBase):
    def __init__(self, descriptor: int, control: Control | None) -> None:
        self._descriptor = descriptor
        self._control = control or Control()

    def fileno(self) -> int:
        return self._descriptor

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        poller = select.poll()
        poller.register(self._descriptor, select.POLLIN)
        while not poller.poll(_WAIT_MILLISECONDS):
            if self._control.cancelled:
                raise InterruptedError("the job was cancelled")
        return os.readv(self._descriptor, [buffer])

    def close(self) -> None:
        if not self.closed:
            os.close(self._descriptor)
        super().close()


class _RemoteFile(io.RawIOBase):
    """Asks for ranges that grow while reading goes straight on, so that a glance costs little."""

    def __init__(self, url: str, system: Any, path: str, end: int | None) -> None:
        self._url, self._system, self._path = url, system, path
        self._size: int = system.size(path)
        if self._size is None:
            raise InputError(f"cannot open {url}: the server does not give its size")
        self._end = end or self._size
        self._position = self._held_from = 0
        self._held = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def _fetch(self, least: int) -> None:
        goes_on = self._position == self._held_from + len(self._held)
        ahead = (
            min(2 * len(self._held), _LARGEST_REQUEST, self._end - self._position) if goes_on else 0
        )
        size = min(max(least, ahead, _SMALLEST_REQUEST), self._size - self._position)
        with explained(f"read offset {self._position} of", self._url):
            data = self._system.cat_file(
                self._path, start=self._position, end=self._position + size
            )
        if len(data) != size:
            raise InputError(
                f"{self._url} gave {len(data)} bytes at offset {self._position}, not {size}: "
                "it has changed, or its server ignores ranges"
            )
        self._held, self._held_from = data, self._position

    def readinto(self, buffer: Any) -> int:
        room = memoryview(buffer).cast("B")
        wanted, filled = min(len(room), self._size - self._position), 0
        while filled < wanted:
            if not 0 <= self._position - self._held_from < len(self._held):
                self._fetch(wanted - filled)
            part = memoryview(self._held)[self._position - self._held_from :][: wanted - filled]
            room[filled : filled + len(part)] = part
            filled += len(part)
            self._position += len(part)
        return filled
