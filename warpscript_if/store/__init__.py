"""Series held in memory, for FETCH, UPDATE and their kin to use in place of a server's."""

from __future__ import annotations

import os
from _thread import allocate_lock
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from warpscript_if import _core
from warpscript_if._host.services.store import Search
from warpscript_if.errors import InputError
from warpscript_if.series import Encoder, Series
from warpscript_if.store.index import LabelIndex, Pairs

StoreSource = Series | str | os.PathLike[str] | Iterable[Any]

_Labels = tuple[tuple[str, str], ...]
_Key = tuple[str, _Labels]
"""A name, and a series' own labels."""

_SERVER_LABELS = (".app", ".owner", ".producer")
"""A server takes these from the token. They show in its dumps, but a writer need not name them."""


class _Namesakes(dict[_Labels, _core.Stored]):
    """The series that differ only in a server's labels, by those. There is seldom a second."""

    def meant_by(self, server_labels: _Labels, *, is_script: bool) -> list[_Labels]:
        """A script's own are but a hint, as a server would replace them with the token's."""
        if server_labels in self:
            return [server_labels]
        return sorted(self) if is_script or not server_labels else []


class Store:
    """Series by name and labels, with one point for each tick: the last that was added.

    Any number of stacks, jobs and threads may share one. `source` is what `add` takes, and
    `timeunits` are those of the lines in a file that have no tick of their own.
    """

    def __init__(self, source: StoreSource = (), *, timeunits: str = "us") -> None:
        self._timeunits = timeunits
        self._lock = allocate_lock()
        self._by_name: dict[str, dict[_Labels, _Namesakes]] = {}
        self._index = LabelIndex[_Key]()
        self.add(source)

    def add(self, source: StoreSource) -> None:
        """Adds a series, the file of series at a path, or an iterable of those or of a job's
        (key, series) records. If any of it is refused, nothing is added."""
        self._add(list(series_in(source, self._timeunits)), is_script=False)

    def _namesakes(self, key: _Key) -> _Namesakes:
        return self._by_name.get(key[0], {}).get(key[1]) or _Namesakes()

    def _pairs(self, key: _Key) -> Pairs:
        """What a selector's conditions may be met by: attributes stand in for labels."""
        held = self._namesakes(key).values()
        return {pair for each in held for pair in (*key[1], *each.attributes.items())}

    def _keys(self, name: str | None = None) -> list[_Key]:
        names = self._by_name if name is None else [name]
        return [(each, own) for each in names for own in self._by_name.get(each, ())]

    @contextmanager
    def _reindexing(self, key: _Key) -> Iterator[None]:
        before = self._pairs(key) if self._index else None
        try:
            yield
        finally:
            if before is not None:
                self._index.move(key, before, self._pairs(key))

    def _add(self, pieces: list[Series], *, is_script: bool) -> None:
        with self._lock:
            for piece in pieces:
                own, server = parted_labels(piece.labels)
                namesakes = self._by_name.setdefault(piece.name, {}).setdefault(own, _Namesakes())
                meant = namesakes.meant_by(server, is_script=is_script)
                server = meant[0] if len(meant) == 1 else server
                if server in namesakes and not piece.attributes:
                    namesakes[server].update(piece)
                    continue
                with self._reindexing((piece.name, own)):
                    namesakes.setdefault(server, _core.Stored(piece)).update(piece)

    def _read(self, keys: Iterable[_Key]) -> list[Series]:
        held = map(self._namesakes, sorted(keys))
        return [each[server].read() for each in held for server in sorted(each)]

    def _find(
        self, name: str | None = None, labels: Mapping[str, str] | None = None
    ) -> list[Series]:
        with self._lock:
            if labels is None:
                return self._read(self._keys(name))
            own, server = parted_labels(labels)
            names = sorted(self._by_name) if name is None else [name]
            held = (self._namesakes((each, own)) for each in names)
            return [
                each[meant].read()
                for each in held
                for meant in each.meant_by(server, is_script=True)
            ]

    def _search(self, search: Search, timeunits: str) -> list[Series]:
        name = _exact(search.name)
        # An empty value may ask for the label's absence.
        labels = {key: value for key, text in search.labels.items() if (value := _exact(text))}

        def everything() -> Iterator[tuple[_Key, Pairs]]:
            return ((key, self._pairs(key)) for key in self._keys())

        with self._lock:
            if not labels or (name is not None and len(self._by_name.get(name, ())) <= 1):
                return self._read(self._keys(name))
            found = sorted(
                (self._index.find(*pair, everything) for pair in labels.items()), key=len
            )
            is_rarer = name is not None and len(self._by_name[name]) < len(found[0])
            return self._read(
                key
                for key in (self._keys(name) if is_rarer else found[0])
                if name in (None, key[0]) and all(key in keys for keys in found)
            )

    def _set_attributes(self, models: list[Series], *, merge: bool) -> None:
        """As on a server, a series that is not there is passed over."""
        with self._lock:
            for model in models:
                own, server = parted_labels(model.labels)
                namesakes, given = self._namesakes((model.name, own)), dict(model.attributes)
                with self._reindexing((model.name, own)):
                    for meant in namesakes.meant_by(server, is_script=True):
                        stored = namesakes[meant]
                        stored.set_attributes(_merged(stored.attributes, given) if merge else given)

    def _delete(self, selector: str, found: list[Series], span: tuple[int, int] | None) -> None:
        """A series outlasts its points, as on a server, unless there is no `span`."""
        with self._lock:
            for series in found:
                own, server = parted_labels(series.labels)
                namesakes = self._namesakes((series.name, own))
                if span is None:
                    with self._reindexing((series.name, own)):
                        namesakes.pop(server, None)
                elif server in namesakes:
                    namesakes[server].delete_points(*span)

    def __iter__(self) -> Iterator[Series]:
        """By name and labels, each oldest first. One whose values differ in type is an Encoder."""
        return iter(self._find())

    def __len__(self) -> int:
        with self._lock:
            return sum(len(each) for named in self._by_name.values() for each in named.values())

    def __getstate__(self) -> tuple[str, list[Series]]:
        return self._timeunits, self._find()

    def __setstate__(self, state: tuple[str, list[Series]]) -> None:
        # Those with fewer labels go first, so that none joins a namesake.
        series = sorted(state[1], key=lambda each: len(each.labels))
        Store.__init__(self, series, timeunits=state[0])

    def __repr__(self) -> str:
        return f"<Store of {len(self)} series>"


