"""Writes the function reference from the declarations: python3 dev.py reference"""

import re
import sys
from collections import defaultdict
from pathlib import Path

import warpscript_if as ws

INTRODUCTION = """\
# Functions

Generated from the declarations by `python3 dev.py reference`. `warpscript help NAME` prints one
entry, and `ws.functions()` returns them all.

Each form shows the arguments, deepest first, then the function, then `->` and the results.

| Notation | Meaning |
|---|---|
| `name:A\\|B` | An argument of either type. One with no type may be anything |
| `name?` | An argument that may be left out |
| `...` | Any number of other levels |
| `NUMBER`, `SCALAR` | A LONG or DOUBLE; a BOOLEAN, NUMBER or STRING |
| `SERIES` | A GTS or ENCODER |
| `LIST` | A LIST or VLIST |
| `POPRn` | `POPR0` to `POPR255`, and likewise for the other functions of registers |
"""
TABLE = "## {}\n\n| Form | What it does |\n|---|---|\n{}\n"
FAMILIES = {
    "bucketizer": "Bucketizers",
    "filler": "Fillers",
    "filter": "Filters",
    "mapper": "Mappers",
    "op": "Operators for APPLY",
    "reducer": "Reducers",
}
REGISTER = re.compile(r"^(C?POPR|PUSHR|RUNR)\d+$")


def heading_for(name):
    letter = name.removeprefix("->")[:1].upper()
    return FAMILIES.get(name.split(".")[0], letter if letter.isalpha() else "Symbols")


def row(name, form):
    usage, summary = (text.replace("|", "\\|") for text in (form.usage(name), form.summary))
    return f"| `{usage}` | {summary} |"


def reference():
    functions = {REGISTER.sub(r"\1n", name): forms for name, forms in ws.functions().items()}
    sections = defaultdict(list)
    for name in sorted(functions, key=lambda name: name.removeprefix("->").upper()):
        sections[heading_for(name)] += [row(name, form) for form in functions[name]]
    headings = sorted(sections, key=lambda heading: (len(heading) > 1, heading))
    tables = (TABLE.format(heading, "\n".join(sections[heading])) for heading in headings)
    return "\n".join([INTRODUCTION, *tables])


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference(), encoding="utf-8")
