"""SQLite has no statement that reads a file, so the rows go into the statements themselves."""

from __future__ import annotations

import math
from base64 import b64decode
from collections.abc import Callable

from warpscript_if.errors import InputError
from warpscript_if.schema.escapes import NULL, UNESCAPING
from warpscript_if.schema.sql import Column, Table

_LARGEST_SHIFT = 62


def _double(cell: str) -> str:
    """As a whole number and powers of two, since SQLite reads some decimals one bit off."""
    number = float(cell)
    if math.isnan(number):
        raise ValueError("SQLite has no NaN")
    if math.isinf(number):
        return "9e999" if number > 0 else "-9e999"
    numerator, denominator = number.as_integer_ratio()
    excess = max(abs(numerator).bit_length() - 53, 0)
    operator, shift = ("*", excess) if excess else ("/", denominator.bit_length() - 1)
    steps = (min(left, _LARGEST_SHIFT) for left in range(shift, 0, -_LARGEST_SHIFT))
    return f"CAST({numerator >> excess} AS REAL)" + "".join(f" {operator} {1 << n}" for n in steps)


def _text(cell: str) -> str:
    for old, new in UNESCAPING.items():
        cell = cell.replace(old, new)
    if "\0" in cell or "\r" in cell:  # which end a statement, and which the shell drops
        return f"CAST(X'{cell.encode().hex()}' AS TEXT)"
    return "'" + cell.replace("'", "''") + "'"


_LITERALS: dict[str, Callable[[str], str]] = {
    "boolean": lambda cell: str(("false", "true").index(cell)),
    "long": lambda cell: str(int(cell)),
    "double": _double,
    "text": _text,
    "bytes": lambda cell: f"X'{b64decode(cell, validate=True).hex()}'",
}


def _literal_of(column: Column) -> Callable[[str], str]:
    time = column.time
    return (lambda cell: str(time.ticks(cell))) if time else _LITERALS[column.kind]


def insert_rows(table: Table, path: str) -> str:
    start = f"INSERT INTO {table.quoted(table.name)} VALUES"
    literals = [_literal_of(column) for column in table.columns]
    statements = ["SAVEPOINT loading;\n"]
    try:
        with open(path, "rb") as file:
            for line in file:
                cells = zip(literals, line.decode().removesuffix("\n").split("\t"), strict=True)
                values = ("NULL" if cell == NULL else literal(cell) for literal, cell in cells)
                statements.append(f"{start} ({', '.join(values)});\n")
    except OSError as error:
        raise InputError(f"the statements for SQLite hold the rows of the file: {error}") from error
    except ValueError as error:
        raise InputError(f"line {len(statements)} of {path} does not fit: {error}") from error
    return "".join([*statements, "RELEASE loading;\n"])
