"""What the formats that read files share: finding them, cutting them and opening them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from warpscript_if.errors import InputError
from warpscript_if.formats import paths
from warpscript_if.formats.base import NativeInputFormat
from warpscript_if.formats.conf import FILE_INPUT
from warpscript_if.formats.paths import File

STANDARD_INPUT = "<stdin>"
UNLIMITED = 2**63 - 1
_BLOCK_SIZE = 32 << 20  # of Hadoop's local file system
_SLACK = 1.1  # the last split of a file may be this much larger than the others


class FileSplit(NamedTuple):
    path: str
    start: int
    length: int
    """0 stands for the whole of an empty file, or of a pipe."""


class FileInputFormat(NativeInputFormat):
    """`files` stands in for the configuration's input paths. With `strict`, bad text is an error."""

    def __init__(
        self,
        conf: Mapping[str, object] | None = None,
        *,
        files: Sequence[File] | None = None,
        strict: bool = False,
    ) -> None:
        super().__init__(conf)
        self._files = files
        self.strict = strict

    def list_files(self) -> Sequence[File]:
        if self._files is not None:
            return self._files
        listed = self.conf.text(FILE_INPUT + "inputdir")
        if not listed:
            raise InputError(f"no input path is set in {FILE_INPUT}inputdir")
        return paths.list_files(
            [path for pattern in paths.split_list(listed) for path in paths.glob(pattern)],
            recursive=self.conf.flag(FILE_INPUT + "input.dir.recursive"),
            skip_folders=self.conf.flag(FILE_INPUT + "input.dir.nonrecursive.ignore.subdirs"),
        )

    def get_splits(self) -> list[FileSplit]:
        block_size = self.conf.integer("fs.local.block.size", _BLOCK_SIZE)
        size = min(self.conf.integer(FILE_INPUT + "split.maxsize", UNLIMITED), block_size)
        return self.get_splits_of(max(self.conf.integer(FILE_INPUT + "split.minsize", 1), size, 1))

    def get_splits_of(self, size: int) -> list[FileSplit]:
        return [split for file in self.list_files() for split in self.cut(file, size)]

    def cut(self, file: File, size: int) -> Iterator[FileSplit]:
        start = 0
        while (file.size - start) / size > _SLACK:
            yield FileSplit(file.path, start, size)
            start += size
        yield FileSplit(file.path, start, file.size - start)


@contextmanager
def opened(path: str) -> Iterator[int]:
    """A descriptor for reading. A named pipe does not wait here for its writer."""
    try:
        descriptor = (
            os.dup(0) if path == STANDARD_INPUT else os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        )
    except OSError as error:
        raise InputError(f"cannot open {path}: {error.strerror}") from error
    try:
        yield descriptor
    finally:
        os.close(descriptor)
