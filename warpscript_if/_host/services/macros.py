"""Finds the files of macro libraries, for the C core."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from warpscript_if._engine.environment import Environment
from warpscript_if._engine.scripts import Script
from warpscript_if._host.library import Explanation, with_nearest

_SUFFIX = ".mc2"
_MOST_SUGGESTED_FROM = 1000
_WORD = re.compile(r"""[^\s'"@]+""")


def _file_under(folder: str, name: str) -> Path | None:
    """The file for a name, unless there is none or a link leads out of the folder."""
    try:
        path = Path(folder, name + _SUFFIX).resolve()
        return path if path.is_relative_to(folder) and path.is_file() else None
    except (OSError, RuntimeError, ValueError):  # too long, a loop of links, or a NUL
        return None


def _is_plain(name: str) -> bool:
    return not {"", ".", ".."} & set(name.split("/"))


def read_library_macro(environment: Environment, name: str) -> tuple[str, str] | None:
    """The code of a macro and its path, from the first folder that has it."""
    if environment.carried_macros is not None:
        return environment.carried_macros.get(name)
    file = environment.pinned_macros.get(name) or _read(environment, name)
    if file and environment.macros_read is not None:
        environment.macros_read.setdefault(name, file)
    return file


def _read(environment: Environment, name: str) -> tuple[str, str] | None:
    if environment.as_server and "/" not in name:
        return None
    if not environment.as_server:
        name = name.removeprefix("./")  # as warp10-jupyter names the macros of its own folder
    for folder in environment.macros if _is_plain(name) else ():
        if path := _file_under(folder, name):
            return path.read_text(encoding="utf-8-sig", errors="replace"), str(path)
    return None


def library_names(folder: str) -> Iterator[str]:
    for path in Path(folder).rglob(f"*{_SUFFIX}"):
        yield path.relative_to(folder).as_posix().removesuffix(_SUFFIX)


def gather_macros(
    scripts: Iterable[Script], libraries: Iterable[str], environment: Environment
) -> tuple[dict[str, tuple[str, str]], set[str]]:
    """The macros to take along, and every word of the code.

    A library goes whole. The folder beside a script may hold anything, so from there only the
    macros that some code names are taken.
    """
    macros: dict[str, tuple[str, str]] = {}
    words: set[str] = set()
    unread = [part.code for script in scripts for part in script.parts]
    names = {name for folder in libraries for name in library_names(folder)}
    while unread:
        new_words = set(_WORD.findall(unread.pop())) - words
        words |= new_words
        for name in (names | new_words) - macros.keys():
            if macro := read_library_macro(environment, name):
                macros[name] = macro
                unread.append(macro[0])
        names = set()
    return macros, words


def _neighbours(environment: Environment, name: str) -> Iterator[str]:
    """The library macros whose names differ from this one only after its last slash."""
    stem = name[: name.rfind("/") + 1]
    for folder in environment.macros if _is_plain(name) else ():
        try:
            files = list(islice(Path(folder, stem).glob(f"*{_SUFFIX}"), _MOST_SUGGESTED_FROM))
        except (OSError, ValueError):
            continue
        yield from (stem + file.stem for file in files if _file_under(folder, stem + file.stem))


def explain_unknown_macro(environment: Environment, name: str, defined: list[str]) -> Explanation:
    carried = environment.carried_macros
    in_libraries = _neighbours(environment, name) if carried is None else carried
    known = [*defined[:_MOST_SUGGESTED_FROM], *in_libraries]
    if carried is not None:
        where = "and none came with the job: a folder in macros= comes whole"
    elif environment.as_server and "/" not in name:
        where = "and a server loads macros only from the folders within a library"
    elif environment.macros:
        where = f"and no {name[:100]}{_SUFFIX} is under {' or '.join(environment.macros)}"
    else:
        where = "and no library was given with macros="
    return with_nearest(f"no macro is stored under {name[:100]!r}, {where}", name, known, "@")
