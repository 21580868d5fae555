"""What the files of tables share, and those that pyarrow reads: Parquet and ORC."""

from __future__ import annotations

import io
import os
import shutil
import weakref
from bisect import bisect_left
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple

from warpscript_if._engine.options import ReadOptions, TableFileOptions
from warpscript_if._engine.runner import Sources
from warpscript_if._engine.threads import Control
from warpscript_if._io.splits import FileSplit
from warpscript_if._io.storage import File
from warpscript_if._io.streams import naming
from warpscript_if._support.extras import require
from warpscript_if._support.temporary import temporary_file
from warpscript_if.errors import InputError
from warpscript_if.formats.files import FileInputFormat
from warpscript_if.formats.tabular.partitions import Partitions
from warpscript_if.formats.tabular.spark_times import SparkTimes, orc_in_gregorian
from warpscript_if.tables.frames import arrow_errors, chosen_columns, rows_of
from warpscript_if.tables.layout import checked_names

_BATCH_ROWS = 1 << 15
_BATCH_CELLS = 1 << 19  # for a table of few columns, so that each batch is worth its calls
_MOST_CODED_BYTES = 3  # for each row of a column whose dictionary is worth keeping
RecordBatches = Generator[Any, None, None]


class Part(NamedTuple):
    """Rows that can be read without those before them. A split has the parts that start in it."""

    offset: int
    first_row: int
    rows: int


class Outline(NamedTuple):
    names: list[str]
    parts: list[Part]


def subject_of(files: Sequence[File]) -> str:
    """For a message about them all."""
    return files[0].path if len(files) == 1 else "the input"


def cut_at(file: File, offsets: Sequence[int], size: int) -> Iterator[FileSplit]:
    """Splits of at least `size` bytes, but for the last. The offsets are those of its parts."""
    start = 0
    for offset in offsets[1:]:
        if offset - start >= size and offset < file.size:
            yield FileSplit(file.path, start, offset - start)
            start = offset
    yield FileSplit(file.path, start, file.size - start)


class TableInputFormat(FileInputFormat):
    """The key is the number of a row in its file, and the value a MAP of its `columns`.

    Those are by default the columns of all the files, and then of their `key=value` folders. Where
    a file lacks one it is the folder's value, or else NULL.
    """

    is_table = True
    own_options: ClassVar[tuple[type, ...]] = (TableFileOptions,)

    def configure(self, options: ReadOptions) -> None:
        columns = options.get("columns")
        self.columns = None if columns is None else checked_names(columns)
        self.partitions = Partitions(self.given_files or (), options.get("types") or {})

    def names_in(self, files: Sequence[File]) -> list[str]:
        """In the order that they are met."""
        raise NotImplementedError

    def all_names(self, files: Sequence[File]) -> list[str]:
        return list(dict.fromkeys([*self.names_in(files), *self.partitions.columns]))

    def column_names(self) -> Sequence[str]:
        return self.columns or self.all_names(self.list_files())


class ColumnarInputFormat(TableInputFormat):
    gives_arrow = True

    def configure(self, options: ReadOptions) -> None:
        super().configure(options)
        require("pyarrow", "arrow")
        self._outlines: dict[str, Outline] = {}
        self._copies: dict[str, str] = {}
        self._all_names: list[str] | None = None

    def outline_of(self, file: io.RawIOBase, path: str) -> Outline:
        raise NotImplementedError

    def read_parts(
        self, file: io.RawIOBase, split: FileSplit, parts: range, names: list[str]
    ) -> RecordBatches:
        """Batches that have at least these columns."""
        raise NotImplementedError

    def _copy_of(self, pipe: io.RawIOBase) -> str:
        weakref.finalize(self, (kept := ExitStack()).close)
        with kept.enter_context(temporary_file()) as copy:
            shutil.copyfileobj(pipe, copy)
        return copy.name

    @contextmanager
    def _open(self, path: str) -> Iterator[io.RawIOBase]:
        """A table is read twice, or from its end, so a pipe is copied to a temporary file."""
        with (
            naming(path),
            self.storage.open(self._copies.get(path, path)) as file,
            arrow_errors(f"cannot read {path}"),
        ):
            if file.seekable():
                yield file
                return
            self._copies[path] = self._copy_of(file)
        with self._open(path) as file:
            yield file

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            with self._open(path) as file:
                self._outlines[path] = self.outline_of(file, path)
        return self._outlines[path]

    def names_in(self, files: Sequence[File]) -> list[str]:
        return list(dict.fromkeys(name for file in files for name in self.outline(file.path).names))

    def _wanted_names(self) -> Sequence[str]:
        if self._all_names is None:
            files = self.list_files()
            for name in self.options.get("types") or ():
                if name not in self.partitions.columns or name in self.names_in(files):
                    raise InputError(
                        "in this format, types= is only for columns that come from key=value "
                        f"folders, and {name!r} is not one"
                    )
            self._all_names = chosen_columns(self.all_names(files), self.columns, subject_of(files))
        return self._all_names if self.selected is None else self.selected

    def get_splits_of(self, size: int) -> list[FileSplit]:
        self._all_names = None  # as the files are listed afresh
        splits = super().get_splits_of(size)
        if splits:
            self._wanted_names()
        return splits

    def cut(self, file: File, size: int) -> Iterator[FileSplit]:
        return cut_at(file, [part.offset for part in self.outline(file.path).parts], size)

    def open_sources(self, split: FileSplit, control: Control) -> Sources:
        parts = self.outline(split.path).parts
        own = range(bisect_left(parts, (split.start,)), bisect_left(parts, (split.end,)))
        if not own:
            return
        present, wanted = self.outline(split.path).names, self._wanted_names()
        held = set(present)
        names = chosen_columns(present, [name for name in wanted if name in held], split.path)
        absent = self.partitions.values_at(split.path)
        row = parts[own.start].first_row
        bytes_per_row = split.length / max(sum(parts[i].rows for i in own), 1)
        with (
            self._open(split.path) as file,
            closing(self.read_parts(file, split, own, names or present[:1])) as batches,
        ):
            for batch in batches:
                size = int(bytes_per_row * batch.num_rows)
                lined_up = _lined_up(batch, wanted, absent)
                yield rows_of(lined_up, row, self.selected, size=size), split.path
                row += batch.num_rows


