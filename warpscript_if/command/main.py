"""The subcommands of `warpscript`, and their options."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import warpscript_if as ws
from warpscript_if._engine.options import (
    FormatOptions,
    GroupOptions,
    InterpreterOptions,
    JobOptions,
    ScriptOptions,
    StackOptions,
    WriteOptions,
    declared,
)
from warpscript_if.command import actions
from warpscript_if.command.servers import add_server_flags
from warpscript_if.command.testing import add_test_command
from warpscript_if.job.checks import CheckOptions
from warpscript_if.job.flags import add_flags, add_script_options, exit_status
from warpscript_if.server.options import ServeOptions


def _add_job_flags(parser: argparse.ArgumentParser, group: type = JobOptions) -> None:
    add_script_options(parser)
    add = parser.add_argument
    add(
        "inputs",
        nargs="*",
        metavar="input",
        help="a file, folder or glob (default: standard input)",
    )
    add_flags(parser, "job", group)
    add_flags(parser, "groups", GroupOptions)
    add_flags(parser, "input", FormatOptions)
    add_server_flags(parser)


def _add_output_flags(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, "output", WriteOptions, without=["schema", "escape_formulas"])
    add = parser._action_groups[-1].add_argument
    add("-o", "--output", default="-", help="a file, folder/ or URL (default: standard output)")
    add(
        "--output-format",
        default=None,
        metavar="FORMAT",
        help="text, csv, jsonl, parquet, sequence or gts (default: by suffix)",
    )
    add("--points", action="store_true", default=False, help="a row for each point of the series")
    add(
        "--keep-formulas",
        dest="--output-escape-formulas",
        action="store_false",
        help="in csv, puts no apostrophe before text that a spreadsheet would compute",
    )


def _add_pig_and_schema_commands(commands: Any) -> None:
    schema = commands.add_parser("schema", help="describe a job's output to Pig or to a database")
    schema.set_defaults(action=actions.schema)
    _add_job_flags(schema)
    add_flags(schema, "output", WriteOptions, without=declared(WriteOptions).keys() - {"columns"})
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
    add_flags(pig, "interpreter", InterpreterOptions)


def _add_exploring_commands(commands: Any) -> None:
    trace = commands.add_parser("trace", help="show each step of a job's first or failing records")
    trace.set_defaults(action=actions.trace)
    _add_job_flags(trace)
    trace.add_argument("--failure", action="store_true", help="the last calls before it fails")
    trace.add_argument("-n", "--count", type=int, default=3, help="of records (default: 3)")
    trace.add_argument("--max-steps", type=int, default=1000, help="of each call (default: 1000)")

    profile = commands.add_parser("profile", help="run a job and show its time by line")
    profile.set_defaults(action=actions.profile)
    _add_job_flags(profile, ScriptOptions)

    repl = commands.add_parser("repl", help="type code and see the stack")
    repl.set_defaults(action=actions.repl)
    add_flags(repl, "interpreter", StackOptions)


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
    _add_job_flags(run)
    _add_output_flags(run)

    explain = commands.add_parser("explain", help="show how run would cut and read the input")
    explain.set_defaults(action=actions.explain)
    _add_job_flags(explain)
    explain.add_argument("--traces", action="store_true", help="adds the script's register code")

    state = commands.add_parser("state", help="show what a job has saved with --state")
    state.set_defaults(action=actions.state)
    state.add_argument("folder")
    state.add_argument("--group", metavar="KEY", help="shows its variables; as text or as JSON")

    check = commands.add_parser("check", help="find a script's mistakes without running it")
    check.set_defaults(action=actions.check, inputs=[])
    add_script_options(check)
    add_flags(check, "script", CheckOptions)

    evaluate = commands.add_parser("eval", help="run code and print the stack, deepest first")
    evaluate.set_defaults(action=actions.evaluate)
    evaluate.add_argument(
        "code", nargs="?", default="-", help="inline code or a file (default: standard input)"
    )
    evaluate.add_argument("--json", action="store_true", help="as Warp 10's /exec does, top first")
    add_flags(evaluate, "interpreter", StackOptions)

    serve = commands.add_parser("serve", help="answer /api/v0/exec as Warp 10 does")
    serve.set_defaults(action=actions.serve)
    add_flags(serve, "server", ServeOptions)

    add_test_command(commands.add_parser("test", help="load each macro and run its tests"))
    _add_exploring_commands(commands)
    _add_pig_and_schema_commands(commands)
    commands.add_parser("stream", help="run a job in a pipe, with sort, on Hadoop or on Spark")

    describe = commands.add_parser("help", help="explain a function, or a macro as @dir/name")
    describe.set_defaults(action=actions.describe)
    describe.add_argument("name")
    add_flags(describe, "interpreter", InterpreterOptions, without=["strict", "params"])
    for command in commands.choices.values():
        command.set_defaults(parser=command)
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
    if words[:1] == ["help"] and len(words) == 2 and words[1] not in ("-h", "--help"):
        words.insert(1, "--")  # or ->LIST would be taken for an option
    if words[:1] == ["stream"]:
        from warpscript_if.streaming import command

        return command.main(words[1:])
    arguments = _parse(words)
    return exit_status(lambda: arguments.action(arguments), arguments.parser)
