"""What each subcommand does with its arguments."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import warpscript_if as ws
from warpscript_if._arguments import (
    code_or_file,
    input_options,
    interpreter_options,
    script_and_inputs,
)
from warpscript_if.job.script import Script, environment_options
from warpscript_if.library import help_text


def _error_options(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.on_error == "skip":
        import logging

        logging.basicConfig(format="warpscript: %(message)s")
        logging.getLogger("warpscript_if").setLevel(logging.INFO)  # to report a count of 0 too
    names = ("on_error", "max_errors", "rejects", "overwrite")
    return {name: getattr(arguments, name) for name in names}


def check(arguments: argparse.Namespace) -> None:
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


def run(arguments: argparse.Namespace) -> None:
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


def trace(arguments: argparse.Namespace) -> None:
    if _inspect(ws.trace, arguments, count=arguments.count, max_steps=arguments.max_steps).error:
        raise ws.WarpScriptError("the script failed")


def profile(arguments: argparse.Namespace) -> None:
    _inspect(ws.profile, arguments)


def repl(arguments: argparse.Namespace) -> None:
    from warpscript_if.exploring.repl import converse

    converse(ws.Stack(**interpreter_options(arguments)))


def evaluate(arguments: argparse.Namespace) -> None:
    script = (
        Script(sys.stdin.read())
        if arguments.code == "-"
        else Script.of(code_or_file(arguments.code))
    )
    stack = ws.Stack(**environment_options([script], **interpreter_options(arguments)))
    for value in stack.exec(script.code, origin=script.origin).levels():
        print(repr(value))


def schema(arguments: argparse.Namespace) -> None:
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


def pig(arguments: argparse.Namespace) -> None:
    from warpscript_if.pig.serving import output_for_pig, serve_stream

    run = ws.pig.WarpScriptRun(arguments.options, **interpreter_options(arguments))
    with output_for_pig(sys.stderr) as output:
        call = partial(run, code_or_file(arguments.script))
        serve_stream(call, arguments.returns, sys.stdin.buffer, output)


def explain(arguments: argparse.Namespace) -> None:
    print(help_text(arguments.name))
