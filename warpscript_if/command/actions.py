"""What each subcommand does with its arguments."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import warpscript_if as ws
from warpscript_if._engine.kinds import code_or_file
from warpscript_if._engine.options import (
    InterpreterOptions,
    ReadOptions,
    StackOptions,
    WrapOptions,
    WriteOptions,
)
from warpscript_if._engine.scripts import Script
from warpscript_if._io.local_files import end_pipes
from warpscript_if._support.extras import require
from warpscript_if._support.stopping import stopping_with
from warpscript_if.command.servers import server_input
from warpscript_if.job.checks import CheckOptions
from warpscript_if.job.compiling import compile_job
from warpscript_if.job.flags import options_in, script_and_inputs, with_flags
from warpscript_if.job.script import Stages
from warpscript_if.server.options import ServeOptions


def _report_skips(parser: argparse.ArgumentParser) -> None:
    import logging

    class Formatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return f"warpscript: {with_flags(record.getMessage(), parser)}"

    (handler := logging.StreamHandler()).setFormatter(Formatter())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("warpscript_if").setLevel(logging.INFO)  # to report a count of 0 too


def check(arguments: argparse.Namespace) -> None:
    script, inputs = script_and_inputs(arguments)
    if inputs:
        raise ws.InputError("give a script or the parts of a job, not both")
    if mistakes := ws.check(script, **{"strict": True, **options_in(arguments, CheckOptions)}):
        count = f"{len(mistakes)} mistake{'s' * (len(mistakes) > 1)}"
        raise ws.WarpScriptError("\n".join([count, *map(str, mistakes)]))


def _records(arguments: argparse.Namespace) -> ws.Records:
    script, inputs = script_and_inputs(arguments)
    options: ReadOptions = options_in(arguments, ReadOptions)
    options.setdefault("progress", True)
    if options.get("on_error") == "skip":
        _report_skips(arguments.parser)
    if source := server_input(arguments, inputs):
        return ws.wrap(source, script, **cast(WrapOptions, options))
    return ws.read(inputs or "-", script, **options)


@contextmanager
def _keeping_live_output(arguments: argparse.Namespace) -> Iterator[None]:
    """What came through a pipe cannot be read again, so a signal only ends the input."""
    options = options_in(arguments, ReadOptions)
    is_piped = script_and_inputs(arguments)[1] in ([], ["-"]) and not os.path.isfile("/dev/stdin")
    if arguments.output == "-" or options.get("follow") or not is_piped:
        yield
        return
    with stopping_with(end_pipes) as signals:
        yield
    for number in signals:
        print(f"warpscript: stopped; {arguments.output} has the output so far", file=sys.stderr)
        sys.exit(128 + number)


def run(arguments: argparse.Namespace) -> None:
    records, options = _records(arguments), options_in(arguments, WriteOptions)
    if arguments.points and records.has_state:
        raise ws.InputError("--points cannot go with state=: have the script emit the points")
    if arguments.points:
        records, options = (
            ws.schema.points(records),
            {"columns": ws.schema.POINT_COLUMNS, **options},
        )
    output = sys.stdout.buffer if arguments.output == "-" else arguments.output
    with _keeping_live_output(arguments):
        records.write(output, arguments.output_format, **options)


def state(arguments: argparse.Namespace) -> None:
    from warpscript_if.job.resuming.showing import describe

    print(describe(arguments.folder, arguments.group))


def explain(arguments: argparse.Namespace) -> None:
    print(_records(arguments).explain(traces=arguments.traces))


def _inspect(tool: Callable[..., Any], arguments: argparse.Namespace) -> Any:
    """Prints what ws.trace or ws.profile finds."""
    script, inputs = script_and_inputs(arguments)
    source = server_input(arguments, inputs) or inputs or "-"
    print(findings := tool(script, source, **options_in(arguments, ReadOptions)))
    return findings


def trace(arguments: argparse.Namespace) -> None:
    own = {name: getattr(arguments, name) for name in ("count", "max_steps", "failure")}
    if _inspect(partial(ws.trace, **own), arguments).error:
        raise ws.WarpScriptError("the script failed")


def profile(arguments: argparse.Namespace) -> None:
    _inspect(ws.profile, arguments)


def repl(arguments: argparse.Namespace) -> None:
    from warpscript_if.exploring.repl import converse

    converse(ws.Stack(**options_in(arguments, StackOptions)))


def evaluate(arguments: argparse.Namespace) -> None:
    script = (
        Script(sys.stdin.read())
        if arguments.code == "-"
        else Script.of(code_or_file(arguments.code))
    )
    job = compile_job(Stages([script]), options_in(arguments, StackOptions), strict=False)
    stack = job.environment.new_stack()
    stack.exec(script.code, script.origin)
    for line in [stack.reply_body(None).decode()] if arguments.json else map(repr, stack.levels()):
        print(line)


def serve(arguments: argparse.Namespace) -> None:
    for package in ("aiohttp", "psutil"):
        require(package, "serve")
    from warpscript_if.server import application

    application.serve(options_in(arguments, ServeOptions))


def schema(arguments: argparse.Namespace) -> None:
    target, path = arguments.to, arguments.load
    if target not in (targets := ("pig", *ws.schema.DIALECTS)):
        raise ws.InputError(f"--to needs one of {', '.join(targets)}, not {target!r}")
    schema = ws.schema.of(
        _records(arguments),
        name=arguments.name,
        columns=options_in(arguments, WriteOptions).get("columns"),
        record_name=arguments.record_name,
    )
    if target == "pig":
        text = schema.pig_load(path) if path else schema.pig()
    else:
        text = schema.sql_create_table(target) + (schema.sql_load(target, path) if path else "")
    print(text.rstrip())


def pig(arguments: argparse.Namespace) -> None:
    from warpscript_if.pig.serving import output_for_pig, serve_stream

    run = ws.pig.WarpScriptRun(arguments.options, **options_in(arguments, InterpreterOptions))
    with output_for_pig(sys.stderr) as output:
        call = partial(run, code_or_file(arguments.script))
        serve_stream(call, arguments.returns, sys.stdin.buffer, output)


def describe(arguments: argparse.Namespace) -> None:
    from warpscript_if.exploring.documentation import explanation

    options = {"macros": ".", **options_in(arguments, InterpreterOptions)}
    print(explanation(arguments.name, ws.Stack(**options).environment))
