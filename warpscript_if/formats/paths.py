"""Finds the files that input paths mean, by Hadoop's rules."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from warpscript_if.errors import InputError

_SPECIAL = frozenset("*?[\\")
_HIDDEN = ("_", ".")


class File(NamedTuple):
    path: str
    size: int
    """0 for a pipe, whose size is not known."""


def split_list(text: str) -> list[str]:
    """The items of Hadoop's list of paths, in which a backslash keeps a comma or a backslash."""
    items = [""]
    for piece in re.findall(r"\\.?|,|[^\\,]+", text, re.DOTALL):
        if piece == ",":
            items.append("")
        elif piece[0] != "\\" or piece in ("\\,", "\\\\"):
            items[-1] += piece[-1] if piece[0] == "\\" else piece
        else:
            raise InputError(
                f"in the input paths {text!r}, a backslash must come before a comma or a backslash"
            )
    while len(items) > 1 and not items[-1]:
        items.pop()
    if not all(items):
        raise InputError(f"the input paths {text!r} have an empty item")
    return items


def split_outside_braces(text: str) -> list[str]:
    items, depth = [""], 0
    for piece in re.findall(r"\\.|.", text, re.DOTALL):
        depth += (piece == "{") - (piece == "}")
        if piece == "," and depth == 0:
            items.append("")
        else:
            items[-1] += piece
    return items


def _expand_braces(pattern: str) -> Iterator[tuple[str, bool]]:
    """Each pattern without braces, and whether braces around a slash made it."""
    depth = start = 0
    for match in re.finditer(r"\\.|[{}]", pattern, re.DOTALL):
        if match[0] == "{":
            start, depth = start if depth else match.start(), depth + 1
        elif match[0] == "}" and depth and not (depth := depth - 1):
            inside = pattern[start + 1 : match.start()]
            for choice in split_outside_braces(inside):
                for expanded, across in _expand_braces(
                    pattern[:start] + choice + pattern[match.end() :]
                ):
                    yield expanded, across or "/" in inside
            return
    if depth:
        raise InputError(f"a brace in the input path {pattern!r} is not closed")
    yield pattern, False


def _translate(token: re.Match[str]) -> str:
    text = token[0]
    if text == "[":
        raise InputError(f"a bracket in the input path {token.string!r} is not closed")
    if text[0] == "[":
        return "[^" + text[2:] if text[1] == "!" else text
    return {"*": ".*", "?": "."}.get(text, re.escape(text[-1]))


def _matching_names(folder: str, pattern: str) -> list[str]:
    if _SPECIAL.isdisjoint(pattern):
        return [pattern]
    try:
        regex = re.compile(re.sub(r"(?s)\\.|\[(?:\\.|[^]])+]|.", _translate, pattern), re.DOTALL)
        return sorted(filter(regex.fullmatch, os.listdir(folder))) if os.path.isdir(folder) else []
    except (re.error, OSError) as error:
        raise InputError(f"cannot match {pattern!r} in {folder}: {error}") from None


def glob(pattern: str) -> list[str]:
    """The absolute paths that match, without hidden ones. It is an error if there are none."""
    matches: list[str] = []
    for expanded, may_repeat in _expand_braces(re.sub("^file:(//)?", "", pattern)):
        paths = ["/" if expanded.startswith("/") else os.getcwd()]
        for part in os.path.normpath(expanded).split("/"):
            paths = [
                os.path.join(path, name) for path in paths for name in _matching_names(path, part)
            ]
        earlier = set() if may_repeat else set(matches)
        matches += [path for path in map(os.path.normpath, paths) if path not in earlier]
    existing = list(filter(os.path.exists, matches))
    if visible := [path for path in existing if not os.path.basename(path).startswith(_HIDDEN)]:
        return visible
    cause = "names only what is hidden (it starts with _ or .)" if existing else "matches no file"
    raise InputError(f"the input path {pattern} {cause}")


def list_files(
    paths: Iterable[str], *, recursive: bool = False, skip_folders: bool = False
) -> list[File]:
    """The files among `paths`, and those in the folders among them."""
    files: list[File] = []

    def add(path: str, nested: bool) -> None:
        status = os.stat(path)
        if not stat.S_ISDIR(status.st_mode):
            files.append(File(path, status.st_size if stat.S_ISREG(status.st_mode) else 0))
        elif recursive or not nested:
            for name in sorted(os.listdir(path)):
                if not name.startswith(_HIDDEN):
                    add(f"{path}/{name}", True)
        elif not skip_folders:
            raise InputError(
                f"{path} is a folder inside an input folder: use a glob, or ask for recursion"
            )

    try:
        for path in paths:
            add(path, False)
    except OSError as error:
        raise InputError(f"cannot list {error.filename}: {error.strerror}") from error
    return files
