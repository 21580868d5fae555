"""The `warpscript` command."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import warpscript_if as ws
from warpscript_if._arguments import (
    add_input_options,
    add_interpreter_options,
    add_script_options,
    code_or_file,
    exit_status,
    input_options,
    interpreter_options,
    listed_names,
    script_and_inputs,
)
from warpscript_if.job.script import Script, environment_options
from warpscript_if.library import help_text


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


def _error_options(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.on_error == "skip":
        import logging

        logging.basicConfig(format="warpscript: %(message)s")
        logging.getLogger("warpscript_if").setLevel(logging.INFO)  # to report a count of 0 too
    names = ("on_error", "max_errors", "rejects", "overwrite")
    return {name: getattr(arguments, name) for name in names}


def _check(arguments: argparse.Namespace) -> None:
    script, inputs = script_and_inputs(arguments)
    if inputs:
        raise ws.InputError("give a script or the parts of a job, not both")
    mistakes = ws.check(
        script,
        reduce=arguments.reduce,
        columns=arguments.columns.split(","),
        inputs=arguments.depth,
        **interpreter_options(arguments),
    )
    if mistakes:
        count = f"{len(mistakes)} mistake{'s' * (len(mistakes) > 1)}"
        raise ws.WarpScriptError("\n".join([count, *map(str, mistakes)]))


def _records(arguments: argparse.Namespace) -> ws.Records:
    script, inputs = script_and_inputs(arguments)
    return ws.read(
        inputs or "-",
        script,
        reduce=arguments.reduce,
        split_size=arguments.split_size,
        threads=arguments.threads,
        progress=not arguments.no_progress,
        **input_options(arguments),
        **_error_options(arguments),
        **interpreter_options(arguments),
    )


def _run(arguments: argparse.Namespace) -> None:
    records, columns = _records(arguments), arguments.output_columns
    if arguments.points:
        records, columns = ws.schema.points(records), columns or ws.schema.POINT_COLUMNS
    given = {
        "separator": arguments.output_separator,
        "compression": arguments.compression,
        "escape_formulas": arguments.output_escape_formulas,
    }
    records.write(
        sys.stdout.buffer if arguments.output == "-" else arguments.output,
        arguments.output_format,
        columns=columns,
        overwrite=arguments.overwrite,
        **{name: value for name, value in given.items() if value is not None},
    )


def _inspect(tool: Callable[..., Any], arguments: argparse.Namespace, **options: Any) -> Any:
    """Prints what ws.trace or ws.profile finds."""
    script, inputs = script_and_inputs(arguments)
    options |= input_options(arguments) | interpreter_options(arguments)
    print(findings := tool(script, inputs or "-", reduce=arguments.reduce, **options))
    return findings


def _trace(arguments: argparse.Namespace) -> None:
    if _inspect(ws.trace, arguments, count=arguments.count, max_steps=arguments.max_steps).error:
        raise ws.WarpScriptError("the script failed")


def _profile(arguments: argparse.Namespace) -> None:
    _inspect(ws.profile, arguments)


def _repl(arguments: argparse.Namespace) -> None:
    from warpscript_if.exploring.repl import converse

    converse(ws.Stack(**interpreter_options(arguments)))


def _eval(arguments: argparse.Namespace) -> None:
    script = (
        Script(sys.stdin.read())
        if arguments.code == "-"
        else Script.of(code_or_file(arguments.code))
    )
    stack = ws.Stack(**environment_options([script], **interpreter_options(arguments)))
    for value in stack.exec(script.code, origin=script.origin).levels():
        print(repr(value))


def _schema(arguments: argparse.Namespace) -> None:
    target, path = arguments.to, arguments.load
    if target not in (targets := ("pig", *ws.schema.DIALECTS)):
        raise ws.InputError(f"--to needs one of {', '.join(targets)}, not {target!r}")
    schema = ws.schema.of(
        _records(arguments),
        name=arguments.name,
        columns=arguments.output_columns,
        record_name=arguments.record_name,
    )
    if target == "pig":
        text = schema.pig_load(path) if path else schema.pig()
    else:
        text = schema.sql_create_table(target) + (schema.sql_load(target, path) if path else "")
    print(text.rstrip())


def _pig(arguments: argparse.Namespace) -> None:
    from warpscript_if.pig.serving import output_for_pig, serve_stream

    run = ws.pig.WarpScriptRun(arguments.options, **interpreter_options(arguments))
    with output_for_pig(sys.stderr) as output:
        call = partial(run, code_or_file(arguments.script))
        serve_stream(call, arguments.returns, sys.stdin.buffer, output)


def _help(arguments: argparse.Namespace) -> None:
    print(help_text(arguments.name))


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
    schema.set_defaults(action=_schema)
    _add_running_options(schema)
    schema.add_argument(
        "--to", required=True, help="pig, mysql, postgres, sqlite, duckdb, hive or spark"
    )
    schema.add_argument("--name", help="of the table (default: records)")
    schema.add_argument("--load", metavar="PATH", help="also load this file, as run wrote it")
    schema.add_argument("--record-name", action="store_true", help="adds Wukong's first column")

    pig = commands.add_parser("pig", help="run a script on each row of Pig's STREAM ... THROUGH")
    pig.set_defaults(action=_pig)
    pig.add_argument("script", help="a file, %%file for one that leaves a macro, or inline code")
    pig.add_argument("--returns", required=True, metavar="SCHEMA", help="as in STREAM's AS clause")
    pig.add_argument("--options", default="", help="of WarpScriptRun, as in --options='-s NEW'")
    add_interpreter_options(pig, strict=False)


def _add_exploring_commands(commands: Any) -> None:
    trace = commands.add_parser("trace", help="show each step of a job's first records")
    trace.set_defaults(action=_trace)
    _add_job_options(trace)
    trace.add_argument("-n", "--count", type=int, default=3, help="of records (default: 3)")
    trace.add_argument("--max-steps", type=int, default=1000, help="of each call (default: 1000)")

    profile = commands.add_parser("profile", help="run a job and show its time by line")
    profile.set_defaults(action=_profile)
    _add_job_options(profile)

    repl = commands.add_parser("repl", help="type code and see the stack")
    repl.set_defaults(action=_repl)
    add_interpreter_options(repl, strict=False)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="warpscript", description="Runs WarpScript, with no JVM.")
    parser.add_argument("--version", action="version", version=ws.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="run a script on each record of some files")
    run.set_defaults(action=_run)
    _add_running_options(run)
    _add_output_options(run)

    check = commands.add_parser("check", help="find a script's mistakes without running it")
    check.set_defaults(action=_check, inputs=[])
    add_script_options(check)
    check.add_argument(
        "--columns", default="", metavar="A,B", help="of the table that --each reads"
    )
    check.add_argument(
        "--depth", type=int, help="the script is not a job's, and starts on this many levels"
    )
    add_interpreter_options(check, strict=True)

    evaluate = commands.add_parser("eval", help="run code and print the stack, deepest first")
    evaluate.set_defaults(action=_eval)
    evaluate.add_argument(
        "code", nargs="?", default="-", help="inline code or a file (default: standard input)"
    )
    add_interpreter_options(evaluate, strict=False)

    _add_exploring_commands(commands)
    _add_pig_and_schema_commands(commands)
    commands.add_parser("stream", help="run a job in a pipe, with sort, on Hadoop or on Spark")

    explain = commands.add_parser("help", help="show a function's signatures and what it does")
    explain.set_defaults(action=_help)
    explain.add_argument("name")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["help"] and words[1:] not in (["-h"], ["--help"]):
        words.insert(1, "--")  # or ->LIST would be taken for an option
    if words[:1] == ["stream"]:
        from warpscript_if.streaming import command

        return command.main(words[1:])
    arguments = _parser().parse_args(words)
    return exit_status(lambda: arguments.action(arguments))
