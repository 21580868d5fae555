"""The two sides of a job, each a cascade of stages from lines to lines."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, redirect_stdout
from functools import partial
from typing import IO, Any, NamedTuple

from warpscript_if import _core
from warpscript_if._engine.environment import Environment, macro_folders
from warpscript_if._engine.options import Code, InterpreterOptions, only
from warpscript_if._engine.pulling import pull
from warpscript_if._engine.runner import Runner, Sources
from warpscript_if._engine.scripts import UNCHANGED, Script
from warpscript_if._engine.threads import Batches, Control, on_threads
from warpscript_if._io.splits import UNLIMITED
from warpscript_if._io.streams import Chunks, Stream
from warpscript_if.errors import InputError
from warpscript_if.job.compiling import CompiledJob, compile_job
from warpscript_if.job.inputs import FilesInput, Split
from warpscript_if.job.script import Job, Stages, stages
from warpscript_if.streaming.streamer import Streamer, fields_of

Stage = Streamer | type[Streamer] | Code | Job
"""As the user gives it."""
Cascade = Sequence[Streamer | Script]
Text = Generator[bytes, None, None]
"""Whole lines, many at a time."""

_NO_COLUMNS: Any = ([], False, False)


class Sides(NamedTuple):
    mapper: Cascade
    reducer: Cascade

    @classmethod
    def of(cls, mapper: Sequence[Stage], reducer: Sequence[Stage]) -> Sides:
        """Reads the scripts' files."""
        return cls(
            [load(stage) for stage in mapper],
            [load(stage, on_groups=index == 0) for index, stage in enumerate(reducer)],
        )

    @property
    def scripts(self) -> Stages:
        return Stages(stage for side in self for stage in side if isinstance(stage, Script))

    @property
    def reads_groups(self) -> bool:
        return bool(self.reducer) and isinstance(self.reducer[0], Script)


def load(stage: Stage, on_groups: bool = False) -> Streamer | Script:
    if isinstance(stage, type) and issubclass(stage, Streamer):
        return stage()
    if isinstance(stage, Streamer):
        return stage
    if not isinstance(stage, str | os.PathLike | Job):
        raise InputError(f"a stage is a Streamer, code, a path or a Job, not {stage!r:.100}")
    if on_groups and isinstance(stage, Job):
        raise InputError("a reducer is a Streamer, code or a path, not a Job")
    script, *reduce = stages(stage)
    if reduce:
        raise InputError("only the last mapper may be a Job that has a reduce")
    if script.group:
        raise InputError("a streaming job has no group=: emit the key, and give a reducer")
    if script.adds is not None:
        raise InputError("a streaming job has no adds=, which needs a table: emit each row")
    return script._replace(part="reduce") if on_groups else script


