"""Arrow tables, streams and data frames as the input of a job."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from warpscript_if import _core
from warpscript_if._support.extras import is_instance, require
from warpscript_if.errors import InputError
from warpscript_if.tables.layout import checked_names


def is_records(source: object) -> bool:
    """Whether it is what a job emits, which is pairs though it can pass for an Arrow stream."""
    return hasattr(type(source), "input_paths") and hasattr(source, "rejects")


def is_table(source: object) -> bool:
    if is_instance(source, "pandas", "Series") or is_records(source):
        return False
    return (
        hasattr(source, "__arrow_c_stream__")
        or hasattr(source, "__arrow_c_array__")
        or is_instance(source, "pandas", "DataFrame")
        or is_instance(source, "polars", "LazyFrame")
    )


@contextmanager
def arrow_errors(subject: str) -> Iterator[None]:
    """Makes pyarrow's complaints about the data an InputError."""
    pa = require("pyarrow", "arrow")
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{subject}: {error}") from error


def chosen_columns(present: Sequence[str], wanted: Sequence[str] | None, subject: str) -> list[str]:
    counts = Counter(present)
    for name in present if wanted is None else wanted:
        if counts[name] > 1:
            raise InputError(f"{subject} has two columns named {name!r}")
        if name not in counts:
            raise InputError(f"{subject} has no column {name!r}: it has {list(present)!r:.500}")
    return list(present if wanted is None else wanted)


class Origin(NamedTuple):
    """What a source was made from."""

    rows: Any
    first_row: int
    size: int


def rows_of(
    batch: Any,
    first_row: int,
    selected: Sequence[str] | None,
    *,
    size: int = 0,
    has_keys: bool = False,
) -> _core.Source:
    """A record batch as records, whose values are LISTs of the `selected` columns, or else MAPs.

    It stands for `size` bytes of input. With `has_keys`, the first column holds the keys.
    """
    if selected is not None:
        batch = batch.select([0] * has_keys + list(selected))
    arrays, origin = batch.__arrow_c_array__(), Origin(batch, first_row, size)
    return _core.open_arrow(arrays, first_row, size, selected is not None, has_keys, origin)


class Frame:
    """Whatever `is_table` accepts. What is in memory can be read again, and a stream only once."""

    def __init__(self, source: Any, columns: Sequence[str] | None) -> None:
        pa = require("pyarrow", "arrow")
        wanted = None if columns is None else checked_names(columns)
        with arrow_errors(f"cannot read this {type(source).__name__} as a table"):
            self._data = as_arrow(source, wanted)
        self.is_in_memory = isinstance(self._data, pa.Table)
        self.names = chosen_columns(self._data.schema.names, wanted, "the table")
        self.row_count: int | None = self._data.num_rows if self.is_in_memory else None
        self.fields = {name: self._data.schema.field(name) for name in self.names}
        self._is_spent = False

    def batches(self) -> Iterator[Any]:
        if self._is_spent:
            raise InputError(
                "these records come from a stream, which has been read: keep it in a table to use "
                "it twice"
            )
        self._is_spent = not self.is_in_memory
        parts = self._data.to_batches() if self.is_in_memory else self._data
        with arrow_errors("cannot read the Arrow stream"):
            for part in parts:
                yield part.select(self.names)


def as_arrow(source: Any, wanted: list[str] | None) -> Any:
    pa = require("pyarrow", "arrow")
    if is_instance(source, "pandas", "DataFrame"):
        return _from_pandas(source, wanted)
    if is_instance(source, "polars", "LazyFrame"):
        source = source.collect()
    if hasattr(source, "__arrow_c_array__"):
        return pa.Table.from_batches([pa.record_batch(source)])
    if isinstance(source, pa.Table):
        return source
    stream = pa.RecordBatchReader.from_stream(source)
    return stream.read_all() if is_instance(source, "polars", "DataFrame") else stream


def _without_copies_of_index(frame: Any) -> Any:
    """As `set_index(name, drop=False)` leaves."""
    index = frame.index
    named = (name for name in index.names if name in frame)
    return frame.drop(
        columns=[n for n in named if frame[n].array.equals(index.get_level_values(n).array)]
    )


def _from_pandas(frame: Any, wanted: list[str] | None) -> Any:
    """An index becomes columns, unless it has no name and holds only integers."""
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        is_nothing = len(frame) == 0 and not any(frame.index.names)
        frame = _without_copies_of_index(frame).reset_index(drop=is_nothing, allow_duplicates=True)
    frame = frame.rename(columns=str)
    names = chosen_columns(list(frame.columns), wanted, "the frame")
    return require("pyarrow", "arrow").Table.from_pandas(frame[names], preserve_index=False)


def recut(batches: Iterable[Any], size: int) -> Iterator[list[Any]]:
    """The same rows, in lists of batches that hold `size` rows each, but for the last."""
    parts: list[Any] = []
    room = size
    for batch in batches:
        while batch.num_rows >= room:
            yield [*parts, batch.slice(0, room)]
            batch, parts, room = batch.slice(room), [], size
        if batch.num_rows:
            parts.append(batch)
            room -= batch.num_rows
    if parts:
        yield parts
