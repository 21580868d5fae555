"""Runs a script over the sources of a split."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice
from typing import NamedTuple, Protocol, TypeVar

from warpscript_if import _core
from warpscript_if._engine.environment import Environment
from warpscript_if._engine.rejects import Attempts, Reject, Rejects
from warpscript_if._engine.scripts import UNCHANGED, Convention, Script
from warpscript_if._engine.threads import Batches, Control
from warpscript_if._support.secrets import redacted
from warpscript_if.errors import BadRecord, InputError, WarpScriptError

_MOST_SOURCES_TRACED = 8  # a Python iterable comes in batches that double from one record

Item = TypeVar("Item")
_Task = TypeVar("_Task", bound=_core.Task)
Sources = Generator[tuple[_core.Source, str | None], None, None]
"""The records of a split, by file, with its path. One is closed as the next is asked for."""


class Morsel(NamedTuple):
    """A small part of a split, for a script that cannot tell them from the whole."""

    is_first: bool
    is_last: bool
    idle: list[_core.Task]
    """Interpreters that other morsels have done with, which saves copying the params again."""

    @classmethod
    def row(cls, count: int) -> list[Morsel]:
        idle: list[_core.Task] = []
        return [cls(index == 0, index == count - 1, idle) for index in range(count)]


class Row(NamedTuple):
    """What a Job that has `adds` emits: see csrc/job/adds.h, and RowShape in csrc/vm/feed.h."""

    added: Sequence[str] = ()
    cleared: Sequence[str] = ()
    copied: Sequence[str] = ()
    names: Sequence[str] = ()
    """Of its cells."""
    spread: bool | int | list[str] = False
    is_by_position: bool = False


class RecordVariables(NamedTuple):
    """Where a Job's record goes, before `each` runs."""

    used: frozenset[str] = frozenset()
    """Those of $key, $value and a table's columns that the Job may read."""
    columns: Sequence[str] | None = None
    """Those that are used, which are the first items of a row: a LIST."""
    spare: Sequence[str] = ()
    """The rest of its items, which are only for `row`, or for showing a record that fails."""
    has_row_map: bool = False
    """The row goes to $value too."""
    scratch: frozenset[str] = frozenset()
    """Names that `begin` stores only within its macros, and is not taken to leave for `each`."""
    row: Row | None = None


class Continuity(Protocol):
    """Carries the variables of a job's last interpreter to those of the next run."""

    afresh: Runner
    """That of a job's first run."""

    def restore(self, task: _core.Task) -> None: ...
    def suspend(self, task: _core.Task) -> bool:
        """False if the job is to end instead."""


