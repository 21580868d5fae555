"""What the formats that read files share: finding them, cutting them and opening them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from warpscript_if._engine.conf import FILE_INPUT
from warpscript_if._engine.options import ReadOptions
from warpscript_if._engine.trials import Trial
from warpscript_if._io import paths
from warpscript_if._io.splits import UNLIMITED, FileSplit
from warpscript_if._io.storage import File, Storage
from warpscript_if.errors import InputError
from warpscript_if.formats.base import NativeInputFormat

_BLOCK_SIZE = 32 << 20  # of Hadoop's local file system
_SLACK = 1.1  # the last split of a file may be this much larger than the others


class FileInputFormat(NativeInputFormat):
    """A format that ws.read can use, in which case it is given `files` and `options`.

    Otherwise Hadoop's keys in `conf` stand for those. A constructor reads both, and options win.
    """

    own_options: ClassVar[tuple[type, ...]] = ()
    """The groups of FormatOptions that it takes, beside FileOptions."""
    inner_folders: ClassVar[paths.InnerFolders] = "refuse"
    smallest_split: ClassVar[int] = 1

    def __init__(
        self,
        conf: Mapping[str, object] | None = None,
        files: Sequence[File] | None = None,
        options: ReadOptions | None = None,
    ) -> None:
        super().__init__(conf)
        self.given_files = files
        self.options = options or {}
        self.strict = files is not None and bool(self.options.get("strict", True))
        """Bad text is an error."""
        self.storage = Storage(self.options.get("storage_options"))
        self.configure(self.options)

    def configure(self, options: ReadOptions) -> None:
        """Takes the format's own options, or their keys."""

    def with_conf(self, conf: Mapping[str, object]) -> FileInputFormat:
        return type(self)(conf, self.given_files, self.options)

    def input_paths(self) -> list[str]:
        return [file.path for file in self.list_files()]

    def list_files(self) -> Sequence[File]:
        if self.given_files is not None:
            return self.given_files
        listed = self.conf.text(FILE_INPUT + "inputdir")
        if not listed:
            raise InputError(f"no input path is set in {FILE_INPUT}inputdir")
        found = [
            file for item in paths.split_list(listed) for file in paths.glob(self.storage, item)
        ]
        if self.conf.flag(FILE_INPUT + "input.dir.recursive"):
            return paths.list_files(self.storage, found, "enter")
        return paths.list_files(
            self.storage, found, "skip" if self.skips_folders() else self.inner_folders
        )

    def skips_folders(self) -> bool:
        return self.conf.flag(FILE_INPUT + "input.dir.nonrecursive.ignore.subdirs")

    def get_splits(self) -> Sequence[Any]:
        block_size = self.conf.integer("fs.local.block.size", _BLOCK_SIZE)
        most = min(self.conf.integer(FILE_INPUT + "split.maxsize", UNLIMITED), block_size)
        least = max(self.conf.integer(FILE_INPUT + "split.minsize", 1), self.smallest_split)
        return self.get_splits_of(max(least, most))

    def get_splits_of(self, size: int) -> list[FileSplit]:
        return [split for file in self.list_files() for split in self.cut(file, size)]

    def get_morsels_of(self, size: int) -> list[FileSplit]:
        """Splits whose records, keys included, are just those of the whole files."""
        return self.get_splits_of(size)

    def get_trials(self) -> Sequence[Trial]:
        """Morsels for all the files, or none, from a format that must read them to cut them."""
        return ()

    def cut(self, file: File, size: int) -> Iterator[FileSplit]:
        start = 0
        while (file.size - start) / size > _SLACK:
            yield FileSplit(file.path, start, size)
            start += size
        yield FileSplit(file.path, start, file.size - start)
