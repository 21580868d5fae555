"""What scripts call, in their own code or through the macros of libraries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from warpscript_if import _core
from warpscript_if._engine.environment import Environment
from warpscript_if._engine.scripts import Script
from warpscript_if._host.library import explain_unknown_function, is_unsupported
from warpscript_if._host.services.macros import gather_macros, read_library_macro
from warpscript_if.checking.names import Names
from warpscript_if.checking.tokens import positions, read_tokens
from warpscript_if.errors import UnknownFunctionError


def _shares(word: str) -> bool:
    forms = _core.forms(word) if word.isascii() and word.isupper() and word.isalpha() else ()
    return any("shares" in effects.split(", ") for _, _, _, effects, _ in forms)


def sharing_function(scripts: Sequence[Script], environment: Environment) -> str | None:
    """One such as SHMSTORE that is named anywhere, even in a string that might be run."""
    _, words = gather_macros(scripts, (), environment)
    if "IMPORT" in words:  # which could lead to any macro
        _, words = gather_macros(scripts, environment.macros, environment)
    return min(filter(_shares, words), default=None)


def unsupported_calls(
    script: Script, environment: Environment, *, in_macros: bool = True
) -> Iterator[UnknownFunctionError]:
    """Each mention of a function of Warp 10's that is missing here, and that nothing supplies."""
    unread, seen = [script.parts], set()
    while unread:
        parts = [read_tokens(part, environment) for part in unread.pop()]
        defined = Names(parts, environment, ()).definitions
        for token in (body[index] for body, index in positions(parts)):
            name = token.value
            if token.kind == "@" and in_macros and name not in seen:
                seen.add(name)
                if file := read_library_macro(environment, name):
                    unread.append([Script(*file)])
            is_missing = token.kind == "function" and not (name in defined or _core.forms(name))
            if is_missing and is_unsupported(None, name):
                yield explain_unknown_function(name, places=[token.place])
