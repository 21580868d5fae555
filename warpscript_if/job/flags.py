"""Options as flags, for the `warpscript` command, streaming jobs and the notebook's magic."""

from __future__ import annotations

import argparse
import os
import re
import signal
import sys
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from warpscript_if._engine.kinds import SWITCH, Kind, code_or_file
from warpscript_if._engine.options import ReadOptions, WriteOptions, declared
from warpscript_if.errors import TRACING, ConversionError, Error, InputError, OutputError
from warpscript_if.job.script import Job

_IRREGULAR = {"conf": "-D", "params": "--set", "inputs": "--depth"}
# What is quoted, and the lines of a script, are the user's own words.
_MENTION = (
    r"""(?m)^ {4}.*|(?<!\w)'[^'\n]*'|(?<!\w)"[^"\n]*"|(?P<job>a ws\.Job)"""
    r"|(?<![^\s(])(?P<name>\w+)="
    r"""(?P<value>"[^"]*"|'[^']*'|\[[^]]*]|\{[^}]*}|True|False|\d+)?(?![\w/])"""
)


def flag_of(name: str, *, of_output: bool = False) -> str:
    is_shared = of_output and name in declared(ReadOptions) and name != "overwrite"
    return _IRREGULAR.get(name) or f"--{'output-' * is_shared}{name.replace('_', '-')}"


def parse_flag(kind: Kind, text: str) -> Any:
    try:
        value = kind.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"needs {kind.needs}: {error}") from None
    if not (kind.gather or kind.accepts(value)):
        raise argparse.ArgumentTypeError(f"{text!r} is not {kind.needs}")
    return value


def add_flags(
    parser: argparse.ArgumentParser, title: str, group: type, without: Collection[str] = ()
) -> None:
    """For each option of a group that the parser has no flag for yet."""
    add = parser.add_argument_group(title, argument_default=argparse.SUPPRESS).add_argument
    for name, (kind, help) in declared(group).items():
        flag = flag_of(name, of_output=group is WriteOptions)
        if name in without or flag in parser._option_string_actions:
            continue
        if kind is SWITCH:
            add(flag, dest=flag, action=argparse.BooleanOptionalAction, help=help)
        else:
            action = "append" if kind.gather else "store"
            add(
                flag,
                dest=flag,
                action=action,
                type=partial(parse_flag, kind),
                metavar=kind.metavar,
                help=help,
            )


def options_in(arguments: argparse.Namespace, group: type) -> Any:
    """Those of a group whose flags were given."""
    options = {}
    for name, (kind, _) in declared(group).items():
        if (flag := flag_of(name, of_output=group is WriteOptions)) in arguments:
            value = getattr(arguments, flag)
            options[name] = kind.gather(value) if kind.gather else value
    return options


def _spelt(flag: str, literal: str | None) -> str:
    from ast import literal_eval
    from shlex import quote

    try:
        value = literal_eval(literal or "True")
    except (ValueError, SyntaxError):  # it only sketches a value
        return flag
    if isinstance(value, bool):
        return flag if value else flag.replace("--", "--no-")
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items()]
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return f"{flag} " + quote(text.replace("\t", "\\t"))


def with_flags(text: str, parser: argparse.ArgumentParser, *, of_output: bool = False) -> str:
    """A message, with the parser's flags where it names options."""
    flags = parser._option_string_actions

    def respell(mention: re.Match[str]) -> str:
        if mention["job"] and "--each" in flags:
            return "--each"
        flag = flag_of(mention["name"] or "", of_output=of_output)
        return _spelt(flag, mention["value"]) if mention["name"] and flag in flags else mention[0]

    text = text.replace(TRACING, "warpscript trace --failure")
    return re.sub(_MENTION, respell, text)


def add_adds_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--adds",
        type=lambda text: list(filter(None, text.split(","))),
        metavar="A,B",
        help="variables that go out as further columns of each row; with '', a filter",
    )


def add_script_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "script",
        nargs="?",
        help="a file, %%file for one that leaves a macro, or inline code; none with --each",
    )
    for part, when in {
        "begin": "before the first record",
        "each": "on each record, which is in $key and $value",
        "end": "after the last record",
        "group": "first, and leaves the key of the record's group",
    }.items():
        parser.add_argument(f"--{part}", type=code_or_file, metavar="CODE", help=f"runs {when}")
    add_adds_flag(parser)


def script_and_inputs(arguments: argparse.Namespace) -> tuple[str | Job, list[str]]:
    """With the parts of a Job, every word is an input."""
    given = {part: getattr(arguments, part) for part in ("each", "begin", "end", "group", "adds")}
    parts = {part: code for part, code in given.items() if code is not None}
    words = [] if arguments.script is None else [arguments.script, *arguments.inputs]
    if parts:
        return Job(**parts), words
    if not words:
        raise InputError("give a script, or --each")
    return code_or_file(words[0]), words[1:]


def exit_status(action: Callable[[], object], parser: argparse.ArgumentParser) -> int:
    """Runs a command, and shows an error of the user's without a traceback."""
    try:
        action()
        sys.stdout.flush()
    except BrokenPipeError:
        # The last flush, as Python exits, would otherwise complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (Error, OSError, ImportError, MemoryError) as error:
        of_output = isinstance(error, OutputError | ConversionError)
        text = with_flags(str(error) or "out of memory", parser, of_output=of_output)
        print(f"warpscript: {text}", file=sys.stderr)
        return 1
    return 0