class Filters(NamedTuple):
    """Runs either side of a job in this process."""

    sides: Sides
    options: Mapping[str, str]
    """The job's own."""
    environment: Environment
    libraries: Sequence[str]
    """The folders of macros that the user named."""

    @classmethod
    def of(cls, sides: Sides, options: Mapping[str, str], settings: InterpreterOptions) -> Filters:
        params = {**(settings.get("params") or {}), **options}
        job = compile_job(sides.scripts, only(settings, InterpreterOptions) | {"params": params})
        return cls(sides, options, job.environment, macro_folders(settings.get("macros")))

    def check(self) -> None:
        for script in self.sides.scripts:
            CompiledJob(self.sides.scripts, self.environment).runner(script)

    def map(self, paths: Sequence[str]) -> Text:
        sources = partial(self._open_files, paths)
        if not self.sides.mapper:
            return self._unchanged(sources)
        return self._run(self.sides.mapper, sources, typed=self.sides.reads_groups)

    def reduce(self, lines: int | Chunks) -> Text:
        """`lines` may be a descriptor."""

        def sources(_: Control) -> Sources:
            stream = Stream(lines, 0, UNLIMITED, 0, decoded=False)
            if self.sides.reads_groups:
                yield _core.open_sorted_groups(stream), None
            else:
                yield _core.open_lines(stream, strict=True), None

        return self._run(self.sides.reducer, sources, typed=False)

    def _unchanged(self, split: Split) -> Text:
        """The input as it is, but decompressed and with every line ended."""
        for batch in self._call(UNCHANGED, split, Control()):
            yield "".join([f"{line}\n" for _, line in batch]).encode()

    def _open_files(self, paths: Sequence[str], control: Control) -> Sources:
        files = FilesInput(
            paths,
            {
                "format": "text",
                "conf": self.environment.given_conf,
                "strict": self.environment.strict,
            },
        )
        real_path = os.environ.get("mapreduce_map_input_file")  # noqa: SIM112
        with closing(files.whole()(control)) as sources:
            for source, path in sources:
                yield source, real_path or path

    def _call(
        self, script: Script, split: Split, control: Control, typed: bool | None = None
    ) -> Batches:
        """`typed` is given for the last stage, whose records become lines."""
        runner = (
            Runner(script, self.environment)
            if typed is None
            else _LineRunner(script, self.environment, typed)
        )
        return runner.run(partial(split, control), control)

    def _run(self, cascade: Cascade, split: Split, typed: bool) -> Text:
        first, *rest = cascade
        control = Control()
        if isinstance(first, Script):
            # It has a thread of its own, and goes on while this one writes its last batch.
            call = partial(self._call, first, split, control, None if rest else typed)
            batches = on_threads([call], 1, control)
            flow: _Flow = _Pairs(batches)
        else:
            batches = self._call(UNCHANGED, split, control)
            flow = self._stream(first, (line for batch in batches for _, line in batch))
        for count, stage in enumerate(rest, 1):
            flow = self._follow(flow, stage, typed if count == len(rest) else None)
        with closing(batches):
            yield from self._text(flow, typed)

    def _follow(self, flow: _Flow, stage: Streamer | Script, typed: bool | None) -> _Flow:
        if isinstance(stage, Script):
            sources = ((batch, None) for batch in flow.pairs())
            return _Pairs(self._call(stage, lambda _: sources, Control(), typed))
        if type(stage).recordize is Streamer.recordize:
            return self._stream(stage, flow.rows())
        texts = self._text(flow, typed=False)  # as its own recordize expects
        return self._stream(stage, (line.decode() for text in texts for line in text.splitlines()))

    def _stream(self, streamer: Streamer, lines: Iterable[Any]) -> _Flow:
        streamer.options = {**streamer.options, **self.options}
        return _Rows(streamer.stream(lines))

    def _text(self, flow: _Flow, typed: bool) -> Text:
        for batch in flow.pairs() if typed else flow.printable():
            yield _core.batch_as_lines((self.environment, _NO_COLUMNS, batch), typed)


class _LineRunner(Runner):
    """Writes records as they are emitted, which saves copying them to a batch."""

    def __init__(self, script: Script, environment: Environment, typed: bool) -> None:
        super().__init__(script, environment)
        self._typed = typed

    def _new_task(self) -> _core.Task:
        task = super()._new_task()
        task.write_lines(self._typed)
        return task


def write_all(text: Text, file: IO[bytes]) -> None:
    """What the stages print goes to stderr, where it cannot pass for a record."""
    writer = os.getpid()
    with closing(text), redirect_stdout(sys.stderr):
        for lines in text:
            if os.getpid() != writer:  # a stage's forked child, with copies of pending records
                continue
            unwritten = memoryview(lines)
            while unwritten:  # unbuffered, standard output may take only part
                unwritten = unwritten[file.write(unwritten) :]
            file.flush()


class _Pairs:
    """What a script emits, in the forms that the next stage may want."""

    def __init__(self, batches: Batches) -> None:
        self._batches = batches

    def pairs(self) -> Iterator[_core.Batch]:
        return self._batches

    printable = pairs

    def rows(self) -> Iterator[Sequence[Any]]:
        def spread(value: Any) -> Sequence[Any]:
            return value if type(value) is list else (value,)

        return ((*spread(key), *spread(value)) for batch in self._batches for key, value in batch)


class _Rows:
    """The same for what a Streamer emits."""

    def __init__(self, records: Iterator[Any]) -> None:
        self._records = records

    def pairs(self) -> Iterator[_core.Batch]:
        return _batches_of(map(_as_pair, self.rows()))

    def printable(self) -> Iterator[_core.Batch]:
        from warpscript_if.streaming.typed import printable

        return _batches_of(([*map(printable, row)], ()) for row in self.rows())

    def rows(self) -> Iterator[Sequence[Any]]:
        return map(fields_of, self._records)


_Flow = _Pairs | _Rows


def _as_pair(row: Sequence[Any]) -> tuple[Any, Any]:
    """The first field is the key. The value is NULL, the second field, or the list of the rest."""
    key, *rest = row or (None,)
    return key, rest if len(rest) > 1 else next(iter(rest), None)


def _batches_of(pairs: Iterable[tuple[Any, Any]]) -> Iterator[Any]:
    return (batch for batch, _ in pull(pairs))
