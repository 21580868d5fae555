"""The `warpscript` command."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any

import warpscript_if as ws
from warpscript_if.library import help_text
from warpscript_if.script import Script, environment_options


def _add_interpreter_options(parser: argparse.ArgumentParser, *, strict: bool) -> None:
    parser.add_argument("--timeunits", choices=["ms", "us", "ns"], help="of ticks (default: us)")
    parser.add_argument(
        "--macros",
        action="append",
        default=[],
        metavar="FOLDER",
        help="where @dir/name finds dir/name.mc2",
    )
    parser.add_argument(
        "--store",
        action="append",
        metavar="FILE",
        help="series for FETCH, in Warp 10's input format",
    )
    parser.add_argument(
        "-D",
        dest="conf",
        action="append",
        default=[],
        type=_assignment,
        metavar="KEY=VALUE",
        help="a configuration key",
    )
    parser.add_argument(
        "--strict",
        action=argparse.BooleanOptionalAction,
        default=strict,
        help="refuse conversions that lose data",
    )


def _add_input_options(parser: argparse.ArgumentParser) -> None:
    """One that is not given is left out, as each format takes only some."""
    group = parser.add_argument_group("input", argument_default=argparse.SUPPRESS)
    add = group.add_argument
    options = [
        add(
            "--format",
            help="text, keyvalue, fixed, sequence, a Hadoop class... (default: by suffix)",
        ),
        add("--recursive", action="store_true", help="enters folders within folders"),
        add("--encoding", help="of text (default: utf-8)"),
        add("--skip-lines", type=int, metavar="COUNT", help="the header of each text file"),
        add("--delimiter", metavar="TEXT", help="ends a record (default: a line break)"),
        add("--separator", metavar="CHARACTER", help="ends a field"),
        add("--record-length", type=int, metavar="BYTES", help="for --format fixed"),
    ]
    parser.set_defaults(input_options=[option.dest for option in options])


def _input_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {
        name: value for name, value in vars(arguments).items() if name in arguments.input_options
    }


def _split_size(text: str) -> int | str:
    if text != "file" and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number of bytes nor 'file'")
    return text if text == "file" else int(text)


def _assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} has no =")
    return key, value


def _interpreter_options(arguments: argparse.Namespace) -> dict[str, Any]:
    options = {
        "timeunits": arguments.timeunits,
        "macros": arguments.macros,
        "store": arguments.store,
        "conf": dict(arguments.conf),
        "strict": arguments.strict,
    }
    return {name: value for name, value in options.items() if value is not None}


def _script(argument: str) -> str:
    """On the command line a file needs no @, and a word that ends in .mc2 is always a file."""
    is_file = os.path.exists(argument) or (argument.endswith(".mc2") and " " not in argument)
    return f"@{argument}" if is_file and not argument.startswith(("@", "%")) else argument


def _run(arguments: argparse.Namespace) -> None:
    records = ws.read(
        arguments.inputs or "-",
        _script(arguments.script),
        reduce=arguments.reduce and _script(arguments.reduce),
        split_size=arguments.split_size,
        threads=arguments.threads,
        progress=not arguments.no_progress,
        **_input_options(arguments),
        **_interpreter_options(arguments),
    )
    for batch in records.batches():
        sys.stdout.writelines(f"{key}\t{value}\n" for key, value in batch)
        sys.stdout.flush()


def _eval(arguments: argparse.Namespace) -> None:
    script = (
        Script(sys.stdin.read()) if arguments.code == "-" else Script.of(_script(arguments.code))
    )
    stack = ws.Stack(**environment_options([script], **_interpreter_options(arguments)))
    for value in stack.exec(script.code, origin=script.origin).levels():
        print(repr(value))


def _help(arguments: argparse.Namespace) -> None:
    print(help_text(arguments.name))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="warpscript", description="Runs WarpScript, with no JVM.")
    parser.add_argument("--version", action="version", version=ws.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="run a script on each record of some files")
    run.set_defaults(action=_run)
    run.add_argument("script", help="a file, %%file for one that leaves a macro, or inline code")
    run.add_argument(
        "inputs",
        nargs="*",
        metavar="input",
        help="a file, folder or glob (default: standard input)",
    )
    run.add_argument(
        "--reduce", metavar="CODE", help="runs on each key below the list of its values"
    )
    run.add_argument(
        "--split-size",
        type=_split_size,
        metavar="BYTES|file",
        help="gives each split an interpreter of its own",
    )
    run.add_argument("--threads", type=int, help="default: one for each core")
    run.add_argument(
        "--no-progress", action="store_true", help="no progress bar, even on a terminal"
    )
    _add_input_options(run)
    _add_interpreter_options(run, strict=True)

    evaluate = commands.add_parser("eval", help="run code and print the stack, deepest first")
    evaluate.set_defaults(action=_eval)
    evaluate.add_argument(
        "code", nargs="?", default="-", help="inline code or a file (default: standard input)"
    )
    _add_interpreter_options(evaluate, strict=False)

    explain = commands.add_parser("help", help="show a function's signatures and what it does")
    explain.set_defaults(action=_help)
    explain.add_argument("name")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["help"] and words[1:] not in (["-h"], ["--help"]):
        words.insert(1, "--")  # or ->LIST would be taken for an option
    arguments = _parser().parse_args(words)
    try:
        arguments.action(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(
            os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno()
        )  # or the last flush complains
        return 0
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (ws.WarpScriptError, ws.InputError, OSError, ImportError, MemoryError) as error:
        print(f"warpscript: {str(error) or 'out of memory'}", file=sys.stderr)
        return 1
    return 0
