"""The inputs of ws.read and ws.wrap, and the ways to divide them between interpreters."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from copy import copy
from functools import partial
from itertools import chain, islice
from typing import Any, cast

from warpscript_if._engine.environment import Environment
from warpscript_if._engine.options import (
    JobOptions,
    Path,
    ReadOptions,
    WrapOptions,
    checked,
    declared,
    refuse_unknown,
)
from warpscript_if._engine.pulling import pull
from warpscript_if._engine.runner import Sources
from warpscript_if._engine.threads import Control, Spread
from warpscript_if._io.splits import UNLIMITED, FileSplit
from warpscript_if._io.storage import File
from warpscript_if._support.extras import is_instance
from warpscript_if.checking import names_in
from warpscript_if.errors import InputError
from warpscript_if.formats.base import InputFormat, as_input_format, is_input_format
from warpscript_if.formats.files import FileInputFormat
from warpscript_if.formats.registry import find_files, format_of
from warpscript_if.job.compiling import CompiledJob
from warpscript_if.tables.dicts import DictColumns, keys_of, numbered_if_dicts, time_types
from warpscript_if.tables.frames import Frame, chosen_columns, is_records, is_table, recut, rows_of
from warpscript_if.tables.kept_types import ColumnTypes, SeenTypes
from warpscript_if.tables.layout import checked_names
from warpscript_if.tables.values import as_value

Split = Callable[[Control], Sources]
"""What one interpreter reads."""
Paths = Path | Iterable[Path]

# A MapReduce is cut into a power of two of splits, which most machines' cores share evenly.
_FEWEST_SPLITS = 8
_SMALLEST_SPLIT = 1 << 20
_LARGEST_SPLIT = 64 << 20
MORSEL_SIZE = 4 << 20  # so that a thread can finish the next one within its queue's bound
_MORSEL_ROWS = 1 << 17


class Input:
    is_native = False
    is_repeatable = False
    """Reading it is known not to use it up."""
    may_be_files = False
    may_give_code = False
    is_grouped = False
    """Its records come group by group, with keys that count from 0 in each."""
    gives_arrow = False
    """As InputFormat's."""
    is_in_memory = False
    """Its Arrow batches are views of a table that stays whole."""
    selected: Sequence[str] | None = None
    holds: str | None = None
    """For hints: "lines" of text, or the "rows" of a table."""
    size: int | None = None
    """In bytes, if it is known."""

    def renewed(self) -> Input:
        """For a new run: itself, if nothing that it knows can be out of date."""
        return self

    def for_job(self, job: CompiledJob) -> Input:
        """Itself, unless its records depend on the job's time units or variables."""
        return self

    def paths(self) -> Sequence[str]:
        """The files that it reads, as far as they are known."""
        return ()

    def spread_with(self, spread: Spread) -> None:
        """As InputFormat.spread."""

    def column_names(self) -> Sequence[str] | None:
        """As InputFormat's, and so is `select`."""
        return None

    def select(self, used: Sequence[str], spare: Sequence[str]) -> Input:
        other = copy(self)
        other.selected = [*used, *spare]
        return other

    def select_passing(self, used: Sequence[str], spare: Sequence[str]) -> Input:
        """As `select`, for rows that go on to the output."""
        return self.select(used, spare)

    def kept_types(self) -> ColumnTypes:
        """A column may have none until a batch with it has been read."""
        return {}

    def whole(self) -> Split:
        raise NotImplementedError

    def cut(self, size: int | None) -> Iterable[Split]:
        """Splits that depend on the input alone; by default of a size that suits a MapReduce."""
        raise NotImplementedError

    def morsels(self) -> Sequence[Split]:
        """For a script that keeps no state: at least one split, and small ones if possible."""
        return [self.whole()]

    def trials(self) -> Sequence[Split]:
        """Morsels that spare a job with groups a pass over the input, or none."""
        return ()


