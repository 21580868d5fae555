"""What the names in a script could mean, wherever and whenever it gives them a meaning."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from warpscript_if import _core, _hints
from warpscript_if.checking.tokens import ANYTHING, Token, positions
from warpscript_if.environment import Environment
from warpscript_if.errors import UnknownFunctionError
from warpscript_if.library import explain_unknown_function, explain_unknown_variable, load_functions

# A script that asks whether a variable is DEFINED is ready for one that nothing stores.
_STORING = ("STORE", "CSTORE", "LSTORE", "LCSTORE", "MSTORE", "MCSTORE", "DEFINED", "DEFINEDMACRO")
_LOADING = (
    "LOAD",
    "DEFINED",
    "SAVE",
    "SNAPSHOTALL",
    "SNAPSHOTALLTOMARK",
    "SNAPSHOTCOPYALL",
    "SNAPSHOTCOPYALLTOMARK",
)
# These run or make code that is not in the text, or change what its names mean.
_UNFORESEEABLE = (
    "EVAL",
    "XEVAL",
    "RUN",
    "FUNCREF",
    "->MACRO",
    "DEREF",
    "ASREGS",
    "IMPORT",
    "SYMBOLS",
)


def _names_before(body: Sequence[Token], index: int) -> list[object] | None:
    """The name or list of names that is spelt out just before a function."""
    if index > 0 and body[index - 1].kind == "literal":
        return [body[index - 1].value]
    if index == 0 or not body[index - 1].calls("]"):
        return None
    start = index - 2
    while start >= 0 and (body[start].kind == "literal" or body[start].calls("NULL")):
        start -= 1
    if start < 0 or not body[start].calls("["):
        return None
    return [token.value for token in body[start + 1 : index - 1] if token.kind == "literal"]


class Names:
    def __init__(
        self, parts: Sequence[Sequence[Token]], environment: Environment, given: Iterable[str]
    ) -> None:
        self._environment = environment
        self.variables: dict[object, list[Token]] = defaultdict(list)
        """What each STORE of a name stores. `definitions` is the same for DEF."""
        self.definitions: dict[object, list[Token]] = defaultdict(list)
        self.stores_unseen = self.defines_unseen = False
        self._loaded: set[object] = set()
        self._loads_unseen = False
        self.returns_far = False
        """An NRETURN may leave any macro early."""
        for name in (*given, *environment.params):
            self.variables[name].append(ANYTHING)
        for body, index in positions(parts):
            self._note_store(body, index)
            self._note_load(body, index)

    def _note_store(self, body: Sequence[Token], index: int) -> None:
        token = body[index]
        self.returns_far |= token.calls("NRETURN")
        if token.calls(*_STORING, "DEF"):
            names = _names_before(body, index)
            is_plain = token.calls("STORE", "CSTORE", "DEF") and body[index - 1].kind == "literal"
            for name in names or ():
                meanings = self.definitions if token.calls("DEF") else self.variables
                meanings[name].append(body[index - 2] if is_plain and index > 1 else ANYTHING)
            self.defines_unseen |= names is None and token.calls("DEF")
            self.stores_unseen |= names is None and not token.calls("DEF")
        elif self._runs_unseen_code(token, body[index - 1] if index > 0 else ANYTHING):
            self.stores_unseen = self.defines_unseen = True

    def _note_load(self, body: Sequence[Token], index: int) -> None:
        token = body[index]
        if token.kind in ("$", "!$", "@"):
            self._loaded.add(token.value)
        elif token.calls("LOAD", "DEFINED") and (names := _names_before(body, index)):
            self._loaded.update(names)
        elif token.calls(*_LOADING):
            self._loads_unseen = True

    def _runs_unseen_code(self, token: Token, previous: Token) -> bool:
        if token.calls(*_UNFORESEEABLE):
            return not (token.calls("EVAL") and previous.kind == "macro")
        if token.kind in ("$", "!$", "@") and token.value in self._environment.params:
            return token.kind == "@" or type(self._environment.params[token.value]) is _core.Opaque
        from warpscript_if._services.macros import read_library_macro  # which is slow to import

        return token.kind == "@" and bool(read_library_macro(self._environment, token.value))

    def unknown_functions(self, outermost: Token) -> Iterator[UnknownFunctionError]:
        for body, index in () if self.defines_unseen else positions([[outermost]]):
            token = body[index]
            if token.kind == "function" and token.value not in self.definitions:
                if not _core.forms(token.value):
                    load_functions(self._environment)
                if not _core.forms(token.value):
                    defined = map(str, self.definitions)
                    message = explain_unknown_function(None, token.value, defined)
                    error = UnknownFunctionError(message, places=[token.place])
                    error.advice = _hints.for_bare_name(token.value, self.variables)
                    yield error

    def may_read(self, name: str) -> bool:
        return name in self._loaded or self._loads_unseen or self.defines_unseen

    def why_unknown(self, token: Token) -> str | None:
        """For a `$name` or `@name` that nothing stores."""
        if self.stores_unseen or token.value in self.variables:
            return None
        from warpscript_if._services.macros import explain_unknown_macro

        explain = explain_unknown_macro if token.kind == "@" else explain_unknown_variable
        return explain(self._environment, token.value, list(map(str, self.variables)))

    def macro(self, token: Token) -> Token | None:
        """The only macro that a `@name` or a function made by DEF can run."""
        meanings = (self.variables if token.kind == "@" else self.definitions).get(token.value, [])
        is_sure = len(meanings) == 1 and not self.stores_unseen and not self.defines_unseen
        return meanings[0] if is_sure and meanings[0].kind == "macro" else None
