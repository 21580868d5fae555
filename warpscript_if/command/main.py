"""The subcommands of `warpscript`, and their options."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import warpscript_if as ws
from warpscript_if._arguments import (
    add_input_options,
    add_interpreter_options,
    add_script_options,
    exit_status,
    listed_names,
)
from warpscript_if.command import actions


def _add_output_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", default="-", help="a file, folder/ or URL (default: standard output)")
    add(
        "--output-format",
        metavar="FORMAT",
        help="text, csv, jsonl, parquet, sequence or gts (default: by suffix)",
    )
    add("--points", action="store_true", help="a row for each point of the series")
    add("--output-separator", metavar="CHARACTER", help="for text and csv")
    add("--compression", metavar="CODEC", help="for parquet and sequence")
    add(
        "--keep-formulas",
        dest="output_escape_formulas",
        action="store_const",
        const=False,
        help="in csv, puts no apostrophe before text that a spreadsheet would compute",
    )


def _split_size(text: str) -> int | str:
    if text != "file" and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number of bytes nor 'file'")
    return text if text == "file" else int(text)


def _add_error_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--on-error",
        choices=["raise", "skip"],
        default="raise",
        help="skip goes on past the records that the script fails on, and counts them",
    )
    parser.add_argument("--max-errors", type=int, metavar="COUNT", help="the most to skip")
    parser.add_argument("--rejects", metavar="FILE", help="JSON Lines of the skipped records")
    parser.add_argument("--overwrite", action="store_true", help="replace files that exist")


def _add_job_options(parser: argparse.ArgumentParser) -> None:
    add_script_options(parser)
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="input",
        help="a file, folder or glob (default: standard input)",
    )
    add_input_options(parser)
    add_interpreter_options(parser, strict=True)


def _add_running_options(parser: argparse.ArgumentParser) -> None:
    _add_job_options(parser)
    parser.add_argument(
        "--split-size",
        type=_split_size,
        metavar="BYTES|file",
        help="gives each split an interpreter of its own",
    )
    parser.add_argument("--threads", type=int, help="default: one for each core")
    parser.add_argument(
        "--no-progress", action="store_true", help="no progress bar, even on a terminal"
    )
    parser.add_argument(
        "--output-columns",
        type=lambda text: True if text == "auto" else listed_names(text),
        metavar="A,B|auto",
        help="names for the key and the items of list or map values",
    )
    _add_error_options(parser)


def _add_pig_and_schema_commands(commands: Any) -> None:
    schema = commands.add_parser("schema", help="describe a job's output to Pig or to a database")
    schema.set_defaults(action=actions.schema)
    _add_running_options(schema)
    schema.add_argument(
        "--to", required=True, help="pig, mysql, postgres, sqlite, duckdb, hive or spark"
    )
    schema.add_argument("--name", help="of the table (default: records)")
    schema.add_argument("--load", metavar="PATH", help="also load this file, as run wrote it")
    schema.add_argument("--record-name", action="store_true", help="adds Wukong's first column")

    pig = commands.add_parser("pig", help="run a script on each row of Pig's STREAM ... THROUGH")
    pig.set_defaults(action=actions.pig)
    pig.add_argument("script", help="a file, %%file for one that leaves a macro, or inline code")
    pig.add_argument("--returns", required=True, metavar="SCHEMA", help="as in STREAM's AS clause")
    pig.add_argument("--options", default="", help="of WarpScriptRun, as in --options='-s NEW'")
    add_interpreter_options(pig, strict=False)


def _add_exploring_commands(commands: Any) -> None:
    trace = commands.add_parser("trace", help="show each step of a job's first records")
    trace.set_defaults(action=actions.trace)
    _add_job_options(trace)
    trace.add_argument("-n", "--count", type=int, default=3, help="of records (default: 3)")
    trace.add_argument("--max-steps", type=int, default=1000, help="of each call (default: 1000)")

    profile = commands.add_parser("profile", help="run a job and show its time by line")
    profile.set_defaults(action=actions.profile)
    _add_job_options(profile)

    repl = commands.add_parser("repl", help="type code and see the stack")
    repl.set_defaults(action=actions.repl)
    add_interpreter_options(repl, strict=False)


def _parsers() -> tuple[argparse.ArgumentParser, Mapping[str, argparse.ArgumentParser]]:
    """The whole command's, and each subcommand's."""
    parser = argparse.ArgumentParser(
        prog="warpscript",
        description="Runs WarpScript, with no JVM.",
        epilog="'warpscript COMMAND --help' lists a command's flags, and 'warpscript help NAME' "
        "explains a function, such as SPLIT or mapper.mean.",
    )
    parser.add_argument("--version", action="version", version=ws.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="run a script on each record of some files")
    run.set_defaults(action=actions.run)
    _add_running_options(run)
    _add_output_options(run)

    check = commands.add_parser("check", help="find a script's mistakes without running it")
    check.set_defaults(action=actions.check, inputs=[])
    add_script_options(check)
    check.add_argument(
        "--columns", default="", metavar="A,B", help="of the table that --each reads"
    )
    check.add_argument(
        "--depth", type=int, help="the script is not a job's, and starts on this many levels"
    )
    add_interpreter_options(check, strict=True)

    evaluate = commands.add_parser("eval", help="run code and print the stack, deepest first")
    evaluate.set_defaults(action=actions.evaluate)
    evaluate.add_argument(
        "code", nargs="?", default="-", help="inline code or a file (default: standard input)"
    )
    add_interpreter_options(evaluate, strict=False)

    _add_exploring_commands(commands)
    _add_pig_and_schema_commands(commands)
    commands.add_parser("stream", help="run a job in a pipe, with sort, on Hadoop or on Spark")

    explain = commands.add_parser("help", help="show a function's signatures and what it does")
    explain.set_defaults(action=actions.explain)
    explain.add_argument("name")
    return parser, commands.choices


def _parse(words: list[str]) -> argparse.Namespace:
    parser, commands = _parsers()
    arguments, unplaced = parser.parse_known_args(words)
    if unplaced and words[0] in commands:  # as are the inputs after a flag that follows the script
        return commands[words[0]].parse_intermixed_args(words[1:])
    return parser.parse_args(words) if unplaced else arguments


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words == ["help"]:
        words = ["--help"]
    if words[:1] == ["help"] and words[1:] not in (["-h"], ["--help"]):
        words.insert(1, "--")  # or ->LIST would be taken for an option
    if words[:1] == ["stream"]:
        from warpscript_if.streaming import command

        return command.main(words[1:])
    arguments = _parse(words)
    return exit_status(lambda: arguments.action(arguments))
