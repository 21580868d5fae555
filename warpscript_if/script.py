"""The script of a job: its forms, and running it over a split."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from enum import IntEnum
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

from warpscript_if import _core
from warpscript_if._secrets import redacted
from warpscript_if._threads import Batches, Control
from warpscript_if.environment import Environment
from warpscript_if.errors import GLUE, BadRecord, InputError, WarpScriptError
from warpscript_if.rejects import Attempts, Reject, Rejects

Item = TypeVar("Item")
Sources = Generator[tuple[_core.Source, str | None], None, None]
"""The records of a split, by file, with its path. One is closed as the next is asked for."""


Folders = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None


Code = str | os.PathLike[str]
"""Inline code, "@file", "%file" or a path."""


_JOB_PREFIX = "job:"


class Job(NamedTuple):
    """A script in parts. Each is inline code, "@file" or a path, and leaves the pairs it emits."""

    each: Code = "[ $key $value ]"
    """Runs on an empty stack, with the record in `$key` and `$value`."""
    begin: Code | None = None
    """Runs before the first record of each split."""
    end: Code | None = None
    """Runs after the last."""
    reduce: Code | None = None
    """Runs on each key that the rest emitted, below the list of its values."""

    def __str__(self) -> str:
        """As a configuration holds it."""
        import json

        return _JOB_PREFIX + json.dumps(self._asdict(), default=lambda path: f"@{os.fspath(path)}")

    @classmethod
    def from_text(cls, text: str) -> Job | None:
        """What `str` made the text from, if it was a Job."""
        if not text.startswith(_JOB_PREFIX):
            return None
        import json

        try:
            return cls(**json.loads(text.removeprefix(_JOB_PREFIX)))
        except (TypeError, ValueError) as error:
            raise InputError(f"{_JOB_PREFIX} must be followed by a JSON object of parts") from error


class Convention(IntEnum):
    """What a script is given for a record, and what it leaves: see csrc/job/task.h."""

    PAIRS = 0
    VALUES = 1
    CALLS = 2


class Script(NamedTuple):
    """Code that has been read from its file, if it had one."""

    code: str
    origin: str | None = None
    """The file that the code came from."""
    leaves_macro: bool = False
    """The code is run once, and leaves the macro to call for each record."""
    part: str | None = None
    """Which part of a Job it is. The `each` part stands for the job, and holds these two:"""
    begin: Script | None = None
    end: Script | None = None
    intake: str = "[ 'key' 'value' ] STORE"
    """Moves a record from the stack to the variables of `each`."""
    columns: tuple[str, ...] | None = None
    """Those of a table, whose rows then come as lists."""
    convention: Convention = Convention.PAIRS

    @classmethod
    def of(cls, script: Code | Job | Script) -> Script:
        if isinstance(script, Script):
            return script
        if isinstance(script, Job):
            return cls._of_job(script)
        if not isinstance(script, str | os.PathLike):
            raise InputError(f"a script is code, a path or a Job, not {type(script).__name__}")
        if isinstance(script, str) and not script.startswith(("@", "%")):
            return cls(script)
        path = script[1:] if isinstance(script, str) else os.fspath(script)
        try:
            with open(path, encoding="utf-8-sig") as file:
                return cls(file.read(), path, isinstance(script, str) and script.startswith("%"))
        except (OSError, UnicodeError) as error:
            hint = "; inline code that starts with @ needs a space before it"
            raise InputError(
                f"cannot read the script {path}: {error}{'' if path.endswith('.mc2') else hint}"
            ) from error

    @classmethod
    def _of_job(cls, job: Job) -> Script:
        def part(name: str, code: Code) -> Script:
            script = cls.of(code)
            if script.leaves_macro or script.part:
                raise InputError(f"a Job's {name} is inline code, '@file' or a path, not {code!r}")
            return script._replace(part=name)

        if job.reduce is not None:
            raise InputError("nothing runs a Job's reduce here: give the job to ws.read or ws.wrap")
        return part("each", job.each)._replace(
            begin=None if job.begin is None else part("begin", job.begin),
            end=None if job.end is None else part("end", job.end),
        )

    @property
    def name(self) -> str | None:
        """What errors call it."""
        return self.origin or self.part

    @property
    def parts(self) -> list[Script]:
        """In the order that they run."""
        return [part for part in (self.begin, self, self.end) if part]

    @property
    def folders(self) -> list[str]:
        """Where the macros beside the script are."""
        return [os.path.dirname(os.path.abspath(part.origin)) for part in self.parts if part.origin]

    def push(self, task: _core.Task) -> None:
        """Pushes a macro that follows the classic calling convention."""
        if self.part == "each":
            (self.end or Script("")).push_own(task)
        self.push_own(task)
        if self.part == "each":
            _compose(task, f"!$.0 <% {self.intake} !$.1 EVAL %> IFTE")
        elif self.part == "reduce":
            _compose(task, "DROP !$.0 EVAL")

    def push_own(self, task: _core.Stack) -> None:
        """Pushes the code itself as a macro."""
        if not self.leaves_macro:
            task.push_macro(self.code, self.name)
            return
        given = set(task.names())
        task.exec(self.code, self.name)
        left = task.levels()
        if [repr(level) for level in left] != ["<MACRO>"]:
            raise WarpScriptError(
                f"{self.origin or 'the code'} must leave one macro, but it left {left!r:.200}"
            )
        for name in set(task.names()) - given:
            task.forget(name)
        task.exec("CLEARDEFS CLEARREGS", None)


def _compose(task: _core.Task, template: str) -> None:
    """Replaces the macros on the stack with one that has them as literals, which get spliced in."""
    names = [f".{level}" for level in range(task.depth())]
    for name in reversed(names):
        task.exec(f"'{name}' STORE", GLUE)
    task.push_macro(template, GLUE)
    for name in names:
        task.forget(name)


def stages(
    script: Code | Job | Script | None, reduce: Code | Script | None = None
) -> tuple[Script, Script | None]:
    """The script for the records, and the one for the groups if there is one."""
    if isinstance(script, Job) and script.reduce is not None:
        if reduce is not None:
            raise InputError("reduce is given twice: in the Job, and beside it")
        script, reduce = script._replace(reduce=None), script.reduce
    if isinstance(reduce, Job):
        raise InputError("reduce is code or a path, not a Job")
    return (
        IDENTITY if script is None else Script.of(script),
        None if reduce is None else Script.of(reduce)._replace(part="reduce"),
    )


IDENTITY = Script("<% %> <% 2 ->LIST %> IFTE")


class Piece(NamedTuple):
    """One of the parts of a split, for a script that cannot tell them from the whole."""

    is_first: bool
    is_last: bool
    idle: list[_core.Task]
    """Interpreters that other pieces have done with, which saves copying the params again."""

    @classmethod
    def row(cls, count: int) -> list[Piece]:
        idle: list[_core.Task] = []
        return [cls(index == 0, index == count - 1, idle) for index in range(count)]


class Runner:
    """Runs one script over splits, each with a new interpreter, from any thread."""

    def __init__(
        self, script: Script, environment: Environment, conf: Mapping[str, str] | None = None
    ) -> None:
        self._script = script
        self._environment = environment
        self._conf = {key: [value] for key, value in redacted(conf or {}).items()}

    def _new_task(self) -> _core.Task:
        task = _core.Task(self._environment)
        self._environment.store_params(task)
        task.configure(self._conf)
        task.follow(self._script.convention)
        return task

    def _begin(self, task: _core.Task) -> _core.Batch:
        """Gives what `begin` emits, and pushes the rest, which is read now to see its DEFs."""
        if begin := self._script.begin:
            task.exec(begin.code, begin.name)
        emitted = task.emit()
        self._script.push(task)
        return emitted

    def started(self) -> _core.Task:
        """An interpreter that is ready for sources, for a script with no `begin`."""
        task = self._new_task()
        self._begin(task)
        task.start()
        return task

    def is_stateless(self) -> bool:
        """Whether the script provably gives the same records however its input is cut."""
        if self._script.leaves_macro:
            return False
        task = self._new_task()
        task.forget(".conf")  # which differs from file to file
        try:
            if begin := self._script.begin:
                task.push_macro(begin.code, begin.name)
                if not task.is_stateless():
                    return False
            self._begin(task)
        except WarpScriptError:  # the real run will meet it, unless it was for want of $.conf
            return False
        return task.is_stateless()

    def run(self, open_sources: Callable[[], Sources], control: Control) -> Batches:
        """What the script emits for one split."""
        return Rejects().sift(self.attempt(open_sources, control))

    def attempt(
        self,
        open_sources: Callable[[], Sources],
        control: Control,
        *,
        skip: bool = False,
        piece: Piece | None = None,
    ) -> Attempts:
        """As `run`; with `skip`, it gives a Reject for each call that fails, and goes on."""
        is_first, is_last, idle = piece or Piece.row(1)[0]
        started = None
        with suppress(IndexError):
            started = None if is_first else idle.pop()
        task = started or self._new_task()
        with control.cancelling(task), closing(open_sources()) as sources:
            head = list(islice(sources, 1))  # whose path the script may ask for as it starts
            if head and head[0][1]:
                task.configure({".path": [head[0][1]]})
            if not started:
                batch = self._begin(task)
                task.start()
                if batch and is_first:
                    yield batch
            for source, path in chain(drain(head), sources):
                if path:
                    task.configure({".path": [path]})
                yield from self._read(task, source, path, control, skip)
            if is_last and self._script.part != "reduce" and (batch := task.finish()):
                yield batch
        if not is_last:
            idle.append(task)

    def _read(
        self, task: _core.Task, source: _core.Source, path: str | None, control: Control, skip: bool
    ) -> Attempts:
        control.begin_reading(source)
        try:
            more = True
            while more:
                try:
                    batch, more = task.run(source)
                except WarpScriptError as error:
                    error.record = error.record and self._located(error.record, path)
                    if not (skip and error.record):
                        raise
                    yield Reject(error.with_traceback(None))
                else:
                    if batch:
                        yield batch
        except InputError as error:
            error.args = (f"{path}: {error}",) if path and path not in str(error) else error.args
            raise
        finally:
            control.end_reading(source)

    def _located(self, record: BadRecord, path: str | None) -> BadRecord:
        if (columns := self._script.columns) is not None:
            record = record._replace(value=dict(zip(columns, record.value, strict=True)))
        return record._replace(path=path)


def drain(items: list[Item]) -> Iterator[Item]:
    """Lets go of each item as it gives it."""
    while items:
        yield items.pop(0)


def environment_options(
    scripts: Iterable[Script], *, macros: Folders = (), **options: Any
) -> dict[str, Any]:
    """Options for an Environment that also finds the macros beside the scripts' files."""
    given = [macros] if isinstance(macros, str | os.PathLike) else list(macros or ())
    beside = [folder for script in scripts for folder in script.folders]
    return {"macros": [*given, *beside], **options}
