"""Text that is generated: Mustache templates, and a regular expression for a list of words."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from itertools import groupby
from os.path import commonprefix
from typing import Any

from warpscript_if._decimals import java_text
from warpscript_if.errors import WarpScriptError
from warpscript_if.library import builtin

_ESCAPES = {code: f"&#{code};" for code in (*range(14), *b"'=`")} | str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
)
_METACHARACTERS = re.compile(r"[][\\^$.|?*+(){}]")

# A tag's sign and name, or "text" and the text, and the nodes inside it if it is a section.
Node = tuple[str, str, list[Any]]


def _text(value: object) -> str:
    """As Java prints it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return java_text(value)
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{_text(key)}={_text(item)}' for key, item in value.items())}}}"
    return "null" if value is None else str(value)


def _require_plain(value: object) -> None:
    if isinstance(value, list | Mapping):
        for item in value if isinstance(value, list) else (*value.keys(), *value.values()):
            _require_plain(item)
    elif not isinstance(value, str | int | float | Decimal):
        raise WarpScriptError("needs only strings, numbers, booleans, lists and maps")


class _Parser:
    """Warp 10's dialect, whose rule for the line ends beside sections no Mustache library has."""

    def __init__(self, template: str) -> None:
        self.template = template
        self.position = 0
        self.opener, self.closer = "{{", "}}"

    def read_text(self) -> str:
        """Up to the next tag, or through the next line end."""
        stop = re.compile(rf"(?={re.escape(self.opener)})|\n|\Z").search(
            self.template, self.position
        )
        assert stop
        start, self.position = self.position, stop.end()
        return self.template[start : self.position]

    def read_tag(self) -> tuple[str, str]:
        start = self.position + len(self.opener)
        closer = "}" + self.closer if self.template.startswith("{", start) else self.closer
        end = self.template.find(closer, start)
        if end <= start:
            raise WarpScriptError(f"finds an empty or unclosed tag at offset {self.position}")
        self.position = end + len(closer)
        tag = self.template[start:end]
        kind, name = (tag[0], tag[1:].strip()) if tag[0] in "#^/&{!=<>$%" else ("", tag.strip())
        if kind in ("<", ">"):
            raise WarpScriptError(f"cannot include the template {name[:200]!r}")
        if kind == "=":
            delimiters = name.removesuffix("=").split()
            if len(delimiters) != 2:
                raise WarpScriptError(f"needs two delimiters, not {name[:200]!r}")
            self.opener, self.closer = delimiters
        return kind, name

    def read_section(self, section: str | None, starts_line: bool) -> list[Node]:
        """A blank line end is dropped after the start of a section, or the end of a long one."""
        nodes: list[Node] = []
        blank, drops_line_end = True, section is not None
        while True:
            text = self.read_text()
            blank = blank and not text.strip(" \t\r\n")
            if text.endswith("\n"):
                nodes.append(
                    ("text", text.rstrip("\r\n") if blank and drops_line_end else text, [])
                )
                blank, drops_line_end, starts_line = True, False, True
                continue
            at_end = self.position == len(self.template)
            kind, name = ("/", None) if at_end else self.read_tag()
            if kind == "/" or name is None:
                if name != section:
                    raise WarpScriptError(f"finds the section {section or name!r:.200} unbalanced")
                return (
                    nodes if blank and starts_line and not at_end else [*nodes, ("text", text, [])]
                )
            contents = []
            if kind in ("#", "^", "$"):
                start = self.position
                contents = self.read_section(name, starts_line and blank)
                drops_line_end = self.template.find("\n", start, self.position) >= 0
                text = "" if blank and drops_line_end else text
            nodes += [("text", text, []), (kind, name, contents)]
            starts_line = False


@lru_cache(maxsize=64)
def _parse(template: str) -> list[Node]:
    return _Parser(template).read_section(None, starts_line=True)


def _find(scope: object, name: str) -> object:
    if not isinstance(scope, Mapping):
        return None
    first, dot, rest = name.partition(".")
    return scope[name] if name in scope else _find(scope.get(first), rest) if dot else None


def _render(nodes: list[Node], scopes: tuple[object, ...]) -> Iterator[str]:
    """The innermost scope comes first."""
    for kind, name, contents in nodes:
        if kind == "text":
            yield name
            continue
        found = scopes if name == "." else (_find(scope, name) for scope in scopes)
        value = next((each for each in found if each is not None), "")
        items = (
            value if isinstance(value, list) else [] if value is False or value == "" else [value]
        )
        if kind == "":
            yield _text(value).translate(_ESCAPES)
        elif kind in ("&", "{"):
            yield _text(value)
        elif kind == "#":
            for item in items:
                yield from _render(contents, (item, *scopes))
        elif kind == "$" or (kind == "^" and not items):
            yield from _render(contents, scopes)


@builtin("TEMPLATE", "template:STRING values:MAP -> STRING")
def _fill_template(template: str, values: Mapping[object, object]) -> str:
    """Fills in a Mustache template, which cannot include another."""
    _require_plain(values)
    return "".join(_render(_parse(template), (values,)))


def _alternation(words: list[str]) -> str:
    """The words are sorted and distinct. Those with a common start share a branch."""
    if len(words) == 1:
        return _METACHARACTERS.sub(r"\\\g<0>", words[0])
    if all(len(word) == 1 and word.isalnum() for word in words):
        return f"[{''.join(words)}]"
    branches = []
    for _, group in groupby(words, key=lambda word: word[:1]):
        members = list(group)
        start = commonprefix(members)  # noqa: RUF071 (these are words, not paths)
        branches.append(
            _alternation([start]) + _alternation([word[len(start) :] for word in members])
        )
    return f"({'|'.join(branches)})"


@builtin("REOPTALT", "words:LIST -> STRING")
def _match_any(words: list[object]) -> str:
    """A regular expression that matches just these words, and tries no common start twice."""
    return _alternation(sorted(set(map(_text, words)))) if words else ""
