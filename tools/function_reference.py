"""Writes the function reference from the declarations: python3 dev.py reference

The argument is the index page. A page for each family goes in the folder of the same name.
"""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping, Set
from importlib import import_module, metadata
from pathlib import Path
from typing import NamedTuple

import warpscript_if as ws
from warpscript_if import _core

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "<!-- Written by `python3 dev.py reference`. Do not edit. -->"
INTRODUCTION = """\
# Functions

The reference has a page for each family of functions. `warpscript help NAME` prints one entry in a
terminal, and `ws.functions()` returns them all.

## Reading an entry

A *form* is one way to call a function. It lists the arguments in the order that a script writes
them, then the function, then `->` and what it leaves on the stack. So
`text:STRING separator:STRING limit:LONG? SPLIT -> LIST` is called as `'a,b' ',' SPLIT`.

| Notation | Meaning |
|---|---|
| `name:LONG` | An argument and its type. One with no type may be anything |
| `name?` | An argument that may be left out |
| `...` | Any number of other values on the stack |
| `NUMBER` | A LONG or a DOUBLE |
| `SCALAR` | A BOOLEAN, a NUMBER or a STRING |
| `SERIES` | A GTS or an ENCODER |
| `LIST` | A LIST or a VLIST |
| `POPRn` | `POPR0` to `POPR255`, and likewise for the other functions of registers |

A `|` between types means either of them.

The most used functions have an example. Its result is the stack that it leaves, with the top last.
A series is shown as `name{label=value}(tick: value, ...)`.
"""


class Family(NamedTuple):
    title: str
    description: str
    sources: str
    """The files and folders that declare its functions, under one of LIBRARIES."""
    prefixes: str = ""
    """Of the names that belong to it, wherever they are declared."""


LIBRARIES = [ROOT / "csrc/library", ROOT / "warpscript_if/_host/functions"]
# A function that has forms in several families, such as +, is filed in the first.
FAMILIES = {
    "numbers": Family(
        "Numbers and logic",
        "Arithmetic, comparisons, logic, conversions, random numbers and big decimals.",
        "numbers decimals.py integers.py",
    ),
    "collections": Family(
        "Lists, maps and sets", "Making, reading, changing and sorting collections.", "collections"
    ),
    "language": Family(
        "Stack and control flow",
        "The stack, variables, conditions, loops, macros, errors and types.",
        "interpreter",
        "POPRn CPOPRn PUSHRn RUNRn",
    ),
    "text": Family(
        "Text and JSON",
        "Strings, regular expressions, templates and JSON.",
        "text json alternations.py",
    ),
    "time": Family(
        "Dates and durations",
        "Units of time, and the calendar. See [Dates and time zones](../dates.md).",
        "time",
    ),
    "series": Family(
        "Series",
        "Making, reading, cutting and combining series. See [Series](../series.md).",
        "series",
    ),
    "bucketizers": Family(
        "Bucketizers",
        "What `BUCKETIZE` computes for each bucket. See [Aggregators](../aggregators.md).",
        "",
        "bucketizer.",
    ),
    "mappers": Family(
        "Mappers",
        "What `MAP` computes for each window. See [Aggregators](../aggregators.md).",
        "",
        "mapper.",
    ),
    "reducers": Family(
        "Reducers",
        "What `REDUCE` computes for each tick. See [Aggregators](../aggregators.md).",
        "",
        "reducer.",
    ),
    "filters": Family(
        "Filters, operators and fillers",
        "The arguments that tell `FILTER`, `APPLY` and `FILL` what to do.",
        "",
        "filter. op. filler.",
    ),
    "store": Family(
        "The store",
        "Finding, reading and writing the series of [a store](../series.md#the-store).",
        "store",
    ),
    "analytics": Family(
        "Analytics",
        "Statistics, outliers, smoothing, spectra, interpolation and matrices.",
        "analytics matrices.py",
    ),
    "geo": Family("Places and shapes", "See [Places and shapes](../geo.md) for the terms.", "geo"),
    "bytes": Family(
        "Bytes and encodings",
        "Bytes, digests, compression, and the values of Python, Arrow, Pig and Spark.",
        "bytes bridges base58.py pickles.py arrow.py spark.py",
    ),
    "server": Family(
        "Limits and servers",
        "Limits, and [what macros ask of a server](../macros.md#what-macros-ask-of-a-server).",
        "interpreter/limits.c interpreter/server.c interpreter/platform.c "
        "interpreter/concurrency.c server.py",
    ),
}
REGISTER = re.compile(r"^(C?POPR|PUSHR|RUNR)\d+$")
DECLARATION = re.compile(r'function_declare_builtin\(((?:\s*"(?:\\.|[^"\\])*"|,)+)')


