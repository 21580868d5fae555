"""Stages written in Python."""

from __future__ import annotations

import re
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any

from warpscript_if._values import field_names

_ESCAPE = re.compile(r"\\[tnr\\]")
_ESCAPED = {r"\t": "\t", r"\n": "\n", r"\r": "\r", r"\\": "\\"}
_SECONDS_BETWEEN_REPORTS = 10
_NO_KEY = object()

Output = Iterable[Any] | None
"""The records that a method yields. It is None if the method only calls `emit`."""


def split_fields(line: str) -> Sequence[str | None]:
    if "\\" not in line:
        return line.split("\t")
    return [
        None if field == r"\N" else _ESCAPE.sub(lambda match: _ESCAPED[match[0]], field)
        for field in line.split("\t")
    ]


def fields_of(record: Any) -> Sequence[Any]:
    if isinstance(record, tuple | Sequence):
        return (record,) if isinstance(record, str | bytes | bytearray) else record
    names = field_names(type(record))
    return (record,) if names is None else [getattr(record, name) for name in names]


def _records_in(output: Output) -> Iterable[Any]:
    if isinstance(output, str | tuple):  # whose parts would each be taken for a record
        raise TypeError(f"a Streamer must yield the record {output!r:.100}, not return it")
    return () if output is None else output


def _report(line: str) -> None:
    sys.stderr.write(" ".join(line.splitlines()) + "\n")
    sys.stderr.flush()


class _Counters:
    """Adds up what Hadoop is to be told, as a line for each record would swamp it."""

    def __init__(self) -> None:
        self._amounts = Counter[tuple[str, str]]()
        self._reported_at = time.monotonic()

    def add(self, group: str, name: str, amount: int) -> None:
        self._amounts[group, name] += amount
        if time.monotonic() - self._reported_at > _SECONDS_BETWEEN_REPORTS:
            self.report()

    def report(self) -> None:
        for names, amount in self._amounts.items():
            group, name = (str(text).replace(",", ";") for text in names)
            _report(f"reporter:counter:{group},{name},{amount}")
        self._amounts.clear()
        self._reported_at = time.monotonic()


class Streamer:
    """Turns each line of its input into records. A subclass overrides `process`.

    A record is a tuple or list of fields, a dataclass, or a single field.
    """

    record_type: type | None = None
    """A dataclass or NamedTuple. `process` then gets one of those in place of the fields."""
    options: Mapping[str, str] = MappingProxyType({})
    """The job's own `--name=value` options."""
    source: Iterable[Any] | None = None
    """Lines or rows to read in place of the job's input."""

    _input: Iterable[Any] = ()

    def __init__(self, source: Iterable[Any] | None = None) -> None:
        if source is not None:
            self.source = source

    def before_stream(self) -> Output:
        """Runs before the first line."""
        return None

    def each_record(self) -> Iterable[Any]:
        """The lines or rows to process."""
        return self._input if self.source is None else self.source

    def recordize(self, line: Any) -> Sequence[Any] | None:
        """The arguments for `process`, or None to skip the line. A row is not split again."""
        if isinstance(line, str):
            fields: Any = split_fields(line.removesuffix("\n"))
        else:
            fields = line if self.record_type and isinstance(line, Mapping) else fields_of(line)
        return (self._parse(fields),) if self.record_type else fields

    def process(self, *fields: Any) -> Output:
        """Yields any number of records."""
        return [fields[0] if self.record_type else fields]

    def emit(self, record: Any) -> None:
        """Sends a record on. It is called for all that the other methods yield."""
        self._emitted.append(record)

    def after_stream(self) -> Output:
        """Runs after the last line."""
        return None

    def bad_record(self, reason: str, *fields: Any) -> None:
        """Counts a record that `process` or `recordize` gives up on, and shows it on stderr."""
        _report(f"bad record ({reason}): {fields!r}")
        self.count(reason, group="bad_record")

    def count(self, name: str, amount: int = 1, *, group: str = "job") -> None:
        """Adds to one of Hadoop's counters."""
        self._counters.add(group, name, amount)

    def status(self, text: str) -> None:
        """Sets the task's status, which also tells Hadoop that it is alive."""
        _report(f"reporter:status:{text}")

    def stream(self, lines: Iterable[Any] = ()) -> Iterator[Any]:
        """The records that this stage emits for some lines or rows."""
        self._input = lines
        emitted = self._emitted
        emitted.clear()
        try:
            for output in self._outputs():
                for record in _records_in(output):
                    self.emit(record)
                    yield from emitted
                    emitted.clear()
                yield from emitted
                emitted.clear()
        finally:
            self._counters.report()

    def _outputs(self) -> Iterator[Output]:
        yield self.before_stream()
        for line in self.each_record():
            fields = self.recordize(line)
            yield None if fields is None else self._take(fields)
        yield self._finish()
        yield self.after_stream()

    def _take(self, fields: Sequence[Any]) -> Output:
        return self.process(fields) if isinstance(fields, str) else self.process(*fields)

    def _finish(self) -> Output:
        return None

    # These are made on first use, so that a subclass's constructor need not call this class's.

    @cached_property
    def _emitted(self) -> list[Any]:
        return []

    @cached_property
    def _counters(self) -> _Counters:
        return _Counters()

    @cached_property
    def _parse(self) -> Any:
        from warpscript_if.streaming.typed import parser_of

        return parser_of(self.record_type)


class AccumulatingReducer(Streamer):
    """Folds each run of records that have the same key, without holding them."""

    key: Any = _NO_KEY
    """Of the current run."""

    def get_key(self, *fields: Any) -> Any:
        """By default, the first field."""
        return fields_of(fields[0])[0] if self.record_type else fields[0]

    def start(self, *fields: Any) -> None:
        """Runs on the first record of a key, before `accumulate` does."""

    def accumulate(self, *fields: Any) -> None:
        """Runs on every record."""

    def finalize(self) -> Output:
        """Yields the records for the key that has just ended."""
        return None

    def process(self, *fields: Any) -> Iterator[Any]:
        key = self.get_key(*fields)
        if self.key is _NO_KEY or key != self.key:
            yield from self._finish()
            self.key = key
            self.start(*fields)
        self.accumulate(*fields)

    def _finish(self) -> Iterator[Any]:
        if self.key is not _NO_KEY:
            yield from _records_in(self.finalize())
            self.key = _NO_KEY
