"""The process that Pig starts: for a streaming UDF, or as a STREAM command."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from typing import Any, BinaryIO, TypeVar

from warpscript_if.errors import ConversionError, InputError
from warpscript_if.pig._replies import FunctionSyntax, StreamSyntax
from warpscript_if.pig._requests import END, garbled, read_request
from warpscript_if.pig._types import parse_schema

Function = TypeVar("Function", bound=Callable[..., object])

_END_OF_STREAM = b"C\x04"
_ILLUSTRATING = b"CTURN_ON_OUTPUT_CAPTURING"


def outputSchema(schema: str) -> Callable[[Function], Function]:
    """Declares what a UDF returns. Pig looks for this name, on one line, just above a `def`."""
    fields = parse_schema(schema)
    if len(fields) != 1:
        raise InputError(f"a UDF returns one field, such as stack: tuple({schema})")

    def declare(function: Function) -> Function:
        vars(function)["pig_result"] = fields[0]
        return function

    return declare


def _rows(requests: Iterable[bytes]) -> Iterator[list[Any]]:
    """One process gets rows of one width, so another width comes from a marker in some text."""
    width = None
    for request in requests:
        row = read_request(request)
        if width not in (None, len(row)):
            raise garbled(request)
        width = len(row)
        yield row


def _calls(source: io.BufferedReader) -> Iterator[bytes]:
    """Pig waits for each answer, so all that has arrived is one request, whatever is inside it."""
    pending = bytearray()
    while chunk := source.read1(1 << 20):
        pending += chunk
        if pending.endswith(END):
            request, pending = bytes(pending[: -len(END)]), bytearray()
            request = request.removeprefix(_ILLUSTRATING + END)
            if request == _END_OF_STREAM:
                return
            if request != _ILLUSTRATING:
                yield request


def serve_function(function: Any, source: io.BufferedReader, output: BinaryIO) -> None:
    if not hasattr(function, "pig_result"):
        raise InputError(f"{function.__name__} needs the outputSchema of warpscript_if.pig")
    syntax = FunctionSyntax()
    for row in _rows(_calls(source)):
        output.write(syntax.reply(function.pig_result, function(*row)))
        output.flush()


def _streamed(source: BinaryIO) -> Iterator[bytes]:
    lines = []
    for line in source:
        lines.append(line)
        if line.endswith(END):
            yield b"".join(lines)[: -len(END)]
            lines.clear()
    if lines:
        raise ConversionError(
            "these are not typed rows: DEFINE the command with "
            "INPUT(stdin USING org.apache.pig.impl.streaming.PigStreamingUDF())"
        )


def serve_stream(
    call: Callable[..., tuple[Any, ...]], returns: str, source: BinaryIO, output: BinaryIO
) -> None:
    """Prints a row for each call that leaves anything."""
    schema, syntax = parse_schema(returns), StreamSyntax()
    for row in _rows(_streamed(source)):
        if stack := call(*row):
            output.write(syntax.line(schema, stack))
    output.flush()


@contextmanager
def output_for_pig(prints: Any) -> Iterator[BinaryIO]:
    """Standard output, while whatever else is printed goes to the file `prints`."""
    with open(os.dup(1), "wb") as output, redirect_stdout(prints):
        os.dup2(prints.fileno(), 1)
        try:
            yield output
        finally:
            os.dup2(output.fileno(), 1)


def control(arguments: list[str]) -> None:
    """Stands in for Pig's controller.py, and takes that file's path and then its arguments."""
    _, module, folder, name, cache, prints_path, *_ = arguments
    sys.path[:0] = [folder, cache]
    with (
        open(prints_path, "a", buffering=1, encoding="utf-8") as prints,
        output_for_pig(prints) as output,
        open(0, "rb", closefd=False) as source,
    ):
        serve_function(getattr(import_module(module), name), source, output)
