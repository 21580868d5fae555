"""The store as a request sees it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from warpscript_if.errors import WarpScriptError
from warpscript_if.store import Store

_READING_METHODS = {"_find", "_search"}


class Change(NamedTuple):
    method: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


class RequestStore:
    """Refuses changes, or notes them for the server, as its process has only a copy of the store.

    Any method that is not known to read counts as a change.
    """

    def __init__(self, store: Store, *, writable: bool) -> None:
        self._store, self._writable = store, writable
        self.changes: list[Change] = []

    def __getattr__(self, name: str) -> Callable[..., Any]:
        method: Callable[..., Any] = getattr(self._store, name)

        def change(*arguments: Any, **keywords: Any) -> Any:
            if not self._writable:
                raise WarpScriptError("cannot change a read-only store: serve it with --writable")
            result = method(*arguments, **keywords)
            self.changes.append(Change(name, arguments, keywords))
            return result

        return method if name in _READING_METHODS else change


def commit(store: Store, changes: Iterable[Change]) -> None:
    """Also sorts the points that have been added, which each request would otherwise do anew."""
    for method, arguments, keywords in changes:
        getattr(store, method)(*arguments, **keywords)
        for piece in arguments[0] if method == "_add" else ():
            store._find(piece.name, piece.labels)