def _lined_up(batch: Any, names: Sequence[str], absent: dict[str, Any]) -> Any:
    """With just these columns. One that it lacks holds its value in `absent`, or NULL."""
    pa, held = require("pyarrow", "arrow"), set(batch.schema.names)
    for name in names:
        if name not in held:
            batch = batch.append_column(name, pa.repeat(absent.get(name), batch.num_rows))
    return batch.select(names)


def _spread_over(file: io.RawIOBase, row_counts: list[int]) -> list[Part]:
    """Parts that share the file's bytes as they share its rows, which is exact enough to cut by."""
    size, total = file.seek(0, os.SEEK_END), sum(row_counts) + 1
    spans = zip(accumulate(row_counts, initial=0), row_counts, strict=False)
    return [Part(size * first // total, first, rows) for first, rows in spans]


def _coded_strings(reader: Any, group: int, names: Sequence[str]) -> list[str]:
    """The columns of strings that a row group holds as little more than indices in a dictionary."""
    types, columns = require("pyarrow", "arrow").types, reader.metadata.row_group(group)
    strings = {
        field.name
        for field in reader.schema_arrow
        if (types.is_string(field.type) or types.is_large_string(field.type)) and not field.metadata
    }.intersection(names)
    return [
        column.path_in_schema
        for column in map(columns.column, range(columns.num_columns if strings else 0))
        if column.path_in_schema in strings
        and column.has_dictionary_page
        and column.total_uncompressed_size <= _MOST_CODED_BYTES * column.num_values
    ]


class ParquetInputFormat(ColumnarInputFormat):
    """It is cut between row groups."""

    _latest_footer: tuple[str, Any] = ("", None)
    """By its file's path. It grows with the file, and so is not parsed again for each split."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_latest_footer": ("", None)}

    def _first_reader(self, file: io.RawIOBase, path: str) -> Any:
        latest, footer = self._latest_footer
        reader = self._reader(file, metadata=footer if latest == path else None)
        self._latest_footer = path, reader.metadata
        return reader

    def _reader(self, file: io.RawIOBase, int96_unit: str = "us", **options: Any) -> Any:
        return require("pyarrow.parquet", "arrow").ParquetFile(
            file,
            **options,
            pre_buffer=False,
            buffer_size=256 << 10,
            coerce_int96_timestamp_unit=int96_unit,
            page_checksum_verification=True,
        )

    def outline_of(self, file: io.RawIOBase, path: str) -> Outline:
        reader = self._first_reader(file, path)
        counts = [reader.metadata.row_group(i).num_rows for i in range(reader.num_row_groups)]
        return Outline(reader.schema_arrow.names, _spread_over(file, counts))

    def read_parts(
        self, file: io.RawIOBase, split: FileSplit, parts: range, names: list[str]
    ) -> RecordBatches:
        reader = self._first_reader(file, split.path)
        times = SparkTimes(reader)
        if self.selected is not None and not self.passes_rows:  # so no one sees the Arrow types
            coded = _coded_strings(reader, parts.start, names)
            reader = self._reader(file, metadata=reader.metadata, read_dictionary=coded)
        rows = max(_BATCH_CELLS // len(names), _BATCH_ROWS)
        finer_names = [name for name in times.finer_names if name in names]
        finer_reader = self._reader(file, "ns", metadata=reader.metadata) if finer_names else None
        for group in parts:
            with arrow_errors(f"cannot read row group {group} of {split.path}"):
                batches = reader.iter_batches(rows, [group], names, use_threads=False)
                if finer_reader:
                    finer = finer_reader.iter_batches(rows, [group], finer_names, False)
                    batches = map(times.with_nanoseconds, batches, finer)
                yield from map(times.in_gregorian, batches)


class OrcInputFormat(ColumnarInputFormat):
    """It is cut between stripes."""

    def outline_of(self, file: io.RawIOBase, path: str) -> Outline:
        reader = require("pyarrow.orc", "arrow").ORCFile(file)
        names = reader.schema.names
        # pyarrow tells the size of a stripe only by reading some of it.
        counts = [reader.read_stripe(i, names[:1]).num_rows for i in range(reader.nstripes)]
        return Outline(names, _spread_over(file, counts))

    def read_parts(
        self, file: io.RawIOBase, split: FileSplit, parts: range, names: list[str]
    ) -> RecordBatches:
        reader = require("pyarrow.orc", "arrow").ORCFile(file)
        for stripe in parts:
            with arrow_errors(f"cannot read stripe {stripe} of {split.path}"):
                yield orc_in_gregorian(reader.read_stripe(stripe, names), reader.metadata or {})
