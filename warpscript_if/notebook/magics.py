"""%%warpscript and %%mc2, whose flags follow warp10-jupyter's."""

from __future__ import annotations

import argparse
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn
from weakref import WeakKeyDictionary

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand

import warpscript_if as ws
from warpscript_if._display.values import list_html
from warpscript_if._engine.kinds import NAMES, code_or_file
from warpscript_if._engine.options import (
    FormatOptions,
    JobOptions,
    ReadOptions,
    StackOptions,
    declared,
)
from warpscript_if.exploring.assistance import name_asked_about
from warpscript_if.exploring.documentation import explanation
from warpscript_if.job.flags import add_adds_flag, add_flags, flag_of, options_in, with_flags
from warpscript_if.notebook.editing import add_completion, add_help

_FLAG = re.compile(r"\s*--?[a-zA-Z]")
_FILE_MENTION = re.compile(r"(?<!<)%([^\s%'\"<>]+)%(?!>)")
_OPTIONS_OF: WeakKeyDictionary[ws.Stack, dict[str, Any]] = WeakKeyDictionary()
"""What each stack was made with, so that the cell that made it can run again."""


class ScriptError(Exception):
    """Fails a cell, with the script's line in place of Python's traceback."""

    def _render_traceback_(self) -> list[str]:
        headline, *details = str(self).split("\n")
        return [f"\x1b[31m{headline}\x1b[0m", *details]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; %%warpscript? lists the flags")


def _parser() -> _Parser:
    parser = _Parser(
        "%%warpscript",
        description="Runs a cell on a stack that lasts, or with --input as a job.",
        add_help=False,
        allow_abbrev=False,
    )

    add = parser.add_argument

    def switch(*flags: str, help: str) -> None:
        add(*flags, action="store_true", help=help)

    def names(flag: str, dest: str, help: str) -> None:
        add(
            flag,
            dest=dest,
            action="extend",
            type=NAMES.parse,
            default=[],
            metavar="A,B",
            help=help,
        )

    add("-s", "--stack", default="stack", metavar="NAME", help="its variable (default: stack)")
    switch("-o", "--overwrite", help="starts a new stack")
    switch("-v", "--not-verbose", help="shows no result")
    add("-f", "--file", metavar="PATH", help="code that comes before the cell's")
    switch("-r", "--replace", help="puts the text of a file in place of %%path%%")
    switch("-l", "--local", help="changes nothing, as every stack is local")
    names("--in", "incoming", "copies Python variables to the script's")
    names("--out", "outgoing", "copies the script's variables to Python's")
    add(
        "--input",
        dest="inputs",
        action="append",
        metavar="PATH",
        help="runs the cell as a job on these files",
    )
    add("--records", default="records", metavar="NAME", help="the job's (default: records)")
    switch("--each", help="the cell has each record in $key and $value")
    for part in ("begin", "end", "group"):
        add(f"--{part}", type=code_or_file, metavar="CODE", help="that part of the job")
    add_adds_flag(parser)
    switch("--trace", help="shows each step of the job's first records")
    switch("--failure", help="as --trace, for the last records before the job fails")
    switch("--profile", help="shows the job's time by line")
    add_flags(parser, "job", JobOptions)
    add_flags(parser, "stack", StackOptions)
    add_flags(parser, "input", FormatOptions)
    return parser


def _text_of(path: str) -> str:
    return Path(path).read_text(encoding="utf-8-sig")


def _each_of(stores: list[Any]) -> Iterator[Any]:
    for store in stores:
        yield from [store] if isinstance(store, str | Path | ws.GTS | ws.Encoder) else store


