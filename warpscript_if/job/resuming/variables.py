"""The saved variables of a job, or those of its groups, which lie in pages: csrc/state/pages.h."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from heapq import merge
from itertools import chain, compress, groupby
from operator import itemgetter
from typing import NamedTuple

from warpscript_if import _core
from warpscript_if._engine.lasting import BEFORE_ALL_TIME
from warpscript_if.job.resuming.checksums import crc32
from warpscript_if.job.resuming.store import Store

_DIRECTORY, _UNGROUPED = -1, -2  # the numbers of the pages that hold no groups
_ENTRY = struct.Struct("<IIq")
_FEWEST_PAGES = 1024
_GROUPS_PER_PAGE = 16  # after the pages have been made more, which is at four times that
_ROWS_WORTH_LOADING_ALL = 100_000
_LOADED_AT_A_TIME, _WRITTEN_AT_A_TIME = 256 << 10, 4 << 20


class _Entry(NamedTuple):
    """What the directory says of a page."""

    checksum: int = 0
    groups: int = 0
    earliest: int = 0


_EMPTY = _ENTRY.pack(*_Entry())


def _in_batches(pages: Iterable[tuple[int, bytes]], size: int) -> Iterator[list[tuple[int, bytes]]]:
    batch, held = [], 0
    for page in pages:
        batch.append(page)
        if (held := held + len(page[1])) >= size:
            yield batch
            batch, held = [], 0
    yield from filter(None, [batch])


class SavedVariables:
    """For one commit. A page that is loaded is written back whole."""

    def __init__(self, store: Store, is_final: Callable[[], bool]) -> None:
        self._store, self.is_final, root = store, is_final, store.root
        self.position: int = root.get("position", 0)
        self.now: int = root.get("now", BEFORE_ALL_TIME)
        self.variables = store.page(_UNGROUPED, root["variables"]) if "variables" in root else None
        self._earlier_variables = self.variables
        self._directory = bytearray(
            store.page(_DIRECTORY, root["directory"])
            if "directory" in root
            else _EMPTY * _FEWEST_PAGES
        )
        entries = enumerate(_ENTRY.iter_unpack(self._directory))
        self._unloaded = {number: entry for number, entry in entries if entry[1]}
        self._loaded: list[int] = []
        self._rows, self.size = 0, store.size() if self._unloaded else 0
        self.group_count = sum(entry[1] for entry in self._unloaded.values())
        self._earliest = min((entry[2] for entry in self._unloaded.values()), default=0)

    @property
    def _page_count(self) -> int:
        return len(self._directory) // _ENTRY.size

    def pages(self) -> Iterator[bytes]:
        return (self._store.page(number, entry[0]) for number, entry in self._unloaded.items())

    def _load(self, numbers: Iterable[int]) -> Iterator[tuple[int, bytes]]:
        for number in numbers:
            if entry := self._unloaded.pop(number, None):
                self._loaded.append(number)
                yield number, self._store.page(number, entry[0])

    def _joined(self, numbers: Iterable[int]) -> Iterator[bytes]:
        for batch in _in_batches(self._load(numbers), _LOADED_AT_A_TIME):
            yield b"".join(data for _, data in batch)

    def _expired(self, time: int | None) -> Iterator[int]:
        if time is not None and time >= self._earliest:
            yield from [number for number, entry in self._unloaded.items() if entry[2] <= time]
            self._earliest = min((entry[2] for entry in self._unloaded.values()), default=0)

    def other_pages(self) -> Iterator[bytes]:
        yield from self._joined(list(self._unloaded))

    def pages_wanted(self, keeper: _core.Keeper, rows: int, expired: int | None) -> Iterator[bytes]:
        self._rows += rows
        # To load them all then costs less than to find the page of every row.
        if not self._unloaded or self._rows > max(4 * self.group_count, _ROWS_WORTH_LOADING_ALL):
            return self.other_pages()
        wanted = compress(range(self._page_count), keeper.pages_wanted(self._page_count))
        return self._joined(chain(wanted, self._expired(expired)))

    def _pages_of(self, keepers: Sequence[_core.Keeper]) -> Iterator[tuple[int, bytes]]:
        """Each is entered in the directory as it is given."""
        shares = (iter(partial(keeper.take_page, self._page_count), None) for keeper in keepers)
        for number, parts in groupby(merge(*shares), itemgetter(1)):
            _, _, pieces, counts, times = zip(*parts, strict=True)
            entry = crc32(data := b"".join(pieces)), sum(counts), min(times)
            _ENTRY.pack_into(self._directory, number * _ENTRY.size, *entry)
            yield number, data

    def save_groups(self, keepers: Sequence[_core.Keeper]) -> None:
        count = sum(keeper.count_kept() for keeper in keepers)
        count += sum(entry[1] for entry in self._unloaded.values())
        if count > 4 * _GROUPS_PER_PAGE * self._page_count:
            for pages in self.other_pages():
                keepers[0].keep(pages)
            self._directory = bytearray(
                _EMPTY * (1 << (count // _GROUPS_PER_PAGE).bit_length() - 1)
            )
        emptied = set(self._loaded)
        for batch in _in_batches(self._pages_of(keepers), _WRITTEN_AT_A_TIME):
            self._store.put_pages(sorted(batch))
            emptied.difference_update(number for number, _ in batch)
        for number in emptied:
            _ENTRY.pack_into(self._directory, number * _ENTRY.size, *_Entry())
        self._store.drop_pages(sorted(emptied))
        self._store.put_pages([(_DIRECTORY, bytes(self._directory))])
        self._store.root.update(
            directory=crc32(self._directory), position=self.position, now=self.now
        )

    def save_ungrouped(self) -> None:
        if self.variables is not None and self.variables != self._earlier_variables:
            self._store.put_pages([(_UNGROUPED, self.variables)])
            self._store.root["variables"] = crc32(self.variables)
