"""Schemas and LOAD statements in Pig Latin. Types are spelled as PIGSCHEMA spells them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from warpscript_if.schema.escapes import NULL, UNESCAPING, hadoop_glob
from warpscript_if.schema.files import check
from warpscript_if.schema.kinds import NESTED, kind_of, parts_of, time_of

_WORDS = {"boolean": "boolean", "double": "double", "text": "chararray"}
_WORDS |= {"long": "long", "timestamp": "long", "date": "long"}  # Pig's datetime stops at ms
_WORDS |= {"decimal": "bigdecimal", "number": "bigdecimal"}
_WORDS |= {"bytes": "bytearray", "series": "bytearray"}

_ESCAPES = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r"} | {c: "\\" + c for c in "\\'$"})

_RESERVED = """all and arrange as asc assert bag bigdecimal biginteger boolean by bytearray cache
case chararray cogroup cross cube datetime define dense desc distinct double else end eq false
filter flatten float foreach full generate group gt gte if import in inner input int into invoke is
join left limit load long lt lte map mapreduce matches native neq not null onschema or order
otherwise outer output parallel partition rank register returns right rollup sample ship split
stderr stdin stdout store stream then through true tuple union using void when"""
_COMMANDS = """aliases cat cd clear copyfromlocal copytolocal cp describe dump exec explain fs help
history illustrate kill ls mkdir mv pwd quit rm rmf run scriptdone set sh sql"""


def _names(wanted: Iterable[str], reserved: str = _RESERVED) -> list[str]:
    """Pig cannot quote a name, so one that it would refuse gives way to a free one."""
    names: list[str] = []
    words = set(reserved.split())
    for name in wanted:
        name = re.sub("^(?![A-Za-z])", "f", re.sub(r"\W", "_", name, flags=re.ASCII))
        while name.lower() in words or name in names:
            name += "_"
        names.append(name)
    return names


def _text(text: str) -> str:
    """A string literal. Even in one, a bare $ would start a parameter."""
    return f"'{text.translate(_ESCAPES)}'"


def describe(fields: Iterable[Any]) -> str:
    fields = list(fields)
    pairs = zip(_names(field.name for field in fields), fields, strict=True)
    return f"({', '.join(f'{name}: {_type(field)}' for name, field in pairs)})"


def _type(field: Any) -> str:
    kind = kind_of(field)
    if kind not in NESTED:
        return _WORDS[kind]
    parts = parts_of(field)
    if kind == "map":
        return f"map[{_type(parts[1])}]"
    if kind == "struct":
        return _tuple(parts, numbered=[part.name for part in parts[:1]] == ["0"])
    row = _type(parts[0]) if kind_of(parts[0]) == "struct" else _tuple(parts, numbered=True)
    return f"bag{{{row}}}"


def _tuple(fields: list[Any], numbered: bool) -> str:
    if numbered:
        fields = [field.with_name(f"f{number}") for number, field in enumerate(fields, 1)]
    return f"tuple{describe(fields)}"


def _cell(name: str, field: Any, timeunits: str) -> str:
    # Pig has no function for base 64 or for JSON in a field, so those stay text.
    word = _WORDS.get(kind_of(field), "bytearray").replace("bytearray", "chararray")
    if word != "chararray":
        value = time.in_pig(name) if (time := time_of(field, timeunits)) else f"({word}){name}"
        return f"({name} == {_text(NULL)} ? ({word})null : {value})"
    text = name
    for old, new in UNESCAPING.items():  # REPLACE takes a pattern and a template
        pattern, template = (_text(each.replace("\\", "\\\\")) for each in (old, new))
        text = f"REPLACE({text}, {pattern}, {template})"
    # PigStorage reads an empty field as null.
    return f"({name} IS NULL ? '' : ({name} == {_text(NULL)} ? (chararray)null : {text}))"


def load(table: str, fields: Any, path: str, timeunits: str) -> str:
    """PigStorage knows no escapes, so each field is read as text and then converted."""
    check("pig", path, len(fields))
    (relation,), names = _names([table], f"{_RESERVED} {_COMMANDS}"), _names(fields.names)
    cells = ",\n".join(
        f"    {_cell(name, field, timeunits)} AS {name}"
        for name, field in zip(names, fields, strict=True)
    )
    # A comma would start another path even after a backslash, but not inside braces.
    glob = hadoop_glob(path).replace(",", "{\\,}")
    as_text = ", ".join(f"{name}: chararray" for name in names)
    return (
        f"{relation} = LOAD {_text(glob)} USING PigStorage('\\t') AS ({as_text});\n"
        f"{relation} = FOREACH {relation} GENERATE\n{cells};\n"
    )
