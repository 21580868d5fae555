"""What the names in a script could mean, wherever and whenever it gives them a meaning."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from warpscript_if import _core
from warpscript_if._engine.environment import Environment
from warpscript_if._host.library import (
    Explanation,
    explain_unknown_function,
    explain_unknown_variable,
    load_functions,
)
from warpscript_if.checking.tokens import ANYTHING, Token, positions
from warpscript_if.errors import UnknownFunctionError, hints


def names_before(body: Sequence[Token], index: int) -> list[object] | None:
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
        self.defaulted: set[object] = set()
        """The names that are stored only if they have no value yet."""
        self._loaded: set[object] = set()
        self._loads_unseen = False
        self.returns_far = False
        """An NRETURN may leave any macro early."""
        for name in (*given, *environment.params):
            self.variables[name].append(ANYTHING)
        self._parts = parts
        for body, index in positions(parts):
            effects = body[index].effects
            self.returns_far |= effects.get("leaves") == "macros"
            self._note_store(body, index, effects)
            self._note_load(body, index, effects)

    def _note_store(self, body: Sequence[Token], index: int, effects: Mapping[str, str]) -> None:
        # A script that tests for a variable is ready for one that nothing stores.
        if verb := next(filter(effects.get, ("stores", "defaults", "tests", "defines")), None):
            names = names_before(body, index)
            is_plain = verb != "tests" and body[index - 1].kind == "literal" and index > 1
            meanings = self.definitions if verb == "defines" else self.variables
            for name in names or ():
                meanings[name].append(body[index - 2] if is_plain else ANYTHING)
            self.defaulted.update(names or () if verb == "defaults" else ())
            self.defines_unseen |= names is None and verb == "defines"
            self.stores_unseen |= names is None and verb != "defines"
        elif self._runs_unseen_code(body[index], body[index - 1] if index else ANYTHING, effects):
            self.stores_unseen = self.defines_unseen = True

    def _note_load(self, body: Sequence[Token], index: int, effects: Mapping[str, str]) -> None:
        if body[index].kind in ("$", "!$", "@"):
            self._loaded.add(body[index].value)
        elif which := effects.get("loads") or effects.get("tests"):
            names = None if which == "variables" else names_before(body, index)
            self._loaded.update(names or ())
            self._loads_unseen |= names is None

    def _runs_unseen_code(self, token: Token, previous: Token, effects: Mapping[str, str]) -> bool:
        if "evaluates" in effects:
            return not (token.calls("EVAL") and previous.kind == "macro")
        if token.kind in ("$", "!$", "@") and token.value in self._environment.params:
            return token.kind == "@" or type(self._environment.params[token.value]) is _core.Opaque
        from warpscript_if._host.services.macros import (
            read_library_macro,  # which is slow to import
        )

        return token.kind == "@" and bool(read_library_macro(self._environment, token.value))

    def unknown_functions(self, outermost: Token) -> Iterator[UnknownFunctionError]:
        for body, index in () if self.defines_unseen else positions([[outermost]]):
            token = body[index]
            if token.kind == "function" and token.value not in self.definitions:
                if not _core.forms(token.value):
                    load_functions(self._environment)
                if not _core.forms(token.value):
                    defined = map(str, self.definitions)
                    error = explain_unknown_function(token.value, defined, [token.place])
                    error.advice = hints.for_bare_name(token.value, self.variables)
                    yield error

    @property
    def stored_only_in_macros(self) -> frozenset[str]:
        outermost = {
            name
            for body in self._parts
            for index, token in enumerate(body)
            if token.effects.keys() & {"stores", "defaults"}
            for name in names_before(body, index) or ()
        }
        return frozenset(map(str, self.variables.keys() - outermost))

    @property
    def unset(self) -> list[str]:
        """The variables that are read, and that nothing is seen to store."""
        macros = {body[i].value for body, i in positions(self._parts) if body[i].kind == "@"}
        return sorted(map(str, self._loaded - self.variables.keys() - macros))

    @property
    def stored(self) -> list[str]:
        """The variables that it is seen to store."""
        given = self._environment.params
        return [
            name
            for name, meanings in self.variables.items()
            if isinstance(name, str) and len(meanings) > (name in given)
        ]

    @property
    def binds_what_may_differ(self) -> bool:
        """A `!$name` is of something else than a param that nothing can change."""
        params, stored = self._environment.params, self.stored
        early = (body[i].value for body, i in positions(self._parts) if body[i].kind == "!$")
        return any(
            name in stored or not isinstance(params.get(name, ()), str | int | float)
            for name in early
        )

    def note_adds(self, names: Iterable[str]) -> None:
        """A job's `adds` are read after each record. A $value that it stores is not the row."""
        self._loaded.update(set(names) - ({"value"} & self.variables.keys()))

    def may_read(self, name: str) -> bool:
        return name in self._loaded or self._loads_unseen or self.defines_unseen

    def why_unknown(self, token: Token) -> Explanation | None:
        """For a `$name` or `@name` that nothing stores."""
        if self.stores_unseen or token.value in self.variables:
            return None
        from warpscript_if._host.services.macros import explain_unknown_macro

        explain = explain_unknown_macro if token.kind == "@" else explain_unknown_variable
        return explain(self._environment, token.value, list(map(str, self.variables)))

    def macro(self, token: Token) -> Token | None:
        """The only macro that a `@name` or a function made by DEF can run."""
        meanings = (self.variables if token.kind == "@" else self.definitions).get(token.value, [])
        is_sure = len(meanings) == 1 and not self.stores_unseen and not self.defines_unseen
        return meanings[0] if is_sure and meanings[0].kind == "macro" else None
