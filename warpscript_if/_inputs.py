"""The inputs of ws.read and ws.wrap, and the ways to divide them between interpreters."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

from warpscript_if._threads import Control
from warpscript_if.errors import InputError
from warpscript_if.formats import paths as hadoop_paths
from warpscript_if.formats.base import InputFormat, as_input_format, pull
from warpscript_if.formats.conf import FILE_INPUT, Conf
from warpscript_if.formats.files import STANDARD_INPUT, UNLIMITED, FileInputFormat, FileSplit
from warpscript_if.formats.paths import File
from warpscript_if.formats.registry import format_class
from warpscript_if.script import Sources

Split = Callable[[Control], Sources]
"""What one interpreter reads."""
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

# A MapReduce is cut into a power of two of splits, which most machines' cores share evenly.
_FEWEST_SPLITS = 8
_SMALLEST_SPLIT = 1 << 20
_LARGEST_SPLIT = 64 << 20
_PIECE_SIZE = 4 << 20  # so that a thread can finish the next piece within its queue's bound


class Input:
    is_native = False
    size: int | None = None
    """In bytes, if it is known."""

    def whole(self) -> Split:
        raise NotImplementedError

    def cut(self, size: int | None) -> Iterable[Split]:
        """Splits that depend on the input alone; of a size that suits a MapReduce if none is given."""
        raise NotImplementedError

    def pieces(self) -> Sequence[Split]:
        """For a script that keeps no state: at least one split, and small ones if possible."""
        return [self.whole()]


class FormatInput(Input):
    def __init__(self, source: Any) -> None:
        self._format: InputFormat = as_input_format(source)
        self.is_native = self._format.is_native

    def _open(self, splits: Sequence[Any], control: Control) -> Sources:
        for split in splits:
            yield from self._format.open_sources(split, control)

    def whole(self) -> Split:
        return partial(self._open, self._format.get_splits())

    def cut(self, size: int | None) -> list[Split]:
        splits = self._format.get_splits() if size is None else self._format.get_splits_of(size)
        return [partial(self._open, [split]) for split in splits]


class FilesInput(FormatInput):
    _format: FileInputFormat

    def __init__(self, paths: Paths, format_name: str, conf: Conf, strict: bool) -> None:
        named = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        if not named:
            raise InputError("no input path is given")
        recursive = conf.flag(FILE_INPUT + "input.dir.recursive")
        self._files = [file for path in named for file in _find(os.fspath(path), recursive)]
        self.size = sum(file.size for file in self._files) or None
        format_type = format_class(format_name)
        if not issubclass(format_type, FileInputFormat):
            raise InputError(f"{format_name} does not read files: give it to ws.wrap")
        super().__init__(format_type(conf, files=self._files, strict=strict))

    def whole(self) -> Split:
        return partial(self._open, self._format.get_splits_of(UNLIMITED))

    def _packed(self, size: int) -> list[Split]:
        """Large files are cut, and small ones share a split."""
        packs: list[list[FileSplit]] = [[]]
        room = size
        for split in self._format.get_splits_of(size):
            if split.length > room and packs[-1]:
                packs.append([])
                room = size
            packs[-1].append(split)
            room -= split.length
        return [partial(self._open, pack) for pack in packs]

    def cut(self, size: int | None) -> list[Split]:
        if size is not None:
            return super().cut(size)
        total, count = self.size or 0, _FEWEST_SPLITS
        while total > count * _LARGEST_SPLIT:
            count *= 2
        return self._packed(max(total // count + 1, _SMALLEST_SPLIT))

    def pieces(self) -> list[Split]:
        return self._packed(_PIECE_SIZE)


def _find(path: str, recursive: bool) -> list[File]:
    """A name that exists is taken as it is, whatever it holds; any other is a list of globs."""
    if path == "-":
        return [File(STANDARD_INPUT, 0)]
    if os.path.exists(path):
        found = [os.path.abspath(path)]
    elif not path:
        raise InputError("an input path is empty")
    else:
        found = [
            match
            for item in hadoop_paths.split_outside_braces(path)
            for match in hadoop_paths.glob(item)
        ]
    return hadoop_paths.list_files(found, recursive=recursive)


class IterableInput(Input):
    def __init__(self, pairs: Iterable[Any]) -> None:
        if isinstance(pairs, str | os.PathLike):
            raise InputError(
                f"ws.wrap takes (key, value) pairs: for the file {pairs!r:.100}, use ws.read"
            )
        if not isinstance(pairs, Iterable):
            raise InputError(
                f"ws.wrap takes (key, value) pairs or an InputFormat, not {type(pairs).__name__}"
            )
        self._pairs = pairs.items() if isinstance(pairs, Mapping) else pairs
        self._is_spent = False

    def _iterate(self) -> Iterator[Any]:
        if self._is_spent:
            raise InputError(
                "these records come from an iterator, which has been read: keep them in a list to use them twice"
            )
        iterator = iter(self._pairs)
        self._is_spent = iterator is self._pairs
        return iterator

    def whole(self) -> Split:
        return lambda _: pull(self._iterate())

    def cut(self, size: int | None) -> Iterator[Split]:
        if size is None:
            yield self.whole()
            return
        iterator = self._iterate()
        for first in iterator:
            yield partial(_pull_split, chain([first], islice(iterator, size - 1)))


def _pull_split(pairs: Iterable[Any], _: Control) -> Sources:
    return pull(pairs)
