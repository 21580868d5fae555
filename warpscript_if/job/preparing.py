"""Readies a script for its input: checks it, and gives a Job a table's columns as variables."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from warpscript_if.checking import mistakes_in, names_in
from warpscript_if.environment import Environment
from warpscript_if.errors import InputError
from warpscript_if.job.script import Script


def prepared(
    script: Script,
    environment: Environment,
    use_list_rows: Callable[[], Sequence[str] | None] = lambda: None,
) -> Script:
    """In strict mode, it raises the script's first mistake."""
    columns = use_list_rows() if script.part == "each" else None
    for name in ("key", "value", *(columns or ())) if script.part == "each" else ():
        if name in environment.params:
            raise InputError(f"each record sets ${name}, so the param needs another name")
    if environment.strict and (mistakes := mistakes_in(script, environment, columns or ())):
        raise mistakes[0]
    if columns is None:
        return script
    intake = _row_intake(columns, names_in(script, environment).may_read)
    return script._replace(columns=tuple(columns), intake=intake)


def _row_intake(columns: Sequence[str], may_read: Callable[[str], bool]) -> str:
    """Code that takes a key and a row, and stores only what the script could read of the row."""
    from urllib.parse import quote

    needs_map = "value" not in columns and may_read("value")
    literals = {name: f"'{quote(name)}'" for name in columns if needs_map or may_read(name)}
    names = " ".join(literals.get(name, "NULL") for name in columns)
    intake = f"SWAP 'key' STORE [ {names} ] LSTORE"
    entries = " ".join(f"{literal} {literal} LOAD" for literal in literals.values())
    return f"{intake} {{ {entries} }} 'value' STORE" if needs_map else intake
