"""Finding series by the value of a label, without looking at the others."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Set
from typing import Generic, TypeVar

Key = TypeVar("Key")
Pairs = Set[tuple[str, str]]


class LabelIndex(Generic[Key]):
    """A label is indexed from when it is first asked for, so the others cost no memory."""

    def __init__(self) -> None:
        self._keys: dict[str, dict[str, set[Key]]] = {}

    def __bool__(self) -> bool:
        return bool(self._keys)

    def find(
        self, label: str, value: str, everything: Callable[[], Iterable[tuple[Key, Pairs]]]
    ) -> Set[Key]:
        if label not in self._keys:
            by_value: dict[str, set[Key]] = {}
            for key, pairs in everything():
                for name, held in pairs:
                    if name == label:
                        by_value.setdefault(held, set()).add(key)
            self._keys[label] = by_value
        return self._keys[label].get(value, frozenset())

    def move(self, key: Key, before: Pairs, after: Pairs) -> None:
        for label, value in before - after:
            if label in self._keys:
                self._keys[label][value].remove(key)
                if not self._keys[label][value]:
                    del self._keys[label][value]
        for label, value in after - before:
            if label in self._keys:
                self._keys[label].setdefault(value, set()).add(key)
