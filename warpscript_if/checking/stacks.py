"""Follows code with what is known of its stack: the depth, and which levels are literals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from warpscript_if import _core
from warpscript_if.checking.names import Names
from warpscript_if.checking.tokens import ANYTHING, Token
from warpscript_if.errors import WarpScriptError
from warpscript_if.library import load_functions

_MARK = Token("mark")

_MOST_STEPS = 100_000  # as macros that call each other twice over are followed each time
_MOST_NESTING = 40
_MOST_LEVELS = 200
_TYPES = {bool: "BOOLEAN", int: "LONG", float: "DOUBLE", str: "STRING"}
_SHUFFLES = {"DROP": (), "DUP": (0, 0), "SWAP": (1, 0), "ROT": (1, 2, 0)}
_OPENERS = ("[", "{", "(", "[[", "MARK")
_CLOSERS = ("]", "}", ")", "]]")
_ENDINGS = ("STOP", "FAIL", "MSGFAIL", "BREAK", "CONTINUE", "NRETURN")
_LOOPS = ("FOR", "FORSTEP", "FOREACH", "WHILE", "UNTIL", "LMAP", "LFLATMAP", "SORTBY", "SWITCH")


class Levels(NamedTuple):
    known: tuple[Token, ...] = ()
    """The top levels, deepest first."""
    is_whole: bool = False
    """There is nothing below them."""

    def changed(self, taken: int, *pushed: Token) -> Levels:
        known = (*self.known[: max(len(self.known) - taken, 0)], *pushed)
        return Levels(known[-_MOST_LEVELS:], self.is_whole and len(known) <= _MOST_LEVELS)

    def top(self, count: int) -> tuple[Token, ...]:
        return ((ANYTHING,) * count + self.known)[len(self.known) :]


def _type_of(level: Token) -> str | None:
    return {"literal": _TYPES.get(type(level.value)), "macro": "MACRO"}.get(level.kind)


def _either(first: Levels | None, second: Levels | None) -> Levels | None:
    """Where two paths meet. None is a path that does not get there."""
    if first is None or second is None:
        return first or second
    if len(first.known) != len(second.known):
        return Levels()
    pairs = list(zip(first.known, second.known, strict=True))
    if any((a is _MARK) != (b is _MARK) for a, b in pairs):
        return Levels()
    known = tuple(a if a is b else ANYTHING for a, b in pairs)
    return Levels(known, first.is_whole and second.is_whole)


class _Form(NamedTuple):
    signature: str
    types: list[list[str]]
    """That each argument may have."""
    results: int | None
    """None if it may take or leave other levels too."""

    def fits(self, levels: Levels) -> bool:
        arguments = zip(levels.top(len(self.types)), self.types, strict=True)
        return not (levels.is_whole and len(levels.known) < len(self.types)) and all(
            _type_of(level) in (None, *types) for level, types in arguments
        )


def _forms(name: str) -> list[_Form]:
    return [
        _Form(signature, types, None if "..." in signature or "MACRO" in signature else results)
        for signature, types, results in _core.forms(name)
    ]


class Walk:
    """Each step gives the stack that it leaves, or None if the code after it is not reached."""

    def __init__(self, names: Names) -> None:
        self.mistakes: list[WarpScriptError] = []
        self._names = names
        self._occasion = ""
        self._calls: list[Token] = []
        self._steps = self._nesting = 0

    def start(
        self, body: Sequence[Token], stack: tuple[Token, ...], occasion: str = ""
    ) -> Levels | None:
        self._occasion = occasion
        return self._run(body, Levels(stack, is_whole=True))

    def _report(self, token: Token, message: str, found: str | None = None) -> None:
        function = token.value if token.kind == "function" else None
        places = [call.place for call in (token, *reversed(self._calls))]
        self.mistakes.append(WarpScriptError(message, function, found, places))

    def _run(self, body: Sequence[Token], levels: Levels) -> Levels | None:
        self._steps += len(body)
        if self._nesting == _MOST_NESTING or self._steps > _MOST_STEPS:
            return Levels()
        self._nesting += 1
        left: Levels | None = levels
        for token in body:
            if left is None or token.calls("RETURN"):
                break
            if self._nesting == 1:  # reading a macro binds all the functions in it
                self.mistakes += self._names.unknown_functions(token)
            left = self._step(token, left)
        self._nesting -= 1
        return Levels() if self._names.returns_far else left

    def _run_level(self, macro: Token, levels: Levels) -> Levels | None:
        return self._run(macro.body, levels) if macro.kind == "macro" else Levels()

    def _step(self, token: Token, levels: Levels) -> Levels | None:
        if token.kind == "error":
            self.mistakes.append(token.value)
            return None
        if token.kind in ("literal", "macro"):
            return levels.changed(0, token)
        if token.kind != "function" and (why := self._names.why_unknown(token)):
            self._report(token, why)
        if token.kind in ("$", "!$"):
            return levels.changed(0, ANYTHING)
        if token.kind == "function" and token.value not in self._names.definitions:
            return self._call(token, levels)
        macro = self._names.macro(token)
        if macro is None or any(call is token for call in self._calls):
            return Levels()
        self._calls.append(token)
        left = self._run(macro.body, levels)
        self._calls.pop()
        return left

    def _fitting(self, token: Token, levels: Levels) -> list[_Form]:
        if not any(form.fits(levels) for form in _forms(token.value)):
            load_functions(None)
        forms = _forms(token.value)
        fitting = [form for form in forms if form.fits(levels)]
        if forms and not fitting and not self._names.defines_unseen:
            wanted = dict.fromkeys(f"`{form.signature.partition(' ->')[0]}`" for form in forms)
            count = min(len(form.types) for form in forms)
            found = " ".join(_type_of(level) or "a value" for level in levels.known[-count:])
            is_short = levels.is_whole and len(levels.known) < count
            shortage = f", but the stack is {'too short' if levels.known else 'empty'}" * is_short
            message = f"needs {' or '.join(wanted)}{shortage} {self._occasion}"
            self._report(token, message.rstrip(), found)
        return fitting

    def _call(self, token: Token, levels: Levels) -> Levels | None:
        name, forms = token.value, self._fitting(token, levels)
        if not forms:
            return Levels()
        if name in _ENDINGS:
            return None
        count = len(forms[0].types)
        taken, rest = levels.top(count), levels.changed(count)
        if name in _SHUFFLES:
            return rest.changed(0, *(taken[index] for index in _SHUFFLES[name]))
        if name in ("IFT", "IFTE"):
            return self._branch(rest, *taken)
        if name in ("NOT", "!") and _type_of(taken[0]) == "BOOLEAN":
            return rest.changed(0, Token.of(not taken[0].value))
        if name == "EVAL":
            return self._run_level(taken[0], rest)
        if name in _LOOPS:
            for level in levels.known if name == "SWITCH" else levels.top(3):
                self._run_level(level, Levels())
        return self._effect(token, levels, forms)

    def _branch(
        self, levels: Levels, condition: Token, then: Token, otherwise: Token | None = None
    ) -> Levels | None:
        if condition.kind == "macro":
            if (left := self._run(condition.body, levels)) is None:
                return None
            (condition,), levels = left.top(1), left.changed(1)
        truth = condition.value if condition.kind == "literal" else None
        if truth is None:  # the condition may be what keeps a branch from this very stack
            levels = Levels()
        if_true = None if truth is False else self._run_level(then, levels)
        if truth is True:
            return if_true
        return _either(if_true, self._run_level(otherwise, levels) if otherwise else levels)

    def _effect(self, token: Token, levels: Levels, forms: list[_Form]) -> Levels:
        name, (last,) = token.value, levels.top(1)
        marks = [depth for depth, level in enumerate(reversed(levels.known), 1) if level is _MARK]
        count, results = len(forms[0].types), forms[0].results
        if name in _OPENERS:
            return levels.changed(0, _MARK)
        if name in _CLOSERS and marks:
            return levels.changed(marks[0], Token("collection", marks[0] - 1))
        if name == "->LIST" and _type_of(last) == "LONG" and last.value >= 0:
            count, results = last.value + 1, 1
        elif name == "STORE" and last.kind == "collection":
            count, results = last.value + 1, 0
        elif any((len(form.types), form.results) != (count, results) for form in forms):
            return Levels()
        if levels.is_whole and count > len(levels.known):
            message = f"needs {count - 1} levels, but the stack is too short {self._occasion}"
            self._report(token, message.rstrip())
            return Levels()
        if results is None or (marks and marks[0] <= count):  # a MARK could come back unseen
            return Levels()
        return levels.changed(count, *[ANYTHING] * results)