class FormatInput(Input):
    def __init__(self, source: InputFormat, *, may_be_files: bool = True) -> None:
        self._format, self.may_be_files = source, may_be_files
        self.is_native = self.is_repeatable = source.is_native
        self.may_give_code, self.gives_arrow = source.may_give_code, source.gives_arrow
        self._seen = SeenTypes()
        self.holds = "rows" if source.is_table else None

    def _with(self, source: InputFormat) -> FormatInput:
        other = copy(self)
        other._format = source
        return other

    def renewed(self) -> Input:
        return self._with(self._format.renewed())

    def paths(self) -> Sequence[str]:
        return self._format.input_paths()

    def spread_with(self, spread: Spread) -> None:
        self._format.spread = spread

    def column_names(self) -> Sequence[str] | None:
        return self._format.column_names()

    def select(self, used: Sequence[str], spare: Sequence[str]) -> Input:
        return self._with(self._format.select(used, spare))

    def select_passing(self, used: Sequence[str], spare: Sequence[str]) -> Input:
        other = self._with(self._format.select(used, spare, passes_rows=True))
        other._seen = SeenTypes()
        return other

    def kept_types(self) -> ColumnTypes:
        return self._format.kept_types() or self._seen

    def _open(self, splits: Sequence[Any], control: Control) -> Sources:
        before, total = 0, sum(split.length for split in splits if isinstance(split, FileSplit))
        for split in splits:
            with closing(self._format.open_sources(split, control)) as sources:
                for source, path in sources:
                    if source.origin:
                        self._seen.note(source.origin.rows.schema)
                    source.place(before, total)
                    yield source, path
                    before += source.covered

    def whole(self) -> Split:
        return partial(self._open, self._format.get_splits())

    def cut(self, size: int | None) -> list[Split]:
        splits = self._format.get_splits() if size is None else self._format.get_splits_of(size)
        return [partial(self._open, [split]) for split in splits]

    def morsels(self) -> list[Split]:
        return self.cut(None) or [self.whole()]


