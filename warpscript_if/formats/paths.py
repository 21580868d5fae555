"""Finds the files that input paths mean, by Hadoop's rules."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import Literal

from warpscript_if.errors import InputError
from warpscript_if.formats.storage import (
    STANDARD_INPUT,
    File,
    Storage,
    url_root,
    without_file_scheme,
)

_SPECIAL = frozenset("*?[\\")
_HIDDEN = ("_", ".")

InnerFolders = Literal["refuse", "skip", "enter", "map_files"]
"""What becomes of a folder inside an input folder. A MapFile stands for the file `data` in it."""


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
                chosen = pattern[:start] + choice + pattern[match.end() :]
                for expanded, across in _expand_braces(chosen):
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


def _matching_names(storage: Storage, folder: str, pattern: str) -> list[str]:
    if _SPECIAL.isdisjoint(pattern):
        return [pattern]
    try:
        regex = re.compile(re.sub(r"(?s)\\.|\[(?:\\.|[^]])+]|.", _translate, pattern), re.DOTALL)
    except re.error as error:
        raise InputError(f"cannot match {pattern!r} in {folder}: {error}") from None
    found = storage.find(folder)
    names = storage.names_in(folder) if found and found.is_folder else []
    return list(filter(regex.fullmatch, names))


def _candidates(storage: Storage, pattern: str) -> list[str]:
    """Matches for a pattern without braces. Names without wildcards may not exist."""
    root = url_root(pattern)
    rest = os.path.normpath(pattern.removeprefix(root) or "/")
    paths = ["/" if rest.startswith("/") else os.getcwd()]
    for part in rest.split("/"):
        paths = [
            os.path.join(path, name)
            for path in paths
            for name in _matching_names(storage, root + path, part)
        ]
    return [root + os.path.normpath(path) for path in paths]


def glob(storage: Storage, pattern: str) -> list[File]:
    """What matches, by absolute path, without what is hidden. It is an error if nothing does."""
    matches: list[str] = []
    for expanded, may_repeat in _expand_braces(without_file_scheme(pattern)):
        earlier = set() if may_repeat else set(matches)
        matches += [path for path in _candidates(storage, expanded) if path not in earlier]
    found = list(filter(None, map(storage.find, matches)))
    if visible := [file for file in found if not os.path.basename(file.path).startswith(_HIDDEN)]:
        return visible
    cause = "names only what is hidden (it starts with _ or .)" if found else "matches no file"
    raise InputError(f"the input path {pattern} {cause}")


def find(storage: Storage, path: str) -> list[File]:
    """For ws.read: a name that exists is taken as it is, and any other is a list of globs."""
    if path == "-":
        return [File(STANDARD_INPUT, 0)]
    if not path:
        raise InputError("an input path is empty")
    if url_root(path):
        if file := storage.find(path):
            return [file]
    elif os.path.exists(path) and (file := storage.find(os.path.abspath(path))):
        return [file]
    return [file for item in split_outside_braces(path) for file in glob(storage, item)]


def _files_in(storage: Storage, folder: str, inner_folders: InnerFolders) -> Iterator[File]:
    for name in storage.names_in(folder):
        if name.startswith(_HIDDEN):
            continue
        path = f"{folder.rstrip('/')}/{name}"
        if not (file := storage.find(path)):
            raise InputError(f"cannot list {path}: it is gone, or is a link to nothing")
        if not file.is_folder:
            yield file
        elif inner_folders == "enter":
            yield from _files_in(storage, path, inner_folders)
        elif inner_folders == "map_files" and (data := storage.find(f"{path}/data")):
            yield data
        elif inner_folders != "skip":
            raise InputError(
                f"{path} is a folder inside an input folder: use a glob, or ask for recursion "
                "(recursive=True, --recursive)"
            )


def list_files(storage: Storage, found: Iterable[File], inner_folders: InnerFolders) -> list[File]:
    """The files that were found, and those in the folders that were."""
    return [
        file
        for item in found
        for file in (_files_in(storage, item.path, inner_folders) if item.is_folder else [item])
    ]
