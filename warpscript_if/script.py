"""The script of a job: its forms, and running it over a split."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from typing import Any, NamedTuple

from warpscript_if import _core
from warpscript_if._threads import Batches, Control
from warpscript_if.environment import Environment
from warpscript_if.errors import InputError, WarpScriptError

Sources = Generator[tuple[_core.Source, str | None], None, None]
"""The records of a split, each source with the path of its file. One is closed as the next is asked for."""


Folders = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None


class Script(NamedTuple):
    code: str
    origin: str | None = None
    """The file that the code came from."""
    leaves_macro: bool = False
    """The code is run once, and leaves the macro to call for each record."""
    is_reducer: bool = False
    """It is given only a key and its values, and has no last call."""

    @classmethod
    def of(cls, script: str | os.PathLike[str]) -> Script:
        """From inline code, "@file", "%file" or a path."""
        if isinstance(script, str) and not script.startswith(("@", "%")):
            return cls(script)
        path = script[1:] if isinstance(script, str) else os.fspath(script)
        try:
            with open(path, encoding="utf-8-sig") as file:
                return cls(file.read(), path, isinstance(script, str) and script.startswith("%"))
        except (OSError, UnicodeError) as error:
            hint = "; inline code that starts with @ needs a space before it" if " " in path else ""
            raise InputError(f"cannot read the script {path}: {error}{hint}") from error

    @property
    def folders(self) -> list[str]:
        """Where the macros beside the script are."""
        return [os.path.dirname(os.path.abspath(self.origin))] if self.origin else []

    def push(self, task: _core.Task) -> None:
        """Pushes the macro."""
        if not self.leaves_macro:
            task.push_macro(self.code, self.origin)
        else:
            task.exec(self.code, self.origin)
            left = task.levels()
            if [repr(level) for level in left] != ["<MACRO>"]:
                raise WarpScriptError(
                    f"{self.origin or 'the code'} must leave one macro, but it left {left!r:.200}"
                )
            for name in set(task.names()) - {".conf"}:
                task.forget(name)
            task.exec("CLEARDEFS CLEARREGS", None)
        if self.is_reducer:
            task.exec("'reduce' STORE <% DROP !$reduce EVAL %>", None)
            task.forget("reduce")


IDENTITY = Script("<% %> <% 2 ->LIST %> IFTE")


class Runner:
    """Runs one script over splits, each with a new interpreter, from any thread."""

    def __init__(
        self, script: Script, environment: Environment, conf: Mapping[str, str] | None = None
    ) -> None:
        self._script = script
        self._environment = environment
        self._conf = {key: [value] for key, value in (conf or {}).items()}

    def _start(self, task: _core.Task, path: str | None) -> _core.Task:
        task.configure({**self._conf, ".path": [path]} if path else self._conf)
        self._script.push(task)
        task.start()
        return task

    def is_stateless(self) -> bool:
        """Whether the script provably gives the same records however its input is cut."""
        return (
            not self._script.leaves_macro
            and self._start(_core.Task(self._environment), None).is_stateless()
        )

    def run(
        self, open_sources: Callable[[], Sources], control: Control, *, finish: bool = True
    ) -> Batches:
        """What the script emits for one split. Without `finish`, it gets no last call."""
        task = _core.Task(self._environment)
        started = False
        with control.cancelling(task), closing(open_sources()) as sources:
            for source, path in sources:
                if not started:
                    started = bool(self._start(task, path))
                elif path:
                    task.configure({".path": [path]})
                yield from _run_source(task, source, path, control)
            if not started:
                self._start(task, None)
            if finish and not self._script.is_reducer and (batch := task.finish()):
                yield batch


def _run_source(
    task: _core.Task, source: _core.Source, path: str | None, control: Control
) -> Batches:
    control.begin_reading(source)
    try:
        more = True
        while more:
            batch, more = task.run(source)
            if batch:
                yield batch
    except WarpScriptError as error:
        error.record = error.record and error.record._replace(path=path)
        raise
    except InputError as error:
        error.args = (f"{path}: {error}",) if path and path not in str(error) else error.args
        raise
    finally:
        control.end_reading(source)


def environment_options(
    scripts: Iterable[Script], *, macros: Folders = (), **options: Any
) -> dict[str, Any]:
    """Options for an Environment that also finds the macros beside the scripts' files."""
    given = [macros] if isinstance(macros, str | os.PathLike) else list(macros or ())
    beside = [folder for script in scripts for folder in script.folders]
    return {"macros": [*given, *beside], **options}