class FilesInput(FormatInput):
    _format: FileInputFormat

    def __init__(self, paths: Paths, options: ReadOptions, found: list[File] | None = None) -> None:
        # Relative paths mean the same at each run, whatever the working folder is by then.
        self._named, self._options, self._folder = listed_paths(paths), options, os.getcwd()
        self._found = find_files(self._named, options) if found is None else found
        super().__init__(format_of(self._found, options))
        self.size = sum(file.size for file in self._format.list_files()) or None
        self.is_repeatable = all(file.size for file in self._found)  # a pipe has no size
        self.holds = (
            "lines" if options.get("format", "text") == "text" and not self.holds else self.holds
        )

    def renewed(self) -> Input:
        found = find_files(self._named, self._options, self._folder)
        if found == self._found:
            return self
        other = FilesInput(self._named, self._options, found)
        other._folder = self._folder
        return other

    def whole(self) -> Split:
        return partial(self._open, self._format.get_splits_of(UNLIMITED))

    def _packed(self, cut: Callable[[int], list[FileSplit]], size: int) -> list[Split]:
        """Large files are cut, and small ones share a split."""
        packs: list[list[FileSplit]] = [[]]
        room = size
        for split in cut(size):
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
        return self._packed(self._format.get_splits_of, max(total // count + 1, _SMALLEST_SPLIT))

    def morsels(self) -> list[Split]:
        return self._packed(self._format.get_morsels_of, MORSEL_SIZE)

    def trials(self) -> Sequence[Split]:
        return self._format.get_trials()


def listed_paths(paths: Paths) -> list[str]:
    """A frame would pass for the names of its columns."""
    is_frame = is_table(paths) and not is_instance(paths, "polars", "Series")
    is_one = isinstance(paths, str) or is_frame or not isinstance(paths, Iterable)
    named = []
    for path in [paths] if is_one else paths:  # type: ignore[union-attr]
        if not isinstance(path, str | os.PathLike):
            raise InputError(
                "ws.read takes paths: for a frame, pairs or an InputFormat, use ws.wrap"
            )
        named.append(os.fspath(path))
    if not named:
        raise InputError("no input path is given")
    return named


class IterableInput(Input):
    """Pairs, or dicts. An iterator is not read to see which, unless the job needs its columns."""

    def __init__(
        self, pairs: Iterable[Any], columns: Sequence[str] | None = None, keys: Sequence[str] = ()
    ) -> None:
        """`keys` are the columns that the job groups or sorts by."""
        if isinstance(pairs, str | os.PathLike):
            raise InputError(
                f"ws.wrap takes (key, value) pairs: for the file {pairs!r:.100}, use ws.read"
            )
        if not isinstance(pairs, Iterable):
            raise InputError(
                f"ws.wrap takes (key, value) pairs or an InputFormat, not {type(pairs).__name__}"
            )
        self._pairs = pairs.items() if isinstance(pairs, Mapping) else pairs
        self.is_repeatable = isinstance(pairs, Collection) and not isinstance(pairs, Iterator)
        self._given = None if columns is None else checked_names(columns)
        self._keys, self._reading = keys, _Reading(self._pairs)
        self._environment = Environment()
        self._columns = self._known_columns()
        self.holds = "rows" if self._columns else None

    def _known_columns(self) -> DictColumns | None:
        if self.is_repeatable and isinstance(next(iter(self._pairs), None), Mapping):
            return DictColumns(chosen_columns(keys_of(self._pairs), self._given, "the table"))
        return DictColumns(self._given, expected=self._given) if self._given else None

    def _with(self, columns: DictColumns | None) -> IterableInput:
        other = copy(self)
        other._columns, other.holds = columns, "rows" if columns else self.holds
        return other

    def renewed(self) -> Input:
        columns = self._known_columns() if self.is_repeatable else None
        return self._with(columns) if columns and columns != self._columns else self

    def for_job(self, job: CompiledJob) -> Input:
        other = self._with(self._columns or self._needed_columns(job))
        other._environment = job.environment
        return other

    def _needed_columns(self, job: CompiledJob) -> DictColumns | None:
        """Those of a stream's first dict, and any others that a Job reads."""
        script = job.scripts[0]
        if self.is_repeatable or is_records(self._pairs) or not (script.part or self._keys):
            return None
        names = names_in(script, job.environment)
        given = ["key", "value", ".conf", *["group"] * bool(self._keys or script.group)]
        unset = [name for name in names.unset if name not in given and script.part]
        wanted, is_passed = list(dict.fromkeys([*self._keys, *unset])), script.adds is not None
        if not (wanted or is_passed):
            return None
        if not isinstance(first := self._reading.first({}), Mapping):
            return None
        expected = [name for name in wanted if name not in first]
        reads_row = names.may_read("value") and "value" not in first
        wants_all = is_passed or reads_row or not script.part
        return DictColumns([*keys_of([first]), *expected], expected, wants_all)

    def paths(self) -> Sequence[str]:
        pairs: Any = self._pairs
        return pairs.input_paths() if is_records(pairs) else ()

    def column_names(self) -> Sequence[str] | None:
        return self._columns.names if self._columns else None

    def kept_types(self) -> ColumnTypes:
        """A later row of a stream could hold anything."""
        return time_types(self._pairs, self.selected or ()) if self.is_repeatable else {}

    def _iterate(self) -> Iterator[Any]:
        items = self._reading.start()
        if self._columns:
            return self._columns.records(items, self.selected)
        return numbered_if_dicts(items)

    def _pull(self, pairs: Iterable[Any], control: Control) -> Sources:
        adapt = partial(as_value, environment=self._environment)
        return pull(pairs, adapt, is_live=control.is_live and not self.is_repeatable)

    def whole(self) -> Split:
        return lambda control: self._pull(self._iterate(), control)

    def cut(self, size: int | None) -> Iterator[Split]:
        if size is None:
            yield self.whole()
            return
        iterator = self._iterate()
        for first in iterator:
            yield partial(self._pull, chain([first], islice(iterator, size - 1)))


class _Reading:
    """The passes over an iterable, which the copies of an input share."""

    def __init__(self, items: Iterable[Any]) -> None:
        self._items, self._is_spent = items, False
        self._begun: Iterator[Any] | None = None

    def start(self) -> Iterator[Any]:
        begun, self._begun = self._begun, None
        if begun:
            return begun
        if self._is_spent:
            raise InputError(
                "these records come from an iterator, which has been read: "
                "keep them in a list to use them twice"
            )
        iterator = iter(self._items)
        self._is_spent = iterator is self._items
        return iterator

    def first(self, otherwise: object) -> object:
        """The next pass has it too."""
        head = list(islice(iterator := self.start(), 1))
        self._begun = chain(head, iterator)
        return head[0] if head else otherwise


class TableInput(Input):
    holds = "rows"
    gives_arrow = True

    def __init__(self, table: Any, columns: Sequence[str] | None) -> None:
        self._frame = Frame(table, columns)
        self.is_in_memory = self.is_native = self.is_repeatable = self._frame.is_in_memory

    def column_names(self) -> Sequence[str]:
        return self._frame.names

    def kept_types(self) -> ColumnTypes:
        return self._frame.fields

    def _open(self, batches: Iterable[Any], row: int, _: Control) -> Sources:
        for batch in batches:
            yield rows_of(batch, row, self.selected), None
            row += batch.num_rows

    def whole(self) -> Split:
        return lambda control: self._open(self._frame.batches(), 0, control)

    def cut(self, size: int | None) -> Iterable[Split]:
        rows = self._frame.row_count
        if size is None and not rows:
            return [self.whole()]
        size = size or max((rows or 0) // _FEWEST_SPLITS + 1, _MORSEL_ROWS)
        parts = enumerate(recut(self._frame.batches(), size))
        return (partial(self._open, batches, index * size) for index, batches in parts)

    def morsels(self) -> list[Split]:
        return list(self.cut(_MORSEL_ROWS)) or [self.whole()]


def wrapped_input(source: Any, options: WrapOptions) -> Input:
    """The input of ws.wrap."""
    if is_records(source) and getattr(source, "has_state", False):
        raise InputError(
            "these records have state=, which would commit before this job's output is safe: "
            "write them to a folder, and read that"
        )
    if is_instance(source, "pandas.core.groupby", "DataFrameGroupBy"):
        raise InputError("ws.wrap takes the frame itself, and its columns of keys as group_by=")
    if is_table(source):
        return TableInput(source, options.get("columns"))
    if is_records(source) and hasattr(source, "as_table"):  # as ws.union gives
        return cast(Input, source.as_table(options.get("columns")))
    is_pairs = isinstance(source, Mapping) or is_records(source)
    if isinstance(source, list | tuple) and source:
        is_pairs = not isinstance(source[0], Mapping)
    if is_pairs or is_input_format(source):
        refuse_unknown(options, declared(JobOptions), "ws.wrap, but for a table")
    if is_input_format(source):
        return FormatInput(as_input_format(source, options.get("conf")))
    named: Any = (options.get(option) or () for option in ("group_by", "order_by"))
    keys = [name for each in named for name in ([each] if isinstance(each, str) else each)]
    return IterableInput(source, options.get("columns"), keys)


def any_input(source: Any, options: ReadOptions, taker: str) -> Input:
    """The input of ws.read if it is a path or a list of them, and else that of ws.wrap."""
    named = source if isinstance(source, list | tuple) else [source]
    if named and all(isinstance(path, str | os.PathLike) for path in named):
        return FilesInput(named, options)
    return wrapped_input(source, checked(options, WrapOptions, f"{taker}, but for files"))