def source_files():
    """The family of each file, in the order of FAMILIES. A file's own entry beats its folder's."""
    return {
        file: family
        for family, about in FAMILIES.items()
        for source in about.sources.split()
        for library in LIBRARIES
        for file in sorted([*library.glob(f"{source}/**/*.c"), *library.glob(source)])
        if file.is_file()
    }


def declared_in(file):
    """The name and summary of each form that a file declares."""
    if file.suffix == ".py":
        known = set(_core.functions())
        import_module(f"warpscript_if._host.functions.{file.stem}")
        return [(name, text) for name, _, text in sorted(set(_core.functions()) - known)]
    # Macros put many names together, so the preprocessor has to run first.
    (pcre2,) = (path for path in metadata.files("pcre2") if path.match("include/pcre2.h"))
    command = ["cc", "-E", "-P", f"-I{ROOT}/csrc", f"-I{pcre2.locate().parent}", file]
    declarations = DECLARATION.findall(subprocess.check_output(command, encoding="utf-8"))
    triples = (ast.literal_eval(f"({strings})") for strings in declarations)
    return [(name, summary) for names, _, summary in triples for name in names.split()]


def declarations():
    """The family of each name, and the rank of each of its forms: the order of the source."""
    families, ranks = {}, {}
    for file, family in source_files().items():
        for name, summary in declared_in(file):
            families.setdefault(name, family)
            ranks.setdefault((name, summary), len(ranks))
    return families, ranks


def family_of(name, declared):
    for family, about in FAMILIES.items():
        if name.startswith(tuple(about.prefixes.split())):
            return family
    return declared[name]


def examples():
    _, *paragraphs = (ROOT / "tools/function_examples.txt").read_text("utf-8").split("\n\n")
    return dict(paragraph.strip().split("\n", 1) for paragraph in paragraphs)


def shown(value):
    """A value as a script would write it, or a series with its points."""
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).lower()
        case float() if value != value:
            return "NaN"
        case ws.GTS():
            labels = ",".join(f"{name}={text}" for name, text in value.labels.items())
            points = ", ".join(f"{tick}: {shown(item)}" for tick, *_, item in value.points())
            return f"{value.name}{{{labels}}}({points})"
        case Mapping():
            return enclosed("{", [part for entry in value.items() for part in entry], "}")
        case Set():
            return enclosed("(", sorted(value), ")")
        case list():
            return enclosed("[", value, "]")
    return repr(value)


def enclosed(opening, items, closing):
    return " ".join([opening, *map(shown, items), closing]) if items else opening + closing


def entry(name, forms, script):
    lines = [f"## `{name}`", "", *(f"- `{form.usage(name)}`: {form.summary}" for form in forms)]
    if script:
        result = "  ".join(map(shown, ws.run(script, store=ws.Store())))
        lines += ["", "```warpscript", script, f"// gives {result}", "```"]
    return "\n".join(lines)


def pages():
    """The text of the index, and of each family's page."""
    declared, ranks = declarations()  # first, as it must be what imports the functions in Python
    functions = {REGISTER.sub(r"\1n", name): forms for name, forms in ws.functions().items()}
    scripts = examples()
    assert scripts.keys() <= functions.keys(), scripts.keys() - functions.keys()
    members = defaultdict(list)
    for name in sorted(functions, key=lambda name: name.removeprefix("->").upper()):
        members[family_of(name, declared)].append(name)
        functions[name].sort(key=lambda form: ranks.get((name, form.summary), len(ranks)))

    index, texts = [NOTICE, INTRODUCTION.strip()], {}
    for family, (title, description, *_) in FAMILIES.items():
        names = members[family]
        index += [f"## [{title}](functions/{family}.md)", " ".join(f"`{name}`" for name in names)]
        head = f"{description}\n[Functions](../functions.md) explains how to read an entry."
        entries = (entry(name, functions[name], scripts.get(name)) for name in names)
        texts[family] = "\n\n".join([NOTICE, f"# {title}", head, *entries]) + "\n"
    return "\n\n".join(index) + "\n", texts


def write(index_path):
    index, texts = pages()
    index_path.write_text(index, encoding="utf-8")
    folder = index_path.with_suffix("")
    folder.mkdir(exist_ok=True)
    for family, text in texts.items():
        (folder / f"{family}.md").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
