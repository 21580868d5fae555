"""Runs the tests that macros carry: the code around a macro in its file, which runs as it loads."""

from __future__ import annotations

import copy
import io
import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from warpscript_if._engine.environment import Environment, macro_folders
from warpscript_if._engine.scripts import Script
from warpscript_if._host.services.macros import library_names, read_library_macro
from warpscript_if.checking.libraries import unsupported_calls
from warpscript_if.errors import InputError, WarpScriptError
from warpscript_if.exploring.comparisons import explanation
from warpscript_if.store import Store


class Macro(NamedTuple):
    library: Path
    name: str

    @property
    def path(self) -> Path:
        return self.library / f"{self.name}.mc2"


class Outcome(NamedTuple):
    macro: Macro
    failure: WarpScriptError | None
    warnings: Sequence[WarpScriptError]
    """For the functions that it names and that would fail if they were reached."""
    output: str
    seconds: float


def _library_of(path: Path, libraries: Iterable[str]) -> Path:
    """A file that is in none of them is taken for dir/name.mc2."""
    known = (Path(library) for library in libraries if path.is_relative_to(library))
    return next(known, path if path.is_dir() else path.parent.parent)


def macros_at(paths: Iterable[str], libraries: Iterable[str]) -> list[Macro]:
    """Those in some folders and files, by name. What is hidden in a folder is left out."""
    macros: list[Macro] = []
    for given in paths:
        path = Path(given).resolve()
        library = _library_of(path, libraries)
        if path.is_dir():
            names = sorted(library_names(str(path)))
            files = [path / name for name in names if "/." not in f"/{name}"]
        elif path.is_file() and path.suffix == ".mc2":
            files = [path.with_suffix("")]
        else:
            raise InputError(f"{given} is neither a folder nor a .mc2 file")
        macros += (Macro(library, file.relative_to(library).as_posix()) for file in files)
    return [macro for macro in dict.fromkeys(macros) if macro.path.is_file()]


@contextmanager
def _captured() -> Iterator[io.StringIO]:
    """What a script prints or logs."""
    text, logger = io.StringIO(), logging.getLogger("warpscript_if.script")
    handler, level, propagates = logging.StreamHandler(text), logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        with redirect_stdout(text), redirect_stderr(text):
            yield text
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagates


def _own_environment(macro: Macro, shared: Environment) -> Environment:
    """With a copy of the store, or an empty one, so that no macro's tests depend on another's."""
    environment = copy.copy(shared)
    environment.macros = macro_folders([macro.library, *shared.macros])
    if isinstance(shared.store, Store | None):
        environment.store = Store(shared.store or (), timeunits=shared.timeunits)
    return environment


def _explain(failure: WarpScriptError, macro: Macro, shared: Environment) -> None:
    """A test that has a server is not run again, as it might write there."""
    if failure.function in ("ASSERT", "ASSERTMSG") and isinstance(shared.store, Store | None):
        with _captured():
            found = explanation(macro.name, _own_environment(macro, shared))
        failure.advice = found or failure.advice


def run_tests(macro: Macro, shared: Environment) -> Outcome:
    environment = _own_environment(macro, shared)
    stack, failure, start = environment.new_stack(), None, time.perf_counter()
    with _captured() as output:
        try:
            stack.test_macro(macro.name)
        except WarpScriptError as error:
            failure = error
    if failure:
        _explain(failure, macro, shared)
    file = None if failure else read_library_macro(environment, macro.name)
    warnings = list(unsupported_calls(Script(*file), environment, in_macros=False)) if file else []
    return Outcome(macro, failure, warnings, output.getvalue(), time.perf_counter() - start)