def _exact(condition: str) -> str | None:
    """The one text that a selector's condition allows, or None for a regular expression."""
    return None if condition.startswith("~") else condition.removeprefix("=")


def _merged(attributes: dict[str, str], changes: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in (attributes | changes).items() if changes.get(key) != ""}


def parted_labels(labels: Mapping[str, str]) -> tuple[_Labels, _Labels]:
    """A series' own labels, and a server's."""
    own = dict(labels)
    server = tuple((key, own.pop(key)) for key in _SERVER_LABELS if key in own)
    return tuple(sorted(own.items())), server


def series_in(source: StoreSource, timeunits: str) -> Iterator[Series]:
    single = isinstance(source, str | bytes) or not isinstance(source, Iterable)
    items: Any = [source] if single else source.items() if isinstance(source, Mapping) else source
    for item in items:
        if isinstance(item, str | os.PathLike):
            from warpscript_if.store.reading_back import series_at

            yield from series_at(os.fspath(item), timeunits)
            continue
        is_record = isinstance(item, tuple | list) and len(item) == 2
        value = item[1] if is_record and not isinstance(item[0], Series) else item
        for series in value if isinstance(value, list) else [value]:
            yield _as_series(series)


def _as_series(value: object) -> Series:
    if isinstance(value, bytes | bytearray | str):
        return Encoder.from_wrapper(bytes(value) if isinstance(value, bytearray) else value)
    if not isinstance(value, Series):
        raise InputError(f"a store holds series or their wrappers, not a {type(value).__name__}")
    return value