class _Cell:
    """One run of the magic."""

    def __init__(self, shell: Any, line: str, code: str) -> None:
        try:
            self._flags = _parser().parse_args(shlex.split(line))
        except ValueError as error:
            raise UsageError(f"cannot read the flags: {error}") from None
        self._shell = shell
        self._code = code
        if self._flags.replace:
            self._code = _FILE_MENTION.sub(lambda mention: _text_of(mention[1]), code)

    def _path(self, flag: str) -> str:
        """With the value of each Python variable that it names in braces."""
        return re.sub(r"{(\w+)}", lambda name: str(self._shell.user_ns.get(name[1], name[0])), flag)

    def _store(self, flag: str) -> object:
        """The Python variable of that name, bare or in braces, or else a path."""
        value = self._shell.user_ns.get(flag.removeprefix("{").removesuffix("}"))
        is_path = value is None or (Path(flag).exists() and not isinstance(value, ws.Store))
        return self._path(flag) if is_path else value

    def _options(self, group: type) -> Any:
        options = options_in(self._flags, group)
        if "macros" in options:
            options["macros"] = [self._path(folder) for folder in options["macros"]]
        if "store" in options:
            stores = [self._store(flag) for flag in options["store"]]
            options["store"] = stores[0] if len(stores) == 1 else list(_each_of(stores))
        return options

    def _incoming(self) -> dict[str, Any]:
        try:
            return {name: self._shell.user_ns[name] for name in self._flags.incoming}
        except KeyError as error:
            raise UsageError(f"--in: Python has no variable {error}") from None

    def _stack(self) -> ws.Stack:
        name, namespace = self._flags.stack, self._shell.user_ns
        options = self._options(StackOptions)
        params = options.pop("params", {})
        if self._flags.overwrite or name not in namespace:
            namespace[name] = ws.Stack(**options)
            _OPTIONS_OF[namespace[name]] = options
        if not isinstance(stack := namespace[name], ws.Stack):
            raise UsageError(f"{name} is not a ws.Stack: give --stack another name, or --overwrite")
        made_with = _OPTIONS_OF.get(stack, {})
        if {**made_with, **options} != made_with:
            raise UsageError(f"{name} exists and keeps its options: --overwrite starts a new one")
        stack.reload_macros()
        stack.variables.update(params, **self._incoming())
        return stack

    def _run_on_stack(self) -> ws.Stack:
        own = ("each", "begin", "end", "group", "adds", "trace", "failure", "profile")
        parts = filter(vars(self._flags).get, own)
        of_jobs = options_in(self._flags, ReadOptions).keys() - declared(StackOptions)
        for name in (*parts, *sorted(of_jobs)):
            raise UsageError(f"{flag_of(name)} is for a job, which needs --input")
        stack = self._stack()
        if self._flags.file:
            path = self._path(self._flags.file)
            stack.exec(_text_of(path), origin=path)
        stack.exec(self._code)
        for name in self._flags.outgoing:
            if name not in stack.variables:
                raise UsageError(f"--out: the script has no variable {name!r}")
            self._shell.user_ns[name] = stack.variables[name]
        return stack

    def _script(self) -> str | ws.Job:
        flags, code = self._flags, self._code
        if flags.file:
            path = self._path(flags.file)
            code = f"\n{_text_of(path)}{code}" if code.strip() else f"@{path}"
        parts = {name: getattr(flags, name) for name in ("begin", "end", "group", "adds")}
        is_in_parts = flags.each or any(part is not None for part in parts.values())
        return ws.Job(code, **parts) if is_in_parts else code

    def _run_as_job(self) -> object:
        flags = self._flags
        if flags.outgoing:
            raise UsageError("a job's variables end with it, so --out cannot apply: emit them")
        if options_in(flags, StackOptions).get("as_server"):
            raise UsageError("--as-server is for a stack, not for a job")
        paths = [self._path(path) for path in flags.inputs]
        options = self._options(ReadOptions)
        options["params"] = {**options.get("params", {}), **self._incoming()}
        options["overwrite"] = flags.overwrite
        if flags.failure:
            return ws.trace(self._script(), paths, failure=True, **options)
        if flags.trace or flags.profile:
            return (ws.trace if flags.trace else ws.profile)(self._script(), paths, **options)
        records = self._shell.user_ns[flags.records] = ws.read(paths, self._script(), **options)
        return records

    def run(self) -> object:
        if name := name_asked_about(self._code):
            stack = self._stack() if name.startswith("@") else ws.Stack()
            return print(explanation(name, stack.environment))
        result = self._run_as_job() if self._flags.inputs else self._run_on_stack()
        return None if self._flags.not_verbose else result


def _any_list_html(value: list[Any]) -> str | None:
    """IPython prefers this to the method of a subclass, so it must call that itself."""
    return value._repr_html_() if hasattr(value, "_repr_html_") else list_html(value)


def register(shell: Any) -> None:
    def warpscript(line: str, cell: str | None = None) -> object:
        if cell is not None:
            flags, code = line, f"\n{cell}"  # so that errors count lines as the editor does
        else:
            flags, code = (line, "") if _FLAG.match(line) else ("", line)
        try:
            return _Cell(shell, flags, code).run()
        except (ws.Error, OSError, UnicodeError) as error:
            raise ScriptError(with_flags(str(error), _parser())) from None
        except KeyboardInterrupt:
            raise ScriptError("interrupted: the stack is as the script left it") from None

    warpscript.__doc__ = _parser().format_help()
    for name in ("warpscript", "mc2"):
        shell.register_magic_function(no_var_expand(warpscript), "line_cell", name)
    html = shell.display_formatter.formatters["text/html"]
    if list not in html:
        html.for_type(list, _any_list_html)
    add_completion(shell)
    add_help(shell)
