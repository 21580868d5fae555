"""Finds the files of macro libraries, for the C core."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from warpscript_if.environment import Environment
from warpscript_if.library import nearest

_SUFFIX = ".mc2"
_MOST_SUGGESTED_FROM = 1000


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
    for folder in environment.macros if _is_plain(name) else ():
        if path := _file_under(folder, name):
            return path.read_text(encoding="utf-8-sig", errors="replace"), str(path)
    return None


def library_names(folder: str) -> Iterator[str]:
    for path in Path(folder).rglob(f"*{_SUFFIX}"):
        yield path.relative_to(folder).as_posix().removesuffix(_SUFFIX)


def _neighbours(environment: Environment, name: str) -> Iterator[str]:
    """The library macros whose names differ from this one only after its last slash."""
    stem = name[: name.rfind("/") + 1]
    for folder in environment.macros if _is_plain(name) else ():
        try:
            files = list(islice(Path(folder, stem).glob(f"*{_SUFFIX}"), _MOST_SUGGESTED_FROM))
        except (OSError, ValueError):
            continue
        yield from (stem + file.stem for file in files if _file_under(folder, stem + file.stem))


def explain_unknown_macro(environment: Environment, name: str, defined: list[str]) -> str:
    known = [*defined[:_MOST_SUGGESTED_FROM], *_neighbours(environment, name)]
    if environment.carried_macros is not None:
        known = [*defined[:_MOST_SUGGESTED_FROM], *environment.carried_macros]
        where = "and none came with the job: a folder in macros= comes whole"
    elif environment.macros:
        where = f"and no {name[:100]}{_SUFFIX} is under {' or '.join(environment.macros)}"
    else:
        where = "and no library was given with macros= or --macros"
    return f"no macro is stored under {name[:100]!r}, {where}{nearest(name, known, '@')}"