class Runner:
    """Runs one script over splits, each with a new interpreter, from any thread."""

    continuity: Continuity | None = None

    def __init__(
        self,
        script: Script,
        environment: Environment,
        variables: RecordVariables = RecordVariables(),  # noqa: B008
    ) -> None:
        self._script = script
        self._environment = environment
        self._conf = {key: [value] for key, value in redacted(environment.given_conf).items()}
        self.variables = variables

    @property
    def script(self) -> Script:
        return self._script

    def _new_task(self) -> _core.Task:
        task = self._prepared(_core.Task(self._environment))
        if self.continuity:
            self.continuity.restore(task)
        return task

    def _prepared(self, task: _Task) -> _Task:
        self._environment.store_params(task)
        task.configure(self._conf)
        task.follow(self._script.convention)
        return task

    def _advise(self, error: WarpScriptError, part: str) -> None:
        """`part` is the one that ran, if the script is a Job."""
        self._script.advise(error, part if self._script.part == "each" else self._script.part)

    @contextmanager
    def _advising(self, part: str) -> Iterator[None]:
        try:
            yield
        except WarpScriptError as error:
            self._advise(error, part)
            raise

    def _add_columns(self, task: _core.Task) -> None:
        if row := self.variables.row:
            items = [*(self.variables.columns or ()), *self.variables.spare]
            places = {name: index for index, name in enumerate(items)}
            places |= {name: ~index for index, name in enumerate(row.added)}
            task.add_columns((*row[:3], [places[name] for name in row.names], *row[4:]))

    def _begin(self, task: _core.Task) -> _core.Batch:
        """Gives what `begin` emits, and pushes the rest, which is read now to see its DEFs."""
        if begin := self._script.begin:
            task.exec(begin.code, begin.name)
            kept = set(task.names()) & self.variables.used - self.variables.scratch
            if kept:
                raise overwritten(min(kept), "what begin stored there")
            if self.variables.row and task.levels():
                message = "must leave nothing, as the job has adds="
                raise WarpScriptError(message).classified("not_empty", None)
        emitted = task.emit()
        if self._script.convention is not Convention.UNCHANGED:
            self._script.push(task)
        if self._script.part == "each":
            (self._script.end or Script("")).push(task)
            self._add_columns(task)
            columns, spare = self.variables.columns, self.variables.spare
            names = None if columns is None else [*columns, *[None] * len(spare)]
            task.wire_each(names, self.variables.has_row_map, "key" in self.variables.used)
        elif self._script.part == "reduce":
            task.wire_reduce()
        return emitted

    def started(self) -> _core.Task:
        """An interpreter that is ready for sources. What `begin` emits is dropped."""
        task = self._new_task()
        self._begin(task)
        task.start()
        return task

    def why_stateful(self) -> str | None:
        """None if the script provably gives the same records however its input is cut."""
        if reason := self.continuity and self.continuity.afresh.why_stateful():
            return reason  # which saves restoring variables that may be large
        if self._script.convention is Convention.UNCHANGED:
            return None
        if self._script.leaves_macro:
            return "its code makes the macro that is the script"
        task = self._new_task()
        task.forget(".conf")  # which differs from file to file
        try:
            if begin := self._script.begin:
                task.push_macro(begin.code, begin.name)
                task.require_stateless()
            self._begin(task)
            task.require_stateless()
        except WarpScriptError as error:  # if it is no verdict, the real run will meet it too
            return error.headline
        return None

    def traces(self, sources: Sources) -> str:
        """The register code that the first records make."""
        task = self.started()
        with closing(sources):
            for source, _ in islice(sources, _MOST_SOURCES_TRACED):
                _, has_more = task.run(source)
                if has_more or task.traces():
                    break
        return task.traces()

    def run(self, open_sources: Callable[[], Sources], control: Control) -> Batches:
        """What the script emits for one split."""
        return Rejects({}).sift(self.attempt(open_sources, control))

    def attempt(
        self,
        open_sources: Callable[[], Sources],
        control: Control,
        *,
        skip: bool = False,
        morsel: Morsel | None = None,
    ) -> Attempts:
        """As `run`; with `skip`, it gives a Reject for each call that fails, and goes on."""
        is_first, is_last, idle = morsel or Morsel.row(1)[0]
        started = None
        with suppress(IndexError):
            started = None if is_first else idle.pop()
        task = started or self._new_task()
        with control.cancelling(task), closing(open_sources()) as sources:
            head = list(islice(sources, 1))  # whose path the script may ask for as it starts
            if head and head[0][1]:
                task.configure({".path": [head[0][1]]})
            if not started:
                with self._advising("begin"):
                    batch = self._begin(task)
                task.start()
                if batch and is_first:
                    yield batch
            for source, path in chain(drain(head), sources):
                if path:
                    task.configure({".path": [path]})
                yield from self._read(task, source, path, control, skip)
            is_last = is_last and not (self.continuity and self.continuity.suspend(task))
            if is_last and self._script.part != "reduce":
                with self._advising("end"):
                    batch = task.finish()
                if batch:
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
                except (WarpScriptError, InputError) as error:
                    self._locate(error, path, "each")
                    if not (skip and error.record):
                        raise
                    yield Reject(error.with_traceback(None))
                else:
                    if batch:
                        yield batch
        finally:
            control.end_reading(source)

    def _locate(self, error: WarpScriptError | InputError, path: str | None, part: str) -> None:
        """Completes the error of a record."""
        if isinstance(error, InputError):
            error.name_file(path)
            error.record = error.record and error.record._replace(path=path)
        else:
            error.record = error.record and self._located(error.record, path)
            self._advise(error, part)

    def _located(self, record: BadRecord, path: str | None) -> BadRecord:
        if (columns := self.variables.columns) is not None:
            names = [*columns, *self.variables.spare]
            record = record._replace(value=dict(zip(names, record.value, strict=True)))
        return record._replace(path=path)


def overwritten(name: str, lost: str) -> InputError:
    return InputError(
        f"each record sets ${name}, which would lose {lost}: give that another name",
        "name_clash",
        name,
    )


def no_sources() -> Sources:
    yield from ()


def unchanged(
    open_sources: Callable[[], Sources], control: Control, environment: Environment | None = None
) -> Batches:
    """The records of a split themselves."""
    return Runner(UNCHANGED, environment or Environment()).run(open_sources, control)


def drain(items: list[Item]) -> Generator[Item, None, None]:
    """Lets go of each item as it gives it."""
    while items:
        yield items.pop(0)
